"""The bundled recipes at home and in genres that they have not seen: the tables of their cards."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from benchmarks import report
from benchmarks.held_out import CORPORA, UNSEEN, Scored, scored, training_corpora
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
    probabilities: Array
    """The probability that each author's true gender was given."""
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
        of_truth = self.probabilities[chosen]
        hits, confidence = of_truth > 0.5, np.maximum(of_truth, 1 - of_truth)
        figures = [hits, confidence, -np.log(of_truth), calibration_error(confidence, hits)]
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
    for recipe in ("general", "general-es"):
        for name in training_corpora(recipe):
            if name != "cohorts":  # each is many people's texts
                corpus = scored(recipe, name, data, cache)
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

    rows = (
        row for name in ("pan17", "blogs", "essays", "shops", "parliament") for row in parts(name)
    )
    report.table("By true gender and age", ["Corpus", "Group", "Authors", "Accuracy", *_AGE], rows)


def lead(data: Path, cache: Path) -> None:
    """`general` against the default recipe on PAN 2017's English authors, in the same folds.

    Both learn variety from that corpus alone, so the default recipe's variety stands for both.
    """
    default, general = (scored(recipe, "pan17", data, cache) for recipe in ("default", "general"))

    def is_right(corpus: Scored, number: int) -> Array:
        trait, scores = corpus.predictor.traits[number], corpus.predictor.calibrated(corpus.raw)
        labels = np.array(trait.classes)[scores[number].argmax(axis=1)]
        return np.asarray(labels == corpus.labels[trait.name])

    gender = np.array([is_right(default, 0), is_right(general, 0)], float)
    rows = []
    for name, hits in {"Gender": gender, "Joint": gender * is_right(default, 1)}.items():
        gains = hits[1] - hits[0]
        error = gains.std(ddof=1) / np.sqrt(len(gains))
        means = (f"{mean:.3f}" for mean in hits.mean(axis=1))
        rows.append([name, *means, f"{gains.mean():+.3f}", f"{error:.3f}"])
    header = ["Accuracy", "default", "general", "Lead", "Its standard error"]
    report.table("pan17, out of fold", header, rows)


def away(data: Path, cache: Path) -> None:
    """Corpora scored by the default recipe, and by `general`'s without the corpus's genre."""
    trials = {
        "default": [("default", name) for name in CORPORA if name != "cohorts"],
        "general": [*(("general", name) for name in UNSEEN), ("general-es", "parliament")],
    }
    for name, pairs in trials.items():
        report.table(
            f"{name}, on genres it has not seen. In brackets, with no allowance for other text",
            ["Corpus", *_GENDER[:-1], *_AGE],
            (_row(recipe, corpus, data, cache) for recipe, corpus in pairs),
        )


def _row(recipe: str, name: str, data: Path, cache: Path) -> list[str]:
    corpus = scored(recipe, name, data, cache, unseen=True)
    answers = (_Answers.of(corpus, raw) for raw in (corpus.raw, corpus.raw.in_distribution()))
    return [name, *_paired(*([*a.gender()[:-1], *a.age()] for a in answers))]


def _paired(cells: Iterable[str], others: Iterable[str]) -> list[str]:
    return [a if a == b else f"{a} ({b})" for a, b in zip(cells, others, strict=True)]
