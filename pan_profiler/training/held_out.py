"""Score truncated samples of held-out authors, which is what a calibration is fitted on."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array, softmax
from pan_profiler.data import Texts
from pan_profiler.methods.base import HELD_OUT_FOLDS, HeldOut, Method
from pan_profiler.methods.training_set import NO_FOLD, TrainingSet
from pan_profiler.model.calibration import (
    RawScores,
    TruncatedSamples,
    characters_of,
    evidence_in,
    interpolation_weights,
    knots_over,
    log_amount,
    means_at_knots,
    truncations,
)

_MOST_AUTHORS = 4_000
"""Of each corpus. With more, the calibration's error is far below that of any group's shares."""
_BATCH_CHARACTERS = 1_000_000
_PAIRED_AUTHORS = 300
"""Of each fold. Two fits err alike on one text, so a few authors show how they differ."""
_PAIRED_SHARE = 0.12
"""The final fit has seen the author, which shows little in so small a share of their text."""
_PAIRED_PSEUDO_COUNT = 20


def sampled_rows(data: TrainingSet, seed: int) -> Array:
    """The authors who stand for the training set: all of a small corpus, and some of a large."""
    order = np.random.default_rng(seed).permutation(len(data))
    order = order[data.held_out_folds(HELD_OUT_FOLDS, seed)[order] != NO_FOLD]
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
