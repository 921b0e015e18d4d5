"""`markers`, on invented posts."""

import random

import numpy as np
import pytest
from scipy import stats

from pan_profiler.evaluation.corrections import benjamini_hochberg
from pan_profiler.groups import markers as markers_module
from pan_profiler.groups.markers import fisher_tail
from tests import invented, noisy
from tests.helpers import run, run_json
from tests.noisy import write_rows

NOISE = [invented.marker("noise", number) for number in range(600)]


def words(result):
    return {one["class"]: [m["word"] for m in one["markers"]] for one in result["classes"]}


def noise(rng, team, count, length):
    return [
        {"author": f"{team}{n}", "team": team, "text": " ".join(rng.choices(NOISE, k=length))}
        for n in range(count)
    ]


def test_a_prolific_author_or_a_talkative_class_makes_no_marker(tmp_path):
    rng = random.Random(0)
    rows = noise(rng, "red", 40, 50) + noise(rng, "blue", 150, 50) + noise(rng, "green", 8, 50)
    rows += [row | {"author": f"long-{row['author']}"} for row in noise(rng, "red", 120, 400)]
    rows += [row | {"author": f"long-{row['author']}"} for row in noise(rng, "blue", 20, 400)]
    for row in rows[40:100]:
        row["text"] += " azure"
    rows += [rows[0] | {"text": f"spam {number}"} for number in range(300)]
    result = run_json("markers", "-i", write_rows(tmp_path / "p.csv", rows), "--trait", "team")
    assert result["classes_from"] == "labels"
    assert words(result) == {"blue": ["azure"], "green": [], "red": []}
    (azure,) = result["classes"][0]["markers"]
    assert (azure["authors"], azure["share"], azure["share_of_others"]) == (60, 60 / 170, 0)
    assert azure["q"] > 100 * azure["p"]


def test_a_number_is_cut_in_halves(tmp_path):
    posts = write_rows(tmp_path / "p.csv", noisy.authors(300, posts=1))
    result = words(run_json("markers", "-i", posts, "--trait", "age:number"))
    assert [name.split()[0] for name in result] == ["up", "above"]
    assert list(result.values()) == [["homework"], ["pension"]]


def test_a_model_gives_the_classes_if_it_is_named_or_there_are_no_labels(model, tmp_path):
    corpus = invented.write_pan17(tmp_path / "corpus", count=36, seed=1)
    command = ("markers", "-i", corpus, "--trait", "gender", "--jobs", 1)
    labelled, predicted = run_json(*command), run_json(*command, "-m", model)
    assert set(words(labelled)["male"]) == {invented.marker("male", n) for n in range(3)}
    assert predicted == labelled | {"classes_from": "predictions"}
    write_rows(
        tmp_path / "posts/p.csv", [{"author": n, "text": "we saw it today"} for n in range(6)]
    )
    printed = run("markers", "-i", tmp_path / "posts/p.csv", "--lang", "en", "--jobs", 1).stdout
    assert "a model's predictions" in printed
    assert "no word marks it beyond chance" in printed


def test_counts_stay_exact_when_rare_words_are_dropped(tmp_path, monkeypatch):
    corpus = invented.write_pan17(tmp_path / "corpus", count=36)
    for number, path in enumerate(sorted(corpus.glob("en/*.xml"))):
        rare = " ".join(f"w{number}x{n}" for n in range(30))
        path.write_text(path.read_text().replace("]]>", f" {rare}]]>", 1))
    whole = run_json("markers", "-i", corpus)
    monkeypatch.setattr(markers_module, "_MOST_CANDIDATES", 200)
    assert run_json("markers", "-i", corpus) == whole


def test_the_tests_agree_with_scipys():
    hits, users, members = np.array([[3, 5, 8], [90, 120, 300], [400, 900, 400], [5, 5, 5]]).T
    expected = stats.hypergeom.sf(hits - 1, 1_000, members, users)
    assert fisher_tail(hits, users, members, 1_000) == pytest.approx(expected, rel=1e-8, abs=0)
    p = np.random.default_rng(0).random(50) ** 3
    assert benjamini_hochberg(p) == pytest.approx(stats.false_discovery_control(p))
