"""Regressions in which some variables are predicted traits."""

from collections.abc import Sequence
from typing import Any, Unpack, get_args

import pandas as pd

from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_file
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.results import Result, command
from pan_profiler.api.study import are_in_the_input, as_rows, read_covariates
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.labels.table import read_label_table
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import KEPT
from pan_profiler.errors import InputError, UsageError
from pan_profiler.groups.formula import Formula
from pan_profiler.groups.population import OF_EVERY_AUTHOR
from pan_profiler.groups.regression import Family
from pan_profiler.groups.study import HOW_TO_DRAW, estimate_regression
from pan_profiler.predict.plan import Hardware, open_plan
from pan_profiler.predict.population import score_population
from pan_profiler.reports import regression as reports
from pan_profiler.traits import chosen_traits


class Regression(Result, list[dict[str, Any]]):
    """What `regress` returns: a list with a dict for each coefficient.

    Attributes:
        authors: How many authors the regression is over.
        labelled: How many of them have a label for every trait in the formula.
        assumptions: What the estimates rest on, in sentences.
        failures: Why each author or language that has no prediction has none.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        formula: str,
        assumptions: Sequence[str],
        failures: Sequence[str],
        model: str,
    ) -> None:
        rows, blocks = as_rows(table), reports.blocks(table, formula, assumptions)
        super().__init__(rows, rows, blocks, title="Regression", model=model)
        self.extend(rows)
        self.authors, self.labelled = table.attrs["authors"], table.attrs["labelled"]
        self.assumptions, self.failures = assumptions, failures


@command
def regress(
    corpus: Input,
    model: Model | Place | None = None,
    *,
    formula: str,
    truth: Input | None = None,
    family: Family | None = None,
    method: str | None = None,
    min_texts: int = 1,
    jobs: int = 1,
    device: str | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Regression:
    """Fit a regression over authors, as `pan-profiler regress` does.

    A predicted trait may be the outcome, a covariate or both. The labels correct the estimating
    equations, so the intervals hold whatever the model gets wrong. This is design-based supervised
    learning (Egami, Hinck, Stewart and Wei, 2023).

    Args:
        corpus: A file, folder or data frame of posts.
        model: An opened model, or what `load` takes.
        formula: Such as `"age ~ gender + log1p(likes)"`. A name is a trait of the model, or else
            `n_texts`, `lang` or a column of the input. `input:NAME` is always the column.
        truth: Labels for a random sample of the authors, such as a filled sheet of `sample`.
        family: `linear` or `logistic`. Without it, an outcome of two classes is logistic.
        method: A method or a blend of the model's.
        min_texts: Authors with fewer texts are left out.
        jobs: The cores to use, or -1 for all.
        device: Where networks run.
        scheduler: The address of a Dask scheduler, whose workers then predict.
        **reading: The options for reading, such as `lang="en"`.

    Returns:
        A dict for each `term`, with its `estimate`, the `low` and `high` of its 95% interval, its
        `p`, and the `naive` estimate that takes the predictions for true.

    Raises:
        ProfilerError: There are no labels, they are no random sample, or a term is collinear,
            separated or has too few of them.
    """
    chosen, parsed = chosen_model(model, method, device), Formula(formula)
    options, hardware = ReadOptions(**reading), Hardware(cores_for(jobs), chosen.device, scheduler)
    if family not in (None, *get_args(Family)):
        raise UsageError(f"The family is linear or logistic, not {family!r}.")
    if truth is None:
        raise UsageError(
            "A regression on predicted traits is biased unless true labels correct it, so regress "
            f"needs them for a random sample. {HOW_TO_DRAW}"
        )
    known = {trait.name for entry in chosen.folder.entries for trait in entry.traits}
    predicted = [name for name in parsed.names if name.lower() in known]
    kept = [n.removeprefix(KEPT) for n in parsed.names if n not in (*predicted, *OF_EVERY_AUTHOR)]
    with scratch_folder() as scratch:
        sheet, posts = as_file(truth, scratch), as_file(corpus, scratch)
        apart = sheet if sheet.resolve() != posts.resolve() else None
        source = Source(posts, options, scratch, apart, kept, per_post=True)
        plan = open_plan(source, chosen.folder, chosen.method, min_texts, hardware.jobs)
        wanted = chosen_traits(plan.traits, predicted)
        columns = read_covariates(plan.corpus, kept)
        labels, _ = read_label_table(sheet, plan.corpus, options, wanted)
        if not are_in_the_input(labels, sheet, plan):
            raise InputError(f"No author of {sheet} is in {plan.corpus.path}. {HOW_TO_DRAW}")
        scores, _, report = score_population(plan, hardware)
    traits = {name: chosen_traits(wanted, [name])[0] for name in predicted}
    table, assumptions = estimate_regression(scores, labels, columns, traits, parsed, family)
    return Regression(table, formula, assumptions, report.failures, chosen.describe())
