"""The charts, each drawn once with Matplotlib: for a page, for `plot()` and for a paper.

A chart is plain data until it is drawn, so Matplotlib is imported only then. Names come from
users' files, so no text is read as mathematics or as TeX.
"""

import io
import math
import textwrap
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from pan_profiler._util.messages import on_one_line
from pan_profiler.version import VERSION

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis as DrawnAxis
    from matplotlib.figure import Figure

# Okabe and Ito's colours. Series differ in their marker too, so they survive printing in grey.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#1b1f24", "#c98a00")
_MARKERS = "os^DvP"
MOST_SERIES = len(_COLOURS)

_GREY, _GRID = "#7d8791", "#e3e8ed"
_WIDTH, _HEIGHT, _ROW_HEIGHT = 4.8, 3.6, 0.26  # in inches
_MOST_MARKERS = 12
_MOST_TICKS = 8
_LONGEST_NAME = 40
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Nirmala UI",
    "WenQuanYi Zen Hei",
)
"""Matplotlib brings the first. Those of the others that are installed add the scripts it lacks."""


@dataclass(frozen=True)
class Axis:
    """What an axis shows. Without `limits`, it fits the data."""

    label: str = ""
    limits: tuple[float, float] | None = None
    names: Sequence[str] = ()
    """Shown at 0, 1, 2 and so on, in place of numbers."""
    percent: bool = False
    """The values are shares, shown as percentages."""


@dataclass(frozen=True)
class Point:
    """A place in a plot, with an interval for `y`. A `y` of NaN leaves a gap in its line."""

    x: float
    y: float
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Series:
    """Points that a line joins."""

    name: str
    points: Sequence[Point]


@dataclass(frozen=True)
class ForestRow:
    """A row of a forest plot. One with no `value` is named, and left empty."""

    name: str
    value: float | None
    interval: tuple[float, float] | None = None
    naive: float | None = None
    """What a simpler method gives, drawn as a ring."""


@dataclass(frozen=True)
class Chart(ABC):
    """One panel of a figure."""

    title: str

    @property
    def height(self) -> float:
        """In inches."""
        return _HEIGHT

    @abstractmethod
    def draw(self, axes: "Axes") -> "list[tuple[Artist, str]]":
        """Draw the data, and return the legend's entries."""


@dataclass(frozen=True)
class LinePlot(Chart):
    """At most `MOST_SERIES` series on two axes."""

    x: Axis
    y: Axis
    series: Sequence[Series]
    reference: Series | None = None
    """A grey line to judge the others by, such as a baseline."""
    bands: bool = False
    """Intervals are a band along the line, and not a whisker at each point."""

    def draw(self, axes: "Axes") -> "list[tuple[Artist, str]]":
        legend: list[tuple[Artist, str]] = []
        for series, colour, marker in zip(self.series, _COLOURS, _MARKERS, strict=False):
            x, y = _coordinates(series)
            ends = [point.interval or (math.nan, math.nan) for point in series.points]
            low, high = [end[0] for end in ends], [end[1] for end in ends]
            if self.bands and len(x) > 1:
                axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
            else:
                axes.vlines(x, low, high, color=colour, linewidth=1)
            every = 1 if self.bands else 1 + (len(x) - 1) // _MOST_MARKERS
            size = 4 if len(x) <= _MOST_MARKERS * every else 2
            (line,) = axes.plot(x, y, color=colour, marker=marker, ms=size, markevery=every or 1)
            legend.append((line, series.name))
        if self.reference:
            (line,) = axes.plot(*_coordinates(self.reference), ":", color=_GREY, zorder=1)
            legend.append((line, self.reference.name))
        _set_up(axes.xaxis, self.x, _MOST_TICKS)
        _set_up(axes.yaxis, self.y, _MOST_TICKS)
        axes.grid(color=_GRID)
        return legend


@dataclass(frozen=True)
class ForestPlot(Chart):
    """Estimates with their intervals, a row each."""

    x: Axis
    rows: Sequence[ForestRow]
    legend: tuple[str, str] = ("estimate, with its 95% interval", "naive")
    """What the dots are, and what the rings are."""
    null: float | None = None
    """Where a line marks no effect."""

    @property
    def height(self) -> float:
        return 1.4 + _ROW_HEIGHT * len(self.rows)

    def draw(self, axes: "Axes") -> "list[tuple[Artist, str]]":
        places = range(len(self.rows))
        ends = [row.interval or (math.nan, math.nan) for row in self.rows]
        axes.hlines(places, [end[0] for end in ends], [end[1] for end in ends], _COLOURS[0])
        values = [math.nan if row.value is None else row.value for row in self.rows]
        (dots,) = axes.plot(values, places, "o", color=_COLOURS[0], zorder=3)
        legend: list[tuple[Artist, str]] = [(dots, self.legend[0])]
        if any(row.naive is not None for row in self.rows):
            naive = [math.nan if row.naive is None else row.naive for row in self.rows]
            (rings,) = axes.plot(naive, places, "o", color=_COLOURS[1], fillstyle="none")
            legend.append((rings, self.legend[1]))
        if self.null is not None:
            axes.axvline(self.null, color=_GREY, linestyle=":")
        _set_up(axes.xaxis, self.x, _MOST_TICKS)
        _set_up(axes.yaxis, Axis(names=[row.name for row in self.rows]), len(self.rows))
        axes.invert_yaxis()
        axes.grid(axis="x", color=_GRID)
        return legend


def draw(charts: Sequence[Chart]) -> "Figure":
    """The charts as one figure, two to a row. It is no figure of pyplot's, and needs no closing."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.font_manager import get_font_names

    columns = min(len(charts), 2)
    rows = [charts[start : start + columns] for start in range(0, len(charts), columns)]
    heights = [max(chart.height for chart in row) for row in rows]
    fonts = [*filter(set(get_font_names()).__contains__, _FONTS), "sans-serif"]
    with matplotlib.rc_context({"font.family": fonts, "font.size": 9}):
        figure = Figure((_WIDTH * columns, sum(heights)), layout="constrained")
        # A notebook shows other figures only once pyplot has been imported.
        figure._repr_png_ = partial(render, figure, "png", dpi=100)  # type: ignore[attr-defined]
        grid = figure.add_gridspec(len(rows), columns, height_ratios=heights)
        for number, chart in enumerate(charts):
            _draw_panel(chart, figure.add_subfigure(grid[number]).add_subplot())
    return figure


def render(figure: "Figure", file_format: str, description: str = "", dpi: int = 300) -> bytes:
    """A figure's file, in which text stays text. The same figure gives the same bytes."""
    import matplotlib

    creator, description = f"pan-profiler {VERSION}", on_one_line(description)
    metadata = {
        "svg": {"Creator": creator, "Description": description, "Date": None},
        "pdf": {"Creator": creator, "Subject": description, "CreationDate": None},
        "png": {"Software": creator, "Description": description},
    }[file_format]
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "pan-profiler", "pdf.fonttype": 42}
    file = io.BytesIO()
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        if file_format == "svg":  # its viewer finds the fonts
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(file, format=file_format, metadata=metadata, dpi=dpi)
    return file.getvalue()


def _draw_panel(chart: Chart, axes: "Axes") -> None:
    entries = chart.draw(axes)
    axes.set_title(textwrap.fill(on_one_line(chart.title), 55), loc="left", **_LITERAL)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    names = [_shortened(name) for _, name in entries]
    legend = axes.figure.legend(
        [handle for handle, _ in entries],
        ["name"] * len(entries),  # a legend would drop a name that starts with an underscore
        loc="outside lower center",
        ncols=2 if sum(sorted(map(len, names))[-2:]) <= 60 else 1,
        frameon=False,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **_LITERAL)


def _set_up(drawn: "DrawnAxis", axis: Axis, most_names: int) -> None:
    from matplotlib.ticker import PercentFormatter

    drawn.set_label_text(on_one_line(axis.label), **_LITERAL)
    limits = None
    if axis.percent:
        drawn.set_major_formatter(PercentFormatter(1))
    if axis.limits:
        margin = 0.02 * (axis.limits[1] - axis.limits[0])
        limits = axis.limits[0] - margin, axis.limits[1] + margin
    if axis.names:
        places = range(0, len(axis.names), 1 + (len(axis.names) - 1) // most_names)
        names = [_shortened(axis.names[place]) for place in places]
        crowded = drawn is drawn.axes.xaxis and len(names) * max(map(len, names)) > 48
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if crowded else {}
        drawn.set_ticks(places, names, **_LITERAL, **slant)
        limits = -0.5, len(axis.names) - 0.5
    if limits:
        (drawn.axes.set_xlim if drawn is drawn.axes.xaxis else drawn.axes.set_ylim)(limits)


def _coordinates(series: Series) -> tuple[list[float], list[float]]:
    return [point.x for point in series.points], [point.y for point in series.points]


def _shortened(name: str) -> str:
    """Long names often differ only at one end, so the middle goes."""
    name, half = on_one_line(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"
