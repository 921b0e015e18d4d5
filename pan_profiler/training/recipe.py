"""A method with its settings, and how it is fitted together with its embeddings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from pan_profiler.errors import UsageError
from pan_profiler.methods import DEFAULT_METHOD, method_class
from pan_profiler.methods.base import Context
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.predictor import Predictor
from pan_profiler.settings import changed, flatten
from pan_profiler.system import available_cores

if TYPE_CHECKING:
    from pan_profiler.embeddings.vectors import Embeddings


@dataclass(frozen=True)
class Recipe:
    method: str
    config: Any

    @property
    def embedding_key(self) -> tuple[str, Any] | None:
        """Recipes with the same key share embeddings. None if the method uses none."""
        config = self.config
        return (config.tokenizer, config.embeddings) if hasattr(config, "embeddings") else None


@dataclass(frozen=True)
class Resources:
    seed: int = 0
    jobs: int = field(default_factory=available_cores)
    device: str = "auto"
    embeddings: Path | None = None
    """Use this file, and train none."""
    cache: Path | None = None
    """Keep trained embeddings here, for any later run on the same text and settings."""


def make_recipes(
    methods: Sequence[str], preset: str = "default", settings: Mapping[str, object] | None = None
) -> list[Recipe]:
    """A preset or a setting applies to those of the methods that have it. One of them must."""
    settings = settings or {}
    presets = {name: method_class(name).presets for name in methods or [DEFAULT_METHOD]}
    if not any(preset in own for own in presets.values()):
        raise UsageError(
            f"There is no preset {preset!r} for {', '.join(presets)}. The preset paper is for "
            "--method dan and --method hura."
        )
    configs = {name: own.get(preset, own["default"]) for name, own in presets.items()}
    known = sorted({name for config in configs.values() for name in flatten(config)})
    for name in settings.keys() - known:
        near = [k for k in known if k.endswith(f".{name}")] or get_close_matches(name, known, 2)
        hint = (
            f"Did you mean {' or '.join(near)}?"
            if near
            else f"It has: {', '.join(known) or 'none'}."
        )
        raise UsageError(f"{' and '.join(configs)} has no setting {name!r}. {hint}")
    return [Recipe(name, changed(config, settings)) for name, config in configs.items()]


def require_usable(recipes: Sequence[Recipe], resources: Resources) -> None:
    """Refuse now what would otherwise fail after the embeddings, or be ignored."""
    if resources.embeddings and not any(recipe.embedding_key for recipe in recipes):
        raise UsageError("This method uses no embeddings. Give --method dan or --method hura.")
    if resources.device == "cuda":
        from pan_profiler.methods.torch_runtime import resolve_device

        resolve_device(resources.device)


def embeddings_for(recipe: Recipe, data: TrainingSet, resources: Resources) -> "Embeddings | None":
    if recipe.embedding_key is None:
        return None
    from pan_profiler.embeddings.files import read_embeddings
    from pan_profiler.embeddings.skipgram import train_embeddings

    tokenizer, config = recipe.embedding_key
    if resources.embeddings:
        embeddings = read_embeddings(resources.embeddings)
    else:
        store = resources.cache or data.scratch
        store.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=data.scratch) as scratch:
            embeddings = train_embeddings(
                data, tokenizer, config,
                seed=resources.seed, threads=resources.jobs, scratch=Path(scratch), store=store,
            )  # fmt: skip
    return embeddings.quantized() if config.quantize else embeddings


def fit(
    recipe: Recipe, data: TrainingSet, embeddings: "Embeddings | None", resources: Resources
) -> Predictor:
    context = Context(embeddings, resources.device, resources.jobs, resources.seed, resources.cache)
    method = method_class(recipe.method).fit(recipe.config, data, context)
    return Predictor(method, [data.prior(i).tolist() for i in range(len(data.traits))])
