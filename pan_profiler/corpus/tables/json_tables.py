"""JSON as a table: an object on each line, an array of them, or a document that holds lists."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from pan_profiler.corpus import limits
from pan_profiler.corpus.tables import text_files
from pan_profiler.corpus.tables.table import SAMPLE_CHARACTERS, SAMPLE_ROWS, Batch, Table
from pan_profiler.corpus.tables.text_files import TextFile
from pan_profiler.errors import InputError

# An X archive's files are scripts that assign an array to a variable.
_ASSIGNMENT = re.compile(r"\s*(?:var\s+)?[\w.]+\s*=\s*(?=\[)")
_START = re.compile(r'\s*(?:\{\s*["}\']|\[\s*[\[{\]])')
_GAP = re.compile(r"[\s,:;]*")
_ESCAPE = re.compile(r"\\\\|\\x([0-9a-fA-F]{2})")
_DEEPEST_LIST = 6
_decode = json.JSONDecoder().raw_decode


def is_json(start: str) -> bool:
    """Whether a text that starts so is JSON."""
    return bool(_START.match(_without_assignment(start)))


class JsonTable(Table):
    """Each object is a record. A document too large for memory gives one for each of its posts."""

    def __init__(self, file: TextFile) -> None:
        self.path, self.header, self._file = file.path, (), file
        start = text_files.with_line_feeds(next(file.chunks(SAMPLE_CHARACTERS)))
        first, *others = [line.strip() for line in re.split(r"\n\s*", start.strip(), maxsplit=2)]
        # The first line may be a title, or damaged. A document's first line leaves a bracket open.
        self._in_lines = bool(others) and (
            _parsed(first) is not None
            or (not first.endswith(("{", "[", ",")) and _parsed(others[0]) is not None)
        )
        self.kind, self.unit = ("JSON Lines", "line") if self._in_lines else ("JSON", "record")

    def batches(self, columns: Collection[int] | None = None) -> Iterator[Batch]:
        """See `Table.batches`. A list gives its elements."""
        batch: list[tuple[int, Any]] = []
        characters = 0
        for number, value, size in self._lines() if self._in_lines else self._documents():
            for record in value if type(value) is list else (value,):
                batch.append((number, record if type(record) is dict else None))
            if (characters := characters + size) > SAMPLE_CHARACTERS or len(batch) >= SAMPLE_ROWS:
                yield batch
                batch, characters = [], 0
        yield batch

    def _lines(self) -> Iterator[tuple[int, Any, int]]:
        lines = enumerate(self._file.lines(), 1)
        return ((n, _parsed(line), len(line)) for n, line in lines if line.strip())

    def _documents(self) -> Iterator[tuple[int, Any, int]]:
        stream, number = _Stream(self._file), 0
        while stream.peek():
            for value in stream.elements(0) if stream.peek() == "[" else stream.parts(0):
                yield (number := number + 1), value, stream.last_size


class _Stream:
    """A file's JSON values, with a bounded part of the file in memory."""

    def __init__(self, file: TextFile) -> None:
        self._path, self._chunks = file.path, _mended_chunks(file)
        self._text, self._position = _without_assignment(next(self._chunks)), 0
        self._has_more, self.last_size = True, 0

    def peek(self) -> str:
        """The first character of the next value or closing bracket, or "" at the end."""
        while self._has_more and len(self._text) - self._position < limits.LINE_CHARACTERS:
            chunk = next(self._chunks, "")
            self._text, self._position = self._text[self._position :] + chunk, 0
            self._has_more = bool(chunk)
        gap = _GAP.match(self._text, self._position)
        self._position = gap.end() if gap else self._position
        return self._text[self._position : self._position + 1]

    def elements(self, depth: int) -> Iterator[Any]:
        """The parts of each element of the array that starts here."""
        self._position += 1
        while self.peek() != "]":
            yield from self.parts(depth + 1)
        self._position += 1

    def parts(self, depth: int) -> Iterator[Any]:
        """The next value. One that is too large is repeated, with one element each time."""
        if whole := self._whole(depth):
            yield from whole
        else:
            yield from self._in_parts(depth)

    def _in_parts(self, depth: int) -> Iterator[Any]:
        if self.peek() == "[":
            yield from ([part] for part in self.elements(depth))
            return
        self._position += 1
        members: dict[str, Any] = {}
        while self.peek() != "}":
            key = str(self._whole(_DEEPEST_LIST)[0])
            if whole := self._whole(depth + 1):
                members[key] = whole[0]
            else:
                small = {name: v for name, v in members.items() if not isinstance(v, list)}
                yield from ({**small, key: part} for part in self._in_parts(depth + 1))
        self._position += 1
        yield members

    def _whole(self, depth: int) -> list[Any]:
        """The next value in a list, which is empty if that is too large to parse at once."""
        first, start = self.peek(), self._position
        try:
            value, self._position = _decode(self._text, start)
        except (ValueError, RecursionError) as error:
            if self._has_more and first in "[{" and depth < _DEEPEST_LIST:
                return []
            raise InputError(
                f"{self._path} is cut short, or is neither JSON nor JSON Lines "
                f"({getattr(error, 'msg', 'a value is past the limits')}). Save it with one JSON "
                "object on each line, and no title or comment."
            ) from error
        self.last_size = self._position - start
        return [value]


def _mended(text: str) -> str:
    r"""Telegram Desktop writes a control character as `\x1D`, where JSON needs `\u001D`."""
    if "\\x" not in text:
        return text
    return _ESCAPE.sub(lambda escape: rf"\u00{escape[1]}" if escape[1] else escape[0], text)


def _mended_chunks(file: TextFile) -> Iterator[str]:
    """The file's text, mended. An escape that a chunk's end may have cut waits for the next."""
    waiting = ""
    for chunk in file.chunks(text_files.BLOCK_CHARACTERS):
        text = waiting + chunk
        escape = text.rfind("\\", -len(r"\x1"))
        end = len(text) if escape < 0 else len(text[:escape].rstrip("\\"))
        waiting = text[end:]
        if end:
            yield _mended(text[:end])
    yield waiting


def _parsed(line: str) -> Any:
    try:
        value = json.loads(_mended(line))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def _without_assignment(start: str) -> str:
    assignment = _ASSIGNMENT.match(start)
    return start[assignment.end() :] if assignment else start
