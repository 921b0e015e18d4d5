"""How often each training corpus uses the commonest words, and how far a group is from that.

A model errs more on text that is unlike its training text. The distance between a group's word
frequencies and those of a training corpus foretells by how much: see `groups/unlabelled.py`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.text import ngrams

_WORDS = 511
"""With the column for all other words, an author's counts take 512 bytes."""
_FEWEST_USERS = 5
"""A word that fewer authors use might name a person."""
_SAMPLED_CHARACTERS = 1_500
"""Of each author. A group's frequencies gain more from further authors than from longer ones."""
_SAMPLED_AUTHORS = 4_000
"""Of each corpus, or group."""
_BATCH_AUTHORS = 32
_SLOT_BITS = 16
_PSEUDO_COUNT = 3
"""Occurrences of each word at the reference's rate, which steady a small group's frequencies."""
_LEAST_RELIABILITY = 1e-3
"""Keeps a division finite where a model explains nothing."""
_SAVED = ("hashes", "frequencies", "labelled")


@dataclass(frozen=True)
class NumberAnchor:
    """How a model predicts a number in one corpus, which has this `mean` and `deviation`.

    A prediction shrinks towards the training mean, by a reliability that grows with the author's
    length. It lies `reliability * (offset + slope * (true - mean))` above that mean.
    """

    mean: float
    deviation: float
    offset: float = 0.0
    slope: float = 1.0
    noise: float = 0.0
    """The spread of predictions about that, over the root of their reliability. 0 if unmeasured."""

    def reliability(self, spreads: Array) -> Array:
        """The share of the variance that predictions with these residual spreads explain."""
        return np.maximum(1 - (spreads / (self.deviation or 1)) ** 2, _LEAST_RELIABILITY)


@dataclass(frozen=True)
class WordProfiles:
    """The word frequencies of each corpus that a model learnt from. It holds no text."""

    hashes: Array
    """(words,): of the commonest words and punctuation marks."""
    frequencies: Array
    """(corpora, words + 1). The last column is all other words."""
    labelled: Array
    """(corpora, traits): how many of a corpus's authors have a label."""
    anchors: Sequence[Array] = ()
    """With several corpora, for each trait a row a corpus: the class shares that the scores assume
    there and then their `reliability_of`, or the fields of a `NumberAnchor`. `training/anchors.py`
    fits them."""

    @classmethod
    def of(cls, authors: Sequence[Texts], corpora: Array, targets: Array) -> Self:
        """The profiles of a training set's corpora, each of which has an equal say in the words.

        `corpora` numbers each author's corpus, and `targets` holds their labels, or NaN for none.
        """
        members = [np.flatnonzero(corpora == corpus) for corpus in np.unique(corpora)]
        samples = [[sample_of(authors[row]) for row in rows[spread_over(rows)]] for rows in members]
        hashes = _commonest(samples)
        frequencies = [frequencies_of(count_words(sample, hashes)) for sample in samples]
        labelled = [np.isfinite(targets[rows]).sum(axis=0) for rows in members]
        return cls(hashes, np.array(frequencies, np.float32), np.array(labelled, np.int64))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self | None:
        """The inverse of `arrays`, or None if they hold no profiles."""
        if "profile_hashes" not in arrays:
            return None
        hashes, frequencies, labelled = (arrays[f"profile_{name}"] for name in _SAVED)
        names = (f"profile_anchors{trait}" for trait in range(labelled.shape[1]))
        return cls(hashes, frequencies, labelled, [arrays[n] for n in names if n in arrays])

    def arrays(self) -> dict[str, Array]:
        """What gets saved."""
        anchors = {f"profile_anchors{trait}": rows for trait, rows in enumerate(self.anchors)}
        return {f"profile_{name}": getattr(self, name) for name in _SAVED} | anchors

    def count(self, authors: Iterable[Texts]) -> Array:
        """(authors, words + 1): how often a sample of each author's text has each word."""
        return count_words(list(map(sample_of, authors)), self.hashes)


def reliability_of(probabilities: Array, prior: Array) -> Array:
    """(authors,): how much each text tells of its class, from 0 for nothing to 1 for certainty."""
    likelihoods = probabilities / prior
    purity = (likelihoods**2).sum(axis=1) / likelihoods.sum(axis=1) ** 2
    return np.asarray((len(prior) * purity - 1) / (len(prior) - 1)).clip(_LEAST_RELIABILITY)


def spread_over(rows: Array) -> slice:
    """Picks as many of some authors as their word frequencies need, evenly."""
    return slice(None, None, max(-(-len(rows) // _SAMPLED_AUTHORS), 1))


def frequencies_of(counts: Array) -> Array:
    """Some authors' word frequencies, as a reference. No word's is zero."""
    totals = counts.sum(axis=0) + 0.5
    return np.asarray(totals / totals.sum())


def shifts(counts: Array, weights: Array, references: Array) -> Array:
    """(references, words + 1): from each reference's word frequencies to a group's.

    A row's length is the Hellinger distance, without its factor of a half, less what the sampling
    of authors adds to it. With fewer than two authors that is unknown, and nothing is taken off.
    """
    weighted = counts * weights[:, None].astype(np.float32)
    lengths = weighted.sum(axis=1)
    if not (total := lengths.sum()):
        return np.asarray(-np.sqrt(references))
    observed = weighted.sum(axis=0, dtype=float) / total
    residuals = weighted - np.outer(lengths, observed.astype(np.float32))
    others = 1 - (lengths @ lengths) / total**2
    noise = np.einsum("aw,aw->w", residuals, residuals) / total**2 / max(others, 0.5)
    words = counts.sum(dtype=float)
    steadied = (observed * words + _PSEUDO_COUNT) / (words + _PSEUDO_COUNT / references)
    scales = np.sqrt(steadied) + np.sqrt(references)
    rows = (observed - references) / scales
    squares = (rows**2).sum(axis=1, keepdims=True)
    unbiased = squares - (noise / scales**2).sum(axis=1, keepdims=True)
    return np.asarray(rows * np.sqrt(unbiased.clip(0) / squares.clip(1e-12)))


def sample_of(texts: Texts) -> str:
    """The start of texts that are spread evenly over an author's, cleaned."""
    step = max(sum(map(len, texts)) // _SAMPLED_CHARACTERS, 1)
    return ngrams.clean("\n".join(texts[::step])[:_SAMPLED_CHARACTERS] + "\n")


def _words(samples: Sequence[str]) -> Iterable[tuple[Array, Array]]:
    """For a few samples at a time: each word's hash, and the place of the sample that it is in."""
    for start in range(0, len(samples), _BATCH_AUTHORS):
        batch = samples[start : start + _BATCH_AUTHORS]
        hashes, starts = ngrams.words("".join(batch))
        sizes = np.diff(starts.searchsorted(np.cumsum(list(map(len, batch)))), prepend=0)
        yield hashes, np.arange(start, start + len(batch)).repeat(sizes)


def _commonest(corpora: Sequence[Sequence[str]]) -> Array:
    """The hashes of the words that the largest share of authors use, no two in one slot."""
    used, weights = [], []
    for samples in corpora:
        pairs = [np.unique(rows << 32 | hashes) for hashes, rows in _words(samples)]
        used.append(np.concatenate(pairs).astype(np.uint32))
        weights.append(np.full(len(used[-1]), 1 / max(len(used[-1]), 1)))
    hashes, places, users = np.unique(np.concatenate(used), return_inverse=True, return_counts=True)
    order = np.argsort(-np.bincount(places, np.concatenate(weights)), kind="stable")
    ranked = hashes[order[users[order] >= _FEWEST_USERS]]
    first_in_slot = np.unique(ranked >> (32 - _SLOT_BITS), return_index=True)[1]
    return np.asarray(ranked[np.sort(first_in_slot)[:_WORDS]])


def count_words(samples: Sequence[str], known: Array) -> Array:
    """A word is found by the top bits of its hash. A count stops at what a byte holds."""
    width = len(known) + 1
    columns = np.full(1 << _SLOT_BITS, len(known), np.uint16)
    columns[known >> (32 - _SLOT_BITS)] = np.arange(len(known))
    expected = np.append(known, np.uint32(0))
    counts = np.zeros((len(samples), width), np.uint8)
    for hashes, rows in _words(samples):
        if len(rows):
            found = columns.take(hashes >> (32 - _SLOT_BITS))
            found[expected.take(found) != hashes] = len(known)
            first, end = rows[0], rows[-1] + 1
            cells = np.bincount((rows - first) * width + found, minlength=(end - first) * width)
            counts[first:end] = cells.reshape(-1, width).clip(max=255)
    return counts
