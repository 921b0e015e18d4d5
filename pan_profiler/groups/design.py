"""The labelled authors as a random sample: who was drawn, with what chance, and whether it shows.

An estimate from the design is only as good as the draw. Every author has a score and a length,
labelled or not, so a draw that was not random can often be seen, and is then refused.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import some, warn
from pan_profiler.corpus.labels import LabelledSample, read_sample
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError
from pan_profiler.groups.population import Population, Predictions, merged
from pan_profiler.predict.plan import Plan

NOT_A_PERSON = "not_a_person"
_TOO_LITTLE_TEXT = ("no_text", "few_texts")
"""Flags that are facts. The others are a model's guesses, which a label overrules."""

_NEARLY_EVERYONE, _FAR_FROM_A_CENSUS = 0.9, 0.75
"""A truth that lists this many of the authors, with a mean chance this low, was not all drawn."""
_FALSE_REFUSALS = {"scores": 2e-4, "length": 1e-4, "strata": 1e-4}
"""For each test, the chance that it refuses a random sample."""
_TIE_SEED = 48_271
"""Ties are broken by a generator that no sample is likely to have been drawn with."""
_LARGEST_RANK = np.sqrt(3)
"""Of ranks with a mean of 0 and a variance of 1."""
_SHORTFALL = 4
"""In standard errors: chances that account for so few authors mean that rows were deleted."""


def read_labels(
    path: Path, plan: Plan, options: ReadOptions, names: Sequence[str]
) -> LabelledSample:
    """A truth's labels for some of the model's traits."""
    traits = [trait for part in plan.parts for trait in part.entry.traits]
    wanted = [merged([trait for trait in traits if trait.name == name]) for name in names]
    return read_sample(path, plan.corpus, options, wanted)


def are_in_the_input(labels: LabelledSample, path: Path, plan: Plan) -> bool:
    """Whether any labelled author is. If so, it warns of those who are not."""
    absent = set(labels.ids).difference(*(part.authors.ids() for part in plan.parts))
    if len(absent) == len(set(labels.ids)):
        return False
    if absent:
        warn(f"Ids of {path} that the input lacks are not used: {some(absent)}.")
    return True


@dataclass(frozen=True)
class Sample:
    """The authors who were drawn, and their labels for one trait.

    One who is neither labelled nor blank is outside the population: a bot, an organisation, or a
    flagged author whom the labeller skipped.
    """

    frame: Array
    """(authors,): whether the sample stands for an author. It does not for those with too little
    text, nor for a language in which nobody is labelled."""
    rows: Array
    """In ascending order, like the arrays below."""
    values: Array
    """The class's index or the number, or NaN."""
    is_blank: Array
    weights: Array
    """How many authors each stands for."""
    chances: Array | None = None
    """If the truth states them."""

    @property
    def is_labelled(self) -> Array:
        """Whether each has a value."""
        return np.asarray(~np.isnan(self.values))

    @classmethod
    def of(cls, labels: LabelledSample, population: Population, predictions: Predictions) -> Self:
        """The sample that a truth holds."""
        trait, parts = (
            predictions.trait,
            [(one.authors.ids, one.lang) for one in population.languages],
        )
        return cls.drawn(
            population,
            predictions,
            np.concatenate([labels.values(trait, ids, lang) for ids, lang in parts]),
            np.concatenate([labels.left_blank(trait, ids, lang) for ids, lang in parts]),
            labels.is_non_person(population.ids),
            None if labels.chances is None else labels.chance_of(population.ids),
        )

    @classmethod
    def drawn(
        cls,
        population: Population,
        predictions: Predictions,
        values: Array,
        blank: Array,
        non_person: Array,
        chances: Array | None,
    ) -> Self:
        """The same, from arrays that have an entry for every author."""
        frame = predictions.scored & ~np.isin(population.flags, _TOO_LITTLE_TEXT)
        labelled = frame & ~np.isnan(values)
        frame &= np.isin(population.langs, np.unique(population.langs[labelled]))
        listed = frame & (labelled | blank | non_person)
        if _is_a_roster(frame, listed, blank, chances):
            listed &= ~blank
        rows = np.flatnonzero(listed)
        weights = np.ones(len(rows)) if chances is None else 1 / chances[rows]
        for language in population.languages:
            if (own := population.langs[rows] == language.lang).any():
                weights[own] *= frame[language.rows].sum() / weights[own].sum()
        is_blank = (blank & predictions.believed)[rows]
        stated = None if chances is None else chances[rows]
        return cls(frame, rows, values[rows], is_blank, weights, stated)


def _is_a_roster(frame: Array, listed: Array, blank: Array, chances: Array | None) -> bool:
    """Whether the truth lists everyone, so that an empty cell is an author who was not drawn."""
    if not listed.any() or listed.sum() < _NEARLY_EVERYONE * frame.sum():
        return False
    if chances is None:
        return bool(blank[listed].mean() > 0.5)
    return bool(np.nanmean(chances[listed]) < _FAR_FROM_A_CENSUS)


def require_random(
    samples: Sequence[tuple[Sample, Predictions]],
    population: Population,
    remedy: str,
    strata: Array | None = None,
) -> None:
    """Refuse a sample whose scores or lengths differ from everyone's by more than chance allows.

    The tests are on ranks within strata, summed over the strata (van Elteren's test) and for each
    alone. Together they refuse under one random sample in 2,000, however many traits there are.

    Args:
        samples: One for each trait that has labels.
        population: Whom they were drawn from.
        remedy: The end of the error's message.
        strata: A whole number for each author, such as their group's. Without stated chances, the
            strata may then have been sampled at different rates.
    """
    for sample, predictions in samples:
        trait = predictions.trait
        kinds = [
            np.unique(kind, return_inverse=True)[1] for kind in (population.langs, population.flags)
        ]
        cells = [*kinds, np.zeros_like(kinds[0]) if strata is None else strata]
        cell_of = np.ravel_multi_index(cells, [cell.max() + 1 for cell in cells])
        # Of two classes, one's probability says all that the other's does.
        scores = predictions.scores.T[: 1 if trait.width == 2 else None]
        features = [("scores", column, len(scores)) for column in scores]
        for kind, feature, of_its_kind in [*features, ("length", population.characters, 1)]:
            overall, by_stratum = _rank_tests(sample, feature, cell_of)
            tests = len(samples) * (len(features) + 1) * len(by_stratum)
            if overall > _limit(_FALSE_REFUSALS[kind] / len(samples) / of_its_kind) or (
                by_stratum.max() > _limit(_FALSE_REFUSALS["strata"] / tests)
            ):
                what = "amounts of text" if kind == "length" else f"scores for {trait.name}"
                raise InputError(
                    f"The labelled authors are not a random sample: their {what} differ from the "
                    f"other authors' by {max(overall, by_stratum.max()):.1f} standard errors, so "
                    f"an estimate from them would be biased. {remedy}"
                )
        _warn_of_missing_rows(sample)


def _rank_tests(sample: Sample, feature: Array, strata: Array) -> tuple[float, Array]:
    """How far the sample's ranks are from the middle, in standard errors: overall, by stratum."""
    rows = np.flatnonzero(sample.frame)
    _, strata, sizes = np.unique(strata[rows], return_inverse=True, return_counts=True)
    ties = np.random.default_rng(_TIE_SEED).random(len(rows))
    places = np.argsort(np.lexsort((ties, feature[rows], strata)))
    middles, deviations = np.cumsum(sizes) - (sizes + 1) / 2, np.sqrt(sizes * (sizes + 1.0) / 12)
    drawn = np.searchsorted(rows, sample.rows)
    strata = strata[drawn]
    ranks = (places[drawn] - middles[strata]) / deviations[strata]

    def totals(values: Array) -> Array:
        """For each stratum that has a drawn author, and then for all."""
        sums = np.bincount(strata, values)[np.unique(strata)]
        return np.append(sums, sums.sum())

    if sample.chances is None or not np.ptp(sample.chances):
        sums = np.abs(totals(ranks))
        variances = totals(1 - (np.bincount(strata, minlength=len(sizes)) / sizes)[strata])
    else:
        weights = 1 / sample.chances
        # Authors with a small chance may all have been missed, and may have the extreme ranks.
        missed = (np.append(sizes[np.unique(strata)], len(rows)) - totals(weights)).clip(0)
        sums = (np.abs(totals(weights * ranks)) - _LARGEST_RANK * missed).clip(0)
        spreads = weights * (weights - 1)
        variances = np.maximum(totals(spreads), totals(spreads * ranks**2))
    errors = np.divide(sums, np.sqrt(variances), out=np.zeros_like(sums), where=variances > 0)
    return float(errors[-1]), errors[:-1]


def _limit(chance: float) -> float:
    return -NormalDist().inv_cdf(chance / 2)


def _warn_of_missing_rows(sample: Sample) -> None:
    if sample.chances is None:
        return
    weights, authors = 1 / sample.chances, sample.frame.sum()
    if authors - weights.sum() > _SHORTFALL * np.sqrt(weights @ (weights - 1)):
        warn(
            f"By their chances, the truth's rows stand for only {weights.sum():,.0f} of "
            f"{authors:,} authors. If rows were deleted because they were hard to label, put them "
            "back blank: without them the estimates are biased."
        )
