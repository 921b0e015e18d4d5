"""Read runs and their truth together, since each shows how the other is meant."""

from collections.abc import Sequence
from pathlib import Path

from pan_profiler.corpus import archives, folders
from pan_profiler.corpus.editions import edition_of
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.pan import files as pan
from pan_profiler.corpus.trait_specs import AGE, trait_name
from pan_profiler.corpus.truth import json_truth
from pan_profiler.corpus.truth.cells import to_number
from pan_profiler.corpus.truth.finding import Truth, read_truth
from pan_profiler.errors import InputError
from pan_profiler.output.runs import Run, read_run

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
