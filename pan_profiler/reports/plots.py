"""The geometry of plots. The macros of `templates/parts.html` draw them as inline SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from pan_profiler.evaluation.intervals import Interval

MOST_SERIES = 6
"""As many as there are colours and markers that a reader can tell apart."""

_TICKS = 5
"""At most this many steps, rounded outwards, span an axis."""
_ROUND_STEPS = (1, 2, 5, 10)


@dataclass(frozen=True)
class Axis:
    """A range of values, with labels at some of them."""

    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def around(cls, label: str, values: Iterable[float]) -> "Axis":
        """An axis from one round number to another, which holds all `values`."""
        values = list(values)
        least, most = min(values), max(values)
        rough = (most - least or abs(most) or 1) / _TICKS
        unit = 10.0 ** math.floor(math.log10(rough))
        step = unit * next(size for size in _ROUND_STEPS if size * unit >= rough * (1 - 1e-9))
        first = math.floor(least / step + 1e-9)
        last = max(math.ceil(most / step - 1e-9), first + 1)
        ticks = [(n * step, f"{n * step:.10g}") for n in range(first, last + 1)]
        return cls(label, first * step, last * step, ticks)

    @classmethod
    def of_names(cls, label: str, names: Sequence[str]) -> "Axis":
        """An axis with a name at each of 0, 1, 2 and so on."""
        return cls(label, -0.5, len(names) - 0.5, list(enumerate(names)))

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return min(max((value - self.low) / (self.high - self.low), 0), 1)


@dataclass(frozen=True)
class Point:
    """A place in a plot, with an interval for `y`."""

    x: float
    y: float
    interval: Interval | None = None


@dataclass(frozen=True)
class Series:
    """Points that a line joins."""

    name: str
    points: Sequence[Point]


@dataclass(frozen=True)
class Plot:
    """Some series on two axes."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    reference: Series | None = None
    """A grey line to judge the others by, such as a baseline."""

    WIDTH: ClassVar = 440
    HEIGHT: ClassVar = 290
    LEFT: ClassVar = 58
    RIGHT: ClassVar = 426
    TOP: ClassVar = 10
    BOTTOM: ClassVar = 246

    def across(self, x: float) -> float:
        """The horizontal coordinate of a value."""
        return round(self.LEFT + self.x.share(x) * (self.RIGHT - self.LEFT), 1)

    def down(self, y: float) -> float:
        """The vertical coordinate of a value."""
        return round(self.BOTTOM - self.y.share(y) * (self.BOTTOM - self.TOP), 1)

    def line(self, series: Series) -> str:
        """The `points` of an SVG polyline."""
        return " ".join(f"{self.across(p.x)},{self.down(p.y)}" for p in series.points)


def heights(series: Iterable[Series]) -> list[float]:
    """All values that a vertical axis must hold."""
    return [y for one in series for p in one.points for y in (p.y, *(p.interval or ()))]
