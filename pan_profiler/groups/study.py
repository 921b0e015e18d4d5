"""`regress`: from an input, a model and a sample of labels to a fitted regression."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import count, warn
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.labels import LabelledSample
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError, UsageError
from pan_profiler.groups import design
from pan_profiler.groups.formula import Column, Formula
from pan_profiler.groups.population import Population, score_population
from pan_profiler.groups.regression import Family, Fit, PredictedTrait, Study, fit_regression
from pan_profiler.groups.traits import chosen_traits
from pan_profiler.predict.plan import ChosenModel, Hardware, open_plan

_INPUT = "input:"
_OF_EVERY_AUTHOR = ("n_texts", "lang")
_HOW_TO_DRAW = (
    "Draw about 200 authors with `pan-profiler sample -i INPUT -n 200 -o sheet.xlsx`, fill the "
    "sheet in, and give it as --truth."
)


@dataclass(frozen=True)
class Request:
    """What `regress` is asked, in the terms of its options."""

    formula: str
    truth: Path | None
    family: Family | None = None
    min_texts: int = 1


@dataclass(frozen=True)
class Findings:
    """A fit, and what it rests on."""

    formula: str
    fit: Fit
    authors: int
    labelled: int
    assumptions: Sequence[str]
    failures: Sequence[str]


def run_study(
    path: Path, options: ReadOptions, model: ChosenModel, request: Request, hardware: Hardware
) -> Findings:
    """Predict the authors of `path`, and fit the formula over them."""
    formula, truth = Formula(request.formula), request.truth
    if request.family not in (None, *get_args(Family)):
        raise UsageError(f"The family is linear or logistic, not {request.family!r}.")
    if truth is None:
        raise UsageError(
            "A regression on predicted traits is biased unless true labels correct it, so regress "
            f"needs them for a random sample. {_HOW_TO_DRAW}"
        )
    known = {trait.name for entry in model.folder.entries for trait in entry.traits}
    traits = {name: name.lower() for name in formula.names if name.lower() in known}
    columns = {
        name: name.removeprefix(_INPUT)
        for name in formula.names
        if name not in (*traits, *_OF_EVERY_AUTHOR)
    }
    with scratch_folder() as scratch:
        apart = truth if truth.resolve() != path.resolve() else None
        source = Source(path, options, scratch, apart, list(columns.values()), per_post=True)
        plan = open_plan(source, model.folder, model.method, request.min_texts, hardware.jobs)
        names = chosen_traits(plan, list(traits.values()))
        values = {name: plan.corpus.posts.per_author(column) for name, column in columns.items()}
        labels = design.read_labels(truth, plan, options, names)
        if not design.are_in_the_input(labels, truth, plan):
            raise InputError(f"No author of {truth} is in {plan.corpus.path}. {_HOW_TO_DRAW}")
        population = score_population(plan, hardware)
    if not all(map(population.has, traits.values())) or not population.ids:
        raise InputError("No author could be read, so nothing can be estimated.")
    study = _study(formula, population, labels, traits, values)
    fit = fit_regression(formula, study, request.family)
    return Findings(
        request.formula,
        fit,
        authors=len(study.chances),
        labelled=int(study.is_labelled.sum()),
        assumptions=list(_assumptions(formula, fit, study)),
        failures=population.report.failures,
    )


def _study(
    formula: Formula,
    population: Population,
    labels: LabelledSample,
    traits: Mapping[str, str],
    values: Mapping[str, Mapping[str, float] | Mapping[str, str]],
) -> Study:
    """The authors whom the sample stands for, and who have a value in every column."""
    ids = population.ids
    predictions = {name: population.predictions(trait) for name, trait in traits.items()}
    samples = {name: design.Sample.of(labels, population, one) for name, one in predictions.items()}
    predictions = {n: design.unless_learnt(one, samples[n]) for n, one in predictions.items()}
    series = {name: pd.Series(by_id).reindex(ids) for name, by_id in values.items()}
    pairs = [(samples[name], one) for name, one in predictions.items() if len(samples[name].rows)]
    remedy = f"{_HOW_TO_DRAW} If their chances were unequal, state those in a column `chance`."
    design.require_random(pairs, population, remedy, columns=dict(_compared(series)))

    is_used, is_believed = np.ones(len(ids), bool), population.flags == ""
    is_non_person, weights = labels.is_non_person(ids), np.full(len(ids), np.nan)
    true = {name: np.full(len(ids), np.nan) for name in traits}
    for name, sample in samples.items():
        if not len(sample.rows):
            raise InputError(
                f"--truth has too few labels for {traits[name]}: none. {_HOW_TO_DRAW} If the "
                f"input's own column is meant, write {_INPUT}{name}."
            )
        is_used &= sample.frame
        true[name][sample.rows] = sample.values
    if samples:  # One trait may be known for everyone, and another only for those who were drawn.
        drawn = min(samples.values(), key=lambda sample: len(sample.rows))
        weights[drawn.rows] = drawn.weights
    else:
        weights[:] = 1
        is_non_person |= population.flags == design.NOT_A_PERSON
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
    own: dict[str, Array] = {"n_texts": population.n_texts, "lang": population.langs}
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
