"""Held-out authors cut down to many lengths, and scored: what a calibration is fitted on."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Self

import numpy as np

from pan_profiler import progress
from pan_profiler.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.methods.base import HeldOut
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import RawScores, characters_of

_MOST_AUTHORS = 4_000
"""Of each corpus. With more, the calibration's error is far below that of any group's shares."""
_SHORT_BUDGETS = (1, 1, 1, 80, 250, 250)
"""Characters, where 1 gives a single text. Short versions are noisy and cheap, so are repeated."""
_FIRST_LONG_BUDGET, _BUDGET_STEP = 900, 3.3
_NEARLY_WHOLE = 0.6
"""A version with more than this share of an author's text adds nothing to the whole author."""
_SHORT_POST, _PASSAGE = 280, (40, 200)
"""A text that overruns its budget by more than a short post is cut, to a passage at least."""
_BATCH_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Versions:
    """Scored versions of training authors, in the order of their rows, each whole one first."""

    rows: Array
    raw: RawScores

    @property
    def is_whole(self) -> Array:
        """Which versions have all of their author's text."""
        return np.asarray(np.diff(self.rows, prepend=-1) != 0)

    def among(self, rows: Array) -> Self:
        """The versions of some of the authors."""
        kept = np.flatnonzero(np.isin(self.rows, rows))
        return replace(self, rows=self.rows[kept], raw=self.raw.take(kept))


def sampled_rows(data: TrainingSet, seed: int) -> Array:
    """The authors who stand for the training set: all of a small corpus, and some of a large."""
    order = np.random.default_rng(seed).permutation(len(data))
    corpora = data.corpus[order]
    return np.sort(np.concatenate([order[corpora == c][:_MOST_AUTHORS] for c in set(corpora)]))


def score_versions(folds: Iterable[HeldOut], data: TrainingSet, seed: int) -> Versions:
    """Score each held-out author at many lengths. The versions are the same for every method."""
    sample = sampled_rows(data, seed)
    rows: list[int] = []
    parts = [RawScores([[np.empty((0, trait.width)) for trait in data.traits]], np.empty(0))]
    for fold in folds:
        held = np.intersect1d(fold.rows, sample).tolist()
        for batch in _batches(progress.track(held, "Calibrating", len(held)), data, seed):
            rows += [row for row, _ in batch]
            authors = [texts for _, texts in batch]
            characters = np.array(list(map(characters_of, authors)))
            parts.append(RawScores([fold.method.scores(authors)], characters))
    order = np.argsort(rows, kind="stable")
    return Versions(np.array(rows, dtype=np.intp)[order], RawScores.joined(parts).take(order))


def versions_of(texts: Texts, rng: random.Random) -> Iterator[Texts]:
    """The whole author, then random parts of rising size."""
    yield texts
    longer = (int(_FIRST_LONG_BUDGET * _BUDGET_STEP**step) for step in count())
    limit = _NEARLY_WHOLE * sum(map(len, texts))
    for budget in chain(_SHORT_BUDGETS, longer):
        if budget > limit:
            return
        if (version := _shortened(texts, budget, rng)) != list(texts):
            yield version


def _shortened(texts: Texts, budget: int, rng: random.Random) -> list[str]:
    taken: dict[int, str] = {}
    while budget > 0:
        if (place := rng.randrange(len(texts))) not in taken:
            text = texts[place]
            if len(text) > budget + _SHORT_POST:
                taken[place] = _passage(text, max(budget, rng.randint(*_PASSAGE)), rng)
                break
            taken[place] = text
            budget -= len(text)
    return [taken[place] for place in sorted(taken)]


def _passage(text: str, length: int, rng: random.Random) -> str:
    """A random stretch of a text, less the broken words at its ends."""
    start = rng.randrange(len(text) - length + 1)
    stretch = text[start : start + length]
    return " ".join(stretch.split(" ")[1:-1]).strip() or stretch


def _batches(
    rows: Iterable[int], data: TrainingSet, seed: int
) -> Iterator[list[tuple[int, Texts]]]:
    batch: list[tuple[int, Texts]] = []
    size = 0
    for row in rows:
        for version in versions_of(data[row], random.Random(f"{seed} {row}")):
            batch.append((row, version))
            size += sum(map(len, version))
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
