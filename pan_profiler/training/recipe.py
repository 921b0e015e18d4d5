"""A method with its settings, the means to fit it, and its embeddings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from pan_profiler._util.settings import changed, flatten
from pan_profiler._util.system import available_cores, check_device, require_packages
from pan_profiler.errors import UsageError
from pan_profiler.methods import DEFAULT_METHOD, members_of, method_class, usual_name
from pan_profiler.methods.training_set import TrainingSet

if TYPE_CHECKING:
    from pan_profiler.embeddings.vectors import Embeddings


EmbeddingKey = tuple[str, Any] | None
"""A tokenizer and the embeddings' config, or None for no embeddings."""


@dataclass(frozen=True)
class Recipe:
    """A method with its config, or a blend of such recipes."""

    method: str
    config: Any
    """None for a blend."""
    members: tuple["Recipe", ...] = ()
    balanced: bool = False
    """Every class counts the same, however rare."""
    calibrated: bool = True
    """False leaves the scores as the method gives them, as the papers do."""

    @property
    def singles(self) -> tuple["Recipe", ...]:
        """The recipes of single methods that it needs fitted."""
        return self.members or (self,)

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting of its methods, under its `--set` name."""
        return {k: v for single in self.singles for k, v in flatten(single.config).items()}

    @property
    def embedding_key(self) -> EmbeddingKey:
        """Single methods with the same key share embeddings."""
        config = self.config
        return (config.tokenizer, config.embeddings) if hasattr(config, "embeddings") else None

    @property
    def uses_embeddings(self) -> bool:
        """Whether any of its methods does."""
        return any(single.embedding_key for single in self.singles)


@dataclass(frozen=True)
class Resources:
    """What a fit may use, apart from its recipe and its data."""

    seed: int = 0
    jobs: int = field(default_factory=available_cores)
    device: str = "auto"
    embeddings: Path | None = None
    """Use this file, and train none."""
    cache: Path | None = None
    """Keep trained embeddings here, for any later run on the same text and settings."""


def make_recipes(
    methods: Sequence[str],
    preset: str = "default",
    settings: Mapping[str, object] | None = None,
    balanced: bool = False,
) -> list[Recipe]:
    """A preset or a setting applies to those of the methods that have it. One of them must."""
    settings = settings or {}
    asked = {usual_name(name): members_of(name) for name in methods or [DEFAULT_METHOD]}
    presets = {name: method_class(name).presets for names in asked.values() for name in names}
    if not any(preset in offered for offered in presets.values()):
        raise UsageError(
            f"There is no preset {preset!r} for {', '.join(presets)}. The preset paper is for "
            "--method dan and --method hura."
        )
    configs = {name: offered.get(preset, offered["default"]) for name, offered in presets.items()}
    known = sorted({name for config in configs.values() for name in flatten(config)})
    for name in settings.keys() - known:
        near = [k for k in known if k.endswith(f".{name}")] or get_close_matches(name, known, 2)
        hint = (
            f"Did you mean {' or '.join(near)}?"
            if near
            else f"It has: {', '.join(known) or 'none'}."
        )
        raise UsageError(f"{' and '.join(configs)} has no setting {name!r}. {hint}")
    singles = {
        name: Recipe(name, changed(config, settings), balanced=balanced)
        for name, config in configs.items()
    }
    return [
        singles.get(name) or Recipe(name, None, tuple(singles[m] for m in members), balanced)
        for name, members in asked.items()
    ]


def require_usable(recipes: Sequence[Recipe], resources: Resources) -> None:
    """Refuse now what would otherwise fail after the embeddings, or be ignored."""
    if resources.embeddings and not any(recipe.uses_embeddings for recipe in recipes):
        raise UsageError("This method uses no embeddings. Give --method dan or --method hura.")
    for single in (single for recipe in recipes for single in recipe.singles):
        require_packages(f"Training {single.method}", *method_class(single.method).trains_with)
    if check_device(resources.device).startswith("cuda"):
        require_packages("--device cuda", "torch")
        from pan_profiler.methods.torch_runtime import resolve_device

        resolve_device(resources.device)


def embeddings_for(recipe: Recipe, data: TrainingSet, resources: Resources) -> "Embeddings | None":
    """Read or train the embeddings of a single method, if it uses any."""
    if recipe.embedding_key is None:
        return None
    from pan_profiler.embeddings.files import read_embeddings
    from pan_profiler.embeddings.skipgram import train_embeddings

    tokenizer, config = recipe.embedding_key
    if resources.embeddings:
        embeddings = read_embeddings(resources.embeddings)
    else:
        store = resources.cache or data.scratch
        with TemporaryDirectory(dir=data.scratch) as scratch:
            embeddings = train_embeddings(
                data,
                tokenizer,
                config,
                seed=resources.seed,
                threads=resources.jobs,
                scratch=Path(scratch),
                store=store,
            )
    return embeddings.quantized() if config.quantize else embeddings
