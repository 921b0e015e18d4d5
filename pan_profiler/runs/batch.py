"""The unit of prediction. The same function runs in this process, in a local worker and on Dask."""

import json
import threading
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pan_profiler.corpus.authors import Authors
from pan_profiler.corpus.editions import edition_of
from pan_profiler.data import Author
from pan_profiler.errors import InputError
from pan_profiler.model.manifest import Entry
from pan_profiler.output.prediction_xml import file_name, to_xml
from pan_profiler.output.score_table import Row, ScoreTable
from pan_profiler.system import write_whole

if TYPE_CHECKING:
    from pan_profiler.model.predictor import Predictor

BATCH_BYTES = 1_000_000
BATCH_AUTHORS = 1_000

_loaded: dict[str, "Predictor"] = {}
_loading = threading.Lock()


@dataclass(frozen=True)
class Job:
    """What all the batches of one language share."""

    model: Path
    entry: Entry
    lang: str
    device: str
    threads: int
    output: Path | None
    edition: int | None
    table: ScoreTable | None


@dataclass(frozen=True)
class Batch:
    job: Job
    authors: Authors
    receipt: Path
    """Written last. A batch that has one is done."""


@dataclass
class Outcome:
    lang: str
    predicted: int = 0
    failures: list[str] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    cut: list[str] = field(default_factory=list)


def run_batch(batch: Batch) -> Outcome:
    job, outcome = batch.job, Outcome(batch.job.lang)
    authors = read_authors(batch.authors, job.lang, outcome)
    edition, rows = edition_of(job.edition), []
    for author, prediction in zip(authors, _predictor(job).predict(authors), strict=True):
        if job.output:
            try:
                content = to_xml(prediction, edition, author.genre)
            except InputError as error:
                outcome.failures.append(str(error))
                continue
            write_whole(job.output / file_name(author), content, batch.receipt.parent)
        if job.table:
            rows.append(job.table.row(prediction))
        outcome.predicted += 1
    write_whole(batch.receipt, f"{json.dumps(asdict(outcome))}\n{json.dumps(rows)}")
    return outcome


def read_authors(authors: Authors, lang: str, outcome: Outcome) -> list[Author]:
    """The authors that can be read. What is amiss with any goes into `outcome`."""
    found = []
    for index in range(len(authors)):
        try:
            author = authors.read(index)
        except InputError as error:
            outcome.failures.append(str(error))
            continue
        found.append(author if author.lang == lang else replace(author, lang=lang))
        if not author.texts:
            outcome.empty.append(author.id)
        if author.was_cut:
            outcome.cut.append(author.id)
    return found


def read_outcome(receipt: Path) -> Outcome:
    with receipt.open("rb") as file:
        return Outcome(**json.loads(file.readline()))


def read_rows(receipt: Path) -> list[Row]:
    rows: list[Row] = json.loads(receipt.read_bytes().partition(b"\n")[2])
    return rows


def _predictor(job: Job) -> "Predictor":
    """Batches come a language at a time, so a worker keeps one model and loads each once."""
    from pan_profiler.model.predictor import Predictor

    key = repr((job.model, job.entry, job.device, job.threads))
    with _loading:
        if key not in _loaded:
            _loaded.clear()
            _loaded[key] = Predictor.load(job.model, job.entry, job.device, job.threads)
        return _loaded[key]
