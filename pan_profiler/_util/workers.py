"""Local worker processes of one thread each, which never outlive the process that started them."""

import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from typing import TYPE_CHECKING

from pan_profiler._util.system import THREAD_VARIABLES
from pan_profiler.errors import ProfilerError

if TYPE_CHECKING:
    from loky import ProcessPoolExecutor

_PARENT_CHECK_SECONDS = 0.2

_started_early: ContextVar["ProcessPoolExecutor | None"] = ContextVar("started_early", default=None)


@contextmanager
def workers(count: int) -> Iterator[Executor]:
    """The workers that have had a `head_start`, or else this many new ones. The block ends them."""
    pool = _started_early.get() or _new_pool(count)
    _started_early.set(None)
    try:
        yield pool
    except BrokenExecutor as error:
        raise ProfilerError(
            "A worker process died, perhaps for lack of memory. Try fewer --jobs."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def head_start(count: int, modules: Sequence[str]) -> Iterator[None]:
    """Start workers now, so that they import `modules` while this process imports them too."""
    pool = _new_pool(count, modules)
    token = _started_early.set(pool)
    try:
        pool.submit(os.getpid)  # loky starts its processes at the first task
        yield
    finally:
        _started_early.reset(token)
        pool.shutdown(kill_workers=True)


def _new_pool(count: int, modules: Sequence[str] = ()) -> "ProcessPoolExecutor":
    from loky import ProcessPoolExecutor

    environment = {name: os.environ.get(name, "1") for name in THREAD_VARIABLES}
    # loky would take a worker that has loaded a second model for one that leaks, and stop it.
    environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"
    return ProcessPoolExecutor(
        count, initializer=_start_worker, initargs=(os.getpid(), modules), env=environment
    )


def _start_worker(parent_id: int, modules: Sequence[str]) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even by `kill -9`."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_PARENT_CHECK_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    for module in modules:
        import_module(module)
