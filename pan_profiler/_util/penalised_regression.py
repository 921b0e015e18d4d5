"""The one penalised regression on scores: softmax for classes, and linear for a number.

It fits a weight for each term, which all classes share, and a bias for each class. Each may vary
between knots, such as amounts of text. It serves calibration and the blend within `stack`.
"""

from dataclasses import dataclass

import numpy as np

from pan_profiler._util.arrays import Array, softmax

_MOST_STEPS, _CONVERGED = 50, 1e-7


@dataclass(frozen=True)
class Prior:
    """A normal prior on the parameters: for each knot in turn, the weights and then the biases."""

    mean: Array
    precision: Array
    """(parameters, parameters)."""
    lower: Array
    """Each parameter's least value, which may be minus infinity."""


@dataclass(frozen=True)
class PenalisedRegression:
    """One trait's held-out samples."""

    terms: Array
    """(samples, classes, terms)."""
    interpolation: Array
    """(samples, knots): each knot's share in a sample's parameters."""
    goals: Array
    """(samples, classes): the true class as a one among zeros, or the standardised number."""
    weights: Array
    offsets: Array | None
    """(classes,): added to the logits. None for a number."""

    def solve(self, prior: Prior) -> Array:
        """The posterior's mode, as (knots, terms + classes)."""
        centre, precision, least = prior.mean, prior.precision, prior.lower

        values = centre
        for _ in range(_MOST_STEPS):  # Newton's method, projected on to the least weight
            gradient = self._gradient(values) + precision @ (values - centre)
            curvature = self._curvature(values) + precision
            free = (values > least) | (gradient < 0)
            step = np.zeros_like(values)
            step[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
            if step @ gradient < _CONVERGED:
                break
            trials = (np.maximum(values - step / 2**half, least) for half in range(_MOST_STEPS))
            before = self.loss(values, prior)
            values = next((t for t in trials if self.loss(t, prior) <= before), values)
        return values.reshape(len(self.interpolation.T), -1)

    def loss(self, parameters: Array, prior: Prior) -> float:
        """The negative logarithm of the posterior, up to a constant."""
        away = parameters.ravel() - prior.mean
        return self._misfit(parameters) + float(away @ prior.precision @ away) / 2

    def _outputs(self, values: Array) -> Array:
        outputs = combined(
            self.terms, self.interpolation @ values.reshape(len(self.interpolation.T), -1)
        )
        return outputs if self.offsets is None else softmax(outputs + self.offsets)

    def _misfit(self, values: Array) -> float:
        outputs = self._outputs(values)
        if self.offsets is None:
            return float(self.weights @ (outputs - self.goals)[:, 0] ** 2 / 2)
        true_chances = (outputs * self.goals).sum(axis=1)
        return float(-self.weights @ np.log(true_chances + np.finfo(float).tiny))

    def _gradient(self, values: Array) -> Array:
        errors = (self._outputs(values) - self.goals) * self.weights[:, None]
        return np.asarray(self._by_parameter(errors).sum(axis=0))

    def _curvature(self, values: Array) -> Array:
        chances = np.ones_like(self.goals) if self.offsets is None else self._outputs(values)
        scaled = self.terms * chances[:, :, None]
        squares = np.einsum("sct,scu->stu", scaled, self.terms)

        def block(shares: Array) -> Array:
            across = np.tensordot(shares, scaled, 1)
            corner = np.tensordot(shares, squares, 1)
            return np.block([[corner, across.T], [across, np.diag(shares @ chances)]])

        knots = self.interpolation.T
        curvature = np.block([[block(self.weights * a * b) for b in knots] for a in knots])
        if self.offsets is not None:
            means = self._by_parameter(chances) * np.sqrt(self.weights)[:, None]
            curvature -= means.T @ means
        return curvature

    def _by_parameter(self, by_class: Array) -> Array:
        """(samples, parameters): a derivative by each output, carried back to the parameters."""
        local = np.hstack([np.einsum("sc,sct->st", by_class, self.terms), by_class])
        return np.hstack([local * shares[:, None] for shares in self.interpolation.T])


def combined(terms: Array, parameters: Array) -> Array:
    """(authors, classes), from each author's own row of weights and biases."""
    count = terms.shape[-1]
    return np.asarray(np.einsum("act,at->ac", terms, parameters[:, :count]) + parameters[:, count:])
