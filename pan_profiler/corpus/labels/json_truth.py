"""The truth of an edition whose files are JSON Lines."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pan_profiler._util.messages import some
from pan_profiler.corpus import folders, json_records
from pan_profiler.corpus.json_records import Record
from pan_profiler.corpus.labels.cells import to_number
from pan_profiler.corpus.labels.truth_file import TruthFile, observed
from pan_profiler.corpus.pan.editions import (
    JSON_LINES_ROWS,
    Edition,
    EditionKey,
    JsonLines,
    shared_classes,
)
from pan_profiler.data import Label, Trait
from pan_profiler.errors import InputError

logger = logging.getLogger(__name__)

_NAMES = tuple(dict.fromkeys(n for _, layout in JSON_LINES_ROWS for n in layout.files.values()))


def truth_files(path: Path, key: EditionKey | None, encoding: str) -> list[Path]:
    """The editions' truth files that `path` is or holds, with a training set's first."""
    files = [path]
    if path.is_dir():
        by_name = {name.lower(): path / name for name in folders.listing(path)[0]}
        files = [by_name[name] for name in _NAMES if name in by_name]
    return [file for file in files if _candidates(file, key, encoding)]


def truth_beside(source: Path, key: EditionKey) -> Path | None:
    """The truth that goes with an edition's input file, if it is there."""
    files = next(layout.files for edition, layout in JSON_LINES_ROWS if edition.key == key)
    names = [files[name]] if (name := source.name.lower()) in files else files.values()
    by_name = {name.lower(): source.parent / name for name in folders.listing(source.parent)[0]}
    return next((by_name[name] for name in names if name in by_name), None)


def read_json_truth(path: Path, key: EditionKey | None, encoding: str) -> tuple[TruthFile, Edition]:
    """The labels, letter for letter as the evaluators take them, and the edition that they fit."""
    rows = _candidates(path, key, encoding) or [r for r in JSON_LINES_ROWS if r[0].key == key]
    by_id, mistyped = json_records.read_by_id(path, rows[0][1], encoding)
    records = [record for _, record in by_id.values.values()]
    edition, layout = _best_fit(rows, records, path)
    labels = {
        id_: {
            trait.name: _label(record[trait.name], trait, f"{path}, line {line}")
            for trait in edition.traits
            if record.get(trait.name) not in (None, "")
        }
        for id_, (line, record) in by_id.values.items()
    }
    ranged = (_with_range(labels, trait) for trait in edition.traits)
    if not (traits := observed(ranged, labels.values())):
        names = ", ".join(trait.name for trait in edition.traits)
        raise InputError(f"{path} holds no labels of {edition.name}: {names}.")

    notes = by_id.notes(path)
    if mistyped:
        due = "integers" if layout.id_type is int else "strings"
        notes.append(f"{path} has ids that are not {due}, as the task's are: {some(mistyped)}.")
    listed = {trait.name: trait.classes for trait in edition.traits}
    for trait in traits:
        if unlisted := set(trait.classes) - set(listed[trait.name]):
            notes.append(
                f"{path} has classes of {trait.name} that {edition.name} has not, and each "
                f"spelling is a class: {some(unlisted)}."
            )
    for note in notes:
        logger.warning("%s", note)
    lines = {id_: line for id_, (line, _) in by_id.values.items()}
    return TruthFile(path, tuple(traits), labels, lines), edition


def _candidates(
    path: Path, key: EditionKey | None, encoding: str
) -> list[tuple[Edition, JsonLines]]:
    """The rows whose truth the file may be. Any other table of JSON is the user's own."""
    records = json_records.sample(path, encoding)

    def fits(edition: Edition, layout: JsonLines, record: Record) -> bool:
        traits, fields = {trait.name for trait in edition.traits}, record.keys() - {layout.id_field}
        if layout.id_field not in record or key not in (None, edition.key) or not fields & traits:
            return False
        is_named = path.name.lower() in layout.files.values()
        return key is not None or traits <= fields or (is_named and fields <= traits)

    if not records and path.is_file():  # It has a truth's name, so reading it should say why not.
        return [row for row in JSON_LINES_ROWS if path.name.lower() in row[1].files.values()]
    return [row for row in JSON_LINES_ROWS if any(fits(*row, record) for record in records)]


def _best_fit(
    rows: Sequence[tuple[Edition, JsonLines]], records: Sequence[Record], path: Path
) -> tuple[Edition, JsonLines]:
    """The row whose input lies beside the truth, or else the smallest that explains the most."""
    beside = {name.lower() for name in folders.listing(path.parent)[0]}
    fields = {name for record in records for name in record}
    values = {value for record in records for value in record.values() if isinstance(value, str)}

    def fit(row: tuple[Edition, JsonLines]) -> tuple[int, ...]:
        edition, layout = row
        return (
            not beside.isdisjoint(layout.files),
            sum(trait.name in fields for trait in edition.traits),
            shared_classes(edition, values),
            -len(edition.traits),
        )

    return max(rows, key=fit)


def _label(value: Any, trait: Trait, where: str) -> Label:
    if not trait.numeric and isinstance(value, str):
        return value
    if trait.numeric and (number := to_number(str(value))) is not None and number.is_integer():
        return number
    due = "a whole number" if trait.numeric else "a string"
    raise InputError(f"{where}: {trait.name} is {value!r}, not {due}.")


def _with_range(labels: Mapping[str, Mapping[str, Label]], trait: Trait) -> Trait:
    """A number is predicted within the range that the truth has, whatever the task's was."""
    if not trait.numeric:
        return trait
    numbers = [float(author[trait.name]) for author in labels.values() if trait.name in author]
    return Trait(trait.name, range=(min(numbers, default=0.0), max(numbers, default=0.0)))
