"""`shares`, with a model that errs, on invented posts."""

import subprocess
import sys

import pytest

from pan_profiler.predict import loop
from tests import invented, noisy
from tests.helpers import FIXTURES, run, run_json
from tests.noisy import authors, write_rows

POSTS = ["author", "text", "site"]


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weak")
    posts = write_rows(folder / "posts.csv", authors(1_500))
    run("train", "-i", posts, *noisy.TRAITS, "-o", folder / "model", "--jobs", 1)
    return "-m", folder / "model", "--jobs", 1


def find(rows, group, trait, label=None):
    (row,) = (r for r in rows if (r["group"], r["trait"], r["class"]) == (group, trait, label))
    return row


def test_estimates_are_right_where_counts_are_not(weak, tmp_path):
    young = authors(600, red=0.9, ages=(20, 30), seed=1, site="young")
    quiet = authors(900, red=0.15, ages=(45, 60), posts=1, seed=2, site="quiet")
    posts = write_rows(tmp_path / "posts.csv", young + quiet, POSTS)
    rows = run_json("shares", "-i", posts, *weak, "--by", "site")
    assert [*rows[0]] == ["group", "trait", "class", "share", "low", "high", "counted", "authors"]
    assert find(rows, "young", "team", "red")["counted"] < 0.8
    assert find(rows, "young", "age")["counted"] > 29
    for group, true_share, posts_of in [("young", 0.9, young), ("quiet", 0.15, quiet)]:
        red, blue = (find(rows, group, "team", label) for label in ("red", "blue"))
        assert red["share"] + blue["share"] == pytest.approx(1)
        for row, true in [(red, true_share), (find(rows, group, "age"), noisy.mean_age(posts_of))]:
            assert row["low"] < true < row["high"]
            assert abs(row["share"] - true) < abs(row["counted"] - true)


def test_the_count_is_predicts_and_flagged_authors_are_left_out(weak, tmp_path):
    rows = authors(40, seed=1, site="a") + authors(7, posts=1, seed=2, site="a")
    rows += authors(3, posts=1, seed=3, site="b\nc") + authors(1, seed=4, site="")
    posts = write_rows(tmp_path / "in/posts.csv", rows, POSTS)
    command = ("-i", posts, *weak, "--min-texts", 2)
    shares = run_json("shares", *command, "--by", "site", "--trait", "team")
    run("predict", *command, "--scores", tmp_path / "s.csv")
    lines = (tmp_path / "s.csv").read_text().splitlines()
    reds = sum(line.startswith("s1n") and ",red," in line for line in lines)
    assert [find(shares, "a", "team", "red")[key] for key in ("counted", "authors")] == [
        reds / 40,
        40,
    ]
    assert [find(shares, "b\nc", "team", "red")[key] for key in ("share", "authors")] == [None, 0]
    alone = find(shares, "", "team", "red")
    assert alone["high"] - alone["low"] > 0.8

    printed = run("shares", *command, "--by", "site")
    for phrase in (
        "10 flagged authors left out (few_texts: 10)",
        "like the training set's",
        "b\\nc",
    ):
        assert phrase in printed.stdout
    assert "under 30 authors: 2" in printed.stderr
    assert "like the training set's" in run("shares", *command, "--json").stderr
    assert "Every author is flagged" in run("shares", *command[:-1], 99, status=1).stderr


@pytest.mark.parametrize("apart", [False, True])
def test_labelled_authors_correct_for_another_genre(weak, tmp_path, apart):
    group = authors(500, red=0.3, ages=(20, 35), seed=1, habit=0.15, site="group")
    labelled = authors(400, red=0.6, ages=(20, 55), seed=2, habit=0.15, site="labelled")
    posts = write_rows(tmp_path / "posts.csv", group if apart else group + labelled, POSTS)
    columns = ["author", "team", "age", *["text"] * apart]
    command = ("shares", "-i", posts, *weak, "--by", "site")
    truth = ("--truth", write_rows(tmp_path / "labels.csv", labelled, columns))
    before, after = run_json(*command), run_json(*command, *truth)
    for key, true in [(("team", "red"), 0.3), (("age",), noisy.mean_age(group))]:
        assert find(before, "group", *key)["low"] > true
        assert find(after, "group", *key)["low"] < true < find(after, "group", *key)["high"]
    if not apart:
        assert find(after, "labelled", "team", "red")["share"] == pytest.approx(0.6)


def test_labels_that_cannot_recalibrate_are_never_passed_over(weak, tmp_path):
    rows = authors(40, seed=1, site="a")
    command = ("shares", "-i", write_rows(tmp_path / "posts.csv", rows, POSTS), *weak, "--truth")

    def labels(rows, *columns):
        return write_rows(tmp_path / "labels.csv", rows, ["author", *columns])

    assert "No author of" in run(*command, labels(authors(20, seed=9), "team"), status=1).stderr
    assert "'blue' has 0" in run(*command, labels(rows[:60], "team"), status=1).stderr
    renamed = [row | {"team": row["team"][0]} for row in rows]
    assert "Such labels: 2 ('b', 'r')" in run(*command, labels(renamed, "team"), status=1).stderr
    partly = run(*command, labels(rows, "team"))
    assert "age is not recalibrated" in partly.stderr
    assert "For age, this assumes" in partly.stdout
    assert "team is recalibrated on 40 labelled authors" in partly.stdout


def test_languages_are_estimated_apart_and_pooled(tmp_path):
    corpus = invented.write_pan17(tmp_path / "corpus", count=36, languages=("en", "pt"))
    run("train", "-i", corpus, "-o", tmp_path / "model", "--jobs", 1)
    command = ("shares", "-i", corpus, "-m", tmp_path / "model", "--jobs", 1)
    together, apart = run_json(*command), run_json(*command, "--by", "lang")
    assert find(together, "all", "variety", "brazil")["share"] == pytest.approx(1 / 4, abs=0.01)
    assert find(together, "all", "variety", "canada")["share"] == pytest.approx(1 / 6, abs=0.01)
    assert find(together, "all", "gender", "male")["authors"] == 72
    assert find(apart, "pt", "variety", "brazil")["share"] == pytest.approx(1 / 2, abs=0.01)
    assert ("pt", "canada") not in {(row["group"], row["class"]) for row in apart}


def test_a_model_of_format_1_is_warned_of(corpus):
    result = run("shares", "-i", corpus, "-m", FIXTURES / "model-v1", "--jobs", 1)
    assert "no calibration by length" in result.stderr


def test_wrong_requests(weak, tmp_path):
    rows = [{"author": n, "text": "crimson", "site": n} for n in range(5_001)]
    command = ("shares", "-i", write_rows(tmp_path / "posts.csv", rows), *weak)
    assert "more than 5,000 groups" in run(*command, "--by", "site", status=2).stderr
    assert "It has team, age" in run(*command, "--trait", "height", status=2).stderr


def test_shares_and_evaluate_load_no_torch(weak, tmp_path):
    posts = write_rows(tmp_path / "posts.csv", authors(30, seed=1))
    run("predict", "-i", posts, *weak, "--scores", tmp_path / "s.csv")
    commands = [
        ["shares", "-i", posts, *weak, "--truth", posts, "--report", tmp_path / "s.html"],
        ["evaluate", "-i", tmp_path / "s.csv", "-t", posts, "--report", tmp_path / "e.html"],
    ]
    script = "import sys; sys.modules['torch'] = None; from pan_profiler.cli import main\n"
    script += "".join(f"main({[*map(str, c)]}, standalone_mode=False)\n" for c in commands)
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert {path.name for path in tmp_path.glob("*.html")} == {"s.html", "e.html"}


def test_processes_change_nothing_and_texts_can_be_the_groups(weak, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "BATCH_AUTHORS", 20)
    rows = authors(60, seed=1) + authors(40, posts=2, seed=2)
    posts = write_rows(tmp_path / "posts.csv", rows)
    command = ("shares", "-i", posts, *weak[:2], "--by", "n_texts", "--trait", "team")
    alone = run_json(*command, "--jobs", 1)
    assert {row["group"]: row["authors"] for row in alone} == {"2": 40, "6": 60}
    assert run_json(*command, "--jobs", 2) == alone
