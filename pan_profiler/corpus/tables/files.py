"""A folder as input: which of its files hold the texts, and whose texts each file holds.

The files are tables, or else there is a plain text file for each user.
"""

import html
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import groupby, islice, starmap
from pathlib import Path

from pan_profiler._util.messages import some, warn
from pan_profiler.corpus import archives, folders, limits, markup
from pan_profiler.corpus.base import Authors
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables import headers, parquet, reading, recognition, text_files
from pan_profiler.corpus.tables.delimited import open_delimited
from pan_profiler.corpus.tables.json_tables import is_json
from pan_profiler.corpus.tables.layouts import LAYOUTS, SLACK, X_ARCHIVE, Layout
from pan_profiler.corpus.tables.rows import Origin
from pan_profiler.corpus.tables.table import text_of, value_at
from pan_profiler.data import RETWEET_PREFIX, Author
from pan_profiler.errors import InputError

_DOWNLOADS = [
    (layout, re.compile(rf"(?i)(.*/)?(?:{layout.files})(\.gz|\.zst)?"))
    for layout in LAYOUTS
    if layout.files
]
_DEEPEST = 5
"""How many folders down a file may lie, as in `<group>/<person>/Takeout/My Activity/Search/`."""
_TRIED_FILES = 10
_SCRIPTS = (".js", ".json")
_SLACKS_DAY = re.compile(SLACK.files)
_SLACKS_DIRECT_MESSAGES = re.compile(r"D(?=.*\d|.{8})[A-Z0-9]+|mpdm-.*")
# The header of a score table, or of a sheet from `sample`.
_OUR_HEADER = re.compile(rb"(\xef\xbb\xbf)?id(,lang,.*(n_texts|,([^,:]+),\4:)|\W.*chance\Wtexts)")
_HEADER_BYTES, _FOOTER_BYTES = 2**12, 2**20
_MARKERS_OF_WRITERS = ("_SUCCESS", "_metadata", "_common_metadata")  # Spark's and Dask's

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


def holds_tables(path: Path, truth: Path | None, encoding: str) -> bool:
    """Whether `table_files` finds any, without a look at every file."""
    return (
        path.is_file() or any(_loose_files(path, truth)) or bool(table_files(path, truth, encoding))
    )


def table_files(path: Path, truth: Path | None = None, encoding: str = "utf-8") -> list[Path]:
    """The files to read at `path`: neither labels, nor the predictions of an earlier run.

    Subfolders are read only for a service's downloads, wherever those lie in them.
    """
    if path.is_file():
        return [path]
    loose, beneath = [*_loose_files(path, truth)], [*_files_beneath(path, _DEEPEST)]
    layout_in = partial(layout_of, options=ReadOptions(encoding=encoding))
    download: list[Path] = []
    names = {file: f"{file.parent.name}/{file.name}" for file in (*loose, *beneath)}
    for layout, pattern in _DOWNLOADS:
        named = [file for file, name in names.items() if pattern.fullmatch(name)]
        tried = named[:: 1 + len(named) // _TRIED_FILES]
        if not any(layout_in(file) is layout for file in tried):
            continue
        if layout.folder_column:
            download += [f for f in named if not _SLACKS_DIRECT_MESSAGES.fullmatch(f.parent.name)]
        else:
            renamed = _maybe_renamed(path, beneath, named, layout)
            download += [*named, *(file for file in renamed if layout_in(file) is layout)]
    if not download:
        rest = [file for file in loose if not file.name.lower().endswith(".txt")]
        if rest and 3 * len(rest) < len(loose) and not any(map(layout_in, rest)):
            return sorted({*loose} - {*rest})  # a file for each author, and a few side files
        return loose or [f for f in beneath if (found := layout_in(f)) and found.signature]
    others = {file: layout_in(file) for file in sorted({*loose} - {*download})}
    tables = [f for f, layout in others.items() if layout and f.suffix.lower() not in _SCRIPTS]
    if tables and len(others) == len(loose):  # the downloads are in subfolders, put aside
        return loose
    return [*download, *(f for f, layout in others.items() if layout and layout.authors)]


def _maybe_renamed(
    path: Path, beneath: Sequence[Path], named: Sequence[Path], layout: Layout
) -> list[Path]:
    """The files that may be further downloads, under other names.

    One person's own download has other files of the same layout, such as deleted posts or searches
    of maps. So where posts name no author, only the folders of other people count.
    """
    homes = set() if layout.authors else {file.relative_to(path).parts[0] for file in named}
    if "Search" in homes or named[0].suffix == ".js":
        return []
    others = (file for file in sorted({*beneath} - {*named}) if file.suffix == named[0].suffix)
    return [file for file in others if file.relative_to(path).parts[0] not in homes]


def passed_over(path: Path, files: Sequence[Path], truth: Path | None) -> list[Path]:
    """The other files at `path`, labels and predictions aside."""
    if path.is_file():
        return []
    others = _loose_files(path, truth, {file.name for file in files if file.parent == path})
    return sorted({*others, *_files_beneath(path, _DEEPEST)} - {*files})


def warn_of_unread(path: Path, unread: Sequence[Path], files: Sequence[Path]) -> None:
    """Name the files that were passed over, unless they are ordinary parts of a download."""
    if _is_part(files[0]) and files[0] not in unread:
        ordinary = (*_SCRIPTS, files[0].suffix.lower())
        unread = [f for f in unread if f.parent == path and f.suffix.lower() not in ordinary]
    if names := [os.path.relpath(file, path) for file in unread]:
        warn(
            f"Files of {path} that lie in subfolders or are no tables like the others were not "
            f"read: {some(names, 5)}."
        )


def owners(files: Sequence[Path]) -> dict[Path, str]:
    """Whose each file is, if it does not say: by its folder if they differ, or by its name."""
    sizes = Counter(file.parent for file in files)
    if len(sizes) == 1:
        if len(files) > 1 and all(map(_is_part, files)):
            return dict.fromkeys(files, files[0].absolute().parent.name)
        return {file: _stem(file) for file in files}
    places = {folder: folder.absolute().parts for folder in sizes}
    common = len(Path(os.path.commonpath([place.absolute() for place in places])).parts)
    depth = common + 1
    while len({parts[:depth] for parts in places.values()}) < len(places):
        depth += 1

    def owner(file: Path) -> str:
        name = places[file.parent][common:depth]
        is_enough = name and (sizes[file.parent] == 1 or _is_part(file))
        return "/".join(name if is_enough else (*name, _stem(file)))

    return {file: owner(file) for file in files}


def _is_part(file: Path) -> bool:
    """Whether a file has the name that it has in some service's download."""
    return any(pattern.fullmatch(f"{file.parent.name}/{file.name}") for _, pattern in _DOWNLOADS)


def origin(path: Path, layout: Layout, owner: str, options: ReadOptions) -> Origin:
    """What the files beside a table add to it."""
    if layout is not X_ARCHIVE:
        return Origin(path, options.author_id or owner)
    ids = (value_at(each, ("account", "accountId")) for each in _beside(path, r"account\.js"))
    owner = options.author_id or text_of(next(ids, "")) or owner
    return Origin(path, owner, _long_tweets(path))


def private_channels(files: Sequence[Path]) -> set[Path]:
    """The folders among a Slack export's that its lists of channels call private."""
    private = set()
    for export in {file.parent.parent for file in files if _SLACKS_DAY.fullmatch(file.name)}:
        groups = list(_beside(export / "groups.json", r"groups\.json"))
        channels = _beside(export / "channels.json", r"channels\.json")
        for channel in (*groups, *(each for each in channels if value_at(each, ("is_private",)))):
            private.add(export / text_of(value_at(channel, ("name",))))
    return private


def _long_tweets(path: Path) -> Callable[[str, str], str] | None:
    """An X archive cuts a long post short, and keeps it whole in another file, by its time."""
    notes: dict[int, list[str]] = {}
    for note in _beside(path, r"note-tweet(-part\d+)?\.js"):
        with suppress(ValueError):
            time = datetime.fromisoformat(text_of(value_at(note, ("noteTweet", "createdAt"))))
            text = text_of(value_at(note, ("noteTweet", "core", "text")))
            notes.setdefault(int(time.timestamp()), []).append(text)

    def whole_text(time: str, text: str) -> str:
        with suppress(ValueError):
            second = int(datetime.strptime(time, "%a %b %d %H:%M:%S %z %Y").timestamp())
            near = [note for gap in (0, -1, 1) for note in notes.get(second + gap, ())]
            # The posts of a thread share their second, so the opening words choose among them.
            plain = html.unescape(text)
            near.sort(key=lambda note: note[:200] not in plain and note[:100] not in plain)
            same = [note for note in near if note[:30] in plain]
            if same:
                return same[0]
            if "…" in text and second in notes:
                return notes[second][0]
        return text

    return whole_text if notes else None


def _beside(path: Path, name: str) -> Iterator[object]:
    for other in filter(re.compile(name).fullmatch, folders.listing(path.parent)[0]):
        if table := reading.open_table(path.with_name(other), "utf-8", bool):
            yield from (record for _, record in table.records())


def _stem(path: Path) -> str:
    stem = path.name[: path.name.lower().rfind(text_files.plain_suffix(path))]
    return re.sub(r"-part\d+$", "", stem)


def layout_of(path: Path, options: ReadOptions) -> Layout | None:
    """A file's layout, if it is a table of texts."""
    with suppress(InputError):
        if table := headers.open_texts(path, options):
            return recognition.recognise(table, options)[0].layout
    return None


def _loose_files(folder: Path, truth: Path | None, known: Collection[str] = ()) -> Iterator[Path]:
    labels = truth.name if truth and truth.resolve().parent == folder.resolve() else None
    for name in folders.listing(folder)[0]:
        is_other = folders.is_truth(name) or folders.is_xml(name) or name in known
        if not (is_other or name in (labels, *_MARKERS_OF_WRITERS) or _is_ours(folder / name)):
            yield folder / name


def _files_beneath(folder: Path, depth: int) -> Iterator[Path]:
    for name in folders.listing(folder)[1] if depth else ():
        names = folders.listing(folder / name)[0]
        yield from (
            folder / name / n for n in names if not (folders.is_xml(n) or folders.is_truth(n))
        )
        yield from _files_beneath(folder / name, depth - 1)


def _is_ours(path: Path) -> bool:
    """Whether `predict --scores` or `sample` wrote the file."""
    if (suffix := path.suffix.lower()) not in (".csv", ".parquet"):
        return False
    with path.open("rb") as file:
        if suffix == ".csv":
            return bool(_OUR_HEADER.match(file.readline(_HEADER_BYTES)))
        # Parquet names its columns at its end, and a look there is quicker than to open it.
        file.seek(max(0, file.seek(0, os.SEEK_END) - _FOOTER_BYTES))
        if b"lang" not in file.read():
            return False
    return bool(_OUR_HEADER.match(",".join(parquet.ParquetTable(path).header).encode()))


@dataclass(frozen=True)
class UserFiles(Authors):
    """A folder of `<user>.txt`, with a text on each line.

    Queries lose their repeats, and posts their retweets, as in a table.
    """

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
        else:
            lines = [markup.without_quotes(line)[0] for line in lines]
        drops_reposts = self.options.genre == "posts" and not self.options.keep_retweets
        if drops_reposts and not self.marks_reposts:
            lines = [line for line in lines if not line.lstrip().startswith(RETWEET_PREFIX)]
        texts, was_cut = limits.latest(lines, path)
        reposts = (
            n for n, text in enumerate(texts) if drops_reposts and text.startswith(RETWEET_PREFIX)
        )
        id_ = self.options.author_id or path.name[:-4]
        return Author(id_, self.lang, texts, was_cut=was_cut, reposts=tuple(reposts))


def are_user_files(files: Sequence[Path], options: ReadOptions) -> bool:
    """Whether these are each one user's texts, and not tables."""
    has_names = partial(headers.is_header, options=options)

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
