"""Cross-validate methods."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from pan_profiler._util.cache import default_cache
from pan_profiler._util.messages import inform
from pan_profiler._util.runtime import check_device
from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_files, as_names, as_path
from pan_profiler.api.evaluation import fields_as_json
from pan_profiler.api.results import IllustratedResult, command
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Prediction
from pan_profiler.errors import UsageError
from pan_profiler.evaluation.crossval import Experiment, cross_validate, opened
from pan_profiler.evaluation.design import Design, systems
from pan_profiler.methods import DEFAULT_METHOD
from pan_profiler.predict import destination
from pan_profiler.predict.score_table import ScoreTable
from pan_profiler.reports import crossval as reports
from pan_profiler.reports.document import Block, Signature
from pan_profiler.training.recipe import Resources

if TYPE_CHECKING:
    from pandas import DataFrame


class CrossValidation(Experiment, IllustratedResult):
    """Methods' scores on the same folds. Its attributes are the fields of `crossval --json`.

    Attributes:
        design: The `folds`, `repeats`, training `ratios` and `test_share`.
        seed: Of all that was random.
        results: The measures of each language, system and training ratio.
        notes: How the figures were made.
        failures: Why any labelled authors could not be read.
        edition: PAN's edition, if the corpus is of one.
        twins: By language, how many authors were kept in one fold with a twin.
    """

    def to_frame(self) -> "DataFrame":
        """Return a row for each language, system, training ratio and measure."""
        import pandas as pd

        frame = pd.DataFrame(
            {
                "lang": one.lang,
                "system": one.system,
                "train_ratio": one.train_ratio,
                "measure": name,
            }
            | {key: value for key, value in vars(one.measures[name]).items() if key != "runs"}
            for one in self.results
            for name in reports.shown_measures(one, self)
        )
        return frame.astype({"deviation": float, "p": float, "p_holm": float})

    def to_json(self) -> Any:
        """Return what `crossval --json` prints."""
        keys = ("design", "seed", "results", "notes", "failures", "edition", "twins")
        return fields_as_json(self, *keys)

    def scores(self, system: str | None = None) -> "DataFrame":
        """Return the held-out predictions as a score table, which `evaluate` and `compare` take.

        Args:
            system: A method, as the results name it. By default, the first.

        Raises:
            ProfilerError: There is no such system.
        """
        import pandas as pd

        table, predictions = self._table(system or next(iter(self.predictions)))
        return pd.DataFrame(table.by_column(predictions))

    def _table(self, system: str) -> tuple[ScoreTable, list[Prediction]]:
        if system not in self.predictions:
            raise UsageError(f"{system!r} was not run. Give one of: {', '.join(self.predictions)}.")
        traits = (trait for language in self.outcomes.values() for trait in language[system].traits)
        predictions = sorted(self.predictions[system], key=lambda one: (one.lang, one.id))
        return ScoreTable.for_traits(traits), predictions

    @property
    def _title(self) -> str:
        return f"Cross-validation, PAN {self.edition}" if self.edition else "Cross-validation"

    def _summary(self) -> Iterator[Block]:
        return reports.summary(self)

    def _page(self) -> Iterator[Block]:
        return reports.page(self)


@command
def crossval(
    corpus: Input | Sequence[Input],
    *,
    method: str | Sequence[str] = DEFAULT_METHOD,
    preset: str = "default",
    settings: Mapping[str, object] | None = None,
    sweep: Mapping[str, Sequence[object]] | None = None,
    truth: Input | Sequence[Input] | None = None,
    traits: Sequence[str] = (),
    balanced: bool = False,
    embeddings: Place | None = None,
    folds: int | None = None,
    split: float | None = None,
    repeats: int = 1,
    train_ratio: float | Sequence[float] = 1.0,
    seed: int = 0,
    scores: Place | None = None,
    force: bool = False,
    cache: Place | None = None,
    no_cache: bool = False,
    jobs: int = 1,
    device: str = "auto",
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> CrossValidation:
    """Cross-validate methods on the same folds, as `pan-profiler crossval` does.

    Each method is tested against the best with Nadeau and Bengio's (2003) corrected t-test, and
    Holm's (1979) method corrects that for the number of methods.

    Args:
        corpus: A labelled file, folder or data frame, or a list of them.
        method: A method, or a blend such as `"stack+hura"`, or a list of them.
        preset: The settings to start from: `default`, or `paper`.
        settings: Changes to them, by the names of `--set`.
        sweep: Settings, each with the values to try, such as `{"ridge": [0.1, 1]}`.
        truth: Labels kept outside the corpus: a file or data frame, or one for each corpus.
        traits: Only these, each as `NAME`, `NAME:class` or `NAME:number`. They may be columns of
            the corpus itself.
        balanced: Count every class the same, however rare.
        embeddings: A file of word vectors, in place of training them.
        folds: How many stratified folds. The default is 10.
        split: In place of folds, score this fixed share of the authors.
        repeats: How often to run, each time with another seed.
        train_ratio: Train on this share of the training authors. Several give a learning curve.
        seed: Of all that is random.
        scores: A file for the held-out predictions. Further methods get files beside it.
        force: Replace such files even if pan-profiler did not write them.
        cache: The folder for embeddings and finished folds, in place of the user's cache.
        no_cache: Reuse nothing and keep nothing.
        jobs: The cores to use, or -1 for all.
        device: Where networks run.
        scheduler: The address of a Dask scheduler, whose workers then run the folds.
        reading: The options for reading, such as `lang="en"`.

    Returns:
        Each method's measures, and its held-out predictions.

    Raises:
        ProfilerError: An input, an output or a setting is wrong.
    """
    if folds is not None and split is not None:
        raise UsageError("Give --folds or --split, not both.")
    if no_cache and (cache or scheduler):
        raise UsageError("--no-cache goes with neither --cache nor --scheduler.")
    ratios = tuple(train_ratio) if isinstance(train_ratio, Iterable) else (train_ratio,)
    design = Design(Design.folds if folds is None else folds, repeats, ratios or (1.0,), split)
    named = systems(as_names(method), preset, settings or {}, sweep or {}, balanced)
    store = None if no_cache else as_path(cache) or default_cache()
    resources = Resources(seed, cores_for(jobs), check_device(device), as_path(embeddings), store)
    with scratch_folder() as scratch:
        corpora = as_files(corpus, scratch)
        truths = [] if truth is None else as_files(truth, scratch)
        tables = _table_paths(Path(scores), named, [*corpora, *truths], force) if scores else {}
        with opened(corpora, ReadOptions(**reading), store, truths, as_names(traits)) as labelled:
            experiment = cross_validate(labelled, named, design, resources, scheduler)
        result = CrossValidation(**vars(experiment))
        for system, path in tables.items():
            table, predictions = result._table(system)
            table.write(map(table.row, predictions), path, scratch)
            inform(f"Wrote the predictions of {system} to {path}")
    result._signature = Signature(model=", ".join(named))
    return result


def _table_paths(
    path: Path, names: Iterable[str], inputs: Sequence[Path], force: bool
) -> dict[str, Path]:
    """Each system's table: `path` for the first, and a name beside it for each of the others.

    A table has an author once, so systems cannot share one. No table may replace an input.
    """
    first, *others = names
    paths = {first: path}
    for place, system in enumerate(others, 2):
        name = re.sub(r"[^\w=+.-]+", "_", system)
        candidate = path.with_stem(f"{path.stem}.{name}")
        is_taken = str(candidate).lower() in (str(taken).lower() for taken in paths.values())
        paths[system] = path.with_stem(f"{path.stem}.{name}.{place}") if is_taken else candidate
    for table in paths.values():
        destination.check_table(table, inputs, force=force)
    for source in inputs:
        if path.resolve().parent == source.resolve():
            raise UsageError(
                f"--scores {path} could be read as part of the corpus. Put it outside {source}."
            )
    return paths
