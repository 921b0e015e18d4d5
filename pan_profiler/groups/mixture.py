"""The likelihood of a group's class shares, given its authors' calibrated probabilities.

A probability over the class's share in training is in proportion to how likely the author's text is
in that class. So the group is a mixture with known components (Saerens, Latinne and Decaestecker,
2002).
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.groups.estimates import LEVEL, Z

_LEAST_PROBABILITY = 1e-9
"""No one author may rule a class out."""
_MOST_STEPS, _TOLERANCE = 100, 1e-7
_EDGES = np.sin(np.linspace(0, np.pi / 2, 1_001)) ** 2
"""Of the cells that a share is tried in. They are finest near 0 and 1, where intervals are."""
_LOG_RATIOS = np.linspace(-12, 12, 161)
"""Authors are pooled at these levels of evidence for a class."""


@dataclass(frozen=True)
class Mixture:
    """A group's authors, whose `weights` sum to one."""

    likelihoods: Array
    """(authors, classes)"""
    weights: Array

    @classmethod
    def of(cls, probabilities: Array, assumed: Array, weights: Array) -> Self:
        """From probabilities that hold where the classes have the shares `assumed`."""
        likelihoods = np.maximum(probabilities, _LEAST_PROBABILITY) / assumed
        return cls(likelihoods, weights)

    def posteriors(self, shares: Array) -> Array:
        """(authors, classes): the probabilities in a group with these shares."""
        return np.asarray(self._ratios(shares) * shares)

    def likeliest(self, pseudo_counts: Array) -> Array:
        """The likeliest shares, with some authors added whose class is known.

        Expectation-maximisation alone needs thousands of steps where texts are short, so each of
        its steps is followed by one of Newton's.
        """
        total = 1 + pseudo_counts.sum()
        shares = pseudo_counts / pseudo_counts.sum()
        for _ in range(_MOST_STEPS):
            counts = self.weights @ self.posteriors(shares) + pseudo_counts
            shares = counts / counts.sum()
            ratios = self._ratios(shares)
            gradient = self.weights @ ratios + pseudo_counts / shares - total
            curvature = self._information(ratios) + np.diag(pseudo_counts / shares**2)
            step = np.linalg.solve(curvature, gradient)
            shares = np.maximum(shares + step, shares / 4)
            shares /= shares.sum()
            if np.abs(step).max() < _TOLERANCE:
                break
        return np.asarray(shares)

    def intervals(self, shares: Array, size: float) -> Array:
        """(3, classes): the low end, the peak and the high end of each class's 95% interval.

        The group counts as `size` authors. The other classes keep their proportions in `shares`.
        """
        shares = (size * shares + 1 / len(shares)) / (size + 1)
        others = shares * (1 - np.eye(len(shares)))
        others /= others.sum(axis=1, keepdims=True)
        log_ratios = np.log(self.likelihoods / (self.likelihoods @ others.T))
        pooled = np.array([_pooled(column, self.weights) for column in log_ratios.T])
        sizes = size * self._information_kept(shares, others, size)
        return np.transpose(list(map(_interval, sizes[:, None] * pooled @ _log_likelihoods())))

    def _ratios(self, shares: Array) -> Array:
        return np.asarray(self.likelihoods / (self.likelihoods @ shares)[:, None])

    def _information(self, ratios: Array) -> Array:
        return np.asarray(ratios.T * self.weights @ ratios)

    def _information_kept(self, shares: Array, others: Array, size: float) -> Array:
        """For each class, how much is left of it when the others' proportions are unknown too.

        It is all, with two classes, and little for a class that is easily taken for one other.
        """
        information = size * self._information(self._ratios(shares)) + np.diag(1 / shares)
        inverse = np.linalg.inv(information)
        variances = np.diag(inverse) - inverse.sum(axis=1) ** 2 / inverse.sum()  # they sum to one
        directions = np.eye(len(shares)) - others
        return np.asarray(1 / variances / ((directions @ information) * directions).sum(axis=1))


def _pooled(log_ratios: Array, weights: Array) -> Array:
    """The weight at each of `_LOG_RATIOS`. An author's is divided between the two nearest."""
    count = len(_LOG_RATIOS)
    places = np.interp(log_ratios, _LOG_RATIOS, np.arange(count))
    below = np.minimum(places.astype(np.intp), count - 2)
    upper = weights * (places - below)
    return np.bincount(below, weights - upper, count) + np.bincount(below + 1, upper, count)


@cache
def _log_likelihoods() -> Array:
    """(levels of evidence, cells)"""
    shares = (_EDGES[:-1] + _EDGES[1:]) / 2
    return np.asarray(np.log1p(np.outer(np.expm1(_LOG_RATIOS), shares)))


def _interval(log_likelihoods: Array) -> tuple[float, float, float]:
    """The span of the likeliest cells, by whichever of two rules takes more of them.

    One holds 95% of the probability under a flat prior, and is the wider near 0 or 1. The other is
    all that a likelihood-ratio test does not reject, and is the wider where the texts tell little.
    """
    order = np.argsort(-log_likelihoods)
    relative = log_likelihoods[order] - log_likelihoods.max()
    mass = np.cumsum(np.exp(relative) * np.diff(_EDGES)[order])
    credible = int(np.searchsorted(mass, LEVEL * mass[-1])) + 1
    cells = order[: max(credible, int((relative >= -(Z**2) / 2).sum()))]
    return _EDGES[cells.min()], _EDGES[order[0]], _EDGES[cells.max() + 1]
