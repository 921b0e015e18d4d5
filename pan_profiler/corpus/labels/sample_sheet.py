"""The file that `sample` writes and a labeller fills in: a `.csv` or an `.xlsx`."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pan_profiler._util.outputs import Kind, writing
from pan_profiler.cells import NA, plain
from pan_profiler.corpus.labels.sheets import (
    GUARD,
    column_role,
    guarded,
    is_sample,
    unguarded,
)
from pan_profiler.corpus.labels.truth import CHANCE, DESIGN, SHEET_COLUMNS, TEXTS
from pan_profiler.corpus.tables.reading import read_table
from pan_profiler.data import ID, Texts
from pan_profiler.errors import InputError

Cell = str | float | None

BULLET = "\N{BULLET} "
"""It sets the texts apart, and no cell that starts with it is a formula, a number or a date."""
_CUT = BULLET + "\N{HORIZONTAL ELLIPSIS}"
_CELL_UNITS = 32_000
"""An Excel cell holds 32,767 units of UTF-16."""
_SHINGLE = 16
"""Texts are compared by their runs of this many letters, which is about three words."""
_FORMULA = re.compile(r"[=@].|[-+].*[(!|]", re.DOTALL)
_ENCODINGS = ("utf-8", "latin-1", "utf-16", "utf-16-le", "utf-16-be")
"""A sheet is known by its ASCII header, and one of these reads that however it was saved."""
_WIDTHS = {CHANCE: 12, TEXTS: 120}


@dataclass(frozen=True)
class SampleSheet:
    """A sheet's cells, with every column that its labeller added."""

    header: list[str]
    rows: list[list[Cell]]

    @classmethod
    def read(cls, path: Path, encoding: str) -> Self:
        """A sheet as it was saved, with its ids as the input spells them."""
        table = read_table(path, encoding, is_sample, "--truth-encoding", literal=[NA])
        sheet = cls(next(table, (1, []))[1], [list(cells) for _, cells in table])
        if (place := sheet.place_of(ID)) is None:
            raise InputError(f"{path} has no column `id`, so it is no sheet of `sample`.")
        for row in sheet.rows:
            row[place] = unguarded(str(row[place]))
        return sheet

    def place_of(self, name: str) -> int | None:
        """Where a column is, however its name is spelt."""
        roles = list(map(column_role, self.header))
        return roles.index(name) if name in roles else None

    def with_columns(self, traits: Sequence[str]) -> "SampleSheet":
        """With an empty column for each trait that it lacks, and for each of our own."""
        header, rows = list(self.header), [list(row) for row in self.rows]
        for name in (*SHEET_COLUMNS, *traits):
            roles = list(map(column_role, header))
            if name not in roles:
                place = len(header) if name in SHEET_COLUMNS else roles.index(CHANCE)
                header.insert(place, name)
                for row in rows:
                    row.insert(place, None)
        return SampleSheet(header, rows)

    def write(self, path: Path) -> None:
        """Write the sheet whole or not at all, in the format of the path's suffix."""
        content = self._as_workbook() if path.suffix.lower() == ".xlsx" else self._as_csv()
        with writing(path) as temporary:
            temporary.write_bytes(content)

    def _as_csv(self) -> bytes:
        def spelt(place: int, cell: Cell) -> Cell:
            if not isinstance(cell, str):
                return cell
            if place == ids:
                return guarded(cell)
            return GUARD + cell if _FORMULA.match(cell) else cell

        ids, writer = self.place_of(ID), csv.writer(text := io.StringIO())
        rows: list[Sequence[Cell]] = [self.header, *self.rows]
        for row in rows:
            writer.writerow(spelt(place, cell) for place, cell in enumerate(row))
        # Excel takes a CSV for UTF-8 only if it starts with a byte order mark.
        return text.getvalue().encode("utf-8-sig", "replace")

    def _as_workbook(self) -> bytes:
        """Every cell but the chance is text, so that a typed `10-12` becomes no date."""
        from xlsxwriter import Workbook

        ids = self.place_of(ID)
        with Workbook(file := io.BytesIO(), {"in_memory": True}) as workbook:
            tab, bold = workbook.add_worksheet("sample"), workbook.add_format({"bold": True})
            tab.freeze_panes(1, 0)
            for place, name in enumerate(self.header):
                role = column_role(name)
                style = {CHANCE: {}, TEXTS: {"text_wrap": True}}.get(role, {"num_format": "@"})
                column_format = workbook.add_format({"valign": "top", **style})
                tab.set_column(place, place, _WIDTHS.get(role, 22), column_format)
                tab.write_string(0, place, name, bold)
            for number, row in enumerate(self.rows, 1):
                for place, cell in enumerate(row):
                    if isinstance(cell, float):
                        tab.write_number(number, place, cell)
                    elif cell:
                        needs_guard = place == ids and (cell.startswith(GUARD) or cell == NA)
                        tab.write_string(number, place, guarded(cell) if needs_guard else cell)
        return file.getvalue()


def texts_cell(texts: Texts) -> str:
    """An author's texts, oldest first, or as much of the latest as a cell holds."""
    units = "\n".join(BULLET + text for text in texts).encode("utf-16-le", "replace")
    if len(units) <= 2 * _CELL_UNITS:
        return units.decode("utf-16-le")
    return _CUT + units[-2 * _CELL_UNITS :].decode("utf-16-le", "ignore")


def is_cut(cell: str) -> bool:
    """Whether a cell of texts holds only an author's latest."""
    return cell.startswith(_CUT)


def shows_texts(cell: str, texts: Texts) -> bool:
    """Whether a sheet's cell was made from an author's texts.

    The author may have posted or deleted some since, and a tool may have changed the spacing or
    cut the cell short. So it is enough that half of the shorter of the two is in the other.
    """
    if cell == texts_cell(texts):
        return True
    shown, written = _shingles(cell.split(BULLET.strip())), _shingles(texts)
    return 2 * len(shown & written) >= min(len(shown), len(written))


def _shingles(texts: Sequence[str]) -> set[str]:
    letters = (re.sub(r"[\W_]+", "", plain(text).casefold()) for text in texts)
    return {
        text[start : start + _SHINGLE]
        for text in filter(None, letters)
        for start in range(max(len(text) - _SHINGLE + 1, 1))
    }


def has_labels(path: Path) -> bool:
    """Whether a file is a sheet in which something was filled in, however it was saved."""
    if zipfile.is_zipfile(path):
        return _workbook_has_labels(path)
    for encoding in _ENCODINGS:
        with suppress(InputError):
            table = read_table(path, encoding, is_sample)
            if is_sample(header := next(table, (1, []))[1]):
                return _is_filled(header, (cells for _, cells in table))
    return False


def _workbook_has_labels(path: Path) -> bool:
    """Labels may be on a tab of their own, or in comments."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            tabs = [workbook.get_sheet_by_name(name).to_python() for name in workbook.sheet_names]
    except CalamineError:
        return False
    tabs = list(filter(None, tabs))
    with zipfile.ZipFile(path) as archive:
        has_comments = any("comments" in name.lower() for name in archive.namelist())
    for tab in tabs:
        rows = (list(map(str, row)) for row in tab)
        if header := next(filter(is_sample, rows), None):
            return len(tabs) > 1 or has_comments or _is_filled(header, rows)
    return False


def _is_filled(header: Sequence[str], rows: Iterator[Sequence[str]]) -> bool:
    roles = map(column_role, header)
    places = [place for place, role in enumerate(roles) if role not in (ID, *SHEET_COLUMNS)]
    try:
        return any(row[place] for row in rows for place in places)
    except InputError:  # a row has cells beyond the header
        return True


def _is_blank_sheet(path: Path) -> bool:
    _, header = next(read_table(path, "utf-8"), (1, []))
    ends_as_ours = header[-3:] == [CHANCE, TEXTS, DESIGN] or header[-2:] == [CHANCE, TEXTS]
    return header[:1] == [ID] and ends_as_ours and not has_labels(path)


SHEET = Kind("a sheet", (".csv", ".xlsx"), _is_blank_sheet)
