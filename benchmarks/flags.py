"""How often the English model flags an author as writing in another language."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import report
from benchmarks.lengths import DRAWS, cut, open_predictor, out_of_fold
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Texts

_OTHERS = {"Spanish": "pan17/es", "Arabic": "pan17/ar", "Bloggers": "blogs/posts.csv"}


def run(data: Path, cache: Path) -> None:
    """English authors are out of fold. The other corpora are dealt among the folds' models."""
    folds = list(out_of_fold(data, "en", cache))
    vocabularies = [open_predictor(folder).vocabulary for folder, _, _ in folds]
    groups = {"English": [authors for _, authors, _ in folds]}
    for name, path in _OTHERS.items():
        everyone = _read(data / path)
        groups[name] = [everyone[fold :: len(folds)] for fold in range(len(folds))]

    def flagged(name: str, count: int) -> str:
        flags = [
            vocabulary is not None and vocabulary.is_foreign(texts)
            for vocabulary, authors in zip(vocabularies, groups[name], strict=True)
            for texts in cut(authors, count, draw=0)
        ]
        return f"{np.mean(flags):.3f}"

    rows = ([name, *(flagged(name, count) for count in DRAWS)] for name in groups)
    report.table("The share flagged, by the most texts read", ["Authors", *map(str, DRAWS)], rows)


def _read(path: Path) -> list[Texts]:
    with TemporaryDirectory() as scratch:
        (authors,) = open_corpus(Source(path, ReadOptions(), Path(scratch))).languages.values()
        return [authors.read(index).texts for index in range(len(authors))]
