"""The names of the devices that a network can run on. Checking one does not import torch."""

import re

from pan_profiler.errors import UsageError

_DEVICE_NAME = re.compile(r"auto|cpu|cuda(?::(?:0|[1-9][0-9]*))?")


def check_device(name: object) -> str:
    """Return a device's name in lower case: `auto`, `cpu`, `cuda` or `cuda:N`.

    A `torch.device` is taken by its name. Anything else raises `UsageError`.
    """
    text = str(name).strip().lower()
    if not _DEVICE_NAME.fullmatch(text):
        raise UsageError(
            f"There is no device {name!r}. Give auto, cpu, cuda, or cuda:N for GPU number N."
        )
    return text


def names_gpu(name: object) -> bool:
    """Whether a GPU is asked for by name, and not left to `auto`."""
    return check_device(name).startswith("cuda")
