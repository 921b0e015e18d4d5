"""Score a run against the truth, or two runs against each other."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError
from pan_profiler.scoring import official, significance
from pan_profiler.scoring.matching import Match, match
from pan_profiler.scoring.run_truth import read_runs_and_truth
from pan_profiler.scoring.significance import Difference

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LanguageResult:
    authors: int
    predicted: int
    measures: dict[str, float]
    """Under a trait's name stands its accuracy, or its RMSE if it is a number."""
    confusion: dict[str, dict[str, dict[str, int]]]
    """By trait, true class and predicted class."""


@dataclass(frozen=True)
class Evaluation:
    edition: int | str | None
    languages: dict[str, LanguageResult]
    ranking: float | None
    ranking_rule: str
    mean: float | None
    """The ranking's measure over only the languages that were scored."""
    official: list[tuple[str, str]]
    """The keys and values of `evaluation.prototext`."""
    warnings: list[str] = field(default_factory=list)


def evaluate(predictions: Path, truth_path: Path, options: ReadOptions) -> Evaluation:
    """Score the run at `predictions` as PAN's evaluators do."""
    return evaluate_in_detail(predictions, truth_path, options)[0]


def evaluate_in_detail(
    predictions: Path, truth_path: Path, options: ReadOptions
) -> tuple[Evaluation, Match]:
    """The same, with each author's outcome, from which a report draws its breakdowns."""
    (run,), truth = read_runs_and_truth([predictions], truth_path, options)
    found, edition = match(run, truth), truth.edition
    languages = {
        lang: LanguageResult(
            len(own.truth),
            found.predicted[lang],
            own.measures(),
            {trait.name: own.confusion(trait) for trait in own.categorical},
        )
        for lang, own in found.outcomes.items()
    }
    measures = {lang: result.measures for lang, result in languages.items()}
    ranking, mean = official.ranking(found.outcomes, measures, edition)
    evaluation = Evaluation(
        edition.key if edition else None,
        languages,
        ranking,
        official.ranking_rule(found.outcomes, edition),
        mean,
        list(official.official_measures(found, edition)),
        _warn(found),
    )
    return evaluation, found


def compare(
    first: Path, second: Path, truth_path: Path, options: ReadOptions
) -> dict[str, dict[str, Difference]]:
    runs, truth = read_runs_and_truth([first, second], truth_path, options)
    a, b = (match(run, truth, runs) for run in runs)
    _warn(a, f"{first}: ")
    _warn(b, f"{second}: ")
    shared = [lang for lang in a.outcomes if lang in b.outcomes]
    if not shared:
        raise InputError(f"{first} and {second} have no language in common.")
    return significance.compare(
        {lang: a.outcomes[lang] for lang in shared}, b.outcomes, truth.edition
    )


def _warn(found: Match, prefix: str = "") -> list[str]:
    warnings = [*found.rejections, *found.warnings]
    for warning in warnings:
        logger.warning("%s%s", prefix, warning)
    return warnings
