"""Times, however they are spelt, as seconds that sort."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pan_profiler._util.messages import count
from pan_profiler.corpus.tables.database import quote
from pan_profiler.errors import InputError, UsageError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Hours east of UTC. A name that several zones share still orders one person's texts.
_ZONES = {
    "z": 0, "utc": 0, "ut": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2,
    "eet": 2, "eest": 3, "msk": 3, "wat": 1, "sast": 2, "eat": 3, "pkt": 5, "ist": 5.5, "wib": 7,
    "hkt": 8, "sgt": 8, "awst": 8, "jst": 9, "kst": 9, "acst": 9.5, "acdt": 10.5, "aest": 10,
    "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3, "art": -3, "nst": -3.5, "ndt": -2.5, "ast": -4,
    "adt": -3, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8,
    "pdt": -7, "akst": -9, "akdt": -8, "hst": -10,
}  # fmt: skip

# A time is taken apart into its clock, its zone and its date, so few formats are left to try.
_PARTS = [
    "before", "hour", "minute", "second", "half", "zone", "sign", "east", "east_minute", "after",
]  # fmt: skip
_CLOCK = (
    r"^(.*?\D)??(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\b\.?)?"
    rf"\s*(?:({'|'.join(_ZONES)})\b)?\s*(?:([-+])(\d\d?):?(\d\d)?\b)?(.*)$"
)
_NO_PART_OF_A_DATE = (
    r"\(.*\)|\b(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b|\b(?:at|of)\b"
    r"|(\d)(?:st|nd|rd|th|t)\b"
)
_MONTH = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|t?ember|ober)\b"
)
_CLEAR_DATES = ("%d %b %y", "%d %b %Y", "%b %d %y", "%b %d %Y")
_YEAR_FIRST_DATES = ("%Y %m %d", "%Y %b %d", "%Y%m%d", "%Y%m%dt%H%M%S", "%Y%m%dt%H%M%Sz")
_ORDERS = (("%d %m %y", "%d %m %Y"), ("%m %d %y", "%m %d %Y"), ("%y %m %d",))
_SECONDS_A_DAY = 86_400
_REMEDY = "Give its spelling with --time-format, such as '%d/%m/%Y %H:%M'."


def plain_seconds(db: "DuckDBPyConnection", time_format: str | None) -> str:
    """SQL that reads `time` if it is in the user's format, in ISO's, or a number. It is quick."""
    if time_format:
        import duckdb

        try:
            db.execute(f"SELECT {_parsed(quote(''), [time_format])}")
        except duckdb.InvalidInputException as error:
            raise UsageError(f"--time-format {time_format!r} is no strptime format.") from error
        return _parsed("time", [time_format])
    # A cast would ignore `PM`, and may take a zone's name for another zone's.
    return f"""CASE WHEN time LIKE '____-%' THEN CASE
            WHEN time[-1] > '9' AND time[-1] <> 'Z' THEN NULL
            WHEN strlen(time) <= 19 THEN epoch(try_cast(time AS TIMESTAMP))
            ELSE epoch(try_cast(time AS TIMESTAMPTZ)) END
        WHEN strlen(time) = 12 AND NOT contains(time, '.') THEN NULL
        ELSE coalesce(CASE WHEN strlen(time) = 14 THEN {_parsed("time", ["%Y%m%d%H%M%S"])} END,
            CASE WHEN time[-1] <= '9' THEN try_cast(replace(time, ',', '.') AS DOUBLE) END) END"""


def read_the_rest(
    db: "DuckDBPyConnection",
    time_format: str | None,
    needs_order: bool,
    place: Callable[[int, int], str],
) -> tuple[str, list[str]]:
    """Read the times in `rows` that `plain_seconds` left. Returns SQL for the seconds, and notes.

    If the texts need their order, a time that is unreadable or ambiguous is an `InputError`.
    `place` names a file's line.
    """
    if not db.execute("SELECT 1 FROM rows WHERE time IS NOT NULL LIMIT 1").fetchone():
        return "seconds", []
    readings = ["seconds"] if time_format else _add_readings(db)
    counts = ", ".join(f"count(time) FILTER ({reading} IS NULL)" for reading in readings)
    (unread,) = db.execute(f"SELECT {counts} FROM rows").fetchall()
    best, *others = (r for r, left in zip(readings, unread, strict=True) if left == min(unread))
    notes = []
    if min(unread):
        ((file, line, time),) = db.execute(
            f"SELECT file, line, time FROM rows WHERE time IS NOT NULL AND {best} IS NULL LIMIT 1"
        ).fetchall()
        first = f"{place(file, line)}: {time[:60]!r} is not a known time."
        if needs_order:
            raise InputError(f"{first} {_REMEDY}")
        notes.append(
            f"{count(min(unread), 'date')} could not be read, so those posts come after their "
            f"author's others, in the file's order. The first is in {first} {_REMEDY}"
        )
    for other in others:
        if disputed := _first_disputed(db, best, other):
            file, line, time = disputed
            doubt = f"{place(file, line)}: the day and month of {time!r} are ambiguous, and"
            if needs_order:
                raise InputError(f"{doubt} the order of queries depends on them. {_REMEDY}")
            return "NULL::DOUBLE", [f"{doubt} so posts keep the file's order. {_REMEDY}"]
    return best, notes


def _parsed(text: str, formats: Sequence[str]) -> str:
    return f"epoch(try_strptime({text}, [{', '.join(map(quote, formats))}]))"


def _add_readings(db: "DuckDBPyConnection") -> list[str]:
    """Add a column of seconds to `rows` for each order of day, month and year, and name them."""

    def number(part: str) -> str:
        return f"coalesce(try_cast(replace(parts.{part}, ',', '.') AS DOUBLE), 0)"

    hour = f"""CASE WHEN parts.half = '' THEN {number("hour")}
        ELSE {number("hour")} % 12 + 12 * (parts.half = 'p')::INT END"""
    zone = f"coalesce({list(_ZONES.values())}[list_position({list(_ZONES)}, parts.zone)], 0)"
    east = f"if(parts.sign = '-', -1, 1) * ({number('east')} + {number('east_minute')} / 60)"
    clock = f"3600 * ({hour} - {zone} - {east}) + 60 * {number('minute')} + {number('second')}"
    date = "CASE WHEN parts.hour = '' THEN lower(time) ELSE parts.before || ' ' || parts.after END"
    for pattern, replacement in ((_NO_PART_OF_A_DATE, r"\1"), (_MONTH, r"\1"), (r"[^\pL\d]+", " ")):
        date = f"regexp_replace({date}, {quote(pattern)}, {quote(replacement)}, 'g')"
    # A clock without a date counts within its file: such logs come as a file a day.
    clear = f"""coalesce(seconds, digits, clock + CASE
        WHEN date = '' AND parts.hour <> '' THEN file * {_SECONDS_A_DAY}
        WHEN regexp_matches(date, '^\\d{{4}}') THEN {_parsed("date", _YEAR_FIRST_DATES)}
        ELSE {_parsed("date", _CLEAR_DATES)} END,
        CASE WHEN regexp_matches(time, '^\\d{{4}}-.* [A-Za-z]+/')
            THEN epoch(try(time::TIMESTAMPTZ)) END)"""
    readings = {
        f"reading{i}": f"coalesce(clear, clock + {_parsed('date', formats)})"
        for i, formats in enumerate(_ORDERS)
    }
    rows = f"SELECT *, {_twelve_digits(db)} AS digits FROM rows"
    rows = f"""SELECT *, regexp_extract(lower(CASE WHEN digits IS NULL THEN time END),
        {quote(_CLOCK)}, {_PARTS}) AS parts FROM ({rows})"""
    rows = f"SELECT *, trim({date}) AS date, {clock} AS clock FROM ({rows})"
    db.execute(
        f"""CREATE OR REPLACE TABLE rows AS SELECT * EXCLUDE (digits, parts, date, clock, clear),
        {", ".join(f"{sql} AS {name}" for name, sql in readings.items())}
        FROM (SELECT *, {clear} AS clear FROM ({rows}))"""
    )
    return list(readings)


def _twelve_digits(db: "DuckDBPyConnection") -> str:
    """`YYYYMMDDHHMM`, Excite's `YYMMDDHHMMSS` or a plain number: whichever reads most of them."""
    with_century = f"CASE WHEN time[:2] IN ('19', '20') THEN {_parsed('time', ['%Y%m%d%H%M'])} END"
    dates = [with_century, _parsed("time", ["%y%m%d%H%M%S"])]
    is_digits = "regexp_full_match(time, '\\d{12}')"
    ((total, *read),) = db.execute(
        f"SELECT count(*), count({dates[0]}), count({dates[1]}) FROM rows WHERE {is_digits}"
    ).fetchall()
    # A stray value that is no date stays a number, as it would in a column of them.
    reading = dates[read.index(max(read))] if 2 * max(read) > total else "NULL"
    return f"CASE WHEN {is_digits} THEN coalesce({reading}, time::DOUBLE) END"


def _first_disputed(db: "DuckDBPyConnection", one: str, other: str) -> tuple[int, int, str] | None:
    """The first time whose place among its author's depends on the reading."""
    if not db.execute(f"SELECT 1 FROM rows WHERE {one} <> {other} LIMIT 1").fetchone():
        return None
    return db.execute(
        f"""SELECT file, line, time FROM (SELECT file, line, time,
            rank() OVER (PARTITION BY id ORDER BY {one})
                <> rank() OVER (PARTITION BY id ORDER BY {other}) AS is_disputed
            FROM rows WHERE coalesce({one}, {other}) IS NOT NULL AND left_out IS NULL)
        WHERE is_disputed AND time IS NOT NULL ORDER BY file, line LIMIT 1"""
    ).fetchone()
