"""The tf-idf peers on our folds.

Two shortcuts give the peer's own predictions many times sooner. N-grams are counted once, and each
fold takes its vocabulary and idf from its own training authors. And since a linear SVM or ridge
regression sees only inner products, it is given short vectors that have the same ones.
"""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from pan_profiler._util.arrays import Array, load_arrays, save_arrays
from pan_profiler.evaluation.crossval import SystemScores, label_table, summarise
from pan_profiler.evaluation.folds import Split, SplitDesign
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.methods.base import Scores
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.pan.evaluator import Evaluator
from pan_profiler.training.labelled import Labelled

_COMMON = 0.03  # of the authors; above it, a dense product is the quicker
_JITTER = 1e-5  # two authors may have the same text


def count(texts: Sequence[str], blocks: Sequence[dict[str, Any]]) -> list[Any]:
    return [
        CountVectorizer(min_df=2, dtype=np.float32, **block).fit_transform(texts)
        for block in blocks
    ]


def fold_features(counts: Sequence[Any], training: Array) -> Any:
    parts = []
    for block in counts:
        kept = block[:, np.flatnonzero(block[training].getnnz(axis=0) >= 2)]
        parts.append(TfidfTransformer(sublinear_tf=True).fit(kept[training]).transform(kept))
    return sparse.hstack(parts, format="csr")


def rotated(features: Any) -> Array:
    """(authors, authors): vectors with the inner products of `features`."""
    columns = features.astype(np.float32).tocsc()
    is_common = np.diff(columns.indptr) > _COMMON * features.shape[0]
    common, rare = columns[:, is_common].toarray(), columns[:, ~is_common]
    products = (rare @ rare.T).toarray().astype(np.float64) + common @ common.T
    return np.linalg.cholesky(products + _JITTER * np.eye(len(products)))


def cross_validate_peer(
    name: str,
    blocks: Sequence[dict[str, Any]],
    labelled: Labelled,
    lang: str,
    design: SplitDesign,
    cache: Path,
) -> SystemScores:
    """The peer's result. Its scores for each fold are kept in `cache`."""
    data = labelled.sets[lang]
    splits, predictions = list(design.splits(data, 1, seed=0)), []
    for _, scores in peer_scores(blocks, data, design, cache):
        best = [
            table[:, 0] if trait.numeric else table.argmax(axis=1)
            for trait, table in zip(data.traits, scores, strict=True)
        ]
        predictions.append(np.transpose(best))
    held_out = data.subset(np.concatenate([split.test for split in splits]))
    result = SystemScores(lang, name, 1, {})
    outcomes = Outcomes(
        data.traits,
        label_table(data.traits, held_out.targets),
        label_table(data.traits, np.vstack(predictions)),
        Evaluator.of(labelled.edition, data.traits),
        held_out.clusters.tolist(),
    )
    summarise(result, outcomes, splits, design.repeats)
    return result


def peer_scores(
    blocks: Sequence[dict[str, Any]], data: TrainingSet, design: SplitDesign, cache: Path
) -> Iterator[tuple[Array, Scores]]:
    """Each fold's true labels, and the peer's scores."""
    texts, counts = ["\n".join(author) for author in data], None
    identity = repr((blocks, texts, data.targets.tolist(), sklearn.__version__)).encode()
    for split in design.splits(data, 1, seed=0):
        digest = hashlib.sha256(identity + split.test.tobytes()).hexdigest()[:24]
        if not (path := cache / f"peer-{digest}.safetensors").exists():
            counts = counts or count(texts, blocks)
            save_arrays(dict(_fit_and_score(counts, data, split)), path)
        arrays = load_arrays(path)
        yield data.targets[split.test], [arrays[trait.name] for trait in data.traits]


def _fit_and_score(
    counts: Sequence[Any], data: TrainingSet, split: Split
) -> Iterator[tuple[str, Array]]:
    features = rotated(fold_features(counts, split.training))
    for number, trait in enumerate(data.traits):
        known, labels = data.subset(split.training).labelled(number)
        estimator = Ridge() if trait.numeric else LinearSVC(random_state=0)
        estimator.fit(features[split.training[known]], labels)
        guesses = estimator.predict(features[split.test])
        yield trait.name, guesses[:, None] if trait.numeric else np.eye(trait.width)[guesses]
