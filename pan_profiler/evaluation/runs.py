"""Read a run back: a folder of prediction files, an edition's one file, or a score table.

Read runs and their truth together, since each shows how the other is meant.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from pan_profiler._util.messages import some
from pan_profiler.corpus import archives, folders, json_records
from pan_profiler.corpus.labels import json_truth
from pan_profiler.corpus.labels.cells import to_number
from pan_profiler.corpus.labels.finding import Truth, read_truth
from pan_profiler.corpus.labels.trait_specs import AGE, trait_name
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.pan import files as pan
from pan_profiler.corpus.pan import safe_xml
from pan_profiler.corpus.pan.editions import JSON_LINES_ROWS, Edition, JsonLines, edition_of
from pan_profiler.data import UNDETERMINED
from pan_profiler.errors import InputError
from pan_profiler.predict import score_table

Attributes = dict[str, str]


@dataclass
class Run:
    """Someone's predictions, as text."""

    path: Path
    predictions: dict[str, dict[str, Attributes]] = field(default_factory=dict)
    """By language, then by id."""
    nested: bool = False
    is_table: bool = False
    strays: list[str] = field(default_factory=list)
    """What lies among the predictions and is none, with the reason."""
    file: Path | None = None
    """The JSON Lines file that it was read from, if it is in an edition's one file."""
    warnings: list[str] = field(default_factory=list)
    rejections: list[str] = field(default_factory=list)
    """What in that file the official evaluator would crash on."""

    @property
    def hints(self) -> set[str]:
        """Its languages and genres, which help to recognise the edition."""
        firsts = (next(iter(by_id.values())) for by_id in self.predictions.values())
        return {*self.predictions, *(first.get("type", "").lower() for first in firsts)}

    def all_attributes(self) -> Iterator[Attributes]:
        """Each prediction, of any language."""
        return (attributes for by_id in self.predictions.values() for attributes in by_id.values())


def read_run(path: Path, edition: Edition | None = None) -> Run:
    """The run at `path`. Of a folder with a file for each subtask, `edition`'s is read."""
    folders.require(path)
    path = folders.unwrap(path) if path.is_dir() else path
    if json_run := _json_run(path, edition):
        return _read_json(path, *json_run)
    entries: Iterable[tuple[str, str, Attributes]]
    if path.is_dir():
        run = Run(path)
        subfolders = folders.language_folders(path)
        run.nested = bool(subfolders) and not any(map(folders.is_xml, folders.listing(path)[0]))
        places = subfolders.items() if run.nested else [("", path)]
        entries = (entry for lang, folder in places for entry in _files(folder, lang, run.strays))
    else:
        run = Run(path, is_table=True)
        rows = enumerate(map(_with_trait_names, score_table.read_labels(path)), 1)
        entries = ((r.get("lang", ""), f"{path}, row {n},", r) for n, r in rows if "id" in r)

    sources: dict[tuple[str, str], str] = {}
    for declared, source, attributes in entries:
        lang, id_ = declared.strip().lower() or UNDETERMINED, attributes["id"]
        if sources.setdefault((lang, id_), source) != source:
            raise InputError(f"{sources[lang, id_]} and {source} both predict {id_!r}. Remove one.")
        run.predictions.setdefault(lang, {})[id_] = attributes
    if run.predictions:
        return run
    if edition and edition.run_file and path.is_dir():
        raise InputError(f"{path} holds no {edition.run_file}, which is a run of {edition.name}.")
    raise InputError(" ".join([f"{path} holds no predictions.", *run.strays[:1]]))


def _files(folder: Path, lang: str, strays: list[str]) -> Iterator[tuple[str, str, Attributes]]:
    for path in sorted(folder.iterdir()):
        try:
            if path.name.startswith(".") or not path.is_file():
                raise InputError(f"{path} is no prediction.")
            root = safe_xml.parse(path)
            if root.get("id") is None or len(root):
                raise InputError(f"{path} is no prediction: an empty <author> with an id.")
        except InputError as error:
            strays.append(str(error))
        else:
            attributes = {str(name): str(value) for name, value in root.items()}
            yield lang or attributes.get("lang", ""), str(path), attributes


def _with_trait_names(row: Attributes) -> Attributes:
    return {_column_name(name): text for name, text in row.items()}


@lru_cache(maxsize=1024)
def _column_name(name: str) -> str:
    """A model of format 1 may write `nº_hijos`, which a truth file now calls `no_hijos`."""
    trait, colon, rest = name.partition(":")
    return name if trait.isascii() else trait_name(trait) + colon + rest


def _json_run(path: Path, edition: Edition | None) -> tuple[Path, Edition, JsonLines] | None:
    """The edition's run file that `path` is or holds, and its row."""
    due = [row for row in JSON_LINES_ROWS if row[0] == edition]
    if path.is_file():
        rows = due or [row for row in JSON_LINES_ROWS if row[1].run == path.name.lower()]
        is_json = path.suffix.lower() in json_records.SUFFIXES
        is_score_table = any("lang" in record for record in json_records.sample(path))
        is_named = any(layout.run == path.name.lower() for _, layout in rows)
        return (path, *rows[0]) if rows and is_json and (is_named or not is_score_table) else None
    names = {name.lower(): name for name in folders.listing(path)[0]}
    if not due and (any(map(folders.is_xml, names)) or folders.language_folders(path)):
        return None
    present = {row[1].run: row for row in due or JSON_LINES_ROWS[::-1] if row[1].run in names}
    if len(present) > 1:
        raise InputError(f"{path} holds the runs {', '.join(sorted(present))}. Give one of them.")
    return next(((path / names[name], *row) for name, row in present.items()), None)


def _read_json(path: Path, file: Path, edition: Edition, layout: JsonLines) -> Run:
    by_id, mistyped = json_records.read_by_id(file, layout)
    if not by_id.values:
        raise InputError(f"{file} holds no predictions.")
    predictions = {
        id_: {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in record.items()
            if value is not None and name not in (layout.id_field, layout.probability_field)
        }
        | {"id": id_}
        for id_, (_, record) in by_id.values.items()
    }
    run = Run(path, {edition.languages[0]: predictions}, file=file, warnings=by_id.notes(file))
    if mistyped:
        given, due = ("strings", "integers") if layout.id_type is int else ("numbers", "strings")
        run.rejections.append(
            f"{file} has ids that are {given}, where {due} are due: {some(mistyped)}. They are "
            "matched here; the official evaluator would crash on them."
        )
    return run


_INTERVAL_ENDS = ("low", "high")


def read_runs_and_truth(
    paths: Sequence[Path], truth_path: Path, options: ReadOptions
) -> tuple[list[Run], Truth]:
    """The runs at `paths`, and as much of the truth as they predict."""
    folders.require(truth_path)
    with archives.unpacked(truth_path) as place:
        place = folders.unwrap(place) if place.is_dir() else place
        if files := json_truth.truth_files(place, options.edition, options.encoding):
            return _with_json_truth(paths, files, options)
        runs = [read_run(path, edition_of(options.edition)) for path in paths]
        hints = _hints(place, runs[0], options)
        specs = _predicted_traits(runs)
        truth = read_truth(place, options, hints, specs)
        if not any(file.traits for file in truth.files.values()):
            columns = {name for file in truth.files.values() for name in file.unread}
            try:  # The run is then wrong throughout, if the table is one of labels at all.
                truth = read_truth(place, options, hints)
            except InputError as error:
                raise InputError(
                    f"{truth_path} has no labels for what {paths[0]} predicts: "
                    f"{', '.join(specs)}. Its other columns are {', '.join(sorted(columns))}."
                ) from error
        return runs, truth


def _with_json_truth(
    paths: Sequence[Path], files: Sequence[Path], options: ReadOptions
) -> tuple[list[Run], Truth]:
    """Of a training and a test set's truth in one folder, the run's ids show which is meant."""
    truths = [read_truth(file, options) for file in reversed(files)]
    runs = [read_run(path, truths[0].edition) for path in paths]
    ids = {attributes["id"] for attributes in runs[0].all_attributes()}
    return runs, max(
        truths,
        key=lambda truth: sum(len(ids & file.labels.keys()) for file in truth.files.values()),
    )


def _hints(truth_path: Path, run: Run, options: ReadOptions) -> set[str]:
    """The authors' files beside the truth show its edition. Failing that, the run does."""
    try:
        corpus = pan.open_pan(truth_path if truth_path.is_dir() else truth_path.parent, options)
    except InputError:
        corpus = None
    return set(corpus.edition_hints()) if corpus else run.hints


def _predicted_traits(runs: Sequence[Run]) -> list[str]:
    """The runs' traits in the form of `--trait`, each with its kind where the runs show it."""
    values: dict[str, set[str]] = {}
    suffixes: dict[str, set[str]] = {}
    for attributes in (attributes for run in runs for attributes in run.all_attributes()):
        for column, text in attributes.items():
            name, colon, suffix = column.partition(":")
            if colon:
                suffixes.setdefault(name, set()).add(suffix)
            elif name != "id":
                values.setdefault(name, set()).add(text)
    return [
        name + _kind(name, texts, suffixes.get(name, set()))
        for name, texts in values.items()
        if name != "lang" and trait_name(name) == name
    ]


def _kind(name: str, texts: set[str], suffixes: set[str]) -> str:
    """A table has a column for each class. Elsewhere, fractions or years show a number."""
    numbers = [number for number in map(to_number, texts) if number is not None]
    if suffixes.difference(_INTERVAL_ENDS):
        return ":class" if numbers and 2 * len(numbers) > len(texts) else ""
    if 2 * len(numbers) <= len(texts):
        return ""
    return ":number" if suffixes or name == AGE or any(n % 1 for n in numbers) else ""
