"""The one way to open a table, whatever its kind. Excel's are read here."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from pan_profiler._util.messages import warn
from pan_profiler.cells import NA, without_na
from pan_profiler.corpus import archives, limits
from pan_profiler.corpus.tables import delimited, parquet, text_files
from pan_profiler.corpus.tables.json_tables import JsonTable, is_json
from pan_profiler.corpus.tables.table import (
    EXCEL_DIGITS,
    SAMPLE_ROWS,
    Batch,
    Grid,
    HeaderTest,
    Table,
    text_of,
    value_at,
)
from pan_profiler.errors import InputError

_EXCEL, _JSON = (".xlsx", ".xlsm"), (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", *parquet.SUFFIXES, *_EXCEL, *_JSON)
"""Those that say that a file is a table. One with another suffix may be a table too."""
_OTHER_KINDS = re.compile(
    r"\.(xls|xlsb|ods|numbers|xz|bz2|tar|tgz|7z|rar|zip|dta|z?sav|por|sas7bdat|xpt|rds|rda|rdata"
    r"|pkl|pickle|feather|arrow|h5|db|sqlite3?|car|docx?|pdf|html?|xml|mbox|parquet|pq|xlsx|xlsm)"
)
_START_CHARACTERS = 4096
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')


class OtherKindError(InputError):
    """A file is of a kind that is not read."""


def open_table(
    path: Path, encoding: str, is_header: HeaderTest, option: str = "--encoding"
) -> Table | None:
    """The table in a file, or None if it is blank. `is_header` finds a header under titles."""
    if path.suffix.lower() in parquet.SUFFIXES:
        return parquet.ParquetTable(path)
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
    path: Path,
    encoding: str,
    is_header: HeaderTest | None = None,
    option: str = "--encoding",
    literal: Collection[str] = (),
) -> Iterator[tuple[int, list[str]]]:
    """The header, and then every row that is not blank, each with its line and as stripped text.

    JSON's header has a path for each field that is no object. A row with more cells than the
    header, or a line that is no JSON, is an error. An error about the encoding names `option`.
    A bare `NA` that is a missing value comes as an empty cell, unless it is among `literal`.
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
    all_text = [str] * len(fields)
    for line, record in table.records(range(len(fields))):
        if record is None or (table.header and "".join(map(text_of, record[len(fields) :]))):
            fault = "is no JSON object" if record is None else "has more cells than the header"
            raise InputError(f"{path}, {table.unit} {line}, {fault}.")
        if type(record) is list and list(map(type, record)) == all_text:
            cells = list(map(str.strip, record))  # the usual row of a CSV, read much faster
        else:
            cells = [text_of(value_at(record, field)) for field in fields]
        yield line, without_na(cells, literal) if table.na_is_missing and NA in cells else cells


class Worksheet(Grid):
    """A sheet of a workbook."""

    kind, unit = "Excel", "row"
    na_is_missing = True

    def __init__(self, path: Path, rows: Sequence[Sequence[object]], is_header: HeaderTest) -> None:
        self.path, self._rows = path, rows
        first = [list(map(_cell_text, row)) for row in rows[: delimited.TITLE_ROWS]]
        found = delimited.header_row(first, is_header)
        self._titles = delimited.widest_row(first) if found is None else found
        self.header, self.is_known = first[self._titles], found is not None

    def batches(self, columns: Collection[int] | None = None) -> Iterator[Batch]:
        """See `Table.batches`."""
        for start in range(self._titles + self.has_header, len(self._rows), SAMPLE_ROWS):
            rows = ([*map(_cell_text, row)] for row in self._rows[start : start + SAMPLE_ROWS])
            numbered = enumerate(rows, start + 1)
            yield [(n, cells) for n, cells in numbered if any(cells) and cells != self.header]


def _open_workbook(path: Path, is_header: HeaderTest) -> Worksheet | None:
    """The first sheet that has a header, or else the first that is not blank."""
    from python_calamine import CalamineError, CalamineWorkbook

    chosen: tuple[str, Worksheet] | None = None
    names = []
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                if rows := workbook.get_sheet_by_name(name).to_python(skip_empty_area=False):
                    names.append(name)
                    sheet = Worksheet(path, rows, is_header)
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
    if type(cell) in (int, float) and abs(number := float(str(cell))) >= 10**EXCEL_DIGITS:
        return f"{number:.15e}"
    return text_of(cell)
