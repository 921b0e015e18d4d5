"""A fitted method, turned to authors: priors for those with no text, and labels from scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pan_profiler.data import Author, Prediction, Texts
from pan_profiler.methods.base import Method, Scores


@dataclass(frozen=True)
class Predictor:
    method: Method[Any]
    priors: Sequence[Sequence[float]]

    def scores(self, authors: Sequence[Texts]) -> Scores:
        scores = [np.tile(np.array(prior, dtype=float), (len(authors), 1)) for prior in self.priors]
        if present := [row for row, texts in enumerate(authors) if texts]:
            found = self.method.scores([authors[row] for row in present])
            for table, own, trait in zip(scores, found, self.method.traits, strict=True):
                table[present] = own.clip(*trait.range) if trait.range else own
        return scores

    def predictions(self, authors: Sequence[Author], scores: Scores) -> list[Prediction]:
        """The labels and probabilities that these authors' `scores` stand for."""
        predictions = [Prediction(author.id, author.lang, {}, {}) for author in authors]
        for trait, table in zip(self.method.traits, scores, strict=True):
            for prediction, row in zip(predictions, table.tolist(), strict=True):
                if trait.numeric:
                    prediction.labels[trait.name] = row[0]
                else:
                    prediction.labels[trait.name] = trait.classes[row.index(max(row))]
                    prediction.probabilities[trait.name] = dict(
                        zip(trait.classes, row, strict=True)
                    )
        return predictions
