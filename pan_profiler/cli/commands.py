"""The commands that predict, train, measure and describe. Each calls one public function."""

import logging
import sys
from pathlib import Path
from typing import Any

import click

import pan_profiler
from pan_profiler._util.outputs import PAGE, check_output
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import (
    FAILED,
    Command,
    exit_if_partial,
    print_result,
    save_drawings,
    start_workers_early,
)
from pan_profiler.cli.options import reading

_STREAM = Path("-")


@click.command(cls=Command)
@click.option(
    "-i",
    "-c",
    "--input",
    "source",
    type=shared.PATH,
    required=True,
    help="A table of posts, a corpus or a query log. With -, read an author from each line.",
)
@click.option("-o", "--output", type=shared.PATH, help="Write a run in PAN's form to this folder.")
@shared.model
@shared.method
@click.option(
    "--scores",
    type=shared.FILE,
    help="Write labels and probabilities to a .csv, .parquet or .jsonl. With -, print them.",
)
@click.option(
    "--keep",
    multiple=True,
    metavar="COLUMN",
    help="Copy a column of the input into --scores. Repeatable.",
)
@shared.min_texts
@click.option("--resume", is_flag=True, help="Finish an interrupted run.")
@shared.force
@shared.hardware
@shared.scheduler
@reading
def predict(
    source: Path,
    output: Path | None,
    scores: Path | None,
    model: str | None,
    method: str | None,
    device: str,
    keep: tuple[str, ...],
    min_texts: int,
    options: dict[str, Any],
    **running: Any,
) -> None:
    """Predict every author's traits."""
    if not running["scheduler"]:
        start_workers_early(source, running["jobs"])
    opened = pan_profiler.load(model, method=method, device=device)
    options |= {"keep": keep, "min_texts": min_texts}
    is_printed = scores == _STREAM
    if source != _STREAM:
        table = sys.stdout if is_printed else scores
        summary = opened.write_run(source, output, scores=table, **running, **options)
    elif is_printed and not (output or running["resume"] or running["scheduler"]):
        summary = opened.pipe(sys.stdin.buffer, sys.stdout, **options)
    else:
        raise click.UsageError(
            "-i - answers each line as it comes, so give --scores -, and no -o, --resume or "
            "--scheduler. For those, save the input as a file."
        )
    if counts := str(summary):
        click.echo(counts, err=is_printed)
    if written := [str(path) for path in (output, scores) if path not in (None, _STREAM)]:
        click.echo(f"Wrote {' and '.join(written)}", err=is_printed)
    exit_if_partial(summary)


@click.command(cls=Command)
@click.option(
    "-i",
    "--input",
    "predictions",
    type=shared.PATH,
    required=True,
    help="A folder of predictions, or a score table.",
)
@shared.truth
@click.option("-o", "--output", type=shared.PATH, help="Write evaluation.prototext to this folder.")
@click.option(
    "--unique-keys",
    is_flag=True,
    help="Put the language in each key of that file, as TIRA needs.",
)
@click.option(
    "--by",
    metavar="COLUMN",
    help="Also score each value of n_texts, flag, a kept column or a column of the truth.",
)
@shared.drawings
@shared.as_json
@reading
def evaluate(
    report: Path | None,
    figure: Path | None,
    as_json: bool,
    options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Score predictions against true labels.

    For one of PAN's tasks it prints the official measures, and otherwise each trait's accuracy or
    mean absolute error. --report and --json have the measures of each class.
    """
    evaluation = pan_profiler.evaluate(**keywords, **options)
    print_result(evaluation, as_json)
    save_drawings(evaluation, report, figure)


@click.command(cls=Command)
@shared.training
@click.option(
    "-o",
    "--output",
    type=shared.PATH,
    required=True,
    help="The model folder to make, or to add to.",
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


@click.command(cls=Command)
@shared.training
@click.option(
    "--folds", type=click.IntRange(2), metavar="K", help="The number of folds.  [default: 10]"
)
@click.option(
    "--split",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="In place of folds, score one fixed share of the authors.",
)
@click.option(
    "--repeats",
    type=click.IntRange(1),
    default=1,
    metavar="R",
    help="Run this often, with another seed each time.",
)
@click.option(
    "--train-ratio",
    type=click.FloatRange(0, 1, min_open=True),
    multiple=True,
    metavar="SHARE",
    help="Train on this share of the training authors. Repeatable.",
)
@click.option(
    "--sweep",
    multiple=True,
    metavar="KEY=A,B",
    callback=shared.parse_pairs,
    help="Try each of these values of a setting. Repeatable.",
)
@click.option(
    "--cache",
    type=shared.PATH,
    help="Keep embeddings and finished folds here.  [default: ~/.cache/pan-profiler]",
)
@click.option("--no-cache", is_flag=True, help="Reuse nothing and keep nothing.")
@click.option(
    "--scores",
    type=shared.FILE,
    help="Write the held-out predictions to this table. Further methods get tables beside it.",
)
@shared.drawings
@shared.as_json
@shared.hardware
@shared.scheduler
@reading
def crossval(
    methods: tuple[str, ...],
    report: Path | None,
    figure: Path | None,
    as_json: bool,
    options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Cross-validate methods on the same folds."""
    experiment = pan_profiler.crossval(method=methods, **keywords, **options)
    print_result(experiment, as_json)
    save_drawings(experiment, report, figure)
    exit_if_partial(experiment.failures)


@click.command(cls=Command)
@click.argument("runs", type=shared.PATH, nargs=-1, metavar="RUN_A RUN_B [RUN]...")
@shared.truth
@shared.drawings
@shared.as_json
@reading
def compare(
    runs: tuple[Path, ...],
    truth: Path,
    report: Path | None,
    figure: Path | None,
    force: bool,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Test whether two or more runs really differ."""
    comparison = pan_profiler.compare(runs, truth, **options)
    print_result(comparison, as_json)
    save_drawings(comparison, report, figure)


@click.command(cls=Command)
@click.option(
    "-i",
    "--input",
    "source",
    type=shared.PATH,
    required=True,
    help="A table of posts, a corpus or a query log.",
)
@click.option("-o", "--output", type=shared.FILE, required=True, help="The HTML page to write.")
@shared.model
@shared.method
@click.option(
    "--author", "authors", multiple=True, metavar="ID", help="Explain only this author. Repeatable."
)
@shared.force
@reading
def explain(
    source: Path,
    output: Path,
    model: str | None,
    method: str | None,
    authors: tuple[str, ...],
    force: bool,
    options: dict[str, Any],
) -> None:
    """Show which texts and words drove predictions."""
    check_output(output, PAGE, force=force, inputs=[source])
    result = pan_profiler.explain(source, model, method=method, authors=authors, **options)
    result.report(output, force=force)
    click.echo(f"{result}\nWrote {output}")
    exit_if_partial(result.failures)


@click.command(cls=Command)
@click.option(
    "-i",
    "--input",
    "corpus",
    type=shared.PATH,
    required=True,
    help="A table of posts, a corpus or a query log.",
)
@click.option("--predictions", type=shared.PATH, help="Also check this run on the corpus.")
@shared.truth_elsewhere
@shared.as_json
@reading
def validate(
    corpus: Path,
    predictions: Path | None,
    truth: Path | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Say what is in a corpus, and what is wrong with it."""
    # The result lists the warnings, so they are not also shown as they come.
    logger = logging.getLogger("pan_profiler")
    logger.addFilter(_is_no_warning)
    try:
        result = pan_profiler.validate(corpus, truth=truth, predictions=predictions, **options)
    finally:
        logger.removeFilter(_is_no_warning)
    print_result(result, as_json)
    if result.errors:
        click.get_current_context().exit(FAILED)


def _is_no_warning(record: logging.LogRecord) -> bool:
    return record.levelno < logging.WARNING


@click.command(cls=Command)
@click.argument("model", required=False)
@click.option("--settings", is_flag=True, help="Also list each method's settings.")
@shared.as_json
def info(model: str | None, settings: bool, as_json: bool) -> None:
    """Describe a model.

    MODEL is a folder, or `general`. Without it, the bundled model of tweets is described.
    """
    print_result(pan_profiler.info(model, settings=settings), as_json)


@click.command(cls=Command)
@click.argument("folder", type=shared.PATH, required=False)
@click.option("--clear", is_flag=True, help="Remove its entries, and no other file.")
@shared.as_json
def cache(folder: Path | None, clear: bool, as_json: bool) -> None:
    """Describe or clear the cache of folds and embeddings.

    FOLDER is one that you gave as --cache. Without it, the default cache is meant.
    """
    print_result(pan_profiler.cache(folder, clear=clear), as_json)


@click.command(cls=Command)
@click.option(
    "-i", "--input", "corpus", type=shared.PATH, required=True, help="Posts, a corpus or a log."
)
@click.option(
    "-m",
    "--model",
    metavar="FOLDER",
    help="Use this model's predicted classes.  [default: the labels, or else the bundled model]",
)
@shared.method
@shared.truth_elsewhere
@click.option(
    "--trait",
    "traits",
    multiple=True,
    metavar="NAME[:TYPE]",
    help="Only this trait, which may be a column of the input. Repeatable.",
)
@click.option(
    "--top",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    metavar="N",
    help="Words for each class.",
)
@shared.min_texts
@shared.as_json
@shared.hardware
@reading
def markers(model: str | None, as_json: bool, options: dict[str, Any], **arguments: Any) -> None:
    """List the words that most mark each class."""
    # Here `-m none` asks for the bundled model's classes, which leaving -m out does not.
    chosen = pan_profiler.load() if model and model.lower() == "none" else model
    result = pan_profiler.markers(model=chosen, **arguments, **options)
    print_result(result, as_json)
    exit_if_partial(result.failures)
