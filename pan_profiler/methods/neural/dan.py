"""The subword deep averaging network of Franco-Salvador et al. (PAN 2017), section 3."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pan_profiler._util.arrays import Array, Floats
from pan_profiler._util.settings import setting
from pan_profiler.data import Texts
from pan_profiler.embeddings.encoding import average, encode
from pan_profiler.embeddings.skipgram import DAN_PAPER_EMBEDDINGS, EmbeddingConfig
from pan_profiler.methods.neural.base import Inputs, NeuralMethod
from pan_profiler.methods.neural.config import NeuralConfig, Schedule
from pan_profiler.methods.neural.numpy_layers import linear, relu
from pan_profiler.methods.training_set import TrainingSet

if TYPE_CHECKING:
    import torch

_SCHEDULE = Schedule(learning_rate=0.002, weight_decay=0.1, epochs=10, min_steps=300)


@dataclass(frozen=True)
class DanConfig(NeuralConfig):
    per_trait: bool = True
    training: Schedule = _SCHEDULE
    embeddings: EmbeddingConfig = field(default_factory=EmbeddingConfig)
    layers: int = 2
    hidden: int = 256
    """With 0, a hidden layer has the embeddings' size."""
    dropout: float = setting(0.5, most=0.99)
    sublinear: bool = True
    """In the average, weigh a word by one plus the log of its count."""
    standardize: bool = True


PAPER = DanConfig(
    # The paper gives no batch size. Without weight decay, AdamW is Adam.
    training=Schedule(learning_rate=0.001, one_cycle=False, epochs=100, batch_size=128),
    embeddings=DAN_PAPER_EMBEDDINGS,
    hidden=0,
    dropout=0,
    sublinear=False,
    standardize=False,
)


class Dan(NeuralMethod[DanConfig, Floats]):
    """The embeddings are static, so each author's average is computed once, before the layers."""

    presets = {"default": DanConfig(), "paper": PAPER}

    def network(self, outputs: range) -> "torch.nn.Module":
        from torch import nn

        width = self.embeddings.dim
        hidden = self.config.hidden or width
        layers: list[nn.Module] = []
        for _ in range(self.config.layers):
            layers += [nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(self.config.dropout)]
            width = hidden
        return nn.Sequential(*layers, nn.Linear(width, len(outputs)))

    def prepare(self, data: TrainingSet) -> Inputs[Floats]:
        encoded = data.encoded(self.config.tokenizer, self.embeddings)
        averages = average(encoded, data.rows, self.config.sublinear)
        if self.config.standardize:
            self.arrays |= {"centre": averages.mean(axis=0), "spread": averages.std(axis=0) + 1e-4}
        vectors = self._standardized(averages)
        return lambda rows, noise: vectors[rows]

    def batches(self, authors: Sequence[Texts]) -> Iterator[Floats]:
        encoded = encode(authors, self.config.tokenizer, self.embeddings)
        averages = average(encoded, range(len(authors)), self.config.sublinear)
        yield self._standardized(averages)

    def arguments(self, batch: Floats) -> Sequence[Any]:
        return [self.tensor(batch)]

    def outputs(self, batch: Floats) -> list[Floats]:
        outputs = []
        for weights in self.weights:
            *hidden_layers, last = sorted({name.partition(".")[0] for name in weights}, key=int)
            hidden: Array = batch.astype(np.float64)  # so that the batch changes no printed digit
            for layer in hidden_layers:
                hidden = relu(linear(hidden, weights, layer))
            outputs.append(linear(hidden, weights, last))
        return outputs

    def _standardized(self, averages: Floats) -> Floats:
        return np.asarray((averages - self.arrays.get("centre", 0)) / self.arrays.get("spread", 1))
