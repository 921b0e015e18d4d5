"""Where torch runs and on what terms. Every global setting that is changed here is put back."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pan_profiler._util.system import check_device
from pan_profiler.errors import UsageError


def resolve_device(name: str) -> torch.device:
    """The device that a name stands for. Raises `UsageError` if the machine lacks it."""
    name = check_device(name)
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise UsageError(f"--device {name} was given, but torch finds no GPU. Use --device cpu.")
    _, _, number = name.partition(":")
    if number and int(number) >= (count := torch.cuda.device_count()):
        raise UsageError(
            f"--device {name} was given, but the last GPU that torch finds is cuda:{count - 1}."
        )
    return torch.device("cuda", int(number) if number else torch.cuda.current_device())


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Run torch on `count` threads inside the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, on the CPU and on `device`. No other GPU is touched."""
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        yield
