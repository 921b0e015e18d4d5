"""Arrays in safetensors files: named for their content, and memory-mapped when read."""

import errno
import hashlib
import json
import mmap
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from pan_profiler.arrays import Array
from pan_profiler.model.manifest import damaged
from pan_profiler.system import replacing

_DTYPES = {
    "F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "I8": "i1", "U8": "u1",
}  # fmt: skip


def save_arrays(arrays: Mapping[str, Array], path: Path) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    with replacing(path) as temporary:
        try:
            save_file(contiguous, temporary)
        except SafetensorError as error:
            raise OSError(errno.EIO, str(error)) from error


def store_arrays(arrays: Mapping[str, Array], folder: Path, lang: str, kind: str) -> str:
    """Save under a name that holds the content's digest, and return that name."""
    (folder / lang).mkdir(parents=True, exist_ok=True)
    save_arrays(arrays, draft := folder / lang / kind)
    with draft.open("rb") as file:
        name = f"{lang}/{kind}-{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}.safetensors"
    draft.replace(folder / name)
    return name


def load_arrays(path: Path) -> dict[str, Array]:
    """The library checks the file. It would copy each array, so the mapping is done here."""
    try:
        with safe_open(path, "numpy"), path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (SafetensorError, FileNotFoundError) as error:
        raise damaged(path) from error
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    header.pop("__metadata__", None)
    return {
        name: np.ndarray(
            spec["shape"], _DTYPES[spec["dtype"]], data, start + spec["data_offsets"][0]
        )
        for name, spec in header.items()
    }
