"""`regress` on held-out bloggers, beside the labelled authors alone and the naive regression."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import held_out, report
from pan_profiler._util.arrays import Array
from pan_profiler.errors import InputError
from pan_profiler.groups.formula import Column, Formula
from pan_profiler.groups.regression import PredictedTrait, Study, fit_regression

_DRAWS, _LABELS, _AUTHORS, _INDUSTRIES = 200, 200, 2_000, 4
_FORMULAS = {
    "default": ["input:age ~ gender + industry"],
    "general": [
        "input:age ~ gender + industry",
        "gender ~ input:age + industry",
        "age ~ input:gender + industry",
        "age ~ gender + industry",
    ],
}


def run(data: Path, cache: Path) -> None:
    """Print coverage and error, as means over each formula's coefficients."""
    rows = [
        [recipe, f"`{formula}`", *_measures(Formula(formula), *bloggers)]
        for recipe, formulas in _FORMULAS.items()
        for bloggers in [_bloggers(recipe, data, cache)]
        for formula in formulas
    ]
    header = ["Model", "Formula", "Coverage", "Lowest", "Error", "Naive error", "Refused"]
    title = f"{_DRAWS} draws of {_LABELS} labels. An error of 1 is that of the labels alone"
    report.table(title, header, rows)


def _bloggers(
    recipe: str, data: Path, cache: Path
) -> tuple[dict[str, Column], dict[str, PredictedTrait]]:
    """Bloggers of the largest industries, among those who named one."""
    scored = held_out.scored(recipe, "blogs", data, cache)
    industries = pd.Series(scored.labels["industry"])
    largest = industries[industries != ""].value_counts().index[:_INDUSTRIES]
    eligible = np.flatnonzero(industries.isin(largest) & (scored.raw.characters > 0))
    rows = np.random.default_rng(0).choice(eligible, _AUTHORS, replace=False)
    gender, age = scored.labels["gender"][rows], scored.labels["age"][rows]
    columns = {
        "industry": pd.Categorical(industries[rows]),
        "gender": pd.Categorical(gender),
        "age": age,
    }
    true = {"gender": (gender == "male").astype(float), "age": age}
    scores = scored.predictor.calibrated(scored.raw.take(rows))
    return columns, {
        trait.name: PredictedTrait(trait, table, true[trait.name])
        for trait, table in zip(scored.predictor.traits, scores, strict=True)
        if trait.name in true
    }


def _measures(
    formula: Formula, columns: Mapping[str, Column], traits: Mapping[str, PredictedTrait]
) -> Iterator[str]:
    def fitted(authors: Array, chances: Array, predicted: Mapping[str, PredictedTrait]) -> Array:
        """A name that is not `predicted` has its true values."""
        known = {
            name: columns[name.removeprefix("input:")][authors]
            for name in formula.names
            if name not in predicted
        }
        people = np.ones(len(authors), bool)
        fit = fit_regression(formula, Study(known, predicted, chances, ~people, people))
        return np.array([[c.estimate, c.low, c.high, c.naive] for c in fit.coefficients]).T

    everyone, rng = np.arange(_AUTHORS), np.random.default_rng(1)
    truth = fitted(everyone, np.ones(_AUTHORS), {})[0]
    held, errors, alone = [], [], []
    for _ in range(_DRAWS):
        drawn = rng.choice(_AUTHORS, _LABELS, replace=False)
        chances = np.where(np.isin(everyone, drawn), 1, np.nan)
        predicted = {
            name: replace(one, labels=one.labels * chances)
            for name, one in traits.items()
            if name in formula.names
        }
        with suppress(InputError):
            estimates, low, high, naive = fitted(everyone, chances, predicted)
            held.append((low <= truth) & (truth <= high))
            # The labelled authors alone may be separated. Such a draw has no error to compare.
            alone.append(abs(fitted(drawn, np.ones(_LABELS), {})[0] - truth))
            errors.append(abs(estimates - truth))
    coverage, unit = np.mean(held, axis=0), np.mean(alone, axis=0)
    yield from (f"{coverage.mean():.3f}", f"{coverage.min():.3f}")
    for ratios in (np.mean(errors, axis=0) / unit, abs(naive - truth) / unit):
        yield f"{ratios.mean():.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
    yield str(_DRAWS - len(held))
