"""A batch of authors with no padding: all words in one array, and the lengths that group them."""

from typing import NamedTuple

import numpy as np

from pan_profiler._util.arrays import Array, Floats
from pan_profiler.methods.neural.config import Reading


class Packed(NamedTuple):
    """Some authors' words. No text is empty, but an author may have none."""

    vectors: Floats
    """(distinct words, dim): pretrained vectors."""
    known: Array
    """(distinct words,): each one's row in the vocabulary. An unknown word's lies past the end."""
    words: Array
    """(words,): indices into `vectors`."""
    lexical: Floats
    """(words, columns): what `lexicon` adds to each word's vector. There may be no columns."""
    text_lengths: Array
    """(texts,): in words."""
    author_lengths: Array
    """(authors,): in texts."""


class AuthorWords(NamedTuple):
    """What a network reads of one author. No text is empty."""

    ids: Array
    lengths: Array
    lexical: Floats


def read(ids: Array, lengths: Array, reading: Reading) -> tuple[Array, Array]:
    """An author's latest words, and the lengths of the texts that they form."""
    if len(ids) <= reading.words_per_author and lengths.max(initial=0) <= reading.words_per_text:
        return ids, lengths[lengths > 0]
    place = np.arange(len(ids)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    latest = slice(-reading.words_per_author, None)
    return ids[latest], _sizes(np.cumsum(place % reading.words_per_text == 0)[latest])


def drop(author: AuthorWords, reading: Reading, noise: np.random.Generator) -> AuthorWords:
    """The author without some random texts and words, unless none would be left."""
    text = np.repeat(np.arange(len(author.lengths)), author.lengths)
    keep = (noise.random(len(author.lengths)) >= reading.text_dropout)[text]
    keep &= noise.random(len(text)) >= reading.word_dropout
    if not len(kept := np.flatnonzero(keep)):
        return author
    return AuthorWords(author.ids[kept], _sizes(text[kept]), author.lexical.take(kept, axis=0))


def _sizes(owners: Array) -> Array:
    sizes = np.bincount(owners)
    return sizes[sizes > 0]


def group_by_size(sizes: Array, most: int) -> list[slice]:
    """Consecutive runs whose sizes sum to at most `most`, or that hold one item."""
    starts = np.append(0, np.cumsum(sizes))
    groups, first = [], 0
    while first < len(sizes):
        last = int(starts.searchsorted(starts[first] + most, side="right")) - 1
        groups.append(slice(first, first := max(last, first + 1)))
    return groups or [slice(0, 0)]
