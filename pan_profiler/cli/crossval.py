import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.printing import print_json, print_notes, print_tables
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions

if TYPE_CHECKING:
    from pan_profiler.evaluation.crossval import Experiment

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
@click.option(
    "--scores",
    type=shared.FILE,
    help="A table of the out-of-fold predictions. Further methods get tables beside it.",
)
@click.option("--report", type=shared.PAGE, help="An HTML page with the scores and their plots.")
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
    scores: Path | None,
    report: Path | None,
    as_json: bool,
    scheduler: str | None,
    options: dict[str, Any],
    **resources: Any,
) -> None:
    """Cross-validate methods on the same folds."""
    from pan_profiler.evaluation.crossval import cross_validate_in_detail, opened
    from pan_profiler.evaluation.design import Design, systems
    from pan_profiler.evaluation.score_tables import table_paths, write_tables
    from pan_profiler.reports.crossval import write_report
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
    tables = table_paths(scores, named, [*corpus, *truth]) if scores else {}
    with opened(corpus, ReadOptions(**options), cache, truth, traits) as labelled:
        experiment, out_of_fold = cross_validate_in_detail(
            labelled, named, design, Resources(cache=cache, **resources), scheduler
        )
    (print_json if as_json else _print)(experiment)
    write_tables(out_of_fold, tables)
    for system, path in tables.items():
        logger.info("Wrote the predictions of %s to %s", system, path)
    if report:
        write_report(experiment, out_of_fold, corpus, report)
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
    from pan_profiler.evaluation.quality import ClassesQuality, remarks
    from pan_profiler.reports.crossval import protocol, settings
    from pan_profiler.reports.tables import class_table, confusion_table, group_tables

    click.echo(protocol(experiment))
    for table, results in settings(experiment):
        print_tables([table])
        for result in results:
            prefix = f"{result.lang}, {result.system}, "
            for trait, quality in result.traits.items():
                if isinstance(quality, ClassesQuality):
                    matrix = confusion_table(trait, result.confusion[trait])
                    print_tables([class_table(trait, quality), matrix], prefix)
            print_tables(group_tables("corpus", result.corpora), prefix)
            print_notes(prefix + remark for remark in remarks(result.traits))
    print_notes(experiment.notes)
