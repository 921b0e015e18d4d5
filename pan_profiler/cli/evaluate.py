from pathlib import Path

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command
from pan_profiler.cli.printing import print_confusion, print_json, print_table
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.output.prototext import four_decimals, write_prototext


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
@click.option("--report", type=shared.PAGE, help="An HTML page with intervals and breakdowns.")
@shared.as_json
@reading
def evaluate(
    run: Path,
    truth: Path,
    output: Path | None,
    report: Path | None,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Score a run as PAN's evaluators do."""
    from pan_profiler.scoring import evaluation

    found, matched = evaluation.evaluate_in_detail(run, truth, options)
    if report:
        from pan_profiler.reports.evaluation import write_evaluation

        write_evaluation(found, matched, run, truth, report)
    if output:
        write_prototext(found.official, output, matched.edition)
    if as_json:
        print_json(found)
        return

    results = found.languages.values()
    rows = [["predicted", *(f"{own.predicted}/{own.authors}" for own in results)]]
    for name in {name: None for own in results for name in own.measures}:
        values = (own.measures.get(name) for own in results)
        rows.append([name, *("-" if value is None else four_decimals(value) for value in values)])
    print_table([f"PAN {found.edition}" if found.edition else "", *found.languages], rows)
    if found.ranking is not None and found.mean is not None:
        click.echo(f"\nRanking score: {four_decimals(found.ranking)} ({found.ranking_rule})")
        if found.mean != found.ranking:
            click.echo(f"Mean over {', '.join(found.languages)}: {four_decimals(found.mean)}")
    for lang, own in found.languages.items():
        print_confusion(lang, own.confusion)
