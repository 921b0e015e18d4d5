"""The cells of one file of labels: PAN's `id:::label:::label` lines, or a table with a header."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from pan_profiler._util.messages import count, warn
from pan_profiler.cells import MISSING, NA, without_na
from pan_profiler.corpus import archives, json_lines
from pan_profiler.corpus.base import Row, Sheet
from pan_profiler.corpus.labels.truth import CHANCE, DESIGN, SEPARATOR, TEXTS
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables import text_files
from pan_profiler.corpus.tables.field_names import AUTHOR_NAMES
from pan_profiler.corpus.tables.format import holds_texts, inline_labels
from pan_profiler.corpus.tables.reading import open_table, read_table
from pan_profiler.corpus.tables.table import ROUNDED_ID, plain_name
from pan_profiler.errors import InputError
from pan_profiler.traits import trait_name

_OPTION = "--truth-encoding"
_ALWAYS_TABLES = (".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".zst", *json_lines.SUFFIXES)
_OPENING_LINES = 5
_ID_NAMES = ("user", "userid", "anonid", "uid", "author", "authorid", "username", "id")
"""In a table of labels `id` is no post's, so these come before the other names of authors."""

GUARD = "'"
"""Before an id in a sheet from `sample`, it keeps a spreadsheet from changing the id."""
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|nov(ember)?|dec(ember)?|mrz|mai|okt|dez|ene|abr|ago|dic|fev|set|out"
)
_CHANGED_BY_SPREADSHEETS = re.compile(
    r"[=+\-@#].*|true|false"
    # Numbers, dates and times, apart from a whole number that is short enough to be shown in full.
    rf"|(?!(0|[1-9][0-9]{{0,10}})$)(?=.*\d)[\W\d]*(e[-+]?\d+| [ap]m?|({_MONTH})[\W\d]*)?",
    re.IGNORECASE | re.DOTALL,
)


def guarded(id_: str) -> str:
    """An id as a CSV must spell it, if it is to come back from Excel as it went in."""
    bare = id_.lstrip(GUARD)
    needs_guard = bare == NA or _CHANGED_BY_SPREADSHEETS.fullmatch(bare)
    return GUARD + id_ if needs_guard else id_


def is_sample(header: Iterable[str]) -> bool:
    """Whether a table is a sheet of `sample`, or what a labelling tool made of one."""
    names = set(map(column_role, header))
    return DESIGN in names or len(names & {"id", CHANCE, TEXTS}) > 1


def column_role(header: str) -> str:
    """A column's name as a trait's. A tool may have put a prefix before the design's."""
    name = trait_name(header)
    return DESIGN if name.endswith(DESIGN) else name


def unguarded(cell: str) -> str:
    """The inverse of `guarded`."""
    return cell[1:] if cell == guarded(cell[1:]) else cell


def header_of(path: Path, options: ReadOptions) -> list[str]:
    """The columns of a truth, if it is one table whose header has a usual name for its authors."""
    encoding = options.truth_encoding
    if not path.is_file() or archives.is_archive(path) or _is_pans(path, encoding):
        return []
    is_header = partial(_names_authors, options=options)
    header = next(read_table(path, encoding, is_header, _OPTION), (1, []))[1]
    has_id = is_header([name.rpartition(".")[2] for name in header]) or is_header(header)
    return header if has_id or is_sample(header) else []


def read_sheet(path: Path, options: ReadOptions, columns: Sequence[str] = ()) -> Sheet:
    """A truth file's cells. Of a table of posts only `columns` are read."""
    options = replace(options, encoding=options.truth_encoding)
    if not _is_pans(path, options.encoding):
        return _table(path, options, columns)
    split = (line.split(SEPARATOR) for line in text_files.lines(path, options.encoding, _OPTION))
    cells = ([cell.strip() for cell in row] for row in split)
    rows = [
        Row(line, row[0], without_na(row[1:], options.literal))
        for line, row in enumerate(cells, 1)
        if any(row)
    ]
    if not rows:
        raise InputError(f"{path} holds no labels.")
    return Sheet(path, rows)


def _is_pans(path: Path, encoding: str) -> bool:
    """One post in a table may hold `:::` too, so half of the opening lines must."""
    if path.suffix.lower() in _ALWAYS_TABLES:
        return False
    lines = filter(str.strip, text_files.lines(path, encoding, _OPTION))
    opening = list(islice(lines, _OPENING_LINES))
    return 2 * sum(SEPARATOR in line for line in opening) >= len(opening)


def id_names_for(options: ReadOptions) -> list[str]:
    """What the column of the authors may be called, the likeliest first."""
    # A column's number is meant for the table of texts, which this may not be.
    given = [name for name in [options.user_column] if name and not name.isdecimal()]
    return [*map(plain_name, given), *_ID_NAMES, *AUTHOR_NAMES]


def _names_authors(row: Sequence[str], options: ReadOptions) -> bool:
    return not set(id_names_for(options)).isdisjoint(map(plain_name, row))


def _table(path: Path, options: ReadOptions, columns: Sequence[str]) -> Sheet:
    id_names, is_header = id_names_for(options), partial(_names_authors, options=options)
    # A missing id is told from an empty one, so each `NA` comes as it is, and is blanked below.
    table = read_table(path, options.encoding, is_header, _OPTION, literal=[NA])
    opened = open_table(path, options.encoding, is_header, _OPTION)
    literal = options.literal if opened and opened.na_is_missing else (*options.literal, NA)
    _, header = next(table, (1, []))
    names = list(map(plain_name, header))
    if not is_sample(header) and holds_texts(path, options):
        # Its authors must get the ids that they have when it is the input.
        if sheets := inline_labels([path], options, columns):
            return next(iter(sheets.values()))
        if not columns:
            raise InputError(f"{path} holds texts, so name the columns of labels with --trait.")
        return Sheet(path, [], [], list(filter(None, header)))
    filled = [place for place, name in enumerate(header) if name]
    if len(filled) < 2:
        raise InputError(
            f"{path}, line 1, is neither id:::label nor a header with a column for the user and "
            "one for each trait."
        )
    id_names = ["id"] if is_sample(header) and names[0] == "id" else id_names
    # A tool that put a prefix before the sheet's columns may have an `id` of its own.
    records = (plain_name(name) for name in header if column_role(name) == DESIGN)
    id_names = [*(name.removesuffix(plain_name(DESIGN)) + "id" for name in records), *id_names]
    named = next((names.index(name) for name in id_names if name in names), None)
    author = filled[0] if named is None else named
    wanted = set(map(trait_name, columns))
    places = [p for p in filled if p != author and (names[p] != TEXTS or TEXTS in wanted)]
    # Beside `user.id`, the field `user.gender` is the trait `gender`.
    scope = header[author].rpartition(".")[0] + "."
    headers = [
        header[p] if trait_name(header[p]) in wanted else header[p].removeprefix(scope)
        for p in places
    ]
    headers = [DESIGN if column_role(name) == DESIGN else name for name in headers]
    rows = (
        Row(line, cells[author], without_na([cells[p] for p in places], literal))
        for line, cells in table
    )
    missing = {*MISSING, NA}.difference(literal)
    sheet = Sheet(
        path,
        _with_ids(path, rows, header[author], CHANCE in names or DESIGN in headers, missing),
        headers,
    )
    if named is None:
        _refute_first_column(sheet, header[author])
    return sheet


def _with_ids(
    path: Path, rows: Iterable[Row], column: str, has_chances: bool, missing: Collection[str]
) -> list[Row]:
    kept, nameless = [], 0
    for row in rows:
        where = f"{path}, line {row.line},"
        if not row.id and any(row.cells):
            raise InputError(f"{where} has nothing in the column {column!r}.")
        if ROUNDED_ID.fullmatch(row.id):
            raise InputError(
                f"{where} has the id {row.id}, which a spreadsheet has rounded. Go back to a copy "
                "with the whole ids, and import that column as text."
            )
        if row.id and row.id in missing:
            nameless += 1
            continue
        row = replace(row, id=unguarded(row.id))
        # Each row of a sample has a chance, so one with only a first cell is a labeller's note.
        if row.id and (any(row.cells) or not has_chances):
            kept.append(row)
    if nameless:
        warn(f"{path}: {column} is a missing value in {count(nameless, 'row')}, left out.")
    if not kept:
        raise InputError(f"{path} holds no labels.")
    return kept


def _refute_first_column(sheet: Sheet, name: str) -> None:
    """Where no column has a name for users, they are in the first, unless its cells show not."""
    headers, rows = sheet.names or (), sheet.rows
    columns = dict(zip(headers, zip(*(row.cells for row in rows), strict=True), strict=True))
    # Without a header, the first author's labels come again below.
    if any(header in cells for header, cells in columns.items()):
        raise InputError(
            f"{sheet.path} has no header. Add one: the user's column, then each trait's."
        )
    start = 1 if rows[0].id == "1" else 0
    counts_rows = all(row.id == str(number) for number, row in enumerate(rows, start))
    rivals = [
        header
        for header, cells in columns.items()
        if len(set(cells)) == len(rows) > 2 and all(map(str.isdecimal, cells))
    ]
    if counts_rows and rivals:
        raise InputError(
            f"{sheet.path} does not say which column holds the users: {name!r} only counts the "
            f"rows, and {rivals[0]!r} may be ids too. Rename the right one `user`."
        )
