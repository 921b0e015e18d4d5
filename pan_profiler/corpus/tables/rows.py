"""Turn a table's records into rows of one shape: an author, a text, a time and the kept values.

This is where a layout has its say. What holds for every table comes next, in `rules`.

A batch is worked on a column at a time, so that Python's own loops do most of the work.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

from pan_profiler.cells import MISSING, NA
from pan_profiler.corpus import markup
from pan_profiler.corpus.base import ColumnsUsed, Source
from pan_profiler.corpus.tables import field_names, layouts
from pan_profiler.corpus.tables.database import quote
from pan_profiler.corpus.tables.delimited import DelimitedTable
from pan_profiler.corpus.tables.field_errors import field_listing
from pan_profiler.corpus.tables.recognition import Roles, Scope, alternatives
from pan_profiler.corpus.tables.table import (
    OBJECT,
    SAMPLE_ROWS,
    Batch,
    Keys,
    Table,
    plain_name,
    spread,
    text_of,
    value_at,
)
from pan_profiler.corpus.tables.text_files import with_line_feeds
from pan_profiler.errors import InputError, NoColumnError
from pan_profiler.traits import trait_name

IDS = ("id", "id1", "id2")
"""The columns of the candidates for the author."""
NOBODY = "nan"
"""Stands for a blank author, so that it is left out with the other missing values."""

Posts = dict[str, list[Any]]
"""Some columns of `stored`, by their names."""
_Chain = tuple[Any, ...]
"""A record, and each value on the way from it to one post."""
_Levels = Sequence[Sequence[Any]]
"""The chains of many posts: all their records, then all their next values, and so on."""

_MISSING = MISSING | {NA}
_NO_MARK = _MISSING - {"null"}  # some marks are set by a `null`
_BLANKS = {type(None): "null", list: "[]"}
_DELETED = re.compile(layouts.DELETED, re.IGNORECASE)


@dataclass(frozen=True)
class Origin:
    """What a file's place in its download tells of its posts."""

    path: Path
    owner: str
    whole_text: Callable[[str, str], str] | None = None
    """Gives a post's text in full, from its time and its text as it was cut."""


@dataclass
class Rows:
    """Some posts of one table. Each list has an item for each post."""

    lines: Sequence[int]
    authors: list[list[str]]
    """A list for each candidate for the author."""
    texts: list[str]
    times: list[str]
    reasons: list[str]
    """Why each post is left out, or ""."""
    quotes: list[int]
    """How many quotes have been taken out of each text."""
    cells: Callable[[Sequence[Sequence[Keys]]], list[str]]
    """Gives each post's value in the first of some alternative fields that is filled."""
    others: Posts = field(default_factory=dict)
    """Further columns to store."""


@dataclass
class Extractor:
    """Reads the posts at one place in the records of any table that has the fields of `table`."""

    table: Table
    roles: Roles
    source: Source
    is_first: bool = True
    """Where posts lie in several places, a record with none is counted once, by the first."""

    def __post_init__(self) -> None:
        roles, layout, source = self.roles, self.roles.layout, self.source
        scope = Scope(self.table, roles.root)
        self.authors = roles.authors[: len(IDS)]
        self._csv = self.table if isinstance(self.table, DelimitedTable) else None
        self._replies = [tuple(path.split(".")) for path in layout.replies]
        if self.table.header and not roles.root:
            found = ((self.table.find(first), rest) for first, *rest in self._replies)
            self._replies = [(*column, *rest) for column, rest in found if column]

        marks = list(layout.marks)
        if roles.genre == "posts":
            marks += [*layouts.POST_MARKS, *(m for m in layouts.COLUMN_MARKS if scope.own(m.path))]
        # Reposts may be kept, so any other reason to leave a row out must come first.
        marks.sort(key=lambda mark: mark.reason == layouts.RETWEETS)
        by_role = {layouts.AUTHOR: self.authors[:1], layouts.TEXT: roles.text}
        marked = ((mark, by_role.get(mark.path, alternatives(scope, mark.path))) for mark in marks)
        self._marks = {mark: fields for mark, fields in marked if fields}

        # The text's own object is nearest: Bluesky's `record` holds its `langs`.
        near = Scope(self.table, max(roles.root, roles.text[-1][0][:-1], key=len))
        wants_language = len(source.languages) > 1 and not source.options.lang
        languages = map(near.nearest, field_names.LANGUAGE_NAMES if wants_language else ())
        self.traits = self._traits(near)
        kept = (self._kept(near, name) for name in source.columns)
        self.values = [next(filter(None, languages), None), *kept, *self.traits.values()]

    @cached_property
    def columns(self) -> set[Any]:
        """The numbers of a flat table's columns that are needed."""
        roles = self.roles
        marked = (each for fields in self._marks.values() for each in fields)
        fields: list[Sequence[Keys | None]]
        fields = [*self.authors, *roles.text, *roles.time, *roles.post_id, *roles.thread]
        fields += [*marked, self.values]
        replies = [] if roles.root else self._replies
        return {keys[0] for each in (*fields, replies) for keys in each if keys}

    @property
    def is_plain(self) -> bool:
        """Whether each row is one query, and its cells need no more than to be stripped."""
        roles = self.roles
        fields = [*self.authors, *roles.text, *roles.time, filter(None, self.values)]
        has_one_text = len(roles.text) == 1 and len(roles.text[0]) == 1
        return (
            roles.genre == "queries"
            and bool(self.table.header and self.authors)
            and not (self._marks or roles.root or roles.layout.decode or roles.layout.joiner)
            and all(len(keys) == 1 for each in fields for keys in each)
            and has_one_text
            and len(roles.time) <= 1
        )

    def columns_used(self, candidate: int, owner: str) -> ColumnsUsed:
        """What to tell the user of it, once the authors' column has been chosen."""
        table, name = self.table, self.roles.layout.name

        def spelt(fields: Sequence[Sequence[Keys]]) -> str:
            present = [each for each in fields if table.find(table.name_of(each[-1]))] or fields
            return " or ".join(" + ".join(map(table.name_of, each)) for each in present)

        author = "the line's number" if self.roles.layout.joiner else f"the file's owner, {owner}"
        if self.authors:
            author = spelt([[keys] for keys in self.authors[min(candidate, len(self.authors) - 1)]])
        layout = f"{name} ({table.kind})" if name else table.kind
        return ColumnsUsed(layout, author, spelt(self.roles.text), spelt(self.roles.time) or None)

    def unread_columns(self) -> list[str]:
        """The columns that have no role."""
        roles, table = self.roles, self.table
        fields = (*self.authors, *roles.text, *roles.time, self.traits.values())
        used = {keys for each in fields for keys in each}
        return [name for name, k in table.fields.items() if name and len(k) == 1 and k not in used]

    def posts(self, batch: Batch, origin: Origin) -> Rows:
        """The batch's posts, with those that the layout leaves out."""
        lines, levels = self._levels(batch)
        rows = self._rows(lines, levels, origin)
        rows.others |= self._values(levels, lines, origin)
        return rows

    def sample(self, table: Table, origin: Origin, most: int = SAMPLE_ROWS) -> Rows:
        """The first posts of a table, with all their fields but without their lines."""
        batch = list(enumerate(table.sample[:most]))
        lines, levels = self._levels(batch) if batch else ((), self._no_levels)
        return self._rows(lines[:most], [each[:most] for each in levels], origin)

    @property
    def text_name(self) -> str:
        """The name of the texts' field, or of the main one if a layout has several."""
        names = [self.table.name_of(fields[-1]) for fields in self.roles.text]
        return next(filter(self.table.find, names), names[-1])

    def _rows(self, lines: Sequence[int], levels: _Levels, origin: Origin) -> Rows:
        roles = self.roles
        authors = [self._cells(levels, [[keys] for keys in each]) for each in self.authors]
        texts = self._cells(levels, roles.text, "\n")
        reasons = self._reasons(levels, texts, authors)
        times = self._cells(levels, roles.time)
        if roles.time:  # newer systems put a narrow space before `PM`
            times = ["" if time in _MISSING else " ".join(time.split()) for time in times]
        if origin.whole_text:
            texts = [*map(origin.whole_text, times, texts)]
        quotes = [0] * len(lines)
        if decode := roles.layout.decode:
            wanted = ("", layouts.RETWEETS) if keeps_reposts(self.source) else ("",)
            pieces = self._raw(levels, roles.text[0][0]) if self._has_pieces else texts
            for n, (text, raw) in enumerate(zip(texts, pieces, strict=True)):
                if reasons[n] in wanted:
                    marked_up = raw if type(raw) is list else with_line_feeds(text)
                    texts[n], quotes[n] = decode(marked_up)
        if not authors and roles.layout.joiner:  # each line is a user
            authors = [[f"{origin.owner}{line}" for line in lines]]
        elif not authors:
            authors = [[origin.owner] * len(lines)]
        cells = partial(self._cells, levels)
        return Rows(lines, authors, self._cleaned(texts), times, reasons, quotes, cells)

    def bulk_posts(self) -> dict[str, str]:
        """As `posts`, for the rows of a `Bulk` if `is_plain`. Each column is SQL."""
        text = f"c{self.roles.text[0][0][0]}"
        clock = [f"nullif(c{keys[0]}, '')" for each in self.roles.time for keys in each] or ["NULL"]
        time = clock[0] if len(clock) == 1 else f"nullif(concat_ws(' ', {', '.join(clock)}), '')"
        is_cut = f"{text} IS NULL AND {time} IS NULL"
        posts = {"line": "line", "text": text, "time": f"{time}::TEXT"}
        posts["left_out"] = f"CASE WHEN {is_cut} THEN {quote(layouts.UNUSABLE)} END"
        for name, (keys, *_) in zip(IDS, self.authors, strict=False):
            posts[name] = f"coalesce(nullif(c{keys[0]}, ''), {quote(NOBODY)})"
        return posts | {f"value{n}": f"nullif(c{k[0]}, '')" for n, k in enumerate(self.values) if k}

    @property
    def _has_pieces(self) -> bool:
        return self.roles.layout.decode is markup.from_telegram

    def _levels(self, batch: Batch) -> tuple[Sequence[int], _Levels]:
        """Each post's line and chain. A record that is broken becomes an empty one."""
        lines, records = zip(*batch, strict=True)
        if self._csv and {*map(len, records)} != {len(self.table.header)}:
            records = tuple(self._fitted(row, self._csv) for row in records)
        if not (self.roles.root or self._replies or self.roles.layout.joiner or None in records):
            return lines, [records]
        chains = (
            (line, *chain)
            for line, record in zip(lines, records, strict=True)
            for chain in self._chains(record)
            if self.is_first or chain[-1]
        )
        lines, *levels = [*zip(*chains, strict=True)] or [(), *self._no_levels]
        return lines, levels

    @property
    def _no_levels(self) -> list[tuple[()]]:
        return [()] * (len(self.roles.root) + 1)

    def _chains(self, record: Any) -> Iterator[_Chain]:
        """A record's posts, each followed by its replies."""
        roles = self.roles
        if record is None:
            yield (_Broken([""] * len(self.table.header)), *[""] * len(roles.root))
        elif roles.layout.joiner:  # all of a user's queries are on the line
            first = roles.text[0][0][0]
            for text in "\t".join(record[first:]).split(roles.layout.joiner):
                yield ([*record[:first], text],)
        else:
            for chain in spread((record,), roles.root):
                yield chain
                yield from self._replies_to(chain)

    def _replies_to(self, chain: _Chain) -> Iterator[_Chain]:
        """A post's replies, to any depth. An object with no text, such as a link, is none."""
        for keys in self._replies:
            for *_, reply in spread(chain[-1:], keys):
                if type(reply) is dict:
                    moved = self._moved(chain, reply)
                    if any(self._cells([[step] for step in moved], self.roles.text)):
                        yield moved
                    yield from self._replies_to(moved)

    def _moved(self, chain: _Chain, reply: dict[str, Any]) -> _Chain:
        """The chain with a reply in its post's place. In a flat table, that becomes a row."""
        if self.roles.root or not self.table.header:
            return (*chain[:-1], reply)
        values = (value_at(reply, tuple(name.split("."))) for name in self.table.header)
        return ([json.dumps(v) if type(v) in (dict, list) else text_of(v) for v in values],)

    def _fitted(self, row: list[str], table: DelimitedTable) -> list[str] | None:
        """A row as wide as the header, or None if it ends too soon or a separator shifted it."""
        width, text = len(table.header), self.roles.text[0][-1][0]
        if len(row) <= width or self.roles.layout.joiner:
            full = row + [""] * (width - len(row))
            has_time = (full[keys[0]].strip() for each in self.roles.time for keys in each)
            return full if len(row) > text or self.roles.layout.joiner or any(has_time) else None
        if text == width - 1:  # a separator after the start of the last cell is part of it
            return [*row[:text], table.separator.join(row[text:]).rstrip(table.separator)]
        return None if table.has_header and "".join(row[width:]).strip() else row

    def _raw(self, levels: _Levels, keys: Keys) -> Iterator[Any]:
        """Each post's field, from the nearest value that holds both it and the post."""
        root = self.roles.root
        depth = next(n for n in range(len(root), -1, -1) if keys[:n] == root[:n])
        return map(value_at, levels[depth], repeat(keys[depth:]))

    def _cells(
        self, levels: _Levels, fields: Sequence[Sequence[Keys]], joiner: str = " "
    ) -> list[str]:
        """For each post, the first alternative that is filled, with its fields joined."""

        def column(keys: Keys) -> Iterator[str]:
            if self._csv and len(keys) == 1:
                return map(str.strip, map(itemgetter(*keys), levels[0]))
            return map(text_of, self._raw(levels, keys))

        def joined(*cells: str) -> str:
            parts = [*filter(None, cells)]
            left = [part for part in parts if not _DELETED.match(part)]
            return joiner.join(left or parts[:1])  # if all were deleted, one still says so

        found = [map(joined, *map(column, each)) if each[1:] else column(*each) for each in fields]
        cells = [*found[0]] if found else [""] * len(levels[0])
        for others in found[1:]:
            cells = [cell or other for cell, other in zip(cells, others, strict=True)]
        return cells

    def _reasons(self, levels: _Levels, texts: list[str], authors: list[list[str]]) -> list[str]:
        """Why each post is left out, or "". Of several reasons the first counts."""
        reasons = [""] * len(texts)
        for mark, fields in reversed(self._marks.items()):
            if mark.path in (layouts.TEXT, layouts.AUTHOR):
                cells = texts if mark.path == layouts.TEXT else authors[0]
            else:
                pairs = zip(
                    self._cells(levels, fields), self._raw(levels, fields[0][0]), strict=True
                )
                cells = [_BLANKS.get(type(raw), "") if c in _NO_MARK else c for c, raw in pairs]
            matches = re.compile(mark.pattern, re.IGNORECASE | re.DOTALL).match
            if marked := {*filter(matches, {*cells})}:
                reasons = [
                    mark.reason if c in marked else r for c, r in zip(cells, reasons, strict=True)
                ]
        has_notices = self.roles.layout.signature or self._replies or not self.table.header
        for n in (n for n, text in enumerate(texts) if not text or text == OBJECT):
            if type(levels[0][n]) is _Broken or (texts[n] and not self._has_pieces):
                reasons[n] = layouts.UNUSABLE
            elif has_notices and not (reasons[n] or texts[n] or any(ids[n] for ids in authors)):
                reasons[n] = layouts.NOT_POSTS  # such as a stream's notice, or an empty page
        return reasons

    def _cleaned(self, texts: list[str]) -> list[str]:
        if self.table.header:
            texts = [
                markup.without_r_escapes(text) if "<" in text and "<U+" in text else text
                for text in texts
            ]
        if self.roles.genre == "queries":
            texts = [text.replace("\xa0", " ") for text in texts]
            if self._csv:
                texts = [with_line_feeds(text).replace("\n", " ") for text in texts]
        elif self._csv and not self._csv.quotes_strings:
            texts = ["" if text == "NA" else text for text in texts]
        return [*map(str.strip, texts)]

    def _values(self, levels: _Levels, lines: Sequence[int], origin: Origin) -> Posts:
        """The language, and then the source's columns and traits."""
        layout = self.roles.layout
        values = {n: self._cells(levels, [[keys]]) for n, keys in enumerate(self.values) if keys}
        for n, name in enumerate(self.source.columns, 1):
            if n not in values and plain_name(name) == layout.folder_column:
                values[n] = [origin.path.parent.name] * len(lines)
        first = len(self.values) - len(layout.codes)
        for n, (name, (_, meanings)) in enumerate(layout.codes.items(), first):
            labels = {str(code): label for code, label in enumerate(("", *meanings))}
            for line, code in zip(lines, values[n], strict=True):
                if meanings and code not in labels:
                    raise InputError(f"{origin.path}, line {line}: {code!r} is no code for {name}.")
            values[n] = [labels[code] for code in values[n]] if meanings else values[n]
        return {f"value{n}": cells for n, cells in values.items() if any(cells)}

    def _traits(self, scope: Scope) -> dict[str, Keys | None]:
        if codes := self.roles.layout.codes:
            return {name: scope.chosen(column) for name, (column, _) in codes.items()}
        traits: dict[str, Keys | None] = {}
        for name in self.source.traits:
            spelt = (k for n, k in self.table.fields.items() if trait_name(n) == trait_name(name))
            keys = next(spelt, None) or scope.nearest(name)
            is_new = keys and not self.table.holds(keys, dict) and keys not in traits.values()
            traits[name] = keys if is_new else None
        return traits

    def _kept(self, scope: Scope, name: str) -> Keys | None:
        keys, table = scope.chosen(name), self.table
        if keys and not table.holds(keys, dict):
            return keys
        if plain_name(name) == self.roles.layout.folder_column or not (keys or table.header):
            return None  # another of the input's JSON files may have it
        raise no_column(table, name)


class _Broken(list[str]):
    """The empty row that stands for a line that could not be read."""


def keeps_reposts(source: Source) -> bool:
    """Whether reposts are read: the user has asked for them, or the model learnt from them."""
    return source.options.keep_retweets or source.reposts


def no_column(table: Table, name: str) -> InputError:
    """The error for a column that was asked for and is not there."""
    fields = field_listing(table, wanted=name)
    return NoColumnError(f"{table.path} has no column {name!r}. It has {fields}.", name)
