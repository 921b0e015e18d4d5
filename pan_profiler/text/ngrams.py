"""Hashed character and word n-grams of an author's whole text, in NumPy's vector operations.

A key is its block's number followed by `BITS` bits of hash. The hash is unsigned 32-bit arithmetic
on code points, so it is the same on every platform and in every process. Saved models depend on
every constant here. `KeyIndex` finds the keys that a model knows.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pan_profiler.text.normalize import normalize, replace_urls

Keys = NDArray[np.uint32]
Positions = NDArray[np.intp]

BLOCKS = ("characters", "words", "word pairs")
BITS = 23
KEY_SPACE = len(BLOCKS) << BITS
KEY_BITS = BITS + 2
URL_MASK = "\N{LINK SYMBOL}"

_BATCH_CHARACTERS = 100_000
"""Enough to repay the cost of calling NumPy, and few enough that the arrays take a few MB."""

_STEP = np.uint32(0x01000193)
_SCRAMBLE = np.uint32(0x9E3779B1)
_PERIOD = 64
"""In a longer word, the powers start again."""
_SPACE, _SYMBOL, _LETTER = 0, 1, 2

_CONTINUED = 255


class Counted(NamedTuple):
    """The distinct n-grams of some authors, one author after another."""

    keys: Keys
    """In rising order within each author."""
    counts: Positions
    edges: Positions
    """(authors + 1,): where each author's keys start, and where the last one's end."""


def clean(text: str) -> str:
    """The text that n-grams are cut from: normalised, with case kept and URLs masked."""
    return replace_urls(normalize(text), URL_MASK)


def join(texts: Sequence[str]) -> str:
    """An author's cleaned texts as one string, a line break on each side of each."""
    return clean("\n" + "\n".join(texts) + "\n")


def batches(authors: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    """The authors' joined texts, in lists of a size that `count` takes."""
    batch, characters = [], 0
    for texts in authors:
        batch.append(join(texts))
        characters += len(batch[-1])
        if characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def count(batch: Sequence[str], sizes: Sequence[int]) -> Counted:
    """Count each author's words, word pairs, and character n-grams of the given rising sizes."""
    points = _code_points("".join(batch))
    hashes, word_starts, _ = _words(points)
    character_edges = np.cumsum([0, *map(len, batch)])
    word_edges = word_starts.searchsorted(character_edges)
    kinds = [
        *_by_author(_character_keys(points, sizes), sizes, character_edges),
        *_by_author(_word_keys(hashes), (1, 2), word_edges),
    ]
    # Many short sorts take less time than one long one, and stay in the processor's cache.
    authors = [np.concatenate(own) for own in zip(*kinds, strict=True)]
    for own in authors:
        own.sort()
    keys, author_edges = np.concatenate(authors), np.cumsum([0, *map(len, authors)])
    is_edge = np.ones(len(keys) + 1, dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
    is_edge[author_edges] = True
    run_edges = np.flatnonzero(is_edge)
    return Counted(
        keys.take(run_edges[:-1]), np.diff(run_edges), run_edges.searchsorted(author_edges)
    )


def locate(text: str, sizes: Sequence[int]) -> tuple[Keys, Positions, Positions]:
    """Every occurrence in a joined text: its key, where it starts and where it ends."""
    points = _code_points(text)
    hashes, first, last = _words(points)
    characters = _character_keys(points, sizes)
    starts = [np.arange(len(keys)) for keys in characters]
    ends = [start + size for size, start in zip(sizes, starts, strict=True)]
    return (
        np.concatenate([*characters, *_word_keys(hashes)]),
        np.concatenate([*starts, first, first[:-1]]),
        np.concatenate([*ends, last, last[1:]]),
    )


def words(text: str) -> tuple[Keys, Positions]:
    """The 32-bit hash of each word of a joined text, and where it starts."""
    return _words(_code_points(text))[:2]


def _by_author(
    keys_by_size: list[Keys], sizes: Sequence[int], edges: Positions
) -> Iterator[list[Keys]]:
    """For each size, each author's keys, without those that reach into the next author's text."""
    spans = list(pairwise(edges.tolist()))
    for keys, size in zip(keys_by_size, sizes, strict=True):
        yield [keys[start : max(stop - size + 1, start)] for start, stop in spans]


def _code_points(text: str) -> Keys:
    return np.frombuffer(text.encode("utf-32-le"), dtype="<u4")


def _key(hashes: Keys, block: int) -> Keys:
    keys = hashes * _SCRAMBLE
    keys >>= np.uint32(32 - BITS)
    if block:
        keys |= np.uint32(block << BITS)
    return keys


def _mix(values: Keys) -> Keys:
    mixed = (values + np.uint32(1)) * _SCRAMBLE
    mixed ^= mixed >> np.uint32(15)
    return mixed


def _character_keys(points: Keys, sizes: Sequence[int]) -> list[Keys]:
    rolling = mixed = _mix(points)
    keys = []
    for size in range(1, sizes[-1] + 1):
        if size > 1:
            rolling = rolling[:-1] * _STEP
            rolling += mixed[size - 1 :]
        if size in sizes:
            keys.append(_key(rolling, 0))
    return keys


def _word_keys(hashes: Keys) -> list[Keys]:
    return [_key(hashes, 1), _key(hashes[:-1] * _STEP + hashes[1:], 2)]


def _words(points: Keys) -> tuple[Keys, Positions, Positions]:
    """Hash each run of letters, and each other visible character, without regard to case.

    Returns the hashes, and where each word starts and ends. A word's hash is a polynomial in
    `_STEP`: the difference of two running sums over the text, divided by the power at its start.
    """
    kinds, lower = _character_tables()
    indices = points.astype(np.intp)
    kind = kinds.take(indices, mode="clip")
    is_letter, visible = kind == _LETTER, kind != _SPACE
    apart = np.ones(len(points) + 1, dtype=bool)
    apart[1:-1] = ~(is_letter[1:] & is_letter[:-1])
    first = np.flatnonzero(visible & apart[:-1])
    last = np.flatnonzero(visible & apart[1:]) + 1
    letters = _mix(points + lower.take(indices, mode="clip"))
    powers, inverse_powers = _powers(max(len(points), _BATCH_CHARACTERS).bit_length())
    running = np.zeros(len(points) + 1, dtype=np.uint32)
    np.cumsum(letters * powers[: len(points)], dtype=np.uint32, out=running[1:])
    hashes = (running.take(last) - running.take(first)) * inverse_powers.take(first)
    for word in np.flatnonzero(last - first > _PERIOD):
        spelling = letters[first[word] : last[word]]
        hashes[word] = spelling @ np.resize(powers[:_PERIOD], len(spelling))
    return _mix(hashes), first, last


@lru_cache(maxsize=4)
def _powers(bits: int) -> tuple[Keys, Keys]:
    """For each place i below 2**bits: `_STEP` to the powers i + 1 and -i, modulo 2**32."""
    powers = np.cumprod(np.full(1 << bits, _STEP), dtype=np.uint32)
    inverse = np.uint32(pow(int(_STEP), -1, 2**32))
    return powers, np.cumprod(np.full(1 << bits, inverse), dtype=np.uint32) * _STEP


@cache
def _character_tables() -> tuple[NDArray[np.uint8], Keys]:
    """Each code point's kind, and its distance to lower case.

    Fixed ranges stand in for Python's Unicode tables, which change between versions. Past the
    tables' end, where ideographs and emoji are, each character is a word.
    """
    kinds = np.full(0xD7A5, _SYMBOL, dtype=np.uint8)
    letters = [(0x30, 0x39), (0x41, 0x5A), (0x61, 0x7A), (0xC0, 0x1FFF), (0xAC00, 0xD7A3)]
    for first, last in letters:
        kinds[first : last + 1] = _LETTER
    kinds[[ord(c) for c in "_'@#"]] = _LETTER
    kinds[[0xD7, 0xF7, 0x60C, 0x61B, 0x61F, 0x6D4, 0x964]] = _SYMBOL
    kinds[[*range(0x09, 0x0E), 0x20, 0x85, 0xA0, *range(0x2000, 0x200B), 0x3000]] = _SPACE
    lower = np.zeros(0x500, dtype=np.uint32)
    for first, last in [(0x41, 0x5A), (0xC0, 0xD6), (0xD8, 0xDE), (0x391, 0x3AB), (0x410, 0x42F)]:
        lower[first : last + 1] = 0x20
    lower[0x400:0x410] = 0x50
    for first, last in [
        (0x100, 0x12E),
        (0x132, 0x136),
        (0x139, 0x147),
        (0x14A, 0x176),
        (0x179, 0x17D),
    ]:
        lower[first : last + 1 : 2] = 1
    return kinds, lower


class KeyIndex:
    """A set of keys that gives each its row: a bitmap with running counts, read once a key."""

    def __init__(self, keys: Keys, space: int) -> None:
        """`keys` are distinct and rising. A key's row is its place among them."""
        bits = np.zeros(space >> 5, dtype=np.uint32)
        np.add.at(bits, keys >> 5, np.uint32(1) << (keys & 31))
        counts = np.bitwise_count(bits)
        # A cell holds the bits of 32 keys and, above them, the row of the last key before those.
        self._cells = np.cumsum(counts, dtype=np.int64)
        self._cells -= counts + 1
        self._cells <<= 32
        self._cells |= bits

    @classmethod
    def from_gaps(cls, gaps: NDArray[np.uint8], space: int) -> Self:
        """The set that `to_gaps` packed."""
        return cls(np.cumsum(gaps, dtype=np.uint32)[gaps != _CONTINUED], space)

    def find(self, keys: Keys) -> tuple[Positions, Positions]:
        """Which of `keys` are in the set, as places in `keys`, and the row of each."""
        cells = self._cells.take(keys >> 5)
        bits_up_to_key = cells.astype(np.uint32)
        bits_up_to_key <<= ~keys & 31
        places = np.flatnonzero(bits_up_to_key >= 2**31)
        cells >>= 32
        cells += np.bitwise_count(bits_up_to_key)
        return places, cells.take(places)


def to_gaps(keys: Keys) -> NDArray[np.uint8]:
    """About a byte a key: each one's distance from the last, where 255 means that more follows."""
    more, rest = np.divmod(np.diff(keys.astype(np.int64), prepend=0), _CONTINUED)
    gaps = np.full(len(keys) + more.sum(), _CONTINUED, dtype=np.uint8)
    gaps[np.cumsum(more + 1) - 1] = rest
    return gaps
