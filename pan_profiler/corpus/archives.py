"""Zip archives, unpacked into a scratch folder and within limits."""

import hashlib
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from pan_profiler._util import progress
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus import folders, limits
from pan_profiler.errors import InputError

# Photos and videos are most of a personal archive's size, and nothing here reads them.
_MEDIA = re.compile(r".*\.(gif|webp|heic|svg|ico|mp[34]|m4[av]|mov|webm|woff2?|ttf)", re.IGNORECASE)
KINDS_READ = (
    "The kinds that are read are CSV, TSV, JSON, JSON Lines, Parquet and .xlsx, a .txt for each "
    "author, and PAN's XML. Export it as JSON, or save it as CSV or .xlsx."
)
_ENCRYPTED = 0x1  # a flag of a member, in the zip format


def is_archive(path: Path) -> bool:
    """Whether `path` is a file that `unpack` would unpack."""
    return path.suffix.lower() == ".zip" and path.is_file()


def unpack(path: Path, scratch: Path) -> Path:
    """The folder in `scratch` that holds a zip's contents, or `path` itself if it is no zip.

    The folder has the archive's name, so that messages about its files show where they came from.
    It appears only when it is whole, and is then not unpacked again.
    """
    if not is_archive(path):
        return path
    digest = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:8]
    folder = scratch / f"unpacked-{digest}" / path.name
    if not folder.exists():
        partial = folder.with_name("partial")
        partial.mkdir(parents=True, exist_ok=True)
        _extract(path, partial)
        partial.rename(folder)
    return folders.unwrap(folder)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """As `unpack`, into a temporary folder that is removed afterwards."""
    if not is_archive(path):
        yield path
        return
    with scratch_folder() as scratch:
        yield unpack(path, scratch)


def check_size(path: Path, members: Sequence[zipfile.ZipInfo]) -> None:
    """Refuse a zip or a workbook whose members are past the limits, before any is unpacked.

    `zipfile` reads no more of a member than its declared size.
    """
    size = sum(member.file_size for member in members)
    limit = max(limits.ARCHIVE_BYTES_AT_ANY_RATIO, limits.ARCHIVE_RATIO * path.stat().st_size)
    limit = min(limit, limits.ARCHIVE_BYTES)
    if size > limit or len(members) > limits.ARCHIVE_FILES:
        raise InputError(
            f"{path} would unpack to {size >> 20:,} MiB in {len(members):,} files, past the limit "
            f"of {limit >> 20:,} MiB or {limits.ARCHIVE_FILES:,} files for an archive of its size. "
            "If you trust it, unpack it yourself."
        )


def _extract(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():  # PowerShell writes Windows' own separator
                member.filename = member.filename.replace("\\", "/")
            members = [member for member in archive.infolist() if _may_be_data(member)]
            check_size(path, members)
            if any(member.flag_bits & _ENCRYPTED for member in members):
                raise InputError(f"{path} needs a password. Unpack it, and give the folder.")
            if not members:
                raise InputError(
                    f"{path} holds no table that can be read. {KINDS_READ} If it holds other "
                    "archives, unpack it and give one of them."
                )
            for member in progress.track(members, "Unpacking files", len(members)):
                # `extract` drops any `..` and drive from the name, and makes no links.
                archive.extract(member, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(
            f"{path} is cut short, or is no zip that can be read ({error}). Copy it again, or "
            "unpack it and give the folder."
        ) from error


def _may_be_data(member: zipfile.ZipInfo) -> bool:
    parts = [part for part in PurePosixPath(member.filename).parts if part != ".."]
    return not (
        member.is_dir() or _MEDIA.fullmatch(member.filename) or any(map(folders.is_litter, parts))
    )
