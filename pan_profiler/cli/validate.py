import logging
from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import FAILED, Command
from pan_profiler.cli.printing import print_result
from pan_profiler.cli.reading import reading


@click.command(cls=Command)
@click.option(
    "-i",
    "--input",
    "corpus",
    type=shared.PATH,
    required=True,
    help="A corpus, posts or a query log.",
)
@click.option("--predictions", type=shared.PATH, help="A run on it, to check as well.")
@shared.truth_elsewhere
@shared.as_json
@reading
def validate(
    corpus: Path,
    predictions: Path | None,
    truth: Path | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Say what is in a corpus, and what is wrong with it."""
    # The result lists the warnings, so they are not also shown as they come.
    logger = logging.getLogger("pan_profiler")
    logger.addFilter(_is_no_warning)
    try:
        result = pan_profiler.validate(corpus, truth=truth, predictions=predictions, **options)
    finally:
        logger.removeFilter(_is_no_warning)
    print_result(result, as_json)
    if result.errors:
        click.get_current_context().exit(FAILED)


def _is_no_warning(record: logging.LogRecord) -> bool:
    return record.levelno < logging.WARNING
