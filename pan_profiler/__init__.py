"""Predict an author's traits from their tweets, posts or search queries.

The names in `__all__` are the public API. Every submodule is private, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pan_profiler.version import VERSION

if TYPE_CHECKING:
    from pan_profiler.api.estimates import regress, shares
    from pan_profiler.api.evaluation import compare, crossval, evaluate, validate
    from pan_profiler.api.markers import markers
    from pan_profiler.api.model import Model, explain, info, load
    from pan_profiler.api.sample import sample
    from pan_profiler.api.training import cache, train
    from pan_profiler.data import Prediction
    from pan_profiler.errors import ProfilerError
    from pan_profiler.estimator import ProfilerClassifier

__version__ = VERSION
__all__ = [
    "Model",
    "Prediction",
    "ProfilerClassifier",
    "ProfilerError",
    "cache",
    "compare",
    "crossval",
    "evaluate",
    "explain",
    "info",
    "load",
    "markers",
    "regress",
    "sample",
    "shares",
    "train",
    "validate",
]

_HOMES = {
    "Model": "api.model",
    "Prediction": "data",
    "ProfilerClassifier": "estimator",
    "ProfilerError": "errors",
    "cache": "api.training",
    "compare": "api.evaluation",
    "crossval": "api.evaluation",
    "evaluate": "api.evaluation",
    "explain": "api.model",
    "info": "api.model",
    "load": "api.model",
    "markers": "api.markers",
    "regress": "api.estimates",
    "sample": "api.sample",
    "shares": "api.estimates",
    "train": "api.training",
    "validate": "api.evaluation",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
