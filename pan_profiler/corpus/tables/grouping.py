"""Group rows by author and order them by time, into a spool. DuckDB does it all, on disk."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from pan_profiler._util import progress
from pan_profiler._util.messages import count
from pan_profiler.corpus.account import Account
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.editions import LANGUAGE_NAMES
from pan_profiler.corpus.tables import columns, database, exports, spool, times
from pan_profiler.corpus.tables.database import quote
from pan_profiler.corpus.tables.layout import Layout
from pan_profiler.corpus.tables.loading import Loaded, load
from pan_profiler.data import UNDETERMINED, Genre
from pan_profiler.errors import InputError

_MARK = quote(spool.RECORD_MARK)
_NO_LANGUAGE = "und|unk|zxx|art|mis|mul|nan|q[a-t][a-z]"  # Twitter marks tweets of links with `q..`
_SHARED_IDS = (
    "[deleted]", "[removed]", "deleted", "anonymous", "unknown", "guest", "none", "null", "nan",
    "na", "n/a", "#n/a", "#name?", "#value!", "<na>", "undefined", "automoderator",
)  # fmt: skip
"""What tools write where they have no author, and so may stand for many people."""


@dataclass(frozen=True)
class Grouped:
    """A finished spool."""

    genre: Genre
    authors: dict[str, int]
    """How many each language has. Their list is the file `authors-<language>`."""
    account: Account
    notes: list[str]


def group(layouts: Iterable[Layout], source: Source, folder: Path) -> Grouped:
    """Write the spool into `folder`, and account for every row."""
    with database.connect(source.path, folder) as db:
        loaded = load(db, layouts, source, folder)
        are_queries = loaded.genre == "queries"
        with progress.task("Grouping rows by author"):
            tallies = db.execute("SELECT left_out, count(*) FROM rows GROUP BY ALL").fetchall()
            seconds, notes = times.read_the_rest(
                db, source.options.time_format, are_queries, loaded.place
            )
            _list_authors(db)
            is_grouped = _is_grouped(db, seconds)
            texts = _write_texts(db, folder / spool.TEXTS, seconds, is_grouped, are_queries)
            notes += _doubtful_ids(db, source.path)
            notes += _choose_values(db, source, loaded.has_languages)
            authors = _write_authors(db, folder, len(source.columns), is_grouped)

        left_out = {reason: number for reason, number in tallies if reason}
        if repeats := dict(tallies).get(None, 0) - texts:
            left_out[exports.REPEATED] = repeats
        account = Account(
            list(dict.fromkeys(loaded.readings)), len(loaded.files),
            sum(number for _, number in tallies), sum(authors.values()), texts,
            dict(sorted(left_out.items(), key=lambda item: (-item[1], item[0]))),
        )  # fmt: skip
        notes = [*loaded.notes, *notes, *_left_out_notes(db, source.path, loaded, account)]
    return Grouped(loaded.genre, authors, account, list(dict.fromkeys(notes)))


def _list_authors(db: DuckDBPyConnection) -> None:
    """Someone whose rows are all empty is an author. Someone with only retweets is not."""
    has_text = "FILTER (left_out IS NULL)"
    db.execute(
        f"""CREATE TABLE authors AS SELECT *, (row_number() OVER by_id)::INT AS rank,
            coalesce(lower(id) = lag(lower(id)) OVER by_id, false) AS has_case_twin
        FROM (SELECT id, min(rowid) {has_text} AS first_row, max(rowid) {has_text} AS last_row,
                sum(size + 1) {has_text} AS size
            FROM rows WHERE left_out IS NULL OR left_out = {quote(exports.EMPTY)} GROUP BY id)
        WINDOW by_id AS (ORDER BY lower(id), id)"""
    )


def _is_grouped(db: DuckDBPyConnection, seconds: str) -> bool:
    """Whether each author's rows already stand together, and in order."""
    overlaps = "FROM authors QUALIFY first_row < lag(last_row) OVER (ORDER BY first_row)"
    steps_back = f"""FROM (SELECT id, coalesce({seconds}, 'infinity') AS moment FROM rows
            WHERE left_out IS NULL)
        QUALIFY id = lag(id) OVER () AND moment < lag(moment) OVER ()"""
    return not any(db.execute(f"{sql} LIMIT 1").fetchone() for sql in (overlaps, steps_back))


def _write_texts(
    db: DuckDBPyConnection, path: Path, seconds: str, is_grouped: bool, drops_repeats: bool
) -> int:
    """Write a record for each author who has texts, and count the texts."""
    # A long text is compared by its digest, since its value is only where it lies.
    rows = f"""SELECT id, text, digest, {seconds} AS moment, rowid AS position FROM rows
        WHERE left_out IS NULL"""
    if is_grouped:
        rows = f"SELECT id AS author, text, digest FROM ({rows})"
    else:
        rows = f"""SELECT rank AS author, text, digest FROM ({rows}) JOIN authors USING (id)
            ORDER BY rank, moment NULLS LAST, position"""
    is_repeat = "coalesce(digest = lag(digest) OVER (), text = lag(text) OVER ())"
    return _write(
        db,
        path,
        f"""SELECT CASE WHEN is_first THEN {_MARK} ELSE ',' END || text
        FROM (SELECT text, author IS DISTINCT FROM lag(author) OVER () AS is_first,
            {is_repeat if drops_repeats else "false"} AS is_repeat FROM ({rows}))
        WHERE is_first OR NOT is_repeat""",
    )


def _choose_values(db: DuckDBPyConnection, source: Source, has_languages: bool) -> list[str]:
    """Give each author the language and the kept values that most of their rows have."""
    notes = []
    language = _language(source.languages) if has_languages else "NULL::TEXT"
    known = f"list_contains([{', '.join(map(quote, source.languages))}]::TEXT[], value)"
    db.execute(
        f"""CREATE TABLE languages AS
        SELECT id, arg_min(value, (-posts, NOT {known}, value)) AS value FROM (
            SELECT id, {language} AS value, sum(posts) AS posts FROM (
                SELECT id, lang, count(*) AS posts FROM rows
                WHERE left_out IS NULL AND lang IS NOT NULL GROUP BY ALL) GROUP BY ALL)
        WHERE value IS NOT NULL GROUP BY id"""
    )
    for number, name in enumerate(source.columns):
        db.execute(
            f"""CREATE TABLE kept{number} AS
            SELECT id, arg_min(value, (-times, first_row)) AS value, count(*) AS choices FROM (
                SELECT id, kept{number} AS value, count(*) AS times, min(rowid) AS first_row
                FROM rows WHERE id IS NOT NULL AND kept{number} <> '' GROUP BY ALL) GROUP BY id"""
        )
        ((mixed, first),) = db.execute(
            f"SELECT count(*), min(id) FROM kept{number} JOIN authors USING (id) WHERE choices > 1"
        ).fetchall()
        if mixed:
            notes.append(
                f"{name!r} differs from row to row for {count(mixed, 'author')}, such as "
                f"{first!r}. Each keeps the value that most of their rows have."
            )
    return notes


def _language(known: Collection[str]) -> str:
    """SQL for `lang` as a code: the model's very own if it has that, and else without a region."""
    code = "replace(lower(split_part(lang, ',', 1)), '_', '-')"
    primary = f"split_part({code}, '-', 1)"
    names = " ".join(f"WHEN {code} = '{name}' THEN '{to}'" for name, to in LANGUAGE_NAMES.items())
    return f"""CASE {names} WHEN regexp_full_match({primary}, '{_NO_LANGUAGE}') THEN NULL
        WHEN list_contains([{", ".join(map(quote, known))}], {code}) THEN {code}
        WHEN regexp_full_match({primary}, '[a-z]{{2,12}}') THEN {primary} END"""


def _write_authors(
    db: DuckDBPyConnection, folder: Path, kept: int, is_grouped: bool
) -> dict[str, int]:
    tables = [f"kept{number}" for number in range(kept)]
    values = [
        "to_json(id)", "coalesce(size, 0)", "coalesce(record::TEXT, 'null')", "has_case_twin",
        *(f"to_json(coalesce({table}.value, ''))" for table in tables),
    ]  # fmt: skip
    order = "first_row" if is_grouped else "rank"
    db.execute(
        f"""CREATE TABLE records AS
        SELECT rank, {_MARK} || concat_ws(',', {", ".join(values)}) AS record,
            coalesce(languages.value, {quote(UNDETERMINED)}) AS lang
        FROM (SELECT *, CASE WHEN first_row IS NOT NULL THEN row_number() OVER (
                ORDER BY first_row IS NULL, {order}) - 1 END AS record FROM authors)
        {" ".join(f"LEFT JOIN {table} USING (id)" for table in ["languages", *tables])}"""
    )
    languages = db.execute("SELECT DISTINCT lang FROM records ORDER BY lang").fetchall()
    return {
        lang: _write(
            db,
            folder / f"authors-{lang}",
            f"SELECT record FROM records WHERE lang = {quote(lang)} ORDER BY rank",
        )
        for (lang,) in languages
    }


def _write(db: DuckDBPyConnection, path: Path, lines: str) -> int:
    ((written,),) = db.execute(
        f"""COPY ({lines}) TO {quote(str(path))}
        (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\t', NEW_LINE '\\n')"""
    ).fetchall()
    spool.write_index(path)
    return int(written)


def _doubtful_ids(db: DuckDBPyConnection, path: Path) -> list[str]:
    """Warn of ids that may each stand for many people."""
    is_rounded = f"regexp_full_match(id, {quote(columns.ROUNDED_ID)})"
    is_shared = f"list_contains([{', '.join(map(quote, _SHARED_IDS))}], lower(id))"
    ((rounded, example, shared),) = db.execute(
        f"""SELECT count(*) FILTER ({is_rounded}), min(id) FILTER ({is_rounded}),
            list(id ORDER BY id) FILTER ({is_shared}) FROM authors"""
    ).fetchall()
    notes = []
    if rounded:
        notes.append(columns.rounding_note(path, example))
    if shared:
        notes.append(
            f"In {path}, each of {', '.join(map(repr, shared))} is taken for one author. If it "
            "stands for many people, remove those rows."
        )
    return notes


def _left_out_notes(
    db: DuckDBPyConnection, path: Path, loaded: Loaded, account: Account
) -> Sequence[str]:
    """Warn of rows that were lost, and refuse a table that has no author left."""
    notes, left_out = [], account.left_out
    noun = "log" if loaded.genre == "queries" else "table"
    if unusable := left_out.get(exports.UNUSABLE):
        ((file, line),) = db.execute(
            f"SELECT file, line FROM rows WHERE left_out = {quote(exports.UNUSABLE)} LIMIT 1"
        ).fetchall()
        notes.append(
            f"{unusable:,} of the {noun}'s rows name no user or have the wrong number of fields, "
            f"and were left out. The first is {loaded.place(file, line)}."
        )
    empty, repeated = left_out.get(exports.EMPTY, 0), left_out.get(exports.REPEATED, 0)
    if loaded.genre == "queries" and (empty or repeated):
        notes.append(
            f"The log's {account.rows:,} rows hold {account.texts:,} queries of "
            f"{account.authors:,} users. {empty:,} rows are empty and {repeated:,} repeat their "
            "user's previous query, as a click or a next page does."
        )
    if not account.authors:
        reasons = [f"Left out: {', '.join(account.reasons)}."] * bool(left_out)
        hints = ["--keep-retweets keeps retweets."] * (exports.RETWEETS in left_out)
        if exports.NOT_SEARCHES in left_out:
            hints.append("Only a history that was exported in English can be read.")
        raise InputError(" ".join([f"{path} holds no user's rows.", *reasons, *hints, *notes]))
    return notes
