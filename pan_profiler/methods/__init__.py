"""The registry of methods. Each is named by an import string, so only the one in use is loaded."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pan_profiler.errors import UsageError

if TYPE_CHECKING:
    from pan_profiler.methods.base import Method

# The most accurate first: `predict` takes the first that a model holds.
METHODS = {
    "stack": "stack:Stack",
    "hura": "hura:Hura",
    "dan": "dan:Dan",
    "svm": "unigrams:Svm",
    "lr": "unigrams:Logistic",
    "lasso": "unigrams:Lasso",
    "han": "sequence_baselines:Han",
    "cnn": "sequence_baselines:Cnn",
    "subword-lr": "averaged:SubwordLogistic",
    "skipgram-lr": "averaged:SkipgramLogistic",
    "fasttext": "fasttext_classifier:FastTextClassifier",
    "lstm": "sequence_baselines:Lstm",
    "bow-forest": "forest:Forest",
    "random": "chance:Chance",
}
DEFAULT_METHOD = "stack"
EXPLAINING_METHODS = ("stack", "hura")
PRESETS = ("default", "paper")


def method_class(name: str) -> "type[Method[Any]]":
    if name not in METHODS:
        raise UsageError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    module, attribute = METHODS[name].split(":")
    found: type[Method[Any]] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found
