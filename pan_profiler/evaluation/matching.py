"""Read a run and its truth, pair them author by author, and say where that may surprise.

The two are read together, since each shows how the other is meant.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import in_language, joined, language_name, some, warn
from pan_profiler.cells import to_number
from pan_profiler.corpus import archives, folders
from pan_profiler.corpus.labels import Truth, TruthFile, json_truths, read_truth, respellings
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import KEPT, TEXT_COUNT, UNDETERMINED, Trait
from pan_profiler.errors import InputError
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.pan.evaluator import Evaluator, Fault
from pan_profiler.pan.runs import Run, filled_cells
from pan_profiler.predict.score_table import INTERVAL_ENDS, read_score_table
from pan_profiler.traits import AGE, trait_name

_ROUNDING = 0.03
"""Cells that sum further from one than a spreadsheet's rounding explains are no probabilities."""
_FEW_COLUMNS = 3
"""A table with more unscored columns than this gets one warning for them all."""


@dataclass(frozen=True)
class Match:
    """One language of a run, beside its truth."""

    outcomes: Outcomes
    file: TruthFile
    cells: pd.DataFrame
    """The run's text for each of the truth's authors, by id."""

    @property
    def predicted(self) -> int:
        """How many of the truth's authors are in the run."""
        return len(filled_cells(self.cells, "id"))


def read_run(path: Path, evaluator: Evaluator) -> Run:
    """A run in one of PAN's forms, or a score table."""
    folders.require(path)
    return evaluator.read_run(folders.unwrap(path)) or Run.of_table(path, read_score_table(path))


def read_runs_and_truth(
    paths: Sequence[Path], truth_path: Path, options: ReadOptions, columns: Sequence[str] = ()
) -> tuple[list[Run], Truth]:
    """The runs at `paths`, and as much of the truth as they predict, with its `columns`."""
    folders.require(truth_path)
    with archives.unpacked(truth_path) as place:
        if truths := json_truths(place, options)[::-1]:
            # Of a training and a test set's truth in one folder, the run's ids show which is meant.
            runs = [read_run(path, Evaluator(truths[0].edition)) for path in paths]
            ids = set(runs[0].table["id"])
            return runs, max(truths, key=lambda truth: len(ids.intersection(truth.ids)))
        runs = [read_run(path, Evaluator.of(options.edition)) for path in paths]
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
        if truth.edition is None:  # PAN's evaluators match ids exactly.
            runs = [run.renamed(respellings(run.table["id"], truth.ids)) for run in runs]
        return runs, truth


def match(
    run: Run, truth: Truth, rivals: Sequence[Run] = (), reject: Callable[[str], None] = warn
) -> dict[str, Match]:
    """The run beside the truth, by the language that it is scored under.

    `rivals` are runs that will be compared with this one, and so need the same traits. `reject`
    is told each reason why the official evaluator would give no score.
    """
    evaluator = Evaluator(truth.edition)
    for text in evaluator.layout_faults(run, by_language=UNDETERMINED not in truth.files):
        reject(text)
    matches, used = {}, set()
    for lang, file in truth.files.items():
        if evaluator.key:
            _warn_of_unscored(file, file.unread)
        else:
            file = _attempted(file, [run, *rivals])
        for name, sources in _languages(lang, file, run, alone=len(truth.files) == 1).items():
            used |= set(sources)
            predictions = run.in_languages(sources)
            matches[name] = _paired(file, predictions, evaluator, run, rivals)
            for fault in _faults(matches[name], predictions.index):
                (reject if fault.is_fatal else warn)(in_language(name, fault.text))
    if not matches:
        raise InputError(
            f"{run.path} has predictions for {joined(map(language_name, run.languages))}, but the "
            f"truth is for {joined(map(language_name, truth.files))}. Check both paths."
        )
    for lang in sorted(truth.files.keys() - matches.keys() - {UNDETERMINED}):
        warn(f"{lang}: the run has no predictions in this language.")
    for lang in sorted(set(run.languages) - used):
        warn(f"The predictions in {language_name(lang)} have no truth, so they are not scored.")
    return matches


def _predicted_traits(runs: Sequence[Run]) -> list[str]:
    """The runs' traits in the form of `--trait`, each with its kind where the runs show it."""
    specs = []
    for name in dict.fromkeys(column for run in runs for column in run.table):
        if name not in ("id", "lang") and trait_name(name) == name:
            texts = {text for run in runs for text in filled_cells(run.table, name)}
            suffixes = {suffix for run in runs for suffix in _suffixes(run.table, name)}
            specs.append(name + _kind(name, texts, suffixes))
    return specs


def _suffixes(table: pd.DataFrame, trait: str) -> set[str]:
    """The classes that a table has a column `TRAIT:CLASS` for, or the ends of an interval."""
    prefix = f"{trait}:"
    return {column.removeprefix(prefix) for column in table if column.startswith(prefix)}


def _kind(name: str, texts: set[str], suffixes: set[str]) -> str:
    """A table has a column for each class. Elsewhere, fractions or years show a number."""
    numbers = [number for number in map(to_number, texts) if number is not None]
    if 2 * len(numbers) <= len(texts):
        return ""
    if suffixes.difference(INTERVAL_ENDS):
        return ":class"
    return ":number" if suffixes or name == AGE or any(n % 1 for n in numbers) else ""


def _attempted(file: TruthFile, runs: Sequence[Run]) -> TruthFile:
    """A user's own table may have columns, such as remarks, that no model was trained on."""
    traits = [trait for trait in file.traits if any(trait.name in run.table for run in runs)]
    others = [trait.name for trait in file.traits if trait not in traits] if traits else []
    _warn_of_unscored(file, [*others, *file.unread])
    if not traits:
        return file
    mismatches = {t.name: text for t in traits for run in runs if (text := _other_coding(t, run))}
    if len(mismatches) == len(traits):
        raise InputError(f"{file.path}: {' '.join(mismatches.values())} Spell the classes alike.")
    for text in mismatches.values():
        warn(f"{file.path.name}: {text} It is not scored.")
    traits = [trait for trait in traits if trait.name not in mismatches]
    kept = {trait.name for trait in traits}
    labels = {id_: author for id_, author in file.labels.items() if not kept.isdisjoint(author)}
    return replace(file, traits=tuple(traits), labels=labels)


def _other_coding(trait: Trait, run: Run) -> str:
    """Says so if a run knows none of the truth's classes, as with 0 and 1 against no and yes."""
    labels = {label.strip().lower() for label in filled_cells(run.table, trait.name)}
    classes = {name.lower() for name in trait.classes}
    if len(classes) < 2 or not labels or classes & (labels | _suffixes(run.table, trait.name)):
        return ""
    return (
        f"{trait.name} has the classes {some(trait.classes)}, and {run.path.name} has only "
        f"others: {some(labels)}."
    )


def _warn_of_unscored(file: TruthFile, names: Sequence[str]) -> None:
    grouped_by = set(map(trait_name, file.columns))
    names = [name for name in names if name not in grouped_by]
    if len(names) > _FEW_COLUMNS:
        warn(f"{file.path.name}: columns that nothing predicts are not scored: {some(names)}.")
        return
    for name in names:
        warn(f"{file.path.name}: nothing predicts {name}, so it is not scored.")


def _languages(lang: str, file: TruthFile, run: Run, alone: bool) -> dict[str, list[str]]:
    """The name to score a truth file under, and which of the run's languages count for it."""
    entered = run.languages
    if lang != UNDETERMINED and (run.nested or not alone):
        sources = [name for name in (lang, UNDETERMINED) if name in entered]
        return {lang: sources} if sources else {}
    sharing = {name for name, id_ in run.table.index if id_ in file.labels}
    sources = [name for name in entered if name in sharing]
    if not sources and len(entered) > 1:
        return {}
    if lang == UNDETERMINED and len(sources) <= 1:
        lang = (sources or entered)[0]
        if lang == UNDETERMINED:
            lang = folders.language_in_name(file.path.parent) or lang
    elif lang != UNDETERMINED and not sources and lang not in entered:
        return {}
    return {lang: sources or entered}


def _paired(
    file: TruthFile,
    predictions: pd.DataFrame,
    evaluator: Evaluator,
    run: Run,
    rivals: Sequence[Run],
) -> Match:
    """The truth's authors, each with their labels and what `predictions` say of them."""
    ids = pd.Index(list(file.labels), dtype=object)
    cells = predictions.reindex(ids).dropna(axis=1, how="all")
    traits, truth, scores = [], {}, {}
    for name, true_trait in evaluator.judged(file.traits).items():
        traits.append(trait := replace(true_trait, name=name))
        labels = [author.get(true_trait.name) for author in file.labels.values()]
        truth[name] = pd.Series(labels, ids, float if trait.numeric else object)
        scores[name] = evaluator.labels(trait, cells, run)
        scores |= _score_columns(trait, cells)
    scores[TEXT_COUNT] = _numbers(cells, [TEXT_COUNT])[:, 0]
    label_table = pd.DataFrame(truth, ids)
    evaluator = evaluator.counting(traits, label_table, [run, *rivals])
    if evaluator.skips_unpredicted:
        if not (is_predicted := ids.isin(predictions.index)).any():
            raise InputError(
                f"{run.path} predicts no author of {file.path}: all its ids are unknown. "
                "Check both paths."
            )
        label_table.loc[~is_predicted] = np.nan
    return Match(Outcomes(traits, label_table, pd.DataFrame(scores, ids), evaluator), file, cells)


def _score_columns(trait: Trait, cells: pd.DataFrame) -> dict[str, Array]:
    """A score table's `TRAIT:CLASS` columns, or a number's `TRAIT:low` and `TRAIT:high`."""
    if not (given := _suffixes(cells, trait.name)):
        return {}
    prefix, names = f"{trait.name}:", INTERVAL_ENDS if trait.numeric else trait.classes
    if not trait.numeric and prefix != KEPT:
        # The model may know classes that no author of this truth has.
        spellings = {label.lower(): label for label in filled_cells(cells, trait.name)}
        others = sorted(given.difference(name.lower() for name in names))
        names += tuple(spellings.get(name, name) for name in others)
    numbers = _numbers(cells, [prefix + name.lower() for name in names])
    if not trait.numeric:
        numbers = np.nan_to_num(numbers)  # a class that the model does not know has no column
        numbers[np.abs(numbers.sum(axis=1) - 1) > _ROUNDING] = np.nan
    return {prefix + name: column for name, column in zip(names, numbers.T, strict=True)}


def _numbers(cells: pd.DataFrame, columns: Sequence[str]) -> Array:
    """(authors, columns), with NaN wherever there is no number."""
    texts = cells.reindex(columns=columns).to_numpy(object)
    numbers = [to_number(text) if isinstance(text, str) else None for text in texts.flat]
    return np.array(numbers, np.float64).reshape(texts.shape)


def _faults(matched: Match, given: pd.Index) -> Iterator[Fault]:
    """All that is odd in one language's predictions. `given` are the ids in the run."""
    outcomes, evaluator = matched.outcomes, matched.outcomes.evaluator
    yield from evaluator.id_faults(matched.cells.index, given)
    if matched.predicted < len(outcomes) and evaluator.has_rmse:
        yield Fault("an author with no prediction adds no squared error, so RMSE is too low.")
    present = outcomes.scores[outcomes.scores.index.isin(given)]
    for trait in outcomes.traits:
        yield from evaluator.label_faults(trait, present[trait.name])
        if outcomes.score_columns(trait) and outcomes.scored_on(trait).score_matrix(trait) is None:
            lack = "intervals" if trait.numeric else "probabilities that sum to one"
            yield Fault(
                f"some predictions of {trait.name} lack {lack}, so the measures that need those "
                "are left out."
            )
    yield from evaluator.score_faults(outcomes.traits, outcomes.measures)
