"""Weigh a trait's members by their out-of-fold scores."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from pan_profiler._util.arrays import Array
from pan_profiler._util.penalised_regression import Prior, Regression

# The priors. With few authors to fit on, members count about equally, and corrections little.
_USUAL_WEIGHT, _WEIGHT_SPREAD, _BIAS_SPREAD = 6.0, 2.0, 0.5
_SLOPE_SPREAD = 0.5
_LEAST_SHARE, _LEAST_RESIDUAL = 1e-4, 1e-9  # keep logarithms finite


class Blend(NamedTuple):
    """A weight for each member, and a bias for each class."""

    weights: Array
    biases: Array
    loss: float
    """The mean negative log-likelihood of the labels, up to a constant."""


def blend_classes(scores: Array, labels: Array, weights: Array, is_correction: Array) -> Blend:
    """By log-loss. Only a correction's weight may be negative.

    `scores` are (authors, classes, members).
    """
    authors, width, members = scores.shape
    truth = np.eye(width)[labels]
    log_shares = np.log(weights @ truth / weights.sum() + _LEAST_SHARE)
    prior = Prior(
        mean=np.append(~is_correction * _USUAL_WEIGHT / np.sum(~is_correction), np.zeros(width)),
        precision=np.diag(np.repeat([_WEIGHT_SPREAD**-2, _BIAS_SPREAD**-2], [members, width])),
        lower=np.append(np.where(is_correction, -np.inf, 0), np.full(width, -np.inf)),
    )
    one_knot = np.ones((authors, 1))
    regression = Regression(scores, one_knot, truth, weights, np.arange(authors), log_shares)
    (best,), _ = regression.solve(prior)
    loss = regression.loss(best, prior) / weights.sum()
    return Blend(best[:members], best[members:] + log_shares, loss)


def blend_numbers(scores: Array, labels: Array, weights: Array) -> Blend:
    """Non-negative slopes by least squares, drawn towards an even blend.

    `scores` are (authors, members), and `labels` have a mean of 0 and a deviation of 1.
    """
    members, roots = scores.shape[1], np.sqrt(weights)
    rows = np.vstack([scores * roots[:, None], np.eye(members) / _SLOPE_SPREAD])
    goals = np.append(labels * roots, np.full(members, 1 / members / _SLOPE_SPREAD))
    slopes, residual = optimize.nnls(rows, goals)
    return Blend(slopes, np.zeros(1), np.log(residual + _LEAST_RESIDUAL))
