"""Train methods on labelled corpora, into a model folder."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pan_profiler._util.arrays import Array
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import UsageError
from pan_profiler.methods.base import Method
from pan_profiler.model import manifest
from pan_profiler.model.calibration import calibration_arrays
from pan_profiler.model.manifest import Entry
from pan_profiler.model.weights import store_arrays
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.labelled import Labelled, Paths, as_paths, open_labelled
from pan_profiler.training.recipe import Recipe, Resources, require_usable

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingReport:
    """What became of a folder's entries, and why any authors were left out."""

    added: list[Entry]
    replaced: list[Entry]
    kept: list[Entry]
    failures: list[str]


def train(
    corpora: Paths,
    folder: Path,
    recipes: Sequence[Recipe],
    options: ReadOptions,
    resources: Resources,
    truth: Paths | None = None,
    traits: Collection[str] = (),
) -> TrainingReport:
    """`folder` is not touched until every language and method has been fitted."""
    require_usable(recipes, resources)
    _require_writable(folder, as_paths(corpora))
    before = {(entry.lang, entry.method) for entry in manifest.existing_entries(folder)}
    with scratch_folder() as scratch:
        labelled = open_labelled(corpora, options, scratch, truth, traits)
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


def _require_writable(folder: Path, corpora: Sequence[Path]) -> None:
    folder = folder.resolve()
    if folder in map(Path.resolve, corpora):
        raise UsageError(f"{folder} is the corpus itself. Give -o another folder.")
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UsageError(f"{nearest} is not a folder that can be written to. Give -o another.")


def _fit_language(
    labelled: Labelled, lang: str, recipes: Sequence[Recipe], resources: Resources, staging: Path
) -> Iterable[Entry]:
    """An entry for each recipe, and for each method of a blend."""
    data = labelled.sets[lang]
    fitter, entries = Fitter(data, resources, labelled.edition), dict[Recipe, Entry]()

    def store(arrays: Mapping[str, Array], kind: str) -> str:
        return store_arrays(arrays, staging, lang, kind)

    for recipe in dict.fromkeys(step for asked in recipes for step in (*asked.members, asked)):
        logger.info("%s: training %s on %d authors.", lang, recipe.method, len(data))
        predictor = fitter.fit(recipe)
        assert predictor.calibration
        assert predictor.vocabulary
        method, embeddings = predictor.members[0], fitter.embeddings_of(recipe)
        entries[recipe] = Entry(
            lang=lang,
            method=recipe.method,
            weights=store(method.arrays, recipe.method) if isinstance(method, Method) else None,
            embeddings=store(embeddings.arrays(), "embeddings") if embeddings else None,
            config={} if recipe.members else recipe.settings,
            traits=data.traits,
            priors=[list(prior) for prior in predictor.priors],
            edition=labelled.edition,
            trained_on=labelled.genre,
            authors=len(data),
            seed=resources.seed,
            calibration=store(
                calibration_arrays(predictor.calibration) | predictor.vocabulary.arrays(),
                "calibration",
            ),
            members=tuple(entries[member] for member in recipe.members),
            decisions=predictor.decisions,
            corpora=labelled.corpora[lang],
            balanced=recipe.balanced,
        )
    return entries.values()
