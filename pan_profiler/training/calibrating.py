"""Fit a calibration to the scores of truncated samples of held-out authors.

The prior keeps the scores as they are, so a few authors change little, and none change nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.penalised_regression import Prior, Regression
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import (
    INTERVAL_ENDS,
    Calibration,
    TraitCalibration,
    evidence_in,
    interpolation_weights,
    knots_over,
    log_amount,
    means_at_knots,
    normal_margins,
    terms_of,
)
from pan_profiler.training.held_out import TruncatedSamples

_LONGEST_SPREADS, _STEP_SPREADS = (0.2, 0.1), (0.35, 0.35)
"""The prior's standard deviations, for a weight and a bias: at the last knot, and between knots.

Methods are trained on whole authors, so they are trusted most at the last knot.
"""
_FEW_AUTHORS, _SHORTEST_SHARE = 500, 0.05
"""In a small corpus, truncated samples stand only for lengths that almost no real author has. An
author who wrote little is unlike one who was cut short, and would be outvoted by those."""
_LEAST_WEIGHT = 0.01
"""As a share of the usual one. A member that does worse than chance was unlucky, so it is not
reversed."""
_MOST_PARAMETERS = 400
"""A trait with very many classes gets fewer knots, as the covariance grows with the square."""
_LEVEL_QUANTILES = (0.05, 0.35, 0.65, 0.95)
"""Errors differ with the prediction: a teenager's age is told better than an adult's."""
_PRIOR_SPREAD_SAMPLES, _PRIOR_QUANTILE_SAMPLES = 1, 20
"""How many samples it counts for that errors are as wide as the trait itself, and normal."""
_SPREAD_ROUNDS = 8
"""Each round takes out more of what a knot's spread borrows from its neighbours' samples."""


def fit_calibration(
    samples: TruncatedSamples, data: TrainingSet, centres: Sequence[Array], priors: Sequence[Array]
) -> Calibration:
    """Calibrate scores that assume the class shares `centres`, for authors with `priors`."""
    if 0 < (whole := samples.raw.characters[samples.is_whole]).size < _FEW_AUTHORS:
        is_shorter = samples.raw.characters < np.quantile(whole, _SHORTEST_SHARE)
        samples = samples.take(np.flatnonzero(samples.is_whole | is_shorter))
    return [
        _fit_trait(samples.among(data.labelled(number)[0]), data, number, centre, prior)
        for number, (centre, prior) in enumerate(zip(centres, priors, strict=True))
    ]


def _fit_trait(
    samples: TruncatedSamples, data: TrainingSet, number: int, centre: Array, prior: Array
) -> TraitCalibration:
    trait, scores = data.traits[number], samples.raw.of_trait(number)
    labels, amounts = data.targets[samples.rows, number], log_amount(samples.raw.characters)
    members = scores.shape[-1]
    knots = knots_over(amounts, most=_MOST_PARAMETERS // (trait.width + 2 * members))
    weights = _sample_weights(samples, data, number, prior)
    deviation = _deviation(data, number) if trait.numeric else np.ones(1)
    if trait.numeric:
        goals, log_prior = (labels[:, None] - prior) / deviation, None
    else:
        goals, log_prior = np.eye(trait.width)[labels.astype(np.intp)], np.log(prior)
    by_length = interpolation_weights(amounts, knots)
    evidence = evidence_in(scores, centre, deviation)
    usual = means_at_knots(evidence, by_length * weights[:, None], pseudo_count=1)
    terms = terms_of(evidence, np.tensordot(by_length, usual, 1))
    regression = Regression(terms, by_length, goals, weights, samples.rows, log_prior)
    parameters, root = regression.solve(_prior(len(knots), members, trait.width))
    unused = [np.empty(0)] * 3
    fitted = TraitCalibration(
        knots, parameters, usual, root.astype(np.float32), centre, deviation, *unused
    )
    if not trait.range:
        return fitted
    numbers = fitted.apply(scores, samples.raw.characters, prior)[:, 0].clip(*trait.range)
    return _with_intervals(fitted, numbers, labels - numbers, by_length, weights)


def _prior(knots: int, members: int, classes: int) -> Prior:
    """Members count equally, and parameters take a random walk from the last knot to the first."""
    sizes = [2 * members, classes]
    steps, last = np.diff(np.eye(knots), axis=0), np.eye(knots)[-1:]
    precision = np.zeros((knots * sum(sizes),) * 2)
    for rows, spreads in [(steps, _STEP_SPREADS), (last, _LONGEST_SPREADS)]:
        precision += np.kron(rows.T @ rows, np.diag(np.repeat(spreads, sizes) ** -2))
    mean = np.tile(np.repeat([1 / members, 0, 0], [members, members, classes]), knots)
    is_weight = np.tile(np.repeat([True, False], sizes), knots)
    return Prior(mean, precision, np.where(is_weight, _LEAST_WEIGHT * mean, -np.inf))


def _deviation(data: TrainingSet, number: int) -> Array:
    known, values = data.labelled(number)
    variance = np.average((values - data.prior(number)) ** 2, weights=data.weights[known, number])
    return np.array([np.sqrt(variance) or 1.0])


def _sample_weights(
    samples: TruncatedSamples, data: TrainingSet, number: int, prior: Array
) -> Array:
    """Each corpus counts as it does in training, and each class by its share of `prior`."""
    if not len(rows := samples.rows):
        return np.empty(0)
    known, _ = data.labelled(number)
    corpora = data.corpus[rows]
    sampled = np.bincount(corpora[samples.is_whole])
    weights = data.weights[rows, number] * np.bincount(data.corpus[known])[corpora]
    weights /= sampled[corpora]
    if not data.traits[number].numeric:
        classes = data.targets[rows, number].astype(np.intp)
        totals = np.bincount(classes[samples.is_whole], weights[samples.is_whole])
        weights *= prior[classes] / totals[classes]
    # Unequal weights tell less than as many equal ones (Kish's effective sample size).
    return np.asarray(weights * weights.sum() / (weights @ weights))


def _with_intervals(
    fitted: TraitCalibration, numbers: Array, errors: Array, by_length: Array, weights: Array
) -> TraitCalibration:
    """Add the errors' spread at each knot, and their quantiles in units of that spread."""
    by_knot = by_length * weights[:, None]
    totals = by_knot.sum(axis=0) + _PRIOR_SPREAD_SAMPLES
    spreads = np.repeat(fitted.deviation, len(fitted.knots))
    for _ in range(_SPREAD_ROUNDS):
        squares = (errors / (by_length @ spreads)) ** 2 @ by_knot
        spreads = np.sqrt(
            (spreads**2 * squares + _PRIOR_SPREAD_SAMPLES * fitted.deviation**2) / totals
        )
    errors = errors / (by_length @ spreads)

    levels = np.unique(np.quantile(numbers, _LEVEL_QUANTILES)) if len(numbers) else fitted.centre
    margins = np.tile(normal_margins(np.ones(1)), (len(spreads), len(levels), 1))
    by_level = interpolation_weights(numbers, levels)
    for knot, level in np.ndindex(margins.shape[:2]):
        local = by_knot[:, knot] * by_level[:, level]
        if total := local.sum():
            seen = np.quantile(errors, INTERVAL_ENDS, weights=local, method="inverted_cdf")
            trust = total / (total + _PRIOR_QUANTILE_SAMPLES)
            margins[knot, level] += (seen - margins[knot, level]) * trust
    margins = margins.clip([-np.inf, 0], [0, np.inf]) * spreads[:, None, None]
    return replace(fitted, spreads=spreads, levels=levels, margins=margins)
