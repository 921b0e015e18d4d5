"""HURA's network, as torch trains it."""

import torch
from torch import Tensor, nn

from pan_profiler.methods.neural.config import HuraConfig
from pan_profiler.methods.neural.layers import (
    Attention,
    Convolution,
    Words,
    WordVectors,
    weighted_sum,
)
from pan_profiler.methods.neural.segments import PackedTensors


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
