"""Parquet files, and so data frames. Structs and lists are read as JSON."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from pan_profiler.corpus.tables import database, delimited, nesting, text_files
from pan_profiler.corpus.tables.dialect import Mender
from pan_profiler.corpus.tables.frames import FRAME_FILE
from pan_profiler.corpus.tables.table import SAMPLE_ROWS, Field, Table, Texts

_EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
"""From here on, a float cannot tell one whole number from the next."""
_LONG_ROW_BYTES = 4_000  # 2,048 of them make as much as a piece of a text file
_SAMPLED_CHARACTERS = 1_000  # of a cell; enough to judge a column by


class ParquetTable(Table):
    """A Parquet file, with every cell as text."""

    kind, unit = "Parquet", "row"

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        if path.name == FRAME_FILE:
            self.kind = "a data frame"
        with database.connect(path, scratch) as db:
            db.execute(database.FOR_LONG_ROWS)
            described = db.execute(f"DESCRIBE FROM {database.parquet(path)}").fetchall()
            columns = [(name, kind) for name, kind, *_ in described]
            self._cells = [_as_text(database.identifier(name), kind) for name, kind in columns]
            sampled = (
                cell if _is_nested(kind) else f"left({cell}, {_SAMPLED_CHARACTERS})"
                for cell, (_, kind) in zip(self._cells, columns, strict=True)
            )
            sample = db.execute(
                f"SELECT {', '.join(sampled)} FROM {database.parquet(path)} LIMIT {SAMPLE_ROWS}"
            ).fetchall()
            ((row_bytes,),) = db.execute(
                f"""SELECT max(row_group_bytes / row_group_num_rows)
                FROM parquet_metadata({database.file(path)}) WHERE row_group_num_rows > 0"""
            ).fetchall()
        self._has_long_rows = (row_bytes or 0) > _LONG_ROW_BYTES
        fields = []
        for column, (name, kind) in enumerate(columns):
            values = [text for row in sample if (text := (row[column] or "").strip())]
            if _is_nested(kind) and values:
                fields += nesting.nested_fields(name, column, map(nesting.parse, values))
            else:
                fields.append(Field(name, column, (), values))
        self.fields = fields

    def pieces(self, folder: Path, texts: Texts) -> Iterator[str]:
        """See `Table.pieces`."""
        cells = ", ".join(f"{cell} AS c{column}" for column, cell in enumerate(self._cells))
        rows = f"SELECT {cells} FROM {database.parquet(self.path)}"
        if not self._has_long_rows:
            yield f"SELECT *, row_number() OVER () AS line, NULL::TEXT AS surplus FROM ({rows})"
            return
        with TemporaryDirectory(dir=folder) as name:
            database.copy_out(rows, copy := Path(name) / "table.csv", self.path, quoted=True)
            mender, blocks = (
                Mender(",", len(self._cells), True, False),
                text_files.blocks(copy, "utf-8"),
            )
            yield from delimited.read_pieces(mender, blocks, folder, counts_lines=False)


def _is_nested(kind: str) -> bool:
    return kind.startswith(("STRUCT", "MAP", "JSON")) or kind.endswith("]")


def _as_text(column: str, kind: str) -> str:
    if _is_nested(kind):
        return f"to_json({column})::TEXT"
    if kind == "BLOB":
        return f"coalesce(try(decode({column})), {column}::TEXT)"
    if kind in _EXACT_BELOW:
        # pandas turns a column of whole numbers into floats as soon as one is missing. One that is
        # too large to be exact keeps its exponent, by which a rounded id is known.
        return f"""CASE WHEN isnan({column}) THEN NULL
            WHEN abs({column}) >= {_EXACT_BELOW[kind]} THEN printf('%.16e', {column})
            WHEN {column} = floor({column}) THEN {column}::BIGINT::TEXT ELSE {column}::TEXT END"""
    return f"{column}::TEXT"
