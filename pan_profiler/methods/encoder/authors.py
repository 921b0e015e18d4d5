"""An author as the weighted mean of their texts' vectors, which a cache may hold."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pan_profiler._util.arrays import Array, Floats
from pan_profiler._util.cache import touch_entry
from pan_profiler.data import Texts
from pan_profiler.errors import ModelError
from pan_profiler.text.normalize import normalize, replace_urls

if TYPE_CHECKING:
    from pan_profiler.methods.encoder.network import TextEncoder

_CHARACTERS_AT_ONCE, _TEXTS_AT_ONCE = 400_000, 10_000
"""Enough to fill batches of each length, and little work to lose if a run is stopped."""

_WAIT_SECONDS = 120
"""For another process's write, which takes well under a second unless the disk is busy."""


@dataclass(frozen=True)
class Pooler:
    """Turns authors into vectors."""

    encoder: "TextEncoder"
    characters_per_author: int
    cache: Path | None

    def vectors(self, authors: Iterable[Texts]) -> Array:
        """(authors, width), of unit length. An author with no token gets zeros."""
        vectors = [np.empty((0, self.encoder.width))]
        for batch in self._batches(authors):
            distinct = list(dict.fromkeys(text for texts in batch for text in texts))
            rows, place = self._rows(distinct), {text: i for i, text in enumerate(distinct)}
            vectors += [_pooled(rows[[place[text] for text in texts]]) for texts in batch]
        return np.vstack(vectors)

    def read(self, texts: Texts) -> list[str]:
        """An author's latest texts, in one spelling and without URLs, which would be mere noise."""
        latest, room = [], self.characters_per_author
        for text in reversed(texts):
            if room <= 0:
                break
            latest.append(" ".join(replace_urls(normalize(text), " ").split())[-room:])
            room -= len(latest[-1])
        return latest

    def _rows(self, texts: Sequence[str]) -> Floats:
        if self.cache is None or not texts:
            return self.encoder.encode(texts)
        path = self.cache / f"encoder-{self.encoder.digest}.sqlite"
        return _cached_rows(path, texts, self.encoder.encode)

    def _batches(self, authors: Iterable[Texts]) -> Iterator[list[list[str]]]:
        batch, characters, count = [], 0, 0
        for texts in map(self.read, authors):
            batch.append(texts)
            characters, count = characters + sum(map(len, texts)), count + len(texts)
            if characters >= _CHARACTERS_AT_ONCE or count >= _TEXTS_AT_ONCE:
                yield batch
                batch, characters, count = [], 0, 0
        yield batch


def _pooled(rows: Floats) -> Array:
    """Each text's direction counts by the root of its length, so one long post does not rule."""
    vectors, tokens = rows[:, :-1].astype(np.float64), rows[:, -1]
    return _unit(np.sqrt(tokens) @ _unit(vectors))


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12))


def _cached_rows(
    path: Path, texts: Sequence[str], encode: Callable[[Sequence[str]], Floats]
) -> Floats:
    """A row for each of some texts, from the file or else from `encode`, which the file then keeps.

    The file holds each text's digest, and not the text. Several processes may share it.
    """
    keys = [hashlib.sha256(text.encode()).digest() for text in texts]
    touch_entry(path)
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
