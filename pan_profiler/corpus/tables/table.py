"""What every kind of table gives: its fields, with sample values, and its rows as SQL."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

SAMPLE_ROWS = 1_000
SAMPLE_CHARACTERS = 2**21
"""Columns are chosen from this much of a table's start. It holds the longest text allowed."""

Keys = tuple[str | None, ...]
"""The way into a JSON value. None stands for each element of a list."""

_LIST_MARKS = re.compile(r"\[\*?\]")


@dataclass(frozen=True)
class Field:
    """A column, or something nested in a column of JSON."""

    name: str
    """As users write it: `text`, or `data.author_id`."""
    column: int
    keys: Keys = ()
    values: Sequence[str] = field(default=(), compare=False, repr=False)
    """Those in the sample that are not blank."""
    is_object: bool = field(default=False, compare=False)
    pattern: str = ""
    """If the column is no JSON, what finds the value in it, as its one group."""

    @cached_property
    def distinct(self) -> int:
        """How many different values the sample has."""
        return len(set(self.values))

    @property
    def lists(self) -> tuple[tuple[int, Keys], ...]:
        """The lists that it lies in, outermost first."""
        ends = (end for end, key in enumerate(self.keys) if key is None)
        return tuple((self.column, self.keys[:end]) for end in ends)

    @property
    def parent(self) -> str:
        """The name of the object that holds it. It is empty for a row's own columns."""
        key = next((key for key in reversed(self.keys) if key is not None), self.name)
        return self.name.removesuffix(key).removesuffix(".")

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        """Whether more than half of the sample's values match."""
        return 2 * sum(bool(pattern.fullmatch(value)) for value in self.values) > len(self.values)


@dataclass(frozen=True)
class Texts:
    """What is known of a table's texts, which helps to read its rows."""

    field: Field | None = None
    are_single_lines: bool = True
    """They are unlikely to hold line breaks."""


class Table(ABC):
    """An opened file of rows."""

    path: Path
    kind: str
    """Such as `CSV`."""
    fields: Sequence[Field]
    unit: str = "line"
    """What messages count to name a place in the file."""
    notes: Sequence[str] = ()
    """Warnings. They are complete once the pieces have been read."""

    @abstractmethod
    def pieces(self, folder: Path, texts: Texts) -> Iterator[str]:
        """SQL for the rows, some at a time. A piece can be read until the next is asked for.

        Its columns are `line`; the cells `c0`, `c1`..., as text; and `surplus`, which holds any
        cells past the last column. Blank rows are left out.
        """

    @property
    def columns(self) -> list[Field]:
        """The fields that are not nested in another."""
        return [field for field in self.fields if not field.parent]

    def find(self, path: str, within: str = "") -> Field | None:
        """The field of this name, or else one that differs only in case and punctuation."""
        if not within and path in self._by_name:
            return self._by_name[path]
        path = _LIST_MARKS.sub("", path.strip()).removeprefix("$").removeprefix(".")
        name = f"{within}.{path}" if within else path
        return self._by_name.get(name) or self._by_plain_name.get(plain_name(name))

    def first_of(self, paths: Iterable[str], within: str = "") -> Field | None:
        """The first of these fields that the table has, objects aside."""
        fields = (self.find(path, within) for path in paths)
        return next((field for field in fields if field and not field.is_object), None)

    def chosen(self, option: str, within: str = "") -> Field | None:
        """The field that a column option gives, by its number from 1, its name or its path."""
        if option.isdecimal() and 0 < int(option) <= len(self.columns):
            return self.columns[int(option) - 1]
        return self.find(option) or self.find(option, within)

    def reach(self, path: str, within: str = "") -> Field | None:
        """As `find`. Where rows have no fixed columns, it need not occur in the sample."""
        return self.find(path, within)

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        return {field.name: field for field in reversed(self.fields)}

    @cached_property
    def _by_plain_name(self) -> dict[str, Field]:
        names = {plain_name(field.name): field for field in reversed(self.fields)}
        return {name: field for name, field in names.items() if name}


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())
