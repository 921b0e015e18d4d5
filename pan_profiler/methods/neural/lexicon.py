"""Supervised pretraining of a few more dimensions of each word's vector: its weight for each class.

A few thousand authors are too few to fine-tune word vectors: the network learns who uses which
rare word. A ridge regression learns from rare words safely. Its weights are cross-fitted, so a
training author's words carry weights that were learnt without that author, as a new author's do.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pan_profiler._util.arrays import Array, Floats
from pan_profiler.embeddings.encoding import Encoded, distinct_ids
from pan_profiler.methods.training_set import TrainingSet, sample_weight

_MOST_AUTHORS = 20_000
"""A larger corpus is sampled, because the regression holds its authors in memory."""
_FOLDS = 5
"""A fold's weights, from four fifths of the authors, are much like the final ones."""
_RIDGE = 1.0
"""The usual penalty for rows of unit length."""


@dataclass(frozen=True)
class Lexicon:
    """A weight for each word and output."""

    idf: Floats
    weights: Floats
    """(known words + 1, outputs).

    Unknown words have no weight, so their row holds the intercept.
    """

    def describe(self, ids: Array, lengths: Array) -> Floats:
        """(words, outputs), scaled so that even attention averages them to the ridge's score."""
        distinct, place, counts, values = _tfidf(ids, self.idf)
        described: Floats = self.weights.take(distinct[place], axis=0)
        share = np.repeat(lengths * len(lengths), lengths)
        described *= ((values / counts)[place] * share).astype(np.float32)[:, None]
        described += self.weights[-1]
        return described


def fit_lexicons(data: TrainingSet, encoded: Encoded, seed: int) -> tuple[Lexicon, list[Lexicon]]:
    """The lexicon for new authors, and for each training author one that has not seen them."""
    from sklearn.linear_model import Ridge

    sample = np.random.default_rng(seed).permutation(len(data))[:_MOST_AUTHORS]
    part = data.subset(sample)
    idf, folds = _inverse_frequencies(encoded, part.rows), part.folds(_FOLDS, seed)
    bags = [_tfidf(encoded.author(row)[0], idf)[::3] for row in part.rows]
    columns, values = (np.concatenate(column) for column in zip(*bags, strict=True))
    starts = np.cumsum([0, *(len(distinct) for distinct, _ in bags)])
    features = sparse.csr_array((values, columns, starts), shape=(len(part), len(idf)))

    def fit(training: Array) -> Array:
        weights = []
        for number, trait in enumerate(data.traits):
            known, labels = part.labelled(number)
            goals = labels[:, None] if trait.numeric else np.eye(trait.width)[labels]
            used = training[known]
            table = np.zeros((trait.width, len(idf)))
            if used.any():
                ridge = Ridge(_RIDGE, tol=1e-2).fit(
                    features[known[used]],
                    (goals[used] - goals.mean(axis=0)).astype(np.float32),
                    sample_weight(part.weights[known[used], number]),
                )
                table[:], table[:, -1] = ridge.coef_, ridge.intercept_
            # Roughly the factor from the ridge's scores to a network's outputs.
            weights.append(
                table / (labels.std() + 1e-9) if trait.numeric else table * (2 + 1.2 * trait.width)
            )
        return np.ascontiguousarray(np.vstack(weights).T, dtype=np.float32)

    tables = [fit(folds != fold) for fold in range(_FOLDS + 1)]
    lexicons = [Lexicon(idf, table) for table in tables]
    fold_of = dict(zip(part.clusters.tolist(), folds.tolist(), strict=True))
    return lexicons[-1], [
        lexicons[fold_of.get(clusters, _FOLDS)] for clusters in data.clusters.tolist()
    ]


def _inverse_frequencies(encoded: Encoded, rows: Array) -> Array:
    """The idf of each known word among some authors, and last, that of any unknown word.

    It is rounded to the half precision that it is stored in.
    """
    size = len(encoded.embeddings.words)
    users = np.zeros(size + 1)
    for row in rows:
        users[np.minimum(encoded.author(row)[0], size)] += 1  # once an author, however often used
    users[size] = 1
    return np.asarray(np.log((1 + len(rows)) / (1 + users)) + 1, dtype=np.float16).astype(
        np.float32
    )


def _tfidf(ids: Array, idf: Array) -> tuple[Array, Array, Array, Array]:
    """The distinct ids, each word's place among them, their counts and their unit tf-idf."""
    unknown = len(idf) - 1
    distinct, place, counts = distinct_ids(np.minimum(ids, unknown))
    values = (1 + np.log(counts)) * idf[distinct] * (distinct != unknown)
    return (
        distinct,
        place,
        counts,
        (values / max(float(np.linalg.norm(values)), 1)).astype(np.float32),
    )
