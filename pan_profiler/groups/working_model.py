"""What the scores lead one to expect of the labels, learnt from the labelled authors.

Each class, or the number, is regressed on whatever scores there are. So the predictor may use other
classes than the labels, other names for them or another unit, and may even have them backwards.
The estimators are right whatever this regression gives. A good one only makes them more precise.
"""

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.groups.tables import Predictions

_RIDGE = 2.0
"""The penalty, as a number of labels that say the scores tell nothing."""
_RESPONSE_RIDGE = 0.5
"""The same for who is left blank. It keeps a weight finite where some scores are all blank."""
_KNOTS = (0.02, 0.25, 0.5, 0.75, 0.98)
"""The quantiles of a predicted number between which a class's probability is linear."""
_MOST_EXACT_KNOTS = 11
"""A prediction with so few values may be a code for classes, and each value is then a knot."""
_NEWTON_STEPS = 25


def regressors(predictions: Predictions | None, is_covered: Array, for_classes: bool) -> Array:
    """(authors, columns): the scores, centred on the authors whom the sample stands for.

    An author with no prediction has the mean scores, and a column of its own marks them. The
    columns share one scale, so that the rarer a predicted class, the less it is trusted.
    """
    if predictions is None or not (is_used := predictions.is_believed & is_covered).any():
        return np.empty((len(is_covered), 0))
    scores = np.nan_to_num(predictions.scores)
    if for_classes and not predictions.classes:
        scores = _piecewise(scores[:, 0], is_used)
    scores = (scores - scores[is_used].mean(axis=0)) * is_used[:, None]
    largest = scores[is_used].std(axis=0).max()
    is_varied = largest > 1e-9 * abs(np.nan_to_num(predictions.scores)).max()
    lacking = 2 * (is_used[is_covered].mean() - is_used)
    columns = np.column_stack([scores / largest if is_varied else 0 * scores, lacking])
    return np.asarray(columns[:, np.ptp(columns[is_covered], axis=0) > 0])


def expected_deviations(
    features: Array, rows: Array, deviations: Array, weights: Array, leave_one_out: bool
) -> Array:
    """(authors, classes): by how much each author's label is expected to exceed the mean.

    Args:
        features: Every author's `regressors`.
        rows: The authors who teach.
        deviations: Their labels, less the mean.
        weights: Their design weights.
        leave_one_out: Each of them gets the value of a fit without their own label, so that the
            fit's errors on them are as large as they are on everyone else.
    """
    weights = weights * weights.sum() / (weights @ weights)  # they sum to the effective size
    centred = features[rows] - np.average(features[rows], axis=0, weights=weights)
    curvature = centred.T * weights @ centred + _RIDGE * np.eye(features.shape[1])
    pulls = np.linalg.solve(curvature, centred.T * weights).T
    slopes = pulls.T @ deviations
    expected = features @ slopes
    if leave_one_out and len(rows) > 1:
        leverages = (pulls * centred).sum(axis=1) + weights / weights.sum()
        residuals = (deviations - centred @ slopes) / (1 - leverages[:, None]).clip(1e-6)
        expected[rows] -= (pulls * features[rows]).sum(axis=1, keepdims=True) * residuals
    return np.asarray(expected)


def response_weights(features: Array, is_labelled: Array, weights: Array) -> Array:
    """The weights of some drawn people, once the blanks' have gone to the labelled who score alike.

    Each labelled author's weight is divided by their probability of having got a label, from a
    logistic regression on the scores. A blank row gets no weight, and the sum stays as it was.
    """
    if is_labelled.all() or not is_labelled.any():
        return np.asarray(weights * is_labelled)
    x = np.column_stack([np.ones(len(weights)), features])
    relative = weights * weights.sum() / (weights @ weights)
    penalty = np.diag([1e-9, *[_RESPONSE_RIDGE] * features.shape[1]])
    slopes = np.zeros(x.shape[1])
    for _ in range(_NEWTON_STEPS):
        responses = (1 + np.tanh(x @ slopes / 2)) / 2
        curvature = x.T * (relative * responses * (1 - responses)) @ x + penalty
        gradient = x.T @ (relative * (is_labelled - responses)) - penalty @ slopes
        step = np.linalg.solve(curvature, gradient)
        slopes += step / max(abs(step).max(), 1)  # a long step might overshoot
        if abs(step).max() < 1e-9:
            break
    adjusted = weights * is_labelled / responses.clip(1e-9)
    return np.asarray(adjusted * weights.sum() / adjusted.sum())


def _piecewise(numbers: Array, is_used: Array) -> Array:
    """Each number's share in the knots on either side of it. A middle band then gets its peak."""
    knots = np.unique(numbers[is_used])
    if len(knots) > _MOST_EXACT_KNOTS:
        knots = np.unique(np.quantile(numbers[is_used], _KNOTS))
    return np.column_stack([np.interp(numbers, knots, peak) for peak in np.eye(len(knots))])
