"""The recipe of the bundled `general` model, out of fold: the tables of its model card."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks import report
from benchmarks.lengths import cut
from pan_profiler._util.arrays import Array
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Prediction
from pan_profiler.evaluation.crossval import opened
from pan_profiler.evaluation.design import Design, Split
from pan_profiler.evaluation.folds import code_digest
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.predict.executors import choose_executor
from pan_profiler.predict.loop import listed, predict_authors
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.recipe import Resources, make_recipes

BLOGS = "Blogs, 2004"
CORPORA = {
    "Tweets, 2017": "pan17/en",
    "Tweets, 2015": "pan15/en",
    "Hotel reviews": "pan14/english-reviews",
    "Blogs, 2014": "pan14/english-blogs",
    BLOGS: "blogs/posts.csv",
}
TRAITS = ("gender", "variety", "age:number")
SETTINGS = {"kept_features": 600_000}
"""As in the Makefile. Three traits in several genres need more n-grams than the default."""

_ALL = 10_000
_LENGTHS = (1, 3, 10, 30, _ALL)
_AGE_BANDS = ((13, 17), (18, 24), (25, 34), (35, 49), (50, 99))
_COLUMNS = [
    "Authors", "Gender", "Variety", "Age MAE", "Age r", "Mean error", "Interval holds", "Width"
]  # fmt: skip


@dataclass(frozen=True)
class _Scored:
    """Every author's out-of-fold prediction, from one number of texts."""

    data: TrainingSet
    predictions: Sequence[Prediction]

    def truth(self, name: str) -> Array:
        names = [trait.name for trait in self.data.traits]
        absent = np.full(len(self.data), np.nan)
        return self.data.targets[:, names.index(name)] if name in names else absent

    def figures(self, chosen: Array) -> list[str]:
        cells = [f"{chosen.sum():,}", *(self._accuracy(n, chosen) for n in ("gender", "variety"))]
        if len(rows := np.flatnonzero(chosen & ~np.isnan(self.truth("age")))) < 2:
            return [*cells, *"     "]
        true = self.truth("age")[rows]
        ages = np.array([self.predictions[row].labels["age"] for row in rows.tolist()])
        low, high = np.transpose([self.predictions[row].intervals["age"] for row in rows.tolist()])
        return [
            *cells,
            f"{np.abs(ages - true).mean():.2f}",
            f"{np.corrcoef(ages, true)[0, 1]:.3f}" if true.std() else " ",
            f"{(ages - true).mean():+.1f}",
            f"{((low <= true) & (true <= high)).mean():.3f}",
            f"{(high - low).mean():.1f}",
        ]

    def _accuracy(self, name: str, chosen: Array) -> str:
        true = self.truth(name)
        if not len(rows := np.flatnonzero(chosen & ~np.isnan(true)).tolist()):
            return " "
        classes = next(trait.classes for trait in self.data.traits if trait.name == name)
        hits = [self.predictions[row].labels[name] == classes[int(true[row])] for row in rows]
        return f"{np.mean(hits):.3f}"


def run(data: Path, cache: Path, jobs: int, genres: Sequence[str] = tuple(CORPORA)) -> None:
    """With one genre, the tables are those of a model that is trained on it alone."""
    paths = [data / CORPORA[genre] for genre in genres]
    traits = [trait for trait in TRAITS if trait != "variety" or "Tweets, 2017" in genres]
    with opened(paths, ReadOptions("en"), cache, None, traits) as labelled:
        everyone = labelled.sets["en"]
        path = cache / f"general-{code_digest()[:12]}-{len(everyone)}.pickle"
        if not path.exists():
            tasks = [(everyone, split) for split in Design(5).splits(everyone, 1, seed=0)]
            folds = list(choose_executor(jobs).map(_predict_fold, tasks))
            path.write_bytes(pickle.dumps({k: v for fold in folds for k, v in fold.items()}))
    predictions = pickle.loads(path.read_bytes())
    scored = {
        count: _Scored(everyone, [predictions[count, row] for row in range(len(everyone))])
        for count in _LENGTHS
    }
    _print(scored, {genre: everyone.corpus == number for number, genre in enumerate(genres)})


def _predict_fold(task: tuple[TrainingSet, Split]) -> dict[tuple[int, int], Prediction]:
    data, split = task
    fitter = Fitter(data.subset(split.training), Resources(jobs=1))
    predictor, authors = (
        fitter.fit(make_recipes(["stack"], settings=SETTINGS)[0]),
        list(data.subset(split.test)),
    )
    predictions = {}
    for count in _LENGTHS:
        batches = predict_authors(predictor, listed(cut(authors, count, draw=0)))
        in_order = (prediction for batch in batches for prediction in batch.predictions)
        for row, prediction in zip(split.test.tolist(), in_order, strict=True):
            predictions[count, row] = replace(prediction, probabilities={})
    return predictions


def _print(scored: dict[int, _Scored], genres: dict[str, Array]) -> None:
    whole = scored[_ALL]
    gender, age = whole.truth("gender"), whole.truth("age")

    def rows(groups: dict[str, Array]) -> Iterator[list[str]]:
        for genre, in_genre in genres.items():
            for name, in_group in groups.items():
                if (chosen := in_genre & in_group).any():
                    yield [genre, name, *whole.figures(chosen)]

    by_genre = ([genre, *whole.figures(chosen)] for genre, chosen in genres.items())
    report.table("By genre", ["Genre", *_COLUMNS], by_genre)
    by_length = (
        [genre, count, *scored[count].figures(chosen)]
        for genre, chosen in genres.items()
        for count in _LENGTHS[:-1]
    )
    report.table("By the most texts read", ["Genre", "Texts", *_COLUMNS], by_length)
    genders = {"female": gender == 0, "male": gender == 1}
    report.table("By gender", ["Genre", "Gender", *_COLUMNS], rows(genders))
    bands = {f"{low} to {high}": (low <= age) & (age <= high + 0.5) for low, high in _AGE_BANDS}
    report.table("By age", ["Genre", "Age", *_COLUMNS], rows(bands))
