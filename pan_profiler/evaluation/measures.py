"""True labels beside a run's, and the measures that PAN scores them by.

Each measure is a function of sums over authors, so that resampling is one matrix product.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Label, Labels, Trait
from pan_profiler.pan import f1
from pan_profiler.pan.editions import GLOBAL, JOINT, RMSE, Edition

OTHER = "(none)"
"""Stands for a prediction that is no class of the truth."""
INTERVAL_ENDS = ("low", "high")


def macro_f(trait: str) -> str:
    """The name of a trait's mean F1 over its classes."""
    return f"{trait} macro-F"


@dataclass(frozen=True)
class Outcomes:
    """One language's true and predicted labels, an entry an author. Any label may be missing."""

    traits: Sequence[Trait]
    truth: Sequence[Labels]
    predicted: Sequence[Labels]
    edition: Edition | None = None
    """If it ranks by F1, its official measures are among these."""
    f1_classes: Mapping[str, Sequence[Label]] = field(default_factory=dict)
    """By trait, the classes that the official F1 counts. Runs that are compared share them."""
    scores: Mapping[str, Mapping[str, Array]] = field(default_factory=dict)
    """By trait: each class's probability, or a number's `INTERVAL_ENDS`. NaN where not given."""
    text_counts: Sequence[float | None] = ()
    """How many texts each prediction was made from, if the run says."""
    twins: Sequence[int] = ()
    """A number for each author that twins have in common, if the texts were at hand."""

    @property
    def design_effect(self) -> float:
        """How many of these authors tell as much as one would, if twins err alike (Kish, 1965)."""
        sizes = Counter(self.twins).values()
        return sum(size**2 for size in sizes) / len(self.twins) if sizes else 1

    def take(self, rows: Sequence[int] | Array) -> Self:
        """Some of the authors."""
        rows = np.asarray(rows, dtype=np.intp)
        return replace(
            self,
            truth=[self.truth[row] for row in rows],
            predicted=[self.predicted[row] for row in rows],
            scores={
                trait: {name: column[rows] for name, column in columns.items()}
                for trait, columns in self.scores.items()
            },
            text_counts=[self.text_counts[row] for row in rows] if self.text_counts else (),
            twins=[self.twins[row] for row in rows] if self.twins else (),
        )

    def scored_on(self, trait: Trait) -> Self:
        """The authors with both a true and a predicted value. All but PAN's measures are theirs."""
        pairs = enumerate(zip(self.truth, self.predicted, strict=True))
        name = trait.name
        return self.take([row for row, (true, guess) in pairs if name in true and name in guess])

    def unpredicted(self, trait: Trait) -> list[int]:
        """The rows of the authors who have a true value, and no prediction."""
        pairs = enumerate(zip(self.truth, self.predicted, strict=True))
        return [row for row, (true, guess) in pairs if trait.name in true.keys() - guess.keys()]

    @property
    def has_official_rmse(self) -> bool:
        """Whether an evaluator's RMSE applies, which takes a missing prediction for no error."""
        return self.edition is not None and RMSE in self.edition.keys

    def classes(self, trait: Trait) -> tuple[str, ...]:
        """The truth's classes, then any others that the run gives probabilities for."""
        return tuple(self.scores.get(trait.name, trait.classes))

    def arrays(self, trait: Trait) -> tuple[Array, Array]:
        """The true and the predicted values: numbers, or places in `classes`. Any other is NaN."""
        places = {name: place for place, name in enumerate(self.classes(trait))}

        def array(side: Sequence[Labels]) -> Array:
            values: list[Any] = [labels.get(trait.name) for labels in side]
            return np.array(values if trait.numeric else [*map(places.get, values)], np.float64)

        return array(self.truth), array(self.predicted)

    def score_table(self, trait: Trait) -> Array | None:
        """A row of scores for each author, or None unless every author has one."""
        if trait.name not in self.scores:
            return None
        table = np.column_stack(list(self.scores[trait.name].values()))
        return None if np.isnan(table).any() else table

    @cached_property
    def categorical(self) -> list[Trait]:
        """The traits that have classes."""
        return [trait for trait in self.traits if not trait.numeric]

    @cached_property
    def terms(self) -> dict[tuple[str, str], Array]:
        """What each author adds to each sum: (authors, classes), or (authors, 1)."""
        terms: dict[tuple[str, str], Array] = {}
        for trait in self.traits:
            true, guess = (values[:, None] for values in self.arrays(trait))
            known = terms[trait.name, "known"] = ~np.isnan(true)
            if trait.numeric:
                if not self.has_official_rmse:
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
        if rule := self.edition and self.edition.f1:
            for trait in (trait for trait in self.traits if trait.name in rule.traits.values()):
                true_labels, guesses = (
                    [labels.get(trait.name) for labels in side]
                    for side in (self.truth, self.predicted)
                )
                counted = self.f1_classes.get(trait.name) or f1.classes(rule, true_labels, guesses)
                counts = f1.author_counts(rule, trait, counted, true_labels, guesses)
                terms |= {(trait.name, term): table for term, table in counts._asdict().items()}
        return terms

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
                if self.categorical and not (self.edition and self.edition.f1):
                    measures[GLOBAL] = (1 - measures[RMSE] + mean("", "right")) / 2
        if rule := self.edition and self.edition.f1:
            counts = {
                name: f1.Counts(*(sums[name, term] for term in f1.Counts._fields))
                for name in rule.traits.values()
                if (name, "hits") in sums
            }
            measures = f1.official_scores(rule, counts) | measures
        return measures

    def confusion(self, trait: Trait) -> dict[str, dict[str, int]]:
        """Counts by true class, then by predicted class, of the authors who have both."""
        scored, name = self.scored_on(trait), trait.name
        pairs = Counter(
            (true[name], guess[name] if guess[name] in trait.classes else OTHER)
            for true, guess in zip(scored.truth, scored.predicted, strict=True)
        )
        columns = [*trait.classes, *({OTHER} & {guess for _, guess in pairs})]
        return {true: {guess: pairs[true, guess] for guess in columns} for true in trait.classes}


def calibration_error(confidence: Array, right: Array, bins: int = 10) -> float:
    """The expected calibration error of the top label, over bins of equal count."""
    groups = np.array_split(np.argsort(confidence, kind="stable"), bins)
    return float(sum(abs((confidence[g] - right[g]).sum()) for g in groups) / len(confidence))
