"""The tables and charts of `shares` and `regress`.

A chart is for a paper, so it leaves out the counted shares and the naive fit.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from pan_profiler._util.late_pandas import pd, with_none
from pan_profiler._util.messages import count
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

if TYPE_CHECKING:
    from pan_profiler.groups.regression import Coefficients

Name = TypeVar("Name", bound=Hashable)
Share: TypeAlias = Any
"""A row of the table of estimates, as a named tuple."""
Figure = tuple[float, float, float]
"""A value, and the two ends of its interval."""

_MEAN = "mean"
"""Stands in the place of a class, for a number."""
_MOST_ROWS, _MOST_LINES = 200, 24
"""Groups on a page. The largest are shown: nobody reads more, and the JSON has them all."""


def shares_summary(
    table: pd.DataFrame, grouping: Grouping, assumptions: Sequence[str]
) -> Iterator[Block]:
    """A table for each trait, the authors who were left out, and the assumptions."""
    rows = _shares(table)
    for trait, shares in _split(rows, lambda share: share.trait).items():
        yield _table(trait, shares, grouping)
    yield from _left_out(rows, grouping)
    yield "\n".join(assumptions)


def shares_page(
    table: pd.DataFrame, grouping: Grouping, assumptions: Sequence[str]
) -> Iterator[Block]:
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
    return list(with_none(table).rename(columns={"class": "label"}).itertuples())


def _estimate(share: Share) -> Figure | None:
    return None if share.share is None else (share.share, share.low, share.high)


def _difference(share: Share, unit: float = 1) -> Figure | None:
    """None for the group that the others are compared with, too. A `unit` of 100 gives points."""
    if share.difference is None or not (share.difference_low or share.difference_high):
        return None
    return unit * share.difference, unit * share.difference_low, unit * share.difference_high


def _split(shares: Iterable[Share], name: Callable[[Share], Name]) -> dict[Name, list[Share]]:
    parts: dict[Name, list[Share]] = {}
    for share in shares:
        parts.setdefault(name(share), []).append(share)
    return parts


def _table(caption: str, shares: Sequence[Share], grouping: Grouping) -> Table:
    """A column is left out if it would say nothing, as `blank` does where no row is blank."""
    is_mean = shares[0].label is None
    style, signed, unit = (".3f", "+.3f", 1) if is_mean else (".1%", "+.1f", 100)
    header = [*(grouping.names or ["group"]), "class", "estimate", "95% interval"]
    rows = [[*_names(s), s.label or _MEAN, *_cells(_estimate(s), style)] for s in shares]
    if grouping.versus is not None:
        header += [
            f"{'difference' if is_mean else 'points'} from {grouping.versus}",
            "95% interval",
        ]
        for row, share in zip(rows, shares, strict=True):
            row += _cells(_difference(share, unit), signed)
    columns = {
        "mean prediction" if is_mean else "counted": [
            "-" if share.counted is None else format(share.counted, style) for share in shares
        ],
        "authors": [f"{share.authors:,}" for share in shares],
        "labelled": [f"{share.labelled:,}" for share in shares],
        "blank": [f"{share.blank:,}" for share in shares],
    }
    if len({share.basis for share in shares}) > 1:
        columns["basis"] = [share.basis for share in shares]
    for name, cells in columns.items():
        if not set(cells) <= {"-", "0"}:
            header.append(name)
            for row, cell in zip(rows, cells, strict=True):
                row.append(cell)
    return Table(caption, header, rows, len(_names(shares[0])) + 1)


def _names(share: Share) -> list[str]:
    return [title_of((value,)) for value in share.key] or [title_of(())]


def _cells(figure: Figure | None, style: str) -> list[str]:
    if figure is None:
        return ["-", "-"]
    value, low, high = figure
    return [f"{value:{style}}", f"{low:{style}} to {high:{style}}"]


def _left_out(shares: Sequence[Share], grouping: Grouping) -> Iterator[Table]:
    """One table, unless some traits rest on labels and others on the model."""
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
        yield ForestPlot(trait, axis, [_row(s.label or _MEAN, _estimate(s)) for s in shares])
        return
    for label, of_class in _split(shares, lambda share: share.label).items():
        title = f"{trait}: {label}" if label else trait
        yield from _chart(title, axis, of_class, grouping.per, _estimate)
        if grouping.versus is not None and (others := list(filter(_difference, of_class))):
            gap = Axis("difference" if is_mean else "difference, in points")
            figure_of = partial(_difference, unit=1 if is_mean else 100)
            title = f"{title}, compared with {grouping.versus}"
            yield from _chart(title, gap, others, grouping.per, figure_of, null=0)


def _chart(
    title: str,
    axis: Axis,
    shares: Sequence[Share],
    per: Period | None,
    figure_of: Callable[[Share], Figure | None],
    null: float | None = None,
) -> Iterator[Chart]:
    if per:
        yield from _lines(title, axis, shares, per, figure_of, null)
    else:
        rows = [_row(title_of(share.key), figure_of(share)) for share in shares]
        yield ForestPlot(title, axis, rows, null=null)


def _row(name: str, figure: Figure | None) -> ForestRow:
    return ForestRow(name, None) if figure is None else ForestRow(name, figure[0], figure[1:])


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


def regression(fit: Coefficients, formula: str, assumptions: Sequence[str]) -> Iterator[Block]:
    """Each coefficient with its interval and p, beside those of two simpler fits."""
    coefficients = list(fit.table.itertuples())
    header = ["term", "estimate", "95% interval", "p", "std. error", "labels only"]
    has_naive = fit.table["naive"].notna().any()
    yield Table(
        f"{formula}: {fit.family}, {count(fit.authors, 'author')}, {fit.labelled:,} labelled",
        [*header, "naive"] if has_naive else header,
        [
            [
                one.term,
                f"{one.estimate:.4g}",
                f"{one.low:.4g} to {one.high:.4g}",
                "<0.0001" if one.p < 1e-4 else f"{one.p:.4f}",
                f"{one.std_error:.4g}",
                f"{one.labels_only:.4g}",
                *([f"{one.naive:.4g}"] if has_naive else []),
            ]
            for one in coefficients
        ],
    )
    # The intercept is often far larger than the effects, and would squeeze them together.
    effects = [one for one in coefficients if one.term != "Intercept"] or coefficients
    scale = {"linear": "", "logistic": ", in log-odds", "poisson": ", as a log ratio"}[fit.family]
    rows = [ForestRow(one.term, one.estimate, (one.low, one.high)) for one in effects]
    yield ForestPlot(formula, Axis(f"coefficient{scale}"), rows, null=0)
    yield "\n".join(assumptions)
