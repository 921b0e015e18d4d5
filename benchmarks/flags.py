"""How often the English model flags an author as writing in another language."""

from itertools import compress
from pathlib import Path

import numpy as np

from benchmarks import held_out, report
from benchmarks.lengths import DRAWS, cut
from pan_profiler.model.vocabulary import Vocabulary

_CORPORA = {"English": "pan17", "Spanish": "pan17-es", "Arabic": "pan17-ar", "Bloggers": "blogs"}


def run(data: Path, cache: Path) -> None:
    """The vocabulary is that of two folds of the English tweeters, and the others are scored."""
    groups = {name: held_out.people(corpus, data, cache) for name, corpus in _CORPORA.items()}
    texts = {name: list(people.texts) for name, people in groups.items()}
    is_taught = held_out.folds_of(groups["English"].ids) < 2
    vocabulary = Vocabulary.of(compress(texts["English"], is_taught))
    texts["English"] = list(compress(texts["English"], ~is_taught))

    def flagged(name: str, count: int) -> str:
        return f"{np.mean(list(map(vocabulary.is_foreign, cut(texts[name], count, draw=0)))):.3f}"

    rows = ([name, *(flagged(name, count) for count in DRAWS)] for name in texts)
    report.table("The share flagged, by the most texts read", ["Authors", *map(str, DRAWS)], rows)
