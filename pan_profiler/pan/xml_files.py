"""PAN's folders of XML files, one an author, in the layouts of every edition.

The XML comes from strangers, so no entity is expanded, nothing is fetched, and its size and depth
are bounded.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lxml import etree

from pan_profiler.corpus import archives, folders, limits
from pan_profiler.corpus.base import Authors, Corpus, Format, Source
from pan_profiler.corpus.markup import strip_html
from pan_profiler.corpus.options import LANGUAGE_CODE
from pan_profiler.data import UNDETERMINED, Author
from pan_profiler.errors import InputError
from pan_profiler.pan.editions import GENRES, edition_of

Element = etree._Element
_TOO_DEEP = etree.XPath("/*" * (limits.XML_DEPTH + 1), regexp=False)
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_REFERENCE = re.compile(rb"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,10}));")
_LABELLED_NAME = re.compile(
    r"([^_]+)_[a-z]{2}_(?:\d\ds|\d\d-(?:\d\d|xx)|xx-xx|x+)_(?:(?:fe)?male|x+)", re.IGNORECASE
)


def author_id(name: str) -> str:
    """The id in a file's name, without the labels that 2013's names carry."""
    labelled = _LABELLED_NAME.fullmatch(name[:-4])
    return labelled[1] if labelled else name[:-4]


@dataclass(frozen=True)
class PanFiles(Authors):
    """Authors who each have an XML file in one folder."""

    lang: str
    folder: Path
    names: Sequence[str]
    html: bool = False

    def __len__(self) -> int:
        return len(self.names)

    def ids(self) -> Iterator[str]:
        return map(author_id, self.names)

    def sizes(self) -> Iterator[int]:
        return (folders.size_of(self.folder, name) for name in self.names)

    def select(self, indices: Sequence[int]) -> "PanFiles":
        return replace(self, names=[self.names[index] for index in indices])

    def read(self, index: int) -> Author:
        path = self.folder / self.names[index]
        root = parse_xml(path, repair=True)
        if root.tag != "author":
            raise InputError(f"{path} is no author's file: its root is not <author>.")
        # Other values of `type`, like the root's other attributes, may be labels.
        genre = root.get("type", "").lower()
        genre = genre if genre.removesuffix("s") in GENRES else ""
        documents = list(root.iter("document", "conversation"))
        texts = [
            " ".join(map(str, document.itertext())) if len(document) else document.text or ""
            for document in documents
        ]
        texts, was_cut = limits.latest(texts, path)
        if self.html or genre or (documents and documents[0].tag == "conversation"):
            texts = [text for text in map(strip_html, texts) if text]
        return Author(author_id(path.name), self.lang, texts, genre, was_cut=was_cut)


class PanFormat(Format):
    """A folder of `<id>.xml`, or `<lang>/` folders of them, or one such file."""

    def recognises(self, source: Source) -> bool:
        path = source.path
        if path.is_file():
            return folders.is_xml(path.name)
        places = map(_files_in, (path, *folders.language_folders(path).values()))
        files = (
            folder / name for folder, names in places for name in filter(folders.is_xml, names)
        )
        return not all(folders.is_prediction(file) or _is_foreign(file) for file in files)

    def open(self, source: Source) -> Corpus:
        path, only = source.path, source.options.lang
        if path.is_file() and _is_foreign(path):
            raise InputError(
                f"{path} is no table that can be read, nor an author's file: its root is not "
                f"<author>. {archives.KINDS_READ}"
            )
        edition = edition_of(source.options.edition)
        languages, nested = _languages(path, only, html=bool(edition and edition.html))
        if only:
            if only not in languages:
                raise InputError(f"{path} has no authors in {only}, only {', '.join(languages)}.")
            languages = {only: languages[only]}
        for authors in languages.values():
            _refuse_shared_ids(authors)
        return Corpus(
            path,
            "PAN corpus",
            "posts",
            languages,
            edition_hints=partial(_hints, languages),
            from_shared_task=True,
            nested=nested,
            folders={lang: authors.folder for lang, authors in languages.items()},
        )


def edition_hints(folder: Path, lang: str | None) -> set[str]:
    """What the authors' files in `folder` show of their edition. It is empty if there are none."""
    languages, _ = _languages(folder, lang)
    return _hints({code: files for code, files in languages.items() if lang in (None, code)})


def _is_foreign(path: Path) -> bool:
    """Whether a file is XML of another kind, such as a dump of Stack Exchange, of any size."""
    root = _peek(path)
    return root is not None and root.tag != "author"


def _languages(
    path: Path, given: str | None, html: bool = False
) -> tuple[dict[str, PanFiles], bool]:
    """Each language's files, and whether they lie in `<lang>/` folders."""
    folder, names = (path.parent, [path.name]) if path.is_file() else _author_files(path)
    if names:
        groups = _by_language(folder, names, given).items()
        return {lang: PanFiles(lang, folder, group, html) for lang, group in groups}, False
    places = folders.language_folders(path).items()
    nested = (PanFiles(lang, *_author_files(place), html) for lang, place in places)
    return {authors.lang: authors for authors in nested if authors.names}, True


def _hints(languages: dict[str, PanFiles]) -> set[str]:
    """The languages, the genre, and the names of the roots' attributes."""
    hints = set(languages)
    for authors in languages.values():
        root = root_attributes(authors.folder / authors.names[0])
        hints |= {*root, root.get("type", "").lower()}
    return hints


def _files_in(folder: Path) -> tuple[Path, list[str]]:
    """A folder and its files. 2018 keeps its authors in `text/`, beside their photos."""
    files, subfolders = folders.listing(folder)
    if "text" in subfolders and not any(map(folders.is_xml, files)):
        return _files_in(folder / "text")
    return folder, files


def _author_files(folder: Path) -> tuple[Path, list[str]]:
    folder, files = _files_in(folder)
    return folder, sorted(filter(folders.is_xml, files), key=author_id)


def _by_language(folder: Path, names: list[str], given: str | None) -> dict[str, list[str]]:
    """Group a flat folder's files.

    `given` picks one of several languages, or renames the only one.
    """

    def declared(name: str) -> str | None:
        lang = root_attributes(folder / name).get("lang", "").strip().lower()
        return lang if LANGUAGE_CODE.fullmatch(lang) else None

    named = folders.language_in_name(folder)
    if named and declared(names[0]) in (named, None):
        return {given or named: names}
    groups: dict[str | None, list[str]] = defaultdict(list)
    for name in names:
        groups[declared(name)].append(name)
    known = {lang: group for lang, group in groups.items() if lang}
    if len(known) <= 1:
        return {given or next(iter(known), UNDETERMINED): names}
    max(known.values(), key=len).extend(groups[None])
    return dict(sorted(known.items()))


def _refuse_shared_ids(authors: PanFiles) -> None:
    seen: dict[str, str] = {}
    for name, id_ in zip(authors.names, authors.ids(), strict=True):
        if seen.setdefault(id_, name) != name:
            raise InputError(
                f"{authors.folder / seen[id_]} and {name} are both author {id_}. Remove one."
            )


def parse_xml(path: Path, *, repair: bool = False) -> Element:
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
    if _TOO_DEEP(root):
        raise InputError(f"{path} is nested past the limit of {limits.XML_DEPTH} levels.")
    return root


def root_attributes(path: Path) -> dict[str, str]:
    """The root's attributes. Empty if it cannot be read."""
    root = _peek(path)
    return {} if root is None else {str(name): str(value) for name, value in root.items()}


def _peek(path: Path) -> Element | None:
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
