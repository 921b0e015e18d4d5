"""The plots that suit one trait's answers, for the pages of `evaluate` and `crossval`."""

from collections.abc import Iterator, Mapping

from pan_profiler._util.arrays import Array
from pan_profiler.evaluation import curves
from pan_profiler.evaluation.answers import Answers
from pan_profiler.evaluation.quality import NumberQuality, qualities
from pan_profiler.reports.plots import MOST_SERIES, Axis, Plot, Point, Series, heights

_MOST_CLASSES = 8 * MOST_SERIES
"""Only the largest get a curve, or a trait with thousands of classes would fill the page."""


def trait_plots(answers: Answers, by_text_count: Mapping[str, Array]) -> list[Plot]:
    """Every plot that the run gives the data for. `by_text_count` holds each band's rows."""
    if answers.trait.numeric:
        plots = list(_truth_by_prediction(answers))
    else:
        plots = [*_reliability(answers.with_scores()), *_precision_recall(answers.with_scores())]
    return [*plots, *_by_text_count(answers, by_text_count)]


def _reliability(answers: Answers) -> Iterator[Plot]:
    if len(answers.true):
        is_right = answers.scores.argmax(axis=1) == answers.true
        bins = curves.binned_means(answers.scores.max(axis=1), is_right)
        yield Plot(
            "Reliability",
            Axis.around("probability of the likeliest class", [0, 1]),
            Axis.around("share that is right", [0, 1]),
            [Series("authors in bins, with 95% intervals", [Point(*one) for one in bins])],
            Series("perfect calibration", [Point(0, 0), Point(1, 1)]),
        )


def _precision_recall(answers: Answers) -> Iterator[Plot]:
    sizes = {number: (answers.true == number).sum() for number in range(answers.trait.width)}
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MOST_CLASSES]
    series = [
        Series(answers.trait.classes[number], [Point(*point) for point in points])
        for number in sorted(largest)
        if (points := curves.precision_against_recall(answers, number))
    ]
    for start in range(0, len(series), MOST_SERIES):
        yield Plot(
            "Precision against recall",
            Axis.around("recall", [0, 1]),
            Axis.around("precision", [0, 1]),
            series[start : start + MOST_SERIES],
        )


def _truth_by_prediction(answers: Answers) -> Iterator[Plot]:
    scored = answers.take(abs(answers.predicted - answers.true) >= 0)  # neither is NaN
    if len(scored.true):
        points = [Point(*one) for one in curves.binned_means(scored.predicted, scored.true)]
        series = Series("authors in bins, with 95% intervals", points)
        values = [*heights([series]), *(point.x for point in points)]
        x = Axis.around("mean prediction", values)
        diagonal = Series("perfect calibration", [Point(x.low, x.low), Point(x.high, x.high)])
        yield Plot("Reliability", x, Axis.around("mean true value", values), [series], diagonal)


def _by_text_count(answers: Answers, groups: Mapping[str, Array]) -> Iterator[Plot]:
    bands = {
        name: quality
        for name, rows in groups.items()
        if name
        for quality in qualities([answers], rows).values()
    }
    if len(bands) < 2:
        return
    scores, baselines = [], []
    for place, quality in enumerate(bands.values()):
        if isinstance(quality, NumberQuality):
            scores.append(Point(place, quality.mae, quality.mae_interval))
            baselines.append(Point(place, quality.mae_baseline))
        else:
            scores.append(Point(place, quality.accuracy, quality.accuracy_interval))
            baselines.append(Point(place, quality.majority_baseline))
    is_number = answers.trait.numeric
    measure = "MAE" if is_number else "Accuracy"
    series = Series(f"{measure}, with 95% intervals", scores)
    baseline = Series("always the median" if is_number else "majority baseline", baselines)
    yield Plot(
        f"{measure} by number of posts",
        Axis.of_names("texts an author", list(bands)),
        Axis.around(measure, heights([series, baseline])),
        [series],
        baseline,
    )
