"""Score held-out authors at many lengths: what a calibration is fitted on."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.methods.base import HeldOut, Method, softmax
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import (
    RawScores,
    characters_of,
    evidence_in,
    knots_over,
    log_amount,
    means_at_knots,
    nearness,
)
from pan_profiler.training.shortening import versions_of

_MOST_AUTHORS = 4_000
"""Of each corpus. With more, the calibration's error is far below that of any group's shares."""
_BATCH_CHARACTERS = 1_000_000
_PAIRED_AUTHORS = 300
"""Of each fold. Two fits err alike on one text, so a few authors show how they differ."""
_PAIRED_SHARE = 0.12
"""The final fit has seen the author, which shows little in so small a share of their text."""
_PAIRED_DOUBT = 20


@dataclass(frozen=True)
class Versions:
    """Scored versions of training authors, in the order of their rows, each whole one first."""

    rows: Array
    raw: RawScores

    @property
    def is_whole(self) -> Array:
        """Which versions have all of their author's text."""
        return np.asarray(np.diff(self.rows, prepend=-1) != 0)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The versions of all `parts`, which have different authors."""
        rows = np.concatenate([part.rows for part in parts])
        order = np.argsort(rows, kind="stable")
        return cls(rows[order], RawScores.joined([part.raw for part in parts]).take(order))

    def among(self, rows: Array) -> Self:
        """The versions of some of the authors."""
        kept = np.flatnonzero(np.isin(self.rows, rows))
        return replace(self, rows=self.rows[kept], raw=self.raw.take(kept))


def sampled_rows(data: TrainingSet, seed: int) -> Array:
    """The authors who stand for the training set: all of a small corpus, and some of a large."""
    order = np.random.default_rng(seed).permutation(len(data))
    corpora = data.corpus[order]
    return np.sort(np.concatenate([order[corpora == c][:_MOST_AUTHORS] for c in set(corpora)]))


def score_versions(
    final: Method[Any], folds: Iterable[HeldOut], data: TrainingSet, seed: int
) -> Versions:
    """Held-out scores that stand for those of `final`. Every method gets the same versions."""
    sample, parts = sampled_rows(data, seed), [_nobody(data)]
    for fold in folds:
        rows = np.intersect1d(fold.rows, sample)
        tracked = progress.track(rows.tolist(), "Calibrating", len(rows))
        versions = _score(fold.method, _versions(tracked, data, seed), data)
        paired = np.sort(np.random.default_rng(seed).permutation(rows)[:_PAIRED_AUTHORS]).tolist()
        by_final, by_fold = (
            _score(method, _versions(paired, data, seed, _PAIRED_SHARE), data)
            for method in (final, fold.method)
        )
        parts.append(_moved(versions, by_fold, by_final, data))
    return Versions.joined(parts)


def _moved(
    versions: Versions, by_fold: Versions, by_final: Versions, data: TrainingSet
) -> Versions:
    """On short texts each fit leans its own way. Give a fold's scores the final fit's lean."""
    amounts = log_amount(versions.raw.characters)
    knots, tables = knots_over(amounts), []
    paired_by_length = nearness(log_amount(by_fold.raw.characters), knots)
    for number, trait in enumerate(data.traits):
        origin, unit = np.ones(trait.width), np.ones(1)
        scores, start, end = (
            evidence_in(part.raw.of_trait(number), origin, unit)[:, :, 0]
            for part in (versions, by_fold, by_final)
        )
        weights = paired_by_length * data.weights[by_fold.rows, number, None]
        scores += nearness(amounts, knots) @ means_at_knots(end - start, weights, _PAIRED_DOUBT)
        tables.append(scores + origin if trait.numeric else softmax(scores))
    return replace(versions, raw=replace(versions.raw, members=[tables]))


def _versions(
    rows: Iterable[int], data: TrainingSet, seed: int, most_share: float = 1
) -> Iterator[tuple[int, Texts]]:
    for row in rows:
        limit = most_share * sum(map(len, texts := data[row]))
        for version in versions_of(texts, random.Random(f"{seed} {row}")):
            if sum(map(len, version)) <= limit:
                yield row, version


def _score(
    method: Method[Any], versions: Iterable[tuple[int, Texts]], data: TrainingSet
) -> Versions:
    parts = [_nobody(data)]
    for batch in _batches(versions):
        rows, authors = zip(*batch, strict=True)
        characters = np.array(list(map(characters_of, authors)))
        parts.append(Versions(np.array(rows), RawScores([method.scores(authors)], characters)))
    return Versions.joined(parts)


def _batches(versions: Iterable[tuple[int, Texts]]) -> Iterator[list[tuple[int, Texts]]]:
    batch, size = [], 0
    for row, texts in versions:
        batch.append((row, texts))
        if (size := size + sum(map(len, texts))) >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _nobody(data: TrainingSet) -> Versions:
    scores = [np.empty((0, trait.width)) for trait in data.traits]
    return Versions(np.empty(0, dtype=np.intp), RawScores([scores], np.empty(0)))
