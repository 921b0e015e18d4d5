"""Files that appear whole or not at all, locks, and the machine's cores, devices and packages."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from pan_profiler.errors import UsageError

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
"""Numeric libraries size their thread pools from these, when they are imported."""

_DEVICE_NAME = re.compile(r"auto|cpu|cuda(?::(?:0|[1-9][0-9]*))?")
_INSTALLED_AS = {
    "torch": "torch",
    "fasttext": "fasttext-community",
    "transformers": "'pan-profiler[encoder]'",
}


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path, in `scratch` or beside `path`, and rename it to `path` on success."""
    temporary = (scratch or path.parent) / f".{os.urandom(8).hex()}.tmp"
    try:
        yield temporary
        temporary.replace(path)
    except BaseException as error:
        temporary.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.errno:
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def write_whole(path: Path, content: str | bytes | memoryview, scratch: Path | None = None) -> None:
    """Write a file so that no reader sees a part of it. Text is saved as UTF-8."""
    with replacing(path, scratch) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def private_folder(folder: Path) -> Path:
    """Make a folder that only its owner can enter, or make an existing one so."""
    try:
        folder.mkdir(0o700, parents=True)
    except FileExistsError:
        if folder.stat().st_mode & 0o077:
            with suppress(OSError):  # a file system without permissions
                folder.chmod(0o700)
    return folder


def available_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    from loky import cpu_count

    return int(cpu_count())


def cores_for(jobs: int | None) -> int:
    """The cores that `jobs` asks for. As in scikit-learn, None is one and -1 is all."""
    if jobs == 0:
        raise ValueError("jobs=0 has no meaning. Give a number of cores, or -1 for all.")
    return 1 if jobs is None else int(jobs if jobs > 0 else max(available_cores() + 1 + jobs, 1))


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold a lock against other processes and threads, and leave no lock file behind.

    The system releases it if the process dies. Without `wait`, a lock that another holds raises
    `TimeoutError`.
    """
    from filelock import FileLock

    with FileLock(path, timeout=-1 if wait else 0):
        try:
            yield
        finally:
            # Whoever was waiting sees that this file is gone, and locks a new one.
            with suppress(OSError):
                path.unlink()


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
