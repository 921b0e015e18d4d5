"""Damage to a model folder is noticed, and trainings that share one lose nothing."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pan_profiler
from pan_profiler._util.arrays import load_arrays, save_arrays
from pan_profiler.model import manifest
from tests import invented
from tests.helpers import FIXTURES, contents, predictions, run


def test_trainings_that_finish_together_are_both_kept(corpus, tmp_path, monkeypatch):
    copy = manifest._copy_durably
    monkeypatch.setattr(manifest, "_copy_durably", lambda *paths: time.sleep(0.2) or copy(*paths))

    def train(lang):
        pan_profiler.train(corpus / "en", tmp_path / "m", method="random", lang=lang)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(train, ["de", "en", "fr"]))
    assert pan_profiler.load(tmp_path / "m").languages == ["de", "en", "fr"]
    assert not [name for name in contents(tmp_path / "m") if name.startswith(".")]


def test_zeroed_weights_are_named(model, corpus, tmp_path):
    folder = shutil.copytree(model, tmp_path / "m")
    (path,) = folder.glob("en/stack*")
    save_arrays({name: np.zeros_like(array) for name, array in load_arrays(path).items()}, path)
    stderr = run("predict", "-i", corpus, "-m", folder, "-o", tmp_path / "out", status=1).stderr
    assert f"{path} is damaged" in stderr


@pytest.mark.parametrize("fields", [["traits"], ["traits", "priors"]])
@pytest.mark.parametrize("method", ["new", "stack", "dan", "svm", "bow-forest"])
def test_a_trait_removed_from_the_manifest_is_noticed(model, tmp_path, method, fields):
    folder = shutil.copytree(model if method == "new" else FIXTURES / "model-v1", tmp_path / "m")
    content = json.loads((folder / "model.json").read_bytes())
    for entry in content["entries"]:
        for name in fields:
            del entry[name][0]
    (folder / "model.json").write_text(json.dumps(content))
    with pytest.raises(pan_profiler.ProfilerError, match=r"model\.json is damaged"):
        pan_profiler.load(folder, method=None if method == "new" else method).profile(["a text"])


@pytest.mark.parametrize("dtype", ["u4", "?", "u2", "i2", "u8", "f2"])
def test_arrays_of_any_type_are_read_back(tmp_path, dtype):
    save_arrays({"values": np.array([[1, 0]], dtype)}, tmp_path / "file")
    read = load_arrays(tmp_path / "file")["values"]
    assert (read.dtype, read.tolist()) == (np.dtype(dtype), [[1, 0]])


def test_a_trait_name_of_format_1_that_xml_forbids_is_mended(corpus, tmp_path):
    folder = shutil.copytree(FIXTURES / "model-v1", tmp_path / "m")
    content = (folder / "model.json").read_text().replace('"team"', '"nº_hijos"')
    (folder / "model.json").write_text(content, encoding="utf-8")
    run("predict", "-i", corpus, "-m", folder, "-o", tmp_path / "out")
    assert "no_hijos" in predictions(tmp_path / "out")["s1n000"]
    assert "no_hijos" in pan_profiler.load(folder).profile(["a text"]).labels


def test_train_and_info_tell_a_program_what_their_commands_print(corpus, tmp_path):
    invented.write(corpus / "en/s1n000.xml", "<author")
    model = pan_profiler.train(corpus, tmp_path / "m", method=["stack", "random"])
    assert "Added en random (gender, variety; 11 authors)" in str(model)
    assert ["s1n000.xml" in text for text in (*model.warnings, *model.failures)] == [True, True]
    described = pan_profiler.info(model)
    assert f"{described}\n" == run("info", tmp_path / "m").stdout
    assert described.to_frame()["trait"].tolist() == ["gender", "variety"] * 2
    assert [entry["method"] for entry in described.to_json()["entries"]] == ["random", "stack"]


def test_a_training_that_would_drop_a_trait_is_refused_before_it_starts(corpus, tmp_path):
    command = ("train", "-i", corpus, "-o", tmp_path / "m", "--trait")
    run(*command, "gender")
    before = contents(tmp_path / "m")
    for method in ("stack", "stack+lr"):
        refusal = run(*command, "variety", "--method", method, status=2).stderr
        assert "stack model of gender for en" in refusal
        assert "training stack" not in refusal
    assert contents(tmp_path / "m") == before

    run(*command, "variety", "--trait", "gender")
    run(*command, "variety", "--force")
    assert pan_profiler.load(tmp_path / "m").profile(["a text"]).labels.keys() == {"variety"}


def test_a_trait_that_another_training_adds_meanwhile_is_not_dropped(corpus, tmp_path, monkeypatch):
    def commit_second(*arguments):
        monkeypatch.undo()
        pan_profiler.train(corpus, tmp_path / "m", method="random", traits=["gender"])
        return manifest.commit(*arguments)

    monkeypatch.setattr(manifest, "commit", commit_second)
    with pytest.raises(pan_profiler.ProfilerError, match="model of gender"):
        pan_profiler.train(corpus, tmp_path / "m", method="random", traits=["variety"])


def test_another_programs_manifest_is_replaced_only_by_force(corpus, tmp_path):
    theirs = invented.write(tmp_path / "m/model.json", '{"modelTopology": {}}')
    command = ("train", "-i", corpus, "-o", tmp_path / "m", "--method", "random")
    assert "--force" in run(*command, status=2).stderr
    assert "modelTopology" in theirs.read_text()
    run(*command, "--force")
    assert pan_profiler.load(tmp_path / "m").languages == ["en"]


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_entry_scores_as_it_did_in_a_folder_that_is_trained_into(corpus, tmp_path, version):
    old = FIXTURES / f"model-v{version}"
    new = shutil.copytree(old, tmp_path / "m")
    pan_profiler.train(corpus / "en", new, method="random", lang="de")
    lang = pan_profiler.load(old).languages[0]
    before, after = (pan_profiler.load(m).profile(["@you #such a text"], lang) for m in (old, new))
    assert before == after


@pytest.mark.parametrize(("retweets", "is_recorded"), [(0, False), (3, True)])
def test_a_model_records_whether_it_learnt_from_retweets(tmp_path, retweets, is_recorded):
    authors = [
        (id_, labels, [f"RT @friend: {text}" for text in texts[:retweets]] + texts[retweets:])
        for id_, labels, texts in invented.people([("female", "male")], count=8)
    ]
    model = pan_profiler.train(invented.write_pan(tmp_path / "c", authors), tmp_path / "m")
    assert ("learnt from retweets" in str(pan_profiler.info(model))) == is_recorded
