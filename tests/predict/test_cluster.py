"""A real Dask scheduler and workers, on loopback."""

import socket

import pytest

from benchmarks.local_cluster import local_cluster
from tests.helpers import contents, run, run_json, start, wait_until


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(
    model, long_run, corpus, tmp_path
):
    log, expected = long_run
    output = tmp_path / "out"
    with local_cluster(workers=2) as (address, processes):
        client = start(
            "predict",
            "-i",
            log,
            "-m",
            model,
            "-o",
            output,
            "--scores",
            output / "s.csv",
            "--scheduler",
            address,
        )
        wait_until(lambda: any(output.glob(".*/*.receipt")), client)
        processes[1].kill()
        assert "4,100 authors" in client.communicate(timeout=120)[0]
        assert contents(output) == expected

        command = ("crossval", "-i", corpus, "--folds", 2)
        assert run_json(*command, "--scheduler", address) == run_json(*command, "--no-cache")


def test_a_lost_scheduler_is_explained_and_the_run_resumed(model, long_run, tmp_path):
    log, expected = long_run
    command = ("predict", "-i", log, "-m", model, "-o", tmp_path, "--scores", tmp_path / "s.csv")
    with local_cluster(workers=1) as (address, processes):
        client = start(*command, "--scheduler", address)
        wait_until(lambda: any(tmp_path.glob(".*/*.receipt")), client)
        processes[0].kill()
        stderr = client.communicate(timeout=60)[1]
    assert "was lost" in stderr
    assert "Traceback" not in stderr
    run(*command, "--resume", "--jobs", 1)
    assert contents(tmp_path) == expected


@pytest.mark.parametrize("scheme", ["tcp", "nonsense"])
def test_an_unreachable_scheduler_is_explained(model, corpus, tmp_path, scheme):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{reserved.getsockname()[1]}"
        result = run(
            "predict",
            "-i",
            corpus,
            "-m",
            model,
            "-o",
            tmp_path / "out",
            "--scheduler",
            address,
            status=1,
        )
    assert f"No Dask scheduler answers at {address}" in result.stderr
