"""A group's shares or mean from labels for a random sample, which scores only narrow.

The estimate is the labelled authors' mean, plus a slope times the difference between the mean
score of all the group's authors and that of the drawn ones. That difference is zero on average
whatever the model gets wrong, so a poor model costs nothing but the narrowing. This is the survey
statistician's regression estimator (Särndal, Swensson and Wretman, 1992), known in machine learning
as PPI++ (Angelopoulos, Duchi and Zrnic, 2023).

The score here is what `working_model.py` expects of the author's label. Each group's slope is drawn
towards the slope within all groups. A share's interval is Wilson's, for the number of labels that
would be as precise without the scores. A mean's is Student's. Both are for the population that the
group's authors are a sample of.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.groups.design import LabelledSample
from pan_profiler.groups.estimates import (
    LEVEL,
    Bounded,
    Estimate,
    Members,
    centred_within,
    effective_size,
    wilson,
)
from pan_profiler.groups.tables import Labels
from pan_profiler.groups.working_model import expected_deviations

_LABELS_AT_NO_SLOPE = 5
"""A pseudo-count that draws the common slope towards zero, so that a few labels cannot overfit."""
_LABELS_AT_THE_COMMON_SLOPE = 40
"""A pseudo-count. A group with this many labels has a slope halfway from the common to its own."""
_PRIOR_DEGREES_OF_FREEDOM = 3
"""With these a small group's variance is drawn towards that within all groups."""
_UNSHARED_LABELS = 2
"""However much two groups overlap, their difference is as unsure as if each had this many labels
that the other lacks."""


@dataclass(frozen=True)
class _Drawn:
    """A group with its part of the sample. Arrays have a column for each class."""

    members: Members
    scores: Array
    """Every member's, less their mean."""
    places: Array
    """Of the drawn authors among the members."""
    weights: Array
    """The drawn authors'. Those of the labelled sum to one."""
    strata: Array
    is_labelled: Array
    mean: Array
    """Of the labels."""
    deviations: Array
    """The drawn authors' labels less their mean, and zero where there is none."""

    @property
    def size(self) -> float:
        """The effective number of labels."""
        return effective_size(self.weights[self.is_labelled])

    @property
    def imbalance(self) -> Array:
        """By how much the drawn authors' scores exceed everyone's."""
        return np.asarray(self.weights @ self.scores[self.places])

    @property
    def centred_scores(self) -> Array:
        """The drawn authors' scores, less their own mean."""
        return np.asarray(self.scores[self.places] - self.imbalance / self.weights.sum())

    def moments(self) -> Array:
        """The sum of products, and the sum of squares, whose ratio is the group's best slope."""
        scores = centred_within(self.strata, self.scores[self.places], self.weights)
        products = [self.deviations * scores, scores**2]
        return np.asarray((self.size * self.weights) ** 2 @ products)

    def residuals(self, slope: Array) -> Array:
        """What the scores leave unexplained of the drawn authors' labels."""
        return np.asarray(self.deviations - slope * self.centred_scores)


class SampleEstimator:
    """Estimates for the people of a group, which allow for the rows that were left blank.

    Args:
        sample: The authors who were drawn, of whom one at least has a label.
        labels: Their labels.
        features: Every author's scores, from `working_model.regressors`.
        groups: All the groups, which share a slope.
    """

    def __init__(
        self, sample: LabelledSample, labels: Labels, features: Array, groups: Sequence[Members]
    ) -> None:
        values, is_labelled = labels.values[sample.rows], labels.is_given[sample.rows]
        places, weights = sample.without_blanks(is_labelled, features)
        rows, is_person = sample.rows[places], is_labelled[places]
        mean = np.average(values[places][is_person], axis=0, weights=weights[is_person])
        deviations = np.nan_to_num(values[places] - mean)
        scores = expected_deviations(features, rows, deviations, weights, leave_one_out=True)
        groups = [group.where(sample.is_covered) for group in groups]
        ends, self._has_classes = labels.trait.range, not labels.trait.numeric
        self._likeliest = RegressionEstimator(
            scores, rows, values[places], weights, sample.strata[places], groups, ends
        )
        self._extremes = []
        self._is_blank = np.zeros(len(features), bool)
        self._is_blank[sample.rows] = ~is_labelled & ~sample.is_non_person
        if self._is_blank.any():
            for end in ends or (0, 1):
                filled = np.where(self._is_blank[sample.rows, None], end, values)
                self._extremes.append(
                    RegressionEstimator(
                        scores, sample.rows, filled, sample.weights, sample.strata, groups, ends
                    )
                )

    def estimate(self, group: Members) -> Bounded | None:
        """The estimate for authors whom the sample stands for, or None if they have no label."""
        if not (likeliest := self._likeliest.estimate(group, sum_to_one=self._has_classes)):
            return None
        if not group.where(self._is_blank):
            return Bounded.exactly(likeliest)
        lowest, highest = (estimator.estimate(group) for estimator in self._extremes)
        assert lowest
        assert highest
        return Bounded(likeliest, lowest, highest)


class RegressionEstimator:
    """Estimates from a sample in which every person has a label.

    Args:
        scores: (authors, classes), which rise with the labels.
        rows: The drawn authors, in ascending order.
        labels: (rows, classes). The row of a bot or an organisation is NaN.
        weights: The drawn authors' design weights.
        strata: Their `LabelledSample.strata`.
        groups: All the groups, which share a slope.
        ends: The least and the greatest label, if the labels are numbers.
    """

    def __init__(
        self,
        scores: Array,
        rows: Array,
        labels: Array,
        weights: Array,
        strata: Array,
        groups: Sequence[Members],
        ends: tuple[float, float] | None,
    ) -> None:
        self._scores, self._weights, self._strata, self._ends = scores, weights, strata, ends
        self._labels, self._is_labelled = np.nan_to_num(labels), ~np.isnan(labels[:, 0])
        self._place_in_sample = np.full(len(scores), -1)
        self._place_in_sample[rows] = np.arange(len(rows))

        spread = scores.var(axis=0)
        self._score_variance = np.where(spread > 1e-12 * self._labels.var(axis=0), spread, 1)
        moments = np.zeros((2, scores.shape[1]))
        for drawn in filter(None, map(self._drawn, groups)):
            moments += drawn.moments()
        self._slope = self._slope_of(moments, 0.0, _LABELS_AT_NO_SLOPE)
        self._residual_variance = self._variance_within(groups, ends) if ends else np.zeros(1)

    def estimate(self, group: Members, sum_to_one: bool = False) -> Estimate | None:
        """The group's estimate, or None if it has no label."""
        if not (drawn := self._drawn(group)):
            return None
        slope = self._slope_of(drawn.moments(), self._slope, _LABELS_AT_THE_COMMON_SLOPE)
        value = drawn.mean - slope * drawn.imbalance
        if sum_to_one:
            value = value.clip(0) / value.clip(0).sum()
        weights = drawn.members.weights / drawn.members.weights.sum() * drawn.weights.sum()
        influence = weights[:, None] * slope * drawn.scores
        influence[drawn.places] += drawn.weights[:, None] * drawn.residuals(slope)
        sampling = (influence**2).sum(axis=0)
        interval = self._student if self._ends else self._wilson
        value, low, high, variance = interval(drawn, value, drawn.size**2 * sampling)
        own = np.maximum(variance - sampling, _UNSHARED_LABELS * variance / drawn.size)
        return Estimate(value, low, high, drawn.members.rows, influence, own)

    def _drawn(self, members: Members) -> _Drawn | None:
        places = np.flatnonzero(self._place_in_sample[members.rows] >= 0)
        in_sample = self._place_in_sample[members.rows[places]]
        if not (is_labelled := self._is_labelled[in_sample]).any():
            return None
        weights = self._weights[in_sample] * members.weights[places]
        weights /= weights[is_labelled].sum()
        mean = (weights * is_labelled) @ self._labels[in_sample]
        deviations = (self._labels[in_sample] - mean) * is_labelled[:, None]
        scores = self._scores[members.rows]
        scores -= np.average(scores, axis=0, weights=members.weights)
        strata = self._strata[in_sample]
        return _Drawn(members, scores, places, weights, strata, is_labelled, mean, deviations)

    def _slope_of(self, moments: Array, prior: Array | float, pseudo_count: float) -> Array:
        ridge = pseudo_count * self._score_variance
        return np.asarray(((moments[0] + ridge * prior) / (moments[1] + ridge)).clip(0))

    def _variance_within(self, groups: Sequence[Members], ends: tuple[float, float]) -> Array:
        """The variance of a number's residuals, counting one more from an even spread of labels."""
        squares = np.full(1, (ends[1] - ends[0]) ** 2 / 12)
        freedom = 1.0
        for drawn in filter(None, map(self._drawn, groups)):
            squares += drawn.size * drawn.weights @ drawn.residuals(self._slope) ** 2
            freedom += drawn.size - 1
        return np.asarray(squares / freedom)

    def _wilson(self, drawn: _Drawn, value: Array, squares: Array) -> Array:
        """The shares, their interval's ends, and their variance."""
        value = value.clip(0, 1)
        weights, deviations = drawn.size * drawn.weights, drawn.deviations**2
        without_the_model = np.minimum(weights @ deviations, weights**2 @ deviations)
        # One label more, that the model got quite wrong, allows for errors that the sample lacks.
        size = self._size(drawn) * (without_the_model + 1) / (squares + 1)
        low, high = wilson(value, size)
        # Scores alone cannot prove that a group has a class of which it has no label.
        low, high = np.where(drawn.mean < 1e-12, 0, low), np.where(drawn.mean > 1 - 1e-12, 1, high)
        middle = (low + high) / 2
        return np.array([value, low, high, middle * (1 - middle) / size])

    def _student(self, drawn: _Drawn, value: Array, squares: Array) -> Array:
        """The mean, its interval's ends, and its variance."""
        from scipy.special import stdtrit

        freedom = drawn.size - 1 + _PRIOR_DEGREES_OF_FREEDOM
        squares = squares + _PRIOR_DEGREES_OF_FREEDOM * self._residual_variance
        variance = squares / freedom / self._size(drawn)
        freedom = min(freedom, max(self._is_labelled.sum() - 1, 1))  # all groups have no more
        margin = stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(variance)
        return np.array([value, value - margin, value + margin, variance])

    def _size(self, drawn: _Drawn) -> float:
        """The effective number of labels, which is less if the sample missed a weighty author."""
        labelled = drawn.places[drawn.is_labelled]
        people = np.ones(len(drawn.members), bool)
        people[drawn.places] = drawn.is_labelled
        gaps = drawn.members.weights * people / (drawn.members.weights @ people)
        everyone = effective_size(gaps)
        gaps[labelled] -= drawn.weights[drawn.is_labelled]
        return min(drawn.size, everyone, 1 / max(float(gaps @ gaps), 1e-300))
