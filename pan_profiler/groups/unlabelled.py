"""A group's class shares or mean from a model's scores alone, as far as its words allow.

Undoing a model's errors assumes that each class writes here as it did in a reference: a corpus of
the training set, or some labelled authors. That is never quite so. The bias cannot be removed, but
its size follows the distance between the group's words and the reference's, and however many
authors a group has, they share it. So the group counts as only

    1 / (1 / authors + 1 / reference's authors + (widening * distance) ** 2)

authors. For classes, the mixture likelihood (Saerens, Latinne and Decaestecker, 2002) is tempered
to that effective size (Miller and Dunson, 2019). `docs/groups.md` has the method and its figures.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Trait
from pan_profiler.groups.estimates import Estimate, Z, effective_size, weighted_sum
from pan_profiler.groups.mixture import Mixture
from pan_profiler.text.word_profiles import (
    NumberAnchor,
    frequencies_of,
    reliability_of,
    shifts,
    spread_over,
)

NEAR = 0.2
"""The distance at which a reference is half trusted. Other genres lie beyond it."""

_FAR = 0.6
"""No genre that was measured is this far. A model with no word profiles is taken to be."""
_LEAST_DISTANCE = 0.035
"""A group may differ from the reference in ways that its commonest words do not show."""
_TRUST_POWER = 6
"""Trust stays whole within a genre, and is gone soon after `NEAR`."""
_FAR_WIDENING = 2
"""Far away, the scores also tell the classes apart less well than they claim to."""
_FAR_SPREAD = 1.25
"""A far group's true mean strays from its mean prediction by this many of the number's standard
deviations."""
_PSEUDO_COUNT, _BIAS_PSEUDO_COUNT = 1, 17
"""Shares are drawn towards the reference's by these pseudo-counts: the first guards against
sampling error, and the second against bias."""
_PRIOR_DEGREES_OF_FREEDOM = 3
"""A prior with this many degrees of freedom gives a group of one or two authors a variance."""
_LEAST_SLOPE = 1e-3
_MISSED_WEIGHT = 0.5
"""A missed bot counts as this much of an author, since its scores are less decided than a
person's. `python -m benchmarks groups-bots` shows the effect."""
_MOST_MISSED = 0.5
"""At most this share of any class is taken out as bots that the flag missed."""
_DETECTOR_ERROR = 0.5
"""The interval allows for a bias of this times the share of accounts that the flag gets wrong."""


@dataclass(frozen=True)
class Widening:
    """How fast the bias grows with the distance: a little above what the benchmark fits."""

    shares: float = 0.8
    means: float = 3.0


@dataclass(frozen=True)
class Reference:
    """Authors on whom the model's errors are known."""

    authors: float
    anchor: Array
    """A row of `WordProfiles.anchors`."""
    frequencies: Array | None


@dataclass(frozen=True)
class ModelScores:
    """One language's scores for one trait, and all that is known of those scores' errors."""

    trait: Trait
    values: Array
    """(authors, classes), or (authors, 1) for a number."""
    fallback: Array
    """Like `values`: the best guess for an author who is like no reference."""
    prior: Array
    """The scores of an author with no text."""
    references: Sequence[Reference]
    words: Array
    """(authors, words): the counts of the words whose frequencies the references have."""
    detector_errors: Array
    """(authors, 2): the probability that such a bot is missed, and that a person is flagged."""
    reliability: Array
    """(authors,), for a number: the share of its variance that a prediction explains."""
    deviation: float
    """A number's standard deviation in the training set."""
    lang: str = ""
    start: int = 0
    """The first author's row in the score table."""
    widening: Widening = field(default_factory=Widening)

    @property
    def rows(self) -> slice:
        """Where the authors are in the score table."""
        return slice(self.start, self.start + len(self.values))

    def followed_by(self, others: Self) -> Self:
        """With some more authors at the end, whom the same model scored."""
        names = ("values", "fallback", "words", "detector_errors", "reliability")
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(others, name)]) for name in names
        }
        return replace(self, **joined)

    def against(
        self,
        values: Array,
        prior: Array,
        labelled: Array,
        reliability: float = 1.0,
        variance: float = 0.0,
    ) -> Self:
        """Scores that were calibrated again on the rows `labelled`, which become the reference.

        `prior` is the labelled authors' class shares or mean. A number needs their `variance`, and
        the share of it that `values` explain.
        """
        deviation = float(np.sqrt(variance))
        words, anchor = self.words[labelled], plain_anchor(prior, deviation)
        reference = Reference(len(labelled), anchor, frequencies_of(words) if words.size else None)
        return replace(
            self,
            values=values,
            prior=prior,
            references=[reference],
            fallback=values,
            reliability=np.full(len(values), reliability),
            deviation=deviation,
        )

    def distance(self, rows: Array, weights: Array) -> float:
        """From a group's words to the nearest reference's. Beyond `NEAR`, it is far."""
        return _Group(self, rows, weights / weights.sum()).distance


def estimate(
    scores: ModelScores, rows: Array, weights: Array, flagged: tuple[Array, Array] | None = None
) -> Estimate:
    """The class shares of a group's people, or their mean.

    Args:
        scores: Of all the authors of a language.
        rows: The group's authors, of whom there is one at least, in ascending order.
        weights: What each of them counts, which is above zero.
        flagged: The rows and weights of the group's accounts that were flagged as no person's.
    """
    group, is_number = _Group(scores, rows, weights / weights.sum()), len(scores.prior) == 1
    of_accounts = _mean if is_number else _shares
    if not (flagged and len(flagged[0])):
        return of_accounts(group)
    missed, taken = _misjudged(group, flagged[0], flagged[1] / weights.sum())
    group = replace(group, misjudged=missed + taken)
    # The bots that are missed write partly as people do, so their scores lie about midway between
    # the reference's and the flagged accounts'. Far from the reference, nothing says where.
    of_flagged = np.average(scores.values[flagged[0]], axis=0, weights=flagged[1])
    of_missed = (group.reference.anchor[: len(scores.prior)] + of_flagged) / 2
    accounts = of_accounts(group)
    most = _MOST_MISSED * _room_for(of_missed, accounts.value, scores.trait)
    people = _without(accounts, min(group.trust * _MISSED_WEIGHT * missed, most), of_missed)
    if is_number:
        return people
    return replace(people, low=people.low.clip(0), high=people.high.clip(max=1))


@dataclass(frozen=True)
class _Group:
    """Some authors, whose weights sum to one, seen from the reference that tells most of them."""

    scores: ModelScores
    rows: Array
    weights: Array
    misjudged: float = 0.0
    """The weight of the bots that were missed, and of the people who were flagged."""

    @cached_property
    def nearest(self) -> tuple[int, Array]:
        """The reference's place, and the shift from its words to the group's."""
        references = self.scores.references
        if references[0].frequencies is None:
            return 0, np.array([_FAR])
        sample = spread_over(self.rows)
        counts, weights = self.scores.words[self.rows[sample]], self.weights[sample]
        frequencies = np.array([reference.frequencies for reference in references])
        moved = shifts(counts, weights / weights.max(), frequencies)
        place = int(np.argmin((moved**2).sum(axis=1) + [1 / one.authors for one in references]))
        return place, moved[place]

    @property
    def reference(self) -> Reference:
        return self.scores.references[self.nearest[0]]

    @cached_property
    def distance(self) -> float:
        return min(float(np.linalg.norm(self.nearest[1])), _FAR)

    @property
    def trust(self) -> float:
        """From 1 to 0: how far what was measured on the reference carries over."""
        return 1 / (1 + (self.distance / NEAR) ** _TRUST_POWER)

    def errors(self, widening: float) -> Array:
        """The terms of one over the effective size.

        They are from the sampling of the group, that of the reference, the bias that the words
        show, and the bias that they do not.
        """
        widening *= self.trust + (1 - self.trust) * _FAR_WIDENING
        unseen = np.hypot(widening * _LEAST_DISTANCE, _DETECTOR_ERROR * self.misjudged)
        sizes = effective_size(self.weights), self.reference.authors
        return np.append(np.reciprocal(sizes), np.square([widening * self.distance, unseen]))

    def estimate(self, ends: Array, residuals: Array, errors: Array, own: float) -> Estimate:
        """Divide an error among its sources, so that two groups' estimates can be correlated.

        Args:
            ends: The value, and the low and high ends of its interval.
            residuals: (authors, classes), which each author's error is in proportion to.
            errors: The sources' variances, in proportion.
            own: The share of the variance that comes from the prior, and so from none of them.
        """
        value, low, high = ends
        variance = ((high - low) / (2 * Z)) ** 2
        sampling, reference, bias, _ = np.sqrt(
            np.outer(errors / errors.sum(), variance) * (1 - own)
        )
        influence = sampling * _unit(self.weights[:, None] * residuals)
        place, shift = self.nearest
        loadings = {f"reference {place}": reference[None]}
        if self.reference.frequencies is not None:
            loadings["words"] = bias * _unit(shift[:, None])
        shared = sum((part**2).sum(axis=0) for part in [influence, *loadings.values()])
        return Estimate(value, low, high, self.rows, influence, variance - shared, loadings)


def _shares(group: _Group) -> Estimate:
    """The mean of the authors' probabilities, once those assume the group's likeliest shares."""
    scores, rows, weights = group.scores, group.rows, group.weights
    reliability = weights @ reliability_of(scores.values[rows], scores.prior)
    anchor, anchors_reliability = group.reference.anchor[:-1], group.reference.anchor[-1]
    carried = group.trust * min(reliability / anchors_reliability, 1)  # less text, less bias
    assumed = scores.prior + carried * (anchor - scores.prior)
    mixture = Mixture.of(scores.values[rows], assumed, weights)

    errors = group.errors(scores.widening.shares)
    pull = _PSEUDO_COUNT * errors[:2].sum() + _BIAS_PSEUDO_COUNT * errors[2] * reliability
    likeliest = mixture.likeliest(pull * assumed)
    posteriors = mixture.posteriors(likeliest)
    value = weights @ posteriors
    low, peak, high = mixture.intervals(likeliest, 1 / errors.sum())
    ends = np.array([value, np.minimum(low, value), np.maximum(high, value)])
    result = group.estimate(ends, posteriors - value, errors, pull / (pull + reliability))
    return replace(result, shrinkage=value - peak)


def _mean(group: _Group) -> Estimate:
    """Read the mean off the reference's line. Far from it, fall back on the mean prediction."""
    scores, rows, weights = group.scores, group.rows, group.weights
    anchor = NumberAnchor(*group.reference.anchor)
    centred, reliability = scores.values[rows, 0] - scores.prior[0], scores.reliability[rows]
    usual, slope = weights @ reliability, max(anchor.slope, _LEAST_SLOPE)
    level = weights @ centred / usual
    reading = anchor.mean + (level - anchor.offset) / slope
    residuals = (centred - reliability * level) / (usual * slope)

    # The variance of what one author's prediction tells of the mean: as expected, and as seen.
    noise = (anchor.noise / slope) ** 2 or anchor.deviation**2 * (1 - usual)
    expected = anchor.deviation**2 + noise / usual
    size = effective_size(weights)
    squares = size**2 * weights**2 @ residuals**2 + _PRIOR_DEGREES_OF_FREEDOM * expected
    seen = squares / (size - 1 + _PRIOR_DEGREES_OF_FREEDOM)
    errors = group.errors(scores.widening.means) * [seen, expected, *[scores.deviation**2] * 2]
    errors = np.maximum(errors, np.finfo(float).tiny)  # a number may have had one value in training

    spread = _FAR_SPREAD * max(scores.deviation, anchor.deviation)
    trust = group.trust * spread**2 / (spread**2 + errors.sum())
    value = trust * reading + (1 - trust) * (weights @ scores.fallback[rows, 0])
    margin = Z * spread * np.sqrt(1 - trust)
    ends = np.array([[value], [value - margin], [value + margin]])
    return group.estimate(ends, residuals[:, None], errors, 1 - trust)


def _misjudged(group: _Group, flagged: Array, weights: Array) -> tuple[float, float]:
    """The weight of the bots that the flag missed, and of the people whom it took for bots.

    The false-alarm rate says how many of the flagged accounts are people. The others are bots, and
    the miss rate says how many more bots there are for each of them.
    """
    miss = group.scores.detector_errors[flagged, 0]
    false_alarms = group.scores.detector_errors[group.rows, 1]
    taken = min(group.weights @ (false_alarms / (1 - false_alarms)), weights.sum())
    return (1 - taken / weights.sum()) * weights @ (miss / (1 - miss)), taken


def _room_for(part: Array, whole: Array, trait: Trait) -> float:
    """The largest share of a group with the value `whole` that could have the value `part`.

    Any more would leave the others a class with a negative share, or a mean outside the trait's
    range.
    """
    if trait.range:
        low, high = trait.range
        part, whole = (np.append(value - low, high - value) for value in (part, whole))
    return float(np.min(whole[part > 0] / part[part > 0], initial=1).clip(0))


def _without(whole: Estimate, share: float, part: Array) -> Estimate:
    """The estimate for the rest, if `share` of the accounts have the value `part`."""
    known = Estimate(part, part, part, np.empty(0, np.intp), np.empty((0, len(part))))
    return weighted_sum([(1 / (1 - share), whole), (-share / (1 - share), known)])


def plain_anchor(prior: Array, deviation: float) -> Array:
    """The anchor of authors for whom the calibration holds as it is."""
    return np.append(prior, 1 if len(prior) > 1 else deviation)


def _unit(columns: Array) -> Array:
    """Columns of length one, or of zeros."""
    return np.asarray(columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300))
