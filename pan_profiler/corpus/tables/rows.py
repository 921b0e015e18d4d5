"""Turn a table's records into rows of one shape: an author, a text, a time and the kept values."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any

from pan_profiler.corpus import markup
from pan_profiler.corpus.account import Reading
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.tables import layouts, recognition
from pan_profiler.corpus.tables.delimited import DelimitedTable
from pan_profiler.corpus.tables.recognition import Roles, Scope, alternatives
from pan_profiler.corpus.tables.table import (
    OBJECT,
    Keys,
    Table,
    plain_name,
    spread,
    text_of,
    value_at,
)
from pan_profiler.corpus.tables.text_files import with_line_feeds
from pan_profiler.corpus.traits import trait_name
from pan_profiler.errors import InputError

CANDIDATES = 3
"""How many columns may compete to be the author's."""

Chain = tuple[Any, ...]
"""A record, and each value on the way from it to one post."""
Getter = Callable[[Chain], str]

_NO_TIME = ("NA", "nan", "NaT")
_BLANKS = {type(None): "null", list: "[]"}
_NO_ID = re.compile(r"(?i)\W*(n/?a|nan|null|none|0|-1)?\W*")
_ROUNDED_ID = re.compile(r"(?i)\d([.,]\d+)?e\+?\d+")
_DELETED = re.compile(layouts.DELETED, re.IGNORECASE)


@dataclass
class Post:
    """One row, before it is stored."""

    line: int
    authors: Sequence[str] = ()
    left_out: str = ""
    text: str = ""
    time: str = ""
    key: str = ""
    """Two posts of one author with the same key are the same post."""
    is_repost: bool = False
    quoted_lines: int = 0
    values: Sequence[str] = ()
    """Its language, and then its value in each of the source's columns and traits."""


@dataclass(frozen=True)
class Origin:
    """What a file's place in its download tells of its posts."""

    owner: str = ""
    folder: str = ""
    whole_text: Callable[[str, str], str] | None = None
    """Gives a post's text in full, from its time and its text as it was cut."""


@dataclass
class Extractor:
    """Reads the posts at one place in the records of any table that has the fields of `table`."""

    table: Table
    roles: Roles
    source: Source
    columns: set[int] = field(default_factory=set, init=False)
    """Those of a flat table that are needed."""

    def __post_init__(self) -> None:
        roles, layout, source = self.roles, self.roles.layout, self.source
        scope = Scope(self.table, roles.root)
        self.authors = roles.authors[:CANDIDATES]
        self._authors = [self._getter([[keys] for keys in each]) for each in self.authors]
        self._text = self._getter(roles.text, "\n")
        self._pieces = (
            self._raw(roles.text[0][0]) if layout.decode is markup.from_telegram else None
        )
        self._time, self._post_id = self._getter(roles.time), self._getter(roles.post_id)
        self._replies = [tuple(path.split(".")) for path in layout.replies]
        if self.table.header and not roles.root:
            found = ((self.table.find(first), rest) for first, *rest in self._replies)
            self._replies = [(*column, *rest) for column, rest in found if column]
            self.columns.update(keys[0] for keys in self._replies)

        marks = list(layout.marks)
        if roles.genre == "posts":
            marks += [*layouts.POST_MARKS, *(m for m in layouts.COLUMN_MARKS if scope.own(m.path))]
        marks = list(dict.fromkeys(marks))
        marks.sort(key=lambda mark: mark.reason == layouts.RETWEETS)  # which may be kept
        self._marks = [
            (mark.reason, getter, re.compile(mark.pattern, re.IGNORECASE | re.DOTALL).match)
            for mark in marks
            if (getter := self._mark_getter(scope, mark.path))
        ]

        # The text's own object is nearest: Bluesky's `record` holds its `langs`.
        near = Scope(self.table, max(roles.root, roles.text[-1][0][:-1], key=len))
        wants_language = len(source.languages) > 1 and not source.options.lang
        languages = map(near.nearest, recognition.LANGUAGE_NAMES if wants_language else ())
        self.traits = self._traits(near)
        kept = (self._kept(near, name) for name in source.columns)
        self.values = [next(filter(None, languages), None), *kept, *self.traits.values()]
        self._values = [self._getter([[keys]] if keys else []) for keys in self.values]

    @property
    def is_plain(self) -> bool:
        """Whether each row is one query, and its cells need no more than to be stripped."""
        roles = self.roles
        fields = [*self.authors, *roles.text, *roles.time, filter(None, self.values)]
        return (
            roles.genre == "queries"
            and bool(self.table.header and self.authors)
            and not (self._marks or roles.root or roles.layout.decode or roles.layout.joiner)
            and all(len(keys) == 1 for each in fields for keys in each)
            and len(roles.text) == len(roles.text[0]) == 1 >= len(roles.time)
        )

    def reading(self, candidate: int, owner: str) -> Reading:
        """What to tell the user of it, once the authors' column has been chosen."""
        table, name = self.table, self.roles.layout.name

        def spelt(fields: Sequence[Sequence[Keys]]) -> str:
            present = [each for each in fields if table.find(table.name_of(each[-1]))] or fields
            return " or ".join(" + ".join(map(table.name_of, each)) for each in present)

        author = "the line's number" if self.roles.layout.joiner else f"the file's owner, {owner}"
        if self.authors:
            author = spelt([[keys] for keys in self.authors[min(candidate, len(self.authors) - 1)]])
        layout = f"{name} ({table.kind})" if name else table.kind
        return Reading(layout, author, spelt(self.roles.text), spelt(self.roles.time) or None)

    def unread_columns(self) -> list[str]:
        """The columns that have no role."""
        roles, table = self.roles, self.table
        fields = (*self.authors, *roles.text, *roles.time, self.traits.values())
        used = {keys for each in fields for keys in each}
        return [name for name, k in table.fields.items() if name and len(k) == 1 and k not in used]

    def posts(self, line: int, record: Any, origin: Origin) -> Iterator[Post]:
        """The record's posts, with those that are to be left out."""
        if self.roles.layout.joiner:
            yield from self._profile(line, record, origin)
            return
        if isinstance(self.table, DelimitedTable) and len(record) != len(self.table.header):
            record = self._fitted(record, self.table)
        if record is None:
            yield Post(line, left_out=layouts.UNUSABLE)
            return
        if not (self.roles.root or self._replies):
            yield self._post(line, (record,), origin)
            return
        for first in spread((record,), self.roles.root):
            chains = [first]
            while chains:
                post = self._post(line, chain := chains.pop(), origin)
                if chain is first or post.left_out != layouts.NOT_POSTS:
                    yield post
                for keys in self._replies:
                    replies = [each[-1] for each in spread(chain[-1:], keys)]
                    chains += [self._moved(chain, r) for r in replies[::-1] if type(r) is dict]

    def _moved(self, chain: Chain, reply: dict[str, Any]) -> Chain:
        """The chain with a reply in its post's place. In a flat table, that becomes a row."""
        if self.roles.root or not self.table.header:
            return (*chain[:-1], reply)
        values = (value_at(reply, tuple(name.split("."))) for name in self.table.header)
        return ([json.dumps(v) if type(v) in (dict, list) else text_of(v) for v in values],)

    def _post(self, line: int, chain: Chain, origin: Origin) -> Post:
        layout, text = self.roles.layout, self._text(chain)
        authors = [get(chain) for get in self._authors]
        marked, reason = (*chain, authors[0] if authors else "", text), ""
        for why, get, matches in self._marks:
            if matches(get(marked)):
                reason = why
                break
        if text == OBJECT and not self._pieces:
            reason = layouts.UNUSABLE
        elif not (reason or text or any(authors)) and (
            layout.signature or self._replies or not self.table.header
        ):
            reason = layouts.NOT_POSTS  # such as a stream's notice, or an empty page
        values = [get(chain) for get in self._values]
        if layout.folder_column:
            for place, name in enumerate(self.source.columns, 1):
                if plain_name(name) == layout.folder_column:
                    values[place] = values[place] or origin.folder
        post = Post(line, authors or [origin.owner], reason, values=values)
        if reason == layouts.RETWEETS and (
            self.source.options.keep_retweets or self.source.reposts
        ):
            post.left_out, post.is_repost = "", True
        if post.left_out:
            return post
        time = " ".join(self._time(chain).split())  # newer systems put a narrow space before `PM`
        post.time = "" if time in _NO_TIME else time
        if origin.whole_text:
            text = origin.whole_text(post.time, text)
        if layout.decode:
            pieces = self._pieces(chain) if self._pieces else None
            text, post.quoted_lines = layout.decode(pieces if type(pieces) is list else text)
        post.text = self._cleaned(text)
        if post.quoted_lines and not post.text:
            post.left_out = layouts.QUOTED
        if (post_id := self._post_id(chain)) and not _NO_ID.fullmatch(post_id):
            post.key = self._key(post_id, post)
        return post

    def _key(self, post_id: str, post: Post) -> str:
        """An id that may be a thread's or a row's, or that was rounded, needs the same text too."""
        is_exact = not _ROUNDED_ID.fullmatch(post_id)
        if is_exact and self._names_post and not post_id.endswith(("00", ".0")):
            return post_id
        # Telegram numbers the messages of each chat from 1, so the time tells those apart.
        is_enough = is_exact and self.roles.layout.post_id and post.time
        return f"{post_id} {post.is_repost:d} {post.time} {'' if is_enough else hash(post.text)}"

    @cached_property
    def _names_post(self) -> bool:
        name = self.table.name_of(self.roles.post_id[0][0]).rpartition(".")[2]
        return plain_name(name) in recognition.POST_ID_NAMES

    def _cleaned(self, text: str) -> str:
        if "<U+" in text and self.table.header:
            text = markup.without_r_escapes(text)
        if isinstance(self.table, DelimitedTable):
            if self.roles.genre == "queries":
                text = with_line_feeds(text).replace("\n", " ")
            elif text == "NA" and not self.table.quotes_strings:
                return ""
        return (text.replace("\xa0", " ") if self.roles.genre == "queries" else text).strip()

    def _fitted(self, row: list[str], table: DelimitedTable) -> list[str] | None:
        """A row of the wrong width, or None if it ends too soon or a stray separator shifted it."""
        width, text = len(table.header), self.roles.text[0][-1][0]
        if len(row) < width:
            return row if len(row) > text or self._time((row,)) else None
        if text == width - 1:  # a separator after the start of the last cell is part of it
            return [*row[:text], table.separator.join(row[text:]).rstrip(table.separator)]
        return None if table.has_header and "".join(row[width:]).strip() else row

    def _profile(self, line: int, row: list[str], origin: Origin) -> Iterator[Post]:
        """The queries of a log that has a user on each line."""
        layout = self.roles.layout
        values = [get((row,)) for get in self._values]
        for place, (name, (_, meanings)) in enumerate(layout.codes.items(), -len(layout.codes)):
            if meanings and not (values[place].isdecimal() and int(values[place]) <= len(meanings)):
                where = f"{self.table.path}, line {line}"
                raise InputError(f"{where}: {values[place]!r} is no code for {name}.")
            values[place] = ("", *meanings)[int(values[place])] if meanings else values[place]
        authors = [get((row,)) for get in self._authors] or [f"{origin.owner}{line}"]
        for text in "\t".join(row[self.roles.text[0][0][0] :]).split(layout.joiner):
            yield Post(line, authors, text=self._cleaned(text), values=values)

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

    def _mark_getter(self, scope: Scope, path: str) -> Getter | None:
        """Gets a mark's value from a chain that the author and the text were added to."""
        if path in (layouts.AUTHOR, layouts.TEXT):
            return itemgetter(-1 if path == layouts.TEXT else -2)
        if not (fields := alternatives(scope, path)):
            return None
        get, raw = self._getter(fields), self._raw(fields[0][0])
        return lambda chain: get(chain) or _BLANKS.get(type(raw(chain)), "")

    def _raw(self, keys: Keys) -> Callable[[Chain], Any]:
        """Gets a field from the nearest value that holds both it and the post."""
        if self.table.header:
            self.columns.add(keys[0])
        root = self.roles.root
        depth = next(n for n in range(len(root), -1, -1) if keys[:n] == root[:n])
        rest = keys[depth:]
        return lambda chain: value_at(chain[depth], rest)

    def _getter(self, fields: Sequence[Sequence[Keys]], joiner: str = " ") -> Getter:
        """Gets the first alternative that is filled, with its fields joined."""
        raws = [[self._raw(keys) for keys in each] for each in fields]
        if not raws:
            return lambda chain: ""
        if len(raws) == 1 and len(raws[0]) == 1:
            only, column = raws[0][0], fields[0][0][0]
            if isinstance(self.table, DelimitedTable) and fields[0][0] == (column,):
                return lambda chain: chain[0][column].strip() if column < len(chain[0]) else ""
            return lambda chain: text_of(only(chain))

        def get(chain: Chain) -> str:
            for each in raws:
                if parts := [text for raw in each if (text := text_of(raw(chain)))]:
                    return joiner.join([p for p in parts if not _DELETED.match(p)] or parts[:1])
            return ""

        return get


def no_column(table: Table, name: str) -> InputError:
    """The error for a column that was asked for and is not there."""
    names = [each for each, keys in table.fields.items() if each and not table.holds(keys, dict)]
    return InputError(
        f"{table.path} has no column {name!r}. It has {', '.join(names[:30])}"
        f"{', ...' if names[30:] else '.'}"
    )
