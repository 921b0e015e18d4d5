"""`shares` with 200 labels, on real groups whose authors the model has not seen.

A file is a corpus as it is, or with each group thinned to a share of women from .2 to .8. Each draw
labels other authors of it. Coverage is of the file's own share or mean, and errors are compared on
the same draws.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from pathlib import Path

import numpy as np

from benchmarks import report
from benchmarks.groups import Authors, held_out_authors, thinned
from pan_profiler._util.arrays import Array
from pan_profiler.errors import InputError
from pan_profiler.groups.basis import FromASample, FromChosenLabels
from pan_profiler.groups.design import NOT_A_PERSON, Sample, require_random
from pan_profiler.groups.estimates import Estimate, Members, difference
from pan_profiler.groups.population import Language, Population, Predictions, ScoredAuthors
from pan_profiler.predict.loop import RunReport

LABELS = 200
_RECIPES = ("default", "general")
_CORPORA = ("pan17", "accounts", "blogs", "reviews", "essays", "moments")
_SPLITS = {"countries": "pan17", "industries": "blogs", "age bands": "blogs"}
_THINNED_TO = (0.2, 0.4, 0.6, 0.8)
_SMALLEST_GROUP = 100
_DRAWS, _DRAWS_BY_GROUP, _DRAWS_TO_REFUSE = 1_000, 100, 5_000


@dataclass(frozen=True)
class _File:
    """Some of a corpus's authors, in groups, and one trait."""

    corpus: Authors
    rows: Array
    split: Array
    """Each author's group in the corpus."""
    trait: str

    @cached_property
    def population(self) -> Population:
        size, predictor = len(self.rows), self.corpus.predictor
        labels = np.zeros((size, len(predictor.traits)))
        ids = list(map(str, range(size)))
        flags = np.where(self.corpus.is_flagged[self.rows], NOT_A_PERSON, "").tolist()
        authors = ScoredAuthors(ids, flags, self.posts, labels, self.corpus.scored.take(self.rows))
        return Population([Language("en", predictor, authors)], RunReport())

    @cached_property
    def predictions(self) -> Predictions:
        return self.population.predictions(self.trait)

    @cached_property
    def true(self) -> Array:
        """1 for a woman, or the age."""
        labels = self.corpus.labels[self.trait][self.rows]
        return np.asarray(labels == "female" if self.trait == "gender" else labels, float)

    @cached_property
    def groups(self) -> list[Members]:
        return _members(self.split[self.rows])

    @cached_property
    def posts(self) -> Array:
        return self.corpus.n_texts[self.rows].astype(float)

    @cached_property
    def nobody(self) -> Array:
        return np.zeros(len(self.rows), bool)

    def values(self, labelled: Array) -> Array:
        """As a truth gives them. `female` is the first class."""
        values = np.full(len(self.rows), np.nan)
        values[labelled] = (1 - self.true if self.trait == "gender" else self.true)[labelled]
        return values

    def sample(
        self, drawn: Array, blank: Array | None = None, chances: Array | None = None
    ) -> Sample:
        values, is_blank = self.values(drawn), self.nobody.copy()
        if blank is not None:
            values[blank], is_blank[blank] = np.nan, True
        return Sample.drawn(
            self.population, self.predictions, values, is_blank, self.nobody, chances
        )

    def estimates(self, sample: Sample, groups: Sequence[Members]) -> list[Estimate | None]:
        """None for a group with no label."""
        basis = FromASample(self.population, self.predictions, self.nobody, sample, groups)
        labelled = ~np.isnan(self.values(sample.rows[sample.is_labelled]))
        return [basis.find(group).estimate if group.where(labelled) else None for group in groups]

    def mean(self, members: Members) -> float:
        return float(np.average(self.true[members.rows], weights=members.weights))

    def draw(self, rng: np.random.Generator) -> Array:
        return rng.choice(len(self.rows), LABELS, replace=False)

    def half_and_half(self, rng: np.random.Generator) -> Array:
        """As many authors from above the mean as from below."""
        high = self.true > self.true.mean()
        return np.concatenate(
            [rng.permutation(np.flatnonzero(high == side))[: LABELS // 2] for side in (0, 1)]
        )


class _Files:
    """The files of each corpus."""

    def __init__(self, data: Path, cache: Path) -> None:
        self._data, self._cache = data, cache

    def of(self, recipe: str, name: str, trait: str = "gender") -> list[_File]:
        """A corpus, or a split of one: as it is, and then thinned. Empty if it lacks the trait."""
        whole = _SPLITS.get(name, name)
        corpus = held_out_authors(recipe, whole, self._data, self._cache, whole == "essays")
        if not corpus.has(trait):
            return []
        split, rng = _split(corpus, name), np.random.default_rng(0)
        known = np.isin(corpus.labels["gender"], ["female", "male"])
        known &= np.isfinite(corpus.labels[trait]) if trait == "age" else True
        groups = [group.where(known).rows for group in _members(split)]
        groups = [rows for rows in groups if len(rows) >= _SMALLEST_GROUP]
        is_woman, files = corpus.labels["gender"] == "female", [groups]
        for turn in range(len(_THINNED_TO)):
            shares = np.resize(np.roll(_THINNED_TO, -turn), len(groups))
            files.append(
                [thinned(g, is_woman, s, rng, len(g)) for g, s in zip(groups, shares, strict=True)]
            )
        return [_File(corpus, np.sort(np.concatenate(f)), split, trait) for f in files]


def _split(corpus: Authors, name: str) -> Array:
    if name == "age bands":
        return np.digitize(corpus.labels["age"], [20, 30]).astype(str)
    column = {"countries": "variety", "industries": "industry"}.get(name)
    return corpus.labels[column] if column else np.full(len(corpus.n_texts), "all")


def _members(split: Array) -> list[Members]:
    rows = (np.flatnonzero(split == value) for value in np.unique(split) if value)
    return [Members(own, np.ones(len(own))) for own in rows]


def _draws(files: Sequence[_File], count: int) -> Iterator[tuple[_File, np.random.Generator]]:
    rng = np.random.default_rng(0)
    return ((file, rng) for file in files for _ in range(count // len(files)))


def _trial(estimate: Estimate, true: float) -> list[float]:
    """Whether the interval holds the truth, its width, and the error."""
    value, low, high = estimate.value[0], estimate.low[0], estimate.high[0]
    return [low <= true <= high, high - low, abs(value - true)]


def _cells(trials: Sequence[Sequence[float]]) -> list[str]:
    return [f"{mean:.3f}" for mean in np.mean(trials, axis=0)]


def run(data: Path, cache: Path) -> None:
    """Print all the tables."""
    logging.getLogger("pan_profiler").setLevel(logging.ERROR)  # a warning would repeat in each draw
    files = _Files(data, cache)
    for table in (random_labels, differences, blank_rows, weights, by_class, refusals):
        table(files)


def random_labels(files: _Files) -> None:
    """The estimate, beside the labelled authors' own mean."""
    rows = []
    for trait, recipe, name in product(("gender", "age"), _RECIPES, [*_CORPORA, *_SPLITS]):
        trials, count = (
            [],
            _DRAWS_BY_GROUP if name == "industries" else _DRAWS // (3 if name in _SPLITS else 1),
        )
        for file, rng in _draws(files.of(recipe, name, trait), count):
            sample = file.sample(file.draw(rng))
            drawn = ~np.isnan(file.values(sample.rows))
            for group, estimate in zip(
                file.groups, file.estimates(sample, file.groups), strict=True
            ):
                if estimate:
                    true, alone = file.mean(group), file.mean(group.where(drawn))
                    trials.append([*_trial(estimate, true), abs(alone - true)])
        if trials:
            ratio = np.divide(*np.mean(trials, axis=0)[2:])
            rows.append([trait, recipe, name, *_cells(trials), f"{ratio:.2f}", len(trials)])
    header = ["Trait", "Model", "Groups", "Coverage", "Width", "Error", "Labels alone", "Ratio"]
    report.table(f"{LABELS} random labels", [*header, "Intervals"], rows)


def differences(files: _Files) -> None:
    """`--versus`, between the largest groups. An age band is a part of all the bloggers."""
    rows = []
    for trait, recipe, name in product(("gender", "age"), _RECIPES, _SPLITS):
        trials: dict[str, list[list[float]]] = {}
        for file, rng in _draws(files.of(recipe, name, trait), 2 * _DRAWS_BY_GROUP):
            everyone = Members(np.arange(len(file.rows)), np.ones(len(file.rows)))
            groups = [everyone, *sorted(file.groups, key=len)[-6:]]
            found = zip(groups, file.estimates(file.sample(file.draw(rng)), groups), strict=True)
            for (one, first), (other, second) in combinations(found, 2):
                if first and second:
                    trial = _trial(difference(first, second), file.mean(one) - file.mean(other))
                    trials.setdefault("everyone" if one is everyone else "each other", []).append(
                        trial
                    )
        rows += [[trait, recipe, name, kind, *_cells(of)] for kind, of in trials.items()]
    header = ["Trait", "Model", "Groups", "Against", "Coverage", "Width", "Error"]
    report.table("Differences", header, rows)


def blank_rows(files: _Files) -> None:
    """A third of the sheet is blank. One side is nine times as likely to be, or the unclear are."""
    odds: dict[str, Callable[[_File], Array]] = {
        "women, or the older": lambda file: np.where(file.true > file.true.mean(), 9.0, 1),
        "men, or the younger": lambda file: np.where(file.true > file.true.mean(), 1, 9.0),
        "the same, if unclear": lambda file: (
            np.where(file.true > file.true.mean(), 1, 9.0) * np.where(_is_unclear(file), 9, 1)
        ),
    }
    rows = []
    for trait, recipe, name in product(("gender", "age"), _RECIPES, ("pan17", "blogs", "essays")):
        row: list[object] = []
        for odds_of in odds.values():
            trials = []
            for file, rng in _draws(files.of(recipe, name, trait), _DRAWS_BY_GROUP * 2):
                drawn = file.draw(rng)
                chances = odds_of(file)[drawn]
                blank = rng.choice(drawn, LABELS // 3, replace=False, p=chances / chances.sum())
                (estimate,) = file.estimates(file.sample(drawn, blank), file.groups)
                assert estimate
                trials.append(_trial(estimate, file.true.mean()))
            row += ["{} ({})".format(*_cells(trials))] if trials else []
        rows += [[trait, recipe, name, *row]] if row else []
    title = "A third of the rows blank: coverage (width), by who is mostly left blank"
    report.table(title, ["Trait", "Model", "Corpus", *odds], rows)


def _is_unclear(file: _File) -> Array:
    away = np.abs(file.predictions.scores[:, 0] - file.predictions.scores[:, 0].mean())
    return np.asarray(away < np.median(away))


def weights(files: _Files) -> None:
    """`--weight n_texts`: the share of the bloggers' posts."""
    rows = []
    for recipe, name in product(_RECIPES, ("blogs", "industries")):
        trials = []
        for file, rng in _draws(files.of(recipe, name), _DRAWS_BY_GROUP * 2):
            groups = [Members(group.rows, file.posts[group.rows]) for group in file.groups]
            found = zip(groups, file.estimates(file.sample(file.draw(rng)), groups), strict=True)
            trials += [_trial(estimate, file.mean(group)) for group, estimate in found if estimate]
        rows.append([recipe, name, *_cells(trials)])
    report.table("Women's share of posts", ["Model", "Groups", "Coverage", "Width", "Error"], rows)


def by_class(files: _Files) -> None:
    """`--labels-chosen by-class`, with as many women as men, or as many older as younger."""
    rows = []
    for trait, recipe, name in product(("gender", "age"), _RECIPES, [*_CORPORA, *_SPLITS]):
        trials = []
        for file, rng in _draws(files.of(recipe, name, trait), 10 if name == "industries" else 50):
            values = file.values(file.half_and_half(rng))
            basis = FromChosenLabels(
                file.population, file.predictions, file.nobody, lambda *_, v=values: v, {}
            )
            found = ((basis.find(group).estimate, file.mean(group)) for group in file.groups)
            trials += [_trial(estimate, true) for estimate, true in found if estimate]
        rows += [[trait, recipe, name, *_cells(trials)]] if trials else []
    header = ["Trait", "Model", "Groups", "Coverage", "Width", "Error"]
    report.table(f"{LABELS} labels chosen by class", header, rows)


def refusals(files: _Files) -> None:
    """How often labels are refused, among tweeters who are 20% women."""
    rows = []
    for recipe in _RECIPES:
        file, countries = files.of(recipe, "pan17")[1], files.of(recipe, "countries")[1]
        lengths = np.argsort(np.argsort(file.population.characters)) / len(file.rows)
        designs = [
            ("Half and half", file, None),
            ("Equal chances", file, np.ones(len(file.rows))),
            ("Equal chances, by country", countries, np.ones(len(countries.rows))),
            ("Stated chances, 4 times as high for women", file, 1 + 3 * file.true),
            ("Stated chances, rising 50-fold with length", file, 50**lengths),
        ]
        for name, own, odds in designs[: None if recipe == "default" else 1]:
            count = _DRAWS_TO_REFUSE // (10 if odds is None else 1)
            refused = sum(_is_refused(own, odds, rng) for _, rng in _draws([own], count))
            rows.append([recipe, name, refused, count])
    report.table("Refusals", ["Model", "Labels", "Refused", "Draws"], rows)


def _is_refused(file: _File, odds: Array | None, rng: np.random.Generator) -> bool:
    if odds is None:
        sample = file.sample(file.half_and_half(rng))
    else:
        chances = odds * LABELS / odds.sum()
        sample = file.sample(np.flatnonzero(rng.random(len(odds)) < chances), None, chances)
    try:
        groups = [group.rows for group in file.groups]
        require_random([(sample, file.predictions)], file.population, "", groups)
    except InputError:
        return True
    return False
