"""The weight of each member, from its scores for the authors that it was not fitted on."""

import numpy as np
from scipy import optimize, special

from pan_profiler._util.arrays import Array

# The priors. With few authors to fit the blend on, members count about equally.
_USUAL_WEIGHT, _WEIGHT_SPREAD, _BIAS_SPREAD = 6.0, 2.0, 0.5
_SLOPE_SPREAD = 0.5
_LEAST_SHARE, _LEAST_RESIDUAL = 1e-4, 1e-9  # keep logarithms finite


def blend_classes(scores: Array, labels: Array, weights: Array) -> tuple[Array, Array, float]:
    """A non-negative weight a member and a bias a class, by log-loss, and that loss.

    `scores` are (authors, classes, members).
    """
    _, width, members = scores.shape
    truth, weights = np.eye(width)[labels], weights[:, None]
    log_shares = np.log((truth * weights).sum(axis=0) / weights.sum() + _LEAST_SHARE)
    centre = np.concatenate([np.full(members, _USUAL_WEIGHT / members), log_shares])
    precision = np.repeat([_WEIGHT_SPREAD**-2, _BIAS_SPREAD**-2], [members, width])

    def loss(values: Array) -> tuple[float, Array]:
        logs = special.log_softmax(scores @ values[:members] + values[members:], axis=1)
        errors, pull = (np.exp(logs) - truth) * weights, precision * (values - centre)
        gradient = np.concatenate([np.einsum("ac,acm->m", errors, scores), errors.sum(axis=0)])
        return pull @ (values - centre) / 2 - (logs * truth * weights).sum(), gradient + pull

    bounds = [(0, None)] * members + [(None, None)] * width
    best = optimize.minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds)
    return best.x[:members], best.x[members:], best.fun


def blend_numbers(scores: Array, labels: Array, weights: Array) -> tuple[Array, float]:
    """Non-negative slopes by least squares, drawn towards an even blend, and the Gaussian loss.

    `scores` are (authors, members), and `labels` have a mean of 0 and a deviation of 1.
    """
    members, roots = scores.shape[1], np.sqrt(weights)
    rows = np.vstack([scores * roots[:, None], np.eye(members) / _SLOPE_SPREAD])
    goals = np.append(labels * roots, np.full(members, 1 / members / _SLOPE_SPREAD))
    slopes, residual = optimize.nnls(rows, goals)
    return slopes, weights.sum() * np.log(residual + _LEAST_RESIDUAL)
