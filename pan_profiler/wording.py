"""Phrases that messages share."""

from collections.abc import Collection
from heapq import nsmallest


def some(items: Collection[str], most: int = 3) -> str:
    """How many there are, and the first few: `12 ('a', 'b', 'c', ...)`."""
    shown = ", ".join(map(repr, nsmallest(most, items)))
    return f"{len(items):,} ({shown}{', ...' if len(items) > most else ''})"
