"""From held-out predictions to means, deviations and tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.corpus.pan.editions import RMSE, Edition
from pan_profiler.data import Label, Prediction, Trait
from pan_profiler.evaluation.answers import Answers, answers_of
from pan_profiler.evaluation.design import Design
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.evaluation.quality import ClassesQuality, NumberQuality, Quality, qualities
from pan_profiler.evaluation.significance import corrected_t_test
from pan_profiler.methods.base import Scores


@dataclass
class Summary:
    """One measure over all folds and repeats."""

    mean: float
    deviation: float | None
    runs: list[float | None]
    p: float | None = None
    """Of the corrected t-test against the best system. None for that one, and where undefined."""
    best: bool = False


@dataclass
class Result:
    """One system's scores in one language, with one share of the training authors."""

    lang: str
    system: str
    train_ratio: float
    measures: dict[str, Summary]
    errors: list[str] = field(default_factory=list)
    """The measures in which lower is better."""
    calibration_error: dict[str, float] = field(default_factory=dict)
    confusion: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    """Summed over all runs."""
    traits: dict[str, Quality] = field(default_factory=dict)
    """Of the first repeat's predictions. More would count each author again, in the intervals."""
    corpora: dict[str, dict[str, Quality]] = field(default_factory=dict)
    """The same within each corpus, where there are several."""


@dataclass(frozen=True)
class HeldOutAuthors:
    """The authors that one or more splits held out."""

    traits: Sequence[Trait]
    targets: Array
    """As in a `TrainingSet`."""
    predictions: Sequence[Prediction]
    edition: Edition | None = None

    @staticmethod
    def joined(parts: "Sequence[HeldOutAuthors]") -> "HeldOutAuthors":
        """The authors of all `parts`, in order."""
        targets = np.vstack([part.targets for part in parts])
        predictions = [prediction for part in parts for prediction in part.predictions]
        return HeldOutAuthors(parts[0].traits, targets, predictions, parts[0].edition)

    def outcomes(self) -> Outcomes:
        """Their true labels, and those that the model decided on."""
        truth = [_labels(self.traits, row) for row in self.targets.tolist()]
        return Outcomes(self.traits, truth, [one.labels for one in self.predictions], self.edition)

    def answers(self) -> list[Answers]:
        """The same as arrays, with the probabilities and intervals."""
        first, scores = self.predictions[0], {}
        for name in first.probabilities:
            scores[name] = np.array([[*p.probabilities[name].values()] for p in self.predictions])
        for name in first.intervals:
            scores[name] = np.array([p.intervals[name] for p in self.predictions])
        return answers_of(self.outcomes(), scores)


def summarise_runs(
    lang: str, system: str, ratio: float, runs: Sequence[HeldOutAuthors], repeats: int
) -> Result:
    """`runs` holds each split's authors, repeat after repeat."""
    by_run = [run.outcomes().measures() | dict(_further_measures(run)) for run in runs]
    measures = {}
    for name in dict.fromkeys(name for scores in by_run for name in scores):
        values = [scores[name] for scores in by_run if name in scores]
        deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
        measures[name] = Summary(
            float(np.mean(values)), deviation, [scores.get(name) for scores in by_run]
        )
    traits = runs[0].traits
    errors = [*(trait.name for trait in traits if trait.numeric), RMSE]
    errors += [f"{trait.name} {'MAE' if trait.numeric else 'log-loss'}" for trait in traits]
    result = Result(lang, system, ratio, measures, [name for name in errors if name in measures])

    # Repeats score the same authors again, so each is measured alone.
    by_repeat = [qualities(repeat.answers()) for repeat in each_repeat(runs, repeats)]
    result.traits = by_repeat[0]
    pooled = HeldOutAuthors.joined(runs).outcomes()
    for trait in pooled.categorical:
        result.confusion[trait.name] = pooled.confusion(trait)
        if gaps := [
            quality.calibration_error
            for by_trait in by_repeat
            if isinstance(quality := by_trait.get(trait.name), ClassesQuality)
            and quality.calibration_error is not None
        ]:
            result.calibration_error[trait.name] = float(np.mean(gaps))
    return result


def summarise(
    lang: str,
    system: str,
    ratio: float,
    traits: Sequence[Trait],
    runs: Sequence[tuple[Array, Scores]],
    repeats: int,
) -> Result:
    """The same for a peer that gives no probabilities, from each split's targets and scores."""
    held_out = []
    for targets, scores in runs:
        best = [
            table[:, 0] if trait.numeric else table.argmax(axis=1)
            for trait, table in zip(traits, scores, strict=True)
        ]
        labels = (_labels(traits, row) for row in np.transpose(best).tolist())
        held_out.append(HeldOutAuthors(traits, targets, [Prediction("", lang, x) for x in labels]))
    return summarise_runs(lang, system, ratio, held_out, repeats)


def each_repeat(runs: Sequence[HeldOutAuthors], repeats: int) -> Iterator[HeldOutAuthors]:
    """All the authors that each repeat held out."""
    splits = len(runs) // repeats
    return (HeldOutAuthors.joined(runs[at : at + splits]) for at in range(0, len(runs), splits))


def _labels(traits: Sequence[Trait], row: Sequence[float]) -> dict[str, Label]:
    return {
        trait.name: value if trait.numeric else trait.classes[int(value)]
        for trait, value in zip(traits, row, strict=True)
        if not np.isnan(value)
    }


def _further_measures(run: HeldOutAuthors) -> Iterator[tuple[str, float]]:
    for trait, quality in qualities(run.answers()).items():
        values = (
            {"MAE": quality.mae, "r": quality.r}
            if isinstance(quality, NumberQuality)
            else {"AUC": quality.auc, "log-loss": quality.log_loss}
        )
        yield from ((f"{trait} {name}", x) for name, x in values.items() if x is not None)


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
