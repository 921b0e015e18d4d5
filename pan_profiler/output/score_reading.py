"""Read a score table back."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pan_profiler.corpus.tables import delimited
from pan_profiler.errors import InputError
from pan_profiler.output.prediction_xml import format_label


def read_labels(path: Path) -> Iterator[dict[str, str]]:
    """Each row's id, language and labels."""
    rows = _parquet_rows(path) if path.suffix.lower() == ".parquet" else _csv_rows(path)
    header = next((row for row in rows if delimited.find_column(row, ["id"]) is not None), None)
    if header is None:
        raise InputError(f"{path} has no column `id`. Give a table that --scores wrote.")
    names = {i: name.strip().lower() for i, name in enumerate(header) if ":" not in name}
    for row in rows:
        if delimited.filled(row):
            yield {name: row[i] for i, name in names.items() if i < len(row) and row[i]}


def _csv_rows(path: Path) -> Iterator[Sequence[str]]:
    dialect = delimited.sniff(delimited.head(path, "utf-8"))
    for row in dialect.rows(delimited.lines(path, "utf-8")):
        yield [cell.removeprefix("'") for cell in row]


def _parquet_rows(path: Path) -> Iterator[Sequence[str]]:
    from pan_profiler.corpus.tables import database

    with database.connect(path) as db:
        db.execute(f"SELECT COLUMNS('^[^:]*$') FROM {database.parquet(path)}")
        yield [column[0] for column in db.description or ()]
        while rows := db.fetchmany(10_000):
            for row in rows:
                yield [
                    "" if c is None else format_label(c) if isinstance(c, float) else str(c)
                    for c in row
                ]
