"""A table's authors, grouped and ordered on disk, to be read in any process.

DuckDB writes two kinds of file: one of every author's texts, and a list of authors for each
language. Both are series of records. A record starts with `RECORD_MARK` and holds JSON values with
commas between, and an index gives each record's offset. A long text lies in a third file, and its
value here is `[offset, size]`. A repost that is to be marked is `{"repost": value}`.
"""

import json
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import IO, Any

from pan_profiler.corpus import limits
from pan_profiler.corpus.base import Authors
from pan_profiler.data import Author

RECORD_MARK = "\x1e"  # JSON never holds it unescaped
TEXTS, LONG_TEXTS = "texts", "long-texts"

_Entry = tuple[list[Any], tuple[int, int] | None]
"""An author's record, and where the record of their texts starts and ends."""

_A_BATCH = 2_000
"""So few authors are likely to be read all, so their entries are looked up at once."""
_SPAN = struct.Struct("<2q")  # a record's offset, and the next one's
_OFFSET_BYTES = 8
_SCANNED_BYTES = 2**23
_MOST_BYTES_A_CHARACTER = 4
_READ_BYTES = 8 * limits.AUTHOR_CHARACTERS
"""The end of a record that is read. It holds more than an author's limits, even if all escaped."""


def write_index(path: Path) -> int:
    """Index a file of records, and count them."""
    import numpy as np

    records = position = 0
    with path.open("rb") as file, _index_of(path).open("wb") as index:
        while block := file.read(_SCANNED_BYTES):
            marks = np.flatnonzero(np.frombuffer(block, np.uint8) == ord(RECORD_MARK))
            index.write((marks + position).astype("<i8").tobytes())
            records, position = records + len(marks), position + len(block)
        index.write(position.to_bytes(_OFFSET_BYTES, "little"))
    return records


@dataclass(frozen=True)
class SpooledAuthors(Authors):
    """Some rows of a list of authors.

    An author's record is their id, their texts' size, the number of their texts' record, whether
    they have a twin in letter case, and their value in each of `columns`.
    """

    lang: str
    path: Path
    rows: Sequence[int]
    columns: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def ids(self) -> Iterator[str]:
        return (record[0] for record in _records(self.path, self.rows))

    def sizes(self) -> Iterator[int]:
        return (record[1] for record in _records(self.path, self.rows))

    def select(self, indices: Sequence[int]) -> "SpooledAuthors":
        if isinstance(indices, range):
            return replace(self, rows=self.rows[indices.start : indices.stop : indices.step])
        return replace(self, rows=[self.rows[index] for index in indices])

    def read(self, index: int) -> Author:
        entry = self._all_entries[index] if len(self) <= _A_BATCH else self._entries([index])[0]
        (id_, _, _, has_case_twin, *values), span = entry
        with open(self._texts_file, "rb", 0) as file:  # noqa: PTH123 (a Path costs more)
            texts = _record(file, *span) if span else []
        are_reposts = [type(text) is dict for text in texts] if dict in map(type, texts) else []
        if are_reposts:
            texts = [text["repost"] if type(text) is dict else text for text in texts]
        if list in map(type, texts):
            texts = self._with_long_texts(texts)
        kept, was_cut = limits.latest(texts, f"User {id_!r}")
        return Author(
            id_,
            self.lang,
            kept,
            has_case_twin=has_case_twin,
            was_cut=was_cut,
            columns=dict(zip(self.columns, values, strict=True)),
            reposts=tuple(compress(range(len(kept)), are_reposts[-len(kept) :])),
        )

    @cached_property
    def _texts_file(self) -> str:
        return str(self.path.with_name(TEXTS))

    @cached_property
    def _all_entries(self) -> list[_Entry]:
        return self._entries(range(len(self)))

    def _entries(self, indices: Sequence[int]) -> list[_Entry]:
        records = _records(self.path, [self.rows[index] for index in indices])
        with _index_of(Path(self._texts_file)).open("rb") as index:
            return [(r, None if r[2] is None else _span(index, r[2])) for r in records]

    def _with_long_texts(self, values: Sequence[Any]) -> list[str]:
        """The latest texts, as far back as the first that passes the author's limit."""
        texts, characters = [], 0
        # Enough of an overlong text is read for it to be refused.
        most = _MOST_BYTES_A_CHARACTER * (limits.TEXT_CHARACTERS + 1)
        with self.path.with_name(LONG_TEXTS).open("rb") as file:
            for value in reversed(values):
                if isinstance(value, list):
                    file.seek(value[0])
                    value = file.read(min(value[1], most)).decode(errors="ignore")
                texts.append(value)
                if (characters := characters + len(value)) > limits.AUTHOR_CHARACTERS:
                    break
        return texts[::-1]


def _index_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.index")


def _records(path: Path, numbers: Sequence[int]) -> Iterator[list[Any]]:
    with path.open("rb") as file, _index_of(path).open("rb") as index:
        for number in numbers:
            yield _record(file, *_span(index, number))


def _span(index: IO[bytes], number: int) -> tuple[int, int]:
    index.seek(number * _OFFSET_BYTES)
    return _SPAN.unpack(index.read(_SPAN.size))


def _record(file: IO[bytes], start: int, end: int) -> list[Any]:
    start += len(RECORD_MARK)
    file.seek(first := max(start, end - _READ_BYTES))
    values = file.read(end - first)
    if first > start:
        values = values.partition(b"\n,")[2]
    return list(json.loads(f"[{values.decode()}]"))
