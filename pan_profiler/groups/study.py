"""From the three tables to a regression's table of coefficients."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import count, warn
from pan_profiler.data import FLAG, ID, KEPT, LANG, NON_PERSON, TEXT_COUNT, Trait
from pan_profiler.errors import InputError
from pan_profiler.groups import design
from pan_profiler.groups.formula import Column, Formula
from pan_profiler.groups.population import N_TEXTS
from pan_profiler.groups.regression import Family, Fit, PredictedTrait, Study, fit_regression
from pan_profiler.groups.tables import Predictions, labels_by_row

HOW_TO_DRAW = (
    "Draw about 200 authors with `pan-profiler sample -i INPUT -n 200 -o sheet.xlsx`, fill the "
    "sheet in, and give it as --truth."
)


def estimate_regression(
    scores: pd.DataFrame,
    labels: pd.DataFrame,
    columns: pd.DataFrame,
    traits: Mapping[str, Trait],
    formula: Formula,
    family: Family | None,
) -> tuple[pd.DataFrame, list[str]]:
    """The table of coefficients, and what they assume. `traits` are by their names in the formula.

    The table's `attrs` have the `family`, and the numbers of `authors` and of `labelled` ones.
    """
    if scores.empty or not all(trait.name in scores for trait in traits.values()):
        raise InputError("No author could be read, so nothing can be estimated.")
    study = _study(formula, scores, labels_by_row(labels, scores), columns, traits)
    fit = fit_regression(formula, study, family)
    table = pd.DataFrame(fit.coefficients)
    labelled = int(study.is_labelled.sum())
    table.attrs = {"family": fit.family, "authors": len(study.chances), "labelled": labelled}
    return table, list(_assumptions(formula, fit, study))


def _study(
    formula: Formula,
    scores: pd.DataFrame,
    labels: pd.DataFrame,
    columns: pd.DataFrame,
    traits: Mapping[str, Trait],
) -> Study:
    """The authors whom the sample stands for, and who have a value in every column."""
    ids, flags, values = scores[ID], scores[FLAG].to_numpy(str), columns.set_index(ID)
    predictions = {name: Predictions.of(scores, trait) for name, trait in traits.items()}
    samples = {name: design.Sample.of(labels, scores, one) for name, one in predictions.items()}
    predictions = {n: design.unless_learnt(one, samples[n]) for n, one in predictions.items()}
    series = {
        name: values[KEPT + name.removeprefix(KEPT)].reindex(ids)
        for name in formula.names
        if name not in (*traits, N_TEXTS, LANG)
    }
    pairs = [(samples[name], one) for name, one in predictions.items() if len(samples[name].rows)]
    remedy = f"{HOW_TO_DRAW} If their chances were unequal, state those in a column `chance`."
    design.require_random(pairs, scores, remedy, columns=dict(_compared(series)))

    is_used, is_believed = np.ones(len(ids), bool), flags == ""
    is_non_person, weights = labels[NON_PERSON].to_numpy(copy=True), np.full(len(ids), np.nan)
    true = {name: np.full(len(ids), np.nan) for name in traits}
    for name, sample in samples.items():
        if not len(sample.rows):
            raise InputError(
                f"--truth has too few labels for {traits[name].name}: none. {HOW_TO_DRAW} If the "
                f"input's own column is meant, write {KEPT}{name}."
            )
        is_used &= sample.frame
        true[name][sample.rows] = sample.values
    if samples:  # One trait may be known for everyone, and another only for those who were drawn.
        drawn = min(samples.values(), key=lambda sample: len(sample.rows))
        weights[drawn.rows] = drawn.weights
    else:
        weights[:] = 1
        is_non_person |= flags == design.NOT_A_PERSON
    # A flagged author whom the labeller skipped is outside the population, as in `shares`.
    for labelled in true.values():
        is_non_person |= ~is_believed & ~np.isnan(weights) & np.isnan(labelled)
    if left_out := int((~is_used).sum()):
        warn(
            f"Left out of the regression: {count(left_out, 'author')} with too little text, or in "
            "a language with no labels."
        )

    for name, column in series.items():
        if lacking := int((is_used & column.isna().to_numpy()).sum()):
            warn(f"Left out of the regression: {count(lacking, 'author')} with no {name}.")
        is_used &= column.notna().to_numpy()
    own = {N_TEXTS: scores[TEXT_COUNT], LANG: scores[LANG]}
    series |= {n: pd.Series(own[n]) for n in formula.names if n in own and n not in traits}
    return Study(
        {name: _as_column(column[is_used]) for name, column in series.items()},
        {
            name: PredictedTrait(one.trait, one.scores[is_used], true[name][is_used])
            for name, one in predictions.items()
        },
        1 / weights[is_used],
        is_non_person[is_used],
        (is_believed if traits else ~is_non_person)[is_used],
    )


def _compared(series: Mapping[str, "pd.Series"]) -> Iterator[tuple[str, Array]]:
    """Each column as numbers. A category goes by its size, as small ones get oversampled."""
    for name, column in series.items():
        if not pd.api.types.is_numeric_dtype(column):
            column = column.map(column.value_counts().rank(method="first"))
        yield name, column.to_numpy(float)


def _as_column(values: "pd.Series") -> Column:
    is_numeric = pd.api.types.is_numeric_dtype(values)
    return values.to_numpy(float) if is_numeric else pd.Categorical(values.to_numpy(object))


def _assumptions(formula: Formula, fit: Fit, study: Study) -> Iterator[str]:
    if fit.event is not None:
        scale = "log-odds" if fit.family == "logistic" else "probability"
        yield f"The coefficients are of the {scale} that {formula.outcome} is {fit.event}."
    if means := [
        name
        for name, column in study.columns.items()
        if not isinstance(column, pd.Categorical) and name != "n_texts"
    ]:
        yield f"Where {' or '.join(means)} varies among an author's posts, it is their mean."
    if not study.traits:
        yield "No name in the formula is a trait of the model, so there was nothing to correct."
        return
    yield (
        "The estimates are by design-based supervised learning (Egami et al., 2023). They assume "
        "that the labels are right, and that the labelled authors were drawn at random. `naive` "
        "takes the predictions for true, and is not to be reported."
    )
    if blank := int(study.is_blank.sum()):
        yield (
            f"The model stands in for {count(blank, 'drawn author')} with a label left blank, and "
            "the intervals allow for their all being alike."
        )
    if outside := int(study.is_non_person.sum()):
        yield (
            f"The regression is about people. It allows for {count(outside, 'drawn account')} "
            "labelled as a bot or an organisation, or flagged and left blank."
        )
    for name, predicted in study.traits.items():
        seen = set(predicted.labels[study.is_labelled].tolist())
        if unseen := [c for n, c in enumerate(predicted.trait.classes) if n not in seen]:
            yield f"No labelled author's {name} is {' or '.join(unseen)}, so there is no such term."
