"""The cells of a table of labels: a row an author, or a table of posts with their labels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.base import Row, Sheet
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables import columns as roles
from pan_profiler.corpus.tables import database, nesting, recognition
from pan_profiler.corpus.tables.database import stripped
from pan_profiler.corpus.tables.delimited import DelimitedTable
from pan_profiler.corpus.tables.dialect import SURPLUS_SEPARATOR
from pan_profiler.corpus.tables.layout import Layout
from pan_profiler.corpus.tables.reading import open_table
from pan_profiler.corpus.tables.table import Field, Table, Texts
from pan_profiler.corpus.traits import trait_name
from pan_profiler.errors import InputError

_ID_NAMES = (*roles.USER_NAMES, "id", *roles.HANDLE_NAMES)


def read_label_sheet(path: Path, options: ReadOptions, columns: Sequence[str] = ()) -> Sheet:
    """Each author's cells in those of `columns` that the table has, or else in all its columns.

    The sheet names a column as `columns` does, or else as the header does. Cells are stripped and
    otherwise untouched. An author has several rows if their cells differ from row to row.
    """
    # A column's number is meant for the table of texts, which this may not be.
    given = None if (options.user_column or "").isdecimal() else options.user_column

    def is_header(row: Sequence[str]) -> bool:
        return any(roles.has_column(row, option, _ID_NAMES) for option in (given, None))

    with scratch_folder() as scratch:
        table = open_table(path, options.encoding, scratch, is_header)
        if table is None or len(table.fields) < 2:
            raise InputError(
                f"{path}, line 1, is neither id:::label nor a header with a column for the user "
                "and one for each trait."
            )
        layout = _layout_of_texts(table, options)
        named = (table.find(given) if given else None) or next(
            filter(None, map(table.find, _ID_NAMES)), None
        )
        if layout:
            author, scopes = layout.author, roles.scopes_of(layout.text)
        else:
            author = named or next((field for field in table.columns if field.name), None)
            author = roles.scalar_id(table, author) if author else None
            scopes = roles.scopes_of(author) if author else []
        others = [f for f in table.columns if f.name and f != author and not f.is_object]
        asked = _asked(table, columns, scopes) if columns else [(f.name, f) for f in others]
        fields = [field for _, field in asked]
        if layout:
            rows = list(_rows_of_texts(layout, fields, scratch))
        elif author is None:
            raise InputError(f"{path} has no column of ids. Name it with --user-column.")
        else:
            rows = list(_rows_of_labels(table, author, fields, scratch))
            # Without a header, the first author's labels come again below.
            is_known = named or not isinstance(table, DelimitedTable)
            if not is_known and any(field.name in field.values for field in others):
                raise InputError(
                    f"{path} has no header. Add one: the user's column, then each trait's."
                )
    unread = [field.name for field in others if field not in fields]
    return Sheet(path, rows, [name for name, _ in asked], unread)


def read_inline_labels(
    files: Sequence[Path], options: ReadOptions, traits: Sequence[str]
) -> Sheet | None:
    """The labels in tables of texts: a published log's own, or else the columns among `traits`."""
    labelled: list[tuple[Row, Sequence[str]]] = []
    unread: dict[str, None] = {}
    with scratch_folder() as scratch:
        for layout in _layouts_of_texts(files, options, scratch):
            fields = {name: field for name, (field, _) in layout.codes.items()}
            fields = fields or dict(_asked(layout.table, traits, roles.scopes_of(layout.text)))
            if not fields and not traits:
                break
            for row in _rows_of_texts(layout, list(fields.values()), scratch):
                labelled.append((_decoded(row, layout) if layout.codes else row, list(fields)))
            used = [layout.author, layout.text, *layout.times, *fields.values()]
            unread |= {f.name: None for f in layout.table.columns if f.name and f not in used}
    if not labelled:
        return None
    names = list(dict.fromkeys(name for _, present in labelled for name in present))
    rows = []
    for row, present in labelled:
        cells = dict(zip(present, row.cells, strict=True))
        rows.append(Row(row.line, row.id, [cells.get(name, "") for name in names]))
    return Sheet(files[0] if len(files) == 1 else files[0].parent, rows, names, list(unread))


def _layouts_of_texts(
    files: Sequence[Path], options: ReadOptions, scratch: Path
) -> Iterator[Layout]:
    with suppress(InputError):  # they are no tables of texts
        yield from recognition.layouts(files, options, scratch, [])


def _layout_of_texts(table: Table, options: ReadOptions) -> Layout | None:
    """The layout, if the table holds texts too. Its authors must then be those of the corpus."""
    option = options.text_column
    if not (
        table.first_of(roles.CLEAR_TEXT_NAMES)
        or recognition.find_export(table)
        or (option and table.find(option))
        or (not option and table.first_of(roles.TEXT_NAMES) and table.first_of(roles.HANDLE_NAMES))
    ):
        return None
    try:
        layout = recognition.layout_of(table, options)
    except InputError:
        return None
    return layout if layout.table is table else None


def _asked(table: Table, names: Sequence[str], scopes: Sequence[str]) -> list[tuple[str, Field]]:
    """The fields of these names, which may be spelt as the traits that the fields become."""
    as_traits = {trait_name(field.name): field for field in reversed(table.fields)}
    asked: dict[Field, str] = {}
    for name in names:
        fields = (table.first_of([name], scope) for scope in reversed(scopes))
        field = as_traits.get(trait_name(name)) or next(filter(None, fields), None)
        if field and field.name and not field.is_object:
            asked.setdefault(field, name)
    return [(name, field) for field, name in asked.items()]


def _rows_of_texts(layout: Layout, fields: Sequence[Field], scratch: Path) -> Iterator[Row]:
    carried = {f"label{number}": field for number, field in enumerate(fields)}

    def rows(piece: str) -> str:
        return f"SELECT *, false AS has_surplus FROM ({layout.rows(piece, carried)}) WHERE id <> ''"

    return _distinct_rows(layout.table, map(rows, layout.pieces(scratch)), carried, scratch)


def _rows_of_labels(
    table: Table, author: Field, fields: Sequence[Field], scratch: Path
) -> Iterator[Row]:
    """In a table of labels alone, a row that cannot be read is an error."""
    carried = {f"label{number}": field for number, field in enumerate(fields)}
    raw = {f"raw_{key}": field for key, field in {"id": author, **carried}.items()}
    cells = ", ".join(f"{stripped(f'raw_{key}')} AS {key}" for key in ["id", *carried])
    has_surplus = f"trim(surplus, {database.quote(' ' + SURPLUS_SEPARATOR)}) <> ''"

    def rows(piece: str) -> str:
        selected = nesting.select(piece, raw, author)
        return f"SELECT line, {cells}, {has_surplus} AS has_surplus FROM ({selected})"

    for row in _distinct_rows(
        table, map(rows, table.pieces(scratch, Texts(author))), carried, scratch
    ):
        if not row.id:
            raise InputError(
                f"{table.path}, {table.unit} {row.line}, has nothing in the column {author.name!r}."
            )
        yield row


def _distinct_rows(
    table: Table,
    pieces: Iterator[str],
    carried: Mapping[str, Field],
    scratch: Path,
) -> Iterator[Row]:
    """The first of each author's rows with the same cells, unless those are all empty."""
    cells = ", ".join(f"coalesce({key}, '')" for key in ["id", *carried])
    seen = set()
    with database.connect(table.path, scratch) as db:
        for piece in pieces if carried else ():
            for line, has_surplus, id_, *labels in db.execute(
                f"""SELECT min(line), has_surplus, {cells} FROM ({piece})
                GROUP BY ALL ORDER BY ALL"""
            ).fetchall():
                if has_surplus:
                    raise InputError(
                        f"{table.path}, {table.unit} {line}, has more cells than the header."
                    )
                if any(labels) and (key := (id_, *labels)) not in seen:
                    seen.add(key)
                    yield Row(line, id_, labels)


def _decoded(row: Row, layout: Layout) -> Row:
    """A published log's codes as their meanings. 0 is unknown."""
    labels = []
    for code, (name, (_, meanings)) in zip(row.cells, layout.codes.items(), strict=True):
        if meanings and not (code.isdecimal() and int(code) <= len(meanings)):
            where = f"{layout.table.path}, line {row.line}"
            raise InputError(f"{where}: {code!r} is no code for {name}.")
        labels.append(("", *meanings)[int(code)] if meanings else code)
    return Row(row.line, row.id, labels)
