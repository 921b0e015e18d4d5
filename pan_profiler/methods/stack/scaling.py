"""How the members of `stack` scale each n-gram. A fit's scales come from its own authors alone."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pan_profiler._util.arrays import Floats
from pan_profiler.methods.stack.features import Features
from pan_profiler.methods.stack.table import NORM_FLOOR

_BLOCK_SHARES = (0.33, 0.43, 0.24)
"""Of an average author's squared norm, for characters, words and word pairs."""
_TWO_CLASSES, _MORE_CLASSES = (5.0, 1), (0.5, 2)
"""The count added to each class, and the power of the unevenness."""
_LEAST_UNEVENNESS = 1e-6
_LEAST_USERS = 2
_IDF_POWER = 2


@dataclass(frozen=True)
class Scaling:
    """The scales of one trait's members, in each fit."""

    squares: list[Floats]
    """For each member, (features, fits): the square of each feature's scale."""
    inverse_norms: Floats
    """(authors, fits). All members use the first one's norm, so that they add up to one table."""
    mean_squares: Floats
    """(features,): the mean of a feature's squared value, over the trait's authors."""


def scale(features: Features, weights: Floats, classes: Floats | None) -> Scaling:
    """Scale by unevenness among `classes`, if they are given, and by idf.

    `weights` are (authors, fits), and the last fit has every labelled author. `classes` are
    (authors, classes), with a one for each author's.
    """
    fits = weights.shape[1]
    in_fit = (weights > 0).astype(np.float32)
    shares = weights[:, -1] / weights[:, -1].sum()
    mean_squares = np.empty(len(features.keys), dtype=np.float32)
    idf = np.empty((len(features.keys), fits), dtype=np.float32)
    members = [idf]
    if classes is not None:
        members.insert(0, np.empty_like(idf))
        by_class = weights[:, :, None] * classes[:, None]
        # Classes are compared as if each had the same amount of text.
        amounts = sum(features.map(lambda shard, _: shard.sum(axis=1)), np.zeros(len(weights)))
        sizes = np.einsum("a,afc->fc", amounts, by_class) + 1
        by_class *= sizes.mean(axis=1, keepdims=True) / sizes

    def measure(shard: sparse.csr_array, rows: slice) -> None:
        mean_squares[rows] = _with_values(shard, np.square(shard.data)).T @ shares
        users = _with_values(shard, np.ones_like(shard.data)).T @ in_fit
        # With several corpora, many n-grams are unknown to the authors who have this trait.
        is_used = users >= _LEAST_USERS
        idf[rows] = (np.log((1 + in_fit.sum(axis=0)) / (1 + users)) + 1) ** _IDF_POWER * is_used
        if classes is not None:
            counts = shard.T @ by_class.reshape(len(by_class), -1)
            members[0][rows] = _unevenness(counts.reshape(len(counts), fits, -1)) * is_used

    list(features.map(measure))
    for squares in members:
        for block, share in zip(features.blocks, _BLOCK_SHARES, strict=True):
            mass = np.einsum("f,fk->k", mean_squares[block], squares[block], dtype=np.float64)
            squares[block] *= share / np.where(mass > 0, mass, 1)
    parts = features.map(lambda s, rows: _with_values(s, np.square(s.data)) @ members[0][rows])
    return Scaling(members, sum(parts, np.full_like(weights, NORM_FLOOR)) ** -0.5, mean_squares)


def _unevenness(counts: Floats) -> Floats:
    """One less the relative entropy of a feature's counts by class, which are the last axis.

    For two classes, its root is close to the naive Bayes log-count ratio. For more, evidence comes
    from words that one class alone uses, so the scale is steeper and smoothed less.
    """
    width = counts.shape[-1]
    smoothing, power = _TWO_CLASSES if width <= 2 else _MORE_CLASSES
    shares = counts + smoothing
    shares /= shares.sum(axis=-1, keepdims=True)
    unevenness = 1 + (shares * np.log(shares)).sum(axis=-1) / np.log(max(width, 2))
    return np.asarray(np.maximum(unevenness, _LEAST_UNEVENNESS) ** power)


def _with_values(shard: sparse.csr_array, values: Floats) -> sparse.csr_array:
    return sparse.csr_array((values, shard.indices, shard.indptr), shard.shape)
