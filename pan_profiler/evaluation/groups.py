"""Split authors into groups by their value in a column, and put the groups in a reader's order."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.cells import to_number
from pan_profiler.errors import UsageError

TEXT_COUNT = "n_texts"
MOST_GROUPS = 5_000
"""Room for the counties of the United States. More is likely a column of ids, dates or texts."""

_MOST_EXACT_COUNTS = 8
"""So few different numbers of texts were chosen on purpose, and each is a group of its own."""
_BAND_STARTS = (0, 1, 2, 3, 5, 10, 30, 100, 300, 1000)
"""Accuracy grows with the logarithm of the number of texts, so the bands widen."""


def rows_by_group(values: Sequence[str], column: str) -> dict[str, Array]:
    """Each group's rows. Numbers come in their order, then words, then the empty value."""
    rows = defaultdict(list)
    for row, value in enumerate(values):
        rows[value].append(row)
    require_few(len(rows), column)
    return {value: np.array(rows[value]) for value in sorted(rows, key=_order)}


def rows_by_text_count(counts: Iterable[float | None]) -> dict[str, Array]:
    """The rows of the authors with each number of texts, or in each band such as `10-29`."""
    whole = [None if count is None or count < 0 else int(count) for count in counts]
    name = str if len(set(whole)) <= _MOST_EXACT_COUNTS else _band
    return rows_by_group(["" if count is None else name(count) for count in whole], TEXT_COUNT)


def require_few(groups: int, column: str) -> None:
    """Refuse a column that splits the authors too finely to be meant."""
    if groups > MOST_GROUPS:
        raise UsageError(
            f"--by {column} makes more than {MOST_GROUPS:,} groups. Name a column with fewer "
            "values."
        )


def group_title(value: str) -> str:
    """A group's name as tables show it."""
    return value or "(empty)"


def _band(count: int) -> str:
    place = bisect_right(_BAND_STARTS, count)
    start = _BAND_STARTS[place - 1]
    if place == len(_BAND_STARTS):
        return f"{start}+"
    end = _BAND_STARTS[place] - 1
    return f"{start}-{end}" if end > start else str(start)


def _order(value: str) -> tuple[bool, bool, float, str, str]:
    number = to_number(value)
    if number is None:
        number = to_number(value.partition("-")[0].removesuffix("+"))
    return not value, number is None, number or 0, value.casefold(), value
