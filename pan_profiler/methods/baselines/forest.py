"""The DAN paper's bag-of-words baseline: a random forest, kept as arrays and not as a pickle."""

from typing import Any

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Trait
from pan_profiler.methods.baselines.tuned import Examples
from pan_profiler.methods.baselines.unigrams import UnigramConfig, UnigramMethod

_TREES = 100


class Forest(UnigramMethod):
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
