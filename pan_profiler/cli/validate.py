from pathlib import Path

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import FAILED, Command
from pan_profiler.cli.printing import print_json
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.wording import count


@click.command(cls=Command)
@click.option(
    "-i", "--input", "corpus", type=shared.PATH, required=True, help="A corpus or a query log."
)
@click.option("--predictions", type=shared.PATH, help="A run on it, to check as well.")
@shared.truth_elsewhere
@shared.as_json
@reading
def validate(
    corpus: Path, predictions: Path | None, truth: Path | None, as_json: bool, options: ReadOptions
) -> None:
    """Say what is in a corpus, and what is wrong with it."""
    from pan_profiler import validation

    found = validation.validate(corpus, options, truth, predictions)
    if as_json:
        print_json(found)
    else:
        kind = "Query log" if found.kind == "queries" else "PAN corpus"
        click.echo(f"{kind}, edition {found.edition}" if found.edition else kind)
        for lang, own in found.languages.items():
            click.echo(f"\n{lang}: {count(own.authors, 'author')}, {own.labelled:,} labelled")
            for name, values in {"texts per author": own.texts, **own.traits}.items():
                click.echo(
                    f"  {name}: " + ", ".join(f"{k} {round(v, 3):,}" for k, v in values.items())
                )
        problems = [
            *(f"Error: {e}" for e in found.errors),
            *(f"Warning: {w}" for w in found.warnings),
        ]
        click.echo("\n" + ("\n".join(problems) or "Nothing is wrong."))
        if found.accepted is not None:
            click.echo(
                f"The official evaluator would {'' if found.accepted else 'not '}accept the run."
            )
    if found.errors:
        click.get_current_context().exit(FAILED)
