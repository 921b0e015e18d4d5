"""What every kind of file gives: records, and the fields that they have.

A record is a row of cells or a JSON object. A field is the way into one: a column's number, or
keys, or both where a cell holds JSON.
"""

import ast
import json
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count, islice, zip_longest
from pathlib import Path
from typing import Any, Self

from pan_profiler.corpus.tables.layouts import Layout

SAMPLE_ROWS = 1_000
SAMPLE_CHARACTERS = 2**21
OBJECT = "{...}"
"""The text of a value that is an object."""
ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d\d|\d{16,}\.0")
"""A long id that has been stored as a float, such as `9.06E+17`. DuckDB reads this pattern too."""
EXCEL_DIGITS = 15
"""Excel keeps this many digits of a number, and writes zeros for the others."""

Keys = tuple[Any, ...]
Batch = Sequence[tuple[int, Any]]
"""Some records, each with its line's number. A line that cannot be parsed gives None."""
HeaderTest = Callable[[Sequence[str]], bool]

# Exports nest five or six deep. A sample with more nested paths than this has data in its keys.
_DEEPEST, _MOST_PATHS = 8, 3_000
_EXACT_BELOW = 2**53
_TRIED_VALUES = 40
_PRINTED_ID = re.compile(r"\{[^{]*?'id': '?([^,'}]+)")

_NUMBER = re.compile(r"(?i)[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?|true|false")
_TIME = re.compile(
    r"(\w{2,9}[.,]? ){0,3}"  # a weekday or a month may come first
    r"(\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}|\d\d?:\d\d|\d\d?,? (\w+ )?\d{4}\b).{0,30}"
    r"|\d{9,19}([.,]\d+)?"
)
_NO_WORDS = re.compile(r"https?://\S+|<[^<>]*>")
_UNSPACED_WORD = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{2}")
"""Thai, Japanese and Chinese put no spaces between words, which are about two characters long."""
_PROSE_WORDS, _PROSE_LETTER_SHARE, _PROSE_START = 3, 0.6, 300


@dataclass(frozen=True)
class Bulk:
    """Rows that DuckDB reads by itself. `sql` gives `line`, and stripped cells `c0`, `c1`...

    With `text`, the SQL has a parameter for the file that this is to be written to.
    """

    sql: str
    text: bytes | None = None


class Table(ABC):
    """An opened file of records."""

    path: Path
    kind: str
    """Such as `CSV`."""
    unit = "line"
    """What messages count to name a place in the file."""
    header: Sequence[str]
    """The columns' names. JSON has none."""
    layout: Layout | None = None
    """That of a published log, which has no header to be known by."""
    na_is_missing = False
    """A cell `NA` is R's missing value. It is a word where the source can tell the two apart."""

    @abstractmethod
    def batches(self, columns: Collection[int] | None = None) -> Iterator[Batch]:
        """The records that are not blank. Cells outside `columns` may be left empty."""

    def log_batches(self, columns: Collection[int]) -> Iterator[Batch | Bulk]:
        """As `batches`, for a query log. What needs no parsing in Python may come in bulk."""
        return self.batches(columns)

    def records(self, columns: Collection[int] | None = None) -> Iterator[tuple[int, Any]]:
        """As `batches`, one at a time."""
        return (each for batch in self.batches(columns) for each in batch)

    @cached_property
    def sample(self) -> list[Any]:
        """The first records."""
        first = next(filter(None, self.batches()), ())
        return [record for _, record in first[:SAMPLE_ROWS] if record is not None]

    @cached_property
    def fields(self) -> dict[str, Keys]:
        """Each field by its name or path, such as `text` or `user.id`."""
        fields: dict[str, Keys] = {}
        for keys in self._shapes:
            names = (self.header[keys[0]], *keys[1:]) if self.header else keys
            fields.setdefault(".".join(names), keys)
        return fields

    @property
    def shape(self) -> object:
        """Tables of one shape are read alike."""
        nested = () if self.header else tuple((k, *kinds) for k, kinds in self._shapes.items())
        return self.kind, tuple(self.header), nested, id(self.layout)

    def find(self, path: str) -> Keys | None:
        """The field of this name, or else one that differs only in case and punctuation."""
        return self.fields.get(path) or self._by_plain_name.get(plain_name(path))

    def name_of(self, keys: Keys) -> str:
        """A field as users write it."""
        first = (self.header[keys[0]] or str(keys[0] + 1)) if self.header else keys[0]
        return ".".join((first, *keys[1:]))

    def last_name(self, keys: Keys) -> str:
        """The last step of a field's path, such as `id` of `user.id`."""
        return self.name_of(keys).rpartition(".")[2]

    def holds(self, keys: Keys, kind: type) -> bool:
        """Whether a field of the sample is ever a `list`, or a `dict` or list of them."""
        return kind in self._shapes.get(keys, ())

    def values(self, keys: Keys, most: int | None = None) -> list[str]:
        """A field's first values in the sample, blank ones aside."""
        chains = (chain for record in self.sample for chain in spread((record,), keys))
        return list(islice(filter(None, (text_of(chain[-1]) for chain in chains)), most))

    def add_to_sample(self, records: Sequence[Any]) -> None:
        """Take in the fields of later records."""
        self.sample.extend(records)
        self._forget("fields", "_shapes", "_by_plain_name")

    def _forget(self, *properties: str) -> None:
        for name in properties:
            vars(self).pop(name, None)

    @cached_property
    def _shapes(self) -> dict[Keys, set[type]]:
        shapes: dict[Keys, set[type]] = {(column,): set() for column in range(len(self.header))}
        nested = count()

        def visit(value: Any, keys: Keys) -> None:
            if keys not in shapes and len(keys) > 1 and next(nested) >= _MOST_PATHS:
                return
            kinds = shapes.setdefault(keys, set())
            for item in value if type(value) is list else (value,):
                if type(item) is dict and len(keys) < _DEEPEST:
                    kinds.add(dict)
                    for key, inner in item.items():
                        visit(inner, (*keys, str(key)))
            if type(value) is list:
                kinds.add(list)

        if not self.header:
            visit(self.sample, ())
        for column, cells in zip(range(len(self.header)), zip_longest(*self.sample), strict=False):
            texts = [cell for cell in cells if type(cell) is str and len(cell) > len("null")]
            printed = [text for text in texts if text.startswith(('{"', "{'"))]
            if 2 * len(printed) <= len(texts):  # a few posts may happen to be JSON
                printed = []
            for value in (*cells, *map(_object_in, printed)):
                if type(value) is not str:
                    visit(value, (column,))
        shapes.pop((), None)
        return shapes

    @cached_property
    def _by_plain_name(self) -> dict[str, Keys]:
        # Of `user_id` and `user.id`, the column comes first.
        ordered = sorted(self.fields.items(), key=lambda field: len(field[1]))
        return {plain: keys for name, keys in reversed(ordered) if (plain := plain_name(name))}


class Grid(Table):
    """A table whose first row may be a header, or may be data."""

    has_header = True

    def numbered(self, width: int = 0, layout: Layout | None = None) -> Self:
        """The same table, with its header taken as its first row and numbers for names."""
        table = copy(self)
        table._forget("sample", "fields", "_shapes", "_by_plain_name")
        table.header = [str(column + 1) for column in range(width or len(self.header))]
        table.has_header, table.layout = False, layout
        return table


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def value_at(value: Any, keys: Keys) -> Any:
    """What lies at these keys, or "" if nothing does. Through a list, it is a list."""
    for depth, key in enumerate(keys):
        if type(value) is dict:
            value = value.get(key, "")
        elif type(key) is int:
            value = value[key] if key < len(value) else ""
        elif type(value) is list:
            return [value_at(item, keys[depth:]) for item in value]
        elif type(value) is str and value.startswith("{"):
            value = value_at(_object_in(value), (key,))
        else:
            return ""
    return value


def spread(chain: tuple[Any, ...], keys: Keys) -> Iterator[tuple[Any, ...]]:
    """`chain` with the value at each further key, once for each element of any list on the way."""
    if not keys:
        yield chain
        return
    value = value_at(chain[-1], keys[:1])
    if type(value) is str and value.startswith(('[{"', "[{'")):
        value = _object_in(value) or value
    for item in (value or [""]) if type(value) is list else (value,):
        yield from spread((*chain, item), keys[1:])


def text_of(value: Any) -> str:
    """A value as stripped text. A number too large to be exact keeps its exponent, to show it."""
    if type(value) is str:
        return value.strip()
    if value is None or value != value:
        return ""
    if type(value) is list:
        return ",".join(filter(None, map(text_of, value)))
    if type(value) is dict:
        return OBJECT if value else ""
    if type(value) is float and value.is_integer():
        return str(int(value)) if abs(value) < _EXACT_BELOW else f"{value:.15e}"
    return str(value).lower() if type(value) is bool else str(value)


def is_number(text: str) -> bool:
    """Whether a cell is a number, `true` or `false`."""
    return bool(_NUMBER.fullmatch(text))


def is_time(text: str) -> bool:
    """Whether a cell looks like a date, a clock's time or a count of seconds since 1970."""
    return bool(_TIME.fullmatch(text))


def is_prose(text: str) -> bool:
    """Whether a cell is words in a row, and no name, date, address on the web or printed list."""
    if (text.isascii() and " " not in text) or text.startswith(("{", "['", '["', "[{")):
        return False
    words = _NO_WORDS.sub(" ", text[:_PROSE_START]).split()
    characters = "".join(words)
    if len(_UNSPACED_WORD.findall(characters)) >= _PROSE_WORDS:
        return True
    letters = sum(unicodedata.category(character)[0] in "LM" for character in characters)
    # Two words with capitals are more likely a name or a place.
    are_enough = len(words) >= _PROSE_WORDS or (len(words) == 2 and words[1].islower())
    return are_enough and letters >= _PROSE_LETTER_SHARE * len(characters)


def mostly(test: Callable[[str], object], values: Sequence[str]) -> bool:
    """Whether at least half of a column's values pass a test. A few dozen of them are tried."""
    tried = values[:: 1 + len(values) // _TRIED_VALUES]
    return bool(tried) and 2 * sum(bool(test(value)) for value in tried) >= len(tried)


def may_be_rounded(id_: str) -> bool:
    """Whether an id is a `ROUNDED_ID`, or has zeros where Excel would have lost its digits."""
    if id_.isdecimal():
        return len(id_) > EXCEL_DIGITS and id_.endswith("00")
    return bool(ROUNDED_ID.fullmatch(id_))


@lru_cache(maxsize=16)
def _object_in(cell: str) -> Any:
    """The object or list in a cell, as JSON or as Python prints it and pandas saves it."""
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        value = ast.literal_eval(cell) if "{'" in cell[:3] else json.loads(cell)
        return value if type(value) in (dict, list) else ""
    printed_id = _PRINTED_ID.match(cell)  # what follows may be no literal, such as a `datetime`
    return {"id": printed_id[1]} if printed_id else ""
