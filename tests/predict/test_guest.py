"""Runs that share a machine, a folder or a process with others."""

import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import pan_profiler
from pan_profiler.predict import loop
from tests.helpers import contents, run, start, wait_until


@pytest.mark.skipif(sys.platform == "win32", reason="pauses a process")
def test_a_second_run_into_one_output_is_refused(model, long_run, tmp_path):
    log, expected = long_run
    command = ("predict", "-i", log, "-m", model, "-o", tmp_path, "--scores", tmp_path / "s.csv")
    first = start(*command, "--jobs", 1)
    wait_until((tmp_path / ".pan-profiler.partial/request.json").exists, first)
    first.send_signal(signal.SIGSTOP)
    try:
        for resume in ([], ["--resume"]):
            assert "Another run is writing" in run(*command, *resume, status=2).stderr
    finally:
        first.send_signal(signal.SIGCONT)
    first.communicate()
    assert contents(tmp_path) == expected


def test_an_opened_model_outlives_the_retraining_of_its_folder(
    model, corpus, tmp_path, monkeypatch
):
    folder = shutil.copytree(model, tmp_path / "m")
    opened, untouched = pan_profiler.load(folder), pan_profiler.load(model)
    retrained = pan_profiler.train(corpus, folder, settings={"ridge": 9})
    texts = ["we saw the match"]
    assert opened.profile(texts) == untouched.profile(texts) != retrained.profile(texts)

    monkeypatch.setattr(loop, "BATCH_AUTHORS", 2)
    opened.write_run(corpus, scores=tmp_path / "a.csv", jobs=2)
    untouched.write_run(corpus, scores=tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


def test_the_callers_process_is_left_as_it_was(model, long_run, tmp_path):
    def state():
        return dict(os.environ), signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)

    child = multiprocessing.get_context("spawn").Process(target=time.sleep, args=(120,))
    done = threading.Event()

    def start_child_meanwhile():
        while not (done.is_set() or any(tmp_path.glob(".*/*.receipt"))):
            time.sleep(0.002)
        child.start()
        return not done.is_set()

    before, opened = state(), pan_profiler.load(model)
    with ThreadPoolExecutor(1) as thread:
        started_meanwhile = thread.submit(start_child_meanwhile)
        try:
            opened.write_run(long_run[0], tmp_path, jobs=2)
        finally:
            done.set()
    try:
        assert started_meanwhile.result()
        child.join(0.2)
        assert child.is_alive()
    finally:
        child.kill()
    next(opened.profile_corpus(long_run[0]))
    assert state() == before
