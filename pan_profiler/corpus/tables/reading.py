"""The one way to open a table, whatever its kind. Parquet and Excel are read here."""

import json
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pan_profiler._util.messages import warn
from pan_profiler.corpus import archives, limits
from pan_profiler.corpus.tables import database, delimited, text_files
from pan_profiler.corpus.tables.json_tables import JsonTable, is_json
from pan_profiler.corpus.tables.table import (
    SAMPLE_ROWS,
    Bulk,
    Grid,
    HeaderTest,
    Records,
    Table,
    text_of,
    value_at,
)
from pan_profiler.errors import FRAME_FILE, InputError

_PARQUET, _EXCEL, _JSON = (".parquet", ".pq"), (".xlsx", ".xlsm"), (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", *_PARQUET, *_EXCEL, *_JSON)
"""Those that say that a file is a table. One with another suffix may be a table too."""
_OTHER_KINDS = re.compile(
    r"\.(xls|xlsb|ods|numbers|xz|bz2|tar|tgz|7z|rar|zip|dta|z?sav|por|sas7bdat|xpt|rds|rda|rdata"
    r"|pkl|pickle|feather|arrow|h5|db|sqlite3?|car|docx?|pdf|html?|xml|mbox|parquet|pq|xlsx|xlsm)"
)
_START_CHARACTERS = 4096
_EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
_EXCEL_EXACT_BELOW = 1e15  # Excel keeps 15 digits of a number
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')
_SAMPLED_COLUMNS, _BULK_ROWS = 200, 10_000


class OtherKindError(InputError):
    """A file is of a kind that is not read."""


def open_table(
    path: Path, encoding: str, is_header: HeaderTest, option: str = "--encoding"
) -> Table | None:
    """The table in a file, or None if it is blank. `is_header` finds a header under titles."""
    if path.suffix.lower() in _PARQUET:
        return ParquetTable(path)
    if path.suffix.lower() in _EXCEL:
        return _open_workbook(path, is_header)
    suffix, file = text_files.plain_suffix(path), text_files.TextFile(path, encoding, option)
    start = "" if _OTHER_KINDS.fullmatch(suffix) else file.start[:_START_CHARACTERS]
    if _OTHER_KINDS.fullmatch(suffix) or re.match(r"(?i)\s*<(\?xml|!doctype|html)", start):
        raise OtherKindError(f"{path} is no table that can be read. {archives.KINDS_READ}")
    if "\0" in start.lstrip().partition("\n")[0]:
        raise InputError(f"{path} is not {encoding} text. Name its encoding with {option}.")
    if is_json(start) or suffix in _JSON:
        table = JsonTable(file)
        return table if any(table.sample) else None
    return delimited.open_delimited(file, is_header)


def read_table(
    path: Path, encoding: str, is_header: HeaderTest | None = None, option: str = "--encoding"
) -> Iterator[tuple[int, list[str]]]:
    """The header, and then every row that is not blank, each with its line and as stripped text.

    JSON's header has a path for each field that is no object. A row with more cells than the
    header, or a line that is no JSON, is an error. An error about the encoding names `option`.
    """
    if (table := open_table(path, encoding, is_header or (lambda row: False), option)) is None:
        return
    fields = [(column,) for column in range(len(table.header))]
    if not fields:  # a field may first come after the sample
        keys = {(key,): None for _, record in table.records() for key in record or ()}
        fields = [
            f for f in {**keys, **dict.fromkeys(table.fields.values())} if not table.holds(f, dict)
        ]
    yield 1, list(table.header) or [table.name_of(field) for field in fields]
    for line, record in table.records(range(len(fields))):
        if record is None or (table.header and "".join(map(text_of, record[len(fields) :]))):
            fault = "is no JSON object" if record is None else "has more cells than the header"
            raise InputError(f"{path}, {table.unit} {line}, {fault}.")
        yield line, [text_of(value_at(record, field)) for field in fields]


class ParquetTable(Table):
    """A Parquet file, and so a data frame. Only the columns that are needed are read."""

    unit = "row"

    def __init__(self, path: Path) -> None:
        self.path, self.kind = path, "a data frame" if path.name == FRAME_FILE else "Parquet"
        self._file = database.parquet(path)
        with database.cursor(path) as db:
            described = db.execute(f"DESCRIBE FROM {self._file}").fetchall()
        self.header = [name for name, *_ in described]
        self._types: list[str] = [kind for _, kind, *_ in described]

    def records(self, columns: Collection[int] | None = None) -> Records:
        """See `Table.records`."""
        return self._rows(range(len(self.header)) if columns is None else columns, "")

    def log_records(self, columns: Collection[int]) -> Iterator[Records | Bulk]:
        """See `Table.log_records`."""
        with database.cursor(self.path) as db:
            ((rows,),) = db.execute(f"SELECT count(*) FROM {self._file}").fetchall()
        if rows < _BULK_ROWS or any(map(self._is_nested, columns)):
            yield self.records(columns)
            return
        texts = {n: f"replace(coalesce({self._cell(n)}, ''), chr(160), ' ')" for n in columns}
        cells = ", ".join(f"{database.stripped(text)} AS c{n}" for n, text in texts.items())
        yield Bulk(f"SELECT row_number() OVER () AS line, {cells} FROM {self._file}")

    @cached_property
    def sample(self) -> list[Any]:
        """The first rows. In a very wide file, the later columns are left empty unless nested."""
        columns = [n for n in range(len(self.header)) if n < _SAMPLED_COLUMNS or self._is_nested(n)]
        return [row for _, row in self._rows(columns, f"LIMIT {SAMPLE_ROWS}")]

    def _rows(self, columns: Collection[int], limit: str) -> Records:
        cells = ", ".join(
            f"left({self._cell(n)}, 1000)" if limit and not self._is_nested(n) else self._cell(n)
            for n in columns
        )
        nested, number = [n for n in columns if self._is_nested(n)], 0
        with database.cursor(self.path) as db:
            db.execute(f"SELECT {cells} FROM {self._file} {limit}")
            while rows := db.fetchmany(100):
                for values in rows:
                    row: list[Any] = [""] * len(self.header)
                    for column, value in zip(columns, values, strict=True):
                        row[column] = value or ""
                    for column in nested:
                        row[column] = json.loads(row[column] or '""')
                    yield (number := number + 1), row

    def _is_nested(self, column: int) -> bool:
        kind = self._types[column]
        return kind.startswith(("STRUCT", "MAP", "JSON")) or kind.endswith("]")

    def _cell(self, column: int) -> str:
        name, kind = f"#{column + 1}", self._types[column]
        if self._is_nested(column):
            return f"to_json({name})::TEXT"
        if kind == "BLOB":
            return f"coalesce(try(decode({name})), {name}::TEXT)"
        if kind in _EXACT_BELOW:
            # pandas turns a column of whole numbers into floats as soon as one is missing. One
            # that is too large to be exact keeps its exponent, by which a rounded id is known.
            return f"""CASE WHEN isnan({name}) THEN NULL
                WHEN abs({name}) >= {_EXACT_BELOW[kind]} THEN printf('%.16e', {name})
                WHEN {name} = floor({name}) THEN {name}::BIGINT::TEXT ELSE {name}::TEXT END"""
        return f"{name}::TEXT"


class Sheet(Grid):
    """A sheet of a workbook."""

    kind, unit = "Excel", "row"

    def __init__(self, path: Path, rows: Sequence[Sequence[object]], is_header: HeaderTest) -> None:
        self.path, self._rows = path, rows
        first = [list(map(_cell_text, row)) for row in rows[: delimited.TITLE_ROWS]]
        found = delimited.header_row(first, is_header)
        self._titles = delimited.widest_row(first) if found is None else found
        self.header, self.is_known = first[self._titles], found is not None

    def records(self, columns: Collection[int] | None = None) -> Records:
        """See `Table.records`."""
        for number in range(self._titles + self.has_header, len(self._rows)):
            if any(cells := list(map(_cell_text, self._rows[number]))) and cells != self.header:
                yield number + 1, cells


def _open_workbook(path: Path, is_header: HeaderTest) -> Sheet | None:
    """The first sheet that has a header, or else the first that is not blank."""
    from python_calamine import CalamineError, CalamineWorkbook

    chosen: tuple[str, Sheet] | None = None
    names = []
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                if rows := workbook.get_sheet_by_name(name).to_python(skip_empty_area=False):
                    names.append(name)
                    sheet = Sheet(path, rows, is_header)
                    if chosen is None or sheet.is_known > chosen[1].is_known:
                        chosen = name, sheet
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is cut short, has a password, or is no workbook ({error}). Save it as CSV."
        ) from error
    if chosen and (others := [repr(name) for name in names if name != chosen[0]]):
        warn(f"Only the sheet {chosen[0]!r} of {path} was read, and not {', '.join(others)}.")
    return chosen[1] if chosen else None


def _check_size(path: Path) -> None:
    """A sheet is held in memory as a whole rectangle, blank cells included."""
    with zipfile.ZipFile(path) as archive:
        archives.check_size(path, archive.infolist())
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            with archive.open(name) as sheet:
                last = _LAST_CELL.search(sheet.read(_START_CHARACTERS))
            letters = reversed(last[1]) if last else ()
            width = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(letters))
            if last and width * int(last[2]) > limits.SHEET_CELLS:
                raise InputError(
                    f"{path} has a sheet that reaches to {(last[1] + last[2]).decode()}, past the "
                    f"limit of {limits.SHEET_CELLS:,} cells. Save it as CSV."
                )


def _cell_text(cell: object) -> str:
    if type(cell) in (int, float) and abs(number := float(str(cell))) >= _EXCEL_EXACT_BELOW:
        return f"{number:.15e}"
    return text_of(cell)
