"""Train methods on labelled corpora, into a model folder."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import inform
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.errors import UsageError
from pan_profiler.methods.base import Method
from pan_profiler.model import manifest
from pan_profiler.model.calibration import calibration_arrays
from pan_profiler.model.manifest import Entry, store_arrays
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.labelled import Labelled
from pan_profiler.training.recipe import Recipe, Resources


@dataclass(frozen=True)
class Changes:
    """What became of a folder's entries."""

    added: list[Entry]
    replaced: list[Entry]
    kept: list[Entry]


def check_destination(folder: Path, corpora: Sequence[Path]) -> None:
    """Refuse a folder that the model could not be saved in, before any corpus is read."""
    if folder.resolve() in map(Path.resolve, corpora):
        raise UsageError(f"{folder} is the corpus itself. Give -o another folder.")
    folder = folder.resolve()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UsageError(f"{nearest} is not a folder that can be written to. Give -o another.")
    manifest.existing_entries(folder)


def train(
    labelled: Labelled, folder: Path, recipes: Sequence[Recipe], resources: Resources
) -> Changes:
    """`folder` is not touched until every language and method has been fitted."""
    before = {entry.key for entry in manifest.existing_entries(folder)}
    with scratch_folder() as staging:
        entries: list[Entry] = []
        for lang, data in labelled.sets.items():
            fitter = Fitter(data, resources, labelled.edition)
            entries += stage(fitter, labelled, lang, recipes, staging)
        kept = manifest.commit(folder, staging, entries)
    replaced = [entry for entry in entries if entry.key in before]
    return Changes([entry for entry in entries if entry.key not in before], replaced, kept)


def stage(
    fitter: Fitter, labelled: Labelled, lang: str, recipes: Sequence[Recipe], staging: Path
) -> Iterable[Entry]:
    """An entry for each recipe and for each method of a blend, with its files in `staging`."""
    data, entries = fitter.data, dict[Recipe, Entry]()

    def store(arrays: Mapping[str, Array], kind: str) -> str:
        return store_arrays(arrays, staging, lang, kind)

    for recipe in _steps(recipes):
        inform(f"{lang}: training {recipe.method} on {len(data)} authors.")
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
            seed=fitter.resources.seed,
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


def _steps(recipes: Sequence[Recipe]) -> list[Recipe]:
    """Each recipe once, and a blend after its methods."""
    return list(dict.fromkeys(step for asked in recipes for step in (*asked.members, asked)))
