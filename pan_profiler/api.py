"""The functions that the package exports. The command line uses the same layers below."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypedDict, Unpack

from pan_profiler.corpus.authors import ListedAuthors, given_author
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import UNDETERMINED, Prediction
from pan_profiler.methods import DEFAULT_METHOD
from pan_profiler.model.choice import choose
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import bundled_folder
from pan_profiler.runs import writing
from pan_profiler.runs.loop import predict_authors, predict_batches, whole_batch
from pan_profiler.runs.plan import Hardware, make_plan, output_language
from pan_profiler.scoring import evaluation
from pan_profiler.scoring.evaluation import Evaluation
from pan_profiler.scratch import scratch_folder
from pan_profiler.training import trainer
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
        self._folder = ModelFolder.open(self.path)

    def __repr__(self) -> str:
        return f"<Model {self.path}: {', '.join(self.languages)}>"

    @property
    def languages(self) -> list[str]:
        return self._folder.languages

    def profile(self, texts: Iterable[str] | str, lang: str | None = None) -> Prediction:
        """One author, from their texts, oldest first. A single string holds a text on each line."""
        lang = ReadOptions(lang).lang or UNDETERMINED
        entry = choose(self._folder, lang, self._method)
        author = given_author(texts, output_language(lang, entry))
        if not author.texts:
            logger.warning("The author has no text, so the prediction is the prior.")
        predictor = self._folder.predictor(entry, self._device)
        return next(predict_authors(predictor, ListedAuthors(author.lang, [author]))).predictions[0]

    def profile_corpus(self, corpus: Place, **reading: Unpack[Reading]) -> Iterator[Prediction]:
        """Each author of a PAN corpus or a query log, read a batch at a time."""
        with scratch_folder() as scratch:
            source = Source(Path(corpus), ReadOptions(**reading), scratch)
            plan = make_plan(source, self._folder, self._method)
            report = plan.start_report()
            schedule = plan.schedule(Hardware(device=self._device), lambda part: whole_batch)
            for batch in predict_batches(*schedule):
                report.add(batch.tally)
                yield from batch.predictions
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
        request = writing.Request(
            Path(corpus), self._folder, _path(output), _path(scores), ReadOptions(**reading),
            self._method, Hardware(jobs, self._device),
        )  # fmt: skip
        return writing.write_run(request).failures


def load(path: Place | None = None, *, method: str | None = None, device: str = "auto") -> Model:
    """Open a model folder, or the bundled one. Without `method`, the first it holds is used."""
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
    trainer.train(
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
