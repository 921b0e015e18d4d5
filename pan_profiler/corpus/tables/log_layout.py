"""Recognise a query log's layout from its first lines."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables import delimited
from pan_profiler.corpus.tables.delimited import Dialect
from pan_profiler.errors import InputError

JOINER = "#TAB#"

_QUERY_NAMES = (
    "query", "querytext", "querystring", "searchquery", "searchterm", "searchterms", "search",
    "keywords", "keyword", "q", "text", "tweet",
)  # fmt: skip
_TIME_NAMES = (
    "querytime", "timestamp", "datetime", "time", "searchtime", "eventtime", "createdat", "ts",
    "date",
)  # fmt: skip
_CLOCK = re.compile(r"\d\d?:\d\d:\d\d")
_TIME = re.compile(r"\d{9,14}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|\d\d?:\d\d(:\d\d)?")
_SOGOU_ID = re.compile(r"[0-9A-Fa-f]{32}")
_SOGOU_CODES = {
    "age_group": ("0-18", "19-23", "24-30", "31-40", "41-50", "51+"),
    "gender": ("male", "female"),
    "education": (
        "doctorate", "master", "university", "high school", "middle school", "primary",
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Columns:
    """Positions from zero. A time may be spread over a date's column and a clock's."""

    user: int | None
    """None where a user is known only by their line."""
    query: int
    time: tuple[int, ...] = ()


@dataclass(frozen=True)
class Layout:
    columns: Columns
    dialect: Dialect | None = None
    """None for JSON Lines."""
    header: Sequence[str] = ()
    skip: int = 0
    """Lines above the first row."""
    open_ended: bool = False
    """The query is the last column, so a separator after its start is part of it."""
    wide: bool = False
    """A line is a user, and all from the query's column on is queries."""
    bracketed: bool = False
    """SogouQ's `[two+words]`."""
    labels: Mapping[str, tuple[int, Sequence[str]]] = field(default_factory=dict)
    """For each trait that the log itself holds: its column, and what its codes from 1 mean."""


def named_columns(header: Sequence[str], options: ReadOptions) -> Columns | None:
    """The columns that the options give by name or number, or else that the header names."""

    def find(given: str | None, names: Sequence[str]) -> int | None:
        if given and given.isdecimal():
            return int(given) - 1 if 0 < int(given) <= len(header) else None
        return delimited.find_column(header, [given] if given else names)

    user = find(options.user_column, delimited.USER_NAMES)
    query = find(options.query_column, _QUERY_NAMES)
    time = find(options.time_column, _TIME_NAMES)
    if user is None or query is None or user == query or (options.time_column and time is None):
        return None
    date = delimited.find_column(header, ["date"])
    if time is not None and date is not None and delimited.plain_name(header[time]) == "time":
        return Columns(user, query, (date, time))
    return Columns(user, query, () if time is None else (time,))


def unknown_columns(path: Path, first_row: Sequence[str]) -> InputError:
    shown = ", ".join(repr(cell[:30]) for cell in first_row[:8])
    return InputError(
        f"The columns of {path} cannot be recognised in {shown}. Give their names, or their "
        "numbers "
        "from 1, with --user-column, --query-column and, if there is one, --time-column."
    )


def recognise(path: Path, options: ReadOptions) -> Layout | None:
    """The layout of a text log, or None if the file is blank."""
    sample = delimited.head(path, options.encoding)
    first = next((line.strip() for line in sample if line.strip()), None)
    if first is None:
        return None
    if "\0" in first:
        raise InputError(f"{path} is not {options.encoding} text. Name its --encoding.")
    if first.startswith(("{", "[{")) or first == "[":
        return _json_lines(path, sample, options)
    dialect = delimited.sniff(sample)
    rows = [[cell.strip() for cell in row] for row in dialect.rows(sample)]
    skip = next((number for number, row in enumerate(rows) if delimited.filled(row) > 1), 0)
    body = [row for row in rows[skip:] if delimited.filled(row)]
    layout = _by_header(sample, options)
    if not (layout or options.user_column or options.query_column or options.time_column):
        layout = _by_content(body, dialect, skip)
    if layout is None:
        raise unknown_columns(path, body[0] if body else [first])
    return layout


def is_table(path: Path, options: ReadOptions) -> bool:
    """Whether a `.txt` file is a log, and not one user's queries."""
    sample = [line for line in delimited.head(path, options.encoding) if line.strip()]
    return (
        2 * sum("\t" in line.strip() for line in sample) > len(sample)
        or _by_header(sample, options) is not None
    )


def line_user(path: Path, several_files: bool) -> str:
    """What stands before the line's number in the id of a user who has no other."""
    return f"{path.name.split('.')[0]}-" if several_files else ""


def inline_labels(
    path: Path, layout: Layout, encoding: str, prefix: str
) -> Iterator[tuple[int, str, list[str]]]:
    """The line, id and labels of each user of a log that holds its own truth."""
    assert layout.dialect is not None
    for number, row in enumerate(layout.dialect.rows(delimited.lines(path, encoding)), 1):
        if number <= layout.skip or len(row) < layout.columns.query or not delimited.filled(row):
            continue
        labels = []
        for name, (column, meanings) in layout.labels.items():
            code = row[column].strip()
            if meanings and not (code.isdecimal() and int(code) <= len(meanings)):
                raise InputError(f"{path}, line {number}: {code!r} is no code for {name}.")
            labels.append(("", *meanings)[int(code)] if meanings else code)
        user = layout.columns.user
        yield number, f"{prefix}{number}" if user is None else row[user].strip(), labels


def _json_lines(path: Path, sample: Sequence[str], options: ReadOptions) -> Layout:
    keys: dict[str, object] = {}
    for line in sample:
        try:
            keys.update(json.loads(line) if line.lstrip().startswith("{") else {})
        except (ValueError, RecursionError):
            continue  # counted with the other unusable rows
    if not keys:
        raise InputError(f"{path} is not JSON Lines. Save it with one JSON object on each line.")
    if columns := named_columns(list(keys), options):
        return Layout(columns, header=list(keys))
    raise unknown_columns(path, list(keys))


def _by_header(sample: Sequence[str], options: ReadOptions) -> Layout | None:
    by_number = all((c or "").isdecimal() for c in (options.user_column, options.query_column))
    dialect = delimited.with_header(sample, lambda row: named_columns(row, options) is not None)
    rows = list(dialect.rows(sample))
    for number, row in enumerate(rows[: delimited.TITLE_LINES]):
        if delimited.filled(row) > 1 and (columns := named_columns(row, options)):
            is_header = not by_number or _looks_like_header(row, rows[number + 1 :], columns)
            return Layout(
                columns,
                dialect,
                header=row if is_header else (),
                skip=number + is_header,
                open_ended=columns.query == len(row) - 1,
            )
    return None


def _looks_like_header(
    row: Sequence[str], below: Sequence[Sequence[str]], columns: Columns
) -> bool:
    """A header has known names, or no digit where every later id or time has one."""
    numbered = [i for i in (columns.user, *columns.time) if i is not None]
    cells = [[other[i] for other in (row, *below) if len(other) > i and other[i]] for i in numbered]
    digits = [[bool(re.search(r"\d", cell)) for cell in column] for column in cells]
    return named_columns(row, ReadOptions()) is not None or any(
        len(column) > 2 and not column[0] and all(column[1:]) for column in digits
    )


def _by_content(rows: Sequence[Sequence[str]], dialect: Dialect, skip: int) -> Layout | None:
    """The published logs that have no header."""

    def holds(column: int, pattern: re.Pattern[str]) -> bool:
        fits = [len(row) > column and bool(pattern.fullmatch(row[column])) for row in rows]
        return fits[0] and sum(fits) >= 0.75 * len(fits)

    if not rows or len(rows[0]) < 2:
        return None
    widths = {len(row) for row in rows}
    codes = {name: (i, meanings) for i, (name, meanings) in enumerate(_SOGOU_CODES.items(), 1)}
    if max(widths) == 2 and any(JOINER in row[-1] for row in rows):
        return Layout(Columns(None, 1), dialect, skip=skip, wide=True, labels={"label": (0, ())})
    if holds(0, _CLOCK) and holds(2, re.compile(r"\[.*\]")):
        return Layout(Columns(1, 2, (0,)), dialect, skip=skip, bracketed=True)
    if holds(1, _TIME) and len(rows[0]) <= 3:
        return Layout(Columns(0, 2, (1,)), dialect, skip=skip, open_ended=True)
    if holds(2, _TIME) and max(widths) <= 5:
        return Layout(Columns(0, 1, (2,)), dialect, skip=skip)
    if all(holds(i, re.compile(f"[0-{len(meanings)}]")) for i, meanings in codes.values()):
        return Layout(Columns(0, 4), dialect, skip=skip, wide=True, labels=codes)
    one_line_each = len({row[0] for row in rows}) == len(rows)
    if one_line_each and dialect.separator == "\t" and (len(widths) > 1 or holds(0, _SOGOU_ID)):
        return Layout(Columns(0, 1), dialect, skip=skip, wide=True)
    return None
