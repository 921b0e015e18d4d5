from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial, print_result, save_drawings
from pan_profiler.cli.options import reading


@click.command(cls=Command)
@click.option(
    "-i", "--input", "corpus", type=shared.PATH, required=True, help="Posts, a corpus or a log."
)
@click.option(
    "--formula",
    required=True,
    metavar='"Y ~ A + B"',
    help="A name is a trait of the model, or else a column. input:NAME is always the column.",
)
@click.option("--truth", type=shared.PATH, help="Labels for a random sample, as `sample` draws it.")
@click.option(
    "--family",
    type=click.Choice(["linear", "logistic"], case_sensitive=False),
    help="[default: logistic for an outcome of two classes, or else linear]",
)
@shared.model
@shared.method
@shared.min_texts
@shared.drawings
@shared.as_json
@shared.hardware
@shared.scheduler
@reading
def regress(
    report: Path | None,
    figure: Path | None,
    force: bool,
    as_json: bool,
    options: dict[str, Any],
    **arguments: Any,
) -> None:
    """Fit a regression with predicted traits, corrected by a sample of labels."""
    result = pan_profiler.regress(**arguments, **options)
    print_result(result, as_json)
    if as_json:
        click.echo("\n".join(result.assumptions), err=True)
    save_drawings(result, report, figure)
    exit_if_partial(result.failures)
