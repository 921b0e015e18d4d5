"""How prediction with the bundled `stack` grows with the input, and with the number of workers."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import reading, report, synthetic
from benchmarks.local_cluster import local_cluster
from benchmarks.measure import PROFILER, Cost, measure

_USUAL, _LARGE, _TINY = 2_400, 24_000, 200


def corpora(work: Path) -> None:
    """Ten times the authors, and one Dask worker against two."""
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


def log(work: Path, share: float = 1) -> None:
    """Predict a log of this share of AOL's size, with its language named and without."""
    path, rows, users = reading.synthetic_log(work, share)
    table = []
    for name, options in {"With --lang": ["--lang", "en"], "Without": []}.items():
        cost, grouping = _predict_log(path, work, *options)
        rate, megabytes = f"{rows / cost.seconds:,.0f}", f"{cost.megabytes:,.0f}"
        table.append([name, f"{cost.seconds:.0f}", f"{grouping:.0f}", rate, megabytes])
    report.table(
        f"A log of AOL's layout, with {rows:,} rows of {users:,} interleaved users",
        ["", "Seconds", "Of which grouping", "Rows a second", "Peak MB"],
        table,
    )


def _predict_log(path: Path, work: Path, *options: str) -> tuple[Cost, float]:
    """The whole run's cost, and the seconds until its journal says that the log is grouped."""
    with TemporaryDirectory(dir=work) as name, ThreadPoolExecutor(1) as pool:
        scores, started = Path(name) / "scores.parquet", time.perf_counter()
        running = pool.submit(
            measure, *PROFILER, "predict", "-i", path, "--scores", scores, *options
        )
        while not (running.done() or any(Path(name).glob(".*/users.json"))):
            time.sleep(0.2)
        grouping = time.perf_counter() - started
        return running.result(), grouping


def _contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}
