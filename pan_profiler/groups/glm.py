"""Weighted linear, logistic and Poisson regressions, with each row's influence on the fit.

A row's influence is what it adds to the coefficients, to first order. Its residual is divided by
one less its leverage, so the sum of the squared influences is the HC3 covariance (MacKinnon and
White, 1985).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from pan_profiler._util.arrays import Array
from pan_profiler.data import Family
from pan_profiler.errors import InputError

_NEWTON_STEPS = 50
_COLLINEAR = 1e-10
"""A term is collinear if the terms before it leave less than this share of its sum of squares."""
_FULL_LEVERAGE = 1 - 1e-8
_CELLS_AT_A_TIME = 2_000_000


class NoFitError(InputError):
    """The rows do not determine some coefficient."""


@dataclass(frozen=True)
class Fit:
    """A fitted regression, with the rows that it was fitted on."""

    family: Family
    x: sparse.csr_array
    y: Array
    weights: Array
    coefficients: Array
    inverse_information: Array

    def pulls(self, x: sparse.csr_array, y: Array, term: int) -> Array:
        """How far a unit of weight on each of some other rows would move one coefficient."""
        fitted = _mean_and_variance(x @ self.coefficients, self.family)[0]
        return np.asarray((y - fitted) * (x @ self.inverse_information[:, term]))

    def influence(self, rows: Array | slice = slice(None)) -> Array:
        """(rows, terms): what each adds to the coefficients."""
        directions, residuals, leverages = self._parts(rows)
        factors = self.weights[rows] * residuals / (1 - leverages.clip(max=_FULL_LEVERAGE))
        return np.asarray(directions * factors[:, None])

    def influence_in_pieces(self, rows: Array) -> Iterator[Array]:
        """The same, a few rows at a time, so that many authors need little memory."""
        pieces = 1 + len(rows) * len(self.coefficients) // _CELLS_AT_A_TIME
        return map(self.influence, np.array_split(rows, pieces))

    def degrees_of_freedom(self, terms: Sequence[str]) -> Array:
        """For each coefficient, one less than the effective number of rows that it rests on.

        That number comes from the partial leverages. It is small for a rare level, and for a
        covariate with a long tail.
        """
        directions, _, leverages = self._parts(slice(None))
        if leverages.max() > _FULL_LEVERAGE:
            moved = abs(directions[leverages.argmax()]) / abs(directions).max(axis=0)
            term = terms[int(np.flatnonzero(moved > 1 - 1e-6).max(initial=0))]
            raise NoFitError(
                f"One labelled author alone decides {term}, so its error cannot be told. Drop the "
                "term, or label more authors."
            )
        variances = _mean_and_variance(self.x @ self.coefficients, self.family)[1]
        squares = directions**2 * (self.weights**2 * variances)[:, None]
        squares /= squares.sum(axis=0)
        return np.asarray(np.maximum(1 / (squares**2).sum(axis=0) - 1, 1))

    def _parts(self, rows: Array | slice) -> tuple[Array, Array, Array]:
        """The direction in which each row moves the coefficients, its residual and its leverage."""
        x = self.x[rows]
        fitted, variances = _mean_and_variance(x @ self.coefficients, self.family)
        directions = x @ self.inverse_information
        leverages = self.weights[rows] * variances * x.multiply(directions).sum(axis=1)
        return directions, self.y[rows] - fitted, leverages


def fit(x: sparse.csr_array, y: Array, weights: Array, family: Family, terms: Sequence[str]) -> Fit:
    """Solve by iteratively reweighted least squares. A `NoFitError` names the term at fault."""
    squares = _gram(x, weights)
    if (place := next(_collinear(squares), None)) is not None:
        raise NoFitError(_collinearity(squares, place, terms))
    # Scaled, so that neither rounding nor the test of convergence depends on a column's unit.
    scales = np.sqrt(weights.sum() / squares.diagonal())
    scaled = x @ sparse.diags_array(scales)
    linear = _starting_values(y, weights, family)
    coefficients, step = np.zeros((2, len(scales)))
    for number in range(_NEWTON_STEPS):
        fitted, variances = _mean_and_variance(linear, family)
        information = _gram(scaled, weights * variances)
        if np.linalg.eigvalsh(information)[0] <= 1e-13 * (weights @ variances):
            break
        # Only the first step starts from values that no coefficients give.
        lag = variances * (linear - scaled @ coefficients)
        step = np.linalg.solve(information, scaled.T @ (weights * (y - fitted + lag)))
        coefficients += step
        linear = scaled @ coefficients
        if number and abs(step).max() <= 1e-8 * (1 + abs(coefficients).max()):
            inverse = np.linalg.inv(information) * np.outer(scales, scales)
            return Fit(family, x, y, weights, coefficients * scales, inverse)
    term = terms[int(np.argmax(abs(step) * (np.array(terms) != "Intercept")))]
    if family == "linear":
        raise NoFitError(f"There are too few labels to tell {term} from the other terms.")
    raise NoFitError(
        f"{term} is separated: it tells the outcome of some authors without fail, so its "
        "coefficient has no end. Drop the term, merge its rare levels, or label more authors."
    )


def independent_columns(x: sparse.csr_array) -> Array:
    """The places of the columns that do not follow from those before them."""
    dropped = list(_collinear(_gram(x, np.ones(x.shape[0]))))
    return np.delete(np.arange(x.shape[1]), dropped)


def _collinear(squares: Array) -> Iterator[int]:
    left = squares.copy()
    for place in range(len(squares)):
        if left[place, place] <= _COLLINEAR * squares[place, place]:
            yield place
        else:
            left -= np.outer(left[:, place], left[place]) / left[place, place]


def _collinearity(squares: Array, place: int, terms: Sequence[str]) -> str:
    earlier = squares[:place, :place]
    shares = abs(np.linalg.solve(earlier, squares[:place, place])) * np.sqrt(earlier.diagonal())
    others = [t for t, s in zip(terms, shares, strict=False) if s > 1e-6 * shares.max()]
    cause = f"follows from {', '.join(others[:8])}" if others else "is 0 for every author"
    return f"{terms[place]} is collinear: it {cause}. Drop a term."


def _starting_values(y: Array, weights: Array, family: Family) -> Array:
    """The linear predictor of values that lie between each outcome and a middling one."""
    if family == "logistic":
        return np.asarray(special.logit((y + 0.5) / 2))
    if family == "poisson":
        return np.asarray(np.log((y + (np.average(y, weights=weights) or 1)) / 2))
    return y


def _mean_and_variance(linear: Array, family: Family) -> tuple[Array, Array]:
    if family == "logistic":
        probabilities = special.expit(linear)
        return probabilities, probabilities * special.expit(-linear)
    if family == "poisson":
        rates = np.exp(linear.clip(max=300))
        return rates, rates
    return linear, np.ones(len(linear))


def _gram(x: sparse.csr_array, weights: Array) -> Array:
    return np.asarray((x.T @ sparse.csr_array(x.multiply(weights[:, None]))).toarray())
