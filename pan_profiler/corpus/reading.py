"""Open whatever the user points at."""

from pathlib import Path

from pan_profiler.corpus import folders, logs, pan
from pan_profiler.corpus.authors import Corpus, ReadOptions
from pan_profiler.errors import InputError


def open_corpus(
    path: Path, options: ReadOptions, scratch: Path, truth: Path | None = None
) -> Corpus:
    """A PAN corpus or a query log. A log's authors can be read for as long as `scratch` exists."""
    folders.require(path)
    if path.is_dir():
        path = folders.unwrap(path)
    elif path.suffix.lower() in (".zip", ".xz", ".tar", ".tgz", ".xlsx", ".xls"):
        raise InputError(f"{path} is an archive or a workbook. Unpack it, or save it as CSV.")
    if corpus := pan.open_pan(path, options):
        return corpus
    if files := logs.log_files(path, truth):
        return logs.open_log(path, files, options, scratch)
    subfolders = folders.listing(path)[1]
    hint = f" Give one of its folders: {', '.join(subfolders[:8])}." if subfolders else ""
    raise InputError(f"{path} holds no authors: no XML files, <lang>/ folders or query logs.{hint}")
