"""Linear members over hashed n-grams, blended on out-of-fold scores.

A trait's members share one normalisation of the author, so their blend folds into one weight a
class, and a prediction is a sum of rows of one table. This module predicts with NumPy alone, and
`fitting` trains.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from pan_profiler.arrays import Array, Floats
from pan_profiler.data import Evidence, Texts, Trait, WeightedText
from pan_profiler.methods.base import Context, Method, Scores, to_scores
from pan_profiler.methods.stack.config import StackConfig
from pan_profiler.methods.stack.table import NORM_FLOOR, columns_of, expand, per_class
from pan_profiler.text import ngrams
from pan_profiler.text.key_index import KeyIndex

if TYPE_CHECKING:
    from pan_profiler.methods.training_set import TrainingSet


class Stack(Method[StackConfig]):
    presets = {"default": StackConfig()}

    @classmethod
    def fit(cls, config: StackConfig, data: "TrainingSet", context: Context) -> Self:
        from pan_profiler.methods.stack.fitting import fit_arrays

        return cls(config, data.traits, fit_arrays(config, data, context), context)

    def scores(self, authors: Sequence[Texts]) -> Scores:
        sums = np.array([self._sum(ngrams.join(texts)) for texts in authors])
        return [
            to_scores(self._outputs(sums, number, columns), trait)
            for number, trait, columns in self._traits()
        ]

    def explain(self, texts: Texts) -> list[Evidence]:
        """Each n-gram's weight is shared among its occurrences, and each's among its characters."""
        cleaned = [ngrams.clean(text) for text in texts]
        joined = "\n" + "\n".join(cleaned) + "\n"
        keys, starts, ends = ngrams.locate(joined)
        known = self._index.contains(keys)
        rows, starts, ends = self._index.rows(keys), starts[known], ends[known]
        counts = np.bincount(rows)[rows]
        shares = (1 + np.log(counts) * self._counts) / counts / (ends - starts)
        sums = self._sum(joined)[None]
        evidence = []
        for number, trait, columns in self._traits():
            weights = per_class(self._table[rows, columns.start : columns.stop - 1], trait)
            ranked = np.argsort(self._outputs(sums, number, columns)[0])
            margin = weights[:, ranked[-1]] - (weights[:, ranked[-2]] if trait.width > 1 else 0)
            margin = margin * shares / _norm(sums, columns)[0]
            steps = np.bincount(starts, margin, len(joined) + 1)
            steps -= np.bincount(ends, margin, len(joined) + 1)
            running = np.concatenate([[0], steps.cumsum().cumsum()])
            evidence.append(Evidence((trait.name,), list(_spans(cleaned, running)), signed=True))
        return evidence

    def _traits(self) -> Iterator[tuple[int, Trait, slice]]:
        """Each trait's columns: its weights, then each feature's share of the squared norm."""
        start = 0
        for number, trait in enumerate(self.traits):
            yield number, trait, slice(start, start := start + columns_of(trait) + 1)

    def _sum(self, joined: str) -> Array:
        if self._counts:
            keys, values = ngrams.counted(joined)
            values = values[self._index.contains(keys)]
            rows = self._table.take(self._index.rows(keys), axis=0)
            rows[:, [columns.stop - 1 for _, _, columns in self._traits()]] *= values[:, None]
        else:
            rows = self._table.take(self._index.rows(ngrams.distinct(joined)), axis=0)
            values = np.ones(len(rows), dtype=np.float32)
        return np.asarray(values @ rows, dtype=np.float64)

    @property
    def _counts(self) -> bool:
        """Whether a feature is an n-gram's sublinear count. Otherwise it is its presence."""
        return "counts" in self.arrays

    def _outputs(self, sums: Array, number: int, columns: slice) -> Array:
        linear = per_class(sums[:, columns][:, :-1] / _norm(sums, columns), self.traits[number])
        return np.asarray(linear + self.arrays[f"bias{number}"])

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex.from_gaps(self.arrays["key_gaps"], ngrams.KEY_SPACE)

    @cached_property
    def _table(self) -> Floats:
        return expand(self.arrays["table"], self.arrays["table_scales"])


def _norm(sums: Array, columns: slice) -> Array:
    return np.asarray(np.sqrt(sums[:, columns][:, -1:] + NORM_FLOOR))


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
