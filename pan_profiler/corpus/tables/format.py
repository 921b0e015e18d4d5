"""The format of posts and queries: one table, a folder of them, or a text file for each user."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pan_profiler._util.messages import collecting_warnings, warn
from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import write_whole
from pan_profiler.corpus.base import ColumnsUsed, Corpus, Format, ReadReport, Row, Sheet, Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.posts import Counts, Posts
from pan_profiler.data import UNDETERMINED, Period
from pan_profiler.errors import InputError

_FINISHED = "users.json"
"""In the scratch folder: what is known of each input that has been grouped there."""
_LAYOUTS = {"posts": "Table of posts", "queries": "Query log"}
_PERIODS = {
    "day": "strftime(day, '%Y-%m-%d')",
    "week": "printf('%d-W%02d', isoyear(day), week(day))",
    "month": "strftime(day, '%Y-%m')",
    "quarter": "year(day) || '-Q' || quarter(day)",
    "year": "year(day)::TEXT",
}


class TableFormat(Format):
    """Any file, and any folder that holds files. The readers are imported only when one is met."""

    def recognises(self, source: Source) -> bool:
        from pan_profiler.corpus.tables import files

        return files.holds_tables(source.path, source.truth, source.options.encoding)

    def open(self, source: Source) -> Corpus:
        from pan_profiler.corpus.tables import files

        paths = files.table_files(source.path, source.truth, source.options.encoding)
        opener = _open_user_files if files.are_user_files(paths, source.options) else _open_tables
        return opener(source, paths)


def holds_texts(path: Path, options: ReadOptions) -> bool:
    """Whether a file of labels is a table of texts too, whose labels `inline_labels` reads."""
    from pan_profiler.corpus.tables import field_names, headers, reading, recognition

    try:
        is_header = partial(headers.is_header, options=options)
        table = reading.open_table(path, options.encoding, is_header)
        is_named = table and any(map(table.find, (*field_names.AUTHOR_NAMES, "id")))
        if is_named and (options.layout or (options.text_column or "").isdecimal()):
            return False  # those options are meant for another file
        if (table := headers.open_texts(path, options)) is None:
            return False
        roles = recognition.recognise(table, options)[0]
    except InputError:
        return False
    is_clear = roles.text[-1][0] in map(table.find, field_names.CLEAR_NAMES)
    return bool(roles.layout.name or options.text_column or is_clear)


def inline_labels(
    paths: Sequence[Path], options: ReadOptions, traits: Sequence[str] = ()
) -> dict[str, Sheet]:
    """The labels that tables of texts hold: a published log's, or the columns among `traits`."""
    from pan_profiler.corpus.tables import files

    layouts = (files.layout_of(path, options) for path in paths if holds_texts(path, options))
    if not (layout := next(layouts, None)) or not (traits or layout.codes):
        return {}
    with scratch_folder() as scratch:
        place = paths[0] if len(paths) == 1 else paths[0].parent
        source = Source(place, replace(options, keep_retweets=True), scratch, traits=traits)
        return dict(_open_tables(source, paths).labels())


@dataclass(frozen=True)
class _TablePosts(Posts):
    """The counts that grouping left in the spool."""

    file: Path
    columns: Sequence[str]
    doubt: str

    def count(self, by: Sequence[str] = (), per: Period | None = None) -> Counts:
        """See `Posts.count`."""
        from pan_profiler.corpus.tables import database

        keys = [f"value{self.columns.index(name) + 1}" for name in by]
        keys += [f"coalesce({_PERIODS[per]}, '')"] if per else []
        rows = database.parquet(self.file)
        with database.connect(self.path, self.file.parent) as db:
            if per and self.doubt:
                raise InputError(self.doubt)
            if per and not db.execute(f"FROM {rows} WHERE day NOTNULL LIMIT 1").fetchone():
                raise InputError(
                    f"{self.path} has no dates. If it has a column of them, name it with "
                    "--time-column, and perhaps its spelling with --time-format."
                )
            groups = db.execute(
                f"""SELECT key, list(id ORDER BY id), list(posts ORDER BY id) FROM (
                    SELECT [{", ".join(keys)}]::TEXT[] AS key, id,
                        (sum(posts) + count(DISTINCT post))::BIGINT AS posts
                    FROM {rows} GROUP BY ALL) GROUP BY key ORDER BY key"""
            ).fetchall()
        return {tuple(key): dict(zip(ids, posts, strict=True)) for key, ids, posts in groups}


def _open_user_files(source: Source, paths: Sequence[Path]) -> Corpus:
    from pan_profiler.corpus.tables import files

    options, folder = source.options, paths[0].parent
    lang, genre = options.lang or UNDETERMINED, options.genre or "queries"
    if options.author_id and len(paths) > 1:
        raise InputError(f"{folder} has a file for each author, and --author-id is for one file.")
    names = sorted((path.name for path in paths), key=lambda name: (name[:-4].lower(), name[:-4]))
    lines = "a text on each line."
    if not options.genre:
        lines += " If they are posts, give --genre posts."
    if files.have_times(paths, options):
        lines = "a query before each tab and its time after it; clicked URLs are left out."
    files.warn_of_unread(source.path, files.passed_over(source.path, paths, source.truth), paths)
    authors = files.UserFiles(lang, folder.resolve(), names, options, source.reposts)
    return Corpus(
        source.path,
        _LAYOUTS[genre],
        genre,
        {lang: authors},
        folders={lang: folder},
        summary=f"Read {genre} from a file for each author ({len(names):,}), with {lines}",
    )


def _open_tables(source: Source, paths: Sequence[Path]) -> Corpus:
    from pan_profiler.corpus.tables import grouping, spool

    folder, grouped = _grouped(source, paths)
    stored = grouped["report"]
    account = ReadReport(
        **stored | {"readings": [ColumnsUsed(**each) for each in stored["readings"]]}
    )
    languages = {}
    for listed, number in grouped["authors"].items():
        lang = source.options.lang or listed
        path = folder / f"authors-{listed}"
        languages[lang] = spool.SpooledAuthors(lang, path, range(number), tuple(source.columns))

    def labels() -> dict[str, Sheet]:
        names, unread, rows = json.loads((folder / grouping.LABELS).read_text())
        rows = [Row(line, id_, cells) for line, id_, *cells in rows]
        place = paths[0] if len(paths) == 1 else source.path
        return {UNDETERMINED: Sheet(place, rows, names, unread)} if rows else {}

    posts = folder / grouping.POSTS
    return Corpus(
        source.path,
        _LAYOUTS[grouped["genre"]],
        grouped["genre"],
        languages,
        labels,
        folders=dict.fromkeys(languages, paths[0].parent),
        columns=source.columns,
        summary=account.summary(grouped["genre"]),
        report=account,
        stored_posts=_TablePosts(
            source.path,
            languages,
            posts,
            source.columns,
            grouped["doubt"],
            literal=source.options.literal,
        ),
    )


def _grouped(source: Source, paths: Sequence[Path]) -> tuple[Path, dict[str, Any]]:
    """The spool's folder, and what `group` said of it. A resumed run finds it finished."""
    from pan_profiler.corpus.tables import grouping

    wanted = replace(source, path=Path(), scratch=Path(), languages=sorted(source.languages))
    request = (source.path.resolve(), [path.name for path in paths], wanted)
    name = f"grouped-{hashlib.sha256(ascii(request).encode()).hexdigest()[:16]}"
    folder, record = source.scratch.resolve() / name, source.scratch / _FINISHED
    finished = json.loads(record.read_bytes()) if record.exists() else {}
    if name in finished:
        for warning in finished[name]["warnings"]:
            warn(warning)
        return folder, finished[name]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with collecting_warnings() as warnings:
        finished[name] = asdict(grouping.group(paths, source, folder)) | {"warnings": warnings}
    write_whole(record, json.dumps(finished))
    return folder, finished[name]
