"""Whole-process training and prediction on English PAN 2017, against the peer in the same run."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import report
from benchmarks.measure import PROFILER, measure, size_of, typical
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.experiments.crossval import opened
from pan_profiler.training.recipe import Resources, embeddings_for, make_recipes

METHODS = ("stack", "hura", "dan")
PEER = "N-GrAM"

_PEER = (sys.executable, "-m", "benchmarks.peer")
_PARSE_ONLY = """
import pathlib, sys
from lxml import etree
for path in pathlib.Path(sys.argv[1]).glob("*.xml"):
    [document.text for document in etree.parse(path).iter("document")]
"""
_REPEATS = 3


def run(data: Path, work: Path, resources: Resources) -> None:
    corpus = data / "pan17" / "en"
    with opened(corpus, ReadOptions(), resources.cache) as labelled:
        embeddings_for(make_recipes(["dan"])[0], labelled.sets["en"], resources)  # not timed

    with TemporaryDirectory() as name:
        folder = Path(name)
        training = {PEER: measure(*_PEER, "train", corpus, folder / PEER)}
        prediction = {PEER: measure(*_PEER, "predict", corpus, folder / PEER, folder / "run")}
        for method in METHODS:
            model = folder / method
            training[method] = measure(
                *PROFILER,
                "train",
                "-i",
                corpus,
                "-o",
                model,
                "--method",
                method,
                "--cache",
                resources.cache,
            )
            command = (*PROFILER, "predict", "-i", corpus, "-m", model, "-o")
            prediction[method] = typical(
                [measure(*command, f"{model}-{i}") for i in range(_REPEATS)]
            )
        sizes = {system: size_of(folder / system) for system in training}
    parsing = typical([measure(sys.executable, "-c", _PARSE_ONLY, corpus) for _ in range(_REPEATS)])

    report.save({"training": training, "prediction": prediction}, work / "speed.json")
    for title, costs in [("Training, embeddings aside", training), ("Prediction", prediction)]:
        peer = costs[PEER]
        report.table(
            title,
            [
                "Method",
                "Seconds",
                "Times as fast",
                "Peak MB",
                "Share of the peer's memory",
                "Model MB",
            ],
            (
                [
                    system,
                    f"{cost.seconds:.1f}",
                    f"{peer.seconds / cost.seconds:.1f}",
                    f"{cost.megabytes:,.0f}",
                    f"{cost.megabytes / peer.megabytes:.2f}",
                    f"{sizes[system]:.1f}",
                ]
                for system, cost in costs.items()
            ),
        )
    print(f"\nParsing the XML alone, in one process: {parsing.seconds:.2f} seconds.")
