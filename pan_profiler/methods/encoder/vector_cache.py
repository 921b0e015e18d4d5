"""Texts' vectors on disk, so that folds and later runs encode each text once."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from pan_profiler._util.arrays import Floats
from pan_profiler.errors import ModelError

_WAIT_SECONDS = 120
"""For another process's write, which takes well under a second unless the disk is busy."""


def cached_rows(
    path: Path, texts: Sequence[str], encode: Callable[[Sequence[str]], Floats]
) -> Floats:
    """A row for each of some texts, from the file or else from `encode`, which the file then keeps.

    The file holds each text's digest, and not the text. Several processes may share it.
    """
    keys = [hashlib.sha256(text.encode()).digest() for text in texts]
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, row BLOB)")
            rows = {
                key: row
                for key in keys
                for (row,) in database.execute("SELECT row FROM vectors WHERE key = ?", [key])
            }
            if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in rows}:
                encoded = dict(
                    zip(new, map(np.ndarray.tobytes, encode([*new.values()])), strict=True)
                )
                with database:
                    database.executemany(
                        "INSERT OR IGNORE INTO vectors VALUES (?, ?)", encoded.items()
                    )
                rows |= encoded
    except sqlite3.Error as error:
        raise ModelError(
            f"The cache {path} cannot be used ({error}). Delete it, or give another --cache."
        ) from error
    return np.stack([np.frombuffer(rows[key], dtype=np.float32) for key in keys])
