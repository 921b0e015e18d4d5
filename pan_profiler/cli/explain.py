from pathlib import Path
from typing import Any

import click

from pan_profiler._util.messages import count
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions


@click.command(cls=Command)
@click.option(
    "-i", "--input", "source", type=shared.PATH, required=True, help="A corpus or a query log."
)
@click.option("-o", "--output", type=shared.PAGE, required=True, help="The HTML page to write.")
@shared.model
@shared.method
@click.option("--author", "ids", multiple=True, metavar="ID", help="Only this author. Repeatable.")
@reading
def explain(
    source: Path,
    output: Path,
    model: str | None,
    method: str | None,
    ids: tuple[str, ...],
    options: dict[str, Any],
) -> None:
    """Show which texts and words drove predictions."""
    from pan_profiler.model.choice import find_model
    from pan_profiler.model.folder import ModelFolder
    from pan_profiler.predict import explanation

    report = explanation.explain(
        source, output, ModelFolder.open(find_model(model)), ReadOptions(**options), method, ids
    )
    for lang, name in report.methods.items():
        click.echo(f"{lang}: {count(report.predicted[lang], 'author')} explained with {name}")
    click.echo(f"Wrote {output}")
    exit_if_partial(report.failures)
