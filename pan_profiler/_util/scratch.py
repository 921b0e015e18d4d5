"""Temporary folders for users' text, which are removed even if the process is told to stop."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

PREFIX = "pan-profiler-"
"""Every scratch folder's name starts with this."""

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_open_folders: dict[Path, int] = {}
"""Each folder, with the id of the process that made it. A forked child must not remove it."""


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new private folder in `parent`, or in the system's temporary folder.

    By default SIGTERM ends Python with no clean-up. So while a folder is open, that default is
    replaced by a handler that removes the folders first. A program's own handler is left alone.
    """
    try:
        with TemporaryDirectory(prefix=PREFIX, dir=parent, ignore_cleanup_errors=True) as name:
            folder = Path(name).resolve()
            _open_folders[folder] = os.getpid()
            try:
                _swap_handlers(signal.SIG_DFL, _remove_folders_and_stop)
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                del _open_folders[folder]
    finally:
        if not _open_folders:
            _swap_handlers(_remove_folders_and_stop, signal.SIG_DFL)


def _swap_handlers(old: "signal._HANDLER", new: "signal._HANDLER") -> None:
    if threading.current_thread() is threading.main_thread():  # no other thread may set one
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) == old:
                signal.signal(number, new)


def _remove_folders_and_stop(number: int, frame: object) -> None:
    for folder, owner in list(_open_folders.items()):
        if owner == os.getpid():
            shutil.rmtree(folder, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process is not ended by a default action
