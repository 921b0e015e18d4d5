"""What `shares` finds: its rows, and what a reader must know to use them."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, sqrt

import numpy as np

from pan_profiler._util.messages import count, some, warn
from pan_profiler.data import Trait
from pan_profiler.groups.basis import Basis
from pan_profiler.groups.estimates import Z
from pan_profiler.groups.membership import Grouping, Key, name_of, title_of

NO_WEIGHT = "no_weight"
"""Why an author is left out, beside the flags."""

_SMALL_GROUP, _FEW_LABELS = 30, 10
"""With fewer authors, or labels, an estimate is often 0 or 1 by chance."""
_MANY_GROUPS = 20
"""From here on, one 95% interval of each class is expected to miss."""
_MOSTLY_LEFT_OUT = 0.5
_FEWEST_ADVISED, _ADVISED_IN_STEPS_OF = 100, 50
_WIDE = 0.6
"""In standard deviations of the trait. An interval of a share is then 30 points wide."""


@dataclass(frozen=True)
class Figure:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Share:
    """One class's share of a group, or a number's mean."""

    key: Key
    trait: str
    label: str | None
    """The class, or None for a number."""
    estimate: Figure | None
    """None if the group has no author left."""
    difference: Figure | None
    """From the group that `--versus` names."""
    counted: float | None
    """The uncorrected figure: the share of predicted labels, or the mean prediction."""
    authors: int
    labelled: int
    blank: int
    """Authors who were drawn, and whose label was left blank."""
    basis: Basis
    left_out: Counter[str]
    """By the reason."""


@dataclass
class GroupShares:
    """Every group's shares."""

    grouping: Grouping
    methods: Mapping[str, str]
    """By language."""
    failures: Sequence[str]
    """Why each author or language that has no prediction has none."""
    undated: int = 0
    """Posts that are in no period."""
    shares: list[Share] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)

    def rows(self) -> Iterator[dict[str, str | float | None]]:
        """The JSON of `shares`."""
        for share in self.shares:
            row = {
                "group": name_of(share.key),
                "trait": share.trait,
                "class": share.label,
                **_named(share.estimate, "share", "low", "high"),
                "counted": share.counted,
                "authors": share.authors,
                "labelled": share.labelled,
                "basis": share.basis,
                "left_out": share.left_out.total(),
            }
            if self.grouping.versus is not None:
                row |= _named(share.difference, "difference", "difference_low", "difference_high")
            yield row


def _named(figure: Figure | None, *names: str) -> dict[str, float | None]:
    values = (figure.value, figure.low, figure.high) if figure else (None, None, None)
    return dict(zip(names, values, strict=True))


def advise_labels(result: GroupShares, traits: Sequence[Trait], authors: int) -> None:
    """Say how many labels would halve the widest interval of the largest group that has none.

    The count is for labels alone, so a model that knows anything does better. It is a warning
    where the interval is too wide to be of use.
    """
    deviations = {t.name: np.ptp(t.range) / sqrt(12) if t.range else 0.5 for t in traits}
    widths = [
        (share, (share.estimate.high - share.estimate.low) / deviations[share.trait])
        for share in result.shares
        if share.basis == "model" and share.estimate and deviations[share.trait]
    ]
    if not widths:
        return
    share, width = max(widths, key=lambda pair: (pair[0].authors, pair[1]))
    steps = ceil((4 * Z / max(width, 1e-3)) ** 2 / _ADVISED_IN_STEPS_OF)
    labels = min(max(steps * _ADVISED_IN_STEPS_OF, _FEWEST_ADVISED), share.authors)
    narrowed = 2 * Z / sqrt(labels + Z**2)

    def margin(span: float) -> str:
        half = span * deviations[share.trait] / 2
        return f"{half:.2g}" if share.label is None else f"{half * 100:.0f} points"

    gain = (
        f"narrow the interval from {margin(width)} either way to about {margin(narrowed)}"
        if narrowed < width
        else "replace the model's guess"
    )
    grouping, sizes = result.grouping, {share.key: share.authors for share in result.shares}
    command = ["-n", str(min(sum(min(size, labels) for size in sizes.values()), authors))]
    command += [word for column in grouping.by for word in ("--by", column)]
    command += ["--per", grouping.per] if grouping.per else []
    sentence = (
        f"For {share.trait}, {count(labels, 'label')}{' in each group' if grouping.names else ''} "
        f"would {gain}. Draw the authors with `pan-profiler sample -i INPUT {shlex.join(command)} "
        "-o sheet.xlsx`, fill in the sheet, and give it as --truth."
    )
    if width > _WIDE:
        warn(f"The model alone can tell little here. {sentence}")
    else:
        result.assumptions.append(sentence)


def warn_of_weak_groups(result: GroupShares) -> None:
    """Name the groups whose figures a reader might trust too far."""
    small, few_labels, thinned = set(), set(), set()
    for share in result.shares:
        left_out, title = share.left_out.total(), title_of(share.key)
        if share.authors < _SMALL_GROUP:
            small.add(title)
        elif share.basis == "labels" and share.labelled < _FEW_LABELS:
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
    if (groups := len({share.key for share in result.shares})) >= _MANY_GROUPS:
        warn(
            f"Each interval holds for its group alone. Among {groups:,} groups, about one in "
            "twenty will miss, and the most extreme estimates are the likeliest to."
        )
