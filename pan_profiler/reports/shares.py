"""The tables and charts of `shares`."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from pan_profiler.data import Period
from pan_profiler.groups.population import Grouping, title_of
from pan_profiler.reports.charts import (
    MOST_SERIES,
    Axis,
    Chart,
    ForestPlot,
    ForestRow,
    LinePlot,
    Point,
    Series,
)
from pan_profiler.reports.document import Block, Heading, Remark, Table

Name = TypeVar("Name", bound=Hashable)
Share: TypeAlias = Any
"""A row of the table of estimates, as a named tuple."""
Figure = tuple[float, float, float]
"""A value, and the two ends of its interval."""

_MEAN = "mean"
"""Stands in the place of a class, for a number."""
_MOST_ROWS, _MOST_LINES = 200, 24
"""Groups on a page. The largest are shown: nobody reads more, and the JSON has them all."""
_LEGEND = ("estimate, with its 95% interval", "counting the predictions")


def summary(
    table: pd.DataFrame, grouping: Grouping, assumptions: Sequence[str], methods: Mapping[str, str]
) -> Iterator[Block]:
    """A table for each trait, the authors who were left out, and the assumptions."""
    rows = _shares(table)
    yield "\n".join(f"{lang}: predicted with {name}" for lang, name in methods.items())
    for trait, shares in _split(rows, lambda share: share.trait).items():
        yield _table(trait, shares, grouping)
    yield from _left_out(rows, grouping)
    yield from assumptions


def page(table: pd.DataFrame, grouping: Grouping, assumptions: Sequence[str]) -> Iterator[Block]:
    """The same with charts, for the largest groups."""
    rows, sizes = _shares(table), Counter[tuple[str, ...]]()
    for share in rows:
        sizes[share.key[: len(grouping.by)]] += share.authors
    largest = dict(sizes.most_common(_MOST_LINES if grouping.per else _MOST_ROWS))
    shown = [share for share in rows if share.key[: len(grouping.by)] in largest]
    yield from assumptions
    if hidden := len(sizes) - len(largest):
        yield Remark(f"The {hidden:,} smallest groups are not shown. --json gives them all.")
    for trait, shares in _split(shown, lambda share: share.trait).items():
        yield Heading(trait)
        yield from _charts(shares, grouping)
        yield _table("", shares, grouping)
    yield from _left_out(shown, grouping)


def _shares(table: pd.DataFrame) -> list[Share]:
    """The rows, with None for an empty cell, and with the class as `label`."""
    cells = table.astype(object).where(table.notna(), None)
    return list(cells.rename(columns={"class": "label"}).itertuples())


def _estimate(share: Share) -> Figure | None:
    return None if share.share is None else (share.share, share.low, share.high)


def _difference(share: Share) -> Figure | None:
    """None for the group that the others are compared with, too."""
    figure = share.difference, share.difference_low, share.difference_high
    return None if share.difference is None or not any(figure) else figure


def _split(shares: Iterable[Share], name: Callable[[Share], Name]) -> dict[Name, list[Share]]:
    parts: dict[Name, list[Share]] = {}
    for share in shares:
        parts.setdefault(name(share), []).append(share)
    return parts


def _table(caption: str, shares: Sequence[Share], grouping: Grouping) -> Table:
    is_mean, has_blanks = shares[0].label is None, any(share.blank for share in shares)
    style, signed = (".3f", "+.3f") if is_mean else (".1%", "+.1%")
    header = [*(grouping.names or ["group"]), "class", "estimate", "95% interval"]
    if grouping.versus is not None:
        header += [f"less {grouping.versus}", "95% interval"]
    header += ["mean prediction" if is_mean else "counted", "authors", "labelled"]
    rows = []
    for share in shares:
        row = [*_names(share), share.label or _MEAN, *_cells(_estimate(share), style)]
        if grouping.versus is not None:
            row += _cells(_difference(share), signed)
        row += ["-" if share.counted is None else format(share.counted, style)]
        row += [f"{n:,}" for n in (share.authors, share.labelled, *[share.blank] * has_blanks)]
        rows.append([*row, share.basis])
    header += [*["blank"] * has_blanks, "basis"]
    return Table(caption, header, rows, len(_names(shares[0])) + 1)


def _names(share: Share) -> list[str]:
    return [title_of((value,)) for value in share.key] or [title_of(())]


def _cells(figure: Figure | None, style: str) -> list[str]:
    if figure is None:
        return ["-", "-"]
    value, low, high = figure
    return [f"{value:{style}}", f"{low:{style}} to {high:{style}}"]


def _left_out(shares: Sequence[Share], grouping: Grouping) -> Iterator[Table]:
    """One table, unless labels overrule flags for only some of the traits."""
    traits_of: dict[tuple[tuple[str, ...], ...], list[str]] = {}
    by_trait = _split(shares, lambda share: share.trait)
    for trait, of_trait in by_trait.items():
        groups = {share.key: share for share in of_trait if share.left_out}.values()
        if reasons := sorted({reason for share in groups for reason in share.reasons}):
            rows = [(*_names(s), *(f"{s.reasons[r]:,}" for r in reasons)) for s in groups]
            header = (*(grouping.names or ["group"]), *reasons)
            traits_of.setdefault((header, *rows), []).append(trait)
    for cells, traits in traits_of.items():
        of = "" if len(traits) == len(by_trait) else f" of {', '.join(traits)}"
        yield Table(f"Authors left out{of}", cells[0], cells[1:], max(len(grouping.names), 1))


def _charts(shares: Sequence[Share], grouping: Grouping) -> Iterator[Chart]:
    """Groups are what a reader compares, so each class has a chart that shows all the groups."""
    trait, is_mean = shares[0].trait, shares[0].label is None
    axis = Axis(_MEAN) if is_mean else Axis("share", (0, 1), percent=True)
    if not grouping.names:
        rows = [_row(s.label or _MEAN, _estimate(s), s.counted) for s in shares]
        yield ForestPlot(trait, axis, rows, _LEGEND)
        return
    for label, of_class in _split(shares, lambda share: share.label).items():
        title = f"{trait}: {label}" if label else trait
        if grouping.per:
            yield from _lines(title, axis, of_class, grouping.per, _estimate)
        else:
            rows = [_row(title_of(s.key), _estimate(s), s.counted) for s in of_class]
            yield ForestPlot(title, axis, rows, _LEGEND)
        if grouping.versus is not None:
            title, gap = f"{title}, less {grouping.versus}", Axis("difference", percent=not is_mean)
            yield from _differences(title, gap, of_class, grouping.per)


def _differences(
    title: str, axis: Axis, shares: Sequence[Share], per: Period | None
) -> Iterator[Chart]:
    others = [share for share in shares if _difference(share)]
    if others and per:
        yield from _lines(title, axis, others, per, _difference, null=0)
    elif others:
        rows = [_row(title_of(share.key), _difference(share)) for share in others]
        yield ForestPlot(title, axis, rows, null=0)


def _row(name: str, figure: Figure | None, naive: float | None = None) -> ForestRow:
    if figure is None:
        return ForestRow(name, None)
    return ForestRow(name, figure[0], figure[1:], naive)


def _lines(
    title: str,
    axis: Axis,
    shares: Sequence[Share],
    per: Period,
    figure_of: Callable[[Share], Figure | None],
    null: float | None = None,
) -> Iterator[Chart]:
    """A line with its band for each group. Periods with no post keep their place on the axis."""
    periods = [share.key[-1] for share in shares]
    places = {name: place for place, name in enumerate(_periods(min(periods), max(periods), per))}
    lines = [
        Series(
            title_of(key),
            [
                Point(places[share.key[-1]], figure[0], figure[1:])
                for share in of_group
                if (figure := figure_of(share))
            ],
        )
        for key, of_group in _split(shares, lambda share: share.key[:-1]).items()
    ]
    reference = None
    if null is not None:
        reference = Series("no difference", [Point(0, null), Point(len(places) - 1, null)])
    x = Axis(per, names=list(places))
    for start in range(0, len(lines), MOST_SERIES):
        yield LinePlot(title, x, axis, lines[start : start + MOST_SERIES], reference, bands=True)


def _periods(first: str, last: str, per: Period) -> list[str]:
    """The names of all periods from one to another. They start with their year, and sort."""

    def name(day: date) -> str:
        year, week, _ = day.isocalendar()
        return {
            "day": day.isoformat(),
            "week": f"{year:04}-W{week:02}",
            "month": day.isoformat()[:7],
            "quarter": f"{day.year:04}-Q{(day.month + 2) // 3}",
            "year": f"{day.year:04}",
        }[per]

    start, end = date(int(first[:4]), 1, 1), date(int(last[:4]), 12, 31)
    steps = range(0, (end - start).days + 1, 1 if per in ("day", "week") else 28)
    names = {first, last, *(name(start + timedelta(days)) for days in steps)}
    return sorted(period for period in names if first <= period <= last)
