"""From one predictor's scores of one trait to an estimate for each group of authors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Trait
from pan_profiler.groups import means, recalibration
from pan_profiler.groups import share_estimates as shares
from pan_profiler.groups.estimates import DRAWS, Estimate, pooled
from pan_profiler.model.calibration import RawScores
from pan_profiler.model.predictor import Predictor

FEWEST_IN_A_CLASS, FEWEST_FOR_A_NUMBER = 5, 10
"""Labelled authors. With fewer, a bootstrap of them would understate the correction's error."""
_LEAST_PROBABILITY = 1e-9
"""No one author may rule a class out."""


class TooFewLabelsError(ValueError):
    """The labelled authors cannot recalibrate a trait. The message says why."""


@dataclass(frozen=True)
class TraitScores:
    """Some authors' scores for one of a predictor's traits."""

    predictor: Predictor
    raw: RawScores
    number: int

    @property
    def trait(self) -> Trait:
        """The trait that is scored."""
        return self.predictor.traits[self.number]

    def best(self) -> Array:
        """(authors, scores), as `predict` gives them."""
        return self.predictor.calibrated(self.raw)[self.number]

    def redrawn(self, rows: Array) -> Array:
        """(DRAWS, rows, scores), under other calibrations that the training set allows."""
        raw = self.raw.take(rows)
        generators = map(np.random.default_rng, range(DRAWS))
        return np.array([self.predictor.calibrated(raw, rng)[self.number] for rng in generators])


def estimate_trait(
    scores: TraitScores,
    groups: Sequence[Array],
    rng: np.random.Generator,
    true: Array | None = None,
) -> Iterator[Estimate]:
    """An estimate for each group, which is the rows of one author or more.

    `true` holds each author's class index or number, and NaN where it is unknown. The labelled
    authors then recalibrate the scores, and count in their groups by their labels. If they are too
    few, a `TooFewLabelsError` is raised at once.
    """
    is_known = np.zeros(len(scores.raw.characters), bool) if true is None else ~np.isnan(true)
    unknown = [rows[~is_known[rows]] for rows in groups]
    estimate = _means if scores.trait.numeric else _shares
    estimates = estimate(scores, [rows for rows in unknown if len(rows)], rng, true)

    def of_group(rows: Array) -> Estimate:
        known = rows[is_known[rows]]
        parts = [next(estimates)] if len(known) < len(rows) else []
        if true is not None and len(known):
            parts.append(
                means.known_mean(true[known], float(np.nanvar(true)), rng)
                if scores.trait.numeric
                else shares.known_shares(true[known], scores.trait.width, rng)
            )
        return pooled(parts, rng)

    return map(of_group, groups)


def _shares(
    scores: TraitScores, groups: Sequence[Array], rng: np.random.Generator, true: Array | None
) -> Iterator[Estimate]:
    prior = np.array(scores.predictor.priors[scores.number])

    def likelihoods_of(probabilities: Array) -> Array:
        return np.asarray(np.maximum(probabilities, _LEAST_PROBABILITY) / prior)

    likelihoods = likelihoods_of(scores.best())
    if true is None:
        return shares.estimate_shares(
            likelihoods, lambda rows: likelihoods_of(scores.redrawn(rows)), groups, rng
        )
    known = np.flatnonzero(~np.isnan(true))
    sizes = np.bincount(true[known].astype(np.intp), minlength=scores.trait.width)
    if sizes.min() < FEWEST_IN_A_CLASS:
        raise TooFewLabelsError(
            f"each class needs {FEWEST_IN_A_CLASS} labelled authors who are not flagged, and "
            f"{scores.trait.classes[sizes.argmin()]!r} has {sizes.min()}"
        )
    corrected, redraw = recalibration.recalibrated(likelihoods, known, true[known], rng)
    return shares.estimate_shares(corrected, redraw, groups, rng)


def _means(
    scores: TraitScores, groups: Sequence[Array], rng: np.random.Generator, true: Array | None
) -> Iterator[Estimate]:
    predictor, characters = scores.predictor, scores.raw.characters
    if predictor.calibration:
        variance = float(predictor.spread(scores.number, np.zeros(1))[0] ** 2)
        reliability = 1 - predictor.spread(scores.number, characters) ** 2 / (variance or 1)
    else:  # nothing is known of the shrinkage, and of the spread only the range
        variance = float(np.ptp(scores.trait.range or 0) ** 2 / 12)
        reliability = np.ones(len(characters))
    (mean,) = predictor.priors[scores.number]
    readings = means.unshrunk(scores.best()[:, 0], scores.redrawn, mean, variance, reliability)
    if true is None:
        return means.estimate_means(readings, groups, rng)
    known = np.flatnonzero(~np.isnan(true))
    if len(known) < FEWEST_FOR_A_NUMBER or not np.ptp(true[known]):
        raise TooFewLabelsError(
            f"a number needs {FEWEST_FOR_A_NUMBER} labelled authors who are not flagged, with "
            f"different values, and there are {len(known)}"
        )
    corrected = means.recalibrated(readings, known, true[known], rng)
    if corrected is None:
        raise TooFewLabelsError("the model's predictions do not rise with the labels")
    return means.estimate_means(corrected, groups, rng)
