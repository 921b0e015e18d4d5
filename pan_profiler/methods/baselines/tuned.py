"""Baselines on scikit-learn: features, then an estimator a trait, tuned on validation authors."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from pan_profiler import progress
from pan_profiler.arrays import Array
from pan_profiler.data import Texts, Trait
from pan_profiler.methods.base import Context, Method, Scores, to_scores
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.settings import setting
from pan_profiler.text.tokenizers import TOKENIZERS


@dataclass(frozen=True)
class TunedConfig:
    tokenizer: str = setting("tweet", among=TOKENIZERS)
    holdout: float = setting(0.1, least=0.01, most=0.5)
    """The share of authors on whom the regularisation is chosen. The final fit has them too."""


Config = TypeVar("Config", bound=TunedConfig)


class TunedMethod(Method[Config]):
    """By default the estimators are linear. Only their arrays are kept."""

    candidates: ClassVar[Sequence[float]]
    """Values of the one tuned parameter. The first wins a tie."""

    @abstractmethod
    def learn_features(self, data: TrainingSet) -> Any: ...

    @abstractmethod
    def features(self, authors: Sequence[Texts]) -> Any: ...

    @abstractmethod
    def estimate(
        self, features: Any, labels: Array, trait: Trait, candidate: float
    ) -> dict[str, Array]: ...

    def apply(self, features: Any, fitted: dict[str, Array], trait: Trait) -> Array:
        return to_scores(features @ fitted["weights"] + fitted["bias"], trait)

    @classmethod
    def fit(cls, config: Config, data: TrainingSet, context: Context) -> Self:
        from sklearn.exceptions import ConvergenceWarning

        method = cls(config, data.traits, {}, context)
        features = method.learn_features(data)
        for number, trait in enumerate(progress.track(data.traits, "Tuning", len(data.traits))):
            known, labels = data.labelled(number)
            split = data.subset(known).split(config.holdout, context.seed)
            # The weakest candidates need not converge: they are judged as they are.
            with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
                best = method._tune(features[known], labels, trait, *split)
                fitted = method.estimate(features[known], labels, trait, best)
            method.arrays |= {f"{number}.{name}": array for name, array in fitted.items()}
        return method

    def scores(self, authors: Sequence[Texts]) -> Scores:
        features = self.features(authors)
        return [self.apply(features, self._fitted(i), trait) for i, trait in enumerate(self.traits)]

    def _fitted(self, number: int) -> dict[str, Array]:
        prefix = f"{number}."
        return {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}

    def _tune(
        self, features: Any, labels: Array, trait: Trait, training: Array, held: Array
    ) -> float:
        def error(candidate: float) -> float:
            fitted = self.estimate(features[training], labels[training], trait, candidate)
            scores = self.apply(features[held], fitted, trait)
            if trait.numeric:
                return float(((scores[:, 0] - labels[held]) ** 2).mean())
            return float((scores.argmax(axis=1) != labels[held]).mean())

        if len(np.unique(labels[training])) < max(trait.width, 2):
            return self.candidates[0]
        return min(self.candidates, key=error)


def linear_arrays(estimator: Any, trait: Trait) -> dict[str, Array]:
    """A fitted linear estimator's weights, a column a class."""
    weights, bias = np.atleast_2d(estimator.coef_).T, np.atleast_1d(estimator.intercept_)
    if weights.shape[1] < trait.width:
        weights, bias = np.hstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
    return {"weights": weights.astype(np.float32), "bias": bias.astype(np.float32)}


def logistic(features: Any, labels: Array, trait: Trait, cost: float) -> dict[str, Array]:
    """Logistic regression, or ridge regression for a number."""
    from sklearn.linear_model import LogisticRegression, Ridge

    estimator = Ridge(1 / cost) if trait.numeric else LogisticRegression(C=cost, max_iter=300)
    return linear_arrays(estimator.fit(features, labels), trait)
