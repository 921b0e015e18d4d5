"""Predictions as one table, written and read back. `docs/commands.md` describes its columns."""

import csv
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from pan_profiler._util.outputs import Kind, check_output, writing
from pan_profiler.cells import NA
from pan_profiler.corpus import folders
from pan_profiler.corpus.tables.reading import read_table
from pan_profiler.corpus.tables.table import plain_name
from pan_profiler.data import FLAG, KEPT, TEXT_COUNT, Flag, Prediction, Trait
from pan_profiler.errors import InputError, UsageError
from pan_profiler.model.decision import Decisions, may_decide
from pan_profiler.traits import trait_name

if TYPE_CHECKING:
    from pandas import DataFrame

Cell = str | float | None
Row = list[Cell]
ColumnType = Literal["TEXT", "DOUBLE", "BIGINT"]

INTERVAL_ENDS = ("low", "high")
"""A number's interval is in the columns `TRAIT:low` and `TRAIT:high`."""

_DECIMALS = 6

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_ESCAPED = ("=", "+", "-", "@", "\t", "\r", "'")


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

    @classmethod
    def for_header(cls, header: Sequence[str]) -> "ScoreTable | None":
        """The table that has exactly these columns, if there is one."""
        ours = [
            place
            for place, (first, second) in enumerate(pairwise(header))
            if (first.removeprefix("_"), second.removeprefix("_")) == ("n_texts", "flag")
        ]
        if not ours:
            return None
        classes: dict[str, tuple[str, ...]] = {}
        for column in header[2 : ours[-1]]:
            trait, colon, label = column.partition(":")
            classes[trait] = (*classes.get(trait, ()), label) if colon else ()
        first_kept = len(cls(classes).header)
        table = cls(classes, tuple(name.removeprefix(KEPT) for name in header[first_kept:]))
        return table if table.header == list(header) else None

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
            yield from ((f"{name}:{end}", "DOUBLE") for end in INTERVAL_ENDS if not classes)
        yield from ((KEPT + name, "TEXT") for name in self.kept)

    def row(self, prediction: Prediction) -> Row:
        """One author's cells. Those that the author's language lacks are None."""
        cells: Row = [prediction.id, prediction.lang]
        for name, classes in self.classes.items():
            probabilities = prediction.probabilities.get(name, {})
            cells.append(_rounded(prediction.labels.get(name)))
            cells += (_rounded(probabilities.get(label)) for label in classes)
        cells += [prediction.n_texts, prediction.flag]
        for name, classes in self.classes.items():
            cells += () if classes else map(_rounded, prediction.intervals.get(name, (None, None)))
        return [*cells, *map(prediction.columns.get, self.kept)]

    def row_check(
        self, decisions: Sequence[Decisions], is_csv: bool
    ) -> Callable[[Sequence[Any]], bool]:
        """A test of whether a saved row is as a model with one of these `decisions` writes it."""
        header, flags = self.header, get_args(Flag)
        flag = header.index(self._unless_taken("flag"), 2)
        places = {name: header.index(name, 2) for name, classes in self.classes.items() if classes}

        def is_ours(row: Sequence[Any]) -> bool:
            if len(row) != len(header) or row[flag] not in flags:
                return False
            labels, likeliest = {}, {}
            for name, place in places.items():
                label, classes = row[place], self.classes[name]
                cells = row[place + 1 : place + 1 + len(classes)]
                probabilities = dict(zip(classes, (float(c or 0) for c in cells), strict=True))
                if not label and not any(probabilities.values()):
                    continue  # the author's language lacks the trait
                label = label.removeprefix("'") if is_csv else label
                if label not in classes:
                    return False
                best = max(classes, key=probabilities.__getitem__)
                labels[name] = label
                likeliest[name] = label if probabilities[label] == probabilities[best] else best
            return labels == likeliest or any(may_decide(d, labels, likeliest) for d in decisions)

        return is_ours

    def rows_of(self, scores: "DataFrame") -> Iterator[Row]:
        """The rows of a frame of scores, which names our two columns `TEXT_COUNT` and `FLAG`."""
        own = {self._unless_taken("n_texts"): TEXT_COUNT, self._unless_taken("flag"): FLAG}
        columns = [own.get(name, name) for name in self.header]
        for cells in scores.to_dict("records"):
            yield [_rounded(cells.get(name)) for name in columns]

    def by_column(self, rows: Iterable[Row]) -> dict[str, Row]:
        """The table in memory, as a data frame is made from."""
        rows = list(rows)
        return {name: [row[place] for row in rows] for place, name in enumerate(self.header)}

    def write(self, rows: Iterable[Row], path: Path, scratch: Path) -> None:
        """Write the table whole or not at all, in the format of the path's suffix."""
        suffix, header = path.suffix.lower(), self.header
        with writing(path) as temporary:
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
                    writer.writerows(map(as_spreadsheet_text, row) for row in rows)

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


def _rounded(cell: Cell) -> Cell:
    return round(cell, _DECIMALS) if isinstance(cell, float) else cell


def as_spreadsheet_text(cell: Cell) -> Cell:
    """A cell of a CSV file, guarded so that no spreadsheet runs it as a formula."""
    # A bare NA would be read back as a missing value.
    needs_guard = isinstance(cell, str) and (cell.startswith(_ESCAPED) or cell == NA)
    return f"'{cell}" if needs_guard else cell


def _is_ours(path: Path, decisions: Sequence[Decisions]) -> bool:
    """Whether a table has our columns and no other, and no label or flag that a user typed."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return _is_our_parquet(path, decisions)
    with path.open(encoding="utf-8", newline="") as file:
        try:
            rows = csv.reader(file) if suffix == ".csv" else _json_rows(file)
            table = ScoreTable.for_header(next(rows, []))
            return table is not None and all(
                map(table.row_check(decisions, suffix == ".csv"), rows)
            )
        except (csv.Error, TypeError):  # a cell or a line of another kind
            return False


def _json_rows(lines: Iterable[str]) -> Iterator[list[Any]]:
    """The first object's keys, and then each one's values, or nothing if it has other keys."""
    header = None
    for record in map(dict, map(json.loads, lines)):
        if header is None:
            yield (header := list(record))
        yield list(record.values()) if list(record) == header else []


def _is_our_parquet(path: Path, decisions: Sequence[Decisions]) -> bool:
    from pan_profiler.corpus.tables import database

    with database.connect(path) as db:
        metadata = f"parquet_file_metadata({database.file(path)})"
        [(writer,)] = db.execute(f"SELECT created_by FROM {metadata}").fetchall()
        described = db.execute(f"DESCRIBE FROM {database.parquet(path)}").fetchall()
        columns = [(name, kind.replace("VARCHAR", "TEXT")) for name, kind, *_ in described]
        table = ScoreTable.for_header([name for name, _ in columns])
        if not (str(writer).startswith("DuckDB") and table and columns == list(table.columns())):
            return False
        rows = iter(db.execute(f"FROM {database.parquet(path)}").fetchone, None)
        return all(map(table.row_check(decisions, is_csv=False), rows))


def check_table(
    scores: Path | None, inputs: Iterable[Path], decisions: Sequence[Decisions], force: bool
) -> None:
    """Refuse a score table that cannot be written, or would replace an input or a user's work.

    A label that is not the most probable class was typed by a user, unless one of the model's
    `decisions` explains it.
    """
    if scores and folders.is_truth(scores.name):
        raise UsageError(f"--scores {scores} would replace an input. Give another name.")
    is_ours = partial(_is_ours, decisions=decisions)
    kind = Kind("a score table", (".csv", ".parquet", ".jsonl"), is_ours)
    check_output(scores, kind, force=force, inputs=inputs)


def read_score_table(
    path: Path, id_names: Sequence[str] = ("id",), literal: Collection[str] = ()
) -> "DataFrame":
    """A table of predictions, ours or anyone's, with each cell as text, or missing if it is empty.

    The columns' names are in lower case. A plain name is `id`, `lang` or a trait. The others are
    `TRAIT:CLASS`, `TRAIT:low`, `TRAIT:high`, `input:NAME`, `TEXT_COUNT` and `FLAG`. The column
    with the first of `id_names` is called `id`.
    """
    from pandas import DataFrame

    def is_header(row: Sequence[str]) -> bool:
        return not set(id_names).isdisjoint(map(plain_name, row))

    rows = _rows(path, is_header, literal)
    if (header := next(filter(is_header, rows), None)) is None:
        raise InputError(f"{path} has no column `id`. Give its column of authors that name.")
    keys = list(map(_with_trait_name, _keys([name.strip().lower() for name in header])))
    if TEXT_COUNT not in keys or "id" not in keys:
        names = list(map(plain_name, header))
        keys = ["" if key == "id" else key for key in keys]
        keys[next(names.index(name) for name in id_names if name in names)] = "id"
    cells = DataFrame(list(filter(any, rows)), columns=range(len(keys)), dtype=object)
    cells, table = cells.mask(cells.to_numpy() == ""), DataFrame(index=cells.index)
    for place, key in enumerate(keys):
        if key:  # of two columns with one name, the later one's filled cells count
            is_filled = cells[place].notna()
            table[key] = cells[place].where(is_filled, table[key]) if key in table else cells[place]
    return table


def _with_trait_name(column: str) -> str:
    """A trait's name is spelt as it is when a truth is read, so that the two match."""
    trait, colon, rest = column.partition(":")
    return column if trait.isascii() else trait_name(trait) + colon + rest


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


def _rows(
    path: Path, is_header: Callable[[Sequence[str]], bool], literal: Collection[str]
) -> Iterator[Sequence[str]]:
    """A CSV guards some cells from spreadsheets with an apostrophe, which is not theirs."""
    guard = "" if path.suffix.lower() in (".parquet", ".jsonl") else "'"
    for _, row in read_table(path, "utf-8", is_header, literal=literal):
        yield [cell.removeprefix(guard) for cell in row] if guard in "".join(row) else row
