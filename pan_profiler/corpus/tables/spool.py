"""A log's users, grouped and ordered on disk: a JSON line each, and an index of the lines."""

import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pan_profiler.corpus import limits
from pan_profiler.corpus.authors import Authors
from pan_profiler.data import Author

_ENTRY = struct.Struct("<2q")  # offset, size
_USERS, _INDEX = "users.jsonl", "users.index"


def write_spool(folder: Path, users: Iterable[tuple[str, Sequence[str], bool]]) -> int:
    """Write each user's id, queries and whether they were cut. Twins must come side by side."""
    count, previous = 0, None
    with (folder / _USERS).open("wb") as file, (folder / _INDEX).open("wb") as index:
        for id_, queries, was_cut in users:
            record = [id_, queries, id_.lower() == previous, was_cut]
            line = json.dumps(record, ensure_ascii=False).encode() + b"\n"
            index.write(_ENTRY.pack(file.tell(), len(line)))
            file.write(line)
            count, previous = count + 1, id_.lower()
    return count


@dataclass(frozen=True)
class SpooledUsers(Authors):
    lang: str
    folder: Path
    rows: Sequence[int]

    def __len__(self) -> int:
        return len(self.rows)

    def ids(self) -> Iterator[str]:
        return (self._record(row)[0] for row in self.rows)

    def sizes(self) -> Iterator[int]:
        with (self.folder / _INDEX).open("rb") as index:
            for row in self.rows:
                index.seek(row * _ENTRY.size)
                yield _ENTRY.unpack(index.read(_ENTRY.size))[1]

    def select(self, indices: Sequence[int]) -> "SpooledUsers":
        if isinstance(indices, range):
            return replace(self, rows=self.rows[indices.start : indices.stop : indices.step])
        return replace(self, rows=[self.rows[index] for index in indices])

    def read(self, index: int) -> Author:
        id_, queries, has_case_twin, was_cut = self._record(self.rows[index])
        texts, cut_here = limits.latest(queries, f"User {id_!r}")
        return Author(
            id_, self.lang, texts, has_case_twin=has_case_twin, was_cut=was_cut or cut_here
        )

    def _record(self, row: int) -> Any:
        offset, size = _ENTRY.unpack(self._bytes(_INDEX, row * _ENTRY.size, _ENTRY.size))
        return json.loads(self._bytes(_USERS, offset, size))

    def _bytes(self, name: str, offset: int, size: int) -> bytes:
        with open(f"{self.folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
            file.seek(offset)
            return file.read(size)
