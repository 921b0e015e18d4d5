"""A group's mean of a number, from a regression that shrinks towards its training mean.

A calibrated prediction covers only a part of an author's distance from the training mean: on
average the share of variance that it explains, here called its reliability. So the mean prediction
of a young group is too old. Dividing each distance by its reliability undoes that. As for shares,
this assumes that authors with the same true value write alike in every group.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.groups.estimates import DRAWS, MOST_REDRAWN, Estimate, Redraw, redrawn_in_turn

_LEAST_RELIABILITY = 1e-3
"""Keeps the division finite where a model explains nothing. The interval is then very wide."""
_IMAGINED_AUTHORS = 3
"""They vary as the training set does, and give a group of one or two authors a variance."""


@dataclass(frozen=True)
class Readings:
    """Each author's number without shrinkage: right on average, and noisy."""

    values: Array
    weights: Array
    """The reliabilities. A reading's variance is `variance` over its weight."""
    variance: float
    """Of the true values in the training set."""
    redraw: Redraw


def unshrunk(
    predicted: Array, redraw: Redraw, mean: float, variance: float, reliability: Array
) -> Readings:
    """Readings from predictions, given the training set's `mean` and `variance`."""
    weights = np.maximum(reliability, _LEAST_RELIABILITY)
    return Readings(
        mean + (predicted - mean) / weights,
        weights,
        variance,
        lambda rows: mean + (redraw(rows) - mean) / weights[rows, None],
    )


def recalibrated(
    readings: Readings, rows: Array, true: Array, rng: np.random.Generator
) -> Readings | None:
    """Readings on the scale of some labelled authors, or None if they do not rise with the truth.

    The readings are fitted as a line in the true values, which is then inverted. The usual
    regression, the other way round, would shrink every group towards the labelled authors' mean.
    """
    weights = readings.weights[rows]
    reweighted = (weights * rng.exponential(size=len(rows)) for _ in range(DRAWS))
    slopes, intercepts = np.transpose(
        [np.polyfit(true, readings.values[rows], 1, w=np.sqrt(w)) for w in (weights, *reweighted)]
    )
    if slopes[0] <= 0:
        return None
    # A drawn slope near or below zero says that any mean is possible, not that it is reversed.
    drawn_slopes = np.maximum(slopes[1:], _LEAST_RELIABILITY * slopes[0])[:, None, None]
    return replace(
        readings,
        values=(readings.values - intercepts[0]) / slopes[0],
        redraw=lambda rows: (
            (readings.values[rows, None] - intercepts[1:, None, None]) / drawn_slopes
        ),
    )


def estimate_means(
    readings: Readings, groups: Sequence[Array], rng: np.random.Generator
) -> Iterator[Estimate]:
    """The mean of each group, which is the rows of one author or more."""
    samples = [rng.permutation(rows)[:MOST_REDRAWN] for rows in groups]
    redrawn = redrawn_in_turn(readings.redraw, samples)
    for rows, sample, drawn in zip(groups, samples, redrawn, strict=True):
        mean = _mean(readings.values[rows], readings.weights[rows], readings.variance, rng)
        moved = drawn[:, :, 0] - readings.values[sample]
        shifts = np.average(moved, axis=1, weights=readings.weights[sample])
        yield replace(mean, draws=mean.draws + shifts[:, None])


def known_mean(values: Array, variance: float, rng: np.random.Generator) -> Estimate:
    """The mean of authors whose values are known. `variance` is the training set's."""
    return _mean(values, np.ones(len(values)), variance, rng)


def _mean(values: Array, weights: Array, variance: float, rng: np.random.Generator) -> Estimate:
    mean = np.average(values, weights=weights)
    freedom = len(values) - 1 + _IMAGINED_AUTHORS
    squares = weights @ (values - mean) ** 2 + _IMAGINED_AUTHORS * variance
    error = np.sqrt(squares / freedom / weights.sum())
    return Estimate(
        len(values), np.array([mean]), mean + error * rng.standard_t(freedom, (DRAWS, 1))
    )
