"""Find near-duplicates: authors who are one person or account under several ids.

A model recognises a near-duplicate of someone that it was trained on, so each cluster of them must
stay on one side of every split. They are found in two ways.

By shared texts. Strangers share texts too, such as greetings and popular queries. So two authors
are near-duplicates only if what they share is at least half of what one of them wrote, and too much
to be chance. Only authors who have a text in common are compared. The holders of a text that many
have are compared with the first of them alone, so time and memory grow with the number of texts.

By rare words. Some corpora, such as PAN 2019's, cut each account's timeline into several authors.
These share no text, but they do share the names of friends, places and sites. Friends share those
too, so authors are linked in this way only in a corpus where most have such a match.
"""

import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import inform
from pan_profiler.data import Texts
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text.normalize import normalize

_IGNORED = (string.whitespace + string.punctuation).encode()
"""Two downloads of one text differ in these, and in letter case."""

_CHANCE_BYTES = 8
"""Strangers write the same few words by chance, so this much of a shared text is no evidence."""
_LEAST_EVIDENCE = 3
"""What even the shortest shared text counts for, in bytes."""
_ENOUGH_EVIDENCE = 30
"""The bytes of evidence that link two authors: one sentence, four typical queries or ten words."""
_MERGED_SHARE = 0.1
"""If this share of the authors are near-duplicates, the corpus was merged from overlapping parts.
Then even a match in a query or two is more likely to be one person's than two strangers'."""

_MOST_HOLDERS = 10
"""A text that more authors have is common: a greeting, a quotation or a site's boilerplate."""
_ENOUGH_COMMON_EVIDENCE, _ENOUGH_COMMON_TEXTS = 200, 3
"""Common texts link authors only if they share this much, as the accounts of one spammer do."""

_AUTHORS_AT_ONCE = 4_096

MOST_SEARCHED_AUTHORS = 10_000
"""A larger corpus is not searched for timelines, since all its words would be held in memory."""

_CHARACTERS = 20_000
_MOST_USERS, _MOST_USERS_SHARE = 20, 0.02
"""A word is rare if its users are no more than this number, and no more than this share."""
_UNSHARED_WORDS = 10
"""Added to the number of each author's rare words, so that one word in common is no match."""
_MATCH = 0.1
"""Two authors match if their rare words have this cosine."""
_MATCHED_SHARE = 0.6
"""A corpus is taken to be cut from timelines if this share of its authors have a match."""
_LINK, _LINK_STEP = 0.06, 1.15
"""The cosine that links two authors of such a corpus, and its growth in a cluster too large."""
_GROUPS_A_CLASS = 3
"""A cluster is too large if a typical class has too few authors for this many such clusters."""


class _Pairs(NamedTuple):
    """Authors, each with another who has half of their texts. The last axis is the pairs."""

    authors: Array
    """(2, pairs): the author, and the other."""
    texts: Array
    """How many they share."""
    evidence: Array
    is_mutual: Array
    """Whether that is half of the other's texts too."""


def fingerprint(texts: Texts) -> Array:
    """(2, distinct texts): each one's hash and its length. The hashes hold within one process."""
    keys = {
        normalize(text).lower().encode(errors="replace").translate(None, _IGNORED) for text in texts
    }
    return np.array([[hash(key) for key in keys], [len(key) or 1 for key in keys]], dtype=np.int64)


def find_clusters(
    fingerprints: Sequence[Array], ids: Sequence[str] = (), timelines: Sequence[Array] = ()
) -> Array:
    """Each author's cluster, which holds their near-duplicates and the near-duplicates of those.

    Authors with one id, as they may have in several corpora, are in one cluster whatever they
    wrote. So are the pairs in `timelines`.
    """
    holds, sizes = _incidence(fingerprints)
    holders, total = np.diff(holds.indptr), holds.shape[1]
    is_rare = np.repeat((holders > 1) & (holders <= _MOST_HOLDERS), holders)
    rare = _pairs(holds, is_rare, sizes)

    is_first = np.zeros(holds.nnz, dtype=bool)
    is_first[holds.indptr[:-1][holders > _MOST_HOLDERS]] = True
    copies = _pairs(holds, is_rare | is_first, sizes)
    is_copy = (copies.evidence >= _ENOUGH_COMMON_EVIDENCE) & (copies.texts >= _ENOUGH_COMMON_TEXTS)

    links = [
        rare.authors[:, rare.is_mutual & (rare.evidence >= _ENOUGH_EVIDENCE)],
        copies.authors[:, copies.is_mutual & is_copy],
        _closest(rare),
    ]
    if found := count_near_duplicates(_groups(links, total)):
        message = f"{found:,} authors share most of their texts with another."
        if found >= _MERGED_SHARE * np.count_nonzero(_evidence(sizes) @ holds >= _ENOUGH_EVIDENCE):
            links.append(rare.authors[:, rare.is_mutual])
            if doubtful := count_near_duplicates(_groups(links, total)) - found:
                message += f" {doubtful:,} more match another in too little text to be sure."
        inform(f"{message} Such near-duplicates stay in one fold.")
    if linked := count_near_duplicates(_groups([np.empty((2, 0), np.intp), *timelines], total)):
        inform(
            f"{linked:,} authors share many rare words with another, as parts of one account's "
            "timeline do. Such near-duplicates stay in one fold."
        )
    firsts: dict[str, int] = {}
    namesakes = [firsts.setdefault(id_, place) for place, id_ in enumerate(ids)]
    links += [*timelines, np.array([range(len(ids)), namesakes], dtype=np.intp)]
    return _groups(links, total)


def clusters_among(data: TrainingSet) -> Array:
    """`find_clusters` for one corpus that is at hand."""
    words = list(map(words_of, data)) if len(data) <= MOST_SEARCHED_AUTHORS else []
    return find_clusters(list(map(fingerprint, data)), timelines=[timeline_links(words, data)])


def count_near_duplicates(clusters: Array) -> int:
    """How many authors are in a cluster with another."""
    sizes = np.bincount(clusters)
    return int(sizes[sizes > 1].sum())


def _incidence(fingerprints: Sequence[Array]) -> tuple[Any, Array]:
    """(distinct texts, authors): who holds which. And each text's length in bytes."""
    hashes, lengths = np.hstack(fingerprints)
    _, first, texts = np.unique(hashes, return_index=True, return_inverse=True)
    ends = np.cumsum([0, *(author.shape[1] for author in fingerprints)])
    holds = sparse.csc_array((np.ones_like(texts), texts, ends), (len(first), len(fingerprints)))
    return holds.tocsr(), lengths[first]


def _pairs(holds: Any, is_compared: Array, sizes: Array) -> _Pairs:
    """Compare the marked entries of `holds` with all other holders of the same texts."""
    marked = sparse.csr_array((is_compared, holds.indices, holds.indptr), holds.shape).T.tocsr()
    marked.eliminate_zeros()
    counts, lengths = holds.sum(axis=0), sizes @ holds
    weights, parts = (np.ones_like(sizes), sizes, _evidence(sizes)), []
    for start in range(0, holds.shape[1], _AUTHORS_AT_ONCE):
        block = marked[start : start + _AUTHORS_AT_ONCE]
        texts, size, evidence = (_shared(block, weight, holds) for weight in weights)
        authors = np.stack([texts.row + start, texts.col])
        is_half = (2 * texts.data >= counts[authors]) | (2 * size.data >= lengths[authors])
        kept = is_half[0] & (authors[0] != authors[1])
        parts.append([x[..., kept] for x in (authors, texts.data, evidence.data, is_half[1])])
    return _Pairs(*map(np.hstack, zip(*parts, strict=True)))


def _shared(block: Any, weights: Array, holds: Any) -> Any:
    """(authors of the block, all authors): the summed weights of the texts that both have."""
    weighted = sparse.csr_array((weights[block.indices], block.indices, block.indptr), block.shape)
    return (weighted @ holds).sorted_indices().tocoo()


def _closest(pairs: _Pairs) -> Array:
    """Each author with the one other who has most of their texts, if that is enough.

    Linking a short author to all who have their texts would chain strangers who quote one post.
    """
    authors, enough = pairs.authors[0], np.flatnonzero(pairs.evidence >= _ENOUGH_EVIDENCE)
    order = enough[np.lexsort([-pairs.evidence[enough], authors[enough]])]
    return pairs.authors[:, order[np.unique(authors[order], return_index=True)[1]]]


def _evidence(sizes: Array) -> Array:
    return np.asarray(np.maximum(sizes - _CHANCE_BYTES, _LEAST_EVIDENCE))


def _groups(links: Sequence[Array], authors: int) -> Array:
    first, second = np.hstack(links)
    graph = sparse.coo_array((np.ones(len(first)), (first, second)), (authors, authors))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.intp)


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
