"""From scores to labels, for the measure that a task ranks by.

The most probable class is the best answer for accuracy. F1 over unbalanced classes rewards naming
a rare class sooner, and F1 over years rewards spreading answers that a regression pulls together.
Whatever the measure, an author's labels must agree with each other.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Label, Trait
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.combinations import impossible_pairs, likeliest_possible
from pan_profiler.pan import f1
from pan_profiler.pan.editions import Edition, F1Rule

Decisions = dict[str, dict[str, Any]]
"""By trait, as JSON: a number's `scale` and `offset`, or `weights` for its classes, and what it
`excludes`: triples of one of its classes, another trait, and a class of that."""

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
"""The answers' standard deviation and the move of their mean, in those of the true values."""
_GREATEST_SCALE = 10
"""Predictions that vary less than a tenth as much as the truth hold nothing worth stretching."""


def fit_decisions(
    edition: Edition | None, traits: Sequence[Trait], scores: Sequence[Array], targets: Array
) -> Decisions:
    """The decision for each trait that the edition scores by F1.

    `scores` are calibrated and out of fold: (authors, width) for each trait. `targets` is
    (authors, traits), with a class's index or a number, and NaN for no label.
    """
    if edition is None or (rule := edition.f1) is None:
        return {}
    decisions: Decisions = {}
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


def with_exclusions(decisions: Decisions, data: TrainingSet) -> Decisions:
    """`decisions`, and the pairs of classes that the training labels rule out."""
    decisions = {name: dict(decision) for name, decision in decisions.items()}
    for first, one, second, other in impossible_pairs(data):
        trait, rival = data.traits[first], data.traits[second]
        excluded = decisions.setdefault(trait.name, {}).setdefault("excludes", [])
        excluded.append([trait.classes[one], rival.name, rival.classes[other]])
    return decisions


def decide(
    decisions: Decisions, traits: Sequence[Trait], scores: Sequence[Array]
) -> list[list[Label]]:
    """Each trait's label for each author, from its scores, which are (authors, width).

    With no decision for a trait, it is the most probable class, or the number as it is.
    """
    own = [decisions.get(trait.name, {}) for trait in traits]
    places = {trait.name: place for place, trait in enumerate(traits)}
    pairs = [
        (place, trait.classes.index(one), places[name], traits[places[name]].classes.index(other))
        for place, trait in enumerate(traits)
        for one, name, other in own[place].get("excludes", ())
    ]
    weighted = [table * own[place].get("weights", 1) for place, table in enumerate(scores)]
    chosen = likeliest_possible(weighted, pairs).tolist()
    return [
        _numbers(decision, trait, table) if trait.numeric else [trait.classes[i] for i in indices]
        for decision, trait, table, indices in zip(own, traits, scores, chosen, strict=True)
    ]


def _numbers(decision: dict[str, Any], trait: Trait, table: Array) -> list[Label]:
    numbers = table[:, 0]
    if decision:
        numbers = _whole(numbers * decision["scale"] + decision["offset"], trait)
    return list(numbers.tolist())


def _whole(numbers: Array, trait: Trait) -> Array:
    assert trait.range is not None
    return np.asarray(np.round(numbers.clip(*trait.range)))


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
            return float(f1.score(rule, f1.Counts(hits, misses, members)))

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
            guesses = _whole(sample * line[0] + line[1], trait)
            is_hit = (least[classes] <= guesses) & (guesses <= greatest[classes])
            charged = np.searchsorted(values, guesses).clip(max=len(values) - 1)
            is_miss = ~is_hit & (values[charged] == guesses)
            hits = np.bincount(classes[is_hit], minlength=len(values))
            misses = np.bincount(charged[is_miss], minlength=len(values))
            return float(f1.score(rule, f1.Counts(hits, misses, members)))

        return np.asarray(max(lines, key=measure))

    scale, offset = np.mean([fit_sample(rows) for rows in _resamples(len(truth))], axis=0).tolist()
    return scale, offset
