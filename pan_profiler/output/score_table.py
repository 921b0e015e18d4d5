"""Predictions as one table: id, lang, then each trait's label and a probability for each class."""

import csv
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pan_profiler.data import Prediction, Trait
from pan_profiler.errors import UsageError
from pan_profiler.system import replacing

Row = list[str | float | None]

SUFFIXES = (".csv", ".parquet")

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_ESCAPED = ("=", "+", "-", "@", "\t", "\r", "'")


def require_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"--scores {path} must end in {' or '.join(SUFFIXES)}.")


@dataclass(frozen=True)
class ScoreTable:
    columns: tuple[tuple[str, str | None], ...]
    """A trait and None for its label, or a trait and one of its classes."""
    numeric: frozenset[str]

    @classmethod
    def for_traits(cls, traits: Iterable[Trait]) -> "ScoreTable":
        """Languages may differ in their classes. The table has them all."""
        traits = list(traits)
        classes: dict[str, dict[str | None, None]] = {}
        for trait in traits:
            classes.setdefault(trait.name, {None: None}).update(dict.fromkeys(trait.classes))
        columns = tuple((name, label) for name, labels in classes.items() for label in labels)
        return cls(columns, frozenset(n for n, labels in classes.items() if len(labels) == 1))

    @property
    def header(self) -> list[str]:
        return ["id", "lang", *(name if c is None else f"{name}:{c}" for name, c in self.columns)]

    def row(self, prediction: Prediction) -> Row:
        cells = (
            prediction.labels.get(name)
            if label is None
            else prediction.probabilities.get(name, {}).get(label)
            for name, label in self.columns
        )
        rounded = (round(cell, 6) if isinstance(cell, float) else cell for cell in cells)
        return [prediction.id, prediction.lang, *rounded]

    def write(self, rows: Iterable[Row], path: Path, scratch: Path) -> None:
        with replacing(path) as temporary:
            if path.suffix.lower() == ".parquet":
                self._write_parquet(rows, temporary, scratch)
                return
            with temporary.open("w", encoding="utf-8", errors="replace", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(self.header)
                writer.writerows([_as_text(cell) for cell in row] for row in rows)

    def _write_parquet(self, rows: Iterable[Row], path: Path, scratch: Path) -> None:
        from pan_profiler.corpus.tables import database

        staged = scratch / "scores.jsonl"
        with staged.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(json.dumps({"r": row}, ensure_ascii=False) + "\n" for row in rows)
        numbers = [False, False, *(c is not None or n in self.numeric for n, c in self.columns)]
        cells = ", ".join(
            f"r[{i}]::{'DOUBLE' if number else 'TEXT'} AS {database.identifier(name)}"
            for i, (name, number) in enumerate(zip(self.header, numbers, strict=True), 1)
        )
        options = "columns = {r: 'TEXT[]'}, hive_partitioning = false"
        source = f"read_ndjson({database.file(staged)}, {options})"
        with database.connect(path, scratch) as db:
            db.execute(
                f"COPY (SELECT {cells} FROM {source}) TO {database.quote(str(path.resolve()))} "
                "(FORMAT parquet)"
            )


def _as_text(cell: str | float | None) -> str | float | None:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_ESCAPED) else cell
