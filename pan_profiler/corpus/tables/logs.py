"""Query-log folders: log tables, or a text file for each user."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

from pan_profiler.corpus import folders, limits
from pan_profiler.corpus.authors import Authors
from pan_profiler.corpus.base import Corpus, Format, Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.sheet import Row, Sheet
from pan_profiler.corpus.tables import delimited, log_layout
from pan_profiler.corpus.tables.spool import SpooledUsers
from pan_profiler.data import UNDETERMINED, Author
from pan_profiler.errors import InputError
from pan_profiler.system import write_whole

_SAMPLE_FILES = 5


@dataclass(frozen=True)
class UserFiles(Authors):
    """`<user>.txt`, a query on each line."""

    lang: str
    folder: Path
    names: Sequence[str]
    encoding: str

    def __len__(self) -> int:
        return len(self.names)

    def ids(self) -> Iterator[str]:
        return (name[:-4] for name in self.names)

    def sizes(self) -> Iterator[int]:
        return (folders.size_of(self.folder, name) for name in self.names)

    def select(self, indices: Sequence[int]) -> "UserFiles":
        return replace(self, names=[self.names[index] for index in indices])

    def read(self, index: int) -> Author:
        path = self.folder / self.names[index]
        with limits.author_file(path):
            lines = delimited.lines(path, self.encoding)
            queries = filter(None, (line.replace("\xa0", " ").strip() for line in lines))
            texts, was_cut = limits.latest((query for query, _ in groupby(queries)), path)
        return Author(path.name[:-4], self.lang, texts, was_cut=was_cut)


def log_files(path: Path, truth: Path | None = None) -> list[Path]:
    """The files of a log, without its labels."""
    if path.is_file():
        return [path]
    labels = truth.name if truth and truth.resolve().parent == path.resolve() else None
    return [path / n for n in folders.listing(path)[0] if not folders.is_truth(n) and n != labels]


def are_user_files(files: Sequence[Path], options: ReadOptions) -> bool:
    def is_table(path: Path) -> bool:
        try:
            return log_layout.is_table(path, options)
        except InputError:
            if len(files) == 1:
                raise
            return False  # reading the user reports it

    sample = files[:_SAMPLE_FILES]
    return all(path.suffix.lower() == ".txt" for path in files) and (
        2 * sum(map(is_table, sample)) < len(sample)
    )


def inline_labels(files: Sequence[Path], options: ReadOptions) -> dict[str, Sheet]:
    """The labels of those published logs that hold their own."""
    rows: list[Row] = []
    names: list[str] = []
    for path in files:
        try:
            layout = log_layout.recognise(path, options)
        except InputError:
            break  # no log that holds labels
        if layout and layout.labels:
            names = list(layout.labels)
            prefix = log_layout.line_user(path, len(files) > 1)
            found = log_layout.inline_labels(path, layout, options.encoding, prefix)
            rows += (Row(*row) for row in found)
    if not rows:
        return {}
    return {UNDETERMINED: Sheet(files[0] if len(files) == 1 else files[0].parent, rows, names)}


class LogFormat(Format):
    """One log file, a folder of them, or a folder of `<user>.txt`."""

    def recognises(self, source: Source) -> bool:
        return bool(log_files(source.path, source.truth))

    def open(self, source: Source) -> Corpus:
        files = log_files(source.path, source.truth)
        return _open_log(source.path, files, source.options, source.scratch)


def _open_log(path: Path, files: Sequence[Path], options: ReadOptions, scratch: Path) -> Corpus:
    """Tables are grouped into `scratch`. If that was done there before, it is not done again."""
    lang, folder = options.lang or UNDETERMINED, files[0].parent
    authors: Authors
    if are_user_files(files, options):
        names = sorted((file.name for file in files), key=lambda n: (n[:-4].lower(), n[:-4]))
        authors, notes = UserFiles(lang, folder.resolve(), names, options.encoding), []
    else:
        from pan_profiler.corpus.tables.log_grouping import group  # DuckDB is slow to import

        summary = scratch / "users.json"
        if not summary.exists():
            write_whole(summary, json.dumps(group(files, options, scratch)))
        count, notes = json.loads(summary.read_bytes())
        if not count:
            raise InputError(" ".join([f"{path} holds no user's rows.", *notes]))
        authors = SpooledUsers(lang, scratch.resolve(), range(count))
    if path.is_dir() and (subfolders := folders.listing(path)[1]):
        notes.append(f"The subfolders of {path} were not read: {', '.join(subfolders[:5])}.")
    return Corpus(
        path,
        "Query log",
        "queries",
        {lang: authors},
        partial(inline_labels, files, options),
        notes=notes,
        folders={lang: folder},
    )
