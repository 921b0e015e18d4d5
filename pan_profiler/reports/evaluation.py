"""What `evaluate` and `compare` print, and their pages."""

from collections.abc import Iterator
from itertools import permutations
from string import ascii_uppercase
from typing import Any

import numpy as np

from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.evaluation.quality import ClassesQuality, Quality, remarks
from pan_profiler.evaluation.scoring import LanguageResult, Pair, RunDifferences, RunMeasures
from pan_profiler.evaluation.significance import ALL, RESAMPLES, bootstrap_intervals
from pan_profiler.groups.population import group_title
from pan_profiler.reports.charts import Axis, ForestPlot, ForestRow
from pan_profiler.reports.document import Block, Heading, Remark, Table
from pan_profiler.reports.quality import (
    class_table,
    confusion_table,
    figure,
    group_tables,
    quality_table,
    span,
    trait_sections,
    trait_titles,
)

_MOST_ROWS = 60
"""Of a forest plot. More groups or pairs are left to the tables."""


def measure_rows(evaluation: RunMeasures) -> list[dict[str, Any]]:
    """A row for each language, group and trait, with a column for each measure."""
    rows = []
    for lang, result in evaluation.languages.items():
        for group, by_trait in [(None, result.traits), *result.groups.items()]:
            keys = {"lang": lang, "group": group} if evaluation.by else {"lang": lang}
            rows += [{**keys, "trait": trait, **_cells(one)} for trait, one in by_trait.items()]
    return rows


def _cells(quality: Quality) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name, value in vars(quality).items():
        if (measure := name.removesuffix("_interval")) != name:
            cells[f"{measure}_low"], cells[f"{measure}_high"] = value or (np.nan, np.nan)
        elif name != "classes":
            cells[name] = np.nan if value is None else value
    return cells


def summary(evaluation: RunMeasures) -> Iterator[Block]:
    """All languages' measures side by side, then each trait's tables."""
    results = evaluation.languages.values()
    titles = {
        name: title
        for lang, result in evaluation.languages.items()
        for name, title in _titles(result, evaluation.outcomes[lang]).items()
    }
    rows = [["predicted", *(f"{result.predicted}/{result.authors}" for result in results)]]
    rows += [[title, *(figure(r.measures.get(n)) for r in results)] for n, title in titles.items()]
    corner = f"PAN {evaluation.edition}" if evaluation.edition else ""
    yield Table(_how_missing_count(evaluation), [corner, *evaluation.languages], rows)
    yield from _ranking(evaluation)
    sentences = []
    for lang, result in evaluation.languages.items():
        names = trait_titles(evaluation.outcomes[lang], f"{lang}, ")
        for trait, quality in result.traits.items():
            yield quality_table(names[trait], quality)
            if isinstance(quality, ClassesQuality):
                yield class_table(names[trait], quality)
                yield confusion_table(names[trait], result.confusion[trait])
            sentences += remarks({names[trait]: quality})
        yield from group_tables(evaluation.by or "", result.groups, names)
    yield from map(Remark, sentences)


def page(evaluation: RunMeasures) -> Iterator[Block]:
    """Each language's measures with their intervals, then its traits, then its groups."""
    yield "Intervals allow for the sample of authors."
    yield from _ranking(evaluation)
    for lang, result in evaluation.languages.items():
        outcomes = evaluation.outcomes[lang]
        intervals, titles = bootstrap_intervals(outcomes), _titles(result, outcomes)
        rows = [[t, figure(result.measures[n]), span(intervals[n])] for n, t in titles.items()]
        yield Heading(f"{lang} ({result.predicted} of {result.authors} authors predicted)")
        header = ["measure", "score", "95% bootstrap interval"]
        yield Table(_how_missing_count(evaluation), header, rows)
        yield from _against_baselines(lang, result, outcomes)
        yield from trait_sections(outcomes, result.traits, f"{lang}, ")
        groups = group_tables(evaluation.by or "", result.groups, trait_titles(outcomes))
        if tables := [*groups, *_within(outcomes)]:
            yield Heading("Within groups", 3)
            yield from tables


def _titles(result: LanguageResult, outcomes: Outcomes) -> dict[str, str]:
    numbers = {trait.name for trait in outcomes.traits if trait.numeric}
    titles = outcomes.evaluator.titles(result.measures, numbers)
    if any(map(outcomes.unpredicted, outcomes.traits)) and not outcomes.evaluator.has_rmse:
        # These are of fewer authors than the table, and stand in their trait's own.
        return {name: title for name, title in titles.items() if name not in numbers}
    return titles


def _how_missing_count(evaluation: RunMeasures) -> str:
    """The caption of PAN's measures, where it matters which authors they are of."""
    is_partial = any(one.predicted < one.authors for one in evaluation.languages.values())
    if is_partial or any(o.unpredicted(t) for o in evaluation.outcomes.values() for t in o.traits):
        return evaluation.evaluator.missing_rule()
    return ""


def _ranking(evaluation: RunMeasures) -> Iterator[str]:
    if evaluation.edition and evaluation.ranking is not None:
        lines = [f"Ranking score: {figure(evaluation.ranking)} ({evaluation.ranking_rule})"]
        if evaluation.mean != evaluation.ranking:
            lines.append(f"Mean over {', '.join(evaluation.languages)}: {figure(evaluation.mean)}")
        yield "\n".join(lines)


def _against_baselines(
    lang: str, result: LanguageResult, outcomes: Outcomes
) -> Iterator[ForestPlot]:
    """Each trait's accuracy, among all authors and in each group. It needs no probabilities."""
    groups = {f": {group_title(name)}": group for name, group in result.groups.items()}
    rows = [
        ForestRow(trait + group, one.accuracy, one.accuracy_interval, one.majority_baseline)
        for trait in result.traits
        for group, by_trait in {"": result.traits, **groups}.items()
        if isinstance(one := by_trait.get(trait), ClassesQuality)
        and (not group or len(groups) * len(result.traits) <= _MOST_ROWS)
    ]
    if rows:
        legend = ("accuracy, with its 95% interval", "majority baseline")
        is_partial = any(map(outcomes.unpredicted, outcomes.traits))
        among = " of the authors with a prediction" if is_partial else ""
        yield ForestPlot(f"{lang}: Accuracy{among}", Axis("accuracy", (0, 1)), rows, legend)


def _within(outcomes: Outcomes) -> Iterator[Table]:
    """Each trait's accuracy within the true classes of each other trait."""
    titles = trait_titles(outcomes)
    for trait, other in permutations(outcomes.categorical, 2):
        scored = outcomes.scored_on(trait)
        is_right, classes = np.equal(*scored.arrays(trait)), scored.arrays(other)[0]
        rows = [
            [name, f"{members.sum():,}", figure(is_right[members].mean())]
            for place, name in enumerate(other.classes)
            if (members := classes == place).any()
        ]
        caption = f"Accuracy of {titles[trait.name]} within each {other.name}"
        if rows:
            yield Table(caption, [other.name, "authors", "accuracy"], rows)


def comparison_rows(compared: RunDifferences) -> list[dict[str, Any]]:
    """A row for each pair, language and measure."""
    rows = []
    for lang, name, _, pair in _compared_measures(compared):
        gap = pair.differences[lang][name]
        rows.append(
            {
                "run_a": compared.runs[pair.a],
                "run_b": compared.runs[pair.b],
                "lang": lang,
                "measure": name,
                "authors": compared.authors.get(lang, sum(compared.authors.values())),
                "a": gap.a,
                "b": gap.b,
                "difference": gap.difference,
                "low": gap.interval[0],
                "high": gap.interval[1],
                "p": gap.p,
                "p_holm": pair.p_holm[lang][name],
            }
        )
    return rows


def comparison_summary(compared: RunDifferences) -> Iterator[Block]:
    """The runs' letters, a row for each measure and pair, and how they were tested."""
    yield "\n".join(f"{_letter(place)}: {run}" for place, run in enumerate(compared.runs))
    rows = []
    for lang, name, title, pair in _compared_measures(compared):
        gap = pair.differences[lang][name]
        rows.append(
            [
                lang,
                title,
                f"{_letter(pair.a)}, {_letter(pair.b)}",
                figure(gap.a),
                figure(gap.b),
                f"{gap.difference:+.4f}",
                "{:+.4f} to {:+.4f}".format(*gap.interval),
                f"{gap.p:.4f}",
                f"{pair.p_holm[lang][name]:.4f}",
            ]
        )
    method = (
        "Intervals: paired bootstrap. p: approximate randomisation, two-sided. "
        f"{RESAMPLES:,} draws each."
    )
    if len(compared.pairs) == 1:
        header = ["lang", "measure", "A", "B", "B - A", "95% interval", "p"]
        yield Table(
            _compared_authors(compared),
            header,
            [row[:2] + row[3:-1] for row in rows],
            text_columns=2,
        )
    else:
        header = ["lang", "measure", "runs", "first", "second", "gain", "95% interval", "p"]
        yield Table(_compared_authors(compared), [*header, "Holm's p"], rows, text_columns=3)
        method += f"\nHolm's p allows for the {len(compared.pairs)} pairs tested on each measure."
    yield method


def comparison_page(compared: RunDifferences) -> Iterator[Block]:
    """The summary, and each language's differences as a chart. An error has a scale of its own."""
    yield from comparison_summary(compared)
    numbers = {trait.name for trait in compared.traits if trait.numeric}
    panels: dict[str, list[ForestRow]] = {}
    for lang, name, title, pair in _compared_measures(compared):
        gap = pair.differences[lang][name]
        row = ForestRow(
            f"{title}, {_letter(pair.b)} - {_letter(pair.a)}", gap.difference, gap.interval
        )
        panels.setdefault(f"{lang}, {title}" if name in numbers else lang, []).append(row)
    for title, rows in panels.items():
        for start in range(0, len(rows), _MOST_ROWS):
            shown = rows[start : start + _MOST_ROWS]
            heading = f"{title}: Differences. {_compared_authors(compared)}".rstrip(". ")
            yield ForestPlot(heading, Axis("difference"), shown, null=0)


def _compared_authors(compared: RunDifferences) -> str:
    """Which authors were compared, unless every run has them all."""
    if not any(compared.missing.values()):
        return ""
    if compared.evaluator.key:
        return compared.evaluator.missing_rule()
    counts = (
        f"{n:,} of {n + compared.missing[lang]:,} in {lang}" for lang, n in compared.authors.items()
    )
    return f"The authors that every run predicts: {', '.join(counts)}"


def _compared_measures(compared: RunDifferences) -> Iterator[tuple[str, str, str, Pair]]:
    """Each language, measure, its title, and each pair in which it is defined."""
    numbers = {trait.name for trait in compared.traits if trait.numeric}
    for lang, names in compared.pairs[0].differences.items():
        if lang != ALL or compared.evaluator.key:
            for name, title in compared.evaluator.titles(names, numbers).items():
                pairs = (p for p in compared.pairs if name in p.differences.get(lang, ()))
                yield from ((lang, name, title, pair) for pair in pairs)


def _letter(place: int) -> str:
    lap, letter = divmod(place, len(ascii_uppercase))
    return f"{ascii_uppercase[letter]}{lap or ''}"
