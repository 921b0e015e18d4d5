"""Give a table's fields their roles: by the options, by a known layout, or by known names.

A name proposes a role, and values never do. `rules` then asks the values to bear it out.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.field_errors import MissingRoleError, Role, missing_role
from pan_profiler.corpus.tables.field_names import (
    AUTHOR_NAMES,
    CLEAR_NAMES,
    CLEAR_POST_NAMES,
    ID_KEYS,
    LANGUAGE_NAMES,
    LISTS_OF_POSTS,
    POST_ID_NAMES,
    POST_TIME_NAMES,
    QUERY_NAMES,
    QUERY_TIME_NAMES,
    REPLY_NAMES,
    SERVICE_ID_NAMES,
    TEXT_NAMES,
    THREAD_NAMES,
    UTC_TIME_NAMES,
    VAGUE_POST_ID_NAMES,
    VAGUE_POST_NAMES,
    VAGUE_QUERY_NAMES,
    VAGUE_TIME_NAMES,
)
from pan_profiler.corpus.tables.layouts import LAYOUTS, WHOLE_TEXT, Layout
from pan_profiler.corpus.tables.table import (
    OBJECT,
    Keys,
    Table,
    is_number,
    is_time,
    mostly,
    plain_name,
    spread,
    text_of,
    value_at,
)
from pan_profiler.data import Genre
from pan_profiler.errors import InputError

_PERSON = re.compile(
    r"(user|author|sender|owner|from|(\w+(ed|en|nt))?by|who|writer|speaker|poster|creator|commenter|nick)"
    r"(user)?(id|(display|screen|nick)?name|handle)?"
)
_REPLIES = re.compile(rf"(?!parent|ancestor)\w*({'|'.join(REPLY_NAMES)}|thread)(list)?")
_CONVERSATION = re.compile("|".join((*REPLY_NAMES, "messages", "reviews")))
# A flag, a time, or Reddit's `name` of a post.
_NO_PERSON = re.compile(r"(?i)true|false|yes|no|\d{4}-\d\d-\d\d([ T].*)?|t[13]_\w+")
_CLOCK = re.compile(r"\d\d?:\d\d")
_BARE_CLOCK = re.compile(r"\d\d?:\d\d[^/]{0,10}")
_LARGEST_OFFSET_SECONDS, _OFFSET_STEP_SECONDS = 14 * 3600, 900
_TRIED_ROWS = 20


@dataclass(frozen=True)
class Scope:
    """The place in a table's records where posts lie."""

    table: Table
    root: Keys = ()

    @cached_property
    def _prefixes(self) -> list[str]:
        ends = range(len(self.root), -1, -1)
        return [f"{self.table.name_of(self.root[:end])}." if end else "" for end in ends]

    def own(self, path: str) -> Keys | None:
        """A field of the post itself, or of the record if the path starts with `/`."""
        return self.table.find(path[1:] if path[0] == "/" else self._prefixes[0] + path)

    def nearest(self, path: str) -> Keys | None:
        """A field of the post, or else of what holds it."""
        return next(filter(None, (self.table.find(each + path) for each in self._prefixes)), None)

    def reach(self, path: str) -> Keys | None:
        """As `own`. In JSON it need not occur in the sample."""
        return self.own(path) or (None if self.table.header else (*self.root, *path.split(".")))

    def named(self, names: Iterable[str]) -> list[Keys]:
        """The fields of these names that hold one value for each post."""
        found = dict.fromkeys(filter(None, map(self.nearest, names)))
        return [keys for keys in found if self.is_single(keys)]

    def is_single(self, keys: Keys) -> bool:
        """Whether a field is no object, and lies in no list but those that the posts lie in."""
        steps = (keys[:end] for end in range(1, len(keys) + 1))
        return not self.table.holds(keys, dict) and not any(
            self.table.holds(step, list) and step != self.root[: len(step)] for step in steps
        )

    def chosen(self, option: str) -> Keys | None:
        """The field that an option gives, by its number from 1, its name or its path."""
        columns = [(n,) for n in range(len(self.table.header))] or [
            keys for keys in self.table.fields.values() if len(keys) == 1
        ]
        if option.isdecimal() and 0 < int(option) <= len(columns):
            return columns[int(option) - 1]
        return self.table.find(option) or self.nearest(option)


@dataclass(frozen=True)
class Roles:
    """The fields that have roles, for the posts at one place in a table's records."""

    layout: Layout
    root: Keys
    genre: Genre
    authors: Sequence[Sequence[Keys]]
    """The candidates for the author, among which `rules` chooses. Each has alternative fields, of
    which a row gives the first that is filled."""
    text: Sequence[Sequence[Keys]]
    """Alternatives, of which a row gives the first that is filled. Each joins its fields."""
    time: Sequence[Sequence[Keys]]
    post_id: Sequence[Sequence[Keys]]
    thread: Sequence[Sequence[Keys]]
    """What a short `post_id` may count within."""


def recognise(table: Table, options: ReadOptions) -> list[Roles]:
    """The roles of a table's fields, for each place in its records where posts lie."""
    if table.layout:
        return [_roles(Scope(table), table.layout, options)]
    for wrappers in _wrappers(table, options):
        for layout in (each for each in LAYOUTS if each.is_json in (None, not table.header)):
            if scopes := _fitting(table, layout, wrappers, options):
                return [_roles(scope, layout, options) for scope in scopes]
    return [_roles(*_by_names(table, options), options)]


def alternatives(scope: Scope, paths: str) -> list[list[Keys]]:
    """The fields of a layout's `a|b+c`."""
    found = (map(scope.reach, each.split("+")) for each in paths.split("|") if each)
    return [fields for each in found if (fields := [*filter(None, each)])]


def _wrappers(table: Table, options: ReadOptions) -> Iterator[list[str]]:
    """The paths under which a script may have saved a service's replies, nearest the top first."""
    yield [""]
    if options.text_column:
        text = Scope(table).chosen(options.text_column) or ()
        yield from ([table.name_of(text[:end])] for end in range(1, len(text)))
    elif not _text_of(Scope(table), options):
        yield [name for name in LISTS_OF_POSTS if table.find(name)]


def _fitting(
    table: Table, layout: Layout, wrappers: Sequence[str], options: ReadOptions
) -> list[Scope]:
    """The places in the records where the layout's signature is found."""
    paths = (f"{wrapper}.{root}".strip(".") for wrapper in wrappers for root in layout.roots)
    roots = (table.find(path) if path else () for path in paths)
    scopes = [Scope(table, root) for root in roots if root is not None]
    signature = [either.split("|") for either in layout.signature.split()]
    scopes = [s for s in scopes if all(any(map(s.own, either)) for either in signature)]
    scopes = [scope for scope in scopes if alternatives(scope, layout.text)]
    if not layout.authors and not re.fullmatch(layout.files, table.path.name):
        # Fields that lie elsewhere than in the download do not show whose they are.
        usual = table.find(layout.roots[0]) if layout.roots[0] else ()
        scopes = [scope for scope in scopes if scope.root == usual]
    if options.text_column and not _names_own_text(scopes, layout, options):
        # The user may want another part of the file.
        texts = ((scope, scope.chosen(options.text_column) or ()) for scope in scopes)
        return [s for s, text in texts if text[: len(s.root)] == s.root and s.is_single(text)]
    return scopes


def _names_own_text(scopes: Sequence[Scope], layout: Layout, options: ReadOptions) -> bool:
    """Whether the option names the field that the layout would read, whole or cut short."""
    given = options.text_column or ""
    return "+" not in layout.text and any(
        [scope.chosen(given)] in alternatives(scope, layout.text) for scope in scopes
    )


def _by_names(table: Table, options: ReadOptions) -> tuple[Scope, Layout]:
    """A layout made of the text's field. Its other roles are left to known names."""
    if options.text_column:
        text = _given(Scope(table), options.text_column, "texts")
    else:
        lists = (Scope(table, root) for name in LISTS_OF_POSTS if (root := table.find(name)))
        own = _text_of(Scope(table), options)
        found = [own] if own else [keys for each in lists if (keys := _text_of(each, options))]
        if len(found) != 1:
            raise _no_text(table, options)
        text = found[0]
    name = plain_name(table.last_name(text))
    genre = options.default_genre
    if name in (*QUERY_NAMES, *VAGUE_QUERY_NAMES) or re.search("quer(y|ies)|^search", name):
        genre = "queries"
    elif name in TEXT_NAMES or re.search("text|tweet|post|body|message|comment|content", name):
        genre = "posts"
    scope = Scope(table, text if table.holds(text, list) else text[:-1])
    replies = tuple(_replies(scope, text, options))
    return scope, Layout("", "", (), table.name_of(text), genre=genre, replies=replies)


def _no_text(table: Table, options: ReadOptions) -> MissingRoleError:
    if options.user_column or options.author_id or Scope(table).named(AUTHOR_NAMES):
        problem, remedy = "no column of texts is recognised", "Name the texts with --text-column."
        return missing_role(table, problem, remedy, "texts")
    problem = "no column of authors or of texts is recognised"
    remedy = "Name the authors with --user-column and the texts with --text-column."
    return missing_role(table, problem, remedy, "authors", "texts")


def _replies(scope: Scope, text: Keys, options: ReadOptions) -> Iterator[str]:
    """The paths from a post to more posts of its own shape. Those of another shape are refused."""
    table, depth = scope.table, len(scope.root)
    name, found = table.last_name(text), scope.root
    for root in (keys for keys in table.fields.values() if keys[:depth] == scope.root):
        path = table.name_of(root)
        steps = path.split(".")[depth:]
        is_inside = found != scope.root and root[: len(found)] == found
        if not steps or is_inside or not _REPLIES.fullmatch(plain_name(steps[0])):
            continue
        is_usual = plain_name(steps[0]) in REPLY_NAMES and steps[1:] in ([], ["data"])
        if not table.holds(root, dict):  # replies may come later, or be printed in a cell
            are_posts = is_usual and {*table.values(root)} <= {OBJECT}
        elif is_usual or any(table.holds(root[:n], list) for n in range(len(root), depth, -1)):
            are_posts = f"{path}.{name}" in table.fields
            is_settled = are_posts or options.text_column
            if not is_settled and (inner := _text_of(Scope(table, root), options)):
                raise _several_texts(table, [text, inner])
        else:
            continue
        if are_posts:
            found = root
            yield ".".join(steps)


def _several_texts(table: Table, found: Sequence[Keys]) -> MissingRoleError:
    problem = f"the texts may be in {' or in '.join(map(table.name_of, found))}"
    return missing_role(
        table, problem, "Name their column, or give its number, with --text-column.", "texts"
    )


def _text_of(scope: Scope, options: ReadOptions) -> Keys | None:
    """The field that has the name of a text.

    A column of numbers is no text. Nor is the search query with which the posts were collected.
    """
    table = scope.table

    def is_no_text(value: str) -> bool:
        return is_number(value) or value.upper() == "NA"

    def named(names: Sequence[str]) -> list[Keys]:
        fields = [keys for keys in map(scope.own, names) if keys and not table.holds(keys, dict)]
        spelt = {table.name_of(keys) for keys in fields}  # a header may have a name twice
        fields += [(column,) for column, name in enumerate(table.header) if name in spelt]
        distinct = {tuple(table.values(keys)): keys for keys in reversed(fields)}
        return [keys for texts, keys in distinct.items() if not all(map(is_no_text, texts))]

    # Twitter's `text` is its `full_text`, cut short.
    posts = named(["fulltext"]) or named(CLEAR_POST_NAMES) or named(VAGUE_POST_NAMES)
    queries = named(QUERY_NAMES) or ([] if posts else named(VAGUE_QUERY_NAMES))
    if posts and queries:
        distinct_posts = len(set(table.values(posts[0])))
        distinct_queries = len(set(table.values(queries[0])))
        collected_them = distinct_posts and distinct_queries <= max(1, distinct_posts / 2)
        if options.genre == "queries":
            posts = []
        elif options.genre == "posts" or collected_them or not distinct_queries:
            queries = []
    if len(found := [*posts, *queries]) > 1:
        raise _several_texts(table, sorted(found))
    clear = (keys for keys in map(scope.own, CLEAR_NAMES) if keys)
    return next(iter(found), None) or next((k for k in clear if not table.holds(k, dict)), None)


def _roles(scope: Scope, layout: Layout, options: ReadOptions) -> Roles:
    genre = options.genre or layout.genre
    if not layout.name or (options.text_column and not _names_own_text([scope], layout, options)):
        text = [[_given(scope, options.text_column or layout.text, "texts")]]
        if not options.text_column and text[0][0] in map(scope.own, ("full_text", "text")):
            text = [[keys] for keys in map(scope.own, WHOLE_TEXT.split("|")) if keys]
    else:
        text = alternatives(scope, layout.text)
    time = _time(scope, layout, genre, options)
    authors = _authors(scope, layout, options, text[-1][0])
    post_id = alternatives(scope, layout.post_id)
    post_id = post_id or [[keys] for keys in scope.named(POST_ID_NAMES + VAGUE_POST_ID_NAMES)[:1]]
    if genre == "queries" or any(keys in each for (keys, *_) in post_id for each in authors):
        post_id = []
    elif not layout.name and post_id and post_id[0][0][: len(scope.root)] != scope.root:
        post_id = []  # it is the id of what holds several texts
    threads = [[keys] for keys in scope.named(THREAD_NAMES) if [keys] not in post_id]
    return Roles(layout, scope.root, genre, authors, text, time, post_id, threads[:1])


def _time(scope: Scope, layout: Layout, genre: Genre, options: ReadOptions) -> list[list[Keys]]:
    """The fields of the time. For posts, one that is written in UTC comes before a local one."""
    if options.time_column:
        return [_with_date(scope, _given(scope, options.time_column, "times"))]
    table = scope.table

    def with_times(names: Sequence[str]) -> list[Keys]:
        return [k for k in scope.named(names) if mostly(is_time, table.values(k, _TRIED_ROWS))]

    if genre == "posts":
        named = scope.named(POST_TIME_NAMES) + with_times(VAGUE_TIME_NAMES)
    else:
        named = scope.named(QUERY_TIME_NAMES)
    time = alternatives(scope, layout.time) or [_with_date(scope, keys) for keys in named[:1]]
    if genre == "queries":
        return time
    in_utc = with_times(UTC_TIME_NAMES)
    if not in_utc and time:
        in_utc = [keys for keys in named if _is_in_utc(table, keys, time[0][-1])]
    if not in_utc:
        return time if layout.time else [_with_clock(table, fields, named) for fields in time]
    best = _with_date(scope, in_utc[0])
    return [best, *(other for other in time if other != best)]


def _with_date(scope: Scope, time: Keys) -> list[Keys]:
    """The field of a time, after the field of its date if it holds only a clock."""
    if mostly(_CLOCK.match, scope.table.values(time, _TRIED_ROWS)):
        name = plain_name(scope.table.last_name(time))
        dates = [k for k in scope.named([name.replace("time", "date"), "date"]) if k != time]
        if dates and not mostly(_CLOCK.search, scope.table.values(dates[0], _TRIED_ROWS)):
            return [dates[0], time]
    return [time]


def _with_clock(table: Table, time: list[Keys], others: Sequence[Keys]) -> list[Keys]:
    """The fields of a time. If they give only the day, another may add the time of day."""
    days = table.values(time[-1], _TRIED_ROWS)
    if mostly(_CLOCK.search, days) or mostly(is_number, days):
        return time
    for keys in others:
        values = table.values(keys, _TRIED_ROWS)
        if mostly(_CLOCK.search, values) and all(map(str.startswith, values, days)):
            return [keys]
        if mostly(_BARE_CLOCK.fullmatch, values):
            return [*time, keys]
    return time


def _is_in_utc(table: Table, other: Keys, local: Keys) -> bool:
    """Whether `other` holds the same times as `local`, but with the zone that those lack."""
    pairs = zip(table.values(other, _TRIED_ROWS), table.values(local, _TRIED_ROWS), strict=False)
    offsets = []
    for zoned, naive in pairs:
        try:
            clock = datetime.fromisoformat(naive)
            if zoned.isdecimal():  # its first ten digits are the seconds, whatever its unit
                moment = datetime.fromtimestamp(int(zoned[:10]), UTC)
            else:
                moment = datetime.fromisoformat(zoned)
        except ValueError:
            return False
        if clock.tzinfo or not moment.tzinfo:
            return False
        offsets.append(int(clock.replace(tzinfo=UTC).timestamp()) - int(moment.timestamp()))
    return bool(offsets) and all(
        abs(offset) <= _LARGEST_OFFSET_SECONDS and offset % _OFFSET_STEP_SECONDS == 0
        for offset in offsets
    )


def _authors(scope: Scope, layout: Layout, options: ReadOptions, text: Keys) -> list[list[Keys]]:
    table = scope.table
    remedy = (
        "Name the authors' column with --user-column or, if the file is all one person's, give "
        "--author-id."
    )
    if options.user_column:
        given = _given(scope, options.user_column, "authors", may_be_object=True)
        inner = (table.find(f"{table.name_of(given)}.{key}") for key in ID_KEYS)
        author = next(filter(None, inner), given) if table.holds(given, dict) else given
        is_posts = [author] in alternatives(scope, layout.post_id)
        if is_posts or author == text or not scope.is_single(author):
            fault = "is the post's id" if is_posts else "does not hold one id for each text"
            raise missing_role(table, f"{table.name_of(given)!r} {fault}", remedy, "authors")
        return [[author]]
    stated = ([each[0] for each in alternatives(scope, paths)] for paths in layout.authors)
    found = [fields for fields in stated if fields]
    found = found or [[keys] for keys in _people(scope, scope.named(AUTHOR_NAMES), text)]
    if found and not layout.name:
        service_ids = scope.named(SERVICE_ID_NAMES)
        found += [[keys] for keys in service_ids if _is_accounts(table, keys, found[0][0])]
    if options.author_id:
        if found and len(set(table.values(found[0][0]))) > 1:
            raise InputError(
                f"{table.path} has several authors in {table.name_of(found[0][0])!r}, and "
                "--author-id is for a file that is all one person's."
            )
        return []
    if found or layout.name:
        return found
    if ids := Scope(table).named(["id"]) or scope.named(["id"]):
        if _people(scope, ids, text, is_vague=True) and _is_persons(scope, ids[0], text):
            return [ids]
        problem = "no column of authors is recognised, and 'id' may be the id of a post or a thread"
        raise missing_role(table, problem, remedy, "authors")
    if names := _people(scope, scope.named(["name"]), text, is_vague=True):
        return [names]
    raise missing_role(table, "no column of authors is recognised", remedy, "authors")


def _people(scope: Scope, fields: Sequence[Keys], text: Keys, is_vague: bool = False) -> list[Keys]:
    """Those of the fields that may hold the author.

    Where the posts have a field such as `from` or `by`, a field outside them is likely to be the
    thread's, and so is a bare `id` or `name`. So is the `id` or `name` above a list of comments.
    """
    table, depth = scope.table, len(scope.root)
    own = (k[: depth + 1] for k in table.fields.values() if k[:depth] == scope.root and k[depth:])
    names_person = any(_PERSON.fullmatch(plain_name(table.last_name(keys))) for keys in own)
    is_talk = depth and _CONVERSATION.search(table.name_of(scope.root).lower())
    if names_person and is_vague:
        return []
    if names_person or (is_vague and is_talk):
        fields = [keys for keys in fields if keys[:depth] == scope.root]
    values = ((keys, table.values(keys)) for keys in fields if keys != text)
    return [keys for keys, ids in values if not (ids and all(map(_NO_PERSON.fullmatch, ids)))]


def _is_accounts(table: Table, id_: Keys, author: Keys) -> bool:
    """Whether some author has several rows, and every author has the same id in each of theirs."""
    rows = ([text_of(value_at(record, keys)) for keys in (author, id_)] for record in table.sample)
    pairs = [(name, value) for name, value in rows if name and value]
    return len(set(pairs)) == len(dict(pairs)) < len(pairs)


def _is_persons(scope: Scope, id_: Keys, text: Keys) -> bool:
    """Whether a column called `id` is a person's, and not a post's or a thread's.

    It is if each id stands above a list of texts. It also is if most ids have several texts, and
    nothing but the time and the language differs among the rows of one id.
    """
    table = scope.table
    if any(table.holds(text[:end], list) for end in range(len(id_), len(text) + 1)):
        return True
    known = {text, *scope.named(POST_TIME_NAMES + VAGUE_TIME_NAMES + LANGUAGE_NAMES)}
    others = [
        k for name, k in table.fields.items() if name and k[:-1] == id_[:-1] and k not in known
    ]
    posts: dict[str, set[str]] = {}
    people = set()
    for chain in (chain for record in table.sample for chain in spread((record,), text)):
        key, *values = (text_of(value_at(chain[len(id_) - 1], k[-1:])) for k in (id_, *others))
        posts.setdefault(key, set()).add(text_of(chain[-1]))
        people.add((key, *values))
    sizes = [len(texts) for key, texts in posts.items() if key]
    return len(people) == len(posts) and 2 * sum(n for n in sizes if n > 1) > sum(sizes)


def _given(scope: Scope, option: str, role: Role, may_be_object: bool = False) -> Keys:
    keys = scope.chosen(option)
    if keys and (may_be_object or not scope.table.holds(keys, dict)):
        return keys
    problem = f"there is no column {option!r} for the {role}"
    problem = f"{option!r} holds objects, not {role}" if keys else problem
    raise missing_role(scope.table, problem, "Name one of those.", role, wanted=option)
