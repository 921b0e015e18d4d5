"""Any method as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from pan_profiler.arrays import Array
from pan_profiler.corpus.authors import given_author
from pan_profiler.data import Label, Texts, Trait
from pan_profiler.errors import TrainingError
from pan_profiler.methods import DEFAULT_METHOD
from pan_profiler.training.labelled import make_training_set
from pan_profiler.training.recipe import (
    Resources,
    embeddings_for,
    fit,
    make_recipes,
    require_usable,
)

_AUTHORS_AT_ONCE = 128


class ProfilerClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts one trait. A sample is an author: a list of texts, or one string with a text a line.

    `settings` are those of `--set`. A grid search can name one as `settings__ridge` or
    `settings__training.epochs`.
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        preset: str = "default",
        settings: Mapping[str, object] | None = None,
        embeddings: str | Path | None = None,
        seed: int = 0,
        jobs: int = 1,
        device: str = "auto",
    ) -> None:
        self.method = method
        self.preset = preset
        self.settings = settings
        self.embeddings = embeddings
        self.seed = seed
        self.jobs = jobs
        self.device = device

    def set_params(self, **params: Any) -> Self:
        prefix = "settings__"
        super().set_params(**{k: v for k, v in params.items() if not k.startswith(prefix)})
        if own := {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}:
            self.settings = {**(self.settings or {}), **own}
        return self

    def fit(self, X: Iterable[Texts | str], y: Any) -> Self:
        authors, y = _authors(X), column_or_1d(y)
        check_consistent_length(authors, y)
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        rows = [row for row, texts in enumerate(authors) if texts]
        if len(set(indices[rows])) < len(self.classes_):
            raise TrainingError("A class has no author with any text. Remove its samples.")
        # Names that sort as the classes do, whatever their type.
        labels: list[dict[str, Label]] = [{"y": f"{indices[row]:09}"} for row in rows]
        (recipe,) = make_recipes([self.method], self.preset, self.settings)
        file = Path(self.embeddings) if self.embeddings else None
        resources = Resources(self.seed, self.jobs, self.device, file)
        require_usable([recipe], resources)
        with TemporaryDirectory(prefix="pan-profiler-", ignore_cleanup_errors=True) as scratch:
            data = make_training_set(authors, rows, labels, [Trait("y")], Path(scratch))
            self._predictor = fit(recipe, data, embeddings_for(recipe, data, resources), resources)
        return self

    def predict_proba(self, X: Iterable[Texts | str]) -> Array:
        check_is_fitted(self)
        authors = _authors(X)
        starts = range(0, max(len(authors), 1), _AUTHORS_AT_ONCE)
        return np.vstack(
            [self._predictor.scores(authors[s : s + _AUTHORS_AT_ONCE])[0] for s in starts]
        )

    def predict(self, X: Iterable[Texts | str]) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _authors(samples: Iterable[Texts | str]) -> list[Texts]:
    if isinstance(samples, str) or hasattr(samples, "columns"):
        raise TypeError("X must be a sequence of authors, such as one column of a data frame.")
    return [given_author(sample).texts for sample in samples]
