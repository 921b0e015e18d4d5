"""Hand a result to the user: on stdout, as a page, or as a figure."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pan_profiler.api.results import IllustratedResult, Result


def print_result(result: "Result", as_json: bool = False) -> None:
    """Print a result for a program or for a person."""
    click.echo(json.dumps(result.to_json(), indent=1) if as_json else str(result))


def save_drawings(result: "IllustratedResult", report: Path | None, figure: Path | None) -> None:
    """Write the page and the figure that were asked for. `options.drawings` has checked both."""
    if report:
        result.report(report, force=True)
    if figure:
        result.save_figure(figure, force=True)
