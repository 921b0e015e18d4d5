"""The time and memory of `train`, whole process, with reading and calibration."""

import csv
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from benchmarks import report
from benchmarks.measure import PEER_COMMAND, PROFILER, Cost, measure, size_of
from benchmarks.speed import PEER, peer_model
from pan_profiler.model.manifest import bundled_folder

Trained = tuple[Cost, float]
"""What training cost, and the model's megabytes."""
_Author = tuple[str, Sequence[str], Sequence[str]]
"""An id, labels and texts."""

_TWEETS_AN_AUTHOR = 10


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


def million(data: Path, work: Path, share: float = 1) -> None:
    """`stack` on the gender and variety of a million authors of ten tweets each."""
    authors = round(share * 1_000_000)
    results = {f"{authors:,} authors": _train(work, *_write_tweeters(data, work, authors))}
    _report("pan17/en, recombined", results, work / "training-million.json")


def _write_tweeters(data: Path, work: Path, authors: int) -> tuple[object, ...]:
    """Write the tweets and their truth, and return the arguments that read them.

    Each tweet joins the halves of two real ones, by people of the author's gender and variety. So
    nearly all tweets differ, as they do in a real corpus.
    """
    corpus = data / "pan17" / "en"
    tweets_by_labels: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
    for line in (corpus / "truth.txt").read_text().splitlines():
        author, gender, variety = line.split(":::")
        documents = ElementTree.parse(corpus / f"{author}.xml").iter("document")
        tweets_by_labels[gender, variety] += [(tweet.text or "").split() for tweet in documents]
    rng, groups = random.Random(0), list(tweets_by_labels.items())

    def invented() -> Iterator[_Author]:
        for number in range(authors):
            labels, tweets = rng.choice(groups)
            pairs = (rng.choices(tweets, k=2) for _ in range(_TWEETS_AN_AUTHOR))
            halves = (first[: len(first) // 2] + last[len(last) // 2 :] for first, last in pairs)
            yield f"user{number}", labels, [" ".join(words) for words in halves]

    return _write(work / "tweeters", ("gender", "variety"), invented())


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
    rng = random.Random(0)

    def copies() -> Iterator[_Author]:
        for copy in range(times):
            for (author, labels), texts in posts_by_author.items():
                drawn = rng.sample(posts_by_labels[labels], len(texts)) if copy else texts
                yield f"{copy}-{author}", labels, drawn

    return _write(work / "bloggers", ("gender", "age"), copies())


def _write(folder: Path, traits: Sequence[str], authors: Iterator[_Author]) -> tuple[object, ...]:
    folder.mkdir(exist_ok=True)
    posts_path, truth_path = folder / "posts.csv", folder / "truth.csv"
    with (
        posts_path.open("w", encoding="utf-8", newline="") as posts_file,
        truth_path.open("w", encoding="utf-8", newline="") as truth_file,
    ):
        posts, truth = csv.writer(posts_file), csv.writer(truth_file)
        posts.writerow(["user", "text"])
        truth.writerow(["user", *traits])
        for author, labels, texts in authors:
            posts.writerows([author, text] for text in texts)
            truth.writerow([author, *labels])
    return "-i", posts_path, "--truth", truth_path, "--query-column", "text", "--lang", "en"


def _train(work: Path, *arguments: object) -> Trained:
    with TemporaryDirectory(dir=work) as folder:
        return measure(*PROFILER, "train", *arguments, "-o", folder), size_of(Path(folder))


def _report(corpus: str, results: Mapping[str, Trained], path: Path) -> None:
    report.save(results, path)
    first, _ = next(iter(results.values()))
    ratio = "Times the first's"
    header = ["", "Seconds", ratio, "CPU seconds", ratio, "Peak MB", ratio, "Model MB"]
    rows = [
        [
            name,
            f"{cost.seconds:.1f}",
            f"{cost.seconds / first.seconds:.3f}",
            f"{cost.cpu_seconds:.1f}",
            f"{cost.cpu_seconds / first.cpu_seconds:.3f}",
            f"{cost.megabytes:,.0f}",
            f"{cost.megabytes / first.megabytes:.2f}",
            f"{megabytes:.1f}",
        ]
        for name, (cost, megabytes) in results.items()
    ]
    report.table(f"Training on {corpus}", header, rows)
