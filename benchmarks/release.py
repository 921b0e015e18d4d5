"""An older commit of pan-profiler, to be measured beside the current code."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

RELEASE = "dff36fc"

_REPOSITORY = Path(__file__).parents[1]


def checkout_at(commit: str, work: Path) -> Path:
    """A folder under `work` with the package and the models of that commit. It needs a clone."""
    folder = work.resolve() / f"commit-{commit}"
    if not folder.exists():
        command = ["git", "-C", str(_REPOSITORY), "archive", commit, "pan_profiler", "models"]
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(command))) as archive:
            archive.extractall(folder, filter="data")
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return folder


def python_at(commit: str, work: Path) -> tuple[str, ...]:
    """The start of a command for a Python that imports that commit's `pan_profiler`."""
    return ("env", f"PYTHONPATH={checkout_at(commit, work)}", sys.executable, "-P")


def profiler_at(commit: str, work: Path) -> tuple[str, ...]:
    """The start of a command that runs that commit's `pan-profiler`."""
    return (*python_at(commit, work), "-m", "pan_profiler")
