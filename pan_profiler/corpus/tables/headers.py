"""Open a table of texts, and tell whether its first row is a header."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.field_names import HEADER_AUTHORS, TEXT_NAMES
from pan_profiler.corpus.tables.layouts import HEADERLESS, MORE, Layout
from pan_profiler.corpus.tables.reading import open_table
from pan_profiler.corpus.tables.table import Grid, Table, plain_name
from pan_profiler.errors import InputError

_SHARE_THAT_FITS = 0.9  # real logs have some broken rows
_TRIED_COLUMNS = 40


def is_header(row: Sequence[str], options: ReadOptions) -> bool:
    """Whether a row names a column of texts, and one of authors if any is needed."""
    cells = set(map(plain_name, row)) - {""}

    def has(option: str | None, names: set[str]) -> bool:
        if option and option.isdecimal():
            return 0 < int(option) <= len(row)
        return not cells.isdisjoint(
            map(plain_name, (option, option.split(".")[0])) if option else names
        )

    has_text = has(options.text_column, TEXT_NAMES) or "textdisplay" in cells
    return has_text and bool(options.author_id or has(options.user_column, HEADER_AUTHORS))


def open_texts(path: Path, options: ReadOptions) -> Table | None:
    """A table of texts, or None if the file is blank. Without a header, its first row is data."""
    table = open_table(path, options.encoding, partial(is_header, options=options))
    if not isinstance(table, Grid):
        if table and options.layout:
            raise InputError(f"{path} is {table.kind}, and --layout is for a CSV or TSV.")
        return table
    if layout := _headerless(table, options):
        width = len(layout.row)
        if layout.joiner == "\t":  # the further cells are more texts, and no column
            width -= 1
        return table.numbered(width, layout)
    needs_no_name = options.author_id or (options.user_column or "").isdecimal()
    if needs_no_name and (options.text_column or "").isdecimal() and not has_names(table):
        return table.numbered()
    return table


def _headerless(table: Grid, options: ReadOptions) -> Layout | None:
    """The layout that the option names, or the one whose pattern the rows fit."""
    if not options.layout and (options.user_column or options.text_column or _is_named(table)):
        return None
    rows = [[cell.strip() for cell in row] for row in table.numbered().sample]

    def fits(layout: Layout) -> bool:
        patterns = [pattern for pattern in layout.row if pattern != MORE]
        fitting = [
            (len(row) <= len(patterns) or MORE in layout.row)
            and all(map(re.fullmatch, patterns, [*row, *[""] * len(patterns)]))
            for row in rows
        ]
        if layout.joiner not in ("", "\t"):  # a user with one query shows none
            return any(fitting) and all(len(row) <= len(patterns) for row in rows)
        return fitting[0] and sum(fitting) >= _SHARE_THAT_FITS * len(rows)

    if options.layout:
        if _is_named(table):
            raise InputError(f"{table.path} has a header, and --layout is for a log without one.")
        return next(filter(fits, HEADERLESS[options.layout]), HEADERLESS[options.layout][-1])
    return next(filter(fits, (each for group in HEADERLESS.values() for each in group)), None)


def _is_named(table: Table) -> bool:
    return is_header(table.header, ReadOptions())


def has_names(table: Grid) -> bool:
    """Whether the first row is a header.

    It is if it has known names, or a cell with no digit above a column that always has one.
    """
    if not table.has_header or _is_named(table):
        return table.has_header
    return any(
        not re.search(r"\d", name) and len(values) > 1 and all(re.search(r"\d", v) for v in values)
        for column, name in enumerate(table.header[:_TRIED_COLUMNS])
        for values in [table.values((column,))]
    )
