"""JSON Lines: an object on each line. No more than one author's limit is held at a time."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pan_profiler.corpus import limits
from pan_profiler.errors import InputError

Record = dict[str, Any]

SUFFIXES = (".json", ".ndjson", ".jsonl")

_FIRST_LINES = 3
"""Enough to see past a damaged first line, where each line may be megabytes."""
_BUFFER_BYTES = 2**20


class Line(NamedTuple):
    """A line that is not blank."""

    number: int
    offset: int
    size: int
    content: bytes
    """Only its start, if the line is past the limit for one author."""


def lines(stream: BinaryIO) -> Iterator[Line]:
    """The lines that are not blank, each as soon as it has come."""
    number = offset = 0
    while content := stream.readline(limits.FILE_BYTES + 1):
        number, size, piece = number + 1, len(content), content
        while not piece.endswith(b"\n") and (piece := stream.readline(_BUFFER_BYTES)):
            size += len(piece)
        if not content.isspace():
            yield Line(number, offset, size, content)
        offset += size


def file_lines(path: Path) -> Iterator[Line]:
    """As `lines`, of a file."""
    try:
        with path.open("rb", buffering=_BUFFER_BYTES) as file:
            yield from lines(file)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def parse(line: Line, where: str, encoding: str = "utf-8") -> Record:
    """The line's object, or an `InputError` that starts with `where` and says why it is none."""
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
            f"{where} is not JSON ({error}). Each line must hold one whole object."
        ) from error
    if not isinstance(record, dict):
        raise InputError(f"{where} is no JSON object. Each line must hold one.")
    return record


def first_records(path: Path, encoding: str = "utf-8") -> list[Record]:
    """The objects on a file's first lines, which show whose file it is. Other files give none."""
    records = []
    if path.suffix.lower() in SUFFIXES and path.is_file():
        for line in islice(file_lines(path), _FIRST_LINES):
            with suppress(InputError):
                records.append(parse(line, "", encoding))
    return records
