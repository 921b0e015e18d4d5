from typing import Any

import click

import pan_profiler
from pan_profiler.api.choices import PERIODS
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial, print_result
from pan_profiler.cli.options import reading


@click.command(cls=Command)
@click.option(
    "-i", "--input", "corpus", type=shared.PATH, required=True, help="The posts, corpus or log."
)
@click.option(
    "-n", type=click.IntRange(1), metavar="N", help="How many authors the sheet has in all."
)
@click.option("-o", "--output", type=shared.FILE, required=True, help="The sheet: .csv or .xlsx.")
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Draw equally from each value of this column, or of lang or n_texts. Repeatable.",
)
@click.option(
    "--per",
    type=click.Choice(PERIODS, case_sensitive=False),
    help="Draw equally from each such period too.",
)
@click.option(
    "--extend",
    type=shared.FILE,
    metavar="SHEET",
    help="Add authors to a copy of this sheet. Without -n, only those that a grown input needs.",
)
@click.option(
    "--group",
    "groups",
    multiple=True,
    metavar="NAME",
    help="With --extend, add authors to this group only. Repeatable.",
)
@click.option(
    "--trait",
    "traits",
    multiple=True,
    metavar="NAME",
    help="Add an empty column for this trait. Repeatable.  [default: the model's traits]",
)
@shared.model
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The seed of a new draw."
)
@shared.force
@reading
def sample(options: dict[str, Any], **arguments: Any) -> None:
    """Draw authors at random, into a sheet for you to label."""
    result = pan_profiler.sample(**arguments, **options)
    print_result(result)
    exit_if_partial(result.failures)
