"""Authors as arrays of token ids, in memory for a batch or on disk for a whole corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array, Floats
from pan_profiler.data import Texts
from pan_profiler.embeddings.token_ids import token_ids
from pan_profiler.embeddings.vectors import Embeddings

_CHARACTERS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Encoded:
    """An id below the embeddings' vocabulary size is a known word. Higher ones index `unknown`."""

    embeddings: Embeddings
    ids: Array
    text_starts: Array
    """Offsets into `ids`, one more than there are texts."""
    author_starts: Array
    """Offsets into `text_starts`, one more than there are authors."""
    unknown: Array
    """The vectors of the unknown words."""

    def author(self, row: int) -> tuple[Array, Array]:
        """An author's token ids, and the length of each text."""
        starts = self.text_starts[self.author_starts[row] : self.author_starts[row + 1] + 1]
        return self.ids[starts[0] : starts[-1]], starts[1:] - starts[:-1]

    def vectors(self, ids: Array) -> Floats:
        """A row for each id."""
        size, dim = len(self.embeddings.words), self.embeddings.dim
        known = ids < size
        result = np.empty((len(ids), dim), dtype=np.float32)
        result[known] = self.embeddings.word_vectors.rows(ids[known], dim)
        result[~known] = self.unknown[ids[~known] - size]
        return result


def distinct_ids(ids: Array) -> tuple[Array, Array, Array]:
    """The distinct ids in order, each id's place among them, and their counts.

    It is `np.unique`, but sorts each id with its position, several times quicker than an argsort.
    """
    keys = np.sort(ids << 32 | np.arange(len(ids)))
    ordered = keys >> 32
    is_first = np.ones(len(ids), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    places = np.empty(len(ids), dtype=np.intp)
    places[keys & 0xFFFFFFFF] = np.cumsum(is_first) - 1
    return ordered[is_first], places, np.bincount(places)


def encode(authors: Sequence[Texts], tokenizer: str, embeddings: Embeddings) -> Encoded:
    """Encode a batch of authors in memory."""
    ids, text_starts, unknown = token_ids(authors, tokenizer, embeddings)
    author_starts = np.cumsum([0, *map(len, authors)])
    return Encoded(embeddings, ids, text_starts, author_starts, embeddings.from_ngrams(unknown))


def encode_to_disk(
    authors: Sequence[Texts], tokenizer: str, embeddings: Embeddings, scratch: Path
) -> Encoded:
    """Encode a few megabytes at a time, into files that are then memory-mapped."""
    folder = Path(mkdtemp(dir=scratch))
    tokens = texts = unknown = 0

    def append(name: str, values: Array) -> None:
        with (folder / name).open("ab") as file:
            file.write(values.tobytes())

    def mapped(name: str, dtype: type) -> Array:
        path = folder / name
        return (
            np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.empty(0, dtype)
        )

    append("texts", np.zeros(1, dtype=np.int64))
    append("authors", np.zeros(1, dtype=np.int64))
    for batch in _batches(authors):
        part = encode(batch, tokenizer, embeddings)
        append("ids", part.ids + unknown * (part.ids >= len(embeddings.words)))
        append("texts", part.text_starts[1:] + tokens)
        append("authors", part.author_starts[1:] + texts)
        append("unknown", part.unknown.astype(np.float16))
        tokens += len(part.ids)
        texts += len(part.text_starts) - 1
        unknown += len(part.unknown)
    return Encoded(
        embeddings,
        mapped("ids", np.int64),
        mapped("texts", np.int64),
        mapped("authors", np.int64),
        mapped("unknown", np.float16).reshape(-1, embeddings.dim),
    )


def _batches(authors: Sequence[Texts]) -> Iterator[list[Texts]]:
    batch, size = [], 0
    for author in progress.track(authors, "Encoding texts", len(authors)):
        batch.append(author)
        size += sum(map(len, author))
        if size >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch
