"""`predict`: a whole corpus into files, in parallel, and so that a stopped run can go on."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from pan_profiler import progress
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.editions import EDITIONS, PLACEHOLDERS, edition_of
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError, UsageError
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import Entry
from pan_profiler.output.prediction_xml import file_name, to_xml
from pan_profiler.output.score_table import ScoreTable
from pan_profiler.runs import destination, loop
from pan_profiler.runs.journal import Journal, Receipt, fingerprint, open_journal
from pan_profiler.runs.loop import Batch, PredictedBatch, predict_batches
from pan_profiler.runs.plan import Hardware, Part, Plan, make_plan
from pan_profiler.runs.report import RunReport, Tally
from pan_profiler.system import write_whole
from pan_profiler.version import VERSION
from pan_profiler.wording import some

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """The arguments of `predict`."""

    source: Path
    model: ModelFolder
    output: Path | None = None
    scores: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    method: str | None = None
    hardware: Hardware = field(default_factory=Hardware)
    resume: bool = False
    keep: Sequence[str] = ()
    min_texts: int = 1


def write_run(request: Request) -> RunReport:
    """Predict every author into the folder `output`, the table `scores`, or both."""
    if request.keep and not request.scores:
        raise UsageError("--keep carries a column into the score table. Give --scores.")
    destination.check_request(request.source, request.output, request.scores)
    with open_journal(_journal_folder(request), _identity(request), request.resume) as journal:
        source = Source(request.source, request.options, journal.folder, columns=request.keep)
        plan = make_plan(source, request.model, request.method, request.min_texts)
        destination.check_scores(plan.corpus, request.scores)
        report = _run(request, plan, journal)
        if request.output and (
            stale := list(destination.stale_files(request.output, journal.started_ns))
        ):
            logger.warning("Stale predictions of another run were left in place: %s.", some(stale))
    report.finish()
    if not report.predicted.total():
        raise InputError(f"No author of {request.source} could be predicted.")
    return report


@dataclass(frozen=True)
class _Delivery:
    """Writes one batch's files where it was predicted, and its receipt last."""

    output: Path | None
    edition: int | None
    table: ScoreTable | None
    receipt: Receipt

    def __call__(self, batch: PredictedBatch) -> Tally:
        edition, rows = edition_of(self.edition), []
        for author, prediction in zip(batch.authors, batch.predictions, strict=True):
            if self.output:
                try:
                    content = to_xml(prediction, edition, author.genre)
                except InputError as error:
                    batch.tally.failures.append(str(error))
                    batch.tally.predicted -= 1
                    continue
                write_whole(self.output / file_name(author), content, self.receipt.path.parent)
            if self.table:
                rows.append(self.table.row(prediction))
        self.receipt.write(batch.tally, rows)
        return batch.tally


def _run(request: Request, plan: Plan, journal: Journal) -> RunReport:
    table = plan.score_table(request.keep) if request.scores else None
    targets = {part.lang: _target(request, plan, part) for part in plan.parts}
    for folder, _ in targets.values():
        if folder:
            folder.mkdir(exist_ok=True)
    report, receipts = plan.start_report(), list[Receipt]()

    def delivery(part: Part) -> _Delivery:
        receipts.append(journal.receipt(len(receipts)))
        return _Delivery(*targets[part.lang], table, receipts[-1])

    batches, executor = plan.schedule(request.hardware, delivery)
    with progress.task("Predicting authors", plan.author_count) as advance:

        def record(tally: Tally) -> None:
            report.add(tally)
            advance(tally.predicted + len(tally.failures))

        def unfinished() -> Iterator[Batch[Tally]]:
            for batch in batches:
                if receipts[-1].path.exists():
                    record(receipts[-1].tally())
                else:
                    yield batch

        for tally in predict_batches(unfinished(), executor):
            record(tally)

    if request.scores and table:
        request.scores.parent.mkdir(parents=True, exist_ok=True)
        rows = chain.from_iterable(receipt.rows() for receipt in receipts)
        table.write(rows, request.scores, journal.folder)
    return report


def _target(request: Request, plan: Plan, part: Part) -> tuple[Path | None, int | None]:
    """The folder for a language's predictions, and the edition whose form they take."""
    corpus = plan.corpus
    year = request.options.edition or (part.entry.edition if corpus.from_shared_task else None)
    if request.output is None:
        return None, year
    if year:
        _check_traits(part.entry, year)
    output = request.output.resolve()
    return destination.language_folder(output, part.lang, corpus, edition_of(year)), year


def _check_traits(entry: Entry, year: int) -> None:
    predicted = {trait.name for trait in entry.traits}
    due = {trait.name for trait in EDITIONS[year].traits}
    if not predicted & due:
        raise UsageError(
            f"The model predicts {', '.join(sorted(predicted))}, and PAN {year} asks for "
            f"{', '.join(sorted(due))}. Train on that edition's corpus."
        )
    if lacking := due - predicted - PLACEHOLDERS.keys():
        logger.warning(
            "PAN %d also asks for %s, which the model lacks.", year, ", ".join(sorted(lacking))
        )


def _journal_folder(request: Request) -> Path:
    if request.output:
        return request.output.resolve() / ".pan-profiler.partial"
    assert request.scores is not None
    return request.scores.resolve().with_name(f".{request.scores.name}.partial")


def _identity(request: Request) -> dict[str, str]:
    """All that must stay the same for a run to be resumed."""
    written = [path.resolve() for path in (request.output, request.scores) if path]
    options = (request.options, request.method, list(request.keep), request.min_texts)
    return {
        "model": hashlib.sha256(repr(request.model.entries).encode()).hexdigest(),
        "input": fingerprint(request.source, written),
        "options": repr((*options, request.scores is None)),
        "version": f"{VERSION} {loop.BATCH_BYTES} {loop.BATCH_AUTHORS}",
    }
