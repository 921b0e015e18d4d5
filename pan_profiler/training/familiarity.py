"""Fit what tells an unfamiliar author.

The training set says who is familiar. How much worse a model does on the others, it cannot say,
so that is set here, from models that were tried on genres they had not seen.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.methods.base import Scores
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import (
    INTERVAL_ENDS,
    characters_of,
    interpolation_weights,
    knots_over,
    log_amount,
)
from pan_profiler.model.familiarity import MARKS, Familiarity, counts_of
from pan_profiler.text.word_profiles import WordProfiles
from pan_profiler.training.held_out import truncations

_FEWEST_AUTHORS, _MOST_AUTHORS, _TRUNCATED_AUTHORS = 10, 1_200, 250
"""Of a corpus. Half of them give its rates, and the others show how far its authors stray."""
_BATCH_AUTHORS = 100
_USUAL_DISPERSION, _DISPERSION_PSEUDO_COUNT, _DISPERSIONS = 0.5, 5, (0.02, 20)
_OTHER_DISPERSIONS = 3, 0.3
"""What other text adds to the dispersion of a mark, and of a word. Genres differ most in marks."""
_OTHER_RATE = 2e-4
"""Added to each rate, since other text may have what no training author does."""
_OTHER_AT_HOME = 0.05
"""The training authors' mean chance of being taken for other text."""
_OTHER_AT_HOME_FOR_CLASSES = log_amount(np.array([150, 1_200])), (0.2, _OTHER_AT_HOME)
"""By the amount of text. A few words seldom show their genre, and caution costs them little."""
_SHORTEST_QUANTILE = 0.02
_TRUSTED_SHARE = 0.5
"""A corpus with this share of the heaviest one's weight is trusted in full."""
_TEMPERATURES = (0, 14_000), (1.3, 2.85)
"""By characters. More text makes a model surer, and leaves its bias in another genre as it was."""
_PULL, _LONGEST_PULL = 0.6, 0.15
"""As shares of the way to the broad prior's mean, and of the width of its interval. Within another
genre a number still ranks its authors, so those far from the mean are not pulled further."""
_LEAST_WEIGHT = 1e-6
"""Of a sample at a knot or a level, which may have none beside it."""
_OFFSET_QUANTILES, _OFFSET_PSEUDO_COUNT = (0.05, 0.3, 0.65, 0.95), 10


def fit_familiarity(data: TrainingSet, profiles: WordProfiles, seed: int) -> Familiarity | None:
    """None if no corpus has authors enough to show what is usual."""
    order = np.random.default_rng(seed).permutation(len(data))
    if not (corpora := [order[data.corpus[order] == corpus] for corpus in _corpora(data)]):
        return None
    hashes = profiles.hashes
    halves = (data.subset(rows[:_MOST_AUTHORS:2]) for rows in corpora)
    rates, dispersions, shortest = map(
        np.array, zip(*(_describe(h, hashes) for h in halves), strict=True)
    )
    # Length tells of a number's prior only where corpora differ in both.
    by_length = [trait.numeric and len(corpora) > 1 for trait in data.traits]
    widening = np.repeat(_OTHER_DISPERSIONS, [MARKS, len(hashes)])
    label_weights = data.weights * np.isfinite(data.targets)
    weights = np.array([label_weights[rows].sum(axis=0) for rows in corpora])
    shares = weights / weights.max(axis=0).clip(np.finfo(float).tiny)
    priors = np.array([_broad_prior(data, trait) for trait in range(len(data.traits))])
    familiarity = Familiarity(
        hashes,
        rates=np.vstack([rates, rates.mean(axis=0) + _OTHER_RATE]),
        dispersions=np.vstack([dispersions, np.median(dispersions, axis=0) + widening]),
        knots=np.zeros(1),
        log_odds=np.zeros((len(data.traits), 1)),
        shortest=np.outer(shortest, by_length),
        trust=np.sqrt(np.minimum(shares / _TRUSTED_SHARE, 1)),
        temperatures=np.array(_TEMPERATURES),
        broad_priors=priors,
        pulls=np.array([(_PULL, _LONGEST_PULL * (high - low)) for _, low, high in priors]),
        offsets=np.zeros((*shares.shape, 2, len(_OFFSET_QUANTILES))),
    )
    others = [data.subset(rows[1:_MOST_AUTHORS:2]) for rows in corpora]
    return _with_log_odds(familiarity, others, shares, seed)


def with_offsets(
    familiarity: Familiarity, scores: Scores, rows: Array, data: TrainingSet
) -> Familiarity:
    """Add each corpus's median error, from the calibrated `scores` of the held-out `rows`.

    A calibration holds over all the corpora together, so it draws each towards the others' mean.
    """
    if len(corpora := _corpora(data)) == 1:
        return familiarity
    offsets = np.zeros_like(familiarity.offsets)
    for place, number in np.ndindex(offsets.shape[:2]):
        own = (data.corpus[rows] == corpora[place]) & np.isfinite(data.targets[rows, number])
        if data.traits[number].numeric and own.any():
            offsets[place, number] = _median_errors(
                scores[number][own, 0], data.targets[rows[own], number]
            )
    return replace(familiarity, offsets=offsets)


def _median_errors(predicted: Array, true: Array) -> Array:
    """(2, levels). A few authors' error is taken for less than it is."""
    levels = np.quantile(predicted, _OFFSET_QUANTILES)
    weights = interpolation_weights(predicted, levels).T + _LEAST_WEIGHT
    medians = [
        np.quantile(true - predicted, 0.5, weights=w, method="inverted_cdf") for w in weights
    ]
    counts = weights.sum(axis=1)
    return np.array([levels, medians * counts / (counts + _OFFSET_PSEUDO_COUNT)])


def _corpora(data: TrainingSet) -> list[int]:
    return np.flatnonzero(np.bincount(data.corpus) >= _FEWEST_AUTHORS).tolist()


def _describe(authors: Sequence[Texts], hashes: Array) -> tuple[Array, Array, float]:
    """Each column's rate and dispersion by the method of moments, and the least usual length."""
    counts, sizes = counts_of(authors, hashes)
    rates = (counts.sum(axis=0) + 0.5) / sizes.sum()
    expected = np.outer(sizes, rates)
    excess = ((counts - expected) ** 2 - counts).sum(axis=0)
    dispersions = (excess + _DISPERSION_PSEUDO_COUNT * _USUAL_DISPERSION) / (
        (expected**2).sum(axis=0) + _DISPERSION_PSEUDO_COUNT
    )
    shortest = np.quantile(
        log_amount(np.array(list(map(characters_of, authors)))), _SHORTEST_QUANTILE
    )
    return rates, dispersions.clip(*_DISPERSIONS), float(shortest)


def _with_log_odds(
    familiarity: Familiarity, corpora: list[TrainingSet], shares: Array, seed: int
) -> Familiarity:
    """Set the odds at each length, so that few of these authors are taken for unfamiliar."""
    from scipy.optimize import brentq
    from scipy.special import expit, logsumexp

    rng = random.Random(seed)
    parts = [_measure(familiarity, _whole_and_truncated(corpus, rng)) for corpus in corpora]
    origins, characters = map(np.concatenate, zip(*parts, strict=True))
    sizes = np.array([len(part) for part, _ in parts])
    knots = knots_over(amounts := log_amount(characters))
    by_knot = interpolation_weights(amounts, knots) + _LEAST_WEIGHT

    def log_odds(number: int, place: int) -> float:
        if not (is_taught := shares[:, number] > 0).any():
            return 0
        ratios = origins[:, -1] - logsumexp(origins[:, :-1][:, is_taught], axis=1)
        weights = by_knot[:, place] * np.repeat(shares[:, number] / sizes, sizes)
        target = _OTHER_AT_HOME
        if not corpora[0].traits[number].numeric:
            target = float(np.interp(knots[place], *_OTHER_AT_HOME_FOR_CLASSES))
        reach = np.abs(ratios).max() + 10
        return float(brentq(lambda odds: (expit(ratios + odds) - target) @ weights, -reach, reach))

    table = [[log_odds(n, place) for place in range(len(knots))] for n in range(shares.shape[1])]
    return replace(familiarity, knots=knots, log_odds=np.array(table))


def _whole_and_truncated(corpus: TrainingSet, rng: random.Random) -> Iterator[Texts]:
    for row, texts in enumerate(corpus):
        yield texts
        if row < _TRUNCATED_AUTHORS:  # past the whole author, and two of three single texts
            yield from islice(truncations(texts, rng), 3, None)


def _measure(familiarity: Familiarity, authors: Iterator[Texts]) -> tuple[Array, Array]:
    """The authors' origins and amounts of text. Only a few are in memory at a time."""
    origins, characters = [], list[int]()
    while batch := list(islice(authors, _BATCH_AUTHORS)):
        origins.append(familiarity.origins(batch))
        characters += map(characters_of, batch)
    return np.vstack(origins), np.array(characters)


def _broad_prior(data: TrainingSet, trait: int) -> Array:
    """A number's mean and margins where each corpus counts the same. Zeros for classes."""
    if not data.traits[trait].numeric:
        return np.zeros(3)
    known, values = data.labelled(trait)
    weights = 1 / np.bincount(data.corpus[known])[data.corpus[known]]
    mean = np.average(values, weights=weights)
    ends = np.quantile(values, INTERVAL_ENDS, weights=weights, method="inverted_cdf")
    return np.append(mean, ends - mean)
