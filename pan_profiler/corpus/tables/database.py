"""DuckDB, offline and within a memory limit. What does not fit goes to disk."""

import errno
import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pan_profiler.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FOR_LONG_ROWS = "SET threads = 1; SET memory_limit = '1200MB'"
"""Settings for a query that must hold 2,048 rows at once, however long they are."""

_WHITE_SPACE = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
)
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "memory_limit": "600MB",
    "threads": 2,  # each needs its own share of the limit
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


@contextmanager
def connect(subject: Path, scratch: Path | None = None) -> Iterator["DuckDBPyConnection"]:
    """A database whose failures become errors about `subject`."""
    import duckdb  # slow to import, and a PAN corpus has no need of it

    with (
        TemporaryDirectory(dir=scratch) as spill,
        about(subject, Path(spill)),
        duckdb.connect(config={**_SETTINGS, "temp_directory": spill}) as db,
    ):
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        yield db


@contextmanager
def about(subject: Path, scratch: Path) -> Iterator[None]:
    """Turn DuckDB's failures into errors about `subject`, or about a full disk at `scratch`."""
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        if os.strerror(errno.ENOSPC) in reason or "max_temp_directory_size" in str(error):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(scratch)) from error
        if "Malformed JSON" in reason:
            cause = reason.rpartition('"')[2].strip(" ,")
            raise InputError(f"{subject} is cut short or is no valid JSON: {cause}") from error
        raise InputError(f"{subject} cannot be processed: {reason}") from error
    except RuntimeError as error:
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from error
        raise


def copy_out(rows: str, copy: Path, subject: Path, quoted: bool) -> None:
    """Write rows as CSV, so that they can be read in pieces of a bounded size.

    DuckDB reads 2,048 rows at a time however long they are. Each step of a query makes a copy of
    them, and this query has no step.
    """
    mark = quote('"' if quoted else "")
    with connect(subject, copy.parent) as db:
        db.execute(FOR_LONG_ROWS)
        db.execute(
            f"COPY ({rows}) TO {quote(str(copy))} "
            f"(FORMAT csv, HEADER false, QUOTE {mark}, ESCAPE {mark})"
        )


def quote(text: str) -> str:
    """SQL for exactly this text."""
    literal = "'" + text.replace("'", "''") + "'"
    return "(" + literal.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else literal


def trimmed(text: str) -> str:
    """SQL for a text without spaces at its ends. Trimming is slow, so they are looked at first."""
    has_spaces = f"starts_with({text}, ' ') OR ends_with({text}, ' ')"
    return f"CASE WHEN {has_spaces} THEN trim({text}) ELSE {text} END"


def stripped(text: str) -> str:
    """SQL for `str.strip`, so that a text is the same from a table as from Python."""
    spaces = quote(_WHITE_SPACE)
    return f"""CASE WHEN contains({spaces}, {text}[1]) OR contains({spaces}, {text}[-1])
        THEN trim({text}, {spaces}) ELSE {text} END"""


def identifier(name: str) -> str:
    """SQL for the column of exactly this name."""
    return '"' + name.replace('"', '""') + '"'


def file(path: Path) -> str:
    """SQL for exactly this file's name: DuckDB would expand a `*` in it."""
    return quote(glob.escape(str(path.resolve())))


def parquet(path: Path, options: str = "") -> str:
    """SQL for a Parquet file's rows."""
    return f"read_parquet({file(path)}, hive_partitioning = false{options})"
