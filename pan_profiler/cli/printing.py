"""Results on stdout: plain aligned tables, or JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pan_profiler.api.results import IllustratedResult, Result
    from pan_profiler.reports.document import Table


def print_result(result: "Result", as_json: bool = False) -> None:
    """Print a result for a program or for a person."""
    click.echo(json.dumps(result.to_json(), indent=1) if as_json else str(result))


def save_drawings(result: "IllustratedResult", report: Path | None, figure: Path | None) -> None:
    """Write the page and the figure that were asked for. `options.drawings` has checked both."""
    if report:
        result.report(report, force=True)
    if figure:
        result.save_figure(figure, force=True)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1
) -> None:
    """Align the first `text_columns` to the left, and the rest to the right."""
    cells = [[_on_one_line(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        aligned = (
            cell.ljust(width) if number < text_columns else cell.rjust(width)
            for number, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        click.echo("  ".join(aligned).rstrip())


def print_tables(tables: Iterable["Table"], prefix: str = "") -> None:
    """Each table after an empty line and its caption."""
    for table in tables:
        click.echo(f"\n{_on_one_line(prefix + table.caption)}")
        print_table(table.header, table.rows, table.text_columns)


def print_notes(notes: Iterable[str]) -> None:
    """Each note as a paragraph."""
    for note in notes:
        click.echo(f"\n{note}")


def print_json(value: object) -> None:
    """Dataclasses become objects."""
    click.echo(json.dumps(value, default=asdict, indent=1))


def _on_one_line(text: str) -> str:
    """A value from the user's file may hold line breaks, or a terminal's control codes."""
    return "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)
