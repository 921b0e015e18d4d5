"""The DAN paper's embedding baselines: an author's average vector, and logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts, Trait
from pan_profiler.embeddings.averaging import average
from pan_profiler.embeddings.config import DAN_PAPER_EMBEDDINGS, EmbeddingConfig
from pan_profiler.embeddings.encoding import encode
from pan_profiler.methods.baselines.tuned import Examples, TunedConfig, TunedMethod, logistic
from pan_profiler.methods.training_set import TrainingSet


@dataclass(frozen=True)
class AveragedConfig(TunedConfig):
    embeddings: EmbeddingConfig = field(default_factory=EmbeddingConfig)


class SubwordLogistic(TunedMethod[AveragedConfig]):
    presets = {
        "default": AveragedConfig(),
        "paper": AveragedConfig(embeddings=DAN_PAPER_EMBEDDINGS),
    }
    candidates = (0.1, 0.01, 1)

    def learn_features(self, data: TrainingSet) -> Any:
        averages = average(data.encoded(self.config.tokenizer, self.embeddings), data.rows)
        self.arrays |= {"centre": averages.mean(axis=0), "spread": averages.std(axis=0) + 1e-4}
        return (averages - self.arrays["centre"]) / self.arrays["spread"]

    def features(self, authors: Sequence[Texts]) -> Any:
        encoded = encode(authors, self.config.tokenizer, self.embeddings)
        return (average(encoded, range(len(authors))) - self.arrays["centre"]) / self.arrays[
            "spread"
        ]

    def estimate(self, examples: Examples, trait: Trait, candidate: float) -> dict[str, Array]:
        return logistic(examples, trait, candidate)


class SkipgramLogistic(SubwordLogistic):
    """The same without character n-grams, so an unknown word's vector is zero."""

    presets = {
        "default": AveragedConfig(embeddings=EmbeddingConfig(buckets=0)),
        "paper": AveragedConfig(embeddings=replace(DAN_PAPER_EMBEDDINGS, buckets=0)),
    }
