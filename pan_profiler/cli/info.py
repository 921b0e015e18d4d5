import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command
from pan_profiler.cli.printing import print_result


@click.command(cls=Command)
@click.argument("model", required=False)
@click.option("--settings", is_flag=True, help="Also list each method's settings.")
@shared.as_json
def info(model: str | None, settings: bool, as_json: bool) -> None:
    """Describe a model folder, or list the bundled models and describe the default."""
    print_result(pan_profiler.info(model, settings=settings), as_json)
