"""Times, however they are spelt, as seconds that sort."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pan_profiler._util.messages import count, warn
from pan_profiler.corpus.tables.database import listed, quote
from pan_profiler.errors import InputError, UsageError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

UNDATED = -1e11
"""Added to a time that gives an order and no date, such as a clock or a small number."""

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
_PARTS = "before hour minute second half zone sign east east_minute after"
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
_REMEDY = "Give its spelling with --time-format, in the codes of strptime."


def plain_seconds(db: "DuckDBPyConnection", time_format: str | None) -> str:
    """SQL that reads `time` if it is in the user's format, in ISO's, or a number. It is quick."""
    if time_format:
        import duckdb

        try:
            db.execute(f"SELECT {_parsed(quote(''), [time_format])}")
        except duckdb.InvalidInputException as error:
            raise UsageError(f"--time-format {time_format!r} is no strptime format.") from error
        has_year = any(code in time_format for code in ("%Y", "%y", "%G", "%c", "%x"))
        return f"{_parsed('time', [time_format])} + {0 if has_year else UNDATED}"
    # A cast would ignore `PM`, and may take a zone's name for another zone's.
    return f"""CASE WHEN time LIKE '____-%' THEN CASE
            WHEN time[-1] > '9' AND time[-1] <> 'Z' THEN NULL
            WHEN strlen(time) <= 19 THEN epoch(try_cast(time AS TIMESTAMP))
            ELSE epoch(try_cast(time AS TIMESTAMPTZ)) END
        WHEN strlen(time) = 12 AND NOT contains(time, '.') THEN NULL
        ELSE coalesce(CASE WHEN time[:2] IN ('19', '20') THEN CASE strlen(time)
                WHEN 8 THEN {_parsed("time", ["%Y%m%d"])}
                WHEN 14 THEN {_parsed("time", ["%Y%m%d%H%M%S"])} END END,
            CASE WHEN time[-1] <= '9' THEN {_epoch("try_cast(replace(time, ',', '.') AS DOUBLE)")}
            END) END"""


def read_the_rest(
    db: "DuckDBPyConnection",
    time_format: str | None,
    needs_order: bool,
    place: Callable[[int, int], str],
) -> str:
    """Read the times in `stored` that `plain_seconds` left. `place` names a file's line.

    If the texts need their order, a time that is unreadable or ambiguous is an `InputError`.
    Returns why the dates cannot be trusted, if they cannot.
    """
    if not db.execute("FROM rows WHERE time IS NOT NULL LIMIT 1").fetchone():
        return ""
    readings = _read_spellings(db, time_format)
    timed = "rows JOIN spellings USING (file, time)"

    def first(condition: str, rows: str = timed) -> str:
        found = db.execute(
            f"SELECT file, line, time FROM {rows} WHERE {condition} ORDER BY ALL LIMIT 1"
        ).fetchone()
        return f"{place(*found[:2])}: {found[2][:60]!r}" if found else ""

    counts = ", ".join(f"count(*) FILTER ({reading} IS NULL)" for reading in readings)
    (unread,) = db.execute(f"SELECT {counts} FROM {timed}").fetchall()
    best, *others = (r for r, left in zip(readings, unread, strict=True) if left == min(unread))
    if min(unread):
        problem = f"{first(f'{best} IS NULL')} is not a known time. {_REMEDY}"
        if needs_order:
            raise InputError(problem)
        warn(
            f"{count(min(unread), 'date')} could not be read, so those posts have no date, and "
            f"come after their author's others. The first is in {problem}"
        )
    doubt = ""
    for other in others:
        if not (where := first(f"{best} <> {other}")):
            continue
        doubt = f"{where} is ambiguous in its day and month. {_REMEDY}"
        ranks = (
            f"rank() OVER (PARTITION BY id ORDER BY coalesce(seconds, {r}))" for r in (best, other)
        )
        ranked = f"""(SELECT file, line, time, {" <> ".join(ranks)} AS is_disputed
            FROM rows LEFT JOIN spellings USING (file, time) WHERE left_out IS NULL)"""
        if where := first("is_disputed AND time IS NOT NULL", ranked):
            problem = f"{where} is ambiguous in its day and month, and"
            if needs_order:
                raise InputError(f"{problem} the order of queries depends on them. {_REMEDY}")
            warn(f"{problem} so posts keep the file's order. {_REMEDY}")
            db.execute("UPDATE stored SET seconds = NULL")
            return doubt
    db.execute(
        f"""UPDATE stored SET seconds = {best} FROM spellings
        WHERE stored.file = spellings.file AND stored.time = spellings.time"""
    )
    return doubt


def _parsed(text: str, formats: Sequence[str]) -> str:
    return f"epoch(try_strptime({text}, {listed(formats)}))"


def _epoch(number: str) -> str:
    """Its size shows whether a number counts seconds, or thousandths of them, and so on."""
    units = " ".join(f"WHEN {number} >= 1e{n + 8} THEN {number} / 1e{n}" for n in (9, 6, 3, 0))
    return f"CASE {units} ELSE {number} + {UNDATED} END"


def _read_spellings(db: "DuckDBPyConnection", time_format: str | None) -> list[str]:
    """Make `spellings`, with a column of seconds for each order of day, month and year."""
    rows = "SELECT DISTINCT file, time FROM rows WHERE time IS NOT NULL"
    if time_format:
        db.execute(f"CREATE TABLE spellings AS SELECT *, NULL::DOUBLE AS unread FROM ({rows})")
        return ["unread"]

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
    clear = f"""coalesce(digits, clock + CASE
        WHEN date = '' AND parts.hour <> '' THEN file::BIGINT * {_SECONDS_A_DAY} + {UNDATED}
        WHEN regexp_matches(date, '^\\d{{4}}') THEN {_parsed("date", _YEAR_FIRST_DATES)}
        ELSE {_parsed("date", _CLEAR_DATES)} END,
        CASE WHEN regexp_matches(time, '^\\d{{4}}-.* [A-Za-z]+/')
            THEN epoch(try(time::TIMESTAMPTZ)) END)"""
    readings = {
        f"reading{i}": f"coalesce(clear, clock + {_parsed('date', formats)})"
        for i, formats in enumerate(_ORDERS)
    }
    rows = f"SELECT *, {_twelve_digits(db)} AS digits FROM ({rows})"
    rows = f"""SELECT *, regexp_extract(lower(CASE WHEN digits IS NULL THEN time END),
        {quote(_CLOCK)}, {_PARTS.split()}) AS parts FROM ({rows})"""
    rows = f"SELECT *, trim({date}) AS date, {clock} AS clock FROM ({rows})"
    db.execute(
        f"""CREATE TABLE spellings AS SELECT file, time,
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
    return f"CASE WHEN {is_digits} THEN coalesce({reading}, time::DOUBLE / 1000) END"
