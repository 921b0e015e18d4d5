"""Split the authors, fit on each split and predict its held-out authors, here or in workers.

Each result is a file in the cache, named for all that it depends on, so a stopped run goes on.
"""

import hashlib
import os
import sys
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.metadata import distributions
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array, load_arrays, save_arrays
from pan_profiler._util.cache import is_cached, new_entry
from pan_profiler._util.messages import in_language, inform
from pan_profiler.data import Flag, Prediction, Trait
from pan_profiler.errors import TrainingError, UsageError
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.pan.editions import EditionKey
from pan_profiler.predict.executors import choose_executor
from pan_profiler.predict.loop import listed, predict_authors
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.recipe import (
    EmbeddingKey,
    Recipe,
    Resources,
    embeddings_for,
    make_recipes,
)

if TYPE_CHECKING:
    from pan_profiler.embeddings.vectors import Embeddings

FLAGS: Sequence[Flag] = get_args(Flag)
_AUTHORS_IN_MEMORY = 500
"""Held-out authors are read this many at a time, since a fold's text may be gigabytes."""
_SMALL_WORK = 2_000
"""Authors fitted, summed over folds, below which starting processes costs more than it saves."""

_shared = threading.local()


@dataclass(frozen=True)
class Split:
    """The rows that one run trains on and scores, and the seed of its fit."""

    training: Array
    test: Array
    seed: int


@dataclass(frozen=True)
class SplitDesign:
    """How an experiment splits the authors."""

    folds: int = 10
    repeats: int = 1
    ratios: Sequence[float] = (1.0,)
    """Shares of the training authors to use."""
    test_share: float | None = None
    """One fixed split in place of folds. Repeats then differ in their seed alone."""

    def __post_init__(self) -> None:
        for is_valid, rule in [
            (self.folds >= 2, "folds must be 2 or more"),
            (self.repeats >= 1, "repeats must be 1 or more"),
            (all(0 < r <= 1 for r in self.ratios), "train_ratio must be above 0, and 1 at most"),
            (self.test_share is None or 0 < self.test_share < 1, "split must lie between 0 and 1"),
        ]:
            if not is_valid:
                raise UsageError(f"{rule}.")

    def splits(self, data: TrainingSet, ratio: float, seed: int) -> Iterator[Split]:
        """The same for every method, so that their scores are paired."""
        for repeat_seed in range(seed, seed + self.repeats):
            for training, test in self.partitions(data, repeat_seed, seed):
                if ratio < 1:
                    training = training[data.subset(training).split(ratio, repeat_seed)[1]]
                yield Split(training, test, repeat_seed)

    def partitions(
        self, data: TrainingSet, repeat_seed: int, seed: int
    ) -> list[tuple[Array, Array]]:
        """The training and test rows of each run in one repeat."""
        if (people := len(np.unique(data.clusters))) == 1:
            raise UsageError(f"All {len(data):,} authors share their texts: none can be held out.")
        if self.test_share:
            return [data.split(self.test_share, seed)]
        folds = data.folds(min(self.folds, len(data)), repeat_seed)
        if len(np.unique(folds)) < self.folds:
            merged = f", or {people:,} with near-duplicates as one," if people < len(data) else ""
            raise UsageError(
                f"{len(data):,} authors{merged} are too few for {self.folds} folds. Lower --folds."
            )
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(self.folds)]


def systems(
    methods: Sequence[str],
    preset: str,
    settings: Mapping[str, object],
    sweeps: Mapping[str, Sequence[object]],
    balanced: bool = False,
) -> dict[str, Recipe]:
    """A named recipe for each method and each combination of the swept values that it has.

    A setting's values are a list, or one string with commas between them.
    """
    named = {}
    sweeps = {
        key: text.split(",") if isinstance(text, str) else text for key, text in sweeps.items()
    }
    for values in product(*sweeps.values()):
        swept = dict(zip(sweeps, values, strict=True))
        for recipe in make_recipes(methods, preset, {**settings, **swept}, balanced):
            changes = [f"{key}={value}" for key, value in swept.items() if key in recipe.settings]
            named[" ".join([recipe.method, *changes])] = recipe
    return named


@dataclass(frozen=True)
class Fold:
    """One split, and the recipes that are fitted on it together."""

    results: Mapping[Recipe, Path]
    data: TrainingSet
    split: Split
    embeddings: Mapping[EmbeddingKey, Path]
    resources: Resources
    edition: EditionKey | None


def run_fold(fold: Fold) -> None:
    """Write each recipe's predictions to its result file."""
    data, embeddings = _reused(fold)
    training = _with_present_classes(data.subset(fold.split.training))
    resources = replace(fold.resources, seed=fold.split.seed)
    fitter, test = Fitter(training, resources, fold.edition, embeddings), fold.split.test
    for recipe, path in fold.results.items():
        predictions = [
            prediction
            for rows in np.split(test, range(_AUTHORS_IN_MEMORY, len(test), _AUTHORS_IN_MEMORY))
            for batch in predict_authors(fitter.fit(recipe), listed(data.subset(rows)))
            for prediction in batch.predictions
        ]
        with new_entry(path) as temporary:
            save_arrays(_to_arrays(predictions, data.traits), temporary)


def _to_arrays(predictions: Sequence[Prediction], traits: Sequence[Trait]) -> dict[str, Array]:
    columns: dict[str, object] = {
        "n_texts": [prediction.n_texts for prediction in predictions],
        "flags": [FLAGS.index(prediction.flag) for prediction in predictions],
    }
    labels = np.empty((len(predictions), len(traits)))
    for number, trait in enumerate(traits):
        values = [prediction.labels[trait.name] for prediction in predictions]
        if trait.numeric:
            labels[:, number] = values
            columns[f"scores{number}"] = [p.intervals[trait.name] for p in predictions]
        else:
            labels[:, number] = [trait.classes.index(str(value)) for value in values]
            columns[f"scores{number}"] = [
                [p.probabilities[trait.name].get(name, 0.0) for name in trait.classes]
                for p in predictions
            ]
    return {"labels": labels} | {name: np.array(column) for name, column in columns.items()}


def _reused(fold: Fold) -> "tuple[TrainingSet, dict[EmbeddingKey, Embeddings]]":
    """A worker's consecutive folds share the embeddings, and the corpus as encoded with them."""
    if not fold.embeddings:
        return fold.data, {}
    from pan_profiler.embeddings.vectors import Embeddings

    if getattr(_shared, "paths", None) != fold.embeddings:
        _shared.paths, _shared.data = fold.embeddings, replace(fold.data, encodings={})
        _shared.embeddings = {
            key: Embeddings.from_arrays(load_arrays(path)) for key, path in fold.embeddings.items()
        }
    return _shared.data, _shared.embeddings


def _with_present_classes(data: TrainingSet) -> TrainingSet:
    """A small training part may lack a class, which the model then cannot predict."""
    traits, targets = [], data.targets.copy()
    for number, trait in enumerate(data.traits):
        known, labels = data.labelled(number)
        seen, indices = np.unique(labels, return_inverse=True)
        if len(seen) < (1 if trait.numeric else 2):
            raise TrainingError(
                f"A training part of {len(data)} authors has too few labels of {trait.name}. Give "
                "more authors or a higher --train-ratio, or pick other traits with --trait."
            )
        if not trait.numeric:
            targets[known, number] = indices
            trait = Trait(trait.name, tuple(trait.classes[i] for i in seen))
        traits.append(trait)
    return replace(data, traits=tuple(traits), targets=targets)


@dataclass(frozen=True)
class FoldCache:
    """One language's folds, each in a file that is named for all that it depends on."""

    lang: str
    data: TrainingSet
    design: SplitDesign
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
            if (results := {r: p for r in group if not is_cached(p := self.path(r, split))})
        ]
        total = len(recipes) * len(splits)
        if reused := total - sum(len(results) for results, _ in due):
            inform(in_language(self.lang, f"reusing {reused} of {total} runs from {self._folder}."))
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
        list(
            progress.track(
                executor.map(run_fold, folds()), in_language(self.lang, "fitting folds"), len(due)
            )
        )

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
        digest.update(data.clusters.tobytes())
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
