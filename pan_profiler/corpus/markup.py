"""The author's own words in a text: without HTML, a service's markup, or quotes of other people."""

import ast
import html
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import add
from typing import Any, Self

from lxml import etree

_HIDDEN = frozenset({"script", "style"})
_INLINE = re.compile("a|abbr|b|big|code|em|font|i|s|small|span|strong|sub|sup|u")

_BREAKS = {
    **dict.fromkeys(("p", "div", "blockquote", "pre", "ul", "ol", "dl", "table", "hr"), "\n\n"),
    **dict.fromkeys(("aside", "article", "section", "figure", "details", "body", "html"), "\n\n"),
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "\n\n"),
    **dict.fromkeys(("br", "li", "dt", "dd", "tr", "figcaption", "summary"), "\n"),
    **dict.fromkeys(("td", "th"), " "),
}
"""What a reader sees in place of each of these tags."""
_OTHER_TAGS = """a abbr b big center cite code del em font i img ins kbd mark q s small span strike
    strong sub sup tt u wbr tbody thead audio video source picture iframe svg path time header
    footer head title meta link script style"""
_ELEMENTS = frozenset([*_BREAKS, *_OTHER_TAGS.split()])
_NEVER_CLOSED = frozenset({"br", "hr", "img", "wbr", "source", "meta", "link"})
_UNSEEN = _HIDDEN | {"head"}
# Attributes need a value, so `a<b and c>d` holds no tag.
_TAG = re.compile(
    r"<!--[^<>]*-->|<!doctype[^<>]*>"
    r"|<(?P<closes>/)?(?P<name>[a-z][\w:-]*+)(?P<attributes>\s[^<>=]*+=[^<>]*+|\s*+/?)>",
    re.IGNORECASE,
)
_ABOUT_MARKUP = re.compile(r"(?i)\b(tags?|html|elements?|markup|css)\b|`")
_QUOTE_CLASS = re.compile(r"""(?i)class=["']?[^"'=]*quote(?![a-z]*link)""")
_GENERATED_TAG = re.compile(
    r"""^<(p|div|blockquote|[ou]l|h\d|pre|html|body)>(\w|<|\n|.*</\1>)  # the text opens a block
    | (?<=[^\s`'"(])<(br\ ?/?|p)> | <br\ ?/?>[\w<]                     # a break touches the words
    | <(a|p|div|span|img|blockquote|aside)\ [^<>=]*=                   # a tag has an attribute""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_ESCAPED_PUNCTUATION = re.compile(r"&(?:quot|apos|nbsp|#0?3[49]|#x2[27F]|#82\d\d);")
_LEAST_HTML_SHARE = 0.02
"""Most short posts need no tag, so a column of HTML may show it in as few of its values as this."""
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_BLANK_LINES = re.compile(r"\n\s*\n")
_FILLER = re.compile("&#x200[bB];|\u200b")

_QUOTE_START = re.compile(
    r"(?:^|[\r\n]) {0,3}(?:>|&gt;) (?![._]? ?(?:<|&lt;))"
)  # `> _ <` is a face
_QUOTED_LINE = re.compile(r"(?m)^ {0,3}(?:>|&gt;)+(?:[ \t].*)?$\n?")
_QUOTED_TWEET = re.compile(r"(?s)(?<!\S)QT @\w.*")
_FORUM_QUOTE = re.compile(r"(?i)\[(/)?quote(?:[= ][^\[\]]*)?\]")
# Reddit and Slack need no space after the mark. `>!` starts a spoiler, and `>_<` is a face.
_TIGHT_QUOTE = re.compile(r"""(?m)^ {0,3}(?:>+|>>+ )(?!.<)(?:[^\W_]|["'“‘*\[@]|$).*\n?""")
_DISCORD_QUOTE_TO_THE_END = re.compile(r"(?m)^>>> (?s:.*)")
_SLACK_QUOTE_TO_THE_END = re.compile(r"(?m)^>>>(?s:.*)")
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


@dataclass
class HtmlEvidence:
    """What a column's values show of whether it is HTML, or only mentions tags."""

    values: int = 0
    generated: int = 0
    """The values with markup that people seldom type, such as `one<br>two` or `&#39;`."""
    tagged: int = 0
    """The values with well-formed tags that anyone may type, such as `<b>so</b>`."""
    plain: int = 0
    """The values that no program would write as HTML, such as `use <b> for bold` or `a<b`."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """What these values show."""
        evidence = cls(len(texts) - texts.count(""))
        for text in texts:
            if "<" not in text:
                evidence.generated += "&" in text and bool(_ESCAPED_PUNCTUATION.search(text))
            elif _GENERATED_TAG.search(text):
                evidence.generated += 1
            elif _is_well_formed(text) and not _ABOUT_MARKUP.search(text):
                evidence.tagged += 1
            else:
                evidence.plain += 1
        return evidence

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, vars(self).values(), vars(other).values()))

    @property
    def is_html(self) -> bool:
        """Whether more speaks for HTML than against it."""
        is_common = self.generated >= _LEAST_HTML_SHARE * self.values
        return (is_common and self.generated > self.plain) or self.is_mostly_html

    @property
    def is_mostly_html(self) -> bool:
        """Whether half of the values have markup, and hardly any contradicts it."""
        with_markup = self.generated + self.tagged
        return with_markup >= self.values / 2 and self.plain < with_markup / 10


def _is_well_formed(text: str) -> bool:
    """Whether every `<` starts one of HTML's tags, and as many are closed as are opened."""
    tags = [tag for tag in _TAG.finditer(text) if (tag["name"] or "br").lower() in _ELEMENTS]
    paired = [tag for tag in tags if (tag["name"] or "br").lower() not in _NEVER_CLOSED]
    closing = [tag for tag in paired if tag["closes"]]
    return len(tags) == text.count("<") and len(paired) == 2 * len(closing)


def may_quote(text: str) -> bool:
    """A quick test that spares nearly all texts `without_quotes`."""
    return (
        ">" in text
        or ("&" in text and "&gt;" in text)
        or ("@" in text and "QT @" in text)
        or ("[" in text and "[/" in text)
    )


# Each function below gives a post's plain text without its quotes, and the number of those.


def without_quotes(text: str) -> tuple[str, int]:
    """Any service's quotes: `> a line`, `[quote]a block[/quote]`, and `QT @name` to the end."""
    text, blocks = _without_forum_quotes(text)
    text, tweets = _QUOTED_TWEET.subn("", text)
    lines = 0
    # `>> this` and a lone `>` may be arrows, so they are quotes only beside a plain quoted line.
    if _QUOTE_START.search(text):
        text, lines = _QUOTED_LINE.subn("", re.sub(r"\r\n?", "\n", text))
    return text, blocks + tweets + lines


def _without_forum_quotes(text: str) -> tuple[str, int]:
    """BBCode's quotes, which may nest. One that is never closed stays."""
    kept, position, depth, start = [], 0, 0, 0
    for tag in _FORUM_QUOTE.finditer(text):
        if not tag[1]:
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                kept.append(text[position:start])
                position = tag.end()
    return "".join([*kept, text[position:]]), len(kept)


def from_html(text: str) -> tuple[str, int]:
    """A post in HTML, with its paragraphs and line breaks. Anything that is no tag stays."""
    kept, position, quotes = [], 0, 0
    skipped, depth = "", 0  # the element that is being left out, and how many of it are open
    tags = list(_TAG.finditer(text))
    closed = {tag["name"] for tag in tags if tag["closes"]}
    for tag in tags:
        name = (tag["name"] or "").lower()
        if name and not (name in _ELEMENTS or tag["name"] in closed or "=" in tag["attributes"]):
            continue  # such as `<sigh>`
        if depth:
            if name == skipped:
                depth += -1 if tag["closes"] else 1
        else:
            kept.append(text[position : tag.start()])
            if tag["closes"]:
                kept.append("" if name == "li" else _BREAKS.get(name, ""))
            elif name:
                kept.append(_BREAKS.get(name, ""))
                is_quote = name == "blockquote" or bool(_QUOTE_CLASS.search(tag["attributes"]))
                if (is_quote or name in _UNSEEN) and name not in _NEVER_CLOSED:
                    skipped, depth = name, 1
                    quotes += is_quote
        position = tag.end()
    if not depth:
        kept.append(text[position:])
    return _BLANK_LINES.sub("\n\n", _unescaped("".join(kept))), quotes


def from_reddit(text: str) -> tuple[str, int]:
    """Reddit's Markdown. Its editor fills an empty paragraph with a space of no width."""
    return _TIGHT_QUOTE.subn("", _FILLER.sub("", _unescaped(text)))


def from_discord(text: str) -> tuple[str, int]:
    """Discord's Markdown, with the codes of mentions and custom emoji."""
    plain = _DISCORD_CODE.sub(lambda code: code[1] or code[2] + code[3], text)
    return _DISCORD_QUOTE_TO_THE_END.subn("", plain)


def from_slack(text: str) -> tuple[str, int]:
    """Slack's markup. A link or a mention stands in angle brackets, perhaps with a label."""

    def shown(link: re.Match[str]) -> str:
        return link[1].replace("!", "@") + (link[3] or link[2]).removeprefix("@")

    text, blocks = _SLACK_QUOTE_TO_THE_END.subn("", _unescaped(_SLACK_LINK.sub(shown, text)))
    text, lines = _TIGHT_QUOTE.subn("", text)
    return text, blocks + lines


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
