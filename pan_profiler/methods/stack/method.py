"""Members on hashed n-grams and on habits, blended on out-of-fold scores.

A trait's members share one normalisation of the author, so their blend folds into one weight a
class, and a prediction is a sum of rows of one table. A trait that gains from habits adds their
score. This module predicts with NumPy alone, and `fitting` trains.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Evidence, Texts, Trait, WeightedText
from pan_profiler.methods.base import Context, HeldOut, Method, Scores, to_scores
from pan_profiler.methods.stack.habit_kernel import HabitKernel, habits_of
from pan_profiler.methods.stack.table import (
    NORM_FLOOR,
    Companded,
    Counting,
    StackConfig,
    columns_of,
    per_class,
)
from pan_profiler.text import ngrams
from pan_profiler.text.ngrams import KeyIndex

if TYPE_CHECKING:
    from pan_profiler.methods.training_set import TrainingSet


class Stack(Method[StackConfig]):
    """The default method."""

    presets = {"default": StackConfig()}

    @classmethod
    def fit(cls, config: StackConfig, data: "TrainingSet", context: Context) -> Self:
        return cls.fit_with_folds(config, data, context)[0]

    @classmethod
    def fit_with_folds(
        cls, config: StackConfig, data: "TrainingSet", context: Context
    ) -> tuple[Self, Iterator[HeldOut]]:
        """The folds are those of the blend, whose few weights they share with the whole model."""
        from pan_profiler.methods.stack.fitting import fit_all
        from pan_profiler.methods.training_set import NO_FOLD

        fits = fit_all(config, data, context)

        def arrays(fit: int) -> dict[str, Array]:
            return fits.arrays(fit, config.kept_features)

        return cls(config, data.traits, arrays(-1), context), (
            HeldOut(
                np.flatnonzero(fits.folds == fold), cls(config, data.traits, arrays(fold), context)
            )
            for fold in np.setdiff1d(fits.folds, NO_FOLD)
            if data.can_spare(fits.folds == fold)
        )

    def scores(self, authors: Sequence[Texts]) -> Scores:
        batches = [self._sums_and_norms(batch) for batch in ngrams.batches(authors)]
        if not batches:
            return [np.empty((0, trait.width)) for trait in self.traits]
        sums, norms = map(np.concatenate, zip(*batches, strict=True))
        kernel = HabitKernel.from_arrays(self.arrays)
        likeness = kernel.likeness(habits_of(authors)) if kernel else None
        scores = []
        for number, trait, columns in self._traits():
            outputs = sums[:, columns] / norms[:, [number]]
            if (weights := self.arrays.get(f"habit_weights{number}")) is not None:
                outputs += likeness @ weights
            outputs = per_class(outputs, trait) + self.arrays[f"bias{number}"]
            scores.append(to_scores(outputs, trait))
        return scores

    def explain(self, texts: Texts, chosen: Sequence[int] = ()) -> list[Evidence]:
        """The margin of the chosen class, or else of the top one, over its best rival.

        Each n-gram's weight is shared among its occurrences, and each's among its characters.
        Habits belong to no word, and are left out.
        """
        cleaned = [ngrams.clean(text) for text in texts]
        joined = "\n" + "\n".join(cleaned) + "\n"
        keys, starts, ends = ngrams.locate(joined, self._counting.sizes)
        known, rows = self._index.find(keys)
        starts, ends = starts[known], ends[known]
        counts = np.bincount(rows)[rows]
        shares = self._counting.values(counts) / counts / (ends - starts)
        table, (_, norms) = self._weights.rows(rows), self._sums_and_norms([joined])
        scores, evidence = self.scores([texts]), []
        for number, trait, columns in self._traits():
            weights = per_class(table[:, columns], trait)
            margin = weights[:, 0]
            if trait.width > 1:
                ranked = np.argsort(scores[number][0])
                label = chosen[number] if len(chosen) else ranked[-1]
                margin = weights[:, label] - weights[:, ranked[ranked != label][-1]]
            margin = margin * shares / norms[0, number]
            steps = np.bincount(starts, margin, len(joined) + 1)
            steps -= np.bincount(ends, margin, len(joined) + 1)
            running = np.concatenate([[0], steps.cumsum().cumsum()])
            evidence.append(Evidence((trait.name,), list(_spans(cleaned, running)), signed=True))
        return evidence

    def _traits(self) -> Iterator[tuple[int, Trait, slice]]:
        """Each trait's columns of the weights."""
        start = 0
        for number, trait in enumerate(self.traits):
            yield number, trait, slice(start, start := start + columns_of(trait))

    def _sums_and_norms(self, batch: Sequence[str]) -> tuple[Array, Array]:
        """Each author's weights summed by their features' values, and their norm for each trait."""
        counted = ngrams.count(batch, self._counting.sizes)
        known, rows = self._index.find(counted.keys)
        values = self._counting.values(counted.counts.take(known))
        edges = known.searchsorted(counted.edges).tolist()
        squares = self._norm_shares.sums(rows, np.square(values), edges)
        return self._weights.sums(rows, values, edges), np.sqrt(squares + NORM_FLOOR)

    @cached_property
    def _counting(self) -> Counting:
        return Counting.from_arrays(self.arrays)

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex.from_gaps(self.arrays["key_gaps"], ngrams.KEY_SPACE)

    @cached_property
    def _weights(self) -> Companded:
        return self._columns(~self._is_norm_share)

    @cached_property
    def _norm_shares(self) -> Companded:
        return self._columns(self._is_norm_share)

    @property
    def _is_norm_share(self) -> Array:
        """In the saved table, a trait's weights are followed by the shares of its squared norm."""
        return np.concatenate([[False] * columns_of(trait) + [True] for trait in self.traits])

    def _columns(self, chosen: Array) -> Companded:
        codes, scales = self.arrays["table"], self.arrays["table_scales"]
        return Companded(codes.compress(chosen, axis=1), scales[chosen])


def _spans(texts: Sequence[str], running: Array) -> Iterator[WeightedText]:
    """Cut running totals over the joined text into words. Each takes the space that follows it."""
    offset = 1
    for text in texts:
        words = list(re.finditer(r"\S+", text))
        edges = [offset, *(offset + word.start() for word in words[1:]), offset + len(text) + 1]
        weights = np.diff(running[edges]).tolist()
        if words:
            yield WeightedText(
                sum(weights), [(w[0], x) for w, x in zip(words, weights, strict=True)]
            )
        offset = edges[-1]
