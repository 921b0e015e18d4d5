import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pan_profiler._util.messages import count
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions

if TYPE_CHECKING:
    from pan_profiler.predict.report import RunReport
    from pan_profiler.predict.writing import Request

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
@shared.hardware
@shared.scheduler
@reading
def predict(
    model: str | None, jobs: int, device: str, scheduler: str | None, **arguments: Any
) -> None:
    """Predict every author's traits."""
    from pan_profiler.model.choice import find_model
    from pan_profiler.model.folder import ModelFolder
    from pan_profiler.predict.plan import Hardware
    from pan_profiler.predict.writing import Request, write_run

    arguments["options"] = ReadOptions(**arguments["options"])
    hardware = Hardware(jobs, device, scheduler)
    request = Request(model=ModelFolder.open(find_model(model)), hardware=hardware, **arguments)
    if request.source == _STREAM:
        report = _answer_stdin(request)
    elif request.scores == _STREAM:
        report = _print_scores(request)
    else:
        report = write_run(request)
    for lang, method in report.methods.items():
        line = f"{lang}: {count(report.predicted[lang], 'author')} predicted with {method}"
        click.echo(line, err=request.scores == _STREAM)
    if written := [
        path for path in (request.output, request.scores) if path not in (None, _STREAM)
    ]:
        click.echo(f"Wrote {' and '.join(map(str, written))}", err=request.scores == _STREAM)
    exit_if_partial(report.failures)


def _answer_stdin(request: "Request") -> "RunReport":
    from pan_profiler.predict.pipe import Pipe

    if request.scores != _STREAM or request.output or request.resume or request.hardware.scheduler:
        raise click.UsageError(
            "-i - answers each line as it comes, so give --scores -, and no -o, --resume or "
            "--scheduler. For those, save the input as a file."
        )
    pipe = Pipe(
        request.model, request.options, request.method, request.hardware.device, request.keep,
        request.min_texts,
    )  # fmt: skip
    for answer in pipe.answers(sys.stdin.buffer):
        click.echo(json.dumps(answer))
    return pipe.report


def _print_scores(request: "Request") -> "RunReport":
    from pan_profiler._util.scratch import scratch_folder
    from pan_profiler.predict.writing import write_run

    with scratch_folder() as scratch:
        report = write_run(replace(request, scores=(path := scratch / "scores.jsonl")))
        with path.open(encoding="utf-8") as file:
            sys.stdout.writelines(file)
    return report
