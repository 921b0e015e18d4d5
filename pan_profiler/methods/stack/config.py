"""The settings of `stack`."""

from dataclasses import dataclass

from pan_profiler.settings import setting


@dataclass(frozen=True)
class StackConfig:
    ridge: float = setting(0.3, least=1e-4)
    """The penalty of every member."""
    min_authors: int = 0
    """How many authors must use an n-gram. With 0: from 2 to 10, by the size of the corpus."""
    max_features: int = setting(1_000_000, least=1)
    small_corpus: int = 500
    """Below this many authors, n-grams are always counted, the penalty is lighter, and the member
    that scales by the labels is left out."""
