"""A tweet-aware tokenizer. It lowercases and drops URLs, as the DAN paper does.

No token holds whitespace, so a text is cut into chunks first and each chunk is tokenized alone.
Every alternative of the pattern scans a bounded number of characters, or a run that it or the
alternative for words then consumes, which keeps the time linear.
"""

import re

import regex

from pan_profiler.text.normalize import normalize, replace_urls

_IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_FIRST_IDEOGRAPH = "\u2e80"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--{_IDEOGRAPH}]"
_PICTURE = r"\p{Extended_Pictographic}[\ufe0e\ufe0f\p{Emoji_Modifier}\U000e0020-\U000e007f]{0,8}"


def _alternatives(letter: str, inside_word: str) -> list[str]:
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


_TOKEN = regex.compile(
    "|".join(
        [
            r"[0-9#*]\ufe0f?\u20e3",  # keycap
            *_alternatives(_LETTER, rf"[{_LETTER}[\p{{M}}--[\u20e3\ufe00-\ufe0f]]]"),
            _IDEOGRAPH,
            r"\p{Regional_Indicator}{2}",  # flag
            rf"{_PICTURE}(?:\u200d{_PICTURE}){{0,8}}",
            r"[^\p{M}\p{Cf}\p{Cc}\s]",  # any other visible character
        ]
    ),
    regex.VERSION1,
)
# Without Unicode's classes to look up, the standard library's engine is several times quicker.
_ASCII_TOKEN = re.compile("|".join([*_alternatives(r"\w", r"\w"), "[!-~]"]), re.ASCII)


def clean(text: str) -> str:
    """A text in lower case and in one spelling, without its URLs."""
    return replace_urls(normalize(text), " ").lower()


def split_chunk(chunk: str) -> list[str]:
    """The tokens in a piece of cleaned text that holds no whitespace."""
    if chunk.isascii():
        return [chunk] if chunk.isalpha() else _ASCII_TOKEN.findall(chunk)
    return [chunk] if chunk.isalpha() and max(chunk) < _FIRST_IDEOGRAPH else _TOKEN.findall(chunk)
