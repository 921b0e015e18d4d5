"""JSON Lines as PAN's tasks write them: an object a line, keyed by an author's id."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar

from pan_profiler._util.messages import some
from pan_profiler.corpus import limits
from pan_profiler.corpus.pan.editions import JsonLines
from pan_profiler.errors import InputError

Record = dict[str, Any]
Value = TypeVar("Value")

SUFFIXES = (".json", ".ndjson", ".jsonl")

_SAMPLE_LINES = 3
"""Enough to see past a damaged first line, where each line may be megabytes."""
_BUFFER_BYTES = 2**20


@dataclass(frozen=True)
class Line:
    """A line of a file that is not blank."""

    number: int
    offset: int
    size: int
    content: bytes
    """Only its start, if the line is past the limit for one author."""


@dataclass
class ById(Generic[Value]):
    """One value for each id. Of two lines with one id, it keeps the one that the evaluator does."""

    layout: JsonLines
    values: dict[str, Value] = field(default_factory=dict)
    repeated: set[str] = field(default_factory=set)

    def add(self, id_: str, value: Value) -> None:
        """Take in the next line's value."""
        if id_ in self.values:
            self.repeated.add(id_)
        if id_ not in self.values or self.layout.repeated_id == "last":
            self.values[id_] = value

    def notes(self, path: Path) -> list[str]:
        """A warning about the repeated ids, if there are any."""
        which = self.layout.repeated_id
        text = f"{path} repeats ids, and the {which} line of each counts: {some(self.repeated)}."
        return [text] if self.repeated else []


def lines(path: Path) -> Iterator[Line]:
    """The lines that are not blank. No more than one author's limit is held at a time."""
    try:
        with path.open("rb", buffering=_BUFFER_BYTES) as file:
            number = offset = 0
            while content := file.readline(limits.FILE_BYTES + 1):
                number, size, piece = number + 1, len(content), content
                while not piece.endswith(b"\n") and (piece := file.readline(_BUFFER_BYTES)):
                    size += len(piece)
                if not content.isspace():
                    yield Line(number, offset, size, content)
                offset += size
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def parse(line: Line, path: Path, encoding: str = "utf-8") -> Record:
    """The line's object, or an `InputError` that says why it is none."""
    where = f"{path}, line {line.number},"
    if line.size > limits.FILE_BYTES:
        raise InputError(
            f"{where} has {line.size / 2**20:,.0f} MiB, past the limit of "
            f"{limits.FILE_BYTES >> 20} MiB for one author. Shorten or remove it."
        )
    try:
        record = json.loads(line.content.decode(encoding).removeprefix("\ufeff"))
    except UnicodeError as error:
        raise InputError(f"{where} is not {encoding} text. Save the file as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{where} is not JSON ({error}). The file must hold one whole object on each line."
        ) from error
    if not isinstance(record, dict):
        raise InputError(f"{where} is no JSON object. The file must hold one on each line.")
    return record


def sample(path: Path, encoding: str = "utf-8") -> list[Record]:
    """The objects on a file's first lines, which show whose file it is. Other files give none."""
    records = []
    if path.suffix.lower() in SUFFIXES and path.is_file():
        for line in islice(lines(path), _SAMPLE_LINES):
            with suppress(InputError):
                records.append(parse(line, path, encoding))
    return records


def id_of(record: Record, layout: JsonLines, where: str) -> int | str:
    """The record's id, in the type that the file gave it."""
    id_ = record.get(layout.id_field)
    if isinstance(id_, float) and id_.is_integer() and abs(id_) < 2**53:  # else it was rounded
        return int(id_)
    if isinstance(id_, bool) or not isinstance(id_, int | str) or id_ == "":
        raise InputError(f"{where} has no {layout.id_field!r} that is an integer or a string.")
    return id_


def read_by_id(
    path: Path, layout: JsonLines, encoding: str = "utf-8"
) -> tuple[ById[tuple[int, Record]], set[str]]:
    """Each id's line number and record, and the ids whose type is not the task's."""
    records, mistyped = ById[tuple[int, Record]](layout), set()
    for line in lines(path):
        record = parse(line, path, encoding)
        id_ = id_of(record, layout, f"{path}, line {line.number},")
        records.add(str(id_), (line.number, record))
        if not isinstance(id_, layout.id_type):
            mistyped.add(str(id_))
    return records, mistyped
