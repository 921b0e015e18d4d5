from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler._util.outputs import PAGE, check_output
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.reading import reading


@click.command(cls=Command)
@click.option(
    "-i", "--input", "source", type=shared.PATH, required=True, help="A corpus or a query log."
)
@click.option("-o", "--output", type=shared.FILE, required=True, help="The HTML page to write.")
@shared.model
@shared.method
@click.option(
    "--author", "authors", multiple=True, metavar="ID", help="Only this author. Repeatable."
)
@shared.force
@reading
def explain(
    source: Path,
    output: Path,
    model: str | None,
    method: str | None,
    authors: tuple[str, ...],
    force: bool,
    options: dict[str, Any],
) -> None:
    """Show which texts and words drove predictions."""
    check_output(output, PAGE, force=force, inputs=[source])
    result = pan_profiler.explain(source, model, method=method, authors=authors, **options)
    result.report(output, force=force)
    click.echo(f"{result}\nWrote {output}")
    exit_if_partial(result.failures)
