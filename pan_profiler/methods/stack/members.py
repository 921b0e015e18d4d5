"""Which members `stack` fits, and how their out-of-fold scores weigh them in the blend."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import optimize

from pan_profiler._util.arrays import Array
from pan_profiler._util.penalised_regression import PenalisedRegression, Prior
from pan_profiler.data import Trait
from pan_profiler.methods.base import HELD_OUT_FOLDS
from pan_profiler.methods.stack.features import Scale

# The priors. With few authors to fit on, members count about equally, and corrections little.
_USUAL_WEIGHT, _WEIGHT_SPREAD, _BIAS_SPREAD = 6.0, 2.0, 0.5
_SLOPE_SPREAD = 0.5
_LEAST_SHARE, _LEAST_RESIDUAL = 1e-4, 1e-9  # keep logarithms finite


@dataclass(frozen=True)
class MemberKind:
    """A member's kernel is that of the scaled n-grams, plus a share of that of habits."""

    scale: Scale | None
    habits: float = 0
    is_correction: bool = False
    """It takes one step, which gives the difference of the classes' means. The other members lean
    on that direction too much, so its weight may be negative."""


LineUp = tuple[MemberKind, ...]
"""Members that are blended. The first gives the norm that all share."""


@dataclass(frozen=True)
class Ensemble:
    """All that depends on whether a corpus is small."""

    saturation: float
    folds: int
    ridge_share: float
    """Of the penalty that the settings give."""
    for_classes: LineUp
    for_numbers: LineUp
    habits_in_each: float
    """The share of habits in every member's kernel. With 0, they are a member of their own."""
    price_of_habits: float
    """How much they must lower an author's out-of-fold loss, since they slow prediction."""

    def line_ups(self, trait: Trait) -> list[LineUp]:
        """A trait's members without habits, and with them."""
        plain = self.for_numbers if trait.numeric else self.for_classes
        if self.habits_in_each:
            return [plain, tuple(replace(kind, habits=self.habits_in_each) for kind in plain)]
        return [plain, (*plain, MemberKind(None, habits=1))]


_ALL, _MOSTLY_WORDS, _WORDS = (0.33, 0.43, 0.24), (0.25, 0.6, 0.15), (0, 1, 0)

LARGE = Ensemble(
    saturation=1,
    folds=HELD_OUT_FOLDS,
    ridge_share=1,
    for_classes=(
        MemberKind(Scale(_ALL, by_labels=1)),
        MemberKind(Scale(_ALL)),
        MemberKind(Scale(_WORDS), is_correction=True),
    ),
    for_numbers=(MemberKind(Scale(_ALL)),),
    habits_in_each=0,
    price_of_habits=0.005,
)

SMALL = Ensemble(
    saturation=10,
    folds=10,
    ridge_share=1 / 6,
    for_classes=(MemberKind(Scale(_MOSTLY_WORDS)), MemberKind(Scale(_MOSTLY_WORDS, by_labels=0.5))),
    for_numbers=(MemberKind(Scale(_MOSTLY_WORDS)),),
    habits_in_each=0.15,
    price_of_habits=0,
)
"""A fit without a quarter of a few authors would be too unlike the whole one. Their labels are too
few to scale n-grams alone, and their held-out scores too noisy to weigh habits apart."""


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
    regression = PenalisedRegression(scores, one_knot, truth, weights, log_shares)
    (best,) = regression.solve(prior)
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
