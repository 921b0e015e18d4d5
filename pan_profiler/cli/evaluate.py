from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command
from pan_profiler.cli.printing import print_result, save_drawings
from pan_profiler.cli.reading import reading


@click.command(cls=Command)
@click.option(
    "-i",
    "--input",
    "predictions",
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
@shared.drawings
@shared.as_json
@reading
def evaluate(
    report: Path | None,
    figure: Path | None,
    as_json: bool,
    options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Score a run against the truth, as PAN does for its editions."""
    evaluation = pan_profiler.evaluate(**keywords, **options)
    print_result(evaluation, as_json)
    save_drawings(evaluation, report, figure)
