"""fastText's character n-grams and their hash, for many words at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_FNV_OFFSET = np.uint32(2166136261)
_FNV_PRIME = np.uint32(16777619)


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
