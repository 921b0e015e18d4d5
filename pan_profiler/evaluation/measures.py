"""The label table beside the score table, and the measures of all authors together.

Each measure is a function of sums over authors, so that resampling is one matrix product.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pan_profiler._util.arrays import Array
from pan_profiler.data import TEXT_COUNT, Trait
from pan_profiler.pan.editions import JOINT, RMSE
from pan_profiler.pan.evaluator import Evaluator, Terms

OTHER = "(none)"
"""Stands for a prediction that is no class of the truth."""


def macro_f(trait: str) -> str:
    """The name of a trait's mean F1 over its classes."""
    return f"{trait} macro-F"


@dataclass(frozen=True)
class Outcomes:
    """One language's labels beside its score table, with the same authors in the same order."""

    traits: Sequence[Trait]
    truth: pd.DataFrame
    """A column for each trait, in which any label may be missing."""
    scores: pd.DataFrame
    """The same for the predicted labels. Where the run gives them, it also has `TRAIT:CLASS`,
    `TRAIT:low`, `TRAIT:high` and `TEXT_COUNT`, as numbers."""
    evaluator: Evaluator = field(default_factory=Evaluator)
    clusters: Sequence[int] = ()
    """Each author's cluster of near-duplicates, if the texts were at hand."""

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def design_effect(self) -> float:
        """The factor on a measure's variance if near-duplicates err alike (Kish, 1965)."""
        sizes = Counter(self.clusters).values()
        return sum(size**2 for size in sizes) / len(self.clusters) if sizes else 1

    @property
    def text_counts(self) -> list[float | None]:
        """How many texts each prediction was made from, if the run says."""
        counts = self.scores.get(TEXT_COUNT, ())
        return [None if np.isnan(count) else count for count in counts]

    def take(self, rows: Sequence[int] | Array) -> Self:
        """Some of the authors, by their places."""
        rows = np.asarray(rows, dtype=np.intp)
        clusters = [self.clusters[row] for row in rows] if self.clusters else ()
        return replace(
            self, truth=self.truth.take(rows), scores=self.scores.take(rows), clusters=clusters
        )

    def is_labelled(self, trait: Trait) -> Array:
        """Which authors have a true value."""
        return np.asarray(self.truth[trait.name].notna())

    def is_predicted(self, trait: Trait) -> Array:
        """Which authors have a predicted value."""
        return np.asarray(self.scores[trait.name].notna())

    def scored_on(self, trait: Trait) -> Self:
        """The authors with both a true and a predicted value. All but PAN's measures are theirs."""
        has_both = self.is_labelled(trait) & self.is_predicted(trait)
        return self if has_both.all() else self.take(np.flatnonzero(has_both))

    def unpredicted(self, trait: Trait) -> int:
        """How many authors have a true value, and no prediction."""
        return int(np.sum(self.is_labelled(trait) & ~self.is_predicted(trait)))

    def score_columns(self, trait: Trait) -> list[str]:
        """The columns of a trait's probabilities, or of its interval, if the run has any."""
        return [column for column in self.scores if column.startswith(f"{trait.name}:")]

    def classes(self, trait: Trait) -> tuple[str, ...]:
        """The truth's classes, then any others that the run gives probabilities for."""
        return tuple(name.partition(":")[2] for name in self.score_columns(trait)) or trait.classes

    def arrays(self, trait: Trait) -> tuple[Array, Array]:
        """The true and the predicted values: numbers, or places in `classes`. Any other is NaN."""
        places = {name: place for place, name in enumerate(self.classes(trait))}

        def array(table: pd.DataFrame) -> Array:
            labels = table[trait.name].tolist()
            return np.array(labels if trait.numeric else [*map(places.get, labels)], np.float64)

        return array(self.truth), array(self.scores)

    def score_matrix(self, trait: Trait) -> Array | None:
        """The values of `score_columns`, or None unless every author has them."""
        if not (columns := self.score_columns(trait)):
            return None
        matrix = np.column_stack([self.scores[column].to_numpy(np.float64) for column in columns])
        return None if np.isnan(matrix).any() else matrix

    @cached_property
    def categorical(self) -> list[Trait]:
        """The traits that have classes."""
        return [trait for trait in self.traits if not trait.numeric]

    @cached_property
    def terms(self) -> Terms:
        """What each author adds to each sum: (authors, classes), or (authors, 1)."""
        terms: Terms = {}
        for trait in self.traits:
            true, guess = (values[:, None] for values in self.arrays(trait))
            known = terms[trait.name, "known"] = ~np.isnan(true)
            if trait.numeric:
                if not self.evaluator.has_rmse:
                    terms[trait.name, "known"] = known & ~np.isnan(guess)
                terms[trait.name, "error"] = np.nan_to_num(true - guess) ** 2
            else:
                classes = np.arange(trait.width)
                terms[trait.name, "true"] = true == classes
                terms[trait.name, "guessed"] = (guess == classes) & known
                terms[trait.name, "right"] = (true == classes) & (guess == classes)
        if names := [trait.name for trait in self.categorical]:
            terms["", "known"] = np.all([terms[name, "known"] for name in names], axis=0)
            right = [terms[name, "right"].any(axis=1, keepdims=True) for name in names]
            terms["", "right"] = np.all(right, axis=0)
        return terms | self.evaluator.terms(self.traits, self.truth, self.scores)

    def matrix(self) -> Array:
        """All of `terms` side by side: (authors, sums)."""
        return np.hstack(list(self.terms.values()), dtype=np.float64)

    def measures(self) -> dict[str, float]:
        """Each measure that is defined for these authors."""
        sums = np.concatenate([term.sum(axis=0, dtype=np.float64) for term in self.terms.values()])
        measures = self.from_sums(sums)
        return {name: float(value) for name, value in measures.items() if not np.isnan(value)}

    def from_sums(self, flat: Array) -> dict[str, Array]:
        """The measures, from sums of rows of `matrix`. Leading axes are kept."""
        edges = np.cumsum([term.shape[1] for term in self.terms.values()])[:-1]
        sums = dict(zip(self.terms, np.split(flat, edges, axis=-1), strict=True))

        def mean(name: str, term: str) -> Array:
            return np.asarray(sums[name, term].sum(axis=-1) / sums[name, "known"][..., 0])

        measures: dict[str, Array] = {}
        with np.errstate(invalid="ignore"):
            for trait in self.categorical:
                measures[trait.name] = mean(trait.name, "right")
            if len(self.categorical) > 1:
                measures[JOINT] = mean("", "right")
            for name in (trait.name for trait in self.categorical):
                sizes = sums[name, "true"] + sums[name, "guessed"]
                scores = 2 * sums[name, "right"] / np.maximum(sizes, 1)
                measures[macro_f(name)] = scores.sum(axis=-1) / (sizes > 0).sum(axis=-1)
            errors = {t.name: np.sqrt(mean(t.name, "error")) for t in self.traits if t.numeric}
            if errors:
                measures |= errors | {RMSE: np.mean(list(errors.values()), axis=0)}
            all_right = mean("", "right") if self.categorical else None
        return self.evaluator.with_official(measures, sums, all_right)

    def confusion(self, trait: Trait) -> dict[str, dict[str, int]]:
        """Counts by true class, then by predicted class, of the authors who have both."""
        scored, name = self.scored_on(trait), trait.name
        pairs = Counter(
            (true, guess if guess in trait.classes else OTHER)
            for true, guess in zip(scored.truth[name], scored.scores[name], strict=True)
        )
        columns = [*trait.classes, *({OTHER} & {guess for _, guess in pairs})]
        return {true: {guess: pairs[true, guess] for guess in columns} for true in trait.classes}


def calibration_error(confidence: Array, right: Array, bins: int = 10) -> float:
    """The expected calibration error of the top label, over bins of equal count."""
    groups = np.array_split(np.argsort(confidence, kind="stable"), bins)
    return float(sum(abs((confidence[g] - right[g]).sum()) for g in groups) / len(confidence))
