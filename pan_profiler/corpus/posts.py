"""A corpus's posts, counted by author and by their own columns and dates."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Protocol

from pan_profiler._util.messages import some
from pan_profiler.data import Period
from pan_profiler.errors import InputError

Counts = dict[tuple[str, ...], dict[str, int]]
"""For each group, its authors and how many posts with a text each has in it."""

_MISSING = ("", ".", "na", "n/a", "nan", "null", "<na>", "#n/a", "#null!")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
_PERHAPS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class _Authors(Protocol):
    def ids(self) -> Iterator[str]: ...


@dataclass(frozen=True)
class Posts:
    """Of a corpus that is no table, each author counts as one post with no date or columns."""

    path: Path
    languages: Mapping[str, _Authors]

    def count(self, by: Sequence[str] = (), per: Period | None = None) -> Counts:
        """The authors who posted in each group, in the order of the groups' keys.

        A key is the values of the columns `by`, and then the period: `2026-03-01`, `2026-W09`,
        `2026-03`, `2026-Q1` or `2026`. A blank value, or no date, is "". Periods are in UTC, and a
        time with no zone is taken as it is written. A table must be opened with `Source.per_post`.
        """
        if per or by:
            raise InputError(f"{self.path} is no table, so its texts have no dates or columns.")
        return {(): {id_: 1 for authors in self.languages.values() for id_ in authors.ids()}}

    def per_author(self, column: str) -> dict[str, float] | dict[str, str]:
        """Each author's mean over their posts in a column of numbers, or their one word in it."""
        by_value = {
            v: ids for (v,), ids in self.count([column]).items() if v.lower() not in _MISSING
        }
        values: dict[str, dict[str, int]] = {}
        for value, authors in by_value.items():
            for id_, posts in authors.items():
                values.setdefault(id_, {})[value] = max(posts, 1)
        if not all(map(_NUMBER.fullmatch, by_value)):
            if varying := [id_ for id_, words in values.items() if len(words) > 1]:
                word = next(value for value in by_value if not _NUMBER.fullmatch(value))
                raise InputError(
                    f"{self.path}: {column!r} holds words, such as {word!r}, and differs from post "
                    f"to post for some authors: {some(varying)}. It needs one value for each."
                )
            return {id_: next(iter(words)) for id_, words in values.items()}
        commas = [value for value in by_value if "," in value]
        if commas and all(map(_PERHAPS_THOUSANDS.fullmatch, commas)):
            raise InputError(
                f"{self.path}: in {column!r}, the comma of {commas[0]!r} may mark thousands or "
                "decimals. Save the numbers without it."
            )
        return {
            id_: fmean([float(value.replace(",", ".")) for value in posts], [*posts.values()])
            for id_, posts in values.items()
        }
