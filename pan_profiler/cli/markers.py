from typing import Any

import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial, print_result
from pan_profiler.cli.options import reading


@click.command(cls=Command)
@click.option(
    "-i", "--input", "corpus", type=shared.PATH, required=True, help="Posts, a corpus or a log."
)
@click.option(
    "-m",
    "--model",
    metavar="FOLDER",
    help="Use this model's predicted classes.  [default: the labels, or else the bundled model]",
)
@shared.method
@shared.truth_elsewhere
@click.option(
    "--trait",
    "traits",
    multiple=True,
    metavar="NAME[:TYPE]",
    help="Only this trait, which may be a column of the input. Repeatable.",
)
@click.option(
    "--top",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    metavar="N",
    help="Words for each class.",
)
@shared.min_texts
@shared.as_json
@shared.hardware
@reading
def markers(model: str | None, as_json: bool, options: dict[str, Any], **arguments: Any) -> None:
    """List the words that most mark each class."""
    # Here `-m none` asks for the bundled model's classes, which leaving -m out does not.
    chosen = pan_profiler.load() if model and model.lower() == "none" else model
    result = pan_profiler.markers(model=chosen, **arguments, **options)
    print_result(result, as_json)
    exit_if_partial(result.failures)
