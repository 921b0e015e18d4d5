"""The one torch training loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler.data import Trait
from pan_profiler.errors import TrainingError
from pan_profiler.methods.neural.config import Schedule


def loss_of(outputs: Tensor, targets: Tensor, weights: Tensor, traits: Sequence[Trait]) -> Tensor:
    """Cross-entropy (HURA, equation 10) or squared error per author, over the known labels.

    `targets` and `weights` are (authors, traits).
    """
    total = outputs.new_zeros((), dtype=torch.float32)
    heads = outputs.float().split([trait.width for trait in traits], dim=1)
    for head, target, weight, trait in zip(heads, targets.T, weights.T, traits, strict=True):
        if trait.numeric:
            losses = (head[:, 0] - target.nan_to_num()) ** 2 / 2
        else:
            losses = functional.cross_entropy(head, target.nan_to_num().long(), reduction="none")
        total = total + (losses * weight.where(~target.isnan(), 0)).sum()
    return total / len(targets)


def train(
    network: nn.Module,
    inputs: Callable[[Array, np.random.Generator | None], Sequence[Any]],
    targets: Tensor,
    weights: Tensor,
    traits: Sequence[Trait],
    rows: tuple[Array, Array],
    schedule: Schedule,
    rng: np.random.Generator,
) -> None:
    """Fit on the first of `rows`. If the second has authors, stop early on their loss.

    `inputs` gives the network's arguments for some authors, with noise if it gets a generator.
    """
    training, validation = rows
    steps = math.ceil(len(training) / schedule.batch_size)
    epochs = max(schedule.epochs, math.ceil(schedule.min_steps / steps))
    optimizer = _optimizer(network, schedule)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: _one_cycle(step, steps * epochs) if schedule.one_cycle else 1
    )

    def batches(order: Array) -> Iterator[Array]:
        return iter(np.array_split(order, range(0, len(order), schedule.batch_size)[1:]))

    def loss(batch: Array, noise: np.random.Generator | None) -> Tensor:
        with _precision(targets.device, schedule.mixed_precision):
            outputs = network(*inputs(batch, noise))
        return loss_of(outputs, targets[batch], weights[batch], traits)

    best, best_state, waited = math.inf, None, 0
    with progress.task("Training the network", steps * epochs) as advance:
        for epoch in range(1, epochs + 1):
            network.train()
            for batch in batches(rng.permutation(training)):
                optimizer.zero_grad()
                loss(batch, rng).backward()
                optimizer.step()
                rates.step()
                advance(1)
            network.eval()
            _require_finite(network)
            if len(validation):
                with torch.no_grad():
                    held = sum(loss(b, None).item() * len(b) for b in batches(validation))
                waited += 1
                if held < best:
                    best, waited = held, 0
                    best_state = {k: v.clone() for k, v in network.state_dict().items()}
                if waited >= schedule.patience and epoch * steps >= schedule.min_steps:
                    break
    if best_state:
        network.load_state_dict(best_state)


def _optimizer(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    parameters = network.parameters()
    rate, decay = schedule.learning_rate, schedule.weight_decay
    if schedule.optimizer == "rmsprop":
        return torch.optim.RMSprop(parameters, rate, alpha=0.9, weight_decay=decay)
    return torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)


def _one_cycle(step: int, steps: int) -> float:
    warm = max(steps // 10, 1)
    return min((step + 1) / warm, (steps - step) / max(steps - warm, 1))


def _precision(device: torch.device, mixed: bool) -> AbstractContextManager[None]:
    # Not on a CPU: there, each new shape of a packed batch compiles and keeps a kernel.
    native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=mixed and native)


def _require_finite(network: nn.Module) -> None:
    """Weights are stored in half precision, so they must be finite there."""
    if not all(parameter.half().isfinite().all() for parameter in network.parameters()):
        raise TrainingError(
            "Training diverged: the weights became NaN or infinite. Lower training.learning_rate "
            "with --set."
        )
