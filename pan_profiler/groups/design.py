"""The labelled authors as a random sample: who was drawn, and whom each stands for.

A sheet of `sample` records its draw, and arrives verified. Other labels are taken as they state in
a column `chance`, or else as a simple random sample within each group. That claim is then tested.
Every author has a score and a length, labelled or not, so a draw that was not random can often be
seen, and is refused.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import count, warn
from pan_profiler.data import (
    ANSWERED,
    CHARACTERS,
    FIXED_SIZE,
    FLAG,
    LANG,
    NON_PERSON,
    PROBABILITY,
    TEXT_COUNT,
    VERIFIED,
)
from pan_profiler.errors import InputError
from pan_profiler.groups.population import in_population
from pan_profiler.groups.tables import IS_LISTED, Labels, Predictions
from pan_profiler.groups.working_model import expected_deviations, regressors, response_weights

NOT_A_PERSON, OTHER_LANGUAGE = "not_a_person", "other_language"
HOW_TO_DRAW = (
    "Draw about 200 authors with `pan-profiler sample -i INPUT -n 200 -o sheet.xlsx`, fill the "
    "sheet in, and give it as --truth."
)

_NEARLY_EVERYONE = 0.9
"""A truth that has this share of the authors is a list of everyone."""
_FAR_FROM_A_CENSUS = 0.75
"""If such a list states probabilities whose mean is lower, not all of its authors were drawn."""
_SMALLEST_STRATUM = 5
_EXPECTED_IN_A_LANGUAGE = 7
"""A random sample that should have so many authors of a language has none once in 1,000 draws."""
_MISCOUNT_ERRORS, _MISCOUNT_SHARE = 3, 0.05
"""Rows stand for clearly too many or too few authors if they are off by this many standard errors,
and by this share, which allows for rounded probabilities."""
_SCORES_LEVEL, _OTHER_LEVEL = 2e-4, 1e-4
"""The probability of refusing a random sample: by its scores, and by each of the other tests."""
_TIE_SEED = 48_271
"""Ties are broken by a generator that no sample is likely to have been drawn with."""
_LARGEST_RANK = np.sqrt(3)
"""The largest of evenly spread ranks, once they have a mean of 0 and a variance of 1."""
_LEAKED_CORRELATION, _LEAKED_ERRORS = 0.95, 2
"""Scores have leaked if they follow the labels so closely, and are in every class surer than other
authors' by so many standard errors."""
_LEAKED_ERRORS_IF_VERIFIED = 3
"""In a sample that is known to be random, nothing but a leak explains surer scores."""


@dataclass(frozen=True)
class Sample:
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
                f"The sample has {count(blank, 'row')} left blank for {traits}. The estimates take "
                "them to be like the labelled authors with the same scores, and the intervals "
                "cover whatever they are."
            )
        if non_persons := int(self.is_non_person.sum()):
            yield (
                f"The labels mark {count(non_persons, 'account')} as a bot or an organisation. The "
                "estimates are for people, without the share of all accounts that this implies."
            )


def _in_skipped_languages(
    scores: pd.DataFrame, is_covered: Array, is_drawn: Array, groups: Sequence[Array]
) -> Array:
    """Whether each author writes a language from which, evidently, nobody was meant to be drawn."""
    languages, expected = _languages(scores), np.zeros(len(scores))
    for rows in filter(len, groups or [np.flatnonzero(is_covered)]):
        expected[rows] = np.maximum(expected[rows], is_drawn[rows].mean())
    is_missed = np.bincount(languages, is_drawn & is_covered) == 0
    is_large = np.bincount(languages, expected) >= _EXPECTED_IN_A_LANGUAGE
    return np.asarray((is_missed & is_large)[languages])


def _languages(scores: pd.DataFrame) -> Array:
    """A number for each author's language. Those that the model does not know count as one."""
    names = scores[LANG].where(scores[FLAG] != OTHER_LANGUAGE, OTHER_LANGUAGE)
    return np.asarray(pd.factorize(names, sort=True)[0])


def _lists_everyone(is_covered: Array, is_listed: Array, probabilities: Array | None) -> bool:
    if (is_listed & is_covered).sum() < max(_NEARLY_EVERYONE * is_covered.sum(), 1):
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
    error = np.sqrt(max(variance, 0) * authors / total)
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


def usable_scores(
    sample: Sample, scores: pd.DataFrame, labels: Labels, predictions: Predictions | None
) -> Predictions | None:
    """The predictions, or None if they show that their model was trained on the labelled authors.

    It would seem to make no errors, and the intervals would be far too narrow.
    """
    if predictions is None:
        return None
    is_used = predictions.is_believed & sample.is_covered
    rows = sample.rows[(labels.is_given & is_used)[sample.rows]]
    if not len(rows):
        return predictions
    certainty = _certainty(predictions, is_used)
    features = regressors(predictions, sample.is_covered, for_classes=False)
    deviations = labels.values[rows] - labels.values[rows].mean(axis=0)
    fitted = expected_deviations(features, rows, deviations, np.ones(len(rows)), False)[rows]
    places = np.searchsorted(np.flatnonzero(is_used), rows)
    leaked = has_leaked(certainty[is_used], places, labels.values[rows], fitted)
    if sample.is_verified:
        everyone = np.flatnonzero(is_used)
        strata = _Strata(sample, everyone, _languages(scores)[everyone])
        leaked |= strata.errors(_ranks(certainty), True).max() > _LEAKED_ERRORS_IF_VERIFIED
    if not leaked:
        return predictions
    warn(
        f"The model seems to have been trained on these labels for {labels.trait.name}, so its "
        "predictions are set aside."
    )
    return None


def has_leaked(certainty: Array, rows: Array, labels: Array, scores: Array) -> bool:
    """Whether a model seems to have been trained on some labelled authors, however chosen.

    Their scores then follow their labels closely, and in every class are more certain than other
    authors' scores. No choice by class does that. A number's classes are its high and low values.

    Args:
        certainty: For every author, how far their scores are from the usual ones.
        rows: The labelled authors.
        labels: Their rows of `Labels.values`.
        scores: Their scores, in the same columns.
    """
    others = len(certainty) - len(rows)
    if not (others and len(rows) and np.ptp(labels, axis=0).any() and np.ptp(scores, axis=0).any()):
        return False
    centred = [(table - table.mean(axis=0)).ravel() for table in (labels, scores)]
    if np.corrcoef(centred)[0, 1] < _LEAKED_CORRELATION:
        return False
    ranks = _ranks(certainty) * np.sqrt(12) / len(certainty)  # they have a variance of 1
    usual = np.delete(ranks, rows).mean()
    classes = labels[:, 0] > labels.mean() if labels.shape[1] == 1 else labels.argmax(axis=1)
    return all(
        own.mean() - usual > _LEAKED_ERRORS * np.sqrt(1 / len(own) + 1 / others)
        for own in (ranks[rows[classes == label]] for label in np.unique(classes))
    )


def require_random(
    samples: Sequence[tuple[Sample, Labels, Predictions | None]],
    scores: pd.DataFrame,
    remedy: str,
    groups: Sequence[Array] = (),
    columns: Mapping[str, Array] | None = None,
) -> None:
    """Refuse a sample whose scores or lengths differ from everyone's by more than chance allows.

    The tests are on ranks within groups: in each group alone, and summed over the groups, with each
    author in their first (van Elteren's test). Together they refuse at most 7 random samples in
    10,000, however many traits and groups there are. A verified sample is not tested.

    Args:
        samples: One for each trait that has labels, with those labels and the predictions.
        scores: The score table of the authors whom they were drawn from.
        remedy: The end of the error's message.
        groups: Each group's rows. Groups may have been sampled at different rates.
        columns: By name, further numbers that every author has, and that are compared too.
    """
    if not (samples := [one for one in samples if not one[0].is_verified]):
        return
    groups = groups or [np.arange(len(scores))]
    rows, numbers = np.concatenate(groups), np.repeat(range(len(groups)), list(map(len, groups)))
    first, languages = np.unique(rows, return_index=True)[1], _languages(scores)
    # Scores and lengths mean something else in another language, or with a flag.
    kinds = pd.factorize(scores[LANG] + scores[FLAG])[0]
    within_kinds = numbers * (kinds.max() + 1) + kinds[rows]
    amounts = scores[CHARACTERS if CHARACTERS in scores else TEXT_COUNT].to_numpy(float)
    shared = [
        ("amounts of text", amounts, _OTHER_LEVEL),
        ("numbers of groups", np.bincount(rows, minlength=len(scores)), 0),
    ]
    if columns:
        shared += [(f"values of {n}", v, _OTHER_LEVEL / len(columns)) for n, v in columns.items()]
    for sample, labels, predictions in samples:
        own = [*_score_features(predictions, labels.trait.name), *shared]
        tested = [(within_kinds, own), (numbers, [("languages", languages, _OTHER_LEVEL)])]
        for strata, features in tested:
            apart = _Strata(sample, rows, strata)
            together = _Strata(sample, rows[first], strata[first])
            for name, values, level in features:
                if not np.ptp(np.nan_to_num(values)):
                    continue
                in_each = apart.errors(ranks := _ranks(values))
                tests = [(in_each, _OTHER_LEVEL / (len(own) + 1) / len(in_each))]
                tests += [(together.errors(ranks, overall=True), level)] if level else []
                for errors, allowed in tests:
                    if errors.max() > -NormalDist().inv_cdf(allowed / len(samples) / 2):
                        raise _not_random(name, errors.max(), remedy)
        _warn_of_quotas(sample, labels)


def _not_random(name: str, errors: float, remedy: str) -> InputError:
    leak = " A model that was trained on them has the same effect." if "certainty" in name else ""
    return InputError(
        f"The labelled authors are not a random sample: their {name} differ from the other "
        f"authors' by {errors:.1f} standard errors, so an estimate from them would be biased."
        f"{leak} {remedy}"
    )


def _certainty(predictions: Predictions, is_used: Array) -> Array:
    """High for authors whom the model was trained on, and for those who are easy to label."""
    scores = np.nan_to_num(predictions.scores)
    distances = np.linalg.norm(scores - scores[is_used].mean(axis=0), axis=1)
    return np.asarray(distances * predictions.decided.notna().to_numpy())


def _score_features(predictions: Predictions | None, name: str) -> list[tuple[str, Array, float]]:
    """What is compared: its name, every author's value, and the level of the test over groups."""
    if predictions is None:
        return []
    # Of two classes, one's probability says all that the other's does.
    columns = predictions.scores.T[: 1 if len(predictions.classes) == 2 else None]
    certainty = _certainty(predictions, predictions.decided.notna().to_numpy())
    return [
        *((f"scores for {name}", column, _SCORES_LEVEL / len(columns)) for column in columns),
        (f"degrees of certainty for {name}", certainty, _OTHER_LEVEL),
    ]


def _ranks(values: Array) -> Array:
    """From 0 up. Ties are broken at random, so that the ranks of any group are spread evenly."""
    ties = np.random.default_rng(_TIE_SEED).random(len(values))
    return np.argsort(np.lexsort((ties, values)))


class _Strata:
    """Some authors by stratum. An author has an entry for each stratum that they are in."""

    def __init__(self, sample: Sample, rows: Array, strata: Array) -> None:
        rows, strata = rows[sample.is_covered[rows]], strata[sample.is_covered[rows]]
        self._rows, self._drawn = rows, np.flatnonzero(np.isin(rows, sample.rows))
        _, self._strata, self._sizes = np.unique(strata, return_inverse=True, return_counts=True)
        self._weights = None
        if sample.probabilities is not None and np.ptp(sample.probabilities):
            self._weights = sample.weights[np.searchsorted(sample.rows, rows[self._drawn])]

    def errors(self, ranks: Array, overall: bool = False) -> Array:
        """How many standard errors the drawn authors' ranks are from the middle of their strata.

        That is for each stratum that has a drawn author, or with `overall` for all together.
        """
        sizes, strata, weights = self._sizes, self._strata[self._drawn], self._weights
        keys = self._strata * len(ranks) + ranks[self._rows]
        places = np.searchsorted(np.sort(keys), keys[self._drawn])
        middles, spreads = np.cumsum(sizes) - (sizes + 1) / 2, np.sqrt(sizes * (sizes + 1.0) / 12)
        standardised = (places - middles[strata]) / spreads[strata]
        drawn = np.bincount(strata, minlength=len(sizes))
        has_any = np.flatnonzero(drawn)

        def totals(values: Array) -> Array:
            return values.sum(keepdims=True) if overall else np.bincount(strata, values)[has_any]

        if weights is None:
            sums, variances = abs(totals(standardised)), totals(1 - (drawn / sizes)[strata])
        else:
            # Authors who were unlikely to be drawn may all be missing, and have the extreme ranks.
            missed = ((sizes.sum() if overall else sizes[has_any]) - totals(weights)).clip(0)
            sums = abs(totals(weights * standardised)) - _LARGEST_RANK * missed
            factors = weights * (weights - 1)
            variances = np.maximum(totals(factors), totals(factors * standardised**2))
        errors = sums / np.sqrt(np.where(variances > 0, variances, np.inf))
        return errors if len(errors) else np.zeros(1)


def _warn_of_quotas(sample: Sample, labels: Labels) -> None:
    """Equal counts hint at quotas, which a weak model's scores cannot show.

    They come by chance too often to be refused: in one of 18 samples of 200 from an even mix.
    """
    is_a_census = len(sample.rows) >= _NEARLY_EVERYONE * sample.is_covered.sum()
    if labels.trait.numeric or sample.probabilities is not None or is_a_census:
        return
    counts = np.nansum(labels.values[sample.rows], axis=0)
    if len(counts := counts[counts > 0]) > 1 and not np.ptp(counts):
        warn(
            f"The labels have exactly {counts[0]:,.0f} authors in each class of "
            f"{labels.trait.name}. If they were chosen so, they are no random sample, and these "
            "estimates are wrong. Then give `shares` --labels-chosen by-class, or state each "
            "author's probability of being drawn in a column `chance`."
        )
