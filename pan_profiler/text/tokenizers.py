"""The tokenizers that a model can name. Each lowercases and drops URLs."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain

from pan_profiler.text.normalize import normalize, replace_urls

TOKENIZERS = ("tweet", "nltk")

_MOST_REMEMBERED_CHUNKS = 200_000
"""With the next, this bounds a memory of chunks at some tens of megabytes."""
_LONGEST_REMEMBERED_CHUNK = 64

# NLTK's patterns take quadratic time on long runs without a space.
_LONGEST_NLTK_CHUNK = 280

_IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_FIRST_IDEOGRAPH = "\u2e80"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--{_IDEOGRAPH}]"
_PICTURE = r"\p{Extended_Pictographic}[\ufe0e\ufe0f\p{Emoji_Modifier}\U000e0020-\U000e007f]{0,8}"


class Tokenizer:
    """Cleans a text, cuts it into chunks at whitespace, and splits each chunk into tokens.

    Most chunks recur, so the last step is worth remembering.
    """

    def __init__(
        self, clean: Callable[[str], str], split_chunk: Callable[[str], Iterable[str]]
    ) -> None:
        self.clean, self.split_chunk = clean, split_chunk
        self._tokens_of = _ChunkTokens(split_chunk).__getitem__

    def __call__(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._tokens_of, self.clean(text).split())))


class _ChunkTokens(dict[str, tuple[str, ...]]):
    """Each chunk's tokens, worked out when first asked for."""

    def __init__(self, split_chunk: Callable[[str], Iterable[str]]) -> None:
        self._split_chunk = split_chunk

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        tokens = tuple(self._split_chunk(chunk))
        if len(self) >= _MOST_REMEMBERED_CHUNKS:
            self.clear()
        if len(chunk) <= _LONGEST_REMEMBERED_CHUNK:
            self[chunk] = tokens
        return tokens


@cache
def get_tokenizer(name: str) -> Tokenizer:
    """The tokenizer for one of `TOKENIZERS`."""
    return _tweet_tokenizer() if name == "tweet" else _nltk_tokenizer()


def _tweet_tokenizer() -> Tokenizer:
    """Our own, in which no token holds whitespace.

    Every alternative of its pattern scans a bounded number of characters, or a run that it or the
    alternative for words then consumes, which keeps the time linear.
    """
    import regex

    alternatives = [
        r"[0-9#*]\ufe0f?\u20e3",  # keycap
        *_ascii_alternatives(_LETTER, rf"[{_LETTER}[\p{{M}}--[\u20e3\ufe00-\ufe0f]]]"),
        _IDEOGRAPH,
        r"\p{Regional_Indicator}{2}",  # flag
        rf"{_PICTURE}(?:\u200d{_PICTURE}){{0,8}}",
        r"[^\p{M}\p{Cf}\p{Cc}\s]",  # any other visible character
    ]
    token = regex.compile("|".join(alternatives), regex.VERSION1)
    # Without Unicode's classes to look up, the standard library's engine is several times quicker.
    ascii_token = re.compile("|".join([*_ascii_alternatives(r"\w", r"\w"), "[!-~]"]), re.ASCII)

    def clean(text: str) -> str:
        return replace_urls(normalize(text), " ").lower()

    def split_chunk(chunk: str) -> list[str]:
        if chunk.isascii():
            return [chunk] if chunk.isalpha() else ascii_token.findall(chunk)
        is_one_word = chunk.isalpha() and max(chunk) < _FIRST_IDEOGRAPH
        return [chunk] if is_one_word else token.findall(chunk)

    return Tokenizer(clean, split_chunk)


def _ascii_alternatives(letter: str, inside_word: str) -> list[str]:
    """The tokens that can be written in ASCII."""
    stretch = f"{letter}{inside_word}*+"
    return [
        r"\d++(?:[.,:/]\d++)+",  # 3.14, 1,000, 12:30, 24/7
        rf"(?:xd++|o[._]o|t_t)(?!{letter})",  # emoticons made of letters
        rf"[@#]?{stretch}(?:['&\u200c\u200d]{stretch})*",
        rf"[:;=]['\-^]?(?:\)++|\(++|[\]\[|*$]|[dpos3/\\](?!{letter}|/))",
        r"</?3++|\^[_.\-]{0,4}\^|-[_.]{1,8}-|>[_.]<|\([:;](?![\w)])",
        r"\.{2,}+|[!?]{2,}+",
    ]


def _nltk_tokenizer() -> Tokenizer:
    from nltk.tokenize import TweetTokenizer

    reference = TweetTokenizer()

    def spaced_by_nltk(text: str) -> str:
        pieces = (
            chunk[start : start + _LONGEST_NLTK_CHUNK]
            for chunk in replace_urls(normalize(text), " ").split()
            for start in range(0, len(chunk), _LONGEST_NLTK_CHUNK)
        )
        return " ".join(reference.tokenize(" ".join(pieces))).lower()

    # Its telephone numbers and ellipses can hold spaces. Those are cut, as fastText would cut them.
    return Tokenizer(spaced_by_nltk, str.split)
