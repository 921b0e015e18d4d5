"""What a reader must be told of a table of shares: its weak groups, and what labels would add."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from math import ceil, sqrt

import numpy as np

from pan_profiler._util.late_pandas import pd
from pan_profiler._util.messages import count, some, warn
from pan_profiler.data import Trait
from pan_profiler.groups.estimates import Z
from pan_profiler.groups.population import Group, Grouping, title_of

_SMALL_GROUP, _FEW_LABELS = 30, 10
"""With fewer authors, or labels, an estimate is often 0 or 1 by chance."""
_MANY_GROUPS = 20
"""From here on, one 95% interval of each class is expected to miss."""
_MOSTLY_LEFT_OUT = 0.5
_FEWEST_ADVISED, _ADVISED_IN_STEPS_OF = 100, 50
_WIDE = 0.6
"""In standard deviations of the trait. An interval of a share is then 30 points wide."""


def advise_labels(
    table: pd.DataFrame, traits: Sequence[Trait], grouping: Grouping, authors: int
) -> list[str]:
    """Say how many labels would halve the widest interval of the largest group that has none.

    The count is for labels alone, so a model that knows anything does better. It is a warning
    where the interval is too wide to be of use, and is otherwise returned.
    """
    deviations = {t.name: np.ptp(t.range) / sqrt(12) if t.range else 0.5 for t in traits}
    widths = [
        (share, (share.high - share.low) / deviations[share.trait])
        for share in table[(table["basis"] == "model") & table["share"].notna()].itertuples()
        if deviations[share.trait]
    ]
    if not widths:
        return []
    share, width = max(widths, key=lambda pair: (pair[0].authors, pair[1]))
    is_number = any(trait.numeric for trait in traits if trait.name == share.trait)
    steps = ceil((4 * Z / max(width, 1e-3)) ** 2 / _ADVISED_IN_STEPS_OF)
    labels = min(max(steps * _ADVISED_IN_STEPS_OF, _FEWEST_ADVISED), share.authors)
    narrowed = 2 * Z / sqrt(labels + Z**2)

    def margin(span: float) -> str:
        half = span * deviations[share.trait] / 2
        return f"{half:.2g}" if is_number else f"{half * 100:.0f} points"

    gain = (
        f"narrow the interval from {margin(width)} either way to about {margin(narrowed)}"
        if narrowed < width
        else "replace the model's guess"
    )
    sizes = dict(zip(table["key"], table["authors"].tolist(), strict=True))
    command = ["-n", str(min(sum(min(size, labels) for size in sizes.values()), authors))]
    command += [word for column in grouping.by for word in ("--by", column)]
    command += ["--per", grouping.per] if grouping.per else []
    sentence = (
        f"For {share.trait}, {count(labels, 'label')}{' in each group' if grouping.names else ''} "
        f"would {gain}. Draw the authors with `pan-profiler sample -i INPUT {shlex.join(command)} "
        "-o sheet.xlsx`, fill in the sheet, and give it as --truth."
    )
    if width <= _WIDE:
        return [sentence]
    warn(f"The model alone can tell little here. {sentence}")
    return []


def warn_of_weak_groups(table: pd.DataFrame) -> None:
    """Name the groups whose figures a reader might trust too far."""
    small, few_labels, thinned = set(), set(), set()
    for share in table.itertuples():
        left_out, title = share.left_out, title_of(share.key)
        if share.authors < _SMALL_GROUP:
            small.add(title)
        elif share.basis == "labels" and 0 < share.labelled < _FEW_LABELS:
            few_labels.add(title)
        if left_out > _MOSTLY_LEFT_OUT * (left_out + share.authors):
            thinned.add(title)
    for titles, lack in [(small, f"{_SMALL_GROUP} authors"), (few_labels, f"{_FEW_LABELS} labels")]:
        if titles:
            warn(
                f"Groups with under {lack}: {some(titles)}. Quote their intervals, and not their "
                "estimates."
            )
    if thinned:
        warn(f"Groups in which most authors are left out: {some(thinned)}.")
    if (groups := len(set(table["key"]))) >= _MANY_GROUPS:
        warn(
            f"Each interval holds for its group alone. Among {groups:,} groups, about one in "
            "twenty will miss, and the most extreme estimates are the likeliest to."
        )


def who_counts(groups: Sequence[Group], grouping: Grouping) -> Iterator[str]:
    """Sentences on the weights, and on authors who are in several groups."""
    if grouping.weight_column:
        yield f"Each author weighs as their {grouping.weight}."
    elif grouping.weight:
        yield "Each author weighs as their number of posts in the group, so a share is of posts."
    rows = np.concatenate([group.members.rows for group in groups])
    if several := int((np.bincount(rows) > 1).sum()):
        yield (
            f"{count(several, 'author')} posted in several groups, and "
            f"{'counts' if several == 1 else 'count'} in each."
        )
