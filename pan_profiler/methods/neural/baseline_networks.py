"""The networks of the HURA paper's baselines. The CNN and the LSTM read an author as one text."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pan_profiler.methods.neural.config import BaselineConfig
from pan_profiler.methods.neural.layers import Attention, Convolution, WordVectors, weighted_sum
from pan_profiler.methods.neural.segments import PackedTensors, Segments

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
    """Kim (2014): a convolution, and each filter's maximum."""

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
