"""The regression behind a calibration: weights and biases that change smoothly with length.

It is logistic for classes and linear for a number. Its prior keeps the scores as they are, so a
few authors change little, and none change nothing.
"""

from dataclasses import dataclass

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.methods.base import softmax
from pan_profiler.model.calibration import combined

_LONGEST_SPREADS, _STEP_SPREADS = (0.2, 0.1), (0.35, 0.35)
"""The prior's standard deviations, for a weight and a bias: at the last knot, and between knots.

Methods are trained on whole authors, so they are trusted most at the last knot.
"""
_LEAST_WEIGHT = 0.01
"""As a share of the usual one. A member that does worse than chance was unlucky, so it is not
reversed."""
_MOST_STEPS, _CONVERGED = 50, 1e-7


@dataclass(frozen=True)
class Regression:
    """One trait's held-out samples."""

    terms: Array
    """(samples, classes, terms)."""
    usual_weights: Array
    """(terms,): the prior's mean."""
    nearness: Array
    """(samples, knots)."""
    goals: Array
    """(samples, classes): the true class as a one among zeros, or the standardised number."""
    weights: Array
    authors: Array
    """Whose each sample is. One author's samples are not independent."""
    log_prior: Array | None
    """None for a number."""

    def solve(self) -> tuple[Array, Array]:
        """The parameters as (knots, terms + classes), and a root of their covariance."""
        _, classes, terms = self.terms.shape
        knots = self.nearness.shape[1]
        is_weight = np.tile(np.arange(terms + classes) < terms, knots)
        centre = np.tile([*self.usual_weights, *[0] * classes], knots)
        least = np.where(is_weight, _LEAST_WEIGHT * centre, -np.inf)
        precision = _prior_precision(knots, terms, classes)

        def loss(values: Array) -> float:
            return self._loss(values) + float((values - centre) @ precision @ (values - centre)) / 2

        values = centre
        for _ in range(_MOST_STEPS):  # Newton's method, projected on to the least weight
            gradient = self._gradients(values).sum(axis=0) + precision @ (values - centre)
            curvature = self._curvature(values) + precision
            free = (values > least) | (gradient < 0)
            step = np.zeros_like(values)
            step[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
            if step @ gradient < _CONVERGED:
                break
            trials = (np.maximum(values - step / 2**half, least) for half in range(_MOST_STEPS))
            before = loss(values)
            values = next((trial for trial in trials if loss(trial) <= before), values)

        # The sandwich estimate, with each author as one cluster.
        by_author = self._gradients(values)
        noise = np.linalg.cholesky(by_author.T @ by_author + precision)
        return values.reshape(knots, -1), np.linalg.solve(curvature, noise)

    def _outputs(self, values: Array) -> Array:
        outputs = combined(self.terms, self.nearness @ values.reshape(len(self.nearness.T), -1))
        return outputs if self.log_prior is None else softmax(outputs + self.log_prior)

    def _loss(self, values: Array) -> float:
        outputs = self._outputs(values)
        if self.log_prior is None:
            return float(self.weights @ (outputs - self.goals)[:, 0] ** 2 / 2)
        true_chances = (outputs * self.goals).sum(axis=1)
        return float(-self.weights @ np.log(true_chances + np.finfo(float).tiny))

    def _gradients(self, values: Array) -> Array:
        """(authors, parameters)."""
        errors = (self._outputs(values) - self.goals) * self.weights[:, None]
        first_samples = np.flatnonzero(np.diff(self.authors, prepend=-1))
        return np.add.reduceat(self._by_parameter(errors), first_samples)

    def _curvature(self, values: Array) -> Array:
        chances = np.ones_like(self.goals) if self.log_prior is None else self._outputs(values)
        scaled = self.terms * chances[:, :, None]
        squares = np.einsum("sct,scu->stu", scaled, self.terms)

        def block(shares: Array) -> Array:
            across = np.tensordot(shares, scaled, 1)
            corner = np.tensordot(shares, squares, 1)
            return np.block([[corner, across.T], [across, np.diag(shares @ chances)]])

        knots = self.nearness.T
        curvature = np.block([[block(self.weights * a * b) for b in knots] for a in knots])
        if self.log_prior is not None:
            means = self._by_parameter(chances) * np.sqrt(self.weights)[:, None]
            curvature -= means.T @ means
        return curvature

    def _by_parameter(self, by_class: Array) -> Array:
        """(samples, parameters): a derivative by each output, carried back to the parameters."""
        local = np.hstack([np.einsum("sc,sct->st", by_class, self.terms), by_class])
        return np.hstack([local * shares[:, None] for shares in self.nearness.T])


def _prior_precision(knots: int, terms: int, classes: int) -> Array:
    """A random walk, from the last knot back to the first."""
    steps, last = np.diff(np.eye(knots), axis=0), np.eye(knots)[-1:]
    precision = np.zeros((knots * (terms + classes),) * 2)
    for rows, spreads in [(steps, _STEP_SPREADS), (last, _LONGEST_SPREADS)]:
        precision += np.kron(rows.T @ rows, np.diag(np.repeat(spreads, [terms, classes]) ** -2))
    return precision
