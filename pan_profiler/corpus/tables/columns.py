"""Which column is the author, the text and the time: by their names, and then by their values."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.table import Field, Table, plain_name
from pan_profiler.data import Genre
from pan_profiler.errors import InputError

# Each list is in order of preference. Case and punctuation make no difference.
USER_NAMES = (
    "user", "userid", "anonid", "uid", "author", "authorid", "username", "visitorid", "clientid",
)  # fmt: skip
HANDLE_NAMES = (
    "useridstr", "screenname", "userscreenname", "authorusername", "authorhandle", "userhandle",
    "handle", "accountid", "account", "fromuserid", "fromuser", "twitteruserid", "twitterid",
    "authorname", "participantid", "participant", "respondentid", "reviewerid", "senderid",
)  # fmt: skip
AUTHOR_NAMES = (*USER_NAMES, *HANDLE_NAMES, "id", "name")
_QUERY_NAMES = (
    "query", "querytext", "querystring", "searchquery", "searchterm", "searchterms", "search",
    "keywords", "keyword", "q",
)  # fmt: skip
_CLEAR_POST_NAMES = ("fulltext", "text", "tweet", "tweettext", "texts", "posttext", "rawcontent")
# A log may have these beside its queries, for something else.
_POST_NAMES = (
    *_CLEAR_POST_NAMES, "body", "content", "message", "post", "comment", "commenttext",
    "reviewtext", "review", "tweets", "posts", "caption", "selftext", "status",
)  # fmt: skip
TEXT_NAMES = (*_QUERY_NAMES, *_POST_NAMES)
CLEAR_TEXT_NAMES = (*_QUERY_NAMES, *_CLEAR_POST_NAMES)
_TIME_NAMES = (
    "querytime", "timestamp", "datetime", "time", "searchtime", "eventtime", "createdat", "ts",
    "date",
)  # fmt: skip
_POST_TIME_NAMES = (
    *_TIME_NAMES, "createdutc", "tweetcreated", "tweetcreatedat", "createdtime", "createtime",
    "postedat", "publishedat", "published", "postdate", "created",
)  # fmt: skip
LANGUAGE_NAMES = ("lang", "language", "tweetlang", "tweetlanguage", "langs")
_ID_KEYS = ("id_str", "id", "user_id", "did", "uid", "username", "screen_name", "acct", "handle")

ROUNDED_ID = r"\d(\.\d+)?[eE]\+\d+|\d[.,]\d+[eE]\+?\d\d|\d{16,}\.0"
"""A long number that has been a float, and so may have lost its last digits."""
_ROUNDED = re.compile(ROUNDED_ID)
_EXCEL_ROUNDED = re.compile(r"\d{15}0{2,}")  # written in full, after Excel kept 15 digits
TIME = re.compile(r"\d{9,14}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|\d\d?:\d\d(:\d\d)?")
_DATED = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*|.{0,20}\d\d:\d\d.{0,20}|1\d{9}(\d{3})?")
_CLOCK = re.compile(r"\d\d?:\d\d.*")
_NUMBER = re.compile(r"(?i)[-+]?[\d.,]+(e[-+]?\d+)?|true|false")
_LIKE_AN_AUTHOR = re.compile(r"(?i)user|author|name|handle|account|who|owner|by$|from|member|er$")
_SHOWN_FIELDS, _SHOWN_CHARACTERS = 12, 25


class UnknownColumnsError(InputError):
    """A table was opened, but its author or its text was not found."""


def has_column(header: Sequence[str], option: str | None, names: Iterable[str]) -> bool:
    """Whether a header has the column that an option gives, or else one of `names`."""
    if option and option.isdecimal():
        return 0 < int(option) <= len(header)
    cells = set(map(plain_name, header))
    if option:  # it may be a path into a column of JSON
        return option in header or not cells.isdisjoint(
            {plain_name(option), plain_name(option.partition(".")[0])} - {""}
        )
    return not cells.isdisjoint(names)


def choose_text(table: Table, notes: list[str]) -> Field | None:
    """The column of texts. Tweets often come with the query that collected them."""
    query = table.first_of(_QUERY_NAMES)
    posts = [
        field
        for name in _POST_NAMES
        if (field := table.first_of([name]))
        and (name in _CLEAR_POST_NAMES or (field.values and not field.mostly(_NUMBER)))
    ]
    wordy = (field for field in posts if field.values and not field.mostly(_NUMBER))
    post = next(wordy, posts[0] if posts else None)
    if not (query and post):
        return query or post
    if plain_name(post.name) in _CLEAR_POST_NAMES:
        takes_post = query.distinct < post.distinct or query.distinct <= 1
    else:
        takes_post = query.distinct <= 1 < post.distinct
    taken, other = (post, query) if takes_post and post.values else (query, post)
    if other.distinct > 1:
        notes.append(
            f"The texts of {table.path} were taken from {taken.name!r}. If they are in "
            f"{other.name!r}, add --text-column {shlex.quote(other.name)}"
        )
    return taken


def genre_of(text: Field, options: ReadOptions) -> Genre:
    """What the column's name suggests, or else the option that named it."""
    name = plain_name(text.name.removeprefix(text.parent))
    if name in _QUERY_NAMES or re.search("quer(y|ies)|^search", name):
        return "queries"
    if name in _POST_NAMES or re.search("text|tweet|post|body|message|comment|content", name):
        return "posts"
    return options.default_genre


def choose_author(table: Table, text: Field, notes: list[str]) -> Field | None:
    """The column of authors. `id` is the last resort, since it is as often the post's."""
    scopes = scopes_of(text)
    named = _present(table, (*USER_NAMES, *HANDLE_NAMES), scopes, text)
    plain_id = next(iter(_present(table, ["id"], scopes[::-1], text)), None)
    name = next(iter(_present(table, ["name"], scopes, text)), None)
    others = [field for field in (plain_id, name) if field]
    if named:
        author = _most_telling(table, named, notes)
        is_handle = plain_name(author.name) in HANDLE_NAMES
        if is_handle and plain_id and _repeats(plain_id) and plain_id.distinct <= author.distinct:
            author = plain_id  # it is the account's, which outlasts a change of handle
    elif plain_id and name and not _repeats(plain_id) and _repeats(name):
        author = name
        notes.append(
            f"The authors of {table.path} were taken from {name.name!r}, which repeats. If each "
            f"row is another person, add --user-column {shlex.quote(plain_id.name)}"
        )
    elif others:
        author = others[0]
        if author is plain_id and author.distinct > 1 and not (_repeats(author) or text.lists):
            notes.append(
                f"No {author.name!r} repeats at the start of {table.path}, so each row is taken "
                "for another author. If it is the id of a post, name the authors' column with "
                "--user-column."
            )
    else:
        return None
    return author


def unrounded(table: Table, author: Field, text: Field, notes: list[str]) -> Field:
    """`author`, or a column of handles if a spreadsheet has rounded the ids."""
    if not (rounded := rounded_id(author)):
        return author
    names = (*USER_NAMES, *HANDLE_NAMES, "user.screen_name", "author.username")
    for other in _present(table, names, scopes_of(text), text):
        if not rounded_id(other) and len(other.values) >= len(author.values):
            notes.append(
                f"The ids in {author.name!r} of {table.path} were rounded, as to {rounded}, which "
                f"can merge people. So the authors were taken from {other.name!r}."
            )
            return other
    if not _ROUNDED.fullmatch(rounded):  # the others are looked for among all the authors
        notes.append(rounding_note(table.path, rounded))
    return author


def rounding_note(path: Path, example: str) -> str:
    """The warning for ids that were rounded, and are used all the same."""
    return (
        f"Ids in {path} were rounded, as to {example}, so several people may be merged in one. "
        "Export the ids as text, or name a column of handles with --user-column."
    )


def rounded_id(field: Field) -> str | None:
    """A value in the sample that shows that the column has been through floats."""
    long_ids = {value for value in field.values if len(value) > 16 and value.isdecimal()}
    if len(long_ids) > 1 and all(map(_EXCEL_ROUNDED.fullmatch, long_ids)):
        return min(long_ids)
    return next(filter(_ROUNDED.fullmatch, field.values), None)


def scalar_id(table: Table, field: Field) -> Field | None:
    """The field itself, or the id in it if it is an object."""
    return table.first_of(_ID_KEYS, field.name) if field.is_object else field


def choose_times(table: Table, text: Field, genre: Genre, given: Field | None) -> list[Field]:
    """The column of times, or those of dates and of clocks."""
    names = _TIME_NAMES if genre == "queries" else _POST_TIME_NAMES
    fields = (table.first_of(names, scope) for scope in scopes_of(text))
    time = given or next(filter(None, fields), None)
    if time is None or time == text:
        return []
    date = table.first_of(["date"], time.parent)
    is_clock = plain_name(time.name).endswith("time") and (not time.values or time.mostly(_CLOCK))
    return [date, time] if date and is_clock else [time]


def scopes_of(text: Field) -> list[str]:
    """The objects that hold the text, from the nearest to the row itself."""
    steps = text.parent.split(".") if text.parent else []
    return [".".join(steps[:end]) for end in range(len(steps), -1, -1)]


def beside(field: Field, text: Field) -> bool:
    """Whether each text has one value of `field`: it lies in no list but the text's."""
    return field.lists == text.lists[: len(field.lists)]


def unknown_columns(
    table: Table, problem: str, author: Field | None, text: Field | None, by_number: bool = False
) -> UnknownColumnsError:
    """An error that lists the likely fields, and ends with options that work as printed."""

    def spelt(field: Field) -> str:
        return str(field.column + 1) if by_number or not field.name else field.name

    def words(field: Field) -> float:
        return fmean(min(len(value.split()), 20) for value in field.values)

    fields = [field for field in table.fields if field.values and not field.is_object]
    if fields and all(field.parent and str(field.keys[-1]).isdecimal() for field in fields):
        return UnknownColumnsError(
            f"{table.path} holds a table column by column, as pandas saves one by default. Save it "
            "with orient='records'."
        )
    times = [field for field in fields if field.mostly(_DATED)]
    texts = [field for field in fields if field != author and field not in times]
    texts.sort(key=lambda field: (not field.mostly(_NUMBER), words(field) * field.distinct))
    text = text or (texts[-1] if texts else None)
    authors = [field for field in texts if text and field != text and beside(field, text)]
    authors.sort(
        key=lambda field: (
            not field.mostly(re.compile(r"\S+( \S+){0,2}")),
            field.distinct == 1,
            not _LIKE_AN_AUTHOR.search(field.name),
            field.mostly(re.compile(r"\d\d?(\.0)?")),  # more likely a class than an id
            text is not None and field.distinct >= len(text.values),
            -field.distinct,
        )
    )
    author = author or next(iter(authors), None)
    time = next((field for field in times if text and beside(field, text)), None)
    roles = {"--user-column": author, "--text-column": text, "--time-column": time}
    likely = [*filter(None, roles.values()), *authors[:3], *texts[::-1], *table.columns]
    shown = ", ".join(
        f"{spelt(field)} ({field.values[0][:_SHOWN_CHARACTERS]!r})"
        if field.values
        else spelt(field)
        for field in list(dict.fromkeys(likely))[:_SHOWN_FIELDS]
    )
    if author and text:
        options = (f"{flag} {shlex.quote(spelt(field))}" for flag, field in roles.items() if field)
        remedy = f"If these are the right ones, add: {' '.join(options)}"
    else:
        remedy = (
            "A table needs a column of authors and one of texts (--user-column, --text-column)."
        )
    return UnknownColumnsError(
        f"{table.path}: {problem}. Its likeliest fields are {shown}. {remedy}"
    )


def _present(table: Table, names: Iterable[str], scopes: Sequence[str], text: Field) -> list[Field]:
    fields = (table.find(name, scope) for name in names for scope in scopes)
    ids = (scalar_id(table, field) for field in fields if field)
    return list(dict.fromkeys(id_ for id_ in ids if id_ and id_ != text and beside(id_, text)))


def _most_telling(table: Table, named: Sequence[Field], notes: list[str]) -> Field:
    """The first that is filled, unless it is a name that people share and their ids are there."""
    first = next((field for field in named if field.values), named[0])
    finer = [
        field
        for field in named
        if field.distinct > first.distinct and len(field.values) >= len(first.values)
    ]
    for field in finer:
        if plain_name(field.name) == f"{plain_name(first.name)}id":
            return field
    # Handles change, so more handles than ids is no sign of more people.
    if finer and not (plain_name(first.name).endswith(("id", "idstr")) and first.distinct > 1):
        notes.append(
            f"The authors of {table.path} were taken from {first.name!r}. If they are in "
            f"{finer[0].name!r}, add --user-column {shlex.quote(finer[0].name)}"
        )
    return first


def _repeats(field: Field) -> bool:
    return field.distinct < len(field.values)
