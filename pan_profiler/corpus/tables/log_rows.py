"""Load log files of any layout into one DuckDB table: `log(file, line, place, id, query, time)`.

Python decodes the text, because DuckDB's own reader knows few encodings offline. A row that names
no user, or ends before its query, is kept with a NULL id so that it can be reported.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import duckdb

from pan_profiler import progress
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables import delimited, log_layout
from pan_profiler.corpus.tables.database import identifier, parquet, quote
from pan_profiler.corpus.tables.log_layout import Layout

_UNIT = "\x1f"
_ROWS_AT_ONCE = 20_000
_LINES = """SELECT $before + generate_subscripts(block, 1)::BIGINT AS line, unnest(block) AS raw
    FROM (SELECT string_split($block, chr(10)) AS block)"""


def load(db: duckdb.DuckDBPyConnection, files: Sequence[Path], options: ReadOptions) -> None:
    db.execute(
        "CREATE TABLE log (file INT, line BIGINT, place INT, id TEXT, query TEXT, time TEXT)"
    )
    with progress.task("Reading the log's rows") as advance:
        for number, path in enumerate(files):
            if is_parquet(path):
                db.execute(_insert(number, _parquet_rows(db, path, options)))
            elif layout := log_layout.recognise(path, options):
                sql = _insert(
                    number, _text_rows(layout, log_layout.line_user(path, len(files) > 1))
                )
                lines_before = 0
                for block in _blocks(path, layout, options.encoding):
                    db.execute(sql, {"block": block, "before": lines_before})
                    lines_before += (count := block.count("\n") + 1)
                    advance(count)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _insert(file: int, rows: str) -> str:
    return f"""INSERT INTO log SELECT {file}, line, place,
        CASE WHEN query IS NOT NULL OR trim(time) <> '' THEN nullif(trim(id), '') END,
        replace(coalesce(query, ''), chr(160), ' '), nullif(trim(time), '') FROM ({rows})"""


def _time(parts: Sequence[str]) -> str:
    return f"concat_ws(' ', {', '.join(parts)})" if parts else "NULL::TEXT"


def _parquet_rows(db: duckdb.DuckDBPyConnection, path: Path, options: ReadOptions) -> str:
    names = [row[0] for row in db.execute(f"DESCRIBE FROM {parquet(path)}").fetchall()]
    columns = log_layout.named_columns(names, options)
    if columns is None or columns.user is None:
        raise log_layout.unknown_columns(path, names)
    cells = [f"{identifier(name)}::TEXT" for name in names]
    return f"""SELECT file_row_number + 1 AS line, 1 AS place, {cells[columns.user]} AS id,
        coalesce({cells[columns.query]}, '') AS query,
        {_time([cells[i] for i in columns.time])} AS time
        FROM {parquet(path, ", file_row_number = true")}"""


def _text_rows(layout: Layout, line_user: str) -> str:
    columns, dialect = layout.columns, layout.dialect
    separator = _UNIT if dialect is None or dialect.quoted else dialect.separator
    if dialect is None:
        keys = ("/" + key.replace("~", "~0").replace("/", "~1") for key in layout.header)
        split = f"try(json_extract_string(raw, [{', '.join(map(quote, keys))}]))"
    else:
        split = f"string_split(raw, {quote(separator)})"

    query = f"cells[{columns.query + 1}]"
    rest = f"cells[{columns.query + 1}:]"
    if dialect is None:
        query = f"coalesce({query}, '')"
    elif layout.wide:
        if columns.user is None:
            rest = f"string_split({query}, {quote(log_layout.JOINER)})"
        query = f"CASE WHEN len({rest}) > 0 THEN {rest} ELSE [''] END"
    elif layout.open_ended:
        mark = quote(dialect.separator)
        query = f"""CASE WHEN len(cells) > {columns.query + 1}
            THEN rtrim(array_to_string({rest}, {mark}), {mark}) ELSE {query} END"""
    elif layout.bracketed:
        query = rf"replace(regexp_replace(trim({query}), '^\[(.*)\]$', '\1'), '+', ' ')"

    user = f"{quote(line_user)} || line" if columns.user is None else f"cells[{columns.user + 1}]"
    wanted = f"line > {layout.skip} AND trim(raw, {quote(' ' + separator)}) <> ''"
    if dialect is not None and layout.header:
        wanted += f" AND raw <> {quote(separator.join(layout.header))}"  # files joined with `cat`
        if not layout.open_ended:
            # A stray separator would shift the later columns.
            fits = f"len(cells) <= {len(layout.header)} OR trim(cells[-1]) = ''"
            user = f"CASE WHEN {fits} THEN {user} END"
    rows = f"""SELECT line, {user} AS id, {query} AS query,
        {_time([f"cells[{i + 1}]" for i in columns.time])} AS time
        FROM (SELECT line, {split} AS cells FROM ({_LINES}) WHERE {wanted})"""
    if layout.wide:
        return f"""SELECT line, generate_subscripts(query, 1) AS place, id, unnest(query) AS query,
            time FROM ({rows})"""
    return f"SELECT *, 1 AS place FROM ({rows})"


def _blocks(path: Path, layout: Layout, encoding: str) -> Iterator[str]:
    """The file's lines, a block at a time. Quoted rows are rewritten with plain separators."""
    if layout.dialect is None or not layout.dialect.quoted:
        yield from delimited.blocks(path, encoding)
        return
    rows = layout.dialect.rows(line.replace(_UNIT, " ") for line in delimited.lines(path, encoding))
    while part := [_UNIT.join(row).replace("\n", " ") for row in islice(rows, _ROWS_AT_ONCE)]:
        yield "\n".join(part)
