"""One file of labels: PAN's `id:::label:::label` lines, or a table with a header."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from statistics import mode

from pan_profiler.corpus import json_records
from pan_profiler.corpus.labels.cells import CellError, is_unknown, plain
from pan_profiler.corpus.labels.columns import Column, editions_column, users_column
from pan_profiler.corpus.labels.trait_specs import AGE, AGE_GROUP, TraitSpec, trait_name
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.pan.editions import Edition
from pan_profiler.corpus.sheet import Row, Sheet
from pan_profiler.corpus.tables import text_files
from pan_profiler.corpus.tables.labels import read_label_sheet
from pan_profiler.data import Label, Trait
from pan_profiler.errors import InputError

SEPARATOR = ":::"

_RESERVED = ("id", "lang", "xmlns")
_ALWAYS_TABLES = (".parquet", ".xlsx", ".xls", ".zst", *json_records.SUFFIXES)
_OPENING_LINES = 5

_Reader = Callable[[Sequence[str]], Column]


@dataclass(frozen=True)
class TruthFile:
    """The labels of one language, or of a corpus that has one file for all."""

    path: Path
    traits: tuple[Trait, ...]
    """Those that some author has a label for, with the classes that occur."""
    labels: dict[str, dict[str, Label]]
    lines: dict[str, int]
    unread: tuple[str, ...] = ()
    """The traits that the file may have besides, if only some were asked for."""
    years: Mapping[str, float] = field(default_factory=dict)
    """Each author's age, where `labels` has only the group that it was binned into."""


def read_sheet(path: Path, options: ReadOptions, columns: Sequence[str] = ()) -> Sheet:
    """A truth file's cells. Of a table, only `columns` are read, if any are named."""
    if path.suffix.lower() in _ALWAYS_TABLES or not _has_separators(path, options.encoding):
        sheet = read_label_sheet(path, options, columns)
    else:
        split = (line.split(SEPARATOR) for line in text_files.lines(path, options.encoding))
        cells = ([cell.strip() for cell in row] for row in split)
        sheet = Sheet(path, [Row(n, row[0], row[1:]) for n, row in enumerate(cells, 1) if any(row)])
    if not sheet.rows and not sheet.unread_columns:
        raise InputError(f"{path} holds no labels.")
    return sheet


def interpret(sheet: Sheet, edition: Edition | None, specs: Sequence[TraitSpec] = ()) -> TruthFile:
    """Read the cells as labels: an edition's, or else those of `specs`, or else all.

    With `specs`, the file may come back with no traits.
    """
    readers: dict[int, _Reader]
    if edition and sheet.names is None:
        names = [trait.name for trait in edition.traits]
        last = len(names) - 1
        readers = {
            place: partial(editions_column, trait, is_open=edition.open_classes and place == last)
            for place, trait in enumerate(edition.traits)
        }
    else:
        headers = sheet.names
        if headers is None:
            headers = [f"trait_{number + 1}" for number in range(usual_width(sheet))]
        names = list(map(trait_name, headers))
        readers = _users_readers(names, specs, edition)
        for place in readers:
            if not names[place] or names[place] in _RESERVED or names.count(names[place]) > 1:
                raise InputError(
                    f"{sheet.path}: {headers[place]!r} cannot name a trait, or names one twice. "
                    "Rename the column, or name the others with --trait."
                )
    for row in sheet.rows:
        if len(row.cells) != len(names):
            raise InputError(
                f"{sheet.path}, line {row.line} has {len(row.cells) + 1} fields, where "
                f"{SEPARATOR.join(['id', *names])} is due."
            )
    file = _read(sheet, names, readers, advise=sheet.names is not None and not specs)
    if not file.traits and not specs:
        raise InputError(f"{sheet.path} holds no labels.")
    others = [name for place, name in enumerate(names) if place not in readers]
    return replace(file, unread=(*others, *map(trait_name, sheet.unread_columns)))


def observed(traits: Iterable[Trait], labels: Iterable[dict[str, Label]]) -> list[Trait]:
    """The traits that `labels` has a value for, each with the classes that occur there."""
    labels, present = list(labels), []
    for trait in traits:
        if values := {str(author[trait.name]) for author in labels if trait.name in author}:
            present.append(trait if trait.numeric else Trait(trait.name, tuple(sorted(values))))
    return present


def usual_width(sheet: Sheet) -> int:
    """How many labels most rows have."""
    return mode(len(row.cells) for row in sheet.rows)


def _has_separators(path: Path, encoding: str) -> bool:
    """One post in a table may hold `:::` too, so half of the opening lines must."""
    opening = list(islice(filter(str.strip, text_files.lines(path, encoding)), _OPENING_LINES))
    return 2 * sum(SEPARATOR in line for line in opening) >= len(opening)


def _users_readers(
    names: Sequence[str], specs: Sequence[TraitSpec], edition: Edition | None
) -> dict[int, _Reader]:
    """The columns that answer `specs`, by their places."""
    editions_numbers = {trait.name for trait in edition.traits if trait.numeric} if edition else ()
    readers: dict[int, _Reader] = {}
    for spec in specs or map(TraitSpec, names):
        places = [place for place, name in enumerate(names) if name == spec.name]
        for place in places or [p for p, name in enumerate(names) if spec.is_met_by(name)]:
            kind = spec.kind or ("number" if spec.name in editions_numbers else None)
            wants_groups = kind is None or (spec.name, kind) == (AGE_GROUP, "class")
            bins_ages = wants_groups and names[place] == AGE and AGE_GROUP not in names
            name = AGE_GROUP if spec.name == AGE_GROUP else names[place]
            readers.setdefault(place, partial(users_column, name, kind=kind, bins_ages=bins_ages))
    return dict(sorted(readers.items()))


def _read(
    sheet: Sheet, names: Sequence[str], readers: Mapping[int, _Reader], advise: bool
) -> TruthFile:
    """An author's rows may repeat a label or leave it out, but not contradict it."""
    traits, years, lines = [], {}, dict[str, int]()
    labels: dict[str, dict[str, Label]] = {}
    tidy = lru_cache(maxsize=None)(plain)
    for row in sheet.rows:
        if sheet.names is None or any(tidy(row.cells[place]) for place in readers):
            labels.setdefault(row.id, {})
            lines.setdefault(row.id, row.line)
    for place, reader in readers.items():
        cells = ((row, tidy(row.cells[place])) for row in sheet.rows)
        known = [(row, cell) for row, cell in cells if not is_unknown(cell)]
        try:
            column = reader([cell for _, cell in known])
        except CellError as error:
            line = next(row.line for row, cell in known if cell == error.cell)
            raise InputError(
                f"{sheet.path}, line {line}: {names[place]} is {_shown(error.cell)}, {error}"
            ) from error
        first_rows: dict[str, tuple[Row, str]] = {}
        for row, cell in known:
            first_row, first_cell = first_rows.setdefault(row.id, (row, cell))
            if column.labels[cell] != column.labels[first_cell]:
                raise InputError(
                    f"{sheet.path}, line {row.line} gives {row.id} other labels than line "
                    f"{first_row.line} does: {names[place]} is {_shown(cell)} here and "
                    f"{_shown(first_cell)} there. Keep one"
                    f"{', or name the columns of labels with --trait' if advise else ''}."
                )
            labels[row.id][column.trait.name] = column.labels[cell]
            if column.years:
                years[row.id] = column.years[cell]
        traits.append(column.trait)
    present = observed({trait.name: trait for trait in traits}.values(), labels.values())
    return TruthFile(sheet.path, tuple(present), labels, lines, years=years)


def _shown(cell: str, most: int = 60) -> str:
    return repr(cell if len(cell) <= most else f"{cell[:most]}...")
