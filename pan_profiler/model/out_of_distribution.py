"""How unlike the training authors an author writes, and what that does to an answer.

Each training corpus is a negative binomial model of the counts of common words and marks. One more
model, with far more spread, stands for any other kind of text. An author's unfamiliarity is the
chance that they come from none of the corpora that taught a trait. It depends on their own texts
alone. `docs/calibration.md` explains it.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array, softmax
from pan_profiler.data import Texts
from pan_profiler.methods.base import Scores
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import (
    INTERVAL_ENDS,
    RawScores,
    characters_of,
    interpolation_weights,
    knots_over,
    log_amount,
    truncations,
)
from pan_profiler.text.ngrams import URL_MASK
from pan_profiler.text.word_profiles import WordProfiles, count_words, sample_of

MARKS = 4
"""The first columns of the counts: ends of texts, `@`, `#`, and those two with links."""
_MOST_COUNT = 63
_WEIGHT_OF_EVIDENCE = 0.5
"""Words are not independent, so their log-likelihood overstates what they show."""
_SHORTFALL_LOG_ODDS = 6
"""Against a corpus, for an author with about a third of the text of its shortest ones, or less."""
_PREFIX = "familiarity_"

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


def counts_of(authors: Sequence[Texts], hashes: Array) -> tuple[Array, Array]:
    """Each author's counts of the marks and of these words, and the words in their sample."""
    samples = list(map(sample_of, authors))
    marks = np.array([list(map(sample.count, f"\n@#{URL_MASK}")) for sample in samples], np.intp)
    marks = marks.reshape(len(samples), MARKS)
    marks[:, -1] = marks[:, 1:].sum(axis=1)
    words = count_words(samples, hashes)
    return np.hstack([marks, words[:, :-1]]).clip(max=_MOST_COUNT), words.sum(axis=1) + 1.0


@dataclass(frozen=True)
class OutOfDistribution:
    """Every field is an array, and is saved under its name."""

    hashes: Array
    """(words,): of the commonest words and punctuation marks."""
    rates: Array
    """(corpora + 1, marks + words): the mean count for each word read. Other text is last."""
    dispersions: Array
    """Of the same shape: the variance of an author's own rate, over the square of its mean."""
    knots: Array
    """On the scale of `log_amount`."""
    log_odds: Array
    """(traits, knots): of other text against a corpus, before an author's words are read."""
    shortest: Array
    """(corpora, traits): the `log_amount` below which an author is unlikely to be of a corpus."""
    trust: Array
    """(corpora, traits): from 0, where a corpus did not teach a trait, to 1."""
    temperatures: Array
    """(2, points): amounts of text, and a wholly unfamiliar author's temperature at each."""
    broad_priors: Array
    """(traits, 3): a number's mean in other text, and the two margins of its interval there."""
    pulls: Array
    """(traits, 2): the share of its way to that mean that a number goes, and its longest move."""
    offsets: Array
    """(corpora, traits, 2, levels): some predictions of a number, and its median error at each."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self | None:
        """The inverse of `arrays`, or None if they hold no familiarity."""
        names = [_PREFIX + item.name for item in fields(cls)]
        return cls(*(arrays[name] for name in names)) if names[0] in arrays else None

    def arrays(self) -> dict[str, Array]:
        """What gets saved."""
        return {_PREFIX + item.name: getattr(self, item.name) for item in fields(self)}

    def origins(self, authors: Sequence[Texts]) -> Array:
        """(authors, corpora + 1): the log-likelihoods of their coming from each corpus, or none."""
        counts, sizes = counts_of(authors, self.hashes)
        rows, columns = counts.nonzero()
        seen, (lengths, places) = counts[rows, columns], np.unique(sizes, return_inverse=True)
        logs = []
        for rates, dispersions, rising in zip(
            self.rates, self.dispersions, self._rising_logs, strict=True
        ):
            growth = np.log1p(np.outer(lengths, rates * dispersions))
            if_absent = -(growth / dispersions).sum(axis=1)[places]
            each = np.log(rates)[columns] - growth[places[rows], columns]
            logs.append(
                if_absent + np.bincount(rows, rising[columns, seen] + seen * each, len(sizes))
            )
        return np.asarray(_WEIGHT_OF_EVIDENCE * np.column_stack(logs))

    def unfamiliarity(self, trait: int, raw: RawScores) -> Array:
        """(authors,): from 0 to 1."""
        familiar = self._chances(trait, raw)[:, :-1] @ self.trust[:, trait]
        return np.asarray(1 - familiar.clip(max=1))

    def tempered(self, trait: int, probabilities: Array, raw: RawScores) -> Array:
        """(authors, classes): less sure, but in the same order."""
        lost = 1 - 1 / np.interp(raw.characters, *self.temperatures)
        powers = probabilities ** (1 - lost * self.unfamiliarity(trait, raw))[:, None]
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))

    def shifted(self, trait: int, numbers: Array, raw: RawScores) -> Array:
        """(authors, 1): moved by a corpus's offset, or in other text towards the broad prior."""
        share, longest = self.pulls[trait]
        pull = (share * (self.broad_priors[trait, 0] - numbers)).clip(-longest, longest)
        moves = np.hstack([*(np.interp(numbers, *curve) for curve in self.offsets[:, trait]), pull])
        return np.asarray(numbers + (self._chances(trait, raw) * moves).sum(axis=1, keepdims=True))

    def widened(self, trait: int, margins: Array, raw: RawScores) -> Array:
        """(authors, 2): the margins of intervals, moved out towards the broad prior's."""
        room = (np.abs(self.broad_priors[trait, 1:]) - np.abs(margins)).clip(0)
        return np.asarray(margins + room * np.outer(self.unfamiliarity(trait, raw), [-1, 1]))

    def _chances(self, trait: int, raw: RawScores) -> Array:
        """(authors, corpora + 1): among the corpora that taught the trait, and other text."""
        assert raw.origins is not None
        amounts = log_amount(raw.characters)
        shortfalls = (self.shortest[:, trait] - amounts[:, None]).clip(0, 1)
        corpora = np.where(self.trust[:, trait] > 0, -_SHORTFALL_LOG_ODDS * shortfalls, -np.inf)
        other = np.interp(amounts, self.knots, self.log_odds[trait])
        return softmax(raw.origins + np.column_stack([corpora, other]))

    @cached_property
    def _rising_logs(self) -> Array:
        """(corpora + 1, columns, counts): what the gamma functions add to a log-likelihood."""
        steps = np.arange(-1, _MOST_COUNT).clip(0)
        return np.asarray(np.log1p(self.dispersions[:, :, None] * steps).cumsum(axis=-1))


def fit_out_of_distribution(
    data: TrainingSet, profiles: WordProfiles, seed: int
) -> OutOfDistribution | None:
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
    familiarity = OutOfDistribution(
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
    familiarity: OutOfDistribution, scores: Scores, rows: Array, data: TrainingSet
) -> OutOfDistribution:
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
    familiarity: OutOfDistribution, corpora: list[TrainingSet], shares: Array, seed: int
) -> OutOfDistribution:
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


def _measure(familiarity: OutOfDistribution, authors: Iterator[Texts]) -> tuple[Array, Array]:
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
