"""Word vectors, and vectors for unknown words from their character n-grams (DAN, equation 1)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from pan_profiler._util.arrays import Array, Floats
from pan_profiler.embeddings.quantize import Table, quantize
from pan_profiler.embeddings.subwords import subword_buckets
from pan_profiler.text.bag_of_words import pack_words, unpack_words

_WORDS_AT_ONCE = 10_000
_UNPACKED_VALUES = 2**24
"""A table of n-grams is kept unpacked if that takes at most 64 MB."""
LONGEST_WORD = 200
"""An unknown word's n-grams are taken from this many of its first characters."""


@dataclass(frozen=True, eq=False)
class Embeddings:
    words: Sequence[str]
    word_vectors: Table
    ngram_vectors: Table
    """A row a hash bucket. With no rows, an unknown word's vector is zero."""
    ngram_sizes: tuple[int, int] = (0, 0)

    @property
    def dim(self) -> int:
        return int(self.word_vectors.values.shape[1])

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def vectors(self, words: Sequence[str]) -> Floats:
        """A row for each word, known or not."""
        rows = np.array([self.index.get(word, -1) for word in words], dtype=np.intp)
        known = rows >= 0
        result = np.zeros((len(words), self.dim), dtype=np.float32)
        result[known] = self.word_vectors.rows(rows[known], self.dim)
        result[~known] = self.from_ngrams([words[i] for i in np.flatnonzero(~known).tolist()])
        return result

    def from_ngrams(self, words: Sequence[str]) -> Floats:
        """A row for each word as if it were unknown: the mean of its n-grams' vectors."""
        sums, counts = self.ngram_sums([word[:LONGEST_WORD] for word in words])
        sums /= np.maximum(counts, 1)
        return sums

    def ngram_sums(self, words: Sequence[str]) -> tuple[Floats, Floats]:
        """The sum of each word's n-gram vectors, and a column of how many there are."""
        sums = np.zeros((len(words), self.dim), dtype=np.float32)
        counts = np.zeros((len(words), 1), dtype=np.float32)
        for start in range(0, len(words) if len(self.ngram_vectors) else 0, _WORDS_AT_ONCE):
            part = slice(start, start + _WORDS_AT_ONCE)
            rows, offsets = subword_buckets(words[part], *self.ngram_sizes, len(self.ngram_vectors))
            if (table := self._unpacked_ngrams) is None:
                used, rows = np.unique(rows, return_inverse=True)  # type: ignore[assignment]
                table = self.ngram_vectors.rows(used, self.dim)
            bags = (np.ones(len(rows), dtype=np.float32), rows, offsets)
            matrix = sparse.csr_array(bags, shape=(len(offsets) - 1, len(table)))
            sums[part] = matrix.tocsc() @ table  # by columns, the large table is read in order
            counts[part, 0] = np.diff(offsets)
        return sums, counts

    @cached_property
    def _unpacked_ngrams(self) -> Floats | None:
        small = len(self.ngram_vectors) * self.dim <= _UNPACKED_VALUES
        return self.ngram_vectors.rows(slice(None), self.dim) if small else None

    def pruned(self, keep: Sequence[bool]) -> "Embeddings":
        rows = np.flatnonzero(keep)
        vectors = Table(self.word_vectors.rows(rows, self.dim))
        return replace(self, words=[self.words[row] for row in rows.tolist()], word_vectors=vectors)

    def quantized(self) -> "Embeddings":
        """Words in 8 bits. N-grams need only 4, because a word averages many of them."""
        if self.word_vectors.scales is not None:
            return self
        return replace(
            self,
            word_vectors=quantize(self.word_vectors.values, 8),
            ngram_vectors=quantize(self.ngram_vectors.values, 4),
        )

    def arrays(self) -> dict[str, Array]:
        return {
            "words": pack_words(self.words),
            "ngram_sizes": np.array(self.ngram_sizes, dtype=np.int32),
            **self.word_vectors.arrays("word_vectors"),
            **self.ngram_vectors.arrays("ngram_vectors"),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Embeddings":
        shortest, longest = arrays["ngram_sizes"].tolist()
        return cls(
            unpack_words(arrays["words"]),
            Table.from_arrays(arrays, "word_vectors"),
            Table.from_arrays(arrays, "ngram_vectors"),
            (shortest, longest),
        )
