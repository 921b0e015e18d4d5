"""What every method is: a frozen config, and fit, scores, arrays and, if it can, explain."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from pan_profiler._util.arrays import Array, softmax
from pan_profiler.data import Evidence, Texts, Trait
from pan_profiler.errors import UsageError

if TYPE_CHECKING:
    from pan_profiler.embeddings.vectors import Embeddings
    from pan_profiler.methods.training_set import TrainingSet

Config = TypeVar("Config")

HELD_OUT_FOLDS = 4
"""A fit on three quarters of the authors scores much as the fit on all of them does."""

_ENOUGH_HELD_OUT = 600
"""Authors, beyond whom a better calibration is not worth another fit."""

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
    cache: Path | None = None
    """A folder for what is costly to compute and may serve a later fit."""


@dataclass
class Method(ABC, Generic[Config]):
    """A fitted method. All that it has learnt is in `arrays`, which is what gets saved."""

    config: Config
    traits: Sequence[Trait]
    arrays: dict[str, Array]
    context: Context = field(default_factory=Context)

    presets: ClassVar[Mapping[str, object]]
    """A config under `default`, and under `paper` if a paper gives another."""
    trains_with: ClassVar[tuple[str, ...]] = ()
    """Packages that `fit` needs, and that a slim installation lacks."""
    calibrates: ClassVar[bool] = True
    """Whether training calibrates its scores."""

    @classmethod
    @abstractmethod
    def fit(cls, config: Config, data: "TrainingSet", context: Context) -> Self: ...

    @classmethod
    def fit_with_folds(
        cls, config: Config, data: "TrainingSet", context: Context
    ) -> "tuple[Self, Iterator[HeldOut]]":
        """Fit on everyone, and offer fits that each leave out one fold of the authors.

        A fold is fitted only when the iterator reaches it, and only until enough authors have
        been held out. A method that gets its folds more cheaply than by fitting again overrides
        this.
        """
        return cls.fit(config, data, context), (
            HeldOut(held, cls.fit(config, data.subset(kept), context))
            for kept, held in held_out_splits(data, context.seed, _ENOUGH_HELD_OUT)
        )

    @abstractmethod
    def scores(self, authors: Sequence[Texts]) -> Scores:
        """An author's scores must not depend on the others in the batch."""

    def explain(self, texts: Texts, chosen: Sequence[int] = ()) -> list[Evidence]:
        """`chosen` is each trait's predicted class, which need not be this method's top one."""
        raise UsageError("This method cannot explain a prediction. Use --method stack or hura.")

    @property
    def embeddings(self) -> "Embeddings":
        assert self.context.embeddings is not None
        return self.context.embeddings


@dataclass(frozen=True)
class HeldOut:
    """Some training authors, and the method as fitted without their labels."""

    rows: Array
    method: Method[Any]


def held_out_splits(data: "TrainingSet", seed: int, enough: int) -> Iterator[tuple[Array, Array]]:
    """The authors outside and inside each fold, until `enough` have been held out."""
    folds, held_out = data.held_out_folds(HELD_OUT_FOLDS, seed), 0
    for fold in range(folds.max() + 1):
        if held_out < enough and data.can_spare(is_held := folds == fold):
            yield np.flatnonzero(~is_held), np.flatnonzero(is_held)
            held_out += int(is_held.sum())


def to_scores(outputs: Array, trait: Trait) -> Array:
    """A linear layer's outputs as a trait's scores."""
    return np.asarray(outputs, dtype=np.float64) if trait.numeric else softmax(outputs)
