"""How unlike the training authors an author writes, and what that does to an answer.

Each training corpus is a negative binomial model of the counts of common words and marks. One more
model, with far more spread, stands for any other kind of text. An author's out-of-distribution
score is the probability that they come from none of the corpora that taught a trait. It depends on
their own texts alone. As it rises, probabilities are tempered and intervals widen.

The training set shows who is in distribution. It cannot show how much worse a model does on the
others, so that is set here, from models that were tried on genres they had not seen.
`docs/calibration.md` has those figures.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array, softmax
from pan_profiler.data import Texts, Trait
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
from pan_profiler.traits import AGE

# Saved models depend on the constants in this first block.
_MARKS = 4
"""The counts start with this many marks: ends of texts, `@`, `#`, and those two plus links."""
_MOST_COUNT = 63
_WEIGHT_OF_EVIDENCE = 0.5
"""Words are not independent, so their log-likelihood overstates what they show."""
_SHORTFALL_LOG_ODDS = 6
"""An author who wrote a third as much as a corpus's shortest authors, or less, has log-odds this
much lower of coming from that corpus."""
_PREFIX = "familiarity_"
"""The names of the saved arrays start with this."""

_FEWEST_AUTHORS, _MOST_AUTHORS = 10, 1_200
"""A corpus needs the first number of authors to be recognised, and no more than the second are
read. Half of them give its rates, and the other half show how far its own authors stray."""
_TRUNCATED_AUTHORS = 250
"""This many of that other half are also cut short, to set the odds for authors of little text."""
_BATCH_AUTHORS = 100
_USUAL_DISPERSION, _DISPERSION_PSEUDO_COUNT, _DISPERSIONS = 0.5, 5, (0.02, 20)
_OTHER_DISPERSIONS = 3, 0.3
"""Other text adds this to the dispersion of a mark, and of a word. Genres differ most in marks."""
_OTHER_RATE = 2e-4
"""Other text adds this to each rate, since it may have what no training author writes."""
_OTHER_AT_HOME = 0.05
"""The odds are set so that this is the training authors' mean probability of being other text."""
_OTHER_AT_HOME_FOR_CLASSES = log_amount(np.array([150, 1_200])), (0.2, _OTHER_AT_HOME)
"""For a trait with classes, that probability is higher for authors of few characters. A few words
seldom show their genre, and caution costs them little."""
_SHORTEST_QUANTILE = 0.02
_TRUSTED_SHARE = 0.5
"""A corpus with this share of the heaviest one's weight in training is trusted in full."""
_TEMPERATURES = (0, 14_000), (2.1, 2.7)
"""Amounts of text in characters, and the temperature for other text at each. These give the least
log-loss on genres that a model has not seen, with each corpus counting the same."""
_PULL, _LONGEST_PULL = 0.6, 0.15
"""In other text, a number moves this share of the way to the broad prior's mean, but by no more
than this share of that prior's interval. Within another genre a number still ranks its authors, so
those who are far from the mean are not pulled further."""
_OLD_AGE = 66
"""The broad prior's interval for an age in years reaches this at least. Corpora of online text have
few old authors, which is no reason to think that another genre has none."""
_LEAST_WEIGHT = 1e-6
"""Every sample has this weight at every knot or level, since some may have no sample near them."""
_OFFSET_QUANTILES, _OFFSET_PSEUDO_COUNT = (0.05, 0.3, 0.65, 0.95), 10


def _counts_of(authors: Sequence[Texts], hashes: Array) -> tuple[Array, Array]:
    """Each author's counts of the marks and of these words, and the words in their sample."""
    samples = list(map(sample_of, authors))
    marks = np.array([list(map(sample.count, f"\n@#{URL_MASK}")) for sample in samples], np.intp)
    marks = marks.reshape(len(samples), _MARKS)
    marks[:, -1] = marks[:, 1:].sum(axis=1)
    words = count_words(samples, hashes)
    return np.hstack([marks, words[:, :-1]]).clip(max=_MOST_COUNT), words.sum(axis=1) + 1.0


@dataclass(frozen=True)
class OutOfDistribution:
    """The out-of-distribution score and its effects. Each field is saved under its name."""

    hashes: Array
    """(words,): the hashes of the commonest words and punctuation marks."""
    rates: Array
    """(corpora + 1, marks + words): the mean count for each word read. Other text is last."""
    dispersions: Array
    """In the same shape: the variance of an author's own rate, over the square of its mean."""
    knots: Array
    """The amounts of text at which `log_odds` are given, on the scale of `log_amount`."""
    log_odds: Array
    """(traits, knots): the prior log-odds of other text against a training corpus."""
    shortest: Array
    """(corpora, traits): the `log_amount` below which an author is unlikely to be of a corpus."""
    trust: Array
    """(corpora, traits): from 0, where a corpus did not teach a trait, to 1."""
    temperatures: Array
    """(2, points): amounts of text, and the temperature for other text at each."""
    broad_priors: Array
    """(traits, 3): a number's mean in other text, and the two margins of its interval there."""
    pulls: Array
    """(traits, 2): the share of its way to that mean that a number goes, and its longest move."""
    offsets: Array
    """(corpora, traits, 2, levels): some predictions of a number, and its median error at each."""
    floors: Array | None = None
    """(traits,): no interval is widened below this. Format 3 has none."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self | None:
        """The inverse of `arrays`, or None if they are of a model that has no such score."""
        names = [name for name in arrays if name.startswith(_PREFIX)]
        own = {name.removeprefix(_PREFIX): arrays[name] for name in names}
        return cls(**own) if own else None

    def arrays(self) -> dict[str, Array]:
        """The arrays that it is saved as."""
        saved = {item.name: getattr(self, item.name) for item in fields(self)}
        return {_PREFIX + name: array for name, array in saved.items() if array is not None}

    def log_likelihoods(self, authors: Sequence[Texts]) -> Array:
        """(authors, corpora + 1): how well each corpus, and last other text, explains them."""
        counts, sizes = _counts_of(authors, self.hashes)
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

    def score(self, trait: int, raw: RawScores) -> Array:
        """(authors,): the probability of coming from no corpus that is trusted for the trait."""
        trusted = self._origins(trait, raw)[:, :-1] @ self.trust[:, trait]
        return np.asarray(1 - trusted.clip(max=1))

    def tempered(self, trait: int, probabilities: Array, raw: RawScores) -> Array:
        """(authors, classes): the probabilities made less sure, with the classes in their order."""
        lost = 1 - 1 / np.interp(raw.characters, *self.temperatures)
        powers = probabilities ** (1 - lost * self.score(trait, raw))[:, None]
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))

    def shifted(self, trait: int, numbers: Array, raw: RawScores) -> Array:
        """(authors, 1): moved by a corpus's offset, or in other text towards the broad prior."""
        share, longest = self.pulls[trait]
        pull = (share * (self.broad_priors[trait, 0] - numbers)).clip(-longest, longest)
        moves = np.hstack([*(np.interp(numbers, *curve) for curve in self.offsets[:, trait]), pull])
        return np.asarray(numbers + (self._origins(trait, raw) * moves).sum(axis=1, keepdims=True))

    def widened(self, trait: int, ends: Array, numbers: Array, raw: RawScores) -> Array:
        """(authors, 2): the ends of intervals, moved out towards those for other text."""
        broad = numbers[:, None] + self.broad_priors[trait, 1:]
        if self.floors is not None:
            broad[:, 0] = broad[:, 0].clip(self.floors[trait])
        outwards = np.array([-1, 1])
        room = (outwards * (broad - ends)).clip(0)
        return np.asarray(ends + outwards * room * self.score(trait, raw)[:, None])

    def limits(self, trait: int, seen: tuple[float, float]) -> tuple[float, float]:
        """The range that was `seen` in training, extended over the broad prior's interval."""
        low, high = self.broad_priors[trait, 0] + self.broad_priors[trait, 1:]
        return min(seen[0], low), max(seen[1], high)

    def _origins(self, trait: int, raw: RawScores) -> Array:
        """(authors, corpora + 1): the probability of each corpus, and last of other text."""
        assert raw.log_likelihoods is not None
        amounts = log_amount(raw.characters)
        shortfalls = (self.shortest[:, trait] - amounts[:, None]).clip(0, 1)
        corpora = np.where(self.trust[:, trait] > 0, -_SHORTFALL_LOG_ODDS * shortfalls, -np.inf)
        other = np.interp(amounts, self.knots, self.log_odds[trait])
        return softmax(raw.log_likelihoods + np.column_stack([corpora, other]))

    @cached_property
    def _rising_logs(self) -> Array:
        """(corpora + 1, columns, counts): what the gamma functions add to a log-likelihood."""
        steps = np.arange(-1, _MOST_COUNT).clip(0)
        return np.asarray(np.log1p(self.dispersions[:, :, None] * steps).cumsum(axis=-1))


def fit_out_of_distribution(
    data: TrainingSet, profiles: WordProfiles, seed: int
) -> OutOfDistribution | None:
    """Learn how each corpus writes. Returns None if none has authors enough to show that."""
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
    widening = np.repeat(_OTHER_DISPERSIONS, [_MARKS, len(hashes)])
    label_weights = data.weights * np.isfinite(data.targets)
    weights = np.array([label_weights[rows].sum(axis=0) for rows in corpora])
    shares = weights / weights.max(axis=0).clip(np.finfo(float).tiny)
    priors = np.array([_broad_prior(data, trait) for trait in range(len(data.traits))])
    broad_priors, floors = _allowing_for_age(priors, data.traits)
    fitted = OutOfDistribution(
        hashes,
        rates=np.vstack([rates, rates.mean(axis=0) + _OTHER_RATE]),
        dispersions=np.vstack([dispersions, np.median(dispersions, axis=0) + widening]),
        knots=np.zeros(1),
        log_odds=np.zeros((len(data.traits), 1)),
        shortest=np.outer(shortest, by_length),
        trust=np.sqrt(np.minimum(shares / _TRUSTED_SHARE, 1)),
        temperatures=np.array(_TEMPERATURES),
        broad_priors=broad_priors,
        pulls=np.array([(_PULL, _LONGEST_PULL * (high - low)) for _, low, high in priors]),
        offsets=np.zeros((*shares.shape, 2, len(_OFFSET_QUANTILES))),
        floors=floors,
    )
    others = [data.subset(rows[1:_MOST_AUTHORS:2]) for rows in corpora]
    return _with_log_odds(fitted, others, shares, seed)


def with_offsets(
    fitted: OutOfDistribution, scores: Scores, rows: Array, data: TrainingSet
) -> OutOfDistribution:
    """Add each corpus's median error, from the calibrated `scores` of the held-out `rows`.

    A calibration holds over all the corpora together, so it draws each towards the others' mean.
    """
    if len(corpora := _corpora(data)) == 1:
        return fitted
    offsets = np.zeros_like(fitted.offsets)
    for place, number in np.ndindex(offsets.shape[:2]):
        own = (data.corpus[rows] == corpora[place]) & np.isfinite(data.targets[rows, number])
        if data.traits[number].numeric and own.any():
            offsets[place, number] = _median_errors(
                scores[number][own, 0], data.targets[rows[own], number]
            )
    return replace(fitted, offsets=offsets)


def _median_errors(predicted: Array, true: Array) -> Array:
    """(2, levels): some predictions, and the median error at each, shrunk if authors are few."""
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
    counts, sizes = _counts_of(authors, hashes)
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
    fitted: OutOfDistribution, corpora: list[TrainingSet], shares: Array, seed: int
) -> OutOfDistribution:
    """Set the odds at each length, so that few of these authors are taken for other text."""
    from scipy.optimize import brentq
    from scipy.special import expit, logsumexp

    rng = random.Random(seed)
    parts = [_measure(fitted, _whole_and_truncated(corpus, rng)) for corpus in corpora]
    likelihoods, characters = map(np.concatenate, zip(*parts, strict=True))
    sizes = np.array([len(part) for part, _ in parts])
    knots = knots_over(amounts := log_amount(characters))
    by_knot = interpolation_weights(amounts, knots) + _LEAST_WEIGHT

    def log_odds(number: int, place: int) -> float:
        if not (is_taught := shares[:, number] > 0).any():
            return 0
        ratios = likelihoods[:, -1] - logsumexp(likelihoods[:, :-1][:, is_taught], axis=1)
        weights = by_knot[:, place] * np.repeat(shares[:, number] / sizes, sizes)
        target = _OTHER_AT_HOME
        if not corpora[0].traits[number].numeric:
            target = float(np.interp(knots[place], *_OTHER_AT_HOME_FOR_CLASSES))
        reach = np.abs(ratios).max() + 10
        return float(brentq(lambda odds: (expit(ratios + odds) - target) @ weights, -reach, reach))

    table = [[log_odds(n, place) for place in range(len(knots))] for n in range(shares.shape[1])]
    return replace(fitted, knots=knots, log_odds=np.array(table))


def _whole_and_truncated(corpus: TrainingSet, rng: random.Random) -> Iterator[Texts]:
    for row, texts in enumerate(corpus):
        yield texts
        if row < _TRUNCATED_AUTHORS:
            # This skips the whole author, and two of the three samples that are a single text.
            yield from islice(truncations(texts, rng), 3, None)


def _measure(fitted: OutOfDistribution, authors: Iterator[Texts]) -> tuple[Array, Array]:
    """The authors' log-likelihoods and amounts of text, with few in memory at a time."""
    likelihoods, characters = [], list[int]()
    while batch := list(islice(authors, _BATCH_AUTHORS)):
        likelihoods.append(fitted.log_likelihoods(batch))
        characters += map(characters_of, batch)
    return np.vstack(likelihoods), np.array(characters)


def _broad_prior(data: TrainingSet, trait: int) -> Array:
    """A number's mean and margins where each corpus counts the same. Classes get zeros."""
    if not data.traits[trait].numeric:
        return np.zeros(3)
    known, values = data.labelled(trait)
    weights = 1 / np.bincount(data.corpus[known])[data.corpus[known]]
    mean = np.average(values, weights=weights)
    ends = np.quantile(values, INTERVAL_ENDS, weights=weights, method="inverted_cdf")
    return np.append(mean, ends - mean)


def _allowing_for_age(priors: Array, traits: Sequence[Trait]) -> tuple[Array, Array]:
    """The broad priors and the floors of the intervals, which differ for an age in years.

    Ages are skewed. An author of another genre may be far older than predicted, so the prior
    reaches old age. They are seldom far younger than the prior's lower end, which is the floor.
    """
    priors, floors = priors.copy(), np.full(len(traits), -np.inf)
    for number, trait in enumerate(traits):
        if trait.numeric and trait.name == AGE:
            mean, below, above = priors[number]
            priors[number, 2] = max(above, _OLD_AGE - mean)
            floors[number] = mean + below
    return priors, floors
