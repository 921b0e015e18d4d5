"""Group rows by author and order them by time, into a spool. DuckDB does it all, on disk."""

import json
import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pan_profiler._util import progress
from pan_profiler._util.messages import count, warn
from pan_profiler.cells import MISSING, NA
from pan_profiler.corpus.base import ReadReport, Source
from pan_profiler.corpus.options import LANGUAGE_NAMES
from pan_profiler.corpus.tables import database, files, layouts, spool, times
from pan_profiler.corpus.tables.database import listed, quote
from pan_profiler.corpus.tables.identity import rounded_id
from pan_profiler.corpus.tables.loading import Loaded, load
from pan_profiler.corpus.tables.rows import NOBODY
from pan_profiler.corpus.tables.rules import Rules
from pan_profiler.corpus.tables.shapes import ANONYMOUS, OWN
from pan_profiler.data import UNDETERMINED, Genre
from pan_profiler.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LABELS, POSTS = "labels.json", "posts.parquet"

_MARK = quote(spool.RECORD_MARK)
# Twitter marks tweets of links with `q..`.
_NO_LANGUAGE = "und|unk|zxx|art|mis|mul|nan?|q[a-t][a-z]"


@dataclass(frozen=True)
class Grouped:
    """A finished spool."""

    genre: Genre
    authors: dict[str, int]
    """How many each language has. Their list is the file `authors-<language>`."""
    report: ReadReport
    doubt: str
    """Why the dates cannot be trusted, if they cannot."""


def group(paths: Sequence[Path], source: Source, folder: Path) -> Grouped:
    """Write the spool into `folder`, and account for every row and file."""
    with database.connect(source.path, folder) as db:
        rules = Rules(source)
        loaded = load(db, paths, source, folder, rules)
        are_queries = loaded.genre == "queries"
        with progress.task("Grouping rows by author"):
            _blank_missing(db, source, loaded)
            candidate, doubt = rules.settle(
                db, loaded.columns, loaded.readings, loaded.place, are_queries
            )
            _make_authors(db, source.path)
            tallies = db.execute("SELECT left_out, count(*) FROM rows GROUP BY ALL").fetchall()
            is_grouped = _is_grouped(db)
            texts = _write_texts(db, folder / spool.TEXTS, is_grouped, are_queries, source)
            authors = _write_authors(db, source, folder, is_grouped)
            _write_labels(db, source, loaded, folder / LABELS)
            if source.per_post:
                _write_posts(db, len(source.columns), folder / POSTS)

        left_out = {reason: number for reason, number in tallies if reason}
        if repeats := dict(tallies).get(None, 0) - texts:
            left_out[layouts.REPEATED] = repeats
        unread = [*loaded.unread, *files.passed_over(source.path, paths, source.truth)]
        report = ReadReport(
            readings=list(dict.fromkeys(each[candidate] for each in loaded.readings)),
            files=len(loaded.files),
            rows=sum(number for _, number in tallies),
            authors=sum(authors.values()),
            texts=texts,
            left_out=dict(sorted(left_out.items(), key=lambda item: (-item[1], item[0]))),
            quoted_lines=rules.quoted_lines,
            passed_over=[os.path.relpath(path, source.path) for path in unread],
            private_channels=_private_channels(db, loaded),
        )
        _report_losses(db, source.path, loaded, report)
    files.warn_of_unread(source.path, unread, paths)
    return Grouped(loaded.genre, authors, report, doubt)


def _make_authors(db: "DuckDBPyConnection", path: Path) -> None:
    """Make the table `authors`, or refuse ids that were rounded."""
    has_text = "FILTER (left_out IS NULL)"
    db.execute(
        f"""CREATE TABLE authors AS SELECT *, (row_number() OVER by_id)::INT AS rank,
            coalesce(lower(id) = lag(lower(id)) OVER by_id, false) AS has_case_twin
        FROM (SELECT id, min(position) {has_text} AS first_row,
                max(position) {has_text} AS last_row,
                sum(coalesce(size, strlen(text)) + 1) {has_text} AS size
            FROM rows WHERE {OWN} GROUP BY id)
        WINDOW by_id AS (ORDER BY lower(id), id)"""
    )
    if rounded := rounded_id(db, "authors"):
        raise InputError(
            f"The authors' ids in {path} were rounded, as to {rounded}, so several people "
            "may now share one. Export the ids as text, or name another column that tells "
            "people apart with --user-column."
        )


def _private_channels(db: "DuckDBPyConnection", loaded: Loaded) -> dict[str, int]:
    """How many posts were read from each of Slack's private channels."""
    paths = [path for path, *_ in loaded.files]
    posts: Counter[str] = Counter()
    if private := files.private_channels(paths):
        by_file = "SELECT file, count(*) FROM rows WHERE left_out IS NULL GROUP BY file"
        for file, number in db.execute(by_file).fetchall():
            if paths[file].parent in private:
                posts[paths[file].parent.name] += number
    return dict(sorted(posts.items()))


def _blank_missing(db: "DuckDBPyConnection", source: Source, loaded: Loaded) -> None:
    """Empty the missing values of the kept columns, and count them. Do so for a bare `NA` among
    the ids and the labels too, where only the file's kind shows that it is one."""
    literal = {*source.options.literal, source.options.author_id}
    files_with_na = [] if NA in literal else loaded.files_with_na
    in_such_a_file = f"file IN (SELECT unnest({files_with_na}::INT[]))"
    spellings = listed(sorted(MISSING - literal))
    kept = {f"value{number}": name for number, name in enumerate(source.columns, 1)}
    for column in ["id", *sorted(c for c in loaded.columns if c.startswith(("id", "value")))]:
        is_missing = f"({column} = {quote(NA)} AND {in_such_a_file})"
        if column in kept:
            is_missing += f" OR {column} IN (SELECT unnest({spellings}))"
            ((cells, rows, authors),) = db.execute(
                f"""SELECT list(DISTINCT {column}), count(*), count(DISTINCT id) FROM stored
                WHERE {is_missing}"""
            ).fetchall()
            if rows:
                hint = " If NA is a real value, give --literal NA." if NA in cells else ""
                warn(
                    f"{kept[column]} is missing in {count(rows, 'row')} of "
                    f"{count(authors, 'author')}, where it is "
                    f"{' or '.join(map(repr, sorted(cells)))}.{hint}"
                )
        blank = quote(NOBODY) if column.startswith("id") else "NULL"
        db.execute(f"UPDATE stored SET {column} = {blank} WHERE {is_missing}")


def _is_grouped(db: "DuckDBPyConnection") -> bool:
    """Whether each author's rows already stand together, and in order."""
    overlaps = "FROM authors QUALIFY first_row < lag(last_row) OVER (ORDER BY first_row)"
    steps_back = """FROM (SELECT id, coalesce(seconds, 'infinity') AS moment FROM rows
            WHERE left_out IS NULL)
        QUALIFY id = lag(id) OVER () AND moment < lag(moment) OVER ()"""
    return not any(db.execute(f"{sql} LIMIT 1").fetchone() for sql in (overlaps, steps_back))


def _write_texts(
    db: "DuckDBPyConnection", path: Path, is_grouped: bool, drops_repeats: bool, source: Source
) -> int:
    """Write a record for each author who has texts, and count the texts."""
    rows = "SELECT id AS author, text, place, is_repost FROM rows WHERE left_out IS NULL"
    if not is_grouped:
        rows = """SELECT rank AS author, text, place, is_repost FROM rows JOIN authors USING (id)
            WHERE left_out IS NULL ORDER BY rank, seconds NULLS LAST, position"""
    is_marked = "false" if source.options.keep_retweets else "is_repost"
    value = "coalesce(place, to_json(text)::TEXT)"
    return _write(
        db,
        path,
        f"""SELECT CASE WHEN is_first THEN {_MARK} ELSE ',' END
            || CASE WHEN {is_marked} THEN '{{"repost":' || {value} || '}}' ELSE {value} END
        FROM (SELECT *, author IS DISTINCT FROM lag(author) OVER () AS is_first,
            {"text = lag(text) OVER ()" if drops_repeats else "false"} AS is_repeat FROM ({rows}))
        WHERE is_first OR NOT is_repeat""",
    )


def _write_authors(
    db: "DuckDBPyConnection", source: Source, folder: Path, is_grouped: bool
) -> dict[str, int]:
    """Give each author the language and the kept values that most of their rows have."""
    known = f"list_contains({listed(source.languages)}::TEXT[], value)"
    db.execute(
        f"""CREATE TABLE kept0 AS
        SELECT id, arg_min(value, (-posts, NOT {known}, value)) AS value FROM (
            SELECT id, {_language(source.languages)} AS value, sum(posts) AS posts FROM (
                SELECT id, value0 AS lang, count(*) AS posts FROM rows
                WHERE left_out IS NULL AND value0 IS NOT NULL GROUP BY ALL) GROUP BY ALL)
        WHERE value IS NOT NULL GROUP BY id"""
    )
    cells = ["to_json(id)", "coalesce(size, 0)", "coalesce(record::TEXT, 'null')", "has_case_twin"]
    for number, name in enumerate(source.columns, 1):
        db.execute(
            f"""CREATE TABLE kept{number} AS
            SELECT id, arg_min(value, (-times, first_row)) AS value, count(*) AS choices FROM (
                SELECT id, value{number} AS value, count(*) AS times, min(position) AS first_row
                FROM rows WHERE value{number} IS NOT NULL GROUP BY ALL) GROUP BY id"""
        )
        cells.append(f"to_json(coalesce(kept{number}.value, ''))")
        ((mixed, first),) = db.execute(
            f"SELECT count(*), min(id) FROM kept{number} JOIN authors USING (id) WHERE choices > 1"
        ).fetchall()
        if mixed and not source.per_post:
            warn(
                f"{name!r} differs from row to row for {count(mixed, 'author')}, such as "
                f"{first!r}. Each keeps the value that most of their rows have."
            )
    db.execute(
        f"""CREATE TABLE records AS
        SELECT rank, {_MARK} || concat_ws(',', {", ".join(cells)}) AS record,
            coalesce(kept0.value, {quote(UNDETERMINED)}) AS lang
        FROM (SELECT *, CASE WHEN first_row IS NOT NULL THEN row_number() OVER (
                ORDER BY first_row IS NULL, {"first_row" if is_grouped else "rank"}) - 1 END
            AS record FROM authors)
        {" ".join(f"LEFT JOIN kept{n} USING (id)" for n in range(1 + len(source.columns)))}"""
    )
    records = "SELECT record FROM records WHERE lang = {} ORDER BY rank"
    return {
        lang: _write(db, folder / f"authors-{lang}", records.format(quote(lang)))
        for (lang,) in db.execute("SELECT DISTINCT lang FROM records ORDER BY lang").fetchall()
    }


def _language(known: Collection[str]) -> str:
    """SQL for `lang` as a code: the model's very own if it has that, and else without a region."""
    code = "replace(lower(trim(split_part(lang, ',', 1), '[]''\" ')), '_', '-')"
    primary = f"split_part({code}, '-', 1)"
    names = " ".join(f"WHEN {code} = '{name}' THEN '{to}'" for name, to in LANGUAGE_NAMES.items())
    return f"""CASE {names} WHEN regexp_full_match({primary}, '{_NO_LANGUAGE}') THEN NULL
        WHEN list_contains({listed(known)}::TEXT[], {code}) THEN {code}
        WHEN regexp_full_match({primary}, '[a-z]{{2,12}}') THEN {primary} END"""


def _write(db: "DuckDBPyConnection", path: Path, lines: str) -> int:
    ((written,),) = db.execute(
        f"""COPY ({lines}) TO {quote(str(path))}
        (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\t', NEW_LINE '\\n')"""
    ).fetchall()
    spool.write_index(path)
    return int(written)


def _write_labels(db: "DuckDBPyConnection", source: Source, loaded: Loaded, path: Path) -> None:
    """Write the first of each author's rows with the same labels, unless those are all empty."""
    names = list(dict.fromkeys(name for *_, traits in loaded.files for name in traits if name))
    first = 1 + len(source.columns)
    width = max((len(traits) for *_, traits in loaded.files), default=0)
    values = (f"value{number}" for number in range(first, first + width))
    cells = ", ".join(value if value in loaded.columns else "NULL" for value in values)
    rows: dict[tuple[str, ...], int] = {}
    distinct = f"""SELECT file, min(line), id, [{cells}]::TEXT[]
        FROM rows SEMI JOIN authors USING (id) GROUP BY ALL ORDER BY ALL"""
    for file, line, id_, labels in db.execute(distinct).fetchall() if names else ():
        if any(labels):
            by_name = dict(zip(loaded.files[file][2], labels, strict=False))
            rows.setdefault((id_, *(by_name.get(name) or "" for name in names)), line)
    sheet = [names, [*loaded.unread_columns], [[line, *row] for row, line in rows.items()]]
    path.write_text(json.dumps(sheet))


def _write_posts(db: "DuckDBPyConnection", columns: int, path: Path) -> None:
    """Write how many posts each author has on each day, with each set of values.

    A post that fills several rows has the values of them all. It is listed under its number,
    `post`, and not counted in `posts`, so that it can be counted once in each of its groups.
    """
    values = "".join(f"coalesce(value{n}, '') AS value{n}, " for n in range(1, 1 + columns))
    seconds = "if(post IS NULL, seconds, its_seconds)"
    day = f"""CASE WHEN {seconds} BETWEEN {times.UNDATED / 2} AND 1e11
        THEN DATE '1970-01-01' + floor({seconds} / 86400)::INT END"""
    of_one_post = """(SELECT position, original AS post FROM repeats
            UNION SELECT original, original FROM repeats)
        JOIN (SELECT position AS post, seconds AS its_seconds FROM rows) USING (post)"""
    db.execute(
        f"""COPY (SELECT id, {values}{day} AS day, post,
            count(*) FILTER (left_out IS NULL AND post IS NULL) AS posts
        FROM rows LEFT JOIN (FROM {of_one_post}) USING (position)
        WHERE {OWN} OR post NOTNULL GROUP BY ALL) TO {quote(str(path))} (FORMAT parquet)"""
    )


def _report_losses(
    db: "DuckDBPyConnection", path: Path, loaded: Loaded, report: ReadReport
) -> None:
    """Warn of rows that were lost, and refuse a table that has no author left."""
    left_out, lost = report.left_out, ""
    if unusable := left_out.get(layouts.UNUSABLE):
        ((file, line, id_),) = db.execute(
            f"SELECT file, line, id FROM rows WHERE left_out = {quote(layouts.UNUSABLE)} LIMIT 1"
        ).fetchall()
        lost = (
            f"{unusable:,} of the {'log' if loaded.genre == 'queries' else 'table'}'s rows had no "
            "author, or the wrong number of fields, and could not be used. The first is "
            f"{loaded.place(file, line)}."
        )
        if id_ in ANONYMOUS:
            lost += f" Its author is {id_!r}: it was anonymised, so who wrote it cannot be known."
    if not report.authors:
        hints = [f"Left out: {', '.join(report.reasons)}."] if left_out else []
        if layouts.RETWEETS in left_out:
            hints.append("--keep-retweets keeps retweets.")
        if layouts.NOT_SEARCHES in left_out:
            hints.append("Only a history that was exported in English can be read.")
        raise InputError(" ".join([f"{path} holds no user's rows.", *hints, lost]).strip())
    if lost:
        warn(lost)
    empty, repeated = left_out.get(layouts.EMPTY, 0), left_out.get(layouts.REPEATED, 0)
    if loaded.genre == "queries" and (empty or repeated):
        warn(
            f"The log's {report.rows:,} rows hold {report.texts:,} queries of "
            f"{count(report.authors, 'user')}. Left out were {count(empty, 'empty row')}, and "
            f"{count(repeated, 'repeat')} of a user's previous query, which is how a log records "
            "a click or a next page."
        )
