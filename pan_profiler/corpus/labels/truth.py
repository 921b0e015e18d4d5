"""Each author's labels, and how a sheet's cells become them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from statistics import mode
from typing import TypeVar

from pan_profiler._util.messages import some, warn
from pan_profiler.cells import MISSING, CellError, answers, plain, stores_numbers, to_number
from pan_profiler.corpus.base import Row, Sheet
from pan_profiler.corpus.labels import columns
from pan_profiler.data import UNDETERMINED, Label, Trait
from pan_profiler.errors import InputError
from pan_profiler.pan.editions import Edition
from pan_profiler.traits import (
    AGE,
    AGE_GROUP,
    TraitSpec,
    parse_traits,
    representative_age,
    trait_name,
)

SEPARATOR = ":::"

CHANCE, TEXTS, DESIGN = SHEET_COLUMNS = ("chance", "texts", "sample_design")
"""The columns of the sheet that `sample` writes which are no traits, unless they are named."""

RESERVED = ("id", "lang", "xmlns")
"""A prediction's XML has other uses for these names."""

_NON_PERSONS = frozenset({"bot", "organisation", "organization"})
_PERSONS = frozenset({"human", "person"})
_TRAITS_OF_PEOPLE = ("gender", AGE, AGE_GROUP)
"""These columns are traits' whatever is asked for, so a `bot` in one of them always counts."""

_Value = TypeVar("_Value")
_Reader = Callable[[Sequence[str], Collection[str]], columns.Column]
"""Reads a column from its cells that are not blank, and the values of `--literal`."""


@dataclass(frozen=True)
class TruthFile:
    """The labels of one language, or of a corpus that has one file for all."""

    path: Path
    traits: tuple[Trait, ...]
    """Those that some author has a label for, with the classes that occur."""
    labels: dict[str, dict[str, Label]]
    lines: dict[str, int]
    """Where each id first comes, even in a row that was left blank."""
    unread: tuple[str, ...] = ()
    """The traits that the file may have besides, if only some were asked for."""
    years: Mapping[str, float] = field(default_factory=dict)
    """Each author's age, where `labels` has only the group that it was binned into."""
    columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By id, the cells of those of `Wanted.columns` that the file has."""
    non_persons: frozenset[str] = frozenset()
    """The accounts that were labelled as a bot or an organisation, and so have no `labels`."""
    undecided: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By column, the authors whose cell is no label but is not empty either, such as `unsure`."""

    def values(self, name: str) -> dict[str, Label]:
        """By id, the labels of one trait."""
        return {id_: author[name] for id_, author in self.labels.items() if name in author}

    def with_trait(self, name: str, values: Mapping[str, Label], old: str = "") -> "TruthFile":
        """With a trait of these labels, which takes the place of the trait `old`."""
        labels = {
            id_: {trait: label for trait, label in author.items() if trait not in (old, name)}
            for id_, author in self.labels.items()
        }
        for id_, label in values.items():
            labels.setdefault(id_, {})[name] = label
        new = columns.trait_of(name, values.values())
        traits = {(name if trait.name == old else trait.name): trait for trait in self.traits}
        return replace(self, traits=tuple((traits | {name: new}).values()), labels=labels)

    def as_number(self, trait: Trait) -> "TruthFile":
        """With a trait's classes as the numbers that they name. Age groups become years."""
        is_age = trait.name in (AGE, AGE_GROUP)
        numbers = {}
        for name in trait.classes:
            if (number := (is_age and representative_age(name)) or to_number(name)) is None:
                raise InputError(
                    f"{self.path}: {trait.name} cannot be a number: it has the label {name!r}."
                )
            numbers[name] = number
        values = {id_: numbers[str(label)] for id_, label in self.values(trait.name).items()}
        values.update(self.years if trait.name == AGE_GROUP else {})
        return self.with_trait(AGE if is_age else trait.name, values, trait.name)

    def narrowed(self, specs: Sequence[TraitSpec]) -> "TruthFile":
        """With only the traits that `specs` ask for, each of its declared kind."""
        asked = {trait: spec for trait in self.traits if (spec := _spec_for(trait.name, specs))}
        others = (trait.name for trait in self.traits if trait not in asked)
        file = replace(self, traits=tuple(asked), unread=(*others, *self.unread))
        for trait, spec in asked.items():
            if spec.kind == "number" and not trait.numeric:
                file = file.as_number(trait)
            elif spec.kind == "class" and trait.numeric:
                names = {id_: f"{label:g}" for id_, label in file.values(trait.name).items()}
                file = file.with_trait(trait.name, names)
        return file

    def renamed(self, new_ids: Mapping[str, str]) -> "TruthFile":
        """With some authors under other ids."""
        if not new_ids:
            return self

        def spelt(ids: Iterable[str]) -> list[str]:
            return [new_ids.get(id_, id_) for id_ in ids]

        def by_id(values: Mapping[str, _Value]) -> dict[str, _Value]:
            return dict(zip(spelt(values), values.values(), strict=True))

        return replace(
            self,
            labels=by_id(self.labels),
            lines=by_id(self.lines),
            years=by_id(self.years),
            columns={name: by_id(cells) for name, cells in self.columns.items()},
            non_persons=frozenset(spelt(self.non_persons)),
            undecided={name: set(spelt(ids)) for name, ids in self.undecided.items()},
        )


@dataclass(frozen=True)
class Truth:
    """A corpus's labels, and the edition that they belong to, if any."""

    files: Mapping[str, TruthFile]
    """By language. `und` stands for a file that does not show its language."""
    edition: Edition | None

    @property
    def ids(self) -> list[str]:
        """Every id, with labels or without, in the order of the files."""
        return list(dict.fromkeys(id_ for file in self.files.values() for id_ in file.lines))

    def of(self, lang: str) -> TruthFile | None:
        """The file that labels a language's authors."""
        return self.files.get(lang) or self.files.get(UNDETERMINED)


@dataclass(frozen=True)
class Wanted:
    """What a command wants of a truth."""

    traits: Collection[str] = ()
    """In the form of `--trait`. With none, every column is a trait."""
    columns: Sequence[str] = ()
    """Other columns, whose cells are wanted as they are."""
    classes: Collection[str] | None = None
    """The classes of a model of people. Any truth may then mark accounts as no persons."""
    other_traits: Collection[str] = ()
    """Traits that are not asked for, in whose columns a labeller may have marked such accounts."""


def interpret(
    sheet: Sheet, edition: Edition | None, wanted: Wanted, literal: Collection[str]
) -> TruthFile:
    """Read the cells as labels: an edition's, or else those that are asked for, or else all.

    If traits are asked for, the file may come back with none.
    """
    specs = parse_traits(wanted.traits)
    names, readers = _readers(sheet, edition, specs)
    if odd := next((row for row in sheet.rows if len(row.cells) != len(names)), None):
        raise InputError(
            f"{sheet.path}, line {odd.line} has {len(odd.cells) + 1} fields, where "
            f"{SEPARATOR.join(['id', *names])} is due."
        )
    tidy = cache(plain)
    rows, non_persons = _without_non_persons(sheet, names, readers, wanted, literal)
    labels: dict[str, dict[str, Label]] = {
        row.id: {}
        for row in rows
        if sheet.names is None or any(tidy(row.cells[place]) for place in readers)
    }
    traits, undecided, years = {}, {}, dict[str, float]()
    advice = ", or name the columns of labels with --trait" if sheet.names and not specs else ""
    for place, reader in readers.items():
        given = [(row, tidy(row.cells[place])) for row in rows]
        are_labels = answers([cell for _, cell in given], literal)
        known = [(row, cell) for row, cell in given if cell in are_labels]
        undecided[names[place]] = {
            row.id for row, cell in given if cell not in are_labels and cell not in MISSING
        }
        column = _read_column(sheet.path, names[place], known, reader, literal, advice)
        for row, cell in known:
            labels[row.id][column.trait.name] = column.labels[cell]
            traits[column.trait.name] = column.trait
        years |= {row.id: column.years[cell] for row, cell in known if column.years}
    if not traits and not specs:
        raise InputError(f"{sheet.path} holds no labels.")

    others = [name for place, name in enumerate(names) if place not in readers]
    others += map(trait_name, sheet.unread_columns)
    lines: dict[str, int] = {}
    for row in sheet.rows:
        lines.setdefault(row.id, row.line)
    return TruthFile(
        sheet.path,
        tuple(observed(traits.values(), labels.values())),
        labels,
        lines,
        unread=tuple(name for name in others if name not in SHEET_COLUMNS),
        years=years,
        columns={
            column: _cells_by_id(sheet, names.index(trait_name(column)), column, literal)
            for column in wanted.columns
            if sheet.names and trait_name(column) in names
        },
        non_persons=non_persons,
        undecided=undecided,
    )


def observed(traits: Iterable[Trait], labels: Iterable[dict[str, Label]]) -> list[Trait]:
    """The traits that `labels` has a value for, each with the classes that occur there."""
    labels, present = list(labels), []
    for trait in traits:
        if values := [author[trait.name] for author in labels if trait.name in author]:
            present.append(trait if trait.numeric else columns.trait_of(trait.name, values))
    return present


def usual_width(sheet: Sheet) -> int:
    """How many labels most rows have."""
    return mode(len(row.cells) for row in sheet.rows)


def _spec_for(name: str, specs: Sequence[TraitSpec]) -> TraitSpec | None:
    """The request that a trait answers. One of its own name comes before one for the other age."""
    met = [spec for spec in specs if spec.is_met_by(name)]
    return min(met, key=lambda spec: spec.name != name, default=None)


def _readers(
    sheet: Sheet, edition: Edition | None, specs: Sequence[TraitSpec]
) -> tuple[list[str], dict[int, _Reader]]:
    """Each column's name as a trait's, and by their places the readers of those that are wanted."""
    if edition and sheet.names is None:
        last = edition.traits[-1]
        return [trait.name for trait in edition.traits], {
            place: partial(columns.editions_column, trait, edition.open_classes and trait is last)
            for place, trait in enumerate(edition.traits)
        }
    headers = sheet.names
    if headers is None:
        headers = [f"trait_{number + 1}" for number in range(usual_width(sheet))]
    names = list(map(trait_name, headers))
    editions_numbers = {trait.name for trait in edition.traits if trait.numeric} if edition else ()
    readers: dict[int, _Reader] = {}
    for spec in specs or [TraitSpec(name) for name in names if name not in SHEET_COLUMNS]:
        name = spec.name if spec.name in names else next(filter(spec.is_met_by, names), None)
        if name is None:
            continue
        place = names.index(name)
        if not name or name in RESERVED or names.count(name) > 1:
            raise InputError(
                f"{sheet.path}: {headers[place]!r} cannot name a trait, or names one twice. "
                "Rename the column, or name the others with --trait."
            )
        kind = spec.kind or ("number" if spec.name in editions_numbers else None)
        wants_groups = kind is None or (spec.name, kind) == (AGE_GROUP, "class")
        bins_ages = wants_groups and name == AGE and AGE_GROUP not in names
        name = AGE_GROUP if spec.name == AGE_GROUP else name
        readers.setdefault(
            place,
            partial(columns.users_column, name, kind, bins_ages, typed=stores_numbers(sheet.path)),
        )
    return names, dict(sorted(readers.items()))


def _without_non_persons(
    sheet: Sheet,
    names: Sequence[str],
    read: Collection[int],
    wanted: Wanted,
    literal: Collection[str],
) -> tuple[Sequence[Row], frozenset[str]]:
    """The rows with the labels of bots and organisations blanked, and those accounts' ids.

    Such a mark counts in a trait's column, or in one that calls other accounts `human` or `person`.
    With no model to go by, only a sheet from `sample` has marks, and a column of the second kind is
    meant to teach the difference, so it is kept whole.
    """
    if wanted.classes is None and set(names).isdisjoint(SHEET_COLUMNS):
        return sheet.rows, frozenset()
    word = cache(lambda cell: columns.spelling(plain(cell)))
    marks = _NON_PERSONS.difference(map(str.lower, (*(wanted.classes or ()), *literal)))
    with_persons = {
        place
        for place, name in enumerate(names)
        if name not in SHEET_COLUMNS
        and any(word(row.cells[place]) in _PERSONS for row in sheet.rows)
    }
    traits = {*_TRAITS_OF_PEOPLE, *wanted.other_traits}
    places = {*read, *with_persons, *(place for place, name in enumerate(names) if name in traits)}
    ids = frozenset(
        row.id for row in sheet.rows if any(word(row.cells[p]) in marks for p in places)
    )
    kept = set()
    if wanted.classes is None and ids:
        kept = with_persons
        warn(f"{sheet.path}: bots and organisations have no traits of people: {some(ids)}.")
    return [
        replace(row, cells=[cell if p in kept else "" for p, cell in enumerate(row.cells)])
        if row.id in ids
        else row
        for row in sheet.rows
    ], ids


def _read_column(
    path: Path,
    name: str,
    known: Sequence[tuple[Row, str]],
    reader: _Reader,
    literal: Collection[str],
    advice: str,
) -> columns.Column:
    """An author's rows may repeat a label or leave it out, but not contradict it."""
    try:
        column = reader([cell for _, cell in known], literal)
    except CellError as error:
        line = next(row.line for row, cell in known if cell == error.cell)
        raise InputError(f"{path}, line {line}: {name} is {_shown(error.cell)}, {error}") from error
    firsts: dict[str, tuple[Row, str]] = {}
    for row, cell in known:
        first_row, first_cell = firsts.setdefault(row.id, (row, cell))
        if column.labels[cell] != column.labels[first_cell]:
            raise InputError(
                f"{path}, line {row.line} gives {row.id} other labels than line {first_row.line} "
                f"does: {name} is {_shown(cell)} here and {_shown(first_cell)} there. Keep "
                f"one{advice}."
            )
    return column


def _cells_by_id(sheet: Sheet, place: int, column: str, literal: Collection[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    missing = MISSING.difference(literal)
    filled = ((row.id, row.cells[place]) for row in sheet.rows if row.cells[place] not in missing)
    if varying := {id_ for id_, cell in filled if values.setdefault(id_, cell) != cell}:
        raise InputError(
            f"{sheet.path}: each author may have one value of {column}, and some have several: "
            f"{some(varying)}."
        )
    return values


def _shown(cell: str, most: int = 60) -> str:
    return repr(cell if len(cell) <= most else f"{cell[:most]}...")
