"""A fitted method, turned to authors: priors for those with no text, and labels from scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pan_profiler.array_files import load_arrays
from pan_profiler.data import Author, Prediction, Texts, Trait
from pan_profiler.errors import UsageError
from pan_profiler.methods import method_class
from pan_profiler.methods.base import Context, Method, Scores
from pan_profiler.model.manifest import MANIFEST, Entry, damaged
from pan_profiler.settings import changed


@dataclass(frozen=True)
class Predictor:
    method: Method[Any]
    priors: Sequence[Sequence[float]]

    @classmethod
    def load(
        cls, folder: Path, entry: Entry, device: str = "auto", threads: int = 1
    ) -> "Predictor":
        embeddings = None
        if entry.embeddings:
            from pan_profiler.embeddings.vectors import Embeddings

            embeddings = Embeddings.from_arrays(load_arrays(folder / entry.embeddings))
        try:
            kind = method_class(entry.method)
            config = changed(kind.presets["default"], entry.config)
        except UsageError as error:
            raise damaged(folder / MANIFEST) from error
        context = Context(embeddings, device, threads, entry.seed)
        return cls(
            kind(config, entry.traits, load_arrays(folder / entry.weights), context), entry.priors
        )

    def scores(self, authors: Sequence[Texts]) -> Scores:
        scores = [np.tile(np.array(prior, dtype=float), (len(authors), 1)) for prior in self.priors]
        if present := [row for row, texts in enumerate(authors) if texts]:
            found = self.method.scores([authors[row] for row in present])
            for table, own, trait in zip(scores, found, self.method.traits, strict=True):
                table[present] = own.clip(*trait.range) if trait.range else own
        return scores

    def predict(self, authors: Sequence[Author]) -> list[Prediction]:
        predictions = [Prediction(author.id, author.lang, {}, {}) for author in authors]
        fill(predictions, self.method.traits, self.scores([author.texts for author in authors]))
        return predictions


def fill(predictions: Sequence[Prediction], traits: Sequence[Trait], scores: Scores) -> None:
    for trait, table in zip(traits, scores, strict=True):
        for prediction, row in zip(predictions, table.tolist(), strict=True):
            if trait.numeric:
                prediction.labels[trait.name] = row[0]
            else:
                prediction.labels[trait.name] = trait.classes[row.index(max(row))]
                prediction.probabilities[trait.name] = dict(zip(trait.classes, row, strict=True))
