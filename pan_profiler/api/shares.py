"""Estimate groups' shares and means."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_file, as_names
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.results import IllustratedResult, command
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.groups.group_shares import GroupShares
from pan_profiler.groups.shares import estimate_groups
from pan_profiler.predict.plan import Hardware
from pan_profiler.reports import shares as reports
from pan_profiler.reports.document import Block, Signature

if TYPE_CHECKING:
    from pandas import DataFrame


class Shares(IllustratedResult, list[dict[str, Any]]):
    """What `shares` returns: a list with a dict for each group and class.

    Attributes:
        assumptions: What the estimates rest on, in sentences.
        failures: Why each author or language that has no prediction has none.
    """

    def __init__(self, estimates: GroupShares, model: str) -> None:
        super().__init__(estimates.rows())
        self.assumptions, self.failures = estimates.assumptions, estimates.failures
        self._estimates, self._signature = estimates, Signature(model=model)

    def to_frame(self) -> "DataFrame":
        """Return the rows as a pandas data frame."""
        import pandas as pd

        return pd.DataFrame(self.to_json())

    def to_json(self) -> list[dict[str, Any]]:
        """Return the rows as a plain list."""
        return list(self)

    @property
    def _title(self) -> str:
        return f"Shares by {self._estimates.by}" if self._estimates.by else "Shares"

    def _summary(self) -> Iterable[Block]:
        return reports.summary(self._estimates)

    def _page(self) -> Iterable[Block]:
        return reports.page(self._estimates)


@command
def shares(
    corpus: Input,
    model: Model | Place | None = None,
    *,
    method: str | None = None,
    by: str | None = None,
    traits: Sequence[str] = (),
    truth: Input | None = None,
    min_texts: int = 1,
    jobs: int = 1,
    device: str | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Shares:
    """Estimate each group's class shares, as `pan-profiler shares` does.

    Args:
        corpus: A file, folder or data frame of posts.
        model: An opened model, or what `load` takes.
        method: A method or a blend of the model's.
        by: The column whose values are the groups. Without it, all authors are one group.
        traits: Only these.
        truth: Labels for some authors, which correct for a change of genre.
        min_texts: Authors with fewer texts are left out, like all who are flagged.
        jobs: The cores to use, or -1 for all.
        device: Where networks run.
        scheduler: The address of a Dask scheduler, whose workers then predict.
        reading: The options for reading, such as `lang="en"`.

    Returns:
        A dict for each group and class: `group`, `trait`, `class`, `share`, the `low` and `high`
        of its 95% interval, the share that is `counted` from the labels, and `authors`.

    Raises:
        ProfilerError: An input cannot be read, or the model lacks a trait.
    """
    chosen = chosen_model(model, method, device)
    with scratch_folder() as scratch:
        estimates = estimate_groups(
            as_file(corpus, scratch),
            chosen.folder,
            ReadOptions(**reading),
            method=chosen.method,
            by=by,
            traits=as_names(traits),
            truth=None if truth is None else as_file(truth, scratch),
            min_texts=min_texts,
            hardware=Hardware(cores_for(jobs), chosen.device, scheduler),
        )
    return Shares(estimates, chosen.describe())
