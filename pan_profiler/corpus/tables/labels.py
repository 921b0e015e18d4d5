"""The cells of a table of labels: a row an author, or a table of posts with their labels."""

from collections.abc import Sequence
from pathlib import Path

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.sheet import Row, Sheet
from pan_profiler.corpus.tables import delimited
from pan_profiler.errors import InputError


def read_label_sheet(path: Path, options: ReadOptions, columns: Sequence[str] = ()) -> Sheet:
    """Each author's cells in those of `columns` that the table has, or else in all its columns.

    The sheet names a column as `columns` does, or else as the header does. Cells are stripped and
    otherwise untouched. An author has several rows if their cells differ from row to row.
    """
    lines = list(delimited.lines(path, options.encoding))
    user_names = [*filter(None, [options.user_column]), *delimited.USER_NAMES]
    dialect = delimited.with_header(
        lines[:200], lambda row: delimited.find_column(row, user_names) is not None
    )
    rows = [(n, [cell.strip() for cell in row]) for n, row in enumerate(dialect.rows(lines), 1)]
    rows = [(n, row) for n, row in rows if any(row)]
    top = rows[: delimited.TITLE_LINES]
    wide = [i for i, (_, row) in enumerate(top) if delimited.filled(row) > 1]
    if not wide:
        raise InputError(
            f"{path}, line 1, is neither id:::label nor a header with a column for the user and "
            "one for each trait."
        )
    named = [i for i in wide if delimited.find_column(rows[i][1], user_names) is not None]
    at = (named or wide)[0]
    number, header = rows[at]
    others = [i for i, name in enumerate(header) if name]
    user = delimited.find_column(header, user_names) if named else others[0]
    assert user is not None
    others.remove(user)
    asked = {delimited.find_column(header, [name]): name for name in columns}
    names = {i: asked.get(i, header[i]) for i in others if i in asked or not columns}

    body = []
    for line, row in rows[at + 1 :]:
        if row == header:
            continue
        cells = row + [""] * (len(header) - len(row))
        if any(row[len(header) :]):
            raise InputError(f"{path}, line {line}, has more cells than the header, line {number}.")
        if not cells[user]:
            raise InputError(f"{path}, line {line}, has nothing in the column {header[user]!r}.")
        if any(labels := [cells[i] for i in names]):
            body.append(Row(line, cells[user], labels))
    if not named and any(header[i] == r.cells[k] for r in body for k, i in enumerate(names)):
        raise InputError(f"{path} has no header. Add one: the user's column, then each trait's.")
    return Sheet(path, body, list(names.values()), [header[i] for i in others if i not in names])
