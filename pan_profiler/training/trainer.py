"""Train methods on a corpus, into a model folder."""

import logging
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import UsageError
from pan_profiler.model import manifest
from pan_profiler.model.manifest import Entry
from pan_profiler.model.weights import store_arrays
from pan_profiler.scratch import scratch_folder
from pan_profiler.settings import flatten
from pan_profiler.training.labelled import Labelled, open_labelled
from pan_profiler.training.recipe import Recipe, Resources, embeddings_for, fit, require_usable

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingReport:
    added: list[Entry]
    replaced: list[Entry]
    kept: list[Entry]
    failures: list[str]


def train(
    corpus: Path,
    folder: Path,
    recipes: Sequence[Recipe],
    options: ReadOptions,
    resources: Resources,
    truth: Path | None = None,
    traits: Collection[str] = (),
) -> TrainingReport:
    """`folder` is not touched until every language and method has been fitted."""
    require_usable(recipes, resources)
    _require_writable(folder, corpus)
    before = {(entry.lang, entry.method) for entry in manifest.existing_entries(folder)}
    with scratch_folder() as scratch:
        labelled = open_labelled(corpus, options, scratch, truth, traits)
        staging = scratch / "model"
        entries = [
            entry
            for lang in labelled.sets
            for entry in _fit_language(labelled, lang, recipes, resources, staging)
        ]
        kept = manifest.commit(folder, staging, entries)
    replaced = [entry for entry in entries if (entry.lang, entry.method) in before]
    return TrainingReport(
        [e for e in entries if e not in replaced], replaced, kept, labelled.failures
    )


def _require_writable(folder: Path, corpus: Path) -> None:
    folder = folder.resolve()
    if folder == corpus.resolve():
        raise UsageError(f"{folder} is the corpus itself. Give -o another folder.")
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UsageError(f"{nearest} is not a folder that can be written to. Give -o another.")


def _fit_language(
    labelled: Labelled, lang: str, recipes: Sequence[Recipe], resources: Resources, staging: Path
) -> Iterator[Entry]:
    data = labelled.sets[lang]
    in_order = sorted(recipes, key=lambda recipe: repr(recipe.embedding_key))
    for _, group in groupby(in_order, lambda recipe: recipe.embedding_key):
        sharing = list(group)
        logger.info(
            "%s: training %s on %d authors.",
            lang,
            " and ".join(r.method for r in sharing),
            len(data),
        )
        embeddings = embeddings_for(sharing[0], data, resources)
        shared = (
            store_arrays(embeddings.arrays(), staging, lang, "embeddings") if embeddings else None
        )
        for recipe in sharing:
            predictor = fit(recipe, data, embeddings, resources)
            yield Entry(
                lang=lang,
                method=recipe.method,
                weights=store_arrays(predictor.method.arrays, staging, lang, recipe.method),
                embeddings=shared,
                config=flatten(recipe.config),
                traits=data.traits,
                priors=[list(prior) for prior in predictor.priors],
                edition=labelled.edition,
                trained_on=labelled.corpus.genre,
                authors=len(data),
                seed=resources.seed,
            )
