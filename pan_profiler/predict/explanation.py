"""`explain`: some authors' predictions, with what drove them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from pan_profiler._util import progress
from pan_profiler._util.messages import some, warn
from pan_profiler.corpus.base import Source
from pan_profiler.data import Evidence, Prediction
from pan_profiler.errors import InputError, UsageError
from pan_profiler.methods import EXPLAINING_METHODS, members_of
from pan_profiler.predict.loop import RunReport, predict_batches, whole_batch
from pan_profiler.predict.plan import ChosenModel, Hardware, Plan, open_plan

MOST_AUTHORS = 1_000
"""Explained unless others are named. A page with more is too large for a browser."""


@dataclass(frozen=True)
class Explanation:
    """An author's prediction, and what drove it."""

    prediction: Prediction
    evidence: Sequence[Evidence]


def plan_explanations(source: Source, model: ChosenModel, ids: Collection[str]) -> Plan:
    """The plan for the authors with these ids, or with none given, for the first ones."""
    plan = open_plan(source, model.folder, model.method)
    for method in sorted(part.entry.method for part in plan.parts):
        if set(members_of(method)).isdisjoint(EXPLAINING_METHODS):
            raise UsageError(
                f"{method} cannot explain a prediction. Use {' or '.join(EXPLAINING_METHODS)}."
            )
    return _named(plan, set(ids)) if ids else _first(plan)


def explanations(plan: Plan, report: RunReport) -> Iterator[Explanation]:
    """Each author's explanation, in order. `report` is whole when the last has been drawn."""
    schedule = plan.schedule(Hardware(device="cpu"), lambda part: whole_batch)
    with progress.task("Explaining authors", plan.author_count) as advance:
        for batch in predict_batches(*schedule):
            report.add(batch.tally)
            for author, prediction in zip(batch.authors, batch.predictions, strict=True):
                evidence = batch.predictor.explain(author.texts) if author.texts else []
                yield Explanation(prediction, evidence)
                advance(1)
    report.finish()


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
    warn(f"Only the first {MOST_AUTHORS} authors are explained. Name others with --author.")
    parts, room = [], MOST_AUTHORS
    for part in plan.parts:
        if taken := min(room, len(part.authors)):
            parts.append(replace(part, authors=part.authors.select(range(taken))))
            room -= taken
    return replace(plan, parts=parts)
