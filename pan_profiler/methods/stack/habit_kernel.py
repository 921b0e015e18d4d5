"""How alike two authors' habits are: the Gaussian kernel of `stack`'s member on habits.

A model keeps the habits of a few hundred training authors, its landmarks. An author's score is a
weighted sum of their likeness to each, which is Nyström's approximation of a kernel SVM (Williams
and Seeger, 2001). Habits unlike any landmark's give no evidence.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import islice
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array, Floats
from pan_profiler.data import Texts
from pan_profiler.text.habits import HABITS, Samples, sample_texts
from pan_profiler.text.normalize import normalize

_MOST_TEXTS = 200
_AUTHORS_AT_ONCE = 64
_NO_WORDS = [b"."]
"""Stands in for an author whose texts are all blank."""

_LANDMARKS, _MOST_CELLS = (64, 500), 1 << 24
"""A large corpus gets fewer landmarks, so that its authors' features have no more cells."""
_LEAST_DEVIATION = 0.01
"""A habit that varies less in training, as the number of texts does in PAN's corpora, is unused."""
_FARTHEST = 4
"""In standard deviations, so that one odd habit does not hide the rest."""
_GAMMA = 0.8 / len(HABITS)
_LEAST_EIGENVALUE = 1e-4


def habits_of(authors: Iterable[Texts]) -> Array:
    """(authors, habits), as square roots: between shares near 0, a small gap says much."""
    spelt = (list(map(normalize, texts)) for texts in authors)
    sampled = (sample_texts(texts, _MOST_TEXTS) or _NO_WORDS for texts in spelt)
    groups = iter(lambda: list(islice(sampled, _AUTHORS_AT_ONCE)), [])
    rows = (row for group in groups for row in np.sqrt(Samples.of(group).habits()))
    return np.fromiter(rows, (np.float64, len(HABITS)))


@dataclass(frozen=True)
class HabitKernel:
    """Each field is one of a model's arrays."""

    habit_means: Floats
    habit_scales: Floats
    habit_landmarks: Floats
    """(landmarks, habits)."""

    @classmethod
    def fit(cls, habits: Array, seed: int) -> Self:
        """Standardise by these authors, and take some of them as landmarks."""
        deviations = habits.std(axis=0)
        scales = (deviations > _LEAST_DEVIATION) / np.maximum(deviations, _LEAST_DEVIATION)
        count = np.clip(_MOST_CELLS // len(habits), *_LANDMARKS)
        landmarks = habits[np.random.default_rng(seed).permutation(len(habits))[:count]]
        return cls(*(part.astype(np.float32) for part in (habits.mean(axis=0), scales, landmarks)))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self | None:
        """None for a model in which no trait uses habits."""
        names = [field.name for field in fields(cls)]
        return cls(*(arrays[name] for name in names)) if names[0] in arrays else None

    def likeness(self, habits: Array) -> Array:
        """(authors, landmarks), from 0 to 1."""
        authors, landmarks = self._standardised(habits), self._standardised(self.habit_landmarks)
        squares = np.square(authors).sum(axis=1)[:, None] + np.square(landmarks).sum(axis=1)
        return np.asarray(np.exp(_GAMMA * (2 * authors @ landmarks.T - squares)))

    def _standardised(self, habits: Array) -> Array:
        centred = habits.astype(np.float64) - self.habit_means
        return np.asarray((centred * self.habit_scales).clip(-_FARTHEST, _FARTHEST))


class HabitFeatures:
    """The training authors, as short vectors whose inner products are the kernel."""

    def __init__(self, authors: Iterable[Texts], seed: int) -> None:
        habits = habits_of(authors)
        self.kernel = kernel = HabitKernel.fit(habits, seed)
        values, vectors = np.linalg.eigh(kernel.likeness(kernel.habit_landmarks))
        kept = values > _LEAST_EIGENVALUE
        self._whitening = vectors[:, kept] / np.sqrt(values[kept])
        self._vectors = np.empty((len(habits), kept.sum()), dtype=np.float32)
        for start in range(0, len(habits), _AUTHORS_AT_ONCE):
            rows = slice(start, start + _AUTHORS_AT_ONCE)
            self._vectors[rows] = kernel.likeness(habits[rows]) @ self._whitening

    def product(self, duals: Floats) -> Floats:
        """The kernel times `duals`, which have a row for each author."""
        return np.tensordot(self._vectors, np.tensordot(self._vectors.T, duals, 1), 1)

    def landmark_weights(self, duals: Floats) -> Array:
        """The weights of likeness that give the same scores as that product."""
        return np.tensordot(self._whitening, np.tensordot(self._vectors.T, duals, 1), 1)
