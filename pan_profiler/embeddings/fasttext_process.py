"""The only use of the `fasttext` package: skip-gram training, in a process of its own.

fastText holds the interpreter until it is done and ignores Ctrl-C. A child can be killed.
"""

import hashlib
import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from pan_profiler._util import progress
from pan_profiler.errors import TrainingError

_PERCENT = re.compile(r"Progress:\s*([\d.]+)%")

# The child has no thread free to watch its parent, so on Linux the kernel does (PR_SET_PDEATHSIG).
_CHILD = """
import ctypes, json, sys
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(1, 9)
import fasttext
fasttext.train_unsupervised(sys.argv[1], **json.loads(sys.argv[3])).save_model(sys.argv[2])
"""


def cache_key(lines_digest: str, arguments: dict[str, float], threads: int) -> str:
    """A digest of all that decides the vectors. Threads update them in a race, so they count."""
    causes = [lines_digest, arguments, threads, version("fasttext-community"), _CHILD]
    return hashlib.sha256(json.dumps(causes).encode()).hexdigest()[:24]


def run_fasttext(lines: Path, model: Path, arguments: dict[str, float], threads: int) -> None:
    """Train on a file of tokenized lines and write fastText's `.bin` to `model`."""
    options = json.dumps({**arguments, "thread": threads, "verbose": 2})
    command = [sys.executable, "-P", "-c", _CHILD, str(lines), str(model), options]
    last, done = "", 0.0
    # On one thread fastText reports no progress.
    with (
        progress.task("Training embeddings", 100 if threads > 1 else None) as advance,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as child,
    ):
        try:
            for line in child.stderr or ():
                last = line.strip() or last
                if percent := _PERCENT.search(line):
                    advance(float(percent[1]) - done)
                    done = float(percent[1])
        except BaseException:
            child.kill()
            raise
    if "NaN" in last:
        raise TrainingError("The embeddings became NaN. Lower embeddings.learning_rate with --set.")
    if child.returncode:
        reason = last if child.returncode > 0 else "it was killed, perhaps for lack of memory"
        raise TrainingError(f"fastText failed: {reason}.")
