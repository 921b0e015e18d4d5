"""The options for reading a corpus, which every command that reads one takes."""

import logging
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any, get_args

import click

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.pan.editions import KEYS
from pan_profiler.data import Genre

logger = logging.getLogger(__name__)

_COLUMN = "by its name, its number from 1, or a path such as user.id_str"
_OPTIONS = (
    click.option("--lang", metavar="CODE", help="Only this language; or a table's language."),
    click.option(
        "--edition",
        type=click.Choice(list(map(str, KEYS)), case_sensitive=False),
        metavar="EDITION",
        help="PAN's edition, by its year or its name, such as 2017 or celebrity-2019.",
    ),
    click.option("--encoding", default="utf-8", show_default=True, help="Of tables and truth."),
    click.option("--user-column", metavar="COLUMN", help=f"A table's authors, {_COLUMN}."),
    click.option("--text-column", metavar="COLUMN", help="A table's texts, likewise."),
    click.option("--query-column", metavar="COLUMN", help="The same as --text-column."),
    click.option("--time-column", metavar="COLUMN", help="A table's times, likewise."),
    click.option("--time-format", metavar="FORMAT", help="A table's times, as '%d/%m/%Y %H:%M'."),
    click.option(
        "--genre",
        type=click.Choice(get_args(Genre), case_sensitive=False),
        help="What a table holds. Queries lose their repeats, and posts their retweets.",
    ),
    click.option("--keep-retweets", is_flag=True, help="Read a table's retweets too."),
)


def reading(callback: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading a corpus, and pass them as one argument, `options`."""

    @wraps(callback)
    def collected(**arguments: Any) -> None:
        # The arguments come in the order in which they were given.
        spellings = [name for name in arguments if name in ("text_column", "query_column")]
        if all(arguments[name] for name in spellings):
            dropped, kept = arguments.pop(spellings[0]), arguments[spellings[1]]
            if dropped != kept:
                logger.warning(
                    "--text-column and --query-column are one option, so %r is dropped.", dropped
                )
        names = [field.name for field in fields(ReadOptions) if field.name in arguments]
        options = ReadOptions(**{name: arguments.pop(name) for name in names})
        callback(options=options, **arguments)

    command: Callable[..., None] = collected
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
