"""How embeddings are trained and stored."""

from dataclasses import dataclass

from pan_profiler._util.settings import setting


@dataclass(frozen=True)
class EmbeddingConfig:
    dim: int = setting(128, least=1)
    window: int = setting(10, least=1)
    negatives: int = setting(5, least=1)
    epochs: int = setting(6, least=1)
    learning_rate: float = 0.05
    buckets: int = 80_000
    """Hash buckets for character n-grams. With 0 there are no n-grams, which is word2vec."""
    min_n: int = setting(3, least=1)
    max_n: int = setting(6, least=1)
    min_count: int = setting(3, least=1)
    author_context: float = setting(0.5, most=1)
    """The share of texts whose words are shuffled among their author's."""
    min_authors: int = 5
    """A word that fewer authors use is not stored, and gets its vector from its n-grams."""
    quantize: bool = True

    def fasttext_arguments(self) -> dict[str, float]:
        return {
            "dim": self.dim,
            "ws": self.window,
            "neg": self.negatives,
            "epoch": self.epochs,
            "lr": self.learning_rate,
            "bucket": self.buckets,
            "minn": self.min_n if self.buckets else 0,
            "maxn": self.max_n if self.buckets else 0,
            "minCount": self.min_count,
        }


# Where a paper is silent, these take the default of the tool that it used.
DAN_PAPER_EMBEDDINGS = EmbeddingConfig(
    dim=300,
    window=10,
    negatives=20,
    epochs=15,
    buckets=2_000_000,
    min_count=5,
    author_context=0,
    min_authors=0,
    quantize=False,
)
HURA_PAPER_EMBEDDINGS = EmbeddingConfig(
    dim=200,
    window=5,
    negatives=5,
    epochs=5,
    learning_rate=0.025,
    buckets=0,
    min_count=5,
    author_context=0,
    min_authors=0,
    quantize=False,
)
