"""Compare the labelled authors with everyone, to see a draw that was not random or a model's leak.

Every author has a score and a length, labelled or not. If the labelled authors' differ by more than
chance allows, either they are no random sample, or the model was trained on them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.late_pandas import pd
from pan_profiler._util.messages import warn
from pan_profiler.data import (
    CHARACTERS,
    FLAG,
    LANG,
    TEXT_COUNT,
)
from pan_profiler.errors import InputError
from pan_profiler.groups.design import NEARLY_EVERYONE, LabelledSample, languages_of
from pan_profiler.groups.tables import Labels, Predictions
from pan_profiler.groups.working_model import expected_deviations, regressors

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


def usable_scores(
    sample: LabelledSample, scores: pd.DataFrame, labels: Labels, predictions: Predictions | None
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
        strata = _Strata(sample, everyone, languages_of(scores)[everyone])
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
    samples: Sequence[tuple[LabelledSample, Labels, Predictions | None]],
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
    first, languages = np.unique(rows, return_index=True)[1], languages_of(scores)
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

    def __init__(self, sample: LabelledSample, rows: Array, strata: Array) -> None:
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


def _warn_of_quotas(sample: LabelledSample, labels: Labels) -> None:
    """Equal counts hint at quotas, which a weak model's scores cannot show.

    They come by chance too often to be refused: in one of 18 samples of 200 from an even mix.
    """
    is_a_census = len(sample.rows) >= NEARLY_EVERYONE * sample.is_covered.sum()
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
