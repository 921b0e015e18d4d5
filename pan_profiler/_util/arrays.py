"""NumPy's arrays: their types, and safetensors files that are memory-mapped when read."""

import errno
import json
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save_file

from pan_profiler._util.system import replacing
from pan_profiler.errors import DamagedFileError

Array = NDArray[Any]
Floats = NDArray[np.float32]


_DTYPES = {
    "F64": "<f8", "F32": "<f4", "F16": "<f2", "C64": "<c8", "BOOL": "?",
    "I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1",
    "U64": "<u8", "U32": "<u4", "U16": "<u2", "U8": "u1",
}  # fmt: skip
_HEADER_LENGTH_BYTES = 8


def softmax(logits: Array) -> Array:
    """Probabilities along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def save_arrays(arrays: Mapping[str, Array], path: Path) -> None:
    """Write the file whole, or not at all."""
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    with replacing(path) as temporary:
        try:
            save_file(contiguous, temporary)
        except SafetensorError as error:
            raise OSError(errno.EIO, str(error)) from error


def load_arrays(path: Path) -> dict[str, Array]:
    """A file's arrays, read-only. They stay readable if the file is then deleted."""
    return arrays_in(map_file(path), path)


def map_file(path: Path) -> mmap.mmap:
    """A file's bytes, which the system reads as they are used."""
    try:
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (FileNotFoundError, ValueError) as error:  # an empty file cannot be mapped
        raise DamagedFileError(path) from error


def arrays_in(content: mmap.mmap, path: Path) -> dict[str, Array]:
    """Views of the arrays in the mapped file `path`. The library's reader would copy each one."""
    start = _HEADER_LENGTH_BYTES + int.from_bytes(content[:_HEADER_LENGTH_BYTES], "little")
    try:
        header = json.loads(content[_HEADER_LENGTH_BYTES:start])
        return {
            name: np.ndarray(
                spec["shape"], _DTYPES[spec["dtype"]], content, start + spec["data_offsets"][0]
            )
            for name, spec in header.items()
            if name != "__metadata__"
        }
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise DamagedFileError(path) from error
