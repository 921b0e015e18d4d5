"""Score one run against the truth, as a whole and in groups, and test runs against each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import warn
from pan_profiler.corpus.labels import TruthFile
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Trait
from pan_profiler.errors import InputError, UsageError
from pan_profiler.evaluation import official
from pan_profiler.evaluation.matching import Match, match
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.evaluation.quality import Quality, qualities
from pan_profiler.evaluation.runs import read_runs_and_truth
from pan_profiler.evaluation.significance import Difference, holm, paired_differences
from pan_profiler.groups.population import rows_by_group, rows_by_text_count
from pan_profiler.pan.editions import Edition, EditionKey
from pan_profiler.predict.score_table import FLAG, KEPT, TEXT_COUNT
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
    edition: Edition | None
    traits: list[Trait]
    authors: dict[str, int]
    """By language, how many were compared."""
    missing: dict[str, int]
    """By language, how many of the truth's authors some run lacks a prediction for."""


def evaluate(
    path: Path, truth_path: Path, options: ReadOptions, by: str | None = None
) -> tuple[RunMeasures, Match]:
    """The run's scores, also within each value of the column `by`, and each author's outcome."""
    (run,), truth = read_runs_and_truth([path], truth_path, options, [by] if by else [])
    matched, edition = match(run, truth), truth.edition
    groups = {
        lang: _groups(by, matched, lang, truth.of(lang) or matched.files[lang]) if by else {}
        for lang in matched.outcomes
    }
    if by and not any(groups.values()):
        raise UsageError(
            f"--by {by}: neither the run nor the truth has values in such a column. n_texts, "
            "flag and kept columns need a table from `predict --scores`, the last with --keep."
        )
    _warn_of(matched)
    _require_overlap(matched, path, truth_path)
    languages = {
        lang: LanguageResult(
            len(outcomes.truth),
            matched.predicted[lang],
            outcomes.measures(),
            {trait.name: outcomes.confusion(trait) for trait in outcomes.categorical},
            qualities(outcomes),
            {
                name: by_trait
                for name, rows in groups[lang].items()
                if (by_trait := qualities(outcomes.take(rows)))
            },
        )
        for lang, outcomes in matched.outcomes.items()
    }
    measures = {lang: result.measures for lang, result in languages.items()}
    ranking, mean = official.ranking(matched.outcomes, measures, edition)
    rule = official.ranking_rule(matched.outcomes, edition)
    key, prototext = edition.key if edition else None, official.official_measures(matched)
    return RunMeasures(key, languages, ranking, rule, mean, prototext, by), matched


def compare(
    paths: Sequence[Path], names: Sequence[str], truth_path: Path, options: ReadOptions
) -> RunDifferences:
    """Test each pair of two or more runs, in the languages that all of them have.

    An edition's runs are scored as its evaluator would. Others are compared on the authors that
    all of them predict, since a run is not worse at its task for having been given fewer.
    """
    runs, truth = read_runs_and_truth(paths, truth_path, options)
    matches = [match(run, truth, runs) for run in runs]
    for path, name, matched in zip(paths, names, matches, strict=True):
        _warn_of(matched, f"{name}: ")
        _require_overlap(matched, path, truth_path)
    shared = [lang for lang in matches[0].outcomes if all(lang in m.outcomes for m in matches)]
    if not shared:
        raise InputError(f"{' and '.join(names)} have no language in common.")
    outcomes = [{lang: matched.outcomes[lang] for lang in shared} for matched in matches]
    missing = {}
    for lang in shared:
        lacking = _lacking([run[lang] for run in outcomes])
        missing[lang] = len(lacking)
        if truth.edition is None:
            rows = [row for row in range(len(outcomes[0][lang].truth)) if row not in lacking]
            outcomes = [{**run, lang: run[lang].take(rows)} for run in outcomes]
    authors = {lang: len(one.truth) for lang, one in outcomes[0].items() if one.truth}
    if not authors:
        raise InputError(f"No author of {truth_path} is predicted by all of {', '.join(names)}.")
    pairs = _pairs([{lang: run[lang] for lang in authors} for run in outcomes], truth.edition)
    traits = [trait for lang in authors for trait in outcomes[0][lang].traits]
    return RunDifferences(list(names), pairs, truth.edition, traits, authors, missing)


def _lacking(runs: Sequence[Outcomes]) -> set[int]:
    """The rows of the authors whom some run has left out of a trait that it predicts."""
    rows = {row for run in runs for row, labels in enumerate(run.predicted) if not labels}
    for run in runs:
        attempted = {name for labels in run.predicted for name in labels}
        rows.update(*(run.unpredicted(trait) for trait in run.traits if trait.name in attempted))
    return rows


def _require_overlap(matched: Match, path: Path, truth_path: Path) -> None:
    """A run of other authors or traits has no score, unless an edition's rules give it 0."""
    languages = matched.outcomes.values()
    if matched.edition or any(one.scored_on(t).truth for one in languages for t in one.traits):
        return
    if not any(matched.predicted.values()):
        raise InputError(f"{path} predicts no author of {truth_path}. Check both files' ids.")
    traits = ", ".join(dict.fromkeys(trait.name for one in languages for trait in one.traits))
    raise InputError(f"{path} predicts none of the labels in {truth_path}: {traits}.")


def _pairs(runs: Sequence[Mapping[str, Outcomes]], edition: Edition | None) -> list[Pair]:
    pairs = [
        Pair(a, b, paired_differences(runs[a], runs[b], edition))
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


def _warn_of(matched: Match, prefix: str = "") -> None:
    for finding in (*matched.rejections, *matched.warnings):
        warn(prefix + finding)


def _groups(column: str, matched: Match, lang: str, file: TruthFile) -> dict[str, Array]:
    """The rows of the authors who have each value of a column, if there is such a column.

    A name is first a trait of the truth, then a column of the score table, then any other column
    of the truth's table. So no group is made of predicted labels, which would flatter the run.
    """
    ids, rows, name = matched.ids[lang], matched.attributes[lang], trait_name(column)
    key = _key_in_run(column, rows)
    if not column.startswith("_") and name in {trait.name for trait in file.traits}:
        labels = (file.labels.get(id_, {}).get(name, "") for id_ in ids)
        values = [label if isinstance(label, str) else f"{label:.15g}" for label in labels]
    elif key == TEXT_COUNT:
        return rows_by_text_count(matched.outcomes[lang].text_counts)
    elif key:
        values = [row.get(key, "").strip() for row in rows]
    elif column in file.columns:
        values = [file.columns[column].get(id_, "") for id_ in ids]
    else:
        return {}
    return rows_by_group(values, column)


def _key_in_run(column: str, rows: Sequence[Mapping[str, str]]) -> str | None:
    keys = {key for row in rows for key in row}
    if TEXT_COUNT in keys:
        keys.add(FLAG)  # its cells may all be empty
    name = column.strip().lower()
    spellings = [f"_{name.lstrip('_')}", KEPT + name]
    spellings += [name] if name.startswith(KEPT) or name == "lang" else []
    return next((key for key in spellings if key in keys), None)
