"""Fit on one split and predict its held-out authors, into a file, so that a run can go on."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np

from pan_profiler.array_files import load_arrays, save_arrays
from pan_profiler.arrays import Array
from pan_profiler.corpus.editions import EditionKey
from pan_profiler.data import Flag, Prediction, Trait
from pan_profiler.errors import TrainingError
from pan_profiler.experiments.design import Split
from pan_profiler.methods.base import Scores
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.runs.loop import listed, predict_authors
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.recipe import EmbeddingKey, Recipe, Resources

if TYPE_CHECKING:
    from pan_profiler.embeddings.vectors import Embeddings

_FLAGS: Sequence[Flag] = get_args(Flag)
_AUTHORS_IN_MEMORY = 500
"""Held-out authors are read this many at a time, since a fold's text may be gigabytes."""

_shared = threading.local()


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
        save_arrays(_to_arrays(predictions, data.traits), path)


def read_result(path: Path) -> Scores:
    """The held-out authors' scores. A class that the training part lacked has none."""
    arrays = load_arrays(path)
    return [np.array(arrays[f"scores{number}"]) for number in range(arrays["labels"].shape[1])]


def read_predictions(path: Path, data: TrainingSet, rows: Array, lang: str) -> list[Prediction]:
    """The predictions of a fold that held out `rows` of `data`."""
    columns = {name: array.tolist() for name, array in load_arrays(path).items()}
    predictions = [
        Prediction(str(id_), lang, {}, {}, n_texts, _FLAGS[flag])
        for id_, n_texts, flag in zip(
            data.ids[rows], columns["n_texts"], columns["flags"], strict=True
        )
    ]
    for number, trait in enumerate(data.traits):
        for row, prediction in enumerate(predictions):
            label = columns["labels"][row][number]
            if trait.numeric:
                prediction.labels[trait.name] = label
                prediction.intervals[trait.name] = tuple(columns[f"intervals{number}"][row])
            else:
                prediction.labels[trait.name] = trait.classes[int(label)]
                prediction.probabilities[trait.name] = dict(
                    zip(trait.classes, columns[f"scores{number}"][row], strict=True)
                )
    return predictions


def _to_arrays(predictions: Sequence[Prediction], traits: Sequence[Trait]) -> dict[str, Array]:
    columns: dict[str, object] = {
        "n_texts": [prediction.n_texts for prediction in predictions],
        "flags": [_FLAGS.index(prediction.flag) for prediction in predictions],
    }
    labels = np.empty((len(predictions), len(traits)))
    for number, trait in enumerate(traits):
        values = [prediction.labels[trait.name] for prediction in predictions]
        if trait.numeric:
            labels[:, number] = values
            columns[f"scores{number}"] = labels[:, [number]]
            columns[f"intervals{number}"] = [p.intervals[trait.name] for p in predictions]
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
