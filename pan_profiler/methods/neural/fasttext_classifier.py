"""fastText's classifier (Joulin et al., 2017): word vectors learnt from the labels, averaged.

It is built in torch, so that it shares early stopping and numeric traits with the other networks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from torch import Tensor, nn

from pan_profiler.data import Texts
from pan_profiler.methods.neural.base import NeuralConfig, NeuralMethod
from pan_profiler.methods.neural.training_loop import Inputs, Schedule
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.settings import setting
from pan_profiler.text.bag_of_words import count_words, learn_words, pack_words, unpack_words

_SCHEDULE = Schedule(learning_rate=0.02, one_cycle=False, epochs=30, min_steps=200, holdout=0.1)


@dataclass(frozen=True)
class FastTextConfig(NeuralConfig):
    per_trait: bool = True
    training: Schedule = _SCHEDULE
    dim: int = setting(10, least=1)
    max_words: int = setting(200_000, least=1)


class FastTextNetwork(nn.Module):
    def __init__(self, words: int, dim: int, outputs: int) -> None:
        super().__init__()
        self.vectors = nn.EmbeddingBag(words, dim, mode="sum", include_last_offset=True)
        nn.init.uniform_(self.vectors.weight, -1 / dim, 1 / dim)
        self.classifier = nn.Linear(dim, outputs)

    def forward(self, words: Tensor, starts: Tensor, shares: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.vectors(words, starts, shares))
        return logits


class FastTextClassifier(NeuralMethod[FastTextConfig]):
    presets = {"default": FastTextConfig()}

    def network(self, outputs: range) -> nn.Module:
        return FastTextNetwork(max(len(self._index), 1), self.config.dim, len(outputs))

    def prepare(self, data: TrainingSet) -> Inputs:
        words, counts = learn_words(data, self.config.tokenizer, self.config.max_words)
        self.arrays["words"] = pack_words(words)
        return lambda rows, noise: self._arguments(counts[rows])

    def batches(self, authors: Sequence[Texts]) -> Iterator[Sequence[Any]]:
        yield self._arguments(count_words(authors, self.config.tokenizer, self._index))

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(unpack_words(self.arrays["words"]))}

    def _arguments(self, counts: sparse.csr_array) -> list[Tensor]:
        shares = counts.data / np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
        return [self.tensor(array) for array in (counts.indices, counts.indptr, shares)]
