"""`stack` out of fold on PAN 2017, with authors cut to a few random tweets."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import report
from benchmarks.fold_models import fold_models
from pan_profiler._util.arrays import Array
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Texts
from pan_profiler.evaluation.crossval import opened
from pan_profiler.evaluation.measures import calibration_error
from pan_profiler.methods.base import Scores
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.predictor import Predictor
from pan_profiler.predict.loop import listed, predict_authors

LANGUAGES = ("en", "ar", "es")
DRAWS = {1: 5, 3: 5, 10: 3, 30: 2, 100: 1}
"""For each number of tweets, how many times each author is cut to it. An author has 100."""

_HEADER = ["Tweets", "Gender", "Variety", "Joint", "Called female"]
_HEADER += ["Calibration error, gender", "Calibration error, variety"]


def out_of_fold(
    data: Path, lang: str, cache: Path
) -> Iterator[tuple[Path, Sequence[Texts], Array]]:
    """For each fold of a language: the model folder, the authors left out, and their classes."""
    corpus = data / "pan17" / lang
    with opened(corpus, ReadOptions(), None) as labelled:
        everyone = labelled.sets[lang]
        for folder, rows in fold_models(corpus, everyone, cache):
            yield folder, list(everyone.subset(rows)), everyone.targets[rows].astype(np.intp)


def open_predictor(folder: Path) -> Predictor:
    """The one predictor of a fold's model."""
    model = ModelFolder.open(folder)
    return model.predictor(model.entries[0])


def cut(authors: Sequence[Texts], count: int, draw: int) -> list[Texts]:
    """Each author with `count` of their texts, chosen at random."""
    rng = random.Random(f"{count} {draw}")
    return [rng.sample(list(texts), min(count, len(texts))) for texts in authors]


def scores_of(predictor: Predictor, authors: Sequence[Texts]) -> Scores:
    """The calibrated scores of any number of authors."""
    return _stacked([batch.scores for batch in predict_authors(predictor, listed(authors))])


def run(data: Path, cache: Path, languages: Sequence[str] = LANGUAGES) -> None:
    for lang in languages:
        folds = list(out_of_fold(data, lang, cache))
        predictors = [open_predictor(folder) for folder, _, _ in folds]
        targets = np.vstack([fold_targets for _, _, fold_targets in folds])
        rows = []
        for count, draws in DRAWS.items():
            figures = []
            for draw in range(draws):
                parts = [cut(authors, count, draw) for _, authors, _ in folds]
                figures.append(_figures(_stacked(list(map(scores_of, predictors, parts))), targets))
            rows.append([count, *(f"{figure:.3f}" for figure in np.mean(figures, axis=0))])
        report.table(f"pan17/{lang}: stack, out of fold", _HEADER, rows)


def _stacked(parts: Sequence[Scores]) -> Scores:
    return [np.vstack(tables) for tables in zip(*parts, strict=True)]


def _figures(scores: Scores, targets: Array) -> list[float]:
    """Accuracy for gender, variety and both; the share called female; both calibration errors."""
    labels = np.column_stack([table.argmax(axis=1) for table in scores])
    hits = labels == targets
    errors = [calibration_error(t.max(axis=1), h) for t, h in zip(scores, hits.T, strict=True)]
    return [*hits.mean(axis=0), hits.all(axis=1).mean(), (labels[:, 0] == 0).mean(), *errors]
