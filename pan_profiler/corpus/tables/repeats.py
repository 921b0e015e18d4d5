"""Count a post once, however many rows it fills."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pan_profiler.corpus.tables import field_names, layouts, times
from pan_profiler.corpus.tables.database import quote
from pan_profiler.corpus.tables.rows import Extractor, Rows
from pan_profiler.corpus.tables.shapes import NO_VALUE
from pan_profiler.corpus.tables.table import may_be_rounded, plain_name

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[aApP][mM])?")
_NUMBER_WITH_CLOCK = re.compile(
    r"(19|20)\d{6}T?(?P<clock>\d{4,6})|(?P<seconds>\d{9,10})|\d{5}[.,](?P<fraction>\d+)"
)
"""A date and a clock in digits, a count of seconds or finer units, or a spreadsheet's days."""
_MIDNIGHT = re.compile(r"0?0:00(:00)?|12:00(:00)? ?[aA][mM]")

_LONG_ID = 10
"""An id of this many characters is no place in a thread, and no code for a status."""
_SECONDS_A_DAY = 86_400


def post_keys(rows: Rows, extractor: Extractor, reposts: Sequence[bool]) -> list[int | None]:
    """A number for each row that has a post's id. An author's rows with one number are one post.

    An id that was found by its name may be a thread's, or a place in one, so it needs the same
    text. A layout's id needs only the same moment, since a post may have been edited or cut short.
    """
    roles = extractor.roles
    ids = rows.cells(roles.post_id)
    name = plain_name(extractor.table.last_name(roles.post_id[0][0]))
    is_known, names_post = bool(roles.layout.post_id), name in field_names.POST_ID_NAMES
    nothing = [""] * len(ids)
    is_short = min(map(len, ids), default=0) < _LONG_ID
    threads = rows.cells(roles.thread) if is_short else nothing
    clocks = rows.others.get("has_clock", nothing)
    keys: list[int | None] = []
    for id_, thread, time, has_clock, text, is_repost in zip(
        ids, threads, rows.times, clocks, rows.texts, reposts or nothing, strict=True
    ):
        if id_ in NO_VALUE:
            keys.append(None)
        elif is_known and has_clock and not may_be_rounded(id_):
            keys.append(hash((id_, time, bool(is_repost))))
        elif len(id_) < _LONG_ID:
            keys.append(hash((id_, thread, time, text)))
        elif names_post and not may_be_rounded(id_):
            keys.append(hash((id_, text)))  # the time may be that of each download
        else:
            keys.append(hash((id_, time, text)))
    return keys


def have_clocks(times: Sequence[str]) -> list[bool]:
    """Which times give more than a day."""
    return [":" in time or bool(_NUMBER_WITH_CLOCK.match(time)) for time in times]


def is_after_midnight(time: str) -> bool:
    """Spreadsheets and data frames write a bare date as its midnight, so that is no time of day."""
    if clock := _CLOCK.search(time):
        return not _MIDNIGHT.fullmatch(clock[0])
    if not (number := _NUMBER_WITH_CLOCK.match(time)):
        return False
    if seconds := number["seconds"]:
        return int(seconds) % _SECONDS_A_DAY != 0
    return bool((number["clock"] or number["fraction"]).strip("0"))


def mark_repeats(db: "DuckDBPyConnection", has_keys: bool, has_times_of_day: bool) -> None:
    """Leave out all but one of the rows of each post, and list them in the table `repeats`.

    Each is listed with the row that was kept, so that the post can count in every row's groups.
    """
    db.execute("CREATE TABLE repeats (position BIGINT, original BIGINT)")
    passes = []
    if has_keys:
        passes.append(("key", "key NOTNULL"))
    if has_times_of_day:
        # A time that could not be read is compared as it is written. A bare clock has no day.
        moment = "text, seconds, CASE WHEN seconds IS NULL THEN time END"
        is_timed = f"has_clock AND coalesce(seconds > {times.UNDATED / 2}, time NOTNULL)"
        passes.append((moment, is_timed))
    for same, applies in passes:
        posts = f"""(SELECT position, id, hash(id, {same}) AS post,
            coalesce(size, strlen(text)) AS size FROM rows WHERE left_out IS NULL AND {applies})"""
        # Of a post's copies, the longest is the one that was not cut short.
        db.execute(
            f"""CREATE OR REPLACE TABLE copies AS
            SELECT position, first_value(position) OVER (
                PARTITION BY id, post ORDER BY size DESC, position) AS original
            FROM {posts} WHERE post IN (SELECT post FROM {posts} GROUP BY post HAVING count(*) > 1)
            QUALIFY position <> original;
            UPDATE repeats SET original = copies.original FROM copies
            WHERE repeats.original = copies.position;
            INSERT INTO repeats FROM copies;
            UPDATE stored SET left_out = {quote(layouts.REPEATED)}
            WHERE rowid IN (SELECT position FROM copies)"""
        )
