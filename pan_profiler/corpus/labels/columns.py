"""A column of labels as a trait: its classes, its numbers or its ages."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pan_profiler.cells import CellError, mostly_numbers, read_numbers, refuse_codes, to_number
from pan_profiler.data import Label, Trait
from pan_profiler.traits import (
    AGE,
    AGE_GROUP,
    OLDEST,
    Kind,
    age_group_of,
    representative_age,
)

_GENDERS = {"f": "female", "m": "male"}


@dataclass(frozen=True)
class Column:
    """A column's trait, and what each of its cells stands for."""

    trait: Trait
    labels: Mapping[str, Label]
    years: Mapping[str, float] = field(default_factory=dict)
    """Each cell's age, if the labels are the groups that those ages fall in."""


def spelling(cell: str) -> str:
    """The class that a cell names: `Female.` is `female`, and `2.0` is `2`."""
    text = re.sub(r"^(-?\d+)(?!,000$)[.,]0+$", r"\1", cell.lower())
    return re.sub(r"^([^.]+)\.$", r"\1", text)  # a full stop typed after the label


def class_names(cells: Iterable[str], trait: str) -> dict[str, str]:
    """The class that each cell of a column names.

    A gender's `F` and `M` are spelt out only if the column has no other letter: beside `H` for
    hombre, `M` is mujer.
    """
    names = {cell: spelling(cell) for cell in cells}
    letters = {name for name in names.values() if len(name) == 1 and name.isalpha()}
    if trait == "gender" and letters <= _GENDERS.keys():
        return {cell: _GENDERS.get(name, name) for cell, name in names.items()}
    return names


def listed_label(cell: str, trait: Trait) -> Label | None:
    """The cell's value, if it is one of the trait's classes or lies in its range."""
    if trait.range:
        number = to_number(cell)
        return number if number is not None and trait.range[0] <= number <= trait.range[1] else None
    spelt = class_names([cell], trait.name)[cell]
    return next((name for name in trait.classes if name.lower() == spelt), None)


def trait_of(name: str, labels: Collection[Label]) -> Trait:
    """The trait that has just these classes, or the range of these numbers."""
    if numbers := [label for label in labels if not isinstance(label, str)]:
        return Trait(name, range=(min(numbers), max(numbers)))
    return Trait(name, tuple(sorted(set(map(str, labels)))))


def editions_column(
    trait: Trait, is_open: bool, cells: Sequence[str], literal: Collection[str]
) -> Column:
    """A field of PAN's truth. If it `is_open`, it may have classes that the task did not."""
    if is_open:
        refuse_codes(cells, literal, are_classes=True)
    labels: dict[str, Label] = {}
    for cell in dict.fromkeys(cells):
        if (label := listed_label(cell, trait)) is not None:
            labels[cell] = label
        elif trait.range:
            raise CellError(cell, f"not a number from {trait.range[0]} to {trait.range[1]}.")
        elif is_open:
            labels[cell] = spelling(cell)
        else:
            raise CellError(
                cell,
                f"not one of {', '.join(trait.classes)}. Correct it, or put labels of your own in "
                "truth.csv, under a header.",
            )
    return Column(trait, labels)


def users_column(
    name: str,
    kind: Kind | None,
    bins_ages: bool,
    cells: Sequence[str],
    literal: Collection[str],
    *,
    typed: bool = False,
) -> Column:
    """A column of the user's own. With `bins_ages`, numbers are years, and become age groups."""
    refuse_codes(cells, literal, are_classes=kind == "class")
    are_years = bins_ages and mostly_numbers(cells)
    classes = class_names(cells, name)
    if not are_years and (kind == "class" or (kind is None and not mostly_numbers(cells))):
        return Column(trait_of(name, classes.values()), classes)
    numbers = read_numbers(classes, literal, typed=typed)
    if are_years:
        years = _years(classes, numbers, groups_too=False)
        groups = {cell: str(age_group_of(age)) for cell, age in years.items()}
        return Column(Trait(AGE_GROUP), groups, years)
    labels: Mapping[str, Label]
    if kind == "number" and name in (AGE, AGE_GROUP):
        name, labels = AGE, _years(classes, numbers, groups_too=True)
    else:
        labels = _classes_or_numbers(name, kind, classes, numbers)
    return Column(trait_of(name, labels.values()), labels)


def _classes_or_numbers(
    name: str, kind: Kind | None, classes: dict[str, str], numbers: Mapping[str, float]
) -> Mapping[str, Label]:
    """Undeclared, a column of numbers is a number if it has fractions."""
    if kind is None and not any(number % 1 for number in numbers.values()):
        # One class for `25,000` and `25000`, while a code such as `007` keeps its zeros.
        grouped = (cell for cell in numbers if not set(",. '").isdisjoint(cell))
        return classes | {cell: str(int(numbers[cell])) for cell in grouped}
    if word := next((cell for cell in classes if cell not in numbers), None):
        raise CellError(
            word, f"not a number. Leave it empty if it is unknown, or give --trait {name}:class."
        )
    return numbers


def _years(
    cells: Iterable[str], numbers: Mapping[str, float], groups_too: bool
) -> dict[str, float]:
    """A column of ages in years. With `groups_too`, a group stands for its middle."""
    ages = dict(numbers)
    for cell in cells:
        if groups_too and cell not in ages and (middle := representative_age(cell)):
            ages[cell] = middle
        if not 0 <= ages.get(cell, -1) <= OLDEST:
            raise CellError(cell, "which is no age in years. Leave it empty if it is unknown.")
    return ages
