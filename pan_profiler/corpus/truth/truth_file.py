"""One file of labels: PAN's `id:::label:::label` lines, or a table with a header."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.sheet import Row, Sheet
from pan_profiler.corpus.tables import delimited
from pan_profiler.data import Label, Trait
from pan_profiler.errors import InputError

SEPARATOR = ":::"

_UNKNOWN = re.compile(r"|xx+(-xx)?|#?n/a|nan|null")
_SPELLINGS = {"gender": {"f": "female", "m": "male"}}
_AGE_GROUPS = ("xx-17", "18-24", "25-34", "35-49", "50-64", "65-xx")  # HURA, Table 1
_AGE_EDGES = (18, 25, 35, 50, 65)
_OLDEST = 125
_RESERVED = ("id", "lang", "xmlns")


@dataclass(frozen=True)
class TruthFile:
    path: Path
    traits: tuple[Trait, ...]
    """Those that some author has a label for, with the classes that occur."""
    labels: dict[str, dict[str, Label]]
    lines: dict[str, int]


def read_sheet(path: Path, options: ReadOptions) -> Sheet:
    lines = list(delimited.lines(path, options.encoding))
    if any(SEPARATOR in line for line in lines[:5]) or not any(map(str.strip, lines)):
        sheet = _pan_sheet(path, lines)
    else:
        sheet = _table_sheet(path, lines, options)
    if not sheet.rows:
        raise InputError(f"{path} holds no labels.")
    return sheet


def interpret(sheet: Sheet, declared: Sequence[Trait] | None, open_last: bool = False) -> TruthFile:
    """Read the cells as labels of an edition's `declared` traits, or of those that they suggest."""
    if declared is None:
        sheet, declared = _suggested_traits(sheet)
    labels: dict[str, dict[str, Label]] = {}
    lines: dict[str, int] = {}
    for row in sheet.rows:
        where = f"{sheet.path}, line {row.line}"
        if len(row.cells) != len(declared):
            names = SEPARATOR.join(["id", *(trait.name for trait in declared)])
            raise InputError(f"{where} has {len(row.cells) + 1} fields, where {names} is due.")
        found = {
            trait.name: _label(cell, trait, open_last and trait is declared[-1], where)
            for trait, cell in zip(declared, row.cells, strict=True)
            if not is_unknown(cell)
        }
        if labels.setdefault(row.id, found) != found:
            raise InputError(
                f"{where} gives {row.id} other labels than line {lines[row.id]} does. Keep one."
            )
        lines.setdefault(row.id, row.line)
    traits = tuple(observed(declared, labels.values()))
    if not traits:
        raise InputError(f"{sheet.path} holds no labels.")
    return TruthFile(sheet.path, traits, labels, lines)


def observed(traits: Iterable[Trait], labels: Iterable[dict[str, Label]]) -> list[Trait]:
    """The traits that `labels` has a value for, each with the classes that occur there."""
    labels, found = list(labels), []
    for trait in traits:
        if values := {str(own[trait.name]) for own in labels if trait.name in own}:
            found.append(trait if trait.numeric else Trait(trait.name, tuple(sorted(values))))
    return found


def trait_name(header: str) -> str:
    """A name that can stand as an XML attribute."""
    name = re.sub(r"[\W_]+", "_", header.strip().lower()).strip("_")
    return f"_{name}" if name[:1].isdigit() else name


def is_unknown(cell: str) -> bool:
    """`NA` in capitals is how R writes a missing value. As a class, spell it otherwise."""
    return cell == "NA" or bool(_UNKNOWN.fullmatch(cell.lower()))


def listed_label(cell: str, trait: Trait) -> Label | None:
    """The cell's value, if it is one of the trait's classes or lies in its range."""
    if trait.range:
        number = to_number(cell)
        return number if number is not None and trait.range[0] <= number <= trait.range[1] else None
    spelling = _spelling(cell, trait)
    return next((name for name in trait.classes if name.lower() == spelling), None)


def to_number(cell: str) -> float | None:
    try:
        number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in cell else None


def _plain(cell: str) -> str:
    """Without full-width forms, invisible characters and odd spaces."""
    spaced = " ".join(unicodedata.normalize("NFKC", cell).split())
    return "".join(filter(str.isprintable, spaced))


def _spelling(cell: str, trait: Trait) -> str:
    text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell.lower())
    text = re.sub(r"^([^.]+)\.$", r"\1", text)  # a full stop typed after the label
    return _SPELLINGS.get(trait.name, {}).get(text, text)


def _label(cell: str, trait: Trait, is_open: bool, where: str) -> Label:
    if (label := listed_label(cell, trait)) is not None:
        return label
    if trait.range:
        low, high = trait.range
        raise InputError(f"{where}: {trait.name} is {cell!r}, not a number from {low} to {high}.")
    if trait.classes and not is_open:
        raise InputError(
            f"{where}: {trait.name} is {cell!r}, not one of {', '.join(trait.classes)}. "
            "Correct it, "
            "or put labels of your own in truth.csv, under a header."
        )
    return _spelling(cell, trait)


def _pan_sheet(path: Path, lines: Sequence[str]) -> Sheet:
    split = ([cell.strip() for cell in line.split(SEPARATOR)] for line in lines)
    return Sheet(
        path,
        [Row(n, row[0], [*map(_plain, row[1:])]) for n, row in enumerate(split, 1) if any(row)],
    )


def _table_sheet(path: Path, lines: Sequence[str], options: ReadOptions) -> Sheet:
    user_names = [*filter(None, [options.user_column]), *delimited.USER_NAMES]
    dialect = delimited.with_header(
        lines[:200], lambda row: delimited.find_column(row, user_names) is not None
    )
    rows = [(n, [cell.strip() for cell in row]) for n, row in enumerate(dialect.rows(lines), 1)]
    rows = [(n, row) for n, row in rows if any(row)]
    wide = [
        i for i, (_, row) in enumerate(rows[: delimited.TITLE_LINES]) if delimited.filled(row) > 1
    ]
    if not wide:
        raise InputError(
            f"{path}, line 1, is neither id{SEPARATOR}label nor a header with a column for the "
            "user "
            "and one for each trait."
        )
    named = [i for i in wide if delimited.find_column(rows[i][1], user_names) is not None]
    at = (named or wide)[0]
    number, header = rows[at]
    columns = [i for i, name in enumerate(header) if name]
    user = delimited.find_column(header, user_names) if named else columns[0]
    assert user is not None
    columns.remove(user)

    body = []
    for line, row in rows[at + 1 :]:
        if row == header:
            continue
        cells = row + [""] * (len(header) - len(row))
        if any(row[len(header) :]):
            raise InputError(f"{path}, line {line}, has more cells than the header, line {number}.")
        if not cells[user]:
            raise InputError(f"{path}, line {line}, has nothing in the column {header[user]!r}.")
        if any(labels := [_plain(cells[i]) for i in columns]):
            body.append(Row(line, cells[user], labels))
    if not named and any(header[i] == r.cells[k] for r in body for k, i in enumerate(columns)):
        raise InputError(f"{path} has no header. Add one: the user's column, then each trait's.")
    names = [trait_name(header[i]) for i in columns]
    for column, name in zip(columns, names, strict=True):
        if not name or name in _RESERVED or names.count(name) > 1:
            raise InputError(
                f"{path}, line {number}: {header[column]!r} cannot name a trait, or names one "
                "twice. Rename or remove the column."
            )
    return Sheet(path, body, names)


def _suggested_traits(sheet: Sheet) -> tuple[Sheet, list[Trait]]:
    """A column is numeric if it has fractions, and ages in years become groups."""
    names = sheet.names or [f"trait_{i + 1}" for i in range(usual_width(sheet))]
    traits = []
    for column, name in enumerate(names):
        cells = [c for r in sheet.rows for c in r.cells[column : column + 1] if not is_unknown(c)]
        numbers = [number for cell in cells if (number := to_number(cell)) is not None]
        mostly_numbers = 2 * len(numbers) > len(cells)
        if name == "age" and mostly_numbers and "age_group" not in names:
            rows = [_with_age_group(sheet.path, row, column) for row in sheet.rows]
            sheet = Sheet(sheet.path, rows, names)
            traits.append(Trait("age_group"))
        elif mostly_numbers and any(number % 1 for number in numbers):
            traits.append(Trait(name, range=(min(numbers), max(numbers))))
        else:
            traits.append(Trait(name))
    return sheet, traits


def usual_width(sheet: Sheet) -> int:
    return mode(len(row.cells) for row in sheet.rows)


def _with_age_group(path: Path, row: Row, column: int) -> Row:
    cells = list(row.cells)
    if not is_unknown(cells[column]):
        years = to_number(cells[column])
        if years is None or not 0 <= years <= _OLDEST:
            raise InputError(
                f"{path}, line {row.line}: {cells[column]!r} is no age in years. Leave it empty if "
                "it is unknown."
            )
        cells[column] = _AGE_GROUPS[bisect_right(_AGE_EDGES, years)]
    return Row(row.line, row.id, cells)
