"""The options for reading a corpus, which every command that reads one takes."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from pan_profiler.corpus.editions import EDITIONS
from pan_profiler.corpus.options import ReadOptions

_YEARS = click.IntRange(min(EDITIONS), max(EDITIONS))
_COLUMN = "by its name or its number from 1"
_OPTIONS = (
    click.option("--lang", metavar="CODE", help="Only this language; or a log's language."),
    click.option("--edition", type=_YEARS, metavar="YEAR", help="PAN's edition of this year."),
    click.option("--encoding", default="utf-8", show_default=True, help="Of logs and truth."),
    click.option("--user-column", metavar="COLUMN", help=f"A log's users, {_COLUMN}."),
    click.option("--query-column", metavar="COLUMN", help=f"A log's queries, {_COLUMN}."),
    click.option("--time-column", metavar="COLUMN", help=f"A log's times, {_COLUMN}."),
    click.option("--time-format", metavar="FORMAT", help="A log's times, as '%d/%m/%Y %H:%M'."),
)


def reading(callback: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading a corpus, and pass them as one argument, `options`."""

    @wraps(callback)
    def collected(**arguments: Any) -> None:
        names = [field.name for field in fields(ReadOptions) if field.name in arguments]
        options = ReadOptions(**{name: arguments.pop(name) for name in names})
        callback(options=options, **arguments)

    command: Callable[..., None] = collected
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
