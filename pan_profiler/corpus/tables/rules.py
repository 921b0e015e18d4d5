"""The rules that every table passes, after its roles are proposed and before its authors are made.

A column's name proposes a role, and its values must bear that out. They never choose a role: they
confirm it, or the command stops and says what it saw. `Rules.screen` works on each batch of rows as
it is read, and `Rules.settle` on all of them at the end.

| Fault | Prevented by |
|---|---|
| Further header rows become authors | `_headers` |
| Markup and quotes count as the author's words | `_keep_own_words` |
| The text is not the author's | `_rival`, `Rules._check_texts` |
| Two people are one | `_account_columns`, `Rules._choose_author`, `Rules._check_namesakes` |
| People are dropped | `_stand_ins`, `Rules._check_lost_people` |
| A post is dropped as a repeat | `_keys` |
| A post counts many times | `_have_clocks`, `_mark_repeats` |
| A refusal hides the remedy | `recognition.field_listing` |

A column that the user has named is taken as named. Queries share only the choice of their author.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count
from typing import TYPE_CHECKING

from pan_profiler.cells import MISSING, NA, is_blank
from pan_profiler.corpus import markup
from pan_profiler.corpus.base import ColumnsUsed, Source
from pan_profiler.corpus.tables import layouts, recognition, times
from pan_profiler.corpus.tables.database import listed, quote
from pan_profiler.corpus.tables.recognition import PERSON_WORDS, Scope
from pan_profiler.corpus.tables.rows import (
    IDS,
    NOBODY,
    Extractor,
    Origin,
    Posts,
    Rows,
    keeps_reposts,
)
from pan_profiler.corpus.tables.table import (
    EXCEL_DIGITS,
    OBJECT,
    ROUNDED_ID,
    Keys,
    Table,
    is_number,
    is_prose,
    is_time,
    may_be_rounded,
    mostly,
    plain_name,
)
from pan_profiler.data import RETWEET_PREFIX
from pan_profiler.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

OWN = f"(left_out IS NULL OR left_out = {quote(layouts.EMPTY)})"
"""SQL for the rows that make an author. Someone with only empty rows is one, and someone with only
retweets is not."""

MOST_SHAPES = 64
"""How to read a table is remembered for this many shapes of table, each with its sample."""

_HIDDEN = """redacted anonymous anonymized anonymised hidden masked unknown undefined guest deleted
    removed xxx xxxx xxxxx *** **** *****"""
ANONYMOUS = frozenset(
    brackets.format(case(word))
    for word in (*_HIDDEN.split(), "deleted user", "deleted account", "redacted user")
    for case in (str.lower, str.upper, str.title)
    for brackets in ("{}", "[{}]", "<{}>", "({})")
)
"""What tools write where they hide an author, and so may stand for many people."""
_NO_ONE = MISSING | ANONYMOUS | {OBJECT, "None", "NONE", "-", "?", "-99", "-999"}
"""An author's cell that names nobody."""
_NO_VALUE = _NO_ONE | {NA, "0", "-1"}
"""A cell of any other id that is no evidence."""

# The patterns from here to `_NO_POST` are for columns' names, as `plain_name` spells them.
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
_NO_POST = re.compile(
    rf"({PERSON_WORDS}|page|channel).*desc|(bio|biography|about|aboutme|name)$|signature|location"
    "|address|^(parent|quot|inreply|replyto|click|result)"
)
"""Prose that describes the author, or that the author answered or clicked on."""

_DELETED = re.compile(layouts.DELETED, re.IGNORECASE)
_HOST = re.compile(r"(https?://)?(?!self\.)[\w-]+(\.[\w-]+)*\.[a-z]{2,}/?")
"""A site's name. Reddit writes `self.gardening` for a post that links to none."""
_CODE = re.compile(r"\d{6,}|(?=\S*\d)(?=\S*[^\W\d])\S{4,}")
"""A value that looks like an id: a long number, or digits mixed with letters."""
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[aApP][mM])?")
_NUMBER_WITH_CLOCK = re.compile(
    r"(19|20)\d{6}T?(?P<clock>\d{4,6})|(?P<seconds>\d{9,10})|\d{5}[.,](?P<fraction>\d+)"
)
"""A date and a clock in digits, a count of seconds or finer units, or a spreadsheet's days."""
_MIDNIGHT = re.compile(r"0?0:00(:00)?|12:00(:00)? ?[aA][mM]")

_MOST_HEADERS, _TYPED_ROWS, _TYPED_COLUMNS = 5, 50, 200
_NEARLY_ALL = 0.9
_FEWEST_REPEATS, _FEWEST_REPEATED_CHARACTERS = 5, 20
"""A few people may well give one answer. Only more than this counts against a column."""
_DRAWN_POSTS = 2_000
_LONG_ID = 10
"""An id of this many characters is no place in a thread, and no code for a status."""
_SECONDS_A_DAY, _DATE_LENGTH = 86_400, len("2026-03-01")
_SHOWN_CHARACTERS = 50


@dataclass(frozen=True)
class _Rival:
    """A column that holds more varied prose than the one that was taken for the texts."""

    name: str
    example: str
    is_decisive: bool
    """The texts' name, such as `keywords`, is too vague to stand against it."""


@dataclass
class _TextColumn:
    """A column of texts that was found by its name."""

    name: str
    example: str
    rival: _Rival | None
    files: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class _AccountColumn:
    """A column that seems to hold an account's id, its time of creation or its home site."""

    name: str
    is_certain: bool
    """If not, it may be a post's, so it counts only if it mostly stays the same within a name."""


class _Shape:
    """What the sample shows of the tables that one extractor reads. It is found when needed."""

    def __init__(self, extractor: Extractor, origin: Origin) -> None:
        self.extractor, self._origin = extractor, origin

    @cached_property
    def sample(self) -> Rows:
        return self.extractor.sample(self.extractor.table, self._origin)

    @cached_property
    def spare(self) -> dict[Keys, str]:
        """The fields that have no role and one value for each post, with their plain names."""
        table, roles = self.extractor.table, self.extractor.roles
        scope = Scope(table, roles.root)
        taken = (*self.extractor.authors, *roles.text, *roles.time, *roles.post_id)
        used = {keys for each in taken for keys in each}
        prefix = f"{table.name_of(roles.root)}." if roles.root else ""
        return {
            keys: plain_name(name.removeprefix(prefix))
            for name, keys in table.fields.items()
            if name and keys not in used and scope.is_single(keys)
        }

    @cached_property
    def accounts(self) -> dict[Keys, _AccountColumn]:
        return _account_columns(self) if self._found_author else {}

    @cached_property
    def stand_ins(self) -> list[Keys]:
        return _stand_ins(self) if self._found_author else []

    def name_of(self, keys: Keys) -> str:
        return self.extractor.table.name_of(keys)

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
        self._texts: dict[object, _TextColumn] = {}
        self._accounts: dict[_AccountColumn, str] = {}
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
                self._texts[key] = _text_column(name, shape)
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
            self.quoted_lines += _keep_own_words(rows, is_html, keeps_reposts(self._source))
            reposts = _keep_reposts(rows) if keeps_reposts(self._source) else []
            if any(reposts):
                posts["is_repost"] = reposts
            if extractor.roles.time:
                self._shows_times_of_day = self._shows_times_of_day or any(
                    map(_is_after_midnight, set(rows.times))
                )
                posts["has_clock"] = _have_clocks(rows.times)
            if extractor.roles.post_id:
                posts["key"] = _keys(rows, extractor, reposts)
            for keys, account in shape.accounts.items():
                column = self._accounts.setdefault(account, f"account{len(self._accounts)}")
                posts[column] = rows.cells([[keys]])
            if not all(map(_NO_VALUE.isdisjoint, rows.authors)):
                posts["stand_in"] = _who_else(rows, shape)
        elif keeps_reposts(self._source):
            _keep_reposts(rows)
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
        options = self._source.options
        nobody = listed(sorted(_NO_ONE - {options.author_id, *options.literal}))
        ids = [name for name in IDS if name == "id" or name in columns]
        # A file with fewer candidates has NULL for the later ones, and falls back on its last.
        candidates = [f"coalesce({', '.join(ids[number::-1])})" for number in range(len(ids))]
        chosen = self._choose_author(db, candidates, nobody, readings) if len(ids) > 1 else 0
        if chosen:
            db.execute(f"UPDATE stored SET id = {candidates[chosen]}")
        db.execute(
            f"""UPDATE stored SET left_out = {quote(layouts.UNUSABLE)}
            WHERE id IN (SELECT unnest({nobody})) AND {OWN}"""
        )
        author = next(iter(readings))[chosen].author if readings else ""
        if "stand_in" in columns:
            self._check_lost_people(db, author, place)
        doubt = times.read_the_rest(db, options.time_format, are_queries, place)
        _mark_repeats(db, "key" in columns, self._shows_times_of_day)
        if not _ID_NAME.fullmatch(plain_name(author)):
            self._check_namesakes(db, author)
        for column in self._texts.values():
            self._check_texts(db, column, are_queries)
        return chosen, doubt

    def _choose_author(
        self,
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
                    f"{self._source.path}: the authors may be in {shown[first].author!r} or in "
                    f"{shown[second].author!r}, and {value!r} in the first goes with several "
                    "values in the second. Name their column with --user-column."
                )
        return chosen

    def _check_lost_people(
        self, db: "DuckDBPyConnection", author: str, place: Callable[[int, int], str]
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

    def _check_namesakes(self, db: "DuckDBPyConnection", author: str) -> None:
        """Refuse a column of names in which one name belongs to several accounts."""
        for account, column in self._accounts.items():
            ((shared, recurring, changes, repeats, example),) = db.execute(
                f"""SELECT count(*) FILTER (first <> last), count(*), sum(kinds - 1),
                    sum(posts - kinds), min((id, first, last)) FILTER (first <> last)
                FROM (SELECT id, min(value) AS first, max(value) AS last, count(*) AS kinds,
                        sum(n) AS posts
                    FROM (SELECT id, {column} AS value, count(*) AS n FROM stored WHERE {OWN}
                        GROUP BY ALL)
                    WHERE NOT (list_contains({listed(sorted(_NO_VALUE))}, value)
                        OR regexp_full_match(value, {quote(ROUNDED_ID.pattern)})
                        OR regexp_full_match(id, '\\d+'))
                    GROUP BY id HAVING posts > 1)"""
            ).fetchall()
            if not shared:
                continue
            if account.is_certain or (shared <= max(1, recurring / 2) and changes <= repeats):
                name, first, last = example
                raise InputError(
                    f"{self._source.path}: several accounts seem to share the name {name!r} in "
                    f"{author!r}, since {account.name!r} is both {first!r} and {last!r} for it. "
                    "They would be read as one person. Give a column that tells the accounts apart "
                    f"with --user-column, or give {author!r} if each name is one person."
                )

    def _check_texts(
        self, db: "DuckDBPyConnection", column: _TextColumn, are_queries: bool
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
        if commonest >= _NEARLY_ALL * drawn and commonest > 1:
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
        seen = f"{self._source.path}: {column.name!r} {fault}, such as {_shown(column.example)}"
        option = "--query-column" if are_queries else "--text-column"
        if rival:
            raise InputError(
                f"{seen}, while {rival.name!r} holds more varied prose, such as "
                f"{_shown(rival.example)}. Name that column with --text-column. If the authors "
                f"did write {column.name!r}, name it with {option} instead."
            )
        raise InputError(
            f"{seen}, so it hardly holds the authors' own words. Name the column that does with "
            "--text-column, even if it is this one."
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


def _shown(text: str) -> str:
    return repr(text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}...")


# Header rows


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
    return sum(map(_is_value, filled)) >= _NEARLY_ALL * len(filled)


def _is_label(cells: Sequence[str], number: int) -> bool:
    """Whether a cell stands above all of its column's values, and is words. `25 years` is not."""
    cell = cells[number]
    is_above = not any(map(_is_value, cells[: number + 1]))
    return is_above and not _is_missing(cell) and not re.fullmatch(r"\W*\d[^=?(]*", cell)


def _is_missing(cell: str) -> bool:
    return cell in _NO_ONE or cell.lower() in ("na", "none") or is_blank(cell)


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


# The author's own words


def _keep_own_words(rows: Rows, is_html: bool, keeps_reposts: bool) -> int:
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


def _keep_reposts(rows: Rows) -> list[bool]:
    """Take the reposts back in, and say which rows they are."""
    reposts = [reason == layouts.RETWEETS for reason in rows.reasons]
    for n in compress(count(), reposts):
        rows.reasons[n] = ""
    return reposts


def _text_column(name: str, shape: _Shape) -> _TextColumn:
    """What the sample shows of a column of texts, reposts aside."""
    sample = shape.sample
    own = [
        bool(text) and not (reason or text.startswith(RETWEET_PREFIX))
        for text, reason in zip(sample.texts, sample.reasons, strict=True)
    ]
    texts = Counter(compress(sample.texts, own))
    example = max(texts, key=texts.__getitem__, default="")
    return _TextColumn(name, example, _rival(name, shape, own))


def _rival(text_name: str, shape: _Shape, own: Sequence[bool]) -> _Rival | None:
    """The most varied column of prose that may be the authors' own, if the texts vary less.

    Prose that the authors share is no rival. Nor is prose that stays the same for an author whose
    texts differ, as a biography does.
    """
    sample = shape.sample
    authors, texts = (list(compress(cells, own)) for cells in (sample.authors[0], sample.texts))
    texts_of = _grouped(authors, texts)
    # A sample of a large table may show no repeat at all, so the whole table will have to tell.
    most_varied = len(set(texts)) - 1 if len(set(texts)) == len(texts) else len(set(texts))
    rival = None
    for keys, name in shape.spare.items():
        if _NO_POST.search(name):
            continue
        cells = list(compress(sample.cells([[keys]]), own))
        filled = [cell for cell in cells if cell not in _NO_VALUE]
        if len(set(filled)) <= most_varied or not mostly(is_prose, filled):
            continue
        authors_of, cells_of = _grouped(cells, authors), _grouped(authors, cells)
        is_shared = 2 * sum(len(authors_of[cell]) > 1 for cell in filled) > len(filled)
        varies = [len(cells_of[author]) > 1 for author in texts_of if len(texts_of[author]) > 1]
        if not is_shared and 2 * sum(varies) >= len(varies):
            most_varied = len(set(filled))
            is_vague = plain_name(text_name.rpartition(".")[2]) in recognition.VAGUE_QUERY_NAMES
            rival = _Rival(shape.name_of(keys), next(filter(is_prose, filled)), is_vague)
    return rival


def _grouped(keys: Iterable[str], values: Iterable[str]) -> dict[str, set[str]]:
    groups = defaultdict(set)
    for key, value in zip(keys, values, strict=True):
        groups[key].add(value)
    return groups


# Who the author is


def _account_columns(shape: _Shape) -> dict[Keys, _AccountColumn]:
    """The columns that would show that two accounts share a name. With ids, there is no need."""
    accounts = {}
    for keys, name in shape.spare.items():
        if _OWN_ACCOUNT.fullmatch(name):
            accounts[keys] = _AccountColumn(shape.name_of(keys), is_certain=True)
        elif shape.extractor.roles.layout.name or _SOMEONE_ELSE.search(name):
            continue  # a known layout has no further column of the author's
        elif _may_be_the_accounts(shape, keys, name):
            # A `domain` is often that of a link in the post.
            is_certain = bool(_SITE.fullmatch(name)) and name != "domain"
            accounts[keys] = _AccountColumn(shape.name_of(keys), is_certain)
    return {} if not accounts or _has_sound_ids(shape) else accounts


def _may_be_the_accounts(shape: _Shape, keys: Keys, name: str) -> bool:
    """Whether the sample allows that a column with a vague name describes the author's account."""
    if _SITE.fullmatch(name):
        return mostly(_HOST.fullmatch, shape.extractor.table.values(keys))
    if _PERHAPS_OWN_ID.fullmatch(name):  # unless people share it, as they do a chat's channel
        authors_of = _grouped(shape.sample.cells([[keys]]), shape.sample.authors[0])
        return all(len(authors) == 1 for cell, authors in authors_of.items() if cell)
    if _PERHAPS_OWN_TIME.fullmatch(name):  # unless it is the post's own day again
        pairs = zip(shape.sample.cells([[keys]]), shape.sample.times, strict=True)
        return not any(cell and cell[:_DATE_LENGTH] == time[:_DATE_LENGTH] for cell, time in pairs)
    return bool(_PERHAPS_OWN_ACCOUNT.fullmatch(name))


def _has_sound_ids(shape: _Shape) -> bool:
    """Whether a candidate for the author is an id, and neither blank nor rounded in the sample."""
    sample = shape.sample
    return any(
        _ID_NAME.fullmatch(plain_name(shape.name_of(fields[0])))
        and _NO_VALUE.isdisjoint(compress(ids, sample.texts))
        and not any(map(ROUNDED_ID.fullmatch, ids))
        for fields, ids in zip(shape.extractor.authors, sample.authors, strict=True)
    )


def _stand_ins(shape: _Shape) -> list[Keys]:
    """The columns that could be the author's, ids first: they have one value for each author.

    A column that is named for a person needs only not to contradict that. Any other must show it,
    on an author with several rows, and must be named for an id or hold codes.
    """
    sample = shape.sample
    has_author = [author not in _NO_VALUE for author in sample.authors[0]]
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
        pairs = [(author, cell) for author, cell in rows if cell not in _NO_VALUE]
        authors, cells = {author for author, _ in pairs}, {cell for _, cell in pairs}
        is_one_each = min(len(authors), len(cells)) >= _NEARLY_ALL * len(set(pairs))
        if is_one_each and (names_a_person or len(pairs) > len(authors)):
            found.append(keys)
    return sorted(found, key=lambda keys: not _ID_NAME.fullmatch(shape.spare[keys]))


def _who_else(rows: Rows, shape: _Shape) -> list[str]:
    """For each post that lacks a candidate for its author, what another column has. Else ""."""
    names = [shape.name_of(fields[0]) for fields in shape.extractor.authors]
    columns = dict(zip(names, rows.authors, strict=False))
    columns |= {shape.name_of(keys): rows.cells([[keys]]) for keys in shape.stand_ins}
    found = [""] * len(rows.texts)
    for n, ids in enumerate(zip(*rows.authors, strict=True)):
        if rows.texts[n] and not rows.reasons[n] and not _NO_VALUE.isdisjoint(ids):
            for name, cells in columns.items():
                if cells[n] not in _NO_VALUE and not ROUNDED_ID.fullmatch(cells[n]):
                    found[n] = f"{name!r} is {_shown(cells[n])} there"
                    break
    return found


# Repeats


def _keys(rows: Rows, extractor: Extractor, reposts: Sequence[bool]) -> list[int | None]:
    """A number for each row that has a post's id. An author's rows with one number are one post.

    An id that was found by its name may be a thread's, or a place in one, so it needs the same
    text. A layout's id needs only the same moment, since a post may have been edited or cut short.
    """
    roles = extractor.roles
    ids = rows.cells(roles.post_id)
    name = plain_name(extractor.table.last_name(roles.post_id[0][0]))
    is_known, names_post = bool(roles.layout.post_id), name in recognition.POST_ID_NAMES
    nothing = [""] * len(ids)
    is_short = min(map(len, ids), default=0) < _LONG_ID
    threads = rows.cells(roles.thread) if is_short else nothing
    clocks = rows.others.get("has_clock", nothing)
    keys: list[int | None] = []
    for id_, thread, time, has_clock, text, is_repost in zip(
        ids, threads, rows.times, clocks, rows.texts, reposts or nothing, strict=True
    ):
        if id_ in _NO_VALUE:
            keys.append(None)
        elif is_known and has_clock and not may_be_rounded(id_):
            keys.append(hash((id_, time, bool(is_repost))))
        elif len(id_) < _LONG_ID:
            keys.append(hash((id_, thread, time, text)))
        elif names_post and not may_be_rounded(id_):
            keys.append(hash((id_, text)))  # the time may be that of each download
        else:
            keys.append(hash((id_, time, text)))
    return keys


def _have_clocks(times: Sequence[str]) -> list[bool]:
    """Which times give more than a day."""
    return [":" in time or bool(_NUMBER_WITH_CLOCK.match(time)) for time in times]


def _is_after_midnight(time: str) -> bool:
    """Spreadsheets and data frames write a bare date as its midnight, so that is no time of day."""
    if clock := _CLOCK.search(time):
        return not _MIDNIGHT.fullmatch(clock[0])
    if not (number := _NUMBER_WITH_CLOCK.match(time)):
        return False
    if seconds := number["seconds"]:
        return int(seconds) % _SECONDS_A_DAY != 0
    return bool((number["clock"] or number["fraction"]).strip("0"))


def _mark_repeats(db: "DuckDBPyConnection", has_keys: bool, has_times_of_day: bool) -> None:
    """Leave out all but one of the rows of each post, and list them in the table `repeats`.

    Each is listed with the row that was kept, so that the post can count in every row's groups.
    """
    db.execute("CREATE TABLE repeats (position BIGINT, original BIGINT)")
    passes = []
    if has_keys:
        passes.append(("key", "key NOTNULL"))
    if has_times_of_day:
        # A time that could not be read is compared as it is written. A bare clock has no day.
        moment = "text, seconds, CASE WHEN seconds IS NULL THEN time END"
        is_timed = f"has_clock AND coalesce(seconds > {times.UNDATED / 2}, time NOTNULL)"
        passes.append((moment, is_timed))
    for same, applies in passes:
        posts = f"""(SELECT position, id, hash(id, {same}) AS post,
            coalesce(size, strlen(text)) AS size FROM rows WHERE left_out IS NULL AND {applies})"""
        # Of a post's copies, the longest is the one that was not cut short.
        db.execute(
            f"""CREATE OR REPLACE TABLE copies AS
            SELECT position, first_value(position) OVER (
                PARTITION BY id, post ORDER BY size DESC, position) AS original
            FROM {posts} WHERE post IN (SELECT post FROM {posts} GROUP BY post HAVING count(*) > 1)
            QUALIFY position <> original;
            UPDATE repeats SET original = copies.original FROM copies
            WHERE repeats.original = copies.position;
            INSERT INTO repeats FROM copies;
            UPDATE stored SET left_out = {quote(layouts.REPEATED)}
            WHERE rowid IN (SELECT position FROM copies)"""
        )
