"""Excel's workbooks. A sheet is copied to CSV, and read as any other."""

import csv
import re
import zipfile
from pathlib import Path
from tempfile import mkdtemp

from pan_profiler.corpus import archives, limits
from pan_profiler.corpus.tables.delimited import DelimitedTable, HeaderTest, open_delimited
from pan_profiler.errors import InputError

SUFFIXES = (".xlsx", ".xlsm")

_EXACT_BELOW = 1e15  # Excel keeps 15 digits of a number
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')
_SHEET_HEAD_BYTES = 4096


def open_workbook(path: Path, scratch: Path, is_header: HeaderTest) -> DelimitedTable | None:
    """The first sheet that has a header, or else the first that is not blank."""
    from python_calamine import CalamineError, CalamineWorkbook

    folder, tables = Path(mkdtemp(dir=scratch)), {}
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            for number, name in enumerate(workbook.sheet_names):
                rows = workbook.get_sheet_by_index(number).to_python(skip_empty_area=False)
                with (copy := folder / f"{number}.csv").open(
                    "w", encoding="utf-8", newline=""
                ) as file:
                    csv.writer(file).writerows(map(_as_text, row) for row in rows)
                if table := open_delimited(path, "utf-8", is_header, copy):
                    tables[name] = table
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is cut short, has a password, or is no workbook ({error}). Save it as CSV."
        ) from error
    if not tables:
        return None
    chosen = max(tables, key=lambda name: is_header(tables[name].header))
    if others := [repr(name) for name in tables if name != chosen]:
        tables[chosen].notes = [
            f"Only the sheet {chosen!r} of {path} was read, and not {', '.join(others)}."
        ]
    return tables[chosen]


def _check_size(path: Path) -> None:
    """A sheet is held in memory as a whole rectangle, blank cells included."""
    with zipfile.ZipFile(path) as archive:
        archives.check_size(path, archive.infolist())
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            with archive.open(name) as sheet:
                last = _LAST_CELL.search(sheet.read(_SHEET_HEAD_BYTES))
            letters = reversed(last[1]) if last else ()
            width = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(letters))
            if last and width * int(last[2]) > limits.SHEET_CELLS:
                raise InputError(
                    f"{path} has a sheet that reaches to {(last[1] + last[2]).decode()}, past the "
                    f"limit of {limits.SHEET_CELLS:,} cells. Save it as CSV."
                )


def _as_text(cell: object) -> str:
    """A number too long to be exact keeps its exponent, by which a rounded id is known."""
    if isinstance(cell, int | float) and not isinstance(cell, bool) and float(cell).is_integer():
        return str(int(cell)) if abs(cell) < _EXACT_BELOW else f"{cell:.15e}"
    return str(cell)
