"""Tell an author who writes in another language, by how few of their words the model knows."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import filterfalse
from statistics import median
from string import ascii_lowercase
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts

# Links, handles and hashtags belong to no language. In scripts without spaces (Thai, kana and
# Chinese), each character is taken as a word.
_WORD = re.compile(r"(?:https?://|[@#&])\S+|([\u0e00-\u0e7f\u3040-\u9fff]|[^\W\d_]{2,})")
_LINK_OR_TAG = re.compile(r"[@#&]\S+|h(?<![a-z]h)ttps?://\S+")
_SIGNS_TO_SPACES = bytes(byte if chr(byte) in ascii_lowercase else ord(" ") for byte in range(256))
_SINGLE_LETTERS = frozenset(zlib.crc32(letter.encode()) for letter in ascii_lowercase)

_FEWEST_USERS, _LEAST_SHARE_OF_USERS = 5, 0.01
"""A known word has this many authors. A rarer one may come from a bilingual author."""
_GLANCE, _LOOK = 300, 4_000
"""Characters read of an author. The glance settles most, at little cost."""
_CLEARLY_NATIVE, _CLEARLY_FOREIGN = 0.8, 0.55
"""Shares of known words, relative to the typical training author's."""
_STANDARD_ERRORS = 1.5
"""A few unknown words prove nothing, so the share must be this far below the limit."""
_LEAST_USEFUL_SHARE = 0.3
"""If the model knows fewer of its own authors' words, unknown words show nothing."""


@dataclass(frozen=True)
class Vocabulary:
    """The hashes of the training authors' common words."""

    hashes: frozenset[int]
    typical_share: float
    """Of a training author's distinct words, how many are known from the other authors."""

    @classmethod
    def of(cls, authors: Iterable[Texts]) -> Self:
        """Count the words of a sample of training authors."""
        word_sets = [words for texts in authors if (words := word_hashes(texts, _LOOK))]
        users = Counter(word for words in word_sets for word in words)
        least = max(_FEWEST_USERS, _LEAST_SHARE_OF_USERS * len(word_sets))
        known_from_others = {word for word, count in users.items() if count - 1 >= least}
        shares = [len(words & known_from_others) / len(words) for words in word_sets]
        known = frozenset(word for word, count in users.items() if count >= least)
        return cls(known, median(shares or [0.0]))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """The inverse of `arrays`."""
        return cls(frozenset(arrays["word_hashes"].tolist()), float(arrays["typical_share"][0]))

    def arrays(self) -> dict[str, Array]:
        """What gets saved."""
        return {
            "word_hashes": np.array(sorted(self.hashes), dtype=np.uint32),
            "typical_share": np.array([self.typical_share]),
        }

    def is_foreign(self, texts: Texts) -> bool:
        """Whether an author knows clearly fewer of the words than the training authors do."""
        if self.typical_share < _LEAST_USEFUL_SHARE:
            return False
        if sum(map(len, texts)) > 2 * _GLANCE:
            words = word_hashes(texts, _GLANCE)
            if len(words & self.hashes) > _CLEARLY_NATIVE * self.typical_share * len(words):
                return False
        running = list(_running_words(texts, _LOOK))
        if not (words := set(running)):
            return False
        limit = _CLEARLY_FOREIGN * self.typical_share
        error = math.sqrt(limit * (1 - limit) / len(words))
        if len(words & self.hashes) / len(words) >= limit - _STANDARD_ERRORS * error:
            return False
        # Someone who fills a template with rare names has few known words, but uses them most.
        return sum(word in self.hashes for word in running) <= len(running) / 2


def word_hashes(texts: Texts, characters: int = _LOOK) -> set[int]:
    """The distinct words of about that many characters, from texts spread over the author's."""
    return set(_running_words(texts, characters))


def _running_words(texts: Texts, characters: int) -> Iterator[int]:
    step = max(sum(map(len, texts)) // characters, 1)
    sample = " ".join(texts[::step])[: 2 * characters].lower()
    if sample.isascii():  # the same words, found several times as fast
        letters = _LINK_OR_TAG.sub(" ", sample).encode().translate(_SIGNS_TO_SPACES)
        return filterfalse(_SINGLE_LETTERS.__contains__, map(zlib.crc32, letters.split()))
    return map(zlib.crc32, " ".join(_WORD.findall(sample)).encode().split())
