"""Tell people from bots and organisations, by their habits and their words.

A linear SVM scores the words that an author uses, and the shapes of those words. A network with one
hidden layer then reads the author's habits beside that score. `recipes/detector.py` trains both.

Every bot that the detector has learnt from writes short posts. So it gives no verdict on an author
of longer texts, such as speeches or articles: it cannot know what a bot would look like there.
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
from pan_profiler.text.habits import HABITS, Samples, sample_texts, sorted_by_author

FILE_NAME = "detector.safetensors"
LANGUAGES = ("en", "es")
BAND_STARTS = (5, 10, 20)
"""Authors are put in bands by their number of texts, and each band has its own threshold. An author
with fewer texts than the first band's is not judged."""
_LONGEST_POST, _MOST_LONG_TEXTS = 320, 0.1
"""An author is not judged if more than this share of their texts have more characters than this,
which is a little more than a tweet with a link."""
_EXCERPT_ENDINGS = ("[...]", "[…]", "Continue reading →", "Continue reading »")
"""A blog's feed ends the excerpt of a post in one of these. Such a text counts as long."""
MOST_TEXTS = 32
"""The most texts that are read of an author. More take longer, and tell bots no better."""
WORD_BITS = 18

_AUTHORS_AT_ONCE = 128
_RETWEET_PREFIXES = RETWEET_PREFIX, "RT #USER#"
"""PAN has masked handles since 2020."""
_SHARES_OF_MARKS = [place for place, name in enumerate(HABITS) if "with" in name.split()]


class Verdicts(NamedTuple):
    """What the detector says of some authors."""

    probabilities: Array
    """The probability of being no person, among Twitter accounts of which half are bots. It is NaN
    for an author who was not judged."""
    flags: Array


@dataclass(frozen=True, eq=False)
class Detector:
    """The fields are the arrays of its file."""

    word_table: Array
    """(2**WORD_BITS, 2): a word's weight times its idf, and the square of its idf."""
    hidden_weights: Array
    """(inputs, units), for the inputs that `network_inputs` gives."""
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
        probabilities, bands = np.full(len(authors), np.nan), np.zeros(len(authors), np.intp)
        judged = ((row, texts) for row, texts in enumerate(map(texts_to_judge, authors)) if texts)
        while part := dict(islice(judged, _AUTHORS_AT_ONCE)):
            rows, samples = list(part), Samples.of(list(part.values()))
            scores = word_scores(*bags_of_words(samples), self.word_table)
            logits = self.logits(network_inputs(samples.habits(), scores))
            probabilities[rows] = (1 + np.tanh(logits / 2)) / 2
            bands[rows] = bands_of(samples)
        return Verdicts(probabilities, probabilities > self.thresholds[bands])

    def error_rates(self, authors: Sequence[Texts]) -> Array:
        """(authors, 2): how often a bot with such texts is missed, and such a person flagged.

        An author who is not judged has the rates 1 and 0.
        """
        rates = np.vstack([(1, 0), np.column_stack([self.miss_rates, self.false_alarm_rates])])
        counts = [len(texts_to_judge(texts)) for texts in authors]
        return np.asarray(rates[np.searchsorted(BAND_STARTS, counts, "right")])

    def logits(self, inputs: Array) -> Array:
        """The network's output for each row of `network_inputs`."""
        hidden = np.maximum(inputs @ self.hidden_weights + self.hidden_biases, 0)
        return np.asarray(hidden @ self.output_weights + self.output_bias)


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
    return [text for text in texts if not text.startswith(_RETWEET_PREFIXES)]


def texts_to_judge(texts: Texts) -> list[bytes]:
    """A sample of an author's own texts, or none if they are too few or too long to be judged."""
    own = without_retweets(texts)
    long_texts = [
        text for text in own if len(text) > _LONGEST_POST or text.endswith(_EXCERPT_ENDINGS)
    ]
    if len(long_texts) > _MOST_LONG_TEXTS * len(own):
        return []
    sample = sample_texts(own, MOST_TEXTS)
    return sample if len(sample) >= BAND_STARTS[0] else []


def network_inputs(habits: Array, scores: Array) -> Array:
    """Each author's habits and the score of their words, and the roots of some of the habits.

    A root sets a small share well apart from none: people answer someone now and then, and most
    bots never do.
    """
    return np.column_stack([habits, np.sqrt(habits[:, _SHARES_OF_MARKS]), scores])


def bands_of(samples: Samples) -> Array:
    """Each author's place in `BAND_STARTS`."""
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
