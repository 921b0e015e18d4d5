"""A linear head for each trait, on authors' vectors."""

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV
from threadpoolctl import threadpool_limits

from pan_profiler._util.arrays import Array
from pan_profiler.methods.training_set import TrainingSet

_COST = 1.0
"""The inverse penalty for classes, on centred vectors whose mean square length is one."""
_RIDGES = np.geomspace(0.1, 1000, 9)
"""A number's penalty is chosen among these, by leaving out each author in turn."""
_MOST_STEPS = 1_000


def fit_heads(vectors: Array, data: TrainingSet, threads: int) -> dict[str, Array]:
    """The vectors' `centre`, and each trait's `weights` and `bias` for vectors less that centre."""
    has_tokens = vectors.any(axis=1, keepdims=True)
    centre = vectors.sum(axis=0) / max(has_tokens.sum(), 1)
    centred = (vectors - centre) * has_tokens
    # Encoders differ greatly in how far apart they put authors, and the penalty must suit them all.
    spread = max(float(np.sqrt((centred**2).sum(axis=1).mean())), 1e-3)
    arrays = {"centre": centre}
    for number, trait in enumerate(data.traits):
        known, labels = data.labelled(number)
        if len(known) < 2:  # one number, and nothing to leave out
            weights, bias = np.zeros((len(centre), 1)), labels.astype(float)
        else:
            head = (
                RidgeCV(_RIDGES)
                if trait.numeric
                else LogisticRegression(C=_COST, max_iter=_MOST_STEPS)
            )
            with threadpool_limits(threads):
                head.fit(centred[known] / spread, labels, sample_weight=data.weights[known, number])
            weights, bias = np.atleast_2d(head.coef_).T / spread, np.atleast_1d(head.intercept_)
        if len(bias) < trait.width:  # two classes share one column
            weights, bias = np.hstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
        arrays |= {f"{number}.weights": weights, f"{number}.bias": bias}
    return arrays
