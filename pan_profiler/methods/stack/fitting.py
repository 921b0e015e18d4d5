"""Train `stack`: choose the features, fit the members, and blend them into one table."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from pan_profiler import progress
from pan_profiler.arrays import Array, Floats
from pan_profiler.methods.base import Context
from pan_profiler.methods.stack import members
from pan_profiler.methods.stack.config import StackConfig
from pan_profiler.methods.stack.members import Features
from pan_profiler.methods.stack.table import NORM_FLOOR, columns_of, compand, per_class
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text import ngrams
from pan_profiler.text.key_index import KeyIndex, to_gaps

_FOLDS, _SMALL_CORPUS_FOLDS = 4, 10
_SMALL_CORPUS_RIDGE = 1 / 6  # as a share of the usual penalty
_AUTHORS_A_USER = 250
_WORD_USERS = 5

# The blend's prior: with few authors to fit it on, members count about equally.
_USUAL_WEIGHT, _WEIGHT_SPREAD, _BIAS_SPREAD = 6.0, 2.0, 0.5
_SLOPE_PRIOR = 0.5


class _Fit(NamedTuple):
    """One trait, fitted."""

    columns: Floats
    bias: Array
    loss: float
    """The negative log-likelihood of its labels, out of fold."""


def fit_arrays(config: StackConfig, data: TrainingSet, context: Context) -> dict[str, Array]:
    """Counts suit some corpora and presence others, so both are fitted, and the better is kept."""
    small = len(data) < config.small_corpus
    folds = data.folds(_SMALL_CORPUS_FOLDS if small else _FOLDS, context.seed)
    ridge = config.ridge * (_SMALL_CORPUS_RIDGE if small else 1)
    pool = ThreadPoolExecutor(context.threads)

    def fit(features: Features, title: str) -> list[_Fit]:
        traits = progress.track(range(len(data.traits)), title, len(data.traits))
        return [_fit_trait(features, data, trait, folds, ridge, small, pool) for trait in traits]

    try:
        features = _features(data, config)
        fits, counts = fit(features, "Fitting on counts"), True
        if not small:
            features.values.data[:] = 1  # in place: this matrix is most of the memory
            rival = fit(replace(features, counts=False), "Fitting on presence")
            if sum(own.loss for own in rival) < sum(own.loss for own in fits):
                fits, counts = rival, False
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    table, scales = compand(np.hstack([own.columns for own in fits]))
    return {
        "key_gaps": to_gaps(features.keys),
        "table": table,
        "table_scales": scales,
        **({"counts": np.ones(1, dtype=np.uint8)} if counts else {}),
        **{f"bias{number}": own.bias for number, own in enumerate(fits)},
    }


def _features(data: TrainingSet, config: StackConfig) -> Features:
    users = np.zeros(ngrams.KEY_SPACE, dtype=np.int32)
    authors, values = [], []
    for texts in progress.track(data, "Hashing n-grams", len(data)):
        own, frequencies = ngrams.counted(ngrams.join(texts))
        authors.append(own)
        values.append(frequencies)
        users[own] += 1
    least = config.min_authors or min(max(round(len(data) / _AUTHORS_A_USER), 2), 10)
    least_for_words = config.min_authors or min(least, _WORD_USERS)
    keys = np.flatnonzero(users >= least_for_words).astype(np.uint32)
    keys = keys[(users[keys] >= least) | (keys >> ngrams.BITS == ngrams.BLOCKS.index("words"))]
    keys = np.sort(keys[np.argsort(-users[keys], kind="stable")[: config.max_features]])
    del users

    index = KeyIndex(keys, ngrams.KEY_SPACE)
    for number, own in enumerate(authors):
        values[number] = values[number][index.contains(own)]
        authors[number] = index.rows(own).astype(np.int32)
    starts = np.cumsum([0, *map(len, authors)])
    rows = np.concatenate(authors)
    authors.clear()
    starts = starts.astype(np.int32 if len(rows) < 2**31 else np.int64)
    cells = np.concatenate(values)
    values.clear()
    by_feature = sparse.csc_array((cells, rows, starts), (len(keys), len(data))).tocsr()
    return Features(keys, by_feature, counts=True)


def _fit_trait(
    features: Features,
    data: TrainingSet,
    number: int,
    folds: Array,
    ridge: float,
    small: bool,
    pool: ThreadPoolExecutor,
) -> _Fit:
    trait, prior = data.traits[number], data.prior(number)
    known, labels = data.labelled(number)
    # One fold more than there are, which holds nobody out: the model that is kept.
    training = np.zeros((len(data), folds.max() + 2), dtype=np.float32)
    training[known] = folds[known, None] != np.arange(training.shape[1])
    targets = np.zeros((len(data), trait.width), dtype=np.float32)
    targets[known] = labels[:, None] if trait.numeric else np.eye(trait.width)[labels]

    scalings = [members.idf_squares(features, training.shape[1])]
    if not (trait.numeric or small):
        scalings.insert(0, members.skew_squares(features, targets, training))
    inverse_norms = 1 / np.sqrt(features.squared.T @ scalings[0] + np.float32(NORM_FLOOR))
    goals = targets[:, -columns_of(trait) :]
    scores, weights, intercepts = zip(
        *pool.map(
            lambda s: members.solve(features, s, inverse_norms, goals, training, ridge), scalings
        ),
        strict=True,
    )
    held_out = np.stack([per_class(own[known, folds[known]], trait) for own in scores], axis=-1)
    if trait.numeric:
        blend, bias, loss = _blend_numbers(held_out[:, 0], labels, prior)
    else:
        blend, bias, loss = _blend_classes(held_out, labels, prior)
    folded = sum(w * np.float32(share) for w, share in zip(weights, blend, strict=True))
    bias = bias + per_class(blend @ np.array(intercepts), trait)
    return _Fit(np.hstack([folded, scalings[0][:, -1:]]), bias, loss)


def _blend_classes(scores: Array, labels: Array, prior: Array) -> tuple[Array, Array, float]:
    """A non-negative weight a member and a bias a class, by log-loss, and that loss.

    Scores: (authors, classes, members).
    """
    _, width, count = scores.shape
    truth = np.eye(width)[labels]
    centre = np.concatenate([np.full(count, _USUAL_WEIGHT / count), np.log(prior + 1e-4)])
    precision = np.repeat([_WEIGHT_SPREAD**-2, _BIAS_SPREAD**-2], [count, width])

    def loss(values: Array) -> tuple[float, Array]:
        logs = special.log_softmax(scores @ values[:count] + values[count:], axis=1)
        errors, pull = np.exp(logs) - truth, precision * (values - centre)
        gradient = np.concatenate([np.einsum("ac,acm->m", errors, scores), errors.sum(axis=0)])
        return pull @ (values - centre) / 2 - (logs * truth).sum(), gradient + pull

    bounds = [(0, None)] * count + [(None, None)] * width
    best = optimize.minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds)
    return best.x[:count], best.x[count:], best.fun


def _blend_numbers(scores: Array, labels: Array, mean: Array) -> tuple[Array, Array, float]:
    """Non-negative slopes by least squares, drawn towards an even blend. The loss is Gaussian."""
    count, deviations = scores.shape[1], labels - mean
    pull = (deviations.std() + 1e-9) / _SLOPE_PRIOR
    rows = np.vstack([scores, pull * np.eye(count)])
    slopes, residual = optimize.nnls(rows, np.append(deviations, np.full(count, pull / count)))
    return slopes, mean, len(labels) * np.log(residual + 1e-9)
