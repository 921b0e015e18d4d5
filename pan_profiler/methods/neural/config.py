"""The networks' settings."""

from dataclasses import dataclass, field, replace

from pan_profiler._util.settings import setting
from pan_profiler.embeddings.skipgram import EmbeddingConfig
from pan_profiler.text.tokenizers import TOKENIZERS


@dataclass(frozen=True)
class Schedule:
    """How a network is trained."""

    optimizer: str = setting("adamw", among=("adamw", "rmsprop"))
    learning_rate: float = 0.001
    weight_decay: float = 0.0
    one_cycle: bool = True
    """Warm the rate up, then lower it to zero. Otherwise it is constant."""
    epochs: int = setting(10, least=1)
    min_steps: int = 0
    """A small corpus gets more epochs, until it has had this many steps."""
    batch_size: int = setting(32, least=1)
    holdout: float = setting(0.0, most=0.5)
    """The share of authors held out, whose loss picks the epoch to keep."""
    patience: int = setting(3, least=1)
    mixed_precision: bool = False
    """Train in bfloat16 on a GPU that has it."""


@dataclass(frozen=True)
class ReadingConfig:
    """How much of an author a network reads."""

    words_per_text: int = setting(100, least=1)
    """A longer text is read as several."""
    words_per_author: int = setting(20_000, least=1)
    """The latest are kept."""
    text_dropout: float = setting(0.0, most=0.99)
    """The share of an author's texts left out of each training step."""
    word_dropout: float = setting(0.0, most=0.99)


@dataclass(frozen=True)
class NeuralConfig:
    """What every network has."""

    tokenizer: str = setting("tweet", among=TOKENIZERS)
    per_trait: bool = False
    """A network for each trait, as in both papers.

    Otherwise the traits share all but the last layer.
    """
    training: Schedule = field(default_factory=Schedule)


_SCHEDULE = Schedule(
    learning_rate=0.0015,
    weight_decay=0.05,
    epochs=4,
    min_steps=50,
    batch_size=16,
    mixed_precision=True,
)
_READING = ReadingConfig(text_dropout=0.5)
"""A step costs in proportion to the texts that it keeps. Keeping fewer loses on gender."""


@dataclass(frozen=True)
class SequenceConfig(NeuralConfig):
    """A network that reads words in order, on pretrained embeddings."""

    training: Schedule = _SCHEDULE
    embeddings: EmbeddingConfig = field(default_factory=EmbeddingConfig)
    reading: ReadingConfig = _READING
    standardize: bool = True
    fine_tune: bool = False
    """Let training change the word vectors, as the HURA paper does."""
    lexicon: bool = True
    """Add to each word's vector its weights in a ridge regression on the labels."""
    dropout: float = setting(0.0, most=0.99)


@dataclass(frozen=True)
class HuraConfig(SequenceConfig):
    """HURA's sizes, and a switch for each of its parts."""

    filters: int = setting(64, least=1)
    window: int = setting(3, least=1)
    attention_units: int = setting(32, least=1)
    vector_dropout: float = setting(0.0, most=0.99)
    """Dropout on the word vectors and the word CNN. `dropout` is that after the query CNN."""
    word_cnn: bool = True
    word_attention: bool = True
    query_cnn: bool = True
    query_attention: bool = True


_VALIDATED = replace(_SCHEDULE, learning_rate=0.003, epochs=5, min_steps=150, holdout=0.1)
_NOISY_READING = ReadingConfig(text_dropout=0.6, word_dropout=0.2)


@dataclass(frozen=True)
class BaselineConfig(SequenceConfig):
    """The CNN, the LSTM and the HAN."""

    training: Schedule = _VALIDATED
    reading: ReadingConfig = _NOISY_READING
    dropout: float = setting(0.2, most=0.99)
    fine_tune: bool = True
    lexicon: bool = False
    hidden: int = setting(64, least=2)
    """The filters of the CNN, or the state of an LSTM, both directions together."""
