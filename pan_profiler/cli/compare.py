from pathlib import Path

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command
from pan_profiler.cli.printing import print_json, print_table
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.output.prototext import four_decimals


@click.command(cls=Command)
@click.argument("run_a", type=shared.PATH)
@click.argument("run_b", type=shared.PATH)
@shared.truth
@shared.as_json
@reading
def compare(run_a: Path, run_b: Path, truth: Path, as_json: bool, options: ReadOptions) -> None:
    """Test whether two runs really differ."""
    from pan_profiler.scoring import evaluation
    from pan_profiler.scoring.significance import RESAMPLES

    found = evaluation.compare(run_a, run_b, truth, options)
    if as_json:
        print_json(found)
        return
    rows = (
        [lang, name, four_decimals(d.a), four_decimals(d.b), f"{d.difference:+.4f}",
         "{:+.4f} to {:+.4f}".format(*d.interval), f"{d.p:.4f}"]
        for lang, own in found.items()
        for name, d in own.items()
    )  # fmt: skip
    click.echo(f"A: {run_a}\nB: {run_b}\n")
    print_table(["lang", "measure", "A", "B", "B - A", "95% interval", "p"], rows, text_columns=2)
    click.echo(
        "\nIntervals: paired bootstrap. p: approximate randomisation, two-sided. "
        f"{RESAMPLES:,} draws each."
    )
