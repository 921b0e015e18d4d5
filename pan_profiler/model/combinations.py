"""Answers that agree with each other: classes of two traits that no author has together.

A pair of classes is impossible if no training author has it, though so many have each class that
this cannot be chance. A pair that a small corpus merely lacks stays possible.
"""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.methods.training_set import TrainingSet

Pair = tuple[int, int, int, int]
"""A trait and one of its classes, then another trait and one of its classes, by their numbers."""

_LOG_CHANCE = math.log(1e-9)
"""At most this often do two unrelated traits seem to exclude a pair."""


def impossible_pairs(data: TrainingSet) -> Iterator[Pair]:
    """The pairs that the labels rule out. Twins count once, and each corpus testifies alone."""
    with_classes = [number for number, trait in enumerate(data.traits) if not trait.numeric]
    for first, second in combinations(with_classes, 2):
        rows = np.column_stack([data.corpus, data.targets[:, [first, second]], data.twins])
        people = np.unique(rows[~np.isnan(rows).any(axis=1)], axis=0).astype(np.intp)
        widths = data.traits[first].width, data.traits[second].width
        counts = np.zeros((data.corpus.max() + 1, *widths), dtype=np.intp)
        np.add.at(counts, tuple(people[:, :3].T), 1)
        margins = [(int(table.sum()), table.sum(axis=1), table.sum(axis=0)) for table in counts]
        for one, other in np.argwhere(~counts.any(axis=0)).tolist():
            log_p = sum(_log_chance_of_none(n, a[one], b[other]) for n, a, b in margins)
            if log_p + math.log(math.prod(widths)) < _LOG_CHANCE:
                yield first, one, second, other


def likeliest_possible(tables: Sequence[Array], pairs: Sequence[Pair]) -> Array:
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


def _log_chance_of_none(authors: int, first: int, second: int) -> float:
    """That two classes of these sizes do not meet, were the labels dealt at random."""
    above = math.lgamma(authors - first + 1) + math.lgamma(authors - second + 1)
    return above - math.lgamma(authors + 1) - math.lgamma(authors - first - second + 1)


def _likeliest(scores: Mapping[int, Array], pairs: Sequence[Pair]) -> dict[int, int]:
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
