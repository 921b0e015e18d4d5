"""What `shares` and `regress` cost beside `predict`, and whether pandas counts the same months."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import pan_profiler
from benchmarks import report
from benchmarks.measure import PROFILER, measure

_AUTHORS, _POSTS, _CHARACTERS, _GROUPS, _LABELS = 100_000, 3, 300, 100, 2_000

Arguments = tuple[object, ...]


def run(data: Path, work: Path, share: float) -> None:
    """Time the commands on the bloggers, and on many authors with little text."""
    with TemporaryDirectory(dir=work) as name:
        folder = Path(name)
        posts, labels = write_many_authors(data, folder, round(_AUTHORS * share))
        commands: list[Arguments] = [
            ("shares", "--by", "group", "--versus", 0),
            ("shares", "--truth", labels, "--per", "day", "--weight", "n_texts"),
            ("regress", "--truth", labels, "--formula", "age ~ gender + group"),
        ]
        _compare(posts, commands, folder)
        if share >= 1:
            _compare(data / "blogs/posts.csv", [("shares", "--by", "industry")], folder)


def write_many_authors(data: Path, folder: Path, authors: int) -> tuple[Path, Path]:
    """Made-up authors with the starts of a few posts of bloggers, and labels for a random few."""
    rng = np.random.default_rng(0)
    blogs = pd.read_csv(data / "blogs/posts.csv", usecols=["text", "gender", "age"]).dropna()
    firsts = rng.integers(len(blogs) - _POSTS, size=authors)
    rows = (firsts[:, None] + np.arange(_POSTS)).ravel()
    posts = {
        "author": np.arange(authors).repeat(_POSTS),
        "group": rng.integers(_GROUPS, size=len(rows)),
        "date": np.datetime64("2026-01-01") + rng.integers(_GROUPS, size=len(rows)),
        "text": blogs.text.str[:_CHARACTERS].to_numpy()[rows],
    }
    pd.DataFrame(posts).to_csv(folder / "posts.csv", index=False)
    labels = blogs.iloc[firsts[:_LABELS]][["gender", "age"]].reset_index(drop=True)
    labels.to_csv(folder / "labels.csv", index_label="author")
    return folder / "posts.csv", folder / "labels.csv"


def _compare(posts: Path, others: list[Arguments], folder: Path) -> None:
    commands: list[Arguments] = [("predict", "--scores", folder / "scores.csv", "--force")]
    commands += others
    costs = [measure(*PROFILER, *command, "-i", posts, "-m", "general") for command in commands]
    rows = [
        [
            " ".join(word.name if isinstance(word, Path) else str(word) for word in command),
            f"{cost.seconds:.1f}",
            f"{cost.seconds / costs[0].seconds:.2f}",
            f"{cost.megabytes:.0f}",
        ]
        for command, cost in zip(commands, costs, strict=True)
    ]
    title = f"{posts.stat().st_size / 1e6:.0f} MB of posts, with `general`"
    report.table(title, ["Command", "Seconds", "Ratio", "Peak MB"], rows)


def saved(data: Path, work: Path) -> None:
    """`shares` on the bloggers from a saved score table, beside scoring them again."""
    posts = data / "blogs/posts.csv"
    with TemporaryDirectory(dir=work) as name:
        scores, truth = Path(name) / "scores.csv", Path(name) / "truth.csv"
        labels = pd.read_csv(posts, usecols=["author", "gender", "age"]).drop_duplicates()
        labels.sample(200, random_state=0).to_csv(truth, index=False)
        measure(*PROFILER, "predict", "-i", posts, "-m", "general", "--scores", scores)
        ways: dict[str, Arguments] = {
            "`-i` and `-m`": ("-i", posts, "-m", "general"),
            "`-i` and `--predictions`": ("-i", posts, "--predictions", scores),
            "`--predictions` alone": ("--predictions", scores),
        }
        command = ("shares", "--truth", truth, "--trait", "gender", "--trait", "age", "--force")
        seconds, figures = {}, {}
        for way, options in ways.items():
            output = Path(name) / "estimates.csv"
            runs = [measure(*PROFILER, *command, *options, "-o", output) for _ in range(2)]
            seconds[way] = min(run.seconds for run in runs)
            figures[way] = pd.read_csv(output)[["estimate", "conf.low", "conf.high"]].to_numpy()
    live = next(iter(ways))
    rows = [
        [
            way,
            f"{own:.2f}",
            f"{own / seconds[live]:.3f}",
            f"{abs(figures[way] - figures[live]).max():.0e}",
        ]
        for way, own in seconds.items()
    ]
    report.table(
        "blogs, with 200 labels", ["Given", "Seconds", "Ratio", "Largest difference"], rows
    )


def months(data: Path) -> None:
    """Each month's bloggers, flagged ones included, by `shares` and by pandas."""
    path = data / "blogs/posts.csv"
    posts = pd.read_csv(path, dtype=str, keep_default_na=False)
    dates = pd.to_datetime(posts.date, format="%d %B %Y", errors="coerce")
    expected = posts.groupby(dates.dt.strftime("%Y-%m")).author.nunique().to_dict()
    result = pan_profiler.shares(path, per="month", traits=["gender"], lang="en")
    found = {row["group"]: row["authors"] + row["left_out"] for row in result}
    same = sum(found.get(month) == authors for month, authors in expected.items())
    rows = [
        ["pandas", len(expected), sum(expected.values()), dates.isna().sum(), ""],
        ["`shares`", len(found), sum(found.values()), result.undated, same],
    ]
    header = ["By", "Months", "Authors, summed over months", "Undated posts", "Months that agree"]
    report.table("blogs", header, rows)
