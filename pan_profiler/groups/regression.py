"""A linear or logistic regression over authors, in which some variables are predicted traits.

This is design-based supervised learning (Egami, Hinck, Stewart and Wei, 2023). A regression
solves sum(m) = 0, where m = x (y - fitted) is an author's term in its estimating equations. Here
every author adds the term that is expected from their predictions, and each labelled author adds
the difference between their true and their expected term, divided by their chance of being drawn.
That sum is unbiased whatever the model gets wrong. A better model only makes it less noisy.

The expected term is a mean over imputed values. They come from a working model of the labels,
given the predictions and the formula's other variables, which is cross-fitted on the labelled.

The variance is a sandwich with two parts. One is that of authors drawn from a population: with
every author labelled it is all there is, and is White's HC0. The other is that of the sample.
Rows that the labeller left blank are seldom random, so an interval spans their extreme cases.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse, special, stats

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import count
from pan_profiler.data import Trait
from pan_profiler.errors import InputError
from pan_profiler.groups.formula import Column, Design, Formula

Family = Literal["linear", "logistic"]

_IMPUTATIONS = 10
_FOLDS = 10
_FEWEST_LABELS = 20
_LABELS_A_COEFFICIENT = 5
_FEWEST_IN_A_LEVEL = 3
_RIDGE = 3.0
"""The working model's penalty, on standardised predictions."""
_COVARIATE_SCALE = 0.5
"""The other variables are shrunk more, since they may be many, and tell less."""
_NEWTON_STEPS = 50
_COLLINEAR = 1e-10
"""A term is collinear if the terms before it leave less than this share of its sum of squares."""


@dataclass(frozen=True)
class PredictedTrait:
    """One trait, with a row for each author. A class is given by its place in `trait.classes`."""

    trait: Trait
    scores: Array
    """A column of probabilities for each class, or one column of predicted numbers."""
    labels: Array
    """NaN for an author who has none."""


@dataclass(frozen=True)
class Study:
    """All that a regression is fitted on, with a row for each author."""

    columns: Mapping[str, Column]
    traits: Mapping[str, PredictedTrait]
    chances: Array
    """Each author's chance of being drawn for labelling, up to a factor. NaN if not drawn."""
    is_non_person: Array
    """Labelled as a bot or an organisation. They are outside the population, and add no term."""
    seems_person: Array
    """The model has flagged nothing. Another author counts only by a label."""

    @property
    def is_labelled(self) -> Array:
        """Drawn, a person, and with a label for every trait."""
        values = [self.chances, *(predicted.labels for predicted in self.traits.values())]
        labelled: Array = ~np.isnan(values).any(axis=0) & ~self.is_non_person
        return labelled

    @property
    def is_blank(self) -> Array:
        """Drawn, but left without some label."""
        blank: Array = ~np.isnan(self.chances) & ~self.is_labelled & ~self.is_non_person
        return blank


@dataclass(frozen=True)
class Coefficient:
    """One term's estimate, with its 95% interval and its two-sided p against zero."""

    term: str
    estimate: float
    low: float
    high: float
    p: float
    naive: float | None
    """What taking the predicted labels for true gives, if that can be fitted."""


@dataclass(frozen=True)
class Fit:
    """A fitted regression."""

    family: Family
    event: str | None
    """The class that the outcome counts as 1."""
    coefficients: Sequence[Coefficient]


def fit_regression(formula: Formula, study: Study, family: Family | None = None) -> Fit:
    """Fit the corrected regression. Without `family`, an outcome of two classes is logistic."""
    _require_labels(study)
    rows = _Rows(study)
    design = formula.design(rows.data, rows.weights)
    family = family or ("linear" if design.event is None else "logistic")
    if family == "logistic" and not np.isin(design.y, (0, 1)).all():
        raise InputError(
            f"A logistic regression needs an outcome of two classes, or of 0 and 1, and "
            f"{formula.outcome} is not. Set a threshold, as in I({formula.outcome} > 30)."
        )
    _require_enough(design, rows, study)
    estimates, jacobian = _solve(design, rows.weights, family)
    errors, degrees, shifts = _uncertainty(design, rows, estimates, jacobian, family)
    least, most = estimates + shifts.min(axis=0), estimates + shifts.max(axis=0)
    margins = stats.t.ppf(0.975, degrees) * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        t = abs(np.clip(0, least, most)) / errors
    p = np.nan_to_num(2 * stats.t.sf(t, degrees), nan=1.0)
    try:
        naive = _solve(design, rows.naive_weights, family)[0].tolist()
    except InputError:
        naive = [None] * len(estimates)
    figures = np.column_stack([estimates, least - margins, most + margins, p]).tolist()
    coefficients = [
        Coefficient(term, estimate, low, high, chance, plain)
        for term, (estimate, low, high, chance), plain in zip(
            design.terms, figures, naive, strict=True
        )
    ]
    return Fit(family, design.event, coefficients)


class _Rows:
    """One table of all the values that authors are given, so that the formula is computed once.

    It has every author's imputations, their predicted labels, the true labels, and what the rows
    left blank would be in each extreme case. Each attribute that is an array of places says
    where in the table those are.
    """

    def __init__(self, study: Study) -> None:
        size, is_drawn = len(study.chances), ~np.isnan(study.chances)
        self.labelled, self.blank = map(np.flatnonzero, (study.is_labelled, study.is_blank))
        self.non_persons = np.flatnonzero(study.is_non_person & is_drawn)
        self.seems_person = study.seems_person.astype(float)
        inverse = np.where(is_drawn, 1 / study.chances, 0)
        self.stands_for = inverse * size / inverse.sum()
        self._authors: list[Array] = []
        self._values: dict[str, list[Array]] = {name: [] for name in study.traits}

        everyone, rng = np.arange(size), np.random.default_rng(0)
        imputed = {name: _imputations(name, study, rng) for name in study.traits}
        self.imputed = np.array(
            [
                self._add(everyone, {name: values[draw] for name, values in imputed.items()})
                for draw in range(_IMPUTATIONS)
            ]
        )
        predicted = self._add(everyone, {n: _predicted(n, study) for n in study.traits})
        labels = {name: trait.labels for name, trait in study.traits.items()}
        self.true = self._add(self.labelled, labels)
        self.extremes = [self._add(self.blank, case) for case in _extreme_cases(study, imputed)]

        authors = np.concatenate(self._authors)
        self.weights, self.naive_weights = np.zeros((2, len(authors)))
        known = np.where(study.is_blank, 0, self.stands_for)
        self.weights[self.imputed] = self.seems_person * (1 - known) / _IMPUTATIONS
        self.weights[self.true] = self.stands_for[self.labelled]
        self.naive_weights[predicted] = study.seems_person
        self.data = {name: column[authors] for name, column in study.columns.items()}
        for name, values in self._values.items():
            self.data[name] = _as_column(study.traits[name].trait, np.concatenate(values))

    def _add(self, authors: Array, values: Mapping[str, Array]) -> Array:
        start = sum(map(len, self._authors))
        self._authors.append(authors)
        for name, column in self._values.items():
            column.append(values[name][authors])
        return np.arange(start, start + len(authors))


def _imputations(name: str, study: Study, rng: np.random.Generator) -> Array:
    """Evenly spaced quantiles of each author's true value, by a model that did not see it."""
    from sklearn.linear_model import LogisticRegression, Ridge

    trait, labels = study.traits[name].trait, study.traits[name].labels
    is_labelled, features = study.is_labelled, _features(study)
    folds = np.empty(len(labels), int)
    folds[np.lexsort((rng.random(len(labels)), labels, ~is_labelled))] = (
        np.arange(len(labels)) % _FOLDS
    )
    expected = np.zeros((len(labels), trait.width))
    for fold in np.unique(folds):
        taught, scored = is_labelled & (folds != fold), folds == fold
        if trait.numeric:
            line = Ridge(_RIDGE).fit(features[taught], labels[taught])
            expected[scored, 0] = line.predict(features[scored])
        else:
            model = LogisticRegression(C=_RIDGE**-0.5, max_iter=500)
            model.fit(features[taught], labels[taught].astype(int))
            expected[np.ix_(scored, model.classes_)] = model.predict_proba(features[scored])
    # Each author has the quantiles in another order, so that two traits are not tied together.
    levels = (np.arange(_IMPUTATIONS) + 0.5) / _IMPUTATIONS
    order = rng.permuted(np.tile(np.arange(_IMPUTATIONS), (len(labels), 1)), axis=1).T
    if trait.numeric:
        known = labels[is_labelled]
        errors = known - expected[is_labelled, 0]
        residuals = np.quantile(errors, levels)
        residuals *= errors.std() / (residuals.std() or 1)  # a few quantiles lack the tails
        numbers: Array = (expected[:, 0] + residuals[order]).clip(known.min(), known.max())
        return numbers
    return np.array([(expected.cumsum(1) < level[:, None]).sum(1) for level in levels[order]])


def _features(study: Study) -> sparse.csr_array:
    """What the working model knows of an author: the predictions, and the other variables."""
    parts = []
    for predicted in study.traits.values():
        scores = predicted.scores
        if not predicted.trait.numeric:
            scores = special.logit(scores.clip(1e-3, 1 - 1e-3))
        parts.append(_standardised(scores))
    for column in study.columns.values():
        if isinstance(column, pd.Categorical):
            cells = np.arange(len(column)), column.codes
            parts.append(sparse.csr_array((np.ones(len(column)), cells)))
        else:  # Counts have long tails, which their ranks have not.
            both = np.column_stack([column, stats.rankdata(column)])
            parts.append(_COVARIATE_SCALE * _standardised(both))
    return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")


def _standardised(values: Array) -> Array:
    deviations = values.std(axis=0)
    scaled: Array = (values - values.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
    return scaled.clip(-5, 5)


def _predicted(name: str, study: Study) -> Array:
    """The model's labels, among the classes that the sample has."""
    predicted = study.traits[name]
    if predicted.trait.numeric:
        return predicted.scores[:, 0]
    classes = np.unique(predicted.labels[study.is_labelled]).astype(int)
    labels: Array = classes[predicted.scores[:, classes].argmax(axis=1)]
    return labels


def _extreme_cases(study: Study, imputed: Mapping[str, Array]) -> Iterator[dict[str, Array]]:
    """All blanks of a trait are of one class, or lie one deviation to one side of the model."""
    if not study.is_blank.any():
        return
    for name, predicted in study.traits.items():
        known = predicted.labels[study.is_labelled]
        if predicted.trait.numeric:
            shifted = (imputed[name].mean(axis=0) + sign * known.std() for sign in (-1, 1))
            cases = [values.clip(known.min(), known.max()) for values in shifted]
        else:
            cases = [np.full(len(predicted.labels), label) for label in np.unique(known)]
        for case in cases:
            values = {other: draws[0] for other, draws in imputed.items()} | {name: case}
            yield {
                other: np.where(
                    study.is_blank & _is_known(trait, study), trait.labels, values[other]
                )
                for other, trait in study.traits.items()
            }


def _is_known(predicted: PredictedTrait, study: Study) -> Array:
    """Has a label, and if it is a class, one that the regression has a term for."""
    if predicted.trait.numeric:
        return ~np.isnan(predicted.labels)
    return np.isin(predicted.labels, predicted.labels[study.is_labelled])


def _as_column(trait: Trait, values: Array) -> Column:
    if trait.numeric:
        return values.astype(float)
    classes = pd.Categorical.from_codes(values.astype(int), list(trait.classes))
    classes = classes.remove_unused_categories()
    return classes.reorder_categories(sorted(classes.categories))


def _require_labels(study: Study) -> None:
    if (labelled := int(study.is_labelled.sum())) < _FEWEST_LABELS:
        raise InputError(
            f"There are too few labels: {count(labelled, 'author')} of the input can be used, and "
            f"a regression needs {_FEWEST_LABELS}. About 200 make its intervals useful."
        )
    for name, predicted in study.traits.items():
        if predicted.trait.numeric:
            continue
        classes = predicted.trait.classes
        sizes = np.bincount(predicted.labels[study.is_labelled].astype(int), minlength=len(classes))
        for label, size in zip(classes, sizes.tolist(), strict=True):
            if size < _FEWEST_IN_A_LEVEL and (size or np.count_nonzero(sizes) == 1):
                raise _too_few(f"{name} is {label!r}", size)


def _require_enough(design: Design, rows: _Rows, study: Study) -> None:
    """The labels must bear on every coefficient, or nothing would correct it."""
    if not study.traits:
        return
    is_true = np.zeros(len(design.y), bool)
    is_true[rows.true] = True
    for cell, places in design.cells.items():
        if (size := int(is_true[places].sum())) < _FEWEST_IN_A_LEVEL and rows.weights[places].any():
            raise _too_few(cell, size)
    if len(rows.true) < (needed := _LABELS_A_COEFFICIENT * len(design.terms)):
        raise InputError(
            f"There are too few labels for {len(design.terms)} coefficients: {len(rows.true)} of "
            f"the {needed} that they need. Label more authors, or drop terms."
        )


def _too_few(cell: str, size: int) -> InputError:
    return InputError(
        f"There are too few labels where {cell}: {size}, and each level needs "
        f"{_FEWEST_IN_A_LEVEL}. Merge rare levels, or label more authors. `pan-profiler sample "
        "--by COLUMN` draws from each of a column's groups."
    )


def _solve(design: Design, weights: Array, family: Family) -> tuple[Array, Array]:
    """The root of the weighted equations, by Newton's method, and their Jacobian there."""
    used = np.flatnonzero(weights)
    x, y, weights = design.x[used], design.y[used], weights[used]
    squares = _gram(x, abs(weights))
    _require_full_rank(squares, design.terms)
    # Scaled, so that neither rounding nor the test of convergence depends on a column's unit.
    scales = np.sqrt(abs(weights).sum() / squares.diagonal())
    x = x @ sparse.diags_array(scales)
    estimates, step = np.zeros((2, len(scales)))
    for _ in range(_NEWTON_STEPS):
        fitted = _fitted(x, estimates, family)
        slopes = fitted * (1 - fitted) if family == "logistic" else 1
        jacobian = _gram(x, weights * slopes)
        curvatures, directions = np.linalg.eigh(jacobian)
        if curvatures[0] <= 1e-13 * abs(weights).sum():
            step = step if estimates.any() else directions[:, 0]
            break
        estimates += (step := np.linalg.solve(jacobian, x.T @ (weights * (y - fitted))))
        if abs(step).max() <= 1e-6 * (1 + abs(estimates).max()):
            return estimates * scales, jacobian / np.outer(scales, scales)
    is_term = np.array(design.terms) != "Intercept"
    term = design.terms[int(np.argmax(abs(step) * is_term))]
    if family == "logistic":
        raise InputError(
            f"{term} is separated: it tells the outcome of some authors without fail, so its "
            "coefficient has no end. Drop the term, merge its rare levels, or label more authors."
        )
    raise InputError(f"There are too few labels to tell {term} from the other terms.")


def _require_full_rank(squares: Array, terms: Sequence[str]) -> None:
    left = squares.copy()
    for place, term in enumerate(terms):
        if left[place, place] <= _COLLINEAR * squares[place, place]:
            earlier = squares[:place, :place]
            shares = abs(np.linalg.solve(earlier, squares[:place, place]))
            shares *= np.sqrt(earlier.diagonal())
            others = [t for t, s in zip(terms, shares, strict=False) if s > 1e-6 * shares.max()]
            cause = f"follows from {', '.join(others[:8])}" if others else "is 0 for every author"
            raise InputError(f"{term} is collinear: it {cause}. Drop a term.")
        left -= np.outer(left[:, place], left[place]) / left[place, place]


def _uncertainty(
    design: Design, rows: _Rows, estimates: Array, jacobian: Array, family: Family
) -> tuple[Array, Array, Array]:
    """Each coefficient's standard error, and Satterthwaite's degrees of freedom for it.

    The third array has a row for each case of the blanks, with how far it moves the estimates.
    """
    inverse = np.linalg.inv(jacobian)

    def influence(places: Array) -> Array:
        x = design.x[places]
        pulls: Array = (design.y[places] - _fitted(x, estimates, family))[:, None] * (x @ inverse)
        return pulls

    drawn = np.concatenate([rows.labelled, rows.non_persons, rows.blank])
    known, first_blank = len(rows.labelled), len(drawn) - len(rows.blank)
    imputed = np.array([influence(places[drawn]) for places in rows.imputed])
    imputed *= rows.seems_person[drawn, None]
    expected, spread = imputed.mean(axis=0), imputed.var(axis=0)
    true = np.zeros_like(expected)
    true[:known], true[first_blank:] = influence(rows.true), expected[first_blank:]

    # The sample's part is estimated twice, from the labels and from the working model. A few
    # labels can all be near their predictions by luck, so the larger of the two is taken.
    weights = rows.stands_for[drawn, None]
    factors = (weights * (weights - 1)).clip(0)
    squares = factors * (true - expected) ** 2
    of_blanks = (weights**2 * spread)[first_blank:].sum(axis=0)
    of_sample = np.maximum(squares.sum(axis=0), (factors * spread)[:first_blank].sum(axis=0))

    # The expected terms are known for every author, and the sample corrects their squares too.
    of_everyone = np.zeros(len(estimates))
    for chunk in np.array_split(np.arange(len(rows.stands_for)), 1 + len(design.y) // 100_000):
        terms = np.mean([influence(places[chunk]) for places in rows.imputed], axis=0)
        of_everyone += rows.seems_person[chunk] @ terms**2
    of_labelled = (weights * true**2).sum(axis=0)
    corrected = of_everyone + of_labelled - (weights * expected**2).sum(axis=0)
    of_population = np.maximum(corrected, of_labelled / 2)

    shifts = [
        (weights[first_blank:] * (influence(places) - expected[first_blank:])).sum(axis=0)
        for places in rows.extremes
    ]
    variance = of_population + of_sample + of_blanks
    # Normal errors would give three times these degrees of freedom. Skewed ones, as of age, do not.
    noise = (squares**2).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        degrees = np.where(noise > 0, variance**2 / noise, np.inf)
    return np.sqrt(variance), degrees, np.array([np.zeros(len(estimates)), *shifts])


def _fitted(x: sparse.csr_array, estimates: Array, family: Family) -> Array:
    fitted: Array = special.expit(x @ estimates) if family == "logistic" else x @ estimates
    return fitted


def _gram(x: sparse.csr_array, weights: Array) -> Array:
    gram: Array = (x.T @ (sparse.diags_array(weights) @ x)).toarray()
    return gram
