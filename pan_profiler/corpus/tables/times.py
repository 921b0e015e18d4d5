"""Times, however they are spelt, as seconds that sort."""

import math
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
_DAY, _MONTH_NUMBER = r"(0?[1-9]|[12]\d|3[01])", "(0?[1-9]|1[0-2])"
_DATE_IN_DIGITS = r"(19|20)\d\d([01]\d[0-3]\d|\d{10})"
_ORDERS = {
    "day_first": (("%d %m %y", "%d %m %Y"), rf"{_DAY} {_MONTH_NUMBER} \d+"),
    "month_first": (("%m %d %y", "%m %d %Y"), rf"{_MONTH_NUMBER} {_DAY} \d+"),
    "year_first": (("%y %m %d",), rf"\d\d {_MONTH_NUMBER} {_DAY}"),
}
"""The ways to read a date of three numbers, each with its formats and its pattern. 30 February fits
the pattern and no format: it is a slip in that date, and says nothing against the order."""
_STRAY_SHARE, _FEWEST_ROWS_FOR_A_STRAY = 0.005, 50
_TOO_MANY_YEARS = 5
"""Dates that read as this many times more years with the year first do not have it first."""
_TIMED = "rows JOIN spellings USING (file, time)"
_SERIAL_DAYS = {1970: 25_569, 2000: 36_526, 2050: 54_789}
"""The number by which a spreadsheet stores the first day of these years."""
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
    number = _epoch("try_cast(replace(time, ',', '.') AS DOUBLE)")
    # A cast would ignore `PM`, and may take a zone's name for another zone's.
    return f"""CASE WHEN time LIKE '____-%' THEN CASE
            WHEN time[-1] > '9' AND time[-1] <> 'Z' THEN NULL
            WHEN strlen(time) <= 19 THEN epoch(try_cast(time AS TIMESTAMP))
            ELSE epoch(try_cast(time AS TIMESTAMPTZ)) END
        WHEN strlen(time) = 12 AND NOT contains(time, '.') THEN NULL
        WHEN strlen(time) IN (8, 14) AND regexp_full_match(time, {quote(_DATE_IN_DIGITS)})
            THEN {_parsed("time", ["%Y%m%d", "%Y%m%d%H%M%S"])}
        WHEN time[-1] <= '9' THEN {number} END"""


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
    if not (time_format or needs_order):
        _read_serial_days(db)
    if not db.execute("FROM rows WHERE time IS NOT NULL LIMIT 1").fetchone():
        return ""
    _read_spellings(db, time_format, needs_order)

    def first(condition: str, rows: str = _TIMED) -> str:
        found = db.execute(
            f"SELECT file, line, time FROM {rows} WHERE {condition} ORDER BY ALL LIMIT 1"
        ).fetchone()
        return f"{place(*found[:2])}: {found[2][:60]!r}" if found else ""

    best, *others = ["unread"] if time_format else _possible_orders(db)
    ((unread,),) = db.execute(f"SELECT count(*) FROM {_TIMED} WHERE {best} IS NULL").fetchall()
    if unread:
        problem = f"{first(f'{best} IS NULL')} is not a known time. {_REMEDY}"
        if needs_order:
            raise InputError(problem)
        warn(
            f"{count(unread, 'date')} could not be read. A post with such a date is in no period, "
            f"and comes after its author's other posts. The first is in {problem}"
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


def _read_serial_days(db: "DuckDBPyConnection") -> None:
    """Read small numbers as a spreadsheet's count of days, if that puts them all in our time."""
    number, is_undated = f"(seconds - {UNDATED})", f"seconds < {UNDATED / 2}"
    ((are_days,),) = db.execute(
        f"""SELECT bool_and({number} BETWEEN {_SERIAL_DAYS[2000]} AND {_SERIAL_DAYS[2050]})
        FROM stored WHERE {is_undated}"""
    ).fetchall()
    if are_days:
        seconds = f"({number} - {_SERIAL_DAYS[1970]}) * {_SECONDS_A_DAY}"
        db.execute(f"UPDATE stored SET seconds = round({seconds}) WHERE {is_undated}")


def _possible_orders(db: "DuckDBPyConnection") -> list[str]:
    """The orders of day, month and year that the dates allow, the best first.

    A few stray dates rule out no order, so one slip cannot change how all the others are read.
    """
    rows, against, unread, years = 0, {}, {}, {}
    for order, (_, pattern) in _ORDERS.items():
        ((rows, unread[order], against[order], years[order], last_day),) = db.execute(
            f"""SELECT count(*), count(*) FILTER ({order} IS NULL),
                count(*) FILTER ({order} IS NULL AND NOT regexp_full_match(date, {quote(pattern)})),
                count(DISTINCT year(day)), max(day(day))
            FROM (SELECT *, make_timestamp(1000000 * ({order} - clock)::BIGINT) AS day
                FROM {_TIMED} WHERE clear IS NULL)"""
        ).fetchall()
    # `29/03/26` also reads with the year first, but then a year of posts becomes 31 years. Dates
    # that were cut back to the first of the month are the exception: they may well span so many.
    others = [order for order in ("day_first", "month_first") if unread[order] < rows / 2]
    if (last_day or 0) > 1 and any(
        years["year_first"] >= _TOO_MANY_YEARS * years[order] for order in others
    ):
        del against["year_first"]
    most = min(against.values()) + _strays_among(rows)
    return sorted((order for order in against if against[order] <= most), key=unread.__getitem__)


def _strays_among(rows: int) -> int:
    """How many of a column's dates may be slips. In a short column, every date is evidence."""
    return math.ceil(_STRAY_SHARE * rows) if rows >= _FEWEST_ROWS_FOR_A_STRAY else 0


def _parsed(text: str, formats: Sequence[str]) -> str:
    return f"epoch(try_strptime({text}, {listed(formats)}))"


def _epoch(number: str) -> str:
    """Its size shows whether a number counts seconds, or thousandths of them, and so on."""
    units = " ".join(f"WHEN {number} >= 1e{n + 8} THEN {number} / 1e{n}" for n in (9, 6, 3, 0))
    return f"CASE {units} ELSE {number} + {UNDATED} END"


def _read_spellings(db: "DuckDBPyConnection", time_format: str | None, needs_order: bool) -> None:
    """Make `spellings`, with a column of seconds for each order of day, month and year."""
    rows = "SELECT DISTINCT file, time FROM rows WHERE time IS NOT NULL"
    if time_format:
        db.execute(f"CREATE TABLE spellings AS SELECT *, NULL::DOUBLE AS unread FROM ({rows})")
        return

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
        order: f"coalesce(clear, clock + {_parsed('date', formats)})"
        for order, (formats, _) in _ORDERS.items()
    }
    rows = f"SELECT *, {_twelve_digits(db, needs_order)} AS digits FROM ({rows})"
    rows = f"""SELECT *, regexp_extract(lower(CASE WHEN digits IS NULL THEN time END),
        {quote(_CLOCK)}, {_PARTS.split()}) AS parts FROM ({rows})"""
    rows = f"SELECT *, trim({date}) AS date, {clock} AS clock FROM ({rows})"
    db.execute(
        f"""CREATE TABLE spellings AS SELECT file, time, date, clock, clear,
        {", ".join(f"{sql} AS {name}" for name, sql in readings.items())}
        FROM (SELECT *, {clear} AS clear FROM ({rows}))"""
    )


def _twelve_digits(db: "DuckDBPyConnection", needs_order: bool) -> str:
    """SQL for a time of 12 digits: `YYYYMMDDHHMM`, Excite's `YYMMDDHHMMSS`, or milliseconds."""
    has_century = r"regexp_matches(time, '^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d')"
    without_century = _parsed("time", ["%y%m%d%H%M%S"])
    is_digits = r"regexp_full_match(time, '\d{12}')"
    ((rows, fit_with, fit_without),) = db.execute(
        f"""SELECT count(*), count(*) FILTER ({has_century}), count({without_century})
        FROM rows WHERE {is_digits}"""
    ).fetchall()
    if 2 * max(fit_with, fit_without) <= rows:
        return f"CASE WHEN {is_digits} THEN time::DOUBLE / 1000 END"
    seconds = without_century
    if fit_with + _strays_among(rows) >= fit_without:
        seconds = f"CASE WHEN {has_century} THEN {_parsed('time', ['%Y%m%d%H%M'])} END"
    if needs_order:  # a broken row of a published log keeps a place, though it gets no date
        seconds = f"coalesce({seconds}, time::DOUBLE / 1000 + {UNDATED})"
    return f"CASE WHEN {is_digits} THEN {seconds} END"
