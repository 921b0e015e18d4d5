"""Any method as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from pan_profiler._util.arrays import Array
from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.corpus.base import given_author
from pan_profiler.data import Label, Texts, Trait
from pan_profiler.errors import TrainingError
from pan_profiler.methods import DEFAULT_METHOD
from pan_profiler.predict.loop import listed, predict_authors
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.labelled import make_training_set
from pan_profiler.training.near_duplicates import clusters_among
from pan_profiler.training.recipe import Resources, make_recipes, require_usable

_SEEDS = 2**31 - 1


class ProfilerClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts one trait. A sample is an author: a list of texts, or one string with a text a line.

    Args:
        method: A name that `--method` takes, such as `stack` or `stack+hura`.
        preset: The settings to start from: `default`, or `paper`.
        settings: Those of `--set`. A grid search can name one as `settings__ridge` or
            `settings__training.epochs`.
        embeddings: A file of word vectors, in place of training them.
        seed: As scikit-learn's `random_state`: a number, a `RandomState`, or None for NumPy's.
        jobs: As scikit-learn's `n_jobs`: None is one core, -1 is all, and -2 is all but one.
        device: Where networks run: `auto`, `cpu`, `cuda` or `cuda:N`.
        balanced: Count every class the same, however rare.

    Attributes:
        classes_: The classes seen by `fit`, in the order of `predict_proba`'s columns.

    Example:
        >>> authors = [["kickoff at three", "what a goal"], ["proof the dough"]] * 4
        >>> classifier = ProfilerClassifier().fit(authors, ["football", "baking"] * 4)
        >>> classifier.predict(["a late goal"]).tolist()
        ['football']
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        preset: str = "default",
        settings: Mapping[str, object] | None = None,
        embeddings: str | Path | None = None,
        seed: int | np.random.RandomState | None = 0,
        jobs: int | None = 1,
        device: str = "auto",
        balanced: bool = False,
    ) -> None:
        self.method = method
        self.preset = preset
        self.settings = settings
        self.embeddings = embeddings
        self.seed = seed
        self.jobs = jobs
        self.device = device
        self.balanced = balanced

    def set_params(self, **params: Any) -> Self:
        """Set parameters. `settings__NAME` changes one setting, and keeps the others."""
        prefix = "settings__"
        super().set_params(**{k: v for k, v in params.items() if not k.startswith(prefix)})
        if changes := {
            k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)
        }:
            self.settings = {**(self.settings or {}), **changes}
        return self

    def fit(self, X: Iterable[Texts | str], y: Any) -> Self:
        """Train on the authors `X`, whose classes are `y`.

        Raises:
            ProfilerError: A setting is wrong, or the authors cannot be trained on. The estimator
                is then not fitted, whatever it was before.
        """
        for name in {"classes_", "_predictor"} & vars(self).keys():
            delattr(self, name)
        authors, y = _authors(X), column_or_1d(y)
        check_consistent_length(authors, y)
        check_classification_targets(y)
        classes, indices = np.unique(y, return_inverse=True)
        rows = [row for row, texts in enumerate(authors) if texts]
        if len(set(indices[rows])) < len(classes):
            raise TrainingError("A class has no author with any text. Remove its samples.")
        # Names that sort as the classes do, whatever their type.
        labels: list[dict[str, Label]] = [{"y": f"{indices[row]:09}"} for row in rows]
        (recipe,) = make_recipes([self.method], self.preset, self.settings, self.balanced)
        resources = self._resources()
        require_usable([recipe], resources)
        with scratch_folder() as scratch:
            data = make_training_set(authors, rows, labels, [Trait("y")], scratch)
            data = replace(data, clusters=clusters_among(data))
            self._predictor = Fitter(data, resources).fit(recipe)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Iterable[Texts | str]) -> Array:
        """Each author's probability of each of `classes_`, as (authors, classes)."""
        check_is_fitted(self)
        batches = predict_authors(self._predictor, listed(_authors(X)))
        return np.vstack([np.empty((0, len(self.classes_))), *(b.scores[0] for b in batches)])

    def predict(self, X: Iterable[Texts | str]) -> Array:
        """Each author's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _resources(self) -> Resources:
        if isinstance(self.seed, Integral):
            seed = int(self.seed)
        else:
            seed = int(check_random_state(self.seed).randint(_SEEDS))
        file = Path(self.embeddings) if self.embeddings else None
        return Resources(seed, cores_for(self.jobs), self.device, file)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _authors(samples: Iterable[Texts | str]) -> list[Texts]:
    if isinstance(samples, str) or hasattr(samples, "columns"):
        raise TypeError("X must be a sequence of authors, such as one column of a data frame.")
    return [given_author(sample).texts for sample in samples]
