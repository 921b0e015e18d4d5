"""What `crossval` prints, and its page."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import pandas as pd

from pan_profiler._util.messages import language_name, title_in
from pan_profiler.data import Trait
from pan_profiler.evaluation.crossval import Experiment, Summary, SystemScores
from pan_profiler.reports.charts import MOST_SERIES, Axis, LinePlot, Point, Series
from pan_profiler.reports.document import Block, Heading, Table
from pan_profiler.reports.quality import (
    BASELINE,
    figure,
    group_tables,
    main_measure,
    trait_sections,
)


def frame(experiment: Experiment) -> pd.DataFrame:
    """A row for each language, system, training ratio and measure."""
    rows = pd.DataFrame(
        {"lang": one.lang, "system": one.system, "train_ratio": one.train_ratio, "measure": name}
        | {key: value for key, value in vars(one.measures[name]).items() if key != "runs"}
        for one in experiment.results
        for name in _shown_measures(one, experiment)
    )
    return rows.astype({"deviation": float, "p": float, "p_holm": float})


def summary(experiment: Experiment) -> Iterator[Block]:
    """For each language and training share, the systems' main measures, and then the protocol."""
    for (lang, ratio), group in groupby(experiment.results, lambda r: (r.lang, r.train_ratio)):
        results = list(group)
        header = ["method", "measure", "mean", "deviation", "baseline"]
        if len(results) > 1:
            header.append("p against best")
        rows = [row[: len(header)] for result in results for row in _rows(result, experiment)]
        share = [] if ratio == 1 else [f"{ratio:.0%} of the training authors"]
        yield Table(title_in(lang, *share), header, rows, text_columns=2)
        for result in results:
            yield from _by_corpus(result, title_in(lang, result.system, ""))
    yield "\n".join([_protocol(experiment), BASELINE, *experiment.notes])


def page(experiment: Experiment) -> Iterator[Block]:
    """The systems side by side, their learning curves, and each one's tables and charts."""
    design = experiment.design
    yield _protocol(experiment)
    if (ratio := max(design.ratios)) < 1:
        yield f"All but the learning curves is for {ratio:.0%} of the training authors."
    yield from experiment.notes
    for lang, by_system in experiment.outcomes.items():
        results = [result for result in experiment.results if result.lang == lang]
        fullest = [result for result in results if result.train_ratio == ratio]
        yield Heading(language_name(lang))
        yield _side_by_side(fullest, experiment)
        for trait in by_system[results[0].system].traits:
            yield from _learning_curves(trait, results)
        if len(design.ratios) == 1:
            yield (
                "For a learning curve, give several shares of the training authors, such as "
                "--train-ratio 0.25 --train-ratio 0.5 --train-ratio 1."
            )
        for result in fullest:
            prefix = title_in(lang, result.system)
            repeat = " of the first repeat" if design.repeats > 1 else ""
            yield Heading(f"{prefix}: the held-out predictions{repeat}")
            yield from trait_sections(by_system[result.system], result.traits, f"{prefix}, ")
            yield from _by_corpus(result)


def _by_corpus(result: SystemScores, prefix: str = "") -> Iterator[Table]:
    return group_tables("corpus", result.corpora, {name: prefix + name for name in result.traits})


def _protocol(experiment: Experiment) -> str:
    """A sentence on how the authors were split."""
    design = experiment.design
    splits = f"{design.folds} stratified folds"
    if design.test_share:
        splits = f"one split that holds out {design.test_share:.0%} of the authors"
    repeats = f", repeated {design.repeats} times" if design.repeats > 1 else ""
    return f"The scores are from {splits}{repeats}, with seed {experiment.seed}."


def _shown_measures(result: SystemScores, experiment: Experiment) -> dict[str, str]:
    """The measures that mean something for this corpus, with their titles."""
    numbers = {name for name in result.errors if f"{name} MAE" in result.errors}
    return experiment.outcomes[result.lang][result.system].evaluator.titles(
        result.measures, numbers
    )


def _rows(result: SystemScores, experiment: Experiment) -> Iterator[list[str]]:
    """Each trait's accuracy or MAE beside its baseline, and then the task's other measures."""
    measures = {}
    for trait, quality in result.traits.items():
        name, _, _, baseline = main_measure(quality)
        key = trait if name == "accuracy" else f"{trait} {name}"
        measures[key] = f"{trait} {name}", figure(baseline)
    evaluator = experiment.outcomes[result.lang][result.system].evaluator
    for name in filter(evaluator.is_official, result.measures):
        if name not in result.traits:
            measures[name] = name, ""
    for key, (title, shown_baseline) in measures.items():
        one = result.measures[key]
        p = "best" if one.best else figure(one.p_holm)
        yield [result.system, title, figure(one.mean), figure(one.deviation), shown_baseline, p]


def _side_by_side(results: Sequence[SystemScores], experiment: Experiment) -> Table:
    def cell(summary: Summary | None) -> str:
        if summary is None:
            return "-"
        spread = "" if summary.deviation is None else f" ± {figure(summary.deviation)}"
        test = "" if summary.p_holm is None else f" (p {figure(summary.p_holm)})"
        return figure(summary.mean) + spread + (" (best)" if summary.best and results[1:] else test)

    return Table(
        "Mean ± standard deviation over the runs",
        ["measure", *(result.system for result in results)],
        [
            [title, *(cell(result.measures.get(name)) for result in results)]
            for name, title in _shown_measures(results[0], experiment).items()
        ],
    )


def _learning_curves(trait: Trait, results: Sequence[SystemScores]) -> Iterator[LinePlot]:
    name = f"{trait.name} MAE" if trait.numeric else trait.name
    points: dict[str, list[Point]] = {}
    for result in sorted(results, key=lambda result: result.train_ratio):
        if summary := result.measures.get(name):
            spread = summary.deviation
            around = (summary.mean - spread, summary.mean + spread) if spread else None
            point = Point(result.train_ratio, summary.mean, around)
            points.setdefault(result.system, []).append(point)
    series = [Series(system, curve) for system, curve in points.items() if len(curve) > 1]
    for start in range(0, len(series), MOST_SERIES):
        yield LinePlot(
            f"{title_in(results[0].lang, trait.name)}: Learning curve",
            Axis("share of the training authors", (0, 1), percent=True),
            Axis(f"{'MAE' if trait.numeric else 'accuracy'} ± deviation"),
            series[start : start + MOST_SERIES],
        )
