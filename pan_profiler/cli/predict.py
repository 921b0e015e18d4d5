import sys
from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.reading import reading

_STREAM = Path("-")


@click.command(cls=Command)
@click.option(
    "-i",
    "-c",
    "--input",
    "source",
    type=shared.PATH,
    required=True,
    help="A table of posts, a corpus or a query log; or - for an author on each line of stdin.",
)
@click.option("-o", "--output", type=shared.PATH, help="The folder for a run in PAN's form.")
@shared.model
@shared.method
@click.option(
    "--scores",
    type=shared.FILE,
    help="A .csv, .parquet or .jsonl of labels and probabilities; or - for JSON Lines on stdout.",
)
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Carry a column into --scores. Repeatable."
)
@shared.min_texts
@click.option("--resume", is_flag=True, help="Finish an interrupted run.")
@shared.force
@shared.hardware
@shared.scheduler
@reading
def predict(
    source: Path,
    output: Path | None,
    scores: Path | None,
    model: str | None,
    method: str | None,
    device: str,
    keep: tuple[str, ...],
    min_texts: int,
    options: dict[str, Any],
    **running: Any,
) -> None:
    """Predict every author's traits."""
    opened = pan_profiler.load(model, method=method, device=device)
    options |= {"keep": keep, "min_texts": min_texts}
    is_printed = scores == _STREAM
    if source != _STREAM:
        table = sys.stdout if is_printed else scores
        summary = opened.write_run(source, output, scores=table, **running, **options)
    elif is_printed and not (output or running["resume"] or running["scheduler"]):
        summary = opened.pipe(sys.stdin.buffer, sys.stdout, **options)
    else:
        raise click.UsageError(
            "-i - answers each line as it comes, so give --scores -, and no -o, --resume or "
            "--scheduler. For those, save the input as a file."
        )
    if counts := str(summary):
        click.echo(counts, err=is_printed)
    if written := [str(path) for path in (output, scores) if path not in (None, _STREAM)]:
        click.echo(f"Wrote {' and '.join(written)}", err=is_printed)
    exit_if_partial(summary)
