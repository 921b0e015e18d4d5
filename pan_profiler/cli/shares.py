from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler.api.choices import PERIODS
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial, print_result, save_drawings
from pan_profiler.cli.options import reading


@click.command(cls=Command)
@click.option(
    "-i", "--input", "corpus", type=shared.PATH, required=True, help="Posts, a corpus or a log."
)
@shared.model
@shared.method
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="A group for each value of this column, or of lang or n_texts. Repeatable.",
)
@click.option(
    "--per",
    type=click.Choice(PERIODS, case_sensitive=False),
    help="A group for each period, of the authors who posted in it.",
)
@click.option("--versus", metavar="GROUP", help="Give each group's difference from this one.")
@click.option(
    "--weight", metavar="COLUMN", help="Survey weights, or n_texts for the share of posts."
)
@click.option(
    "--trait", "traits", multiple=True, metavar="NAME", help="Only this trait. Repeatable."
)
@click.option(
    "--truth", type=shared.PATH, help="Labels for some authors, such as a sheet from `sample`."
)
@click.option(
    "--labels-chosen",
    type=click.Choice(["random", "by-class"], case_sensitive=False),
    default="random",
    show_default=True,
    help="How the labelled authors were chosen: by-class if a class was oversampled.",
)
@shared.min_texts
@shared.drawings
@shared.as_json
@shared.hardware
@shared.scheduler
@reading
def shares(
    report: Path | None,
    figure: Path | None,
    force: bool,
    as_json: bool,
    options: dict[str, Any],
    **arguments: Any,
) -> None:
    """Estimate groups' class shares and means, with intervals."""
    result = pan_profiler.shares(**arguments, **options)
    print_result(result, as_json)
    if as_json:
        click.echo("\n".join(result.assumptions), err=True)
    save_drawings(result, report, figure)
    exit_if_partial(result.failures)
