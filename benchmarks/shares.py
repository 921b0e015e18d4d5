"""How far `shares` is from the truth, and how often its intervals hold it, in groups made to order.

Groups are drawn from one pool of authors and overlap, so coverage is less sure than their number
suggests.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import lengths, report
from pan_profiler._util.arrays import Array
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Texts
from pan_profiler.evaluation.crossval import opened
from pan_profiler.groups.label_shift import TraitScores, estimate_trait
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import RawScores
from pan_profiler.model.choice import choose
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import bundled_folder
from pan_profiler.model.predictor import Predictor
from pan_profiler.predict.loop import listed, predict_authors
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.recipe import Resources, make_recipes

GROUP, LABELLED = 300, 200
TRUE_SHARES = np.linspace(0.1, 0.9, 9)
_REPEATS_A_FOLD, _REPEATS_ON_BLOGS = 3, 20
_BLOGGERS = 3_000
"""A sample of this size is scored, and another trains the model of age."""
_AGE_TILTS = np.linspace(-0.12, 0.12, 9)
"""A blogger's chance of joining a group is exp(tilt * age). The means run from about 18 to 33."""

_FIGURES = ["Error by counting", "Error of shares", "Coverage", "Width of interval", "Groups"]

Trial = tuple[float, float, bool, float]
"""For one group: the two errors, whether the interval held the truth, and its width."""


def run(data: Path, cache: Path) -> None:
    """Print both tables."""
    tweets(data, cache)
    blogs(data)


def tweets(data: Path, cache: Path) -> None:
    """Groups of held-out PAN 2017 authors, cut to a few tweets."""
    rng = np.random.default_rng(0)
    trials: dict[int, list[Trial]] = {count: [] for count in lengths.DRAWS}
    for folder, authors, targets in lengths.out_of_fold(data, "en", cache):
        predictor, is_woman = lengths.open_predictor(folder), targets[:, 0] == 0
        for count, draws in lengths.DRAWS.items():
            for repeat in range(_REPEATS_A_FOLD):
                if repeat < draws:
                    scores, pool = _scored(predictor, lengths.cut(authors, count, repeat))
                groups = _mixed(pool, is_woman, rng)
                trials[count] += _trials(scores, groups, is_woman, rng)
    rows = [[count, *_means(of_count)] for count, of_count in trials.items()]
    title = f"pan17/en, out of fold: the share of women in groups of {GROUP}"
    report.table(title, ["Tweets", *_FIGURES], rows)


def blogs(data: Path) -> None:
    """Groups of bloggers: gender by the bundled model of tweets, and age by one of bloggers."""
    rng = np.random.default_rng(0)
    traits = ["gender", "age:number"]
    with opened(data / "blogs/posts.csv", ReadOptions("en"), None, None, traits) as labelled:
        everyone = labelled.sets["en"]
        order = rng.permutation(len(everyone))
        sample, training = (
            everyone.subset(np.sort(order[start : start + _BLOGGERS])) for start in (0, _BLOGGERS)
        )
        rows = [*_gender_rows(sample, rng), *_age_rows(sample, training, rng)]
    report.table(f"blogs: groups of {GROUP}", ["Estimate", "--truth", *_FIGURES], rows)


def _gender_rows(sample: TrainingSet, rng: np.random.Generator) -> Iterator[list[object]]:
    model = ModelFolder.open(bundled_folder())
    scores, pool = _scored(model.predictor(choose(model, "en", "stack")), sample)
    classes = sample.targets[:, 0]
    plain, corrected = list[Trial](), list[Trial]()
    for _ in range(_REPEATS_ON_BLOGS):
        true, others = _with_labelled(pool, classes, rng)
        groups = _mixed(others, classes == 0, rng)
        plain += _trials(scores, groups, classes == 0, rng)
        corrected += _trials(scores, groups, classes == 0, rng, true)
    yield ["Share of women, model of tweets", "none", *_means(plain)]
    yield ["Share of women, model of tweets", LABELLED, *_means(corrected)]


def _age_rows(
    sample: TrainingSet, training: TrainingSet, rng: np.random.Generator
) -> Iterator[list[object]]:
    (recipe,) = make_recipes(["stack"], "default", {})
    scores, pool = _scored(Fitter(training, Resources()).fit(recipe), sample, "age")
    ages = sample.targets[:, scores.number]
    plain, corrected = list[Trial](), list[Trial]()
    for _ in range(_REPEATS_ON_BLOGS):
        true, others = _with_labelled(pool, ages, rng)
        chances = (np.exp(tilt * ages[others]) for tilt in _AGE_TILTS)
        groups = [rng.choice(others, GROUP, replace=False, p=p / p.sum()) for p in chances]
        plain += _trials(scores, groups, ages, rng)
        corrected += _trials(scores, groups, ages, rng, true)
    yield ["Mean age, model of other bloggers", "none", *_means(plain)]
    yield ["Mean age, model of other bloggers", LABELLED, *_means(corrected)]


def _scored(
    predictor: Predictor, authors: Sequence[Texts], trait: str = "gender"
) -> tuple[TraitScores, Array]:
    """The authors' scores, and the rows of those whom `shares` would not leave out."""
    parts, flags = [], []
    for batch in predict_authors(predictor, listed(authors)):
        parts.append(batch.raw)
        flags += [prediction.flag for prediction in batch.predictions]
    number = [one.name for one in predictor.traits].index(trait)
    unflagged = np.flatnonzero(np.array(flags) == "")
    return TraitScores(predictor, RawScores.joined(parts), number), unflagged


def _mixed(pool: Array, is_woman: Array, rng: np.random.Generator) -> list[Array]:
    """A group for each of the true shares."""
    women, men = pool[is_woman[pool]], pool[~is_woman[pool]]
    sizes = np.round(GROUP * TRUE_SHARES).astype(int)
    return [np.r_[rng.permutation(women)[:n], rng.permutation(men)[: GROUP - n]] for n in sizes]


def _with_labelled(pool: Array, values: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The values of some random authors, with NaN for the rest; and the rest of the pool."""
    chosen, others = np.split(rng.permutation(pool), [LABELLED])
    true = np.full(len(values), np.nan)
    true[chosen] = values[chosen]
    return true, others


def _trials(
    scores: TraitScores,
    groups: Sequence[Array],
    values: Array,
    rng: np.random.Generator,
    labelled: Array | None = None,
) -> Iterator[Trial]:
    """Of the first class's share, or of the mean, whose truth is that of `values` in a group."""
    best, is_number = scores.best(), scores.trait.numeric
    predicted = best[:, 0] if is_number else best.argmax(axis=1) == 0
    for rows, estimate in zip(groups, estimate_trait(scores, groups, rng, labelled), strict=True):
        true = values[rows].mean()
        low, high = (estimate.intervals() if is_number else estimate.share_intervals())[0]
        errors = abs(predicted[rows].mean() - true), abs(estimate.value[0] - true)
        yield *errors, low <= true <= high, high - low


def _means(trials: Sequence[Trial]) -> list[object]:
    return [*(f"{mean:.3f}" for mean in np.mean(trials, axis=0)), len(trials)]
