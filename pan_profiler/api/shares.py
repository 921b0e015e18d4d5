"""Estimate groups' shares and means."""

import logging
from collections.abc import Sequence
from typing import Any, Unpack

from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import (
    Input,
    Place,
    Reading,
    as_file,
    as_names,
)
from pan_profiler.api.model import Model, load
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.groups.shares import estimate_groups
from pan_profiler.predict.plan import Hardware

logger = logging.getLogger(__name__)


def shares(
    corpus: Input,
    model: Model | Place | None = None,
    *,
    by: str | None = None,
    traits: Sequence[str] = (),
    truth: Input | None = None,
    min_texts: int = 1,
    jobs: int = 1,
    **reading: Unpack[Reading],
) -> list[dict[str, Any]]:
    """Estimate each group's class shares, as `pan-profiler shares` does.

    What the estimates assume is logged as a warning.

    Args:
        corpus: A file, folder or data frame of posts.
        model: An opened model, or what `load` takes.
        by: The column whose values are the groups. Without it, all authors are one group.
        traits: Only these.
        truth: Labels for some authors, which correct for a change of genre.
        min_texts: Authors with fewer texts are left out, like all who are flagged.
        jobs: The cores to use, or -1 for all.
        reading: The options for reading, such as `lang="en"`.

    Returns:
        A dict for each group and class: `group`, `trait`, `class`, `share`, the `low` and `high`
        of its 95% interval, the share that is `counted` from the labels, and `authors`.

    Raises:
        ProfilerError: An input cannot be read, or the model lacks a trait.
    """
    opened = model if isinstance(model, Model) else load(model)
    with scratch_folder() as scratch:
        labels = None if truth is None else as_file(truth, scratch)
        estimates = estimate_groups(
            as_file(corpus, scratch), opened._folder, ReadOptions(**reading), method=opened._method,
            by=by, traits=as_names(traits), truth=labels, min_texts=min_texts,
            hardware=Hardware(cores_for(jobs), opened._device),
        )  # fmt: skip
    for assumption in estimates.assumptions:
        logger.warning("%s", assumption)
    return estimates.rows()
