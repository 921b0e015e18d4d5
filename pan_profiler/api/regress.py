"""Regressions in which some variables are predicted traits."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Unpack

from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_file
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.results import Result, command
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.groups.regression import Family
from pan_profiler.groups.study import Findings, Request, run_study
from pan_profiler.predict.plan import Hardware
from pan_profiler.reports import regression as reports

if TYPE_CHECKING:
    pass


class Regression(Result, list[dict[str, Any]]):
    """What `regress` returns: a list with a dict for each coefficient.

    Attributes:
        authors: How many authors the regression is over.
        labelled: How many of them have a label for every trait in the formula.
        assumptions: What the estimates rest on, in sentences.
        failures: Why each author or language that has no prediction has none.
    """

    def __init__(self, findings: Findings, model: str) -> None:
        rows = list(map(asdict, findings.fit.coefficients))
        super().__init__(rows, rows, reports.blocks(findings), title="Regression", model=model)
        self.extend(rows)
        self.authors, self.labelled = findings.authors, findings.labelled
        self.assumptions, self.failures = findings.assumptions, findings.failures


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
    chosen = chosen_model(model, method, device)
    with scratch_folder() as scratch:
        labels = None if truth is None else as_file(truth, scratch)
        findings = run_study(
            as_file(corpus, scratch),
            ReadOptions(**reading),
            chosen,
            Request(formula, labels, family, min_texts),
            Hardware(cores_for(jobs), chosen.device, scheduler),
        )
    return Regression(findings, chosen.describe())
