"""`predict`: a whole corpus into files, in parallel, and so that a stopped run can go on."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from pan_profiler._util import progress
from pan_profiler._util.messages import some, warn
from pan_profiler._util.outputs import check_folder
from pan_profiler.corpus import folders
from pan_profiler.corpus.base import Corpus, Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError, UsageError
from pan_profiler.pan.writing import (
    PREDICTION,
    RunWriter,
    XmlWriter,
    drop_superseded,
    file_name,
    open_writer,
    stale_files,
)
from pan_profiler.predict import loop
from pan_profiler.predict.journal import Journal, Receipt, fingerprint, open_journal
from pan_profiler.predict.loop import Batch, PredictedBatch, RunReport, Tally, predict_batches
from pan_profiler.predict.plan import ChosenModel, Hardware, Part, Plan, open_plan
from pan_profiler.predict.score_table import ScoreTable, check_table
from pan_profiler.version import VERSION


@dataclass(frozen=True)
class RunRequest:
    """The arguments of `predict`."""

    source: Path
    model: ChosenModel
    output: Path | None = None
    scores: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    hardware: Hardware = field(default_factory=Hardware)
    resume: bool = False
    keep: Sequence[str] = ()
    min_texts: int = 1
    force: bool = False


def write_run(request: RunRequest) -> RunReport:
    """Predict every author into the folder `output`, the table `scores`, or both."""
    _check_request(request)
    with open_journal(_journal_folder(request), _identity(request), request.resume) as journal:
        source = Source(request.source, request.options, journal.folder, columns=request.keep)
        model, jobs = request.model, request.hardware.jobs
        plan = open_plan(source, model.folder, model.method, request.min_texts, jobs)
        _check_scores(plan.corpus, request.scores)
        report = _run(request, plan, journal)
        if request.output and (stale := list(stale_files(request.output, journal.started_ns))):
            warn(f"Predictions of an earlier run were left in place: {some(stale)}.")
    report.finish()
    if not report.predicted.total():
        raise InputError(f"No author of {request.source} could be predicted.")
    return report


@dataclass(frozen=True)
class _Delivery:
    """Hands one batch to the writer where it was predicted, and writes its receipt last.

    The receipt keeps what can be written only at the end: the table's rows, and the writer's lines.
    It also names the files that were written.
    """

    writer: RunWriter | None
    table: ScoreTable | None
    receipt: Receipt

    def __call__(self, batch: PredictedBatch) -> Tally:
        rows, lines, files = [], [], []
        for author, prediction in zip(batch.authors, batch.predictions, strict=True):
            if self.writer:
                try:
                    lines += self.writer.add(author, prediction, self.receipt.path.parent)
                except InputError as error:
                    batch.tally.failures.append(str(error))
                    batch.tally.predicted -= 1
                    continue
            if isinstance(self.writer, XmlWriter):
                files.append(file_name(author))
            if self.table:
                rows.append(self.table.row(prediction))
        self.receipt.write(batch.tally, [rows, lines, files])
        return batch.tally

    def is_done(self, since_ns: int) -> bool:
        """Whether the receipt and its files are whole. A power cut may have emptied any of them."""
        try:
            self.receipt.tally()
            _, _, names = self.receipt.rows()
            files = [self.writer.folder / name for name in names] if self.writer else []
            return all(
                PREDICTION.is_ours(file) and file.stat().st_mtime_ns >= since_ns for file in files
            )
        except (OSError, ValueError):
            return False

    def rows(self) -> list[Any]:
        return list(self.receipt.rows()[0])

    def lines(self) -> list[str]:
        return list(self.receipt.rows()[1])


def _run(request: RunRequest, plan: Plan, journal: Journal) -> RunReport:
    table = plan.score_table(request.keep) if request.scores else None
    writers = _writers(request, plan)
    report, deliveries = plan.start_report(), list[_Delivery]()

    def delivery(part: Part) -> _Delivery:
        receipt = journal.receipt(len(deliveries))
        deliveries.append(_Delivery(writers.get(part.lang), table, receipt))
        return deliveries[-1]

    batches, executor = plan.schedule(request.hardware, delivery)
    with progress.task("Predicting authors", plan.author_count) as advance:

        def record(tally: Tally) -> None:
            report.add(tally)
            advance(tally.predicted + len(tally.failures))

        def unfinished() -> Iterator[Batch[Tally]]:
            for batch in batches:
                if deliveries[-1].is_done(journal.started_ns):
                    record(deliveries[-1].receipt.tally())
                else:
                    yield batch

        for tally in predict_batches(unfinished(), executor):
            record(tally)

    if writers and report.predicted.total():  # with nothing predicted, an earlier run is left alone
        for writer in dict.fromkeys(writers.values()):  # languages may share a writer
            own = (done for done in deliveries if done.writer == writer)
            writer.finish(chain.from_iterable(done.lines() for done in own), journal.folder)
        if report.failures:
            for part in plan.parts:
                drop_superseded(writers[part.lang], part.authors.ids(), journal.started_ns)
    if request.scores and table:
        rows = chain.from_iterable(done.rows() for done in deliveries)
        table.write(rows, request.scores, journal.folder)
    return report


def _writers(request: RunRequest, plan: Plan) -> dict[str, RunWriter]:
    """Each language's writer, with its folder made. There are none without an output folder."""
    if request.output is None:
        return {}
    writers = dict[str, RunWriter]()
    for part in plan.parts:
        writers[part.lang] = open_writer(
            request.output,
            plan.corpus,
            part.lang,
            part.authors.ids(),
            traits=part.entry.traits,
            trained_for=part.entry.edition,
            asked=request.options.edition,
            force=request.force,
        )
    for writer in writers.values():
        writer.folder.mkdir(exist_ok=True)
    return writers


def _journal_folder(request: RunRequest) -> Path:
    if request.output:
        return request.output.resolve() / ".pan-profiler.partial"
    assert request.scores is not None
    return request.scores.resolve().with_name(f".{request.scores.name}.partial")


def _identity(request: RunRequest) -> dict[str, str]:
    """All that must stay the same for a run to be resumed."""
    written = [path.resolve() for path in (request.output, request.scores) if path]
    options = (request.options, request.model.method, list(request.keep), request.min_texts)
    return {
        "model": hashlib.sha256(repr(request.model.folder.entries).encode()).hexdigest(),
        "input": fingerprint(request.source, written),
        "options": repr((*options, request.scores is None)),
        "version": f"{VERSION} {loop.BATCH_BYTES} {loop.BATCH_AUTHORS}",
    }


def _check_request(request: RunRequest) -> None:
    """Refuse, before anything is read, outputs that are missing or would lose something."""
    source, output = request.source, request.output
    if request.keep and not request.scores:
        raise UsageError("--keep carries a column into the score table. Give --scores.")
    folders.require(source)
    if output is None and request.scores is None:
        raise UsageError("Give -o for a run in PAN's form, --scores for one table, or both.")
    check_folder(output)
    if output and output.exists() and output.samefile(source):
        raise UsageError(
            f"{output} is the input itself, and predictions would replace its files. Give -o "
            "another folder."
        )
    decisions = [entry.decisions for entry in request.model.folder.entries]
    check_table(request.scores, [source], decisions, request.force)


def _check_scores(corpus: Corpus, scores: Path | None) -> None:
    """Refuse a score table that the next run would read as part of its input."""
    if scores and not corpus.from_shared_task and scores.resolve().parent == corpus.path.resolve():
        raise UsageError(
            f"--scores {scores} would be read as part of the log. Put it outside {corpus.path}."
        )
