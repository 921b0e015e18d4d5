"""Data frames in and out: pandas, Polars and Arrow, none of which is imported here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from pan_profiler.errors import FRAME_FILE


def is_frame(value: object) -> bool:
    """Whether `value` is a table of pandas, Polars or Arrow. A single column is not."""
    if isinstance(value, str | Path | list | tuple):
        return False
    from narwhals import dependencies

    return bool(dependencies.is_into_dataframe(value) or dependencies.is_polars_lazyframe(value))


def frame_to_file(frame: Any, scratch: Path) -> Path:
    """Write a frame as Parquet, in a new folder in `scratch`, to be read like any other table."""
    import narwhals

    from pan_profiler.corpus.tables import database

    path = Path(mkdtemp(dir=scratch)) / FRAME_FILE
    if narwhals.dependencies.is_pandas_dataframe(frame):
        # A named index is a column that was set aside, often the author's.
        rows = frame.reset_index(drop=not set(frame.index.names) - {None, *frame.columns})
    else:
        rows = _ArrowStream(narwhals.from_native(frame).lazy().collect().to_native())
    with database.connect(Path(path.stem), scratch) as db:
        db.execute(database.FOR_LONG_ROWS)
        # By default DuckDB takes a column's type from a sample, and fails on a later cell.
        db.execute(f"SET pandas_analyze_sample = {max(len(rows), 1)}")
        db.register("frame", rows)
        db.execute(f"COPY frame TO {database.quote(str(path))} (FORMAT parquet)")
    return path


def frame_like(frame: Any, columns: Mapping[str, Sequence[object]]) -> Any:
    """A new table of these columns, from the library that `frame` is from."""
    import narwhals

    return narwhals.from_dict(columns, backend=narwhals.get_native_namespace(frame)).to_native()


@dataclass(frozen=True)
class _ArrowStream:
    """Shows only a table's Arrow stream. Given Polars' own class, DuckDB would import pyarrow."""

    table: Any

    def __len__(self) -> int:
        return len(self.table)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)
