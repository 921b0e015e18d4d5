"""A tweet-aware tokenizer. It lowercases and drops URLs, as the DAN paper does.

No token holds whitespace, so a text is cut into chunks first and each chunk is tokenized alone.
Most chunks are one plain word, or were seen before, and never reach the regex. Every alternative
either consumes what it scans or scans a bounded number of characters, which keeps the time linear.
"""

import re
from itertools import chain

import regex

from pan_profiler.text.normalize import normalize, replace_urls

_IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--{_IDEOGRAPH}]"
_INSIDE = rf"[{_LETTER}[\p{{M}}--[\u20e3\ufe00-\ufe0f]]]"
_WORD = rf"{_LETTER}{_INSIDE}*+(?:['&\u200c\u200d]{_LETTER}{_INSIDE}*+)*+"
_PICTURE = r"\p{Extended_Pictographic}[\ufe0e\ufe0f\p{Emoji_Modifier}\U000e0020-\U000e007f]{0,8}"

_TOKEN = regex.compile(
    "|".join(
        [
            r"[0-9#*]\ufe0f?\u20e3",  # keycap
            r"\d++(?:[.,:/]\d++)++",  # 3.14, 1,000, 12:30, 24/7
            rf"(?:xd++|o[._]o|t_t)(?!{_LETTER})",  # emoticons made of letters
            rf"[@#]?{_WORD}",
            _IDEOGRAPH,
            r"\p{Regional_Indicator}{2}",  # flag
            rf"{_PICTURE}(?:\u200d{_PICTURE}){{0,8}}",
            rf"[:;=]['\-^]?(?:\)++|\(++|[\]\[|*$]|[dpos3/\\](?![{_LETTER}/]))",
            r"</?3++|\^[_.\-]{0,4}\^|-[_.]{1,8}-|>[_.]<|\([:;](?![\w)])",
            r"\.{2,}+|[!?]{2,}+",
            r"[^\p{M}\p{Cf}\p{Cc}\s]",  # any other visible character
        ]
    ),
    regex.VERSION1,
)


_HANDLE = re.compile(r"[@#][a-z0-9_]+")
_FIRST_IDEOGRAPH = "\u2e80"
_REMEMBERED_CHUNKS, _LONGEST_REMEMBERED = 200_000, 64


class _Chunks(dict[str, tuple[str, ...]]):
    """Each chunk's tokens, worked out when first asked for."""

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        plain = max(chunk) < _FIRST_IDEOGRAPH if chunk.isalpha() else _HANDLE.fullmatch(chunk)
        tokens = (chunk,) if plain else tuple(_TOKEN.findall(chunk))
        if len(self) >= _REMEMBERED_CHUNKS:
            self.clear()
        if len(chunk) <= _LONGEST_REMEMBERED:
            self[chunk] = tokens
        return tokens


_tokens_of = _Chunks().__getitem__


def tokenize(text: str) -> list[str]:
    """Split a text into lowercase tokens, without its URLs."""
    chunks = replace_urls(normalize(text), " ").lower().split()
    return list(chain.from_iterable(map(_tokens_of, chunks)))
