"""Estimate groups' shares and means."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_file, as_names
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.results import Result, command
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.posts import Period
from pan_profiler.groups.findings import GroupShares
from pan_profiler.groups.membership import Grouping
from pan_profiler.groups.shares import LabelsChosen, Request, estimate_groups
from pan_profiler.predict.plan import Hardware
from pan_profiler.predict.score_table import KEPT
from pan_profiler.reports import shares as reports

if TYPE_CHECKING:
    pass


class Shares(Result, list[dict[str, Any]]):
    """What `shares` returns: a list with a dict for each group and class.

    Where `group` joins several values, each also has a column at the end of the frame. It is named
    as in `by` or `per`, after `input:` if the frame already has that name.

    Attributes:
        assumptions: What the estimates rest on, in sentences.
        failures: Why each author or language that has no prediction has none.
        undated: With `per`, how many posts have no date, and so are in no period.
    """

    def __init__(self, estimates: GroupShares, model: str) -> None:
        import pandas as pd

        rows, names = list(estimates.rows()), estimates.grouping.names
        frame = pd.DataFrame(rows)
        for place, name in enumerate(names if len(names) > 1 else ()):
            values = [share.key[place] for share in estimates.shares]
            frame[KEPT + name if name in frame else name] = values
        super().__init__(
            frame,
            rows,
            reports.summary(estimates),
            page=partial(reports.page, estimates),
            title=f"Shares by {' and '.join(names)}" if names else "Shares",
            model=model,
        )
        self.extend(rows)
        self.assumptions, self.failures = estimates.assumptions, estimates.failures
        self.undated = estimates.undated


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
    columns = list(dict.fromkeys(as_names(() if by is None else by)))
    grouping = Grouping(columns, per, weight, None if versus is None else str(versus))
    chosen = chosen_model(model, method, device)
    hardware = Hardware(cores_for(jobs), chosen.device, scheduler)
    with scratch_folder() as scratch:
        labels = None if truth is None else as_file(truth, scratch)
        request = Request(grouping, as_names(traits), labels, labels_chosen, min_texts)
        posts = as_file(corpus, scratch)
        estimates = estimate_groups(posts, ReadOptions(**reading), chosen, request, hardware)
    return Shares(estimates, chosen.describe())
