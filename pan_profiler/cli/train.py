from pathlib import Path
from typing import Any

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions


@click.command(cls=Command)
@shared.training
@click.option(
    "-o", "--output", type=shared.PATH, required=True, help="The model folder, new or not."
)
@click.option("--cache", type=shared.PATH, help="Keep trained embeddings here, and reuse them.")
@shared.hardware
@reading
def train(
    corpus: tuple[Path, ...],
    output: Path,
    methods: tuple[str, ...],
    preset: str,
    settings: dict[str, str],
    truth: tuple[Path, ...],
    balanced: bool,
    traits: tuple[str, ...],
    options: dict[str, Any],
    **resources: Any,
) -> None:
    """Train a model, or add languages and methods to one."""
    from pan_profiler.training import trainer
    from pan_profiler.training.recipe import Resources, make_recipes

    recipes = make_recipes(methods, preset, settings, balanced)
    report = trainer.train(
        corpus, output, recipes, ReadOptions(**options), Resources(**resources), truth, traits
    )
    for verb, entries in [
        ("Added", report.added),
        ("Replaced", report.replaced),
        ("Kept", report.kept),
    ]:
        for entry in entries:
            names = ", ".join(trait.name for trait in entry.traits)
            click.echo(f"{verb} {entry.lang} {entry.method} ({names}; {entry.authors:,} authors)")
    click.echo(f"Wrote {output}")
    exit_if_partial(report.failures)
