"""What the two reproductions share."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import click

from pan_profiler._util.settings import changed
from pan_profiler._util.system import available_cores
from pan_profiler.evaluation.crossval import Summary, SystemScores
from pan_profiler.training.recipe import Recipe, make_recipes

QUICK = {
    "embeddings.dim": 16,
    "embeddings.epochs": 1,
    "embeddings.min_count": 2,
    "training.epochs": 1,
    "training.min_steps": 0,
    "filters": 16,
    "hidden": 8,
}
"""Sizes that show only that everything runs."""

FOLDER = click.Path(path_type=Path, file_okay=False)


def options(main: Callable[..., None]) -> Callable[..., None]:
    for option in [
        click.option("--output", type=FOLDER, default="build/results", help="For plots and JSON."),
        click.option(
            "--cache", type=FOLDER, default="build/cache", help="Lets a stopped run go on."
        ),
        click.option("--jobs", type=click.IntRange(1), default=available_cores()),
        click.option("--quick", is_flag=True, help="Tiny sizes, whose figures mean nothing."),
    ]:
        main = option(main)
    return main


def recipe(method: str, preset: str, *changes: Mapping[str, object]) -> Recipe:
    """A method's preset, or its default if it has none, with those of the changes that apply."""
    config = make_recipes([method, "dan"], preset)[0].config
    for settings in changes:
        config = changed(config, settings)
    return Recipe(method, config, calibrated=False)


def find(results: Iterable[SystemScores], system: str, ratio: float = 1) -> SystemScores:
    return next(r for r in results if (r.system, r.train_ratio) == (system, ratio))


def percent(summary: Summary) -> str:
    spread = "" if summary.deviation is None else f" ± {100 * summary.deviation:.1f}"
    return f"{100 * summary.mean:.1f}{spread}"
