"""Corrections of p-values for the number of tests that were made."""

import numpy as np
from numpy.typing import ArrayLike

from pan_profiler._util.arrays import Array


def holm(p: ArrayLike) -> Array:
    """Holm's p-values, which bound the chance of even one false finding."""
    order = np.argsort(p, kind="stable")
    scaled = np.asarray(p)[order] * np.arange(len(order), 0, -1)
    return np.asarray(np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)])


def benjamini_hochberg(p: ArrayLike) -> Array:
    """The q-values, which bound the expected share of false findings among all findings."""
    order = np.argsort(p, kind="stable")
    scaled = np.asarray(p)[order] * len(order) / np.arange(1, len(order) + 1)
    return np.asarray(np.minimum.accumulate(scaled[::-1])[::-1][np.argsort(order)])
