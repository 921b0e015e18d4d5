"""The page of `evaluate --report`."""

from pathlib import Path

from pan_profiler.reports.pages import write_page
from pan_profiler.scoring import significance
from pan_profiler.scoring.evaluation import Evaluation
from pan_profiler.scoring.matching import Match


def write_evaluation(
    evaluation: Evaluation, matched: Match, run: Path, truth: Path, page: Path
) -> None:
    """Write the scores of `run` against `truth`, with their intervals and breakdowns."""
    by_language = matched.outcomes.items()
    write_page(
        "evaluation.html",
        page,
        evaluation=evaluation,
        run=run.resolve().name,
        truth=truth.resolve().name,
        intervals={lang: significance.intervals(outcomes) for lang, outcomes in by_language},
        within={lang: outcomes.within() for lang, outcomes in by_language},
    )
