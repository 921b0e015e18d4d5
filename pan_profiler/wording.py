"""Phrases that messages share."""

from collections.abc import Collection
from heapq import nsmallest


def count(number: int, noun: str) -> str:
    """`1 author`, `3,600 authors`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Collection[str], most: int = 3) -> str:
    """How many there are, and the first few: `12 ('a', 'b', 'c', ...)`."""
    shown = ", ".join(map(repr, nsmallest(most, items)))
    return f"{len(items):,} ({shown}{', ...' if len(items) > most else ''})"
