"""One trait's tables and charts, and the formats, which `evaluate` and `crossval` share."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from pan_profiler._util.messages import count
from pan_profiler.data import Trait
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.evaluation.quality import (
    CategoricalQuality,
    NumberQuality,
    Quality,
    binned_means,
    precision_against_recall,
    quality_of,
)
from pan_profiler.evaluation.significance import Interval
from pan_profiler.groups.population import group_title, rows_by_text_count
from pan_profiler.pan.evaluator import four_decimals
from pan_profiler.reports.charts import MOST_SERIES, Axis, LinePlot, Point, Series
from pan_profiler.reports.document import Block, Heading, Table

_MOST_CLASSES = 8 * MOST_SERIES
"""Only the largest get a curve, or a trait with thousands of classes would fill the page."""
_BINS = "authors in bins, with 95% intervals"
BASELINE = "The baseline always answers the commonest class, or for a number the median."


def figure(value: float | None) -> str:
    """Four decimals, or a dash for a measure that is undefined."""
    return "-" if value is None or value != value else four_decimals(value)


def span(interval: Interval | None) -> str:
    """An interval's two ends."""
    return " to ".join(map(figure, interval)) if interval else "-"


def trait_titles(outcomes: Outcomes, prefix: str = "") -> dict[str, str]:
    """How each trait's tables and charts start. Where authors are missing, they name the rest."""
    titles = {}
    for trait in outcomes.traits:
        titles[trait.name] = prefix + trait.name
        if missing := outcomes.unpredicted(trait):
            labelled = outcomes.is_labelled(trait).sum()
            titles[trait.name] += f" (the {labelled - missing:,} predicted of {labelled:,})"
    return titles


def trait_sections(
    outcomes: Outcomes, by_trait: Mapping[str, Quality], prefix: str = ""
) -> Iterator[Block]:
    """A page's section for each trait. `prefix` tells its charts from others' in one figure."""
    titles = trait_titles(outcomes)
    for trait in outcomes.traits:
        if quality := by_trait.get(trait.name):
            scored, title = outcomes.scored_on(trait), titles[trait.name]
            yield Heading(prefix + trait.name, 3)
            yield _quality_table(title, quality)
            if isinstance(quality, CategoricalQuality):
                yield _class_table(title, quality)
                yield _confusion_table(title, scored.confusion(trait))
            for chart in _charts(scored, trait):
                yield replace(chart, title=f"{prefix}{title}: {chart.title}")


def main_measure(quality: Quality) -> tuple[str, float, Interval | None, float]:
    """The name of the measure to look at first, its value, its interval and its baseline."""
    if isinstance(quality, NumberQuality):
        return "MAE", quality.mae, quality.mae_interval, quality.mae_baseline
    return "accuracy", quality.accuracy, quality.accuracy_interval, quality.majority_baseline


def _quality_table(title: str, quality: Quality) -> Table:
    """A trait's measures, each followed by its baseline."""
    measures: list[tuple[str, float | None, Interval | None]]
    if isinstance(quality, NumberQuality):
        measures = [
            ("MAE", quality.mae, quality.mae_interval),
            ("baseline MAE (always the median)", quality.mae_baseline, None),
            ("RMSE", quality.rmse, None),
            ("r", quality.r, quality.r_interval),
            ("bias (prediction - truth)", quality.bias, None),
            ("truth within the 80% interval", quality.coverage, None),
        ]
    else:
        measures = [
            ("accuracy", quality.accuracy, quality.accuracy_interval),
            (f"majority baseline ({quality.majority_class})", quality.majority_baseline, None),
            ("balanced accuracy", quality.balanced_accuracy, None),
            ("AUC", quality.auc, None),
            ("log-loss", quality.log_loss, None),
            ("baseline log-loss (always the shares)", quality.log_loss_baseline, None),
            ("calibration error", quality.calibration_error, None),
        ]
    return Table(
        f"{title}: {count(quality.authors, 'author')}",
        ["measure", "score", "95% interval"],
        [
            [name, figure(value), span(ends) if ends else ""]
            for name, value, ends in measures
            if value is not None
        ],
    )


def _class_table(title: str, quality: CategoricalQuality) -> Table:
    """Each class against the rest."""
    return Table(
        f"{title}: each class",
        ["class", "authors", "predicted", "precision", "recall", "95% interval", "F1", "AUC"],
        [
            [
                name,
                f"{measures.authors:,}",
                f"{measures.predicted:,}",
                figure(measures.precision),
                figure(measures.recall),
                span(measures.recall_interval),
                figure(measures.f1),
                figure(measures.auc),
            ]
            for name, measures in quality.classes.items()
        ],
    )


def _confusion_table(title: str, matrix: Mapping[str, Mapping[str, int]]) -> Table:
    """Counts by true and predicted class."""
    return Table(
        f"{title}: truth in rows, predictions in columns",
        ["", *next(iter(matrix.values()))],
        [[true, *map(str, row.values())] for true, row in matrix.items()],
        is_confusion=True,
    )


def group_tables(
    column: str, groups: Mapping[str, Mapping[str, Quality]], titles: Mapping[str, str]
) -> Iterator[Table]:
    """For each trait, its measures within each group."""
    for trait in dict.fromkeys(trait for by_trait in groups.values() for trait in by_trait):
        cells = {
            group: _group_cells(by_trait[trait])
            for group, by_trait in groups.items()
            if trait in by_trait
        }
        yield Table(
            f"{titles[trait]} by {column}",
            [column, *next(iter(cells.values()))],
            [[group_title(group), *row.values()] for group, row in cells.items()],
        )


def _group_cells(quality: Quality) -> dict[str, str]:
    if isinstance(quality, NumberQuality):
        return {
            "authors": f"{quality.authors:,}",
            "MAE": figure(quality.mae),
            "95% interval": span(quality.mae_interval),
            "baseline": figure(quality.mae_baseline),
            "r": figure(quality.r),
            "bias": figure(quality.bias),
        }
    return {
        "authors": f"{quality.authors:,}",
        "accuracy": figure(quality.accuracy),
        "95% interval": span(quality.accuracy_interval),
        "majority": figure(quality.majority_baseline),
        "balanced": figure(quality.balanced_accuracy),
        "AUC": figure(quality.auc),
    }


def _charts(outcomes: Outcomes, trait: Trait) -> Iterator[LinePlot]:
    """Every chart that the run gives the data for."""
    yield from _of_number(outcomes, trait) if trait.numeric else _of_classes(outcomes, trait)
    yield from _by_text_count(outcomes, trait)


def _of_classes(outcomes: Outcomes, trait: Trait) -> Iterator[LinePlot]:
    true, scores = outcomes.arrays(trait)[0], outcomes.score_matrix(trait)
    if scores is None:
        return
    bins = binned_means(scores.max(axis=1), scores.argmax(axis=1) == true, outcomes.design_effect)
    yield LinePlot(
        "Reliability",
        Axis("probability of the likeliest class", (0, 1)),
        Axis("share that is right", (0, 1)),
        [Series(_BINS, [Point(*one) for one in bins])],
        _diagonal(0, 1),
    )
    largest = np.argsort(-np.bincount(true.astype(np.intp)), kind="stable")[:_MOST_CLASSES]
    series = [
        Series(outcomes.classes(trait)[place], [Point(*point) for point in points])
        for place in sorted(largest)
        if (points := precision_against_recall(true == place, scores[:, place]))
    ]
    for start in range(0, len(series), MOST_SERIES):
        yield LinePlot(
            "Precision against recall",
            Axis("recall", (0, 1)),
            Axis("precision", (0, 1)),
            series[start : start + MOST_SERIES],
        )


def _of_number(outcomes: Outcomes, trait: Trait) -> Iterator[LinePlot]:
    true, predicted = outcomes.arrays(trait)
    points = [Point(*one) for one in binned_means(predicted, true, outcomes.design_effect)]
    values = [value for point in points for value in (point.x, point.y, *(point.interval or ()))]
    yield LinePlot(
        "Reliability",
        Axis("mean prediction"),
        Axis("mean true value"),
        [Series(_BINS, points)],
        _diagonal(min(values), max(values)),
    )


def _diagonal(low: float, high: float) -> Series:
    return Series("perfect calibration", [Point(low, low), Point(high, high)])


def _by_text_count(outcomes: Outcomes, trait: Trait) -> Iterator[LinePlot]:
    bands = {name: rows for name, rows in rows_by_text_count(outcomes.text_counts).items() if name}
    if len(bands) < 2:
        return
    scores, baselines = [], []
    for place, rows in enumerate(bands.values()):
        quality = quality_of(outcomes.take(rows), trait)
        if quality:
            _, score, interval, baseline = main_measure(quality)
            scores.append(Point(place, score, interval))
            baselines.append(Point(place, baseline))
    measure = "MAE" if trait.numeric else "Accuracy"
    yield LinePlot(
        f"{measure} by number of posts",
        Axis("texts per author", names=list(bands)),
        Axis(measure),
        [Series(f"{measure}, with 95% intervals", scores)],
        Series("always the median" if trait.numeric else "majority baseline", baselines),
    )
