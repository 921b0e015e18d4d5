"""The random baseline of the DAN paper."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pan_profiler.data import Texts
from pan_profiler.methods.base import Context, Method, Scores
from pan_profiler.methods.training_set import TrainingSet


@dataclass(frozen=True)
class ChanceConfig:
    """Chance has no settings."""


class Chance(Method[ChanceConfig]):
    """Each author's draw is seeded by their text, so it is the same in any batch."""

    presets = {"default": ChanceConfig()}
    calibrates = False

    @classmethod
    def fit(cls, config: ChanceConfig, data: TrainingSet, context: Context) -> Self:
        return cls(config, data.traits, {"seed": np.array([context.seed], np.int64)}, context)

    def scores(self, authors: Sequence[Texts]) -> Scores:
        digests = (zlib.crc32(ascii(list(texts)).encode()) for texts in authors)
        draws = [np.random.default_rng([self.arrays["seed"][0], digest]) for digest in digests]
        return [
            np.array(
                [
                    rng.uniform(*trait.range, 1)
                    if trait.range
                    else rng.dirichlet([1] * trait.width)
                    for rng in draws
                ]
            )
            for trait in self.traits
        ]
