"""Where tasks run when this process takes part, and workers that start before they are needed."""

import os

import psutil
import pytest

from pan_profiler._util.workers import head_start
from pan_profiler.errors import ProfilerError
from pan_profiler.predict.executors import choose_executor
from tests.helpers import contents, run
from tests.invented import write


def with_process(task):
    return task, os.getpid()


def die_unless_in(process):
    if os.getpid() != process:
        os._exit(1)


def workers():
    children = psutil.Process().children()
    running = (child for child in children if child.status() != psutil.STATUS_ZOMBIE)
    return {child.pid for child in running if "LokyProcess" in " ".join(child.cmdline())}


def test_each_task_runs_once_here_or_in_the_worker_that_started_early():
    others = workers()
    with head_start(1, []):
        (early,) = workers() - others
        done = list(choose_executor(2, takes_part=True).map(with_process, range(20)))
        assert workers() <= others
    assert sorted(task for task, _ in done) == list(range(20))
    assert {process for _, process in done} == {os.getpid(), early}


def test_a_workers_death_is_an_error():
    with pytest.raises(ProfilerError, match="A worker process died"):
        list(choose_executor(2, takes_part=True).map(die_unless_in, [os.getpid()] * 3))


def test_a_large_folder_gives_the_same_run_on_two_cores_and_leaves_no_worker(model, tmp_path):
    for number in range(400):
        text = f"invented post number {number} " * 500
        xml = f'<author lang="en"><documents><document>{text}</document></documents></author>'
        write(tmp_path / "in" / f"a{number}.xml", xml)
    others, command = workers(), ("predict", "-i", tmp_path / "in", "-o")
    for jobs in (1, 2):
        run(*command, tmp_path / f"{jobs}", "-m", model, "--jobs", jobs)
    assert contents(tmp_path / "1") == contents(tmp_path / "2")

    run(*command, tmp_path / "3", "-m", tmp_path / "no model", "--jobs", 2, status=1)
    assert workers() <= others
