"""What was read from a table, and what was left out."""

from dataclasses import dataclass, field

from pan_profiler._util.messages import count, some
from pan_profiler.data import Genre

_SHOWN_READINGS = 3


@dataclass(frozen=True)
class Reading:
    """A layout, and the columns that were used."""

    layout: str
    author: str
    text: str
    time: str | None

    def __str__(self) -> str:
        time = f"time: {self.time}" if self.time else "no time"
        return f"{self.layout}, with author: {self.author}, text: {self.text}, {time}"


@dataclass(frozen=True)
class Account:
    """Every row of an input is one of its `texts`, or is counted in `left_out`."""

    readings: list[Reading]
    """One for each way in which some file was read."""
    files: int
    rows: int
    authors: int
    texts: int
    left_out: dict[str, int]
    """The number of rows for each reason."""
    quoted_lines: int = 0
    """Quotations of other people that were taken out of the texts."""
    passed_over: list[str] = field(default_factory=list)
    """A folder's other files."""

    @property
    def reasons(self) -> list[str]:
        """Such as `12 retweets` and `3 empty`."""
        return [
            f"{rows:,} {reason.removesuffix('s') if rows == 1 and ' ' not in reason else reason}"
            for reason, rows in self.left_out.items()
        ]

    def summary(self, genre: Genre) -> str:
        """All of it on one line."""
        readings = "; ".join(map(str, self.readings[:_SHOWN_READINGS]))
        more = "; and others" if self.readings[_SHOWN_READINGS:] else ""
        texts = count(self.texts, "post")
        if genre == "queries":
            texts = f"{self.texts:,} {'query' if self.texts == 1 else 'queries'}"
        quotes = f" Quoted lines left out: {self.quoted_lines:,}." * bool(self.quoted_lines)
        files = f" Files passed over: {some(self.passed_over)}." * bool(self.passed_over)
        return (
            f"Read {texts} of {count(self.authors, 'author')} from {readings}{more}. "
            f"Rows left out: {', '.join(self.reasons) or 'none'}.{quotes}{files}"
        )
