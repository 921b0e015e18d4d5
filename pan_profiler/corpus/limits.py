"""Limits on input, each far above any real corpus. `docs/inputs.md` lists them."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pan_profiler.errors import InputError

FILE_BYTES = 32 * 2**20
TEXT_CHARACTERS = 1_000_000
LINE_CHARACTERS = 16_000_000
COLUMNS = 16_384  # as in Excel
SHEET_CELLS = 30_000_000
XML_DEPTH = 64
XML_TAGS = 1_000_000

ARCHIVE_BYTES = 64 * 2**30
ARCHIVE_FILES = 2_000_000
# Text packs to about a fifth of its size, and a zip bomb to a thousandth. A small archive does no
# harm at any ratio.
ARCHIVE_RATIO = 200
ARCHIVE_BYTES_AT_ANY_RATIO = 256 * 2**20

AUTHOR_TEXTS = 10_000
AUTHOR_CHARACTERS = 2_000_000


@contextmanager
def author_file(path: Path) -> Iterator[None]:
    """Refuse a file that is past the limit, and name one that cannot be read."""
    try:
        size = path.stat().st_size
        if size > FILE_BYTES:
            raise InputError(
                f"{path} has {size / 2**20:,.0f} MiB, past the limit of {FILE_BYTES >> 20} MiB "
                "for one author's file. Shorten or remove it."
            )
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def latest(texts: Iterable[str], where: object) -> tuple[list[str], bool]:
    """The latest non-blank texts that fit an author's limits, and whether any was left out."""
    kept = list(deque(filter(None, map(str.strip, texts)), maxlen=AUTHOR_TEXTS + 1))
    if max(map(len, kept), default=0) > TEXT_CHARACTERS:
        raise InputError(
            f"{where} has a text past the limit of {TEXT_CHARACTERS:,} characters. Split it."
        )
    excess, first = sum(map(len, kept)) - AUTHOR_CHARACTERS, 0
    while excess > 0 or len(kept) - first > AUTHOR_TEXTS:
        excess -= len(kept[first])
        first += 1
    return kept[first:], first > 0
