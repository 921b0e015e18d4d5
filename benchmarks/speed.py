"""Predicting English PAN 2017, whole process, beside the peer and the bare parse."""

import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import report
from benchmarks.measure import PEER_COMMAND, PROFILER, Cost, measure, typical

METHODS = ("stack", "hura", "dan")
BLEND = "stack+hura"
PEER = "N-GrAM"

_PARSE_ONLY = """
import pathlib, sys
from lxml import etree
for path in pathlib.Path(sys.argv[1]).glob("*.xml"):
    [document.text for document in etree.parse(path).iter("document")]
"""
_REPEATS = 3
_HEADER = [
    "Method",
    "Seconds",
    "Times as fast as the peer",
    "Times the bare parse",
    "Peak MB",
    "Share of the peer's",
]


def peer_model(work: Path) -> Path:
    """Where the peer's model of English is kept, so that `training` and `speed` train it once."""
    return work / "peer-en.pickle"


def run(data: Path, work: Path, methods: Sequence[str] = (*METHODS, BLEND)) -> None:
    """Each method's time is the median of a few runs with the bundled model."""
    corpus = data / "pan17" / "en"
    if not peer_model(work).exists():
        measure(*PEER_COMMAND, "train", corpus, peer_model(work))

    def predict(*command: object) -> Cost:
        with TemporaryDirectory(dir=work) as folder:
            return measure(*command, Path(folder) / "run")

    peer = predict(*PEER_COMMAND, "predict", corpus, peer_model(work))
    parse = typical([measure(sys.executable, "-c", _PARSE_ONLY, corpus) for _ in range(_REPEATS)])
    costs = {}
    for method in methods:
        command = (*PROFILER, "predict", "-i", corpus, "--method", method, "-o")
        costs[method] = typical([predict(*command) for _ in range(_REPEATS)])

    report.save({"prediction": {PEER: peer, **costs}, "parse": parse}, work / "speed.json")
    rows = [
        [
            method,
            f"{cost.seconds:.2f}",
            f"{peer.seconds / cost.seconds:.1f}",
            f"{cost.seconds / parse.seconds:.1f}",
            f"{cost.megabytes:,.0f}",
            f"{cost.megabytes / peer.megabytes:.2f}",
        ]
        for method, cost in costs.items()
    ]
    report.table("Predicting pan17/en", _HEADER, rows)
    print(f"{PEER}: {peer.seconds:.1f} seconds and {peer.megabytes:,.0f} MB.")
    print(f"Parsing the XML alone, in one process: {parse.seconds:.2f} seconds.")
