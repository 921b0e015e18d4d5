"""Parquet files, and so data frames. Structs and lists are read as JSON."""

from collections.abc import Iterator
from pathlib import Path

from pan_profiler.corpus.tables import database, nesting
from pan_profiler.corpus.tables.table import SAMPLE_ROWS, Field, Table

_EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
"""From here on, a float cannot tell one whole number from the next."""
_SAMPLED_CHARACTERS = 1_000  # of a cell; enough to judge a column by


class ParquetTable(Table):
    """A Parquet file, with every cell as text."""

    kind, unit = "Parquet", "row"

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        with database.connect(path, scratch) as db:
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
        fields = []
        for column, (name, kind) in enumerate(columns):
            values = [text for row in sample if (text := (row[column] or "").strip())]
            if _is_nested(kind) and values:
                fields += nesting.nested_fields(name, column, map(nesting.parse, values))
            else:
                fields.append(Field(name, column, (), values))
        self.fields = fields

    def pieces(self, folder: Path, one_line_texts: bool = False) -> Iterator[str]:
        """See `Table.pieces`."""
        cells = ", ".join(f"{cell} AS c{column}" for column, cell in enumerate(self._cells))
        yield f"""SELECT row_number() OVER () AS line, {cells}, NULL::TEXT AS surplus
            FROM {database.parquet(self.path)}"""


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
