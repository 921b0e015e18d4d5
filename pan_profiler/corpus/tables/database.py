"""DuckDB, offline and within a memory limit. What does not fit goes to disk."""

import errno
import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING

from pan_profiler.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FOR_LONG_ROWS = "SET threads = 1; SET memory_limit = '1200MB'"
"""Settings for a query that must hold 2,048 rows at once, however long they are."""

_WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "memory_limit": "570MB",
    "threads": 2,  # each needs its own share of the limit
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


@contextmanager
def connect(subject: Path, scratch: Path | None = None) -> Iterator["DuckDBPyConnection"]:
    """A database whose failures become errors about `subject`."""
    with (
        TemporaryDirectory(dir=scratch) as spill,
        _about(subject, spill),
        _database(spill) as db,
    ):
        yield db


@contextmanager
def cursor(subject: Path) -> Iterator["DuckDBPyConnection"]:
    """As `connect`, for a query that stores nothing. It spares each of many files the start-up."""
    with _about(subject, gettempdir()), _reader(os.getpid()).cursor() as db:
        yield db


@cache
def _reader(process: int) -> "DuckDBPyConnection":
    # By default a whole row group is fetched ahead, and kept.
    frugal = "SET enable_external_file_cache = false; SET GLOBAL disable_parquet_prefetching = true"
    return _database("").execute(f"{FOR_LONG_ROWS}; {frugal}")


def _database(spill: str) -> "DuckDBPyConnection":
    import duckdb  # slow to import, and a PAN corpus has no need of it

    db = duckdb.connect(config={**_SETTINGS, "temp_directory": spill})
    # DuckDB turns its bar on in an interactive session. In a notebook that cannot draw one, it
    # leaves the bar off, and refuses any `SET` of it.
    if db.execute("SELECT current_setting('enable_progress_bar')").fetchall()[0][0]:
        db.execute("SET enable_progress_bar = false")
    return db.execute("SET GLOBAL TimeZone = 'UTC'")


@contextmanager
def _about(subject: Path, scratch: str) -> Iterator[None]:
    """Turn DuckDB's failures into errors about `subject`, or about a full disk at `scratch`."""
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        if os.strerror(errno.ENOSPC) in reason or "max_temp_directory_size" in str(error):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), scratch) from error
        raise InputError(f"{subject} cannot be processed: {reason}") from error
    except RuntimeError as error:
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from error
        raise


def quote(text: str) -> str:
    """SQL for exactly this text."""
    literal = "'" + text.replace("'", "''") + "'"
    return "(" + literal.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else literal


def listed(texts: Iterable[str]) -> str:
    """SQL for a list of these texts."""
    return f"[{', '.join(map(quote, texts))}]"


def trimmed(text: str) -> str:
    """SQL for a text without spaces at its ends. Trimming is slow, so they are looked at first."""
    has_spaces = f"starts_with({text}, ' ') OR ends_with({text}, ' ')"
    return f"CASE WHEN {has_spaces} THEN trim({text}) ELSE {text} END"


def stripped(text: str) -> str:
    """SQL for `str.strip`."""
    spaces = quote(_WHITE_SPACE)
    return f"""CASE WHEN contains({spaces}, {text}[1]) OR contains({spaces}, {text}[-1])
        THEN trim({text}, {spaces}) ELSE {text} END"""


def identifier(name: str) -> str:
    """SQL for the column of exactly this name."""
    return '"' + name.replace('"', '""') + '"'


def file(path: Path) -> str:
    """SQL for exactly this file's name: DuckDB would expand a `*` in it."""
    return quote(glob.escape(str(path.absolute())))


def csv_piece(text: bytes, types: Mapping[str, str], dialect: str) -> str:
    """SQL for the rows of `text`, with a parameter for the file that it will be written to."""
    columns = ", ".join(f"{name}: '{kind}'" for name, kind in types.items())
    room = len(text) + 2**10  # one buffer holds the piece, so no row is too long for it
    return f"""read_csv(?, auto_detect = false, header = false, hive_partitioning = false,
        parallel = false, max_line_size = {room}, buffer_size = {room}, columns = {{{columns}}},
        {dialect})"""


def parquet(*paths: Path) -> str:
    """SQL for the rows of Parquet files."""
    return f"read_parquet([{', '.join(map(file, paths))}], hive_partitioning = false)"
