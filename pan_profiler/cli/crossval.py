from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.printing import print_result, save_drawings
from pan_profiler.cli.reading import reading


@click.command(cls=Command)
@shared.training
@click.option(
    "--folds", type=click.IntRange(2), metavar="K", help="Stratified folds.  [default: 10]"
)
@click.option(
    "--split",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="In place of folds, score one fixed share of the authors.",
)
@click.option(
    "--repeats", type=click.IntRange(1), default=1, metavar="R", help="Repeat with other seeds."
)
@click.option(
    "--train-ratio",
    type=click.FloatRange(0, 1, min_open=True),
    multiple=True,
    metavar="SHARE",
    help="Train on this share of the training authors. Repeatable.",
)
@click.option(
    "--sweep",
    multiple=True,
    metavar="KEY=A,B",
    callback=shared.parse_pairs,
    help="Try each of these values of a setting. Repeatable.",
)
@click.option(
    "--cache",
    type=shared.PATH,
    help="For embeddings and finished folds.  [default: ~/.cache/pan-profiler]",
)
@click.option("--no-cache", is_flag=True, help="Reuse nothing and keep nothing.")
@click.option(
    "--scores",
    type=shared.FILE,
    help="A table of the out-of-fold predictions. Further methods get tables beside it.",
)
@shared.drawings
@shared.as_json
@shared.hardware
@shared.scheduler
@reading
def crossval(
    methods: tuple[str, ...],
    report: Path | None,
    figure: Path | None,
    as_json: bool,
    options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Cross-validate methods on the same folds."""
    experiment = pan_profiler.crossval(method=methods, **keywords, **options)
    print_result(experiment, as_json)
    save_drawings(experiment, report, figure)
    exit_if_partial(experiment.failures)
