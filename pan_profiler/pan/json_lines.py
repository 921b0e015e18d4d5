"""PAN's tasks that put all authors in one JSON Lines file, which may be many gigabytes."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pan_profiler._util import progress
from pan_profiler._util.messages import some, warn
from pan_profiler.corpus import folders, json_lines, limits
from pan_profiler.corpus.base import Authors, Corpus, Format, Source
from pan_profiler.corpus.json_lines import Line, Record
from pan_profiler.data import Author
from pan_profiler.errors import InputError
from pan_profiler.pan.editions import JSON_LINES_ROWS, Edition, JsonLines

Value = TypeVar("Value")


class Place(NamedTuple):
    """Where an author's line lies."""

    id: str
    line: int
    offset: int
    size: int


@dataclass(frozen=True)
class IndexedLines(Authors):
    """Authors who are each read from their byte offset, so that no more is ever in memory."""

    lang: str
    path: Path
    layout: JsonLines
    encoding: str
    places: Sequence[Place]

    def __len__(self) -> int:
        return len(self.places)

    def ids(self) -> Iterator[str]:
        return (place.id for place in self.places)

    def sizes(self) -> Iterator[int]:
        return (place.size for place in self.places)

    def select(self, indices: Sequence[int]) -> "IndexedLines":
        return replace(self, places=[self.places[index] for index in indices])

    def read(self, index: int) -> Author:
        place = self.places[index]
        where = f"{self.path}, line {place.line},"
        try:
            with self.path.open("rb") as file:
                file.seek(place.offset)
                content = file.read(min(place.size, limits.FILE_BYTES))
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}.") from error
        line = Line(place.line, place.offset, place.size, content)
        record = json_lines.parse(line, where, self.encoding)
        if str(_id_of(record, self.layout, where)) != place.id:
            raise InputError(f"{where} is no longer author {place.id}: the file has changed.")
        if not isinstance(feed := record.get(self.layout.text_field), list):
            raise InputError(f"{where} has no list of texts under {self.layout.text_field!r}.")
        texts, was_cut = limits.latest(map(_whole_characters, _texts(feed, where)), where)
        return Author(place.id, self.lang, texts, was_cut=was_cut)


class JsonLinesFormat(Format):
    """The input of an edition that has a `json_lines` layout, or the folder that holds it."""

    def recognises(self, source: Source) -> bool:
        return bool(_inputs(source))

    def open(self, source: Source) -> Corpus:
        inputs = _inputs(source)
        path, edition, layout = inputs[0 if source.needs_labels else -1]
        for other in (other for other, _, _ in inputs if other != path):
            warn(f"{source.path} also holds {other.name}, which is not read. Name it to read it.")
        if path.name.lower() == layout.extra_input:
            warn(
                f"{path.name} is not the input of {edition.name}, whose test set has only "
                f"{next(iter(layout.files))}."
            )
        places = _by_id(_places(path, layout, source.options.encoding), layout, path)
        if not places:
            raise InputError(f"{path} holds no authors.")
        lang = source.options.lang or edition.languages[0]
        in_file_order = sorted(places.values(), key=lambda place: place.offset)
        authors = IndexedLines(lang, path.resolve(), layout, source.options.encoding, in_file_order)
        return Corpus(
            path,
            "PAN corpus",
            "posts",
            {lang: authors},
            from_shared_task=True,
            folders={lang: path.parent},
            edition=edition.key,
        )


def read_by_id(
    path: Path, layout: JsonLines, encoding: str = "utf-8"
) -> tuple[dict[str, tuple[int, Record]], set[str]]:
    """Of a truth or a run, each id's line number and record, and the ids of the wrong type."""
    records, mistyped = [], set()
    for line in json_lines.file_lines(path):
        where = f"{path}, line {line.number},"
        record = json_lines.parse(line, where, encoding)
        id_ = _id_of(record, layout, where)
        records.append((str(id_), (line.number, record)))
        if not isinstance(id_, layout.id_type):
            mistyped.add(str(id_))
    return _by_id(records, layout, path), mistyped


def _by_id(lines: Iterable[tuple[str, Value]], layout: JsonLines, path: Path) -> dict[str, Value]:
    """Of two lines with one id, keep the one that the official evaluator does."""
    values: dict[str, Value] = {}
    repeated = set()
    for id_, value in lines:
        if id_ in values:
            repeated.add(id_)
        if id_ not in values or layout.repeated_id == "last":
            values[id_] = value
    if repeated:
        which = layout.repeated_id
        warn(f"{path} repeats ids, and the {which} line of each counts: {some(repeated)}.")
    return values


def _id_of(record: Record, layout: JsonLines, where: str) -> int | str:
    """The record's id, in the type that the file gave it."""
    id_ = record.get(layout.id_field)
    if isinstance(id_, float) and id_.is_integer() and abs(id_) < 2**53:  # else it was rounded
        return int(id_)
    if isinstance(id_, bool) or not isinstance(id_, int | str) or id_ == "":
        raise InputError(f"{where} has no {layout.id_field!r} that is an integer or a string.")
    return id_


def _inputs(source: Source) -> list[tuple[Path, Edition, JsonLines]]:
    """The editions' inputs that the source is or holds, with one to train on first."""
    path, options = source.path, source.options
    if options.user_column or options.text_column:
        return []  # the user reads it as a table
    folder = path if path.is_dir() else path.parent
    files = folders.listing(path)[0] if path.is_dir() else [path.name]
    by_name = {name.lower(): name for name in files}
    rows = [row for row in JSON_LINES_ROWS if row[0].key == options.edition]

    def holds_authors(file: Path, layout: JsonLines) -> bool:
        return any(
            layout.id_field in record and isinstance(record.get(layout.text_field), list)
            for record in json_lines.first_records(file, options.encoding)
        )

    inputs: dict[Path, tuple[Edition, JsonLines]] = {}
    for edition, layout in rows or JSON_LINES_ROWS:
        names = [name for name in layout.files if name in by_name] or [layout.extra_input or ""]
        for file in (folder / by_name[name] for name in names if name in by_name):
            if file not in inputs and holds_authors(file, layout):
                inputs[file] = edition, layout
    if rows and not inputs:  # `--edition` vouches for a file of any name
        paths = (folder / name for name in files)
        inputs = {file: rows[0] for file in paths if holds_authors(file, rows[0][1])}
    return [(file, *row) for file, row in inputs.items()]


def _places(path: Path, layout: JsonLines, encoding: str) -> Iterator[tuple[str, Place]]:
    """A line that cannot be read keeps its place, so that reading it reports why."""
    # An id that opens the object is taken without parsing the megabytes of text after it.
    key = re.escape(json.dumps(layout.id_field).encode())
    opening_id = re.compile(rb'\s*\{\s*%b\s*:\s*(?:(0|[1-9]\d*)|"([\w-]+)")\s*,' % key)
    with progress.task("Indexing megabytes", path.stat().st_size >> 20) as advance:
        for line in json_lines.file_lines(path):
            if match := opening_id.match(line.content):
                id_ = (match[1] or match[2]).decode()
            else:
                try:
                    id_ = str(_id_of(json_lines.parse(line, "", encoding), layout, ""))
                except InputError:
                    id_ = f"line {line.number}"
            yield id_, Place(id_, line.number, line.offset, line.size)
            advance(((line.offset + line.size) >> 20) - (line.offset >> 20))


def _texts(feed: list[Any], where: str) -> list[str]:
    """A feed holds tweets, or objects with a `text`, or a list of tweets for each follower."""
    if feed and all(isinstance(follower, list) for follower in feed):
        # Followers take turns, so that a limit on an author's texts keeps some of each.
        turns = zip_longest(*map(reversed, reversed(feed)))
        feed = [tweet for turn in turns for tweet in turn][::-1]
    texts = [tweet.get("text", tweet) if isinstance(tweet, dict) else tweet for tweet in feed]
    if not all(text is None or isinstance(text, str) for text in texts):
        raise InputError(f"{where} has something among its texts that is no text.")
    return [text for text in texts if text]


def _whole_characters(text: str) -> str:
    """A tweet that was cut inside an emoji ends in half a surrogate pair, which is no character."""
    return text if text.isascii() else text.encode(errors="ignore").decode()
