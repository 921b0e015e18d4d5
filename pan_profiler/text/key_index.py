"""A set of n-gram keys that gives each its row: a bitmap with running counts."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from pan_profiler.text.ngrams import Keys, Positions

_CONTINUED = 255


class KeyIndex:
    """Finds many keys at once, with one read of memory for each."""

    def __init__(self, keys: Keys, space: int) -> None:
        """`keys` are distinct and rising. A key's row is its place among them."""
        bits = np.zeros(space >> 5, dtype=np.uint32)
        np.add.at(bits, keys >> 5, np.uint32(1) << (keys & 31))
        counts = np.bitwise_count(bits)
        # Each cell holds 32 keys' bits and, above them, the number of keys before: one look-up.
        before = np.cumsum(counts, dtype=np.uint32) - counts
        self._cells = np.stack([bits, before], axis=1)

    @classmethod
    def from_gaps(cls, gaps: NDArray[np.uint8], space: int) -> Self:
        """The set that `to_gaps` packed."""
        return cls(np.cumsum(gaps, dtype=np.uint32)[gaps != _CONTINUED], space)

    def find(self, keys: Keys) -> tuple[Positions, Keys]:
        """Which of `keys` are in the set, as places in `keys`, and the row of each."""
        cells = self._cells.take(keys >> 5, axis=0)
        bits_up_to_key = cells[:, 0] << (~keys & 31)
        rows = cells[:, 1] + np.bitwise_count(bits_up_to_key)
        places = np.flatnonzero(bits_up_to_key >= 2**31)
        return places, rows.take(places) - 1


def to_gaps(keys: Keys) -> NDArray[np.uint8]:
    """About a byte a key: each one's distance from the last, where 255 means that more follows."""
    more, rest = np.divmod(np.diff(keys.astype(np.int64), prepend=0), _CONTINUED)
    gaps = np.full(len(keys) + more.sum(), _CONTINUED, dtype=np.uint8)
    gaps[np.cumsum(more + 1) - 1] = rest
    return gaps
