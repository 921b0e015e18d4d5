"""The format of posts and queries: one table, a folder of them, or a text file for each user."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from pan_profiler._util.system import write_whole
from pan_profiler.corpus.account import Account, Reading
from pan_profiler.corpus.base import Corpus, Format, Sheet, Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.files import table_files, unread_note
from pan_profiler.data import UNDETERMINED

_FINISHED = "users.json"
"""In the scratch folder: what is known of each input that has been grouped there."""
_LAYOUTS = {"posts": "Table of posts", "queries": "Query log"}


class TableFormat(Format):
    """Any file, and any folder that holds files. The readers are imported only to open one."""

    def recognises(self, source: Source) -> bool:
        return bool(table_files(source.path, source.truth))

    def open(self, source: Source) -> Corpus:
        from pan_profiler.corpus.tables.user_files import are_user_files

        files = table_files(source.path, source.truth)
        opener = _open_user_files if are_user_files(files, source.options) else _open_tables
        return opener(source, files)


def inline_labels(
    files: Sequence[Path], options: ReadOptions, traits: Sequence[str] = ()
) -> dict[str, Sheet]:
    """The labels that tables of texts hold: a published log's, or the columns among `traits`."""
    from pan_profiler.corpus.tables.labels import read_inline_labels

    sheet = read_inline_labels(files, options, traits)
    return {UNDETERMINED: sheet} if sheet else {}


def holds_texts(path: Path, options: ReadOptions) -> bool:
    """Whether a file of labels is a table of texts too, whose labels `inline_labels` reads."""
    from pan_profiler._util.scratch import scratch_folder
    from pan_profiler.corpus.tables.labels import _layout_of_texts
    from pan_profiler.corpus.tables.recognition import recognise
    from pan_profiler.errors import InputError

    with scratch_folder() as scratch:
        try:
            layout = recognise(path, options, scratch)
        except InputError:
            return False
        return bool(layout and (layout.codes or _layout_of_texts(layout.table, options)))


def _open_user_files(source: Source, files: Sequence[Path]) -> Corpus:
    from pan_profiler.corpus.tables.user_files import UserFiles, have_times

    options, folder = source.options, files[0].parent
    lang, genre = options.lang or UNDETERMINED, options.genre or "queries"
    names = sorted((file.name for file in files), key=lambda name: (name[:-4].lower(), name[:-4]))
    lines = "a text on each line"
    if have_times(files, options):
        lines = "a query before each tab and its time after it; clicked URLs are left out"
    return Corpus(
        source.path,
        _LAYOUTS[genre],
        genre,
        {lang: UserFiles(lang, folder.resolve(), names, options)},
        notes=unread_note(source.path, files, source.truth),
        folders={lang: folder},
        summary=f"Read {genre} from a file for each author ({len(names):,}), with {lines}.",
    )


def _open_tables(source: Source, files: Sequence[Path]) -> Corpus:
    from pan_profiler.corpus.tables.spool import SpooledAuthors

    folder, grouped = _grouped(source, files)
    stored = grouped["account"]
    account = Account(**stored | {"readings": [Reading(**each) for each in stored["readings"]]})
    languages = {}
    for listed, number in grouped["authors"].items():
        lang = source.options.lang or listed
        path = folder / f"authors-{listed}"
        languages[lang] = SpooledAuthors(lang, path, range(number), tuple(source.columns))
    return Corpus(
        source.path,
        _LAYOUTS[grouped["genre"]],
        grouped["genre"],
        languages,
        partial(inline_labels, files, source.options, source.traits),
        notes=[*grouped["notes"], *unread_note(source.path, files, source.truth)],
        folders=dict.fromkeys(languages, files[0].parent),
        columns=source.columns,
        summary=account.summary(grouped["genre"]),
        account=account,
    )


def _grouped(source: Source, files: Sequence[Path]) -> tuple[Path, dict[str, Any]]:
    """The spool's folder, and what `group` said of it. A resumed run finds it finished."""
    paths = [str(file.resolve()) for file in files]
    request = (paths, source.options, list(source.columns), sorted(source.languages))
    name = f"grouped-{hashlib.sha256(ascii(request).encode()).hexdigest()[:16]}"
    folder, record = source.scratch.resolve() / name, source.scratch / _FINISHED
    finished = json.loads(record.read_bytes()) if record.exists() else {}
    if name not in finished:
        from pan_profiler.corpus.tables.grouping import group
        from pan_profiler.corpus.tables.recognition import layouts

        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        skipped: list[str] = []
        finished[name] = asdict(
            group(layouts(files, source.options, folder, skipped), source, folder)
        )
        finished[name]["notes"] += skipped
        write_whole(record, json.dumps(finished))
    return folder, finished[name]
