"""Word vectors, and vectors for unknown words from their character n-grams (DAN, equation 1)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pan_profiler._util.arrays import Array, Floats
from pan_profiler.text.bag_of_words import pack_words, unpack_words

_ROWS_AT_ONCE = 20_000
# With 16 levels, clipping the largest few values loses less than spacing the levels out for them.
_FOUR_BIT_STEP = 0.335
_FOUR_BIT_MIDDLE = 7.5

_WORDS_AT_ONCE = 10_000
_UNPACKED_VALUES = 2**24
"""A table of n-grams is kept unpacked if that takes at most 64 MB."""
LONGEST_WORD = 200
"""An unknown word's n-grams are taken from this many of its first characters."""

_FNV_OFFSET = np.uint32(2166136261)
_FNV_PRIME = np.uint32(16777619)


@dataclass(frozen=True)
class VectorTable:
    """`values` is float32, int8, or uint8 with two values a byte."""

    values: Array
    scales: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, index: Array | slice, width: int) -> Floats:
        """Some rows in float32. `width` is the matrix's, which a packed row may round up."""
        values = self.values[index]
        if self.scales is None:
            return np.asarray(values, dtype=np.float32)
        if values.dtype == np.uint8:
            rows = np.hstack([values & 15, values >> 4])[:, :width].astype(np.float32)
            rows -= _FOUR_BIT_MIDDLE
        else:
            rows = values.astype(np.float32)
        rows *= self.scales[index, None]
        return rows

    def arrays(self, name: str) -> dict[str, Array]:
        return {name: self.values} | (
            {} if self.scales is None else {f"{name}.scales": self.scales}
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], name: str) -> "VectorTable":
        return cls(arrays[name], arrays.get(f"{name}.scales"))


def quantize(matrix: Floats, bits: int) -> VectorTable:
    encode = {8: _eight_bits, 4: _four_bits}[bits]
    starts = range(0, max(len(matrix), 1), _ROWS_AT_ONCE)
    values, scales = zip(*(encode(matrix[i : i + _ROWS_AT_ONCE]) for i in starts), strict=True)
    return VectorTable(np.concatenate(values), np.concatenate(scales))


def _eight_bits(matrix: Floats) -> tuple[Array, Floats]:
    scales = np.maximum(np.abs(matrix).max(axis=1) / 127, 1e-30)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def _four_bits(matrix: Floats) -> tuple[Array, Floats]:
    scales = np.maximum(np.sqrt((matrix**2).mean(axis=1)) * _FOUR_BIT_STEP, 1e-30)
    levels = np.clip(np.floor(matrix / scales[:, None]) + 8, 0, 15).astype(np.uint8)
    low, high = np.hsplit(np.pad(levels, [(0, 0), (0, matrix.shape[1] % 2)]), 2)
    return low | (high << 4), scales


@dataclass(frozen=True, eq=False)
class Embeddings:
    words: Sequence[str]
    word_vectors: VectorTable
    ngram_vectors: VectorTable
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
        vectors = VectorTable(self.word_vectors.rows(rows, self.dim))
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
            VectorTable.from_arrays(arrays, "word_vectors"),
            VectorTable.from_arrays(arrays, "ngram_vectors"),
            (shortest, longest),
        )


def subword_buckets(
    words: Sequence[str], shortest: int, longest: int, buckets: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The buckets of every word's n-grams in one array, and the offsets that delimit each word's.

    The hash is 32-bit FNV-1a over UTF-8 bytes, which fastText sign-extends.
    """
    data = np.frombuffer(("<" + "><".join(words) + ">").encode(), dtype=np.int8)
    first_byte = np.flatnonzero(data & -0x40 != -0x80)
    width = np.diff(first_byte, append=len(data))
    lengths = np.fromiter(map(len, words), dtype=np.int64, count=len(words)) + 2
    ends = np.cumsum(lengths)
    room = np.repeat(ends, lengths) - np.arange(len(first_byte))
    columns = [
        (width > k, data.take(first_byte + k, mode="clip").astype(np.uint32))
        for k in range(width.max())
    ]

    hashes = np.full(len(first_byte), _FNV_OFFSET)
    table = np.full((len(hashes), longest), -1, dtype=np.int32)
    for size in range(1, min(longest, len(hashes)) + 1):
        hashes = hashes[: len(first_byte) - size + 1]
        for present, byte in columns:
            hashes = np.where(present[size - 1 :], (hashes ^ byte[size - 1 :]) * _FNV_PRIME, hashes)
        if size >= shortest:
            bucket = (hashes % np.uint32(buckets)).astype(np.int32)
            table[: len(hashes), size - 1] = np.where(room[: len(hashes)] >= size, bucket, -1)
    table[ends - 1, 0] = table[ends - lengths, 0] = -1  # `<` and `>` alone are no n-grams

    valid = table >= 0
    offsets = np.concatenate([[0], np.cumsum(valid.sum(axis=1))[ends - 1]])
    return table[valid], offsets.astype(np.int32)
