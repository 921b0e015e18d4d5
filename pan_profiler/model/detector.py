"""Tell people from bots and organisations, by their habits and their words.

A linear SVM scores the words that an author uses, and the shapes of those words. A network with one
hidden layer then reads the author's habits beside that score.
`recipes/detector.py` trains both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pan_profiler._util.arrays import Array, load_arrays, save_arrays
from pan_profiler.data import RETWEET_PREFIX, Texts
from pan_profiler.errors import DamagedFileError
from pan_profiler.model.manifest import bundled_folder
from pan_profiler.text.habits import Samples, sample_texts, sorted_by_author

FILE_NAME = "detector.safetensors"
LANGUAGES = ("en", "es")
BAND_STARTS = (5, 10, 20)
"""Each band of numbers of texts has its own threshold. An author with fewer is not judged."""
MOST_TEXTS = 32
"""So many of an author's are read, which bounds the time that they take."""
WORD_BITS = 18

_AUTHORS_AT_ONCE = 128


class Verdicts(NamedTuple):
    """What the detector says of some authors."""

    probabilities: Array
    """Of not being a person, among Twitter accounts of which half are bots. NaN if not judged."""
    flags: Array


@dataclass(frozen=True, eq=False)
class Detector:
    """The fields are the arrays of its file."""

    word_table: Array
    """(2**WORD_BITS, 2): a word's weight times its idf, and the square of its idf."""
    hidden_weights: Array
    """(habits + 1, units): the last input is the words' score."""
    hidden_biases: Array
    output_weights: Array
    output_bias: Array
    thresholds: Array
    """(bands,): the probability above which an author is flagged."""
    miss_rates: Array
    """(bands,): the share of bots not flagged, in families that were held out of training."""
    false_alarm_rates: Array
    """(bands,): the share of held-out people on Twitter who were flagged."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file that `save` wrote."""
        try:
            return cls(**load_arrays(path))
        except TypeError as error:
            raise DamagedFileError(path) from error

    def save(self, path: Path) -> None:
        """Write one safetensors file."""
        save_arrays(vars(self), path)

    def judge(self, authors: Sequence[Texts]) -> Verdicts:
        """Judge each author by their own texts alone. Retweets are passed over."""
        probabilities, flags = np.full(len(authors), np.nan), np.zeros(len(authors), dtype=bool)
        sampled = (sample_texts(without_retweets(texts), MOST_TEXTS) for texts in authors)
        judged = ((row, texts) for row, texts in enumerate(sampled) if len(texts) >= BAND_STARTS[0])
        while part := dict(islice(judged, _AUTHORS_AT_ONCE)):
            rows, samples = list(part), Samples.of(list(part.values()))
            scores = word_scores(*bags_of_words(samples), self.word_table)
            logits = self.logits(np.column_stack([samples.habits(), scores]))
            probabilities[rows] = (1 + np.tanh(logits / 2)) / 2
            flags[rows] = probabilities[rows] > self.thresholds[bands_of(samples)]
        return Verdicts(probabilities, flags)

    def logits(self, rows: Array) -> Array:
        """The network's output for each row of an author's habits and words' score."""
        hidden = np.maximum(rows @ self.hidden_weights + self.hidden_biases, 0)
        return np.asarray(hidden @ self.output_weights + self.output_bias)

    def error_rates(self, n_texts: Array) -> tuple[Array, Array]:
        """The miss rate and the false-alarm rate, for authors with so many texts of their own."""
        bands = np.searchsorted(BAND_STARTS, n_texts, "right")
        return np.append(1, self.miss_rates)[bands], np.append(0, self.false_alarm_rates)[bands]


def bundled_detector(lang: str) -> Detector | None:
    """The detector that comes with the package, if it knows the language.

    There is none where a model of the user's own has taken the place of the bundled ones.
    """
    path = bundled_folder() / FILE_NAME
    return _loaded(path) if lang.partition("-")[0] in LANGUAGES and path.exists() else None


@cache
def _loaded(path: Path) -> Detector:
    return Detector.load(path)


def without_retweets(texts: Texts) -> list[str]:
    """PAN's XML has retweets and a table does not, and both must give the same answer."""
    return [text for text in texts if not text.startswith(RETWEET_PREFIX)]


def bands_of(samples: Samples) -> Array:
    """Each author's band."""
    return np.searchsorted(BAND_STARTS, np.diff(samples.author_edges), "right") - 1


def bags_of_words(samples: Samples) -> tuple[Array, Array]:
    """The rows of each author's distinct words and shapes, and where each author's start."""
    rows = np.stack([samples.hashes, samples.shapes()]) >> (32 - WORD_BITS)
    keys = sorted_by_author(rows, WORD_BITS, samples.word_edges)
    keys = keys.compress(np.append(True, keys[1:] != keys[:-1]))
    starts = np.arange(len(samples.word_edges), dtype=keys.dtype) << WORD_BITS
    return keys & ((1 << WORD_BITS) - 1), keys.searchsorted(starts)


def word_scores(rows: Array, edges: Array, word_table: Array) -> Array:
    """The SVM's score for each of these bags, whose idf is scaled to unit length."""
    sums = np.add.reduceat(word_table.take(rows, axis=0), edges[:-1], dtype=np.float64)
    return np.asarray(sums[:, 0] / np.sqrt(np.maximum(sums[:, 1], 1)))
