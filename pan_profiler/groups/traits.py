"""A model's traits, for the commands that sum predictions up."""

from collections.abc import Sequence

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Prediction, Trait
from pan_profiler.errors import UsageError
from pan_profiler.predict.plan import Plan
from pan_profiler.traits import parse_traits


def chosen_traits(plan: Plan, asked: Sequence[str]) -> list[str]:
    """The names of the traits that `--trait` picks among the model's, or of all."""
    names = list(dict.fromkeys(trait.name for part in plan.parts for trait in part.entry.traits))
    chosen = []
    for spec in parse_traits(asked):
        met = [spec.name] if spec.name in names else list(filter(spec.is_met_by, names))
        if not met:
            raise UsageError(f"The model has no trait {spec.name}. It has {', '.join(names)}.")
        chosen += met
    return list(dict.fromkeys(chosen)) or names


def label_numbers(predictions: Sequence[Prediction], traits: Sequence[Trait]) -> Array:
    """(authors, traits): each predicted class's index, or the number."""
    numbers = np.empty((len(predictions), len(traits)))
    for column, trait in zip(numbers.T, traits, strict=True):
        labels = [prediction.labels[trait.name] for prediction in predictions]
        column[:] = labels if trait.numeric else list(map(trait.classes.index, labels))
    return numbers
