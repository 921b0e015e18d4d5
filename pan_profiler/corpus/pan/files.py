"""PAN's folders of XML files, one an author, in the layouts of every edition."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pan_profiler.corpus import archives, folders, limits
from pan_profiler.corpus.base import Authors, Corpus, Format, Source
from pan_profiler.corpus.editions import GENRES, edition_of
from pan_profiler.corpus.markup import strip_html
from pan_profiler.corpus.options import LANGUAGE_CODE
from pan_profiler.corpus.pan import safe_xml
from pan_profiler.data import UNDETERMINED, Author
from pan_profiler.errors import InputError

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
        root = safe_xml.parse(path, repair=True)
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
    root = safe_xml.peek(path)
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
        root = safe_xml.root_attributes(authors.folder / authors.names[0])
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
        lang = safe_xml.root_attributes(folder / name).get("lang", "").strip().lower()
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
