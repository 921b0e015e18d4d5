"""Correct class likelihoods for the user's kind of text, with some labelled authors of that kind.

The correction is a slope and a bias for each class, on the logarithms. It is fitted once on the
labelled authors as they are, and `DRAWS` times with random weights on them, which carries its
uncertainty into a group's interval. The labelled authors need not have any group's mix of classes.
"""

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.groups.estimates import DRAWS, Redraw

_SLOPE_SPREAD, _BIAS_SPREAD = 1.0, 3.0
"""Of a normal prior around no correction. It matters only if the scores part the classes fully."""
_MOST_STEPS, _CONVERGED = 50, 1e-4
_LONGEST_STEP = 1.0
"""In log-odds. A full step of Newton's method can overshoot from far away."""
_MOST_LABELLED = 5_000
"""More would only cost time: these fix the correction better than groups' authors fix a share."""


def recalibrated(
    likelihoods: Array, rows: Array, labels: Array, rng: np.random.Generator
) -> tuple[Array, Redraw]:
    """All authors' corrected likelihoods, and their draws. `labels` must hold every class.

    This is a logistic regression with the labelled authors' mix of classes as a fixed offset, so
    that what it learns is again a likelihood.
    """
    logarithms, width = np.log(likelihoods), likelihoods.shape[1]
    members = (rng.permutation(rows[labels == number]) for number in range(width))
    taken = [class_rows[: _MOST_LABELLED // width] for class_rows in members]
    inputs = logarithms[np.concatenate(taken)]
    targets = np.repeat(np.eye(width), [len(class_rows) for class_rows in taken], axis=0)

    unchanged = np.array([1.0, *[0.0] * width])
    spread = np.array([_SLOPE_SPREAD, *[_BIAS_SPREAD] * width])
    best = _regress(inputs, targets, np.ones(len(inputs)), unchanged, spread, 0 * unchanged)
    draws = np.empty((DRAWS, len(best)))
    for draw in draws:
        weights, centre = rng.exponential(size=len(inputs)), rng.normal(unchanged, spread)
        draw[:] = _regress(inputs, targets, weights, centre, spread, best)
    return (
        _softmax(best[0] * logarithms + best[1:]),
        lambda authors: _softmax(draws[:, :1, None] * logarithms[authors] + draws[:, None, 1:]),
    )


def _regress(
    logarithms: Array, targets: Array, weights: Array, centre: Array, spread: Array, start: Array
) -> Array:
    offset = np.log(weights @ targets)
    correction = start
    for _ in range(_MOST_STEPS):
        probabilities = _softmax(correction[0] * logarithms + correction[1:] + offset)
        weighted = weights[:, None] * probabilities
        residuals = weights[:, None] * targets - weighted
        centred = logarithms - (probabilities * logarithms).sum(axis=1, keepdims=True)

        gradient = np.array([(residuals * centred).sum(), *residuals.sum(axis=0)])
        curvature = np.empty((len(start), len(start)))
        curvature[0, 0] = (weighted * centred**2).sum()
        curvature[0, 1:] = curvature[1:, 0] = (weighted * centred).sum(axis=0)
        curvature[1:, 1:] = np.diag(weighted.sum(axis=0)) - weighted.T @ probabilities
        move = np.linalg.solve(
            curvature + np.diag(spread**-2), gradient - (correction - centre) / spread**2
        )
        length = np.abs(move).max()
        correction = correction + move / max(length / _LONGEST_STEP, 1)
        if length < _CONVERGED:
            break
    return correction


def _softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))
