"""F1 as the tasks that rank by it count it. Scoring a run and deciding for the measure share it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Label, Trait
from pan_profiler.pan.editions import F1Rule


class Counts(NamedTuple):
    """What F1 is made of. The last axis of each is the classes."""

    hits: Array
    """Credited to the true class."""
    misses: Array
    """Charged to the predicted class."""
    members: Array
    """The true authors."""


def classes(
    rule: F1Rule, truth: Iterable[Label | None], predicted: Iterable[Label | None]
) -> list[Label]:
    """The labels that count as classes. Each true value of a number is one."""
    labels = {*truth, *(predicted if rule.average == "macro" else ())}
    return sorted((label for label in labels if label is not None), key=str)


def author_counts(
    rule: F1Rule,
    trait: Trait,
    counted: Sequence[Label],
    truth: Sequence[Label | None],
    predicted: Sequence[Label | None],
) -> Counts:
    """What each author adds to the counts of the `counted` classes: (authors, classes)."""
    column = {label: number for number, label in enumerate(counted)}
    counts = Counts(*np.zeros((3, len(truth), len(counted)), dtype=bool))
    for row, (true, guess) in enumerate(zip(truth, predicted, strict=True)):
        if true is None:
            continue
        counts.members[row, column[true]] = True
        if guess is None:
            continue
        if trait.numeric and rule.window:
            least, greatest = rule.window(float(true))
            is_hit = least <= float(guess) <= greatest
        else:
            is_hit = guess == true
        if is_hit:
            counts.hits[row, column[true]] = True
        elif guess in column:
            counts.misses[row, column[guess]] = True
    return counts


def score(rule: F1Rule, counts: Counts) -> Array:
    """One trait's F1, from 0 to 1, from counts summed over authors. Leading axes are kept."""
    hits, misses, members = counts
    if rule.average == "macro":
        sizes = hits + misses + members
        return _ratio(_ratio(2 * hits, sizes).sum(axis=-1), (sizes > 0).sum(axis=-1))
    true_classes = (members > 0).sum(axis=-1)
    precision = _ratio(_ratio(hits, hits + misses).sum(axis=-1), true_classes)
    recall = _ratio(_ratio(hits, members).sum(axis=-1), true_classes)
    return _ratio(2 * precision * recall, precision + recall)


def official_scores(rule: F1Rule, counts: Mapping[str, Counts]) -> dict[str, Array]:
    """The measures under their official keys, from the summed counts of each trait at hand."""
    scores = {
        key: rule.scale * score(rule, counts[name])
        for key, name in rule.traits.items()
        if name in counts
    }
    if not (rule.overall and scores):
        return scores
    with np.errstate(divide="ignore"):  # a trait with no hit makes the harmonic mean 0
        overall = len(scores) / np.sum([1 / value for value in scores.values()], axis=0)
    return {rule.overall: overall, **scores}


def _ratio(numerator: Array, denominator: Array) -> Array:
    """Zero where the denominator is."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))
