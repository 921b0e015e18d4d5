"""Train methods on labelled corpora, into a model folder."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import in_language, inform
from pan_profiler._util.outputs import check_folder
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.data import UNDETERMINED, Texts
from pan_profiler.errors import UsageError
from pan_profiler.methods.base import Method
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model import manifest
from pan_profiler.model.detector import bundled_detector
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import Entry, store_arrays
from pan_profiler.model.vocabulary import Vocabulary, word_hashes
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.labelled import Labelled
from pan_profiler.training.recipe import Recipe, Resources

_NO_PERSONS = {"bot", "organisation", "organization"}
_LANGUAGE_CHARACTERS = 4_000
_DETECTED_AUTHORS, _MOST_FLAGGED = 300, 1 / 3
"""If the detector flags more of a sample of the training authors, it does not suit their text."""


@dataclass(frozen=True)
class Changes:
    """What became of a folder's entries."""

    added: list[Entry]
    replaced: list[Entry]
    kept: list[Entry]


def check_destination(folder: Path, corpora: Sequence[Path], force: bool = False) -> None:
    """Refuse a folder that the model could not be saved in, before any corpus is read."""
    if folder.resolve() in map(Path.resolve, corpora):
        raise UsageError(f"{folder} is the corpus itself. Give -o another folder.")
    check_folder(folder)
    manifest.existing_entries(folder, force)


def train(
    labelled: Labelled,
    folder: Path,
    recipes: Sequence[Recipe],
    resources: Resources,
    force: bool = False,
) -> Changes:
    """`folder` is not touched until every language and method has been fitted.

    Without `force`, a training that would lose a trait is refused before any is.
    """
    before = {entry.key: entry for entry in manifest.existing_entries(folder, force)}
    for (lang, data), recipe in product(labelled.sets.items(), _steps(recipes)):
        if (old := before.get((lang, recipe.method))) and not force:
            manifest.check_replacement(old, data.traits, folder)
    with scratch_folder() as staging:
        entries: list[Entry] = []
        for lang, data in labelled.sets.items():
            fitter = Fitter(data, resources, labelled.edition)
            entries += stage(fitter, labelled, lang, recipes, staging)
        kept = manifest.commit(folder, staging, entries, force)
    replaced = [entry for entry in entries if entry.key in before]
    return Changes([entry for entry in entries if entry.key not in before], replaced, kept)


def stage(
    fitter: Fitter, labelled: Labelled, lang: str, recipes: Sequence[Recipe], staging: Path
) -> Iterable[Entry]:
    """An entry for each recipe and for each method of a blend, with its files in `staging`."""
    data, entries = fitter.data, dict[Recipe, Entry]()
    detector = choose_detector(data, lang) if labelled.genre == "posts" else None

    def store(arrays: Mapping[str, Array], kind: str) -> str:
        return store_arrays(arrays, staging, lang, kind)

    for recipe in _steps(recipes):
        inform(in_language(lang, f"training {recipe.method} on {len(data)} authors."))
        predictor = fitter.fit(recipe)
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
            calibration=store(predictor.arrays(), "calibration"),
            members=tuple(entries[member] for member in recipe.members),
            decisions=predictor.decisions,
            corpora=labelled.corpora[lang],
            balanced=recipe.balanced,
            retweets=lang in labelled.with_retweets,
            detector=detector,
        )
    return entries.values()


def choose_detector(data: TrainingSet, lang: str) -> str | None:
    """The language of the bundled detector that suits a model of these authors' posts, if any.

    A model that is itself about bots or organisations uses none, or `shares` would leave them out.
    """
    if any(name.lower() in _NO_PERSONS for trait in data.traits for name in trait.classes):
        return None
    rows = np.random.default_rng(0).permutation(len(data))[:_DETECTED_AUTHORS]
    authors = list(data.subset(rows))
    language = _language_of(authors) if lang == UNDETERMINED else lang.partition("-")[0]
    if not (detector := bundled_detector(language)):
        return None
    if detector.judge(authors).flags.mean() > _MOST_FLAGGED:
        inform(
            in_language(
                lang,
                "many of these authors write as bots do, so nobody who writes this language will "
                "be flagged as a bot.",
            )
        )
        return None
    return language


def _language_of(authors: Sequence[Texts]) -> str:
    """The default model's language that knows most of their words, unless it is foreign too."""
    model, pooled = ModelFolder.open(manifest.bundled_folder()), list(chain(*authors))
    vocabularies = {
        entry.lang: Vocabulary.from_arrays(model.arrays(entry.calibration))
        for entry in model.entries
        if entry.calibration
    }
    words = word_hashes(pooled, _LANGUAGE_CHARACTERS)
    lang = max(vocabularies, key=lambda lang: len(words & vocabularies[lang].hashes))
    return UNDETERMINED if vocabularies[lang].is_foreign(pooled) else lang


def _steps(recipes: Sequence[Recipe]) -> list[Recipe]:
    """Each recipe once, and a blend after its methods."""
    return list(dict.fromkeys(step for asked in recipes for step in (*asked.members, asked)))
