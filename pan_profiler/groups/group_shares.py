"""What `shares` finds, in the form that the terminal, the JSON and the page are made from."""

from collections import Counter
from dataclasses import dataclass, field

EVERYONE = "all"
"""The one group, where no column splits the authors."""
MEAN = "mean"
"""Stands in the place of a class, for a number."""


@dataclass(frozen=True)
class Share:
    """One class's share of a group, or a number's mean. The figures are None with no author."""

    group: str
    trait: str
    label: str | None
    """The class, or None for a number."""
    share: float | None
    low: float | None
    high: float | None
    counted: float | None
    """The uncorrected figure: the share of predicted labels, or the mean prediction."""
    authors: int
    """Those that the figures rest on, so without the flagged ones."""


@dataclass
class GroupShares:
    """Every group's shares, and all that a reader must know to use them."""

    by: str | None
    methods: dict[str, str]
    """By language."""
    shares: list[Share] = field(default_factory=list)
    left_out: dict[str, Counter[str]] = field(default_factory=dict)
    """By group, how many authors have each flag."""
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Why each author or language that has no prediction has none."""

    def rows(self) -> list[dict[str, str | float | None]]:
        """The JSON of `shares`."""
        return [
            {"class" if name == "label" else name: value for name, value in vars(share).items()}
            for share in self.shares
        ]
