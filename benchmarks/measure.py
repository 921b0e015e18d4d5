"""A whole process's time, and the peak memory of it and all its children together."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

PROFILER = (sys.executable, "-m", "pan_profiler")
PEER_COMMAND = (sys.executable, "-m", "benchmarks.peer")

_SECONDS_A_SAMPLE = 0.02
_SAMPLES_A_SEARCH = 5


@dataclass(frozen=True)
class Cost:
    """Wall time, peak resident memory, and the processor's time on all cores together."""

    seconds: float
    megabytes: float
    cpu_seconds: float


def measure(*command: object) -> Cost:
    """Resident memory is summed, so a page that processes share counts once for each."""
    start, cpu_before, peak, samples = time.perf_counter(), _cpu_of_children(), 0, 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as child:
        family = [root := psutil.Process(child.pid)]
        while child.poll() is None:
            with suppress(psutil.Error):
                if (samples := samples + 1) % _SAMPLES_A_SEARCH == 0:
                    family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
            time.sleep(_SECONDS_A_SAMPLE)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return Cost(time.perf_counter() - start, peak / 1e6, _cpu_of_children() - cpu_before)


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def typical(costs: Sequence[Cost]) -> Cost:
    """The median times, and the most memory."""
    return Cost(
        median(cost.seconds for cost in costs),
        max(cost.megabytes for cost in costs),
        median(cost.cpu_seconds for cost in costs),
    )


def size_of(path: Path) -> float:
    """The megabytes of a file, or of all that a folder holds."""
    files = [path] if path.is_file() else filter(Path.is_file, path.rglob("*"))
    return sum(file.stat().st_size for file in files) / 1e6
