"""What the cells of a column of labels say: nothing, a class or a number."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from pan_profiler.cells import to_number
from pan_profiler.data import Label, Trait
from pan_profiler.traits import (
    AGE,
    AGE_GROUP,
    OLDEST,
    Kind,
    age_group_of,
    representative_age,
)

_UNKNOWN = re.compile(
    r"|xx+(-xx)?|n/a|n\.a\.?|nan|null|(unknown|missing)\.?|\?+"
    r"|<na>|_na_|na_(character|integer|real)_|\(missing\)"  # R and pandas
    r"|\.[a-z_.]?"  # Stata and SAS
    r"|#null!|\$?sysmis|,"  # SPSS
    r"|#(n/a|value!|ref!|div/0!|num!|name\?)"  # a spreadsheet's errors
)
_DASHES = re.compile(r"[-\u2013\u2014]+")
_CODE = re.compile(r"-9|-?(9+[6-9]|88+|77+)(\.9+)?")
"""The numbers that surveys use for no answer."""
_LABELLED_CODE = re.compile(r"\[?-([7-9]|[7-9]{2,})[].:]? +[^\W\d].*")
"""A code as Stata prints it with its label: `-9. Refused`."""
_MOST_CODES = 10
_FAR_ABOVE = 5
"""In ranges of the other numbers. A count with a long tail may well reach 999."""
_SPELLINGS = {"gender": {"f": "female", "m": "male"}}

_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '])\d{3}(\1\d{3})*(\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '])\d{3}(\1\d{3})*(,\d+)?"),
}
"""Numbers with their thousands set apart, by their decimal mark."""


@dataclass(frozen=True)
class Column:
    """A column's trait, and what each of its cells stands for."""

    trait: Trait
    labels: Mapping[str, Label]
    years: Mapping[str, float] = field(default_factory=dict)
    """Each cell's age, if the labels are the groups that those ages fall in."""


class CellError(ValueError):
    """A cell is no label of its trait. The reader adds the file and the line."""

    def __init__(self, cell: str, reason: str) -> None:
        super().__init__(reason)
        self.cell = cell


def plain(cell: str) -> str:
    """Without full-width forms, invisible characters and odd spaces."""
    spaced = " ".join(unicodedata.normalize("NFKC", cell).split())
    return "".join(filter(str.isprintable, spaced))


def is_unknown(cell: str) -> bool:
    """`NA` in capitals is how R writes a missing value. As a class, spell it otherwise."""
    return cell == "NA" or bool(_UNKNOWN.fullmatch(cell.lower()))


def known(cells: Collection[str]) -> set[str]:
    """The cells that are labels. A dash stands for none, unless the column is one of signs."""
    has_signs = "+" in cells
    return {c for c in cells if not is_unknown(c) and (has_signs or not _DASHES.fullmatch(c))}


def spelling(cell: str, trait: str) -> str:
    """The class that a cell names: `F.` is `female`, and `2.0` is `2`."""
    text = re.sub(r"^(-?\d+)(?!,000$)[.,]0+$", r"\1", cell.lower())
    text = re.sub(r"^([^.]+)\.$", r"\1", text)  # a full stop typed after the label
    return _SPELLINGS.get(trait, {}).get(text, text)


def listed_label(cell: str, trait: Trait) -> Label | None:
    """The cell's value, if it is one of the trait's classes or lies in its range."""
    if trait.range:
        number = to_number(cell)
        return number if number is not None and trait.range[0] <= number <= trait.range[1] else None
    spelt = spelling(cell, trait.name)
    return next((name for name in trait.classes if name.lower() == spelt), None)


def trait_of(name: str, labels: Collection[Label]) -> Trait:
    """The trait that has just these classes, or the range of these numbers."""
    if numbers := [label for label in labels if not isinstance(label, str)]:
        return Trait(name, range=(min(numbers), max(numbers)))
    return Trait(name, tuple(sorted(set(map(str, labels)))))


def editions_column(trait: Trait, is_open: bool, cells: Sequence[str]) -> Column:
    """A field of PAN's truth. If it `is_open`, it may have classes that the task did not."""
    if is_open:
        _refuse_codes(cells, "class")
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


def users_column(name: str, kind: Kind | None, bins_ages: bool, cells: Sequence[str]) -> Column:
    """A column of the user's own. With `bins_ages`, numbers are years, and become age groups."""
    _refuse_codes(cells, kind)
    if bins_ages and mostly_numbers(cells):
        years = _years(cells, groups_too=False)
        groups = {cell: str(age_group_of(age)) for cell, age in years.items()}
        return Column(Trait(AGE_GROUP), groups, years)
    labels: Mapping[str, Label]
    if kind == "number" and name in (AGE, AGE_GROUP):
        name, labels = AGE, _years(cells, groups_too=True)
    else:
        labels = _classes_or_numbers(name, kind, cells)
    return Column(trait_of(name, labels.values()), labels)


def _classes_or_numbers(name: str, kind: Kind | None, cells: Sequence[str]) -> Mapping[str, Label]:
    """Undeclared, a column is a number if it has fractions."""
    classes = {cell: spelling(cell, name) for cell in dict.fromkeys(cells)}
    if kind == "class" or (kind is None and not mostly_numbers(cells)):
        return classes
    numbers = column_numbers(classes)
    if kind is None and not any(number % 1 for number in numbers.values()):
        # One class for `25,000` and `25000`, while a code such as `007` keeps its zeros.
        grouped = (cell for cell in numbers if not set(",. '").isdisjoint(cell))
        return classes | {cell: str(int(numbers[cell])) for cell in grouped}
    if word := next((cell for cell in classes if cell not in numbers), None):
        raise CellError(
            word, f"not a number. Leave it empty if it is unknown, or give --trait {name}:class."
        )
    return numbers


def _refuse_codes(cells: Sequence[str], kind: Kind | None) -> None:
    """A number such as -99 would be learnt as a class, or would stretch a scale."""
    counts = Counter(cells)
    numbers = {cell: max(read.values()) for cell in counts if (read := _readings(cell))}
    values = sorted(set(numbers.values()))
    repeated = {number for cell, number in numbers.items() if counts[cell] > 1}
    negative = list(takewhile(lambda n: n < 0 and (_is_code(n) or not n % 1), values[:_MOST_CODES]))
    suspects = [negative[:end] for end in range(len(negative), 0, -1)]
    suspects.append(list(takewhile(lambda n: n > 0 and _is_code(n), reversed(values))))
    for codes in filter(None, suspects):
        others = [number for number in values if number not in codes]
        if not others:
            are_codes = len(numbers) < len(counts)  # they are among words
        elif codes[0] > 0:
            is_far = codes[-1] - others[-1] > _FAR_ABOVE * (others[-1] - others[0]) > 0
            are_codes = is_far and not repeated.isdisjoint(codes)
        else:
            is_far = others[0] - codes[-1] > others[-1] - others[0] > 0
            is_scale = kind == "class" or values == [-number for number in reversed(values)]
            are_codes = (is_far and not is_scale) or (others[0] >= 0 and all(map(_is_code, codes)))
        if are_codes:
            raise _code_error(next(cell for cell, number in numbers.items() if number in codes))
    if labelled := next(filter(_LABELLED_CODE.fullmatch, counts), None):
        raise _code_error(labelled)


def _code_error(cell: str) -> CellError:
    return CellError(
        cell,
        "which is unlike the other labels, and looks like a code for a missing value. Empty those "
        "cells.",
    )


def _is_code(number: float) -> bool:
    return bool(_CODE.fullmatch(f"{number:.12g}"))


def _years(cells: Sequence[str], groups_too: bool) -> dict[str, float]:
    """A column of ages in years. With `groups_too`, a group stands for its middle."""
    ages = column_numbers(distinct := dict.fromkeys(cells))
    for cell in distinct:
        if groups_too and cell not in ages and (middle := representative_age(cell)):
            ages[cell] = middle
        if not 0 <= ages.get(cell, -1) <= OLDEST:
            raise CellError(cell, "which is no age in years. Leave it empty if it is unknown.")
    return ages


def mostly_numbers(cells: Sequence[str]) -> bool:
    """Whether over half of the cells are numbers, under either decimal mark."""
    numbers = set(filter(_readings, set(cells)))
    return 2 * sum(cell in numbers for cell in cells) > len(cells)


def column_numbers(cells: Collection[str]) -> dict[str, float]:
    """The value of each cell that is a number.

    `25,000` is 25 or 25000. The column's other cells settle it, if they show which mark is the
    decimal one. If they do not, it is a `CellError`.
    """
    readings = {cell: values for cell in cells if (values := _readings(cell))}
    marks = {mark for values in readings.values() if len(values) == 1 for mark in values}
    doubtful = [cell for cell, values in readings.items() if len(set(values.values())) > 1]
    if doubtful and len(marks) != 1:
        # A point is the decimal mark unless the column speaks against it. Whoever writes 900
        # for 900.000 does not write 25.500 for 25.5.
        has_bare_integers = any(cell.lstrip("-+").isdigit() for cell in readings)
        for cell in doubtful:
            if "," in cell or (has_bare_integers and cell.endswith("0")):
                small, large = sorted(readings[cell].values(), key=abs)
                raise CellError(
                    cell,
                    f"which may be {small:g} or {large:.0f}: the "
                    f"{'comma' if ',' in cell else 'point'} may be a decimal mark or a thousands "
                    "separator. Save the column without thousands separators, and with a decimal "
                    "point.",
                )
    mark = marks.pop() if len(marks) == 1 else "."
    return {cell: values.get(mark, max(values.values())) for cell, values in readings.items()}


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number."""
    text = cell.replace("\N{MINUS SIGN}", "-")
    values = {}
    for mark, other in (".,", ",."):
        grouped = _GROUPED[mark].fullmatch(text)
        digits = text.replace(grouped[1], "") if grouped else text
        if other not in digits and (number := to_number(digits)) is not None:
            values[mark] = number
    return values
