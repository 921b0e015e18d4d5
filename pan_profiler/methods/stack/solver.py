"""Penalised linear models, many at once, by nonlinear conjugate gradients.

A model's weights are a combination of its authors, so all that is held has a row for each author,
and the features are met only in products with the kernel. Every array here is
(authors, fits, columns), or broadcasts to that. Each fit and column is a problem of its own.
"""

from typing import NamedTuple

import numpy as np

from pan_profiler._util.arrays import Array, Floats

_NEWTON_STEPS = 3
"""Along a line the loss is piecewise quadratic, so a few steps find its minimum."""
_TINY = np.float32(1e-20)


class Objective(NamedTuple):
    """The sum of weights * errors**2, plus ridge * |w|**2, with a free intercept."""

    targets: Floats
    weights: Floats
    """An author whose weight in a fit is 0 is scored by that fit, and has no effect on it."""
    ridge: float
    hinge: bool
    """Whether a score beyond its target, 0 or 1, is no error, as in a linear SVM."""

    @property
    def shape(self) -> tuple[int, ...]:
        """(authors, fits, columns)"""
        return np.broadcast_shapes(self.targets.shape, self.weights.shape)


class Solver:
    """Minimises an objective.

    The caller multiplies `gradient()` by the kernel and gives that to `step`, so that one pass over
    the features serves many solvers.
    """

    def __init__(self, objective: Objective) -> None:
        targets, weights, self._ridge, self._hinge = objective
        self._targets, self._weights = targets, weights
        self._shares = weights / np.maximum(_total(weights), _TINY)
        self.baseline = _total(self._shares * targets)
        """(fits, columns): the mean target."""
        self.intercept = self.baseline.copy()
        self.duals = np.zeros(objective.shape, dtype=np.float32)
        """The features' weights are the sum of the authors' features, each times its dual."""
        self.scores = self.duals + self.intercept
        self._direction, self._direction_scores = self.duals.copy(), self.duals.copy()
        self._direction_intercept = np.zeros_like(self.intercept)
        self._gradient = self._last_gradient = self.duals.copy()
        self._last_size = np.full_like(self.intercept, np.inf)

    def gradient(self) -> Floats:
        """The objective's gradient, as a combination of authors, with the features centred."""
        errors = self._counted(self.scores) * (self.scores - self._targets)
        self._last_gradient = self._gradient
        self._gradient = errors - self._shares * _total(errors) + self._ridge * self.duals
        return self._gradient

    def step(self, product: Floats) -> None:
        """Move to the minimum along the next direction, given the kernel times the gradient.

        `product` is overwritten.
        """
        mean = _total(self._shares * product)
        product -= mean
        size = _total(self._gradient * product)
        # Polak and Ribière's rule, which starts afresh where the last direction does not help.
        carried = np.maximum(size - _total(self._last_gradient * product), 0) / self._last_size
        self._last_size = np.where(size > _TINY, size, np.float32(np.inf))
        self._direction *= carried
        self._direction -= self._gradient
        self._direction_scores *= carried
        self._direction_scores -= product
        self._direction_intercept = carried * self._direction_intercept + mean

        length = self._step_length()
        self.duals += length * self._direction
        self.scores += length * self._direction_scores
        counted = self._counted(self.scores)
        shift = _ratio(_total(counted * (self._targets - self.scores)), _total(counted))
        self.scores += shift
        self.intercept += length * self._direction_intercept + shift

    def _step_length(self) -> Floats:
        change = self._direction_scores
        penalty_slope = self._ridge * _total(self.duals * change)
        penalty_curvature = self._ridge * _total(self._direction * change)
        length = np.zeros_like(self.intercept)
        for _ in range(_NEWTON_STEPS if self._hinge else 1):
            scores = self.scores + length * change
            weighted = self._counted(scores) * change
            slope = _total(weighted * (scores - self._targets)) + penalty_slope
            curvature = _total(weighted * change) + penalty_curvature
            length -= _ratio(slope + length * penalty_curvature, curvature)
        return length

    def _counted(self, scores: Floats) -> Floats:
        """Each error's weight."""
        if not self._hinge:
            return self._weights
        return np.asarray(self._weights * ((scores < self._targets) == (self._targets > 0)))


def _total(values: Array) -> Floats:
    """The sum over authors, who may be too many to add up in single precision."""
    return np.asarray(values.sum(axis=0, dtype=np.float64), dtype=np.float32)


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 where the divisor is, as it is once a problem is solved or if it has no authors."""
    return np.asarray(above / np.where(below > _TINY, below, np.float32(np.inf)))
