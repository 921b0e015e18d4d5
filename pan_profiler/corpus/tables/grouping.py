"""Group rows by author and order them by time, into a spool. DuckDB does it all, on disk."""

import json
import os
import re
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
from pan_profiler.corpus.tables.loading import OPTIONAL, Loaded, load
from pan_profiler.corpus.tables.rows import NOBODY
from pan_profiler.corpus.tables.table import OBJECT, ROUNDED_ID, plain_name
from pan_profiler.data import UNDETERMINED, Genre
from pan_profiler.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LABELS, POSTS = "labels.json", "posts.parquet"

_MARK = quote(spool.RECORD_MARK)
_OWN = f"(left_out IS NULL OR left_out = {quote(layouts.EMPTY)})"
# Twitter marks tweets of links with `q..`.
_NO_LANGUAGE = "und|unk|zxx|art|mis|mul|nan?|q[a-t][a-z]"
_MISSING = {*MISSING, "None", "NONE", "-", "?", "-99", "-999"}
_HIDDEN = """redacted anonymous anonymized anonymised hidden masked unknown undefined guest deleted
    removed xxx xxxx xxxxx *** **** *****"""
_ANONYMOUS = {
    brackets.format(case(word))
    for word in (*_HIDDEN.split(), "deleted user", "deleted account", "redacted user")
    for case in (str.lower, str.upper, str.title)
    for brackets in ("{}", "[{}]", "<{}>", "({})")
}
"""What tools write where they hide an author, and so may stand for many people."""
_ID_NAME = re.compile(r"(?!client|visitor).*(id|idstr|url|pk)")  # a person may have several devices
_DISPLAY_NAME = {"authorname"}
_COMPLETE_SHARE = 0.9


@dataclass(frozen=True)
class Grouped:
    """A finished spool."""

    genre: Genre
    authors: dict[str, int]
    """How many each language has. Their list is the file `authors-<language>`."""
    account: ReadReport
    doubt: str
    """Why the dates cannot be trusted, if they cannot."""


def group(paths: Sequence[Path], source: Source, folder: Path) -> Grouped:
    """Write the spool into `folder`, and account for every row and file."""
    with database.connect(source.path, folder) as db:
        loaded = load(db, paths, source, folder)
        are_queries = loaded.genre == "queries"
        with progress.task("Grouping rows by author"):
            _blank_missing(db, source, loaded)
            candidate = _settle_authors(db, source, loaded)
            tallies = db.execute("SELECT left_out, count(*) FROM rows GROUP BY ALL").fetchall()
            doubt = times.read_the_rest(db, source.options.time_format, are_queries, loaded.place)
            is_grouped = _is_grouped(db)
            texts = _write_texts(db, folder / spool.TEXTS, is_grouped, are_queries)
            authors = _write_authors(db, source, folder, is_grouped)
            _write_labels(db, source, loaded, folder / LABELS)
            if source.per_post:
                _write_posts(db, len(source.columns), folder / POSTS)

        left_out = {reason: number for reason, number in tallies if reason}
        if repeats := dict(tallies).get(None, 0) - texts:
            left_out[layouts.REPEATED] = repeats
        unread = [*loaded.unread, *files.passed_over(source.path, paths, source.truth)]
        account = ReadReport(
            readings=list(dict.fromkeys(each[candidate] for each in loaded.readings)),
            files=len(loaded.files),
            rows=sum(number for _, number in tallies),
            authors=sum(authors.values()),
            texts=texts,
            left_out=dict(sorted(left_out.items(), key=lambda item: (-item[1], item[0]))),
            quoted_lines=loaded.quoted_lines,
            passed_over=[os.path.relpath(path, source.path) for path in unread],
        )
        _report_losses(db, source.path, loaded, account)
    files.warn_of_unread(source.path, unread, paths)
    return Grouped(loaded.genre, authors, account, doubt)


def _settle_authors(db: "DuckDBPyConnection", source: Source, loaded: Loaded) -> int:
    """Make the view `rows` and the table `authors`, and return which candidate is the author.

    Someone whose rows are all empty is an author. Someone with only retweets is not.
    """
    ids = ["id", *(name for name in ("id1", "id2") if name in loaded.columns)]
    candidates = [f"coalesce({', '.join(ids[number::-1])})" for number in range(len(ids))]
    nobodies = {OBJECT, *_MISSING, *_ANONYMOUS} - {*source.options.literal}
    nobody = listed(sorted(nobodies - {source.options.author_id}))
    chosen = _choose_author(db, source.path, candidates, nobody, loaded) if ids[1:] else 0
    if chosen:
        db.execute(f"UPDATE stored SET id = {candidates[chosen]}")
    db.execute(
        f"""UPDATE stored SET left_out = {quote(layouts.UNUSABLE)}
        WHERE id IN (SELECT unnest({nobody})) AND {_OWN}"""
    )
    values = (f"value{number}" for number in range(1 + len(source.columns)))
    absent = "".join(
        f", NULL::{OPTIONAL.get(name, 'TEXT')} AS {name}"
        for name in (*OPTIONAL, *values)
        if name not in loaded.columns
    )
    db.execute(f"CREATE VIEW rows AS SELECT *, rowid AS position{absent} FROM stored")
    if "key" in loaded.columns:  # of a post's copies, the longest is the one that was not cut
        db.execute(
            f"""UPDATE stored SET left_out = {quote(layouts.REPEATED)} WHERE rowid IN (
                SELECT position FROM rows WHERE key IS NOT NULL AND left_out IS NULL
                QUALIFY row_number() OVER (PARTITION BY id, key
                    ORDER BY coalesce(size, strlen(text)) DESC, position) > 1)"""
        )
    has_text = "FILTER (left_out IS NULL)"
    db.execute(
        f"""CREATE TABLE authors AS SELECT *, (row_number() OVER by_id)::INT AS rank,
            coalesce(lower(id) = lag(lower(id)) OVER by_id, false) AS has_case_twin
        FROM (SELECT id, min(position) {has_text} AS first_row,
                max(position) {has_text} AS last_row,
                sum(coalesce(size, strlen(text)) + 1) {has_text} AS size
            FROM rows WHERE {_OWN} GROUP BY id)
        WINDOW by_id AS (ORDER BY lower(id), id)"""
    )
    if rounded := _rounded_id(db, "authors"):
        raise InputError(
            f"The authors' ids in {source.path} were rounded, as to {rounded}, so several people "
            "may be merged in one. Export the ids as text, or name another column that tells "
            "people apart with --user-column."
        )
    return chosen


def _choose_author(
    db: "DuckDBPyConnection", path: Path, candidates: Sequence[str], nobody: str, loaded: Loaded
) -> int:
    """The first candidate that the values do not refute: as rounded, incomplete or shared."""
    cells = ", ".join(
        f"CASE WHEN NOT list_contains({nobody}, {sql}) THEN {sql} END AS id{number}"
        for number, sql in enumerate(candidates)
    )
    db.execute(
        f"CREATE TABLE ids AS SELECT {cells}, count(*) AS n FROM stored WHERE {_OWN} GROUP BY ALL"
    )
    # Each way of reading has a name for each candidate. One that all the files have is preferred.
    names = [
        {plain_name(each[n].author) for each in loaded.readings} for n in range(len(candidates))
    ]
    common = [number for number, spelt in enumerate(names) if len(spelt) == 1]
    filled = {
        n: rows
        for n in common or range(len(candidates))
        if (rows := db.execute(f"SELECT sum(n) FILTER (id{n} NOTNULL) FROM ids").fetchall()[0][0])
        and not _rounded_id(db, f"(SELECT DISTINCT id{n} AS id FROM ids)")
    }
    if loaded.are_exports:  # a layout's own id stays, unless it is often blank
        enough = _COMPLETE_SHARE * max(filled.values(), default=0)
        chosen = next((n for n in filled if filled[n] >= enough), 0)
        chosen = min(filled) if filled and names[chosen] == _DISPLAY_NAME else chosen
    else:
        chosen = max(filled, key=filled.__getitem__, default=0)
    # Handles change, so two handles for one id are no sign of two people.
    for other in () if all(map(_ID_NAME.fullmatch, names[chosen])) else filled:
        shared = db.execute(
            f"""SELECT id{chosen} FROM ids WHERE NOT regexp_full_match(id{chosen}, '\\d+')
            GROUP BY ALL HAVING count(DISTINCT id{other}) > 1 ORDER BY ALL LIMIT 1"""
        ).fetchone()
        if not shared or names[other] == _DISPLAY_NAME:
            continue
        if all(map(_ID_NAME.fullmatch, names[other])) and filled[other] >= filled[chosen]:
            return other
        readings = max(loaded.readings, key=lambda each: len({*each}))
        raise InputError(
            f"{path}: the authors may be in {readings[chosen].author!r} or in "
            f"{readings[other].author!r}, and {shared[0]!r} in the first goes with several values "
            "in the second. Name their column with --user-column."
        )
    return chosen


def _rounded_id(db: "DuckDBPyConnection", ids: str) -> str | None:
    """An id that has been a float. Excel keeps 15 digits, and may write zeros for the others."""
    is_long = "regexp_full_match(id, '\\d{17,}')"
    ((exponent, zeros, are_all_zeros, zero_count),) = db.execute(
        f"""SELECT min(id) FILTER (regexp_full_match(id, {quote(ROUNDED_ID.pattern)})),
            min(id) FILTER ({is_long}), bool_and(trim(id[16:], '0') = '') FILTER ({is_long}),
            sum(strlen(id) - 15) FILTER ({is_long}) FROM {ids}"""
    ).fetchall()
    return exponent or (zeros if are_all_zeros and zero_count > 2 else None)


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
    db: "DuckDBPyConnection", path: Path, is_grouped: bool, drops_repeats: bool
) -> int:
    """Write a record for each author who has texts, and count the texts."""
    rows = "SELECT id AS author, text, place, is_repost FROM rows WHERE left_out IS NULL"
    if not is_grouped:
        rows = """SELECT rank AS author, text, place, is_repost FROM rows JOIN authors USING (id)
            WHERE left_out IS NULL ORDER BY rank, seconds NULLS LAST, position"""
    value = "coalesce(place, to_json(text)::TEXT)"
    return _write(
        db,
        path,
        f"""SELECT CASE WHEN is_first THEN {_MARK} ELSE ',' END
            || CASE WHEN is_repost THEN '{{"repost":' || {value} || '}}' ELSE {value} END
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
    """Write how many posts each author has on each day, with each set of values."""
    values = "".join(f"coalesce(value{n}, '') AS value{n}, " for n in range(1, 1 + columns))
    day = f"""CASE WHEN seconds BETWEEN {times.UNDATED / 2} AND 1e11
        THEN DATE '1970-01-01' + floor(seconds / 86400)::INT END"""
    db.execute(
        f"""COPY (SELECT id, {values}{day} AS day, count(*) FILTER (left_out IS NULL) AS posts
        FROM rows WHERE {_OWN} GROUP BY ALL) TO {quote(str(path))} (FORMAT parquet)"""
    )


def _report_losses(
    db: "DuckDBPyConnection", path: Path, loaded: Loaded, account: ReadReport
) -> None:
    """Warn of rows that were lost, and refuse a table that has no author left."""
    left_out, lost = account.left_out, ""
    if unusable := left_out.get(layouts.UNUSABLE):
        ((file, line, id_),) = db.execute(
            f"SELECT file, line, id FROM rows WHERE left_out = {quote(layouts.UNUSABLE)} LIMIT 1"
        ).fetchall()
        lost = (
            f"{unusable:,} of the {'log' if loaded.genre == 'queries' else 'table'}'s rows name no "
            "user or have the wrong number of fields, and were left out. The first is "
            f"{loaded.place(file, line)}."
        )
        if id_ in _ANONYMOUS:
            lost += f" Its author is {id_!r}: it was anonymised, so who wrote it cannot be known."
    if not account.authors:
        hints = [f"Left out: {', '.join(account.reasons)}."] * bool(left_out)
        hints += ["--keep-retweets keeps retweets."] * (layouts.RETWEETS in left_out)
        if layouts.NOT_SEARCHES in left_out:
            hints.append("Only a history that was exported in English can be read.")
        raise InputError(" ".join([f"{path} holds no user's rows.", *hints, lost]).strip())
    if lost:
        warn(lost)
    empty, repeated = left_out.get(layouts.EMPTY, 0), left_out.get(layouts.REPEATED, 0)
    if loaded.genre == "queries" and (empty or repeated):
        warn(
            f"The log's {account.rows:,} rows hold {account.texts:,} queries of "
            f"{account.authors:,} users. {empty:,} rows are empty and {repeated:,} repeat their "
            "user's previous query, as a click or a next page does."
        )
