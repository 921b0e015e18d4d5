"""The guard on every output: it is checked before the work, and replaces only what we wrote.

A file is known for ours by its content, so it stays ours when it is copied or moved, and stops
being ours when a user adds to it.
"""

import errno
import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pan_profiler._util.messages import joined
from pan_profiler._util.system import replacing
from pan_profiler.errors import ProfilerError, UsageError


@dataclass(frozen=True)
class Kind:
    """A kind of file that we write."""

    name: str
    """With its article, such as `a page`."""
    suffixes: tuple[str, ...]
    """In lower case. With none, any name will do."""
    is_ours: Callable[[Path], bool]
    """Whether a file is as we wrote it. One that makes this raise a reader's error is not."""


def check_output(
    path: Path | None, kind: Kind, *, force: bool = False, inputs: Iterable[Path] = ()
) -> None:
    """Refuse a file that could not be written, or whose writing would lose something.

    Nothing is made. `force` allows a file that is not ours to be replaced, but never an input, nor
    a sheet with labels in it.
    """
    if path is None:
        return
    if kind.suffixes and path.suffix.lower() not in kind.suffixes:
        raise UsageError(f"{path} must end in {joined(kind.suffixes, 'or')}.")
    with _naming(path):
        _probe(path.parent)
        if not path.exists():
            return
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Give the name of a file.")
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise UsageError(f"Writing {path} would replace an input. Give another name.")
        if is_replaceable(path, kind):
            return
        if _is_a_labelled_sheet(path):
            raise UsageError(
                f"{path} is a sheet with labels in it, which is never replaced. Give another name."
            )
        if not force:
            raise UsageError(
                f"{path} exists, and either is not {kind.name} that pan-profiler wrote or may have "
                "been edited. Give another name, or --force (in Python, force=True) to replace it."
            )


def _is_a_labelled_sheet(path: Path) -> bool:
    # This is the one import that points up. Every output is checked here, so none can forget it.
    from pan_profiler.corpus.labels.sample_sheet import has_labels

    return path.is_file() and has_labels(path)


def check_folder(folder: Path | None) -> None:
    """Refuse a folder that could not be made or written to. Nothing is made."""
    if folder is None:
        return
    with _naming(folder):
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder} is a file. Give a folder.")
        _probe(folder)


def is_replaceable(path: Path, kind: Kind) -> bool:
    """Whether nothing is lost with an existing file: it is ours, or empty as `mktemp` leaves it."""
    try:
        return path.is_file() and (not path.stat().st_size or kind.is_ours(path))
    except (OSError, ValueError, ProfilerError):
        return False


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which then replaces `path` and keeps its permissions."""
    with _naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary:
        temporary.touch()
        with suppress(OSError):  # there is no earlier file, or the file system has no permissions
            temporary.chmod(path.stat().st_mode | stat.S_IRUSR | stat.S_IWUSR)
        yield temporary
        with temporary.open("r+b") as file:  # or a power cut could leave neither old nor new
            os.fsync(file.fileno())


def _probe(folder: Path) -> None:
    """Make a file in the nearest folder that exists. Permissions alone do not tell if one can."""
    nearest = next(
        place for place in (folder, *folder.absolute().parents) if os.path.lexists(place)
    )
    if not nearest.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, f"{nearest} is not a folder")
    tempfile.TemporaryFile(dir=nearest).close()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The system's error would name a hidden file, or a folder above the user's path."""
    try:
        yield
    except OSError as error:
        raise ProfilerError(f"{path} cannot be written: {error.strerror or error}.") from error


def write_drawing(path: Path, pieces: Iterable[bytes]) -> None:
    """Write a page or a figure. One that is text ends in its checksum, which any edit breaks."""
    digest = hashlib.sha256()
    with writing(path) as temporary, temporary.open("wb") as file:
        for piece in pieces:
            digest.update(piece)
            file.write(piece)
        if path.suffix.lower() not in _BINARY_FIGURES:
            file.write(_SEAL % digest.hexdigest().encode())


_SEAL = b"\n<!-- pan-profiler sha256 %b -->\n"
_BINARY_FIGURES = {
    ".pdf": re.compile(rb"/Creator \(pan-profiler [^)]*\)\s+/Producer \(Matplotlib "),
    ".png": re.compile(rb"tEXtSoftware\0pan-profiler "),
}
"""How each names its maker. A program that edits the file puts its own name there."""
_MEASURES = re.compile(rb'(measure\{\n(\t|  )key: ?"[^\n]*" ?\n(\t|  )value: ?"[^\n]*"\n\}\n)+')
_LARGEST_FILE = 256 << 20


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_LARGEST_FILE)


def _is_sealed(path: Path) -> bool:
    content = _content(path)
    body = content[: content.rfind(b"\n<!--")]
    return content[len(body) :] == _SEAL % hashlib.sha256(body).hexdigest().encode()


def _is_our_figure(path: Path) -> bool:
    if creator := _BINARY_FIGURES.get(path.suffix.lower()):
        content = _content(path)
        # A PDF's annotations are saved after its first end.
        return bool(creator.search(content)) and content.count(b"%%EOF") <= 1
    return _is_sealed(path)


def _is_our_prototext(path: Path) -> bool:
    return bool(_MEASURES.fullmatch(_content(path)))


PROTOTEXT = Kind("an evaluation", (), _is_our_prototext)
PAGE = Kind("a page", (".html", ".htm"), _is_sealed)
FIGURE = Kind("a figure", (".svg", ".pdf", ".png"), _is_our_figure)
