"""A corpus's posts, counted by author and by their own columns and dates."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

from pan_profiler._util.messages import some
from pan_profiler.cells import CellError, column_values, stores_numbers
from pan_profiler.data import Period
from pan_profiler.errors import InputError

Counts = dict[tuple[str, ...], dict[str, int]]
"""For each group, its authors and how many posts with a text each has in it."""


class _Authors(Protocol):
    def ids(self) -> Iterator[str]: ...


@dataclass(frozen=True)
class Posts:
    """Of a corpus that is no table, each author counts as one post with no date or columns."""

    path: Path
    languages: Mapping[str, _Authors]
    literal: Collection[str] = field(default=(), kw_only=True)
    """The values of `--literal`."""

    def count(self, by: Sequence[str] = (), per: Period | None = None) -> Counts:
        """The authors who posted in each group, in the order of the groups' keys.

        A key is the values of the columns `by`, and then the period: `2026-03-01`, `2026-W09`,
        `2026-03`, `2026-Q1` or `2026`. A missing value, or no date, is "". Periods are in UTC, and
        a time with no zone is taken as it is written. A table must be opened with `per_post`.
        """
        if per or by:
            raise InputError(f"{self.path} is no table, so its texts have no dates or columns.")
        return {(): {id_: 1 for authors in self.languages.values() for id_ in authors.ids()}}

    def per_author(self, column: str) -> dict[str, float] | dict[str, str]:
        """Each author's mean over their posts in a column of numbers, or their one word in it.

        An author who has only missing values is left out.
        """
        by_cell = {cell: authors for (cell,), authors in self.count([column]).items()}
        try:
            values = column_values(
                [cell for cell, authors in by_cell.items() for _ in authors],
                self.literal,
                typed=stores_numbers(self.path),
            )
        except CellError as error:
            raise InputError(
                f"{self.path}: for the author {min(by_cell[error.cell])!r}, {column} is "
                f"{error.cell!r}, {error}"
            ) from error
        posts: dict[str, Counter[Any]] = defaultdict(Counter)
        for cell, value in values.items():
            for id_, number in by_cell[cell].items():
                posts[id_][value] += max(number, 1)
        words = [value for value in values.values() if isinstance(value, str)]
        if not words:
            return {id_: fmean(list(own), list(own.values())) for id_, own in posts.items()}
        if varying := [id_ for id_, own in posts.items() if len(own) > 1]:
            raise InputError(
                f"{self.path}: {column!r} holds words, such as {words[-1]!r}, and differs from "
                f"post to post for some authors: {some(varying)}. It needs one value for each."
            )
        return {id_: next(iter(own)) for id_, own in posts.items()}
