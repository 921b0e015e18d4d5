"""`A+B`, wherever a method is named."""

import json
import shutil

import pytest

import pan_profiler
from tests import invented
from tests.helpers import FIXTURES, run, run_json, table


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return invented.write_log(tmp_path_factory.mktemp("log"), count=48)


@pytest.fixture(scope="module")
def blended(log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("blended")
    run("train", "-i", log, "-o", folder, "--method", "LR+stack")
    return folder


def test_a_blend_is_saved_beside_its_methods_and_shares_their_files(blended, log, tmp_path):
    entries = {e["method"]: e for e in json.loads((blended / "model.json").read_bytes())["entries"]}
    assert list(entries) == ["lr", "stack", "stack+lr"]
    members = entries["stack+lr"]["members"]
    assert [m["weights"] for m in members] == [entries[m]["weights"] for m in ("stack", "lr")]

    unseen = invented.write_log(tmp_path / "unseen", count=24, seed=1)
    command = ("predict", "-i", unseen, "-m", blended, "--scores")
    assert "with stack\n" in run(*command, tmp_path / "a.csv").stdout
    result = run(*command, tmp_path / "b.csv", "--method", "stack+lr")
    assert "with stack+lr\n" in result.stdout
    assert "equally" not in result.stderr
    assert table(tmp_path / "a.csv") != table(tmp_path / "b.csv")
    scored = run_json("evaluate", "-i", tmp_path / "b.csv", "-t", unseen)
    assert scored["languages"]["und"]["measures"]["joint"] > 0.9


def test_retraining_a_method_leaves_the_blend_as_it_was(blended, log, tmp_path):
    folder, texts = shutil.copytree(blended, tmp_path / "m"), ["we saw the match"]
    run("train", "-i", log, "-o", folder, "--set", "ridge=9")
    before, after = (pan_profiler.load(m, method="stack+lr") for m in (blended, folder))
    assert before.profile(texts) == after.profile(texts)


def test_methods_that_were_trained_apart_count_equally_and_say_so(caplog):
    def chance(method):
        model = pan_profiler.load(FIXTURES / "model-v1", method=method)
        return model.profile([invented.marker("male", 0)]).probabilities["gender"]["male"]

    assert chance("stack+svm") == pytest.approx((chance("stack") + chance("svm")) / 2)
    assert "no fitted weights for stack+svm" in caplog.text


def test_a_blend_that_cannot_be_made_names_the_remedy(blended, log, tmp_path):
    folder = shutil.copytree(blended, tmp_path / "m")
    command = ("predict", "-i", log, "-m", folder, "--scores", tmp_path / "s.csv", "--method")
    assert "--method stack+svm`" in run(*command, "stack+svm", status=1).stderr
    run("train", "-i", log, "-o", folder, "--method", "svm", "--trait", "gender")
    assert "different traits" in run(*command, "stack+svm", status=1).stderr
    assert "no method 'svn'" in run(*command, "stack+svn", status=2).stderr


def test_crossval_fits_a_blend_inside_each_fold(log):
    methods = ("--method", "random", "--method", "stack+random", "--method", "stack+lr")
    results = run_json("crossval", "-i", log, *methods, "--folds", 2, "--jobs", 1)["results"]
    joint = {result["system"]: result["measures"]["joint"]["mean"] for result in results}
    assert joint["random"] < 0.5
    assert joint["stack+lr"] > 0.9


def test_a_blend_is_explained_by_the_methods_that_can(blended, log, tmp_path):
    page = tmp_path / "page.html"
    run("explain", "-i", log, "-m", blended, "--method", "stack+lr", "-o", page)
    assert "stack+lr" in page.read_text()
    assert invented.marker("male", 0) in page.read_text()
