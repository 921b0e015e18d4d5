"""What `markers` prints."""

from collections.abc import Iterator, Sequence

from pan_profiler._util.messages import count, title_in
from pan_profiler.evaluation.markers import FALSE_DISCOVERY_RATE, ClassMarkers
from pan_profiler.reports.document import Block, Table

_HEADER = ("word", "authors", "of class", "of others", "q")


def summary(classes: Sequence[ClassMarkers], top: int, are_predicted: bool) -> Iterator[Block]:
    """A table of the `top` markers of each class."""
    yield (
        "The classes are a model's predictions, without the flagged authors."
        if are_predicted
        else "The classes are the corpus's own labels."
    )
    for one in classes:
        label = f"predicted {one.label}" if are_predicted else one.label
        title = f"{title_in(one.lang, one.trait)}: {label} ({count(one.authors, 'author')})"
        rows = [
            [m.word, f"{m.authors:,}", f"{m.share:.1%}", f"{m.share_of_others:.1%}", f"{m.q:.1e}"]
            for m in one.markers[:top]
        ]
        if rows:
            yield Table(
                f"{title}: {len(rows)} of {count(len(one.markers), 'marker')}", _HEADER, rows
            )
        else:
            yield f"{title}: no word marks it beyond chance."
    yield (
        "Each author counts once for a word. q is p after Benjamini and Hochberg's correction for "
        f"all words and classes, and is at most {FALSE_DISCOVERY_RATE}."
    )
