"""An author's habits: how they post, beside what they say.

Habits are shares and averages over a sample of the author's texts, computed for many authors at
once on the texts' UTF-8 bytes. A word is whatever lies between spaces, and is known by its first
eight bytes in lower case. All digits are alike, and so are all links, all handles and all hashtags,
so a corpus that masks those gives the same habits. The saved detector depends on every constant.
"""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntFlag, auto
from itertools import chain
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts

_CHARACTERS_READ = 280
"""Of each text. It is the length of a tweet."""
_KEY_BYTES = 8
_SCRAMBLE, _SHORT_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15), np.uint32(0x9E3779B9)
_STEP = np.uint32(0x01000193)
_COMPARED_BITS = 24
"""Of a hash. A batch's keys then fit in 32 bits, which sort twice as fast as 64."""
_END_OF_TEXT = 0xFFFF
_FOLDED = bytes.maketrans(
    (string.ascii_uppercase + string.digits + string.whitespace).encode(),
    (string.ascii_lowercase + "0" * len(string.digits) + " " * len(string.whitespace)).encode(),
)
_FIRST_BYTES = np.array([(1 << 8 * size) - 1 for size in range(_KEY_BYTES + 1)], dtype=np.uint64)


class _Mark(IntFlag):
    """What a word is, or how it starts or ends."""

    LINK = auto()
    HANDLE = auto()
    HASHTAG = auto()
    CAPITAL = auto()
    LOWER_CASE = auto()
    NUMBER = auto()
    EMOJI = auto()
    QUOTE = auto()
    DASH = auto()
    COLON = auto()
    COMMA = auto()
    FULL_STOP = auto()
    QUESTION = auto()
    EXCLAMATION = auto()
    LINE_BREAK = auto()


def _marks_by_byte(bytes_of: dict[_Mark, bytes]) -> Array:
    table = np.zeros(256, dtype=np.uint16)
    for mark, values in bytes_of.items():
        table[list(values)] = mark
    return table


_BY_FIRST_BYTE = _marks_by_byte(
    {
        _Mark.HANDLE: b"@",
        _Mark.HASHTAG: b"#",
        _Mark.CAPITAL: string.ascii_uppercase.encode(),
        _Mark.LOWER_CASE: string.ascii_lowercase.encode(),
        _Mark.NUMBER: string.digits.encode(),
        _Mark.EMOJI: b"\xf0",
        _Mark.QUOTE: b'"',
        _Mark.DASH: b"-|~",
    }
)
_BY_LAST_BYTE = _marks_by_byte(
    {
        _Mark.COLON: b":",
        _Mark.COMMA: b",",
        _Mark.FULL_STOP: b".",
        _Mark.QUESTION: b"?",
        _Mark.EXCLAMATION: b"!",
    }
)
_BY_NEXT_BYTE = _marks_by_byte({_Mark.LINE_BREAK: b"\r\n"})
_BY_PREFIX = {
    b"http": _Mark.LINK,
    b"pic.twit": _Mark.LINK,
    b"#url#": _Mark.LINK,
    b"#user#": _Mark.HANDLE,
}
_MASKED = _Mark.LINK | _Mark.HANDLE | _Mark.HASHTAG

_ANYWHERE = [mark for mark in _Mark if mark not in _Mark.CAPITAL | _Mark.LOWER_CASE]
_AT_THE_START = [_Mark.HANDLE, _Mark.HASHTAG, _Mark.CAPITAL, _Mark.LOWER_CASE]
_AT_THE_END = [_Mark.LINK, _Mark.HASHTAG, _Mark.CAPITAL, _Mark.FULL_STOP]
_AMONG_WORDS = [_Mark.HASHTAG, _Mark.CAPITAL, _Mark.NUMBER]
_REPEATED = ["texts", "beginnings", "endings", "layouts", "lengths", "words", "word pairs"]

HABITS = (
    "log of texts",
    "mean log length",
    "spread of log length",
    *(f"distinct {unit}" for unit in _REPEATED),
    *(f"texts with {mark.name}".lower() for mark in _ANYWHERE),
    *(f"texts starting with {mark.name}".lower() for mark in _AT_THE_START),
    *(f"texts ending with {mark.name}".lower() for mark in _AT_THE_END),
    *(f"words with {mark.name}".lower() for mark in _AMONG_WORDS),
)
"""The columns of `Samples.habits`."""


def sample_texts(texts: Texts, most: int) -> list[bytes]:
    """The beginnings of at most so many texts, spread evenly over the author's. None is blank."""
    if (count := len(texts)) > most:
        texts = [texts[place // most] for place in range(0, count * most, count)]
    encoded = [text[:_CHARACTERS_READ].encode("utf-8", "replace").strip() for text in texts]
    return list(filter(None, encoded))


@dataclass(frozen=True)
class Samples:
    """The words of some authors' sampled texts, one author after another."""

    hashes: Array
    """(words,): 32 bits each."""
    marks: Array
    """(words,)."""
    text_edges: Array
    """(texts + 1,): where each text's words start, and where the last one's end."""
    author_edges: Array
    """(authors + 1,): the same for each author's texts."""

    @classmethod
    def of(cls, authors: Sequence[Sequence[bytes]]) -> Self:
        """Cut into words what `sample_texts` gave. Every author must have a text."""
        texts = list(chain.from_iterable(authors))
        joined = b" ".join([b"", *texts, b" " * _KEY_BYTES])
        raw, folded = (np.frombuffer(b, np.uint8) for b in (joined, joined.translate(_FOLDED)))
        is_space = folded == ord(" ")
        starts, ends = (np.flatnonzero(is_space[1:] != is_space[:-1]) + 1).reshape(-1, 2).T.copy()
        windows = np.ndarray(len(folded) - _KEY_BYTES + 1, "<u8", folded, strides=(1,))
        keys = windows[starts] & _FIRST_BYTES.take(ends - starts, mode="clip")

        marks = _BY_FIRST_BYTE.take(raw.take(starts)) | _BY_LAST_BYTE.take(raw.take(ends - 1))
        for prefix, mark in _BY_PREFIX.items():
            marks[keys & _FIRST_BYTES[len(prefix)] == int.from_bytes(prefix, "little")] = mark
        masked = np.flatnonzero(marks & _MASKED.value != 0)
        keys[masked] = marks[masked] & _MASKED.value
        marks |= _BY_NEXT_BYTE.take(raw.take(ends))

        sizes = np.fromiter(map(len, texts), np.intp, len(texts))
        return cls(
            (keys * _SCRAMBLE >> np.uint64(32)).astype(np.uint32),
            marks,
            starts.searchsorted(np.append(0, np.cumsum(sizes + 1))),
            np.cumsum([0, *map(len, authors)]),
        )

    @property
    def word_edges(self) -> Array:
        """(authors + 1,): where each author's words start, and where the last one's end."""
        return np.asarray(self.text_edges[self.author_edges])

    def shapes(self) -> Array:
        """(words,): a hash of the marks of each word and of the next, or of the text's end."""
        following = np.roll(self.marks, -1).astype(np.uint32)
        following[self.text_edges[1:] - 1] = _END_OF_TEXT
        return np.asarray((self.marks * _STEP + following) * _SHORT_SCRAMBLE)

    def habits(self) -> Array:
        """(authors, habits), in the order of `HABITS`."""
        marks, texts, words = self.marks, self.author_edges, self.word_edges
        # Handles look alike here, but answering many people is no repetition.
        hashes, handles = self.hashes.copy(), np.flatnonzero(marks & _Mark.HANDLE.value != 0)
        hashes[handles] = handles - words[words.searchsorted(handles, "right") - 1]
        first, last = self.text_edges[:-1], self.text_edges[1:] - 1
        log_lengths = np.log(np.diff(self.text_edges))
        mean_length = _means(log_lengths, texts)
        # The pair that ends a text would reach into the next, so it is that last word alone.
        pairs = hashes * _STEP + np.roll(hashes, -1)
        pairs[last] = hashes[last]
        anywhere = np.bitwise_or.reduceat(marks, first)
        layouts = (anywhere * _STEP + marks[first]) * _STEP + marks[last]
        return np.column_stack(
            [
                np.log(np.diff(texts)),
                mean_length,
                np.sqrt(np.maximum(_means(log_lengths**2, texts) - mean_length**2, 0)),
                _distinct_shares(np.add.reduceat(pairs, first, dtype=np.uint32), texts),
                _distinct_shares(pairs[first], texts),
                _distinct_shares(pairs[np.maximum(last - 1, first)], texts),
                _distinct_shares(layouts, texts),
                _distinct_shares(last - first, texts),
                _distinct_shares(hashes, words),
                _distinct_shares(pairs, words),
                *_marked_shares(anywhere, _ANYWHERE, texts),
                *_marked_shares(marks[first], _AT_THE_START, texts),
                *_marked_shares(marks[last], _AT_THE_END, texts),
                *_marked_shares(marks, _AMONG_WORDS, words),
            ]
        )


def _means(values: Array, edges: Array) -> Array:
    """The mean of the values between each pair of edges. No such run may be empty."""
    return np.asarray(np.add.reduceat(values, edges[:-1]) / np.diff(edges))


def sorted_by_author(values: Array, bits: int, edges: Array) -> Array:
    """Values of so many bits, each below its author's number, in order. `edges` delimit authors."""
    authors = np.arange(len(edges) - 1, dtype=np.min_scalar_type(len(edges) << bits))
    return np.sort((authors << bits).repeat(np.diff(edges)) | values, axis=None)


def _marked_shares(marks: Array, wanted: Sequence[_Mark], edges: Array) -> list[Array]:
    return [_means(marks & mark.value != 0, edges) for mark in wanted]


def _distinct_shares(hashes: Array, edges: Array) -> Array:
    """The share of distinct hashes between each pair of edges."""
    shortened = hashes.astype(np.uint32) * _SHORT_SCRAMBLE >> (32 - _COMPARED_BITS)
    keys = sorted_by_author(shortened, _COMPARED_BITS, edges)
    return _means(np.append(True, keys[1:] != keys[:-1]), edges)
