"""The papers' baselines that need no network.

All but chance are features, then one of scikit-learn's estimators for each trait, tuned on
validation authors. The HURA paper has those on word unigrams, and the DAN paper the others.
"""

import warnings
import zlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from scipy import sparse

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler._util.settings import setting
from pan_profiler.data import Texts, Trait
from pan_profiler.embeddings.encoding import average, encode
from pan_profiler.embeddings.skipgram import DAN_PAPER_EMBEDDINGS, EmbeddingConfig
from pan_profiler.methods.base import Context, Method, Scores, to_scores
from pan_profiler.methods.training_set import TrainingSet, sample_weight
from pan_profiler.text.bag_of_words import count_words, learn_words, pack_words, unpack_words
from pan_profiler.text.tokenizers import TOKENIZERS

_TREES = 100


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


def _linear_arrays(estimator: Any, trait: Trait) -> dict[str, Array]:
    """A fitted linear estimator's weights, a column a class."""
    weights, bias = np.atleast_2d(estimator.coef_).T, np.atleast_1d(estimator.intercept_)
    if weights.shape[1] < trait.width:
        weights, bias = np.hstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
    return {"weights": weights.astype(np.float32), "bias": bias.astype(np.float32)}


def _logistic(examples: Examples, trait: Trait, cost: float) -> dict[str, Array]:
    """Logistic regression, or ridge regression for a number."""
    from sklearn.linear_model import LogisticRegression, Ridge

    if trait.numeric:
        return _linear_arrays(examples.fit(Ridge(1 / cost)), trait)
    # scikit-learn 1.10 renames the penalty's parameter. Scaling the weights does the same in all.
    scaled = replace(examples, weights=examples.weights * cost)
    return _linear_arrays(scaled.fit(LogisticRegression(max_iter=300)), trait)


@dataclass(frozen=True)
class UnigramConfig(TunedConfig):
    max_words: int = setting(200_000, least=1)
    tfidf: bool = True
    """Sublinear tf-idf of unit length. Otherwise, plain counts."""


class UnigramMethod(TunedMethod[UnigramConfig]):
    presets = {"default": UnigramConfig()}

    def learn_features(self, data: TrainingSet) -> Any:
        from sklearn.feature_extraction.text import TfidfTransformer

        words, counts = learn_words(data, self.config.tokenizer, self.config.max_words)
        idf = TfidfTransformer().fit(counts.astype(np.float64)).idf_
        self.arrays |= {"words": pack_words(words), "idf": idf.astype(np.float32)}
        return self._weighted(counts)

    def features(self, authors: Sequence[Texts]) -> Any:
        return self._weighted(count_words(authors, self.config.tokenizer, self._index))

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(unpack_words(self.arrays["words"]))}

    def _weighted(self, counts: sparse.csr_array) -> sparse.csr_array:
        """As `TfidfTransformer` does it. Importing that takes longer than most predictions."""
        counts.sort_indices()
        if self.config.tfidf:
            counts.data = (1 + np.log(counts.data)) * self.arrays["idf"][counts.indices]
            counts.data /= np.repeat(np.sqrt(counts.power(2).sum(axis=1)), np.diff(counts.indptr))
        return counts


class Svm(UnigramMethod):
    """A linear SVM. Its scores are a softmax of the margins."""

    candidates = (1, 0.3, 3)

    def estimate(self, examples: Examples, trait: Trait, candidate: float) -> dict[str, Array]:
        from sklearn.svm import LinearSVC, LinearSVR

        kind = LinearSVR if trait.numeric else LinearSVC
        estimator = kind(C=candidate, random_state=self.context.seed)
        return _linear_arrays(examples.fit(estimator), trait)


class Logistic(UnigramMethod):
    candidates = (10, 1, 100)

    def estimate(self, examples: Examples, trait: Trait, candidate: float) -> dict[str, Array]:
        return _logistic(examples, trait, candidate)


class Lasso(UnigramMethod):
    """The paper's LinReg: each class's indicator is regressed on the words. The highest wins."""

    candidates = (0.03, 0.1, 0.01)
    """Shares of the least penalty that would leave every weight at zero."""

    def estimate(self, examples: Examples, trait: Trait, candidate: float) -> dict[str, Array]:
        from sklearn import linear_model

        features, labels = examples.features, examples.labels
        goals = labels[:, None] if trait.numeric else np.eye(trait.width)[labels]
        ceiling = np.abs(features.T @ (goals - goals.mean(axis=0))).max() / len(goals)
        estimator = linear_model.Lasso(candidate * max(ceiling, 1e-9), tol=1e-3)
        return _linear_arrays(replace(examples, labels=goals).fit(estimator), trait)


class Forest(UnigramMethod):
    """A random forest on counts of words, kept as arrays and not as a pickle."""

    presets = {"default": UnigramConfig(max_words=10_000, tfidf=False)}
    candidates = (1, 4)
    """The fewest authors in a leaf."""

    def estimate(self, examples: Examples, trait: Trait, candidate: float) -> dict[str, Array]:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        forest = (RandomForestRegressor if trait.numeric else RandomForestClassifier)(
            _TREES,
            max_features="sqrt",
            min_samples_leaf=int(candidate),
            random_state=self.context.seed,
            n_jobs=self.context.threads,
        )
        trees = [estimator.tree_ for estimator in examples.fit(forest).estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = [
            np.stack([tree.children_left, tree.children_right], axis=1) + root
            for tree, root in zip(trees, roots, strict=True)
        ]
        return {
            "roots": roots.astype(np.int32),
            "children": np.vstack(children).astype(np.int32),
            "word": np.concatenate([tree.feature for tree in trees]).astype(np.int32),
            "threshold": np.concatenate([tree.threshold for tree in trees]),
            "value": np.vstack([tree.value[:, 0] for tree in trees]).astype(np.float32),
        }

    def apply(self, features: Any, fitted: dict[str, Array], trait: Trait) -> Array:
        """Walk all authors down all trees at once. A leaf's word is negative."""
        nodes = np.tile(fitted["roots"], (features.shape[0], 1))
        while (walking := np.nonzero(fitted["word"][nodes] >= 0))[0].size:
            at = nodes[walking]
            right = features[walking[0], fitted["word"][at]] > fitted["threshold"][at]
            nodes[walking] = fitted["children"][at, right.astype(int)]
        return np.asarray(fitted["value"][nodes].mean(axis=1, dtype=np.float64))


@dataclass(frozen=True)
class AveragedConfig(TunedConfig):
    embeddings: EmbeddingConfig = field(default_factory=EmbeddingConfig)


class SubwordLogistic(TunedMethod[AveragedConfig]):
    """Logistic regression on an author's average word vector."""

    presets = {
        "default": AveragedConfig(),
        "paper": AveragedConfig(embeddings=DAN_PAPER_EMBEDDINGS),
    }
    candidates = (0.1, 0.01, 1)

    def learn_features(self, data: TrainingSet) -> Any:
        averages = average(data.encoded(self.config.tokenizer, self.embeddings), data.rows)
        self.arrays |= {"centre": averages.mean(axis=0), "spread": averages.std(axis=0) + 1e-4}
        return (averages - self.arrays["centre"]) / self.arrays["spread"]

    def features(self, authors: Sequence[Texts]) -> Any:
        encoded = encode(authors, self.config.tokenizer, self.embeddings)
        averages = average(encoded, range(len(authors)))
        return (averages - self.arrays["centre"]) / self.arrays["spread"]

    def estimate(self, examples: Examples, trait: Trait, candidate: float) -> dict[str, Array]:
        return _logistic(examples, trait, candidate)


class SkipgramLogistic(SubwordLogistic):
    """The same without character n-grams, so an unknown word's vector is zero."""

    presets = {
        "default": AveragedConfig(embeddings=EmbeddingConfig(buckets=0)),
        "paper": AveragedConfig(embeddings=replace(DAN_PAPER_EMBEDDINGS, buckets=0)),
    }


@dataclass(frozen=True)
class ChanceConfig:
    """Chance has no settings."""


class Chance(Method[ChanceConfig]):
    """Each author's draw is seeded by their text, so it is the same in any batch."""

    presets = {"default": ChanceConfig()}
    calibrates = False

    @classmethod
    def fit(cls, config: ChanceConfig, data: TrainingSet, context: Context) -> Self:
        return cls(config, data.traits, {"seed": np.array([context.seed], np.int64)}, context)

    def scores(self, authors: Sequence[Texts]) -> Scores:
        digests = (zlib.crc32(ascii(list(texts)).encode()) for texts in authors)
        draws = [np.random.default_rng([self.arrays["seed"][0], digest]) for digest in digests]
        return [
            np.array(
                [
                    rng.uniform(*trait.range, 1)
                    if trait.range
                    else rng.dirichlet([1] * trait.width)
                    for rng in draws
                ]
            )
            for trait in self.traits
        ]
