"""The tables and the page of `crossval`."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from pan_profiler.corpus.pan.editions import edition_of
from pan_profiler.data import Trait
from pan_profiler.evaluation.crossval import Experiment, OutOfFold
from pan_profiler.evaluation.crossval_results import Result, Summary
from pan_profiler.evaluation.groups import rows_by_text_count
from pan_profiler.evaluation.quality import ClassesQuality
from pan_profiler.reports.document import Table
from pan_profiler.reports.pages import write_page
from pan_profiler.reports.plots import MOST_SERIES, Axis, Plot, Point, Series, heights
from pan_profiler.reports.sections import trait_sections
from pan_profiler.reports.tables import figure, group_tables, measure_titles


def protocol(experiment: Experiment) -> str:
    """One line on how the authors were split."""
    design = experiment.design
    splits = (
        f"One split, {design.test_share:.0%} held out"
        if design.test_share
        else f"{design.folds} stratified folds"
    )
    return f"{splits}; repeats: {design.repeats}; seed: {experiment.seed}"


def settings(experiment: Experiment) -> Iterator[tuple[Table, list[Result]]]:
    """For each language and training share, the table that compares the systems, and these."""
    for (lang, ratio), group in groupby(experiment.results, lambda r: (r.lang, r.train_ratio)):
        results = list(group)
        width = 5 if len(results) > 1 else 4
        rows = [row[:width] for result in results for row in _rows(result, experiment)]
        caption = lang if ratio == 1 else f"{lang}, {ratio:.0%} of the training authors"
        header = ["method", "measure", "mean", "deviation", "p against best"]
        yield Table(caption, header[:width], rows, text_columns=2), results


def write_report(
    experiment: Experiment, out_of_fold: OutOfFold, corpora: Sequence[Path], page: Path
) -> None:
    """Write the systems side by side, their learning curves, and each one's plots."""
    languages = []
    for lang in dict.fromkeys(result.lang for result in experiment.results):
        results = [result for result in experiment.results if result.lang == lang]
        ratio = max(result.train_ratio for result in results)
        fullest = [result for result in results if result.train_ratio == ratio]
        systems = {}
        for system, by_language in out_of_fold.items():
            authors = by_language[lang]
            outcomes = authors.outcomes()
            systems[system] = trait_sections(
                authors.answers(),
                {trait.name: outcomes.confusion(trait) for trait in outcomes.categorical},
                rows_by_text_count(prediction.n_texts for prediction in authors.predictions),
            )
        languages.append(
            {
                "lang": lang,
                "summary": _side_by_side(fullest, experiment),
                "curves": [plot for t in authors.traits for plot in _learning_curves(t, results)],
                "systems": systems,
                "corpora": {r.system: list(group_tables("corpus", r.corpora)) for r in fullest},
            }
        )
    write_page(
        "crossval.html",
        page,
        experiment=experiment,
        corpora=[corpus.resolve().name for corpus in corpora],
        protocol=protocol(experiment),
        languages=languages,
    )


def _titles(result: Result, experiment: Experiment) -> dict[str, str]:
    numbers = {name for name in result.errors if f"{name} MAE" in result.errors}
    return measure_titles(result.measures, numbers, edition_of(experiment.edition))


def _rows(result: Result, experiment: Experiment) -> Iterator[list[str]]:
    for name, title in _titles(result, experiment).items():
        summary = result.measures[name]
        p = "best" if summary.best else figure(summary.p)
        yield [result.system, title, figure(summary.mean), figure(summary.deviation), p]
    for name, error in result.calibration_error.items():
        yield [result.system, f"{name} calibration error", figure(error), "-", "-"]
    for name, quality in result.traits.items():
        title, baseline = (
            ("majority baseline", quality.majority_baseline)
            if isinstance(quality, ClassesQuality)
            else ("baseline MAE", quality.mae_baseline)
        )
        yield [result.system, f"{name} {title}", figure(baseline), "-", "-"]


def _side_by_side(results: Sequence[Result], experiment: Experiment) -> Table:
    def cell(summary: Summary | None) -> str:
        if summary is None:
            return "-"
        spread = "" if summary.deviation is None else f" ± {figure(summary.deviation)}"
        test = "" if summary.p is None else f" (p {figure(summary.p)})"
        return figure(summary.mean) + spread + (" (best)" if summary.best and results[1:] else test)

    return Table(
        "Mean ± standard deviation over the runs",
        ["measure", *(result.system for result in results)],
        [
            [title, *(cell(result.measures.get(name)) for result in results)]
            for name, title in _titles(results[0], experiment).items()
        ],
    )


def _learning_curves(trait: Trait, results: Sequence[Result]) -> Iterator[Plot]:
    name = f"{trait.name} MAE" if trait.numeric else trait.name
    points: dict[str, list[Point]] = {}
    for result in sorted(results, key=lambda result: result.train_ratio):
        if summary := result.measures.get(name):
            spread = summary.deviation
            around = (summary.mean - spread, summary.mean + spread) if spread else None
            point = Point(100 * result.train_ratio, summary.mean, around)
            points.setdefault(result.system, []).append(point)
    series = [Series(system, curve) for system, curve in points.items() if len(curve) > 1]
    for start in range(0, len(series), MOST_SERIES):
        yield Plot(
            f"Learning curve of {trait.name}",
            Axis.around("% of the training authors", [0, 100]),
            Axis.around(f"{'MAE' if trait.numeric else 'accuracy'} ± deviation", heights(series)),
            series[start : start + MOST_SERIES],
        )
