"""Who wrote a row: the choice among columns of authors, so that nobody is merged or lost."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

from pan_profiler.corpus.base import ColumnsUsed
from pan_profiler.corpus.tables import layouts
from pan_profiler.corpus.tables.database import listed, quote
from pan_profiler.corpus.tables.field_names import PERSON_WORDS
from pan_profiler.corpus.tables.rows import Rows
from pan_profiler.corpus.tables.shapes import (
    NEARLY_ALL,
    NO_VALUE,
    OWN,
    Shape,
    grouped,
    quoted_start,
)
from pan_profiler.corpus.tables.table import (
    EXCEL_DIGITS,
    ROUNDED_ID,
    Keys,
    is_time,
    mostly,
    plain_name,
)
from pan_profiler.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The patterns from here to `_NAMES_SOMETHING` are for columns' names, as `plain_name` spells them.
_ID_NAME = re.compile(r"(?!client|visitor).*(id|idstr|url|pk)")  # a person may have several devices
_DISPLAY_NAME = "authorname"
_ID = "(u?u?id|idstr|guid|pk|did|key|hash|number|ur[li]|link)"
_JOINED = "(joined|join|registered|registration|signup|signedup|since)"
_WHEN = "(at|on|date|time|timestamp|utc|year)*"
_CREATED = f"(created|creation|{_JOINED}){_WHEN}"
_HOME = "(home(page|site|server|instance)?|instance|server|host|domain)"
_OWN_ACCOUNT = re.compile(
    rf"(?!owner|from|customer)({PERSON_WORDS})+(channel)?({_ID}|{_CREATED}|{_HOME}|site|fullname)"
    rf"|(date)?{_JOINED}{_WHEN}|createdaccount|did|acct|home(server|instance|site)"
)
"""Surely of the author's account, such as `member_id`, `user_created` or `joined`."""
_PERHAPS_OWN_ACCOUNT = re.compile(
    rf".*({PERSON_WORDS})(attributes|meta|info|data)?({_ID}|{_CREATED}|{_HOME})"
)
"""Of someone's account, such as `post_author_id`. It may be the author's."""
_PERHAPS_OWN_ID = re.compile("(facebook|instagram|tiktok|youtube|steam|page|channel|uu|gu)(id|url)")
_PERHAPS_OWN_TIME = re.compile(_CREATED)
_SITE = re.compile("(home|instance|server|host|site)(name|url)?|domain")
_SOMEONE_ELSE = re.compile(
    "^(touser|toid|thread|original|source|op(author|user))|reply|parent|quot|retweet|repost"
    "|forward|mention|target|recipient|receiver|editor|moderator|deleted"
)
"""Of a person whom the post answers, quotes or names."""
_NAMES_A_PERSON = re.compile(
    rf".*({PERSON_WORDS}|screen|display|nick|full)(attributes|meta|info|data|channel)?"
    rf"({_ID}|name|handle|login|email|ref|code|no)?"
    r"|(real)?name|handle|login|alias|pseudonym|email|page(id|name)|channelid"
)
_NAMES_SOMETHING = re.compile(rf".*({_ID}|name|handle)")

_HOST = re.compile(r"(https?://)?(?!self\.)[\w-]+(\.[\w-]+)*\.[a-z]{2,}/?")
"""A site's name. Reddit writes `self.gardening` for a post that links to none."""
_CODE = re.compile(r"\d{6,}|(?=\S*\d)(?=\S*[^\W\d])\S{4,}")
"""A value that looks like an id: a long number, or digits mixed with letters."""
_DATE_LENGTH = len("2026-03-01")


@dataclass(frozen=True)
class AccountColumn:
    """A column that seems to hold an account's id, its time of creation or its home site."""

    name: str
    is_certain: bool
    """If not, it may be a post's, so it counts only if it mostly stays the same within a name."""


def account_columns(shape: Shape) -> dict[Keys, AccountColumn]:
    """The columns that would show that two accounts share a name. With ids, there is no need."""
    accounts = {}
    for keys, name in shape.spare.items():
        if _OWN_ACCOUNT.fullmatch(name):
            accounts[keys] = AccountColumn(shape.name_of(keys), is_certain=True)
        elif shape.extractor.roles.layout.name or _SOMEONE_ELSE.search(name):
            continue  # a known layout has no further column of the author's
        elif _may_be_the_accounts(shape, keys, name):
            # A `domain` is often that of a link in the post.
            is_certain = bool(_SITE.fullmatch(name)) and name != "domain"
            accounts[keys] = AccountColumn(shape.name_of(keys), is_certain)
    return {} if not accounts or _has_sound_ids(shape) else accounts


def _may_be_the_accounts(shape: Shape, keys: Keys, name: str) -> bool:
    """Whether the sample allows that a column with a vague name describes the author's account."""
    if _SITE.fullmatch(name):
        return mostly(_HOST.fullmatch, shape.extractor.table.values(keys))
    if _PERHAPS_OWN_ID.fullmatch(name):  # unless people share it, as they do a chat's channel
        authors_of = grouped(shape.sample.cells([[keys]]), shape.sample.authors[0])
        return all(len(authors) == 1 for cell, authors in authors_of.items() if cell)
    if _PERHAPS_OWN_TIME.fullmatch(name):  # unless it is the post's own day again
        pairs = zip(shape.sample.cells([[keys]]), shape.sample.times, strict=True)
        return not any(cell and cell[:_DATE_LENGTH] == time[:_DATE_LENGTH] for cell, time in pairs)
    return bool(_PERHAPS_OWN_ACCOUNT.fullmatch(name))


def _has_sound_ids(shape: Shape) -> bool:
    """Whether a candidate for the author is an id, and neither blank nor rounded in the sample."""
    sample = shape.sample
    return any(
        _ID_NAME.fullmatch(plain_name(shape.name_of(fields[0])))
        and NO_VALUE.isdisjoint(compress(ids, sample.texts))
        and not any(map(ROUNDED_ID.fullmatch, ids))
        for fields, ids in zip(shape.extractor.authors, sample.authors, strict=True)
    )


def stand_ins(shape: Shape) -> list[Keys]:
    """The columns that could be the author's, ids first: they have one value for each author.

    A column that is named for a person needs only not to contradict that. Any other must show it,
    on an author with several rows, and must be named for an id or hold codes.
    """
    sample = shape.sample
    has_author = [author not in NO_VALUE for author in sample.authors[0]]
    found = []
    for keys, name in shape.spare.items():
        if _SOMEONE_ELSE.search(name) or name.startswith(("is", "has")):
            continue
        first = shape.extractor.table.values(keys, 3)
        names_a_person = _NAMES_A_PERSON.fullmatch(name)
        are_codes = mostly(_CODE.fullmatch, first) and not mostly(is_time, first)
        if not (names_a_person or are_codes or _NAMES_SOMETHING.fullmatch(name)):
            continue
        rows = compress(zip(sample.authors[0], sample.cells([[keys]]), strict=True), has_author)
        pairs = [(author, cell) for author, cell in rows if cell not in NO_VALUE]
        authors, cells = {author for author, _ in pairs}, {cell for _, cell in pairs}
        is_one_each = min(len(authors), len(cells)) >= NEARLY_ALL * len(set(pairs))
        if is_one_each and (names_a_person or len(pairs) > len(authors)):
            found.append(keys)
    return sorted(found, key=lambda keys: not _ID_NAME.fullmatch(shape.spare[keys]))


def who_else(rows: Rows, shape: Shape, others: Sequence[Keys]) -> list[str]:
    """For each post that lacks a candidate for its author, what another column has. Else ""."""
    names = [shape.name_of(fields[0]) for fields in shape.extractor.authors]
    columns = dict(zip(names, rows.authors, strict=False))
    columns |= {shape.name_of(keys): rows.cells([[keys]]) for keys in others}
    found = [""] * len(rows.texts)
    for n, ids in enumerate(zip(*rows.authors, strict=True)):
        if rows.texts[n] and not rows.reasons[n] and not NO_VALUE.isdisjoint(ids):
            for name, cells in columns.items():
                if cells[n] not in NO_VALUE and not ROUNDED_ID.fullmatch(cells[n]):
                    found[n] = f"{name!r} is {quoted_start(cells[n])} there"
                    break
    return found


def choose_author(
    path: Path,
    db: "DuckDBPyConnection",
    candidates: Sequence[str],
    nobody: str,
    readings: Collection[Sequence[ColumnsUsed]],
) -> int:
    """The most complete candidate that is not rounded, unless people share its names."""
    cells = ", ".join(
        f"CASE WHEN NOT list_contains({nobody}, {sql}) THEN {sql} END AS id{number}"
        for number, sql in enumerate(candidates)
    )
    db.execute(
        f"""CREATE TABLE ids AS
        SELECT {cells}, count(*) AS n FROM stored WHERE {OWN} GROUP BY ALL"""
    )
    numbers = range(len(candidates))
    names = [{plain_name(each[number].author) for each in readings} for number in numbers]
    is_id = [all(map(_ID_NAME.fullmatch, spellings)) for spellings in names]
    in_every_file = [number for number in numbers if len(names[number]) == 1]
    filled = {}
    for number in in_every_file or numbers:
        ((rows,),) = db.execute(f"SELECT sum(n) FROM ids WHERE id{number} NOTNULL").fetchall()
        if rows and not rounded_id(db, f"(SELECT DISTINCT id{number} AS id FROM ids)"):
            filled[number] = rows
    chosen = max(filled, key=filled.__getitem__, default=0)
    if is_id[chosen]:  # handles change, so two handles for one id are no sign of two people
        return chosen

    def with_several(first: int, second: int, condition: str = "true") -> str | None:
        found = db.execute(
            f"""SELECT id{first} FROM ids WHERE id{first} NOTNULL AND {condition}
            GROUP BY ALL HAVING count(DISTINCT id{second}) > 1 ORDER BY ALL LIMIT 1"""
        ).fetchone()
        return found[0] if found else None

    shown = max(readings, key=lambda each: len(set(each)))
    for other in filled:
        if names[other] == {_DISPLAY_NAME}:
            continue
        is_complete = filled[other] >= filled[chosen]
        first, second = chosen, other
        value = with_several(chosen, other, rf"NOT regexp_full_match(id{chosen}, '\d+')")
        if value and is_id[other] and is_complete:
            return other
        if not value and is_id[other] and not is_complete:  # someone may have changed names
            first, second, value = other, chosen, with_several(other, chosen)
        if value:
            raise InputError(
                f"{path}: the authors may be in {shown[first].author!r} or in "
                f"{shown[second].author!r}, and {value!r} in the first goes with several "
                "values in the second. Name their column with --user-column."
            )
    return chosen


def check_lost_people(
    db: "DuckDBPyConnection", author: str, place: Callable[[int, int], str]
) -> None:
    """Refuse to drop rows that have a text and no author, if another column says who wrote."""
    lost = db.execute(
        f"""SELECT file, line, stand_in, count(*) OVER () FROM stored
        WHERE left_out = {quote(layouts.UNUSABLE)} AND stand_in NOTNULL
        ORDER BY file, line LIMIT 1"""
    ).fetchone()
    if lost:
        file, line, stand_in, rows = lost
        raise InputError(
            f"{place(file, line)}, has a text and no author in {author!r}, but {stand_in}, "
            f"which may be the author. Such rows would be lost: {rows:,} in all. Give that "
            f"column with --user-column, or give {author!r} to leave those rows out."
        )


def check_namesakes(
    path: Path, db: "DuckDBPyConnection", author: str, accounts: Mapping[AccountColumn, str]
) -> None:
    """Refuse a column of names in which one name belongs to several accounts.

    `accounts` gives each of its columns' names in `stored`.
    """
    if _ID_NAME.fullmatch(plain_name(author)):
        return
    for account, column in accounts.items():
        ((shared, recurring, changes, repeats, example),) = db.execute(
            f"""SELECT count(*) FILTER (first <> last), count(*), sum(kinds - 1),
                sum(posts - kinds), min((id, first, last)) FILTER (first <> last)
            FROM (SELECT id, min(value) AS first, max(value) AS last, count(*) AS kinds,
                    sum(n) AS posts
                FROM (SELECT id, {column} AS value, count(*) AS n FROM stored WHERE {OWN}
                    GROUP BY ALL)
                WHERE NOT (list_contains({listed(sorted(NO_VALUE))}, value)
                    OR regexp_full_match(value, {quote(ROUNDED_ID.pattern)})
                    OR regexp_full_match(id, '\\d+'))
                GROUP BY id HAVING posts > 1)"""
        ).fetchall()
        if not shared:
            continue
        if account.is_certain or (shared <= max(1, recurring / 2) and changes <= repeats):
            name, first, last = example
            raise InputError(
                f"{path}: several accounts seem to share the name {name!r} in "
                f"{author!r}, since {account.name!r} is both {first!r} and {last!r} for it. "
                "They would be read as one person. Give a column that tells the accounts apart "
                f"with --user-column, or give {author!r} if each name is one person."
            )


def rounded_id(db: "DuckDBPyConnection", ids: str) -> str | None:
    """One of the ids in a table's column `id` that has been rounded, if any has.

    Excel may also write zeros for the digits that it has lost. A few zeros may be chance.
    """
    is_long = f"regexp_full_match(id, '\\d{{{EXCEL_DIGITS + 2},}}')"
    ((with_exponent, with_zeros, are_all_zeros, zeros),) = db.execute(
        f"""SELECT min(id) FILTER (regexp_full_match(id, {quote(ROUNDED_ID.pattern)})),
            min(id) FILTER ({is_long}),
            bool_and(trim(id[{EXCEL_DIGITS + 1}:], '0') = '') FILTER ({is_long}),
            sum(strlen(id) - {EXCEL_DIGITS}) FILTER ({is_long}) FROM {ids}"""
    ).fetchall()
    return with_exponent or (with_zeros if are_all_zeros and zeros > 2 else None)
