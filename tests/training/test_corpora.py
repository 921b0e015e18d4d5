"""Training on several corpora at once."""

import json
import random

import pytest

import pan_profiler
from tests import invented
from tests.helpers import run


def write_posts(path, people, columns):
    """`people` holds each author's labels. Their texts are marked for those labels."""
    rng = random.Random(path.name)
    rows = [
        ",".join([f"{path.stem}{number}", text, *labels])
        for number, labels in enumerate(people)
        for text in invented.texts_for(labels, rng, count=6)
    ]
    return invented.write(path, "\n".join([f"user,text,{columns}", *rows]) + "\n")


def entry_of(folder):
    return json.loads((folder / "model.json").read_bytes())["entries"][0]


def test_years_and_groups_teach_one_age_and_a_trait_may_be_missing(tmp_path):
    years = write_posts(
        tmp_path / "blogs/posts.csv", [("male", "15"), ("female", "25")] * 12, "gender,age"
    )
    groups = invented.people([("female", "male"), ("35-49", "18-24")], count=24)
    pan14 = invented.write_pan(tmp_path / "reviews", groups)
    pan17 = invented.write_pan17(tmp_path / "tweets", seed=1)
    traits = ("--trait", "gender", "--trait", "variety", "--trait", "age:number")
    run(
        "train",
        "-i",
        years,
        "-i",
        pan14,
        "-i",
        pan17,
        *traits,
        "--lang",
        "en",
        "-o",
        tmp_path / "m",
    )

    assert entry_of(tmp_path / "m")["corpora"] == [
        {"name": "blogs/posts.csv", "authors": 24, "traits": ["gender", "age"]},
        {"name": "reviews", "authors": 24, "traits": ["gender", "age"]},
        {"name": "tweets", "authors": 24, "traits": ["gender", "variety"]},
    ]
    assert "trained on blogs/posts.csv (24 authors" in run("info", tmp_path / "m").stdout
    model, rng = pan_profiler.load(tmp_path / "m"), random.Random(5)
    older = model.profile(invented.texts_for(["male", "35-49", "ireland"], rng)).labels
    assert (older["gender"], older["variety"]) == ("male", "ireland")
    assert older["age"] > 32
    assert model.profile(invented.texts_for(["male", "15"], rng)).labels["age"] < 20


def test_a_large_corpus_does_not_drown_a_small_one(tmp_path):
    large = write_posts(tmp_path / "large.csv", [("a",), ("b",)] * 200, "kind")
    small = write_posts(tmp_path / "small.csv", [("c",), ("d",)] * 8, "kind")
    model = pan_profiler.train([large, small], tmp_path / "m", traits=["kind"])
    shares = model.profile([]).probabilities["kind"]
    assert shares["c"] + shares["d"] == pytest.approx(4 / (4 + 20), abs=0.01)


def test_one_truth_serves_the_corpora_that_have_none(corpus, tmp_path):
    other = invented.write_pan17(tmp_path / "other", seed=2) / "en"
    truth = (other / "truth.txt").rename(tmp_path / "labels.txt")
    run("train", "-i", corpus, "-i", other, "--truth", truth, "-o", tmp_path / "m")
    assert [c["authors"] for c in entry_of(tmp_path / "m")["corpora"]] == [12, 24]


def test_what_would_be_dropped_or_counted_twice_is_named(corpus, tmp_path):
    def stderr(*arguments, status=2):
        return run("train", "-i", corpus, *arguments, "-o", tmp_path / "m", status=status).stderr

    other = invented.write_pan17(tmp_path / "other", seed=1)
    assert "each corpus once" in stderr("-i", corpus)
    assert "would be ignored" in stderr("-i", other, "--truth", other / "en/truth.txt")
    assert "Give --lang" in stderr("-i", invented.write_log(tmp_path / "log"))
    assert "and 9 more. Each is trained on" in stderr("-i", other, status=0)


def test_a_corpus_whose_numbers_vary_widely_counts_for_less(tmp_path):
    narrow = write_posts(tmp_path / "narrow.csv", [("10.5",), ("30.5",)] * 12, "score")
    wide = write_posts(tmp_path / "wide.csv", [("10.5",), ("50.5",)] * 12, "score")
    model = pan_profiler.train([narrow, wide], tmp_path / "m", traits=["score"])
    assert model.profile([]).labels["score"] == pytest.approx((4 * 20.5 + 30.5) / 5, abs=0.2)
