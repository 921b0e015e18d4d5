"""`shares` and `regress`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pan_profiler
from pan_profiler.api.choices import FAMILIES, PERIODS
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import (
    Command,
    exit_if_partial,
    print_result,
    save_drawings,
    start_workers_early,
)
from pan_profiler.cli.options import reading

if TYPE_CHECKING:
    from pan_profiler.api.estimates import Regression, Shares

_input = click.option(
    "-i",
    "--input",
    "corpus",
    type=shared.PATH,
    help="The posts. Without them, --predictions gives the authors and their columns.",
)
_truth = click.option(
    "--truth",
    type=shared.PATH,
    multiple=True,
    help="Labels for a random sample, such as a filled sheet. Repeat it for each coder.",
)
_predictions = click.option(
    "--predictions",
    type=shared.FILE,
    help="In place of -m, a score table, or any table of labels, probabilities or numbers by id.",
)
_weight = click.option(
    "--weight",
    metavar="COLUMN",
    help="A column of survey weights, or n_texts to weigh each author by their posts.",
)
_output = click.option(
    "-o", "--output", type=shared.FILE, help="Write the table of estimates to this .csv."
)


@click.command(cls=Command)
@_input
@_truth
@shared.model
@_predictions
@click.option(
    "--trait",
    "traits",
    multiple=True,
    metavar="NAME",
    help="Only this trait. One that nothing predicts is learnt from the labels. Repeatable.",
)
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
@click.option("--bins", metavar="A,B,...", help="Give a number's shares in bands that start here.")
@_weight
@click.option(
    "--labels-chosen",
    type=click.Choice(["random", "by-class"], case_sensitive=False),
    default="random",
    show_default=True,
    help="How the labelled authors were chosen: by-class if a class was oversampled.",
)
@shared.min_texts
@_output
@shared.drawings
@shared.as_json
@shared.method
@shared.hardware
@shared.scheduler
@reading
def shares(
    report: Path | None,
    figure: Path | None,
    as_json: bool,
    options: dict[str, Any],
    **arguments: Any,
) -> None:
    """Estimate groups' class shares and means, with intervals."""
    if arguments["corpus"] and not (arguments["predictions"] or arguments["scheduler"]):
        start_workers_early(arguments["corpus"], arguments["jobs"])
    _show(pan_profiler.shares(**arguments, **options), report, figure, as_json)


@click.command(cls=Command)
@_input
@click.option(
    "--formula",
    required=True,
    metavar='"Y ~ A + B"',
    help="A name is a predicted trait, or else a column of the input, or else one of the truth.",
)
@_truth
@shared.model
@_predictions
@click.option(
    "--family",
    type=click.Choice(FAMILIES, case_sensitive=False),
    help="[default: logistic for an outcome of two classes, and linear for any number]",
)
@_weight
@shared.min_texts
@_output
@shared.drawings
@shared.as_json
@shared.method
@shared.hardware
@shared.scheduler
@reading
def regress(
    report: Path | None,
    figure: Path | None,
    as_json: bool,
    options: dict[str, Any],
    **arguments: Any,
) -> None:
    """Fit a regression with predicted traits, corrected by a sample of labels."""
    _show(pan_profiler.regress(**arguments, **options), report, figure, as_json)


def _show(
    result: "Shares | Regression",
    report: Path | None,
    figure: Path | None,
    as_json: bool,
) -> None:
    print_result(result, as_json)
    if as_json:
        click.echo("\n".join(result.assumptions), err=True)
    save_drawings(result, report, figure)
    exit_if_partial(result.failures)
