"""The labelled authors as a random sample: who was drawn, with what chance, and whether it shows.

An estimate from the design is only as good as the draw. Every author has a score and a length,
labelled or not, so a draw that was not random can often be seen, and is then refused.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import warn
from pan_profiler.data import CHARACTERS, FLAG, LANG, NON_PERSON, PROBABILITY, Trait
from pan_profiler.errors import InputError
from pan_profiler.groups.population import in_population
from pan_profiler.groups.tables import IS_LISTED, Predictions, label_values

NOT_A_PERSON, OTHER_LANGUAGE = "not_a_person", "other_language"
"""Flags that are a model's guesses, which a label overrules."""

_NEARLY_EVERYONE, _FAR_FROM_A_CENSUS = 0.9, 0.75
"""A truth that lists this many of the authors, with a mean chance this low, was not all drawn."""
_SCORES_LEVEL, _OTHER_LEVEL = 2e-4, 1e-4
"""The chance of refusing a random sample: for the test of scores, and for each of four others."""
_TIE_SEED = 48_271
"""Ties are broken by a generator that no sample is likely to have been drawn with."""
_LARGEST_RANK = np.sqrt(3)
"""Of ranks with a mean of 0 and a variance of 1."""
_LEARNT_CORRELATION, _LEARNT_ERRORS = 0.95, 2
"""Of labels with scores, and in standard errors of certainty."""
_SHORTFALL = 4
"""In standard errors: chances that account for so few authors mean that rows were deleted."""


@dataclass(frozen=True)
class Sample:
    """The authors who were drawn, and their labels for one trait.

    One who is neither labelled nor blank is outside the population: a bot, an organisation, or an
    account that was flagged as one and that the labeller skipped, unless `flagged_are_people`.
    """

    frame: Array
    """(authors,): whether the sample stands for an author. It does not for those with too little
    text, nor for a language in which nobody is labelled, such as `other_language`."""
    rows: Array
    """In ascending order, like the arrays below."""
    values: Array
    """The class's index or the number, or NaN."""
    is_blank: Array
    weights: Array
    """How many authors each stands for."""
    chances: Array | None = None
    """If the truth states them."""
    flagged_are_people: bool = False
    """By the labels, most of the accounts flagged `not_a_person` are people after all."""

    @property
    def is_labelled(self) -> Array:
        """Whether each has a value."""
        return np.asarray(~np.isnan(self.values))

    @classmethod
    def of(cls, labels: pd.DataFrame, scores: pd.DataFrame, predictions: Predictions) -> Self:
        """The sample that a label table holds, given with a row for every author."""
        values, non_person = label_values(labels, predictions.trait), labels[NON_PERSON].to_numpy()
        blank = labels[IS_LISTED].to_numpy() & ~non_person & np.isnan(values)
        chances = labels[PROBABILITY].fillna(1).to_numpy() if PROBABILITY in labels else None
        flags, langs = scores[FLAG].to_numpy(str), scores[LANG].to_numpy(str)
        frame = predictions.scored & in_population(scores)
        labelled = frame & ~np.isnan(values)
        frame &= np.isin(langs, np.unique(langs[labelled]))
        if not (labelled & (flags == OTHER_LANGUAGE)).any():
            frame &= flags != OTHER_LANGUAGE
        listed = frame & (labelled | blank | non_person)
        if _is_a_roster(frame, listed, blank, chances):
            listed &= ~blank
        rows = np.flatnonzero(listed)
        weights = np.ones(len(rows)) if chances is None else 1 / chances[rows]
        for lang in np.unique(langs[rows]):
            own = langs[rows] == lang
            weights[own] *= frame[langs == lang].sum() / weights[own].sum()
        flagged = frame & (flags == NOT_A_PERSON)
        are_people = bool(weights @ (flagged & labelled)[rows] > flagged.sum() / 2)
        is_blank = blank[rows] & (are_people | ~flagged[rows])
        stated = None if chances is None else chances[rows]
        return cls(frame, rows, values[rows], is_blank, weights, stated, are_people)


def _is_a_roster(frame: Array, listed: Array, blank: Array, chances: Array | None) -> bool:
    """Whether the truth lists everyone, so that an empty cell is an author who was not drawn."""
    if not listed.any() or listed.sum() < _NEARLY_EVERYONE * frame.sum():
        return False
    if chances is None:
        return bool(blank[listed].mean() > 0.5)
    return bool(np.mean(chances[listed]) < _FAR_FROM_A_CENSUS)


def require_random(
    samples: Sequence[tuple[Sample, Predictions]],
    scores: pd.DataFrame,
    remedy: str,
    groups: Sequence[Array] = (),
    columns: Mapping[str, Array] | None = None,
) -> None:
    """Refuse a sample whose scores or lengths differ from everyone's by more than chance allows.

    The tests are on ranks within groups: in each group alone, and summed over the groups, with each
    author in their first (van Elteren's test). Together they refuse at most 6 random samples in
    10,000, however many traits and groups there are.

    Args:
        samples: One for each trait that has labels.
        scores: The score table of the authors whom they were drawn from.
        remedy: The end of the error's message.
        groups: Each group's rows. Groups may have been sampled at different rates.
        columns: By name, further numbers that every author has, and that are compared too.
    """
    groups = groups or [np.arange(len(scores))]
    rows, numbers = np.concatenate(groups), np.repeat(range(len(groups)), list(map(len, groups)))
    # Scores mean something else in another language, or with a flag.
    kinds = np.unique((scores[LANG] + scores[FLAG]).to_numpy(str), return_inverse=True)[1]
    strata = numbers * (kinds.max() + 1) + kinds[rows]
    first = np.unique(rows, return_index=True)[1]
    columns = columns or {}
    for sample, predictions in samples:
        apart, together = _Strata(sample, rows, strata), _Strata(sample, rows[first], strata[first])
        features = _features(
            predictions, scores[CHARACTERS].to_numpy(), np.bincount(rows, minlength=len(kinds))
        )
        features += [(f"values of {n}", v, _OTHER_LEVEL / len(columns)) for n, v in columns.items()]
        for name, values, level in features:
            ranks = _ranks(values)
            sums, variances = apart.sums(ranks)
            tests = [(sums, variances, _OTHER_LEVEL / len(features) / max(len(sums), 1))]
            tests += [(*together.sums(ranks, overall=True), level)] if level else []
            for sums, variances, chance in tests:
                errors = (sums[variances > 0] / np.sqrt(variances[variances > 0])).max(initial=0)
                if errors > -NormalDist().inv_cdf(chance / len(samples) / 2):
                    raise InputError(
                        f"The labelled authors are not a random sample: their {name} differ from "
                        f"the other authors' by {errors:.1f} standard errors, so an estimate from "
                        f"them would be biased. The same is seen if the model was trained on some. "
                        f"{remedy}"
                    )
        _warn_of_missing_rows(sample)
        _warn_of_quotas(sample, predictions.trait)


def unless_learnt(predictions: Predictions, sample: Sample) -> Predictions:
    """The predictions, or scores that say nothing if the model was trained on the sample.

    It would seem to make no errors, and the interval would be far too narrow.
    """
    if not sample.is_labelled.any():
        return predictions
    scores, true = predictions.scores[sample.frame], sample.values[sample.is_labelled]
    rows = np.searchsorted(np.flatnonzero(sample.frame), sample.rows[sample.is_labelled])
    if not seem_learnt(scores, usual := scores.mean(axis=0), rows, true):
        return predictions
    warn(
        f"The model seems to have been trained on these labels for {predictions.trait.name}, so it "
        "cannot narrow the intervals, nor check that the labels are random. They are used alone."
    )
    return replace(predictions, scores=np.tile(usual, (len(sample.frame), 1)))


def seem_learnt(scores: Array, prior: Array, rows: Array, true: Array) -> bool:
    """Whether the model seems to have been trained on some labelled authors, however chosen.

    Their scores then follow their labels closely, and in every class are more certain than other
    authors' scores. No choice by class does that. A number's classes are its high and low values.
    """
    is_number, others = len(prior) == 1, len(scores) - len(rows)
    goals = true[:, None] if is_number else np.eye(len(prior))[true.astype(np.intp)]
    if not (others and np.ptp(true) and np.ptp(scores[rows])):
        return False
    if np.corrcoef(goals.ravel(), scores[rows].ravel())[0, 1] < _LEARNT_CORRELATION:
        return False
    ranks = _ranks(_certainty(scores, prior)) * np.sqrt(12) / len(scores)  # of variance 1
    usual, classes = np.delete(ranks, rows).mean(), true > true.mean() if is_number else true
    return all(
        own.mean() - usual > _LEARNT_ERRORS * np.sqrt(1 / len(own) + 1 / others)
        for own in (ranks[rows[classes == label]] for label in np.unique(classes))
    )


def _certainty(scores: Array, centre: Array) -> Array:
    """High for authors whom the model was trained on, and for those who are easy to label."""
    return np.asarray(np.linalg.norm(scores - centre, axis=1))


def _features(
    predictions: Predictions, characters: Array, memberships: Array
) -> list[tuple[str, Array, float]]:
    """What is compared: its name, every author's value, and the level of the test over groups."""
    trait = predictions.trait
    # Of two classes, one's probability says all that the other's does.
    scores = predictions.scores.T[: 1 if trait.width == 2 else None]
    certainty = _certainty(predictions.scores, predictions.scores[predictions.scored].mean(axis=0))
    return [
        *((f"scores for {trait.name}", column, _SCORES_LEVEL / len(scores)) for column in scores),
        (f"degrees of certainty for {trait.name}", certainty, _OTHER_LEVEL),
        ("amounts of text", characters, _OTHER_LEVEL),
        ("numbers of groups", memberships, 0),
    ]


def _ranks(values: Array) -> Array:
    """From 0 up. Ties are broken at random, so that the ranks of any group are spread evenly."""
    ties = np.random.default_rng(_TIE_SEED).random(len(values))
    return np.argsort(np.lexsort((ties, values)))


class _Strata:
    """Some authors by stratum. An author has an entry for each stratum that they are in."""

    def __init__(self, sample: Sample, rows: Array, strata: Array) -> None:
        rows, strata = rows[sample.frame[rows]], strata[sample.frame[rows]]
        self._rows, self._drawn = rows, np.flatnonzero(np.isin(rows, sample.rows))
        _, self._strata, self._sizes = np.unique(strata, return_inverse=True, return_counts=True)
        self._weights = None
        if sample.chances is not None and np.ptp(sample.chances):
            self._weights = 1 / sample.chances[np.searchsorted(sample.rows, rows[self._drawn])]

    def sums(self, ranks: Array, overall: bool = False) -> tuple[Array, Array]:
        """The size of the sum of the drawn authors' standardised ranks, and its variance.

        They are for each stratum that has a drawn author, or with `overall` for all together.
        """
        sizes, strata, weights = self._sizes, self._strata[self._drawn], self._weights
        keys = self._strata * len(ranks) + ranks[self._rows]
        places = np.searchsorted(np.sort(keys), keys[self._drawn])
        middles, variances = np.cumsum(sizes) - (sizes + 1) / 2, sizes * (sizes + 1.0) / 12
        ranks = (places - middles[strata]) / np.sqrt(variances[strata])
        drawn = np.bincount(strata, minlength=len(sizes))

        def totals(values: Array) -> Array:
            return values.sum(keepdims=True) if overall else np.bincount(strata, values)[has_any]

        has_any = np.flatnonzero(drawn)
        if weights is None:
            return np.abs(totals(ranks)), totals(1 - (drawn / sizes)[strata])
        # Authors with a small chance may all have been missed, and may have the extreme ranks.
        missed = ((sizes.sum() if overall else sizes[has_any]) - totals(weights)).clip(0)
        spreads = weights * (weights - 1)
        return (
            np.abs(totals(weights * ranks)) - _LARGEST_RANK * missed,
            np.maximum(totals(spreads), totals(spreads * ranks**2)),
        )


def _warn_of_quotas(sample: Sample, trait: Trait) -> None:
    """A weak model's scores cannot show quotas. Equal counts hint at them, but come by chance
    too often to be refused: in one of 18 samples of 200 from an even mix."""
    is_a_census = len(sample.rows) >= _NEARLY_EVERYONE * sample.frame.sum()
    if trait.numeric or sample.chances is not None or is_a_census:
        return
    counts = np.unique(sample.values[sample.is_labelled], return_counts=True)[1]
    if len(counts) > 1 and not np.ptp(counts):
        warn(
            f"The labels have exactly {counts[0]:,} authors in each class of {trait.name}. If they "
            "were chosen so, they are no random sample, and these estimates are wrong: give "
            "`shares` --labels-chosen by-class, or state the chances in a column `chance`."
        )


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
