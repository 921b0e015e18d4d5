from pathlib import Path
from typing import Any

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.printing import print_json, print_notes, print_tables
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions


@click.command(cls=Command)
@click.option(
    "-i", "--input", "source", type=shared.PATH, required=True, help="Posts, a corpus or a log."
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
@click.option("--report", type=shared.PAGE, help="An HTML page of the shares and their intervals.")
@shared.as_json
@shared.hardware
@shared.scheduler
@reading
def shares(
    source: Path,
    model: str | None,
    report: Path | None,
    as_json: bool,
    jobs: int,
    device: str,
    scheduler: str | None,
    options: dict[str, Any],
    **arguments: Any,
) -> None:
    """Estimate groups' class shares and means, with intervals."""
    from pan_profiler.groups.shares import estimate_groups
    from pan_profiler.model.choice import find_model
    from pan_profiler.model.folder import ModelFolder
    from pan_profiler.predict.plan import Hardware
    from pan_profiler.reports.shares import share_tables, write_shares

    hardware = Hardware(jobs, device, scheduler)
    result = estimate_groups(
        source,
        ModelFolder.open(find_model(model)),
        ReadOptions(**options),
        hardware=hardware,
        **arguments,
    )
    if as_json:
        print_json(result.rows())
        click.echo("\n".join(result.assumptions), err=True)
    else:
        for lang, method in result.methods.items():
            click.echo(f"{lang}: predicted with {method}")
        print_tables(share_tables(result))
        print_notes(result.assumptions)
    if report:
        write_shares(result, source, report)
    exit_if_partial(result.failures)
