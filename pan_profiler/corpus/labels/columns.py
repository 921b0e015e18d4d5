"""What a column of labels means: its trait, and the label of each of its cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pan_profiler.corpus.labels import ages
from pan_profiler.corpus.labels.cells import (
    CellError,
    column_numbers,
    is_number,
    listed_label,
    spelling,
)
from pan_profiler.corpus.labels.trait_specs import AGE, AGE_GROUP, Kind
from pan_profiler.data import Label, Trait


@dataclass(frozen=True)
class Column:
    """A column's trait, and what each of its cells stands for."""

    trait: Trait
    labels: Mapping[str, Label]
    years: Mapping[str, float] = field(default_factory=dict)
    """Each cell's age, if the labels are the groups that those ages fall in."""


def editions_column(trait: Trait, cells: Sequence[str], is_open: bool) -> Column:
    """A field of PAN's truth. If it `is_open`, it may have classes that the task did not."""
    labels: dict[str, Label] = {}
    for cell in dict.fromkeys(cells):
        if (label := listed_label(cell, trait)) is not None:
            labels[cell] = label
        elif trait.range:
            raise CellError(cell, f"not a number from {trait.range[0]} to {trait.range[1]}.")
        elif is_open:
            labels[cell] = spelling(cell, trait.name)
        else:
            raise CellError(
                cell,
                f"not one of {', '.join(trait.classes)}. Correct it, or put labels of your own in "
                "truth.csv, under a header.",
            )
    return Column(trait, labels)


def users_column(name: str, cells: Sequence[str], kind: Kind | None, bins_ages: bool) -> Column:
    """A column of the user's own. Undeclared, it is a number if it has fractions.

    With `bins_ages`, a column of numbers is taken for years, and becomes age groups.
    """
    distinct = list(dict.fromkeys(cells))
    numeric = set(filter(is_number, distinct))
    mostly_numbers = 2 * sum(cell in numeric for cell in cells) > len(cells)
    if bins_ages and mostly_numbers:
        years = _years(distinct, groups_too=False)
        groups = {cell: str(ages.group_of(age)) for cell, age in years.items()}
        return Column(Trait(AGE_GROUP), groups, years)
    if kind == "number" and name in (AGE, AGE_GROUP):
        return _numeric(AGE, _years(distinct, groups_too=True))

    spellings = {cell: spelling(cell, name) for cell in distinct}
    if kind == "class" or (kind is None and not mostly_numbers):
        return Column(Trait(name), spellings)
    numbers = column_numbers(distinct)
    if kind is None and not any(number % 1 for number in numbers.values()):
        # One class for `25,000` and `25000`, while a code such as `007` keeps its zeros.
        grouped = (cell for cell in numbers if not set(",. '").isdisjoint(cell))
        return Column(Trait(name), spellings | {cell: str(int(numbers[cell])) for cell in grouped})
    for cell in distinct:
        if cell not in numbers:
            raise CellError(
                cell,
                f"not a number. Leave it empty if it is unknown, or give --trait {name}:class.",
            )
    return _numeric(name, numbers)


def _numeric(name: str, numbers: Mapping[str, float]) -> Column:
    ends = min(numbers.values(), default=0.0), max(numbers.values(), default=0.0)
    return Column(Trait(name, range=ends), numbers)


def _years(cells: Sequence[str], groups_too: bool) -> dict[str, float]:
    years = column_numbers(cells)
    for cell in cells:
        if groups_too and cell not in years and (age := ages.representative_age(cell)):
            years[cell] = age
        if not 0 <= years.get(cell, -1) <= ages.OLDEST:
            raise CellError(cell, "which is no age in years. Leave it empty if it is unknown.")
    return years
