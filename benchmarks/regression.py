"""`regress` on real authors whom the model has not seen, and where there is no effect to find."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import report
from benchmarks.labelled_files import LabelledFile, labelled_file
from pan_profiler._util.arrays import Array
from pan_profiler.errors import InputError
from pan_profiler.groups.formula import Formula
from pan_profiler.groups.population import Grouping
from pan_profiler.groups.regression import estimate_regression

_DRAWS, _NULL_DRAWS = 400, 600
_CASES = [
    ("press", 120, "words ~ age + gender"),
    ("parliament", 200, "words ~ age + gender"),
    ("blogs", 200, "input:age ~ gender + industry"),
    ("blogs", 200, "gender ~ input:age + industry"),
    ("blogs", 200, "age ~ gender + industry"),
]


def run(data: Path, cache: Path) -> None:
    """Print each coefficient's coverage and error, and how often an absent effect is found."""
    logging.getLogger("pan_profiler").setLevel(logging.ERROR)  # a warning would repeat in each draw
    rows = [
        [f"`{corpus}`", size, f"`{formula}`", *row]
        for corpus, size, formula in _CASES
        for row in _measures(labelled_file(corpus, data, cache), size, Formula(formula))
    ]
    header = ["Corpus", "Labels", "Formula", "Term", "Coverage", "Error", "Naive error", "Draws"]
    report.table("An error of 1 is that of the labels alone", header, rows)
    title = f"No true effect: the share of {_NULL_DRAWS} draws with p under .05"
    report.table(
        title, ["Formula", "Term", "Share"], _false_effects(labelled_file("press", data, cache))
    )


def _fit(file: LabelledFile, rows: Array, formula: Formula) -> pd.DataFrame:
    traits = [name for name in formula.names if name in file.traits]
    three = file.scores, file.labels(rows, traits), file.columns
    names = dict(zip(traits, traits, strict=True))
    return estimate_regression(*three, names, formula, None, Grouping()).table.set_index("term")


def _measures(file: LabelledFile, size: int, formula: Formula) -> Iterator[list[object]]:
    true = _fit(file, np.arange(len(file)), formula)["estimate"]
    rng, fits = np.random.default_rng(1), []
    for _ in range(_DRAWS):
        with suppress(InputError):  # a level may have too few labels
            fits.append(_fit(file, file.draw(rng, size), formula))
    for term, own in pd.concat(fits).groupby("term", sort=False):
        coverage = ((own["low"] <= true[term]) & (true[term] <= own["high"])).mean()
        errors = (own[["estimate", "naive", "labels_only"]] - true[term]).abs().mean()
        ratios = errors[["estimate", "naive"]] / errors["labels_only"]
        yield [term, f"{coverage:.3f}", *(f"{ratio:.2f}" for ratio in ratios), len(fits)]


def _false_effects(file: LabelledFile) -> Iterator[list[object]]:
    """Each draw invents a lognormal covariate, and a level that three labelled authors have."""
    rng, found = np.random.default_rng(0), defaultdict(list)
    formulas = {text: Formula(text) for text in ("age ~ x + level", "words ~ gender + x + level")}
    for _ in range(_NULL_DRAWS):
        rows = file.draw(rng, 120)
        level = np.where(np.isin(np.arange(len(file)), rows[:3]), "rare", "common")
        truth = file.truth.assign(x=rng.lognormal(0, 1.5, len(file)), level=level)
        for text, formula in formulas.items():
            for term, p in _fit(replace(file, truth=truth), rows, formula)["p"].items():
                found[text, term].append(p < 0.05)
    for (text, term), hits in found.items():
        if term.startswith(("x", "level")):
            yield [f"`{text}`", term, f"{np.mean(hits):.3f}"]
