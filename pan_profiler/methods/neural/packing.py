"""A batch of authors with no padding: all words in one array, and the lengths that group them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pan_profiler.arrays import Array
from pan_profiler.settings import setting


@dataclass(frozen=True)
class Reading:
    """How much of an author a network reads."""

    words_per_text: int = setting(100, least=1)
    """A longer text is read as several."""
    words_per_author: int = setting(20_000, least=1)
    """The latest are kept."""
    text_dropout: float = setting(0.0, most=0.99)
    """The share of an author's texts left out of each training step."""
    word_dropout: float = setting(0.0, most=0.99)


class Segments(NamedTuple):
    """Consecutive groups of rows, such as the words of each text. A group may be empty."""

    lengths: Tensor
    owner: Tensor
    """(rows,): each row's group."""

    @classmethod
    def of(cls, lengths: Array, device: torch.device) -> "Segments":
        owner = np.repeat(np.arange(len(lengths)), lengths)
        return cls(torch.from_numpy(lengths).to(device), torch.from_numpy(owner).to(device))

    @property
    def starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths


class Packed(NamedTuple):
    vectors: Tensor
    """(distinct words, dim): pretrained vectors."""
    known: Tensor
    """(distinct words,): each one's row in the vocabulary. An unknown word's lies past the end."""
    words: Tensor
    """(words,): indices into `vectors`."""
    lexical: Tensor
    """(words, columns): what `lexicon` adds to each word's vector. There may be no columns."""
    texts: Segments
    """Groups words."""
    authors: Segments
    """Groups texts."""


class Seen(NamedTuple):
    """What a network sees of one author. No text is empty."""

    ids: Array
    lengths: Array
    lexical: Array


def read(ids: Array, lengths: Array, reading: Reading) -> tuple[Array, Array]:
    """An author's latest words, and the lengths of the texts that they form."""
    place = np.arange(len(ids)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    latest = slice(-reading.words_per_author, None)
    return ids[latest], _sizes(np.cumsum(place % reading.words_per_text == 0)[latest])


def drop(seen: Seen, reading: Reading, noise: np.random.Generator) -> Seen:
    text = np.repeat(np.arange(len(seen.lengths)), seen.lengths)
    keep = (noise.random(len(seen.lengths)) >= reading.text_dropout)[text]
    keep &= noise.random(len(text)) >= reading.word_dropout
    return Seen(seen.ids[keep], _sizes(text[keep]), seen.lexical[keep]) if keep.any() else seen


def _sizes(owners: Array) -> Array:
    sizes = np.bincount(owners)
    return sizes[sizes > 0]


def group_by_size(sizes: Sequence[int], most: int) -> list[range]:
    """Consecutive runs whose sizes sum to at most `most`, or that hold one item."""
    groups, first, total = [], 0, 0
    for index, size in enumerate(sizes):
        if total + size > most and index > first:
            groups.append(range(first, index))
            first, total = index, 0
        total += size
    return [*groups, range(first, len(sizes))]
