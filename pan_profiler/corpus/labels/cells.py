"""What one cell of a truth file says: nothing, a class or a number."""

import math
import re
import unicodedata
from collections.abc import Collection

from pan_profiler.data import Label, Trait

_UNKNOWN = re.compile(r"|xx+(-xx)?|#?n/a|<na>|nan|null|unknown\.?|\?+")
_SPELLINGS = {"gender": {"f": "female", "m": "male"}}

_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '])\d{3}(\1\d{3})*(\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '])\d{3}(\1\d{3})*(,\d+)?"),
}
"""Numbers with their thousands set apart, by their decimal mark."""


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


def to_number(cell: str) -> float | None:
    """A finite number with either decimal mark and no marks between thousands, or None."""
    try:
        number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in cell else None


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(_readings(cell))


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
