"""The functions that the package exports. The command line uses the same layers below."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypedDict, Unpack

from pan_profiler.corpus.authors import given_author
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import UNDETERMINED, Prediction
from pan_profiler.methods import DEFAULT_METHOD
from pan_profiler.model.choice import choose, choose_all, output_language
from pan_profiler.model.manifest import Entry, bundled_folder, read_manifest
from pan_profiler.model.predictor import Predictor
from pan_profiler.runs import batch, prediction
from pan_profiler.scoring import evaluation
from pan_profiler.scoring.evaluation import Evaluation
from pan_profiler.training import training
from pan_profiler.training.recipe import Resources, make_recipes

logger = logging.getLogger(__name__)

Place = str | PathLike[str]


class Reading(TypedDict, total=False):
    """How to read a corpus: the command line's options of the same names."""

    lang: str
    edition: int
    encoding: str
    user_column: str
    query_column: str
    time_column: str
    time_format: str


class Model:
    """A model folder. Get one from `load` or `train`.

    Authors who get no prediction are logged as warnings, and the rest are still predicted.
    """

    def __init__(self, path: Place, method: str | None = None, device: str = "auto") -> None:
        self.path = Path(path).resolve()
        self._method, self._device = method, device
        self._entries = read_manifest(self.path)
        self._predictors: dict[str, Predictor] = {}

    def __repr__(self) -> str:
        return f"<Model {self.path}: {', '.join(self.languages)}>"

    @property
    def languages(self) -> list[str]:
        return sorted({entry.lang for entry in self._entries})

    def profile(self, texts: Iterable[str] | str, lang: str | None = None) -> Prediction:
        """One author, from their texts, oldest first. A single string holds a text on each line."""
        lang = ReadOptions(lang).lang or UNDETERMINED
        entry = choose(self.path, self._entries, lang, self._method)
        author = given_author(texts, output_language(lang, entry))
        if not author.texts:
            logger.warning("The author has no text, so the prediction is the prior.")
        return self._predictor(entry).predict([author])[0]

    def profile_corpus(self, corpus: Place, **reading: Unpack[Reading]) -> Iterator[Prediction]:
        """Each author of a PAN corpus or a query log, read a batch at a time."""
        report = prediction.RunReport()
        with TemporaryDirectory(prefix="pan-profiler-") as scratch:
            opened = open_corpus(Source(Path(corpus), ReadOptions(**reading), Path(scratch)))
            choice = choose_all(self.path, self._entries, opened, self._method)
            for note in (*opened.notes, *choice.refusals.values()):
                logger.warning("%s", note)
            for lang, entry in choice.entries.items():
                for part in opened.languages[lang].batches(batch.BATCH_BYTES, batch.BATCH_AUTHORS):
                    outcome = batch.Outcome(output_language(lang, entry))
                    authors = batch.read_authors(part, outcome.lang, outcome)
                    report.add(outcome)
                    yield from self._predictor(entry).predict(authors)
        report.finish()

    def write_run(
        self,
        corpus: Place,
        output: Place | None = None,
        *,
        scores: Place | None = None,
        jobs: int = 1,
        **reading: Unpack[Reading],
    ) -> list[str]:
        """Write what `pan-profiler predict` does. Returns why any authors were left out."""
        request = prediction.Request(
            Path(corpus), self.path, _path(output), _path(scores), ReadOptions(**reading),
            self._method, jobs, self._device,
        )  # fmt: skip
        return prediction.predict(request).failures

    def _predictor(self, entry: Entry) -> Predictor:
        if entry.lang not in self._predictors:
            self._predictors[entry.lang] = Predictor.load(self.path, entry, self._device)
        return self._predictors[entry.lang]


def load(path: Place | None = None, *, method: str | None = None, device: str = "auto") -> Model:
    """Open a model folder, or the bundled one. Without `method`, its most accurate is used."""
    return Model(path or bundled_folder(), method, device)


def train(
    corpus: Place,
    output: Place,
    *,
    method: str = DEFAULT_METHOD,
    preset: str = "default",
    settings: Mapping[str, object] | None = None,
    truth: Place | None = None,
    traits: Sequence[str] = (),
    embeddings: Place | None = None,
    seed: int = 0,
    jobs: int = 1,
    device: str = "auto",
    **reading: Unpack[Reading],
) -> Model:
    """Train a method into a model folder, as `pan-profiler train` does."""
    training.train(
        Path(corpus),
        Path(output),
        make_recipes([method], preset, settings),
        ReadOptions(**reading),
        Resources(seed, jobs, device, _path(embeddings)),
        _path(truth),
        [traits] if isinstance(traits, str) else traits,
    )
    return Model(output, method, device)


def evaluate(predictions: Place, truth: Place, **reading: Unpack[Reading]) -> Evaluation:
    """Score a folder of predictions, or a score table, as `pan-profiler evaluate` does."""
    return evaluation.evaluate(Path(predictions), Path(truth), ReadOptions(**reading))


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)
