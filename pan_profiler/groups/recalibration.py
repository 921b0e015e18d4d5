"""Calibrate a model's scores again, on labelled authors who were chosen by their class.

Such labels say nothing of any group's mix, but they show how the model errs on this kind of text.
They take the training set's place as the reference of `unlabelled.py`.
"""

from dataclasses import astuple, replace

import numpy as np

from pan_profiler._util.arrays import Array, softmax
from pan_profiler._util.penalised_regression import PenalisedRegression, Prior, combined
from pan_profiler.data import Trait
from pan_profiler.groups.unlabelled import NEAR, ModelScores, Widening

_FEWEST_IN_A_CLASS, _FEWEST_FOR_A_NUMBER = 5, 10
"""The labelled authors that a recalibration needs."""
_MOST_IN_A_CLASS = 5_000
"""More would only cost time."""
_SLOPE_SPREAD, _BIAS_SPREAD = 1.0, 3.0
"""The standard deviations of a normal prior around no recalibration. The prior matters only where
the scores separate the classes completely."""
_LEAST_PROBABILITY = 1e-9
_OFF_GENRE_WIDENING = 1.75
"""Off its genre, a model takes more of a group's topics for signs of a class. One recalibration for
all groups cannot mend that, so the bias is taken to be this many times as large."""


def obstacle(trait: Trait, true: Array, scores: Array) -> str | None:
    """Why some labelled authors cannot recalibrate a trait."""
    if not trait.numeric:
        sizes = np.bincount(true.astype(np.intp), minlength=trait.width)
        if sizes.min() >= _FEWEST_IN_A_CLASS:
            return None
        return (
            f"each class needs {_FEWEST_IN_A_CLASS} labelled authors who are not flagged, and "
            f"{trait.classes[sizes.argmin()]!r} has {sizes.min()}"
        )
    if len(true) < _FEWEST_FOR_A_NUMBER or not np.ptp(true):
        return (
            f"a number needs {_FEWEST_FOR_A_NUMBER} labelled authors who are not flagged, with "
            f"different values, and there are {len(true)}"
        )
    rises = np.ptp(scores) > 0 and np.cov(true, scores[:, 0])[0, 1] > 0
    return None if rises else "the model's predictions do not rise with the labels"


def recalibrated(scores: ModelScores, rows: Array, true: Array) -> ModelScores:
    """The scores as they would be from a model that was calibrated on the labelled authors."""
    trait = scores.trait
    if scores.distance(rows, np.ones(len(rows))) > NEAR:
        wider = _OFF_GENRE_WIDENING * np.array(astuple(scores.widening))
        scores = replace(scores, widening=Widening(*wider))
    if trait.numeric:
        slope, intercept = np.polyfit(scores.values[rows, 0], true, 1)
        values = intercept + slope * scores.values
        reliability = values[rows].var() / true.var()
        return scores.against(
            values, np.array([true.mean()]), rows, reliability=reliability, variance=true.var()
        )
    taken = np.sort(
        np.concatenate([np.flatnonzero(true == n)[:_MOST_IN_A_CLASS] for n in range(trait.width)])
    )
    goals = np.eye(trait.width)[true[taken].astype(np.intp)]
    mix, ones = goals.mean(axis=0), np.ones(len(taken))
    terms = np.log(scores.values.clip(_LEAST_PROBABILITY) / scores.prior)[:, :, None]
    prior = Prior(
        mean=np.array([1.0, *[0.0] * trait.width]),
        precision=np.diag(np.array([_SLOPE_SPREAD, *[_BIAS_SPREAD] * trait.width]) ** -2),
        lower=np.array([0.0, *[-np.inf] * trait.width]),
    )
    regression = PenalisedRegression(terms[rows[taken]], ones[:, None], goals, ones, np.log(mix))
    parameters = np.repeat(regression.solve(prior), len(terms), axis=0)
    return scores.against(softmax(combined(terms, parameters) + np.log(mix)), mix, rows[taken])
