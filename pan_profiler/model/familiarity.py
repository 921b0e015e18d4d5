"""How unlike the training authors an author writes, and what that does to an answer.

Each training corpus is a negative binomial model of the counts of common words and marks. One more
model, with far more spread, stands for any other kind of text. An author's unfamiliarity is the
chance that they come from none of the corpora that taught a trait. It depends on their own texts
alone. `training/familiarity.py` does the fitting, and `docs/calibration.md` explains it.
Saved models depend on every constant here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array, softmax
from pan_profiler.data import Texts
from pan_profiler.model.calibration import RawScores, log_amount
from pan_profiler.text.ngrams import URL_MASK
from pan_profiler.text.word_profiles import count_words, sample_of

MARKS = 4
"""The first columns of the counts: ends of texts, `@`, `#`, and those two with links."""
_MOST_COUNT = 63
_WEIGHT_OF_EVIDENCE = 0.5
"""Words are not independent, so their log-likelihood overstates what they show."""
_SHORTFALL_LOG_ODDS = 6
"""Against a corpus, for an author with about a third of the text of its shortest ones, or less."""
_PREFIX = "familiarity_"


def counts_of(authors: Sequence[Texts], hashes: Array) -> tuple[Array, Array]:
    """Each author's counts of the marks and of these words, and the words in their sample."""
    samples = list(map(sample_of, authors))
    marks = np.array([list(map(sample.count, f"\n@#{URL_MASK}")) for sample in samples], np.intp)
    marks = marks.reshape(len(samples), MARKS)
    marks[:, -1] = marks[:, 1:].sum(axis=1)
    words = count_words(samples, hashes)
    return np.hstack([marks, words[:, :-1]]).clip(max=_MOST_COUNT), words.sum(axis=1) + 1.0


@dataclass(frozen=True)
class Familiarity:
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
