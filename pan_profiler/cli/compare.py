from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command
from pan_profiler.cli.printing import print_result, save_drawings
from pan_profiler.cli.reading import reading


@click.command(cls=Command)
@click.argument("runs", type=shared.PATH, nargs=-1, metavar="RUN_A RUN_B [RUN]...")
@shared.truth
@shared.drawings
@shared.as_json
@reading
def compare(
    runs: tuple[Path, ...],
    truth: Path,
    report: Path | None,
    figure: Path | None,
    force: bool,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Test whether two or more runs really differ."""
    comparison = pan_profiler.compare(runs, truth, **options)
    print_result(comparison, as_json)
    save_drawings(comparison, report, figure)
