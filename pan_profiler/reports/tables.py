"""Results as tables of text, which the terminal and the pages both show."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from pan_profiler._util.messages import count
from pan_profiler.corpus.editions import GLOBAL, JOINT, RMSE, Edition
from pan_profiler.corpus.pan.runs import four_decimals
from pan_profiler.evaluation.groups import group_title
from pan_profiler.evaluation.intervals import Interval
from pan_profiler.evaluation.quality import ClassesQuality, NumberQuality, Quality
from pan_profiler.reports.document import Table


def figure(value: float | None) -> str:
    """Four decimals, or a dash for a measure that is undefined."""
    return "-" if value is None or value != value else four_decimals(value)


def span(interval: Interval | None) -> str:
    """An interval's two ends."""
    return " to ".join(map(figure, interval)) if interval else "-"


def measure_titles(
    names: Iterable[str], numbers: Collection[str], edition: Edition | None
) -> dict[str, str]:
    """The measures worth showing, with their titles. `numbers` are the traits that are numbers.

    PAN's combined measures mean nothing elsewhere: GLOBAL takes an RMSE of years from one.
    """
    hidden = {JOINT, RMSE, GLOBAL} if edition is None else {RMSE, GLOBAL} - set(edition.keys)
    return {
        name: f"{name} RMSE" if name in numbers and RMSE in hidden else name
        for name in names
        if name not in hidden
    }


def trait_tables(
    by_trait: Mapping[str, Quality], confusion: Mapping[str, Mapping[str, Mapping[str, int]]]
) -> Iterator[Table]:
    """All the tables of each trait in turn."""
    for trait, quality in by_trait.items():
        yield quality_table(trait, quality)
        if isinstance(quality, ClassesQuality):
            yield class_table(trait, quality)
            yield confusion_table(trait, confusion[trait])


def quality_table(title: str, quality: Quality) -> Table:
    """A trait's measures, each followed by its baseline."""
    measures: list[tuple[str, float | None, Interval | None]]
    if isinstance(quality, NumberQuality):
        measures = [
            ("MAE", quality.mae, quality.mae_interval),
            ("baseline MAE (always the median)", quality.mae_baseline, None),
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


def class_table(title: str, quality: ClassesQuality) -> Table:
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


def confusion_table(title: str, matrix: Mapping[str, Mapping[str, int]]) -> Table:
    """Counts by true and predicted class."""
    return Table(
        f"{title}: truth in rows, predictions in columns",
        ["", *next(iter(matrix.values()))],
        [[true, *map(str, row.values())] for true, row in matrix.items()],
    )


def group_tables(column: str, groups: Mapping[str, Mapping[str, Quality]]) -> Iterator[Table]:
    """For each trait, its measures within each group."""
    for trait in dict.fromkeys(trait for by_trait in groups.values() for trait in by_trait):
        cells = {
            group: _group_cells(by_trait[trait])
            for group, by_trait in groups.items()
            if trait in by_trait
        }
        yield Table(
            f"{trait} by {column}",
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
