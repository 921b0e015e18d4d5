"""One trait's part of a page, which `evaluate` and `crossval` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pan_profiler._util.arrays import Array
from pan_profiler.evaluation.answers import Answers
from pan_profiler.evaluation.quality import ClassesQuality, qualities, remarks
from pan_profiler.reports.document import Table
from pan_profiler.reports.plots import Plot
from pan_profiler.reports.tables import class_table, quality_table
from pan_profiler.reports.trait_plots import trait_plots


@dataclass(frozen=True)
class TraitSection:
    """What the macro `trait_section` shows."""

    trait: str
    remarks: Sequence[str]
    tables: Sequence[Table]
    confusion: Mapping[str, Mapping[str, int]] | None
    plots: Sequence[Plot]


def trait_sections(
    answers: Sequence[Answers],
    confusion: Mapping[str, Mapping[str, Mapping[str, int]]],
    by_text_count: Mapping[str, Array],
) -> list[TraitSection]:
    """A section for each trait that has something to score."""
    sections = []
    for of_trait in answers:
        for trait, quality in qualities([of_trait]).items():
            tables = [quality_table(trait, quality)]
            if isinstance(quality, ClassesQuality):
                tables.append(class_table(trait, quality))
            plots = trait_plots(of_trait, by_text_count)
            notes = remarks({trait: quality})
            sections.append(TraitSection(trait, notes, tables, confusion.get(trait), plots))
    return sections
