"""An author as the average of their words' vectors."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pan_profiler._util.arrays import Array, Floats
from pan_profiler.embeddings.encoding import Encoded, distinct_ids

_AUTHORS_AT_ONCE = 128


def average(encoded: Encoded, rows: Sequence[int] | Array, sublinear: bool = False) -> Floats:
    """A row an author. A word weighs its count, or if `sublinear`, one plus the log of that."""
    result = np.zeros((len(rows), encoded.embeddings.dim), dtype=np.float32)
    for start in range(0, len(rows), _AUTHORS_AT_ONCE):
        part = rows[start : start + _AUTHORS_AT_ONCE]
        bags = [np.unique(encoded.author(row)[0], return_counts=True) for row in part]
        ids, counts = (np.concatenate(column) for column in zip(*bags, strict=True))
        weights = 1 + np.log(counts) if sublinear else counts
        distinct, columns, _ = distinct_ids(ids)
        matrix = sparse.csr_array(
            (weights.astype(np.float32), columns, np.cumsum([0, *(len(bag[0]) for bag in bags)])),
            shape=(len(part), len(distinct)),
        )
        totals = np.maximum(matrix.sum(axis=1), 1)[:, None]
        result[start : start + len(part)] = matrix @ encoded.vectors(distinct) / totals
    return result
