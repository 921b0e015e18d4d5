"""An estimate for a group of authors, with draws that carry its uncertainty."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.evaluation import intervals
from pan_profiler.evaluation.intervals import LEVEL, Interval

DRAWS = 500
"""Enough that an interval's ends move by about 3% of its width from one seed to another."""
MOST_REDRAWN = 1_500
"""A larger group's draws use a sample of this size, which shows the spread as well."""

Redraw = Callable[[Array], Array]
"""From authors' rows to (DRAWS, authors, scores): their scores under other plausible calibrations.
A draw is the same calibration in every call."""


@dataclass(frozen=True)
class Estimate:
    """Some authors' class shares, or their mean as a vector of one."""

    authors: int
    value: Array
    draws: Array
    """(DRAWS, classes): other values that the evidence allows."""

    def intervals(self) -> list[Interval]:
        """The 95% interval of each value. It holds the value, even where that is 0 or 1."""
        low, high = np.quantile(self.draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
        ends = np.minimum(low, self.value).tolist(), np.maximum(high, self.value).tolist()
        return list(zip(*ends, strict=True))

    def share_intervals(self) -> list[Interval]:
        """The same for shares, and never narrower than if every author's class were known.

        A bootstrap alone is too sure of a rare class that a small group happens to lack.
        """
        least = (intervals.of_share(share, self.authors) for share in self.value.tolist())
        return [
            (min(drawn[0], known[0]), max(drawn[1], known[1]))
            for drawn, known in zip(self.intervals(), least, strict=True)
        ]

    def clipped(self, low: float, high: float) -> "Estimate":
        """The same, within a range."""
        return Estimate(self.authors, self.value.clip(low, high), self.draws.clip(low, high))

    def placed(self, columns: Sequence[int], width: int) -> "Estimate":
        """The same among more classes, of which ours stand at `columns`."""
        spread = np.eye(width)[list(columns)]
        return Estimate(self.authors, self.value @ spread, self.draws @ spread)


def pooled(parts: Sequence[Estimate], rng: np.random.Generator) -> Estimate:
    """One group's estimate from those of its parts, such as its languages."""
    if len(parts) == 1:
        return parts[0]
    sizes = np.array([part.authors for part in parts])
    value = np.average([part.value for part in parts], axis=0, weights=sizes)
    draws = np.einsum("dp,pdk->dk", rng.dirichlet(sizes, DRAWS), [part.draws for part in parts])
    return Estimate(int(sizes.sum()), value, draws)


def redrawn_in_turn(redraw: Redraw, samples: Sequence[Array]) -> Iterator[Array]:
    """`redraw` of each sample. Small ones share a call, which costs much the same at any size."""
    start = 0
    while start < len(samples):
        end, size = start + 1, len(samples[start])
        while end < len(samples) and (size := size + len(samples[end])) <= MOST_REDRAWN:
            end += 1
        edges = np.cumsum([len(sample) for sample in samples[start : end - 1]], dtype=np.intp)
        yield from np.split(redraw(np.concatenate(samples[start:end])), edges, axis=1)
        start = end
