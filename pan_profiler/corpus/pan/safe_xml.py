"""XML from strangers: no entity expansion, no network, and a bounded size and depth."""

import re
from pathlib import Path

from lxml import etree

from pan_profiler.corpus import limits
from pan_profiler.errors import InputError

Element = etree._Element

_TOO_DEEP = "/*" * (limits.XML_DEPTH + 1)
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_REFERENCE = re.compile(rb"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,10}));")


def parse(path: Path, *, repair: bool = False) -> Element:
    """The file's root. With `repair`, characters that XML forbids are dropped, not refused."""
    with limits.author_file(path):
        content = path.read_bytes()
    if len(content) > limits.XML_TAGS and content.count(b"<") > limits.XML_TAGS:
        raise InputError(f"{path} is past the limit of {limits.XML_TAGS:,} tags. Shorten it.")
    try:
        root = _parse(content)
    except etree.XMLSyntaxError as error:
        try:
            if not repair:
                raise
            root = _parse(_CONTROL.sub(b"", _REFERENCE.sub(_if_allowed, content)))
        except etree.XMLSyntaxError:
            reason = error.msg.split(", line")[0].splitlines()[0] if content else "it is empty"
            raise InputError(
                f"{path}, line {error.lineno or 1}, is not well-formed XML: {reason}."
            ) from error
    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and any(True for _ in dtd.iterentities()):  # type: ignore[attr-defined]
        raise InputError(f"{path} declares XML entities, which are never expanded. Remove them.")
    if root.xpath(_TOO_DEEP):
        raise InputError(f"{path} is nested past the limit of {limits.XML_DEPTH} levels.")
    return root


def root_attributes(path: Path) -> dict[str, str]:
    """The root's attributes. Empty if it cannot be read."""
    root = peek(path)
    return {} if root is None else {str(name): str(value) for name, value in root.items()}


def peek(path: Path) -> Element | None:
    """The root with its tag and attributes, from the file's head alone, if that can be read."""
    parser = etree.XMLPullParser(("start",), resolve_entities=False, no_network=True, recover=True)
    try:
        with path.open("rb") as file:
            for _ in range(32):
                parser.feed(file.read(256))
                for _, root in parser.read_events():
                    return root if isinstance(root, Element) else None
    except (OSError, etree.XMLSyntaxError):
        pass  # reading the author reports it
    return None


def _parse(content: bytes) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    return etree.fromstring(content.lstrip(), parser)


def _if_allowed(reference: re.Match[bytes]) -> bytes:
    point = int(reference[1], 16) if reference[1] else int(reference[2])
    allowed = (
        point in (0x9, 0xA, 0xD)
        or 0x20 <= point <= 0xD7FF
        or 0xE000 <= point <= 0xFFFD
        or 0x10000 <= point <= 0x10FFFF
    )
    return reference[0] if allowed else b""
