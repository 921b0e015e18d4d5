"""`markers`, on invented posts."""

import random

import pandas as pd
from scipy import stats

import pan_profiler
from pan_profiler.evaluation import markers as markers_module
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
        tmp_path / "posts/p.csv", [{"author": n, "text": f"we saw it at {n}"} for n in range(6)]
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


def test_a_frame_gives_a_frame_whose_p_is_at_least_fishers():
    rows = noise(random.Random(0), "red", 20, 50) + noise(random.Random(1), "blue", 30, 50)
    for row in rows[:15]:
        row["text"] += " crimson"
    posts = pd.DataFrame(rows)
    result = pan_profiler.markers(posts[["author", "text"]], truth=posts[["author", "team"]])
    (marker,) = result.to_frame().to_dict("records")
    assert (marker["class"], marker["word"], marker["authors"]) == ("red", "crimson", 15)
    fisher = stats.fisher_exact([[15, 5], [0, 30]], alternative="greater").pvalue
    assert fisher <= marker["p"] < 1e-6
    assert "crimson" in result._repr_html_()


def test_words_that_too_few_use_give_an_empty_frame():
    posts = pd.DataFrame({"author": range(4), "team": list("abab"), "text": list("wxyz")})
    frame = pan_profiler.markers(posts, traits="team").to_frame()
    assert frame.empty
    assert "word" in frame
