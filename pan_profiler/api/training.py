"""Train a model, and look into the cache that training and cross-validation keep."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from pan_profiler._util.cache import (
    KINDS,
    CacheEntry,
    default_folder,
    entries,
    open_cache,
    size_limit,
    trim,
)
from pan_profiler._util.messages import collecting_warnings, count, warn
from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import check_device, cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_files, as_names, as_path
from pan_profiler.api.model import Model
from pan_profiler.api.results import Result, command
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError
from pan_profiler.methods import DEFAULT_METHOD
from pan_profiler.reports.document import Block, Table
from pan_profiler.reports.model import entry_name
from pan_profiler.training import trainer
from pan_profiler.training.labelled import open_labelled
from pan_profiler.training.recipe import Resources, make_recipes, require_usable

if TYPE_CHECKING:
    pass


class TrainedModel(Model):
    """A `Model` as `train` returns it. `print` shows what became of its folder's entries.

    Attributes:
        warnings: All that was warned of while it was trained.
        failures: Why any labelled authors could not be read.
    """

    warnings: Sequence[str]
    failures: Sequence[str]
    _changes: trainer.Changes

    def __str__(self) -> str:
        return "\n".join(
            f"{verb.capitalize()} {entry_name(entry)} "
            f"({', '.join(trait.name for trait in entry.traits)}; {entry.authors:,} authors)"
            for verb, entries in vars(self._changes).items()
            for entry in entries
        )


def train(
    corpus: Input | Sequence[Input],
    output: Place,
    *,
    method: str | Sequence[str] = DEFAULT_METHOD,
    preset: str = "default",
    settings: Mapping[str, object] | None = None,
    truth: Input | Sequence[Input] | None = None,
    traits: Sequence[str] = (),
    embeddings: Place | None = None,
    seed: int = 0,
    jobs: int = 1,
    device: str = "auto",
    balanced: bool = False,
    cache: Place | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> TrainedModel:
    """Train methods into a model folder, as `pan-profiler train` does.

    Args:
        corpus: A labelled file, folder or data frame, or a list of them.
        output: The model folder. Its other languages and methods are kept.
        method: A method, or a blend such as `"stack+hura"`, or a list of them.
        preset: The settings to start from: `default`, or `paper`.
        settings: Changes to them, by the names of `--set`.
        truth: Labels kept outside the corpus: a file or data frame, or one for each corpus.
        traits: Only these, each as `NAME`, `NAME:class` or `NAME:number`. They may be columns of
            the corpus itself.
        embeddings: A file of word vectors, in place of training them.
        seed: The seed of all random choices.
        jobs: The cores to use, or -1 for all.
        device: Where networks run.
        balanced: Count every class the same, however rare.
        cache: A folder that keeps embeddings and an encoder's vectors for later runs.
        force: Replace a model even if it loses a trait, or another program's `model.json`.
        reading: The options for reading, such as `lang="en"`.

    Returns:
        The model, opened with the first `method`.

    Raises:
        ProfilerError: An input or a setting is wrong. The folder is then as it was.
    """
    methods, folder = as_names(method), Path(output)
    recipes = make_recipes(methods, preset, settings, balanced)
    resources = Resources(
        seed, cores_for(jobs), check_device(device), as_path(embeddings), as_path(cache)
    )
    require_usable(recipes, resources)
    with (
        collecting_warnings() as warnings,
        open_cache(resources.cache),
        scratch_folder() as scratch,
    ):
        corpora = as_files(corpus, scratch)
        truths = [] if truth is None else as_files(truth, scratch)
        trainer.check_destination(folder, corpora, force)
        labelled = open_labelled(corpora, ReadOptions(**reading), scratch, truths, as_names(traits))
        changes = trainer.train(labelled, folder, recipes, resources, force)
    model = TrainedModel(folder, recipes[0].method, device)
    model.warnings, model.failures, model._changes = warnings, labelled.failures, changes
    return model


class CacheContents(Result):
    """What a cache holds. Its frame has a row for each `kind` of entry: `files` and `bytes`.

    Attributes:
        path: Its folder.
        limit: The bytes that it may hold between runs.
    """

    def __init__(self, path: Path, removed: Sequence[CacheEntry] | None) -> None:
        self.path, self.limit = path, size_limit()
        held = entries(path)
        sizes = {kind: [entry.size for entry in held if entry.kind == kind] for kind in KINDS}
        rows = [{"kind": kind, "files": len(of), "bytes": sum(of)} for kind, of in sizes.items()]
        blocks: list[Block] = []
        if removed is not None:
            freed = sum(entry.size for entry in removed)
            blocks.append(f"Removed {count(len(removed), 'file')}, of {freed / 1e6:,.1f} MB.")
        cells = [(kind, f"{len(of):,}", f"{sum(of) / 1e6:,.1f}") for kind, of in sizes.items()]
        caption = f"{path} keeps up to {self.limit / 1e9:g} GB, and drops the oldest first."
        blocks.append(Table(caption, ("kind", "files", "MB"), cells))
        json = {
            "path": str(path),
            "limit": self.limit,
            "kinds": rows,
            "removed": len(removed or ()),
        }
        super().__init__(rows, json, blocks, title="Cache")


@command
def cache(folder: Place | None = None, *, clear: bool = False) -> CacheContents:
    """Describe or clear the cache of `crossval` and `train`, as `pan-profiler cache` does.

    It keeps 5 GB, or as many as the environment variable `PAN_PROFILER_CACHE_GB` says.

    Args:
        folder: One that was given as `--cache`. Without it, `~/.cache/pan-profiler`.
        clear: Remove all entries but those of a run in progress. Other files are left alone.

    Returns:
        What the cache then holds.

    Raises:
        ProfilerError: There is no such folder.
    """
    path = default_folder() if folder is None else Path(folder)
    if folder is not None and not path.is_dir():
        raise InputError(f"{path} is not a folder. Give one that was given as --cache.")
    contents = CacheContents(path, trim(path, 0) if clear else None)
    if clear and (left := entries(path)):
        warn(f"{count(len(left), 'file')} stayed: a run is using them, or they are not yours.")
    return contents
