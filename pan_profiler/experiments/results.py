"""From held-out scores to means, deviations and tests."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from pan_profiler.arrays import Array
from pan_profiler.corpus.editions import RMSE
from pan_profiler.data import Label, Trait
from pan_profiler.experiments.design import Design
from pan_profiler.methods.base import Scores
from pan_profiler.scoring.measures import Outcomes, calibration_error
from pan_profiler.scoring.significance import corrected_t_test


@dataclass
class Summary:
    mean: float
    deviation: float | None
    runs: list[float | None]
    p: float | None = None
    """Of the corrected t-test against the best system. None for that one, and where undefined."""
    best: bool = False


@dataclass
class Result:
    lang: str
    system: str
    train_ratio: float
    measures: dict[str, Summary]
    errors: list[str] = field(default_factory=list)
    """The measures in which lower is better."""
    calibration_error: dict[str, float] = field(default_factory=dict)
    confusion: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    """Summed over all runs."""


def outcomes_of(traits: Sequence[Trait], targets: Array, scores: Scores) -> Outcomes:
    def labels(row: Sequence[float]) -> dict[str, Label]:
        return {
            trait.name: value if trait.numeric else trait.classes[int(value)]
            for trait, value in zip(traits, row, strict=True)
            if not np.isnan(value)
        }

    best = [
        own[:, 0] if t.numeric else own.argmax(axis=1)
        for t, own in zip(traits, scores, strict=True)
    ]
    return Outcomes(
        traits, list(map(labels, targets.tolist())), list(map(labels, np.transpose(best).tolist()))
    )


def summarise(
    lang: str,
    system: str,
    ratio: float,
    traits: Sequence[Trait],
    runs: Sequence[tuple[Array, Scores]],
    repeats: int,
) -> Result:
    """`runs` holds each split's true targets and scores, repeat after repeat."""
    found = [outcomes_of(traits, *run).measures() for run in runs]
    measures = {}
    for name in {name: None for own in found for name in own}:
        values = [own[name] for own in found if name in own]
        deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
        measures[name] = Summary(
            float(np.mean(values)), deviation, [own.get(name) for own in found]
        )
    errors = [name for name in (*(t.name for t in traits if t.numeric), RMSE) if name in measures]
    result = Result(lang, system, ratio, measures, errors)

    targets = np.vstack([own for own, _ in runs])
    scores = [np.vstack([own[number] for _, own in runs]) for number in range(len(traits))]
    pooled = outcomes_of(traits, targets, scores)
    for trait, true, own in zip(traits, targets.T, scores, strict=True):
        if not trait.numeric:
            result.confusion[trait.name] = pooled.confusion(trait)
            # Repeats score the same authors again, so each is measured alone.
            parts = (
                rows[~np.isnan(true[rows])] for rows in np.split(np.arange(len(true)), repeats)
            )
            if gaps := [
                calibration_error(own[r].max(axis=1), own[r].argmax(axis=1) == true[r])
                for r in parts
                if len(r)
            ]:
                result.calibration_error[trait.name] = float(np.mean(gaps))
    return result


def compare_with_best(results: Sequence[Result], design: Design) -> None:
    """Fill in `best` and `p`, among the systems of each language and training ratio.

    A fixed split gets no `p`. Its repeats score the same authors, so their spread says nothing of
    how the systems would differ on others.
    """
    for _, group in groupby(sorted(results, key=_setting), _setting):
        rivals = list(group)
        for name in rivals[0].measures:
            summaries = [result.measures[name] for result in rivals if name in result.measures]
            best = (min if name in rivals[0].errors else max)(summaries, key=lambda s: s.mean)
            for summary in summaries:
                summary.best = summary is best
                if not summary.best and not design.test_share:
                    gaps = [
                        run - best_run
                        for run, best_run in zip(summary.runs, best.runs, strict=True)
                        if run is not None and best_run is not None
                    ]
                    summary.p = corrected_t_test(gaps, design.folds)


def _setting(result: Result) -> tuple[str, float]:
    return result.lang, result.train_ratio
