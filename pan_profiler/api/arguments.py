"""What callers give to the public functions, and its form for the layers below."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from pan_profiler.corpus.base import Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.parquet import frame_to_file, is_frame
from pan_profiler.data import Genre

Place = str | PathLike[str]
Input: TypeAlias = Any
"""A `Place`, or a table of pandas, Polars or Arrow. Their types cannot be imported here."""


class Reading(TypedDict, total=False):
    """How to read a corpus: the command line's options of the same names."""

    lang: str
    edition: int | str
    encoding: str
    user_column: str
    query_column: str
    time_column: str
    time_format: str
    text_column: str
    genre: Genre
    keep_retweets: bool
    truth_encoding: str
    layout: str
    author_id: str
    literal: Sequence[str]


def as_source(corpus: Input, scratch: Path, keep: Sequence[str], reading: Reading) -> Source:
    """An input, with how to read it and the columns to keep."""
    return Source(as_file(corpus, scratch), ReadOptions(**reading), scratch, columns=as_names(keep))


def as_file(given: Input, scratch: Path) -> Path:
    """A path. A data frame is written to `scratch`, to be read like any table."""
    return frame_to_file(given, scratch) if is_frame(given) else Path(given)


def as_files(given: Input | Sequence[Input], scratch: Path) -> list[Path]:
    """A path for one input, or for each of several."""
    inputs = given if isinstance(given, list | tuple) else [given]
    return [as_file(one, scratch) for one in inputs]


def as_path(place: Place | None) -> Path | None:
    """An optional path."""
    return None if place is None else Path(place)


def as_names(names: Sequence[str]) -> list[str]:
    """A single string is one name, and not a sequence of letters."""
    return [names] if isinstance(names, str) else list(names)
