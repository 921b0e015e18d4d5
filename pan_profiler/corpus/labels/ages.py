"""Ages in years and ages in groups, and the way from either to the other."""

import math
import re
from collections.abc import Iterable

GROUPS = ("xx-17", "18-24", "25-34", "35-49", "50-64", "65-xx")
"""What an undeclared age in years is binned into (HURA, Table 1)."""

OLDEST = 125
"""Nobody has lived longer, so a greater number is a year of birth or a mistake."""

_YOUNGEST_USER = 13
"""The least age that most services allow, which closes a group such as `xx-17`."""
_OPEN_GROUP_YEARS = 14
"""A group such as `50-xx` is taken to be as wide as `50-64`, so that the two agree."""

_SPAN = re.compile(r"(\d{1,3}|xx)\s*(?:[-\u2013\u2014_]|to)\s*(\d{1,3}|xx)")
_OPEN_ABOVE = re.compile(r"(\d{1,3})\s*\+")
_DECADE = re.compile(r"([1-9]0)s")


def span_of(group: str) -> tuple[float, float] | None:
    """The first and last year of a group such as `18-24`, `50-xx`, `65+` or `20s`, or None."""
    text = group.strip().lower()
    if decade := _DECADE.fullmatch(text):
        return int(decade[1]), int(decade[1]) + 9
    if above := _OPEN_ABOVE.fullmatch(text):
        return int(above[1]), math.inf
    if not (ends := _SPAN.fullmatch(text)) or ends[1] == ends[2] == "xx":
        return None
    first = 0 if ends[1] == "xx" else int(ends[1])
    last = math.inf if ends[2] == "xx" else int(ends[2])
    return (first, last) if first <= last else None


def representative_age(group: str) -> float | None:
    """The age that stands for a group: 21 for `18-24`, and 57 for `50-64` or `50-xx`."""
    if (span := span_of(group)) is None:
        return None
    first, last = span
    if last >= _YOUNGEST_USER:
        first = max(first, _YOUNGEST_USER)
    return (first + (first + _OPEN_GROUP_YEARS if math.isinf(last) else last)) / 2


def group_of(years: float, groups: Iterable[str] = GROUPS) -> str | None:
    """The group that holds an age, or else the nearest. None if `groups` are no age groups."""
    completed = math.floor(years)
    spans = {group: span for group in groups if (span := span_of(group))}
    return min(
        spans,
        key=lambda group: max(spans[group][0] - completed, completed - spans[group][1], 0),
        default=None,
    )
