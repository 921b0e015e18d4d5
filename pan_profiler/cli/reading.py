"""The options for reading a corpus, which every command that reads one takes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

import click

from pan_profiler.api.choices import EDITIONS, LOG_LAYOUTS, Genre

_COLUMN = "by its name, its number from 1, or a path such as user.id_str"
_OPTIONS = (
    click.option("--lang", metavar="CODE", help="Only this language; or a table's language."),
    click.option(
        "--edition",
        type=click.Choice(list(map(str, EDITIONS)), case_sensitive=False),
        metavar="EDITION",
        help="PAN's edition, by its year or its name, such as 2017 or celebrity-2019.",
    ),
    click.option("--encoding", default="utf-8", show_default=True, help="Of tables."),
    click.option("--truth-encoding", metavar="TEXT", help="Of the truth.  [default: --encoding]"),
    click.option(
        "--layout",
        type=click.Choice(LOG_LAYOUTS, case_sensitive=False),
        help="The layout of a log that has no header and is not recognised.",
    ),
    click.option("--author-id", metavar="ID", help="The author of a table that is one person's."),
    click.option("--user-column", metavar="COLUMN", help=f"A table's authors, {_COLUMN}."),
    click.option("--text-column", metavar="COLUMN", help="A table's texts, likewise."),
    click.option("--query-column", metavar="COLUMN", help="--text-column, for queries."),
    click.option("--time-column", metavar="COLUMN", help="A table's times, likewise."),
    click.option("--time-format", metavar="FORMAT", help="A table's times, as '%d/%m/%Y %H:%M'."),
    click.option(
        "--genre",
        type=click.Choice(get_args(Genre), case_sensitive=False),
        help="What a table holds. Queries lose their repeats, and posts their retweets.",
    ),
    click.option("--keep-retweets", is_flag=True, help="Read reposts and forwards too."),
)


def reading(callback: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading a corpus, and pass them as one dict of keywords, `options`."""

    @wraps(callback)
    def collected(**arguments: Any) -> None:
        from pan_profiler.api.arguments import Reading

        options = {name: arguments.pop(name) for name in Reading.__annotations__}
        options = {name: value for name, value in options.items() if value is not None}
        callback(options=options, **arguments)

    command: Callable[..., None] = collected
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
