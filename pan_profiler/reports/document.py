"""A result as a list of blocks, and those as text for a terminal or as HTML.

Jinja escapes every value, and a page may fetch nothing.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, TypeAlias

from pan_profiler._util.messages import on_one_line
from pan_profiler.reports.charts import Chart, draw, render
from pan_profiler.version import VERSION

if TYPE_CHECKING:
    from jinja2 import Environment


@dataclass(frozen=True)
class Heading:
    """The start of a section: 2 for a main one, and 3 for one within it."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Remark:
    """A paragraph that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Table:
    """The first `text_columns` hold words, and the rest numbers."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    is_confusion: bool = False
    """The numbers are a confusion matrix's counts, which a page shades."""


Block: TypeAlias = str | Heading | Remark | Table | Chart
"""A string is a paragraph."""


@dataclass(frozen=True)
class Signature:
    """What made a result, so that a reader can make it again."""

    command: str = ""
    model: str = ""

    def __str__(self) -> str:
        model = f" Model: {self.model}." if self.model else ""
        return f"Made by pan-profiler {VERSION}.{model} Command: {self.command}"


def as_text(blocks: Iterable[Block]) -> str:
    """Paragraphs and aligned tables, with an empty line between them. Charts are left out."""
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts.append("\n".join(_aligned(block)))
        elif not isinstance(block, Chart):
            lines = (block if isinstance(block, str) else block.text).split("\n")
            parts.append("\n".join(map(on_one_line, lines)))
    return "\n\n".join(parts)


def as_html(blocks: Iterable[Block]) -> str:
    """The blocks alone, for a notebook."""
    return "".join(filled("blocks.html", runs=_runs(blocks)))


def as_page(title: str, blocks: Iterable[Block], signature: Signature) -> Iterator[str]:
    """The pieces of a self-contained page."""
    return filled("report.html", title=title, runs=_runs(blocks), signature=signature)


def filled(template: str, **values: object) -> Iterator[str]:
    """The pieces of a template of `templates/`."""
    return _environment().get_template(template).generate(**values)


def _aligned(table: Table) -> Iterator[str]:
    if table.caption:
        yield on_one_line(table.caption)
    cells = [[on_one_line(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(
            cell.ljust(width) if number < table.text_columns else cell.rjust(width)
            for number, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()


def _runs(blocks: Iterable[Block]) -> Iterator[tuple[str, list[Block]]]:
    """Consecutive blocks of one kind. A page sets tables side by side, and charts likewise."""
    for kind, run in groupby(blocks, lambda b: Chart if isinstance(b, Chart) else type(b)):
        yield kind.__name__, list(run)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    def svg(chart: Chart) -> Markup:
        drawing = render(draw([chart]), "svg").decode()
        return Markup(drawing[drawing.index("<svg") :])

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = svg
    environment.globals["version"] = VERSION
    return environment
