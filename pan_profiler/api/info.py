"""Describe a model."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pan_profiler.api.arguments import Place
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.results import Result, command
from pan_profiler.model.choice import named_models
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import Entry, format_version, read_manifest
from pan_profiler.reports.document import Block
from pan_profiler.text.word_profiles import WordProfiles

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(repr=False)
class ModelInfo(Result):
    """What a model folder holds."""

    _folder: ModelFolder
    _format_version: int
    _with_settings: bool
    _other_models: Mapping[str, Path]

    def to_frame(self) -> "DataFrame":
        """Return a row for each language, method and trait."""
        from pandas import DataFrame

        return DataFrame(
            {
                "lang": entry.lang,
                "method": entry.method,
                "trait": trait.name,
                "classes": trait.classes,
                "range": trait.range,
                "authors": entry.authors,
                "corpora": [c.name for c in entry.corpora if trait.name in c.traits],
            }
            for entry in self._folder.entries
            for trait in entry.traits
        )

    def to_json(self) -> dict[str, Any]:
        """Return the folder's `path`, its `format_version` and its manifest's `entries`."""
        return {
            "path": str(self._folder.path),
            "format_version": self._format_version,
            "entries": [asdict(entry) for entry in self._folder.entries],
        }

    def _summary(self) -> Iterator[Block]:
        folder = self._folder
        size = self._size(*(name for entry in folder.entries for name in entry.files))
        yield f"{folder.path}\nFormat version {self._format_version}, {size}"
        for entry in folder.entries:
            yield "\n  ".join(self._entry_lines(entry))
        if self._other_models:
            others = (_one_line(name, path) for name, path in self._other_models.items())
            yield "\n  ".join(["Bundled models:", "the default, described above", *others])

    def _entry_lines(self, entry: Entry) -> Iterator[str]:
        source = f"PAN {entry.edition}" if entry.edition else entry.trained_on
        size = self._size(entry.weights) if entry.weights else "a blend"
        if entry.embeddings:
            size += f" and {self._size(entry.embeddings)} of embeddings"
        yield (
            f"{entry.lang} {entry.method}: {entry.authors:,} authors ({source}), seed "
            f"{entry.seed}, {size}"
        )
        for trait in entry.traits:
            values = (
                "{:g} to {:g}".format(*trait.range) if trait.range else ", ".join(trait.classes)
            )
            yield f"{trait.name}: {values}"
        for corpus in entry.corpora:
            labels = ", ".join(corpus.traits)
            yield f"trained on {corpus.name} ({corpus.authors:,} authors; {labels})"
        if entry.balanced:
            yield "balanced: every class counts the same"
        if entry.retweets:
            yield "learnt from retweets, so it reads a table's reposts too"
        if entry.detector:
            yield f"flags bots and organisations, with the bundled detector for {entry.detector}"
        if not entry.calibration:
            yield "not calibrated by length: train it again for intervals and every flag"
        elif not WordProfiles.from_arrays(self._folder.arrays(entry.calibration)):
            yield "takes every author for familiar: train it again to allow for other genres"
        for single in (entry.members or [entry]) if self._with_settings else ():
            for name, value in single.config.items():
                yield f"--set {name}={str(value).lower() if isinstance(value, bool) else value}"

    def _size(self, *names: str) -> str:
        arrays = (array for name in set(names) for array in self._folder.arrays(name).values())
        return f"{sum(array.nbytes for array in arrays) / 1e6:.1f} MB"


@command
def info(model: Model | Place | None = None, *, settings: bool = False) -> ModelInfo:
    """Describe a model, as `pan-profiler info` does, and check all its files.

    Args:
        model: A model, its folder, or `"general"`. Without it, the default bundled model is
            described, and the others are listed.
        settings: Also print each method's settings.

    Raises:
        ProfilerError: The folder is no model, is damaged, or was saved by a newer release.
    """
    folder = chosen_model(model).folder
    for entry in folder.entries:
        folder.check(entry)
    others = named_models() if model is None else {}
    return ModelInfo(folder, format_version(folder.path), settings, others)


def _one_line(name: str, path: Path) -> str:
    entries = read_manifest(path)
    languages = ", ".join(dict.fromkeys(entry.lang for entry in entries))
    traits = ", ".join(dict.fromkeys(trait.name for entry in entries for trait in entry.traits))
    return f"-m {name}: {traits} in {languages}. See `pan-profiler info {name}`."
