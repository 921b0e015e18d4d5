"""Score truncated samples of held-out authors: what a calibration is fitted on.

A truncated sample is an author as they would be, had they written less.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any, Self

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array, softmax
from pan_profiler.data import Texts
from pan_profiler.methods.base import HeldOut, Method
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import (
    RawScores,
    characters_of,
    evidence_in,
    interpolation_weights,
    knots_over,
    log_amount,
    means_at_knots,
)

_MOST_AUTHORS = 4_000
"""Of each corpus. With more, the calibration's error is far below that of any group's shares."""
_BATCH_CHARACTERS = 1_000_000
_PAIRED_AUTHORS = 300
"""Of each fold. Two fits err alike on one text, so a few authors show how they differ."""
_PAIRED_SHARE = 0.12
"""The final fit has seen the author, which shows little in so small a share of their text."""
_PAIRED_PSEUDO_COUNT = 20

_SHORT_BUDGETS = (1, 1, 1, 80, 250, 250)
"""Characters, where 1 gives a single text. Short samples are noisy and cheap, so are repeated."""
_FIRST_LONG_BUDGET, _BUDGET_STEP = 900, 3.3
_NEARLY_WHOLE = 0.6
"""A sample with more than this share of an author's text adds nothing to the whole author."""
_SHORT_POST, _PASSAGE = 280, (40, 200)
"""A text that overruns its budget by more than a short post is cut, to a passage at least."""


@dataclass(frozen=True)
class TruncatedSamples:
    """Scored samples of training authors, in the order of their rows, each whole one first."""

    rows: Array
    raw: RawScores

    @property
    def is_whole(self) -> Array:
        """Which samples have all of their author's text."""
        return np.asarray(np.diff(self.rows, prepend=-1) != 0)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The samples of all `parts`, which have different authors."""
        rows = np.concatenate([part.rows for part in parts])
        order = np.argsort(rows, kind="stable")
        return cls(rows[order], RawScores.joined([part.raw for part in parts]).take(order))

    def among(self, rows: Array) -> Self:
        """The samples of some of the authors."""
        return self.take(np.flatnonzero(np.isin(self.rows, rows)))

    def take(self, kept: Array) -> Self:
        """Some of the samples, by their places."""
        return replace(self, rows=self.rows[kept], raw=self.raw.take(kept))


def sampled_rows(data: TrainingSet, seed: int) -> Array:
    """The authors who stand for the training set: all of a small corpus, and some of a large."""
    order = np.random.default_rng(seed).permutation(len(data))
    corpora = data.corpus[order]
    return np.sort(np.concatenate([order[corpora == c][:_MOST_AUTHORS] for c in set(corpora)]))


def score_samples(
    final: Method[Any], folds: Iterable[HeldOut], data: TrainingSet, seed: int
) -> TruncatedSamples:
    """Held-out scores that stand for those of `final`. Every method gets the same samples."""
    chosen, parts = sampled_rows(data, seed), [_nobody(data)]
    for fold in folds:
        rows = np.intersect1d(fold.rows, chosen)
        tracked = progress.track(rows.tolist(), "Calibrating", len(rows))
        samples = _score(fold.method, _truncated_rows(tracked, data, seed), data)
        paired = np.sort(np.random.default_rng(seed).permutation(rows)[:_PAIRED_AUTHORS]).tolist()
        by_final, by_fold = (
            _score(method, _truncated_rows(paired, data, seed, _PAIRED_SHARE), data)
            for method in (final, fold.method)
        )
        parts.append(_debiased(samples, by_fold, by_final, data))
    return TruncatedSamples.joined(parts)


def _debiased(
    samples: TruncatedSamples,
    by_fold: TruncatedSamples,
    by_final: TruncatedSamples,
    data: TrainingSet,
) -> TruncatedSamples:
    """On short texts each fit has its own bias. Give a fold's scores the final fit's."""
    amounts = log_amount(samples.raw.characters)
    knots, tables = knots_over(amounts), []
    paired_by_length = interpolation_weights(log_amount(by_fold.raw.characters), knots)
    for number, trait in enumerate(data.traits):
        origin, unit = np.ones(trait.width), np.ones(1)
        scores, start, end = (
            evidence_in(part.raw.of_trait(number), origin, unit)[:, :, 0]
            for part in (samples, by_fold, by_final)
        )
        weights = paired_by_length * data.weights[by_fold.rows, number, None]
        scores += interpolation_weights(amounts, knots) @ means_at_knots(
            end - start, weights, _PAIRED_PSEUDO_COUNT
        )
        tables.append(scores + origin if trait.numeric else softmax(scores))
    return replace(samples, raw=replace(samples.raw, members=[tables]))


def truncations(texts: Texts, rng: random.Random) -> Iterator[Texts]:
    """The whole author, then random parts of rising size."""
    yield texts
    longer = (int(_FIRST_LONG_BUDGET * _BUDGET_STEP**power) for power in count())
    limit = _NEARLY_WHOLE * sum(map(len, texts))
    for step in chain(_SHORT_BUDGETS, longer):
        # Scattered around its step, so that no length lies between the samples.
        budget = step if step == 1 else round(step * _BUDGET_STEP ** rng.uniform(-0.5, 0.5))
        if budget > limit:
            return
        if (sample := _truncated(texts, budget, rng)) != list(texts):
            yield sample


def _truncated(texts: Texts, budget: int, rng: random.Random) -> list[str]:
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


def _truncated_rows(
    rows: Iterable[int], data: TrainingSet, seed: int, most_share: float = 1
) -> Iterator[tuple[int, Texts]]:
    for row in rows:
        limit = most_share * sum(map(len, texts := data[row]))
        for sample in truncations(texts, random.Random(f"{seed} {row}")):
            if sum(map(len, sample)) <= limit:
                yield row, sample


def _score(
    method: Method[Any], samples: Iterable[tuple[int, Texts]], data: TrainingSet
) -> TruncatedSamples:
    parts = [_nobody(data)]
    for batch in _batches(samples):
        rows, authors = zip(*batch, strict=True)
        characters = np.array(list(map(characters_of, authors)))
        parts.append(
            TruncatedSamples(np.array(rows), RawScores([method.scores(authors)], characters))
        )
    return TruncatedSamples.joined(parts)


def _batches(samples: Iterable[tuple[int, Texts]]) -> Iterator[list[tuple[int, Texts]]]:
    batch, size = [], 0
    for row, texts in samples:
        batch.append((row, texts))
        if (size := size + sum(map(len, texts))) >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _nobody(data: TrainingSet) -> TruncatedSamples:
    scores = [np.empty((0, trait.width)) for trait in data.traits]
    return TruncatedSamples(np.empty(0, dtype=np.intp), RawScores([scores], np.empty(0)))
