"""Train `stack`: choose the features, fit the members, and blend them into one table."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import optimize, sparse, special

from pan_profiler import progress
from pan_profiler.methods import stack_members as members
from pan_profiler.methods.base import Context
from pan_profiler.methods.stack import NORM_FLOOR, StackConfig, columns_of, per_class
from pan_profiler.methods.stack_members import Features
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text import ngrams
from pan_profiler.text.key_index import KeyIndex, to_gaps
from pan_profiler.text.quantize import Array, Floats, compand

_FOLDS, _SMALL_CORPUS_FOLDS = 4, 10
_SMALL_CORPUS_RIDGE = 1 / 6  # as a share of the usual penalty
_AUTHORS_A_USER = 250
_WORD_USERS = 5

# The blend's prior: with few authors to fit it on, members count about equally.
_USUAL_WEIGHT, _WEIGHT_SPREAD, _BIAS_SPREAD = 6.0, 2.0, 0.5
_SLOPE_PRIOR = 0.5


def fit_arrays(config: StackConfig, data: TrainingSet, context: Context) -> dict[str, Array]:
    features = _features(data, config)
    folds = data.folds(_SMALL_CORPUS_FOLDS if features.counts else _FOLDS, context.seed)
    ridge = config.ridge * (_SMALL_CORPUS_RIDGE if features.counts else 1)
    columns = []
    arrays: dict[str, Array] = {"counts": np.ones(1, dtype=np.uint8)} if features.counts else {}
    pool = ThreadPoolExecutor(context.threads)
    try:
        for trait in progress.track(range(len(data.traits)), "Fitting traits", len(data.traits)):
            table, bias = _fit_trait(features, data, trait, folds, ridge, pool)
            columns.append(table)
            arrays[f"bias{trait}"] = bias
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    table, scales = compand(np.hstack(columns))
    return {"key_gaps": to_gaps(features.keys), "table": table, "table_scales": scales, **arrays}


def _features(data: TrainingSet, config: StackConfig) -> Features:
    users = np.zeros(ngrams.KEY_SPACE, dtype=np.int32)
    counts, authors, values = len(data) < config.small_corpus, [], []
    for texts in progress.track(data, "Hashing n-grams", len(data)):
        if counts:
            own, frequencies = ngrams.counted(ngrams.join(texts))
            values.append(frequencies)
        authors.append(own if counts else ngrams.distinct(ngrams.join(texts)))
        users[authors[-1]] += 1
    least = config.min_authors or min(max(round(len(data) / _AUTHORS_A_USER), 2), 10)
    least_for_words = config.min_authors or min(least, _WORD_USERS)
    keys = np.flatnonzero(users >= least_for_words).astype(np.uint32)
    keys = keys[(users[keys] >= least) | (keys >> ngrams.BITS == ngrams.BLOCKS.index("words"))]
    keys = np.sort(keys[np.argsort(-users[keys], kind="stable")[: config.max_features]])
    del users

    index = KeyIndex(keys, ngrams.KEY_SPACE)
    for number, own in enumerate(authors):
        if counts:
            values[number] = values[number][index.contains(own)]
        authors[number] = index.rows(own).astype(np.int32)
    starts = np.cumsum([0, *map(len, authors)])
    rows = np.concatenate(authors)
    authors.clear()
    starts = starts.astype(np.int32 if len(rows) < 2**31 else np.int64)
    cells = np.concatenate(values) if counts else np.ones(len(rows), dtype=bool)
    by_feature = sparse.csc_array((cells, rows, starts), (len(keys), len(data))).tocsr()
    by_feature.data = by_feature.data.astype(np.float32, copy=False)
    return Features(keys, by_feature, counts)


def _fit_trait(
    features: Features,
    data: TrainingSet,
    number: int,
    folds: Array,
    ridge: float,
    pool: ThreadPoolExecutor,
) -> tuple[Floats, Array]:
    """A trait's columns of the table, and its bias."""
    trait, prior = data.traits[number], data.prior(number)
    known, labels = data.labelled(number)
    # One fold more than there are, which holds nobody out: the model that is kept.
    training = np.zeros((len(data), folds.max() + 2), dtype=np.float32)
    training[known] = folds[known, None] != np.arange(training.shape[1])
    targets = np.zeros((len(data), trait.width), dtype=np.float32)
    targets[known] = labels[:, None] if trait.numeric else np.eye(trait.width)[labels]

    scalings = [members.idf_squares(features, training.shape[1])]
    if not (trait.numeric or features.counts):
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
        blend, bias = _blend_numbers(held_out[:, 0], labels - prior), prior
    else:
        blend, bias = _blend_classes(held_out, labels, prior)
    folded = sum(w * np.float32(share) for w, share in zip(weights, blend, strict=True))
    return np.hstack([folded, scalings[0][:, -1:]]), bias + per_class(
        blend @ np.array(intercepts), trait
    )


def _blend_classes(scores: Array, labels: Array, prior: Array) -> tuple[Array, Array]:
    """A non-negative weight a member and a bias a class, by log-loss.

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
    best = optimize.minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[:count], best[count:]


def _blend_numbers(scores: Array, deviations: Array) -> Array:
    """Non-negative slopes by least squares, drawn towards an even blend."""
    count = scores.shape[1]
    pull = (deviations.std() + 1e-9) / _SLOPE_PRIOR
    rows = np.vstack([scores, pull * np.eye(count)])
    return np.asarray(optimize.nnls(rows, np.append(deviations, np.full(count, pull / count)))[0])
