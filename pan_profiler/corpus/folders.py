"""Finding one's way in a folder as it was downloaded and unpacked."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pan_profiler.corpus.options import LANGUAGE_CODE, LANGUAGE_NAMES
from pan_profiler.errors import InputError

_LITTER = re.compile(
    r"\..*|~\$.*|__macosx|thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\..*)?"
    r"|.*\.(md|pdf|html?|png|jpe?g|zip|xz|bak|prototext)",
    re.IGNORECASE | re.DOTALL,
)
_TRUTH = re.compile(r"truth([-_](train|dev|test))?\.(txt|tsv|csv)", re.IGNORECASE)
PAN_LANGUAGES = set(LANGUAGE_NAMES.values())
_DEEPEST_WRAPPER = 3
# A prediction is one empty element, with an id and at least a language and a label.
_PREDICTION = re.compile(rb'(<\?xml[^>]*>)?\s*<author id="[^"]*"(\s+[^\s=]+="[^"]*"){2,}\s*/>\s*')
_PREDICTION_BYTES = 2**14


def listing(folder: Path) -> tuple[list[str], list[str]]:
    """The names of a folder's files and of its subfolders, in order, without litter."""
    files: list[str] = []
    subfolders: list[str] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if not _LITTER.fullmatch(entry.name):
                (subfolders if entry.is_dir() else files).append(entry.name)
    return sorted(files), sorted(subfolders)


def named(folder: Path, names: Iterable[str]) -> list[Path]:
    """The folder's files that have these lower-case names in any letter case, in their order."""
    present = {name.lower(): name for name in listing(folder)[0]}
    return [folder / present[name] for name in names if name in present]


def is_litter(name: str) -> bool:
    """Whether a file or folder of this name is never data, such as a README or a hidden file."""
    return bool(_LITTER.fullmatch(name))


def is_xml(name: str) -> bool:
    """Whether a file of this name is XML."""
    return name[-4:].lower() == ".xml"


def holds_predictions(folder: Path) -> bool:
    """Whether a folder's XML files, and those of its `<lang>/` folders, are a run's predictions."""
    places = [folder, *language_folders(folder).values()]
    files = [(place, name) for place in places for name in listing(place)[0] if is_xml(name)]
    return bool(files) and all(is_prediction(place / name) for place, name in files)


def is_prediction(path: Path) -> bool:
    """Whether an XML file is a prediction, and so no author's texts."""
    try:
        with path.open("rb") as file:
            return bool(_PREDICTION.fullmatch(file.read(_PREDICTION_BYTES)))
    except OSError:
        return False  # reading it as an author reports why


def is_truth(name: str) -> bool:
    """Whether a file of this name holds labels."""
    return bool(_TRUTH.fullmatch(name))


def require(path: Path) -> None:
    """Raise an `InputError` unless `path` exists."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")


def language_folders(folder: Path) -> dict[str, Path]:
    """The subfolders that are named for a language, by its code."""
    return {
        name.lower(): folder / name
        for name in listing(folder)[1]
        if LANGUAGE_CODE.fullmatch(name.lower()) and (len(name.split("-")[0]) == 2 or name == "und")
    }


def unwrap(folder: Path) -> Path:
    """Step into the folder that an archive unpacks to, if `folder` holds nothing else."""
    for _ in range(_DEEPEST_WRAPPER):
        files, subfolders = listing(folder) if folder.is_dir() else ([], [])
        if files or len(subfolders) != 1 or language_folders(folder):
            break
        folder /= subfolders[0]
    return folder


def language_in_name(path: Path) -> str | None:
    """The language that a folder's name gives, as in `en` or `pan14-english-blogs`."""
    name = path.resolve().name.lower()
    if name in PAN_LANGUAGES:
        return name
    return next((code for word, code in LANGUAGE_NAMES.items() if word in name), None)


def size_of(folder: Path, name: str) -> int:
    """A file's size. One that cannot be reached counts nothing: reading it reports why."""
    try:
        return os.stat(f"{folder}{os.sep}{name}").st_size  # noqa: PTH116 (a Path costs more)
    except OSError:
        return 0
