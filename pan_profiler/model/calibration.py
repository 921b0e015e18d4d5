"""From methods' raw scores to probabilities and numbers that hold at every amount of text.

A trait's output is a weighted sum of terms, two for each member, plus a bias. Weights and biases
are given at a few amounts of text, the knots, and interpolated between them. One method is a blend
of one member. `training/calibrating.py` does the fitting, and `docs/calibration.md` explains it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array, softmax
from pan_profiler._util.penalised_regression import combined
from pan_profiler.data import Texts
from pan_profiler.methods.base import Scores

_LEAST_PROBABILITY = 1e-8
"""A forest can give a class no chance at all, and the logarithm of that would decide a blend."""
_KNOT_RATIO = 3
"""From one knot to the next, the amount of text grows about this many times."""
_KNOT_QUANTILES = (0.01, 0.99)
_SATURATION = 1.5
"""The size at which a member's second term levels off. From 1 to 2 all fit about as well."""


def characters_of(texts: Texts) -> int:
    """An author's amount of text. A repeated text tells nothing new, so it counts once."""
    return sum(map(len, set(texts)))


@dataclass(frozen=True)
class RawScores:
    """Some authors' scores by each member of a predictor, before its calibration."""

    members: Sequence[Scores]
    characters: Array
    """(authors,): each one's amount of text."""
    origins: Array | None = None
    """What `Familiarity.origins` gives. With None, all are taken for familiar."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The authors of all `parts`, in order."""
        members = [
            [np.vstack(tables) for tables in zip(*member, strict=True)]
            for member in zip(*(part.members for part in parts), strict=True)
        ]
        measured = [part.origins for part in parts if part.origins is not None]
        origins = np.vstack(measured) if measured else None
        return cls(members, np.concatenate([part.characters for part in parts]), origins)

    def take(self, rows: Array) -> Self:
        """Some of the authors."""
        members = [[table[rows] for table in member] for member in self.members]
        origins = None if self.origins is None else self.origins[rows]
        return type(self)(members, self.characters[rows], origins)

    def as_familiar(self) -> Self:
        """The same scores, as if each author wrote like the training authors."""
        return replace(self, origins=None)

    def of_trait(self, number: int) -> Array:
        """(authors, classes, members), where a number counts as one class."""
        return np.stack([member[number] for member in self.members], axis=-1)


def interpolation_weights(values: Array, knots: Array) -> Array:
    """(values, knots): the weights of linear interpolation, which is flat beyond the ends."""
    return np.column_stack([np.interp(values, knots, unit) for unit in np.eye(len(knots))])


def log_amount(characters: Array) -> Array:
    """The scale on which knots lie."""
    return np.asarray(np.log1p(characters))


def knots_over(amounts: Array, most: int = 100) -> Array:
    """Knots that span nearly all of some values of `log_amount`."""
    if not len(amounts):
        return np.zeros(1)
    shortest, longest = np.quantile(amounts, _KNOT_QUANTILES)
    count = 1 + round((longest - shortest) / np.log(_KNOT_RATIO))
    return np.linspace(shortest, longest, max(min(count, most), 1))


def means_at_knots(values: Array, weights: Array, pseudo_count: float) -> Array:
    """Means by `weights`, which are (samples, knots), with `pseudo_count` more zeros."""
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
    covariance_root: Array
    """Times standard normal noise, it gives the parameters' error."""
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

    def apply(
        self, scores: Array, characters: Array, prior: Array, rng: np.random.Generator | None = None
    ) -> Array:
        """(authors, classes), from the members' scores as (authors, classes, members).

        With `rng`, it is under one draw of the parameters' error.
        """
        parameters, by_length = (
            self.parameters,
            interpolation_weights(log_amount(characters), self.knots),
        )
        if rng is not None:
            error = self.covariance_root @ rng.standard_normal(parameters.size)
            parameters = parameters + error.reshape(parameters.shape)
        evidence = evidence_in(scores, self.centre, self.deviation)
        terms = terms_of(evidence, np.tensordot(by_length, self.usual_evidence, 1))
        outputs = combined(terms, by_length @ parameters)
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


INTERVAL_ENDS = (0.1, 0.9)
"""The quantiles that bound a number's 80% interval."""
_NORMAL_ENDS = np.array([-1.2816, 1.2816])


def normal_margins(spreads: Array) -> Array:
    """(spreads, 2): the margins of an interval, if errors are normal."""
    return np.asarray(spreads[:, None] * _NORMAL_ENDS)


Calibration = Sequence[TraitCalibration]
"""One for each trait."""


def calibration_arrays(calibration: Calibration) -> dict[str, Array]:
    """What gets saved."""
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
