"""The points of the curves that the reports draw."""

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.evaluation import intervals
from pan_profiler.evaluation.answers import Answers
from pan_profiler.evaluation.intervals import Interval

_MOST_BINS, _FEWEST_IN_A_BIN = 10, 20
_MOST_POINTS = 100
"""Of a curve. More would not show, and would make a large run's page large."""


def binned_means(predicted: Array, observed: Array) -> list[tuple[float, float, Interval | None]]:
    """In bins of equal count: the mean prediction, and the mean outcome with its interval."""
    count = min(max(len(predicted) // _FEWEST_IN_A_BIN, 1), _MOST_BINS)
    # Equal predictions share a bin, or the order of the truth file would shape the curve.
    edges = np.quantile(predicted, np.arange(1, count) / count)
    bins = np.searchsorted(edges, predicted, "right")
    points = []
    for number in np.unique(bins):
        outcomes = observed[bins == number]
        mean = float(outcomes.mean())
        is_share = outcomes.dtype == bool
        around = (
            intervals.of_share(mean, len(outcomes)) if is_share else intervals.of_mean(outcomes)
        )
        points.append((float(predicted[bins == number].mean()), mean, around))
    return points


def precision_against_recall(answers: Answers, number: int) -> list[tuple[float, float]]:
    """A class's recall and precision as the threshold falls. Every author must have scores."""
    order = np.argsort(-answers.scores[:, number], kind="stable")
    hits = np.cumsum(answers.true[order] == number)
    if not len(hits) or not hits[-1]:
        return []
    thresholds = np.flatnonzero(np.diff(answers.scores[order, number], append=-np.inf))
    recall, precision = hits[thresholds] / hits[-1], hits[thresholds] / (thresholds + 1)
    kept = np.unique(np.searchsorted(recall, np.linspace(0, 1, _MOST_POINTS + 1)[1:]))
    return list(zip(recall[kept].tolist(), precision[kept].tolist(), strict=True))
