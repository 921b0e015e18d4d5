"""The tables and the page of `shares`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pan_profiler.evaluation.groups import group_title
from pan_profiler.groups.group_shares import MEAN, GroupShares, Share
from pan_profiler.reports.document import Table
from pan_profiler.reports.pages import write_page
from pan_profiler.reports.plots import Axis

_MOST_GROUPS_ON_A_PAGE = 200
"""The largest are shown. Nobody reads more, and the JSON has them all."""


@dataclass(frozen=True)
class _Chart:
    """Rows of estimates on one axis."""

    title: str
    row_header: str
    axis: Axis
    rows: Sequence[tuple[str, Share, Sequence[str]]]


def share_tables(result: GroupShares) -> Iterator[Table]:
    """A table for each trait, and one of the authors who were left out, if any were."""
    for trait, shares in _by_trait(result.shares).items():
        rows = [[group_title(s.group), s.label or MEAN, *_cells(s)] for s in shares]
        yield Table(trait, [result.by or "group", "class", *_header(shares[0])], rows, 2)
    if left_out := _left_out(result, list(result.left_out)):
        yield left_out


def write_shares(result: GroupShares, source: Path, page: Path) -> None:
    """Write each estimate with its interval, beside the raw count."""
    sizes = {share.group: share.authors for share in result.shares}
    largest = set(sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MOST_GROUPS_ON_A_PAGE])
    shown = [share for share in result.shares if share.group in largest]
    write_page(
        "shares.html",
        page,
        result=result,
        source=source.resolve().name,
        charts={trait: _charts(shares, result.by) for trait, shares in _by_trait(shown).items()},
        header=_header,
        left_out=_left_out(result, [group for group in result.left_out if group in largest]),
        groups_not_shown=len(sizes) - len(largest),
    )


def _by_trait(shares: Sequence[Share]) -> dict[str, list[Share]]:
    by_trait: dict[str, list[Share]] = {}
    for share in shares:
        by_trait.setdefault(share.trait, []).append(share)
    return by_trait


def _charts(shares: Sequence[Share], by: str | None) -> list[_Chart]:
    """Groups are what a reader compares, so each class has a chart with a row for each group."""
    if shares[0].label is None:
        figures = [x for s in shares for x in (s.low, s.high, s.counted) if x is not None]
        axis = Axis.around("", figures or [0])
    else:
        axis = Axis("", 0, 1, [(tick / 100, f"{tick}%") for tick in range(0, 101, 25)])
    if by is None:
        return [_Chart("", "class", axis, [(s.label or MEAN, s, _cells(s)) for s in shares])]
    rows: dict[str, list[tuple[str, Share, Sequence[str]]]] = {}
    for share in shares:
        row = group_title(share.group), share, _cells(share)
        rows.setdefault(share.label or MEAN, []).append(row)
    return [_Chart(label, by, axis, of_class) for label, of_class in rows.items()]


def _header(share: Share) -> list[str]:
    raw = "mean prediction" if share.label is None else "counted"
    return ["estimate", "95% interval", raw, "authors"]


def _cells(share: Share) -> list[str]:
    if share.counted is None:
        return ["-", "-", "-", "0"]
    style = "{:.3f}" if share.label is None else "{:.1%}"
    estimate, low, high, counted = map(
        style.format, (share.share, share.low, share.high, share.counted)
    )
    if share.label is not None:
        counted += f" ({round(share.counted * share.authors):,})"
    return [estimate, f"{low} to {high}", counted, f"{share.authors:,}"]


def _left_out(result: GroupShares, groups: Sequence[str]) -> Table | None:
    counts = {group: result.left_out[group] for group in groups if result.left_out[group]}
    flags = sorted({flag for by_flag in counts.values() for flag in by_flag})
    rows = [
        [group_title(group), *(f"{n[flag]:,}" for flag in flags)] for group, n in counts.items()
    ]
    header = [result.by or "group", *flags]
    return Table("Flagged authors who are left out", header, rows) if rows else None
