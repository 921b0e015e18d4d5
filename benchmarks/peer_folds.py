"""The tf-idf peers on our folds.

N-grams are counted once. Each fold then takes its vocabulary and its idf from its own training
authors, which gives the same features as a fresh `TfidfVectorizer`, many times sooner.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from pan_profiler import progress
from pan_profiler.experiments.design import Design
from pan_profiler.experiments.results import Result, summarise
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text.quantize import Array


def count(texts: Sequence[str], blocks: Sequence[dict[str, Any]]) -> list[Any]:
    return [CountVectorizer(min_df=2, **own).fit_transform(texts) for own in blocks]


def fold_features(counts: Sequence[Any], training: Array) -> Any:
    parts = []
    for block in counts:
        kept = block[:, np.flatnonzero(block[training].getnnz(axis=0) >= 2)]
        parts.append(TfidfTransformer(sublinear_tf=True).fit(kept[training]).transform(kept))
    return sparse.hstack(parts, format="csr")


def cross_validate_peer(
    name: str, blocks: Sequence[dict[str, Any]], lang: str, data: TrainingSet, design: Design
) -> Result:
    counts = count(["\n".join(texts) for texts in data], blocks)
    runs = []
    for split in progress.track(design.splits(data, 1, seed=0), name):
        features = fold_features(counts, split.training)
        scores = []
        for number, trait in enumerate(data.traits):
            known, labels = data.subset(split.training).labelled(number)
            estimator = Ridge() if trait.numeric else LinearSVC(random_state=0)
            guesses = estimator.fit(features[split.training[known]], labels).predict(
                features[split.test]
            )
            scores.append(guesses[:, None] if trait.numeric else np.eye(trait.width)[guesses])
        runs.append((data.targets[split.test], scores))
    result = summarise(lang, name, 1, data.traits, runs, design.repeats)
    result.calibration_error.clear()  # it gives no probabilities
    return result
