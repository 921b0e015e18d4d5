"""What training and prediction share: the settings, the features' values and the weight table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array, Floats
from pan_profiler._util.settings import setting
from pan_profiler.data import Trait

NORM_FLOOR = 0.02
"""Added to a squared norm that is about 1 for a usual author, so a few words give a mild score."""

MOST_COUNT = 127
"""A larger count is taken as this one. In training, it must fit in the 7 bits beside a key."""

_FORMAT_1_SIZES = (1, 2, 3, 4, 5)
_QUICK_ROW = 32
"""The most bytes that `numpy.take` copies without calling a function."""


@dataclass(frozen=True)
class Counting:
    """Which character n-grams a model counts, and how a count becomes a feature's value."""

    sizes: tuple[int, ...]
    saturation: float | None
    """BM25's k1: a value rises from 1 towards 1 + k1. With None, it is 1 + log(count)."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Format 1 has no sizes, and takes the logs of counts or else their presence."""
        if "sizes" not in arrays:
            return cls(_FORMAT_1_SIZES, None if "counts" in arrays else 0)
        return cls(tuple(arrays["sizes"].tolist()), arrays["saturation"].item())

    def to_arrays(self) -> dict[str, Array]:
        """What a saved model holds of this."""
        return {
            "sizes": np.array(self.sizes, dtype=np.uint8),
            "saturation": np.array([self.saturation], dtype=np.float32),
        }

    def values(self, counts: Array) -> Floats:
        """The value of each n-gram that an author uses so many times."""
        values = counts.astype(np.float32)
        if self.saturation is None:
            return np.asarray(1 + np.log(values))
        np.minimum(values, MOST_COUNT, out=values)
        divisors = values + self.saturation
        values *= 1 + self.saturation
        values /= divisors
        return values


def columns_of(trait: Trait) -> int:
    """Two classes need only one column, the second's score."""
    return 1 if trait.width == 2 else trait.width


def per_class(outputs: Array, trait: Trait) -> Array:
    """A trait's columns, on the last axis, as one score for each class."""
    return np.concatenate([-outputs, outputs], axis=-1) if trait.width == 2 else outputs


def compand(matrix: Floats) -> tuple[Array, Floats]:
    """8 bits a value and a scale a column, on a cubic scale: most weights are tiny, a few huge."""
    roots = np.cbrt(matrix)
    scales = np.maximum(np.abs(roots).max(axis=0, initial=0) / 127, 1e-10)
    return np.rint(roots / scales).astype(np.int8), scales


class Companded:
    """A matrix that `compand` packed. Its rows stay bytes until they are needed.

    Prediction mostly waits for scattered rows to arrive from memory. NumPy fetches them twice as
    fast if a row is a few bytes, and a power of two.
    """

    def __init__(self, codes: Array, scales: Floats) -> None:
        padding = (1 << (len(scales) - 1).bit_length()) - len(scales)
        self._codes = np.pad(codes, [(0, 0), (0, padding if len(scales) < _QUICK_ROW else 0)])
        self._units = scales.astype(np.float64) ** 3

    def rows(self, rows: Array) -> Array:
        """(rows, columns)"""
        return self._in_units(_cubed(self._codes.take(rows, axis=0)))

    def sums(self, rows: Array, factors: Floats, edges: Sequence[int]) -> Array:
        """(runs, columns): between each two edges, the sum of the rows, each times its factor."""
        codes = self._codes.take(rows, axis=0)
        # The floats of one run fit in the processor's cache, and those of all runs may not.
        runs = starmap(slice, pairwise(edges))
        return self._in_units(np.array([factors[run] @ _cubed(codes[run]) for run in runs]))

    def _in_units(self, cubes: Floats) -> Array:
        return np.asarray(cubes[:, : len(self._units)] * self._units)


def _cubed(codes: Array) -> Floats:
    cubes = codes.astype(np.float32)
    cubes *= np.square(cubes)
    return cubes


@dataclass(frozen=True)
class StackConfig:
    """These steer training alone. All that prediction needs is among a model's arrays."""

    ridge: float = setting(0.3, least=1e-4)
    """The penalty of every member."""
    min_authors: int = 0
    """How many authors must use an n-gram. With 0: from 2 to 10, by the size of the corpus."""
    max_features: int = setting(1_000_000, least=1)
    """How many n-grams are trained on, the most widely used first. It bounds memory."""
    small_corpus: int = 500
    """Below this many authors, a corpus gets the members and the penalty that suit few."""
    kept_features: int = setting(250_000, least=1)
    """How many n-grams the model keeps, those that move its scores most."""
    passes: int = 0
    """The solver's passes over the features. With 0: from 12 to 20, by the size of the corpus."""
    habits: bool = True
    """Whether a trait may use how an author posts, beside what they say."""
