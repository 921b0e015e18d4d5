"""Find twins: authors who share most of their texts, as one person under two ids does.

A model recognises a twin of someone that it was trained on, so twins must stay on one side of
every split. Strangers share texts too, such as greetings and popular queries. So two authors are
twins only if what they share is at least half of what one of them wrote, and too much to be chance.

Only authors who have a text in common are compared. The holders of a text that many have are
compared with the first of them alone, so time and memory grow with the number of texts.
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
from pan_profiler.training.timelines import MOST_AUTHORS, timeline_links, words_of

_IGNORED = (string.whitespace + string.punctuation).encode()
"""Two downloads of one text differ in these, and in letter case."""

_CHANCE_BYTES, _LEAST_EVIDENCE = 8, 3
"""A shared text's evidence is its length less what chance explains, and never less than this."""
_ENOUGH_EVIDENCE = 30
"""One sentence, or four typical queries, or ten single words."""
_MERGED_SHARE = 0.1
"""Where this share of those who wrote enough have twins, the corpus was merged from overlapping
parts. A match in a query or two is then more likely a twin's than a stranger's."""

_MOST_HOLDERS = 10
"""A text that more authors have is common: a greeting, a quotation or a site's boilerplate."""
_ENOUGH_COMMON_EVIDENCE, _ENOUGH_COMMON_TEXTS = 200, 3
"""Common texts make twins only of many near copies, such as the accounts of one spammer."""

_AUTHORS_AT_ONCE = 4_096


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


def find_twins(
    fingerprints: Sequence[Array], ids: Sequence[str] = (), timelines: Sequence[Array] = ()
) -> Array:
    """A number for each author, which twins have in common, as do the twins of twins.

    Authors with one id, as they may have in several corpora, are twins whatever they wrote. So are
    those that `timelines` links.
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
    if found := count_twins(_groups(links, total)):
        message = f"{found:,} authors share most of their texts with another."
        if found >= _MERGED_SHARE * np.count_nonzero(_evidence(sizes) @ holds >= _ENOUGH_EVIDENCE):
            links.append(rare.authors[:, rare.is_mutual])
            if doubtful := count_twins(_groups(links, total)) - found:
                message += f" {doubtful:,} more match another in too little text to be sure."
        inform(f"{message} Such twins stay in one fold.")
    if linked := count_twins(_groups([np.empty((2, 0), np.intp), *timelines], total)):
        inform(
            f"{linked:,} authors share many rare words with another, as parts of one account's "
            "timeline do. Such twins stay in one fold."
        )
    firsts: dict[str, int] = {}
    namesakes = [firsts.setdefault(id_, place) for place, id_ in enumerate(ids)]
    links += [*timelines, np.array([range(len(ids)), namesakes], dtype=np.intp)]
    return _groups(links, total)


def twins_among(data: TrainingSet) -> Array:
    """`find_twins` for one corpus that is at hand."""
    words = list(map(words_of, data)) if len(data) <= MOST_AUTHORS else []
    return find_twins(list(map(fingerprint, data)), timelines=[timeline_links(words, data)])


def count_twins(twins: Array) -> int:
    """How many authors have a twin."""
    sizes = np.bincount(twins)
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
