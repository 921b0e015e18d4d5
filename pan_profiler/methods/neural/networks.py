"""HURA and its paper's baselines, as torch trains them, after the layers that they are made of.

The layers work on packed rows. None reaches across a group's edge, so no padding is needed.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pan_profiler._util.arrays import Array
from pan_profiler.methods.neural.config import BaselineConfig, HuraConfig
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


class HuraNetwork(nn.Module):
    """The paper's equations 1 to 9."""

    def __init__(self, config: HuraConfig, vectors: WordVectors, outputs: int) -> None:
        super().__init__()
        filters, window, units = config.filters, config.window, config.attention_units
        text_width = filters if config.word_cnn else vectors.width
        author_width = filters if config.query_cnn else text_width
        self.vectors = vectors
        self.word_cnn = Convolution(vectors.width, filters, window) if config.word_cnn else None
        self.word_attention = Attention(text_width, units * config.word_attention)
        self.query_cnn = Convolution(text_width, filters, window) if config.query_cnn else None
        self.query_attention = Attention(author_width, units * config.query_attention)
        self.classifier = nn.Linear(author_width, outputs)
        self.vector_dropout = nn.Dropout(config.vector_dropout)
        self.dropout = nn.Dropout(config.dropout)

    @torch.no_grad()
    def start_from(self, selector: Tensor) -> None:
        """Set initial weights so that the logits are the mean of some dimensions of the words.

        `selector` is (outputs, word width). Each CNN spends two filters on a dimension, because
        ReLU passes only one sign. Training then starts from the lexicon's accuracy.
        """
        count = len(selector)
        for cnn in filter(None, [self.word_cnn, self.query_cnn]):
            weights = cnn.filters.weight.unflatten(1, (cnn.window, -1))
            weights[2 * count :] *= (selector == 0).all(dim=0)
            weights[: 2 * count] = cnn.filters.bias[: 2 * count] = 0
            weights[: 2 * count, cnn.window // 2] = torch.cat([selector, -selector])
            identity = torch.eye(len(weights))
            selector = identity[:count] - identity[count : 2 * count]
        self.classifier.weight.copy_(selector)
        for attention in (self.word_attention, self.query_attention):
            if attention.score is not None:
                nn.init.zeros_(attention.score.get_parameter("2.weight"))

    def forward(self, batch: PackedTensors) -> Tensor:
        """Logits (authors, outputs)."""
        vectors = self.vectors(batch)
        if self.training and self.vector_dropout.p:
            vectors = Words.of(self.vector_dropout(vectors.rows()))
        if self.word_cnn is None:
            words = vectors.rows()
        else:
            words = self.vector_dropout(self.word_cnn(vectors, batch.texts))  # equation 1
        word_weights = self.word_attention(words, batch.texts)  # equations 2 and 3
        texts = weighted_sum(words, word_weights, batch.texts)  # equation 4
        if self.query_cnn is not None:
            texts = self.dropout(self.query_cnn(Words.of(texts), batch.authors))  # equation 5
        text_weights = self.query_attention(texts, batch.authors)  # equations 6 and 7
        authors = weighted_sum(texts, text_weights, batch.authors)  # equation 8
        logits: Tensor = self.classifier(authors)  # equation 9, before softmax
        return logits


_LENGTH_RATIO = 1.6
"""Groups are run together if their lengths are within this factor, which bounds the padding."""


def _whole_authors(batch: PackedTensors) -> Segments:
    owner = batch.authors.owner[batch.texts.owner]
    return Segments(torch.bincount(owner, minlength=len(batch.authors.lengths)), owner)


class Recurrent(nn.Module):
    """An LSTM along each group of packed rows. Groups of like length are padded and run together.

    Padding follows a group's rows in either direction, so it reaches no state that is kept.
    """

    def __init__(self, inputs: int, hidden: int, directions: int) -> None:
        super().__init__()
        self.width = hidden // directions * directions
        self.lstms = nn.ModuleList(nn.LSTM(inputs, hidden // directions) for _ in range(directions))

    def forward(self, rows: Tensor, groups: Segments) -> Tensor:
        if not len(rows):
            return rows.new_zeros(0, self.width)
        present = groups.lengths > 0
        starts, lengths = groups.starts[present], groups.lengths[present]
        bands = (lengths.log() / torch.tensor(_LENGTH_RATIO).log()).floor()
        halves = []
        for backwards, lstm in enumerate(self.lstms):
            states, places = [], []
            for band in bands.unique():
                start, length = starts[bands == band], lengths[bands == band]
                steps = torch.arange(int(length.max()), device=rows.device)[:, None]
                real = steps < length
                index = (start + (length - 1 - steps if backwards else steps)) * real
                # Autocast would run cuDNN's LSTM in float16, whose gradients underflow.
                with torch.autocast(rows.device.type, enabled=False):
                    padded, _ = lstm(functional.embedding(index, rows).float())
                states.append(padded.flatten(0, 1).index_select(0, real.flatten().nonzero()[:, 0]))
                places.append(index[real])
            halves.append(torch.cat(states).index_select(0, torch.cat(places).argsort()))
        return torch.cat(halves, dim=1)


class CnnNetwork(nn.Module):
    """Kim (2014): a convolution over all of an author's words, and each filter's maximum."""

    def __init__(self, config: BaselineConfig, vectors: WordVectors, outputs: int) -> None:
        super().__init__()
        self.vectors = vectors
        self.cnn = Convolution(vectors.width, config.hidden, window=3)
        self.classifier = nn.Sequential(
            nn.Dropout(config.dropout), nn.Linear(config.hidden, outputs)
        )

    def forward(self, batch: PackedTensors) -> Tensor:
        authors = _whole_authors(batch)
        words = self.cnn(self.vectors(batch), authors)
        parts = words.split(authors.lengths.tolist())
        peaks = [part.max(dim=0).values if len(part) else part.sum(dim=0) for part in parts]
        logits: Tensor = self.classifier(torch.stack(peaks))
        return logits


class LstmNetwork(nn.Module):
    """The states are averaged: the last alone forgets most of a thousand words."""

    def __init__(self, config: BaselineConfig, vectors: WordVectors, outputs: int) -> None:
        super().__init__()
        self.vectors = vectors
        self.lstm = Recurrent(vectors.width, config.hidden, directions=1)
        self.classifier = nn.Sequential(
            nn.Dropout(config.dropout), nn.Linear(config.hidden, outputs)
        )

    def forward(self, batch: PackedTensors) -> Tensor:
        authors = _whole_authors(batch)
        states = self.lstm(self.vectors(batch).rows(), authors)
        even = authors.lengths[authors.owner].reciprocal()
        logits: Tensor = self.classifier(weighted_sum(states, even, authors))
        return logits


class HanNetwork(nn.Module):
    """Yang et al. (2016), with LSTMs as the HURA paper has it: a query is a sentence."""

    def __init__(self, config: BaselineConfig, vectors: WordVectors, outputs: int) -> None:
        super().__init__()
        self.vectors = vectors
        self.word_lstm = Recurrent(vectors.width, config.hidden, directions=2)
        width = self.word_lstm.width
        self.word_attention = Attention(width, width // 2)
        self.text_lstm = Recurrent(width, config.hidden, directions=2)
        self.text_attention = Attention(width, width // 2)
        self.classifier = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(width, outputs))

    def forward(self, batch: PackedTensors) -> Tensor:
        words = self.word_lstm(self.vectors(batch).rows(), batch.texts)
        texts = weighted_sum(words, self.word_attention(words, batch.texts), batch.texts)
        texts = self.text_lstm(texts, batch.authors)
        authors = weighted_sum(texts, self.text_attention(texts, batch.authors), batch.authors)
        logits: Tensor = self.classifier(authors)
        return logits


class FastTextNetwork(nn.Module):
    """Joulin et al. (2017): a linear layer on the mean of learnt word vectors."""

    def __init__(self, words: int, dim: int, outputs: int) -> None:
        super().__init__()
        self.vectors = nn.EmbeddingBag(words, dim, mode="sum", include_last_offset=True)
        nn.init.uniform_(self.vectors.weight, -1 / dim, 1 / dim)
        self.classifier = nn.Linear(dim, outputs)

    def forward(self, words: Tensor, starts: Tensor, shares: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.vectors(words, starts, shares))
        return logits
