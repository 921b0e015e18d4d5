from pathlib import Path
from typing import Any

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.reading import reading
from pan_profiler.wording import count


@click.command(cls=Command)
@click.option(
    "-i",
    "-c",
    "--input",
    "source",
    type=shared.PATH,
    required=True,
    help="A corpus or a query log.",
)
@click.option("-o", "--output", type=shared.PATH, help="The folder for one XML file an author.")
@shared.model
@shared.method
@click.option("--scores", type=shared.FILE, help="A .csv or .parquet of labels and probabilities.")
@click.option("--resume", is_flag=True, help="Finish an interrupted run.")
@shared.hardware
@shared.scheduler
@reading
def predict(
    model: Path,
    output: Path | None,
    scores: Path | None,
    jobs: int,
    device: str,
    scheduler: str | None,
    **arguments: Any,
) -> None:
    """Predict every author's traits."""
    from pan_profiler.model.folder import ModelFolder
    from pan_profiler.runs.plan import Hardware
    from pan_profiler.runs.writing import Request, write_run

    hardware = Hardware(jobs, device, scheduler)
    report = write_run(
        Request(
            model=ModelFolder.open(model),
            output=output,
            scores=scores,
            hardware=hardware,
            **arguments,
        )
    )
    for lang, method in report.methods.items():
        click.echo(f"{lang}: {count(report.predicted[lang], 'author')} predicted with {method}")
    click.echo(f"Wrote {' and '.join(str(path) for path in (output, scores) if path)}")
    exit_if_partial(report.failures)
