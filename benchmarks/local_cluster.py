"""A real Dask scheduler and one-core workers, each a process, on loopback only."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import Client

from pan_profiler._util.system import THREAD_VARIABLES

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_SECONDS_TO_START = 60


@contextmanager
def local_cluster(workers: int) -> Iterator[tuple[str, list[subprocess.Popen[bytes]]]]:
    """Yields the scheduler's address, and its process followed by the workers'."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1")

        def start(*arguments: str) -> subprocess.Popen[bytes]:
            command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK]
            process = subprocess.Popen(
                command, stderr=subprocess.DEVNULL, cwd=folder, env=environment
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        file = folder / "scheduler.json"
        processes = [start("scheduler", "--port", "0", "--scheduler-file", str(file))]
        deadline = time.monotonic() + _SECONDS_TO_START
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            if time.monotonic() > deadline:
                raise TimeoutError("The Dask scheduler did not start.")
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", str(folder))
        processes += [start("worker", address, *options) for _ in range(workers)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=_SECONDS_TO_START)
        yield address, processes
