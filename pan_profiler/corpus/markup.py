"""The words that a reader sees in HTML, and in the markup of each service's posts."""

import ast
import html
import re
from contextlib import suppress
from typing import Any

from lxml import etree

_HIDDEN = frozenset({"script", "style"})
_INLINE = re.compile("a|abbr|b|big|code|em|font|i|s|small|span|strong|sub|sup|u")

_TAG = re.compile(r"(</?[a-zA-Z][^<>]*>)")
_BREAK_TAG = re.compile(r"(?i)<(?P<br>br)\b|</(p|li|pre|h\d)>")
_QUOTE_TAG = re.compile(r"(?i)<blockquote\b|<p [^>]*quote-inline")
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_FILLER = re.compile("&#x200[bB];|\u200b")
_REDDIT_QUOTE = re.compile(r"(?m)^ {0,3}>(?!!).*\n?")  # `>!` starts a spoiler
_CHAT_QUOTE = re.compile(r"(?m)^>>> (?s:.*)|^> .*\n?")
_SLACK_QUOTE = re.compile(r"(?m)^>>>(?s:.*)|^>.*\n?")
_DISCORD_CODE = re.compile(r"<a?(:\w+:)\d+>|<([@#])[!&]?(\d+)>")
_SLACK_LINK = re.compile(r"<([@#!]?)([^<>|\s]+)(?:\|([^<>]*))?>")
_R_ESCAPE = re.compile(r"<U\+((?:000[0-9A-F]|0010)?[0-9A-F]{4})>")
_R_BYTES = re.compile(r"<[c-f][0-9a-f]>(?:<(?:U\+00)?[89a-fA-F][0-9a-fA-F]>)+")


class _VisibleText:
    """A parser target. It builds no tree, so unclosed tags may nest to any depth."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.hidden = False

    def start(self, tag: str, attributes: object) -> None:
        self.end(tag)
        self.hidden = tag in _HIDDEN

    def end(self, tag: str) -> None:
        self.hidden = False
        if not _INLINE.fullmatch(tag):
            self.pieces.append(" ")

    def data(self, text: str) -> None:
        if not self.hidden:
            self.pieces.append(text)

    def close(self) -> str:
        return " ".join("".join(self.pieces).split())


def strip_html(text: str) -> str:
    """The visible text of a document that holds any HTML, on one line."""
    if "<" not in text and "&" not in text:
        return " ".join(text.split())
    parser = etree.HTMLParser(target=_VisibleText(), encoding="utf-8", huge_tree=True)  # type: ignore[arg-type]
    return str(etree.fromstring(b"<body>" + text.encode(), parser))


# Each function below gives a post's plain text without its quoted lines, and the number of those.


def from_html(text: str) -> tuple[str, int]:
    """Mastodon's and YouTube's HTML, which is only paragraphs, breaks, links and emphasis."""
    kept, quotes, depth = [], 0, 0
    for number, part in enumerate(_TAG.split(text)):
        if number % 2 == 0:
            kept += [] if depth else [part]
        elif _QUOTE_TAG.match(part) or (depth and re.match(r"(?i)<p\b", part)):
            quotes, depth = quotes + (not depth), depth + 1
        elif depth:
            depth -= bool(re.match(r"(?i)</(p|blockquote)>", part))
        elif line_break := _BREAK_TAG.match(part):
            kept.append("\n" if line_break["br"] else "\n\n")
    return _unescaped("".join(kept)), quotes


def from_reddit(text: str) -> tuple[str, int]:
    """Reddit's Markdown. Its editor fills an empty paragraph with a space of no width."""
    return _REDDIT_QUOTE.subn("", _FILLER.sub("", _unescaped(text)))


def from_discord(text: str) -> tuple[str, int]:
    """Discord's Markdown, with the codes of mentions and custom emoji."""
    return _CHAT_QUOTE.subn("", _DISCORD_CODE.sub(lambda code: code[1] or code[2] + code[3], text))


def from_slack(text: str) -> tuple[str, int]:
    """Slack's markup. A link or a mention stands in angle brackets, perhaps with a label."""

    def shown(link: re.Match[str]) -> str:
        return link[1].replace("!", "@") + (link[3] or link[2]).removeprefix("@")

    return _SLACK_QUOTE.subn("", _unescaped(_SLACK_LINK.sub(shown, text)))


def from_telegram(text: str | list[Any]) -> tuple[str, int]:
    """Telegram's text, which is a list of pieces if any part of it is formatted."""
    if isinstance(text, str) and text.startswith("[") and re.search(r"type['\"]:", text):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            text = list(ast.literal_eval(text))  # a data frame has printed the list
    if isinstance(text, str):
        return text, 0
    pieces = [piece if isinstance(piece, dict) else {"text": piece} for piece in text]
    own = [str(piece.get("text") or "") for piece in pieces if piece.get("type") != "blockquote"]
    return "".join(own), len(pieces) - len(own)


def without_r_escapes(text: str) -> str:
    """R on Windows writes `<U+0001F602>` for a character that its code page lacks.

    Older versions write its bytes in UTF-8, as `<f0><U+009F><U+0098><U+0082>`.
    """

    def decoded(run: re.Match[str]) -> str:
        with suppress(UnicodeError):
            return bytes.fromhex(re.sub(r"<(U\+00)?|>", "", run[0])).decode(errors="surrogatepass")
        return run[0]

    text = _R_BYTES.sub(decoded, text)
    text = _R_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # joins the halves


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text
