"""Turn methods' raw scores into probabilities and numbers that hold at every amount of text.

A trait's output is a weighted sum of terms, two for each method, plus a bias. The weights and the
biases are given at a few amounts of text, the knots, and are interpolated between them. A single
method is treated as a blend of one.

They are fitted on truncated samples of held-out authors: each author as they would be, had they
written less. The fit's prior keeps the scores as they are, so a small corpus changes them little.
`docs/calibration.md` has the figures.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, count
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array, softmax
from pan_profiler._util.penalised_regression import PenalisedRegression, Prior, combined
from pan_profiler.data import Texts
from pan_profiler.methods.base import Scores
from pan_profiler.methods.training_set import TrainingSet

INTERVAL_ENDS = (0.1, 0.9)
"""The quantiles that bound a number's 80% interval."""
_NORMAL_ENDS = np.array([-1.2816, 1.2816])
"""The same quantiles of the standard normal distribution."""

_LEAST_PROBABILITY = 1e-8
"""A forest can give a class a probability of zero, whose logarithm would decide a blend."""
_KNOT_RATIO = 3
"""From one knot to the next, the amount of text grows about this many times."""
_KNOT_QUANTILES = (0.01, 0.99)
_SATURATION = 1.5
"""The size at which a member's second term levels off. Sizes from 1 to 2 fit about as well."""

_SHORT_BUDGETS = (1, 1, 1, 80, 250, 250)
"""The characters of an author's short samples, where 1 gives a single text. Short samples are noisy
and cheap, so several are drawn."""
_FIRST_LONG_BUDGET, _BUDGET_STEP = 900, 3.3
_NEARLY_WHOLE = 0.6
"""A sample with more than this share of an author's text adds nothing to the whole author."""
_SHORT_POST = 280
"""A text that overruns a sample's budget by more characters than this is cut to a passage."""
_PASSAGE = (40, 200)
"""The least length of such a passage is drawn from this range."""

_LONGEST_SPREADS, _STEP_SPREADS = (0.2, 0.1), (0.35, 0.35)
"""The prior's standard deviations, for a weight and a bias: at the last knot, and between knots.
Methods are trained on whole authors, so they are trusted most at the last knot."""
_FEW_AUTHORS, _SHORTEST_SHARE = 500, 0.05
"""With fewer authors than this, a truncated sample is used only if it is as short as this share of
the real authors. Someone who wrote little is unlike someone who was cut short, and in a small
corpus the truncated samples would outvote them."""
_LEAST_WEIGHT = 0.01
"""A member keeps this share of its prior weight at least. One that does worse than guessing was
unlucky, so its scores are not reversed."""
_MOST_PARAMETERS = 400
"""A trait with very many classes gets fewer knots, since the fit's cost grows with the square of
the number of parameters."""
_LEVEL_QUANTILES = (0.05, 0.35, 0.65, 0.95)
"""Intervals are fitted at these quantiles of the predictions, since errors differ with the
prediction: a teenager's age is told better than an adult's."""
_PRIOR_SPREAD_SAMPLES, _PRIOR_QUANTILE_SAMPLES = 1, 20
"""The prior says that errors are as wide as the trait itself, and that they are normal. The two
assumptions count as this many samples."""
_SPREAD_ROUNDS = 8
"""Each round takes out more of what a knot's spread borrows from its neighbours' samples."""


def characters_of(texts: Texts) -> int:
    """An author's amount of text. A repeated text tells nothing new, so it counts once."""
    return sum(map(len, set(texts)))


@dataclass(frozen=True)
class RawScores:
    """Some authors' scores by each member of a predictor, before its calibration."""

    members: Sequence[Scores]
    characters: Array
    """(authors,): each one's amount of text."""
    log_likelihoods: Array | None = None
    """(authors, corpora + 1): the log-likelihood of each author's text in each training corpus and
    in other text. With None, every author is taken to write like the training authors."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The authors of all `parts`, in order."""
        members = [
            [np.vstack(tables) for tables in zip(*member, strict=True)]
            for member in zip(*(part.members for part in parts), strict=True)
        ]
        measured = [part.log_likelihoods for part in parts if part.log_likelihoods is not None]
        log_likelihoods = np.vstack(measured) if measured else None
        return cls(members, np.concatenate([part.characters for part in parts]), log_likelihoods)

    def take(self, rows: Array) -> Self:
        """Some of the authors."""
        members = [[table[rows] for table in member] for member in self.members]
        log_likelihoods = None if self.log_likelihoods is None else self.log_likelihoods[rows]
        return type(self)(members, self.characters[rows], log_likelihoods)

    def in_distribution(self) -> Self:
        """The same scores, as if each author wrote like the training authors."""
        return replace(self, log_likelihoods=None)

    def of_trait(self, number: int) -> Array:
        """(authors, classes, members), where a number counts as one class."""
        return np.stack([member[number] for member in self.members], axis=-1)


@dataclass(frozen=True)
class TruncatedSamples:
    """Scored samples of training authors, in the order of their rows, each whole one first."""

    rows: Array
    raw: RawScores

    @property
    def is_whole(self) -> Array:
        """Which samples have all of their author's text."""
        return np.asarray(np.diff(self.rows, prepend=-1) != 0)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The samples of all `parts`, which have different authors."""
        rows = np.concatenate([part.rows for part in parts])
        order = np.argsort(rows, kind="stable")
        return cls(rows[order], RawScores.joined([part.raw for part in parts]).take(order))

    def among(self, rows: Array) -> Self:
        """The samples of some of the authors."""
        return self.take(np.flatnonzero(np.isin(self.rows, rows)))

    def take(self, kept: Array) -> Self:
        """Some of the samples, by their places."""
        return replace(self, rows=self.rows[kept], raw=self.raw.take(kept))


def truncations(texts: Texts, rng: random.Random) -> Iterator[Texts]:
    """The whole author, then random parts of rising size."""
    yield texts
    longer = (int(_FIRST_LONG_BUDGET * _BUDGET_STEP**power) for power in count())
    limit = _NEARLY_WHOLE * sum(map(len, texts))
    for step in chain(_SHORT_BUDGETS, longer):
        # Scattered around its step, so that no length lies between the samples.
        budget = step if step == 1 else round(step * _BUDGET_STEP ** rng.uniform(-0.5, 0.5))
        if budget > limit:
            return
        if (sample := _truncated(texts, budget, rng)) != list(texts):
            yield sample


def _truncated(texts: Texts, budget: int, rng: random.Random) -> list[str]:
    taken: dict[int, str] = {}
    while budget > 0:
        if (place := rng.randrange(len(texts))) not in taken:
            text = texts[place]
            if len(text) > budget + _SHORT_POST:
                taken[place] = _passage(text, max(budget, rng.randint(*_PASSAGE)), rng)
                break
            taken[place] = text
            budget -= len(text)
    return [taken[place] for place in sorted(taken)]


def _passage(text: str, length: int, rng: random.Random) -> str:
    """A random stretch of a text, less the broken words at its ends."""
    start = rng.randrange(len(text) - length + 1)
    stretch = text[start : start + length]
    return " ".join(stretch.split(" ")[1:-1]).strip() or stretch


def interpolation_weights(values: Array, knots: Array) -> Array:
    """(values, knots): the weights of linear interpolation, which is flat beyond the ends."""
    return np.column_stack([np.interp(values, knots, unit) for unit in np.eye(len(knots))])


def log_amount(characters: Array) -> Array:
    """Amounts of text on the logarithmic scale on which the knots lie."""
    return np.asarray(np.log1p(characters))


def knots_over(amounts: Array, most: int = 100) -> Array:
    """Knots that span nearly all of some values of `log_amount`."""
    if not len(amounts):
        return np.zeros(1)
    shortest, longest = np.quantile(amounts, _KNOT_QUANTILES)
    wanted = 1 + round((longest - shortest) / np.log(_KNOT_RATIO))
    return np.linspace(shortest, longest, max(min(wanted, most), 1))


def means_at_knots(values: Array, weights: Array, pseudo_count: float) -> Array:
    """The weighted mean of `values` at each knot, drawn towards zero by `pseudo_count` samples.

    `weights` are (samples, knots).
    """
    return np.asarray(np.tensordot((weights / (weights.sum(axis=0) + pseudo_count)).T, values, 1))


def evidence_in(scores: Array, centre: Array, deviation: Array) -> Array:
    """How far scores are from `centre`: in log-odds, or for a number in standard deviations."""
    if len(centre) == 1:
        return np.asarray((scores - centre) / deviation)
    log_ratios = np.log(scores.clip(_LEAST_PROBABILITY) / centre[:, None])
    return np.asarray(log_ratios - log_ratios.mean(axis=1, keepdims=True))


def terms_of(evidence: Array, usual_evidence: Array) -> Array:
    """(authors, classes, terms): each member's evidence, and then the same, levelled off.

    In a short text, one place name can give a huge score, while many weak signs give too little.
    No single temperature suits both.
    """
    unusual = evidence - usual_evidence
    sizes = np.linalg.norm(unusual, axis=1, keepdims=True)
    return np.concatenate([evidence, unusual / np.hypot(1, sizes / _SATURATION)], axis=-1)


@dataclass(frozen=True)
class TraitCalibration:
    """The calibration of one trait. Every field is an array, and is saved under its name."""

    knots: Array
    parameters: Array
    """(knots, terms + classes): each term's weight, then each class's bias."""
    usual_evidence: Array
    """(knots, classes, members): the mean over the training authors."""
    centre: Array
    """(classes,): the members' scores where they know nothing."""
    deviation: Array
    """(1,): a number's standard deviation among the training authors."""
    spreads: Array
    """(knots,): a number's residual standard deviation."""
    levels: Array
    """The predictions at which `margins` are given."""
    margins: Array
    """(knots, levels, 2): what to add to a number, for the two ends of its interval."""

    def apply(self, scores: Array, characters: Array, prior: Array) -> Array:
        """(authors, classes), from the members' scores as (authors, classes, members)."""
        by_length = interpolation_weights(log_amount(characters), self.knots)
        evidence = evidence_in(scores, self.centre, self.deviation)
        terms = terms_of(evidence, np.tensordot(by_length, self.usual_evidence, 1))
        outputs = combined(terms, by_length @ self.parameters)
        if len(prior) == 1:
            return np.asarray(prior + outputs * self.deviation)
        return softmax(np.log(prior) + outputs)

    def spread(self, characters: Array) -> Array:
        """A number's residual standard deviation. With no text, it is the training set's."""
        spreads = np.interp(log_amount(characters), self.knots, self.spreads)
        return np.where(characters > 0, spreads, self.deviation)

    def margins_of(self, numbers: Array, characters: Array) -> Array:
        """(authors, 2): from each calibrated number to the ends of its interval."""
        by_length = interpolation_weights(log_amount(characters), self.knots)
        by_level = interpolation_weights(numbers, self.levels)
        margins = np.einsum("ak,al,kle->ae", by_length, by_level, self.margins)
        margins[characters == 0] = normal_margins(self.deviation)
        return np.asarray(margins)


def normal_margins(spreads: Array) -> Array:
    """(spreads, 2): the margins of an interval, if errors are normal."""
    return np.asarray(spreads[:, None] * _NORMAL_ENDS)


Calibration = Sequence[TraitCalibration]
"""A model has one calibration for each of its traits."""


def calibration_arrays(calibration: Calibration) -> dict[str, Array]:
    """The arrays that a calibration is saved as."""
    return {
        f"{number}.{name}": array
        for number, trait in enumerate(calibration)
        for name, array in vars(trait).items()
    }


def read_calibration(arrays: Mapping[str, Array], trait_count: int) -> Calibration:
    """The inverse of `calibration_arrays`."""
    return [
        TraitCalibration(*(arrays[f"{number}.{item.name}"] for item in fields(TraitCalibration)))
        for number in range(trait_count)
    ]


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
    regression = PenalisedRegression(terms, by_length, goals, weights, log_prior)
    parameters = regression.solve(_prior(len(knots), members, trait.width))
    unused = [np.empty(0)] * 3
    fitted = TraitCalibration(knots, parameters, usual, centre, deviation, *unused)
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
