"""Results on stdout: plain aligned tables, or JSON."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

import click


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1
) -> None:
    cells = [list(map(str, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        aligned = (
            cell.ljust(width) if number < text_columns else cell.rjust(width)
            for number, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        click.echo("  ".join(aligned).rstrip())


def print_confusion(title: str, matrices: Mapping[str, Mapping[str, Mapping[str, int]]]) -> None:
    for trait, matrix in matrices.items():
        click.echo(f"\n{title}, {trait}: truth in rows, predictions in columns")
        columns = list(next(iter(matrix.values())))
        print_table(["", *columns], ([true, *row.values()] for true, row in matrix.items()))


def print_json(value: object) -> None:
    click.echo(json.dumps(value, default=asdict, indent=1))
