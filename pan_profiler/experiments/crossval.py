"""Several systems on the same splits. Embeddings and finished folds are kept in a cache."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, product
from pathlib import Path
from tempfile import TemporaryDirectory

from pan_profiler.corpus.editions import EditionKey
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.experiments.design import Design
from pan_profiler.experiments.fold import read_result
from pan_profiler.experiments.fold_cache import FoldCache
from pan_profiler.experiments.results import Result, compare_with_best, summarise
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.training.labelled import Labelled, Paths, open_labelled
from pan_profiler.training.recipe import Recipe, Resources, require_usable

logger = logging.getLogger(__name__)

_TEST = (
    "p is from a paired t-test, corrected for the training authors that folds share (Nadeau and "
    "Bengio, 2003). There is none where the gap to the best is the same in every fold."
)
_NO_TEST = (
    "One split gives no p, since its repeats score the same authors. Use --folds, or write the "
    "predictions and `compare` them."
)


@dataclass
class Experiment:
    design: Design
    seed: int
    results: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@contextmanager
def opened(
    corpus: Paths,
    options: ReadOptions,
    cache: Path | None,
    truth: Paths | None = None,
    traits: Collection[str] = (),
) -> Iterator[Labelled]:
    """Scratch files lie in the cache, which a cluster's workers must share."""
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="scratch-", dir=cache) as scratch:
        yield open_labelled(corpus, options, Path(scratch).resolve(), truth, traits)


def cross_validate(
    labelled: Labelled,
    systems: Mapping[str, Recipe],
    design: Design,
    resources: Resources,
    scheduler: str | None = None,
) -> Experiment:
    require_usable(list(systems.values()), resources)
    experiment = Experiment(design, resources.seed, failures=labelled.failures)
    for lang, data in labelled.sets.items():
        experiment.results += _run_language(
            lang, data, systems, design, resources, scheduler, labelled.edition
        )
    compare_with_best(experiment.results, design)
    if len(systems) > 1:
        experiment.notes.append(_NO_TEST if design.test_share else _TEST)
    if any(recipe.uses_embeddings for recipe in systems.values()):
        experiment.notes.append(
            f"The embeddings come from {resources.embeddings.name}."
            if resources.embeddings
            else "The embeddings were trained once, without labels, on the training part's text."
            if design.test_share
            else "The embeddings were trained once, without labels, on all the text, that of the "
            "held-out authors included."
        )
    return experiment


def _run_language(
    lang: str,
    data: TrainingSet,
    systems: Mapping[str, Recipe],
    design: Design,
    resources: Resources,
    scheduler: str | None,
    edition: EditionKey | None,
) -> Iterator[Result]:
    splits = {ratio: list(design.splits(data, ratio, resources.seed)) for ratio in design.ratios}
    folds = FoldCache(lang, data, design, resources, edition)
    folds.run(systems.values(), list(chain.from_iterable(splits.values())), scheduler)
    for (ratio, ratio_splits), (name, recipe) in product(splits.items(), systems.items()):
        runs = [(data.targets[s.test], read_result(folds.path(recipe, s))) for s in ratio_splits]
        yield summarise(lang, name, ratio, data.traits, runs, design.repeats)
