"""Measure: score a run, compare runs, cross-validate methods, and check a corpus or a run."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from os import fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from pan_profiler._util.cache import default_cache
from pan_profiler._util.messages import collecting_warnings, inform
from pan_profiler._util.outputs import PROTOTEXT, check_folder, check_output
from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import check_device, cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_file, as_files, as_names, as_path
from pan_profiler.api.results import Result, command, fields_as_json
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.parquet import is_frame
from pan_profiler.errors import UsageError
from pan_profiler.evaluation import scoring
from pan_profiler.evaluation.crossval import Experiment, cross_validate, fold_decisions, opened
from pan_profiler.evaluation.folds import SplitDesign, systems
from pan_profiler.evaluation.scoring import RunDifferences, RunMeasures
from pan_profiler.evaluation.validation import CorpusCheck, examine
from pan_profiler.methods import DEFAULT_METHOD
from pan_profiler.predict.score_table import Row, ScoreTable, check_table
from pan_profiler.reports import crossval as crossval_reports
from pan_profiler.reports import evaluation as reports
from pan_profiler.reports import validate as validation_reports
from pan_profiler.reports.document import as_html
from pan_profiler.training.recipe import Resources

if TYPE_CHECKING:
    from pandas import DataFrame


class Evaluation(RunMeasures, Result):
    """A run's scores. Its attributes are the fields of `evaluate --json`.

    Its frame has a row for each language and trait, with a column for each measure. An interval is
    two columns, such as `accuracy_low` and `accuracy_high`. With `by`, each group has such rows
    too, and `group` is missing in the rows of all authors.

    Attributes:
        edition: PAN's edition, if the truth is of one.
        languages: For each language: `authors`, `predicted`, `measures`, `confusion`, `traits` and
            `groups`.
        ranking: The edition's ranking score.
        ranking_rule: How that is computed, in words.
        mean: The ranking's measure over only the languages that were scored.
        official: The keys and values of `evaluation.prototext`.
        by: The column whose values are the `groups`.
    """

    def __init__(self, measured: RunMeasures) -> None:
        vars(self).update(vars(measured))
        keys = ("edition", "languages", "ranking", "ranking_rule", "mean", "official")
        Result.__init__(
            self,
            reports.measure_rows(measured),
            fields_as_json(measured, *keys) | {"warnings": [], "by": measured.by},
            reports.summary(measured),
            page=partial(reports.page, measured),
            title=f"Evaluation, PAN {measured.edition}" if measured.edition else "Evaluation",
        )


class Comparison(RunDifferences, Result):
    """Every pair of some runs.

    Its frame has a row for each pair, language and measure. `difference` is `b` minus `a`.

    Attributes:
        runs: The runs' names.
        pairs: Each has `a` and `b`, which are places in `runs`, and `differences` and `p_holm`, by
            language and measure.
        authors: By language, how many were compared.
    """

    def __init__(self, compared: RunDifferences) -> None:
        vars(self).update(vars(compared))
        Result.__init__(
            self,
            reports.comparison_rows(compared),
            fields_as_json(compared, "runs", "pairs", "authors"),
            reports.comparison_summary(compared),
            page=partial(reports.comparison_page, compared),
            title="Comparison of runs",
        )


@command
def evaluate(
    predictions: Input,
    truth: Input,
    *,
    by: str | None = None,
    output: Place | None = None,
    unique_keys: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Score predictions, as `pan-profiler evaluate` does.

    `measures` and `ranking` are PAN's, which count an author with no prediction as wrong. Each
    trait's own measures are of the authors who have one.

    Args:
        predictions: A run's folder, a score table, or what `Model.predict` returned.
        truth: A truth file, a corpus that has one, or a data frame with the labels.
        by: Also score each value of this column, such as `n_texts`.
        output: A folder to write `evaluation.prototext` to.
        unique_keys: In that file, give each language's measures keys of their own, as TIRA needs.
        force: Replace that file even if pan-profiler did not write it.
        reading: The options for reading the truth.

    Returns:
        An object with the fields of `evaluate --json`, such as `ranking` and `languages`.

    Raises:
        ProfilerError: Either cannot be read, or they have no author in common.
    """
    if output is not None:
        check_folder(Path(output))
        check_output(Path(output, "evaluation.prototext"), PROTOTEXT, force=force)
    with scratch_folder() as scratch:
        run, labels = as_file(predictions, scratch), as_file(truth, scratch)
        scores = scoring.evaluate(run, labels, ReadOptions(**reading), by)
    if output is not None:
        measures = scores.unique if unique_keys else scores.official
        scores.evaluator.write_prototext(measures, Path(output))
    return Evaluation(scores)


@command
def compare(
    runs: Sequence[Input] | Mapping[str, Input], truth: Input, **reading: Unpack[Reading]
) -> Comparison:
    """Test whether runs really differ, as `pan-profiler compare` does.

    Each difference gets a paired bootstrap interval, and a p from approximate randomisation (Yeh,
    2000), which Holm's (1979) method corrects for the number of pairs. Outside PAN's editions,
    only the authors that every run predicts are compared.

    Args:
        runs: Two or more of what `evaluate` takes: in a list, or in a dict by their names.
        truth: A truth file, a corpus that has one, or a data frame with the labels.
        reading: The options for reading the truth.

    Returns:
        The differences within every pair of the runs.

    Raises:
        ProfilerError: An input cannot be read, or the runs have nothing in common.
    """
    given = list(runs.values()) if isinstance(runs, Mapping) else runs
    if not isinstance(given, list | tuple) or len(given) < 2:
        raise UsageError("Give at least two runs. For one, use `evaluate`.")
    names = [f"run {n}" if is_frame(run) else fspath(run) for n, run in enumerate(given, 1)]
    if isinstance(runs, Mapping):
        names = list(map(str, runs))
    with scratch_folder() as scratch:
        paths, labels = as_files(given, scratch), as_file(truth, scratch)
        return Comparison(scoring.compare(paths, names, labels, ReadOptions(**reading)))


class CrossValidation(Experiment, Result):
    """Methods' scores on the same folds. Its attributes are the fields of `crossval --json`.

    Its frame has a row for each language, system, training ratio and measure.

    Attributes:
        design: The `folds`, `repeats`, training `ratios` and `test_share`.
        seed: The seed of all random choices.
        results: The measures of each language, system and training ratio.
        notes: How the figures were made.
        failures: Why any labelled authors could not be read.
        edition: PAN's edition, if the corpus is of one.
        twins: By language, how many authors were kept in one fold with a near-duplicate.
    """

    def __init__(self, experiment: Experiment, model: str) -> None:
        vars(self).update(vars(experiment))
        keys = ("design", "seed", "results", "notes", "failures", "edition", "twins")
        Result.__init__(
            self,
            crossval_reports.frame(experiment),
            fields_as_json(experiment, *keys),
            crossval_reports.summary(experiment),
            page=partial(crossval_reports.page, experiment),
            title=f"Cross-validation, PAN {self.edition}" if self.edition else "Cross-validation",
            model=model,
        )

    def scores(self, system: str | None = None) -> "DataFrame":
        """Return the held-out predictions as a score table, which `evaluate` and `compare` take.

        Args:
            system: A method, as the results name it. By default, the first.

        Raises:
            ProfilerError: There is no such system.
        """
        import pandas as pd

        table, rows = self._table(system or self.results[0].system)
        return pd.DataFrame(table.by_column(rows))

    def _table(self, system: str) -> tuple[ScoreTable, list[Row]]:
        """The columns of a system's score table, and its rows in the order of language and id."""
        if system not in (names := next(iter(self.outcomes.values()))):
            raise UsageError(f"{system!r} was not run. Give one of: {', '.join(names)}.")
        languages = [by_system[system] for by_system in self.outcomes.values()]
        table = ScoreTable.for_traits(trait for one in languages for trait in one.traits)
        rows = [row for one in languages for row in table.rows_of(one.scores)]
        return table, sorted(rows, key=lambda row: (str(row[1]), str(row[0])))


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
        seed: The seed of all random choices.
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
        raise UsageError("--no-cache cannot be given with --cache, or with --scheduler.")
    ratios = tuple(train_ratio) if isinstance(train_ratio, Iterable) else (train_ratio,)
    design = SplitDesign(
        SplitDesign.folds if folds is None else folds, repeats, ratios or (1.0,), split
    )
    named = systems(as_names(method), preset, settings or {}, sweep or {}, balanced)
    store = None if no_cache else as_path(cache) or default_cache()
    resources = Resources(seed, cores_for(jobs), check_device(device), as_path(embeddings), store)
    with scratch_folder() as scratch:
        corpora = as_files(corpus, scratch)
        truths = [] if truth is None else as_files(truth, scratch)
        tables = _table_paths(Path(scores), named, [*corpora, *truths]) if scores else {}
        with opened(corpora, ReadOptions(**reading), store, truths, as_names(traits)) as labelled:
            if any(path.exists() for path in tables.values()):
                decisions = list(fold_decisions(labelled, design, seed))
                for path in tables.values():
                    check_table(path, (), decisions, force)
            experiment = cross_validate(labelled, named, design, resources, scheduler)
        result = CrossValidation(experiment, ", ".join(named))
        for system, path in tables.items():
            table, rows = result._table(system)
            table.write(rows, path, scratch)
            inform(f"Wrote the predictions of {system} to {path}")
    return result


def _table_paths(path: Path, names: Iterable[str], inputs: Sequence[Path]) -> dict[str, Path]:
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
        check_table(table, inputs, (), force=True)  # whose it is shows once the labels are read
    for source in inputs:
        if path.resolve().parent == source.resolve():
            raise UsageError(
                f"--scores {path} could be read as part of the corpus. Put it outside {source}."
            )
    return paths


class Validation(CorpusCheck, Result):
    """What `validate` found.

    Its frame has a row for each language. The columns are `lang`, `authors` and `labelled`;
    `texts:least`, `texts:median` and `texts:most`; and `TRAIT:CLASS` with each class's count, or
    `TRAIT:least`, `TRAIT:mean` and `TRAIT:most` for a number.

    Attributes:
        errors: What would stop training, leave an author without a prediction, or get the run
            rejected.
        warnings: All else that may not be as expected.
        edition: PAN's edition, if the corpus is of one.
        accepted: Whether the run passed the checks, or None if no run was given.
        checked: What was checked of the run.
        official: Whether those checks are a public evaluator's.
    """

    def __init__(self, found: CorpusCheck, warnings: Sequence[str]) -> None:
        vars(self).update(vars(found))
        rows = [
            {"lang": lang, "authors": language.authors, "labelled": language.labelled}
            | {
                f"{name}:{key}": value
                for name, values in {"texts": language.texts, **language.traits}.items()
                for key, value in values.items()
            }
            for lang, language in found.languages.items()
        ]
        fields = asdict(found)
        before_warnings = {key: fields[key] for key in ("kind", "edition", "languages", "errors")}
        as_json: dict[str, Any] = {**before_warnings, "warnings": [], **fields}
        blocks = validation_reports.summary(found, warnings)
        Result.__init__(self, rows, as_json, blocks, title="Validation")

    def _repr_html_(self) -> str:
        return as_html(validation_reports.display(self, self.warnings))


@command
def validate(
    corpus: Input,
    *,
    truth: Input | None = None,
    predictions: Input | None = None,
    **reading: Unpack[Reading],
) -> Validation:
    """Read every author and label of a corpus, and say what is in it and what is wrong with it.

    Args:
        corpus: A PAN corpus, a table of posts or a query log, as a path or a data frame.
        truth: Labels kept outside the corpus, as a path or a data frame.
        predictions: A run on the corpus, to check as well, as a path or a data frame.
        **reading: How to read the corpus: the command line's options of the same names.

    Returns:
        What was found. Faults are in its `errors`, and are not raised.

    Raises:
        ProfilerError: The corpus cannot be opened at all.
    """
    with scratch_folder() as scratch, collecting_warnings() as warnings:
        labels, run = (
            None if one is None else as_file(one, scratch) for one in (truth, predictions)
        )
        source = Source(as_file(corpus, scratch), ReadOptions(**reading), scratch, labels)
        return Validation(examine(source, run), warnings)
