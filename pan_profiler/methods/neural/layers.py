"""Layers over packed rows. None reaches across a group's edge, so no padding is needed."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pan_profiler._util.arrays import Array
from pan_profiler.methods.neural.numpy_layers import Packed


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


class Words(NamedTuple):
    """Rows kept as `table[places]` beside `extra`, because many words of a batch are the same."""

    table: Tensor
    places: Tensor
    extra: Tensor

    @classmethod
    def of(cls, rows: Tensor) -> "Words":
        return cls(rows, torch.arange(len(rows), device=rows.device), rows[:, :0])

    def rows(self) -> Tensor:
        return torch.cat([functional.embedding(self.places, self.table), self.extra], dim=1)


class WordVectors(nn.Module):
    """Pretrained vectors, plus what fine-tuning changes in those of the first `tuned` words."""

    def __init__(self, dim: int, lexical: int, tuned: int) -> None:
        super().__init__()
        self.width = dim + lexical
        self.changes = nn.Parameter(torch.zeros(tuned + 1, dim)) if tuned else None

    def forward(self, batch: PackedTensors) -> Words:
        table = batch.vectors
        if self.changes is not None:
            untuned = len(self.changes) - 1
            rows = batch.known.clamp(max=untuned)
            table = table + functional.embedding(rows, self.changes, padding_idx=untuned)
        return Words(table, batch.words, batch.lexical)


class Convolution(nn.Module):
    """HURA, equations 1 and 5: ReLU filters over a window, with zeros beyond the group's ends."""

    def __init__(self, inputs: int, filters: int, window: int) -> None:
        super().__init__()
        self.window = window
        self.filters = nn.Linear(window * inputs, filters)

    def forward(self, words: Words, groups: Segments) -> Tensor:
        """(rows, filters)"""
        table, index, extra = words
        shared, rest = self.filters.weight.unflatten(1, (self.window, -1)).split(
            [table.shape[1], extra.shape[1]], dim=2
        )
        places = torch.arange(self.window, device=table.device)
        around = self._neighbours(groups, places)
        # A filter is a sum over its window's places. So each distinct word is multiplied once for
        # each place, and not once for each time that it occurs.
        terms = functional.linear(_with_zero_row(table), shared.transpose(0, 1).flatten(0, 1))
        rows = functional.pad(index, (0, 1), value=len(table))[around] * self.window + places
        sums = functional.embedding_bag(rows, terms.float().view(-1, len(shared)), mode="sum")
        if extra.shape[1]:
            windows = functional.embedding(around, _with_zero_row(extra)).flatten(1)
            sums = sums.addmm_(windows, rest.flatten(1).T)
        return sums.add_(self.filters.bias).relu_()

    def _neighbours(self, groups: Segments, places: Tensor) -> Tensor:
        """(rows, window): the row at each place, or the number of rows past a group's end."""
        count = len(groups.owner)
        around = torch.arange(count, device=places.device)[:, None] + places - self.window // 2
        first = groups.starts[groups.owner, None]
        return around.where(
            (around >= first) & (around < first + groups.lengths[groups.owner, None]), count
        )


def _with_zero_row(rows: Tensor) -> Tensor:
    return functional.pad(rows, (0, 0, 0, 1))


class Attention(nn.Module):
    """HURA, equations 2 and 3, or 6 and 7. With no units, every row of a group weighs the same."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.score = (
            nn.Sequential(nn.Linear(inputs, units), nn.Tanh(), nn.Linear(units, 1, bias=False))
            if units
            else None
        )

    def forward(self, rows: Tensor, groups: Segments) -> Tensor:
        """(rows,): weights that sum to one in each group."""
        if self.score is None:
            return groups.lengths[groups.owner].reciprocal()
        scores: Tensor = self.score(rows).squeeze(1).float()
        zeros = scores.new_zeros(len(groups.lengths))
        top = zeros.scatter_reduce(0, groups.owner, scores.detach(), "amax", include_self=False)
        odds = (scores - top[groups.owner]).exp()
        return odds / zeros.index_add(0, groups.owner, odds).index_select(0, groups.owner)


def weighted_sum(rows: Tensor, weights: Tensor, groups: Segments) -> Tensor:
    """HURA, equations 4 and 8: (groups, width). An empty group gives zeros."""
    every = torch.arange(len(rows), device=rows.device)
    return functional.embedding_bag(
        every, rows.float(), groups.starts, mode="sum", per_sample_weights=weights
    )
