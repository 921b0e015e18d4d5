"""Predict a whole corpus: in batches, in parallel, and so that an interrupted run can go on."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from pan_profiler import progress
from pan_profiler.corpus.authors import Authors
from pan_profiler.corpus.base import Corpus, Source
from pan_profiler.corpus.editions import EDITIONS, PLACEHOLDERS, edition_of
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError, UsageError
from pan_profiler.model.choice import Choice, choose_all, output_language
from pan_profiler.model.manifest import Entry, read_manifest
from pan_profiler.output.score_table import ScoreTable
from pan_profiler.runs import batch, destination
from pan_profiler.runs.batch import Batch, Job, Outcome
from pan_profiler.runs.cluster import run_tasks
from pan_profiler.runs.journal import Journal, fingerprint, open_journal
from pan_profiler.version import VERSION
from pan_profiler.wording import some

logger = logging.getLogger(__name__)

_NAMED = 20
_BATCHES_A_PROCESS = 2


@dataclass(frozen=True)
class Request:
    source: Path
    model: Path
    output: Path | None = None
    scores: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    method: str | None = None
    jobs: int = 1
    device: str = "auto"
    scheduler: str | None = None
    resume: bool = False


@dataclass
class RunReport:
    methods: dict[str, str] = field(default_factory=dict)
    predicted: Counter[str] = field(default_factory=Counter)
    """By language."""
    failures: list[str] = field(default_factory=list)
    """Why each author or language that has no prediction has none."""
    _warned: Counter[str] = field(default_factory=Counter, repr=False)

    def add(self, outcome: Outcome) -> None:
        self.predicted[outcome.lang] += outcome.predicted
        self.failures += outcome.failures
        for failure in outcome.failures:
            logger.warning("%s", failure)
        for ids, what in [
            (outcome.empty, "no text, so the prediction is the prior"),
            (outcome.cut, "more text than the limit, so only the latest is read"),
        ]:
            for id_ in ids[: max(_NAMED - self._warned[what], 0)]:
                logger.warning("Author %r has %s.", id_, what)
            self._warned[what] += len(ids)

    def finish(self) -> None:
        for what, count in self._warned.items():
            if count > _NAMED:
                logger.warning("%d more authors have %s.", count - _NAMED, what)


def predict(request: Request) -> RunReport:
    destination.check_request(request.source, request.output, request.scores)
    entries = read_manifest(request.model)
    with open_journal(
        _journal_folder(request), _identity(request, entries), request.resume
    ) as journal:
        corpus = open_corpus(Source(request.source, request.options, journal.folder))
        destination.check_scores(corpus, request.scores)
        for note in corpus.notes:
            logger.warning("%s", note)
        choice = choose_all(request.model, entries, corpus, request.method)
        report = _run(request, corpus, choice, journal)
        if request.output and (
            stale := list(destination.stale_files(request.output, journal.started_ns))
        ):
            logger.warning("Stale predictions of another run were left in place: %s.", some(stale))
    report.finish()
    if not report.predicted.total():
        raise InputError(f"No author of {request.source} could be predicted.")
    return report


def _run(request: Request, corpus: Corpus, choice: Choice, journal: Journal) -> RunReport:
    def parts(lang: str) -> Iterator[Authors]:
        return corpus.languages[lang].batches(batch.BATCH_BYTES, batch.BATCH_AUTHORS)

    # A process costs its start-up, which a small corpus does not repay.
    enough = islice(
        chain.from_iterable(map(parts, choice.entries)), request.jobs * _BATCHES_A_PROCESS
    )
    processes = max(len(list(enough)) // _BATCHES_A_PROCESS, 1)
    threads = 1 if request.scheduler else request.jobs // processes
    traits = (trait for entry in choice.entries.values() for trait in entry.traits)
    table = ScoreTable.for_traits(traits) if request.scores else None
    jobs = {
        lang: _job(request, corpus, lang, entry, table, threads)
        for lang, entry in choice.entries.items()
    }

    report = RunReport({job.lang: job.entry.method for job in jobs.values()})
    for lang, refusal in choice.refusals.items():
        report.failures.append(
            f"{len(corpus.languages[lang]):,} authors are not predicted. {refusal}"
        )
        logger.warning("%s", report.failures[-1])
    count = 0
    with progress.task(
        "Predicting authors", sum(len(corpus.languages[lang]) for lang in jobs)
    ) as advance:

        def record(outcome: Outcome) -> None:
            report.add(outcome)
            advance(outcome.predicted + len(outcome.failures))

        def unfinished() -> Iterator[Batch]:
            nonlocal count
            for lang, job in jobs.items():
                if job.output:
                    job.output.mkdir(exist_ok=True)
                for authors in parts(lang):
                    receipt, count = journal.receipt(count), count + 1
                    if receipt.exists():
                        record(batch.read_outcome(receipt))
                    else:
                        yield Batch(job, authors, receipt)

        for outcome in run_tasks(batch.run_batch, unfinished(), processes, request.scheduler):
            record(outcome)

    if request.scores and table:
        request.scores.parent.mkdir(parents=True, exist_ok=True)
        rows = chain.from_iterable(batch.read_rows(journal.receipt(n)) for n in range(count))
        table.write(rows, request.scores, journal.folder)
    return report


def _job(
    request: Request,
    corpus: Corpus,
    lang: str,
    entry: Entry,
    table: ScoreTable | None,
    threads: int,
) -> Job:
    year = request.options.edition or (entry.edition if corpus.from_shared_task else None)
    lang, output = output_language(lang, entry), None
    if request.output:
        if year:
            _check_traits(entry, year)
        output = destination.language_folder(
            request.output.resolve(), lang, corpus, edition_of(year)
        )
    return Job(request.model.resolve(), entry, lang, request.device, threads, output, year, table)


def _check_traits(entry: Entry, year: int) -> None:
    own = {trait.name for trait in entry.traits}
    due = {trait.name for trait in EDITIONS[year].traits}
    if not own & due:
        raise UsageError(
            f"The model predicts {', '.join(sorted(own))}, and PAN {year} asks for "
            f"{', '.join(sorted(due))}. Train on that edition's corpus."
        )
    if lacking := due - own - PLACEHOLDERS.keys():
        logger.warning(
            "PAN %d also asks for %s, which the model lacks.", year, ", ".join(sorted(lacking))
        )


def _journal_folder(request: Request) -> Path:
    if request.output:
        return request.output.resolve() / ".pan-profiler.partial"
    assert request.scores is not None
    return request.scores.resolve().with_name(f".{request.scores.name}.partial")


def _identity(request: Request, entries: list[Entry]) -> dict[str, str]:
    """All that must stay the same for a run to be resumed."""
    written = [path.resolve() for path in (request.output, request.scores) if path]
    return {
        "model": hashlib.sha256(repr(entries).encode()).hexdigest(),
        "input": fingerprint(request.source, written),
        "options": repr((request.options, request.method, request.scores is None)),
        "version": f"{VERSION} {batch.BATCH_BYTES} {batch.BATCH_AUTHORS}",
    }
