"""Methods whose network reads an author's words in order, on pretrained embeddings.

A batch has no padding: all its words are in one array, beside the lengths that group them.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from pan_profiler._util.arrays import Array, Floats
from pan_profiler.data import Texts
from pan_profiler.embeddings.encoding import Encoded, distinct_ids, encode
from pan_profiler.methods.neural.base import Inputs, NeuralMethod
from pan_profiler.methods.neural.config import ReadingConfig, SequenceConfig
from pan_profiler.methods.neural.lexicon import Lexicon, fit_lexicons
from pan_profiler.methods.neural.numpy_layers import Packed
from pan_profiler.methods.training_set import TrainingSet

if TYPE_CHECKING:
    from pan_profiler.methods.neural.networks import WordVectors


class AuthorWords(NamedTuple):
    """What a network reads of one author. No text is empty."""

    ids: Array
    lengths: Array
    lexical: Floats


def read(ids: Array, lengths: Array, reading: ReadingConfig) -> tuple[Array, Array]:
    """An author's latest words, and the lengths of the texts that they form."""
    if len(ids) <= reading.words_per_author and lengths.max(initial=0) <= reading.words_per_text:
        return ids, lengths[lengths > 0]
    place = np.arange(len(ids)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    latest = slice(-reading.words_per_author, None)
    return ids[latest], _sizes(np.cumsum(place % reading.words_per_text == 0)[latest])


def drop(author: AuthorWords, reading: ReadingConfig, noise: np.random.Generator) -> AuthorWords:
    """The author without some random texts and words, unless none would be left."""
    text = np.repeat(np.arange(len(author.lengths)), author.lengths)
    keep = (noise.random(len(author.lengths)) >= reading.text_dropout)[text]
    keep &= noise.random(len(text)) >= reading.word_dropout
    if not len(kept := np.flatnonzero(keep)):
        return author
    return AuthorWords(author.ids[kept], _sizes(text[kept]), author.lexical.take(kept, axis=0))


def _sizes(owners: Array) -> Array:
    sizes = np.bincount(owners)
    return sizes[sizes > 0]


def group_by_size(sizes: Array, most: int) -> list[slice]:
    """Consecutive runs whose sizes sum to at most `most`, or that hold one item."""
    starts = np.append(0, np.cumsum(sizes))
    groups, first = [], 0
    while first < len(sizes):
        last = int(starts.searchsorted(starts[first] + most, side="right")) - 1
        groups.append(slice(first, first := max(last, first + 1)))
    return groups or [slice(0, 0)]


_STANDARDIZING_AUTHORS = 100
"""Enough that their words give the vectors' mean and deviation."""

Config = TypeVar("Config", bound=SequenceConfig)


class SequenceMethod(NeuralMethod[Config, Packed]):
    """A subclass gives the network, whose argument is a `PackedTensors`."""

    words_at_once: ClassVar[int] = 24_000
    """Bounds the memory of prediction."""

    def word_vectors(self) -> "WordVectors":
        """A network's first layer."""
        from pan_profiler.methods.neural.networks import WordVectors

        lexical = self.arrays["lexicon"].shape[1] if self.config.lexicon else 0
        return WordVectors(
            self.embeddings.dim, lexical, len(self.embeddings.words) * self.config.fine_tune
        )

    def prepare(self, data: TrainingSet) -> Inputs[Packed]:
        encoded = data.encoded(self.config.tokenizer, self.embeddings)
        step = 1 + len(data) // _STANDARDIZING_AUTHORS
        sample = [encoded.author(row)[0] for row in data.rows[::step]]
        if self.config.standardize and len(common := encoded.vectors(np.unique(np.hstack(sample)))):
            self.arrays |= {"centre": common.mean(axis=0), "spread": common.std(axis=0) + 1e-4}
        lexicons: Sequence[Lexicon | None] = [None] * len(data)
        if self.config.lexicon:
            kept, lexicons = fit_lexicons(data, encoded, self.context.seed)
            self.arrays |= {
                "idf": kept.idf.astype(np.float16),
                "lexicon": kept.weights.astype(np.float16),
            }

        def inputs(rows: Array, noise: np.random.Generator | None) -> Packed:
            authors = [self._read(encoded, data.rows[row], lexicons[row]) for row in rows]
            if noise is not None:
                authors = [drop(author, self.config.reading, noise) for author in authors]
            return self._pack(encoded, authors)

        return inputs

    def batches(self, authors: Sequence[Texts]) -> Iterator[Packed]:
        encoded = encode(authors, self.config.tokenizer, self.embeddings)
        words = [self._read(encoded, row, self._lexicon) for row in range(len(authors))]
        sizes = np.array([len(author.ids) for author in words])
        for group in group_by_size(sizes, self.words_at_once):
            yield self._pack(encoded, words[group])

    def arguments(self, batch: Packed) -> Sequence[Any]:
        from pan_profiler.methods.neural.networks import PackedTensors

        return [PackedTensors.of(batch, self.device)]

    @cached_property
    def _lexicon(self) -> Lexicon | None:
        if not self.config.lexicon:
            return None
        return Lexicon(*(self.arrays[name].astype(np.float32) for name in ("idf", "lexicon")))

    def _read(self, encoded: Encoded, row: int, lexicon: Lexicon | None) -> AuthorWords:
        ids, lengths = read(*encoded.author(row), self.config.reading)
        lexical = lexicon.describe(ids, lengths) if lexicon else np.empty((len(ids), 0), np.float32)
        return AuthorWords(ids, lengths, lexical)

    def _pack(self, encoded: Encoded, authors: Sequence[AuthorWords]) -> Packed:
        ids, lengths, lexical = (np.concatenate(column) for column in zip(*authors, strict=True))
        distinct, words, _ = distinct_ids(ids)
        vectors = encoded.vectors(distinct)
        vectors -= self.arrays.get("centre", 0)
        vectors /= self.arrays.get("spread", 1)
        texts = np.array([len(author.lengths) for author in authors])
        return Packed(vectors, distinct, words, lexical, lengths, texts)
