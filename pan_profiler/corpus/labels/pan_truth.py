"""PAN's own truth: `id:::label` lines, 2013's file names and JSON Lines, and whose it is."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from pan_profiler._util.messages import inform, joined, some, warn
from pan_profiler.cells import is_blank, plain, to_number
from pan_profiler.corpus import folders, json_lines
from pan_profiler.corpus.base import Row, Sheet
from pan_profiler.corpus.labels.columns import listed_label
from pan_profiler.corpus.labels.truth import Truth, TruthFile, observed, usual_width
from pan_profiler.data import UNDETERMINED, Label, Trait
from pan_profiler.errors import InputError
from pan_profiler.pan.editions import (
    JSON_LINES_ROWS,
    ROWS,
    Edition,
    EditionKey,
    JsonLines,
    shared_classes,
    subtasks_of,
)
from pan_profiler.pan.json_lines import read_by_id
from pan_profiler.pan.xml_files import author_id
from pan_profiler.traits import AGE_GROUP

_SAMPLE_ROWS = 500
_LEAST_SHARE = 0.5
"""Of a field's cells that must be an edition's labels. The rest are then reported as mistakes."""

_Task = tuple[Edition, JsonLines]


def in_file_names(folder: Path) -> Sheet | None:
    """2013's training files are named `<id>_<lang>_<age>_<gender>.xml`."""
    rows = [
        Row(number, author_id(name), name[:-4].split("_")[:1:-1])
        for number, name in enumerate(folders.listing(folder)[0], 1)
        if folders.is_xml(name) and author_id(name) != name[:-4]
    ]
    rows = [row for row in rows if not all(map(is_blank, row.cells))]
    return Sheet(folder, rows) if rows else None


def recognise(
    sheets: Sequence[Sheet], key: EditionKey | None, hints: Callable[[], Collection[str]]
) -> Edition | None:
    """The subtask of `key`, or else the edition whose classes explain most cells, if any does."""
    sampled = (
        row for sheet in sheets for row in sheet.rows[:: 1 + len(sheet.rows) // _SAMPLE_ROWS]
    )
    rows = [list(map(plain, row.cells)) for row in sampled]
    if key is not None:
        labels = {cell for cells in rows for cell in cells}
        return max(subtasks_of(key), key=lambda edition: shared_classes(edition, labels))
    if any(sheet.names is not None for sheet in sheets):
        return None
    width = usual_width(sheets[0])
    rows = [cells for cells in rows if len(cells) == width]
    fits = [(_fit(e, rows), e) for e in ROWS if len(e.traits) == width and not e.json_lines]
    best = max((fit for fit, _ in fits), default=0)
    tied = [edition for fit, edition in fits if fit == best > 0]
    # PAN's archives unpack to folders such as `pan20-author-profiling-training`.
    years = re.findall(
        r"\bpan[-_ ]?(?:20)?(\d\d)(?!\d)", "/".join(sheets[0].path.absolute().parts[-3:]).lower()
    )
    tied = [edition for edition in tied if years and edition.key == 2000 + int(years[-1])] or tied
    if len(tied) <= 1:
        return next(iter(tied), None)
    shown = set(hints())
    # Of equals, `max` keeps the first, which is the earliest.
    chosen = max(tied, key=lambda edition: (not shown.isdisjoint(edition.hints), edition.official))
    keys = joined((str(edition.key) for edition in tied), "or")
    inform(
        f"{sheets[0].path.name} could be from PAN {keys}. It is read as {chosen.key}'s, unless you "
        "give --edition."
    )
    return chosen


def _fit(edition: Edition, rows: Sequence[Sequence[str]]) -> float:
    shares = []
    for column, trait in enumerate(edition.traits):
        known = [row[column] for row in rows if not is_blank(row[column])]
        listed = [listed_label(cell, trait) is not None for cell in known]
        # A field that is always XX-XX is an age, in a language that has no age task.
        shares.append(sum(listed) / len(listed) if listed else float(trait.name == AGE_GROUP))
    if edition.open_classes:
        shares[-1] = max(shares[-1], _LEAST_SHARE)
    return sum(shares) if min(shares) >= _LEAST_SHARE else 0


def json_files(path: Path, key: EditionKey | None, encoding: str) -> list[Path]:
    """The JSON Lines truths that `path` is or holds, with a training set's first."""
    names = dict.fromkeys(name for _, layout in JSON_LINES_ROWS for name in layout.files.values())
    files = folders.named(path, names) if path.is_dir() else [path]
    return [file for file in files if _tasks(file, key, encoding)]


def json_file_beside(source: Path, key: EditionKey) -> Path | None:
    """The truth that goes with an edition's input file, if it is there."""
    files = next(layout.files for edition, layout in JSON_LINES_ROWS if edition.key == key)
    names = [files[name]] if (name := source.name.lower()) in files else files.values()
    return next(iter(folders.named(source.parent, names)), None)


def read_json(path: Path, key: EditionKey | None, encoding: str) -> Truth:
    """The labels, letter for letter as the evaluators take them, and the edition that they fit."""
    tasks = _tasks(path, key, encoding) or [task for task in JSON_LINES_ROWS if task[0].key == key]
    by_id, mistyped = read_by_id(path, tasks[0][1], encoding)
    edition, layout = _best_task(tasks, [record for _, record in by_id.values()], path)
    labels = {
        id_: {
            trait.name: _json_label(record[trait.name], trait, f"{path}, line {line}")
            for trait in edition.traits
            if record.get(trait.name) not in (None, "")
        }
        for id_, (line, record) in by_id.items()
    }
    # A number gets the range that the truth has, whatever the task's was.
    listed = {trait.name: trait.classes for trait in edition.traits}
    if not (traits := observed(map(Trait, listed), labels.values())):
        raise InputError(f"{path} holds no labels of {edition.name}: {', '.join(listed)}.")
    if mistyped:
        due = "integers" if layout.id_type is int else "strings"
        warn(f"{path} has ids that are not {due}, as the task's are: {some(mistyped)}.")
    for trait in traits:
        if unlisted := set(trait.classes) - set(listed[trait.name]):
            warn(
                f"{path} has classes of {trait.name} that {edition.name} has not, and each "
                f"spelling is a class: {some(unlisted)}."
            )
    lines = {id_: line for id_, (line, _) in by_id.items()}
    return Truth({UNDETERMINED: TruthFile(path, tuple(traits), labels, lines)}, edition)


def _tasks(path: Path, key: EditionKey | None, encoding: str) -> list[_Task]:
    """The tasks whose truth the file may be. Any other table of JSON is the user's own."""
    records = json_lines.first_records(path, encoding)

    def fits(edition: Edition, layout: JsonLines, record: json_lines.Record) -> bool:
        traits, fields = {trait.name for trait in edition.traits}, record.keys() - {layout.id_field}
        if layout.id_field not in record or key not in (None, edition.key) or not fields & traits:
            return False
        is_named = path.name.lower() in layout.files.values()
        return key is not None or traits <= fields or (is_named and fields <= traits)

    if not records and path.is_file():  # It has a truth's name, so reading it should say why not.
        return [task for task in JSON_LINES_ROWS if path.name.lower() in task[1].files.values()]
    return [task for task in JSON_LINES_ROWS if any(fits(*task, record) for record in records)]


def _best_task(tasks: Sequence[_Task], records: Sequence[json_lines.Record], path: Path) -> _Task:
    """The task whose input lies beside the truth, or else the smallest that explains the most."""
    fields = {name for record in records for name in record}
    values = {value for record in records for value in record.values() if isinstance(value, str)}

    def fit(task: _Task) -> tuple[int, ...]:
        edition, layout = task
        return (
            bool(folders.named(path.parent, layout.files)),
            sum(trait.name in fields for trait in edition.traits),
            shared_classes(edition, values),
            -len(edition.traits),
        )

    return max(tasks, key=fit)


def _json_label(value: Any, trait: Trait, where: str) -> Label:
    if not trait.numeric and isinstance(value, str):
        return value
    if trait.numeric and (number := to_number(str(value))) is not None and number.is_integer():
        return number
    due = "a whole number" if trait.numeric else "a string"
    raise InputError(f"{where}: {trait.name} is {value!r}, not {due}.")
