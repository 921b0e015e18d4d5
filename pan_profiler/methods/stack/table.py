"""The weight table, whose layout training and prediction share."""

import numpy as np

from pan_profiler.arrays import Array, Floats
from pan_profiler.data import Trait

NORM_FLOOR = 0.02
"""Added to a squared norm that is about 1 for a usual author, so a few words give a mild score."""


def columns_of(trait: Trait) -> int:
    """Two classes need only one column, the second's score."""
    return 1 if trait.width == 2 else trait.width


def per_class(outputs: Array, trait: Trait) -> Array:
    return np.concatenate([-outputs, outputs], axis=-1) if trait.width == 2 else outputs


def compand(matrix: Floats) -> tuple[Array, Floats]:
    """8 bits a value and a scale a column, on a cubic scale: most weights are tiny, a few huge."""
    roots = np.cbrt(matrix)
    scales = np.maximum(np.abs(roots).max(axis=0, initial=0) / 127, 1e-10)
    return np.rint(roots / scales).astype(np.int8), scales


def expand(codes: Array, scales: Floats) -> Floats:
    values = codes * scales
    values *= np.square(values)
    return np.asarray(values, dtype=np.float32)
