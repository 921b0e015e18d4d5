"""The matrix of authors by n-grams, and how each member of `stack` scales it.

The matrix is on disk, in shards of a few thousand n-grams, whose weights fit in the processor's
cache. A thread reads one tile at a time, which is a shard's rows for a bounded number of authors.
So what a thread holds does not grow with the corpus. Files are read and not mapped, because a
mapped page would count as resident memory.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise, starmap
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias, TypeVar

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
"""A product with a shard visits every author's row. With this many cells, that is a small cost."""
_SHARDS_AT_ONCE = 16
_SUMMED_AUTHORS = 1 << 16
"""The height of a tile that is summed over its authors. It fixes the order of the additions."""
_UPDATED_AUTHORS = 1 << 13
"""The greatest height of a tile that adds to each author's own sums. No result depends on it."""
_MOST_THREADS = 8
"""More would only wait for the memory bus."""

_COUNT_BITS = 32 - ngrams.KEY_BITS
_START, _COLUMN, _COUNT = np.dtype(np.int32), np.dtype(np.uint16), np.dtype(np.uint8)

_TWO_CLASSES, _MORE_CLASSES = (5.0, 1), (0.5, 2)
"""The pseudo-count of each class, and the power of the unevenness."""
_LEAST_UNEVENNESS = 1e-6
_LEAST_USERS = 2
_IDF_POWER = 2


Tile: TypeAlias = sparse.csr_array


class Shard(NamedTuple):
    """A run of features, and the places in the file of their three arrays in CSR form."""

    features: slice
    starts_at: int
    columns_at: int
    counts_at: int


@dataclass(frozen=True)
class Features:
    """The matrix of authors by n-grams, which is used only through its products."""

    keys: ngrams.Keys
    authors: int
    path: Path
    shards: Sequence[Shard]
    counting: Counting
    threads: int

    @property
    def blocks(self) -> list[slice]:
        """The features of each kind of n-gram."""
        edges = np.searchsorted(self.keys, np.arange(len(ngrams.BLOCKS) + 1) << ngrams.BITS)
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def in_parts(self) -> Iterator[Self]:
        """The matrix as consecutive runs of a few shards, whose weights take little memory."""
        for first in range(0, len(self.shards), _SHARDS_AT_ONCE):
            yield replace(self, shards=self.shards[first : first + _SHARDS_AT_ONCE])

    def sums_by_feature(
        self, product: Callable[[Tile, slice], Array]
    ) -> Iterator[tuple[slice, Array]]:
        """Each shard's features, with the sum over its tiles of `product(tile, its authors)`."""

        def add_up(shard: Shard) -> tuple[slice, Array]:
            bands = self._bands(_SUMMED_AUTHORS)
            parts = (product(self._read(shard, authors), authors) for authors in bands)
            return shard.features, reduce(np.add, parts)

        return _in_order(add_up, self.shards, self.threads)

    def add_by_author(self, sums: Array, product: Callable[[Tile, slice], Array]) -> None:
        """Add `product(tile, its features)` to the rows of `sums` of each tile's authors."""

        def add_up(authors: slice) -> None:
            for shard in self.shards:
                sums[authors] += product(self._read(shard, authors), shard.features)

        height = min(_UPDATED_AUTHORS, math.ceil(self.authors / self.threads))
        list(_in_order(add_up, self._bands(height), self.threads))

    def _bands(self, height: int) -> Iterator[slice]:
        for first in range(0, self.authors, height):
            yield slice(first, min(first + height, self.authors))

    def _read(self, shard: Shard, authors: slice) -> Tile:
        with self.path.open("rb") as file:

            def read(place: int, dtype: np.dtype, first: int, stop: int) -> Array:
                file.seek(place + first * dtype.itemsize)
                return np.frombuffer(file.read((stop - first) * dtype.itemsize), dtype)

            starts = read(shard.starts_at, _START, authors.start, authors.stop + 1)
            first, stop = int(starts[0]), int(starts[-1])
            values = self.counting.values(read(shard.counts_at, _COUNT, first, stop))
            columns = read(shard.columns_at, _COLUMN, first, stop).astype(np.int32)
        shape = len(starts) - 1, shard.features.stop - shard.features.start
        return Tile((values, columns, starts - first), shape)


def write_features(
    authors: Sequence[Texts], counting: Counting, config: StackConfig, folder: Path, threads: int
) -> Features:
    """Read the texts once, choose the n-grams, and write their matrix in `folder`."""
    threads = min(threads, _MOST_THREADS)
    users, lengths = _write_counts(authors, counting, folder / "counts", threads)
    keys = _choose_keys(users, len(authors), config)
    users = users[keys]
    shards = list(_lay_out(users, len(authors)))
    features = Features(keys, len(authors), folder / "shards", shards, counting, threads)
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


def _lay_out(users: Array, authors: int) -> Iterator[Shard]:
    """Cut the features, which have these numbers of users, into shards that follow each other."""
    cells_before = np.concatenate([[0], np.cumsum(users, dtype=np.int64)])
    most_cells = max(_CELLS_AT_ONCE, _SHARD_CELLS_AN_AUTHOR * authors)
    starts_at = 0
    for first, stop in pairwise(_cut(cells_before, most_cells, _SHARD_FEATURES)):
        cells = int(cells_before[stop] - cells_before[first])
        columns_at = starts_at + (authors + 1) * _START.itemsize
        counts_at = columns_at + cells * _COLUMN.itemsize
        yield Shard(slice(first, stop), starts_at, columns_at, counts_at)
        starts_at = counts_at + cells * _COUNT.itemsize


def _write_shards(features: Features, counts: Path, lengths: Array) -> None:
    """Deal the cells of a few authors at a time to the shards, whose sizes are already known."""
    index, shards = KeyIndex(features.keys, ngrams.KEY_SPACE), features.shards
    shard_of_feature = np.empty(len(features.keys), np.min_scalar_type(len(shards)))
    column_of_feature = np.empty(len(features.keys), _COLUMN)
    for number, shard in enumerate(shards):
        shard_of_feature[shard.features] = number
        column_of_feature[shard.features] = np.arange(shard.features.stop - shard.features.start)
    keys_before = np.concatenate([[0], lengths.cumsum()])

    def deal(authors: range) -> tuple[range, Array, Array, Array]:
        """The cells' number by author and shard, then their columns and counts, shard by shard."""
        edges = keys_before[authors.start : authors.stop + 1]
        offset = edges[0] * np.uint32().itemsize
        packed = np.fromfile(counts, np.uint32, edges[-1] - edges[0], offset=offset)
        places, found = index.find(packed >> np.uint32(_COUNT_BITS))
        owners = shard_of_feature.take(found)
        by_author = np.split(owners, places.searchsorted(edges[1:-1] - edges[0]))
        sizes = np.array([np.bincount(part, minlength=len(shards)) for part in by_author])
        cell_counts = (packed.take(places) & MOST_COUNT).astype(_COUNT)
        order = owners.argsort(kind="stable")
        return authors, sizes, column_of_feature.take(found).take(order), cell_counts.take(order)

    edges = _cut(keys_before, _CELLS_AT_ONCE, _CELLS_AT_ONCE // max(len(shards), 1))
    cells_written = [0] * len(shards)
    with (
        features.path.open("wb") as file,
        progress.task("Arranging n-grams", features.authors) as advance,
    ):

        def write(place: int, first: int, values: Array) -> None:
            file.seek(place + first * values.itemsize)
            file.write(values.tobytes())

        dealt = _in_order(deal, starmap(range, pairwise(edges)), features.threads)
        for authors, sizes, columns, cell_counts in dealt:
            starts = np.vstack([cells_written, sizes]).cumsum(axis=0).astype(_START)
            cells = starmap(slice, pairwise([0, *sizes.sum(axis=0).cumsum()]))
            for number, (shard, own) in enumerate(zip(shards, cells, strict=True)):
                write(shard.starts_at, authors.start, starts[:, number])
                write(shard.columns_at, cells_written[number], columns[own])
                write(shard.counts_at, cells_written[number], cell_counts[own])
            cells_written = starts[-1].tolist()
            advance(len(authors))


def _cut(cells_before: Array, most_cells: int, most_items: int) -> list[int]:
    """The edges of runs of items within both limits. An item with more cells is a run alone."""
    edges = [0]
    while (start := edges[-1]) < len(cells_before) - 1:
        stop = int(cells_before.searchsorted(cells_before[start] + most_cells, "right")) - 1
        edges.append(max(min(stop, start + most_items), start + 1))
    return edges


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
        amounts = np.zeros(len(weights))
        features.add_by_author(amounts, lambda tile, _: tile.sum(axis=1))
        sizes = np.einsum("a,afc->fc", amounts, by_class) + 1
        by_class *= sizes.mean(axis=1, keepdims=True) / sizes

    def measure(tile: Tile, authors: slice) -> Array:
        """A row for each feature: its mean square, its users in each fit, and its class counts."""
        sums = [_squared(tile).T @ shares[authors], _present(tile).T @ in_fit[authors]]
        if uses_labels:
            sums.append(tile.T @ by_class[authors].reshape(tile.shape[0], -1))
        return np.column_stack(sums)

    authors_in_fit = in_fit.sum(axis=0)
    for rows, sums in features.sums_by_feature(measure):
        mean_squares[rows], users, counts = sums[:, 0], sums[:, 1 : 1 + fits], sums[:, 1 + fits :]
        # With several corpora, many n-grams are unknown to the authors who have this trait.
        is_used = users >= _LEAST_USERS
        idf[rows] = (np.log((1 + authors_in_fit) / (1 + users)) + 1) ** _IDF_POWER * is_used
        if uses_labels:
            unevenness[rows] = _unevenness(counts.reshape(len(counts), fits, -1)) * is_used
    squares = [np.empty_like(idf) for _ in scales]
    for number, block in enumerate(features.blocks):
        for measured in (idf[block], unevenness[block]):
            mass = np.einsum("f,fk->k", mean_squares[block], measured, dtype=np.float64)
            measured /= np.where(mass > 0, mass, 1)
        for each, scaled in zip(scales, squares, strict=True):
            mixed = each.by_labels * unevenness[block] + (1 - each.by_labels) * idf[block]
            scaled[block] = each.blocks[number] * mixed
    squared_norms = np.full_like(weights, NORM_FLOOR)
    features.add_by_author(squared_norms, lambda tile, rows: _squared(tile) @ squares[0][rows])
    return Scaling(squares, squared_norms**-0.5, mean_squares)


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


def _squared(tile: Tile) -> Tile:
    return Tile((np.square(tile.data), tile.indices, tile.indptr), tile.shape)


def _present(tile: Tile) -> Tile:
    return Tile((np.ones_like(tile.data), tile.indices, tile.indptr), tile.shape)
