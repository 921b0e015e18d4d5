"""Which authors train and which are scored, in each run of an experiment."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.errors import UsageError
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.training.recipe import Recipe, make_recipes


@dataclass(frozen=True)
class Split:
    """The rows that one run trains on and scores, and the seed of its fit."""

    training: Array
    test: Array
    seed: int


@dataclass(frozen=True)
class Design:
    """How an experiment splits the authors."""

    folds: int = 10
    repeats: int = 1
    ratios: Sequence[float] = (1.0,)
    """Shares of the training authors to use."""
    test_share: float | None = None
    """One fixed split in place of folds. Repeats then differ in their seed alone."""

    def __post_init__(self) -> None:
        for is_valid, rule in [
            (self.folds >= 2, "folds must be 2 or more"),
            (self.repeats >= 1, "repeats must be 1 or more"),
            (all(0 < r <= 1 for r in self.ratios), "train_ratio must be above 0, and 1 at most"),
            (self.test_share is None or 0 < self.test_share < 1, "split must lie between 0 and 1"),
        ]:
            if not is_valid:
                raise UsageError(f"{rule}.")

    def splits(self, data: TrainingSet, ratio: float, seed: int) -> Iterator[Split]:
        """The same for every method, so that their scores are paired."""
        for repeat_seed in range(seed, seed + self.repeats):
            for training, test in self.partitions(data, repeat_seed, seed):
                if ratio < 1:
                    training = training[data.subset(training).split(ratio, repeat_seed)[1]]
                yield Split(training, test, repeat_seed)

    def partitions(
        self, data: TrainingSet, repeat_seed: int, seed: int
    ) -> list[tuple[Array, Array]]:
        """The training and test rows of each run in one repeat."""
        if (people := len(np.unique(data.twins))) == 1:
            raise UsageError(f"All {len(data):,} authors share their texts: none can be held out.")
        if self.test_share:
            return [data.split(self.test_share, seed)]
        folds = data.folds(min(self.folds, len(data)), repeat_seed)
        if len(np.unique(folds)) < self.folds:
            twins = f", or {people:,} with twins as one," if people < len(data) else ""
            raise UsageError(
                f"{len(data):,} authors{twins} are too few for {self.folds} folds. Lower --folds."
            )
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(self.folds)]


def systems(
    methods: Sequence[str],
    preset: str,
    settings: Mapping[str, object],
    sweeps: Mapping[str, Sequence[object]],
    balanced: bool = False,
) -> dict[str, Recipe]:
    """A named recipe for each method and each combination of the swept values that it has.

    A setting's values are a list, or one string with commas between them.
    """
    named = {}
    sweeps = {
        key: text.split(",") if isinstance(text, str) else text for key, text in sweeps.items()
    }
    for values in product(*sweeps.values()):
        swept = dict(zip(sweeps, values, strict=True))
        for recipe in make_recipes(methods, preset, {**settings, **swept}, balanced):
            changes = [f"{key}={value}" for key, value in swept.items() if key in recipe.settings]
            named[" ".join([recipe.method, *changes])] = recipe
    return named
