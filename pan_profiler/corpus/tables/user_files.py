"""A folder of `<user>.txt`, with a text on each line."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice, starmap
from pathlib import Path

from pan_profiler.corpus import archives, folders, limits
from pan_profiler.corpus.base import Authors
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables import text_files
from pan_profiler.corpus.tables.delimited import open_delimited
from pan_profiler.corpus.tables.json_tables import is_json
from pan_profiler.corpus.tables.recognition import is_header
from pan_profiler.data import Author
from pan_profiler.errors import InputError

_SAMPLE_FILES, _SAMPLE_LINES = 5, 200
# AOL's log, split by user: a query and its time, and on the next line the site that was clicked.
_TIMED = re.compile(
    r"([^\t]*)\t(\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?)\s*(?:\t[\d\s]*(?:http\S*)?)?"
)
_CHAT_LINE = re.compile(
    r"\W{0,2}\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}\W? \D{0,4}\d\d?[:.]\d\d.{0,12}(\]| -| \w+:) .*"
    r"|\[?[\d:]{5,8}\]? <\S+> .*"
)
_CLICK = re.compile(r"(?:\d+\s+)?(?:https?|ftp)://\S*\s*")


@dataclass(frozen=True)
class UserFiles(Authors):
    """Queries lose their repeats, and posts their retweets, as in a table."""

    lang: str
    folder: Path
    names: Sequence[str]
    options: ReadOptions
    marks_reposts: bool = False

    def __len__(self) -> int:
        return len(self.names)

    def ids(self) -> Iterator[str]:
        return (self.options.author_id or name[:-4] for name in self.names)

    def sizes(self) -> Iterator[int]:
        return (folders.size_of(self.folder, name) for name in self.names)

    def select(self, indices: Sequence[int]) -> "UserFiles":
        return replace(self, names=[self.names[index] for index in indices])

    def read(self, index: int) -> Author:
        path = self.folder / self.names[index]
        with limits.author_file(path):
            lines = [*filter(str.strip, text_files.lines(path, self.options.encoding))]
        if _are_timed(lines[:_SAMPLE_LINES]):
            lines = _in_time_order(_unclicked(lines))
        if self.options.genre != "posts":
            queries = filter(None, (line.replace("\xa0", " ").strip() for line in lines))
            lines = [query for query, _ in groupby(queries)]
        drops_reposts = self.options.genre == "posts" and not self.options.keep_retweets
        if drops_reposts and not self.marks_reposts:
            lines = [line for line in lines if not line.lstrip().startswith("RT @")]
        texts, was_cut = limits.latest(lines, path)
        reposts = (n for n, text in enumerate(texts) if drops_reposts and text.startswith("RT @"))
        id_ = self.options.author_id or path.name[:-4]
        return Author(id_, self.lang, texts, was_cut=was_cut, reposts=tuple(reposts))


def are_user_files(files: Sequence[Path], options: ReadOptions) -> bool:
    """Whether these are each one user's texts, and not tables."""
    has_names = partial(is_header, options=options)

    def is_table(path: Path, lines: Sequence[str]) -> bool:
        if not lines or _are_timed(lines):
            return False
        if 2 * sum("\t" in line.strip() for line in lines) > len(lines) or is_json(lines[0]):
            return True
        with suppress(InputError):  # reading the user reports it
            table = open_delimited(text_files.TextFile(path, options.encoding), has_names)
            return table is not None and len(table.header) > 1 and has_names(table.header)
        return False

    if options.layout or any(path.suffix.lower() != ".txt" for path in files):
        return False
    sample = {path: _first_lines(path, options) for path in files[:_SAMPLE_FILES]}
    for path, lines in sample.items():
        dated = [bool(_CHAT_LINE.fullmatch(line)) for line in lines]
        if any(dated[:8]) and 10 * sum(dated) > len(lines):  # a message may have many lines
            raise InputError(
                f"{path} is a chat of several people, as WhatsApp exports one, and no table that "
                f"can be read. {archives.KINDS_READ}"
            )
    if len(files) == 1:  # with no others to go on with, a wrong encoding stops the run
        next(text_files.lines(files[0], options.encoding), "")
    return 2 * sum(starmap(is_table, sample.items())) < len(sample)


def have_times(files: Sequence[Path], options: ReadOptions) -> bool:
    """Whether the first user's file is in AOL's layout."""
    return _are_timed(_first_lines(files[0], options))


def _first_lines(path: Path, options: ReadOptions) -> list[str]:
    with suppress(InputError, OSError):  # reading the user reports it
        return [*islice(filter(str.strip, text_files.lines(path, options.encoding)), _SAMPLE_LINES)]
    return []


def _unclicked(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if not _CLICK.fullmatch(line)]


def _are_timed(lines: Sequence[str]) -> bool:
    others = _unclicked(lines)
    return 2 * sum(bool(_TIMED.fullmatch(line)) for line in others) > len(others)


def _in_time_order(lines: Sequence[str]) -> list[str]:
    """The queries without their times. A line that has no time comes last."""
    matches = [*map(_TIMED.fullmatch, lines)]
    timed = sorted(filter(None, matches), key=lambda match: match[2])
    untimed = (line for line, match in zip(lines, matches, strict=True) if not match)
    return [*(match[1] for match in timed), *untimed]
