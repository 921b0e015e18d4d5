"""The cache of folds, embeddings and encoders' vectors: private, of a stated size, and clearable.

Any folder can serve, and may hold other files. Only those with our names are ever removed.
"""

import math
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pan_profiler._util.messages import warn
from pan_profiler._util.outputs import check_folder
from pan_profiler._util.scratch import PREFIX, scratch_folder
from pan_profiler._util.system import locked, private_folder
from pan_profiler.errors import ProfilerError, UsageError

SIZE_VARIABLE, _GIGABYTES = "PAN_PROFILER_CACHE_GB", 5

_ENTRY_NAMES = {
    "folds": re.compile(r"fold-[0-9a-f]{24}\.safetensors"),
    "embeddings": re.compile(r"embeddings-[0-9a-f]{24}\.bin"),
    "encoder vectors": re.compile(r"encoder-[0-9a-f]{24}\.sqlite"),
}
KINDS = tuple(_ENTRY_NAMES)

_LOCK, _STARTED = ".in-use", ".started"
"""Two files in a run's working folder: a lock that it holds, and a mark of when it took that."""
_OWNER_ONLY = 0o600


@dataclass(frozen=True)
class CacheEntry:
    """A file of the cache."""

    path: Path
    kind: str
    size: int
    used_ns: int


def default_folder() -> Path:
    """Where the cache is unless the user names a folder. It need not exist."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pan-profiler"


def default_cache() -> Path | None:
    """The default folder, made and private; or None, with a warning, if there can be none."""
    try:
        check_folder(folder := default_folder())
        return private_folder(folder)
    except (OSError, RuntimeError, ProfilerError):
        warn("There is no home folder for a cache, so nothing is kept. Give --cache.")
        return None


def size_limit() -> int:
    """The bytes that a cache may hold between runs."""
    text = os.environ.get(SIZE_VARIABLE) or str(_GIGABYTES)
    with suppress(ValueError):
        if 0 <= (gigabytes := float(text)) < math.inf:
            return round(gigabytes * 1e9)
    raise UsageError(f"{SIZE_VARIABLE} must be a number of gigabytes, not {text!r}.")


@contextmanager
def open_cache(folder: Path | None) -> Iterator[Path]:
    """Use a cache for one run, and then cut it to size. Yield a scratch folder.

    The scratch folder lies in the cache, if there is one, since a cluster's workers share that.
    """
    if folder is None:
        with scratch_folder() as scratch:
            yield scratch
        return
    limit = size_limit()
    check_folder(folder)
    try:
        with _working_folder(folder) as scratch:
            yield scratch
    finally:
        trim(folder, limit)


def is_cached(path: Path) -> bool:
    """Whether an entry exists. If so, it becomes the most recently used."""
    with suppress(OSError):
        os.utime(path)
    return path.exists()


@contextmanager
def new_entry(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which no other user can read. It then becomes the entry `path`."""
    with _working_folder(path.parent) as scratch:
        yield (temporary := scratch / path.name)
        with suppress(OSError):  # a file system without permissions
            temporary.chmod(_OWNER_ONLY)
        temporary.replace(path)


def touch_entry(path: Path) -> None:
    """Make an entry that grows in place, or mark it as the most recently used."""
    _make(path.parent)
    path.touch(_OWNER_ONLY)


def entries(folder: Path) -> list[CacheEntry]:
    """A cache's entries, the most recently used first."""
    found = []
    for path in folder.iterdir() if folder.is_dir() else ():
        for kind, name in _ENTRY_NAMES.items():
            with suppress(FileNotFoundError):  # another run has just dropped it
                if name.fullmatch(path.name) and path.is_file() and not path.is_symlink():
                    status = path.stat()
                    found.append(CacheEntry(path, kind, status.st_size, status.st_mtime_ns))
    return sorted(found, key=lambda entry: -entry.used_ns)


def trim(folder: Path, limit: int) -> list[CacheEntry]:
    """Drop the entries unused for longest, until the rest fit `limit`. Return those dropped.

    What a run in progress may have used is spared. What killed runs left behind goes.
    """
    in_use_since, total, dropped = _sweep(folder), 0, []
    for entry in entries(folder):
        if entry.size <= limit:  # one that could never fit does not push the others out
            total += entry.size
        fits = limit > 0 and max(total, entry.size) <= limit
        with suppress(OSError):
            if fits or entry.used_ns >= in_use_since:
                entry.path.chmod(_OWNER_ONLY)
            else:
                entry.path.unlink()
                dropped.append(entry)
    return dropped


def _make(folder: Path) -> None:
    """A folder that the user made keeps its permissions. The entries in it are private."""
    if not folder.is_dir():
        private_folder(folder)


@contextmanager
def _working_folder(folder: Path) -> Iterator[Path]:
    """A scratch folder that shows other runs since when this one lives, and when it has died."""
    _make(folder)
    with scratch_folder(folder) as scratch, locked(scratch / _LOCK):
        (scratch / _STARTED).touch()
        yield scratch


def _sweep(folder: Path) -> float:
    """Remove dead runs' working folders, and return when the earliest living run started."""
    earliest = math.inf
    for marker in list(folder.glob(f"{PREFIX}*/{_STARTED}")):
        with suppress(OSError):
            try:
                with locked(marker.with_name(_LOCK), wait=False):
                    pass
            except TimeoutError:
                earliest = min(earliest, marker.stat().st_mtime_ns)
            else:
                shutil.rmtree(marker.parent, ignore_errors=True)
    return earliest
