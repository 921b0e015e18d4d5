"""Load an input's tables, of any layout, into one table of DuckDB's, `stored`."""

import csv
import glob
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, count, zip_longest
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pan_profiler._util import progress
from pan_profiler.corpus import limits
from pan_profiler.corpus.account import Reading
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.tables import files, reading, recognition, spool, text_files, times
from pan_profiler.corpus.tables.database import csv_piece, quote
from pan_profiler.corpus.tables.layouts import EMPTY, NOT_POSTS, UNUSABLE
from pan_profiler.corpus.tables.rows import CANDIDATES, Extractor, Origin, Post, no_column
from pan_profiler.corpus.tables.table import Bulk, Table, plain_name
from pan_profiler.data import Genre
from pan_profiler.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

NOBODY = "nan"
"""Stands for a blank author, so that it is left out with the other missing values."""

OPTIONAL = {"id1": "TEXT", "id2": "TEXT", "place": "TEXT", "size": "INT", "key": "BIGINT"}
OPTIONAL |= {"is_repost": "BOOLEAN"}
"""The columns of `stored` that exist only once they are filled, as do `value0`, `value1`...

`id1` and `id2` are further candidates for the author. A long text lies at `place` in the spool,
with its `size`, and `text` is then its hash. Two rows of an author with one `key` are one post.
"""

_TYPES = {"file": "INT", "line": "BIGINT"} | OPTIONAL
_ALWAYS = ("file", "line", "id", "left_out", "text", "time")
_DIALECT = """delim = ',', quote = '"', escape = '"', new_line = '\\r\\n' """
_LONG_CHARACTERS = 300
"""A longer text stays out of the database, which holds thousands of rows at a time to sort them."""
_NO_NAME = re.compile(r"[\d:/-]{5}|(\S+ ){4}\S")  # an id or a time, or a sentence
_ROWS_AT_ONCE, _MOST_SHAPES = 50_000, 64


@dataclass
class Loaded:
    """What was learnt of the files while they were loaded."""

    genre: Genre = "posts"
    files: list[tuple[Path, str, Sequence[str | None]]] = field(default_factory=list)
    """Each one's path, what its places are counted in, and the traits in its last values."""
    unread: list[Path] = field(default_factory=list)
    readings: dict[tuple[Reading, ...], None] = field(default_factory=dict)
    """For each way in which some file was read, a reading for each candidate for the author."""
    unread_columns: dict[str, None] = field(default_factory=dict)
    columns: set[str] = field(default_factory=set)
    """The optional columns that `stored` has."""
    quoted_lines: int = 0
    quotes_strings: bool = False
    """Some file was written as R does, where a quoted `NA` is a name like any other."""
    are_exports: bool = True
    """Every file has a known layout."""

    def place(self, file: int, line: int) -> str:
        """A row's place, for a message."""
        path, unit, _ = self.files[file]
        return f"{path}, {unit} {line}"


def load(db: "DuckDBPyConnection", paths: Sequence[Path], source: Source, folder: Path) -> Loaded:
    """Create and fill `stored`. Long texts are written into `folder`."""
    db.execute(
        """CREATE TABLE stored (file INT, line BIGINT, id TEXT, left_out TEXT, text TEXT,
        seconds DOUBLE, time TEXT)"""
    )
    loaded, owners = Loaded(), files.owners(paths)
    has_one_owner = len({*owners.values()}) == 1
    absent: dict[str, InputError | None] = {}
    with (
        ThreadPoolExecutor(1) as pool,
        (folder / spool.LONG_TEXTS).open("wb") as long_texts,
        progress.task("Reading rows") as advance,
        closing(_Store(db, source, folder, loaded, pool, long_texts, advance)) as store,
    ):
        for table, extractors, is_new in _recognised(paths, source, loaded.unread):
            first, owner = extractors[0], owners[table.path]
            if first.roles.layout.joiner:
                owner = f"{owner}-" * (len(paths) > 1)
            origin = files.origin(table.path, first.roles.layout, owner, source.options)
            if loaded.files and first.roles.genre != loaded.genre:
                raise InputError(
                    f"{table.path} holds {first.roles.genre}, and {loaded.files[0][0]} holds "
                    f"{loaded.genre}. Read them apart, or give --genre to have them read alike."
                )
            loaded.genre = first.roles.genre
            loaded.quotes_strings |= getattr(table, "quotes_strings", False)
            loaded.are_exports &= bool(first.roles.layout.name)
            traits = [name if keys else None for name, keys in first.traits.items()]
            loaded.files.append((table.path, table.unit, traits))
            if is_new:
                shown = origin.owner if has_one_owner else "by its place"
                loaded.readings[tuple(first.reading(n, shown) for n in range(CANDIDATES))] = None
                loaded.unread_columns |= dict.fromkeys(first.unread_columns())
                for name, keys in zip(source.columns, first.values[1:], strict=False):
                    is_there = keys or plain_name(name) == first.roles.layout.folder_column
                    absent[name] = None if is_there else absent.get(name, no_column(table, name))

            seen = set() if table.header else {keys[0] for keys in table.fields.values()}
            columns = {column for each in extractors for column in each.columns} or {0}
            for batch in table.log_records(columns) if first.is_plain else [table.records(columns)]:
                if isinstance(batch, Bulk):
                    store.add_bulk(batch, first)
                    continue
                for line, record in batch:
                    if type(record) is dict and not record.keys() <= seen:
                        extractors = _widened(table, record, seen, extractors)
                    for post in _posts(line, record, extractors, origin):
                        store.add(post)
        store.finish()
    if error := next(filter(None, absent.values()), None):
        raise error
    return loaded


def _widened(
    table: Table, record: dict[str, Any], seen: set[str], extractors: list[Extractor]
) -> list[Extractor]:
    """How to go on from a record with fields that are not yet `seen`. The authors' stay."""
    is_telling = not recognition.TELLING_NAMES.isdisjoint(map(plain_name, record.keys() - seen))
    if is_telling or len(seen) < limits.COLUMNS:
        seen.update(record)
    first = extractors[0]
    if not is_telling or first.roles.root:
        return extractors
    table.add_to_sample(record)
    roles, *others = recognition.recognise(table, first.source.options)
    if others or roles.root or roles.genre != first.roles.genre:
        return extractors
    return [Extractor(table, replace(roles, authors=first.roles.authors), first.source)]


def _posts(
    line: int, record: Any, extractors: Sequence[Extractor], origin: Origin
) -> Iterable[Post]:
    """A record's posts. Where they may lie in several places, an empty place is no row."""
    if len(extractors) == 1:
        return extractors[0].posts(line, record, origin)
    posts = [post for each in extractors for post in each.posts(line, record, origin)]
    return [post for post in posts if post.left_out != NOT_POSTS] if record else posts[:1]


def _recognised(
    paths: Sequence[Path], source: Source, unread: list[Path]
) -> Iterator[tuple[Table, list[Extractor], bool]]:
    """Each table, how to read it, and whether its shape is new. Side files are put in `unread`.

    A file that is not recognised is a side file, unless it has the column of the others' texts, or
    is of their kind and starts with data where a header is due.
    """
    known: dict[object, list[Extractor]] = {}
    refused: list[tuple[InputError, set[str]]] = []
    signs_of_texts: set[str] = set()
    suffixes = Counter(path.suffix for path in paths)
    for path in paths:
        table = None
        try:
            if (table := recognition.open_texts(path, source.options)) is None:
                continue
            extractors = known.get(table.shape)
            roles = [] if extractors else recognition.recognise(table, source.options)
        except InputError as error:
            is_other = isinstance(error, recognition.MissingRoleError | reading.OtherKindError)
            is_table = table or text_files.plain_suffix(path) in reading.SUFFIXES
            if not is_other and (is_table or suffixes[path.suffix] > 1):
                raise
            signs = set(map(plain_name, table.fields)) if table else set()
            if table and table.header[1:] and any(map(_NO_NAME.match, table.header)):
                signs.add(f"{table.kind} {path.suffix}")
            refused.append((error, signs))
            unread.append(path)
            continue
        if not extractors:
            extractors = [Extractor(table, each, source) for each in roles]
            text = plain_name(table.name_of(roles[0].text[-1][0]))
            signs_of_texts |= {text, f"{table.kind} {path.suffix}"}
            if len(known) < _MOST_SHAPES:
                known[table.shape] = extractors
        yield table, extractors, bool(roles)
    for refusal, signs in sorted(refused, key=lambda each: -len(each[1])):
        if not signs_of_texts or signs_of_texts & signs:
            raise refusal


@dataclass
class _Store:
    """Hands rows to DuckDB, which takes in one piece while the next is being read."""

    db: "DuckDBPyConnection"
    source: Source
    folder: Path
    loaded: Loaded
    pool: ThreadPoolExecutor
    long_texts: IO[bytes]
    advance: progress.Advance

    def __post_init__(self) -> None:
        self._seconds = times.plain_seconds(self.db, self.source.options.time_format)
        self._rows: list[tuple[Any, ...]] = []
        self._characters = self._pieces = 0
        self._inserting: Future[Any] | None = None

    def add(self, post: Post) -> None:
        """Store a row of the last file."""
        text, place, size = post.text, None, None
        if len(text) > _LONG_CHARACTERS:
            content, offset = text.encode(errors="ignore"), self.long_texts.tell()
            size = self.long_texts.write(content)
            text, place = f"{hash(text)} {size}", f"[{offset},{size}]"
        id_, id1, id2, *_ = *[author or NOBODY for author in post.authors], None, None, None
        is_marked = post.is_repost and not self.source.options.keep_retweets
        cells = (len(self.loaded.files) - 1, post.line, id_, post.left_out, text, post.time)
        optional = (id1, id2, place, size, hash(post.key) or None, is_marked or None)
        self._rows.append((*cells, *optional, *post.values))
        self.loaded.quoted_lines += post.quoted_lines
        self._characters += len(text) + sum(map(len, post.values))
        if len(self._rows) >= _ROWS_AT_ONCE or self._characters > text_files.BLOCK_CHARACTERS:
            self._flush()

    def add_bulk(self, bulk: Bulk, extractor: Extractor) -> None:
        """Store rows of the last file, which need no more than their cells picked out."""
        self._flush()
        roles = extractor.roles
        text = f"c{roles.text[0][0][0]}"
        clock = [f"nullif(c{keys[0]}, '')" for each in roles.time for keys in each] or ["NULL"]
        time = clock[0] if len(clock) == 1 else f"nullif(concat_ws(' ', {', '.join(clock)}), '')"
        cells = {"file": str(len(self.loaded.files) - 1), "line": "line", "text": text}
        cells["time"] = f"{time}::TEXT"
        cells["left_out"] = (
            f"CASE WHEN {text} IS NULL AND {time} IS NULL THEN {quote(UNUSABLE)} END"
        )
        for name, (keys, *_) in zip(("id", "id1", "id2"), extractor.authors, strict=False):
            cells[name] = f"coalesce(nullif(c{keys[0]}, ''), {quote(NOBODY)})"
        for number, value in enumerate(extractor.values):
            cells |= {f"value{number}": f"nullif(c{value[0]}, '')"} if value else {}
        selected = ", ".join(f"{sql} AS {name}" for name, sql in cells.items())
        self._insert(f"SELECT {selected} FROM ({bulk.sql})", list(cells), bulk.text)

    def finish(self) -> None:
        """Wait until every row is stored."""
        self._flush()
        self._wait()

    def close(self) -> None:
        """Stop what is left, so that an error or Ctrl-C does not wait for it."""
        if self._inserting:
            self.db.interrupt()

    def _flush(self) -> None:
        if not self._rows:
            return
        names = chain(_ALWAYS, OPTIONAL, (f"value{number}" for number in count()))
        cells = zip(names, zip_longest(*self._rows), strict=False)
        columns = {name: values for name, values in cells if name in _ALWAYS or any(values)}
        csv.writer(piece := io.StringIO()).writerows(zip(*columns.values(), strict=True))
        text = piece.getvalue().encode(errors="ignore")  # half of a surrogate pair is dropped
        types = {name: _TYPES.get(name, "TEXT") for name in columns}
        self._rows, self._characters = [], 0
        self._insert(f"FROM {csv_piece(text, types, _DIALECT)}", list(columns), text)

    def _insert(self, rows: str, names: Sequence[str], text: bytes | None) -> None:
        self._pieces += 1
        piece = self.folder / f"piece-{self._pieces % 2}.csv"
        if text is not None:
            piece.write_bytes(text)
        self._wait()
        for name in names:
            if (name in OPTIONAL or name.startswith("value")) and name not in self.loaded.columns:
                self.db.execute(f"ALTER TABLE stored ADD {name} {OPTIONAL.get(name, 'TEXT')}")
                self.loaded.columns.add(name)
        self._inserting = self.pool.submit(
            self.db.execute,
            f"""INSERT INTO stored BY NAME SELECT * REPLACE (
                coalesce(left_out, CASE WHEN coalesce(text, '') = '' THEN {quote(EMPTY)} END)
                    AS left_out,
                CASE WHEN seconds IS NULL AND left_out IS NULL THEN time END AS time)
            FROM (SELECT *, {self._seconds} AS seconds FROM ({rows}))""",
            [] if text is None else [glob.escape(str(piece))],
        )

    def _wait(self) -> None:
        if self._inserting:
            self.advance(self._inserting.result().fetchall()[0][0])
            self._inserting = None
