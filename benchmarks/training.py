"""The time and memory of `train`, whole process, with reading and calibration."""

import csv
import random
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import report
from benchmarks.measure import PEER_COMMAND, PROFILER, Cost, measure, size_of
from benchmarks.speed import PEER, peer_model
from pan_profiler.model.manifest import bundled_folder

Trained = tuple[Cost, float]
"""What training cost, and the model's megabytes."""


def tweets(data: Path, work: Path) -> None:
    """`stack` on English PAN 2017, beside the peer."""
    corpus = data / "pan17" / "en"
    peer = measure(*PEER_COMMAND, "train", corpus, peer_model(work)), size_of(peer_model(work))
    results = {PEER: peer, "stack": _train(work, "-i", corpus)}
    _report("pan17/en", results, work / "training.json")


def networks(data: Path, work: Path) -> None:
    """`hura` and `dan` on English PAN 2017, given the bundled embeddings."""
    (embeddings,) = (bundled_folder() / "en").glob("embeddings-*")
    arguments = ("-i", data / "pan17" / "en", "--embeddings", embeddings, "--method")
    results = {method: _train(work, *arguments, method) for method in ("hura", "dan")}
    _report("pan17/en, embeddings aside", results, work / "training-networks.json")


def many_blogs(data: Path, work: Path, times: int = 10) -> None:
    """`stack` on the bloggers, and on `times` as many authors made of their posts."""
    results = {
        f"{size} x blogs": _train(work, *_write_bloggers(data, work, size)) for size in (1, times)
    }
    _report("blogs, recombined", results, work / "training-many-blogs.json")


def _write_bloggers(data: Path, work: Path, times: int) -> tuple[object, ...]:
    """Write the posts and their truth, and return the arguments that read them.

    Each further copy of a blogger has as many posts, drawn from all of that gender and age.
    """
    posts_by_author, posts_by_labels = defaultdict(list), defaultdict(list)
    with (data / "blogs" / "posts.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            labels = row["gender"], row["age"]
            posts_by_author[row["author"], labels].append(row["text"])
            posts_by_labels[labels].append(row["text"])
    posts_path, truth_path = work / "bloggers.csv", work / "bloggers-truth.csv"
    rng = random.Random(0)
    with (
        posts_path.open("w", encoding="utf-8", newline="") as posts_file,
        truth_path.open("w", encoding="utf-8", newline="") as truth_file,
    ):
        posts, truth = csv.writer(posts_file), csv.writer(truth_file)
        posts.writerow(["user", "text"])
        truth.writerow(["user", "gender", "age"])
        for copy in range(times):
            for (author, labels), texts in posts_by_author.items():
                drawn = rng.sample(posts_by_labels[labels], len(texts)) if copy else texts
                posts.writerows([f"{copy}-{author}", text] for text in drawn)
                truth.writerow([f"{copy}-{author}", *labels])
    return "-i", posts_path, "--truth", truth_path, "--query-column", "text", "--lang", "en"


def _train(work: Path, *arguments: object) -> Trained:
    with TemporaryDirectory(dir=work) as folder:
        return measure(*PROFILER, "train", *arguments, "-o", folder), size_of(Path(folder))


def _report(corpus: str, results: Mapping[str, Trained], path: Path) -> None:
    report.save(results, path)
    first, _ = next(iter(results.values()))
    header = ["", "Seconds", "Times the first's", "Peak MB", "Times the first's", "Model MB"]
    rows = [
        [
            name,
            f"{cost.seconds:.1f}",
            f"{cost.seconds / first.seconds:.3f}",
            f"{cost.megabytes:,.0f}",
            f"{cost.megabytes / first.megabytes:.2f}",
            f"{megabytes:.1f}",
        ]
        for name, (cost, megabytes) in results.items()
    ]
    report.table(f"Training on {corpus}", header, rows)
