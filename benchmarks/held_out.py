"""The real corpora, scored by models of the bundled recipes that saw none of their authors.

A corpus that a recipe learns from is scored out of fold, or by a model without its whole genre.
The five fits of the folds share one calibration, whose few parameters are fitted on their held-out
scores. All is kept under `held-out/` in the cache. Delete that when a recipe or training changes.
"""

import pickle
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache as remembered
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.system import write_whole
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Label, Texts, Trait
from pan_profiler.methods import method_class
from pan_profiler.methods.base import Context, HeldOut, Method
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import RawScores, characters_of
from pan_profiler.model.predictor import Predictor
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.labelled import make_training_set, open_labelled, weighted
from pan_profiler.training.recipe import Recipe, Resources, make_recipes
from recipes.people import write_tables

FOLDS = 5
_BATCH = 500


@dataclass(frozen=True)
class Corpus:
    """Where a corpus lies, and its labels. Those in `people/` are written by `recipes`."""

    path: str
    genre: str
    traits: Sequence[str] = ("gender", "age:number")
    lang: str = "en"


CORPORA = {
    "pan17": Corpus("pan17/en", "tweets", ("gender", "variety")),
    "pan15": Corpus("pan15/en", "tweets"),
    "pan19": Corpus("people/pan19-en.csv", "tweets", ("gender",)),
    "accounts": Corpus("people/accounts.csv", "tweets", ("gender",)),
    "reviews": Corpus("pan14/english-reviews", "reviews"),
    "blogs14": Corpus("pan14/english-blogs", "blogs"),
    "blogs": Corpus("blogs/posts.csv", "blogs", ("gender", "age:number", "industry")),
    "essays": Corpus("genres/essays.csv", "essays"),
    "cohorts": Corpus("people/moments.csv", "moments"),
    "moments": Corpus("genres/moments.csv", "moments"),
    "negotiations": Corpus("more-genres/negotiations.csv", "chats"),
    "shops": Corpus("more-genres/shops.csv", "shops"),
    "press": Corpus("more-genres/press.csv", "press"),
}
"""The English corpora. Staff write `press`, so it is scored and never trained on."""
_ALL_CORPORA = CORPORA | {
    "pan17-ar": Corpus("pan17/ar", "tweets", ("gender", "variety"), "ar"),
    "pan17-es": Corpus("pan17/es", "tweets", ("gender", "variety"), "es"),
    "pan15-es": Corpus("pan15/es", "tweets", lang="es"),
    "pan19-es": Corpus("people/pan19-es.csv", "tweets", ("gender",), "es"),
    "parliament": Corpus("more-genres/parliament.csv", "speeches", lang="es"),
}

UNSEEN = ("negotiations", "shops", "press")
"""The corpora that `general` is tried on without their genre. Each genre costs a training."""

_RECIPES: dict[str, tuple[list[str], list[str], dict[str, object]]] = {
    "default": (["pan17"], ["gender", "variety"], {}),
    "default-ar": (["pan17-ar"], ["gender", "variety"], {}),
    "default-es": (["pan17-es"], ["gender", "variety"], {}),
    "general-es": (
        ["pan17-es", "pan15-es", "pan19-es", "parliament"],
        ["gender", "age"],
        {"habits": False},
    ),
    # Variety would take most of the time, and only one corpus has it.
    "general": (
        [name for name in CORPORA if name not in ("moments", "press")],
        ["gender", "age"],
        {"kept_features": 600_000, "habits": False},
    ),
}
"""The corpora, traits and settings, as in the Makefile."""


@dataclass(frozen=True)
class People:
    """A corpus's authors. A missing class is "", and a missing number is NaN."""

    ids: Array
    texts: Sequence[Texts]
    labels: Mapping[str, Array]


@dataclass(frozen=True)
class Scored(People):
    """`predictor.calibrated(raw)` gives the scores that `predict` would."""

    predictor: Predictor
    raw: RawScores


def people(corpus: str, data: Path, cache: Path) -> People:
    """The authors of one of `CORPORA`."""
    return People(**_cached(cache, f"authors-{corpus}", lambda: _read(corpus, data, cache)))


def training_corpora(recipe: str, without: str | None = None) -> list[str]:
    """What a recipe learns from, with one genre left out or none."""
    return [name for name in _RECIPES[recipe][0] if _ALL_CORPORA[name].genre != without]


def scored(recipe: str, corpus: str, data: Path, cache: Path, unseen: bool = False) -> Scored:
    """A corpus out of fold, or with `unseen` by a model that lacks its genre, if there can be one.

    A row of `moments` is no person, and cannot be held out alone, so it is always unseen.
    """
    genre, authors = _ALL_CORPORA[corpus].genre, people(corpus, data, cache)
    is_removable = 0 < len(training_corpora(recipe, genre)) < len(training_corpora(recipe))
    without = genre if (unseen or corpus == "moments") and is_removable else None
    predictor, folds = trained(recipe, without, data, cache)
    if corpus in training_corpora(recipe, without):
        methods, owners = folds, folds_of(authors.ids)
    else:
        methods, owners = predictor.members, np.zeros(len(authors.ids))

    def score() -> dict[str, Any]:
        scorers = [Predictor([method], predictor.priors) for method in methods]
        return vars(raw_scores(scorers, owners, authors.texts))

    saved = _cached(cache, f"scores-{_label(recipe, without)}-{corpus}", score)
    assert predictor.out_of_distribution
    log_likelihoods = predictor.out_of_distribution.log_likelihoods(authors.texts)
    raw = RawScores(saved["members"], saved["characters"], log_likelihoods)
    return Scored(**vars(authors), predictor=predictor, raw=raw)


def raw_scores(scorers: Sequence[Predictor], owners: Array, texts: Sequence[Texts]) -> RawScores:
    """Each author's scores by the one of `scorers` that `owners` names."""
    order, parts = [], []
    for owner, scorer in enumerate(scorers):
        order.append(rows := np.flatnonzero(owners == owner))
        for batch in np.array_split(rows, len(rows) // _BATCH + 1):
            parts.append(scorer.raw_scores([texts[row] for row in batch]))
    return RawScores.joined(parts).take(np.concatenate(order).argsort())


@remembered
def trained(
    recipe: str, without: str | None, data: Path, cache: Path
) -> tuple[Predictor, Sequence[Method[Any] | Predictor]]:
    """A recipe's predictor, and its method as fitted without each fold."""
    label = _label(recipe, without)
    (stack,) = make_recipes(["stack"], settings=_RECIPES[recipe][2])

    def train() -> dict[str, Any]:
        with TemporaryDirectory() as scratch:
            everyone = _training_set(recipe, without, data, cache, Path(scratch))
            final, folds = _cached(cache, f"fits-{label}", lambda: _fit(stack, everyone))
            predictor = Fitter(everyone, Resources(jobs=1)).calibrate(
                stack,
                _method(stack, everyone.traits, final),
                [HeldOut(rows, _method(stack, everyone.traits, fit)) for rows, fit in folds],
            )
        traits = list(map(asdict, everyone.traits))
        return {"traits": traits, "priors": predictor.priors, "arrays": predictor.arrays()}

    saved = _cached(cache, f"calibration-{label}", train)
    final, folds = pickle.loads(_path(cache, f"fits-{label}").read_bytes())
    traits = [Trait(**fields) for fields in saved["traits"]]
    predictor = Predictor([_method(stack, traits, final)], saved["priors"])
    return predictor.with_arrays(saved["arrays"]), [_method(stack, traits, a) for _, a in folds]


class _FoldedById(TrainingSet):
    """An author is in the same fold whatever else is trained on."""

    def folds(self, count: int, seed: int) -> Array:
        return folds_of(self.ids)


def folds_of(ids: Array) -> Array:
    """The fold that each of these authors is held out in."""
    return np.array([zlib.crc32(id_.encode()) % FOLDS for id_ in ids])


def _training_set(
    recipe: str, without: str | None, data: Path, cache: Path, scratch: Path
) -> TrainingSet:
    parts = [people(name, data, cache) for name in training_corpora(recipe, without)]
    texts = [one for part in parts for one in part.texts]
    labels: list[dict[str, Label]] = [
        {name: value for name, value in zip(part.labels, row, strict=True) if _is_label(value)}
        for part in parts
        for row in zip(*(column.tolist() for column in part.labels.values()), strict=True)
    ]
    ages = [float(one["age"]) for one in labels if "age" in one]
    traits = [
        Trait(name, range=(min(ages), max(ages)) if name == "age" else None)
        for name in _RECIPES[recipe][1]
    ]
    everyone = replace(
        make_training_set(texts, range(len(texts)), labels, traits, scratch),
        corpus=np.repeat(np.arange(len(parts)), [len(part.ids) for part in parts]),
        ids=np.concatenate([part.ids for part in parts]),
    )
    everyone = weighted(everyone, [median(map(characters_of, part.texts)) for part in parts])
    return everyone if without else _FoldedById(**vars(everyone))


def _is_label(value: Label) -> bool:
    return bool(value) if isinstance(value, str) else not np.isnan(value)


def _fit(stack: Recipe, data: TrainingSet) -> tuple[object, object]:
    final, folds = method_class("stack").fit_with_folds(stack.config, data, Context())
    return final.arrays, [(fold.rows, fold.method.arrays) for fold in folds]


def _method(stack: Recipe, traits: Sequence[Trait], arrays: dict[str, Array]) -> Method[Any]:
    return method_class("stack")(stack.config, traits, arrays)


def _read(name: str, data: Path, cache: Path) -> dict[str, Any]:
    corpus = _ALL_CORPORA[name]
    if is_prepared := corpus.path.startswith("people/"):
        write_tables(data, cache / "people")
    with TemporaryDirectory() as scratch:
        path = (cache if is_prepared else data) / corpus.path
        labelled = open_labelled(
            path, ReadOptions(corpus.lang), Path(scratch), traits=corpus.traits
        )
        authors = labelled.sets[corpus.lang]
        texts = list(authors)
    labels = {
        trait.name: values
        if trait.numeric
        else np.array([*trait.classes, ""])[np.nan_to_num(values, nan=-1).astype(int)]
        for trait, values in zip(authors.traits, authors.targets.T, strict=True)
    }
    return {"ids": authors.ids, "texts": texts, "labels": labels}


def _label(recipe: str, without: str | None) -> str:
    return f"{recipe}-without-{without}" if without else recipe


def _path(cache: Path, name: str) -> Path:
    return cache / "held-out" / f"{name}.pickle"


def _cached(cache: Path, name: str, make: Callable[[], object]) -> Any:
    if not (path := _path(cache, name)).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, pickle.dumps(make()))
    return pickle.loads(path.read_bytes())
