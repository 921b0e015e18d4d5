"""What `sample` prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pan_profiler._util.messages import count
from pan_profiler.data import Trait
from pan_profiler.groups.population import title_of
from pan_profiler.groups.sampling import Draw
from pan_profiler.reports.document import Block, Table


def summary(draw: Draw, traits: Sequence[Trait], sheet: Path | None) -> Iterator[Block]:
    """Who was drawn, and how to label them."""
    place = f", and wrote them to {sheet}" if sheet else ""
    yield f"Drew {len(draw.authors):,} of {count(draw.population, 'author')}{place}."
    if len(draw.groups) > 1:
        rows = [
            [title_of(key), f"{authors:,}", f"{drawn:,}"]
            for key, (authors, drawn) in draw.groups.items()
        ]
        yield Table("", ["group", "authors", "drawn"], rows)
    values = (f"  {trait.name}: {_values(trait)}" for trait in traits)
    yield "\n".join(["Fill in, for every row:", *values])
    yield (
        "Write bot or organisation for an account that is no person's. Leave a cell empty if you "
        "cannot tell, and keep its row. Then give the sheet as --truth."
    )


def _values(trait: Trait) -> str:
    return "a number" if trait.numeric else ", ".join(trait.classes) or "labels of your own"
