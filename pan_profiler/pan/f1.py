"""F1 as the tasks that rank by it count it, and the decisions that raise it.

The most probable class is the best answer for accuracy. F1 over unbalanced classes rewards naming
a rare class sooner, and F1 over years rewards spreading answers that a regression pulls together.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Label, Trait
from pan_profiler.pan.editions import Edition, F1Rule

_FEWEST_AUTHORS = 40
"""With fewer held-out authors, a decision would mostly fit their noise."""
_RESAMPLES = 10
"""Parameters are averaged over this many bootstrap samples, since F1 is a jagged target."""
_MOST_AUTHORS = 20_000
"""A sample of this size fixes a few parameters well enough."""
_POWERS = np.linspace(0, 1, 11)
_STEPS = sorted(np.linspace(-1, 1, 11), key=abs)
"""Corrections to a log weight. The smallest come first, so that a tie changes least."""
_SHRINKAGE_AUTHORS = 300
"""A class with this many authors gets half of the correction that its own authors suggest."""
_SPREADS = np.linspace(0.5, 1.5, 11)
_SHIFTS = sorted(np.linspace(-0.6, 0.6, 7), key=abs)
"""The spreads and shifts of the answers that are tried, in standard deviations of the truth."""
_GREATEST_SCALE = 10
"""Predictions that vary less than a tenth as much as the truth hold nothing worth stretching."""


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


def fit_decisions(
    edition: Edition | None, traits: Sequence[Trait], scores: Sequence[Array], targets: Array
) -> dict[str, dict[str, Any]]:
    """The decision for each trait that the edition scores by F1.

    `scores` are calibrated and out of fold: (authors, width) for each trait. `targets` is
    (authors, traits), with a class's index or a number, and NaN for no label.
    """
    if edition is None or (rule := edition.f1) is None:
        return {}
    decisions: dict[str, dict[str, Any]] = {}
    for trait, table, column in zip(traits, scores, targets.T, strict=True):
        known = ~np.isnan(column) & np.isfinite(table).all(axis=1)
        if trait.name not in rule.traits.values() or (trait.numeric and not rule.window):
            continue
        enough = known.sum() >= _FEWEST_AUTHORS
        if trait.numeric:
            line = _fit_line(rule, trait, table[known, 0], column[known]) if enough else (1.0, 0.0)
            decisions[trait.name] = dict(zip(("scale", "offset"), line, strict=True))
        elif enough:
            weights = _fit_weights(rule, table[known], column[known].astype(np.intp))
            decisions[trait.name] = {"weights": weights.tolist()}
    return decisions


def _resamples(authors: int) -> list[Array]:
    rng = np.random.default_rng(0)
    return list(rng.integers(authors, size=(_RESAMPLES, min(authors, _MOST_AUTHORS))))


def _fit_weights(rule: F1Rule, probabilities: Array, labels: Array) -> Array:
    """A power of each class's rarity, and then a correction for each class, shrunk by its size."""
    width = probabilities.shape[1]
    sizes = np.bincount(labels, minlength=width)
    rarity = -np.log(np.maximum(sizes, 1))
    log_scores = np.log(np.maximum(probabilities, np.finfo(float).tiny))
    trust = sizes / (sizes + _SHRINKAGE_AUTHORS)

    def fit_sample(rows: Array) -> Array:
        sample, true = log_scores[rows], labels[rows]
        members = np.bincount(true, minlength=width)

        def measure(guesses: Array) -> float:
            hits = np.bincount(true[guesses == true], minlength=width)
            misses = np.bincount(guesses, minlength=width) - hits
            return float(score(rule, Counts(hits, misses, members)))

        bias = max(np.outer(_POWERS, rarity), key=lambda b: measure((sample + b).argmax(axis=1)))
        for moved in range(width):
            rivals = sample + bias
            lead = rivals[:, moved].copy()
            rivals[:, moved] = -np.inf
            runner_up, lead = rivals.argmax(axis=1), lead - rivals.max(axis=1)
            gains = [measure(np.where(lead + step > 0, moved, runner_up)) for step in _STEPS]
            bias[moved] += trust[moved] * _STEPS[int(np.argmax(gains))]
        return np.asarray(bias)

    bias = np.mean([fit_sample(rows) for rows in _resamples(len(labels))], axis=0)
    return np.asarray(np.exp(bias - bias.min()))


def _fit_line(rule: F1Rule, trait: Trait, numbers: Array, truth: Array) -> tuple[float, float]:
    """The scale and offset that best stretch predictions away from their mean."""
    assert rule.window is not None
    values, true = np.unique(truth, return_inverse=True)
    least, greatest = np.array([rule.window(value) for value in values.tolist()]).T
    centre, deviation = numbers.mean(), truth.std()
    ratio = min(deviation / numbers.std(), _GREATEST_SCALE) if numbers.std() else 1
    lines = np.array(
        [
            (scale, centre * (1 - scale) + shift * deviation)
            for scale in np.unique([1, *np.maximum(ratio * _SPREADS, 1)])
            for shift in _SHIFTS
        ]
    )

    def fit_sample(rows: Array) -> Array:
        sample, classes = numbers[rows], true[rows]
        members = np.bincount(classes, minlength=len(values))

        def measure(line: Array) -> float:
            guesses = np.round((sample * line[0] + line[1]).clip(*trait.range or ()))
            is_hit = (least[classes] <= guesses) & (guesses <= greatest[classes])
            charged = np.searchsorted(values, guesses).clip(max=len(values) - 1)
            is_miss = ~is_hit & (values[charged] == guesses)
            hits = np.bincount(classes[is_hit], minlength=len(values))
            misses = np.bincount(charged[is_miss], minlength=len(values))
            return float(score(rule, Counts(hits, misses, members)))

        return np.asarray(max(lines, key=measure))

    scale, offset = np.mean([fit_sample(rows) for rows in _resamples(len(truth))], axis=0).tolist()
    return scale, offset
