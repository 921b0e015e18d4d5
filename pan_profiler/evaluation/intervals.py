"""95% intervals that have a closed form, and so hold for small groups and cost nothing in large."""

import math

import numpy as np

from pan_profiler._util.arrays import Array

Interval = tuple[float, float]

LEVEL = 0.95
_Z = 1.959964
"""The normal quantile of `LEVEL`, two-sided."""


def of_share(share: float, authors: float) -> Interval:
    """Wilson's interval. Unlike a bootstrap's, it has a width when the share is 0 or 1."""
    added = _Z**2 / authors
    centre = (share + added / 2) / (1 + added)
    half = _Z * math.sqrt(max(share * (1 - share) + added / 4, 0) / authors) / (1 + added)
    return min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)


def of_mean(values: Array) -> Interval | None:
    """Student's interval, or None for a single value."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    half = stdtrit(len(values) - 1, (1 + LEVEL) / 2) * values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean() - half), float(values.mean() + half)


def of_correlation(r: float, authors: int) -> Interval | None:
    """Fisher's interval, or None for too few authors."""
    if authors <= 3 or abs(r) >= 1:
        return None
    centre, half = np.arctanh(r), _Z / math.sqrt(authors - 3)
    return float(np.tanh(centre - half)), float(np.tanh(centre + half))
