"""Hashed character and word n-grams of an author's whole text, in NumPy's vector operations.

A key is its block's number followed by `BITS` bits of hash. The hash is unsigned 32-bit arithmetic
on code points, so it is the same on every platform and in every process. Saved models depend on
every constant here.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pan_profiler.text.normalize import normalize, replace_urls

Keys = NDArray[np.uint32]
Positions = NDArray[np.intp]

BLOCKS = ("characters", "words", "word pairs")
BITS = 23
KEY_SPACE = len(BLOCKS) << BITS
LONGEST = 5
URL_MASK = "\N{LINK SYMBOL}"

_STEP = np.uint32(0x01000193)
_SCRAMBLE = np.uint32(0x9E3779B1)
_POWERS = np.cumprod(np.full(64, _STEP), dtype=np.uint32)
_SPACE, _SYMBOL, _LETTER = 0, 1, 2


def clean(text: str) -> str:
    """The text that n-grams are cut from: normalised, with case kept and URLs masked."""
    return replace_urls(normalize(text), URL_MASK)


def join(texts: Sequence[str]) -> str:
    """An author's cleaned texts as one string, a line break on each side of each."""
    return clean("\n" + "\n".join(texts) + "\n")


def distinct(text: str) -> Keys:
    """The keys that occur in a joined text, in rising order."""
    keys = _all_keys(text)
    keys.sort()
    new = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=new[1:])
    return keys.compress(new)


def counted(text: str) -> tuple[Keys, NDArray[np.float32]]:
    """The same keys, each with one plus the log of its count."""
    keys, counts = np.unique(_all_keys(text), return_counts=True)
    return keys, 1 + np.log(counts, dtype=np.float32)


def locate(text: str) -> tuple[Keys, Positions, Positions]:
    """Every occurrence in a joined text: its key, where it starts and where it ends."""
    points = _code_points(text)
    words, first, last = _words(points)
    characters = _character_keys(points)
    starts = [np.arange(len(keys)) for keys in characters]
    ends = [start + size for size, start in enumerate(starts, 1)]
    return (
        np.concatenate([*characters, *_word_keys(words)]),
        np.concatenate([*starts, first, first[:-1]]),
        np.concatenate([*ends, last, last[1:]]),
    )


def _all_keys(text: str) -> Keys:
    points = _code_points(text)
    return np.concatenate([*_character_keys(points), *_word_keys(_words(points)[0])])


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


def _character_keys(points: Keys) -> list[Keys]:
    rolling = mixed = _mix(points)
    keys = [_key(rolling, 0)]
    for size in range(1, LONGEST):
        rolling = rolling[:-1] * _STEP
        rolling += mixed[size:]
        keys.append(_key(rolling, 0))
    return keys


def _word_keys(words: Keys) -> list[Keys]:
    return [_key(words, 1), _key(words[:-1] * _STEP + words[1:], 2)]


def _words(points: Keys) -> tuple[Keys, Positions, Positions]:
    """Hash each run of letters, and each other visible character, without regard to case."""
    kinds, lower = _character_tables()
    kind = kinds.take(points, mode="clip")
    glued = np.zeros(len(points) + 1, dtype=bool)
    glued[1:-1] = (kind[1:] == _LETTER) & (kind[:-1] == _LETTER)
    visible = kind != _SPACE
    first = np.flatnonzero(visible & ~glued[:-1])
    last = np.flatnonzero(visible & ~glued[1:]) + 1
    lengths = last - first
    offsets = np.cumsum(lengths) - lengths
    letters = points[visible]
    letters = letters + lower.take(letters, mode="clip")
    place = (np.arange(len(letters)) - np.repeat(offsets, lengths)) & (len(_POWERS) - 1)
    terms = _mix(letters) * _POWERS.take(place)
    return _mix(np.add.reduceat(terms, offsets, dtype=np.uint32)), first, last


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
