"""`predict`: a whole corpus into files, in parallel, and so that a stopped run can go on."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from pan_profiler._util import progress
from pan_profiler._util.messages import some, warn
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError, UsageError
from pan_profiler.pan.runs import RunWriter, XmlWriter, file_name, writer_for
from pan_profiler.predict import destination, loop
from pan_profiler.predict.journal import Journal, Receipt, fingerprint, open_journal
from pan_profiler.predict.loop import Batch, PredictedBatch, RunReport, Tally, predict_batches
from pan_profiler.predict.plan import ChosenModel, Hardware, Part, Plan, open_plan
from pan_profiler.predict.score_table import ScoreTable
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
    if request.keep and not request.scores:
        raise UsageError("--keep carries a column into the score table. Give --scores.")
    destination.check_request(request.source, request.output, request.scores, request.force)
    with open_journal(_journal_folder(request), _identity(request), request.resume) as journal:
        source = Source(request.source, request.options, journal.folder, columns=request.keep)
        model, jobs = request.model, request.hardware.jobs
        plan = open_plan(source, model.folder, model.method, request.min_texts, jobs)
        destination.check_scores(plan.corpus, request.scores)
        report = _run(request, plan, journal)
        if request.output and (
            stale := list(destination.stale_files(request.output, journal.started_ns))
        ):
            warn(f"Stale predictions of another run were left in place: {some(stale)}.")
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
                destination.PREDICTION.is_ours(file) and file.stat().st_mtime_ns >= since_ns
                for file in files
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

    # Languages may share a writer. With nothing predicted, an earlier run's file is left alone.
    for writer in dict.fromkeys(writers.values()) if report.predicted.total() else ():
        lines = chain.from_iterable(done.lines() for done in deliveries if done.writer == writer)
        writer.finish(lines, journal.folder)
    for part in plan.parts if writers and report.failures and report.predicted.total() else ():
        destination.drop_superseded(writers[part.lang], part.authors.ids(), journal.started_ns)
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
        edition = destination.edition_for(plan.corpus, part.entry, request.options.edition)
        folder = destination.language_folder(request.output, part.lang, plan.corpus, edition)
        destination.check_run(writer_for(folder, edition), part.authors.ids(), request.force)
        writers[part.lang] = writer_for(folder.resolve(), edition)  # for a worker elsewhere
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
