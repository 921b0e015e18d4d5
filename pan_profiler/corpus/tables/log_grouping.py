"""Group a log's rows by user and order them by time, on disk, into a spool."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

from pan_profiler import progress
from pan_profiler.corpus import limits
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables import database, log_rows, log_times
from pan_profiler.corpus.tables.spool import write_spool

_ROWS_AT_ONCE = 20_000


def group(files: Sequence[Path], options: ReadOptions, folder: Path) -> tuple[int, list[str]]:
    """Write the spool into `folder`. Return the number of users, and an account of every row."""
    tally: Counter[str] = Counter()
    with database.connect(files[0] if len(files) == 1 else files[0].parent, folder) as db:
        log_rows.load(db, files, options)
        ((total, unusable, first),) = db.execute(
            """SELECT count(*), count(*) FILTER (id IS NULL), min([file, line]) FILTER (id IS NULL)
            FROM log"""
        ).fetchall()
        db.execute("DELETE FROM log WHERE id IS NULL")
        time = log_times.seconds(db, files, options.time_format)
        with progress.task("Grouping rows by user", total - unusable) as advance:
            db.execute(
                f"SELECT id, query FROM log ORDER BY lower(id), id, {time}, file, line, place"
            )

            def fetch() -> list[tuple[str, str]]:
                advance(len(rows := db.fetchmany(_ROWS_AT_ONCE)))
                return rows

            users = write_spool(folder, _users(chain.from_iterable(iter(fetch, [])), tally))

    notes = []
    if unusable:
        notes.append(
            f"{unusable:,} of the log's rows name no user or have the wrong number of fields, and "
            f"were left out. The first is {files[first[0]]}, line {first[1]}."
        )
    if tally["empty"] or tally["repeated"]:
        queries = total - unusable - tally["empty"] - tally["repeated"]
        notes.append(
            f"The log's {total:,} rows hold {queries:,} queries of {users:,} users. "
            f"{tally['empty']:,} rows are empty and {tally['repeated']:,} repeat their user's "
            "previous query, as a click or a next page does."
        )
    return users, notes


def _users(
    rows: Iterable[tuple[str, str]], tally: Counter[str]
) -> Iterator[tuple[str, list[str], bool]]:
    for id_, own in groupby(rows, itemgetter(0)):
        kept: deque[str] = deque(maxlen=limits.AUTHOR_TEXTS + 1)
        previous, empty, repeated = "", 0, 0
        for _, raw in own:
            if not (query := raw.strip()):
                empty += 1
            elif query == previous:
                repeated += 1
            else:
                kept.append(previous := query)
        tally["empty"] += empty
        tally["repeated"] += repeated
        yield id_, list(kept)[-limits.AUTHOR_TEXTS :], len(kept) > limits.AUTHOR_TEXTS
