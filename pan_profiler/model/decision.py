"""From scores to labels, so that an author's labels agree with each other.

A label is the most probable class, unless training has fitted weights for a task that ranks by F1
or has found the pair of classes impossible. A pair is impossible if no training author has it,
though so many have each class that this cannot be chance. A pair that a small corpus merely lacks
stays possible.
"""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Label, Trait
from pan_profiler.methods.training_set import TrainingSet

Decisions = dict[str, dict[str, Any]]
"""By trait, as JSON: a number's `scale` and `offset`, or `weights` for its classes, and what it
`excludes`: triples of one of its classes, another trait, and a class of that."""


ClassPair = tuple[int, int, int, int]
"""A trait and one of its classes, then another trait and one of its classes, by their numbers."""
_LOG_LEVEL = math.log(1e-9)
"""The log of the level of the test: how often unrelated traits may seem to exclude a pair."""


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


def may_decide(
    decisions: Decisions, labels: Mapping[str, str], likeliest: Mapping[str, str]
) -> bool:
    """Whether `decide` may give these labels to an author with these most probable classes."""
    pairs = [
        {(name, one), (rival, other)}
        for name, decision in decisions.items()
        for one, rival, other in decision.get("excludes", ())
    ]
    if any(pair.issubset(labels.items()) for pair in pairs):
        return False
    free = {name for name, decision in decisions.items() if "weights" in decision}
    if any(pair.issubset(likeliest.items()) for pair in pairs):
        free |= {name for pair in pairs for name, _ in pair}
    return all(labels[name] == likeliest[name] for name in labels.keys() - free)


def _numbers(decision: dict[str, Any], trait: Trait, table: Array) -> list[Label]:
    numbers = table[:, 0]
    if decision:
        numbers = np.round(
            (numbers * decision["scale"] + decision["offset"]).clip(*trait.range or ())
        )
    return list(numbers.tolist())


def impossible_pairs(data: TrainingSet) -> Iterator[ClassPair]:
    """The pairs that the labels rule out, judged in each corpus. Near-duplicates count once."""
    with_classes = [number for number, trait in enumerate(data.traits) if not trait.numeric]
    for first, second in combinations(with_classes, 2):
        rows = np.column_stack([data.corpus, data.targets[:, [first, second]], data.clusters])
        people = np.unique(rows[~np.isnan(rows).any(axis=1)], axis=0).astype(np.intp)
        widths = data.traits[first].width, data.traits[second].width
        counts = np.zeros((data.corpus.max() + 1, *widths), dtype=np.intp)
        np.add.at(counts, tuple(people[:, :3].T), 1)
        margins = [(int(table.sum()), table.sum(axis=1), table.sum(axis=0)) for table in counts]
        for one, other in np.argwhere(~counts.any(axis=0)).tolist():
            log_p = sum(_log_p_of_none(n, a[one], b[other]) for n, a, b in margins)
            if log_p + math.log(math.prod(widths)) < _LOG_LEVEL:
                yield first, one, second, other


def likeliest_possible(tables: Sequence[Array], pairs: Sequence[ClassPair]) -> Array:
    """(traits, authors): each trait's top class, or the likeliest that can occur together."""
    chosen = np.array([table.argmax(axis=1) for table in tables])
    offends = np.zeros(chosen.shape[1], dtype=bool)
    for first, one, second, other in pairs:
        offends |= (chosen[first] == one) & (chosen[second] == other)
    bound = sorted({trait for pair in pairs for trait in pair[::2]})
    for row in np.flatnonzero(offends):
        for trait, number in _likeliest({t: tables[t][row] for t in bound}, pairs).items():
            chosen[trait, row] = number
    return chosen


def _log_p_of_none(authors: int, first: int, second: int) -> float:
    """That two classes of these sizes do not meet, were the labels dealt at random."""
    above = math.lgamma(authors - first + 1) + math.lgamma(authors - second + 1)
    return above - math.lgamma(authors + 1) - math.lgamma(authors - first - second + 1)


def _likeliest(scores: Mapping[int, Array], pairs: Sequence[ClassPair]) -> dict[int, int]:
    """A class for each of these traits, or for none if no combination is possible.

    Traits that exclude each other are not independent, and the product of their scores would count
    the same evidence twice. So the chain rule is used, from the trait with the fewest classes on:
    each later one shares its probability among the classes that are still possible.
    """
    traits = sorted(scores, key=lambda trait: len(scores[trait]))
    queue: list[tuple[float, tuple[int, ...]]] = [(-1.0, ())]
    while queue:
        minus_probability, classes = heapq.heappop(queue)
        chosen = dict(zip(traits, classes, strict=False))
        if len(classes) == len(traits):
            return chosen
        left = scores[trait := traits[len(classes)]].clip(np.finfo(float).tiny)
        for first, one, second, other in pairs:
            if first == trait and chosen.get(second) == other:
                left[one] = 0
            elif second == trait and chosen.get(first) == one:
                left[other] = 0
        for number in np.flatnonzero(left).tolist():
            share = left[number] / left.sum()
            heapq.heappush(queue, (minus_probability * share, (*classes, number)))
    return {}
