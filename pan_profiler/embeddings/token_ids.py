"""Texts as token ids, with one dictionary look-up for each chunk between spaces."""

import struct
import threading
from collections.abc import Iterable, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.embeddings.vectors import Embeddings
from pan_profiler.text.tokenizers import Tokenizer, get_tokenizer

_MOST_REMEMBERED_CHARACTERS = 3_000_000
"""About 300,000 chunks, in some 70 MB. Then the memory starts afresh."""

_END_OF_TEXT = "END"
"""A chunk that no cleaned text holds, since those are in lower case."""
_END_ID = -1
_packed = struct.Struct("i").pack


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
_lock = threading.Lock()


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
