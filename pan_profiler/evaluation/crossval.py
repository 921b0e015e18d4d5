"""Several systems on the same splits."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, product
from pathlib import Path

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.pan.editions import EditionKey, edition_of
from pan_profiler.evaluation.crossval_results import (
    HeldOutAuthors,
    Result,
    compare_with_best,
    each_repeat,
    summarise_runs,
)
from pan_profiler.evaluation.design import Design
from pan_profiler.evaluation.folds import FoldCache, read_predictions
from pan_profiler.evaluation.quality import Quality, qualities
from pan_profiler.model.manifest import TrainedCorpus
from pan_profiler.training.labelled import Labelled, Paths, open_labelled
from pan_profiler.training.recipe import Recipe, Resources, require_usable

_TEST = (
    "p is from a paired t-test, corrected for the training authors that folds share (Nadeau and "
    "Bengio, 2003). There is none where the gap to the best is the same in every fold."
)
_NO_TEST = (
    "One split gives no p, since its repeats score the same authors. Use --folds, or write the "
    "predictions with --scores and `compare` them."
)


@dataclass
class Experiment:
    """All results. These fields are the JSON of `crossval`."""

    design: Design
    seed: int
    results: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    edition: EditionKey | None = None


OutOfFold = dict[str, dict[str, HeldOutAuthors]]
"""By system and language: the first repeat's predictions, with the largest training share."""


@contextmanager
def opened(
    corpus: Paths,
    options: ReadOptions,
    cache: Path | None,
    truth: Paths | None = None,
    traits: Collection[str] = (),
) -> Iterator[Labelled]:
    """The labelled authors. Scratch files lie in the cache, which a cluster's workers share."""
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
    with scratch_folder(cache) as scratch:
        yield open_labelled(corpus, options, scratch, truth, traits)


def cross_validate(
    labelled: Labelled,
    systems: Mapping[str, Recipe],
    design: Design,
    resources: Resources,
    scheduler: str | None = None,
) -> Experiment:
    """Fit and score every system on every split of every language."""
    return cross_validate_in_detail(labelled, systems, design, resources, scheduler)[0]


def cross_validate_in_detail(
    labelled: Labelled,
    systems: Mapping[str, Recipe],
    design: Design,
    resources: Resources,
    scheduler: str | None = None,
) -> tuple[Experiment, OutOfFold]:
    """The same, with the predictions themselves."""
    require_usable(list(systems.values()), resources)
    experiment = Experiment(design, resources.seed, [], [], labelled.failures, labelled.edition)
    out_of_fold: OutOfFold = {name: {} for name in systems}
    for lang, data in labelled.sets.items():
        edition = edition_of(labelled.edition, data.traits)
        splits = {r: list(design.splits(data, r, resources.seed)) for r in design.ratios}
        folds = FoldCache(lang, data, design, resources, labelled.edition)
        folds.run(systems.values(), list(chain.from_iterable(splits.values())), scheduler)
        for ratio, (name, recipe) in product(splits, systems.items()):
            runs = [
                HeldOutAuthors(
                    data.traits,
                    data.targets[split.test],
                    read_predictions(folds.path(recipe, split), data, split.test, lang),
                    edition,
                )
                for split in splits[ratio]
            ]
            result = summarise_runs(lang, name, ratio, runs, design.repeats)
            first_repeat = next(each_repeat(runs, design.repeats))
            rows = np.concatenate([split.test for split in splits[ratio]])
            origins = data.corpus[rows[: len(first_repeat.predictions)]]
            result.corpora = _by_corpus(first_repeat, origins, labelled.corpora[lang])
            experiment.results.append(result)
            if ratio == max(splits):
                out_of_fold[name][lang] = first_repeat
    compare_with_best(experiment.results, design)
    experiment.notes += _notes(systems, design, resources)
    return experiment, out_of_fold


def _by_corpus(
    authors: HeldOutAuthors, origins: Array, corpora: Sequence[TrainedCorpus]
) -> dict[str, dict[str, Quality]]:
    """Pooled figures flatter a model that only tells the corpora apart, so each is scored too."""
    if len(corpora) < 2:
        return {}
    answers, names = authors.answers(), [corpus.name for corpus in corpora]
    titles = [f"{name} ({n})" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
    return {title: qualities(answers, origins == number) for number, title in enumerate(titles)}


def _notes(systems: Mapping[str, Recipe], design: Design, resources: Resources) -> Iterator[str]:
    if len(systems) > 1:
        yield _NO_TEST if design.test_share else _TEST
    if any(recipe.uses_embeddings for recipe in systems.values()):
        yield (
            f"The embeddings come from {resources.embeddings.name}."
            if resources.embeddings
            else "The embeddings were trained once, without labels, on the training part's text."
            if design.test_share
            else "The embeddings were trained once, without labels, on all the text, that of the "
            "held-out authors included."
        )
