from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pan_profiler._util.messages import count
from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command, exit_if_partial
from pan_profiler.cli.printing import print_json, print_notes, print_tables
from pan_profiler.cli.reading import reading
from pan_profiler.corpus.options import ReadOptions

if TYPE_CHECKING:
    from pan_profiler.groups.markers import ClassMarkers

_SOURCES = {
    "labels": "The classes are the corpus's own labels.",
    "predictions": (
        "The classes are a model's predictions, without the flagged authors. The model chose them "
        "by these very words, so the lists describe the model, and prove nothing about people."
    ),
}


@click.command(cls=Command)
@click.option(
    "-i", "--input", "source", type=shared.PATH, required=True, help="Posts, a corpus or a log."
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
def markers(model: str | None, as_json: bool, jobs: int, device: str, **arguments: Any) -> None:
    """List the words that most mark each class."""
    from pan_profiler.groups.markers import FALSE_DISCOVERY_RATE, Request, list_markers
    from pan_profiler.model.choice import find_model
    from pan_profiler.predict.plan import Hardware

    arguments["options"] = ReadOptions(**arguments["options"])
    if model and arguments["truth"]:
        raise click.UsageError("Give -m for predicted classes or --truth for true ones, not both.")
    folder: Path | None = None
    if model or (arguments["method"] and not arguments["truth"]):
        folder = find_model(None if model in (None, "none") else model)
    result = list_markers(Request(model=folder, hardware=Hardware(jobs, device), **arguments))
    if as_json:
        classes = [
            {"class" if name == "label" else name: value for name, value in vars(one).items()}
            for one in result.classes
        ]
        print_json({"classes_from": result.classes_from, "classes": classes})
        click.echo(_SOURCES[result.classes_from], err=True)
    else:
        click.echo(_SOURCES[result.classes_from])
        for one in result.classes:
            _print_class(one)
        click.echo(
            "\nEach author counts once for a word. q is p after Benjamini and Hochberg's "
            f"correction for all words and classes, and is at most {FALSE_DISCOVERY_RATE}."
        )
    exit_if_partial(result.failures)


def _print_class(one: "ClassMarkers") -> None:
    from pan_profiler.reports.document import Table

    title = f"{one.lang}, {one.trait}: {one.label} ({count(one.authors, 'author')})"
    rows = [
        [m.word, f"{m.authors:,}", f"{m.share:.1%}", f"{m.share_of_others:.1%}", f"{m.q:.1e}"]
        for m in one.markers
    ]
    if rows:
        caption = f"{title}: {len(rows)} of {count(one.significant, 'marker')}"
        print_tables([Table(caption, ["word", "authors", "of class", "of others", "q"], rows)])
    else:
        print_notes([f"{title}: no word marks it beyond chance."])
