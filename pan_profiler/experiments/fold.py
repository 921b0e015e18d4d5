"""Fit on one split and score its held-out authors. The scores go to a file, so a run can go on."""

import hashlib
import sys
import threading
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pan_profiler.array_files import load_arrays, save_arrays
from pan_profiler.data import Trait
from pan_profiler.errors import TrainingError
from pan_profiler.experiments.design import Split
from pan_profiler.methods.base import Scores
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.runs.loop import listed, predict_authors
from pan_profiler.training.recipe import Recipe, Resources, fit

if TYPE_CHECKING:
    from pan_profiler.embeddings.vectors import Embeddings


_shared = threading.local()


@dataclass(frozen=True)
class Fold:
    recipe: Recipe
    data: TrainingSet
    split: Split
    embeddings: Path | None
    resources: Resources
    result: Path


def run_fold(fold: Fold) -> None:
    data, embeddings = _reused(fold)
    training, test = data.subset(fold.split.training), data.subset(fold.split.test)
    training, present = _with_present_classes(training)
    predictor = fit(
        fold.recipe, training, embeddings, replace(fold.resources, seed=fold.split.seed)
    )
    parts = [batch.scores for batch in predict_authors(predictor, listed(test))]
    arrays = {}
    for number, (trait, columns) in enumerate(zip(data.traits, present, strict=True)):
        arrays[str(number)] = np.zeros((len(test), trait.width))
        arrays[str(number)][:, columns] = np.vstack([part[number] for part in parts])
    save_arrays(arrays, fold.result)


def read_result(path: Path) -> Scores:
    arrays = load_arrays(path)
    return [np.array(arrays[str(number)]) for number in range(len(arrays))]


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


def _reused(fold: Fold) -> tuple[TrainingSet, "Embeddings | None"]:
    """A worker's consecutive folds share the embeddings, and the corpus as encoded with them."""
    if fold.embeddings is None:
        return fold.data, None
    from pan_profiler.embeddings.vectors import Embeddings

    if getattr(_shared, "path", None) != fold.embeddings:
        _shared.path, _shared.data = fold.embeddings, replace(fold.data, encodings={})
        _shared.embeddings = Embeddings.from_arrays(load_arrays(fold.embeddings))
    return _shared.data, _shared.embeddings


def _with_present_classes(data: TrainingSet) -> tuple[TrainingSet, list[list[int]]]:
    """A small training part may lack a class, which the model then cannot predict."""
    traits, present, targets = [], [], data.targets.copy()
    for number, trait in enumerate(data.traits):
        known, labels = data.labelled(number)
        seen, indices = np.unique(labels, return_inverse=True)
        if len(seen) < (1 if trait.numeric else 2):
            raise TrainingError(
                f"A training part of {len(data)} authors has too few labels of {trait.name}. Give "
                "more authors or a higher --train-ratio, or pick other traits with --trait."
            )
        present.append([0] if trait.numeric else seen.tolist())
        if not trait.numeric:
            targets[known, number] = indices
            trait = Trait(trait.name, tuple(trait.classes[i] for i in seen))
        traits.append(trait)
    return replace(data, traits=tuple(traits), targets=targets), present
