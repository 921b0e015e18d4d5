"""The matrix of authors by n-grams, and how each member of `stack` scales it.

The matrix is on disk, in shards of a few thousand n-grams. A shard has every author, so a product
with the matrix and then with its transpose reads each shard once, and the shard's weights stay in
the processor's cache. Files are read and not mapped, as a mapped page would count as resident
memory.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
from scipy import sparse

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array, Floats
from pan_profiler.data import Texts
from pan_profiler.methods.stack.table import MOST_COUNT, NORM_FLOOR, Counting, StackConfig
from pan_profiler.text import ngrams
from pan_profiler.text.ngrams import KeyIndex

Item = TypeVar("Item")
Result = TypeVar("Result")

_AUTHORS_A_REQUIRED_USER = 250
_REQUIRED_USERS = 2, 10
_REQUIRED_USERS_OF_A_WORD = 5
"""Rare words, such as places, say more than rare pairs or pieces of words."""

_SHARD_FEATURES = 4096
_CELLS_AT_ONCE = 1 << 20
_SHARD_CELLS_AN_AUTHOR = 32
"""A shard's product has a row for every author. With this many cells, that is a small cost."""
_MOST_THREADS = 8
"""Each holds a shard and its product, and more would only wait for the memory bus."""

_COUNT_BITS = 32 - ngrams.KEY_BITS
_CELL = np.dtype([("column", np.uint16), ("count", np.uint8)])
_LENGTH = np.dtype(np.uint16)

_TWO_CLASSES, _MORE_CLASSES = (5.0, 1), (0.5, 2)
"""The pseudo-count of each class, and the power of the unevenness."""
_LEAST_UNEVENNESS = 1e-6
_LEAST_USERS = 2
_IDF_POWER = 2


@dataclass(frozen=True)
class Features:
    """Each shard's part of the file has its authors' numbers of cells, and then the cells."""

    keys: ngrams.Keys
    authors: int
    path: Path
    edges: Array
    """(shards + 1,): where each shard's features start."""
    offsets: Array
    """(shards + 1,): where its bytes start."""
    counting: Counting
    threads: int

    @property
    def blocks(self) -> list[slice]:
        """The features of each kind of n-gram."""
        edges = np.searchsorted(self.keys, np.arange(len(ngrams.BLOCKS) + 1) << ngrams.BITS)
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def map(self, work: Callable[[sparse.csr_array, slice], Result]) -> Iterator[Result]:
        """Call `work` with each shard, of (authors, its features), and with those features."""

        def on_shard(shard: int) -> Result:
            return work(self._read(shard), slice(*self.edges[shard : shard + 2]))

        return _in_order(on_shard, range(len(self.edges) - 1), self.threads)

    def _read(self, shard: int) -> sparse.csr_array:
        starts = np.zeros(self.authors + 1, dtype=np.int32)
        with self.path.open("rb") as file:
            file.seek(self.offsets[shard])
            np.cumsum(np.fromfile(file, _LENGTH, self.authors), dtype=np.int32, out=starts[1:])
            cells = np.fromfile(file, _CELL, starts[-1])
        shape = self.authors, self.edges[shard + 1] - self.edges[shard]
        values = self.counting.values(cells["count"])
        return sparse.csr_array((values, cells["column"].astype(np.int32), starts), shape)


def write_features(
    authors: Sequence[Texts], counting: Counting, config: StackConfig, folder: Path, threads: int
) -> Features:
    """Read the texts once, choose the n-grams, and write their matrix in `folder`."""
    threads = min(threads, _MOST_THREADS)
    users, lengths = _write_counts(authors, counting, folder / "counts", threads)
    keys = _choose_keys(users, len(authors), config)
    users = users[keys]

    cells_before = np.concatenate([[0], np.cumsum(users, dtype=np.int64)])
    shard_cells = max(_CELLS_AT_ONCE, _SHARD_CELLS_AN_AUTHOR * len(authors))
    edges = _cut(cells_before, shard_cells, _SHARD_FEATURES)
    offsets = cells_before[edges] * _CELL.itemsize
    offsets += np.arange(len(edges)) * len(authors) * _LENGTH.itemsize
    features = Features(keys, len(authors), folder / "shards", edges, offsets, counting, threads)
    _write_shards(features, folder / "counts", lengths)
    (folder / "counts").unlink()
    return features


def _write_counts(
    authors: Sequence[Texts], counting: Counting, path: Path, threads: int
) -> tuple[Array, Array]:
    """Write every key with its count. Returns each key's users, and each author's keys."""
    users, lengths = np.zeros(ngrams.KEY_SPACE, dtype=np.uint32), []
    batches = ngrams.batches(progress.track(authors, "Counting n-grams", len(authors)))
    with path.open("wb") as file:
        for batch in _in_order(lambda texts: ngrams.count(texts, counting.sizes), batches, threads):
            np.add.at(users, batch.keys, np.uint32(1))
            counts = np.minimum(batch.counts, MOST_COUNT).astype(np.uint32)
            file.write((batch.keys << _COUNT_BITS | counts).data)
            lengths += np.diff(batch.edges).tolist()
    return users, np.array(lengths)


def _choose_keys(users: Array, authors: int, config: StackConfig) -> ngrams.Keys:
    by_size = np.clip(round(authors / _AUTHORS_A_REQUIRED_USER), *_REQUIRED_USERS)
    required = config.min_authors or int(by_size)
    required_of_words = config.min_authors or min(required, _REQUIRED_USERS_OF_A_WORD)
    keys = np.flatnonzero(users >= required_of_words).astype(np.uint32)
    keys = keys[(users[keys] >= required) | (keys >> ngrams.BITS == ngrams.BLOCKS.index("words"))]
    return np.sort(keys[np.argsort(~users[keys], kind="stable")[: config.max_features]])


def _write_shards(features: Features, counts: Path, lengths: Array) -> None:
    """Deal the cells of a few authors at a time to the shards, whose sizes are already known."""
    index, shards = KeyIndex(features.keys, ngrams.KEY_SPACE), len(features.edges) - 1
    shard_of_row = np.arange(shards, dtype=np.min_scalar_type(shards))
    shard_of_row = shard_of_row.repeat(np.diff(features.edges))
    column_of_row = np.arange(len(features.keys)) - features.edges[shard_of_row]
    column_of_row = column_of_row.astype(_CELL["column"])
    keys_before = np.concatenate([[0], lengths.cumsum()])

    def deal(authors: tuple[int, int]) -> tuple[range, Array, list[Array]]:
        first, last = authors
        start, stop = keys_before[[first, last]]
        offset = start * np.uint32().itemsize
        packed = np.fromfile(counts, np.uint32, stop - start, offset=offset)
        places, rows = index.find(np.right_shift(packed, _COUNT_BITS))
        cells = np.empty(len(rows), _CELL)
        cells["column"] = column_of_row.take(rows)
        cells["count"] = packed.take(places) & MOST_COUNT
        owners = shard_of_row.take(rows)
        by_author = np.split(owners, places.searchsorted(keys_before[first + 1 : last] - start))
        sizes = np.array([np.bincount(part, minlength=shards) for part in by_author], _LENGTH).T
        by_shard = np.split(cells.take(owners.argsort(kind="stable")), sizes.sum(axis=1).cumsum())
        return range(first, last), sizes, by_shard

    groups = pairwise(_cut(keys_before, _CELLS_AT_ONCE, _CELLS_AT_ONCE // max(shards, 1)))
    cell_offsets = features.offsets + features.authors * _LENGTH.itemsize
    with (
        features.path.open("wb") as file,
        progress.task("Arranging n-grams", features.authors) as advance,
    ):
        for authors, sizes, by_shard in _in_order(deal, groups, features.threads):
            for shard in range(shards):
                file.seek(features.offsets[shard] + authors.start * _LENGTH.itemsize)
                file.write(sizes[shard].tobytes())
                file.seek(cell_offsets[shard])
                cell_offsets[shard] += file.write(by_shard[shard].tobytes())
            advance(len(authors))


def _cut(cells_before: Array, most_cells: int, most_items: int) -> Array:
    """The edges of runs of items within both limits. An item with more cells is a run alone."""
    edges = [0]
    while (start := edges[-1]) < len(cells_before) - 1:
        stop = int(cells_before.searchsorted(cells_before[start] + most_cells, "right")) - 1
        edges.append(max(min(stop, start + most_items), start + 1))
    return np.array(edges)


def _in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`Executor.map`, a few items ahead. In order, so that no sum depends on the threads."""
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@dataclass(frozen=True)
class Scale:
    """How an average author's squared norm is shared out among the n-grams."""

    blocks: tuple[float, float, float]
    """The shares of characters, words and word pairs."""
    by_labels: float = 0
    """The share that goes by how unevenly the classes use an n-gram. The rest goes by idf."""


@dataclass(frozen=True)
class Scaling:
    """The scales of one trait's members, in each fit."""

    squares: list[Floats]
    """For each scale, (features, fits): the square of each feature's."""
    inverse_norms: Floats
    """(authors, fits). All members use the first one's norm, so that they add up to one table."""
    mean_squares: Floats
    """(features,): the mean of a feature's squared value, over the trait's authors."""


def scale(features: Features, weights: Floats, classes: Floats, scales: Sequence[Scale]) -> Scaling:
    """Measure each of `scales` within each fit.

    `weights` are (authors, fits), and the last fit has every labelled author. `classes` are
    (authors, classes), with a one for each author's.
    """
    fits = weights.shape[1]
    in_fit = (weights > 0).astype(np.float32)
    shares = weights[:, -1] / weights[:, -1].sum()
    mean_squares = np.empty(len(features.keys), dtype=np.float32)
    idf, unevenness = np.zeros((2, len(features.keys), fits), dtype=np.float32)
    if uses_labels := any(each.by_labels for each in scales):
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
        if uses_labels:
            counts = shard.T @ by_class.reshape(len(by_class), -1)
            unevenness[rows] = _unevenness(counts.reshape(len(counts), fits, -1)) * is_used

    list(features.map(measure))
    squares = [np.empty_like(idf) for _ in scales]
    for number, block in enumerate(features.blocks):
        for measured in (idf[block], unevenness[block]):
            mass = np.einsum("f,fk->k", mean_squares[block], measured, dtype=np.float64)
            measured /= np.where(mass > 0, mass, 1)
        for each, scaled in zip(scales, squares, strict=True):
            mixed = each.by_labels * unevenness[block] + (1 - each.by_labels) * idf[block]
            scaled[block] = each.blocks[number] * mixed
    parts = features.map(lambda s, rows: _with_values(s, np.square(s.data)) @ squares[0][rows])
    return Scaling(squares, sum(parts, np.full_like(weights, NORM_FLOOR)) ** -0.5, mean_squares)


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
