"""The visible text of a document that holds HTML."""

from lxml import etree

_HIDDEN = frozenset({"script", "style"})
_INLINE = frozenset(
    {"a", "abbr", "b", "big", "code", "em", "font", "i", "s", "small", "span", "strong", "sub",
     "sup", "u"}
)  # fmt: skip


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
        if tag not in _INLINE:
            self.pieces.append(" ")

    def data(self, text: str) -> None:
        if not self.hidden:
            self.pieces.append(text)

    def close(self) -> str:
        return " ".join("".join(self.pieces).split())


def strip_html(text: str) -> str:
    if "<" not in text and "&" not in text:
        return " ".join(text.split())
    parser = etree.HTMLParser(target=_VisibleText(), encoding="utf-8", huge_tree=True)  # type: ignore[arg-type]
    return str(etree.fromstring(b"<body>" + text.encode(), parser))
