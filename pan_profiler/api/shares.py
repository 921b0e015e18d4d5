"""Estimate groups' shares and means."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, Unpack, get_args

import pandas as pd

from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_file, as_names
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.results import Result, command
from pan_profiler.api.study import are_in_the_input, as_rows, read_columns
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.labels.table import read_label_table
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import KEPT, Period
from pan_profiler.errors import InputError, UsageError
from pan_profiler.groups.population import Grouping
from pan_profiler.groups.shares import estimate_shares
from pan_profiler.predict.loop import RunReport
from pan_profiler.predict.plan import ChosenModel, Hardware, Plan, open_plan
from pan_profiler.predict.population import score_population
from pan_profiler.reports import shares as reports
from pan_profiler.traits import chosen_traits

LabelsChosen = Literal["random", "by-class"]


class Shares(Result, list[dict[str, Any]]):
    """What `shares` returns: a list with a dict for each group and class.

    Where `group` joins several values, each also has a column at the end of the frame. It is named
    as in `by` or `per`, after `input:` if the frame already has that name.

    Attributes:
        assumptions: What the estimates rest on, in sentences.
        failures: Why each author or language that has no prediction has none.
        undated: With `per`, how many posts have no date, and so are in no period.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        grouping: Grouping,
        assumptions: Sequence[str],
        report: RunReport,
        undated: int,
        model: str,
    ) -> None:
        rows, names = as_rows(table.drop(columns=["key", "blank", "reasons"])), grouping.names
        frame = pd.DataFrame(rows)
        for place, name in enumerate(names if len(names) > 1 else ()):
            frame[KEPT + name if name in frame else name] = [key[place] for key in table["key"]]
        super().__init__(
            frame,
            rows,
            reports.summary(table, grouping, assumptions, report.methods),
            page=partial(reports.page, table, grouping, assumptions),
            title=f"Shares by {' and '.join(names)}" if names else "Shares",
            model=model,
        )
        self.extend(rows)
        self.assumptions, self.failures, self.undated = assumptions, report.failures, undated


@command
def shares(
    corpus: Input,
    model: Model | Place | None = None,
    *,
    method: str | None = None,
    by: str | Sequence[str] | None = None,
    per: Period | None = None,
    versus: str | None = None,
    weight: str | None = None,
    traits: Sequence[str] = (),
    truth: Input | None = None,
    labels_chosen: LabelsChosen = "random",
    min_texts: int = 1,
    jobs: int = 1,
    device: str | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Shares:
    """Estimate each group's class shares and means, as `pan-profiler shares` does.

    With labels for a random sample, such as `sample` draws, this is the regression estimator, or
    PPI++ (Angelopoulos, Duchi and Zrnic, 2023), whose interval holds whatever the model gets wrong.
    Without, the model's errors are undone (Saerens, Latinne and Decaestecker, 2002), and the
    interval widens with the distance between the group's words and the training text's.

    Args:
        corpus: A file, folder or data frame of posts.
        model: An opened model, or what `load` takes.
        method: A method or a blend of the model's.
        by: A column or several, whose values are the groups; or `lang` or `n_texts`. An author
            counts in every group that they posted in. Without it, all authors are one group.
        per: `day`, `week`, `month`, `quarter` or `year`: a group for each period, in UTC.
        versus: The group that each is compared with; or one column's value, to compare groups
            that differ only in that column.
        weight: A column of survey weights, or `n_texts` for the share of posts.
        traits: Only these.
        truth: Labels for some authors, with their `chance` of being drawn if that was unequal.
        labels_chosen: `random`, or `by-class` if a class was oversampled.
        min_texts: Authors with fewer texts are left out.
        jobs: The cores to use, or -1 for all.
        device: Where networks run.
        scheduler: The address of a Dask scheduler, whose workers then predict.
        reading: The options for reading, such as `lang="en"`.

    Returns:
        A dict for each group and class: `group`, `trait`, `class`, `share`, the `low` and `high`
        of its 95% interval, the share that is `counted` from the predictions, `authors`, how many
        of them are `labelled`, the `basis` (`labels` or `model`), and how many are `left_out`.
        With `versus`, also `difference`, `difference_low` and `difference_high`.

    Raises:
        ProfilerError: An input cannot be read, the model lacks a trait, or labels that should be a
            random sample are evidently not.
    """
    by = list(dict.fromkeys(as_names(() if by is None else by)))
    grouping = Grouping(by, per, weight, None if versus is None else str(versus))
    chosen, options = chosen_model(model, method, device), ReadOptions(**reading)
    hardware = Hardware(cores_for(jobs), chosen.device, scheduler)
    if labels_chosen not in get_args(LabelsChosen):
        raise UsageError(f"--labels-chosen is random or by-class, not {labels_chosen!r}.")
    if labels_chosen == "by-class" and truth is None:
        raise UsageError("--labels-chosen says how the authors of --truth were chosen. Give it.")
    labels, external, failures = None, None, []
    with scratch_folder() as scratch:
        sheet = None if truth is None else as_file(truth, scratch)
        posts = as_file(corpus, scratch)
        apart = sheet if sheet and sheet.resolve() != posts.resolve() else None
        source = Source(posts, options, scratch, apart, grouping.columns, per_post=True)
        plan = open_plan(source, chosen.folder, chosen.method, min_texts, hardware.jobs)
        wanted = chosen_traits(plan.traits, as_names(traits))
        columns, undated = read_columns(plan.corpus, grouping)
        if sheet:
            labels, may_hold_texts = read_label_table(sheet, plan.corpus, options, wanted)
            if not are_in_the_input(labels, sheet, plan):
                own = _plan_of_truth(Source(sheet, options, scratch), may_hold_texts, plan, chosen)
                scores, arrays, report = score_population(own, hardware)
                external, failures = (scores, arrays), report.failures
        scores, arrays, report = score_population(plan, hardware)
    report.failures += failures
    table, assumptions = estimate_shares(
        scores, labels, columns, wanted, grouping, arrays, labels_chosen == "by-class", external
    )
    return Shares(table, grouping, assumptions, report, undated, chosen.describe())


def _plan_of_truth(source: Source, may_hold_texts: bool, plan: Plan, model: ChosenModel) -> Plan:
    """The labelled authors as a corpus of their own, since the input has none of them."""
    nowhere = InputError(
        f"No author of {source.path} is in {plan.corpus.path}. Check the ids, or give --truth a "
        "corpus that has the labelled authors' texts too."
    )
    if not may_hold_texts:
        raise nowhere
    try:
        return open_plan(source, model.folder, model.method, plan.min_texts)
    except InputError as error:
        raise nowhere from error
