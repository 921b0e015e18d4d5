"""Run tasks on a `dask.distributed` cluster.

Only references and receipts pass through the client.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from itertools import islice
from typing import TypeVar

from pan_profiler.errors import ProfilerError, UsageError
from pan_profiler.system import in_processes

logger = logging.getLogger(__name__)

Task = TypeVar("Task")
Result = TypeVar("Result")

_CONNECT_SECONDS = 4
_TASKS_A_THREAD = 4
_FEWEST_TASKS = 32


def run_tasks(
    work: Callable[[Task], Result], tasks: Iterable[Task], jobs: int, scheduler: str | None
) -> Iterator[Result]:
    """Results as they finish, from the cluster if there is one, and else from local processes."""
    return _on_cluster(work, tasks, scheduler) if scheduler else in_processes(work, tasks, jobs)


def _on_cluster(
    work: Callable[[Task], Result], tasks: Iterable[Task], address: str
) -> Iterator[Result]:
    """Dask runs a dead worker's tasks again, so `work` must be safe to repeat."""
    try:
        import dask
        from distributed import Client, KilledWorker, as_completed
        from distributed.client import ClosedClientError
        from distributed.comm.core import CommClosedError
    except ImportError as error:
        raise UsageError(
            "--scheduler needs Dask. Install pan-profiler with the extra [cluster]."
        ) from error

    # Dask logs a traceback for each failure that is reported below in a sentence.
    for name in ("distributed", "distributed.client", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with dask.config.set({"distributed.comm.timeouts.connect": _CONNECT_SECONDS}):
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ProfilerError(
                f"No Dask scheduler answers at {address}. Start one, or check the address."
            ) from error
        with client:
            threads = sum(client.nthreads().values())
            if not threads:
                logger.warning("The scheduler at %s has no workers yet. Waiting for one.", address)
            futures = (client.submit(work, task, pure=False) for task in tasks)
            try:
                ahead = max(threads * _TASKS_A_THREAD, _FEWEST_TASKS)
                running = as_completed(list(islice(futures, ahead)), loop=client.loop)
                for future in running:
                    result = future.result()
                    running.update(islice(futures, 1))
                    yield result
            except (CancelledError, ClosedClientError, CommClosedError) as error:
                raise ProfilerError(
                    f"The connection to the scheduler at {address} was lost."
                ) from error
            except KilledWorker as error:
                raise ProfilerError(
                    "A task killed several workers, perhaps for lack of memory."
                ) from error
            except FileNotFoundError as error:
                raise ProfilerError(
                    f"A worker cannot find {error.filename}. Input, model and output must be on "
                    "storage that the workers share, under the same paths."
                ) from error
