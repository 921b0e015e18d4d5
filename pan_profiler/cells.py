"""What a table's cell says: nothing, a word or a number.

Labels, predictions, covariates and weights are all read here. Ids and the names of groups share
the missing values, and keep their spelling. Where a function takes `literal`, that holds the cells
which the user has told us to take as they are written, with `--literal`.
"""

import math
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

NA = "NA"
"""Bare in a CSV or a workbook, this is R's missing value, and the readers blank it. A source with
missing values of its own has no need of it, so one that gets this far is a word, as for Namibia."""

MISSING = frozenset(
    {
        *("", "N/A", "N/a", "n/a", "N.A.", "n.a.", "N.A", "n.a"),
        *("nan", "NaN", "NAN", "NaT", "<NA>"),  # NumPy and pandas
        *("null", "Null", "NULL", r"\N"),  # databases
        *("_NA_", "NA_character_", "NA_integer_", "NA_real_", "(Missing)"),  # R
        *(".", "._", "..", *(f".{letter}" for letter in string.ascii_letters)),  # Stata and SAS
        *("#NULL!", "SYSMIS", "$SYSMIS", "sysmis", "$sysmis", ","),  # SPSS
        *("#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NAME?"),  # a spreadsheet's errors
    }
)
"""What programs write for a missing value, in any column. Case counts, since `Nan` is a name."""

_MISSING_IN_ANY_CASE = frozenset(map(str.lower, MISSING))
_CANNOT_TELL = re.compile(
    r"xx+( xx)?|\?+|unk|missing|ambiguous|indeterminate|no (idea|answer|label)|idk"
    r"|(un|not )(known|sure|clear|certain|determined|determinable|identifiable|specified)"
    r"|not (applicable|available|stated)|(not enough|insufficient) (info|information|text|data)"
    r"|(i )?(don'?t|do not) know|prefer not to (say|answer)"
    r"|(i )?(can ?not|can'?t|could not|couldn'?t|(unable|hard|impossible) to)"
    r" (tell|say|decide|determine|be determined)"
    r"|unbekannt|unklar|unsicher|weiß nicht|desconocid[oa]|no s[eé]|inconnue?|ne sais pas"
)
_DASHES = re.compile(r"[-\u2013\u2014]+")
_NO_NUMBER = frozenset({"na", "none", "nil"})
"""These are missing among numbers. Among words they may be answers, as `none` is for a religion."""

_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '])\d{3}(\1\d{3})*(\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '])\d{3}(\1\d{3})*(,\d+)?"),
}
"""Numbers with their thousands set apart, by their decimal mark."""
_NEARER_TO_THOUSANDS = math.sqrt(1_000)
"""A number this many times 1.004 is nearer to 1004 than to 1.004, on a logarithmic scale."""

_CODE = re.compile(r"-9|-?(9+[6-9]|88+|77+)(\.9+)?")
"""The numbers that surveys use for no answer."""
_LABELLED_CODE = re.compile(r"\[?-([7-9]|[7-9]{2,})[].:]? +[^\W\d].*")
"""A code as Stata prints it with its label: `-9. Refused`."""
_MOST_CODES = 10
_FAR_ABOVE = 5
"""How far above the other numbers a code such as 999 must lie, in multiples of their range. A count
with a long tail may well reach 999."""
_FAR_BELOW = 0.25
"""How far below the other numbers a covariate's only negative value, -9, must lie to be a code, as
a share of their range. It is a code among ages, and may be real among the scores of posts."""

MOST_NUMBERED_CLASSES = 11
"""A rating from 0 to 10 may well be meant as classes. A longer scale seldom is."""


class CellError(ValueError):
    """A cell cannot be read. The message continues the caller's "FILE: COLUMN is 'CELL', "."""

    def __init__(self, cell: str, reason: str) -> None:
        super().__init__(reason)
        self.cell = cell


def plain(cell: str) -> str:
    """The cell without full-width forms, invisible characters and odd spaces."""
    spaced = " ".join(unicodedata.normalize("NFKC", cell).split())
    return "".join(filter(str.isprintable, spaced))


def without_na(cells: Sequence[str], literal: Collection[str] = ()) -> list[str]:
    """A row of a source that has no missing values of its own, with each bare `NA` emptied."""
    return ["" if cell == NA and NA not in literal else cell for cell in cells]


def is_blank(cell: str) -> bool:
    """Whether a label or a prediction is a missing value, or says that one cannot tell."""
    text = cell.lower()
    if text in _MISSING_IN_ANY_CASE:
        return True
    words = re.sub(r"[-_ ]+", " ", text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    return bool(_CANNOT_TELL.fullmatch(words.strip(" .()[]")))


def answers(cells: Collection[str], literal: Collection[str] = ()) -> set[str]:
    """The cells of a column of labels or predictions that are not blank.

    A dash is blank too, unless the column is one of signs, and so is `None` among numbers.
    """
    distinct = set(cells)
    given = {cell for cell in distinct if not is_blank(cell)}
    if "+" not in distinct:
        given = {cell for cell in given if not _DASHES.fullmatch(cell)}
    others = {cell for cell in given if cell.lower() not in _NO_NUMBER}
    if others and all(map(_readings, others)):
        given = others
    return given | distinct.intersection(literal)


def column_values(
    cells: Sequence[str], literal: Collection[str] = (), *, typed: bool = False
) -> Mapping[str, float] | Mapping[str, str]:
    """What each cell of a covariate or a weight stands for. Missing ones are left out.

    The values are all numbers, or all words as they are spelt. A `CellError` names a cell that
    would give a wrong result: a doubtful separator, a code such as -99, or a word among numbers.
    """
    tidy = {cell: plain(cell) for cell in dict.fromkeys(cells)}
    answered = answers(tidy.values(), literal)
    given = [tidy[cell] for cell in cells if tidy[cell] in answered]
    refuse_codes(given, literal, are_labels=False)
    if mostly_numbers(given):
        numbers = read_numbers(dict.fromkeys(given), literal, typed=typed)
        words = [cell for cell in dict.fromkeys(given) if cell not in numbers]
        if not words:
            return {cell: numbers[text] for cell, text in tidy.items() if text in numbers}
        is_a_scale = len(numbers) > MOST_NUMBERED_CLASSES or any(n % 1 for n in numbers.values())
        if is_a_scale and set(words).isdisjoint(literal):
            raise CellError(
                words[0],
                "and most of its other cells are numbers. Correct or empty it. If the column "
                f"holds categories, give --literal {words[0]!r}.",
            )
    return {cell: cell for cell in tidy if cell not in MISSING or cell in literal}


def to_number(cell: str) -> float | None:
    """A finite number with either decimal mark and no marks between thousands, or None."""
    try:
        number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in cell else None


def mostly_numbers(cells: Sequence[str]) -> bool:
    """Whether over half of the cells are numbers, under either decimal mark."""
    numbers = set(filter(_readings, set(cells)))
    return 2 * sum(cell in numbers for cell in cells) > len(cells)


def stores_numbers(path: Path) -> bool:
    """Whether a kind of file has numbers of its own, which were never written with separators."""
    return path.suffix.lower() in (".parquet", ".pq", ".xlsx", ".xlsm", ".json", ".jsonl")


def read_numbers(
    cells: Collection[str], literal: Collection[str] = (), *, typed: bool = False
) -> dict[str, float]:
    """The value of each of a column's cells that is a number.

    `25,000` is 25 or 25000. The column's other cells settle it, if they show which mark is the
    decimal one. If they do not, it is a `CellError`. `typed` says that the source stores numbers
    as numbers, as a data frame does, so that its `1.004` has a decimal point.
    """
    readings = {cell: values for cell in cells if (values := _readings(cell))}
    marks = {mark for values in readings.values() if len(values) == 1 for mark in values}
    doubtful = [cell for cell, values in readings.items() if len(set(values.values())) > 1]
    if len(marks) != 1 and not any(cell in literal for cell in doubtful if "." in cell):
        whole = [abs(values["."]) for cell, values in readings.items() if _is_bare_integer(cell)]
        largest = max(whole, default=0)
        for cell in doubtful:
            small, large = sorted(readings[cell].values(), key=abs)
            # A point is the decimal mark unless the column speaks against it. Whoever writes 900
            # for 900.000 does not write 25.500 for 25.5, and seldom has 1.004 beside 987.
            has_idle_zero = bool(whole) and cell.endswith("0")
            is_out_of_scale = not typed and largest > _NEARER_TO_THOUSANDS * abs(small)
            if "," in cell or has_idle_zero or is_out_of_scale:
                raise _separator_error(cell, small, large)
    mark = marks.pop() if len(marks) == 1 else "."
    return {cell: values.get(mark, max(values.values())) for cell, values in readings.items()}


def refuse_codes(
    cells: Sequence[str],
    literal: Collection[str] = (),
    *,
    are_labels: bool = True,
    are_classes: bool = False,
) -> None:
    """Raise a `CellError` for a number such as -99 that stands apart from a column's other cells.

    It would be taken for a class, or would stretch a scale. `cells` has no blank ones.
    """
    counts = Counter(cells)
    numbers = {cell: max(read.values()) for cell in counts if (read := _readings(cell))}
    values = sorted(set(numbers.values()))
    meant = set(map(to_number, literal))
    repeated = {number for cell, number in numbers.items() if counts[cell] > 1}
    for codes in _suspects(values):
        others = [number for number in values if number not in codes]
        if not others:
            are_codes = len(numbers) < len(counts)  # they are among words
        elif codes[0] > 0:
            is_far = codes[-1] - others[-1] > _FAR_ABOVE * (others[-1] - others[0]) > 0
            are_codes = is_far and not repeated.isdisjoint(codes)
        else:
            gap, spread = others[0] - codes[-1], others[-1] - others[0]
            is_a_scale = are_classes or values == [-number for number in reversed(values)]
            are_lone_codes = others[0] >= 0 and all(map(_is_code, codes))
            if codes == [-9] and not are_labels:
                are_lone_codes &= gap > _FAR_BELOW * spread
            are_codes = are_lone_codes or (gap > spread > 0 and not is_a_scale)
        if are_codes and (unmeant := set(codes) - meant):
            raise _code_error(next(cell for cell, number in numbers.items() if number in unmeant))
    for cell in counts:
        if _LABELLED_CODE.fullmatch(cell) and cell not in literal:
            raise _code_error(cell)


def _suspects(values: Sequence[float]) -> Iterator[list[float]]:
    """The runs at either end of some sorted numbers that may be codes, the longest first."""
    lowest = values[:_MOST_CODES]
    negative = list(takewhile(lambda n: n < 0 and (_is_code(n) or not n % 1), lowest))
    for end in range(len(negative), 0, -1):
        yield negative[:end]
    if highest := list(takewhile(lambda n: n > 0 and _is_code(n), reversed(values))):
        yield highest


def _is_code(number: float) -> bool:
    return bool(_CODE.fullmatch(f"{number:.12g}"))


def _is_bare_integer(cell: str) -> bool:
    return cell.lstrip("-+").isdigit()


def _code_error(cell: str) -> CellError:
    return CellError(
        cell,
        "which is unlike the other values, and looks like a code for a missing value. Empty those "
        f"cells, or give --literal={cell!r} if it is a real value.",
    )


def _separator_error(cell: str, small: float, large: float) -> CellError:
    mark = "comma" if "," in cell else "point"
    remedy = "Save the column without thousands separators, and with a decimal point."
    if mark == "point":
        remedy += f" If it is so already, give --literal={cell}."
    return CellError(
        cell,
        f"which may be {small:g} or {large:.0f}: the {mark} may be a decimal mark or a thousands "
        f"separator. {remedy}",
    )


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
