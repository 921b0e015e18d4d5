"""Labelled authors that can be read many times, and that need not fit in memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts, Trait

if TYPE_CHECKING:
    from pan_profiler.embeddings.encoding import Encoded
    from pan_profiler.embeddings.vectors import Embeddings

NO_FOLD = -1
_PLENTY_HELD_OUT = 20_000


@dataclass(frozen=True)
class TrainingSet(Sequence[Texts]):
    """Authors' texts, with their labels as numbers."""

    source: Sequence[Texts]
    rows: Array
    """Which of the source's authors are in this set."""
    traits: tuple[Trait, ...]
    targets: Array
    """(authors, traits): a class's index or a number, and NaN where the label is missing."""
    scratch: Path
    """A folder for a method's working files, which is removed after training."""
    weights: Array = field(default_factory=lambda: np.empty(0))
    """(authors, traits): how much each label counts. By default, all count one."""
    corpus: Array = field(default_factory=lambda: np.empty(0))
    """(authors,): the index of each author's corpus, where several are trained on together."""
    ids: Array = field(default_factory=lambda: np.empty(0))
    """(authors,): for reports. No method reads them."""
    clusters: Array = field(default_factory=lambda: np.empty(0))
    """(authors,): the same number for near-duplicates, whom `folds` and `split` never part."""
    encodings: dict[Any, "Encoded"] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not len(self.weights):
            object.__setattr__(self, "weights", np.ones(self.targets.shape))
        if not len(self.corpus):
            object.__setattr__(self, "corpus", np.zeros(len(self), dtype=np.intp))
        if not len(self.ids):
            object.__setattr__(self, "ids", self.rows.astype(str))
        if not len(self.clusters):
            object.__setattr__(self, "clusters", np.arange(len(self)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Texts:  # type: ignore[override]
        return self.source[int(self.rows[index])]

    def __iter__(self) -> Iterator[Texts]:
        return (self.source[row] for row in self.rows.tolist())

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "encodings": {}}

    def subset(self, indices: Array) -> "TrainingSet":
        """Some of the authors, by their places in this set."""
        by_author = ("rows", "targets", "weights", "corpus", "ids", "clusters")
        return replace(self, **{name: getattr(self, name)[indices] for name in by_author})

    def labelled(self, trait: int) -> tuple[Array, Array]:
        """The authors who have a label for a trait, and those labels."""
        known = np.flatnonzero(~np.isnan(self.targets[:, trait]))
        values = self.targets[known, trait]
        return known, values if self.traits[trait].numeric else values.astype(np.intp)

    def has_every_class(self) -> bool:
        """Whether each trait has a labelled author, and each class has one."""
        return all(
            len(np.unique(self.labelled(number)[1])) >= trait.width
            for number, trait in enumerate(self.traits)
        )

    def prior(self, trait: int) -> Array:
        """A trait's scores where nothing is known: the classes' shares, or the mean."""
        known, values = self.labelled(trait)
        weights = self.weights[known, trait]
        if self.traits[trait].numeric:
            return np.array([np.average(values, weights=weights)])
        return np.asarray(np.bincount(values, weights, self.traits[trait].width) / weights.sum())

    def folds(self, count: int, seed: int) -> Array:
        """Each author's fold, stratified on all traits with classes at once.

        Authors are sorted by their labels, at random within each combination, and dealt in turn.
        So a class with a single author is no error. Each cluster of near-duplicates then moves to
        the fold that has fewest of its labels, and all other authors stay where they were dealt.
        """
        folds, groups = self._places(seed) % count, self._shared_clusters(seed)
        if not groups:
            return folds
        labels = np.nan_to_num([np.zeros(len(self)), *self._labels], nan=-1)
        strata = np.unique(labels, axis=1, return_inverse=True)[1].ravel()
        sizes = np.zeros((strata.max() + 1, count), dtype=np.intp)
        alone = np.delete(np.arange(len(self)), np.concatenate(groups))
        np.add.at(sizes, (strata[alone], folds[alone]), 1)
        totals = sizes.sum(axis=0)
        for group in groups:
            folds[group] = fold = np.lexsort([totals, sizes[strata[group[0]]]])[0]
            np.add.at(sizes[:, fold], strata[group], 1)
            totals[fold] += len(group)
        return folds

    def held_out_folds(self, count: int, seed: int) -> Array:
        """As `folds`, but with `NO_FOLD` for the authors whom a large set need not hold out.

        Each fold costs a fit, and held-out scores serve only to fit a few weights. So the folds
        stop once they hold plenty of each corpus's labels for each trait. A fold that has all the
        authors of a class comes last, since a fit without it could not be calibrated.
        """
        is_labelled = ~np.isnan(self.targets)
        labels = np.array([is_labelled[self.corpus == c].sum(axis=0) for c in set(self.corpus)])
        needed = math.ceil(count * _PLENTY_HELD_OUT / labels[labels > 0].min())
        folds = self.folds(count, seed)
        order = sorted(np.unique(folds), key=lambda fold: not self.can_spare(folds == fold))
        numbers = np.full(folds.max() + 1, NO_FOLD)
        numbers[order[:needed]] = np.arange(len(order[:needed]))
        return np.asarray(numbers[folds])

    def can_spare(self, is_held_out: Array) -> bool:
        """Whether the other authors still have every class."""
        return self.subset(np.flatnonzero(~is_held_out)).has_every_class()

    def split(self, share: float, seed: int) -> tuple[Array, Array]:
        """The indices of most authors, and of a stratified `share` of them, one at least."""
        start = np.random.default_rng(seed).random()

        def is_held(place: Array) -> Array:
            return np.asarray(
                np.floor((place + 1) * share + start) > np.floor(place * share + start)
            )

        held, groups = is_held(self._places(seed)), self._shared_clusters(seed)
        for group, verdict in zip(groups, is_held(np.arange(len(groups))), strict=True):
            held[group] = verdict
        if groups and held.all() == held.any():
            held[groups[-1]] = not held.any()
        held[0] |= not held.any()
        return np.flatnonzero(~held), np.flatnonzero(held)

    @property
    def _labels(self) -> list[Array]:
        return [c for c, t in zip(self.targets.T, self.traits, strict=True) if not t.numeric]

    def _places(self, seed: int) -> Array:
        """Each author's place when they are sorted by their labels, and at random within those."""
        shuffle = np.random.default_rng(seed).permutation(len(self))
        return np.argsort(np.lexsort([shuffle, *self._labels]))

    def _shared_clusters(self, seed: int) -> list[Array]:
        """The rows of each cluster of several authors, largest first.

        A cluster that holds everybody is left out, since no split could keep it whole.
        """
        _, group_of, sizes = np.unique(self.clusters, return_inverse=True, return_counts=True)
        rows = np.flatnonzero((sizes[group_of] > 1) & (sizes[group_of] < len(self)))
        rows = rows[np.argsort(group_of[rows], kind="stable")]
        groups = np.split(rows, np.flatnonzero(np.diff(group_of[rows], prepend=-1)))[1:]
        places = self._places(seed)
        return sorted(groups, key=lambda group: (-len(group), places[group[0]]))

    def encoded(self, tokenizer: str, embeddings: "Embeddings") -> "Encoded":
        """The whole source as token ids on disk, indexed like `rows`. Subsets share it."""
        from pan_profiler.embeddings.encoding import encode_to_disk

        key = (tokenizer, embeddings)
        if key not in self.encodings:
            self.encodings[key] = encode_to_disk(self.source, tokenizer, embeddings, self.scratch)
        return self.encodings[key]


def sample_weight(weights: Array) -> Array | None:
    """None if all are one: a forest given any weights draws its samples in another way."""
    return None if (weights == 1).all() else weights
