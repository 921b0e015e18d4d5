"""A run's hidden working folder: what it was asked, the grouped log, and each batch's receipt."""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pan_profiler._util.messages import inform, warn
from pan_profiler._util.system import locked, private_folder, write_whole
from pan_profiler.corpus import folders
from pan_profiler.errors import UsageError
from pan_profiler.predict.loop import Tally

_REQUEST, _LOCK = "request.json", "lock"
_DEEPEST = 6
"""Levels of an input's folders that are looked into. No layout keeps authors deeper."""


@dataclass(frozen=True)
class Receipt:
    """A batch's tally and its rows, a line of JSON each."""

    path: Path

    def write(self, tally: Tally, rows: Sequence[Any]) -> None:
        """Mark the batch as finished."""
        write_whole(self.path, f"{json.dumps(vars(tally))}\n{json.dumps(rows)}")

    def tally(self) -> Tally:
        """The tally that was written."""
        with self.path.open("rb") as file:
            return Tally(**json.loads(file.readline()))

    def rows(self) -> list[Any]:
        """The rows that were written."""
        return list(json.loads(self.path.read_bytes().partition(b"\n")[2]))


@dataclass(frozen=True)
class Journal:
    """The working folder of one run."""

    folder: Path

    @property
    def started_ns(self) -> int:
        """When the run first began, by the file system's clock."""
        return (self.folder / _REQUEST).stat().st_mtime_ns

    def receipt(self, number: int) -> Receipt:
        """The receipt of the run's batch with this number, written or not."""
        return Receipt(self.folder / f"{number}.receipt")

    def request(self) -> dict[str, str] | None:
        """What the run in this folder was asked, if there is one."""
        with suppress(OSError, ValueError):
            return dict(json.loads((self.folder / _REQUEST).read_bytes()))
        return None

    def clear(self) -> None:
        """Remove all but the lock."""
        (self.folder / _REQUEST).unlink(missing_ok=True)  # first: what is left is then no run
        self._remove(path for path in self.folder.iterdir() if path.name != _LOCK)

    def forget_input(self) -> None:
        """Remove the grouped input and all else that a receipt does not vouch for."""
        files = (path for path in self.folder.iterdir() if path.name not in (_LOCK, _REQUEST))
        self._remove(path for path in files if path.suffix != ".receipt")

    @staticmethod
    def _remove(paths: Iterable[Path]) -> None:
        for path in paths:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                with suppress(OSError):
                    path.unlink()


@contextmanager
def open_journal(folder: Path, request: dict[str, str], resume: bool) -> Iterator[Journal]:
    """Claim the folder for one run. It goes when the run ends, or fails with nothing to keep."""
    journal = Journal(folder)
    created = [parent for parent in folder.parents if not parent.exists()]
    private_folder(folder)  # it holds the authors' words and scores
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, folder, created)
        try:
            stack.enter_context(locked(folder / _LOCK, wait=False))
        except TimeoutError as error:
            stack.pop_all()
            raise UsageError(
                f"Another run is writing to {folder.parent}. Wait for it, or give another output."
            ) from error
        _begin(journal, request, resume)
        try:
            if not (folder / _REQUEST).exists():
                write_whole(folder / _REQUEST, json.dumps(request))
            yield journal
        except BaseException as error:
            if any(folder.glob("*.receipt")):
                error.add_note("Finished work is kept: run the same command with --resume.")
            else:
                journal.clear()
            raise
        journal.clear()
        created.clear()


def _begin(journal: Journal, request: dict[str, str], resume: bool) -> None:
    """Keep an interrupted run's work if it is to be resumed, and else clear it away."""
    before, place = journal.request(), journal.folder.parent
    if resume and before:
        import psutil

        if changes := [name for name in request if before.get(name) != request[name]]:
            raise UsageError(
                f"The run in {place} cannot be resumed: the {' and the '.join(changes)} changed. "
                "Run without --resume to start again."
            )
        if journal.started_ns < psutil.boot_time() * 1e9:  # it may not all have reached the disk
            journal.forget_input()
        return
    if resume:
        inform(f"There is no interrupted run in {place}, so this is a new one.")
    elif before:
        warn("Starting again over an interrupted run. --resume would have finished it.")
    journal.clear()


def _remove_if_empty(journal: Path, created: Sequence[Path]) -> None:
    """Remove the journal's folder, and the folders that a failed run made for nothing."""
    language_folders = list(journal.parent.iterdir()) if created else []
    for folder in [journal, *language_folders, *created]:
        with suppress(OSError):
            folder.rmdir()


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
