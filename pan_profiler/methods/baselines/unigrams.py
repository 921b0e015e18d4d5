"""The HURA paper's baselines on word unigrams: an SVM, logistic regression and the lasso."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pan_profiler._util.arrays import Array
from pan_profiler._util.settings import setting
from pan_profiler.data import Texts, Trait
from pan_profiler.methods.baselines.tuned import (
    Examples,
    TunedConfig,
    TunedMethod,
    linear_arrays,
    logistic,
)
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text.bag_of_words import count_words, learn_words, pack_words, unpack_words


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
        return linear_arrays(examples.fit(kind(C=candidate, random_state=self.context.seed)), trait)


class Logistic(UnigramMethod):
    candidates = (10, 1, 100)

    def estimate(self, examples: Examples, trait: Trait, candidate: float) -> dict[str, Array]:
        return logistic(examples, trait, candidate)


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
        return linear_arrays(replace(examples, labels=goals).fit(estimator), trait)
