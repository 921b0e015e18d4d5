from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command
from pan_profiler.cli.printing import print_json, print_notes, print_table, print_tables
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.pan.prototext import write_prototext

if TYPE_CHECKING:
    from pan_profiler.evaluation.evaluate import Evaluation
    from pan_profiler.evaluation.matching import Match


@click.command(cls=Command)
@click.option(
    "-i",
    "--input",
    "run",
    type=shared.PATH,
    required=True,
    help="A folder of predictions, or a score table.",
)
@shared.truth
@click.option("-o", "--output", type=shared.PATH, help="The folder for evaluation.prototext.")
@click.option(
    "--unique-keys",
    is_flag=True,
    help="Give each language's measures keys of their own, as today's TIRA needs.",
)
@click.option(
    "--by",
    metavar="COLUMN",
    help="Also score each group: by n_texts, flag, a kept column, or a column of the truth.",
)
@click.option("--report", type=shared.PAGE, help="An HTML page with intervals and plots.")
@shared.as_json
@reading
def evaluate(
    run: Path,
    truth: Path,
    output: Path | None,
    unique_keys: bool,
    by: str | None,
    report: Path | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Score a run against the truth, as PAN does for its editions."""
    from pan_profiler.evaluation import official
    from pan_profiler.evaluation.evaluate import evaluate_in_detail

    evaluation, details = evaluate_in_detail(run, truth, ReadOptions(**options), by)
    if report:
        from pan_profiler.reports.evaluation import write_evaluation

        write_evaluation(evaluation, details, run, truth, report)
    if output:
        measures = official.unique_measures(details.matched) if unique_keys else evaluation.official
        write_prototext(measures, output, details.matched.edition)
    if as_json:
        print_json(evaluation)
    else:
        _print_summary(evaluation, details.matched)
        _print_traits(evaluation)


def _print_summary(evaluation: "Evaluation", matched: "Match") -> None:
    from pan_profiler.reports.tables import figure, measure_titles

    results = evaluation.languages.values()
    numbers = {
        t.name for outcomes in matched.outcomes.values() for t in outcomes.traits if t.numeric
    }
    names = (name for result in results for name in result.measures)
    rows = [["predicted", *(f"{result.predicted}/{result.authors}" for result in results)]]
    for name, title in measure_titles(names, numbers, matched.edition).items():
        rows.append([title, *(figure(result.measures.get(name)) for result in results)])
    corner = f"PAN {evaluation.edition}" if evaluation.edition else ""
    print_table([corner, *evaluation.languages], rows)
    if evaluation.edition and evaluation.ranking is not None:
        click.echo(f"\nRanking score: {figure(evaluation.ranking)} ({evaluation.ranking_rule})")
        if evaluation.mean != evaluation.ranking:
            click.echo(f"Mean over {', '.join(evaluation.languages)}: {figure(evaluation.mean)}")


def _print_traits(evaluation: "Evaluation") -> None:
    from pan_profiler.evaluation.quality import remarks
    from pan_profiler.reports.tables import group_tables, trait_tables

    for lang, result in evaluation.languages.items():
        print_tables(trait_tables(result.traits, result.confusion), f"{lang}, ")
        print_tables(group_tables(evaluation.by or "", result.groups), f"{lang}, ")
    for lang, result in evaluation.languages.items():
        print_notes(f"{lang}, {remark}" for remark in remarks(result.traits))
