"""Find authors who are stretches of one account's timeline.

Some corpora, such as PAN 2019's, cut each account into several authors. These share no text, but
they do share rare words: the names of friends, places and sites. A model recognises those, so folds
that part them promise an accuracy that it does not have on new accounts.

Friends share rare words too. So authors are linked only in a corpus where most have such a match.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.methods.training_set import TrainingSet

MOST_AUTHORS = 10_000
"""A larger corpus is not searched, since all its authors' words would be held in memory."""

_CHARACTERS = 20_000
_MOST_USERS, _MOST_USERS_SHARE = 20, 0.02
"""A word is rare if no more authors use it than either."""
_UNSHARED_WORDS = 10
"""Added to each author's rare words, so that one word in common is no match."""
_MATCH, _MATCHED_SHARE = 0.1, 0.6
"""A corpus is cut from timelines if this share of its authors have such a cosine with another."""
_LINK, _LINK_STEP = 0.06, 1.15
"""The cosine that then links two authors. It rises within a group that is too large."""
_GROUPS_A_CLASS = 3
"""A group is too large if a typical class could not fill this many folds with such groups."""


def words_of(texts: Texts) -> Array:
    """The hashes of the distinct words that an author starts with. They hold within one process."""
    words = set(" ".join(texts)[:_CHARACTERS].lower().split())
    return np.fromiter(map(hash, words), np.int64, len(words))


def timeline_links(words: Sequence[Array], data: TrainingSet) -> Array:
    """(2, links): pairs of `data`'s authors, one corpus with these `words`, from one timeline."""
    none = np.empty((2, 0), dtype=np.intp)
    if len(words) * _MOST_USERS_SHARE < 2:
        return none
    cosines = _cosines(words)
    if len(np.unique(cosines.row[cosines.data >= _MATCH])) < _MATCHED_SHARE * len(words):
        return none
    least, largest = np.full(len(words), _LINK), _largest_group(data)
    while True:
        links = np.array(cosines.coords, dtype=np.intp)[:, cosines.data >= least[cosines.row]]
        graph = sparse.coo_array((np.ones(links.shape[1]), links), cosines.shape)
        groups = connected_components(graph, directed=False)[1]
        if not (is_crowded := np.bincount(groups)[groups] > largest).any():
            return links
        least[is_crowded] *= _LINK_STEP


def _cosines(words: Sequence[Array]) -> Any:
    """(authors, authors): how alike two different authors' rare words are."""
    _, columns, users = np.unique(np.concatenate(words), return_inverse=True, return_counts=True)
    ends = np.cumsum([0, *map(len, words)])
    uses = sparse.csr_array((np.ones(len(columns), np.float32), columns, ends))
    most = min(_MOST_USERS, _MOST_USERS_SHARE * len(words))
    rare = uses[:, np.flatnonzero((users > 1) & (users <= most))]
    unit = sparse.diags_array((rare.sum(axis=1) + _UNSHARED_WORDS) ** -0.5) @ rare
    cosines = (unit @ unit.T).tocoo()
    cosines.data[cosines.row == cosines.col] = 0
    return cosines


def _largest_group(data: TrainingSet) -> int:
    sizes = [len(data)]
    for number, trait in enumerate(data.traits):
        if not trait.numeric and len(labels := data.labelled(number)[1]):
            sizes.append(int(np.median(np.unique(labels, return_counts=True)[1])))
    return max(min(sizes) // _GROUPS_A_CLASS, 1)
