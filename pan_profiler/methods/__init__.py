"""The registry of methods. Each is named by an import string, so only the one in use is loaded."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pan_profiler.errors import UsageError

if TYPE_CHECKING:
    from pan_profiler.methods.base import Method

# In order of preference: without --method, `predict` takes the first that a model holds.
METHODS = {
    "stack": "stack.method:Stack",
    "hura": "neural.hura:Hura",
    "dan": "neural.dan:Dan",
    "encoder": "encoder.method:Encoder",
    "svm": "baselines:Svm",
    "lr": "baselines:Logistic",
    "lasso": "baselines:Lasso",
    "han": "neural.baselines:Han",
    "cnn": "neural.baselines:Cnn",
    "subword-lr": "baselines:SubwordLogistic",
    "skipgram-lr": "baselines:SkipgramLogistic",
    "fasttext": "neural.baselines:FastTextClassifier",
    "lstm": "neural.baselines:Lstm",
    "bow-forest": "baselines:Forest",
    "random": "baselines:Chance",
}
DEFAULT_METHOD = "stack"
EXPLAINING_METHODS = ("stack", "hura")
PRESETS = ("default", "paper")


def members_of(name: str) -> list[str]:
    """The one method that a name stands for, or those of a blend `A+B`, in the registry's order."""
    members = {member.strip().lower() for member in name.split("+")}
    if unknown := members - METHODS.keys():
        raise UsageError(
            f"There is no method {min(unknown)!r}. Choose from {', '.join(METHODS)}, or join "
            "several with +."
        )
    return [member for member in METHODS if member in members]


def usual_name(name: str) -> str:
    """One spelling for each method and blend: `HURA+stack` is `stack+hura`."""
    return "+".join(members_of(name))


def method_class(name: str) -> "type[Method[Any]]":
    """A single method's class, imported now."""
    module, attribute = METHODS[usual_name(name)].split(":")
    kind: type[Method[Any]] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return kind
