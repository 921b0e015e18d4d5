"""What `evaluate` and `compare` print, and their pages."""

from collections.abc import Iterator
from itertools import permutations
from string import ascii_uppercase
from typing import Any

import numpy as np

from pan_profiler._util.messages import (
    in_language,
    joined,
    language_name,
    title_in,
)
from pan_profiler.data import UNDETERMINED
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.evaluation.quality import CategoricalQuality, Quality
from pan_profiler.evaluation.scoring import LanguageResult, Pair, RunDifferences, RunMeasures
from pan_profiler.evaluation.significance import ALL, RESAMPLES, bootstrap_intervals
from pan_profiler.groups.population import group_title
from pan_profiler.reports.charts import Axis, ForestPlot, ForestRow
from pan_profiler.reports.document import Block, Heading, Table
from pan_profiler.reports.quality import (
    BASELINE,
    figure,
    group_tables,
    main_measure,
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
    """A task's official measures, or else each trait's main one, and then the groups of `--by`."""
    yield from _official(evaluation) if evaluation.edition else _main_measures(evaluation)
    for lang, result in evaluation.languages.items():
        titles = trait_titles(evaluation.outcomes[lang], title_in(lang, ""))
        yield from group_tables(evaluation.by or "", result.groups, titles)


def _official(evaluation: RunMeasures) -> Iterator[Block]:
    """All languages side by side, and the ranking score."""
    results = evaluation.languages.values()
    names = dict.fromkeys(name for result in results for name in result.measures)
    names = dict.fromkeys(filter(evaluation.evaluator.is_official, names)) or names
    rows = [[name, *(figure(result.measures.get(name)) for result in results)] for name in names]
    rows.append(["predicted", *(f"{result.predicted}/{result.authors}" for result in results)])
    header = [f"PAN {evaluation.edition}", *map(language_name, evaluation.languages)]
    yield Table("", header, rows)
    yield from _ranking(evaluation)
    if rule := _how_missing_count(evaluation):
        yield rule


def _main_measures(evaluation: RunMeasures) -> Iterator[Block]:
    """Each trait's accuracy or MAE, of the authors who have a prediction."""
    rows = []
    for lang, result in evaluation.languages.items():
        outcomes = evaluation.outcomes[lang]
        for trait in outcomes.traits:
            if quality := result.traits.get(trait.name):
                name, score, interval, baseline = main_measure(quality)
                authors = f"{quality.authors:,}"
                if missing := outcomes.unpredicted(trait):
                    authors += f" of {quality.authors + missing:,}"
                cells = [figure(score), span(interval), figure(baseline), authors]
                rows.append([title_in(lang, trait.name), name, *cells])
    yield Table("", ["trait", "measure", "score", "95% interval", "baseline", "authors"], rows, 2)
    yield BASELINE


def page(evaluation: RunMeasures) -> Iterator[Block]:
    """Each language's measures with their intervals, then its traits, then its groups."""
    yield "The intervals allow for the luck of which authors were scored."
    yield from _ranking(evaluation)
    for lang, result in evaluation.languages.items():
        outcomes = evaluation.outcomes[lang]
        intervals, titles = bootstrap_intervals(outcomes), _titles(result, outcomes)
        rows = [[t, figure(result.measures[n]), span(intervals[n])] for n, t in titles.items()]
        yield Heading(
            in_language(lang, f"{result.predicted} of {result.authors} authors predicted")
        )
        header = ["measure", "score", "95% bootstrap interval"]
        yield Table(_how_missing_count(evaluation), header, rows)
        yield from _against_baselines(lang, result, outcomes)
        yield from trait_sections(outcomes, result.traits, title_in(lang, ""))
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
        rule = evaluation.ranking_rule.removesuffix(f" over {UNDETERMINED}")
        lines = [f"Ranking score: {figure(evaluation.ranking)} ({rule})"]
        if evaluation.mean != evaluation.ranking:
            entered = joined(map(language_name, evaluation.languages))
            lines.append(f"Mean over {entered}: {figure(evaluation.mean)}")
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
        if isinstance(one := by_trait.get(trait), CategoricalQuality)
        and (not group or len(groups) * len(result.traits) <= _MOST_ROWS)
    ]
    if rows:
        legend = ("accuracy, with its 95% interval", "majority baseline")
        is_partial = any(map(outcomes.unpredicted, outcomes.traits))
        among = " of the authors with a prediction" if is_partial else ""
        yield ForestPlot(
            in_language(lang, f"Accuracy{among}"), Axis("accuracy", (0, 1)), rows, legend
        )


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
                "" if lang == UNDETERMINED else lang,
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
        "The intervals are from a paired bootstrap, and the two-sided p from approximate "
        f"randomisation, with {RESAMPLES:,} draws each."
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
        panels.setdefault(title_in(lang, title if name in numbers else "all measures"), []).append(
            row
        )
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
        title_in(lang, f"{n:,} of {n + compared.missing[lang]:,}")
        for lang, n in compared.authors.items()
    )
    return f"Only the authors that every run predicts are compared: {'; '.join(counts)}."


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
