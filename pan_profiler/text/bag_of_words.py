"""Authors as counts of the words in a vocabulary."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.text.tokenizers import get_tokenizer

_FEWEST_USERS = 2


def pack_words(words: Iterable[str]) -> Array:
    """Words as one array of bytes, which safetensors can hold. No token has a line break."""
    return np.frombuffer("\n".join(words).encode(), dtype=np.uint8)


def unpack_words(packed: Array) -> list[str]:
    return packed.tobytes().decode().split("\n") if len(packed) else []


def learn_words(
    authors: Iterable[Texts], tokenizer: str, most: int
) -> tuple[list[str], sparse.csr_array]:
    """The words that most authors use, and the authors' counts of them."""
    index: dict[str, int] = {}
    counts = _matrix(
        (
            {index.setdefault(w, len(index)): n for w, n in bag.items()}
            for bag in _bags(authors, tokenizer)
        ),
    )
    users = np.bincount(counts.indices, minlength=1)
    kept = np.argsort(-users, kind="stable")[:most]
    kept = kept[users[kept] >= min(_FEWEST_USERS, users.max())]
    words = list(index) or [""]
    return [words[i] for i in kept], counts[:, kept]


def count_words(
    authors: Sequence[Texts], tokenizer: str, index: dict[str, int]
) -> sparse.csr_array:
    bags = _bags(authors, tokenizer)
    return _matrix(
        ({index[w]: n for w, n in bag.items() if w in index} for bag in bags), len(index)
    )


def _bags(authors: Iterable[Texts], tokenizer: str) -> Iterable[Counter[str]]:
    tokenize = get_tokenizer(tokenizer)
    return (Counter(chain.from_iterable(map(tokenize, texts))) for texts in authors)


def _matrix(rows: Iterable[dict[int, int]], width: int = 0) -> sparse.csr_array:
    pairs = [np.array([list(row), list(row.values())], dtype=np.int32) for row in rows]
    columns, counts = np.hstack(pairs)
    starts = np.cumsum([0, *(pair.shape[1] for pair in pairs)], dtype=np.int32)
    shape = (len(pairs), max(width, columns.max(initial=0) + 1))
    return sparse.csr_array((counts.astype(np.float32), columns, starts), shape=shape)
