"""Test which words more of a class's authors use than the other authors do.

An author counts once for a word, however often they use it. A word must pass two one-sided tests,
and its p is the larger of theirs:

- Fisher's exact test, which holds for rare words and rare classes, where a normal tail does not.
- The Cochran-Mantel-Haenszel test within bands of authors of like length. Whoever writes more uses
  more of every word, so without it a talkative class would be marked by the whole dictionary.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pan_profiler.arrays import Array
from pan_profiler.scoring.corrections import benjamini_hochberg

FALSE_DISCOVERY_RATE = 0.05
FEWEST_AUTHORS = 5
"""A word that fewer use can prove nothing, and might name a person."""

_NEGLIGIBLE = 1e-12
"""A term of a tail's sum, against the sum so far."""


@dataclass(frozen=True)
class WordCounts:
    """How many of a trait's labelled authors use each word."""

    by_class: Array
    """(words, classes)"""
    by_band: Array
    """(words, bands of length)"""
    authors: Array
    """(bands of length, classes): how many authors there are."""


@dataclass(frozen=True)
class Marker:
    """A word that marks a class."""

    word: str
    authors: int
    """Of the class, who use it."""
    share: float
    """Of the class's authors."""
    share_of_others: float
    z: float
    """The excess of users among authors of like length, in standard deviations. It ranks words."""
    p: float
    q: float
    """`p`, corrected for all the words and classes of the trait."""


def length_bands(lengths: Array) -> Array:
    """Each author's band, from 0. A band spans a factor of two, and one is round the median."""
    doublings = np.log2(np.maximum(lengths, 1))
    return np.unique(np.round(doublings - np.median(doublings)), return_inverse=True)[1]


def find_markers(words: Sequence[str], counts: WordCounts) -> Iterator[list[Marker]]:
    """For each class, the words that pass the corrected test, the strongest first."""
    tested = np.flatnonzero(counts.by_class.sum(axis=1) >= FEWEST_AUTHORS)
    used = counts.by_class[tested]
    users, sizes = used.sum(axis=1, keepdims=True), counts.authors.sum(axis=0)
    z = _excess(used, counts.by_band[tested], counts.authors)
    p = np.vectorize(math.erfc, otypes=[float])(z / math.sqrt(2)) / 2
    # No word with a larger p can be reported, so the exact test is spared for those.
    rows, columns = np.nonzero(p <= FALSE_DISCOVERY_RATE)
    exact = fisher_tail(used[rows, columns], users[rows, 0], sizes[columns], int(sizes.sum()))
    p[rows, columns] = np.maximum(p[rows, columns], exact)
    q = benjamini_hochberg(p.ravel()).reshape(p.shape)
    for number, size in enumerate(sizes.tolist()):
        passed = np.flatnonzero(q[:, number] <= FALSE_DISCOVERY_RATE)
        yield [
            Marker(
                words[tested[row]],
                int(used[row, number]),
                float(used[row, number] / size),
                float((users[row, 0] - used[row, number]) / (sizes.sum() - size)),
                float(z[row, number]),
                float(p[row, number]),
                float(q[row, number]),
            )
            for row in passed[np.argsort(-z[passed, number], kind="stable")]
        ]


def fisher_tail(hits: Array, users: Array, members: Array, authors: int) -> Array:
    """The chance that at least `hits` of a word's `users` are `members` of a class, at random."""
    log_factorials = np.array([math.lgamma(n + 1) for n in range(authors + 1)])

    def log_choose(n: Array | int, k: Array) -> Array:
        return np.asarray(log_factorials[n] - log_factorials[k] - log_factorials[n - k])

    others = authors - members
    term = np.exp(
        log_choose(members, hits) + log_choose(others, users - hits) - log_choose(authors, users)
    )
    is_excess = hits * float(authors) > users * members.astype(float)
    tail, count = term.copy(), hits.astype(float)
    while np.any(is_excess & (term > _NEGLIGIBLE * tail)):
        ratio = (members - count) * (users - count) / (count + 1) / (others - users + count + 1)
        term, count = term * ratio * is_excess, count + 1
        tail += term
    return np.where(is_excess, np.minimum(tail, 1), 1)  # no excess is no evidence


def _excess(used: Array, by_band: Array, authors: Array) -> Array:
    """(words, classes): the Cochran-Mantel-Haenszel statistic, with a continuity correction."""
    sizes = authors.sum(axis=1).astype(float)
    mix = authors / np.maximum(sizes, 1)[:, None]
    variance = (by_band * (sizes - by_band) / np.maximum(sizes - 1, 1)) @ (mix * (1 - mix))
    excess = used - by_band @ mix - 0.5
    return np.asarray(np.where(variance > 0, excess, 0) / np.sqrt(np.maximum(variance, 1e-300)))
