"""Load an input's tables, of any layout, into one table of DuckDB's, `stored`."""

import csv
import glob
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import repeat
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pan_profiler._util import progress
from pan_profiler.corpus.base import ColumnsUsed, Source
from pan_profiler.corpus.tables import (
    field_errors,
    field_names,
    files,
    headers,
    parquet,
    reading,
    recognition,
    spool,
    text_files,
    times,
)
from pan_profiler.corpus.tables.database import csv_piece, quote
from pan_profiler.corpus.tables.layouts import EMPTY
from pan_profiler.corpus.tables.rows import IDS, Extractor, Origin, Posts, no_column
from pan_profiler.corpus.tables.rules import MOST_SHAPES, Rules
from pan_profiler.corpus.tables.table import Batch, Bulk, Table, plain_name
from pan_profiler.data import Genre
from pan_profiler.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

OPTIONAL = {
    "id1": "TEXT",  # further candidates for the author
    "id2": "TEXT",
    "place": "TEXT",  # where a long text lies in the spool; `text` is then its hash
    "size": "INT",  # that text's bytes
    "key": "BIGINT",  # an author's rows with one key are one post
    "has_clock": "BOOLEAN",  # the time gives more than a day
    "is_repost": "BOOLEAN",
}
"""The columns of `stored` that exist only once they are filled.

So do the kept values, `value0` and on, and the columns of text that the rules add for themselves.
"""

_REQUIRED = ("file", "line", "id", "left_out", "text", "time")
_TYPES = {"file": "INT", "line": "BIGINT"} | OPTIONAL
_DIALECT = """delim = ',', quote = '"', escape = '"', new_line = '\\r\\n' """
_LONG_CHARACTERS = 300
"""A longer text stays out of the database, which holds thousands of rows at a time to sort them."""
_NO_NAME = re.compile(r"[\d:/-]{5}|(\S+ ){4}\S")
"""The start of a cell that is an id, a time or a sentence, and so is no column's name."""
_BUFFER_BYTES = 2**18
_ROWS_AT_ONCE, _FILES_AT_ONCE = 50_000, 200


@dataclass
class Loaded:
    """What was learnt of the files while they were loaded."""

    genre: Genre = "posts"
    files: list[tuple[Path, str, Sequence[str | None]]] = field(default_factory=list)
    """Each one's path, its unit such as `line`, and the traits that its last values stand for."""
    unread: list[Path] = field(default_factory=list)
    readings: dict[tuple[ColumnsUsed, ...], None] = field(default_factory=dict)
    """For each way in which some file was read, a reading for each candidate for the author."""
    unread_columns: dict[str, None] = field(default_factory=dict)
    columns: set[str] = field(default_factory=set)
    """The optional columns that `stored` has."""
    files_with_na: list[int] = field(default_factory=list)
    """The numbers of the files in which a cell `NA` is a missing value."""

    def place(self, file: int, line: int) -> str:
        """A row's place, for a message."""
        path, unit, _ = self.files[file]
        return f"{path}, {unit} {line}"


def load(
    db: "DuckDBPyConnection", paths: Sequence[Path], source: Source, folder: Path, rules: Rules
) -> Loaded:
    """Create and fill `stored`, with the rows as `rules` has screened them.

    The view `rows` adds each row's `position`, and the optional columns that `stored` lacks. Long
    texts are written into `folder`.
    """
    db.execute(
        """CREATE TABLE stored (file INT, line BIGINT, id TEXT, left_out TEXT, text TEXT,
        seconds DOUBLE, time TEXT)"""
    )
    loaded, owners = Loaded(), files.owners(paths)
    has_one_owner = len({*owners.values()}) == 1
    absent: dict[str, InputError | None] = {}
    with (
        ThreadPoolExecutor(1) as pool,
        (folder / spool.LONG_TEXTS).open("wb", _BUFFER_BYTES) as long_texts,
        progress.task("Reading rows") as advance,
        closing(_Store(db, source, folder, loaded, pool, long_texts, advance)) as store,
    ):
        for table, extractors, is_new in _recognised(paths, source, loaded.unread):
            first, owner = extractors[0], owners[table.path]
            if first.roles.layout.joiner:  # a user's id is their line, after the file if need be
                owner = f"{owner}-" if len(paths) > 1 else ""
            origin = files.origin(table.path, first.roles.layout, owner, source.options)
            if loaded.files and first.roles.genre != loaded.genre:
                raise InputError(
                    f"{table.path} holds {first.roles.genre}, and {loaded.files[0][0]} holds "
                    f"{loaded.genre}. Read them apart, or give --genre to have them read alike."
                )
            loaded.genre = first.roles.genre
            if table.na_is_missing:
                loaded.files_with_na.append(len(loaded.files))
            traits = [name if keys else None for name, keys in first.traits.items()]
            loaded.files.append((table.path, table.unit, traits))
            if is_new:
                shown = origin.owner if has_one_owner else "by its place"
                loaded.readings[tuple(first.columns_used(n, shown) for n in range(len(IDS)))] = None
                loaded.unread_columns |= dict.fromkeys(first.unread_columns())
                for name, keys in zip(source.columns, first.values[1:], strict=False):
                    is_there = keys or plain_name(name) == first.roles.layout.folder_column
                    absent[name] = None if is_there else absent.get(name, no_column(table, name))

            rules.start(table, extractors, origin, len(loaded.files) - 1)
            _load_table(table, extractors, origin, rules, store)
        store.finish()
    if error := next(filter(None, absent.values()), None):
        raise error
    values = (f"value{number}" for number in range(1 + len(source.columns)))
    lacking = (name for name in (*OPTIONAL, *values) if name not in loaded.columns)
    nulls = "".join(f", NULL::{OPTIONAL.get(name, 'TEXT')} AS {name}" for name in lacking)
    db.execute(f"CREATE VIEW rows AS SELECT *, rowid AS position{nulls} FROM stored")
    return loaded


def _load_table(
    table: Table, extractors: list[Extractor], origin: Origin, rules: Rules, store: "_Store"
) -> None:
    columns = rules.columns().union(*(each.columns for each in extractors))
    batches = table.log_batches(columns) if extractors[0].is_plain else table.batches(columns)
    for batch in batches:
        if isinstance(batch, Bulk):
            store.add_bulk(batch, extractors[0].bulk_posts())
        elif batch:
            extractors = extractors if table.header else _widened(table, batch, extractors)
            for extractor in extractors:
                store.add(rules.screen(extractor.posts(batch, origin), extractor))


def _widened(table: Table, batch: Batch, extractors: list[Extractor]) -> list[Extractor]:
    """Recognise JSON again if the batch has a telling field that the sample lacked.

    The authors' fields stay as they were, so that nobody changes their id halfway.
    """
    first, records = extractors[0], [record for _, record in batch if record]
    late = set[str]().union(*records) - table.fields.keys()
    late = {name for name in late if plain_name(name) in field_names.TELLING_NAMES}
    if not late or first.roles.root:
        return extractors
    table.add_to_sample([record for record in records if not late.isdisjoint(record)])
    roles, *others = recognition.recognise(table, first.source.options)
    if others or roles.root or roles.genre != first.roles.genre:
        return extractors
    return [Extractor(table, replace(roles, authors=first.roles.authors), first.source)]


def _recognised(
    paths: Sequence[Path], source: Source, unread: list[Path]
) -> Iterator[tuple[Table, list[Extractor], bool]]:
    """Each table, how to read it, and whether its shape is new. Side files are put in `unread`.

    A file that is not recognised is a side file, and is passed over. It stops the command only if
    it seems to hold texts too: it has the others' column of texts, or it has their kind and width
    and has lost its header.
    """
    known: dict[object, list[Extractor]] = {}
    refused: list[tuple[InputError, set[str]]] = []
    signs_of_texts: set[str] = set()
    ahead: dict[Path, Table] = {}
    suffixes = Counter(path.suffix for path in paths)
    for number, path in enumerate(paths):
        if number % _FILES_AT_ONCE == 0 and not source.options.layout:
            ahead = parquet.read_small(paths[number : number + _FILES_AT_ONCE])
        table = None
        try:
            if (table := ahead.get(path) or headers.open_texts(path, source.options)) is None:
                continue
            extractors = known.get(table.shape)
            roles = [] if extractors else recognition.recognise(table, source.options)
        except InputError as error:
            is_damaged = not isinstance(
                error, field_errors.MissingRoleError | reading.OtherKindError
            )
            is_table = table or text_files.plain_suffix(path) in reading.SUFFIXES
            if is_damaged and (is_table or suffixes[path.suffix] > 1):
                raise
            signs = set(map(plain_name, table.fields)) if table else set()
            if table and len(table.header) > 1 and any(map(_NO_NAME.match, table.header)):
                signs.add(_kind_and_width(table))
            refused.append((error, signs))
            unread.append(path)
            continue
        if not extractors:
            extractors = [Extractor(table, each, source, each is roles[0]) for each in roles]
            text = plain_name(table.name_of(roles[0].text[-1][0]))
            signs_of_texts |= {text, _kind_and_width(table)}
            if len(known) < MOST_SHAPES:
                known[table.shape] = extractors
        yield table, extractors, bool(roles)
    for refusal, signs in sorted(refused, key=lambda each: -len(each[1])):
        if not signs_of_texts or signs_of_texts & signs:
            raise refusal


def _kind_and_width(table: Table) -> str:
    return f"{table.kind} {table.path.suffix} {len(table.header)}"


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
        self._held: list[Posts] = []
        self._rows = self._characters = self._pieces = 0
        self._inserting: Future[Any] | None = None

    def add(self, posts: Posts) -> None:
        """Store rows of the last file."""
        texts = posts["text"]
        posts["file"] = [len(self.loaded.files) - 1] * len(texts)
        if long := [n for n, text in enumerate(texts) if len(text) > _LONG_CHARACTERS]:
            posts["place"], posts["size"] = [None] * len(texts), [None] * len(texts)
            places, sizes = posts["place"], posts["size"]
            offset = self.long_texts.tell()
            for n in long:
                size = sizes[n] = self.long_texts.write(texts[n].encode(errors="ignore"))
                texts[n], places[n] = f"{hash(texts[n])} {size}", f"[{offset},{size}]"
                offset += size
        self._held.append(posts)
        self._rows += len(texts)
        values = (cells for name, cells in posts.items() if name.startswith(("text", "value")))
        self._characters += sum(sum(map(len, cells)) for cells in values)
        if self._rows >= _ROWS_AT_ONCE or self._characters > text_files.BLOCK_CHARACTERS:
            self._flush()

    def add_bulk(self, bulk: Bulk, posts: dict[str, str]) -> None:
        """Store rows of the last file, with this SQL for each column."""
        self._flush()
        posts |= {"file": str(len(self.loaded.files) - 1)}
        selected = ", ".join(f"{sql} AS {name}" for name, sql in posts.items())
        self._insert(f"SELECT {selected} FROM ({bulk.sql})", list(posts), bulk.text)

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
        types = {name: _TYPES.get(name, "TEXT") for posts in self._held for name in posts}
        writer = csv.writer(piece := io.StringIO())
        for posts in self._held:
            writer.writerows(zip(*(posts.get(name, repeat(None)) for name in types), strict=False))
        text = piece.getvalue().encode(errors="ignore")  # half of a surrogate pair is dropped
        self._held, self._rows, self._characters = [], 0, 0
        self._insert(f"FROM {csv_piece(text, types, _DIALECT)}", list(types), text)

    def _insert(self, rows: str, names: Sequence[str], text: bytes | None) -> None:
        self._pieces += 1
        piece = self.folder / f"piece-{self._pieces % 2}.csv"
        if text is not None:
            piece.write_bytes(text)
        self._wait()
        for name in names:
            if name not in _REQUIRED and name not in self.loaded.columns:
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
