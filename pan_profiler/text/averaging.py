"""An author as the average of their words' vectors."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pan_profiler.text.encoding import Encoded
from pan_profiler.text.quantize import Array, Floats

_AUTHORS_AT_ONCE = 128


def inverse_frequencies(encoded: Encoded, rows: Array) -> Array:
    """The idf of each known word among some authors, and last, that of any unknown word."""
    size = len(encoded.embeddings.words)
    users = np.zeros(size + 1)
    for row in rows:
        users[np.minimum(encoded.author(row)[0], size)] += 1  # once an author, however often used
    users[size] = 1
    return np.asarray(np.log((1 + len(rows)) / (1 + users)) + 1, dtype=np.float16)


def average(encoded: Encoded, rows: Sequence[int] | Array, idf: Array | None = None) -> Floats:
    """A row an author. With `idf`, a word weighs its idf times one plus the log of its count."""
    result = np.zeros((len(rows), encoded.embeddings.dim), dtype=np.float32)
    for start in range(0, len(rows), _AUTHORS_AT_ONCE):
        part = rows[start : start + _AUTHORS_AT_ONCE]
        bags = [np.unique(encoded.author(row)[0], return_counts=True) for row in part]
        ids, counts = (np.concatenate(column) for column in zip(*bags, strict=True))
        weights = counts if idf is None else (1 + np.log(counts)) * idf.take(ids, mode="clip")
        distinct, columns = np.unique(ids, return_inverse=True)
        matrix = sparse.csr_array(
            (weights.astype(np.float32), columns, np.cumsum([0, *(len(bag[0]) for bag in bags)])),
            shape=(len(part), len(distinct)),
        )
        totals = np.maximum(matrix.sum(axis=1), 1)[:, None]
        result[start : start + len(part)] = matrix @ encoded.vectors(distinct) / totals
    return result
