"""Which edition a truth of `id:::label` lines belongs to."""

import logging
from collections.abc import Collection, Sequence

from pan_profiler.corpus.labels.cells import is_unknown, listed_label, plain
from pan_profiler.corpus.labels.trait_specs import AGE_GROUP
from pan_profiler.corpus.labels.truth_file import usual_width
from pan_profiler.corpus.pan.editions import ROWS, Edition, EditionKey, shared_classes, subtasks_of
from pan_profiler.corpus.sheet import Sheet

logger = logging.getLogger(__name__)

_SAMPLE_ROWS = 500
_LEAST_SHARE = 0.5
"""Of a field's cells that must be an edition's labels. The rest are then reported as mistakes."""


def recognise(
    sheets: Sequence[Sheet], key: EditionKey | None, hints: Collection[str]
) -> Edition | None:
    """The subtask of `key`, or else the edition whose classes explain most cells, if any does."""
    rows = [
        list(map(plain, row.cells))
        for sheet in sheets
        for row in sheet.rows[:: 1 + len(sheet.rows) // _SAMPLE_ROWS]
    ]
    if key is not None:
        labels = {cell for cells in rows for cell in cells}
        return max(subtasks_of(key), key=lambda edition: shared_classes(edition, labels))
    if any(sheet.names is not None for sheet in sheets):
        return None
    width = usual_width(sheets[0])
    rows = [cells for cells in rows if len(cells) == width]
    fits = [(_fit(e, rows), e) for e in ROWS if len(e.traits) == width and not e.json_lines]
    best = max((fit for fit, _ in fits), default=0)
    tied = [edition for fit, edition in fits if fit == best > 0]
    if len(tied) <= 1:
        return next(iter(tied), None)
    # Of equals, `max` keeps the first, which is the earliest.
    chosen = max(tied, key=lambda e: (not set(e.hints).isdisjoint(hints), e.official))
    logger.warning(
        "This truth fits PAN %s. Taking %s; --edition overrides that.",
        " and ".join(str(edition.key) for edition in tied),
        chosen.key,
    )
    return chosen


def _fit(edition: Edition, rows: Sequence[Sequence[str]]) -> float:
    shares = []
    for column, trait in enumerate(edition.traits):
        known = [row[column] for row in rows if not is_unknown(row[column])]
        listed = [listed_label(cell, trait) is not None for cell in known]
        # A field that is always XX-XX is an age, in a language that has no age task.
        shares.append(sum(listed) / len(listed) if listed else float(trait.name == AGE_GROUP))
    if edition.open_classes:
        shares[-1] = max(shares[-1], _LEAST_SHARE)
    return sum(shares) if min(shares) >= _LEAST_SHARE else 0
