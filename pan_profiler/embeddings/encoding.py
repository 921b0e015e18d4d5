"""Authors as arrays of token ids, in memory for a batch or on disk for a whole corpus.

Each chunk of text between spaces costs one dictionary look-up.
"""

import struct
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array, Floats
from pan_profiler.data import Texts
from pan_profiler.embeddings.vectors import Embeddings
from pan_profiler.text.tokenizers import Tokenizer, get_tokenizer

_CHARACTERS_AT_ONCE = 4_000_000

_AUTHORS_AT_ONCE = 128

_MOST_REMEMBERED_CHARACTERS = 3_000_000
"""About 300,000 chunks, in some 70 MB. Then the memory starts afresh."""

_END_OF_TEXT = "END"
"""A chunk that no cleaned text holds, since those are in lower case."""
_END_ID = -1
_packed = struct.Struct("i").pack
_lock = threading.Lock()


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


def average(encoded: Encoded, rows: Sequence[int] | Array, sublinear: bool = False) -> Floats:
    """A row an author. A word weighs its count, or if `sublinear`, one plus the log of that."""
    result = np.zeros((len(rows), encoded.embeddings.dim), dtype=np.float32)
    for start in range(0, len(rows), _AUTHORS_AT_ONCE):
        part = rows[start : start + _AUTHORS_AT_ONCE]
        bags = [np.unique(encoded.author(row)[0], return_counts=True) for row in part]
        ids, counts = (np.concatenate(column) for column in zip(*bags, strict=True))
        weights = 1 + np.log(counts) if sublinear else counts
        distinct, columns, _ = distinct_ids(ids)
        matrix = sparse.csr_array(
            (weights.astype(np.float32), columns, np.cumsum([0, *(len(bag[0]) for bag in bags)])),
            shape=(len(part), len(distinct)),
        )
        totals = np.maximum(matrix.sum(axis=1), 1)[:, None]
        result[start : start + len(part)] = matrix @ encoded.vectors(distinct) / totals
    return result


class _WordIds(dict[str, bytes]):
    """Each word's id as bytes. An unknown word gets the next id past the vocabulary."""

    def __init__(self, vocabulary: Sequence[str], index: Mapping[str, int]) -> None:
        self._index, self._first_unknown = index, len(vocabulary)
        self.unknown: list[str] = []

    def __missing__(self, word: str) -> bytes:
        if (row := self._index.get(word)) is None:
            row = self._first_unknown + len(self.unknown)
            self.unknown.append(word)
        self[word] = packed = _packed(row)
        return packed


class _ChunkIds(dict[str, bytes]):
    """The ids of each chunk's tokens, as bytes, because those are joined quickest."""

    def __init__(self, tokenizer: Tokenizer, words: _WordIds) -> None:
        self[_END_OF_TEXT] = _packed(_END_ID)
        self.words, self.characters = words, 0
        self._clean, self._split = tokenizer.clean, tokenizer.split_chunk

    def __missing__(self, chunk: str) -> bytes:
        self.characters += len(chunk)
        self[chunk] = ids = b"".join(map(self.words.__getitem__, self._split(chunk)))
        return ids

    def of_texts(self, texts: Iterable[str]) -> bytes:
        chunks = f" {_END_OF_TEXT} ".join([*map(self._clean, texts), ""]).split()
        return b"".join(map(self.__getitem__, chunks))


_memories: WeakKeyDictionary[Embeddings, dict[str, _ChunkIds]] = WeakKeyDictionary()


def token_ids(
    authors: Iterable[Texts], tokenizer: str, embeddings: Embeddings
) -> tuple[Array, Array, list[str]]:
    """All the authors' ids, the offsets that delimit each text's, and the unknown words.

    An id past the vocabulary indexes the unknown words, which are in order of first use. So the
    result does not depend on what was remembered from earlier calls.
    """
    with _lock:
        memories = _memories.setdefault(embeddings, {})
        chunks = memories.pop(tokenizer, None) or _ChunkIds(
            get_tokenizer(tokenizer), _WordIds(embeddings.words, embeddings.index)
        )
        marked = np.frombuffer(b"".join(map(chunks.of_texts, authors)), dtype=np.intc)
        if chunks.characters < _MOST_REMEMBERED_CHARACTERS:
            memories[tokenizer] = chunks

    ends = np.flatnonzero(marked == _END_ID)
    ids = marked[marked != _END_ID].astype(np.int64)
    size = len(embeddings.words)
    places = np.flatnonzero(ids >= size)
    remembered, first_use, which = np.unique(ids[places], return_index=True, return_inverse=True)
    order = first_use.argsort()
    ids[places] = size + order.argsort()[which]
    unknown = list(map(chunks.words.unknown.__getitem__, (remembered[order] - size).tolist()))
    return ids, np.append(0, ends - np.arange(len(ends))), unknown
