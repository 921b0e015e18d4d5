"""Predict a corpus for `shares`, and keep of each author only their group, scores and labels."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Self

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler.data import Prediction
from pan_profiler.evaluation.groups import TEXT_COUNT, require_few
from pan_profiler.groups.group_shares import EVERYONE
from pan_profiler.groups.traits import label_numbers
from pan_profiler.model.calibration import RawScores
from pan_profiler.model.predictor import Predictor
from pan_profiler.predict.loop import PredictedBatch, predict_batches
from pan_profiler.predict.plan import Hardware, Part, Plan
from pan_profiler.predict.report import RunReport, Tally
from pan_profiler.predict.score_table import KEPT

_LANGUAGE = "lang"


@dataclass(frozen=True)
class ScoredAuthors:
    """Authors of one language. Only `flagged` tells of those who have a flag."""

    ids: list[str]
    groups: list[str]
    raw: RawScores
    labels: Array
    """(authors, traits): the predicted class's index, or the number."""
    flagged: Counter[tuple[str, str]]
    """By group and flag."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The authors of all `parts`, in order."""
        flagged: Counter[tuple[str, str]] = Counter()
        for part in parts:
            flagged.update(part.flagged)
        return cls(
            [id_ for part in parts for id_ in part.ids],
            [group for part in parts for group in part.groups],
            RawScores.joined([part.raw for part in parts]),
            np.vstack([part.labels for part in parts]),
            flagged,
        )


@dataclass(frozen=True)
class ScoredLanguage:
    """One language's authors, and the predictor that scored them."""

    lang: str
    predictor: Predictor
    authors: ScoredAuthors


def input_columns(by: str | None) -> list[str]:
    """The column of the input that `--by` names, unless it is one that every author has."""
    return [] if by in (None, _LANGUAGE, TEXT_COUNT) else [by.removeprefix(KEPT)]


def score_authors(
    plan: Plan, by: str | None, hardware: Hardware, report: RunReport
) -> Iterator[ScoredLanguage]:
    """Predict all that `plan` holds. Authors stay in the input's order, whatever `hardware` is."""
    places = count()

    def delivery(part: Part) -> Callable[[PredictedBatch], tuple[int, Tally, ScoredAuthors]]:
        return partial(_deliver, next(places), by)

    batches: dict[str, dict[int, ScoredAuthors]] = {}
    groups: set[str] = set()
    with progress.task("Predicting authors", plan.author_count) as advance:
        for place, tally, authors in predict_batches(*plan.schedule(hardware, delivery)):
            report.add(tally)
            advance(tally.predicted)
            batches.setdefault(tally.lang, {})[place] = authors
            if by and by != TEXT_COUNT:
                groups.update(authors.groups)
                require_few(len(groups), by)
    for lang, entry in {part.lang: part.entry for part in plan.parts}.items():
        if parts := [authors for _, authors in sorted(batches.get(lang, {}).items())]:
            predictor = plan.model.predictor(entry, hardware.device)
            yield ScoredLanguage(lang, predictor, ScoredAuthors.joined(parts))


def _deliver(place: int, by: str | None, batch: PredictedBatch) -> tuple[int, Tally, ScoredAuthors]:
    rows = [row for row, prediction in enumerate(batch.predictions) if not prediction.flag]
    kept = [batch.predictions[row] for row in rows]
    authors = ScoredAuthors(
        [prediction.id for prediction in kept],
        [_group_of(prediction, by) for prediction in kept],
        batch.raw.take(np.array(rows, dtype=np.intp)),
        label_numbers(kept, batch.predictor.traits),
        Counter((_group_of(one, by), one.flag) for one in batch.predictions if one.flag),
    )
    return place, batch.tally, authors


def _group_of(prediction: Prediction, by: str | None) -> str:
    if columns := input_columns(by):
        return prediction.columns[columns[0]].strip()
    return {None: EVERYONE, _LANGUAGE: prediction.lang, TEXT_COUNT: str(prediction.n_texts)}[by]
