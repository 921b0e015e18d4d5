"""The command line. Each command imports the layers below only when it runs, so `--help` is
quick."""

import atexit
import gc
import sys

import click

from pan_profiler.cli.command import OrderedCommands
from pan_profiler.cli.commands import (
    cache,
    compare,
    crossval,
    evaluate,
    explain,
    info,
    markers,
    predict,
    train,
    validate,
)
from pan_profiler.cli.estimates import regress, shares
from pan_profiler.cli.sample import sample
from pan_profiler.version import VERSION


@click.group(
    cls=OrderedCommands,
    commands=[
        predict,
        evaluate,
        sample,
        shares,
        regress,
        train,
        crossval,
        compare,
        explain,
        markers,
        validate,
        info,
        cache,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, prog_name="pan-profiler")
@click.option("--verbose", is_flag=True, help="Show the traceback of an error.")
def main(verbose: bool) -> None:
    """Predict authors' traits from their tweets, posts or search queries.

    The exit status is 0 if a command succeeds, 1 if it fails, 2 if it was called wrongly, and 3 if
    it had to leave some authors out.
    """
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    """Spare a process that is ending a tenth of a second of collecting garbage."""
    if "torch" not in sys.modules:  # its extensions report whatever was not freed as a leak
        gc.freeze()
