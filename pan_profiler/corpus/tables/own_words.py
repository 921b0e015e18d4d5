"""Keep only an author's own words, and refuse a column of texts that others wrote."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from pathlib import Path
from typing import TYPE_CHECKING

from pan_profiler.corpus import markup
from pan_profiler.corpus.tables import field_names, layouts
from pan_profiler.corpus.tables.field_names import PERSON_WORDS
from pan_profiler.corpus.tables.rows import Rows
from pan_profiler.corpus.tables.shapes import NEARLY_ALL, NO_VALUE, Shape, grouped, quoted_start
from pan_profiler.corpus.tables.table import is_prose, mostly, plain_name
from pan_profiler.data import RETWEET_PREFIX
from pan_profiler.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_NO_POST = re.compile(
    rf"({PERSON_WORDS}|page|channel).*desc|(bio|biography|about|aboutme|name)$|signature|location"
    "|address|^(parent|quot|inreply|replyto|click|result)"
)
"""The plain name of a column that describes the author, or what they answered or clicked on."""

_DELETED = re.compile(layouts.DELETED, re.IGNORECASE)
_FEWEST_REPEATS, _FEWEST_REPEATED_CHARACTERS = 5, 20
"""A few people may well give one answer. Only more than this counts against a column."""
_DRAWN_POSTS = 2_000


@dataclass(frozen=True)
class _Rival:
    """A column that holds more varied prose than the one that was taken for the texts."""

    name: str
    example: str
    is_decisive: bool
    """The texts' name, such as `keywords`, is too vague to stand against it."""


@dataclass
class TextColumn:
    """A column of texts that was found by its name."""

    name: str
    example: str
    rival: _Rival | None
    files: list[int] = field(default_factory=list)


def keep_own_words(rows: Rows, is_html: bool, keeps_reposts: bool) -> int:
    """Take HTML and quotes out of the texts, and then leave out reposts and deleted texts.

    Returns the number of quotes that were taken out of posts that are read.
    """
    texts, reasons, quotes = rows.texts, rows.reasons, rows.quotes
    wanted = ("", layouts.RETWEETS) if keeps_reposts else ("",)
    for n, text in enumerate(texts):
        if reasons[n] not in wanted:
            continue
        if is_html:
            text, found = markup.from_html(text)
            text = texts[n] = text.strip()
            quotes[n] += found
        if markup.may_quote(text):
            text, found = markup.without_quotes(text)
            text = texts[n] = text.strip()
            quotes[n] += found
        if not text:
            reasons[n] = layouts.QUOTED if quotes[n] else reasons[n]
        elif text.startswith(RETWEET_PREFIX):
            reasons[n] = layouts.RETWEETS
            quotes[n] = quotes[n] if keeps_reposts else 0
        elif text[0] == "[" and _DELETED.match(text):
            reasons[n] = layouts.DELETED_TEXTS
    return sum(quotes)


def keep_reposts(rows: Rows) -> list[bool]:
    """Take the reposts back in, and say which rows they are."""
    reposts = [reason == layouts.RETWEETS for reason in rows.reasons]
    for n in compress(count(), reposts):
        rows.reasons[n] = ""
    return reposts


def text_column(name: str, shape: Shape) -> TextColumn:
    """What the sample shows of a column of texts, reposts aside."""
    sample = shape.sample
    own = [
        bool(text) and not (reason or text.startswith(RETWEET_PREFIX))
        for text, reason in zip(sample.texts, sample.reasons, strict=True)
    ]
    texts = Counter(compress(sample.texts, own))
    example = max(texts, key=texts.__getitem__, default="")
    return TextColumn(name, example, _rival(name, shape, own))


def _rival(text_name: str, shape: Shape, own: Sequence[bool]) -> _Rival | None:
    """The most varied column of prose that may be the authors' own, if the texts vary less.

    Prose that the authors share is no rival. Nor is prose that stays the same for an author whose
    texts differ, as a biography does.
    """
    sample = shape.sample
    authors, texts = (list(compress(cells, own)) for cells in (sample.authors[0], sample.texts))
    texts_of = grouped(authors, texts)
    # A sample of a large table may show no repeat at all, so the whole table will have to tell.
    most_varied = len(set(texts)) - 1 if len(set(texts)) == len(texts) else len(set(texts))
    rival = None
    for keys, name in shape.spare.items():
        if _NO_POST.search(name):
            continue
        cells = list(compress(sample.cells([[keys]]), own))
        filled = [cell for cell in cells if cell not in NO_VALUE]
        if len(set(filled)) <= most_varied or not mostly(is_prose, filled):
            continue
        authors_of, cells_of = grouped(cells, authors), grouped(authors, cells)
        is_shared = 2 * sum(len(authors_of[cell]) > 1 for cell in filled) > len(filled)
        varies = [len(cells_of[author]) > 1 for author in texts_of if len(texts_of[author]) > 1]
        if not is_shared and 2 * sum(varies) >= len(varies):
            most_varied = len(set(filled))
            is_vague = plain_name(text_name.rpartition(".")[2]) in field_names.VAGUE_QUERY_NAMES
            rival = _Rival(shape.name_of(keys), next(filter(is_prose, filled)), is_vague)
    return rival


def check_texts(
    path: Path, db: "DuckDBPyConnection", column: TextColumn, are_queries: bool
) -> None:
    """Refuse a column of texts that its authors have evidently not written."""
    rival = column.rival
    if are_queries and not rival:
        return
    posts = f"""(SELECT id, text, position FROM rows WHERE left_out IS NULL
        AND is_repost IS NOT TRUE AND file IN (SELECT unnest({column.files})))"""
    ((total,),) = db.execute(f"SELECT count(*) FROM {posts}").fetchall()
    db.execute(
        f"""CREATE OR REPLACE TABLE drawn AS
        SELECT text, count(*) AS n, count(DISTINCT id) AS authors FROM {posts}
        WHERE hash(position) % {1 + total // _DRAWN_POSTS} = 0 GROUP BY text"""
    )
    ((drawn, commonest, its_authors),) = db.execute(
        "SELECT sum(n), max(n), arg_max(authors, n) FROM drawn"
    ).fetchall()
    if not drawn:
        return
    fault = ""
    if commonest >= NEARLY_ALL * drawn and commonest > 1:
        characters = commonest * len(column.example)
        is_ample = commonest >= _FEWEST_REPEATS and characters >= _FEWEST_REPEATED_CHARACTERS
        if rival or (is_ample and its_authors > 1):  # one author may be a bot
            fault = "says the same in nearly every row"
    if rival and not fault:
        ((shared,),) = db.execute(
            f"""SELECT coalesce(sum(n), 0) FROM drawn WHERE text IN (
                SELECT text FROM {posts} SEMI JOIN drawn USING (text)
                GROUP BY text HAVING min(id) <> max(id))"""
        ).fetchall()
        if 2 * shared > drawn:
            fault = "mostly holds texts that several authors share"
        elif rival.is_decisive:
            fault = "may hold the search that found the posts"
    if not fault:
        return
    seen = f"{path}: {column.name!r} {fault}, such as {quoted_start(column.example)}"
    option = "--query-column" if are_queries else "--text-column"
    if rival:
        raise InputError(
            f"{seen}, while {rival.name!r} holds more varied prose, such as "
            f"{quoted_start(rival.example)}. Name that column with --text-column. If the authors "
            f"did write {column.name!r}, name it with {option} instead."
        )
    raise InputError(
        f"{seen}, so it hardly holds the authors' own words. Name the column that does with "
        "--text-column, even if it is this one."
    )
