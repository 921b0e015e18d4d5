"""JSON as a table: an object on each line, an array of them, or whole documents."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pan_profiler.corpus import limits
from pan_profiler.corpus.tables import database, delimited, nesting, text_files
from pan_profiler.corpus.tables.dialect import Mender
from pan_profiler.corpus.tables.table import SAMPLE_CHARACTERS, SAMPLE_ROWS, Field, Keys, Table
from pan_profiler.errors import InputError

# An X archive's files are scripts that assign an array to a variable.
_ASSIGNMENT = re.compile(r"\s*(?:var\s+)?[\w.]+\s*=\s*(?=\[)")
_START = re.compile(r'\s*(?:\{\s*["}\']|\[\s*[\[{\]])')
_NOT_IN_JSON = "\x01"  # as a separator, it leaves a line whole

# Half of an emoji, left where a text was cut short. DuckDB would refuse the whole value for it.
_SURROGATES = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_PERHAPS_LONE = re.compile(
    r"\\u[dD](?:[89abAB]\w\w(?!\\u[dD][c-fC-F])|[c-fC-F](?<!\\u[dD][89abAB]\w\w\\u[dD].))"
)


def is_json(start: str) -> bool:
    """Whether a text that starts so is JSON."""
    return bool(_START.match(_without_assignment(start)))


class JsonTable(Table):
    """Each record is one cell, `c0`, and every field is nested in it."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self._encoding = path, encoding
        start = _without_assignment(text_files.head(path, encoding, SAMPLE_CHARACTERS)).strip()
        lines = text_files.with_line_feeds(start).split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
        whole = (nesting.parse(line) for line in lines if line.startswith(("{", "[")))
        records = [record for record in whole if record]
        self._is_array = start.startswith("[") and (len(lines) < 2 or not nesting.parse(lines[0]))
        # Some lines of a document may be whole objects too, but neither the first nor most.
        are_records = nesting.parse(lines[0]) or 2 * len(records) > sum(map(bool, lines))
        self._in_lines = bool(are_records) and not self._is_array and len(lines) > 1
        self.kind, self.unit = ("JSON Lines", "line") if self._in_lines else ("JSON", "record")
        if not self._in_lines:
            records = list(self._first_records(start))
        self.fields = nesting.nested_fields("", 0, records)
        if not self.fields and start.strip("[]{} \r\n"):
            raise InputError(
                f"{path} is neither JSON nor JSON Lines. Save it with one JSON object on each line."
            )

    def reach(self, path: str, within: str = "") -> Field | None:
        """See `Table.reach`. `path` marks its lists with `[]`."""
        if field := self.find(path, within):
            return field
        root = self.find(within) if within else None
        # Records that are lists have their fields in each element.
        keys: Keys = root.keys if root else (None,) * (self.fields[0].keys[0] is None)
        for step in path.split("."):
            keys += (step.removesuffix("[]"), None) if step.endswith("[]") else (step,)
        return Field(".".join(key for key in keys if key is not None), 0, keys)

    def pieces(self, folder: Path, one_line_texts: bool = False) -> Iterator[str]:
        """See `Table.pieces`."""
        if not self._in_lines:
            with TemporaryDirectory(dir=folder) as name:
                yield self._documents(Path(name) / "table.json")
            return
        blocks = map(_without_lone_surrogates, text_files.blocks(self.path, self._encoding))
        for rows in delimited.read_pieces(Mender(_NOT_IN_JSON, 1, False, True), blocks, folder):
            yield f"FROM ({rows}) WHERE regexp_matches(c0, '\\S')"

    def _first_records(self, start: str) -> Iterator[object]:
        """The records that lie whole in the file's start, or else the first, however long."""
        decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
        between = re.compile(r"[\s,]*")
        for size in (0, limits.JSON_VALUE_CHARACTERS):
            if size:
                start = _without_assignment(
                    text_files.head(self.path, self._encoding, size)
                ).strip()
            position = first = int(self._is_array)
            with suppress(ValueError, RecursionError):
                for _ in range(SAMPLE_ROWS):
                    gap = between.match(start, position)
                    record, position = decoder.raw_decode(start, gap.end() if gap else position)
                    yield record
            if position > first:
                return
        if len(start) > limits.JSON_VALUE_CHARACTERS - SAMPLE_CHARACTERS:
            raise InputError(
                f"{self.path} has a JSON value past the limit of "
                f"{limits.JSON_VALUE_CHARACTERS:,} characters. Save it with one post on each line."
            )

    def _documents(self, copy: Path) -> str:
        with copy.open("w", encoding="utf-8", newline="") as file:
            unfinished = ""
            for number, chunk in enumerate(text_files.chunks(self.path, self._encoding)):
                text = unfinished + (chunk if number else _without_assignment(chunk))
                end = text.rfind('"') + 1  # no escape runs on past a quotation mark
                file.write(_without_lone_surrogates(text[:end]))
                unfinished = text[end:]
                if len(unfinished) > limits.JSON_VALUE_CHARACTERS:
                    break
            file.write(unfinished.rstrip().removesuffix(";"))
        longest = limits.LINE_CHARACTERS if self._is_array else limits.JSON_VALUE_CHARACTERS
        return f"""SELECT row_number() OVER () AS line, json::TEXT AS c0, NULL::TEXT AS surplus
            FROM read_json_objects({database.file(copy)}, hive_partitioning = false,
                format = '{"array" if self._is_array else "unstructured"}',
                maximum_object_size = {min(copy.stat().st_size + 2**10, longest)})"""


def _without_assignment(start: str) -> str:
    assignment = _ASSIGNMENT.match(start)
    return start[assignment.end() :] if assignment else start


def _without_lone_surrogates(text: str) -> str:
    return _SURROGATES.sub(r"\1", text) if _PERHAPS_LONE.search(text) else text
