"""Every measure as a function of sums over authors, so that resampling is one matrix product."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.corpus.pan import f1
from pan_profiler.corpus.pan.editions import GLOBAL, JOINT, RMSE, Edition
from pan_profiler.data import Label, Labels, Trait

OTHER = "(none)"
"""Stands for a prediction that is missing, or is no class of the truth."""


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

    @cached_property
    def categorical(self) -> list[Trait]:
        """The traits that have classes."""
        return [trait for trait in self.traits if not trait.numeric]

    @cached_property
    def terms(self) -> dict[tuple[str, str], Array]:
        """What each author adds to each sum: (authors, classes), or (authors, 1)."""
        terms: dict[tuple[str, str], Array] = {}
        for trait in self.traits:
            true, guess = (_column(labels, trait) for labels in (self.truth, self.predicted))
            known = terms[trait.name, "known"] = ~np.isnan(true)
            if trait.numeric:
                # The official evaluator counts no error where there is no prediction.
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
        """Counts by true class, then by predicted class."""
        pairs = Counter(
            (
                true[trait.name],
                label if (label := guess.get(trait.name)) in trait.classes else OTHER,
            )
            for true, guess in zip(self.truth, self.predicted, strict=True)
            if trait.name in true
        )
        columns = [*trait.classes, *({OTHER} & {guess for _, guess in pairs})]
        return {true: {guess: pairs[true, guess] for guess in columns} for true in trait.classes}

    def within(self) -> dict[tuple[str, str], dict[str, tuple[int, float]]]:
        """For each trait and each class of another: its authors, and the accuracy among them."""
        breakdowns = {}
        for trait, other in permutations(self.categorical, 2):
            members = self.terms[other.name, "true"] & self.terms[trait.name, "known"]
            right = self.terms[trait.name, "right"].sum(axis=1)
            breakdowns[trait.name, other.name] = {
                name: (int(member.sum()), float(right[member].mean()))
                for name, member in zip(other.classes, members.T, strict=True)
                if member.any()
            }
        return breakdowns


def calibration_error(confidence: Array, right: Array, bins: int = 10) -> float:
    """The expected calibration error of the top label, over bins of equal count."""
    groups = np.array_split(np.argsort(confidence, kind="stable"), bins)
    return float(sum(abs((confidence[g] - right[g]).sum()) for g in groups) / len(confidence))


def _column(labels: Sequence[Labels], trait: Trait) -> Array:
    """(authors, 1): each number or class's index, and NaN for any other."""
    values: list[Any] = [author.get(trait.name) for author in labels]
    if not trait.numeric:
        values = list(map({name: i for i, name in enumerate(trait.classes)}.get, values))
    return np.array(values, dtype=np.float64).reshape(-1, 1)
