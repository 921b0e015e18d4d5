"""What the networks share: fitting one for all traits or one for each, storing and running them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import nn

from pan_profiler.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.errors import TrainingError
from pan_profiler.methods.base import Context, Method, Scores, to_scores
from pan_profiler.methods.neural.training_loop import Inputs, Schedule, train
from pan_profiler.methods.torch_runtime import resolve_device, seeded, using_threads
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.settings import setting
from pan_profiler.text.tokenizers import TOKENIZERS


@dataclass(frozen=True)
class NeuralConfig:
    tokenizer: str = setting("tweet", among=TOKENIZERS)
    per_trait: bool = False
    """A network for each trait, as in both papers.

    Otherwise the traits share all but the last layer.
    """
    training: Schedule = field(default_factory=Schedule)


Config = TypeVar("Config", bound=NeuralConfig)


class NeuralMethod(Method[Config]):
    """A subclass gives the network, and how authors become its arguments."""

    @abstractmethod
    def network(self, outputs: range) -> nn.Module:
        """A new network for these among all the traits' scores."""

    @abstractmethod
    def prepare(self, data: TrainingSet) -> Inputs:
        """Fit what precedes the network, such as idf, into `arrays`."""

    @abstractmethod
    def batches(self, authors: Sequence[Texts]) -> Iterator[Sequence[Any]]:
        """The network's arguments for consecutive authors."""

    @classmethod
    def fit(cls, config: Config, data: TrainingSet, context: Context) -> Self:
        method = cls(config, data.traits, {}, context)
        inputs = method.prepare(data)
        # Numbers are standardised, so that their loss weighs about as much as a class's.
        numeric = np.array([trait.numeric for trait in data.traits])
        centre = np.where(numeric, np.nanmean(data.targets, axis=0), 0)
        spread = np.where(numeric, np.nanstd(data.targets, axis=0) + 1e-9, 1)
        targets = method.tensor(((data.targets - centre) / spread).astype(np.float32))
        label_weights = method.tensor(data.weights.astype(np.float32))
        method.arrays |= {"target_centre": centre, "target_spread": spread}

        for number, group in enumerate(method.groups):
            traits = [data.traits[i] for i in group]
            rows = _training_and_validation(data, group, config.training.holdout, context.seed)
            with using_threads(context.threads), seeded(context.seed, method.device):
                network = method.network(method._outputs(group)).to(method.device)
                rng = np.random.default_rng(context.seed)
                train(
                    network,
                    inputs,
                    targets[:, group],
                    label_weights[:, group],
                    traits,
                    rows,
                    config.training,
                    rng,
                )
            for name, weights in network.state_dict().items():
                method.arrays[f"network{number}.{name}"] = weights.cpu().half().numpy()
        return method

    def scores(self, authors: Sequence[Texts]) -> Scores:
        with using_threads(self.context.threads), torch.inference_mode():
            parts = [
                torch.cat([network(*batch) for network in self.networks], dim=1).cpu().numpy()
                for batch in self.batches(authors)
            ]
        heads = np.hsplit(np.vstack(parts), np.cumsum([t.width for t in self.traits])[:-1])
        scaling = zip(self.arrays["target_spread"], self.arrays["target_centre"], strict=True)
        return [
            to_scores(head * spread + centre, trait)
            for head, trait, (spread, centre) in zip(heads, self.traits, scaling, strict=True)
        ]

    @property
    def groups(self) -> list[list[int]]:
        """The traits of each network."""
        every = list(range(len(self.traits)))
        return [[i] for i in every] if self.config.per_trait else [every]

    @cached_property
    def networks(self) -> list[nn.Module]:
        networks = []
        for number, group in enumerate(self.groups):
            with torch.random.fork_rng(devices=[]):
                network = self.network(self._outputs(group))
            names = network.state_dict()
            network.load_state_dict(
                {name: torch.tensor(self.arrays[f"network{number}.{name}"]) for name in names}
            )
            networks.append(network.to(self.device).eval())
        return networks

    @cached_property
    def device(self) -> torch.device:
        return resolve_device(self.context.device)

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def _outputs(self, group: list[int]) -> range:
        edges = np.cumsum([0, *(trait.width for trait in self.traits)])
        return range(edges[group[0]], edges[group[-1] + 1])


def _training_and_validation(
    data: TrainingSet, group: list[int], holdout: float, seed: int
) -> tuple[Array, Array]:
    known = np.flatnonzero(~np.isnan(data.targets[:, group]).all(axis=1))
    if not holdout:
        return known, known[:0]
    training, validation = data.subset(known).split(holdout, seed)
    if not len(training):
        raise TrainingError("There are too few authors to hold some out. Set training.holdout=0.")
    return known[training], known[validation]
