"""`shares` and `regress`: estimates for groups of authors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, get_args

from pan_profiler._util.late_pandas import pd, with_none
from pan_profiler._util.outputs import check_output
from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_names, as_path
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.results import Result, command
from pan_profiler.api.study import Study, open_predictions, open_truths
from pan_profiler.api.truth import Truths
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import KEPT, Family, Period
from pan_profiler.errors import InputError, UsageError
from pan_profiler.groups.design import HOW_TO_DRAW
from pan_profiler.groups.population import OF_EVERY_AUTHOR, Grouping
from pan_profiler.groups.shares import LiveModel, estimate_shares
from pan_profiler.predict.plan import ChosenModel, Hardware
from pan_profiler.predict.prediction_table import PredictionTable
from pan_profiler.reports import estimates as reports
from pan_profiler.reports.tidy import TABLE_OF_ESTIMATES, write_tidy
from pan_profiler.traits import AGE, AGE_GROUP, Kind, TraitSpec, trait_name

if TYPE_CHECKING:
    from pan_profiler.groups.formula import Formula
    from pan_profiler.groups.regression import Coefficients

LabelsChosen = Literal["random", "by-class"]


class Shares(Result, list[dict[str, Any]]):
    """What `shares` returns: a list with a dict for each group and class.

    Where `group` joins several values, each also has a column at the end of the frame. It is named
    as in `by` or `per`, after `input:` if the frame already has that name.

    Attributes:
        assumptions: What the estimates rest on, in sentences.
        failures: Why each author or language that could not be read or predicted could not.
        undated: With `per`, how many posts have no date, and so are in no period.
    """

    def __init__(self, table: pd.DataFrame, grouping: Grouping, study: Study, undated: int) -> None:
        rows, names = _as_rows(table.drop(columns=["key", "reasons"])), grouping.names
        frame = pd.DataFrame(rows)
        for place, name in enumerate(names if len(names) > 1 else ()):
            frame[KEPT + name if name in frame else name] = [key[place] for key in table["key"]]
        super().__init__(
            frame,
            rows,
            reports.shares_summary(table, grouping, study.assumptions),
            page=partial(reports.shares_page, table, grouping, study.assumptions),
            title=f"Shares by {' and '.join(names)}" if names else "Shares",
            model=study.signature,
        )
        self.extend(rows)
        self.assumptions, self.failures, self.undated = study.assumptions, study.failures, undated


@command
def shares(
    corpus: Input | None = None,
    model: Model | Place | None = None,
    *,
    method: str | None = None,
    by: str | Sequence[str] | None = None,
    per: Period | None = None,
    versus: str | None = None,
    weight: str | None = None,
    traits: Sequence[str] = (),
    truth: Input | Sequence[Input] | None = None,
    labels_chosen: LabelsChosen = "random",
    min_texts: int = 1,
    jobs: int = 1,
    device: str | None = None,
    scheduler: str | None = None,
    predictions: Input | None = None,
    bins: Sequence[float] = (),
    output: Place | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Shares:
    """Estimate each group's class shares and means, as `pan-profiler shares` does.

    With labels for a random sample, such as `sample` draws, this is the regression estimator, or
    PPI++ (Angelopoulos, Duchi and Zrnic, 2023), whose interval holds whatever the predictions get
    wrong. Without, the model's errors are undone (Saerens, Latinne and Decaestecker, 2002), and the
    interval widens with the distance between the group's words and the training text's.

    Args:
        corpus: A file, folder or data frame of posts. Without it, `predictions` gives the authors
            and their columns.
        model: An opened model, or what `load` takes.
        method: A method or a blend of the model's.
        by: A column or several, whose values are the groups; or `lang` or `n_texts`. An author
            counts in every group that they posted in. Without it, all authors are one group.
        per: `day`, `week`, `month`, `quarter` or `year`: a group for each period, in UTC.
        versus: The group that each is compared with; or one column's value, to compare groups
            that differ only in that column.
        weight: A column of survey weights, or `n_texts` for the share of posts.
        traits: Only these. One that nothing predicts is learnt from the labels.
        truth: Labels for some authors, such as a filled sheet, or a list with each coder's.
        labels_chosen: `random`, or `by-class` if a class was oversampled.
        min_texts: Authors with fewer texts are left out.
        jobs: The cores to use, or -1 for all.
        device: Where networks run.
        scheduler: The address of a Dask scheduler, whose workers then predict.
        predictions: In place of a model, a table with an id and, for each trait, a column `TRAIT`
            of labels or numbers, or columns `TRAIT:CLASS` of probabilities. It needs `truth`.
        bins: The edges of bands, such as `[18, 25, 35]`, whose shares replace a number's mean.
        output: A `.csv` to write the estimates to, with the column names of R's broom.
        force: Replace an `output` that pan-profiler did not write.
        reading: The options for reading, such as `lang="en"`.

    Returns:
        A dict for each group and class: `group`, `trait`, `class`, `share`, the `low` and `high`
        of its 95% interval, the share that is `counted` from the predictions, the `authors` whom
        the estimate is for, how many are `labelled`, the `basis` (`labels` or `model`), and how
        many are `left_out`. With `versus`, then `difference`, `difference_low` and
        `difference_high`. Last is how many of the sample's rows are `blank`.

    Raises:
        ProfilerError: An input cannot be read, a trait has neither a model nor labels, or labels
            that should be a random sample are evidently not.
    """
    by = list(dict.fromkeys(as_names(() if by is None else by)))
    grouping = Grouping(by, per, weight, None if versus is None else str(versus), min_texts)
    chosen, options = chosen_model(model, method, device), ReadOptions(**reading)
    hardware = Hardware(cores_for(jobs), chosen.device, scheduler)
    bins = _checked_bins(bins)
    _check_output(output, force, corpus, truth, predictions)
    with scratch_folder() as scratch:
        truths = open_truths(truth, options, scratch)
        is_by_class = _is_by_class(labels_chosen, bool(truths), predictions is not None)
        saved = open_predictions(predictions, model, method, truths, options, scratch)
        study = Study.open(
            corpus, saved, truths, chosen, hardware, options, scratch, grouping.columns
        )
        specs = study.traits(as_names(traits))
        if bins and len(specs) == 1 and not specs[0].kind:
            specs = [TraitSpec(specs[0].name, "number")]
        names = [spec.name for spec in specs]

        columns, undated = study.population.columns(grouping)
        labels = study.labels(specs) if truths else None
        external = None
        if labels is not None and not study.is_in_the_input(labels):
            external, is_by_class = study.external_set(), True
        scores = study.scores(names, None if is_by_class else labels)

    live = LiveModel(study.model_errors, is_by_class, external)
    table, assumptions = estimate_shares(scores, labels, columns, names, grouping, bins, live)
    study.assumptions[:0] = assumptions
    result = Shares(table, grouping, study, undated)
    write_tidy(result.to_frame(), as_path(output))
    return result


class Regression(Result, list[dict[str, Any]]):
    """What `regress` returns: a list with a dict for each coefficient.

    Attributes:
        authors: How many people the regression is over.
        labelled: How many of them have a label for every trait in the formula.
        covariance: The coefficients' covariance, as a data frame whose rows and columns are terms.
        assumptions: What the estimates rest on, in sentences.
        failures: Why each author or language that could not be read or predicted could not.
    """

    def __init__(self, fit: Coefficients, formula: str, study: Study) -> None:
        rows, blocks = _as_rows(fit.table), reports.regression(fit, formula, study.assumptions)
        super().__init__(rows, rows, blocks, title="Regression", model=study.signature)
        self.extend(rows)
        self.authors, self.labelled, self.covariance = fit.authors, fit.labelled, fit.covariance
        self.assumptions, self.failures = study.assumptions, study.failures


@command
def regress(
    corpus: Input | None = None,
    model: Model | Place | None = None,
    *,
    formula: str,
    truth: Input | Sequence[Input] | None = None,
    family: Family | None = None,
    method: str | None = None,
    min_texts: int = 1,
    jobs: int = 1,
    device: str | None = None,
    scheduler: str | None = None,
    predictions: Input | None = None,
    weight: str | None = None,
    output: Place | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Regression:
    """Fit a regression over authors, as `pan-profiler regress` does.

    A trait may be the outcome, a covariate or both. The fit on the labelled authors gives the
    answer, and the predictions only make it more precise, so the intervals hold whatever they get
    wrong. This is predict-then-debias (Chen and Chen, 2000; Kluger et al., 2025).

    Args:
        corpus: A file, folder or data frame of posts. Without it, `predictions` gives the authors
            and their columns.
        model: An opened model, or what `load` takes.
        formula: Such as `"age ~ gender + log1p(likes)"`. A name is a trait of the model or of the
            predictions; or else `n_texts`, `lang` or a column of the input; or else a column of the
            truth, which is then learnt from the labels. `input:NAME` is always the input's column.
        truth: Labels for a random sample, such as a filled sheet, or a list with each coder's.
        family: `linear`, `logistic` or `poisson`. Without it, an outcome of two classes is
            logistic, and a number is linear, even if it is always 0 or 1.
        method: A method or a blend of the model's.
        min_texts: Authors with fewer texts are left out.
        jobs: The cores to use, or -1 for all.
        device: Where networks run.
        scheduler: The address of a Dask scheduler, whose workers then predict.
        predictions: In place of a model, a table of predictions by id, as for `shares`.
        weight: A column of survey weights, or `n_texts` to weigh each author by their posts.
        output: A `.csv` to write the coefficients to, with the column names of R's broom.
        force: Replace an `output` that pan-profiler did not write.
        **reading: The options for reading, such as `lang="en"`.

    Returns:
        A dict for each `term`, with its `estimate`, the `low` and `high` of its 95% interval, its
        `p`, the `naive` estimate that takes the predictions for true, its `std_error`, and the
        estimate from the `labels_only`.

    Raises:
        ProfilerError: There are no labels, they are no random sample, or a term is collinear,
            separated or has too few of them.
    """
    from pan_profiler.groups.formula import Formula  # formulaic is slow to import
    from pan_profiler.groups.regression import estimate_regression

    parsed, weighing = Formula(formula), Grouping(weight=weight, min_texts=min_texts)
    chosen, options = chosen_model(model, method, device), ReadOptions(**reading)
    hardware = Hardware(cores_for(jobs), chosen.device, scheduler)
    if family not in (None, *get_args(Family)):
        raise UsageError(f"The family is linear, logistic or poisson, not {family!r}.")
    _check_output(output, force, corpus, truth, predictions)
    with scratch_folder() as scratch:
        if not (truths := open_truths(truth, options, scratch)):
            raise UsageError(
                "A regression on predicted traits is biased unless true labels correct it, so "
                f"regress needs them for a random sample. {HOW_TO_DRAW}"
            )
        saved = open_predictions(predictions, model, method, truths, options, scratch)
        predicted = _predicted_names(parsed, chosen, saved, truths, has_input=corpus is not None)
        others = [name for name in parsed.names if name not in (*predicted, *OF_EVERY_AUTHOR)]
        kept = list(dict.fromkeys(name.removeprefix(KEPT) for name in others))
        optional = [name for name in others if not name.startswith(KEPT) and truths.has(name)]
        wanted = list(dict.fromkeys([*kept, *weighing.columns]))
        study = Study.open(
            corpus, saved, truths, chosen, hardware, options, scratch, wanted, optional
        )
        own = [name for name in optional if not study.has_column(name)]
        traits = {name: trait_name(name) for name in (*predicted, *own)}

        columns = study.population.covariates([n for n in kept if n not in own], weighing)
        labels = _labels_for_a_formula(study, list(traits.values()))
        scores = study.scores(list(traits.values()), labels)

    fit = estimate_regression(scores, labels, columns, traits, parsed, family, weighing)
    study.assumptions[:0] = fit.assumptions
    result = Regression(fit, formula, study)
    write_tidy(result.to_frame(), as_path(output))
    return result


def _predicted_names(
    formula: Formula,
    model: ChosenModel,
    table: PredictionTable | None,
    truths: Truths,
    has_input: bool,
) -> list[str]:
    """The names of a formula that are traits of the model, or of the table of predictions.

    A plain column of that table that nobody has labelled is taken for an observed one, unless it is
    named as a trait that is commonly predicted, and there is no input to observe it in.
    """
    known = {trait.name for entry in model.folder.entries for trait in entry.traits}
    if table:
        usual = set() if has_input else {*known, AGE, AGE_GROUP}
        known = {name for name in table.names if name in usual or truths.has(name)}
        known |= {trait.name for trait in table.traits}
    return [n for n in formula.names if not n.startswith(KEPT) and trait_name(n) in known]


def _labels_for_a_formula(study: Study, names: Sequence[str]) -> pd.DataFrame:
    """The label table. Labels that are all numbers enter as numbers, as the input's columns do."""
    assert study.truths
    known = {trait.name: trait for trait in study.known_traits}
    for name in names:
        if not study.truths.has(name):
            listed = ", ".join(study.truths.columns[:50]) or "other traits"
            raise InputError(
                f"{study.truths} has no column {name}, and a regression needs labels for each "
                f"trait. It has {listed}. Add that column and label its rows. If you mean a "
                f"column of the input, write {KEPT}{name}."
            )
    kinds: dict[str, Kind] = {n: "number" if t.numeric else "class" for n, t in known.items()}
    labels = study.labels([TraitSpec(name, kinds.get(name)) for name in dict.fromkeys(names)])
    if not study.is_in_the_input(labels):
        raise study.nobody_labelled()
    for name in labels.columns.intersection(names).difference(kinds):
        numbers = pd.to_numeric(labels[name], errors="coerce").astype(float)
        if numbers.count() == labels[name].count():
            labels[name] = numbers
    return labels


def _is_by_class(labels_chosen: str, has_truth: bool, has_predictions: bool) -> bool:
    if labels_chosen not in get_args(LabelsChosen):
        raise UsageError(f"--labels-chosen is random or by-class, not {labels_chosen!r}.")
    if labels_chosen == "random":
        return False
    if not has_truth:
        raise UsageError("--labels-chosen says how the authors of --truth were chosen. Give it.")
    if has_predictions:
        raise UsageError(
            "Labels that were chosen by class can only recalibrate a model of ours. With "
            "--predictions, state each author's probability of being drawn in a column `chance`."
        )
    return True


def _checked_bins(bins: Sequence[float] | str | None) -> list[float]:
    with suppress(TypeError, ValueError):
        given = bins.split(",") if isinstance(bins, str) else () if bins is None else bins
        edges = list(map(float, given))
        if all(low < high for low, high in pairwise([-math.inf, *edges, math.inf])):
            return edges
    raise UsageError("--bins takes numbers in rising order, such as 18,25,35.")


def _check_output(output: Place | None, force: bool, *inputs: Input | Sequence[Input]) -> None:
    listed = [
        one for given in inputs for one in (given if type(given) in (list, tuple) else [given])
    ]
    paths = [Path(one) for one in listed if isinstance(one, str | PathLike)]
    check_output(as_path(output), TABLE_OF_ESTIMATES, force=force, inputs=paths)


def _as_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON has them, with None for an empty cell."""
    return list(with_none(table).to_dict("records"))
