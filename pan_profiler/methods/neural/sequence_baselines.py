"""The HURA paper's neural baselines, which both train and predict with torch."""

from typing import TYPE_CHECKING

from pan_profiler.methods.neural.config import BaselineConfig
from pan_profiler.methods.neural.sequence import SequenceMethod

if TYPE_CHECKING:
    import torch


class Cnn(SequenceMethod[BaselineConfig]):
    """A convolution over all of an author's words."""

    presets = {"default": BaselineConfig()}

    def network(self, outputs: range) -> "torch.nn.Module":
        from pan_profiler.methods.neural.baseline_networks import CnnNetwork

        return CnnNetwork(self.config, self.word_vectors(), len(outputs))


class Lstm(SequenceMethod[BaselineConfig]):
    """An LSTM over all of an author's words."""

    presets = {"default": BaselineConfig()}

    def network(self, outputs: range) -> "torch.nn.Module":
        from pan_profiler.methods.neural.baseline_networks import LstmNetwork

        return LstmNetwork(self.config, self.word_vectors(), len(outputs))


class Han(SequenceMethod[BaselineConfig]):
    """A hierarchical attention network."""

    presets = {"default": BaselineConfig()}

    def network(self, outputs: range) -> "torch.nn.Module":
        from pan_profiler.methods.neural.baseline_networks import HanNetwork

        return HanNetwork(self.config, self.word_vectors(), len(outputs))
