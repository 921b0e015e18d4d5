"""DuckDB, offline and within a memory limit. What does not fit goes to disk."""

import errno
import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from pan_profiler.errors import InputError

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "memory_limit": "800MB",
    "threads": 2,  # each needs its own share of the limit
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


@contextmanager
def connect(subject: Path, scratch: Path | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database whose failures become errors about `subject`."""
    with TemporaryDirectory(dir=scratch) as spill:
        try:
            with duckdb.connect(config={**_SETTINGS, "temp_directory": spill}) as db:
                db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                yield db
        except duckdb.Error as error:
            reason = str(error).splitlines()[0]
            if os.strerror(errno.ENOSPC) in reason or "max_temp_directory_size" in str(error):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), spill) from error
            raise InputError(f"{subject} cannot be processed: {reason}") from error
        except RuntimeError as error:
            if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from error
            raise


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file(path: Path) -> str:
    """SQL for exactly this file's name: DuckDB would expand a `*` in it."""
    return quote(glob.escape(str(path.resolve())))


def parquet(path: Path, options: str = "") -> str:
    return f"read_parquet({file(path)}, hive_partitioning = false{options})"
