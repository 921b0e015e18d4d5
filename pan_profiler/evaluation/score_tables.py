"""`crossval --scores`: out-of-fold predictions, as tables that `evaluate` and `compare` read."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pan_profiler._util.scratch import scratch_folder
from pan_profiler.errors import UsageError
from pan_profiler.evaluation.crossval import OutOfFold
from pan_profiler.predict import destination
from pan_profiler.predict.score_table import ScoreTable


def table_paths(path: Path, systems: Iterable[str], inputs: Iterable[Path]) -> dict[str, Path]:
    """Each system's table: `path` for the first, and a name beside it for each of the others.

    A table has an author once, so systems cannot share one. No table may replace an input.
    """
    first, *others = systems
    paths = {first: path}
    for place, system in enumerate(others, 2):
        name = re.sub(r"[^\w=+.-]+", "_", system)
        candidate = path.with_stem(f"{path.stem}.{name}")
        is_taken = str(candidate).lower() in (str(taken).lower() for taken in paths.values())
        paths[system] = path.with_stem(f"{path.stem}.{name}.{place}") if is_taken else candidate
    for source in inputs:
        for table in paths.values():
            destination.check_request(source, None, table)
        if path.resolve().parent == source.resolve():
            raise UsageError(
                f"--scores {path} could be read as part of the corpus. Put it outside {source}."
            )
    return paths


def write_tables(out_of_fold: OutOfFold, paths: Mapping[str, Path]) -> None:
    """Write each system's predictions, in the order of language and id."""
    with scratch_folder() as scratch:
        for system, path in paths.items():
            languages = out_of_fold[system].values()
            table = ScoreTable.for_traits(trait for one in languages for trait in one.traits)
            predictions = [prediction for one in languages for prediction in one.predictions]
            predictions.sort(key=lambda prediction: (prediction.lang, prediction.id))
            path.parent.mkdir(parents=True, exist_ok=True)
            table.write(map(table.row, predictions), path, scratch)
