"""The tokenizers that a model can name. Each lowercases and drops URLs."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain

from pan_profiler.text.normalize import normalize, replace_urls

TOKENIZERS = ("tweet", "nltk")

_MOST_REMEMBERED_CHUNKS = 200_000
"""With the next, this bounds a memory of chunks at some tens of megabytes."""
_LONGEST_REMEMBERED_CHUNK = 64

# NLTK's patterns take quadratic time on long runs without a space.
_LONGEST_NLTK_CHUNK = 280


class Tokenizer:
    """Cleans a text, cuts it into chunks at whitespace, and splits each chunk into tokens.

    Most chunks recur, so the last step is worth remembering.
    """

    def __init__(
        self, clean: Callable[[str], str], split_chunk: Callable[[str], Iterable[str]]
    ) -> None:
        self.clean, self.split_chunk = clean, split_chunk
        self._tokens_of = _ChunkTokens(split_chunk).__getitem__

    def __call__(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._tokens_of, self.clean(text).split())))


class _ChunkTokens(dict[str, tuple[str, ...]]):
    """Each chunk's tokens, worked out when first asked for."""

    def __init__(self, split_chunk: Callable[[str], Iterable[str]]) -> None:
        self._split_chunk = split_chunk

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        tokens = tuple(self._split_chunk(chunk))
        if len(self) >= _MOST_REMEMBERED_CHUNKS:
            self.clear()
        if len(chunk) <= _LONGEST_REMEMBERED_CHUNK:
            self[chunk] = tokens
        return tokens


@cache
def get_tokenizer(name: str) -> Tokenizer:
    """The tokenizer for one of `TOKENIZERS`."""
    if name == "tweet":
        from pan_profiler.text import tweet_tokenizer

        return Tokenizer(tweet_tokenizer.clean, tweet_tokenizer.split_chunk)

    from nltk.tokenize import TweetTokenizer

    reference = TweetTokenizer()

    def spaced_by_nltk(text: str) -> str:
        pieces = (
            chunk[start : start + _LONGEST_NLTK_CHUNK]
            for chunk in replace_urls(normalize(text), " ").split()
            for start in range(0, len(chunk), _LONGEST_NLTK_CHUNK)
        )
        return " ".join(reference.tokenize(" ".join(pieces))).lower()

    # Its telephone numbers and ellipses can hold spaces. Those are cut, as fastText would cut them.
    return Tokenizer(spaced_by_nltk, str.split)
