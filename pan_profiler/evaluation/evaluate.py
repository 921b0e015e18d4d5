"""Score a run against the truth."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.pan.editions import EditionKey
from pan_profiler.evaluation import official
from pan_profiler.evaluation.answers import Answers, answers_in_table
from pan_profiler.evaluation.breakdown import break_down
from pan_profiler.evaluation.matching import Match, match
from pan_profiler.evaluation.quality import Quality, qualities
from pan_profiler.evaluation.runs import read_runs_and_truth

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LanguageResult:
    """One language's scores."""

    authors: int
    predicted: int
    measures: dict[str, float]
    """Under a trait's name stands its accuracy, or its RMSE if it is a number."""
    confusion: dict[str, dict[str, dict[str, int]]]
    """By trait, true class and predicted class."""
    traits: dict[str, Quality] = field(default_factory=dict)
    """Each trait's baselines, intervals, and measures for each class."""
    groups: dict[str, dict[str, Quality]] = field(default_factory=dict)
    """The same within each value of the column `Evaluation.by`."""


@dataclass(frozen=True)
class Evaluation:
    """A run's scores. These fields are the JSON of `evaluate`."""

    edition: EditionKey | None
    languages: dict[str, LanguageResult]
    ranking: float | None
    ranking_rule: str
    mean: float | None
    """The ranking's measure over only the languages that were scored."""
    official: list[tuple[str, str]]
    """The keys and values of `evaluation.prototext`."""
    warnings: list[str] = field(default_factory=list)
    by: str | None = None


@dataclass(frozen=True)
class Details:
    """Each author's outcome, from which a report draws its plots."""

    matched: Match
    answers: dict[str, list[Answers]]
    """By language."""


def evaluate(
    predictions: Path, truth_path: Path, options: ReadOptions, by: str | None = None
) -> Evaluation:
    """Score the run at `predictions`, as a whole and within each value of the column `by`."""
    return evaluate_in_detail(predictions, truth_path, options, by)[0]


def evaluate_in_detail(
    predictions: Path, truth_path: Path, options: ReadOptions, by: str | None = None
) -> tuple[Evaluation, Details]:
    """The same, with each author's outcome."""
    (run,), truth = read_runs_and_truth([predictions], truth_path, options)
    matched, edition = match(run, truth), truth.edition
    groups = break_down(by, matched, truth, options) if by else {}
    answers, languages = {}, {}
    for lang, outcomes in matched.outcomes.items():
        answers[lang] = answers_in_table(outcomes, matched.attributes[lang])
        languages[lang] = LanguageResult(
            len(outcomes.truth),
            matched.predicted[lang],
            outcomes.measures(),
            {trait.name: outcomes.confusion(trait) for trait in outcomes.categorical},
            qualities(answers[lang]),
            {name: qualities(answers[lang], rows) for name, rows in groups.get(lang, {}).items()},
        )
    measures = {lang: result.measures for lang, result in languages.items()}
    ranking, mean = official.ranking(matched.outcomes, measures, edition)
    evaluation = Evaluation(
        edition.key if edition else None,
        languages,
        ranking,
        official.ranking_rule(matched.outcomes, edition),
        mean,
        list(official.official_measures(matched, edition)),
        log_warnings(matched),
        by,
    )
    return evaluation, Details(matched, answers)


def log_warnings(matched: Match, prefix: str = "") -> list[str]:
    """Log all that matching had to say, and return it."""
    warnings = [*matched.rejections, *matched.warnings]
    for warning in warnings:
        logger.warning("%s%s", prefix, warning)
    return warnings
