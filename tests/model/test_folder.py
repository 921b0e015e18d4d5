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
from tests.helpers import FIXTURES, contents, run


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
