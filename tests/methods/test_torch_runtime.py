"""The networks are guests in their caller's process. A stand-in plays the GPUs."""

import numpy as np
import pytest
import torch

import pan_profiler
from pan_profiler.errors import UsageError
from pan_profiler.methods.neural.networks import Recurrent, Segments
from pan_profiler.methods.torch_runtime import resolve_device, seeded, using_threads
from tests import invented


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)


@pytest.mark.parametrize("method", ["dan", "hura"])
def test_threads_and_random_state_are_left_as_they_were(corpus, tmp_path, method):
    vectors = invented.write(tmp_path / "words.vec", "the 1 0\ntoday 0 1\n")
    with using_threads(3):
        state = torch.get_rng_state()
        model = pan_profiler.train(
            corpus,
            tmp_path / "m",
            method=method,
            embeddings=vectors,
            settings={"training.epochs": 1, "training.min_steps": 0},
        )
        model.profile("the today")
        assert torch.get_num_threads() == 3
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("name", "device"),
    [("auto", "cuda:0"), ("cuda", "cuda:0"), ("CUDA:1", "cuda:1"), (torch.device("cpu"), "cpu")],
)
def test_a_device_is_the_one_named(two_gpus, name, device):
    assert resolve_device(name) == torch.device(device)


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cuda:2", "cuda:256", "", None])
def test_a_device_that_is_not_there_is_refused(two_gpus, name):
    with pytest.raises(UsageError, match="cuda"):
        resolve_device(name)


def test_seeding_the_cpu_wakes_no_gpu(two_gpus, monkeypatch):
    for function in ("get_rng_state", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, function, lambda *_: pytest.fail("a GPU was touched"))
    with seeded(7, torch.device("cpu")):
        assert torch.initial_seed() == 7


def test_an_lstm_keeps_full_precision_under_autocast():
    lstm, rows = Recurrent(3, 4, directions=2), torch.ones(5, 3)
    groups = Segments.of(np.array([2, 3]), torch.device("cpu"))
    with torch.autocast("cpu", torch.bfloat16):
        mixed = lstm(rows, groups)
    assert torch.equal(mixed, lstm(rows, groups))
