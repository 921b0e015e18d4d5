from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.printing import print_result, save_drawings
from pan_profiler.cli.reading import reading


@click.command(cls=Command)
@click.option(
    "-i", "--input", "corpus", type=shared.PATH, required=True, help="Posts, a corpus or a log."
)
@shared.model
@shared.method
@click.option(
    "--by", metavar="COLUMN", help="A group for each value of this column, or of lang or n_texts."
)
@click.option(
    "--trait", "traits", multiple=True, metavar="NAME", help="Only this trait. Repeatable."
)
@click.option(
    "--truth", type=shared.PATH, help="Some authors' labels, to correct for a change of genre."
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
