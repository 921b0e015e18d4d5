"""How well one trait is predicted, in measures that a rare class cannot hide from.

All of a trait's measures are of one set of authors: those with both a true and a predicted value.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import mannwhitneyu

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import joined, warn
from pan_profiler.data import Trait
from pan_profiler.evaluation.measures import Outcomes, calibration_error
from pan_profiler.evaluation.significance import (
    Interval,
    correlation,
    mean_interval,
    share_interval,
)

_LEAST_PROBABILITY = 5e-7
"""A score table has six decimals, so its 0 may stand for this. It keeps the log-loss finite."""
_POOR_RECALL = 1 / 3
_FEWEST_FOR_A_WARNING = 10
"""A class with fewer authors may be missed by chance."""
_MOST_BINS, _FEWEST_IN_A_BIN = 10, 20
_MOST_POINTS = 100
"""Of a curve. More would not show, and would make a large run's page large."""


@dataclass(frozen=True)
class ClassQuality:
    """One class against the rest. A measure is None where it would divide by zero."""

    authors: int
    predicted: int
    precision: float | None
    precision_interval: Interval | None
    recall: float | None
    recall_interval: Interval | None
    f1: float
    auc: float | None


@dataclass(frozen=True)
class CategoricalQuality:
    """A trait with classes. The last four measures need probabilities."""

    authors: int
    accuracy: float
    accuracy_interval: Interval
    majority_class: str
    majority_baseline: float
    """The accuracy of always answering `majority_class`."""
    balanced_accuracy: float
    """The mean of the classes' recalls."""
    classes: dict[str, ClassQuality]
    auc: float | None
    """The mean of the classes' AUCs."""
    log_loss: float | None
    log_loss_baseline: float | None
    """The log-loss of always answering with the classes' true shares."""
    calibration_error: float | None


@dataclass(frozen=True)
class NumberQuality:
    """A number. `coverage` needs intervals."""

    authors: int
    mae: float
    mae_interval: Interval | None
    mae_baseline: float
    """The MAE of always answering the true median."""
    rmse: float
    r: float | None
    r_interval: Interval | None
    bias: float
    """The mean of the prediction minus the truth."""
    coverage: float | None
    """The share of true values within their predictions' intervals."""


Quality = CategoricalQuality | NumberQuality


def quality_of(outcomes: Outcomes, trait: Trait) -> Quality | None:
    """One trait's measures, or None if there is no author to score."""
    scored = outcomes.scored_on(trait)
    if not len(scored):
        return None
    return _of_number(scored, trait) if trait.numeric else _of_classes(scored, trait)


def qualities(outcomes: Outcomes) -> dict[str, Quality]:
    """By trait. One with no author to score is left out."""
    return {t.name: quality for t in outcomes.traits if (quality := quality_of(outcomes, t))}


def warn_if_poor(title: str, quality: Quality) -> None:
    """Warn of what a glance at accuracy or MAE would miss. `title` names the trait."""
    if quality.authors < _FEWEST_FOR_A_WARNING:
        return
    if isinstance(quality, NumberQuality):
        if 0 < quality.mae_baseline <= quality.mae:
            warn(f"{title}: always answering the median would do as well.")
        return
    if quality.accuracy <= quality.majority_baseline < 1:
        warn(f"{title}: always answering {quality.majority_class!r} would be as accurate.")
    missed = [
        f"{name!r} ({measures.recall:.0%})"
        for name, measures in quality.classes.items()
        if measures.authors >= _FEWEST_FOR_A_WARNING and (measures.recall or 0) < _POOR_RECALL
    ]
    if missed:
        warn(
            f"{title}: recall is low for {joined(missed)}. Training with --balanced finds more of "
            "a rare class, at some cost in precision."
        )


def binned_means(
    predicted: Array, observed: Array, effect: float
) -> list[tuple[float, float, Interval | None]]:
    """In bins of equal count: the mean prediction, and the mean outcome with its interval."""
    count = min(max(len(predicted) // _FEWEST_IN_A_BIN, 1), _MOST_BINS)
    # Equal predictions share a bin, or the order of the truth file would shape the curve.
    edges = np.quantile(predicted, np.arange(1, count) / count)
    bins = np.searchsorted(edges, predicted, "right")
    points = []
    for number in np.unique(bins):
        values = observed[bins == number]
        is_share = values.dtype == bool
        ends = (
            share_interval(int(values.sum()), len(values), effect)
            if is_share
            else mean_interval(values, effect)
        )
        points.append((float(predicted[bins == number].mean()), float(values.mean()), ends))
    return points


def precision_against_recall(is_member: Array, scores: Array) -> list[tuple[float, float]]:
    """A class's recall and precision as the threshold falls."""
    from sklearn.metrics import precision_recall_curve

    if not is_member.any():
        return []
    precision, recall = (x[-2::-1] for x in precision_recall_curve(is_member, scores)[:2])
    kept = np.unique(np.searchsorted(recall, np.linspace(0, 1, _MOST_POINTS + 1)[1:]))
    return list(zip(recall[kept].tolist(), precision[kept].tolist(), strict=True))


def _of_classes(outcomes: Outcomes, trait: Trait) -> CategoricalQuality:
    true, predicted = outcomes.arrays(trait)
    scores, effect = outcomes.score_matrix(trait), outcomes.design_effect
    classes = {
        name: _of_class(true == place, predicted == place, _auc(true, scores, place), effect)
        for place, name in enumerate(outcomes.classes(trait))
        if np.any(true == place) or np.any(predicted == place)
    }
    authors, hits = len(true), int(np.sum(true == predicted))
    majority = max(classes, key=lambda name: classes[name].authors)
    areas = [measures.auc for measures in classes.values() if measures.auc is not None]
    log_loss = baseline = miscalibration = None
    if scores is not None:
        true = true.astype(np.intp)
        of_truth = scores[np.arange(authors), true]
        log_loss = float(np.log(1 / of_truth.clip(_LEAST_PROBABILITY)).mean())
        baseline = float(np.log(authors / np.bincount(true)[true]).mean())
        miscalibration = calibration_error(scores.max(axis=1), scores.argmax(axis=1) == true)
    return CategoricalQuality(
        authors,
        hits / authors,
        share_interval(hits, authors, effect),
        majority,
        classes[majority].authors / authors,
        float(np.mean([c.recall for c in classes.values() if c.recall is not None])),
        classes,
        float(np.mean(areas)) if areas else None,
        log_loss,
        baseline,
        miscalibration,
    )


def _auc(true: Array, scores: Array | None, place: int) -> float | None:
    """From Mann and Whitney's U, which in thousands of groups is quicker than from a curve."""
    is_member = true == place
    if scores is None or is_member.all() or not is_member.any():
        return None
    members, others = scores[is_member, place], scores[~is_member, place]
    wins = mannwhitneyu(members, others, method="asymptotic").statistic
    return float(wins / (len(members) * len(others)))


def _of_class(
    is_true: Array, is_predicted: Array, auc: float | None, effect: float
) -> ClassQuality:
    authors, predicted = int(is_true.sum()), int(is_predicted.sum())
    hits = int((is_true & is_predicted).sum())
    return ClassQuality(
        authors,
        predicted,
        hits / predicted if predicted else None,
        share_interval(hits, predicted, effect) if predicted else None,
        hits / authors if authors else None,
        share_interval(hits, authors, effect) if authors else None,
        2 * hits / (authors + predicted),
        auc,
    )


def _of_number(outcomes: Outcomes, trait: Trait) -> NumberQuality:
    true, predicted = outcomes.arrays(trait)
    errors = predicted - true
    around_mae = mean_interval(np.abs(errors), outcomes.design_effect)
    ends = outcomes.score_matrix(trait)
    return NumberQuality(
        len(true),
        float(np.abs(errors).mean()),
        (max(around_mae[0], 0.0), around_mae[1]) if around_mae else None,
        float(np.abs(true - np.median(true)).mean()),
        float(np.sqrt(np.mean(errors**2))),
        *correlation(true, predicted, outcomes.design_effect),
        float(errors.mean()),
        None if ends is None else float(np.mean((ends[:, 0] <= true) & (true <= ends[:, 1]))),
    )
