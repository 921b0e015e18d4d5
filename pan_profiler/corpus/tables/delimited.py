"""CSV and TSV as people save them: any usual separator, titles above the header, quoted or not."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

from pan_profiler._util.messages import count
from pan_profiler.corpus.tables import database, nesting, text_files
from pan_profiler.corpus.tables.database import quote, trimmed
from pan_profiler.corpus.tables.dialect import Dialect, Mender, Piece, likely_dialects
from pan_profiler.corpus.tables.table import SAMPLE_CHARACTERS, SAMPLE_ROWS, Field, Table, Texts
from pan_profiler.errors import InputError

HeaderTest = Callable[[Sequence[str]], bool]

_TITLE_ROWS = 30
"""How many rows may stand above the header."""
_PRINTED_ID = re.compile(r"'id': '?([^,'}]+)")  # pandas writes an object as Python prints it
_MOST_COLUMNS = 16_384  # as in Excel


@dataclass
class DelimitedTable(Table):
    """A table of text cells. Without a header, its columns are named by their numbers."""

    path: Path
    encoding: str
    dialect: Dialect
    sample: Sequence[Sequence[str]]
    """The first rows, from the header on. Their cells are stripped."""
    titles: int
    """How many rows stand above those."""
    has_header: bool = True
    width: int = 0
    """By default, that of the first row."""
    copy: Path | None = None
    """The well-formed CSV to read, if `path` is a workbook."""

    def __post_init__(self) -> None:
        self.width = self.width or len(self.sample[0])
        self.kind = "Excel" if self.copy else "TSV" if self.dialect.separator == "\t" else "CSV"
        self.unit = "row" if self.copy else "line"

    @cached_property
    def fields(self) -> list[Field]:  # type: ignore[override]
        """Each column, and what is nested in any whose cells are JSON objects."""
        fields = []
        rows = [row for row in self.sample[self.has_header :] if row != self.header]
        for column in range(self.width):
            name = self.header[column] if self.has_header else str(column + 1)
            values = [row[column] for row in rows if column < len(row) and row[column]]
            are_objects = bool(values) and all(value.startswith(('{"', "{'")) for value in values)
            fields.append(Field(name, column, (), values, are_objects))
            if are_objects and name and all(ids := [*map(_PRINTED_ID.search, values)]):
                printed = [match[1] for match in ids if match]
                fields.append(
                    Field(f"{name}.id", column, ("id",), printed, False, _PRINTED_ID.pattern)
                )
            elif are_objects and name:
                fields += nesting.nested_fields(name, column, map(nesting.parse, values))[1:]
        return fields

    @property
    def header(self) -> Sequence[str]:
        """The columns' names as they were written, or nothing."""
        return self.sample[0] if self.has_header else ()

    def pieces(self, folder: Path, texts: Texts) -> Iterator[str]:
        """See `Table.pieces`."""
        if self.width > _MOST_COLUMNS:
            raise InputError(f"{self.path} is past the limit of {_MOST_COLUMNS:,} columns.")
        separator = self.dialect.separator
        quoted = None if separator == "\t" else True
        mender = Mender(separator, self.width, quoted, texts.are_single_lines and not self.copy)
        blocks = text_files.blocks(self.copy or self.path, self.encoding)
        cells = [f"c{column}" for column in range(self.width)]
        wanted = [" OR ".join(f"{trimmed(cell)} <> ''" for cell in [*cells, "surplus"])]
        if self.has_header:  # it comes again where files were joined
            names = zip(cells, self.header, strict=True)
            differences = (
                f"{trimmed(cell)} IS DISTINCT FROM {quote(name)}" for cell, name in names
            )
            wanted.append(" OR ".join(differences))
        rows_above = self.titles + self.has_header
        for rows in read_pieces(mender, blocks, folder, counts_lines=not self.copy):
            yield f"FROM ({rows}) WHERE number > {rows_above} AND ({') AND ('.join(wanted)})"
            rows_above = 0
        if mender.stray_quotes and not texts.are_single_lines:
            self.notes = [
                *self.notes,
                f"In {count(mender.stray_quotes, 'row')} of {self.path}, a quotation mark opens a "
                "cell and does not close it, so it was read as text. The first is on line "
                f"{mender.first_stray_line}.",
            ]


def open_delimited(
    path: Path, encoding: str, is_header: HeaderTest, copy: Path | None = None
) -> DelimitedTable | None:
    """The table under the first row that passes for a header, or None if the file is blank.

    Every dialect is tried, since titles, or commas in the texts, can outvote the true separator.
    If no row passes, the first with several cells is taken.
    """
    text = text_files.head(copy or path, encoding, SAMPLE_CHARACTERS)
    if not text.strip():
        return None
    dialects = [Dialect(",", True)] if copy else likely_dialects(text)

    def table(dialect: Dialect, titles: int) -> DelimitedTable:
        sample = _rows(dialect, text, titles + SAMPLE_ROWS)[titles:]
        if _has_row_names(sample):
            sample[0].insert(0, "")
        return DelimitedTable(path, encoding, dialect, sample, titles, copy=copy)

    for dialect in dialects:
        rows = _rows(dialect, text, _TITLE_ROWS)
        for number, row in enumerate(rows):
            if filled(row) > 1 and is_header(row) and not _is_among_rows(rows, number):
                return table(dialect, number)
    widths = [filled(row) for row in _rows(dialects[0], text, SAMPLE_ROWS)]
    return table(dialects[0], next((i for i, width in enumerate(widths) if width > 1), 0))


def read_pieces(
    mender: Mender, blocks: Iterator[str], folder: Path, counts_lines: bool = True
) -> Iterator[str]:
    """SQL for each piece's rows, with their `number` in the piece and their `line` in the file.

    Without `counts_lines`, the file is a well-formed copy, and `line` is the row's number in it.
    """
    cells = [*(f"c{column}" for column in range(mender.width)), "surplus"]
    files = cycle([folder / "piece-1.csv", folder / "piece-2.csv"])
    pieces, rows_before = mender.pieces(blocks), 0

    def write_next() -> str | None:
        nonlocal rows_before
        if (piece := next(pieces, None)) is None:
            return None
        if not counts_lines:
            piece = replace(piece, first_line=rows_before + 1)
            rows_before += "".join(piece.text.split('"')[::2]).count("\n")
        size = (file := next(files)).write_bytes(piece.text.encode())
        return _piece_rows(piece, file, size, cells, counts_lines)

    # The next piece is unpacked and mended while DuckDB reads this one.
    with ThreadPoolExecutor(1) as pool:
        ahead = pool.submit(write_next)
        while (rows := ahead.result()) is not None:
            ahead = pool.submit(write_next)
            yield rows


def filled(row: Sequence[str]) -> int:
    """How many cells are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def _rows(dialect: Dialect, text: str, most: int) -> list[list[str]]:
    records = list(islice(dialect.records(text), most))
    if len(text) >= SAMPLE_CHARACTERS - 1:  # the last row was cut
        cut = (i for i, record in enumerate(records) if record.is_open or record.end == len(text))
        records = records[: next(cut, most) + 1]
    return [[cell.strip() for cell in record.cells] for record in records]


def _has_row_names(sample: Sequence[Sequence[str]]) -> bool:
    """R's `write.table` numbers the rows, in a first column that has no cell in the header."""
    rows = [row for row in sample[1:] if filled(row)]
    return len(rows) > 2 and all(
        row[0] == str(number) and len(row) == len(sample[0]) + 1 and row[-1]
        for number, row in enumerate(rows, 1)
    )


def _is_among_rows(rows: Sequence[Sequence[str]], number: int) -> bool:
    """Whether this is a row of data whose cells happen to be names, such as `user` for a role."""
    row = rows[number]
    return any(filled(above) >= filled(row) for above in rows[:number]) and any(
        other != row and any(a and a == b for a, b in zip(row, other, strict=False))
        for other in rows[1:]
    )


def _piece_rows(piece: Piece, file: Path, size: int, cells: list[str], counts_lines: bool) -> str:
    mark = quote('"' if piece.dialect.quoted else "")
    room = size + 2**10  # one buffer holds the piece, so no row is too long for it
    # No cell outside quotation marks is a line feed, so only an absent cell is NULL.
    rows = f"""read_csv({database.file(file)}, auto_detect = false, header = false,
        columns = {{{", ".join(f"{cell}: 'TEXT'" for cell in cells)}}},
        delim = {quote(piece.dialect.separator)}, quote = {mark}, escape = {mark},
        new_line = {quote(piece.line_end.encode("unicode_escape").decode())},
        null_padding = true, nullstr = chr(10), allow_quoted_nulls = false, parallel = false,
        max_line_size = {room}, buffer_size = {room}, hive_partitioning = false)"""
    line = f"{piece.first_line - 1} + row_number() OVER ()"
    if piece.dialect.quoted and counts_lines:
        whole = f"concat({', '.join(cells)})"
        breaks = f"strlen({whole}) - strlen(replace({whole}, chr(10), ''))"
        rows = f"(SELECT *, {breaks} AS breaks FROM {rows})"
        line += " + (sum(breaks) OVER (ROWS UNBOUNDED PRECEDING))::BIGINT - breaks"
    return f"SELECT *, row_number() OVER () AS number, {line} AS line FROM {rows}"
