"""The bloggers in the layout of celebrity-2019: memory, and what deciding for the measure gains."""

import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from benchmarks import report
from benchmarks.measure import PROFILER, measure, size_of
from pan_profiler.model import manifest

Blogger = dict[str, Any]

_YEAR_OF_THE_CRAWL = 2004
_OCCUPATIONS = 8
_TEST_EVERY = 5
_SMALL_EVERY = 4
"""The smaller training set shows how memory grows with the input."""


def run(data: Path, work: Path) -> None:
    """Train on four fifths of the bloggers, and score the rest."""
    bloggers = _bloggers(data / "blogs" / "posts.csv")
    training = [author for number, author in enumerate(bloggers) if number % _TEST_EVERY]
    with TemporaryDirectory(dir=work) as name:
        folder = Path(name)
        small = _write(training[::_SMALL_EVERY], folder / "small")
        large = _write(training, folder / "large")
        test = _write(bloggers[::_TEST_EVERY], folder / "test")
        model, costs = folder / "model", []

        def cost(command: str, corpus: Path, *options: object) -> None:
            spent = measure(*PROFILER, command, "-i", corpus, "--jobs", 1, *options)
            count = len((corpus / "labels.ndjson").read_bytes().splitlines())
            figures = size_of(corpus), spent.seconds, spent.megabytes
            costs.append([f"`{command}`", f"{count:,}", *(f"{value:.0f}" for value in figures)])

        cost("train", small, "-o", folder / "small-model")
        cost("train", large, "-o", model)
        cost("predict", test, "-m", model, "-o", folder / "decided")
        cost("predict", large, "-m", model, "-o", folder / "unscored")
        report.table("Cost", ["Command", "Authors", "Input MB", "Seconds", "Peak MB"], costs)

        plain = _without_decisions(model, folder / "plain-model")
        measure(*PROFILER, "predict", "-i", test, "-m", plain, "-o", folder / "plain", "--jobs", 1)
        runs = [str(folder / "plain"), str(folder / "decided")]
        command = [*PROFILER, "compare", "--json", "-t", str(test), *runs]
        differences = json.loads(subprocess.check_output(command))["pairs"][0]["differences"]["en"]
    interval = "{:+.3f} to {:+.3f}"
    report.table(
        "Deciding for the measure, on unseen authors",
        ["Measure", "Most probable", "Decided", "95% interval of the gain"],
        [
            [f"`{key}`", f"{gap['a']:.3f}", f"{gap['b']:.3f}", interval.format(*gap["interval"])]
            for key, gap in differences.items()
            if key.startswith(("c_rank", "f1_"))
        ],
    )


def _bloggers(posts: Path) -> list[Blogger]:
    """In the order of their ids, which are hashes. Only the commonest industries are labels."""
    query = """
        SELECT any_value(gender), any_value(age)::INTEGER, any_value(industry), list(text)
        FROM read_csv(?, all_varchar = true) GROUP BY author ORDER BY author
    """
    with duckdb.connect(config={"threads": 1}) as database:  # one thread keeps the posts' order
        database.execute("SET enable_progress_bar = false")
        rows = database.execute(query, [str(posts)]).fetchall()
    industries = Counter(industry for _, _, industry, _ in rows if industry)
    commonest = dict(industries.most_common(_OCCUPATIONS))
    return [
        {"id": number, "text": texts, "gender": gender, "birthyear": _YEAR_OF_THE_CRAWL - age}
        | ({"occupation": industry} if industry in commonest else {})
        for number, (gender, age, industry, texts) in enumerate(rows)
    ]


def _write(bloggers: Sequence[Blogger], folder: Path) -> Path:
    folder.mkdir()
    for name, fields in (
        ("feeds.ndjson", ("id", "text")),
        ("labels.ndjson", ("id", "occupation", "gender", "birthyear")),
    ):
        with (folder / name).open("w", encoding="utf-8") as file:
            for author in bloggers:
                print(json.dumps({key: author[key] for key in fields if key in author}), file=file)
    return folder


def _without_decisions(model: Path, copy: Path) -> Path:
    """The same weights and calibration, giving the most probable class and the nearest year."""
    entries = [replace(entry, decisions={}) for entry in manifest.read_manifest(model)]
    manifest.commit(copy, shutil.copytree(model, copy.with_name("staging")), entries)
    return copy
