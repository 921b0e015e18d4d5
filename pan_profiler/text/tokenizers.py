"""The tokenizers that a model can name. Each lowercases and drops URLs."""

from collections.abc import Callable
from functools import cache

from pan_profiler.text.normalize import normalize, replace_urls

Tokenizer = Callable[[str], list[str]]

TOKENIZERS = ("tweet", "nltk")

# NLTK's patterns take quadratic time on long runs without a space.
_LONGEST_NLTK_CHUNK = 280


@cache
def get_tokenizer(name: str) -> Tokenizer:
    if name == "tweet":
        from pan_profiler.text.tweet_tokenizer import tokenize

        return tokenize

    from nltk.tokenize import TweetTokenizer

    reference = TweetTokenizer()

    def tokenize_with_nltk(text: str) -> list[str]:
        pieces = (
            chunk[start : start + _LONGEST_NLTK_CHUNK]
            for chunk in replace_urls(normalize(text), " ").split()
            for start in range(0, len(chunk), _LONGEST_NLTK_CHUNK)
        )
        # Its telephone numbers and ellipses can hold spaces, which fastText would split on.
        return " ".join(reference.tokenize(" ".join(pieces))).lower().split()

    return tokenize_with_nltk
