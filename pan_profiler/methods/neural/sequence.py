"""Methods whose network reads an author's words in order, on pretrained embeddings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from pan_profiler.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.embeddings.config import EmbeddingConfig
from pan_profiler.embeddings.encoding import Encoded, encode
from pan_profiler.methods.neural.base import NeuralConfig, NeuralMethod
from pan_profiler.methods.neural.layers import WordVectors
from pan_profiler.methods.neural.lexicon import Lexicon, fit_lexicons
from pan_profiler.methods.neural.packing import (
    Packed,
    Reading,
    Seen,
    Segments,
    drop,
    group_by_size,
    read,
)
from pan_profiler.methods.neural.training_loop import Inputs, Schedule
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.settings import setting

_WORDS_AT_ONCE = 24_000
_SAMPLE = 100

SCHEDULE = Schedule(
    learning_rate=0.0015, weight_decay=0.05, epochs=4, min_steps=50, batch_size=16,
    mixed_precision=True,
)  # fmt: skip
_READING = Reading(text_dropout=0.3)


@dataclass(frozen=True)
class SequenceConfig(NeuralConfig):
    training: Schedule = SCHEDULE
    embeddings: EmbeddingConfig = field(default_factory=EmbeddingConfig)
    reading: Reading = _READING
    standardize: bool = True
    fine_tune: bool = False
    """Let training change the word vectors, as the HURA paper does."""
    lexicon: bool = True
    """Add to each word's vector its weights in a ridge regression on the labels."""
    dropout: float = setting(0.0, most=0.99)


Config = TypeVar("Config", bound=SequenceConfig)


class SequenceMethod(NeuralMethod[Config]):
    def word_vectors(self) -> WordVectors:
        lexical = self.arrays["lexicon"].shape[1] if self.config.lexicon else 0
        return WordVectors(
            self.embeddings.dim, lexical, len(self.embeddings.words) * self.config.fine_tune
        )

    def prepare(self, data: TrainingSet) -> Inputs:
        encoded = data.encoded(self.config.tokenizer, self.embeddings)
        sample = [encoded.author(row)[0] for row in data.rows[:: 1 + len(data) // _SAMPLE]]
        if self.config.standardize and len(common := encoded.vectors(np.unique(np.hstack(sample)))):
            self.arrays |= {"centre": common.mean(axis=0), "spread": common.std(axis=0) + 1e-4}
        lexicons: Sequence[Lexicon | None] = [None] * len(data)
        if self.config.lexicon:
            kept, lexicons = fit_lexicons(data, encoded, self.context.seed)
            self.arrays |= {"idf": kept.idf, "lexicon": kept.weights.astype(np.float16)}

        def inputs(rows: Array, noise: np.random.Generator | None) -> list[Packed]:
            authors = [self._see(encoded, data.rows[row], lexicons[row]) for row in rows]
            if noise is not None:
                authors = [drop(seen, self.config.reading, noise) for seen in authors]
            return [self._pack(encoded, authors)]

        return inputs

    def batches(self, authors: Sequence[Texts]) -> Iterator[Sequence[Any]]:
        encoded = encode(authors, self.config.tokenizer, self.embeddings)
        lexicon = (
            Lexicon(self.arrays["idf"], self.arrays["lexicon"]) if self.config.lexicon else None
        )
        seen = [self._see(encoded, row, lexicon) for row in range(len(authors))]
        for group in group_by_size([len(own.ids) for own in seen], _WORDS_AT_ONCE):
            yield [self._pack(encoded, seen[group.start : group.stop])]

    def _see(self, encoded: Encoded, row: int, lexicon: Lexicon | None) -> Seen:
        ids, lengths = read(*encoded.author(row), self.config.reading)
        lexical = lexicon.describe(ids, lengths) if lexicon else np.empty((len(ids), 0), np.float32)
        return Seen(ids, lengths, lexical)

    def _pack(self, encoded: Encoded, authors: Sequence[Seen]) -> Packed:
        ids, lengths, lexical = (np.concatenate(column) for column in zip(*authors, strict=True))
        distinct, words = np.unique(ids, return_inverse=True)
        vectors = encoded.vectors(distinct)
        vectors -= self.arrays.get("centre", 0)
        vectors /= self.arrays.get("spread", 1)
        return Packed(
            self.tensor(vectors),
            self.tensor(distinct),
            self.tensor(words),
            self.tensor(lexical),
            Segments.of(lengths, self.device),
            Segments.of(np.array([len(own.lengths) for own in authors]), self.device),
        )
