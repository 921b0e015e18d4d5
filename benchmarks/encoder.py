"""What a pretrained encoder adds to `stack` when few authors are labelled: bloggers' industries."""

from pathlib import Path

import duckdb
import numpy as np

from benchmarks import report
from pan_profiler._util.arrays import Array
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.data import Trait
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.training.fitting import Fitter
from pan_profiler.training.recipe import Resources, make_recipes

INDUSTRIES = ("Arts", "Communications-Media", "Education", "Internet", "Non-Profit", "Technology")
METHODS = ("stack", "encoder", "stack+encoder")
DRAWS = {48: 6, 96: 4, 300: 2}
"""How many training sets of each size are drawn. A small one's accuracy varies more."""
_AUTHORS_AN_INDUSTRY = 90
"""Labelled and scored together. Encoding takes nearly all of the time, and grows with this."""


def run(data: Path, cache: Path, jobs: int) -> None:
    """Train on equal numbers from six industries, and score the other authors."""
    recipes = make_recipes(METHODS)
    rows, gains = [], []
    with scratch_folder() as scratch:
        everyone = bloggers(data / "blogs" / "posts.csv", _AUTHORS_AN_INDUSTRY, scratch)
        for size, draws in DRAWS.items():
            is_right = np.full((draws, len(METHODS), len(everyone)), np.nan)
            for draw in range(draws):
                training, test = _split(everyone, size, draw)
                fitter = Fitter(everyone.subset(training), Resources(draw, jobs, cache=cache))
                for number, recipe in enumerate(recipes):
                    (scores,) = fitter.fit(recipe).scores(list(everyone.subset(test)))
                    is_right[draw, number, test] = scores.argmax(1) == everyone.targets[test, 0]
            gain = is_right[:, -1] - is_right[:, 0]
            gains.append(np.nansum(gain, axis=0) / np.isfinite(gain).sum() * len(everyone))
            rows.append([size, *np.nanmean(is_right, axis=(0, 2))])
    means = ["Mean", *np.mean([row[1:] for row in rows], axis=0)]
    report.table(
        f"Accuracy on the unlabelled among {len(everyone)} bloggers, where chance is .167",
        ["Labelled authors", *METHODS, "The blend's gain ± its error over the scored authors"],
        (
            [size, *(f"{a:.3f}" for a in accuracies), f"{gain.mean():+.3f} ± {_error(gain):.3f}"]
            for (size, *accuracies), gain in zip(
                [*rows, means], [*gains, np.mean(gains, axis=0)], strict=True
            )
        ),
    )


def bloggers(posts: Path, count: int, scratch: Path) -> TrainingSet:
    """`count` authors of each industry. A larger count keeps those of a smaller."""
    authors = duckdb.execute(
        """SELECT any_value(industry), list(text ORDER BY place)
        FROM (SELECT *, row_number() OVER () AS place FROM read_csv(?, all_varchar = true))
        WHERE industry IN ? AND trim(text) <> '' GROUP BY author
        QUALIFY row_number() OVER (PARTITION BY any_value(industry) ORDER BY md5(author)) <= ?
        ORDER BY md5(author)""",
        [str(posts), list(INDUSTRIES), count],
    ).fetchall()
    targets = np.array([[INDUSTRIES.index(industry)] for industry, _ in authors], dtype=float)
    texts = [texts for _, texts in authors]
    trait = Trait("industry", INDUSTRIES)
    return TrainingSet(texts, np.arange(len(texts)), (trait,), targets, scratch)


def _split(everyone: TrainingSet, size: int, seed: int) -> tuple[Array, Array]:
    order = np.random.default_rng([size, seed]).permutation(len(everyone))
    by_industry = order[np.argsort(everyone.targets[order, 0], kind="stable")]
    training, test = np.hsplit(by_industry.reshape(len(INDUSTRIES), -1), [size // len(INDUSTRIES)])
    return np.sort(training, axis=None), np.sort(test, axis=None)


def _error(by_author: Array) -> float:
    return float(by_author.std(ddof=1) / np.sqrt(len(by_author)))
