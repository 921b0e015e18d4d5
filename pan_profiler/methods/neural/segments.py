"""A packed batch as torch's tensors."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pan_profiler._util.arrays import Array
from pan_profiler.methods.neural.packing import Packed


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


class PackedTensors(NamedTuple):
    """The fields of `Packed`, on a device."""

    vectors: Tensor
    known: Tensor
    words: Tensor
    lexical: Tensor
    texts: Segments
    """Groups words."""
    authors: Segments
    """Groups texts."""

    @classmethod
    def of(cls, batch: Packed, device: torch.device) -> "PackedTensors":
        vectors, known, words, lexical = (torch.from_numpy(a).to(device) for a in batch[:4])
        texts, authors = (Segments.of(lengths, device) for lengths in batch[4:])
        return cls(vectors, known, words, lexical, texts, authors)
