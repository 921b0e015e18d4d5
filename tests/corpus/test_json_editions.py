"""The editions in JSON Lines and stance, on invented corpora, with no option but the paths."""

import ast
import errno
import json
import re
import shutil
import tracemalloc
from dataclasses import dataclass

import pytest

from benchmarks.local_cluster import local_cluster
from pan_profiler.corpus import limits
from pan_profiler.pan.editions import JSON_LINES_ROWS, KEYS
from pan_profiler.predict import loop
from pan_profiler.predict.journal import Receipt
from tests.helpers import ROOT, contents, predictions, run, run_json, table, texts_of
from tests.invented import people, write, write_pan

ID = "twitter user id"
GENDERS, OCCUPATIONS, YEARS = ("female", "male"), ("sports", "politics"), ("1960", "1995")


def write_lines(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@dataclass
class Celebrity:
    key: str
    classes: dict
    run = "labels.ndjson"

    def write(self, folder, seed=0):
        authors = list(enumerate(people(self.classes.values(), 32, seed), 1000 * seed))
        feeds = [{"id": id_, "text": texts} for id_, (_, _, texts) in authors]
        if self.key == "celebrity-2019":
            write_lines(folder / "feeds.ndjson", feeds)
        else:
            followers = [{"text": [f["text"][:5], f["text"][5:]], "id": f["id"]} for f in feeds]
            write_lines(folder / "follower-feeds.ndjson", followers)
            write_lines(folder / "celebrity-feeds.ndjson", [f | {"text": ["x"]} for f in feeds])
        truth = [{"id": i, **dict(zip(self.classes, a[1], strict=True))} for i, a in authors]
        write_lines(folder / "labels.ndjson", truth)
        return folder


@dataclass
class Influencers:
    run: str
    classes: tuple
    key = 2023

    def write(self, folder, seed=0):
        authors, name = people([self.classes], 16, seed), "test" if seed else "train"
        feeds = [{ID: i, "texts": [{"text": t} for t in texts]} for i, _, texts in authors]
        write_lines(folder / f"{name}_text.json", [feed | {"tweet ids": []} for feed in feeds])
        write_lines(folder / f"{name}_truth.json", [{ID: i, "class": c} for i, (c,), _ in authors])
        return folder


TRAITS = {"occupation": OCCUPATIONS, "gender": GENDERS, "birthyear": YEARS}
TASKS = [
    Celebrity("celebrity-2019", {"fame": ("rising", "star"), **TRAITS}),
    Celebrity("celebrity-2020", TRAITS),
    Influencers("subtask1.json", ("no influencer", "nano", "mega")),
    Influencers("subtask2.json", ("price update", "other")),
    Influencers("subtask3.json", ("advertising", "announcement")),
]


@pytest.fixture(scope="module")
def celebrity_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("celebrity")
    run("train", "-i", TASKS[0].write(folder / "train"), "-o", folder / "model")
    return folder / "model"


@pytest.mark.parametrize("task", TASKS, ids=lambda task: f"{task.key}-{task.run}")
def test_train_predict_evaluate_crossval_and_compare(tmp_path, task):
    model, output, scores = tmp_path / "model", tmp_path / "out", tmp_path / "scores.jsonl"
    run("train", "-i", task.write(tmp_path / "train"), "-o", model)
    test = task.write(tmp_path / "test", seed=1)
    assert run("predict", "-i", test, "-m", model, "-o", output, "--scores", scores).stderr == ""
    assert list(contents(output)) == [task.run]
    first = read_lines(output / task.run)[0]
    if task.key == 2023:
        assert list(first) == [ID, "class", "probability"]
    else:
        assert list(first) == ["id", *task.classes]
        assert (first["id"], type(first["birthyear"])) == (1000, int)

    best = 100 if task.key == 2023 else 1
    result = run_json("evaluate", "-i", output, "-t", test)
    assert (result["edition"], result["warnings"]) == (task.key, [])
    assert result["ranking"] > 0.8 * best
    (pair,) = run_json("compare", "-t", test, output, scores)["pairs"]
    assert pair["differences"]["all"]["ranking"]["difference"] == 0
    (folds,) = run_json("crossval", "-i", tmp_path / "train", "--folds", 2, "--jobs", 1)["results"]
    assert result["official"][0][0] in folds["measures"]

    for _ in ("with the truth", "without it"):
        checked = run_json("validate", "-i", test, "--predictions", output)
        assert (checked["edition"], checked["accepted"]) == (task.key, True)
        for truth in (*test.glob("labels.*"), *test.glob("*_truth.json")):
            truth.unlink()


def test_stance(tmp_path):
    classes = [("INFAVOR", "AGAINST", "AGAINST")]
    run("train", "-i", write_pan(tmp_path / "train", people(classes)), "-o", tmp_path / "m")
    test = write_pan(tmp_path / "test", people(classes, seed=1))
    assert run("predict", "-i", test, "-m", tmp_path / "m", "-o", tmp_path / "out").stderr == ""
    assert predictions(tmp_path / "out/en")["s1n000"]["type"] == "INFAVOR"
    result = run_json("evaluate", "-i", tmp_path / "out", "-t", test, "--edition", 2022)
    assert (result["ranking"], result["ranking_rule"]) == (1, "mean of macro_f1 over en")


def test_a_zip_with_a_training_and_a_test_set_trains_on_one_and_predicts_the_other(tmp_path):
    TASKS[2].write(TASKS[2].write(tmp_path / "both/subtask1"), seed=1)
    archive = shutil.make_archive(tmp_path / "download", "zip", tmp_path / "both")
    assert "also holds test_text.json" in run("train", "-i", archive, "-o", tmp_path / "m").stderr
    run("predict", "-i", archive, "-m", tmp_path / "m", "-o", tmp_path / "out")
    assert read_lines(tmp_path / "out/subtask1.json")[0][ID] == "s1n000"
    assert run_json("evaluate", "-i", tmp_path / "out", "-t", archive)["ranking"] == 100


def test_feeds_as_people_have_them(tmp_path):
    lines = [
        '\ufeff{"id": 1, "text": ["caf\\u00e9 \\ud83d", "", null, "two\\nlines"]}',
        "",
        '{"text": ["a \\"id\\": 9, \u2028 b"], "id": "2"}',
        '{"id": 3, "text": ["old"]}',
        '{"id": 3, "text": []}',
    ]
    write(tmp_path / "FEEDS.ndjson", "\r\n".join(lines))
    expected = {"1": ["café", "two\nlines"], "2": ['a "id": 9, \u2028 b'], "3": []}
    assert texts_of(tmp_path) == expected
    renamed = (tmp_path / "FEEDS.ndjson").rename(tmp_path / "part.jsonl")
    assert texts_of(renamed, edition="celebrity-2019") == expected
    assert texts_of(tmp_path, edition="celebrity-2020") == expected


def test_a_cut_leaves_some_of_each_follower(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "AUTHOR_TEXTS", 4)
    followers = [["a1", "a2"], ["b1", "b2", "b3", "b4", "b5"], []]
    write_lines(tmp_path / "follower-feeds.ndjson", [{"id": 1, "text": followers}])
    assert texts_of(tmp_path) == {"1": ["a1", "b4", "a2", "b5"]}


def test_a_damaged_line_fails_only_its_author(celebrity_model, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    lines = [
        '{"id": 1, "text": ["fine"]}',
        '{"id": 2, "text": ["cut sho',
        json.dumps({"text": ["long"] * 1000, "id": 3}),
        '{"id": 4, "text": [7]}',
        '{"text": ["nameless"]}',
        '{"id": 6, "text": ["fine"]}',
    ]
    feeds = write(tmp_path / "feeds.ndjson", "\n".join(lines))
    result = run("predict", "-i", feeds, "-m", celebrity_model, "-o", tmp_path / "out", status=3)
    for reason in ("2, is not JSON", "3, has 0 MiB, past", "4, has something", "5, has no 'id'"):
        assert f"line {reason}" in result.stderr
    assert [line["id"] for line in read_lines(tmp_path / "out/labels.ndjson")] == [1, 6]


def test_a_feed_is_never_in_memory_as_a_whole(tmp_path):
    tweets = ["word " * 20] * 500
    feeds = write_lines(tmp_path / "feeds.ndjson", ({"id": i, "text": tweets} for i in range(400)))
    run("validate", "-i", write_lines(tmp_path / "a/feeds.ndjson", [{"id": 1, "text": ["a"]}]))
    tracemalloc.start()
    try:
        assert run_json("validate", "-i", feeds)["languages"]["en"]["authors"] == 400
        assert tracemalloc.get_traced_memory()[1] < feeds.stat().st_size / 5
    finally:
        tracemalloc.stop()


def test_a_run_never_replaces_the_truth_of_the_same_name(celebrity_model, tmp_path):
    test = TASKS[0].write(tmp_path / "test")
    other = TASKS[1].write(tmp_path / "other")
    before = contents(tmp_path)
    for output in (test, other):
        command = ("predict", "-i", test / "feeds.ndjson", "-m", celebrity_model, "-o", output)
        assert "Give -o another folder" in run(*command, status=2).stderr
    assert contents(tmp_path) == before


def test_a_model_of_another_task(model, celebrity_model, corpus, tmp_path):
    feeds, output = TASKS[1].write(tmp_path / "feeds"), tmp_path / "out"
    assert (
        "also asks for birthyear" in run("predict", "-i", feeds, "-m", model, "-o", output).stderr
    )
    assert list(read_lines(output / "labels.ndjson")[0]) == ["id", "gender"]
    influencers = TASKS[2].write(tmp_path / "influencers")
    command = ("predict", "-i", influencers, "-m", model, "-o", tmp_path / "x")
    assert "PAN 2023 asks for class" in run(*command, status=2).stderr
    run("predict", "-i", corpus, "-m", celebrity_model, "-o", tmp_path / "xml")
    assert predictions(tmp_path / "xml")["s1n000"].keys() > TRAITS.keys()


def test_resuming_workers_and_a_cluster_write_the_same_file(celebrity_model, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "BATCH_AUTHORS", 4)
    test = TASKS[0].write(tmp_path / "test", seed=1)

    def predict(name, *options, status=0):
        output = tmp_path / name
        command = ("predict", "-i", test, "-m", celebrity_model, "-o", output)
        run(*command, "--scores", output / "s.csv", *options, status=status)
        return contents(output)

    unbroken = predict("unbroken", "--jobs", 1)
    assert len(table(tmp_path / "unbroken/s.csv")) == unbroken["labels.ndjson"].count(b"\n") == 32
    assert predict("workers", "--jobs", 2) == unbroken
    with local_cluster(workers=1) as (address, _):
        assert predict("cluster", "--scheduler", address) == unbroken

    write_receipt = Receipt.write

    def fill_the_disk(receipt, *arguments):
        if receipt.path.stem == "3":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_receipt(receipt, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Receipt, "write", fill_the_disk)
        assert "labels.ndjson" not in predict("resumed", "--jobs", 1, status=1)
    assert predict("resumed", "--jobs", 1, "--resume") == unbroken


def test_running_training_and_the_methods_name_no_edition_and_none_of_its_files():
    names = {"celebrity", "birthyear", "ndjson", "truth.txt"}
    for edition, layout in JSON_LINES_ROWS:
        names |= {*layout.files, *layout.files.values(), layout.run, *edition.keys}
    package = ROOT / "pan_profiler"
    files = [p for name in ("runs", "training", "methods") for p in (package / name).rglob("*.py")]
    for path in (*files, package / "model/decision.py"):
        source = path.read_text(encoding="utf-8")
        assert not [name for name in names if name in source], path
        # A docstring may date a paper, so years are looked for in the code's own values.
        nodes = list(ast.walk(ast.parse(source)))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        values = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
        assert set(map(str, KEYS)).isdisjoint(re.findall(r"[\d.]+", str(values))), path
