"""One spelling for text that looks the same to a reader."""

import html
import re
import unicodedata

# A bare site name is not a URL here: in a search log it is often the whole query.
_URL = re.compile(r"(?:[hH][tT][tT][pP][sS]?://|pic\.twitter\.com/|www\.[\w.-]{1,255}/)\S*")
_USUAL_URL = re.compile(r"https?://\S*")

# Only entities closed by a semicolon: `html.unescape` alone would also rewrite `a&copy=1`.
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")

# Controls, direction marks and lone surrogates. The joiners U+200C and U+200D are spelling in
# Persian and in emoji, so the tokenizer decides about them.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e"
    "\u2060-\u2069\ud800-\udfff\ufeff]"
)
_PLAIN_ASCII = bytes(range(ord(" "), ord("~") + 1)) + b"\n"

# Composing sorts each run of combining marks, in quadratic time. Unicode's stream-safe format
# allows 30 in a row; a longer run of one script's marks is decoration.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff"
_MARK_RUN = re.compile(f"([{_MARKS}]{{30}})[{_MARKS}]+")


def normalize(text: str) -> str:
    """Decode entities, drop invisible characters, compose accents and straighten apostrophes."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if not text.isprintable() and _INVISIBLE.search(_without_plain_ascii(text)):
        text = _INVISIBLE.sub("", text)
    if not unicodedata.is_normalized("NFC", text):
        text = unicodedata.normalize("NFC", _MARK_RUN.sub(r"\1", text))
    return text.replace("\u2019", "'")


def replace_urls(text: str, replacement: str) -> str:
    """A pattern with one literal prefix is several times quicker, and nearly always enough."""
    if "/" not in text:
        return text
    result = _USUAL_URL.sub(replacement, text)
    if "://" in result or "www." in result or "pic.twitter" in result:
        return _URL.sub(replacement, text)
    return result


def _without_plain_ascii(text: str) -> str:
    """Little is left of most texts, and bytes are dropped far faster than a pattern reads them."""
    rest = text.encode("utf-8", "surrogatepass").translate(None, _PLAIN_ASCII)
    return rest.decode("utf-8", "surrogatepass")
