"""Read a score table back."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pan_profiler.corpus.tables.delimited import filled
from pan_profiler.corpus.tables.reading import read_rows
from pan_profiler.corpus.tables.table import plain_name
from pan_profiler.errors import InputError

TEXT_COUNT, FLAG = "_n_texts", "_flag"
"""The keys of the table's own two columns. No trait has such a name."""
KEPT = "input:"
"""Starts the name of a column that was kept from the input."""


def read_labels(path: Path) -> Iterator[dict[str, str]]:
    """Each row's filled cells, by their columns' names in lower case.

    A plain name is `id`, `lang` or a trait. The others are `TRAIT:CLASS`, `TRAIT:low`,
    `TRAIT:high`, `input:NAME`, `TEXT_COUNT` and `FLAG`.
    """
    rows = _rows(path)
    header = next((row for row in rows if "id" in map(plain_name, row)), None)
    if header is None:
        raise InputError(f"{path} has no column `id`. Give a table that --scores wrote.")
    keys = _keys([name.strip().lower() for name in header])
    for row in rows:
        if filled(row):
            yield {key: cell for key, cell in zip(keys, row, strict=False) if key and cell}


def _keys(names: list[str]) -> list[str]:
    """Tell the table's own `n_texts` and `flag` from traits of those names.

    Ours come as a pair, and have no columns of scores. Beside such a trait, ours is `_flag` or
    `_n_texts` already.
    """
    ours = (TEXT_COUNT, FLAG)
    if not all(key in names or key[1:] in names for key in ours):
        return names
    scored = {name.partition(":")[0] for name in names if ":" in name}
    renamed = {key[1:]: key for key in ours if key not in names and key[1:] not in scored}
    return [renamed.get(name, name) for name in names]


def _rows(path: Path) -> Iterator[Sequence[str]]:
    """A CSV guards some cells from spreadsheets with an apostrophe, which is not theirs."""
    guard = "" if path.suffix.lower() in (".parquet", ".jsonl") else "'"
    for row in read_rows(path, "utf-8", lambda row: "id" in map(plain_name, row)):
        yield [cell.removeprefix(guard) for cell in row]
