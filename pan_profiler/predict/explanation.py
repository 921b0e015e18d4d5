"""`explain`: some authors' predictions, with what drove them, on one HTML page."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from pan_profiler._util import progress
from pan_profiler._util.messages import some
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError, UsageError
from pan_profiler.methods import EXPLAINING_METHODS, members_of
from pan_profiler.model.folder import ModelFolder
from pan_profiler.predict.loop import PredictedBatch, predict_batches
from pan_profiler.predict.plan import Hardware, Plan, make_plan
from pan_profiler.predict.report import RunReport
from pan_profiler.reports.explanation import Explanation, write_explanations

logger = logging.getLogger(__name__)

MOST_AUTHORS = 1_000
"""Explained unless others are named. A page with more is too large for a browser."""


def explain(
    source: Path,
    page: Path,
    model: ModelFolder,
    options: ReadOptions,
    method: str | None,
    ids: Collection[str],
) -> RunReport:
    """Write the page for the authors with these ids, or with none given, for the first ones."""
    with scratch_folder() as scratch:
        plan = make_plan(Source(source, options, scratch), model, method)
        methods = {part.entry.method for part in plan.parts}
        if mute := {
            name for name in methods if set(members_of(name)).isdisjoint(EXPLAINING_METHODS)
        }:
            raise UsageError(
                f"{min(mute)} cannot explain a prediction. Use {' or '.join(EXPLAINING_METHODS)}."
            )
        plan = _named(plan, set(ids)) if ids else _first(plan)
        report = plan.start_report()

        def deliver(batch: PredictedBatch) -> Iterator[Explanation]:
            report.add(batch.tally)
            for author, prediction in zip(batch.authors, batch.predictions, strict=True):
                evidence = batch.predictor.explain(author.texts) if author.texts else []
                yield Explanation(prediction, evidence)

        batches = predict_batches(*plan.schedule(Hardware(device="cpu"), lambda part: deliver))
        explanations = (explanation for batch in batches for explanation in batch)
        tracked = progress.track(explanations, "Explaining authors", plan.author_count)
        write_explanations(tracked, plan.author_count, " and ".join(sorted(methods)), page)
    report.finish()
    return report


def _named(plan: Plan, ids: set[str]) -> Plan:
    parts = []
    for part in plan.parts:
        if rows := [row for row, id_ in enumerate(part.authors.ids()) if id_ in ids]:
            parts.append(replace(part, authors=part.authors.select(rows)))
    if absent := ids.difference(*(part.authors.ids() for part in parts)):
        raise InputError(
            f"{plan.corpus.path} has no such author in the model's languages: {some(absent)}."
        )
    return replace(plan, parts=parts, refusals=[])


def _first(plan: Plan) -> Plan:
    if plan.author_count <= MOST_AUTHORS:
        return plan
    logger.warning(
        "Only the first %d authors are explained. Name others with --author.", MOST_AUTHORS
    )
    parts, room = [], MOST_AUTHORS
    for part in plan.parts:
        if taken := min(room, len(part.authors)):
            parts.append(replace(part, authors=part.authors.select(range(taken))))
            room -= taken
    return replace(plan, parts=parts)
