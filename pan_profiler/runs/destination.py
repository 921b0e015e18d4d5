"""Where a run's files go, and what they must not replace."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pan_profiler.corpus import folders
from pan_profiler.corpus.base import Corpus
from pan_profiler.corpus.editions import Edition
from pan_profiler.corpus.pan import safe_xml
from pan_profiler.errors import InputError, UsageError
from pan_profiler.output import score_table


def check_request(source: Path, output: Path | None, scores: Path | None) -> None:
    """Refuse, before anything is read, outputs that are missing or would replace an input."""
    folders.require(source)
    if output is None and scores is None:
        raise UsageError("Give -o for a file an author, --scores for one table, or both.")
    if output and output.exists():
        if output.samefile(source):
            raise UsageError(
                f"{output} is the input itself, and predictions would replace its files. Give "
                "-o another folder."
            )
        if not output.is_dir():
            raise UsageError(f"{output} is a file. Give -o a folder.")
    if scores:
        score_table.require_suffix(scores)
        if (
            scores.is_dir()
            or (scores.exists() and scores.samefile(source))
            or folders.is_truth(scores.name)
        ):
            raise UsageError(f"--scores {scores} would replace an input. Give another name.")


def check_scores(corpus: Corpus, scores: Path | None) -> None:
    """Refuse a score table that the next run would read as part of its input."""
    if scores and not corpus.from_shared_task and scores.resolve().parent == corpus.path.resolve():
        raise UsageError(
            f"--scores {scores} would be read as part of the log. Put it outside {corpus.path}."
        )


def language_folder(output: Path, lang: str, corpus: Corpus, edition: Edition | None) -> Path:
    """Output mirrors the input, unless the edition says otherwise."""
    rule = edition.folders if edition else "either"
    folder = output / lang if rule == "always" or (corpus.nested and rule != "flat") else output
    if folder.exists() and (
        any(folder.samefile(place) for place in corpus.folders.values() if corpus.path.is_dir())
        or _holds_authors(folder)
    ):
        raise UsageError(
            f"{folder} holds authors' files, which predictions could replace. Give -o another "
            "folder."
        )
    return folder


def stale_files(output: Path, since_ns: int) -> Iterator[str]:
    """Predictions in `output` that this run did not write."""
    for folder in (output, *folders.language_folders(output).values()):
        for entry in _xml_files(folder):
            if entry.stat().st_mtime_ns < since_ns:
                yield entry.path


def _xml_files(folder: Path) -> Iterable[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        yield from (entry for entry in entries if folders.is_xml(entry.name) and entry.is_file())


def _holds_authors(folder: Path) -> bool:
    """A prediction is a few hundred bytes, so the largest file tells."""
    largest = max(_xml_files(folder), key=lambda entry: entry.stat().st_size, default=None)
    try:
        root = None if largest is None else safe_xml.parse(Path(largest.path), repair=True)
    except InputError:
        return False
    return root is not None and root.tag == "author" and len(root) > 0
