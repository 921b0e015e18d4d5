"""Look into the cache, and clear it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pan_profiler._util.cache import KINDS, CacheEntry, default_folder, entries, size_limit, trim
from pan_profiler._util.messages import count, warn
from pan_profiler.api.arguments import Place
from pan_profiler.api.results import Result, command
from pan_profiler.errors import InputError
from pan_profiler.reports.document import Block, Table

if TYPE_CHECKING:
    from pandas import DataFrame


class CacheContents(Result):
    """What a cache holds.

    Attributes:
        path: Its folder.
        limit: The bytes that it may hold between runs.
    """

    def __init__(self, path: Path, removed: Sequence[CacheEntry] | None) -> None:
        self.path, self.limit = path, size_limit()
        self._entries, self._removed = entries(path), removed

    def to_frame(self) -> "DataFrame":
        """Return a row for each `kind` of entry, with its `files` and their `bytes`."""
        from pandas import DataFrame

        return DataFrame(self._rows())

    def to_json(self) -> dict[str, Any]:
        """Return the `path`, the `limit`, the frame's rows as `kinds`, and the files `removed`."""
        removed = len(self._removed or ())
        return {
            "path": str(self.path),
            "limit": self.limit,
            "kinds": self._rows(),
            "removed": removed,
        }

    def _rows(self) -> list[dict[str, Any]]:
        sizes = {kind: [e.size for e in self._entries if e.kind == kind] for kind in KINDS}
        return [{"kind": kind, "files": len(of), "bytes": sum(of)} for kind, of in sizes.items()]

    def _summary(self) -> Iterator[Block]:
        if self._removed is not None:
            freed = sum(entry.size for entry in self._removed)
            yield f"Removed {count(len(self._removed), 'file')}, of {freed / 1e6:,.1f} MB."
        rows = [(r["kind"], f"{r['files']:,}", f"{r['bytes'] / 1e6:,.1f}") for r in self._rows()]
        caption = f"{self.path} keeps up to {self.limit / 1e9:g} GB, and drops the oldest first."
        yield Table(caption, ("kind", "files", "MB"), rows)


@command
def cache(folder: Place | None = None, *, clear: bool = False) -> CacheContents:
    """Describe or clear the cache of `crossval` and `train`, as `pan-profiler cache` does.

    It keeps 5 GB, or as many as the environment variable `PAN_PROFILER_CACHE_GB` says.

    Args:
        folder: One that was given as `--cache`. Without it, `~/.cache/pan-profiler`.
        clear: Remove all entries but those of a run in progress. Other files are left alone.

    Returns:
        What the cache then holds.

    Raises:
        ProfilerError: There is no such folder.
    """
    path = default_folder() if folder is None else Path(folder)
    if folder is not None and not path.is_dir():
        raise InputError(f"{path} is not a folder. Give one that was given as --cache.")
    contents = CacheContents(path, trim(path, 0) if clear else None)
    if clear and (left := entries(path)):
        warn(f"{count(len(left), 'file')} stayed: a run is using them, or they are not yours.")
    return contents
