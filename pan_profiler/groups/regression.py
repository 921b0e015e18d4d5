"""From the three tables and a formula to a table of coefficients.

This file says who is in the regression, and what each author's row of the design matrix is: as
labelled, as the predictions lead one to expect it, and as it might be where it was left blank.
`debiasing.py` has the estimator.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np
import pandas as pd
from scipy import sparse

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import count, warn
from pan_profiler.cells import MOST_NUMBERED_CLASSES
from pan_profiler.data import ID, KEPT, LANG, NON_PERSON, TEXT_COUNT, WEIGHT, Family
from pan_profiler.errors import InputError
from pan_profiler.groups import glm
from pan_profiler.groups.debiasing import Debiaser, Drawn, MatrixRows
from pan_profiler.groups.design import HOW_TO_DRAW, LabelledSample
from pan_profiler.groups.diagnostics import require_random, usable_scores
from pan_profiler.groups.formula import Column, DesignMatrix, Formula
from pan_profiler.groups.population import N_TEXTS, Grouping, groups_of, in_population
from pan_profiler.groups.tables import Labels, Predictions, labels_by_row
from pan_profiler.groups.working_model import expected_deviations, regressors

_FEWEST_LABELS, _LABELS_A_COEFFICIENT, _FEWEST_IN_A_LEVEL = 20, 5, 3
_GRID = 7
"""How many evenly spaced values are tried for a number that was left blank."""
_MOST_ROWS = 3_000_000
"""Each author has a row for each combination of classes. Beyond this many rows, the trait with the
most classes enters by each author's likeliest one."""
_NOT_RANDOM = f"{HOW_TO_DRAW} If their chances were unequal, state those in a column `chance`."

_OF_THE_NAIVE_FIT = "Do not report `naive`, which takes the predictions for true."
_OF_BLANK_ROWS = (
    "Report the interval and `p`. Blank rows make them larger than `std. error` suggests, since "
    "that does not allow for those rows."
)


@dataclass(frozen=True)
class Coefficients:
    """A fitted regression."""

    table: pd.DataFrame
    """A row for each term, with the columns of `regress --json`."""
    covariance: pd.DataFrame
    family: Family
    authors: int
    labelled: int
    assumptions: Sequence[str]


def estimate_regression(
    scores: pd.DataFrame,
    labels: pd.DataFrame,
    columns: pd.DataFrame,
    traits: Mapping[str, str],
    formula: Formula,
    family: Family | None,
    weighing: Grouping,
) -> Coefficients:
    """Fit a formula over the population.

    Args:
        scores: The score table.
        labels: The label table.
        columns: The table of columns, with one row an author.
        traits: The names in the formula that are traits, each with its name in the tables.
        formula: What to fit.
        family: Without one, an outcome of two classes is logistic, and any other is linear.
        weighing: The survey weights and the fewest texts. It makes no groups.
    """
    if scores.empty:
        raise InputError("No author could be read, so nothing can be estimated.")
    labels = labels_by_row(labels, scores)
    observed = _observed(scores, columns, [name for name in formula.names if name not in traits])
    sample, given, predictions = _sample(scores, labels, traits, observed, weighing.min_texts)
    weights = _survey_weights(scores, columns, observed, weighing, sample)
    features = {
        name: regressors(predictions[name], sample.is_covered, not given[name].trait.numeric)
        for name in traits
    }
    sample = _within(sample, weights > 0)
    is_labelled = ~sample.is_non_person
    for one in given.values():
        is_labelled &= one.is_given[sample.rows]
    labelled = sample.rows[is_labelled]
    _require_labels(len(labelled))
    all_features = np.column_stack([np.empty((len(scores), 0)), *features.values()])
    places, answer_weights = sample.without_blanks(is_labelled, all_features)
    design_weights, standing = np.zeros((2, len(scores)))
    design_weights[sample.rows], standing[sample.rows[places]] = sample.weights, answer_weights
    variables = {
        name: _Variable.of(name, given[name], labelled, standing[labelled], features[name])
        for name in traits
    }

    everyone, blanks = np.flatnonzero(weights), sample.rows[~is_labelled & ~sample.is_non_person]
    non_persons = sample.rows[sample.is_non_person]
    matrix = _Matrix(formula, observed, variables, everyone, labelled, blanks, standing)
    family = _family(family, formula, matrix.design)
    _require_enough(matrix.design, len(labelled))

    def drawn(rows: Sequence[Array], by: Array) -> Drawn:
        authors = np.concatenate(rows)
        strata = sample.strata[sample.rows.searchsorted(authors)]
        return Drawn(everyone.searchsorted(authors), (by * weights)[authors], strata)

    is_helped = not traits or any(predictions.values())
    expected = matrix.expected if is_helped and len(labelled) < len(everyone) else None
    table, covariance = Debiaser(family, matrix.design.terms, expected, weights[everyone]).table(
        matrix.true,
        drawn([labelled, non_persons], standing),
        matrix.candidates,
        drawn([labelled, blanks, non_persons], design_weights),
    )
    is_believed = [one.is_believed if one else False for one in predictions.values()]
    naive_weights = weights * prod(is_believed, start=np.ones(len(weights)))
    naive = _naive(formula, observed, variables, naive_weights, family)
    table.insert(5, "naive", list(naive.values()) if list(naive) == matrix.design.terms else np.nan)

    people = 1 - np.average(sample.is_non_person, weights=sample.weights)
    assumptions = [
        *_describe_terms(formula, matrix.design, family, observed, weighing),
        *_describe_method(predictions, sample),
        *([_OF_THE_NAIVE_FIT] if traits and table["naive"].notna().any() else []),
        *sample.describe(is_labelled, " or ".join(traits)),
        *([_OF_BLANK_ROWS] if len(blanks) else []),
        *(sentence for one in variables.values() for sentence in one.describe()),
    ]
    covariance = pd.DataFrame(covariance, matrix.design.terms, matrix.design.terms)
    authors = round(people * len(everyone))
    return Coefficients(table, covariance, family, authors, len(labelled), assumptions)


def _observed(scores: pd.DataFrame, columns: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Every author's value for each name of the formula that is no trait."""
    kept = scores[[ID]].merge(columns, on=ID, how="left")
    own = {N_TEXTS: scores[TEXT_COUNT].astype(float), LANG: scores[LANG]}
    values = {n: own[n] if n in own else kept[KEPT + n.removeprefix(KEPT)] for n in names}
    return pd.DataFrame(values, index=scores.index)


def _sample(
    scores: pd.DataFrame,
    labels: pd.DataFrame,
    traits: Mapping[str, str],
    observed: pd.DataFrame,
    min_texts: int,
) -> tuple[LabelledSample, dict[str, Labels], dict[str, Predictions | None]]:
    """The sample, once it has passed for random, with each trait's labels and usable scores."""
    if not traits and not labels[NON_PERSON].any():  # then nothing needs a label
        is_covered = in_population(scores, min_texts)
        return (
            LabelledSample(
                is_covered, np.flatnonzero(is_covered), np.zeros(is_covered.sum(), bool)
            ),
            {},
            {},
        )
    for name, trait in traits.items():
        if trait not in labels or labels[trait].isna().all():
            raise InputError(
                f"--truth has too few labels for {trait}: none. {HOW_TO_DRAW} If the input's own "
                f"column is meant, write {KEPT}{name}."
            )
    sample = LabelledSample.of(labels, scores, list(traits.values()), min_texts)
    given, predictions = {}, {}
    for name, trait in traits.items():
        scored = Predictions.of(scores, trait)
        given[name] = Labels.of(labels[trait], scored)
        predictions[name] = usable_scores(sample, scores, given[name], scored)
    tested = [(sample, given[name], predictions[name]) for name in traits]
    require_random(tested, scores, _NOT_RANDOM, columns=dict(_compared(observed)))
    return sample, given, predictions


def _compared(observed: pd.DataFrame) -> Iterator[tuple[str, Array]]:
    """Each column as numbers. A category goes by its size, as small ones get oversampled."""
    for name, column in observed.drop(columns=[N_TEXTS, LANG], errors="ignore").items():
        if not pd.api.types.is_numeric_dtype(column):
            column = column.map(column.value_counts().rank(method="first"))
        yield name, column.to_numpy(float)


def _survey_weights(
    scores: pd.DataFrame,
    columns: pd.DataFrame,
    observed: pd.DataFrame,
    weighing: Grouping,
    sample: LabelledSample,
) -> Array:
    """Each author's weight, which is zero for those who are left out. A warning counts them."""
    weights, has_text = np.zeros(len(scores)), in_population(scores, weighing.min_texts)
    for group in groups_of(scores, columns, weighing):
        weights[group.members.rows] = group.members.weights
    lacks = {
        "too little text": ~has_text,
        "a language in which nobody is labelled": ~sample.is_covered,
        **({"no weight": weights == 0} if WEIGHT in columns else {}),
        **{f"no {name}": column.isna().to_numpy() for name, column in observed.items()},
    }
    is_used = np.ones(len(scores), bool)
    for lack, is_lacking in lacks.items():
        if left_out := int((is_used & is_lacking).sum()):
            warn(f"Left out of the regression: {count(left_out, 'author')} with {lack}.")
        is_used &= ~is_lacking
    return np.asarray(weights * is_used)


def _within(sample: LabelledSample, is_used: Array) -> LabelledSample:
    kept, stated = is_used[sample.rows], sample.probabilities
    return replace(
        sample,
        rows=sample.rows[kept],
        is_non_person=sample.is_non_person[kept],
        probabilities=None if stated is None else stated[kept],
    )


@dataclass(frozen=True)
class _Variable:
    """A trait of the formula. Its values are numbers, or places among its classes."""

    name: str
    classes: Sequence[str]
    true: Array
    """Every author's label, or NaN."""
    predicted: Array
    """Every author's prediction as it stands, or NaN where it is not in the labels' terms."""
    possible: Array
    """The values that a row left blank is given in turn."""
    expected: Array
    """(authors, values): each one's probability of each possible value, or else their number."""
    unseen: Sequence[str] = ()

    @classmethod
    def of(
        cls, name: str, labels: Labels, rows: Array, weights: Array, features: Array
    ) -> "_Variable":
        """From the labels of the authors `rows`, who have these weights, and everyone's scores."""
        classes, unseen = labels.trait.classes, []
        if classes:
            sizes = labels.values[rows].sum(axis=0)
            _require_levels(name, classes, sizes)
            unseen = [label for label, size in zip(classes, sizes, strict=True) if not size]
            labels = labels.only(np.array(sorted(np.flatnonzero(sizes), key=classes.__getitem__)))
            classes, possible = labels.trait.classes, np.arange(labels.trait.width, dtype=float)
            true, predicted = labels.values @ possible, labels.predicted @ possible
        else:
            true, predicted = labels.values[:, 0], labels.predicted[:, 0]
            possible = np.unique(true[rows])
        if is_discrete := bool(classes) or len(possible) <= MOST_NUMBERED_CLASSES:
            targets = (true[rows, None] == possible).astype(float)
        else:
            targets, possible = true[rows, None], np.linspace(possible[0], possible[-1], _GRID)
        mean = np.average(targets, axis=0, weights=weights)
        expected = mean + expected_deviations(features, rows, targets - mean, weights, False)
        if is_discrete:
            expected = expected.clip(0) / expected.clip(0).sum(axis=1, keepdims=True)
        else:
            expected = expected.clip(possible[0], possible[-1])
        return cls(name, classes, true, predicted, possible, expected, unseen)

    def cases(self, authors: Array, only_likeliest: bool) -> list[tuple[Array, Array]]:
        """The values that some authors may have, each with its probability for each of them."""
        expected, certain = self.expected[authors], np.ones(len(authors))
        if expected.shape[1] != len(self.possible):
            return [(expected[:, 0], certain)]
        if only_likeliest:
            return [(self.possible[expected.argmax(axis=1)], certain)]
        return [
            (value * certain, odds) for value, odds in zip(self.possible, expected.T, strict=True)
        ]

    def column(self, values: Array) -> Column:
        """Values as the formula takes them."""
        return (
            pd.Categorical.from_codes(values.astype(int), self.classes) if self.classes else values
        )

    def describe(self) -> Iterator[str]:
        """A sentence on the predicted classes that no label has, if there are any."""
        if self.unseen:
            yield (
                f"No labelled author's {self.name} is {' or '.join(self.unseen)}, so there is no "
                "such term."
            )


class _Matrix:
    """The formula's rows for all the values that authors are given.

    They are computed as one table, so that all have the same columns, centres and scales.

    Attributes:
        true: The labelled authors' rows, which come first in `design`.
        candidates: For each combination of values that a blank might hide, a row for each blank.
        expected: Every author's mean row over the values that they may have.
    """

    def __init__(
        self,
        formula: Formula,
        observed: pd.DataFrame,
        variables: Mapping[str, _Variable],
        everyone: Array,
        labelled: Array,
        blanks: Array,
        design_weights: Array,
    ) -> None:
        traits = list(variables.values())
        blocks = [(labelled, [trait.true[labelled] for trait in traits])]
        for values in product(*(trait.possible for trait in traits)) if len(blanks) else ():
            known = [trait.true[blanks] for trait in traits]
            filled = [np.where(np.isnan(k), v, k) for k, v in zip(known, values, strict=True)]
            blocks.append((blanks, filled))
        first_expected = sum(len(authors) for authors, _ in blocks)

        simplified: list[str] = []
        widths = {trait.name: trait.expected.shape[1] for trait in traits}
        while widths and len(everyone) * prod(widths.values()) > _MOST_ROWS:
            simplified.append(max(widths, key=widths.__getitem__))
            del widths[simplified[-1]]
        probabilities = []
        for case in product(*(one.cases(everyone, one.name in simplified) for one in traits)):
            blocks.append((everyone, [values for values, _ in case]))
            probabilities.append(prod((odds for _, odds in case), start=np.ones(len(everyone))))

        authors = np.concatenate([authors for authors, _ in blocks])
        data = _columns(observed, authors)
        for place, trait in enumerate(traits):
            data[trait.name] = trait.column(np.concatenate([values[place] for _, values in blocks]))
        # `center` and `scale` take everyone as expected, and let the sample correct that.
        standing = design_weights * len(everyone) / design_weights.sum()
        weights = np.zeros(len(authors))
        weights[: len(labelled)] = standing[labelled]
        weights[first_expected:] = (np.array(probabilities) * (1 - standing[everyone])).ravel()
        self.design = formula.design(data, weights)

        rows = MatrixRows(self.design.x, self.design.y)
        self.true = rows[np.arange(len(labelled))]
        self.candidates = rows[np.arange(len(labelled), first_expected)]
        cases = rows[np.arange(first_expected, len(authors))]
        means = sparse.hstack(list(map(sparse.diags_array, probabilities)), format="csr")
        self.expected = MatrixRows(sparse.csr_array(means @ cases.x), means @ cases.y)


def _columns(observed: pd.DataFrame, authors: Array) -> dict[str, Column]:
    """Some authors' observed values, as the formula takes them."""
    return {
        name: column.to_numpy(float)[authors]
        if pd.api.types.is_numeric_dtype(column)
        else pd.Categorical(column)[authors].remove_unused_categories()
        for name, column in observed.items()
    }


def _naive(
    formula: Formula,
    observed: pd.DataFrame,
    variables: Mapping[str, _Variable],
    weights: Array,
    family: Family,
) -> dict[str, float]:
    """By term, what taking the predictions for true gives, if that can be fitted."""
    for variable in variables.values():
        weights = weights * ~np.isnan(variable.predicted)
    if len(authors := np.flatnonzero(weights)) < _FEWEST_LABELS:
        return {}
    data = _columns(observed, authors)
    data |= {name: one.column(one.predicted[authors]) for name, one in variables.items()}
    with suppress(InputError):
        design = formula.design(data, np.ones(len(authors)))
        if _suits(family, design.y):
            fit = glm.fit(design.x, design.y, weights[authors], family, design.terms)
            return dict(zip(design.terms, fit.coefficients.tolist(), strict=True))
    return {}


def _suits(family: Family, y: Array) -> bool:
    if family == "logistic":
        return bool(np.isin(y, (0, 1)).all())
    return family == "linear" or bool((y >= 0).all())


def _family(asked: Family | None, formula: Formula, design: DesignMatrix) -> Family:
    family = asked or ("linear" if design.event is None else "logistic")
    if _suits(family, design.y):
        return family
    if family == "poisson":
        raise InputError(
            f"A Poisson regression needs an outcome from 0 up, and {formula.outcome} is negative "
            "for some authors."
        )
    raise InputError(
        f"A logistic regression needs an outcome of two classes, or of 0 and 1, and "
        f"{formula.outcome} is not. Set a threshold, as in I({formula.outcome} > 30)."
    )


def _require_labels(labelled: int) -> None:
    if labelled < _FEWEST_LABELS:
        raise InputError(
            f"There are too few labels: {count(labelled, 'author')} of the input can be used, and "
            f"a regression needs {_FEWEST_LABELS}. About 200 make its intervals useful."
        )


def _require_levels(name: str, classes: Sequence[str], sizes: Array) -> None:
    for label, size in zip(classes, sizes.tolist(), strict=True):
        if size < _FEWEST_IN_A_LEVEL and (size or np.count_nonzero(sizes) == 1):
            raise _too_few(f"{name} is {label!r}", int(size))


def _require_enough(design: DesignMatrix, labelled: int) -> None:
    """The labels must bear on every coefficient, or nothing would correct it."""
    for cell, rows in design.cells.items():
        if (size := int((rows < labelled).sum())) < _FEWEST_IN_A_LEVEL:
            raise _too_few(cell, size)
    if labelled < (needed := _LABELS_A_COEFFICIENT * len(design.terms)):
        raise InputError(
            f"There are too few labels for {len(design.terms)} coefficients: {labelled} of the "
            f"{needed} that they need. Label more authors, or drop terms."
        )


def _too_few(cell: str, size: int) -> InputError:
    return InputError(
        f"There are too few labels where {cell}: {size}, and each level needs "
        f"{_FEWEST_IN_A_LEVEL}. Merge rare levels, or label more authors. `pan-profiler sample "
        "--by COLUMN` draws from each of a column's groups."
    )


def _describe_terms(
    formula: Formula,
    design: DesignMatrix,
    family: Family,
    observed: pd.DataFrame,
    weighing: Grouping,
) -> Iterator[str]:
    if design.event is not None:
        scale = {"linear": "probability", "logistic": "log-odds", "poisson": "log-probability"}
        event = f"{formula.outcome} is {design.event}"
        yield f"The coefficients are of the {scale[family]} that {event}."
    elif family == "poisson":
        yield f"The coefficients are of the logarithm of the expected {formula.outcome}."
    elif family == "linear" and _suits("logistic", design.y):
        yield (
            f"{formula.outcome} is 0 or 1, and the fit is linear, so the coefficients are "
            "differences in its probability. For log-odds, give --family logistic."
        )
    if means := [name for name in observed.select_dtypes("number") if name != N_TEXTS]:
        yield f"Where {' or '.join(means)} varies among an author's posts, it is their mean."
    if weighing.weight:
        yield f"Each author weighs as their {weighing.weight}."


def _describe_method(
    predictions: Mapping[str, Predictions | None], sample: LabelledSample
) -> Iterator[str]:
    if not predictions:
        yield "No name in the formula is a trait, so no prediction is used."
        return
    drawn = "were drawn at random" if sample.is_verified else "are taken to be a random sample"
    if any(predictions.values()):
        yield (
            f"The labelled authors {drawn}, and their labels correct the predictions by "
            "predict-then-debias (Chen and Chen, 2000; Kluger et al., 2025)."
        )
    else:
        yield f"The labelled authors {drawn}, and their labels are used alone."
