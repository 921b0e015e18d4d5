"""Parquet files, and the data frames of pandas, Polars and Arrow, which are read as Parquet.

DuckDB reads only the columns that are needed. None of the three libraries is imported here.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from pan_profiler.corpus.tables import database
from pan_profiler.corpus.tables.table import SAMPLE_ROWS, Batch, Bulk, Table
from pan_profiler.errors import FRAME_FILE, InputError

SUFFIXES = (".parquet", ".pq")

_EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
_SAMPLED_COLUMNS, _BATCH_ROWS, _BULK_ROWS = 200, 200, 10_000
_SMALL_BYTES = 2**15


class ParquetTable(Table):
    """One file. Its cells are text, apart from structs and lists, which are as in JSON."""

    unit = "row"

    def __init__(self, path: Path) -> None:
        self.path, self.kind = path, "a data frame" if path.name == FRAME_FILE else "Parquet"
        self._file = database.parquet(path)
        with database.cursor(path) as db:
            described = db.execute(f"DESCRIBE FROM {self._file}").fetchall()
        self.header = [name for name, *_ in described]
        self._types: list[str] = [kind for _, kind, *_ in described]

    def batches(self, columns: Collection[int] | None = None) -> Iterator[Batch]:
        """See `Table.batches`."""
        return self.select("row_number() OVER ()", columns, self._file)

    def log_batches(self, columns: Collection[int]) -> Iterator[Batch | Bulk]:
        """See `Table.log_batches`."""
        with database.cursor(self.path) as db:
            ((rows,),) = db.execute(f"SELECT count(*) FROM {self._file}").fetchall()
        if rows < _BULK_ROWS or any(map(self._is_nested, columns)):
            return self.batches(columns)
        texts = {n: f"replace(coalesce({self._cell(n)}, ''), chr(160), ' ')" for n in columns}
        cells = ", ".join(f"{database.stripped(text)} AS c{n}" for n, text in texts.items())
        return iter([Bulk(f"SELECT row_number() OVER () AS line, {cells} FROM {self._file}")])

    @cached_property
    def sample(self) -> list[Any]:
        """The first rows. In a very wide file, the later columns are left empty unless nested."""
        columns = [n for n in range(len(self.header)) if n < _SAMPLED_COLUMNS or self._is_nested(n)]
        batches = self.select("0", columns, f"{self._file} LIMIT {SAMPLE_ROWS}", "left({}, 1000)")
        return [row for batch in batches for _, row in batch]

    def select(
        self, number: str, columns: Collection[int] | None, rows: str, cut: str = "{}"
    ) -> Iterator[Batch]:
        """Rows of this schema. All but `columns` is SQL, and `cut` goes round each plain cell."""
        columns = range(len(self.header)) if columns is None else columns
        nested = [*filter(self._is_nested, columns)]
        cells = (self._cell(n) if n in nested else cut.format(self._cell(n)) for n in columns)

        def row_of(values: Sequence[str | None]) -> list[Any]:
            row: list[Any] = [""] * len(self.header)
            for column, value in zip(columns, values, strict=True):
                row[column] = value or ""
            for column in nested:
                row[column] = json.loads(row[column] or '""')
            return row

        with database.cursor(self.path) as db:
            db.execute(f"SELECT {number}, {', '.join(cells)} FROM {rows}")
            while fetched := db.fetchmany(_BATCH_ROWS):
                yield [(values[0], row_of(values[1:])) for values in fetched]

    def _is_nested(self, column: int) -> bool:
        kind = self._types[column]
        return kind.startswith(("STRUCT", "MAP", "JSON")) or kind.endswith("]")

    def _cell(self, column: int) -> str:
        name, kind = f"#{column + 1}", self._types[column]
        if self._is_nested(column):
            return f"to_json({name})::TEXT"
        if kind == "BLOB":
            return f"coalesce(try(decode({name})), {name}::TEXT)"
        if kind in _EXACT_BELOW:
            # pandas turns a column of whole numbers into floats as soon as one is missing. One
            # that is too large to be exact keeps its exponent, by which a rounded id is known.
            return f"""CASE WHEN isnan({name}) THEN NULL
                WHEN abs({name}) >= {_EXACT_BELOW[kind]} THEN printf('%.16e', {name})
                WHEN {name} = floor({name}) THEN {name}::BIGINT::TEXT ELSE {name}::TEXT END"""
        return f"{name}::TEXT"


@dataclass
class _SmallTable(Table):
    """A file that has been read whole."""

    path: Path
    header: Sequence[str]
    rows: list[Any]
    kind, unit = "Parquet", "row"

    def batches(self, columns: Collection[int] | None = None) -> Iterator[Batch]:
        """See `Table.batches`."""
        yield [*enumerate(self.rows, 1)]


def read_small(paths: Sequence[Path]) -> dict[Path, Table]:
    """The small Parquet files among `paths`. A query for each would cost more than its rows."""
    files = (path for path in paths if path.suffix.lower() in SUFFIXES)
    if len(small := [path for path in files if path.stat().st_size < _SMALL_BYTES]) < 2:
        return {}
    tables: dict[Path, Table] = {}
    names = {str(path.absolute()): path for path in small}
    schemas = f"""SELECT file_name,
            list((name, duckdb_type, repetition_type, num_children)) AS fields
        FROM parquet_schema([{", ".join(map(database.file, small))}]) GROUP BY ALL"""
    with suppress(InputError), database.cursor(small[0]) as db:  # opening one names its fault
        groups = db.execute(f"SELECT list(file_name) FROM ({schemas}) GROUP BY fields").fetchall()
        for (alike,) in groups:
            first = ParquetTable(names[alike[0]])
            parts = [_SmallTable(names[name], first.header, []) for name in alike]
            rows = database.parquet(*(part.path for part in parts))
            if "file_index" not in map(str.lower, first.header):  # it would hide DuckDB's
                for batch in first.select("file_index", None, rows):
                    for number, row in batch:
                        parts[number].rows.append(row)
                tables |= {part.path: part for part in parts}
    return tables


def is_frame(value: object) -> bool:
    """Whether `value` is a table of pandas, Polars or Arrow. A single column is not."""
    if isinstance(value, str | Path | list | tuple):
        return False
    from narwhals import dependencies

    return bool(dependencies.is_into_dataframe(value) or dependencies.is_polars_lazyframe(value))


def frame_to_file(frame: Any, scratch: Path) -> Path:
    """Write a frame as Parquet, in a new folder in `scratch`, to be read like any other table."""
    import narwhals

    path = Path(mkdtemp(dir=scratch)) / FRAME_FILE
    if narwhals.dependencies.is_pandas_dataframe(frame):
        # A named index is a column that was set aside, often the author's.
        rows = frame.reset_index(drop=not set(frame.index.names) - {None, *frame.columns})
    else:
        rows = _ArrowStream(narwhals.from_native(frame).lazy().collect().to_native())
    with database.connect(Path(path.stem), scratch) as db:
        db.execute(database.FOR_LONG_ROWS)
        # By default DuckDB takes a column's type from a sample, and fails on a later cell.
        db.execute(f"SET pandas_analyze_sample = {max(len(rows), 1)}")
        db.register("frame", rows)
        db.execute(f"COPY frame TO {database.quote(str(path))} (FORMAT parquet)")
    return path


def frame_like(frame: Any, columns: Mapping[str, Sequence[object]]) -> Any:
    """A new table of these columns, from the library that `frame` is from."""
    import narwhals

    return narwhals.from_dict(columns, backend=narwhals.get_native_namespace(frame)).to_native()


@dataclass(frozen=True)
class _ArrowStream:
    """Shows only a table's Arrow stream. Given Polars' own class, DuckDB would import pyarrow."""

    table: Any

    def __len__(self) -> int:
        return len(self.table)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)
