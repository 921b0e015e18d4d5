"""A packed batch, and the networks' layers in NumPy. `networks` has those that are trained."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from pan_profiler._util.arrays import Array, Floats

Weights = Mapping[str, Floats]

_thread_pools = cache(ThreadpoolController)


class Packed(NamedTuple):
    """Some authors' words. No text is empty, but an author may have none."""

    vectors: Floats
    """(distinct words, dim): pretrained vectors."""
    known: Array
    """(distinct words,): each one's row in the vocabulary. An unknown word's lies past the end."""
    words: Array
    """(words,): indices into `vectors`."""
    lexical: Floats
    """(words, columns): what `lexicon` adds to each word's vector. There may be no columns."""
    text_lengths: Array
    """(texts,): in words."""
    author_lengths: Array
    """(authors,): in texts."""


def blas_threads(count: int) -> AbstractContextManager[Any]:
    """Multiply matrices on `count` threads inside the block."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=count, user_api="blas")
    return limit


def linear(rows: Floats, weights: Weights, name: str) -> Floats:
    """The `torch.nn.Linear` of that name."""
    outputs: Floats = rows @ weights[f"{name}.weight"].T
    outputs += weights[f"{name}.bias"]
    return outputs


def relu(rows: Floats) -> Floats:
    """In place."""
    return np.maximum(rows, 0, out=rows)


class NumpyConvolution:
    """HURA, equations 1 and 5, over rows whose first columns come from `table`.

    A filter is a sum over its window's places. So each row of the table is multiplied once for
    each place, and not once for each time that it occurs.
    """

    def __init__(self, weights: Weights, name: str, window: int, table: Floats) -> None:
        bias = weights[f"{name}.filters.bias"]
        by_place = (
            weights[f"{name}.filters.weight"].reshape(len(bias), window, -1).transpose(1, 2, 0)
        )
        shared, rest = np.split(by_place, [table.shape[1]], axis=1)
        self._rest = rest.reshape(-1, len(bias))
        self._terms = np.zeros((window, len(table) + 1, len(bias)), dtype=np.float32)
        for terms, filters in zip(self._terms, shared, strict=True):
            np.matmul(table, np.ascontiguousarray(filters), out=terms[:-1])
        self._terms[0] += bias

    def __call__(self, places: Array, extra: Floats, lengths: Array) -> Floats:
        """(rows, filters) for the rows `table[places]` beside `extra`, in groups of `lengths`."""
        around = _neighbours(lengths, len(self._terms))
        windows = np.vstack([extra, np.zeros((1, extra.shape[1]), np.float32)]).take(around, axis=0)
        sums: Floats = windows.reshape(len(places), len(self._rest)) @ self._rest
        for terms, rows in zip(self._terms, np.append(places, -1)[around.T], strict=True):
            sums += terms.take(rows, axis=0)
        return relu(sums)


def _neighbours(lengths: Array, window: int) -> Array:
    """(rows, window): the row at each place, or -1 past a group's end."""
    ends = np.repeat(np.cumsum(lengths), lengths)
    around = np.arange(len(ends)) + np.arange(window)[:, None] - window // 2
    return np.where((around >= ends - np.repeat(lengths, lengths)) & (around < ends), around, -1).T


def attention(rows: Floats, lengths: Array, weights: Weights, name: str) -> Floats:
    """HURA, equations 2 and 3, or 6 and 7: (rows,), even in each group if the layer is absent."""
    sizes = lengths[lengths > 0]
    if f"{name}.score.0.weight" not in weights or not len(rows):
        return np.repeat(1 / sizes, sizes).astype(np.float32)
    hidden = linear(rows, weights, f"{name}.score.0")
    scores = np.tanh(hidden, out=hidden) @ weights[f"{name}.score.2.weight"][0]
    starts = np.cumsum(sizes) - sizes
    odds: Floats = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
    odds /= np.repeat(np.add.reduceat(odds, starts), sizes)
    return odds


def weighted_sum(rows: Floats, shares: Floats, lengths: Array) -> Floats:
    """HURA, equations 4 and 8: (groups, width). An empty group gives zeros."""
    groups = (shares, np.arange(len(rows)), np.append(0, np.cumsum(lengths)))
    return np.asarray(sparse.csr_array(groups, shape=(len(lengths), len(rows))) @ rows)
