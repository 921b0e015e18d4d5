"""Run the folds that no earlier run has left in the cache."""

import hashlib
import logging
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.metadata import distributions
from pathlib import Path

import numpy as np

from pan_profiler import progress
from pan_profiler.array_files import save_arrays
from pan_profiler.corpus.editions import EditionKey
from pan_profiler.experiments.design import Design, Split
from pan_profiler.experiments.fold import Fold, run_fold
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.runs.executors import choose_executor
from pan_profiler.training.recipe import EmbeddingKey, Recipe, Resources, embeddings_for

logger = logging.getLogger(__name__)

_SMALL_WORK = 2_000
"""Authors fitted, summed over folds, below which starting processes costs more than it saves."""


@dataclass(frozen=True)
class FoldCache:
    """One language's folds, each in a file that is named for all that it depends on."""

    lang: str
    data: TrainingSet
    design: Design
    resources: Resources
    edition: EditionKey | None = None

    def path(self, recipe: Recipe, split: Split) -> Path:
        """Where a recipe's result on a split is, once `run` has made it."""
        digest = hashlib.sha256(
            repr((self._identity, recipe, split.seed, len(split.test))).encode()
        )
        digest.update(np.concatenate([split.test, split.training]).tobytes())
        return self._folder / f"fold-{digest.hexdigest()[:24]}.safetensors"

    def run(
        self, recipes: Collection[Recipe], splits: Sequence[Split], scheduler: str | None = None
    ) -> None:
        """Make the result of every recipe on every split, unless it is there."""
        due = [
            (results, split)
            for group in _sharing_fits(recipes)
            for split in splits
            if (results := {r: p for r in group if not (p := self.path(r, split)).exists()})
        ]
        total = len(recipes) * len(splits)
        if reused := total - sum(len(results) for results, _ in due):
            logger.info(
                "%s: reusing %d of %d runs from %s.", self.lang, reused, total, self._folder
            )
        if not due:
            return
        embeddings = self._save_embeddings([recipe for results, _ in due for recipe in results])
        one_thread = replace(self.resources, jobs=1)  # so that no score depends on --jobs

        def folds() -> Iterator[Fold]:
            for results, split in due:
                keys = (single.embedding_key for recipe in results for single in recipe.singles)
                needed = {key: embeddings[key] for key in keys if key in embeddings}
                yield Fold(results, self.data, split, needed, one_thread, self.edition)

        is_small = sum(len(split.training) for _, split in due) < _SMALL_WORK
        executor = choose_executor(1 if is_small else min(self.resources.jobs, len(due)), scheduler)
        list(progress.track(executor.map(run_fold, folds()), f"Runs in {self.lang}", len(due)))

    @property
    def _folder(self) -> Path:
        return (self.resources.cache or self.data.scratch).resolve()

    @cached_property
    def _identity(self) -> str:
        data, resources = self.data, self.resources
        embeddings = _stamp(resources.embeddings)
        settings = (embeddings, resources.seed, resources.device, self.design.test_share)
        digest = hashlib.sha256(repr((code_digest(), data.traits, self.edition, settings)).encode())
        digest.update(data.targets.tobytes() + data.weights.tobytes() + data.corpus.tobytes())
        for texts in data:
            digest.update(("\0".join(texts) + "\1").encode(errors="replace"))
        return digest.hexdigest()

    def _save_embeddings(self, recipes: Sequence[Recipe]) -> dict[EmbeddingKey, Path]:
        """They use no labels, so are trained once: on all the text, or a fixed split's part."""
        data, paths = self.data, {}
        if self.design.test_share:
            data = data.subset(data.split(self.design.test_share, self.resources.seed)[0])
        for key, single in {s.embedding_key: s for r in recipes for s in r.singles}.items():
            if embeddings := embeddings_for(single, data, self.resources):
                paths[key] = data.scratch / f"{os.urandom(8).hex()}.safetensors"
                save_arrays(embeddings.arrays(), paths[key])
        return paths


@cache
def code_digest() -> str:
    """Part of a result's name, so that no score outlives the code or libraries that made it."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(sys.version.encode())
    for path in sorted(package.rglob("*.py")):
        digest.update(path.relative_to(package).as_posix().encode() + b"\0" + path.read_bytes())
    installed = sorted({f"{library.name} {library.version}" for library in distributions()})
    digest.update(repr(installed).encode())
    return digest.hexdigest()


def _sharing_fits(recipes: Collection[Recipe]) -> list[list[Recipe]]:
    """Blends are run together with their methods, which are then fitted once. Others run alone."""
    blended = {member for recipe in recipes for member in recipe.members}
    together = [recipe for recipe in recipes if recipe.members or recipe in blended]
    return [together, *([recipe] for recipe in recipes if recipe not in together)]


def _stamp(path: Path | None) -> object:
    if path is None or not path.exists():
        return None
    return path.resolve(), path.stat().st_size, path.stat().st_mtime_ns
