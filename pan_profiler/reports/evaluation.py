"""The page of `evaluate --report`."""

from pathlib import Path

from pan_profiler.evaluation import significance
from pan_profiler.evaluation.breakdown import rows_of_text_counts
from pan_profiler.evaluation.evaluate import Details, Evaluation
from pan_profiler.evaluation.matching import Match
from pan_profiler.reports.document import Table
from pan_profiler.reports.pages import write_page
from pan_profiler.reports.sections import trait_sections
from pan_profiler.reports.tables import figure, group_tables, measure_titles, span


def write_evaluation(
    evaluation: Evaluation, details: Details, run: Path, truth: Path, page: Path
) -> None:
    """Write the scores of `run` against `truth`, with their intervals, plots and breakdowns."""
    matched = details.matched
    languages = [
        {
            "lang": lang,
            "result": result,
            "summary": _summary(result.measures, matched, lang),
            "sections": trait_sections(
                details.answers[lang],
                result.confusion,
                rows_of_text_counts(matched.attributes[lang]),
            ),
            "groups": list(group_tables(evaluation.by or "", result.groups)),
            "within": matched.outcomes[lang].within(),
        }
        for lang, result in evaluation.languages.items()
    ]
    write_page(
        "evaluation.html",
        page,
        evaluation=evaluation,
        run=run.resolve().name,
        truth=truth.resolve().name,
        languages=languages,
    )


def _summary(measures: dict[str, float], matched: Match, lang: str) -> Table:
    outcomes = matched.outcomes[lang]
    intervals = significance.intervals(outcomes)
    numbers = {trait.name for trait in outcomes.traits if trait.numeric}
    titles = measure_titles(measures, numbers, matched.edition)
    rows = [[title, figure(measures[n]), span(intervals[n])] for n, title in titles.items()]
    return Table("", ["measure", "score", "95% bootstrap interval"], rows)
