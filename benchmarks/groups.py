"""Estimates without labels on real groups: countries, industries, age bands and whole corpora.

Groups drawn from each class at random would make the estimator's assumption true, and so could not
show it fail. Each real group is scored by a model that saw none of its authors.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache as remembered
from functools import cached_property
from pathlib import Path

import numpy as np
from pandas import DataFrame

import pan_profiler
from benchmarks import held_out, report
from benchmarks.lengths import DRAWS, cut
from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.groups.estimates import Estimate, difference
from pan_profiler.groups.mixture import Mixture
from pan_profiler.groups.unlabelled import NEAR, ModelScores, Widening, estimate
from pan_profiler.model.detector import bundled_detector
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.predictor import Predictor
from pan_profiler.predict.population import AuthorArrays, model_scores

SHARES = np.linspace(0.2, 0.8, 7)
"""Every country is half women, so each group is also thinned to these shares."""

_FEWEST, _MOST_THINNED = 100, 1_000
"""Authors of a group."""
_AGE_BANDS = ((13, 17), (18, 27), (28, 49), (50, 99))
_WIDENINGS = {"gender": np.arange(3, 16) / 10, "age": np.arange(1, 17) / 2}
_FITTED_COVERAGE = 0.95
_PAIRS = 200
_DRAWN_FOLDS, _DRAWN_AUTHORS, _DRAWN_SHARES = 3, 300, np.linspace(0.1, 0.9, 9)
_FIGURES = ["Groups", "Distance", "Error of counting", "Error", "Coverage", "Width"]


@dataclass(frozen=True)
class Trial:
    """A group, whose share of women or mean age is to be estimated."""

    scores: ModelScores
    rows: Array
    truth: Array
    """Of every author: 1 for a woman and 0 for a man, or their age."""
    name: str = ""
    is_flagged: Array | None = None
    """Of every author, whether they are taken for no person. They still count in the truth."""
    is_thinned: bool = False

    @property
    def true(self) -> float:
        return float(self.truth[self.rows].mean())

    @property
    def counted(self) -> float:
        scores = self.scores.fallback[self.rows]
        return float((scores[:, 0] if scores.shape[1] == 1 else scores[:, 0] > 0.5).mean())

    @cached_property
    def distance(self) -> float:
        return self.scores.distance(self.rows, np.ones(len(self.rows)))

    def estimate(self, widening: float | None = None) -> Estimate:
        """With this widening, or else with the product's."""
        scores = self.scores
        if widening is not None:
            scores = replace(scores, widening=Widening(widening, widening))
        return estimate_people(scores, self.rows, self.is_flagged)


@dataclass(frozen=True)
class _Source:
    """A corpus, and the model that scores it."""

    recipe: str
    corpus: str
    unseen: bool = False

    def __str__(self) -> str:
        genre = held_out.CORPORA[self.corpus].genre
        return f"`{self.recipe}`" + (f" without {genre}" if self.unseen else "")


_Results = Sequence[tuple[Trial, Estimate]]


@dataclass(frozen=True)
class Authors:
    """A held-out corpus as `shares` would hold it, with its true labels."""

    labels: Mapping[str, Array]
    predictor: Predictor
    scored: AuthorArrays
    is_flagged: Array
    """As no person."""
    n_texts: Array

    def has(self, trait: str) -> bool:
        """Whether both the corpus and the model have it."""
        return trait in self.labels and trait in [one.name for one in self.predictor.traits]

    def model_scores(self, trait: str) -> ModelScores:
        number = [one.name for one in self.predictor.traits].index(trait)
        return model_scores(self.predictor, number, self.scored)


@remembered
def held_out_authors(recipe: str, corpus: str, data: Path, cache: Path, unseen: bool) -> Authors:
    """The arguments are those of `held_out.scored`."""
    found = held_out.scored(recipe, corpus, data, cache, unseen)
    predictor = replace(found.predictor, detector="en")
    scored = AuthorArrays.of(predictor, found.texts, found.raw)
    n_texts = np.array(list(map(len, found.texts)))
    return Authors(found.labels, predictor, scored, _flags(corpus, data, cache), n_texts)


@remembered
def _flags(corpus: str, data: Path, cache: Path) -> Array:
    return flags_of(held_out.people(corpus, data, cache).texts)


def flags_of(authors: Sequence[Texts]) -> Array:
    """Whether the bundled detector takes each for no person."""
    detector = bundled_detector("en")
    assert detector
    return detector.judge(authors).flags


def estimate_people(scores: ModelScores, rows: Array, is_flagged: Array | None) -> Estimate:
    """As `shares` does it, without the accounts that are flagged."""
    flagged = rows[:0] if is_flagged is None else rows[is_flagged[rows]]
    kept = np.setdiff1d(rows, flagged)
    return estimate(scores, kept, np.ones(len(kept)), (flagged, np.ones(len(flagged))))


def run(data: Path, cache: Path) -> None:
    """Print the tables of `docs/groups.md` for real groups."""
    rng = np.random.default_rng(0)
    trials: dict[str, dict[_Source, list[Trial]]] = {"gender": {}, "age": {}}
    for source in _sources():
        authors = held_out_authors(source.recipe, source.corpus, data, cache, source.unseen)
        for trait in filter(authors.has, trials):
            trials[trait][source] = list(_trials(authors, trait, rng))
    for name, by_source in trials.items():
        _report(name, by_source, rng)


def lengths(data: Path, cache: Path) -> None:
    """Groups that are drawn from each class at random, with authors cut to a few tweets."""
    rng, everyone = np.random.default_rng(0), held_out.people("pan17", data, cache)
    results: dict[int, list[tuple[Trial, Estimate]]] = defaultdict(list)
    for fold in range(_DRAWN_FOLDS):
        is_held_out = held_out.folds_of(everyone.ids) == fold
        scorer = _trained_apart(everyone, ~is_held_out, data, cache / f"held-out/whole-fold-{fold}")
        rows = np.flatnonzero(is_held_out)
        is_woman = everyone.labels["gender"][rows] == "female"
        for count, draws in DRAWS.items():
            for draw in range(draws):
                authors = cut([everyone.texts[row] for row in rows.tolist()], count, draw)
                scored = AuthorArrays.of(scorer, authors, scorer.raw_scores(authors))
                scores = model_scores(scorer, 0, scored)
                for share in np.tile(_DRAWN_SHARES, max(DRAWS.values()) // draws):
                    group = thinned(np.arange(len(rows)), is_woman, share, rng, _DRAWN_AUTHORS)
                    trial = Trial(scores, group, is_woman)
                    results[count].append((trial, trial.estimate()))
    report.table(
        f"`pan17`, out of fold: drawn groups of {_DRAWN_AUTHORS}",
        ["Tweets", *_FIGURES, "Error of the likeliest shares"],
        ([count, *figures(some), _likeliest_error(some)] for count, some in results.items()),
    )


def _trained_apart(
    everyone: held_out.People, is_kept: Array, data: Path, folder: Path
) -> Predictor:
    """A model with a calibration of its own. On a tweet or two, each fit has its own bias, which
    the calibration that `held_out`'s folds share would leave in."""
    if not (folder / "model.json").exists():
        truth = DataFrame({"id": everyone.ids, "gender": everyone.labels["gender"]})[is_kept]
        pan_profiler.train(data / "pan17/en", folder, truth=truth)
    model = ModelFolder.open(folder)
    return model.predictor(model.entries[0])


def _likeliest_error(results: _Results) -> str:
    """Of plain maximum likelihood, whose assumption drawn groups meet."""
    errors = []
    for trial, _ in results:
        weights = np.full(len(trial.rows), 1 / len(trial.rows))
        mixture = Mixture.of(trial.scores.values[trial.rows], trial.scores.prior, weights)
        errors.append(abs(mixture.likeliest(np.full(2, 1e-6))[0] - trial.true))
    return f"{np.mean(errors):.3f}"


def _sources() -> Iterator[_Source]:
    corpora = [name for name in held_out.CORPORA if name != "cohorts"]
    yield from (_Source("default", name) for name in corpora)
    yield from (_Source("general", name) for name in corpora if name not in ("moments", "press"))
    yield from (_Source("general", name, unseen=True) for name in held_out.UNSEEN)


def _trials(authors: Authors, trait: str, rng: np.random.Generator) -> Iterator[Trial]:
    scores, labels = authors.model_scores(trait), authors.labels[trait]
    is_known = np.isfinite(labels) if trait == "age" else labels != ""
    truth = labels if trait == "age" else labels == "female"
    for name, is_member in _real_groups(authors.labels):
        if len(rows := np.flatnonzero(is_member & is_known)) >= _FEWEST or name == "all":
            yield (whole := Trial(scores, rows, truth, name, authors.is_flagged))
            for share in SHARES if trait == "gender" else ():
                yield replace(whole, rows=thinned(rows, truth, share, rng), is_thinned=True)


def _real_groups(labels: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
    yield "all", np.ones(len(labels["gender"]), bool)
    for column in filter(labels.__contains__, ("variety", "industry")):
        yield from (
            (value, labels[column] == value) for value in sorted(set(labels[column]) - {""})
        )
    for low, high in _AGE_BANDS if "age" in labels else ():
        yield f"{low} to {high}", (low <= labels["age"]) & (labels["age"] < high + 1)


def thinned(
    rows: Array, is_woman: Array, share: float, rng: np.random.Generator, most: int = _MOST_THINNED
) -> Array:
    """As many of `rows` as can have this share of women, up to `most`, at random."""
    women, men = rng.permutation(rows[is_woman[rows]]), rng.permutation(rows[~is_woman[rows]])
    size = int(min(len(women) / share, len(men) / (1 - share), most))
    return np.sort(np.append(women[: round(size * share)], men[: size - round(size * share)]))


def _report(trait: str, trials: Mapping[_Source, list[Trial]], rng: np.random.Generator) -> None:
    """Each corpus is estimated with the widening that was fitted on the other genres."""
    needs = {source: [_least_widening(t, trait) for t in some] for source, some in trials.items()}

    def fitted(without: str | None) -> float:
        others = [s for s in trials if held_out.CORPORA[s.corpus].genre != without]
        return _fit(
            [(t, need) for s in others for t, need in zip(trials[s], needs[s], strict=True)], trait
        )

    widenings = {source: fitted(held_out.CORPORA[source.corpus].genre) for source in trials}
    results = {s: [(t, t.estimate(widenings[s])) for t in some] for s, some in trials.items()}
    shipped = {s: [(t, t.estimate()) for t in some] for s, some in trials.items()}
    what = "mean age" if trait == "age" else "share of women"
    report.table(
        f"The {what}, by corpus. Fitted on all of them, the widening is {fitted(None):g}",
        ["Model", "Corpus", "Widening", *_FIGURES],
        ([s, f"`{s.corpus}`", f"{widenings[s]:g}", *figures(results[s])] for s in trials),
    )
    for title, by_source in ("fitted without the genre", results), ("of the product", shipped):
        report.table(
            f"The {what}, with the widening {title}",
            ["Recipe", "Groups that are", *_FIGURES, "Coverage of `--versus`"],
            _summaries(by_source, rng),
        )


def _least_widening(trial: Trial, trait: str) -> float:
    widenings = _WIDENINGS[trait]
    return float(
        next((w for w in widenings if holds(trial.estimate(w), trial.true)), widenings[-1])
    )


def _fit(needs: Sequence[tuple[Trial, float]], trait: str) -> float:
    """The least widening at which enough intervals hold, both near and far.

    A far mean's interval does not depend on it.
    """
    near, far = ([n for t, n in needs if (t.distance > NEAR) == is_far] for is_far in (False, True))
    fitted_on = [near] if trait == "age" else [near, far]
    return float(max(np.quantile(some, _FITTED_COVERAGE, method="higher") for some in fitted_on))


def _summaries(
    results: Mapping[_Source, _Results], rng: np.random.Generator
) -> Iterator[list[object]]:
    def is_country(source: _Source, trial: Trial) -> bool:
        return source.corpus == "pan17" and not source.unseen and trial.name != "all"

    kinds: dict[str, Callable[[_Source, Trial], bool]] = {
        "whole countries": lambda source, trial: is_country(source, trial) and not trial.is_thinned,
        "thinned countries": lambda source, trial: is_country(source, trial) and trial.is_thinned,
        "near": lambda source, trial: trial.distance <= NEAR,
        "far": lambda source, trial: trial.distance > NEAR,
    }
    rows: dict[tuple[str, str], list[_Results]] = defaultdict(list)
    for kind, is_of_kind in kinds.items():
        for source, some in results.items():
            if chosen := [(trial, result) for trial, result in some if is_of_kind(source, trial)]:
                rows[source.recipe, kind].append(chosen)
    for (recipe, kind), parts in sorted(rows.items(), key=lambda row: row[0][0]):
        versus = [held for part in parts for held in _differences_hold(part, rng)]
        everything = [result for part in parts for result in part]
        yield [f"`{recipe}`", kind, *figures(everything), f"{np.mean(versus):.3f}"]


def _differences_hold(results: _Results, rng: np.random.Generator) -> Iterator[bool]:
    """For pairs of one corpus's groups, which may overlap."""
    count = len(results)
    for _ in range(min(_PAIRS, count * (count - 1) // 2)):
        (one, first), (other, second) = (results[n] for n in rng.choice(count, 2, replace=False))
        yield holds(difference(first, second), one.true - other.true)


def holds(result: Estimate, true: float) -> bool:
    """Whether the interval of the first class, or of the mean, holds the truth."""
    return bool(result.low[0] <= true <= result.high[0])


def figures(results: Iterable[tuple[Trial, Estimate]]) -> list[object]:
    """The cells under `_FIGURES`. Each thinning of a group counts as a group."""
    rows = [
        (
            trial.distance,
            abs(trial.counted - trial.true),
            abs(result.value[0] - trial.true),
            holds(result, trial.true),
            result.high[0] - result.low[0],
        )
        for trial, result in results
    ]
    return [len(rows), *(f"{mean:.3f}" for mean in np.mean(rows, axis=0))]
