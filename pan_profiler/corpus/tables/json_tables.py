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
from pan_profiler.corpus.tables.table import (
    SAMPLE_CHARACTERS,
    SAMPLE_ROWS,
    Field,
    Keys,
    Table,
    Texts,
)
from pan_profiler.errors import InputError

# An X archive's files are scripts that assign an array to a variable.
_ASSIGNMENT = re.compile(r"\s*(?:var\s+)?[\w.]+\s*=\s*(?=\[)")
_START = re.compile(r'\s*(?:\{\s*["}\']|\[\s*[\[{\]])')
_POSTS_A_LINE = 20  # few enough for a line's limit, even if each is an author with all their posts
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
        if start.startswith("{") and "\n" not in start:  # a page of posts may be a very long line
            start = text_files.head(path, encoding, limits.LINE_CHARACTERS).strip()
        lines = text_files.with_line_feeds(start).split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
        whole = (nesting.parse(line) for line in lines if line.startswith(("{", "[")))
        records = [record for record in whole if record]
        self._is_array = start.startswith("[") and (len(lines) < 2 or not nesting.parse(lines[0]))
        # Some lines of a document may be whole objects too, but neither the first nor most.
        are_records = nesting.parse(lines[0]) or 2 * len(records) >= sum(map(bool, lines))
        self._in_lines = bool(are_records) and not self._is_array and len(lines) > 1
        self.kind, self.unit = ("JSON Lines", "line") if self._in_lines else ("JSON", "record")
        self._is_one_document = False
        if not self._in_lines:
            records = list(self._first_records(start))
        self.fields = nesting.nested_fields("", 0, records)
        if not self.fields and start.strip("[]{} \r\n"):
            raise InputError(
                f"{path} is neither JSON nor JSON Lines. Save it with one JSON object on each "
                "line, and no title or comment."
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

    def pieces(self, folder: Path, texts: Texts) -> Iterator[str]:
        """See `Table.pieces`."""
        with TemporaryDirectory(dir=folder) as name:
            lines, encoding = self.path, self._encoding
            if not self._in_lines:
                lines, encoding = Path(name) / "table.jsonl", "utf-8"
                self._write_lines(lines, texts.field)
            blocks = map(_without_lone_surrogates, text_files.blocks(lines, encoding))
            for rows in delimited.read_pieces(Mender(_NOT_IN_JSON, 1, False, True), blocks, folder):
                yield f"FROM ({rows}) WHERE regexp_matches(c0, '\\S')"

    def _write_lines(self, lines: Path, text: Field | None) -> None:
        """Write the records as JSON Lines, which can be read in pieces."""
        records = self._documents(whole := lines.with_suffix(".json"))
        if self._is_one_document and text and text.lists:
            with lines.open("w", encoding="utf-8") as file:
                file.writelines(f"{json.dumps(part)}\n" for part in self._parts(whole, text))
        else:
            on_a_line = "replace(replace(json::TEXT, chr(10), ''), chr(13), '')"
            database.copy_out(f"SELECT {on_a_line} FROM {records}", lines, self.path, quoted=False)

    def _parts(self, whole: Path, text: Field) -> Iterator[object]:
        """A large document again and again, each time with some more of its list of posts."""
        try:
            holder = document = json.loads(whole.read_bytes())
        except ValueError as error:
            raise InputError(f"{self.path} is no single JSON document: {error}.") from error
        *outer, last = text.lists[0][1]
        for key in outer:
            holder = holder[key]
        posts = holder[last]
        for first in range(0, max(len(posts), 1), _POSTS_A_LINE):
            holder[last] = posts[first : first + _POSTS_A_LINE]
            yield document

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
                self._is_one_document = not self._is_array and position > SAMPLE_CHARACTERS
                return
        if len(start) > limits.JSON_VALUE_CHARACTERS - SAMPLE_CHARACTERS:
            raise InputError(
                f"{self.path} has a JSON value past the limit of "
                f"{limits.JSON_VALUE_CHARACTERS:,} characters. Save it with one post on each line."
            )

    def _documents(self, copy: Path) -> str:
        """Copy the file as plain JSON in UTF-8, and give SQL for its records."""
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
        return f"""read_json_objects({database.file(copy)}, hive_partitioning = false,
                format = '{"array" if self._is_array else "unstructured"}',
                maximum_object_size = {min(copy.stat().st_size + 2**10, longest)})"""


def _without_assignment(start: str) -> str:
    assignment = _ASSIGNMENT.match(start)
    return start[assignment.end() :] if assignment else start


def _without_lone_surrogates(text: str) -> str:
    return _SURROGATES.sub(r"\1", text) if _PERHAPS_LONE.search(text) else text
