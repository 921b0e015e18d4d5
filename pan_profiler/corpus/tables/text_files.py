"""A file's text, plain or compressed. Python decodes it: offline, DuckDB knows few encodings."""

import gzip
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

from pan_profiler.corpus import limits
from pan_profiler.errors import InputError

BLOCK_CHARACTERS = 2**22
"""A file is read in blocks of this size, which bounds the memory however long its texts are."""

_SMALL_CHARACTERS = 2**16
_COMPRESSED = (".gz", ".zst")
_LARGEST_ZSTD_WINDOW = 31  # as a power of two; Reddit's dumps use it


@dataclass(frozen=True)
class TextFile:
    """A file, its encoding, and the option that an error about the encoding names."""

    path: Path
    encoding: str
    option: str = "--encoding"

    @cached_property
    def start(self) -> str:
        """The first characters, without a BOM. A small file is opened for these, and not again."""
        with self._opened() as file:
            return file.read(_SMALL_CHARACTERS + 1).removeprefix("\ufeff")

    def chunks(self, size: int) -> Iterator[str]:
        """The text in pieces that may end anywhere, without a BOM."""
        return self._pieces(size, 0)

    def blocks(self, size: int | None = None) -> Iterator[str]:
        """The text in blocks of whole lines, without a BOM. Line ends stay as they were written."""
        return self._pieces(size or BLOCK_CHARACTERS, limits.LINE_CHARACTERS)

    def _pieces(self, size: int, longest_line: int) -> Iterator[str]:
        # Files that were joined each bring their BOM, at the start of a line.
        if len(self.start) < min(size, _SMALL_CHARACTERS):
            yield self.start.replace("\n\ufeff", "\n")
            return
        with self._opened() as file:
            while piece := file.read(size):
                if len(rest := file.readline(longest_line)) == limits.LINE_CHARACTERS:
                    raise InputError(
                        f"{self.path} has a line past the limit of {limits.LINE_CHARACTERS:,} "
                        "characters. Split it."
                    )
                yield (piece + rest).removeprefix("\ufeff").replace("\n\ufeff", "\n")

    def lines(self) -> Iterator[str]:
        """Each line, without its end."""
        for block in filter(None, self.blocks(_SMALL_CHARACTERS)):
            yield from with_line_feeds(block).removesuffix("\n").split("\n")

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        path, suffix = self.path, self.path.suffix.lower()
        damage: tuple[type[Exception], ...] = (gzip.BadGzipFile, EOFError, zlib.error)
        file: TextIO
        if suffix == ".zst":
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd

            window = {int(zstd.DecompressionParameter.window_log_max): _LARGEST_ZSTD_WINDOW}
            file = zstd.open(path, "rt", options=window, encoding=self.encoding, newline="")
            damage = (zstd.ZstdError, EOFError)
        elif suffix == ".gz":
            file = gzip.open(path, "rt", encoding=self.encoding, newline="")  # noqa: SIM115
        else:
            file = path.open(encoding=self.encoding, newline="")
        try:
            with file:
                yield file
        except UnicodeError as error:
            raise InputError(
                f"{path} is not {self.encoding} text. Name its encoding with {self.option}."
            ) from error
        except damage as error:
            kind = "gzip" if suffix == ".gz" else "Zstandard"
            raise InputError(
                f"{path} is cut short or is not {kind} ({error}). Copy it again."
            ) from error


def lines(path: Path, encoding: str, option: str = "--encoding") -> Iterator[str]:
    """Each line of a file, without its end."""
    return TextFile(path, encoding, option).lines()


def with_line_feeds(text: str) -> str:
    """The text with Windows' and old Macs' line ends as line feeds."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def plain_suffix(path: Path) -> str:
    """The suffix under any compression, in lower case: `.csv` for `posts.CSV.gz`."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in _COMPRESSED else suffix
