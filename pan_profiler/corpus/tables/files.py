"""Which of a folder's files hold the texts."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pan_profiler.corpus import folders
from pan_profiler.corpus.tables.exports import EXPORTS

_OF_A_DOWNLOAD = re.compile(
    rf"(?:.*/)?(?:{'|'.join(export.files for export in EXPORTS if export.files)})", re.IGNORECASE
)
_DEEPEST = 4  # as in `<participant>/Takeout/My Activity/Search/`
_BESIDE_A_DOWNLOAD = (".js", ".json")
_SCORES_HEADER = re.compile(rb"(\xef\xbb\xbf)?id,lang,[^\n]*(n_texts|,([^,:\n]+),\3:)")
_HEADER_BYTES = 4096
_MARKERS_OF_WRITERS = ("_SUCCESS", "_metadata", "_common_metadata")  # Spark's and Dask's


def table_files(path: Path, truth: Path | None = None) -> list[Path]:
    """The files to read at `path`: neither labels, nor the predictions of an earlier run.

    Of a service's download, they are the few that hold the posts, wherever they lie in it.
    """
    if path.is_file():
        return [path]
    files = _loose_files(path, truth)
    downloaded = [file for file in files if is_of_a_download(file)]
    if not downloaded and all(map(may_be_a_note, files)):
        downloaded = [*_downloaded_under(path, _DEEPEST)]
    return downloaded or files


def may_be_a_note(path: Path) -> bool:
    """Whether a file that lies beside tables of other kinds may be only a note about them."""
    return path.suffix.lower() == ".txt"


def is_of_a_download(path: Path) -> bool:
    """Whether a file is named as those that hold the posts in some service's download."""
    return bool(_OF_A_DOWNLOAD.fullmatch(f"{path.parent.name}/{path.name}"))


def unread_note(path: Path, files: Sequence[Path], truth: Path | None) -> list[str]:
    """A warning about what else the folder holds, if that could be more texts."""
    if path.is_file():
        return []
    if is_of_a_download(files[0]):
        others = (file for file in _loose_files(path, truth) if file not in files)
        names = [file.name for file in others if file.suffix.lower() not in _BESIDE_A_DOWNLOAD]
        return [f"These files of {path} were not read: {', '.join(names[:5])}."] * bool(names)
    names = [
        name for name in folders.listing(path)[1] if not folders.holds_predictions(path / name)
    ]
    return [f"The subfolders of {path} were not read: {', '.join(names[:5])}."] * bool(names)


def labels_of(files: Sequence[Path]) -> list[str]:
    """What tells each file from the others, for the ids of authors whom a file does not name."""
    if len(files) <= 1:
        return [""] * len(files)
    common = Path(os.path.commonpath([file.absolute() for file in files]))
    return [file.absolute().relative_to(common).parts[0].split(".")[0] for file in files]


def _loose_files(folder: Path, truth: Path | None) -> list[Path]:
    labels = truth.name if truth and truth.resolve().parent == folder.resolve() else None
    return [
        folder / name
        for name in folders.listing(folder)[0]
        if not (folders.is_truth(name) or folders.is_xml(name) or _is_score_table(folder, name))
        and name not in (labels, *_MARKERS_OF_WRITERS)
    ]


def _downloaded_under(folder: Path, depth: int) -> Iterator[Path]:
    for name in folders.listing(folder)[1] if depth else ():
        files = (folder / name / file for file in folders.listing(folder / name)[0])
        yield from [*filter(is_of_a_download, files)] or _downloaded_under(folder / name, depth - 1)


def _is_score_table(folder: Path, name: str) -> bool:
    """Whether `predict --scores` wrote the file."""
    if name.lower().endswith(".csv"):
        with (folder / name).open("rb") as file:
            return bool(_SCORES_HEADER.match(file.readline(_HEADER_BYTES)))
    if name.lower().endswith(".parquet"):
        from pan_profiler.corpus.tables import database

        with database.connect(folder / name) as db:
            described = db.execute(f"DESCRIBE FROM {database.parquet(folder / name)}").fetchall()
        return bool(_SCORES_HEADER.match(",".join(row[0] for row in described).encode()))
    return False
