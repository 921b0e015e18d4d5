"""Methods whose network reads an author's words in order, on pretrained embeddings."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.embeddings.encoding import Encoded, distinct_ids, encode
from pan_profiler.methods.neural.base import Inputs, NeuralMethod
from pan_profiler.methods.neural.config import SequenceConfig
from pan_profiler.methods.neural.lexicon import Lexicon, fit_lexicons
from pan_profiler.methods.neural.packing import AuthorWords, Packed, drop, group_by_size, read
from pan_profiler.methods.training_set import TrainingSet

if TYPE_CHECKING:
    from pan_profiler.methods.neural.layers import WordVectors

_STANDARDIZING_AUTHORS = 100
"""Enough that their words give the vectors' mean and deviation."""

Config = TypeVar("Config", bound=SequenceConfig)


class SequenceMethod(NeuralMethod[Config, Packed]):
    """A subclass gives the network, whose argument is a `PackedTensors`."""

    words_at_once: ClassVar[int] = 24_000
    """Bounds the memory of prediction."""

    def word_vectors(self) -> "WordVectors":
        """A network's first layer."""
        from pan_profiler.methods.neural.layers import WordVectors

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
        from pan_profiler.methods.neural.segments import PackedTensors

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
