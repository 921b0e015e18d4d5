"""The bundled recipes at home and in genres that they have not seen: the tables of their cards."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from benchmarks import report
from benchmarks.held_out import CORPORA, Scored, scored, training_corpora
from pan_profiler._util.arrays import Array
from pan_profiler.evaluation.measures import calibration_error
from pan_profiler.model.calibration import RawScores

_GENDER = ["Accuracy", "Confidence", "Log-loss", "Calibration error"]
_AGE = ["Age MAE", "Mean error", "Holds", "Width"]
_AGE_BANDS = ((13, 17), (18, 24), (25, 34), (35, 49), (50, 99))


@dataclass(frozen=True)
class _Answers:
    """What a model said of one corpus, beside the truth."""

    is_male: Array
    chances: Array
    """Of each author's true gender."""
    ages: Array
    """(authors, 4): the truth, the prediction and the ends of its interval. NaN without a truth."""

    @classmethod
    def of(cls, corpus: Scored, raw: RawScores) -> Self:
        predictor, is_male = corpus.predictor, corpus.labels["gender"] == "male"
        gender, second = predictor.calibrated(raw)
        ages = np.full((len(is_male), 4), np.nan)
        if predictor.traits[1].numeric and "age" in corpus.labels:
            ends = predictor.intervals(1, second[:, 0], raw)
            ages = np.column_stack([corpus.labels["age"], second, ends])
        return cls(is_male, np.where(is_male, gender[:, 1], gender[:, 0]), ages)

    def gender(self, chosen: Array | slice = slice(None)) -> list[str]:
        chances = self.chances[chosen]
        hits, confidence = chances > 0.5, np.maximum(chances, 1 - chances)
        figures = [hits, confidence, -np.log(chances), calibration_error(confidence, hits)]
        return [f"{np.mean(figure):.3f}" for figure in figures]

    def age(self, chosen: Array | slice = slice(None)) -> list[str]:
        rows = self.ages[chosen]
        true, predicted, low, high = rows[np.isfinite(rows[:, 0])].T
        if not len(true):
            return [" "] * len(_AGE)
        return [
            f"{np.abs(predicted - true).mean():.2f}",
            f"{(predicted - true).mean():+.1f}",
            f"{((low <= true) & (true <= high)).mean():.3f}",
            f"{(high - low).mean():.1f}",
        ]


def at_home(data: Path, cache: Path) -> None:
    """`general`, out of fold."""
    answers = {}
    for name in (name for name, corpus in CORPORA.items() if corpus.genre != "moments"):
        corpus = scored("general", name, data, cache)
        answers[name] = _Answers.of(corpus, corpus.raw)
    for name in training_corpora("general-es"):
        corpus = scored("general-es", name, data, cache)
        answers[name] = _Answers.of(corpus, corpus.raw)
    rows = ([name, f"{len(a.is_male):,}", *a.gender(), *a.age()] for name, a in answers.items())
    report.table("general, out of fold", ["Corpus", "Authors", *_GENDER, *_AGE], rows)

    def parts(name: str) -> Iterator[list[str]]:
        of = answers[name]
        age = of.ages[:, 0]
        groups = {"female": ~of.is_male, "male": of.is_male}
        groups |= {f"{low} to {high}": (low <= age) & (age < high + 1) for low, high in _AGE_BANDS}
        for group, chosen in groups.items():
            if chosen.any():
                yield [name, group, f"{chosen.sum():,}", of.gender(chosen)[0], *of.age(chosen)]

    rows = (row for name in ("pan17", "reviews", "blogs", "essays") for row in parts(name))
    report.table("By true gender and age", ["Corpus", "Group", "Authors", "Accuracy", *_AGE], rows)


def away(data: Path, cache: Path) -> None:
    """Each corpus, by the default recipe and by `general`'s without the corpus's genre."""
    names = [name for name in CORPORA if name != "cohorts"]
    for recipe in ("default", "general"):
        title = (
            f"{recipe}, on genres it has not seen. In brackets: taking every author for familiar"
        )
        header = ["Corpus", *_GENDER[:-1], *_AGE]
        report.table(title, header, (_row(recipe, name, data, cache) for name in names))


def _row(recipe: str, name: str, data: Path, cache: Path) -> list[str]:
    corpus = scored(recipe, name, data, cache, unseen=True)
    answers = (_Answers.of(corpus, raw) for raw in (corpus.raw, corpus.raw.as_familiar()))
    return [name, *_paired(*([*a.gender()[:-1], *a.age()] for a in answers))]


def _paired(cells: Iterable[str], others: Iterable[str]) -> list[str]:
    return [a if a == b else f"{a} ({b})" for a, b in zip(cells, others, strict=True)]
