"""Read runs and their truth together, since each shows how the other is meant.

A run is in one of PAN's forms, or is a score table.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from pan_profiler.cells import to_number
from pan_profiler.corpus import archives, folders
from pan_profiler.corpus.labels import Truth, json_truths, read_truth
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError
from pan_profiler.evaluation.measures import INTERVAL_ENDS
from pan_profiler.pan.editions import Edition, edition_of
from pan_profiler.pan.runs import Attributes, Run, read_pan_run
from pan_profiler.predict import score_table
from pan_profiler.traits import AGE, trait_name


def read_run(path: Path, edition: Edition | None = None) -> Run:
    """The run at `path`. Of a folder with a file for each subtask, `edition`'s is read."""
    folders.require(path)
    if run := read_pan_run(folders.unwrap(path), edition):
        return run
    run = Run(path, is_table=True)
    rows = enumerate(map(_with_trait_names, score_table.read_labels(path)), 1)
    run.fill((row.get("lang", ""), f"{path}, row {n},", row) for n, row in rows if "id" in row)
    return run


def _with_trait_names(row: Attributes) -> Attributes:
    return {_column_name(name): text for name, text in row.items()}


@lru_cache(maxsize=1024)
def _column_name(name: str) -> str:
    """A trait's name is spelt as it is when a truth is read, so that the two match."""
    trait, colon, rest = name.partition(":")
    return name if trait.isascii() else trait_name(trait) + colon + rest


def read_runs_and_truth(
    paths: Sequence[Path], truth_path: Path, options: ReadOptions, columns: Sequence[str] = ()
) -> tuple[list[Run], Truth]:
    """The runs at `paths`, and as much of the truth as they predict, with its `columns`."""
    folders.require(truth_path)
    with archives.unpacked(truth_path) as place:
        if truths := json_truths(place, options)[::-1]:
            # Of a training and a test set's truth in one folder, the run's ids show which is meant.
            runs = [read_run(path, truths[0].edition) for path in paths]
            ids = {attributes["id"] for attributes in runs[0].all_attributes()}
            return runs, max(truths, key=lambda truth: len(ids.intersection(truth.ids)))
        runs = [read_run(path, edition_of(options.edition)) for path in paths]
        specs = _predicted_traits(runs)
        truth = read_truth(place, options, runs[0].hints, specs, columns)
        if not any(file.traits for file in truth.files.values()):
            others = {name for file in truth.files.values() for name in file.unread}
            try:  # The run is then wrong throughout, if the table is one of labels at all.
                truth = read_truth(place, options, runs[0].hints, (), columns)
            except InputError as error:
                raise InputError(
                    f"{truth_path} has no labels for what {paths[0]} predicts: "
                    f"{', '.join(specs)}. Its other columns are {', '.join(sorted(others))}."
                ) from error
        return runs, truth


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
    if suffixes.difference(INTERVAL_ENDS):
        return ":class" if numbers and 2 * len(numbers) > len(texts) else ""
    if 2 * len(numbers) <= len(texts):
        return ""
    return ":number" if suffixes or name == AGE or any(n % 1 for n in numbers) else ""
