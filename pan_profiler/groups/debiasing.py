"""A regression with predicted traits, by predict-then-debias.

The method is that of Chen and Chen (2000), and of Kluger, Lu, Zrnic, Wang and Bates (2025). It is
three ordinary weighted fits:

    estimate = fit(drawn, true) + λ (fit(everyone, predicted) - fit(drawn, predicted))

The bracket is zero on average whatever the predictions get wrong. Each coefficient has its own λ,
which makes its variance least, and which is near zero where the predictions tell nothing. The
variance is the sum of each author's squared influence on the whole.

The estimate takes rows that were left blank to be like the labelled authors with the same scores.
An interval reaches the least and the greatest coefficient that any values in those rows would give.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from pan_profiler._util.arrays import Array
from pan_profiler.data import Family
from pan_profiler.groups import glm
from pan_profiler.groups.estimates import LEVEL, Z, centred_within, critical_value
from pan_profiler.groups.glm import Fit, NoFitError

_MOST_ROUNDS = 8
"""Of the search for the blanks' most extreme values, which mostly settles in two or three."""


@dataclass(frozen=True)
class MatrixRows:
    """Some rows of a design matrix, with their outcomes."""

    x: sparse.csr_array
    y: Array

    def __getitem__(self, places: Array) -> "MatrixRows":
        return MatrixRows(self.x[places], self.y[places])


@dataclass(frozen=True)
class Drawn:
    """Some authors of the sample. The first have true values, and any others are no persons."""

    authors: Array
    """Their places among everyone."""
    weights: Array
    """Their design weights, times any survey weights."""
    strata: Array
    """Their `LabelledSample.strata`."""


@dataclass(frozen=True)
class _Debiased:
    coefficients: Array
    covariance: Array
    degrees_of_freedom: Array
    labels_only: Fit

    @property
    def errors(self) -> Array:
        return np.sqrt(self.covariance.diagonal())


class Debiaser:
    """Corrects fits on the true values of a sample.

    Args:
        family: The kind of regression.
        terms: The coefficients' names.
        predicted: Every author's row as the predictions lead one to expect it, if there are any.
        weights: Every author's survey weight.
    """

    def __init__(
        self, family: Family, terms: Sequence[str], predicted: MatrixRows | None, weights: Array
    ) -> None:
        self._family, self._terms, self._everyone = family, terms, None
        if predicted is not None:
            # A trait with no scores is the same for everyone, and its terms then gain nothing.
            self._columns = glm.independent_columns(predicted.x)
            with suppress(NoFitError):
                self._everyone = self._fit_predicted(
                    predicted.x[:, self._columns], predicted.y, weights
                )
        if self._everyone:
            pieces = self._everyone.influence_in_pieces(np.arange(len(weights)))
            self._everyones_covariance = np.asarray(sum(piece.T @ piece for piece in pieces))

    def table(
        self, true: MatrixRows, answered: Drawn, candidates: MatrixRows, whole: Drawn
    ) -> tuple[pd.DataFrame, Array]:
        """The coefficients with their intervals, and their covariance.

        Args:
            true: The labelled authors' rows.
            answered: The labelled and then the non-persons, weighted to stand for the blanks too.
            candidates: For each combination of values that blanks might hide, a row a blank.
            whole: The labelled, the blanks and then the non-persons, with their own weights.
        """
        fit = self._debiased(true, answered)
        blanks = len(whole.authors) - len(answered.authors)
        # (2, terms) each: the least and the greatest coefficient, with its error and its freedom.
        ends, errors, freedom = (
            np.tile(part, (2, 1)) for part in (fit.coefficients, fit.errors, fit.degrees_of_freedom)
        )
        for term in range(len(self._terms) if blanks else 0):
            for side, sign in enumerate((-1, 1)):
                filled = self._most_extreme(fit.labels_only, candidates, whole, blanks, term, sign)
                extreme = self._debiased(filled, whole)
                ends[side, term] = extreme.coefficients[term]
                errors[side, term] = extreme.errors[term]
                freedom[side, term] = extreme.degrees_of_freedom[term]
        ends = np.array(
            [np.minimum(ends[0], fit.coefficients), np.maximum(ends[1], fit.coefficients)]
        )
        errors = errors.clip(np.finfo(float).tiny ** 0.25)  # a perfect fit has none
        gaps = (ends[1] - ends[0]) / errors.max(axis=0)
        margins = special.stdtrit(freedom, (1 + LEVEL) / 2) * errors * critical_value(gaps) / Z

        # How far zero lies beyond each bound. p is the level at which the interval would reach it.
        beyond = np.array([ends[0], -ends[1]]) / errors
        nearer = beyond.argmax(axis=0), np.arange(len(gaps))
        tails = special.stdtr(freedom[nearer], [-beyond[nearer], -beyond[nearer] - gaps])
        columns = {
            "term": self._terms,
            "estimate": fit.coefficients,
            "low": ends[0] - margins[0],
            "high": ends[1] + margins[1],
            "p": np.where(beyond[nearer] > 0, tails.sum(axis=0), 1.0),
            "std_error": fit.errors,
            "labels_only": fit.labels_only.coefficients,
        }
        return pd.DataFrame(columns), fit.covariance

    def _debiased(self, true: MatrixRows, drawn: Drawn) -> _Debiased:
        alone = glm.fit(true.x, true.y, drawn.weights[: len(true.y)], self._family, self._terms)
        freedom, coefficients = alone.degrees_of_freedom(self._terms), alone.coefficients.copy()
        influence = np.zeros((len(drawn.authors), len(self._terms)))
        influence[: len(true.y)] = alone.influence()
        if not (everyone := self._everyone):
            return _Debiased(coefficients, influence.T @ influence, freedom, alone)
        try:
            rows = MatrixRows(everyone.x, everyone.y)[drawn.authors]
            sampled = self._fit_predicted(rows.x, rows.y, drawn.weights)
        except NoFitError:
            return _Debiased(coefficients, influence.T @ influence, freedom, alone)

        # A drawn author moves the bracket through both of its fits, and any other through one.
        among_everyone = everyone.influence(drawn.authors)
        bracket = among_everyone - sampled.influence()
        of_the_others = self._everyones_covariance - among_everyone.T @ among_everyone
        within = centred_within(drawn.strata, bracket, np.ones(len(bracket)))
        squares = (within**2).sum(axis=0) + of_the_others.diagonal()
        is_moved = squares > 1e-9 * self._everyones_covariance.diagonal()  # a census is not
        products = -(influence[:, self._columns] * within).sum(axis=0)
        tuning = np.where(is_moved, products, 0).clip(0) / np.where(is_moved, squares, 1)

        coefficients[self._columns] += tuning * (everyone.coefficients - sampled.coefficients)
        without_predictions = (influence**2).sum(axis=0).clip(np.finfo(float).tiny)
        influence[:, self._columns] += tuning * bracket
        covariance = influence.T @ influence
        covariance[np.ix_(self._columns, self._columns)] += np.outer(tuning, tuning) * of_the_others
        # Among a few authors, λ can explain much by luck. It costs up to a degree of freedom.
        explained = 1 - covariance.diagonal().clip(max=without_predictions) / without_predictions
        return _Debiased(coefficients, covariance, np.maximum(freedom - explained, 1), alone)

    def _fit_predicted(self, x: sparse.csr_array, y: Array, weights: Array) -> Fit:
        return glm.fit(x, y, weights, self._family, [self._terms[n] for n in self._columns])

    def _most_extreme(
        self, start: Fit, candidates: MatrixRows, whole: Drawn, blanks: int, term: int, sign: int
    ) -> MatrixRows:
        """The labelled authors' rows, and the blanks' filled in to push one coefficient furthest.

        Each blank takes the values that pull hardest on the present fit, until none changes.
        """
        weights, tried, fit = whole.weights[: len(start.y) + blanks], {}, start
        for _ in range(_MOST_ROUNDS):
            pulls = sign * fit.pulls(candidates.x, candidates.y, term).reshape(-1, blanks)
            chosen = pulls.argmax(axis=0) * blanks + np.arange(blanks)
            if chosen.tobytes() in tried:
                break
            x = sparse.vstack([start.x, candidates.x[chosen]], format="csr")
            try:
                y = np.append(start.y, candidates.y[chosen])
                fit = glm.fit(x, y, weights, self._family, self._terms)
            except NoFitError as error:
                raise NoFitError(
                    f"The rows left blank could give {self._terms[term]} any value at all. Fill in "
                    "more of them, or drop terms."
                ) from error
            tried[chosen.tobytes()] = fit
        best = max(tried.values(), key=lambda fit: sign * fit.coefficients[term])
        return MatrixRows(best.x, best.y)
