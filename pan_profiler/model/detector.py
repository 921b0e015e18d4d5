"""Tell people from bots and organisations, by their habits and their words.

A logistic regression on words scores each text as impersonal or not. A network with one hidden
layer then reads the author's habits beside those scores. `reproduce/detector.py` trains both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array, load_arrays, save_arrays
from pan_profiler.data import Texts
from pan_profiler.errors import DamagedFileError
from pan_profiler.model.manifest import bundled_folder
from pan_profiler.text.habits import Samples, means, sample_texts

FILE_NAME = "detector.safetensors"
LANGUAGES = ("en", "es")
BAND_STARTS = (5, 10, 20)
"""Errors are measured in these bands of numbers of texts. An author with fewer is not judged."""
MOST_TEXTS = 32
"""So many of an author's are read, which bounds the time that they take."""
WORD_BITS = 18

_AUTHORS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Detector:
    """The fields are the arrays of its file."""

    word_weights: Array
    """(2**WORD_BITS,): in the rows that `word_rows` gives."""
    hidden_weights: Array
    """(inputs, units), for the columns that `inputs` gives."""
    hidden_biases: Array
    output_weights: Array
    output_bias: Array
    thresholds: Array
    """(1,)."""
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

    @property
    def threshold(self) -> float:
        """The probability above which an author is flagged."""
        return float(self.thresholds[0])

    def probabilities(self, authors: Sequence[Texts]) -> Array:
        """Each author's probability of not being a person, or NaN if they have too few texts.

        It is calibrated for Twitter accounts of which half are bots. Retweets are passed over.
        """
        result = np.full(len(authors), np.nan)
        sampled = (sample_texts(without_retweets(texts), MOST_TEXTS) for texts in authors)
        judged = ((row, texts) for row, texts in enumerate(sampled) if len(texts) >= BAND_STARTS[0])
        while part := dict(islice(judged, _AUTHORS_AT_ONCE)):
            samples = Samples.of(list(part.values()))
            logits = self.logits(inputs(samples, self.word_weights))
            result[list(part)] = (1 + np.tanh(logits / 2)) / 2
        return result

    def logits(self, rows: Array) -> Array:
        """The network's output for each row of `inputs`."""
        hidden = np.maximum(rows @ self.hidden_weights + self.hidden_biases, 0)
        return np.asarray(hidden @ self.output_weights + self.output_bias)

    def flags(self, probabilities: Array) -> Array:
        """Which of these authors are taken for no person."""
        return np.asarray(probabilities > self.threshold)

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
    return [text for text in texts if not text.startswith("RT @")]


def word_rows(samples: Samples) -> Array:
    """(2, words): the rows among the weights of each word, and of its shape."""
    return np.stack([samples.hashes, samples.shapes()]) >> (32 - WORD_BITS)


def inputs(samples: Samples, word_weights: Array) -> Array:
    """A row an author: the habits, then the mean, spread and minimum of the texts' scores."""
    weights, texts = word_weights.take(word_rows(samples)).sum(axis=0), samples.author_edges
    scores = means(weights, samples.text_edges) * np.sqrt(np.diff(samples.text_edges))
    mean = means(scores, texts)
    spread = np.sqrt(np.maximum(means(scores**2, texts) - mean**2, 0))
    least = np.minimum.reduceat(scores, texts[:-1])
    return np.column_stack([samples.habits(), mean, spread, least])
