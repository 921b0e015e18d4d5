"""Load tables of any layout into one DuckDB table, `rows`.

Its columns are `file, line, id, left_out, text, size, digest, seconds, time, lang`, and `kept0`...
for the columns that travel with the author. `text` is a value of the spool. `time` holds only
what `seconds` could not be read from.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from duckdb import DuckDBPyConnection

from pan_profiler._util import progress
from pan_profiler.corpus.account import Reading
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.tables import columns, database, exports, spool, times
from pan_profiler.corpus.tables.database import quote
from pan_profiler.corpus.tables.layout import Layout
from pan_profiler.corpus.tables.table import Field
from pan_profiler.data import Genre
from pan_profiler.errors import InputError

_LONG_BYTES = 2_000
"""A longer text stays out of the database, which holds thousands of rows at a time to sort them."""


@dataclass
class Loaded:
    """What was learnt of the files while they were loaded."""

    genre: Genre = "posts"
    files: list[tuple[Path, str]] = field(default_factory=list)
    """Each one's path, and what its places are counted in."""
    readings: list[Reading] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_languages: bool = False

    def place(self, file: int, line: int) -> str:
        """A row's place, for a message."""
        path, unit = self.files[file]
        return f"{path}, {unit} {line}"


def load(db: DuckDBPyConnection, layouts: Iterable[Layout], source: Source, folder: Path) -> Loaded:
    """Create and fill `rows`. Long texts are written into `folder`."""
    kept = [f"kept{number}" for number in range(len(source.columns))]
    db.execute(
        f"""CREATE TABLE rows (file INT, line BIGINT, id TEXT, left_out TEXT, text TEXT, size INT,
        digest UBIGINT, seconds DOUBLE, time TEXT,
        {", ".join(f"{c} TEXT" for c in ["lang", *kept])})"""
    )
    seconds = times.plain_seconds(db, source.options.time_format)
    loaded, pieces, total = Loaded(), 0, 0
    with progress.task("Reading rows") as advance:
        for file, layout in enumerate(layouts):
            table = layout.table
            carried = dict(zip(kept, _kept_fields(layout, source.columns), strict=True))
            if len(source.languages) > 1 and not source.options.lang:
                scopes = columns.scopes_of(layout.text)
                fields = (table.first_of(columns.LANGUAGE_NAMES, scope) for scope in scopes)
                if language := next(filter(None, fields), None):
                    carried["lang"], loaded.has_languages = language, True
            for piece in layout.pieces(folder):
                rows = layout.rows(piece, carried)
                with database.about(table.path, folder):
                    count = _insert(db, rows, file, pieces, seconds, list(carried))
                    has_long = f"SELECT 1 FROM rows WHERE rowid >= {total} AND digest IS NOT NULL"
                    if db.execute(f"{has_long} LIMIT 1").fetchone():
                        _write_long_texts(db, rows, spool.long_texts(folder, pieces))
                pieces, total = pieces + 1, total + count
                advance(count)
            if not file:
                loaded.genre = layout.genre
            elif layout.genre != loaded.genre:
                loaded.notes.append(
                    f"{table.path.parent} holds both posts and queries. Give --genre to have all "
                    "its files read alike."
                )
            loaded.files.append((table.path, table.unit))
            loaded.readings.append(layout.reading())
            loaded.notes += [*layout.notes, *table.notes]
    return loaded


def _kept_fields(layout: Layout, names: Sequence[str]) -> Iterable[Field]:
    table = layout.table
    for name in names:
        fields = (table.chosen(name, scope) for scope in columns.scopes_of(layout.text))
        if (field := next(filter(None, fields), None)) is None or field.is_object:
            present = [field.name for field in table.fields if field.name and not field.is_object]
            raise InputError(
                f"{table.path} has no column {name!r}. It has {', '.join(present[:30])}"
                f"{', ...' if present[30:] else '.'}"
            )
        yield field


def _insert(
    db: DuckDBPyConnection, rows: str, file: int, piece: int, seconds: str, carried: Sequence[str]
) -> int:
    is_long = f"left_out IS NULL AND size > {_LONG_BYTES}"
    end = f"sum(CASE WHEN {is_long} THEN size END) OVER (ROWS UNBOUNDED PRECEDING)"
    ((count,),) = db.execute(
        f"""INSERT INTO rows BY NAME SELECT {file} AS file, line, id, size, seconds,
            coalesce(left_out, CASE WHEN size = 0 THEN {quote(exports.EMPTY)} END) AS left_out,
            CASE WHEN {is_long} THEN concat('[{piece},', {end} - size, ',', size, ']')
                WHEN left_out IS NULL THEN to_json(text)::TEXT END AS text,
            CASE WHEN {is_long} THEN hash(text) END AS digest,
            CASE WHEN seconds IS NULL AND left_out IS NULL THEN time END AS time,
            {", ".join(carried)}
        FROM (SELECT *, strlen(text) AS size, {seconds} AS seconds FROM ({rows}))"""
    ).fetchall()
    return int(count)


def _write_long_texts(db: DuckDBPyConnection, rows: str, path: Path) -> None:
    texts = (
        f"SELECT encode(text) FROM ({rows}) WHERE left_out IS NULL AND strlen(text) > {_LONG_BYTES}"
    )
    db.execute(f"COPY ({texts}) TO {quote(str(path))} (FORMAT blob)")
