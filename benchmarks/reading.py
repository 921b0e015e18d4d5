"""Reading and grouping a table, with nothing predicted, beside the release."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import release, report, synthetic
from benchmarks.measure import Cost, measure, size_of

AOL_ROWS, AOL_USERS = 36_000_000, 650_000

_TABLE_MEGABYTES = 1_000
_POST_CHARACTERS = (5_000, 100_000)  # a blog's post, and a book's chapter

# Neither has a public way to open an input and do nothing more.
_OPEN = """
import sys
from pathlib import Path
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
open_corpus(Source(Path(sys.argv[1]), ReadOptions(), Path(sys.argv[2])))
"""
_OPEN_AT_RELEASE = """
import sys
from pathlib import Path
from pan_profiler.corpus.reading import ReadOptions, open_corpus
open_corpus(Path(sys.argv[1]), ReadOptions(), Path(sys.argv[2]))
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
        rows.append([order, f"{size:,}", *_beside_release(path, work)])
    report.table("Reading a gzipped log", ["Users", "Rows", *_COMPARED], rows)


def long_posts(work: Path, share: float = 1) -> None:
    """A gigabyte of long posts, as CSV."""
    rows = []
    for characters in _POST_CHARACTERS:
        with TemporaryDirectory(dir=work) as folder:
            path = Path(folder) / "posts.csv"
            synthetic.write_posts(path, round(share * _TABLE_MEGABYTES), characters)
            rows.append([f"{characters:,}", f"{size_of(path):,.0f}", *_beside_release(path, work)])
    report.table("Reading long posts", ["Characters a post", "MB", *_COMPARED], rows)


_COMPARED = ("Seconds", "Release's seconds", "Times as fast", "Peak MB", "Release's peak MB")


def _beside_release(path: Path, work: Path) -> list[str]:
    now = _cost((sys.executable, "-c", _OPEN), path, work)
    try:
        then = _cost(
            (*release.python_at(release.RELEASE, work), "-c", _OPEN_AT_RELEASE), path, work
        )
    except subprocess.CalledProcessError:
        return [f"{now.seconds:.1f}", "fails", "", f"{now.megabytes:,.0f}", ""]
    return [
        f"{now.seconds:.1f}", f"{then.seconds:.1f}", f"{then.seconds / now.seconds:.1f}",
        f"{now.megabytes:,.0f}", f"{then.megabytes:,.0f}",
    ]  # fmt: skip


def _cost(command: tuple[str, ...], path: Path, work: Path) -> Cost:
    with TemporaryDirectory(dir=work) as scratch:
        return measure(*command, path, scratch)
