"""Predict an author's traits from their tweets, posts or search queries.

The names in `__all__` are the public API. Every submodule is private, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pan_profiler.version import VERSION

if TYPE_CHECKING:
    from pan_profiler.api import Model, evaluate, load, shares, train
    from pan_profiler.data import Prediction
    from pan_profiler.errors import ProfilerError
    from pan_profiler.experiments.estimator import ProfilerClassifier

__version__ = VERSION
__all__ = [
    "Model",
    "Prediction",
    "ProfilerClassifier",
    "ProfilerError",
    "evaluate",
    "load",
    "shares",
    "train",
]

_HOMES = {
    "Prediction": "data",
    "ProfilerClassifier": "experiments.estimator",
    "ProfilerError": "errors",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
