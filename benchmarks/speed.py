"""Predicting English PAN 2017, whole process, beside the release, the peer and the bare parse."""

import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import report
from benchmarks.measure import PEER_COMMAND, PROFILER, Cost, measure, typical
from benchmarks.release import RELEASE, profiler_at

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
    "Method", "Seconds", "Released", "Times as fast as released", "Times as fast as the peer",
    "Times the bare parse", "Peak MB", "Released", "Share of the peer's",
]  # fmt: skip


def peer_model(work: Path) -> Path:
    """Where the peer's model of English is kept, so that `training` and `speed` train it once."""
    return work / "peer-en.pickle"


def run(data: Path, work: Path, methods: Sequence[str] = METHODS) -> None:
    """Each version predicts with its own bundled models. They take turns, to share any drift."""
    corpus, released_profiler = data / "pan17" / "en", profiler_at(RELEASE, work)
    if not peer_model(work).exists():
        measure(*PEER_COMMAND, "train", corpus, peer_model(work))

    def predict(*command: object) -> Cost:
        with TemporaryDirectory(dir=work) as folder:
            return measure(*command, Path(folder) / "run")

    peer = predict(*PEER_COMMAND, "predict", corpus, peer_model(work))
    parse = typical([measure(sys.executable, "-c", _PARSE_ONLY, corpus) for _ in range(_REPEATS)])
    costs, released = {}, {}
    for method in methods:
        arguments = ("predict", "-i", corpus, "--method", method, "-o")
        turns = [
            (predict(*PROFILER, *arguments), predict(*released_profiler, *arguments))
            for _ in range(_REPEATS)
        ]
        costs[method], released[method] = map(typical, zip(*turns, strict=True))

    blending = (*PROFILER, "predict", "-i", corpus, "--method", BLEND, "-o")
    blend = typical([predict(*blending) for _ in range(_REPEATS)])

    figures = {
        "prediction": {PEER: peer, BLEND: blend, **costs},
        "released": released,
        "parse": parse,
    }
    report.save(figures, work / "speed.json")
    rows = [
        [
            method,
            f"{cost.seconds:.2f}",
            f"{released[method].seconds:.2f}",
            f"{released[method].seconds / cost.seconds:.2f}",
            f"{peer.seconds / cost.seconds:.1f}",
            f"{cost.seconds / parse.seconds:.1f}",
            f"{cost.megabytes:,.0f}",
            f"{released[method].megabytes:,.0f}",
            f"{cost.megabytes / peer.megabytes:.2f}",
        ]
        for method, cost in costs.items()
    ]
    report.table(f"Predicting pan17/en, beside {RELEASE}", _HEADER, rows)
    for name, cost in ((BLEND, blend), (PEER, peer)):
        print(f"{name}: {cost.seconds:.1f} seconds and {cost.megabytes:,.0f} MB.")
    print(f"Parsing the XML alone, in one process: {parse.seconds:.2f} seconds.")
