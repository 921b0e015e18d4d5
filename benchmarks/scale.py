"""How prediction with the bundled `stack` grows with the input, and with the number of workers."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import report, synthetic
from benchmarks.local_cluster import local_cluster
from benchmarks.measure import PROFILER, Cost, measure

_USUAL, _LARGE, _TINY = 2_400, 24_000, 200
_AOL_ROWS, _AOL_USERS = 36_000_000, 650_000


def corpora(work: Path) -> None:
    folders = {size: work / f"synthetic-{size}" for size in (_TINY, _USUAL, _LARGE)}
    for size, folder in folders.items():
        if not folder.exists():
            synthetic.write_corpus(folder, size)

    with TemporaryDirectory(dir=work) as name:

        def predict(size: int, run: str, *options: str) -> Cost:
            output = Path(name) / f"{run}-{size}"
            return measure(*PROFILER, "predict", "-i", folders[size], "-o", output, *options)

        usual, large = predict(_USUAL, "local"), predict(_LARGE, "local")
        report.table(
            "Ten times the authors",
            ["Authors", "Seconds", "Peak MB"],
            [
                [f"{_USUAL:,}", f"{usual.seconds:.1f}", f"{usual.megabytes:.0f}"],
                [f"{_LARGE:,}", f"{large.seconds:.1f}", f"{large.megabytes:.0f}"],
                [
                    "Ratio",
                    f"{large.seconds / usual.seconds:.1f}",
                    f"{large.megabytes / usual.megabytes:.2f}",
                ],
            ],
        )
        rows, rates = [], []
        for workers in (1, 2):
            with local_cluster(workers) as (address, _):
                predict(_TINY, f"warm{workers}", "--scheduler", address)  # loads the model
                start = predict(_TINY, f"dask{workers}", "--scheduler", address)
                whole = predict(_LARGE, f"dask{workers}", "--scheduler", address)
            rates.append((_LARGE - _TINY) / (whole.seconds - start.seconds))
            same = _contents(Path(name) / f"dask{workers}-{_LARGE}") == _contents(
                Path(name) / f"local-{_LARGE}"
            )
            rows.append(
                [
                    workers,
                    f"{whole.seconds:.1f}",
                    f"{start.seconds:.1f}",
                    f"{rates[-1]:,.0f}",
                    f"{rates[-1] / rates[0]:.2f}",
                    "yes" if same else "no",
                ]
            )
    header = [
        "Workers",
        "Seconds",
        f"Seconds for {_TINY} authors",
        "Authors a second",
        "Ratio",
        "Same as local",
    ]
    report.table(f"{_LARGE:,} authors on one-core Dask workers", header, rows)


def log(work: Path) -> None:
    path = work / "synthetic-aol.tsv.gz"
    if not path.exists():
        synthetic.write_log(path, _AOL_ROWS, _AOL_USERS)
    with TemporaryDirectory(dir=work) as name:
        scores = Path(name) / "scores.parquet"
        started = time.time()
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(
                measure, *PROFILER, "predict", "-i", path, "--lang", "en", "--scores", scores
            )
            while not (running.done() or any(Path(name).glob(".*/users.json"))):
                time.sleep(0.5)
            grouping = time.time() - started
        cost = running.result()
    report.table(
        "A log of AOL's size and layout",
        ["Rows", "Users", "Seconds", "Of which grouping", "Rows a second", "Peak MB"],
        [[f"{_AOL_ROWS:,}", f"{_AOL_USERS:,}", f"{cost.seconds:.0f}", f"{grouping:.0f}",
          f"{_AOL_ROWS / cost.seconds:,.0f}", f"{cost.megabytes:,.0f}"]],
    )  # fmt: skip


def _contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}
