"""The tables and charts of `shares`."""

from collections.abc import Iterator, Sequence

from pan_profiler.evaluation.groups import group_title
from pan_profiler.groups.group_shares import MEAN, GroupShares, Share
from pan_profiler.reports.charts import Axis, Chart, Estimate, ForestPlot
from pan_profiler.reports.document import Block, Heading, Remark, Table

_MOST_GROUPS_ON_A_PAGE = 200
"""The largest are shown. Nobody reads more, and the JSON has them all."""
_LEGEND = ("estimate, with its 95% interval", "counting the predictions")


def summary(result: GroupShares) -> Iterator[Block]:
    """A table for each trait, one of the authors who were left out, and the assumptions."""
    yield "\n".join(f"{lang}: predicted with {name}" for lang, name in result.methods.items())
    for trait, shares in _by_trait(result.shares).items():
        yield _table(trait, shares, result.by)
    if left_out := _left_out(result, list(result.left_out)):
        yield left_out
    yield from result.assumptions


def page(result: GroupShares) -> Iterator[Block]:
    """Each estimate with its interval, beside the raw count."""
    sizes = {share.group: share.authors for share in result.shares}
    largest = set(sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MOST_GROUPS_ON_A_PAGE])
    yield from result.assumptions
    if hidden := len(sizes) - len(largest):
        yield Remark(f"The {hidden:,} smallest groups are not shown. --json gives them all.")
    for trait, shares in _by_trait([s for s in result.shares if s.group in largest]).items():
        yield Heading(trait)
        yield from _charts(trait, shares, result.by)
        yield _table("", shares, result.by)
    if left_out := _left_out(result, [group for group in result.left_out if group in largest]):
        yield left_out


def _by_trait(shares: Sequence[Share]) -> dict[str, list[Share]]:
    by_trait: dict[str, list[Share]] = {}
    for share in shares:
        by_trait.setdefault(share.trait, []).append(share)
    return by_trait


def _table(caption: str, shares: Sequence[Share], by: str | None) -> Table:
    rows = [[group_title(s.group), s.label or MEAN, *_cells(s)] for s in shares]
    return Table(caption, [by or "group", "class", *_header(shares[0])], rows, 2)


def _charts(trait: str, shares: Sequence[Share], by: str | None) -> Iterator[Chart]:
    """Groups are what a reader compares, so each class has a chart with a row for each group."""
    axis = Axis(MEAN) if shares[0].label is None else Axis("share", (0, 1), percent=True)
    rows: dict[str, list[Estimate]] = {}
    for s in shares:
        title = f"{trait}: {s.label}" if by and s.label else trait
        name = group_title(s.group) if by else s.label or MEAN
        interval = None if s.low is None or s.high is None else (s.low, s.high)
        rows.setdefault(title, []).append(Estimate(name, s.share, interval, s.counted))
    return (ForestPlot(title, axis, of_class, _LEGEND) for title, of_class in rows.items())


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
