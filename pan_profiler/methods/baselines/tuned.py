"""Baselines on scikit-learn: features, then an estimator a trait, tuned on validation authors."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler._util.settings import setting
from pan_profiler.data import Texts, Trait
from pan_profiler.methods.base import Context, Method, Scores, to_scores
from pan_profiler.methods.label_weights import sample_weight
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text.tokenizers import TOKENIZERS


@dataclass(frozen=True)
class TunedConfig:
    tokenizer: str = setting("tweet", among=TOKENIZERS)
    holdout: float = setting(0.1, least=0.01, most=0.5)
    """The share of authors on whom the regularisation is chosen. The final fit has them too."""


@dataclass(frozen=True)
class Examples:
    """The authors who have a label for one trait."""

    features: Any
    labels: Array
    weights: Array

    def take(self, rows: Array) -> "Examples":
        """Some of the authors."""
        return Examples(self.features[rows], self.labels[rows], self.weights[rows])

    def fit(self, estimator: Any) -> Any:
        """Fit one of scikit-learn's estimators to them, and return it."""
        return estimator.fit(self.features, self.labels, sample_weight=sample_weight(self.weights))


Config = TypeVar("Config", bound=TunedConfig)


class TunedMethod(Method[Config]):
    """By default the estimators are linear. Only their arrays are kept."""

    candidates: ClassVar[Sequence[float]]
    """Values of the one tuned parameter. The first wins a tie."""

    @abstractmethod
    def learn_features(self, data: TrainingSet) -> Any:
        """Fit the features into `arrays`, and return those of the training authors."""

    @abstractmethod
    def features(self, authors: Sequence[Texts]) -> Any:
        """A matrix with a row an author."""

    @abstractmethod
    def estimate(self, examples: Examples, trait: Trait, candidate: float) -> dict[str, Array]:
        """The arrays of one trait's estimator, fitted with one of the `candidates`."""

    def apply(self, features: Any, fitted: dict[str, Array], trait: Trait) -> Array:
        """A trait's scores, from what `estimate` returned."""
        return to_scores(features @ fitted["weights"] + fitted["bias"], trait)

    @classmethod
    def fit(cls, config: Config, data: TrainingSet, context: Context) -> Self:
        from sklearn.exceptions import ConvergenceWarning

        method = cls(config, data.traits, {}, context)
        features = method.learn_features(data)
        for number, trait in enumerate(progress.track(data.traits, "Tuning", len(data.traits))):
            known, labels = data.labelled(number)
            examples = Examples(features[known], labels, data.weights[known, number])
            split = data.subset(known).split(config.holdout, context.seed)
            # The weakest candidates need not converge: they are judged as they are.
            with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
                best = method._tune(trait, *map(examples.take, split))
                fitted = method.estimate(examples, trait, best)
            method.arrays |= {f"{number}.{name}": array for name, array in fitted.items()}
        return method

    def scores(self, authors: Sequence[Texts]) -> Scores:
        features = self.features(authors)
        return [self.apply(features, self._fitted(i), trait) for i, trait in enumerate(self.traits)]

    def _fitted(self, number: int) -> dict[str, Array]:
        prefix = f"{number}."
        return {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}

    def _tune(self, trait: Trait, training: Examples, held: Examples) -> float:
        def error(candidate: float) -> float:
            fitted = self.estimate(training, trait, candidate)
            scores = self.apply(held.features, fitted, trait)
            if trait.numeric:
                return float(held.weights @ (scores[:, 0] - held.labels) ** 2)
            return float(held.weights @ (scores.argmax(axis=1) != held.labels))

        if len(np.unique(training.labels)) < max(trait.width, 2):
            return self.candidates[0]
        return min(self.candidates, key=error)


def linear_arrays(estimator: Any, trait: Trait) -> dict[str, Array]:
    """A fitted linear estimator's weights, a column a class."""
    weights, bias = np.atleast_2d(estimator.coef_).T, np.atleast_1d(estimator.intercept_)
    if weights.shape[1] < trait.width:
        weights, bias = np.hstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
    return {"weights": weights.astype(np.float32), "bias": bias.astype(np.float32)}


def logistic(examples: Examples, trait: Trait, cost: float) -> dict[str, Array]:
    """Logistic regression, or ridge regression for a number."""
    from sklearn.linear_model import LogisticRegression, Ridge

    estimator = Ridge(1 / cost) if trait.numeric else LogisticRegression(C=cost, max_iter=300)
    return linear_arrays(examples.fit(estimator), trait)
