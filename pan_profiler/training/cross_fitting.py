"""Predict a trait that no model has, from the very labels that will then correct the predictions.

All authors, labelled or not, are dealt into folds by a hash of their ids. Each fold is scored by a
`stack` that learnt from the labelled authors of the other folds. So nobody is scored by a fit that
saw their label, and a labelled author's score is made just as anyone else's is, whatever their
probability of being drawn. This is a form of cross-prediction (Zrnic and Candès, 2024).
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts, Trait
from pan_profiler.methods.base import Context
from pan_profiler.methods.stack.method import Stack
from pan_profiler.methods.stack.table import StackConfig
from pan_profiler.methods.training_set import TrainingSet

FEWEST_LABELS = 30
"""Fewer teach too little to narrow an interval."""

_FOLDS = 5
_CONFIG = StackConfig(habits=False, small_corpus=0)
"""These settings take half the time of the usual ones, and predict nearly as well."""
_FEWEST_IN_A_CLASS, _MOST_CLASSES = 5, 20
"""Only the commonest classes are learnt. The others still get their shares from the labels."""
_MOST_TEACHERS = 2_000
"""With more labels than this, the intervals are narrow anyway, and the fits would be slow."""
_BATCH = 200


def cross_fitted_scores(
    ids: Sequence[str],
    labels: "pd.Series",
    texts_of: Callable[[Iterable[str]], Iterator[Texts]],
    scratch: Path,
    threads: int = 1,
) -> pd.DataFrame | None:
    """A trait's columns of the score table, or None if there are too few labels to learn it.

    Args:
        ids: The authors, all of whom have text.
        labels: The trait's name, and in the same order each author's class or number, or NaN.
        texts_of: Reads some authors' texts.
        scratch: A folder for working files.
        threads: The cores to use.
    """
    hashes = np.array([zlib.crc32(id_.encode(errors="replace")) for id_ in ids])
    trait, targets = _trait_and_targets(labels)
    teachers = np.flatnonzero(~np.isnan(targets))
    teachers = np.sort(teachers[np.argsort(hashes[teachers] // _FOLDS)[:_MOST_TEACHERS]])
    if len(teachers) < FEWEST_LABELS or not np.ptp(targets[teachers]):
        return None
    texts = list(texts_of(ids[row] for row in teachers.tolist()))
    data = TrainingSet(texts, np.arange(len(texts)), (trait,), targets[teachers, None], scratch)

    folds = hashes % _FOLDS
    scores = np.full((len(ids), trait.width), np.nan)
    with progress.task(f"Learning {trait.name} from the labels", len(ids)) as advance:
        for fold in np.unique(folds):
            others = data.subset(np.flatnonzero(folds[teachers] != fold))
            if not others.has_every_class():
                continue
            fit = Stack.fit(_CONFIG, others, Context(threads=threads))
            rows = np.flatnonzero(folds == fold)
            for batch in np.array_split(rows, 1 + len(rows) // _BATCH):
                (scores[batch],) = fit.scores(list(texts_of(ids[row] for row in batch)))
                advance(len(batch))
            # A fit leans towards the mix of its own teachers, so it is centred on the others.
            scores[rows] += data.prior(0) - scores[rows].mean(axis=0)
    return _as_columns(trait, scores).set_axis(labels.index)


def _trait_and_targets(labels: "pd.Series") -> tuple[Trait, Array]:
    name = str(labels.name)
    if pd.api.types.is_float_dtype(labels):
        return Trait(name, range=(labels.min(), labels.max())), labels.to_numpy()
    sizes = labels.value_counts()
    classes = sorted(sizes.index[sizes >= _FEWEST_IN_A_CLASS][:_MOST_CLASSES])
    places = {label: place for place, label in enumerate(classes)}
    return Trait(name, tuple(classes)), labels.map(places).to_numpy(float)


def _as_columns(trait: Trait, scores: Array) -> pd.DataFrame:
    if trait.numeric:
        return pd.DataFrame({trait.name: scores[:, 0]})
    table = pd.DataFrame(scores, columns=trait.classes)
    decided = table.dropna().idxmax(axis=1)
    return table.add_prefix(f"{trait.name}:").assign(**{trait.name: decided})
