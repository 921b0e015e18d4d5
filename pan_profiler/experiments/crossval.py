"""Several systems on the same splits. Embeddings and finished folds are kept in a cache."""

import hashlib
import logging
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pan_profiler import progress
from pan_profiler.array_files import save_arrays
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.experiments.design import Design, Split
from pan_profiler.experiments.fold import Fold, code_digest, read_result, run_fold
from pan_profiler.experiments.results import Result, compare_with_best, summarise
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.runs.executors import choose_executor
from pan_profiler.training.labelled import Labelled, open_labelled
from pan_profiler.training.recipe import Recipe, Resources, embeddings_for, require_usable

logger = logging.getLogger(__name__)

_SMALL_WORK = 2_000
"""Authors fitted, summed over folds, below which starting processes costs more than it saves."""

_TEST = (
    "p is from a paired t-test, corrected for the training authors that folds share (Nadeau and "
    "Bengio, 2003). There is none where the gap to the best is the same in every fold."
)
_NO_TEST = (
    "One split gives no p, since its repeats score the same authors. Use --folds, or write the "
    "predictions and `compare` them."
)


@dataclass
class Experiment:
    design: Design
    seed: int
    results: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@contextmanager
def opened(
    corpus: Path,
    options: ReadOptions,
    cache: Path | None,
    truth: Path | None = None,
    traits: Collection[str] = (),
) -> Iterator[Labelled]:
    """Scratch files lie in the cache, which a cluster's workers must share."""
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="scratch-", dir=cache) as scratch:
        yield open_labelled(corpus, options, Path(scratch).resolve(), truth, traits)


def cross_validate(
    labelled: Labelled,
    systems: Mapping[str, Recipe],
    design: Design,
    resources: Resources,
    scheduler: str | None = None,
) -> Experiment:
    require_usable(list(systems.values()), resources)
    experiment = Experiment(design, resources.seed, failures=labelled.failures)
    for lang, data in labelled.sets.items():
        experiment.results += _run_language(lang, data, systems, design, resources, scheduler)
    compare_with_best(experiment.results, design)
    if len(systems) > 1:
        experiment.notes.append(_NO_TEST if design.test_share else _TEST)
    if any(recipe.embedding_key for recipe in systems.values()):
        experiment.notes.append(
            f"The embeddings come from {resources.embeddings.name}."
            if resources.embeddings
            else "The embeddings were trained once, without labels, on the training part's text."
            if design.test_share
            else "The embeddings were trained once, without labels, on all the text, that of the "
            "held-out authors included."
        )
    return experiment


def _run_language(
    lang: str,
    data: TrainingSet,
    systems: Mapping[str, Recipe],
    design: Design,
    resources: Resources,
    scheduler: str | None,
) -> Iterator[Result]:
    splits = {ratio: list(design.splits(data, ratio, resources.seed)) for ratio in design.ratios}
    identity = repr(
        (
            code_digest(),
            _digest(data),
            _stamp(resources.embeddings),
            resources.seed,
            resources.device,
            design.test_share,
        )
    )
    store = (resources.cache or data.scratch).resolve()

    def result_path(recipe: Recipe, split: Split) -> Path:
        digest = hashlib.sha256(repr((identity, recipe, split.seed, len(split.test))).encode())
        digest.update(np.concatenate([split.test, split.training]).tobytes())
        return store / f"fold-{digest.hexdigest()[:24]}.safetensors"

    every = list(product(systems.values(), (split for own in splits.values() for split in own)))
    due = [(recipe, split) for recipe, split in every if not result_path(recipe, split).exists()]
    if len(due) < len(every):
        logger.info(
            "%s: reusing %d of %d runs from %s.", lang, len(every) - len(due), len(every), store
        )

    unlabelled = data
    if design.test_share:
        unlabelled = data.subset(data.split(design.test_share, resources.seed)[0])
    embeddings: dict[object, Path | None] = {None: None}
    for recipe, _ in due:
        if recipe.embedding_key not in embeddings and (
            own := embeddings_for(recipe, unlabelled, resources)
        ):
            embeddings[recipe.embedding_key] = path = (
                data.scratch / f"{os.urandom(8).hex()}.safetensors"
            )
            save_arrays(own.arrays(), path)
            del own

    small = sum(len(split.training) for _, split in due) < _SMALL_WORK
    processes = 1 if small else min(resources.jobs, len(due))
    single = replace(resources, jobs=1)  # so that no score depends on --jobs
    folds = (
        Fold(r, data, s, embeddings[r.embedding_key], single, result_path(r, s)) for r, s in due
    )
    if due:
        list(
            progress.track(
                choose_executor(processes, scheduler).map(run_fold, folds),
                f"Runs in {lang}",
                len(due),
            )
        )

    for (ratio, own_splits), (name, recipe) in product(splits.items(), systems.items()):
        runs = [(data.targets[s.test], read_result(result_path(recipe, s))) for s in own_splits]
        yield summarise(lang, name, ratio, data.traits, runs, design.repeats)


def _digest(data: TrainingSet) -> str:
    digest = hashlib.sha256(repr(data.traits).encode() + data.targets.tobytes())
    for texts in data:
        digest.update(("\0".join(texts) + "\1").encode(errors="replace"))
    return digest.hexdigest()


def _stamp(path: Path | None) -> object:
    if path is None or not path.exists():
        return None
    return path.resolve(), path.stat().st_size, path.stat().st_mtime_ns
