"""Predictions as one table, written and read back. `docs/commands.md` describes its columns."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pan_profiler._util.system import replacing
from pan_profiler.corpus.tables.delimited import filled
from pan_profiler.corpus.tables.reading import read_rows
from pan_profiler.corpus.tables.table import plain_name
from pan_profiler.data import Prediction, Trait
from pan_profiler.errors import InputError, UsageError

Cell = str | float | None
Row = list[Cell]
ColumnType = Literal["TEXT", "DOUBLE", "BIGINT"]

SUFFIXES = (".csv", ".parquet", ".jsonl")
KEPT = "input:"
"""Starts the name of a column that was kept from the input."""
TEXT_COUNT, FLAG = "_n_texts", "_flag"
"""The keys of the table's own two columns, as it is read back. No trait has such a name."""

_DECIMALS = 6
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_ESCAPED = ("=", "+", "-", "@", "\t", "\r", "'")


def require_suffix(path: Path) -> None:
    """Refuse a name that tells no format."""
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"--scores {path} must end in .csv or .parquet, or in .jsonl.")


@dataclass(frozen=True)
class ScoreTable:
    """The columns for some traits, and for the input's columns that are kept."""

    classes: dict[str, tuple[str, ...]]
    """Each trait's. A number has none."""
    kept: tuple[str, ...] = ()

    @classmethod
    def for_traits(cls, traits: Iterable[Trait], kept: Sequence[str] = ()) -> "ScoreTable":
        """Languages may differ in their classes. The table has them all."""
        classes: dict[str, tuple[str, ...]] = {}
        for trait in traits:
            classes[trait.name] = tuple(dict.fromkeys(classes.get(trait.name, ()) + trait.classes))
        table = cls(classes, tuple(dict.fromkeys(kept)))
        if clashes := [name for name in table.kept if name in classes.get("input", ())]:
            raise UsageError(
                f"The column {KEPT}{clashes[0]} is a probability of the trait input, so "
                f"--keep cannot use that name. Rename the column {clashes[0]!r}."
            )
        return table

    @property
    def header(self) -> list[str]:
        """The columns' names."""
        return [name for name, _ in self.columns()]

    def columns(self) -> Iterator[tuple[str, ColumnType]]:
        """Each column's name and type, in the order of `row`."""
        yield "id", "TEXT"
        yield "lang", "TEXT"
        for name, classes in self.classes.items():
            yield name, "TEXT" if classes else "DOUBLE"
            yield from ((f"{name}:{label}", "DOUBLE") for label in classes)
        yield self._unless_taken("n_texts"), "BIGINT"
        yield self._unless_taken("flag"), "TEXT"
        for name, classes in self.classes.items():
            yield from ((f"{name}:{end}", "DOUBLE") for end in ("low", "high") if not classes)
        yield from ((KEPT + name, "TEXT") for name in self.kept)

    def row(self, prediction: Prediction) -> Row:
        """One author's cells. Those that the author's language lacks are None."""
        cells: Row = [prediction.id, prediction.lang]
        for name, classes in self.classes.items():
            cells.append(prediction.labels.get(name))
            cells += map(prediction.probabilities.get(name, {}).get, classes)
        cells += [prediction.n_texts, prediction.flag]
        for name, classes in self.classes.items():
            cells += () if classes else prediction.intervals.get(name, (None, None))
        cells += map(prediction.columns.get, self.kept)
        return [round(cell, _DECIMALS) if isinstance(cell, float) else cell for cell in cells]

    def by_column(self, predictions: Iterable[Prediction]) -> dict[str, Row]:
        """The table in memory, as a data frame is made from."""
        rows = list(map(self.row, predictions))
        return {name: [row[place] for row in rows] for place, name in enumerate(self.header)}

    def write(self, rows: Iterable[Row], path: Path, scratch: Path) -> None:
        """Write the table whole or not at all, in the format of the path's suffix."""
        suffix, header = path.suffix.lower(), self.header
        with replacing(path) as temporary:
            if suffix == ".parquet":
                self._write_parquet(rows, temporary, scratch)
                return
            with temporary.open("w", encoding="utf-8", errors="replace", newline="") as file:
                if suffix == ".jsonl":
                    records = (dict(zip(header, row, strict=True)) for row in rows)
                    file.writelines(json.dumps(record) + "\n" for record in records)
                else:
                    writer = csv.writer(file)
                    writer.writerow(header)
                    writer.writerows(map(_as_text, row) for row in rows)

    def _unless_taken(self, name: str) -> str:
        """A trait keeps its name, and our column gives way."""
        return f"_{name}" if name in self.classes else name

    def _write_parquet(self, rows: Iterable[Row], path: Path, scratch: Path) -> None:
        from pan_profiler.corpus.tables import database

        staged = scratch / "staged-scores.jsonl"
        with staged.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(json.dumps({"r": row}, ensure_ascii=False) + "\n" for row in rows)
        cells = ", ".join(
            f"r[{place}]::{kind} AS {database.identifier(name)}"
            for place, (name, kind) in enumerate(self.columns(), 1)
        )
        options = "columns = {r: 'TEXT[]'}, hive_partitioning = false"
        source = f"read_ndjson({database.file(staged)}, {options})"
        with database.connect(path, scratch) as db:
            db.execute(
                f"COPY (SELECT {cells} FROM {source}) TO {database.quote(str(path.resolve()))} "
                "(FORMAT parquet)"
            )


def _as_text(cell: Cell) -> Cell:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_ESCAPED) else cell


def read_labels(path: Path) -> Iterator[dict[str, str]]:
    """Each row's filled cells, by their columns' names in lower case.

    A plain name is `id`, `lang` or a trait. The others are `TRAIT:CLASS`, `TRAIT:low`,
    `TRAIT:high`, `input:NAME`, `TEXT_COUNT` and `FLAG`.
    """
    rows = _rows(path)
    header = next((row for row in rows if "id" in map(plain_name, row)), None)
    if header is None:
        raise InputError(f"{path} has no column `id`. Give a table that --scores wrote.")
    keys = _keys([name.strip().lower() for name in header])
    for row in rows:
        if filled(row):
            yield {key: cell for key, cell in zip(keys, row, strict=False) if key and cell}


def _keys(names: list[str]) -> list[str]:
    """Tell the table's own `n_texts` and `flag` from traits of those names.

    Ours come as a pair, and have no columns of scores. Beside such a trait, ours is `_flag` or
    `_n_texts` already.
    """
    ours = (TEXT_COUNT, FLAG)
    if not all(key in names or key[1:] in names for key in ours):
        return names
    scored = {name.partition(":")[0] for name in names if ":" in name}
    renamed = {key[1:]: key for key in ours if key not in names and key[1:] not in scored}
    return [renamed.get(name, name) for name in names]


def _rows(path: Path) -> Iterator[Sequence[str]]:
    """A CSV guards some cells from spreadsheets with an apostrophe, which is not theirs."""
    guard = "" if path.suffix.lower() in (".parquet", ".jsonl") else "'"
    for row in read_rows(path, "utf-8", lambda row: "id" in map(plain_name, row)):
        yield [cell.removeprefix(guard) for cell in row]
