"""Check a device's name, and that a method's large packages are there, without importing them."""

import re
from importlib.util import find_spec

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


_INSTALLED_AS = {
    "torch": "torch",
    "fasttext": "fasttext-community",
    "transformers": "'pan-profiler[encoder]'",
}


def require_packages(purpose: str, *packages: str) -> None:
    """Raise a `UsageError` if `purpose` lacks one of these packages. None is imported."""
    if absent := [package for package in packages if not _is_installed(package)]:
        elsewhere = " Where pip finds no torch, as on an Intel Mac, use the Docker image."
        raise UsageError(
            f"{purpose} needs {' and '.join(absent)}: run `pip install "
            f"{' '.join(_INSTALLED_AS[package] for package in absent)}`, or use --method stack."
            f"{elsewhere if 'torch' in absent else ''}"
        )


def _is_installed(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except ImportError:  # an import hook may refuse a package by raising
        return False
