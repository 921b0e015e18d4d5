"""What `sample` prints."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pan_profiler._util.messages import count
from pan_profiler.data import Trait
from pan_profiler.groups.population import Key, title_of
from pan_profiler.reports.document import Block, Table


def summary(
    rows: int,
    old_rows: int,
    population: int,
    groups: Mapping[Key, tuple[int, int]],
    traits: Sequence[Trait],
    sheet: Path | None,
) -> Iterator[Block]:
    """Who was drawn, and how to label them. `groups` has each one's size and its drawn authors."""
    if old_rows:
        place = f", and wrote the new sheet to {sheet}" if sheet else ""
        yield f"Added {count(rows - old_rows, 'author')} below the sheet's {old_rows:,}{place}."
    else:
        place = f", and wrote them to {sheet}" if sheet else ""
        yield f"Drew {rows:,} of {count(population, 'author')}{place}."
    if len(groups) > 1:
        counts = [
            [title_of(key), f"{size:,}", f"{drawn:,}"] for key, (size, drawn) in groups.items()
        ]
        yield Table("", ["group", "authors", "drawn"], counts)
    values = (f"  {trait.name}: {_values(trait)}" for trait in traits)
    yield "\n".join(["Fill in these columns, from the top down. You may stop early.", *values])
    yield (
        "Write bot or organisation for an account that is no person's. If you cannot tell, write "
        "unsure or leave the cell empty, and keep the row. Then give the sheet as --truth."
    )


def _values(trait: Trait) -> str:
    if trait.numeric:
        return "a number"
    return (
        f"{', '.join(trait.classes)}, or your own classes"
        if trait.classes
        else "labels of your own"
    )
