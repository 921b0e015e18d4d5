"""Weight files, each named for a digest of its content."""

import hashlib
import mmap
from collections.abc import Mapping
from pathlib import Path

from pan_profiler._util.arrays import Array, arrays_in, map_file, save_arrays
from pan_profiler.errors import DamagedFileError

_DIGEST_DIGITS = 16
"""Hexadecimal digits of SHA-256 in a name. They guard against accidents, not against forgery."""


def store_arrays(arrays: Mapping[str, Array], folder: Path, lang: str, kind: str) -> str:
    """Save arrays in a model folder, and return the name that the manifest knows them by."""
    (folder / lang).mkdir(parents=True, exist_ok=True)
    save_arrays(arrays, draft := folder / lang / kind)
    with map_file(draft) as content:
        name = f"{lang}/{kind}-{digest_of(content)}.safetensors"
    draft.replace(folder / name)
    return name


def checked_arrays(content: mmap.mmap, path: Path) -> dict[str, Array]:
    """The arrays of a mapped weight file, if its content still has the digest in its name."""
    if not path.stem.endswith(digest_of(content)):
        raise DamagedFileError(path)
    return arrays_in(content, path)


def digest_of(content: bytes | mmap.mmap) -> str:
    """The short digest by which a model notices that it has been changed."""
    return hashlib.sha256(content).hexdigest()[:_DIGEST_DIGITS]
