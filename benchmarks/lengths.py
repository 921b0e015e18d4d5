"""`stack` out of fold on PAN 2017, with authors cut to a few random tweets."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import held_out, report
from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.evaluation.measures import calibration_error
from pan_profiler.methods.base import Scores

_RECIPES = {"en": "default", "ar": "default-ar", "es": "default-es"}
DRAWS = {1: 5, 3: 5, 10: 3, 30: 2, 100: 1}
"""For each number of tweets, how many times each author is cut to it. An author has 100."""

_HEADER = ["Language", "Tweets", "Gender", "Variety", "Joint", "Called female"]
_HEADER += ["Calibration error, gender", "Calibration error, variety"]


def cut(authors: Sequence[Texts], count: int, draw: int) -> list[Texts]:
    """Each author with `count` of their texts, chosen at random."""
    rng = random.Random(f"{count} {draw}")
    return [rng.sample(list(texts), min(count, len(texts))) for texts in authors]


def run(data: Path, cache: Path) -> None:
    rows = []
    for lang, recipe in _RECIPES.items():
        predictor, fits = held_out.trained(recipe, None, data, cache)
        scorers = [replace(predictor, members=[fit]) for fit in fits]
        authors = held_out.people(held_out.training_corpora(recipe)[0], data, cache)
        folds = held_out.folds_of(authors.ids)
        targets = np.column_stack(
            [np.searchsorted(t.classes, authors.labels[t.name]) for t in predictor.traits]
        )
        for count, draws in DRAWS.items():
            parts = (cut(authors.texts, count, draw) for draw in range(draws))
            raws = (held_out.raw_scores(scorers, folds, texts) for texts in parts)
            figures = np.mean(
                [_figures(predictor.calibrated(raw), targets) for raw in raws], axis=0
            )
            rows.append([lang, count, *(f"{figure:.3f}" for figure in figures)])
    report.table("pan17: stack, out of fold", _HEADER, rows)


def _figures(scores: Scores, targets: Array) -> list[float]:
    """Accuracy for gender, variety and both; the share called female; both calibration errors."""
    labels = np.column_stack([table.argmax(axis=1) for table in scores])
    hits = labels == targets
    errors = [calibration_error(t.max(axis=1), h) for t, h in zip(scores, hits.T, strict=True)]
    return [*hits.mean(axis=0), hits.all(axis=1).mean(), (labels[:, 0] == 0).mean(), *errors]
