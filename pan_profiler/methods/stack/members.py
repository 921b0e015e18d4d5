"""The members of `stack`: ridge regressions that differ in how they scale each n-gram.

All folds and classes are solved together, by conjugate gradients on the dual. The cost is two
passes over the feature matrix an iteration, so it grows linearly with the corpus.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pan_profiler.arrays import Array, Floats
from pan_profiler.text import ngrams

_BLOCK_SHARES = (0.385, 0.385, 0.23)  # characters, words, word pairs
_TOLERANCE = 0.03
_MOST_ITERATIONS = 40


@dataclass(frozen=True)
class Features:
    keys: ngrams.Keys
    values: sparse.csr_array
    """(features, authors)"""
    counts: bool
    """The values are sublinear counts. Otherwise they are ones and zeros."""

    @property
    def squared(self) -> sparse.csr_array:
        if not self.counts:
            return self.values
        cells = (np.square(self.values.data), self.values.indices, self.values.indptr)
        return sparse.csr_array(cells, self.values.shape)  # `power` would copy the indices too

    @property
    def users(self) -> Array:
        return np.asarray(np.diff(self.values.indptr))

    @property
    def blocks(self) -> list[slice]:
        edges = np.searchsorted(self.keys, np.arange(len(ngrams.BLOCKS) + 1) << ngrams.BITS)
        return [slice(*edges[i : i + 2]) for i in range(len(ngrams.BLOCKS))]


def idf_squares(features: Features, folds: int) -> Floats:
    """(features, folds): the square of each feature's scale."""
    idf = np.log((1 + features.values.shape[1]) / (1 + features.users)) + 1
    return _balanced(features, np.repeat(idf[:, None].astype(np.float32) ** 2, folds, axis=1))


def skew_squares(features: Features, classes: Floats, training: Floats) -> Floats:
    """Scales by how unevenly the classes use a feature, in each fold's training part.

    For two classes, the scale is close to the naive Bayes log-count ratio. For more, evidence comes
    from words that one class alone uses, so the scale is steeper and smoothed less.
    """
    width = classes.shape[1]
    smoothing, power = (5.0, 1) if width <= 2 else (0.5, 2)
    squares = np.empty((len(features.keys), training.shape[1]), dtype=np.float32)
    for fold, members in enumerate(training.T):
        counts = features.values @ (classes * members[:, None])
        sizes = counts.sum(axis=0, dtype=np.float64) + 1
        shares = counts * (sizes.mean() / sizes).astype(np.float32) + smoothing
        shares /= shares.sum(axis=1, keepdims=True)
        unevenness = 1 + (shares * np.log(shares)).sum(axis=1) / np.log(max(width, 2))
        squares[:, fold] = np.maximum(unevenness, 1e-6) ** power
    return _balanced(features, squares)


def _balanced(features: Features, squares: Floats) -> Floats:
    """Rescale so that each block gives its share of an average author's squared norm of 1."""
    result = np.zeros_like(squares)
    rates = features.squared.sum(axis=1) / np.float32(features.values.shape[1])
    for block, share in zip(features.blocks, _BLOCK_SHARES, strict=True):
        mass = np.maximum(rates[block] @ squares[block], 1e-12)
        result[block] = squares[block] * (share / mass)
    return result


def solve(
    features: Features,
    squares: Floats,
    inverse_norms: Floats,
    targets: Floats,
    training: Floats,
    ridge: float,
) -> tuple[Floats, Floats, Floats]:
    """Fit one ridge regression with an intercept for each fold and each column of `targets`.

    `inverse_norms` and `training` are (authors, folds). Returns every author's centred scores
    (authors, folds, columns), and the last fold's weights and intercept.
    """
    matrix = features.values
    mask, scale = training[:, :, None], inverse_norms[:, :, None]
    sizes = np.maximum(mask.sum(axis=0), 1)

    def mean(values: Floats) -> Floats:
        return np.asarray((values * mask).sum(axis=0) / sizes)

    def kernel(duals: Floats) -> Floats:
        weights = matrix @ (duals * scale).reshape(len(duals), -1)
        weights.reshape(len(squares), *duals.shape[1:])[...] *= squares[:, :, None]
        return np.asarray((matrix.T @ weights).reshape(duals.shape) * scale)

    residual = (targets[:, None] - mean(targets[:, None])) * mask
    direction, duals, scores = residual.copy(), np.zeros_like(residual), np.zeros_like(residual)
    size = start = (residual**2).sum(axis=0)
    for _ in range(_MOST_ITERATIONS):
        if size.sum() <= _TOLERANCE**2 * start.sum():
            break
        image = kernel(direction)
        product = (image - mean(image)) * mask + ridge * direction
        step = size / np.maximum((direction * product).sum(axis=0), 1e-20)
        duals += step * direction
        scores += step * image
        residual -= step * product
        size, previous = (residual**2).sum(axis=0), size
        direction = residual + size / np.maximum(previous, 1e-20) * direction

    weights = matrix @ (duals * scale)[:, -1] * squares[:, -1:]
    return scores - mean(scores), weights, -mean(scores)[-1]
