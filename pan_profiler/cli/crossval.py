import logging
import os
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.printing import print_confusion, print_json, print_table
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions

if TYPE_CHECKING:
    from pan_profiler.experiments.crossval import Experiment

logger = logging.getLogger(__name__)


@click.command(cls=Command)
@shared.training
@click.option(
    "--folds", type=click.IntRange(2), metavar="K", help="Stratified folds.  [default: 10]"
)
@click.option("--split", type=click.FloatRange(0, 1, min_open=True, max_open=True), metavar="SHARE",
              help="In place of folds, score one fixed share of the authors.")  # fmt: skip
@click.option(
    "--repeats", type=click.IntRange(1), default=1, metavar="R", help="Repeat with other seeds."
)
@click.option(
    "--train-ratio",
    "ratios",
    type=click.FloatRange(0, 1, min_open=True),
    multiple=True,
    metavar="SHARE",
    help="Train on this share of the training authors. Repeatable.",
)
@click.option("--sweep", multiple=True, metavar="KEY=A,B", callback=shared.parse_pairs,
              help="Try each of these values of a setting. Repeatable.")  # fmt: skip
@click.option(
    "--cache",
    type=shared.PATH,
    help="For embeddings and finished folds.  [default: ~/.cache/pan-profiler]",
)
@click.option("--no-cache", is_flag=True, help="Reuse nothing and keep nothing.")
@shared.as_json
@shared.hardware
@shared.scheduler
@reading
def crossval(
    corpus: tuple[Path, ...],
    methods: tuple[str, ...],
    preset: str,
    settings: dict[str, str],
    truth: tuple[Path, ...],
    balanced: bool,
    traits: tuple[str, ...],
    folds: int | None,
    split: float | None,
    repeats: int,
    ratios: tuple[float, ...],
    sweep: dict[str, str],
    cache: Path | None,
    no_cache: bool,
    as_json: bool,
    scheduler: str | None,
    options: ReadOptions,
    **resources: Any,
) -> None:
    """Cross-validate methods on the same folds."""
    from pan_profiler.experiments.crossval import cross_validate, opened
    from pan_profiler.experiments.design import Design, systems
    from pan_profiler.training.recipe import Resources

    if folds and split:
        raise click.UsageError("Give --folds or --split, not both.")
    if no_cache and (cache or scheduler):
        raise click.UsageError("--no-cache goes with neither --cache nor --scheduler.")
    cache = None if no_cache else cache or _default_cache()
    named = systems(
        methods, preset, settings, {key: text.split(",") for key, text in sweep.items()}, balanced
    )
    design = Design(folds or Design.folds, repeats, ratios or Design.ratios, split)
    with opened(corpus, options, cache, truth, traits) as labelled:
        experiment = cross_validate(
            labelled, named, design, Resources(cache=cache, **resources), scheduler
        )
    (print_json if as_json else _print)(experiment)
    exit_if_partial(experiment.failures)


def _default_cache() -> Path | None:
    try:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pan-profiler"
        cache.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        logger.warning("There is no home folder for a cache, so nothing is kept. Give --cache.")
        return None
    return cache


def _print(experiment: "Experiment") -> None:
    design = experiment.design
    plan = (
        f"One split, {design.test_share:.0%} held out"
        if design.test_share
        else f"{design.folds} stratified folds"
    )
    click.echo(f"{plan}; repeats: {design.repeats}; seed: {experiment.seed}")
    for (lang, ratio), group in groupby(experiment.results, lambda r: (r.lang, r.train_ratio)):
        results = list(group)
        title = lang if ratio == 1 else f"{lang}, {ratio:.0%} of the training authors"
        rows = []
        for result in results:
            for name, own in result.measures.items():
                deviation = "-" if own.deviation is None else f"{own.deviation:.4f}"
                p = "best" if own.best else "-" if own.p is None else f"{own.p:.4f}"
                rows.append([result.system, name, f"{own.mean:.4f}", deviation, p])
            for name, error in result.calibration_error.items():
                rows.append([result.system, f"{name} calibration error", f"{error:.4f}", "-", "-"])
        width = 5 if len(results) > 1 else 4
        click.echo(f"\n{title}")
        header = ["method", "measure", "mean", "deviation", "p against best"]
        print_table(header[:width], (row[:width] for row in rows), text_columns=2)
        for result in results:
            print_confusion(f"{lang}, {result.system}", result.confusion)
    for note in experiment.notes:
        click.echo(f"\n{note}")
