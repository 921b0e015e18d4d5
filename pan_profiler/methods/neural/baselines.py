"""The HURA paper's neural baselines, which both train and predict with torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from pan_profiler._util.settings import setting
from pan_profiler.data import Texts
from pan_profiler.methods.neural.base import Inputs, NeuralMethod
from pan_profiler.methods.neural.config import BaselineConfig, NeuralConfig, Schedule
from pan_profiler.methods.neural.sequence import SequenceMethod
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text.bag_of_words import count_words, learn_words, pack_words, unpack_words

if TYPE_CHECKING:
    import torch


class Cnn(SequenceMethod[BaselineConfig]):
    """A convolution over all of an author's words."""

    presets = {"default": BaselineConfig()}

    def network(self, outputs: range) -> "torch.nn.Module":
        from pan_profiler.methods.neural.networks import CnnNetwork

        return CnnNetwork(self.config, self.word_vectors(), len(outputs))


class Lstm(SequenceMethod[BaselineConfig]):
    """An LSTM over all of an author's words."""

    presets = {"default": BaselineConfig()}

    def network(self, outputs: range) -> "torch.nn.Module":
        from pan_profiler.methods.neural.networks import LstmNetwork

        return LstmNetwork(self.config, self.word_vectors(), len(outputs))


class Han(SequenceMethod[BaselineConfig]):
    """A hierarchical attention network."""

    presets = {"default": BaselineConfig()}

    def network(self, outputs: range) -> "torch.nn.Module":
        from pan_profiler.methods.neural.networks import HanNetwork

        return HanNetwork(self.config, self.word_vectors(), len(outputs))


_FASTTEXT_SCHEDULE = Schedule(
    learning_rate=0.02, one_cycle=False, epochs=30, min_steps=200, holdout=0.1
)


@dataclass(frozen=True)
class FastTextConfig(NeuralConfig):
    per_trait: bool = True
    training: Schedule = _FASTTEXT_SCHEDULE
    dim: int = setting(10, least=1)
    max_words: int = setting(200_000, least=1)


class FastTextClassifier(NeuralMethod[FastTextConfig, sparse.csr_array]):
    """fastText's classifier (Joulin et al., 2017): word vectors learnt from the labels, averaged.

    It is built in torch, so that it shares early stopping and numeric traits with the other
    networks. A batch is its authors' word counts.
    """

    presets = {"default": FastTextConfig()}

    def network(self, outputs: range) -> "torch.nn.Module":
        from pan_profiler.methods.neural.networks import FastTextNetwork

        return FastTextNetwork(max(len(self._index), 1), self.config.dim, len(outputs))

    def prepare(self, data: TrainingSet) -> Inputs[sparse.csr_array]:
        words, counts = learn_words(data, self.config.tokenizer, self.config.max_words)
        self.arrays["words"] = pack_words(words)
        return lambda rows, noise: counts[rows]

    def batches(self, authors: Sequence[Texts]) -> Iterator[sparse.csr_array]:
        yield count_words(authors, self.config.tokenizer, self._index)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(unpack_words(self.arrays["words"]))}

    def arguments(self, batch: sparse.csr_array) -> Sequence[Any]:
        shares = batch.data / np.repeat(batch.sum(axis=1), np.diff(batch.indptr))
        return [self.tensor(array) for array in (batch.indices, batch.indptr, shares)]
