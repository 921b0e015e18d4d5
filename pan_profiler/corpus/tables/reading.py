"""The one way to open a table, whatever its kind."""

from collections.abc import Iterator
from pathlib import Path

from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.tables import database, nesting, text_files, workbooks
from pan_profiler.corpus.tables.delimited import HeaderTest, open_delimited
from pan_profiler.corpus.tables.json_tables import JsonTable, is_json
from pan_profiler.corpus.tables.parquet import ParquetTable
from pan_profiler.corpus.tables.table import Table, Texts
from pan_profiler.errors import InputError

_PARQUET = (".parquet", ".pq")
_JSON = (".json", ".jsonl", ".ndjson")
_UNREAD = (".xls", ".ods", ".xz", ".bz2", ".tar", ".tgz", ".7z", ".rar", ".zip", *_PARQUET)
_START_CHARACTERS = 4096
_ROWS_AT_ONCE = 10_000


def open_table(path: Path, encoding: str, scratch: Path, is_header: HeaderTest) -> Table | None:
    """The table in a file, or None if it is blank. `is_header` finds a header under titles."""
    suffix = path.suffix.lower()
    if suffix in _PARQUET:
        return ParquetTable(path, scratch)
    if suffix in workbooks.SUFFIXES:
        return workbooks.open_workbook(path, scratch, is_header)
    if text_files.plain_suffix(path) in (*_UNREAD, *workbooks.SUFFIXES):
        raise InputError(
            f"{path} is an archive or a workbook of a kind that is not read. Unpack it, or save "
            "it as CSV or .xlsx."
        )
    start = text_files.head(path, encoding, _START_CHARACTERS)
    if "\0" in start.lstrip().partition("\n")[0]:
        raise InputError(f"{path} is not {encoding} text. Name its --encoding.")
    if is_json(start) or text_files.plain_suffix(path) in _JSON:
        table = JsonTable(path, encoding)
        return table if table.fields else None
    return open_delimited(path, encoding, is_header)


def read_table(
    path: Path, encoding: str, is_header: HeaderTest | None = None, option: str = "--encoding"
) -> Iterator[tuple[int, list[str]]]:
    """The header, and then every row that is not blank, each with its line and as stripped text."""
    with scratch_folder() as scratch:
        if (table := open_table(path, encoding, scratch, is_header or (lambda _: False))) is None:
            return
        yield 1, [field.name for field in table.columns]
        fields = {f"cell{number}": field for number, field in enumerate(table.columns)}
        cells = ", ".join(f"coalesce({name}, '')" for name in ["surplus", *fields])
        with database.connect(path, scratch) as db:
            for piece in table.pieces(scratch, Texts()):
                db.execute(f"SELECT line, {cells} FROM ({nesting.select(piece, fields)})")
                for line, surplus, *row in db.fetchall():
                    if surplus.strip():
                        raise InputError(
                            f"{path}, {table.unit} {line}, has more cells than the header."
                        )
                    yield line, [cell.strip() for cell in row]


def read_rows(
    path: Path, encoding: str, is_header: HeaderTest = lambda row: True
) -> Iterator[list[str]]:
    """The header and then every row that is not blank, as text. An absent cell is empty."""
    with scratch_folder() as scratch:
        if (table := open_table(path, encoding, scratch, is_header)) is None:
            return
        yield [field.name for field in table.columns]
        fields = {f"cell{number}": field for number, field in enumerate(table.columns)}
        cells = ", ".join(f"coalesce({name}, '')" for name in fields)
        with database.connect(path, scratch) as db:
            for piece in table.pieces(scratch, Texts()):
                db.execute(f"SELECT {cells} FROM ({nesting.select(piece, fields)})")
                while rows := db.fetchmany(_ROWS_AT_ONCE):
                    yield from map(list, rows)
