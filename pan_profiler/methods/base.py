"""What every method is: a frozen config, and fit, scores, arrays and, if it can, explain."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Generic, Self, TypeVar

import numpy as np

from pan_profiler.data import Evidence, Texts, Trait
from pan_profiler.errors import UsageError
from pan_profiler.text.quantize import Array

if TYPE_CHECKING:
    from pan_profiler.methods.training_set import TrainingSet
    from pan_profiler.text.embeddings import Embeddings

Config = TypeVar("Config")

Scores = list[Array]
"""For each trait, a row an author: a probability for each class, or the one number."""


@dataclass(frozen=True)
class Context:
    """What a method is given besides its config and its data."""

    embeddings: "Embeddings | None" = None
    """Present if the config has a field `embeddings`."""
    device: str = "cpu"
    threads: int = 1
    seed: int = 0


@dataclass
class Method(ABC, Generic[Config]):
    """A fitted method. All that it has learnt is in `arrays`, which is what gets saved."""

    config: Config
    traits: Sequence[Trait]
    arrays: dict[str, Array]
    context: Context = field(default_factory=Context)

    presets: ClassVar[Mapping[str, object]]
    """A config under `default`, and under `paper` if a paper gives another."""

    @classmethod
    @abstractmethod
    def fit(cls, config: Config, data: "TrainingSet", context: Context) -> Self: ...

    @abstractmethod
    def scores(self, authors: Sequence[Texts]) -> Scores:
        """An author's scores must not depend on the others in the batch."""

    def explain(self, texts: Texts) -> list[Evidence]:
        raise UsageError("This method cannot explain a prediction. Use --method stack or hura.")

    @property
    def embeddings(self) -> "Embeddings":
        assert self.context.embeddings is not None
        return self.context.embeddings


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def to_scores(outputs: Array, trait: Trait) -> Array:
    """A linear layer's outputs as a trait's scores."""
    return np.asarray(outputs, dtype=np.float64) if trait.numeric else softmax(outputs)
