"""A corpus and a model, paired: which entry predicts which authors, and in what processes."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from pan_profiler._util.messages import inform, warn
from pan_profiler.corpus.base import Authors, Corpus, Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.data import UNDETERMINED, Author, Prediction, Trait
from pan_profiler.errors import ModelError
from pan_profiler.methods import members_of, usual_name
from pan_profiler.model.choice import choose, nearest_language
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import Entry, bundled_folder
from pan_profiler.model.predictor import Predictor
from pan_profiler.predict.executors import Executor, choose_executor
from pan_profiler.predict.languages import LanguageIdentifier, by_language, needs_identifying
from pan_profiler.predict.loop import (
    Batch,
    PredictedBatch,
    RunReport,
    in_batches,
    predict_batches,
    whole_batch,
)
from pan_profiler.predict.score_table import ScoreTable

Output = TypeVar("Output")

_BATCHES_A_PROCESS = 2
"""A process costs its start-up, which fewer batches than this do not repay."""

_loading = threading.Lock()


@dataclass(frozen=True)
class Hardware:
    """Where a run may compute."""

    jobs: int = 1
    device: str = "auto"
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers are used in place of `jobs`."""


@dataclass(frozen=True)
class ChosenModel:
    """An opened model, with the method and the device that the user chose."""

    folder: ModelFolder
    method: str | None = None
    device: str = "auto"
    _entries: dict[str, Entry] = field(default_factory=dict, init=False, compare=False, repr=False)

    def entry(self, lang: str) -> Entry:
        """The entry that serves a language. It is chosen, and any warning given, once."""
        if lang not in self._entries:
            self._entries[lang] = choose(self.folder, lang, self.method)
        return self._entries[lang]

    def language_of(self, author: Author) -> str:
        """The model's code for the author's language, or if they name none, for their words'."""
        lang = nearest_language(self.folder, author.lang)
        return self._identify(author.texts) if needs_identifying(self.folder, lang) else lang

    @cached_property
    def _identify(self) -> LanguageIdentifier:
        return LanguageIdentifier.of(self.folder)

    def describe(self) -> str:
        """Such as `general (stack, 3f2a9c1e)`: its name, its methods and its weights' checksum."""
        folder, path = self.folder, self.folder.path.resolve()
        name = "default" if path == bundled_folder() else path.name
        methods = {self.method or choose(folder, lang, None).method for lang in folder.languages}
        # Weight files are named for their content.
        files = sorted({file for entry in folder.entries for file in entry.files})
        checksum = hashlib.sha256(" ".join(files).encode()).hexdigest()[:8]
        return f"{name} ({' and '.join(sorted(methods))}, {checksum})"


@dataclass(frozen=True)
class Part:
    """One language's authors, and the entry that predicts them. A language may have several."""

    lang: str
    entry: Entry
    authors: Authors


@dataclass(frozen=True)
class Plan:
    """All that a run will predict."""

    corpus: Corpus
    model: ModelFolder
    scratch: Path
    parts: Sequence[Part]
    refusals: Sequence[str] = field(default_factory=list)
    """Why each language that the model lacks is not predicted."""
    min_texts: int = 1

    @property
    def author_count(self) -> int:
        """How many authors will be read."""
        return sum(len(part.authors) for part in self.parts)

    @property
    def traits(self) -> list[Trait]:
        """The traits of each part in turn, so that one may come once for each language."""
        return [trait for part in self.parts for trait in part.entry.traits]

    def start_report(self) -> RunReport:
        """A report that names each language's method, and holds the refusals."""
        report = RunReport({part.lang: part.entry.method for part in self.parts})
        for refusal in self.refusals:
            report.fail(refusal)
        return report

    def score_table(self, kept: Sequence[str] = ()) -> ScoreTable:
        """The table with a column for all that any part predicts."""
        return ScoreTable.for_traits((t for part in self.parts for t in part.entry.traits), kept)

    def predictions(self, hardware: Hardware) -> Iterator[Prediction]:
        """Every author's prediction. Those who get none, and the flags, are warned of."""
        report = self.start_report()
        for batch in predict_batches(*self.schedule(hardware, lambda part: whole_batch)):
            report.add(batch.tally)
            yield from batch.predictions
        report.finish()

    def schedule(
        self, hardware: Hardware, delivery: Callable[[Part], Callable[[PredictedBatch], Output]]
    ) -> tuple[Iterator[Batch[Output]], Executor]:
        """The arguments of `predict_batches`. `delivery` is asked once for each batch, in order."""
        slices = chain.from_iterable(in_batches(part.authors) for part in self.parts)
        enough = len(list(islice(slices, hardware.jobs * _BATCHES_A_PROCESS)))
        processes = max(enough // _BATCHES_A_PROCESS, 1)
        threads = 1 if hardware.scheduler else hardware.jobs // processes
        executor = choose_executor(processes, hardware.scheduler, takes_part=True)
        # Workers load a copy, so they get the opened model even if its folder is retrained.
        copy = self.scratch.resolve() / "model"
        if executor.is_remote:
            self.model.copy_weights((part.entry for part in self.parts), copy)

        def batches() -> Iterator[Batch[Output]]:
            for part in self.parts:
                opener = _Opener(self.model, copy, part.entry, hardware.device, threads)
                for authors in in_batches(part.authors):
                    yield Batch(
                        authors,
                        part.lang,
                        opener,
                        delivery(part),
                        self.min_texts,
                        self.corpus.genre,
                        part.entry.retweets,
                    )

        return batches(), executor


def open_plan(
    source: Source, model: ModelFolder, method: str | None, min_texts: int = 1, jobs: int = 1
) -> Plan:
    """Open the input as the model should see it, and choose an entry for each language."""
    reposts = _learnt_from_reposts(model, method)
    corpus = open_corpus(replace(source, languages=model.languages, reposts=reposts))
    if corpus.summary:
        inform(corpus.summary)
    parts, refusals = [], []
    for lang, authors in _languages(corpus, model, source.options.lang, jobs):
        try:
            entry = choose(model, lang, method)
        except ModelError as error:
            refusals.append(f"{len(authors):,} authors are not predicted. {error}")
        else:
            parts.append(Part(output_language(lang, entry), entry, authors))
    if not parts:
        raise ModelError(" ".join(refusals))
    if corpus.genre == "queries" and any(part.entry.trained_on == "posts" for part in parts):
        warn(
            "The model was trained on tweets or posts, and this is a query log. Expect poor "
            "predictions; train on labelled users of the log if you can."
        )
    return Plan(corpus, model, source.scratch, parts, refusals, min_texts)


def _learnt_from_reposts(model: ModelFolder, method: str | None) -> bool:
    """Whether any entry that may be chosen did. A table is read before its languages are known."""
    if method is None:
        return any(choose(model, lang, None).retweets for lang in model.languages)
    method = usual_name(method)
    methods = {method, *members_of(method)}
    return any(entry.retweets for entry in model.entries if entry.method in methods)


def _languages(
    corpus: Corpus, model: ModelFolder, asked: str | None, jobs: int
) -> Iterator[tuple[str, Authors]]:
    """The corpus's languages, and for authors who have none, the ones that they write in.

    A task's corpus must name its language. But a model of several corpora, such as `general`,
    enters no task and leaves nobody of a table out: it flags those whose language it lacks.
    """
    for lang, authors in corpus.languages.items():
        if corpus.from_shared_task:
            is_open = model.is_general and needs_identifying(model, lang)
        else:
            is_lacking = not asked and nearest_language(model, lang) not in model.languages
            is_open = needs_identifying(model, lang) or (model.is_general and is_lacking)
        if is_open and len(model.languages) > 1:
            yield from by_language(authors, LanguageIdentifier.of(model), jobs).items()
        else:
            yield lang, authors


def output_language(lang: str, entry: Entry) -> str:
    """The input's language, or the model's if the input names none."""
    return entry.lang if lang == UNDETERMINED else lang


@dataclass(frozen=True)
class _Opener:
    """Opens a predictor in this process. In another, it arrives as a `_WorkerModel`."""

    model: ModelFolder
    copy: Path
    entry: Entry
    device: str
    threads: int

    def __call__(self) -> Predictor:
        return self.model.predictor(self.entry, self.device, self.threads)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return _WorkerModel, (repr(self.entry), self.copy, self.entry, self.device, self.threads)


@dataclass(frozen=True)
class _WorkerModel:
    """Opens a predictor in a worker. Batches come a language at a time, so one is kept."""

    identity: str
    folder: Path = field(compare=False)
    entry: Entry = field(compare=False)
    device: str
    threads: int

    def __call__(self) -> Predictor:
        with _loading:
            return _load(self)


@lru_cache(maxsize=1)
def _load(model: _WorkerModel) -> Predictor:
    (model.folder / model.entry.files[0]).stat()  # says so if the storage is not shared
    folder = ModelFolder(model.folder, [model.entry])
    return folder.predictor(model.entry, model.device, model.threads)
