from pathlib import Path

import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command
from pan_profiler.cli.printing import print_result


@click.command(cls=Command)
@click.argument("folder", type=shared.PATH, required=False)
@click.option("--clear", is_flag=True, help="Remove its entries, and no other file.")
@shared.as_json
def cache(folder: Path | None, clear: bool, as_json: bool) -> None:
    """Describe or clear the cache: the default one, or a folder given as --cache."""
    print_result(pan_profiler.cache(folder, clear=clear), as_json)
