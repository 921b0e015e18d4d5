from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pan_profiler._util.messages import count
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import FAILED, Command
from pan_profiler.cli.printing import print_json
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions

if TYPE_CHECKING:
    from pan_profiler.evaluation.validation import Validation


@click.command(cls=Command)
@click.option(
    "-i",
    "--input",
    "corpus",
    type=shared.PATH,
    required=True,
    help="A corpus, posts or a query log.",
)
@click.option("--predictions", type=shared.PATH, help="A run on it, to check as well.")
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
    from pan_profiler.evaluation import validation

    report = validation.validate(corpus, ReadOptions(**options), truth, predictions)
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(_lines(report)))
    if report.errors:
        click.get_current_context().exit(FAILED)


def _lines(report: "Validation") -> Iterator[str]:
    yield f"{report.layout}, edition {report.edition}" if report.edition else report.layout
    if account := report.account:
        for way in account.readings:
            yield f"  layout: {way.layout}\n    author: {way.author}\n    text: {way.text}"
            yield f"    time: {way.time or 'none, so the order is that of the file'}"
        yield f"  {count(account.rows, 'row')} in {count(account.files, 'file')}"
        yield f"    read: {account.texts:,}"
        yield from (f"    left out: {reason}" for reason in account.reasons)
    elif report.summary:
        yield f"  {report.summary}"
    for lang, summary in report.languages.items():
        yield f"\n{lang}: {count(summary.authors, 'author')}, {summary.labelled:,} labelled"
        for name, values in {"texts per author": summary.texts, **summary.traits}.items():
            yield f"  {name}: " + ", ".join(f"{k} {round(v, 3):,}" for k, v in values.items())
    problems = [
        *(f"Error: {error}" for error in report.errors),
        *(f"Warning: {warning}" for warning in report.warnings),
    ]
    yield "\n" + ("\n".join(problems) or "Nothing is wrong.")
    if report.accepted is not None:
        yield f"The official evaluator would {'' if report.accepted else 'not '}accept the run."
