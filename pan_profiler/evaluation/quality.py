"""How well one trait is predicted, in measures that a rare class cannot hide from."""

from dataclasses import dataclass

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.evaluation import intervals
from pan_profiler.evaluation.answers import Answers
from pan_profiler.evaluation.intervals import Interval
from pan_profiler.evaluation.measures import calibration_error

_LEAST_PROBABILITY = 5e-7
"""A score table has six decimals, so its 0 may stand for this. It keeps the log-loss finite."""
_POOR_RECALL = 1 / 3
_FEWEST_FOR_A_REMARK = 10
"""A class with fewer authors may be missed by chance."""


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
class ClassesQuality:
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
    """A number, over the authors who have both a true and a predicted value."""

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


Quality = ClassesQuality | NumberQuality


def qualities(answers: list[Answers], rows: Array | None = None) -> dict[str, Quality]:
    """By trait, among all authors or those in `rows`. A trait with none to score is left out."""
    by_trait: dict[str, Quality] = {}
    for whole in answers:
        scored = (whole if rows is None else whole.take(rows)).labelled()
        scored = scored.take(~np.isnan(scored.predicted))
        if len(scored.true):
            measure = _of_number if scored.trait.numeric else _of_classes
            by_trait[scored.trait.name] = measure(scored)
    return by_trait


def remarks(by_trait: dict[str, Quality]) -> list[str]:
    """Sentences on what a glance at accuracy or MAE would miss."""
    sentences = []
    for trait, quality in by_trait.items():
        if quality.authors < _FEWEST_FOR_A_REMARK:
            continue
        if isinstance(quality, NumberQuality):
            if quality.mae >= quality.mae_baseline:
                sentences.append(f"{trait}: always answering the median would do as well.")
            continue
        if quality.accuracy <= quality.majority_baseline < 1:
            sentences.append(
                f"{trait}: always answering {quality.majority_class!r} would be as accurate."
            )
        missed = [
            f"{name!r} ({measures.recall:.0%})"
            for name, measures in quality.classes.items()
            if measures.authors >= _FEWEST_FOR_A_REMARK and (measures.recall or 0) < _POOR_RECALL
        ]
        if missed:
            sentences.append(
                f"{trait}: recall is low for {', '.join(missed)}. Training with --balanced finds "
                "more of a rare class, at some cost in precision."
            )
    return sentences


def area_under_roc(scores: Array, is_member: Array) -> float | None:
    """The chance that a member scores above a non-member, with a tie counting half."""
    members, others = scores[is_member], np.sort(scores[~is_member])
    if not len(members) or not len(others):
        return None
    below = np.searchsorted(others, members, "left") + np.searchsorted(others, members, "right")
    return float(below.mean() / (2 * len(others)))


def _of_classes(answers: Answers) -> ClassesQuality:
    names, scored = answers.trait.classes, answers.with_scores()
    classes = {
        name: _of_class(
            answers.true == number,
            answers.predicted == number,
            area_under_roc(scored.scores[:, number], scored.true == number),
        )
        for number, name in enumerate(names)
        if np.any(answers.true == number) or np.any(answers.predicted == number)
    }
    authors, accuracy = len(answers.true), float(np.mean(answers.true == answers.predicted))
    majority = max(classes, key=lambda name: classes[name].authors)
    areas = [measures.auc for measures in classes.values() if measures.auc is not None]
    log_loss = baseline = miscalibration = None
    if len(true := scored.true.astype(np.intp)):
        of_truth = scored.scores[np.arange(len(true)), true]
        log_loss = float(np.log(1 / of_truth.clip(_LEAST_PROBABILITY)).mean())
        baseline = float(np.log(len(true) / np.bincount(true)[true]).mean())
        miscalibration = calibration_error(
            scored.scores.max(axis=1), scored.scores.argmax(axis=1) == true
        )
    return ClassesQuality(
        authors,
        accuracy,
        intervals.of_share(accuracy, authors),
        majority,
        classes[majority].authors / authors,
        float(np.mean([c.recall for c in classes.values() if c.recall is not None])),
        classes,
        float(np.mean(areas)) if areas else None,
        log_loss,
        baseline,
        miscalibration,
    )


def _of_class(is_true: Array, is_predicted: Array, auc: float | None) -> ClassQuality:
    authors, predicted = int(is_true.sum()), int(is_predicted.sum())
    hits = int((is_true & is_predicted).sum())
    return ClassQuality(
        authors,
        predicted,
        hits / predicted if predicted else None,
        intervals.of_share(hits / predicted, predicted) if predicted else None,
        hits / authors if authors else None,
        intervals.of_share(hits / authors, authors) if authors else None,
        2 * hits / (authors + predicted),
        auc,
    )


def _of_number(answers: Answers) -> NumberQuality:
    true, errors = answers.true, answers.predicted - answers.true
    varies = np.ptp(true) > 0 and np.ptp(answers.predicted) > 0
    r = float(np.corrcoef(true, answers.predicted)[0, 1]) if varies else None
    around_mae = intervals.of_mean(np.abs(errors))
    bounded = answers.with_scores()
    held = (bounded.scores[:, 0] <= bounded.true) & (bounded.true <= bounded.scores[:, 1])
    return NumberQuality(
        len(true),
        float(np.abs(errors).mean()),
        (max(around_mae[0], 0.0), around_mae[1]) if around_mae else None,
        float(np.abs(true - np.median(true)).mean()),
        float(np.sqrt(np.mean(errors**2))),
        r,
        None if r is None else intervals.of_correlation(r, len(true)),
        float(errors.mean()),
        float(held.mean()) if len(held) else None,
    )
