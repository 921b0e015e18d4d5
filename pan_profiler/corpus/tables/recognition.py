"""Recognise a table's layout: by the options, as a known export, or by its columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables import columns, exports
from pan_profiler.corpus.tables.columns import UnknownColumnsError
from pan_profiler.corpus.tables.delimited import DelimitedTable
from pan_profiler.corpus.tables.exports import EXPORTS, Export, Mark
from pan_profiler.corpus.tables.files import labels_of, may_be_a_note
from pan_profiler.corpus.tables.headerless import published_layout
from pan_profiler.corpus.tables.json_tables import JsonTable
from pan_profiler.corpus.tables.layout import Layout
from pan_profiler.corpus.tables.reading import open_table
from pan_profiler.corpus.tables.table import Field, Table

AUTHOR_NAMES = (*columns.USER_NAMES, *columns.HANDLE_NAMES)

_HEADER_CELL = re.compile(r"(?!\d)\S{0,40}( \S{1,40}){0,3}")  # a few words, and no number


def recognise(path: Path, options: ReadOptions, scratch: Path, label: str = "") -> Layout | None:
    """A file's layout, or None if it is blank. Raises an `InputError` that says what to add.

    `label` tells the file from the others of its input, for authors whom it does not name.
    """
    table = open_table(path, options.encoding, scratch, partial(is_header, options=options))
    return layout_of(table, options, label) if table else None


def layouts(
    files: Sequence[Path], options: ReadOptions, scratch: Path, notes: list[str]
) -> Iterator[Layout]:
    """The layout of each file that is not blank. A note among tables is skipped, with a warning."""
    has_tables = not all(map(may_be_a_note, files))
    for path, label in zip(files, labels_of(files), strict=True):
        try:
            layout = recognise(path, options, scratch, label)
        except UnknownColumnsError:
            if not (has_tables and may_be_a_note(path)):
                raise
            notes.append(f"{path} is no table like the others, and was not read.")
        else:
            yield from [layout] if layout else ()


def is_header(row: Sequence[str], options: ReadOptions) -> bool:
    """Whether a row names a column of authors and one of texts."""
    return columns.has_column(
        row, options.user_column, columns.AUTHOR_NAMES
    ) and columns.has_column(row, options.text_column, columns.TEXT_NAMES)


def layout_of(table: Table, options: ReadOptions, label: str = "") -> Layout:
    """As `recognise`, for a table that is open."""
    layout = None
    if isinstance(table, DelimitedTable):
        given = (options.user_column, options.text_column)
        if all(option and option.isdecimal() for option in given):
            if not _has_header_by_numbers(table, options):
                notes, table = table.notes, replace(table, has_header=False)
                table.notes = notes
        elif not (any(given) or options.time_column or is_header(table.header, options)):
            layout = published_layout(table, f"{label}-" if label else "")
    layout = layout or _by_fields(table, options, label)
    genre = options.genre or layout.genre
    marks = list(layout.marks)
    if genre == "posts":
        root = layout.text.parent
        marks = [*((mark, None) for mark in exports.POST_MARKS), *marks]
        for mark in exports.COLUMN_MARKS:
            if field := layout.table.find(mark.path, root):
                marks.append((mark, field))
    if options.keep_retweets:
        marks = [(mark, field) for mark, field in marks if mark.reason != exports.RETWEETS]
    return replace(layout, genre=genre, marks=list(dict.fromkeys(marks)))


def find_export(table: Table) -> tuple[Export, str] | None:
    """The first export whose signature the table has, and where in a record its posts lie."""
    for export in EXPORTS:
        if export.is_flat and isinstance(table, JsonTable):
            continue
        for root in export.roots:
            paths = (either.split("|") for either in export.signature)
            fits = all(any(table.find(path, root) for path in either) for either in paths)
            if fits and (export.author or _is_personal(table, export, root)):
                return export, root
    return None


def _is_personal(table: Table, export: Export, root: str) -> bool:
    """Whether a table is surely one person's. To guess so could merge many people."""
    names = (*columns.USER_NAMES, *columns.HANDLE_NAMES)
    is_named_so = re.fullmatch(export.files, table.path.name, re.IGNORECASE)
    return (
        isinstance(table, JsonTable)
        and not any(table.find(name, scope) for name in names for scope in (root, ""))
        and bool(root or is_named_so or len(export.roots) == 1)
    )


def _by_fields(table: Table, options: ReadOptions, label: str) -> Layout:
    notes: list[str] = []
    export, root = find_export(table) or (None, "")
    texts: list[list[Field]] = []
    if options.text_column:
        texts = [[_given(table, options.text_column, root, "texts")]]
        if root and not texts[0][0].name.startswith(f"{root}."):
            export, root = None, ""  # the user wants another part of the file
    elif export:
        alternatives = ([table.reach(p, root) for p in path.split("+")] for path in export.text)
        texts = [[*filter(None, parts)] for parts in alternatives if parts[-1]]
    elif chosen := columns.choose_text(table, notes):
        texts = [[chosen]]
    if not texts:
        raise _unknown(table, options, "no column of texts is recognised")
    text = max((field for parts in texts for field in parts), key=lambda field: len(field.values))
    if text.is_object:
        raise _unknown(table, options, f"{text.name!r} holds objects, not texts")

    author = _author(table, options, export, root, text, notes)
    genre = export.genre if export else columns.genre_of(text, options)
    given_time = None
    if options.time_column:
        given_time = _given(table, options.time_column, text.parent, "times")
    times = columns.choose_times(table, text, options.genre or genre, given_time)
    if export is None:
        return Layout(table, "", genre, author, texts, times, notes=notes)

    if not given_time:
        stated = ([table.first_of([p], root) for p in path.split("+")] for path in export.time)
        times = next(([*filter(None, parts)] for parts in stated if all(parts)), times)
    marks: list[tuple[Mark, Field | None]] = []
    for mark in export.marks:
        if mark.path in (exports.AUTHOR, exports.TEXT):
            marks.append((mark, None))
        elif field := table.reach(mark.path, root):
            marks.append((mark, field))
    owner = "" if author else _owner(table.path, export, label)
    return Layout(
        table, export.name, genre, author, texts, times, owner,
        marks=marks, rewrites=export.rewrites, notes=notes,
    )  # fmt: skip


def _author(
    table: Table,
    options: ReadOptions,
    export: Export | None,
    root: str,
    text: Field,
    notes: list[str],
) -> Field | None:
    if options.user_column:
        given = _given(table, options.user_column, root or text.parent, "authors")
        author = columns.scalar_id(table, given)
        if author is None or author == text or not columns.beside(author, text):
            problem = f"{given.name!r} does not hold one id for each text"
            raise _unknown(table, replace(options, user_column=None), problem, text)
        return author
    if export and not export.author:
        return None
    author = table.first_of(export.author, root) if export else None
    author = author or columns.choose_author(table, text, notes)
    if author is None:
        raise _unknown(table, options, "no column of authors is recognised", text)
    return columns.unrounded(table, author, text, notes)


def _given(table: Table, option: str, root: str, role: str) -> Field:
    if field := table.chosen(option, root):
        return field
    raise _unknown(table, ReadOptions(), f"there is no column {option!r} for the {role}")


def _owner(path: Path, export: Export, label: str) -> str:
    """Whose file it is: as its download says, or else by its name."""
    if export.owner and (beside := path.with_name(export.owner[0])).is_file():
        field = JsonTable(beside, "utf-8").find(export.owner[1])
        if field and field.values:
            return field.values[0]
    return re.sub(r"-part\d+$", "", label or path.name.split(".")[0])


def _unknown(
    table: Table, options: ReadOptions, problem: str, text: Field | None = None
) -> UnknownColumnsError:
    by_number = isinstance(table, DelimitedTable) and not _reads_as_header(table)
    if isinstance(table, DelimitedTable) and by_number:
        table, text = replace(table, has_header=False), None
    author = table.chosen(options.user_column) if options.user_column else None
    author = author or table.first_of((*columns.USER_NAMES, *columns.HANDLE_NAMES))
    author = columns.scalar_id(table, author) if author else None
    if author is None and text is None and problem.startswith("no column of texts"):
        problem = "no column of authors or of texts is recognised"
    text = text or columns.choose_text(table, [])
    return columns.unknown_columns(table, problem, author, text, by_number)


def _reads_as_header(table: DelimitedTable) -> bool:
    """Whether the first row looks like names: short, and found nowhere below."""
    return table.has_header and all(
        _HEADER_CELL.fullmatch(field.name) and field.name not in field.values
        for field in table.columns
    )


def _has_header_by_numbers(table: DelimitedTable, options: ReadOptions) -> bool:
    """A header has known names, or no digit where every later id or time has one."""
    numbered = (table.chosen(option or "") for option in (options.user_column, options.time_column))
    return is_header(table.header, ReadOptions()) or any(
        len(field.values) > 1
        and not re.search(r"\d", field.name)
        and all(re.search(r"\d", value) for value in field.values)
        for field in numbered
        if field
    )
