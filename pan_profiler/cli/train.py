from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.reading import reading


@click.command(cls=Command)
@shared.training
@click.option(
    "-o", "--output", type=shared.PATH, required=True, help="The model folder, new or not."
)
@click.option("--cache", type=shared.PATH, help="Keep trained embeddings here, and reuse them.")
@shared.force
@shared.hardware
@reading
def train(
    corpus: tuple[Path, ...],
    output: Path,
    methods: tuple[str, ...],
    truth: tuple[Path, ...],
    options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Train a model, or add languages and methods to one."""
    model = pan_profiler.train(corpus, output, method=methods, truth=truth, **keywords, **options)
    click.echo(f"{model}\nWrote {output}")
    exit_if_partial(model.failures)
