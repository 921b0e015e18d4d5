"""A file's text, plain or compressed. Python decodes it: offline, DuckDB knows few encodings."""

import gzip
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pan_profiler.corpus import limits
from pan_profiler.errors import InputError

PIECE_CHARACTERS = 2**23
"""DuckDB gets a file in pieces of this size, which bounds its memory however long the texts."""

_COMPRESSED = (".gz", ".zst")
_LARGEST_ZSTD_WINDOW = 31  # as a power of two; Reddit's dumps use it
_LINES_BLOCK = 2**16


def plain_suffix(path: Path) -> str:
    """The suffix under any compression, in lower case: `.csv` for `posts.CSV.gz`."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in _COMPRESSED else suffix


def head(path: Path, encoding: str, size: int) -> str:
    """The first `size` characters, without a BOM."""
    with _opened(path, encoding) as file:
        return file.read(size).removeprefix("\ufeff")


def blocks(path: Path, encoding: str, size: int | None = None) -> Iterator[str]:
    """The text in blocks of whole lines, without a BOM. Line ends stay as they were written."""
    size = size or PIECE_CHARACTERS
    with _opened(path, encoding) as file:
        block = file.read(size).removeprefix("\ufeff")
        while block:
            rest = file.readline(limits.LINE_CHARACTERS)
            if len(rest) == limits.LINE_CHARACTERS:
                raise InputError(
                    f"{path} has a line past the limit of {limits.LINE_CHARACTERS:,} characters. "
                    "Split it."
                )
            yield block + rest
            block = file.read(size)


def chunks(path: Path, encoding: str) -> Iterator[str]:
    """The text in pieces that may end anywhere, for a file whose lines have no meaning."""
    with _opened(path, encoding) as file:
        yield file.read(PIECE_CHARACTERS).removeprefix("\ufeff")
        yield from iter(lambda: file.read(PIECE_CHARACTERS), "")


def lines(path: Path, encoding: str, option: str = "--encoding") -> Iterator[str]:
    """Each line, without its end."""
    for block in blocks(path, encoding, _LINES_BLOCK):
        yield from with_line_feeds(block).removesuffix("\n").split("\n")


def with_line_feeds(text: str) -> str:
    """The text with Windows' and old Macs' line ends as line feeds."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    suffix = path.suffix.lower()
    damage: tuple[type[Exception], ...] = (gzip.BadGzipFile, EOFError, zlib.error)
    file: TextIO
    if suffix == ".zst":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        window = {int(zstd.DecompressionParameter.window_log_max): _LARGEST_ZSTD_WINDOW}
        file = zstd.open(path, "rt", options=window, encoding=encoding, newline="")
        damage = (zstd.ZstdError, EOFError)
    elif suffix == ".gz":
        file = gzip.open(path, "rt", encoding=encoding, newline="")  # noqa: SIM115
    else:
        file = path.open(encoding=encoding, newline="")
    try:
        with file:
            yield file
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding, such as gb18030, "
            "cp1252 or utf-16."
        ) from error
    except damage as error:
        kind = "gzip" if suffix == ".gz" else "Zstandard"
        raise InputError(
            f"{path} is cut short or is not {kind} ({error}). Copy it again."
        ) from error
