"""Label weights as scikit-learn's estimators take them."""

from pan_profiler._util.arrays import Array


def sample_weight(weights: Array) -> Array | None:
    """None if all are one: a forest given any weights draws its samples in another way."""
    return None if (weights == 1).all() else weights
