"""Draw the authors to label.

The groups share the sample equally, as far as their sizes allow, since each group's estimate rests
on its own labels. An author who is in several groups gets the best of their groups' chances, and
all chances are then scaled to sum to the sample's size. The draw is systematic sampling with
unequal probabilities (Madow, 1949), down a list on which authors of the same groups stand together
in random order. So the sample has just the size asked for, each stated chance is exact, and where
groups do not overlap it is a simple random sample of each.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.groups.population import Key


class DrawnAuthor(NamedTuple):
    """A row of the sheet."""

    id: str
    chance: float
    texts: str


@dataclass(frozen=True)
class Draw:
    """A sample, in random order."""

    authors: Sequence[DrawnAuthor]
    population: int
    """The authors with text, whom it was drawn from."""
    groups: dict[Key, tuple[int, int]]
    """Each group's authors, and how many of them were drawn."""
    failures: Sequence[str]
    """Why each author who could not be read could not."""


def draw_rows(keys: Sequence[tuple[Key, ...]], size: int, seed: int) -> dict[int, float]:
    """Given each author's groups, `size` of their rows in random order, with their chances."""
    members = defaultdict(list)
    for row, own in enumerate(keys):
        for key in own:
            members[key].append(row)
    chances = _chances(list(members.values()), len(keys), size)
    rng = np.random.default_rng(seed)
    strata = {own: rng.random() for own in dict.fromkeys(keys)}
    order = np.lexsort([rng.random(len(keys)), np.array([strata[own] for own in keys])])
    ends = np.cumsum(chances[order])
    points = (rng.random() + np.arange(size)) * ends[-1] / size
    return {
        row: chances[row] for row in rng.permutation(order[np.searchsorted(ends, points)]).tolist()
    }


def _chances(groups: Sequence[Sequence[int]], population: int, size: int) -> Array:
    """Each author's chance of being drawn, given each group's rows. They sum to `size`."""
    sizes = np.array([len(rows) for rows in groups])
    quotas = _shared(size, np.ones(len(groups)), sizes)
    if size >= len(groups):  # whole numbers, with what is left over for the largest groups
        quotas = np.floor(quotas + 1e-9)
        quotas[np.argsort(-sizes, kind="stable")[: size - int(quotas.sum())]] += 1
    rates = np.zeros(population)
    for rows, quota in zip(groups, quotas, strict=True):
        rates[rows] = np.maximum(rates[rows], quota / len(rows))
    return _shared(size, rates, np.ones(population))


def _shared(total: int, weights: Array, limits: Array) -> Array:
    """`total` in proportion to `weights`, where what one cannot take goes to the others."""
    shares, is_full = limits.astype(float), np.zeros(len(weights), bool)
    while not is_full.all():
        free = weights[~is_full]
        shares[~is_full] = (total - limits[is_full].sum()) * free / free.sum()
        if not (is_over := shares > limits).any():
            break
        shares[is_over], is_full = limits[is_over], is_full | is_over
    return shares
