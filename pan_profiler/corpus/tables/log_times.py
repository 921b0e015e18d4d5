"""SQL that turns a log's times, however they are spelt, into numbers that sort."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import duckdb

from pan_profiler.corpus.tables.database import quote
from pan_profiler.errors import InputError, UsageError

_CLOCKS = (" %H:%M:%S", " %H:%M", "", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S.%f", "T%H:%M:%S")
_NAMED_MONTHS = (
    "%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y",
    "%A %B %d %Y", "%Y.%m.%d", "%Y/%m/%d", "%Y-%m-%d",
)  # fmt: skip
_WHOLE = ("%a %b %d %H:%M:%S %z %Y", "%a %b %d %H:%M:%S %Y", "%d/%b/%Y:%H:%M:%S %z",
          "%a %d %b %Y %H:%M:%S %z", "%a %d %b %Y %H:%M:%S GMT", "%Y%m%dT%H%M%S")  # fmt: skip
_ORDERS = (("%d/%m/%y", "%d/%m/%Y"), ("%m/%d/%y", "%m/%d/%Y"), ("%y/%m/%d",))


def _parse(formats: Iterable[str], text: str = "replace(time, ',', '')") -> str:
    return f"epoch(try_strptime({text}, [{', '.join(map(quote, formats))}]))"


def _with_clocks(dates: Iterable[str]) -> list[str]:
    return [date + clock for clock in _CLOCKS for date in dates]


# A clock without a date counts within its file: such logs come as a file a day.
_UNAMBIGUOUS = f"""coalesce(
    CASE WHEN time[5] = '-' AND length(time) <= 19 THEN epoch(try_cast(time AS TIMESTAMP))
         WHEN time[5] = '-' THEN epoch(try_cast(time AS TIMESTAMPTZ))
         WHEN time[2] = ':' OR time[3] = ':' THEN file * 86400 + coalesce(
             epoch(try_strptime(time, ['%I:%M:%S %p', '%I:%M %p'])::TIME),
             epoch(try_cast(time AS TIME)))
         WHEN length(time) = 12 THEN {_parse(["%y%m%d%H%M%S"], "time")}
         WHEN length(time) = 14 THEN {_parse(["%Y%m%d%H%M%S"], "time")} END,
    try_cast(replace(time, ',', '.') AS DOUBLE),
    CASE WHEN time[5] IN ('.', '/', '-') OR regexp_matches(time, '[A-Za-z]{{3}}|T')
         THEN {_parse([*_with_clocks(_NAMED_MONTHS), *_WHOLE])} END)"""


def seconds(db: duckdb.DuckDBPyConnection, files: Sequence[Path], time_format: str | None) -> str:
    """An expression over the table `log` that reads every time, and in only one order."""
    candidates = [_parse([time_format], "time")] if time_format else [_UNAMBIGUOUS]
    try:
        unread = [_first_unread(db, candidates[0])]
    except duckdb.InvalidInputException as error:
        raise UsageError(f"--time-format {time_format!r} is no strptime format.") from error
    if unread[0] is None:
        return candidates[0]
    if not time_format:
        spellings = ([d.replace("/", mark) for mark in "/.-" for d in dates] for dates in _ORDERS)
        candidates = [f"coalesce({_UNAMBIGUOUS}, {_parse(_with_clocks(s))})" for s in spellings]
        unread = [_first_unread(db, candidate) for candidate in candidates]
    fitting = [sql for sql, row in zip(candidates, unread, strict=True) if row is None]
    remedy = "Give its spelling with --time-format, such as '%d/%m/%Y %H:%M'."
    if not fitting:
        file, line, time = max(row for row in unread if row)
        raise InputError(f"{files[file]}, line {line}: {time!r} is not a known time. {remedy}")
    for other in fitting[1:]:
        disputed = db.execute(
            f"""SELECT file, line, time FROM log WHERE time IS NOT NULL
            QUALIFY rank() OVER (PARTITION BY id ORDER BY {fitting[0]})
                 <> rank() OVER (PARTITION BY id ORDER BY {other}) ORDER BY file, line LIMIT 1"""
        ).fetchone()
        if disputed:
            file, line, time = disputed
            raise InputError(
                f"{files[file]}, line {line}: the day and month of {time!r} are ambiguous, and the "
                f"order of queries depends on them. {remedy}"
            )
    return fitting[0]


def _first_unread(db: duckdb.DuckDBPyConnection, sql: str) -> tuple[int, int, str] | None:
    return db.execute(
        f"SELECT file, line, time FROM log WHERE time IS NOT NULL AND {sql} IS NULL "
        "ORDER BY file, line LIMIT 1"
    ).fetchone()
