from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command
from pan_profiler.cli.printing import print_json, print_table
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions

if TYPE_CHECKING:
    from pan_profiler.evaluation.comparison import Comparison


@click.command(cls=Command)
@click.argument("runs", type=shared.PATH, nargs=-1, metavar="RUN_A RUN_B [RUN]...")
@shared.truth
@shared.as_json
@reading
def compare(runs: tuple[Path, ...], truth: Path, as_json: bool, options: dict[str, Any]) -> None:
    """Test whether two or more runs really differ."""
    from pan_profiler.evaluation import comparison
    from pan_profiler.evaluation.significance import RESAMPLES

    if len(runs) < 2:
        raise click.UsageError("Give at least two runs. For one, use `evaluate`.")
    compared = comparison.compare(runs, truth, ReadOptions(**options))
    if as_json:
        several = {"runs": list(map(str, runs)), "pairs": compared.pairs}
        print_json(compared.pairs[0].differences if len(runs) == 2 else several)
        return
    for place, run in enumerate(runs):
        click.echo(f"{_letter(place)}: {run}")
    click.echo()
    _print_pairs(compared)
    click.echo(
        "\nIntervals: paired bootstrap. p: approximate randomisation, two-sided. "
        f"{RESAMPLES:,} draws each."
    )
    if len(runs) > 2:
        click.echo(f"Holm's p allows for the {len(compared.pairs)} pairs tested on each measure.")


def _print_pairs(compared: "Comparison") -> None:
    from pan_profiler.evaluation.significance import ALL
    from pan_profiler.reports.tables import figure, measure_titles

    numbers = {trait.name for trait in compared.traits if trait.numeric}
    rows = []
    for lang, names in compared.pairs[0].differences.items():
        if lang == ALL and compared.edition is None:
            continue
        for name, title in measure_titles(names, numbers, compared.edition).items():
            for pair in compared.pairs:
                gap = pair.differences[lang][name]
                rows.append(
                    [
                        lang,
                        title,
                        f"{_letter(pair.a)}, {_letter(pair.b)}",
                        figure(gap.a),
                        figure(gap.b),
                        f"{gap.difference:+.4f}",
                        "{:+.4f} to {:+.4f}".format(*gap.interval),
                        f"{gap.p:.4f}",
                        f"{pair.p_holm[lang][name]:.4f}",
                    ]
                )
    if len(compared.pairs) == 1:
        header = ["lang", "measure", "A", "B", "B - A", "95% interval", "p"]
        print_table(header, (row[:2] + row[3:-1] for row in rows), text_columns=2)
    else:
        header = ["lang", "measure", "runs", "first", "second", "gain", "95% interval", "p"]
        print_table([*header, "Holm's p"], rows, text_columns=3)


def _letter(place: int) -> str:
    lap, letter = divmod(place, len(ascii_uppercase))
    return f"{ascii_uppercase[letter]}{lap or ''}"
