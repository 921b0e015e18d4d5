"""The places where tasks run: this process, a pool of local processes, or a Dask cluster."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, as_completed, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, TypeVar

from pan_profiler._util.messages import warn
from pan_profiler._util.workers import workers
from pan_profiler.errors import ProfilerError, UsageError

Task = TypeVar("Task")
Output = TypeVar("Output")

_TASKS_AHEAD = 4
"""For each worker: enough that none waits, and few enough that a huge run is never all queued."""
_TASKS_AHEAD_OF_OTHERS = 3
"""The same where this process takes part. With more, it would wait long for them at the end."""
_FEWEST_CLUSTER_TASKS = 32
"""Queued even if the cluster is still small, so that workers who join later find work."""
_CONNECT_SECONDS = 4


class Executor(ABC):
    """Runs a function over tasks."""

    is_remote: ClassVar[bool] = True
    """Tasks and results pass between processes, so they must be picklable."""

    @abstractmethod
    def map(self, work: Callable[[Task], Output], tasks: Iterable[Task]) -> Iterator[Output]:
        """Yield results as they finish. Only a few tasks are drawn ahead, so there may be many."""


def choose_executor(
    processes: int, scheduler: str | None = None, *, takes_part: bool = False
) -> Executor:
    """The cluster if there is one, and else this many local processes.

    With `takes_part`, this process is one of them, and uses one thread as each of the others does.
    """
    if scheduler:
        return Cluster(scheduler)
    if processes > 1:
        return ThisProcessAndPool(processes - 1) if takes_part else Pool(processes)
    return ThisProcessOnOneThread() if takes_part else ThisProcess()


class ThisProcess(Executor):
    """Runs each task when its result is asked for, in order."""

    is_remote = False

    def map(self, work: Callable[[Task], Output], tasks: Iterable[Task]) -> Iterator[Output]:
        return map(work, tasks)


class ThisProcessOnOneThread(ThisProcess):
    """Keeps BLAS from waking threads, which spin on other cores long after a small product."""

    def map(self, work: Callable[[Task], Output], tasks: Iterable[Task]) -> Iterator[Output]:
        return map(_on_one_thread(work), tasks)


def _on_one_thread(work: Callable[[Task], Output]) -> Callable[[Task], Output]:
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController()

    def limited(task: Task) -> Output:
        with libraries.limit(limits=1, user_api="blas"):
            return work(task)

    return limited


@dataclass(frozen=True)
class Pool(Executor):
    """New processes of one thread each, which end with the run."""

    processes: int

    def map(self, work: Callable[[Task], Output], tasks: Iterable[Task]) -> Iterator[Output]:
        with workers(self.processes) as pool:
            futures = (pool.submit(work, task) for task in tasks)
            running = set(islice(futures, _TASKS_AHEAD * self.processes))
            while running:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                running.update(islice(futures, len(finished)))
                for future in finished:
                    yield future.result()


@dataclass(frozen=True)
class ThisProcessAndPool(Executor):
    """This process runs tasks too. It works while the others start, and one fewer has to start."""

    others: int

    def map(self, work: Callable[[Task], Output], tasks: Iterable[Task]) -> Iterator[Output]:
        remaining, running = iter(tasks), set[Future[Output]]()
        with workers(self.others) as pool:
            work_here = _on_one_thread(work)
            for own in remaining:
                vacancies = _TASKS_AHEAD_OF_OTHERS * self.others - len(running)
                running.update(pool.submit(work, task) for task in islice(remaining, vacancies))
                yield work_here(own)
                finished, running = wait(running, timeout=0)
                yield from (future.result() for future in finished)
            yield from (future.result() for future in as_completed(running))


@dataclass(frozen=True)
class Cluster(Executor):
    """The workers of a Dask scheduler. A dead worker's tasks run again, so they must bear that."""

    address: str

    def map(self, work: Callable[[Task], Output], tasks: Iterable[Task]) -> Iterator[Output]:
        try:
            import dask
            import distributed
            from distributed.client import ClosedClientError
            from distributed.comm.core import CommClosedError
        except ImportError as error:
            raise UsageError(
                "--scheduler needs Dask. Install pan-profiler with the extra [cluster]."
            ) from error

        with (
            _quiet_dask(),
            dask.config.set({"distributed.comm.timeouts.connect": _CONNECT_SECONDS}),
        ):
            try:
                client = distributed.Client(
                    self.address, timeout=_CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError) as error:
                raise ProfilerError(
                    f"No Dask scheduler answers at {self.address}. Start one, or check the address."
                ) from error
            with client:
                threads = sum(client.nthreads().values())
                if not threads:
                    warn(f"{self.address} has no workers yet. Waiting for one.")
                futures = (client.submit(work, task, pure=False) for task in tasks)
                try:
                    ahead = max(threads * _TASKS_AHEAD, _FEWEST_CLUSTER_TASKS)
                    first = list(islice(futures, ahead))
                    running = distributed.as_completed(first, loop=client.loop)
                    for future in running:
                        result = future.result()
                        running.update(islice(futures, 1))
                        yield result
                except (CancelledError, ClosedClientError, CommClosedError) as error:
                    raise ProfilerError(
                        f"The connection to the scheduler at {self.address} was lost."
                    ) from error
                except distributed.KilledWorker as error:
                    raise ProfilerError(
                        "A task killed several workers, perhaps for lack of memory."
                    ) from error
                except FileNotFoundError as error:
                    raise ProfilerError(
                        f"A worker cannot find {error.filename}. Input and output must be on "
                        "storage that the workers share, under the same paths."
                    ) from error


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs a traceback for each failure that we report in a sentence."""
    with ExitStack() as stack:
        for name in ("distributed", "distributed.client", "tornado.application"):
            dask_logger = logging.getLogger(name)
            stack.callback(dask_logger.setLevel, dask_logger.level)
            dask_logger.setLevel(logging.CRITICAL)
        yield
