"""Answers that agree with each other: classes of two traits that no author has together.

A pair of classes is impossible if no training author has it, though so many have each class that
this cannot be chance. A pair that a small corpus merely lacks stays possible.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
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
    """(traits, authors): the classes with the greatest product of scores and no impossible pair."""
    chosen = np.array([table.argmax(axis=1) for table in tables])
    offends = np.zeros(chosen.shape[1], dtype=bool)
    for first, one, second, other in pairs:
        offends |= (chosen[first] == one) & (chosen[second] == other)
    for row in np.flatnonzero(offends):
        chosen[:, row] = _search([table[row] for table in tables], pairs) or chosen[:, row]
    return chosen


def _log_chance_of_none(authors: int, first: int, second: int) -> float:
    """That two classes of these sizes do not meet, were the labels dealt at random."""
    above = math.lgamma(authors - first + 1) + math.lgamma(authors - second + 1)
    return above - math.lgamma(authors + 1) - math.lgamma(authors - first - second + 1)


def _search(scores: Sequence[Array], pairs: Sequence[Pair]) -> list[int] | None:
    """Best first. Of two traits that disagree, one must move on to its next class."""
    orders = [np.argsort(-row, kind="stable").tolist() for row in scores]
    costs = [-np.log(np.sort(row)[::-1].clip(np.finfo(float).tiny)) for row in scores]
    start = (0,) * len(scores)
    queue, seen = [(0.0, start)], {start}
    while queue:
        _, ranks = heapq.heappop(queue)
        classes = [order[rank] for order, rank in zip(orders, ranks, strict=True)]
        clashes = ((a, b) for a, one, b, other in pairs if (classes[a], classes[b]) == (one, other))
        if (clash := next(clashes, None)) is None:
            return classes
        for trait in clash:
            moved = (*ranks[:trait], ranks[trait] + 1, *ranks[trait + 1 :])
            if moved[trait] < len(orders[trait]) and moved not in seen:
                seen.add(moved)
                cost = sum(row[rank] for row, rank in zip(costs, moved, strict=True))
                heapq.heappush(queue, (cost, moved))
    return None
