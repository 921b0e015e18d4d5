"""Score one run against the truth, as a whole and in groups, and test runs against each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import title_in, warnings_about
from pan_profiler.corpus.labels import TruthFile
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import FLAG, KEPT, TEXT_COUNT, Trait
from pan_profiler.errors import InputError, UsageError
from pan_profiler.evaluation.matching import Match, match, read_runs_and_truth
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.evaluation.quality import Quality, qualities, warn_if_poor
from pan_profiler.evaluation.significance import Difference, holm, paired_differences
from pan_profiler.groups.population import rows_by_group, rows_by_text_count
from pan_profiler.pan.editions import EditionKey
from pan_profiler.pan.evaluator import Evaluator, ScoredLanguage
from pan_profiler.traits import trait_name


@dataclass(frozen=True)
class LanguageResult:
    """One language's scores."""

    authors: int
    predicted: int
    measures: dict[str, float]
    """Under a trait's name stands its accuracy, or its RMSE if it is a number."""
    confusion: dict[str, dict[str, dict[str, int]]]
    """By trait, true class and predicted class."""
    traits: dict[str, Quality]
    """Each trait's baselines, intervals, and measures for each class."""
    groups: dict[str, dict[str, Quality]]
    """The same within each value of the column `RunMeasures.by`."""


@dataclass
class RunMeasures:
    """A run's scores."""

    edition: EditionKey | None
    languages: dict[str, LanguageResult]
    ranking: float | None
    ranking_rule: str
    mean: float | None
    """The ranking's measure over only the languages that were scored."""
    official: list[tuple[str, str]]
    """The keys and values of `evaluation.prototext`."""
    by: str | None
    unique: list[tuple[str, str]]
    """`official`, with a key of its own for each measure."""
    evaluator: Evaluator
    outcomes: dict[str, Outcomes]
    """By language, the labels and scores that were measured."""


@dataclass(frozen=True)
class Pair:
    """Two runs, by their places among those given."""

    a: int
    b: int
    differences: dict[str, dict[str, Difference]]
    """By language and measure."""
    p_holm: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each `p`, corrected for the number of pairs."""


@dataclass
class RunDifferences:
    """Every pair of some runs."""

    runs: list[str]
    pairs: list[Pair]
    evaluator: Evaluator
    traits: list[Trait]
    authors: dict[str, int]
    """By language, how many were compared."""
    missing: dict[str, int]
    """By language, how many of the truth's authors some run lacks a prediction for."""


def evaluate(
    path: Path, truth_path: Path, options: ReadOptions, by: str | None = None
) -> RunMeasures:
    """The run's measures, of all authors and within each value of the column `by`."""
    (run,), truth = read_runs_and_truth([path], truth_path, options, [by] if by else [])
    matches, evaluator = match(run, truth), Evaluator(truth.edition)
    groups = {
        lang: _groups(by, matched, truth.of(lang) or matched.file) if by else {}
        for lang, matched in matches.items()
    }
    if by and not any(groups.values()):
        raise UsageError(
            f"--by {by}: neither the run nor the truth has values in such a column. For n_texts "
            "or flag, evaluate a table from `predict --scores`. For a column of the input, also "
            "give `predict` --keep."
        )
    _require_overlap(matches, evaluator, path, truth_path)
    languages = {lang: _measured(matched, groups[lang]) for lang, matched in matches.items()}
    for lang, result in languages.items():
        for trait, quality in result.traits.items():
            warn_if_poor(title_in(lang, trait), quality)
    traits = {lang: matched.outcomes.traits for lang, matched in matches.items()}
    ranking, mean = evaluator.ranking(traits, {lang: languages[lang].measures for lang in traits})
    scored = {
        lang: ScoredLanguage(matches[lang].file.path, one.authors, one.predicted, one.measures)
        for lang, one in languages.items()
    }
    return RunMeasures(
        evaluator.key,
        languages,
        ranking,
        evaluator.ranking_rule(traits),
        mean,
        evaluator.official(scored),
        by,
        evaluator.unique(scored, ranking),
        evaluator,
        {lang: matched.outcomes for lang, matched in matches.items()},
    )


def _measured(matched: Match, groups: Mapping[str, Array]) -> LanguageResult:
    outcomes = matched.outcomes
    by_group = {name: qualities(outcomes.take(rows)) for name, rows in groups.items()}
    return LanguageResult(
        len(outcomes),
        matched.predicted,
        outcomes.measures(),
        {trait.name: outcomes.confusion(trait) for trait in outcomes.categorical},
        qualities(outcomes),
        {name: by_trait for name, by_trait in by_group.items() if by_trait},
    )


def compare(
    paths: Sequence[Path], names: Sequence[str], truth_path: Path, options: ReadOptions
) -> RunDifferences:
    """Test each pair of two or more runs, in the languages that all of them have.

    An edition's runs are scored as its evaluator would. Others are compared on the authors that
    all of them predict, since a run is not worse at its task for having been given fewer.
    """
    runs, truth = read_runs_and_truth(paths, truth_path, options)
    evaluator, matches = Evaluator(truth.edition), []
    for run, path, name in zip(runs, paths, names, strict=True):
        with warnings_about(name):
            matches.append(match(run, truth, runs))
        _require_overlap(matches[-1], evaluator, path, truth_path)
    shared = [lang for lang in matches[0] if all(lang in other for other in matches)]
    if not shared:
        raise InputError(f"{' and '.join(names)} have no language in common.")
    outcomes = [{lang: matched[lang].outcomes for lang in shared} for matched in matches]
    missing = {}
    for lang in shared:
        is_lacking = np.any([_is_left_out(run[lang]) for run in outcomes], axis=0)
        missing[lang] = int(is_lacking.sum())
        if evaluator.key is None:
            rows = np.flatnonzero(~is_lacking)
            outcomes = [{**run, lang: run[lang].take(rows)} for run in outcomes]
    authors = {lang: len(one) for lang, one in outcomes[0].items() if len(one)}
    if not authors:
        raise InputError(f"No author of {truth_path} is predicted by all of {', '.join(names)}.")
    pairs = _pairs([{lang: run[lang] for lang in authors} for run in outcomes], evaluator)
    traits = [trait for lang in authors for trait in outcomes[0][lang].traits]
    return RunDifferences(list(names), pairs, evaluator, traits, authors, missing)


def _is_left_out(run: Outcomes) -> Array:
    """Which authors a run has left out: wholly, or of a trait that it predicts for others."""
    predicted = np.array([run.is_predicted(trait) for trait in run.traits])
    labelled = np.array([run.is_labelled(trait) for trait in run.traits])
    is_attempted = predicted.any(axis=1, keepdims=True)
    return np.asarray(~predicted.any(axis=0) | (is_attempted & labelled & ~predicted).any(axis=0))


def _require_overlap(
    matches: Mapping[str, Match], evaluator: Evaluator, path: Path, truth_path: Path
) -> None:
    """A run of other authors or traits has no score, unless a task's rules give it 0."""
    languages = [matched.outcomes for matched in matches.values()]
    if evaluator.key or any(len(one.scored_on(t)) for one in languages for t in one.traits):
        return
    if not any(matched.predicted for matched in matches.values()):
        raise InputError(f"{path} predicts no author of {truth_path}. Check both files' ids.")
    traits = ", ".join(dict.fromkeys(trait.name for one in languages for trait in one.traits))
    raise InputError(f"{path} predicts none of the labels in {truth_path}: {traits}.")


def _pairs(runs: Sequence[Mapping[str, Outcomes]], evaluator: Evaluator) -> list[Pair]:
    pairs = [
        Pair(a, b, paired_differences(runs[a], runs[b], evaluator))
        for a, b in combinations(range(len(runs)), 2)
    ]
    families = defaultdict(list)
    for pair in pairs:
        for lang, by_measure in pair.differences.items():
            for name in by_measure:
                families[lang, name].append(pair)
    for (lang, name), family in families.items():
        corrected = holm([pair.differences[lang][name].p for pair in family])
        for pair, p in zip(family, corrected, strict=True):
            pair.p_holm.setdefault(lang, {})[name] = p
    return pairs


def _groups(column: str, matched: Match, file: TruthFile) -> dict[str, Array]:
    """The rows of the authors who have each value of a column, if there is such a column.

    A name is first a trait of the truth, then a column of the score table, then any other column
    of the truth's table. So no group is made of predicted labels, which would flatter the run.
    """
    ids, name = matched.cells.index, trait_name(column)
    key = _key_in_run(column, matched.cells)
    if not column.startswith("_") and name in {trait.name for trait in file.traits}:
        labels = (file.labels.get(id_, {}).get(name, "") for id_ in ids)
        values = [label if isinstance(label, str) else f"{label:.15g}" for label in labels]
    elif key == TEXT_COUNT:
        return rows_by_text_count(matched.outcomes.text_counts)
    elif key:
        texts = matched.cells.reindex(columns=[key])[key]
        values = [text.strip() if isinstance(text, str) else "" for text in texts]
    elif column in file.columns:
        values = [file.columns[column].get(id_, "") for id_ in ids]
    else:
        return {}
    return rows_by_group(values, column)


def _key_in_run(column: str, cells: pd.DataFrame) -> str | None:
    keys = set(cells)
    if TEXT_COUNT in keys:
        keys.add(FLAG)  # its cells may all be empty
    name = column.strip().lower()
    spellings = [f"_{name.lstrip('_')}", KEPT + name]
    spellings += [name] if name.startswith(KEPT) or name == "lang" else []
    return next((key for key in spellings if key in keys), None)
