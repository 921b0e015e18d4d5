"""The labelled authors as a random sample: who was drawn, and whom each stands for.

A sheet of `sample` records its draw, and arrives verified. Other labels are taken as they state in
a column `chance`, or else as a simple random sample within each group. `diagnostics.py` then tests
that claim.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.late_pandas import pd
from pan_profiler._util.messages import count
from pan_profiler.data import (
    ANSWERED,
    FIXED_SIZE,
    FLAG,
    LANG,
    NON_PERSON,
    PROBABILITY,
    VERIFIED,
)
from pan_profiler.errors import InputError
from pan_profiler.groups.population import in_population
from pan_profiler.groups.tables import IS_LISTED
from pan_profiler.groups.working_model import response_weights

NOT_A_PERSON, OTHER_LANGUAGE = "not_a_person", "other_language"
HOW_TO_DRAW = (
    "Draw about 200 authors with `pan-profiler sample -i INPUT -n 200 -o sheet.xlsx`, fill the "
    "sheet in, and give it as --truth."
)

NEARLY_EVERYONE = 0.9
"""A truth that has this share of the authors is a list of everyone."""
_FAR_FROM_A_CENSUS = 0.75
"""If such a list states probabilities whose mean is lower, not all of its authors were drawn."""
_SMALLEST_STRATUM = 5
_EXPECTED_IN_A_LANGUAGE = 7
"""A random sample that should have so many authors of a language has none once in 1,000 draws."""
_MISCOUNT_ERRORS, _MISCOUNT_SHARE = 3, 0.05
"""Rows stand for clearly too many or too few authors if they are off by this many standard errors,
and by this share, which allows for rounded probabilities."""


@dataclass(frozen=True)
class LabelledSample:
    """The authors who were drawn."""

    is_covered: Array
    """(authors,): whether the sample stands for an author."""
    rows: Array
    """The drawn authors, in ascending order. The arrays below have an entry for each."""
    is_non_person: Array
    probabilities: Array | None = None
    """The inclusion probabilities, if they are known. Otherwise they are equal within a group."""
    is_verified: bool = False
    """The draw was recorded, and has been checked against the input."""
    undrawn: int = 0
    """How many empty cells of a list of everyone are taken for authors who were not drawn."""

    @property
    def weights(self) -> Array:
        """The design weights, up to a factor."""
        return np.ones(len(self.rows)) if self.probabilities is None else 1 / self.probabilities

    @property
    def strata(self) -> Array:
        """A number for each set of rows that were drawn at one rate, as a group's authors are.

        A draw by group is balanced between its groups already, so predictions can gain only on the
        differences within them. Rates that few rows have count as one stratum.
        """
        _, rates, sizes = np.unique(self.weights, return_inverse=True, return_counts=True)
        return np.where(sizes[rates] >= _SMALLEST_STRATUM, rates + 1, 0)

    @classmethod
    def of(
        cls,
        labels: pd.DataFrame,
        scores: pd.DataFrame,
        traits: Sequence[str],
        min_texts: int = 1,
        groups: Sequence[Array] = (),
    ) -> Self:
        """The sample for some traits, from `labels_by_row`. `groups` has each group's rows."""
        is_covered, is_listed = in_population(scores, min_texts), labels[IS_LISTED].to_numpy()
        is_verified = VERIFIED in labels and bool(labels[VERIFIED].eq(True).any())
        probabilities = labels[PROBABILITY].to_numpy(float) if PROBABILITY in labels else None
        is_answered = labels[list(map(ANSWERED.format, traits))].eq(True).all(axis=1).to_numpy()
        if probabilities is None:
            is_drawn = is_listed & is_answered
            is_covered = is_covered & ~_in_skipped_languages(scores, is_covered, is_drawn, groups)
        undrawn = 0
        if not is_verified and _lists_everyone(is_covered, is_listed, probabilities):
            undrawn = int((is_covered & is_listed & ~is_answered).sum())
            is_listed = is_listed & is_answered
        if probabilities is not None and not is_verified:
            has_text = in_population(scores)
            is_fixed = FIXED_SIZE in labels and bool(labels[FIXED_SIZE].eq(True).any())
            _require_right_total(probabilities[is_listed & has_text], int(has_text.sum()), is_fixed)
        rows = np.flatnonzero(is_listed & is_covered)
        stated = None if probabilities is None else probabilities[rows]
        is_non_person = labels[NON_PERSON].to_numpy()[rows]
        return cls(is_covered, rows, is_non_person, stated, is_verified, undrawn)

    def without_blanks(self, is_labelled: Array, features: Array) -> tuple[Array, Array]:
        """The places of the rows that are not blank, and their weights once they stand for all.

        A blank row is taken to be like the labelled authors who have the same scores.
        """
        weights, people = self.weights, ~self.is_non_person
        own = features[self.rows[people]]
        weights[people] = response_weights(own, is_labelled[people], weights[people])
        places = np.flatnonzero(weights)
        return places, weights[places]

    def describe(self, is_labelled: Array, traits: str) -> Iterator[str]:
        """Sentences on the rows that have no label. `is_labelled` has an entry for each row."""
        if self.undrawn:
            yield (
                f"The truth lists everyone, so the {count(self.undrawn, 'author')} with an empty "
                f"cell for {traits} are taken as not drawn. Write `unsure` for one who was drawn "
                "but could not be labelled."
            )
        if blank := int((~is_labelled & ~self.is_non_person).sum()):
            yield (
                f"The sample has {count(blank, 'row')} left blank or unsure for {traits}. The "
                "estimates assume that these authors are like labelled authors with the same "
                "prediction. The intervals hold whatever their true labels are."
            )
        if non_persons := int(self.is_non_person.sum()):
            yield (
                f"The labels mark {count(non_persons, 'account')} as a bot or an organisation. The "
                "numbers of people and of other accounts are estimated from that, and the results "
                "are for people."
            )


def _in_skipped_languages(
    scores: pd.DataFrame, is_covered: Array, is_drawn: Array, groups: Sequence[Array]
) -> Array:
    """Whether each author writes a language from which, evidently, nobody was meant to be drawn."""
    languages, expected = languages_of(scores), np.zeros(len(scores))
    for rows in filter(len, groups or [np.flatnonzero(is_covered)]):
        expected[rows] = np.maximum(expected[rows], is_drawn[rows].mean())
    is_missed = np.bincount(languages, is_drawn & is_covered) == 0
    is_large = np.bincount(languages, expected) >= _EXPECTED_IN_A_LANGUAGE
    return np.asarray((is_missed & is_large)[languages])


def languages_of(scores: pd.DataFrame) -> Array:
    """A number for each author's language. Those that the model does not know count as one."""
    names = scores[LANG].where(scores[FLAG] != OTHER_LANGUAGE, OTHER_LANGUAGE)
    return np.asarray(pd.factorize(names, sort=True)[0])


def _lists_everyone(is_covered: Array, is_listed: Array, probabilities: Array | None) -> bool:
    if (is_listed & is_covered).sum() < max(NEARLY_EVERYONE * is_covered.sum(), 1):
        return False
    return probabilities is None or bool(probabilities[is_listed].mean() < _FAR_FROM_A_CENSUS)


def _require_right_total(probabilities: Array, authors: int, is_fixed: bool) -> None:
    """Refuse rows that, by their stated probabilities, stand for another number of authors.

    The total is less free to vary where the draw `is_fixed` in size, by Hájek's approximation.
    """
    if not len(weights := 1 / probabilities):
        return
    total, variance = weights.sum(), weights @ (weights - 1)
    if is_fixed and variance:
        variance -= (weights - 1).sum() ** 2 / (1 - probabilities).sum()
    error = np.sqrt(max(float(variance), 0) * authors / total)
    if abs(total - authors) <= max(_MISCOUNT_ERRORS * error, _MISCOUNT_SHARE * authors):
        return
    cause = (
        "Rows of two draws may have been put together."
        if total > authors
        else "The input may have grown since the draw, or rows may have been deleted. Put back, "
        "blank, any that were hard to label. If the labeller only stopped early, multiply every "
        f"chance by {total / authors:.3g}."
    )
    raise InputError(
        f"By its column `chance`, the truth stands for {total:,.0f} authors, but there are "
        f"{authors:,}, so an estimate from it would be biased. {cause} Otherwise draw again with "
        "`pan-profiler sample`, whose sheets can be extended."
    )
