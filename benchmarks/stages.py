"""Where prediction's time goes, on one core, with the bundled English models."""

import sys
import time
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from benchmarks import report
from benchmarks.measure import measure
from benchmarks.speed import METHODS
from pan_profiler._util.system import write_whole
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Author
from pan_profiler.embeddings.encoding import encode
from pan_profiler.methods.base import Method
from pan_profiler.methods.neural.base import NeuralMethod
from pan_profiler.methods.stack.table import Counting
from pan_profiler.model.choice import choose
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import bundled_folder
from pan_profiler.pan.editions import edition_of
from pan_profiler.pan.writing import file_name, to_xml
from pan_profiler.predict.loop import in_batches
from pan_profiler.text import ngrams

Item = TypeVar("Item")
Result = TypeVar("Result")

_START = "import pan_profiler; pan_profiler.load(method={!r}).profile(['a'], lang='en')"
_HEADER = [
    "Method",
    "Imports and loading",
    "Reading",
    "Features",
    "Scoring",
    "Calibration and flags",
    "Writing",
]


def run(data: Path, work: Path) -> None:
    rows = []
    with TemporaryDirectory(dir=work) as name:
        for method in METHODS:
            starting = measure(sys.executable, "-c", _START.format(method)).seconds
            (folder := Path(name) / method).mkdir()
            seconds = [starting, *_stages(method, data / "pan17" / "en", folder)]
            rows.append([method, *(f"{stage:.2f}" for stage in seconds)])
    report.table("Seconds in each stage of prediction, on one core", _HEADER, rows)


def _stages(method: str, corpus: Path, output: Path) -> list[float]:
    model = ModelFolder.open(bundled_folder())
    entry = choose(model, "en", method)
    predictor, edition = model.predictor(entry, "cpu"), edition_of(entry.edition)
    predictor.scores([["a"]])
    (method_in_use,) = predictor.members
    assert isinstance(method_in_use, Method)
    authors = open_corpus(Source(corpus, ReadOptions(), output)).languages["en"]
    parts = list(in_batches(authors))

    reading, batches = _timed(lambda part: [part.read(i) for i in range(len(part))], parts)
    features, _ = _timed(lambda batch: _features(method_in_use, batch), batches)
    scoring, raw = _timed(lambda batch: predictor.raw_scores([a.texts for a in batch]), batches)
    answering, predictions = _timed(
        lambda i: predictor.predictions(batches[i], predictor.calibrated(raw[i]), raw[i]),
        range(len(batches)),
    )
    writing, _ = _timed(
        lambda pair: write_whole(output / file_name(pair[0]), to_xml(pair[1], edition)),
        list(zip(chain(*batches), chain(*predictions), strict=True)),
    )
    return [reading, features, scoring - features, answering, writing]


def _features(method: Method[Any], authors: Sequence[Author]) -> None:
    if isinstance(method, NeuralMethod):
        encode([author.texts for author in authors], method.config.tokenizer, method.embeddings)
    else:
        sizes = Counting.from_arrays(method.arrays).sizes
        for batch in ngrams.batches(author.texts for author in authors):
            ngrams.count(batch, sizes)


def _timed(work: Callable[[Item], Result], items: Sequence[Item]) -> tuple[float, list[Result]]:
    start = time.perf_counter()
    results = list(map(work, items))
    return time.perf_counter() - start, results
