"""The rules that every table passes, after its roles are proposed and before its authors are made.

A column's name proposes a role, and its values must bear that out. They never choose a role: they
confirm it, or the command stops and says what it saw. `Rules.screen` works on each batch of rows as
it is read, and `Rules.settle` on all of them at the end.

| Fault | Prevented in |
|---|---|
| Further header rows become authors | This module |
| Markup, quotes or other people's texts count as the author's words | `own_words` |
| Two people are one, or people are dropped | `identity` |
| A post counts many times, or is dropped as a repeat | `repeats` |
| A refusal hides the remedy | `field_errors.field_listing` |

A column that the user has named is taken as named. Queries share only the choice of their author.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count
from typing import TYPE_CHECKING

from pan_profiler.cells import is_blank
from pan_profiler.corpus import markup
from pan_profiler.corpus.base import ColumnsUsed, Source
from pan_profiler.corpus.tables import identity, layouts, own_words, repeats, times
from pan_profiler.corpus.tables.database import listed, quote
from pan_profiler.corpus.tables.rows import (
    IDS,
    NOBODY,
    Extractor,
    Origin,
    Posts,
    Rows,
    keeps_reposts,
)
from pan_profiler.corpus.tables.shapes import NEARLY_ALL, NO_ONE, NO_VALUE, OWN, Shape
from pan_profiler.corpus.tables.table import (
    Keys,
    Table,
    is_number,
    is_prose,
    is_time,
    mostly,
    plain_name,
)

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MOST_SHAPES = 64
"""How to read a table is remembered for this many shapes of table, each with its sample."""

_MOST_HEADERS, _TYPED_ROWS, _TYPED_COLUMNS = 5, 50, 200


class _Shape(Shape):
    """It also knows the columns that would show a mistake about who the author is."""

    @cached_property
    def accounts(self) -> dict[Keys, identity.AccountColumn]:
        return identity.account_columns(self) if self._found_author else {}

    @cached_property
    def stand_ins(self) -> list[Keys]:
        return identity.stand_ins(self) if self._found_author else []

    @property
    def _found_author(self) -> bool:
        """Whether these are posts whose column of authors was found by its name."""
        extractor = self.extractor
        is_named = extractor.source.options.user_column or extractor.table.layout
        return extractor.roles.genre == "posts" and bool(extractor.authors) and not is_named


@dataclass
class _File:
    """What the rows of the file that is being read have shown so far."""

    table: Table
    origin: Origin
    number: int
    shapes: Sequence[_Shape] = ()
    headers: set[tuple[str, str]] | None = None
    """The author's cell and the text's cell of each further header row."""
    html: markup.HtmlEvidence = field(default_factory=markup.HtmlEvidence)

    def is_html(self, texts: Sequence[str]) -> bool:
        """Whether the next texts are HTML. In a table that joins sources, the first may not be."""
        latest = markup.HtmlEvidence.of(texts)
        self.html += latest
        return self.html.is_html or latest.is_mostly_html


class Rules:
    """The rules for one input, and what they have found in it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.quoted_lines = 0
        self._shapes: dict[int, _Shape] = {}
        self._texts: dict[object, own_words.TextColumn] = {}
        self._accounts: dict[identity.AccountColumn, str] = {}
        """The columns that describe an account, each with its name in `stored`."""
        self._shows_times_of_day = False
        self._file: _File

    def start(
        self, table: Table, extractors: Sequence[Extractor], origin: Origin, file: int
    ) -> None:
        """Begin a file, which has this number in `stored`."""
        self._file = _File(table, origin, file)
        if len(self._shapes) > MOST_SHAPES:
            self._shapes.clear()
        self._file.shapes = [self._shape(each) for each in extractors]
        if self._source.options.text_column or table.layout:
            return
        for shape in self._file.shapes:
            name = shape.extractor.text_name
            if (key := (name, *table.header)) not in self._texts:
                self._texts[key] = own_words.text_column(name, shape)
            self._texts[key].files.append(file)

    def columns(self) -> set[int]:
        """The numbers of the further columns of a flat table that `screen` will look at."""
        shapes = self._file.shapes if self._file.table.header else ()
        return {keys[0] for shape in shapes for keys in (*shape.accounts, *shape.stand_ins)}

    def screen(self, rows: Rows, extractor: Extractor) -> Posts:
        """Apply the rules that need no other rows, and give the columns to store."""
        posts = rows.others
        if extractor.roles.genre == "posts":
            shape = self._shape(extractor)
            self._leave_out_headers(rows, shape)
            is_html = self._file.is_html(rows.texts)
            self.quoted_lines += own_words.keep_own_words(
                rows, is_html, keeps_reposts(self._source)
            )
            reposts = own_words.keep_reposts(rows) if keeps_reposts(self._source) else []
            if any(reposts):
                posts["is_repost"] = reposts
            if extractor.roles.time:
                self._shows_times_of_day = self._shows_times_of_day or any(
                    map(repeats.is_after_midnight, set(rows.times))
                )
                posts["has_clock"] = repeats.have_clocks(rows.times)
            if extractor.roles.post_id:
                posts["key"] = repeats.post_keys(rows, extractor, reposts)
            for keys, account in shape.accounts.items():
                column = self._accounts.setdefault(account, f"account{len(self._accounts)}")
                posts[column] = rows.cells([[keys]])
            if not all(map(NO_VALUE.isdisjoint, rows.authors)):
                posts["stand_in"] = identity.who_else(rows, shape, shape.stand_ins)
        elif keeps_reposts(self._source):
            own_words.keep_reposts(rows)
        for n in compress(count(), rows.reasons):
            rows.texts[n] = ""
        for name, ids in zip(IDS, rows.authors, strict=False):
            posts[name] = [id_ or NOBODY for id_ in ids]
        roles = {"left_out": rows.reasons, "text": rows.texts, "time": rows.times}
        return {"line": list(rows.lines), **roles, **posts}

    def _shape(self, extractor: Extractor) -> _Shape:
        if id(extractor) not in self._shapes:
            self._shapes[id(extractor)] = _Shape(extractor, self._file.origin)
        return self._shapes[id(extractor)]

    def _leave_out_headers(self, rows: Rows, shape: _Shape) -> None:
        """Find a file's further headers, and leave them out wherever joined files repeat them."""
        file = self._file
        if file.headers is None and rows.texts:
            file.headers = set()
            if not is_time(rows.times[0]):  # this spares each of many files the search
                first = shape.extractor.sample(file.table, file.origin, _TYPED_ROWS)
                number = _headers(first, shape)
                file.headers = set(zip(rows.authors[0][:number], rows.texts, strict=False))
        if file.headers:
            for n, cells in enumerate(zip(rows.authors[0], rows.texts, strict=True)):
                if cells in file.headers:
                    rows.reasons[n] = layouts.HEADERS

    def settle(
        self,
        db: "DuckDBPyConnection",
        columns: Collection[str],
        readings: Collection[Sequence[ColumnsUsed]],
        place: Callable[[int, int], str],
        are_queries: bool,
    ) -> tuple[int, str]:
        """Apply the rules that need all of `stored`, which has these optional columns.

        `readings` has each way in which a file was read, with an item for each candidate for the
        author. Returns the candidate that was chosen, and why the dates cannot be trusted, if so.
        """
        self._shapes.clear()
        path, options = self._source.path, self._source.options
        nobody = listed(sorted(NO_ONE - {options.author_id, *options.literal}))
        ids = [name for name in IDS if name == "id" or name in columns]
        # A file with fewer candidates has NULL for the later ones, and falls back on its last.
        candidates = [f"coalesce({', '.join(ids[number::-1])})" for number in range(len(ids))]
        chosen = (
            identity.choose_author(path, db, candidates, nobody, readings) if len(ids) > 1 else 0
        )
        if chosen:
            db.execute(f"UPDATE stored SET id = {candidates[chosen]}")
        db.execute(
            f"""UPDATE stored SET left_out = {quote(layouts.UNUSABLE)}
            WHERE id IN (SELECT unnest({nobody})) AND {OWN}"""
        )
        author = next(iter(readings))[chosen].author if readings else ""
        if "stand_in" in columns:
            identity.check_lost_people(db, author, place)
        doubt = times.read_the_rest(db, options.time_format, are_queries, place)
        repeats.mark_repeats(db, "key" in columns, self._shows_times_of_day)
        identity.check_namesakes(path, db, author, self._accounts)
        for column in self._texts.values():
            own_words.check_texts(path, db, column, are_queries)
        return chosen, doubt


def _headers(rows: Rows, shape: _Shape) -> int:
    """How many of a table's first rows are further headers, as a survey's questions are.

    Such a row has words in most of the columns that otherwise hold dates or numbers.
    """
    extractor = shape.extractor
    with_roles = (*extractor.authors, *extractor.roles.time, *extractor.roles.post_id)
    fields = [*(keys for each in with_roles for keys in each), *shape.spare][:_TYPED_COLUMNS]
    columns = {extractor.table.last_name(keys): rows.cells([[keys]]) for keys in fields}
    typed = {name: cells for name, cells in columns.items() if _is_typed(cells)}
    most = max(0, min(_MOST_HEADERS, len(rows.texts) - 1))
    for number in range(most):
        labels = {name: cells[number] for name, cells in typed.items() if _is_label(cells, number)}
        values = sum(_is_value(cells[number]) for cells in typed.values())
        if len(labels) <= values:
            return number
        if len(labels) == 1 and _is_a_post_with_a_slip(rows, number, *labels.popitem()):
            return number
    return most


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_time(cell)


def _is_typed(cells: Sequence[str]) -> bool:
    """Whether a column holds dates or numbers below its first rows, and is no row number."""
    if cells[:3] in (["0", "1", "2"], ["1", "2", "3"]):
        return False
    first = next((n for n, cell in enumerate(cells[: _MOST_HEADERS + 1]) if _is_value(cell)), None)
    if first is None:
        return False
    filled = [cell for cell in cells if not (_is_missing(cell) or cell in cells[:first])]
    return sum(map(_is_value, filled)) >= NEARLY_ALL * len(filled)


def _is_label(cells: Sequence[str], number: int) -> bool:
    """Whether a cell stands above all of its column's values, and is words. `25 years` is not."""
    cell = cells[number]
    is_above = not any(map(_is_value, cells[: number + 1]))
    return is_above and not _is_missing(cell) and not re.fullmatch(r"\W*\d[^=?(]*", cell)


def _is_missing(cell: str) -> bool:
    return cell in NO_ONE or cell.lower() in ("na", "none") or is_blank(cell)


def _is_a_post_with_a_slip(rows: Rows, number: int, column: str, cell: str) -> bool:
    """Whether a row with words in one column of values is otherwise like the rows below it."""

    def form(id_: str) -> tuple[bool, bool]:
        return " " in id_, any(map(str.isdigit, id_))

    author, *others = rows.authors[0][number:]
    if plain_name(column) in plain_name(cell) or cell.endswith("?"):
        return False
    if author in others and len(set(others)) > 1:
        return True
    text, *texts = rows.texts[number:]
    is_a_title = not (is_prose(text) or text.islower()) and mostly(is_prose, texts)
    return not (is_a_title or text == author) and form(author) in map(form, others)
