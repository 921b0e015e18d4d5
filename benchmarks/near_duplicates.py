"""What finding near-duplicates costs, and what it does to cross-validated accuracy."""

import random
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import report
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Texts, Trait
from pan_profiler.evaluation.crossval import cross_validate, opened
from pan_profiler.evaluation.folds import SplitDesign, systems
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.labelled import Labelled
from pan_profiler.training.near_duplicates import (
    clusters_among,
    count_near_duplicates,
    find_clusters,
    fingerprint,
)
from pan_profiler.training.recipe import Resources, make_recipes

_CORPORA = {"pan17/en": (), "blogs/posts.csv": ("gender", "age:number")}
_PEOPLE = 400


def cost(data: Path) -> None:
    """CPU seconds, beside fitting `stack`, and on ten times the bloggers."""
    rows = []
    for name, traits in _CORPORA.items():
        with opened(data / name, ReadOptions("en"), None, None, traits) as labelled:
            authors, start = labelled.sets["en"], time.process_time()
            Fitter(authors, Resources(jobs=1)).fit(make_recipes(["stack"])[0])
            fitting, texts = time.process_time() - start, list(authors)
        seconds, found = _timed(replace(authors, source=texts, rows=np.arange(len(texts))))
        rows.append(
            [name, f"{len(texts):,}", f"{found:,}", f"{seconds:.1f}", f"{seconds / fitting:.3f}"]
        )
    many = _recombined(texts, authors.targets.tolist(), times=10)
    copies = authors.subset(np.tile(np.arange(len(texts)), 10))
    seconds, found = _timed(replace(copies, source=many, rows=np.arange(len(many))))
    rows.append(["10 x blogs, recombined", f"{len(many):,}", f"{found:,}", f"{seconds:.1f}", "-"])
    header = ["Corpus", "Authors", "Near-duplicates", "Seconds", "Times fitting stack"]
    report.table("Finding near-duplicates", header, rows)


def accuracy(data: Path, resources: Resources) -> None:
    """`stack` in five folds, with near-duplicates together, and taken for strangers."""
    rows = []
    with opened(data / "pan17", ReadOptions(), resources.cache) as labelled:
        corpora = {f"pan17/{lang}": (lang, part) for lang, part in labelled.sets.items()}
        corpora["pan17/en, merged with itself"] = "en", _merged(labelled.sets["en"])
        for name, (lang, part) in corpora.items():
            if not (found := count_near_duplicates(part.clusters)):
                rows.append([name, 0, "-", "the same folds", "-"])
                continue
            together, apart = (
                _accuracies(replace(labelled, sets={lang: one}), resources)
                for one in (part, replace(part, clusters=np.arange(len(part))))
            )
            rows += [[name, found, trait, together[trait], apart[trait]] for trait in together]
    report.table(
        "Accuracy", ["Corpus", "Near-duplicates", "Trait", "Together", "As strangers"], rows
    )


def _timed(authors: TrainingSet) -> tuple[float, int]:
    start = time.process_time()
    clusters = clusters_among(authors)
    return time.process_time() - start, count_near_duplicates(clusters)


def _recombined(authors: list[Texts], labels: list[list[float]], times: int) -> list[Texts]:
    """Each further copy of an author draws from the posts of all who have the same labels.

    A post then has about `times` holders, which is the most that are all compared.
    """
    rng, posts = random.Random(0), defaultdict[str, list[str]](list)
    for texts, label in zip(authors, labels, strict=True):
        posts[repr(label)] += texts
    return authors + [
        rng.sample(posts[repr(label)], len(texts))
        for _ in range(times - 1)
        for texts, label in zip(authors, labels, strict=True)
    ]


def _merged(data: TrainingSet) -> TrainingSet:
    """Two downloads of some people, with 60 of their 100 tweets in both, and a coin for a label."""
    source = [
        texts[start : start + 80] for texts in data.subset(np.arange(_PEOPLE)) for start in (0, 20)
    ]
    coins = np.random.default_rng(0).integers(2, size=(_PEOPLE, 1)).repeat(2, axis=0).astype(float)
    traits, clusters = (
        (Trait("coin", ("heads", "tails")),),
        find_clusters([*map(fingerprint, source)]),
    )
    return TrainingSet(
        source, np.arange(len(source)), traits, coins, data.scratch, clusters=clusters
    )


def _accuracies(labelled: Labelled, resources: Resources) -> dict[str, str]:
    stack = systems(["stack"], "default", {}, {})
    (result,) = cross_validate(labelled, stack, SplitDesign(5), resources).results
    return {name: f"{result.measures[name].mean:.4f}" for name in result.confusion}
