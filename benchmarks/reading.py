"""Reading and grouping a table, with nothing predicted."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks import report, synthetic
from benchmarks.measure import Cost, measure, size_of, typical

AOL_ROWS, AOL_USERS = 36_000_000, 650_000

_TABLE_MEGABYTES = 1_000
_POST_CHARACTERS = (900, 5_000, 100_000)  # a forum's post, a blog's, and a book's chapter
_FILES, _ROWS_A_FILE, _RUNS = 2_000, 10, 3
_WIDE_ROWS, _WIDE_COLUMNS = 50, 16_000

# There is no public way to open an input and do nothing more.
_OPEN = """
import sys
from pathlib import Path
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
open_corpus(Source(Path(sys.argv[1]), ReadOptions(), Path(sys.argv[2])))
"""


def synthetic_log(work: Path, share: float, grouped: bool = False) -> tuple[Path, int, int]:
    """A log of this share of AOL's size, with its numbers of rows and users. It is made once."""
    rows, users = round(share * AOL_ROWS), round(share * AOL_USERS)
    path = work / f"synthetic-{'grouped-' * grouped}log-{rows}.tsv.gz"
    if not path.exists():
        synthetic.write_log(partial := work / "partial.tsv.gz", rows, users, grouped=grouped)
        partial.rename(path)
    return path, rows, users


def logs(work: Path, share: float = 1) -> None:
    """A log whose users are interleaved, and one that is grouped already, as AOL's own is."""
    rows = []
    for order, grouped in (("Interleaved", False), ("Grouped already", True)):
        path, size, _ = synthetic_log(work, share, grouped)
        rows.append([order, f"{size:,}", *_cells(_cost(path, work))])
    report.table("Reading a gzipped log", ["Users", "Rows", "Seconds", "Peak MB"], rows)


def long_posts(work: Path, share: float = 1) -> None:
    """A gigabyte of long posts, as CSV."""
    rows = []
    for characters in _POST_CHARACTERS:
        with TemporaryDirectory(dir=work) as folder:
            path = Path(folder) / "posts.csv"
            synthetic.write_posts(path, round(share * _TABLE_MEGABYTES), characters)
            rows.append([f"{characters:,}", f"{size_of(path):,.0f}", *_cells(_cost(path, work))])
    report.table("Reading long posts", ["Characters a post", "MB", "Seconds", "Peak MB"], rows)


def shapes(work: Path) -> None:
    """Many small files beside the same rows in one, and a table that is very wide."""
    header = ["user", "time", "text"]
    posts = [
        [f"user{n * 7 % 900}", f"2026-03-01 10:{n % 60:02}", f"Invented post {n}, on the garden"]
        for n in range(_FILES * _ROWS_A_FILE)
    ]
    wide_header = [*header, *(f"item{n}" for n in range(_WIDE_COLUMNS - len(header)))]
    wide_posts = [post + ["1"] * (_WIDE_COLUMNS - len(header)) for post in posts[:_WIDE_ROWS]]
    rows = []
    for suffix in ("tsv", "jsonl", "parquet"):
        with TemporaryDirectory(dir=work) as name:
            one, many, wide = (Path(name) / each for each in (f"1.{suffix}", "many", f"w.{suffix}"))
            _write(one, header, posts)
            _write(wide, wide_header, wide_posts)
            many.mkdir()
            for number in range(_FILES):
                _write(many / f"{number}.{suffix}", header, posts[number::_FILES])
            first, second = (typical([_cost(p, work) for _ in range(_RUNS)]) for p in (one, many))
            ratio = f"{second.seconds / first.seconds:.1f}"
            rows.append([suffix, f"{first.seconds:.1f}", ratio, *_cells(_cost(wide, work))])
    report.table(
        f"{len(posts):,} rows in {_FILES:,} files, and {_WIDE_ROWS} of {_WIDE_COLUMNS:,} columns",
        ["Kind", "One file: seconds", "Many: times as long", "Wide: seconds", "Wide: peak MB"],
        rows,
    )


def _write(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if path.suffix == ".parquet":
        pd.DataFrame(rows, columns=header).to_parquet(path)
        return
    lines = ["\t".join(row) for row in (header, *rows)]
    if path.suffix == ".jsonl":
        lines = [json.dumps(dict(zip(header, row, strict=True))) for row in rows]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _cells(cost: Cost) -> list[str]:
    return [f"{cost.seconds:.1f}", f"{cost.megabytes:,.0f}"]


def _cost(path: Path, work: Path) -> Cost:
    with TemporaryDirectory(dir=work) as scratch:
        return measure(sys.executable, "-c", _OPEN, path, scratch)
