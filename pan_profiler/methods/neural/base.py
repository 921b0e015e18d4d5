"""What the networks share: fitting one for all traits or one for each, storing and running them."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from pan_profiler._util.arrays import Array, Floats
from pan_profiler._util.system import names_gpu, require_packages
from pan_profiler.data import Texts
from pan_profiler.errors import ModelError, TrainingError
from pan_profiler.methods.base import Context, Method, Scores, to_scores
from pan_profiler.methods.neural.config import NeuralConfig
from pan_profiler.methods.neural.numpy_layers import blas_threads
from pan_profiler.methods.training_set import TrainingSet

if TYPE_CHECKING:
    import torch

Config = TypeVar("Config", bound=NeuralConfig)
Batch = TypeVar("Batch")
"""Some authors as a network reads them, in NumPy's arrays."""

Inputs = Callable[[Array, np.random.Generator | None], Batch]
"""Gives the batch of some training authors. With a generator, it may drop input at random."""

_MISFIT = "The model's model.json does not describe its network's weights. Copy the model again."


class NeuralMethod(Method[Config], Generic[Config, Batch]):
    """A subclass gives the network, and how authors become its arguments."""

    trains_with = ("torch",)

    @abstractmethod
    def network(self, outputs: range) -> "torch.nn.Module":
        """A new network for these among all the traits' scores."""

    @abstractmethod
    def prepare(self, data: TrainingSet) -> Inputs[Batch]:
        """Fit what precedes the network, such as idf, into `arrays`."""

    @abstractmethod
    def batches(self, authors: Sequence[Texts]) -> Iterator[Batch]:
        """Batches of consecutive authors."""

    @abstractmethod
    def arguments(self, batch: Batch) -> Sequence[Any]:
        """A batch as the network's arguments, on its device."""

    def outputs(self, batch: Batch) -> list[Floats]:
        """Each network's (authors, outputs) on a CPU. A subclass may do this without torch."""
        return self.torch_outputs(batch)

    @classmethod
    def fit(cls, config: Config, data: TrainingSet, context: Context) -> Self:
        require_packages("Training a network", "torch")
        method = cls(config, data.traits, {}, context)
        # Numbers are standardised, so that their loss weighs about as much as a class's.
        numeric = np.array([trait.numeric for trait in data.traits])
        centre = np.where(numeric, np.nanmean(data.targets, axis=0), 0)
        spread = np.where(numeric, np.nanstd(data.targets, axis=0) + 1e-9, 1)
        method.arrays |= {"target_centre": centre, "target_spread": spread}

        inputs = method.prepare(data)
        for number, group in enumerate(method.groups):
            network = method._trained(group, inputs, data, (data.targets - centre) / spread)
            for name, weights in network.state_dict().items():
                method.arrays[f"network{number}.{name}"] = weights.cpu().half().numpy()
        return method

    def scores(self, authors: Sequence[Texts]) -> Scores:
        run = self.torch_outputs if names_gpu(self.context.device) else self.outputs
        with blas_threads(self.context.threads):
            outputs = np.vstack([np.hstack(run(batch)) for batch in self.batches(authors)])
        *edges, width = np.cumsum([trait.width for trait in self.traits])
        if outputs.shape[1] != width:
            raise ModelError(_MISFIT)
        scaling = zip(self.arrays["target_spread"], self.arrays["target_centre"], strict=True)
        return [
            to_scores(head * spread + centre, trait)
            for head, trait, (spread, centre) in zip(
                np.hsplit(outputs, edges), self.traits, scaling, strict=True
            )
        ]

    def torch_outputs(self, batch: Batch) -> list[Floats]:
        """Each network's (authors, outputs), computed by torch on the context's device."""
        on_gpu = names_gpu(self.context.device)
        require_packages("--device cuda" if on_gpu else "This method", "torch")
        import torch

        from pan_profiler.methods.torch_runtime import using_threads

        with using_threads(self.context.threads), torch.inference_mode():
            arguments = self.arguments(batch)
            return [network(*arguments).cpu().numpy() for network in self._networks]

    @property
    def groups(self) -> list[list[int]]:
        """The traits of each network."""
        every = list(range(len(self.traits)))
        return [[i] for i in every] if self.config.per_trait else [every]

    @cached_property
    def weights(self) -> list[Mapping[str, Floats]]:
        """Each network's parameters in float32, under torch's names for them."""
        return [
            {
                name.removeprefix(prefix): array.astype(np.float32)
                for name, array in self.arrays.items()
                if name.startswith(prefix)
            }
            for prefix in (f"network{number}." for number in range(len(self.groups)))
        ]

    @cached_property
    def device(self) -> "torch.device":
        """Where torch runs."""
        from pan_profiler.methods.torch_runtime import resolve_device

        return resolve_device(self.context.device)

    def tensor(self, array: Array) -> "torch.Tensor":
        """An array on the device."""
        import torch

        return torch.from_numpy(array).to(self.device)

    def _trained(
        self, group: list[int], inputs: Inputs[Batch], data: TrainingSet, targets: Array
    ) -> "torch.nn.Module":
        from pan_profiler.methods.neural.training_loop import train
        from pan_profiler.methods.torch_runtime import seeded, using_threads

        schedule, seed = self.config.training, self.context.seed
        with using_threads(self.context.threads), seeded(seed, self.device):
            network = self.network(self._columns(group)).to(self.device)
            train(
                network,
                lambda rows, noise: self.arguments(inputs(rows, noise)),
                self.tensor(targets[:, group].astype(np.float32)),
                self.tensor(data.weights[:, group].astype(np.float32)),
                [data.traits[i] for i in group],
                _training_and_validation(data, group, schedule.holdout, seed),
                schedule,
                np.random.default_rng(seed),
            )
        return network

    @cached_property
    def _networks(self) -> list["torch.nn.Module"]:
        import torch

        networks = []
        for group, weights in zip(self.groups, self.weights, strict=True):
            with torch.random.fork_rng(devices=[]):
                network = self.network(self._columns(group))
            try:
                network.load_state_dict({k: torch.from_numpy(v) for k, v in weights.items()})
            except RuntimeError as error:
                raise ModelError(_MISFIT) from error
            networks.append(network.to(self.device).eval())
        return networks

    def _columns(self, group: list[int]) -> range:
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
