"""A run's hidden working folder: what it was asked, the grouped log, and each batch's receipt."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pan_profiler.corpus import folders
from pan_profiler.errors import UsageError
from pan_profiler.system import write_whole

logger = logging.getLogger(__name__)

_REQUEST = "request.json"
_DEEPEST = 6


@dataclass(frozen=True)
class Journal:
    folder: Path

    @property
    def started_ns(self) -> int:
        return (self.folder / _REQUEST).stat().st_mtime_ns

    def receipt(self, number: int) -> Path:
        return self.folder / f"{number}.receipt"

    def discard(self) -> None:
        (self.folder / _REQUEST).unlink(missing_ok=True)  # first: what is left is then no run
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def open_journal(folder: Path, request: dict[str, str], resume: bool) -> Iterator[Journal]:
    """The folder goes when the run is complete, or when it fails with nothing to keep."""
    journal, path = Journal(folder), folder / _REQUEST
    created = [parent for parent in folder.parents if not parent.exists()]
    if resume and path.exists():
        before = json.loads(path.read_bytes())
        if changes := [name for name in request if before.get(name) != request[name]]:
            raise UsageError(
                f"The run in {folder.parent} cannot be resumed: the {' and the '.join(changes)} "
                "changed. Run without --resume to start again."
            )
    else:
        if resume:
            logger.info("There is no interrupted run in %s, so this is a new one.", folder.parent)
        elif path.exists():
            logger.warning(
                "Starting again over an interrupted run. --resume would have finished it."
            )
        journal.discard()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            write_whole(path, json.dumps(request))
        yield journal
    except BaseException as error:
        if any(folder.glob("*.receipt")):
            error.add_note("Finished work is kept: run the same command with --resume.")
        else:
            journal.discard()
            for parent in [
                *(folder.parent.iterdir() if created and folder.parent.is_dir() else ()),
                *created,
            ]:
                with suppress(OSError):
                    parent.rmdir()
        raise
    journal.discard()


def fingerprint(path: Path, ignored: Collection[Path]) -> str:
    """A digest of the names, sizes and modification times of an input's files."""
    digest = hashlib.sha256()

    def add(place: str, name: str) -> None:
        with suppress(OSError):
            status = os.stat(f"{place}{os.sep}{name}")  # noqa: PTH116
            digest.update(f"{name!a} {status.st_size} {status.st_mtime_ns}\n".encode())

    def walk(folder: Path, depth: int) -> None:
        files, subfolders = folders.listing(folder)
        for name in files:
            if not folders.is_truth(name) and not any(
                p.name == name and p.parent == folder for p in ignored
            ):
                add(str(folder), name)
        for name in subfolders if depth else ():
            if folder / name not in ignored:
                with suppress(PermissionError):
                    walk(folder / name, depth - 1)

    path = path.resolve()
    if path.is_dir():
        walk(path, _DEEPEST)
    else:
        add(str(path.parent), path.name)
    return digest.hexdigest()
