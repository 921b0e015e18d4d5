"""The settings of `stack`."""

from dataclasses import dataclass

from pan_profiler._util.settings import setting


@dataclass(frozen=True)
class StackConfig:
    """These steer training alone. All that prediction needs is among a model's arrays."""

    ridge: float = setting(0.3, least=1e-4)
    """The penalty of every member."""
    min_authors: int = 0
    """How many authors must use an n-gram. With 0: from 2 to 10, by the size of the corpus."""
    max_features: int = setting(1_000_000, least=1)
    """How many n-grams are trained on, the most widely used first. It bounds memory."""
    small_corpus: int = 500
    """Below this many authors, the penalty is lighter, and the member that scales by the labels
    is left out."""
    kept_features: int = setting(250_000, least=1)
    """How many n-grams the model keeps, those that move its scores most."""
    passes: int = 0
    """The solver's passes over the features. With 0: from 12 to 20, by the size of the corpus."""
