"""An author as the weighted mean of their texts' vectors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pan_profiler._util.arrays import Array, Floats
from pan_profiler.data import Texts
from pan_profiler.methods.encoder.vector_cache import cached_rows
from pan_profiler.text.normalize import normalize, replace_urls

if TYPE_CHECKING:
    from pan_profiler.methods.encoder.network import TextEncoder

_CHARACTERS_AT_ONCE, _TEXTS_AT_ONCE = 400_000, 10_000
"""Enough to fill batches of each length, and little work to lose if a run is stopped."""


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
        return cached_rows(path, texts, self.encoder.encode)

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
