"""What holds for every registered method."""

import numpy as np
import pytest

import pan_profiler
from pan_profiler._util.settings import flatten
from pan_profiler.methods import EXPLAINING_METHODS, METHODS, method_class
from pan_profiler.methods.base import Method
from tests import invented
from tests.helpers import contents, run, run_json
from tests.tiny_encoder import write_tiny_encoder

ODD_AUTHORS = [
    ["http://a.example/b"],
    ["qqqq zzzz"],
    ["the"],
    ["\u200b"],
    ["9" * 50_000],
    ["a " * 30_000],
]


def train(method, log, folder, cache):
    defaults = flatten(method_class(method).presets["default"])
    settings = {k: v for k, v in invented.SMALL.items() if defaults.get(k)}
    if defaults.get("fine_tune"):  # so little text gives poor vectors, which must move far
        settings["training.learning_rate"] = 0.03
    if "training.min_steps" in defaults:  # calibration fits each network five times
        settings |= {"training.min_steps": 80, "training.epochs": 1}
    if "encoder" in defaults:
        settings["encoder"] = write_tiny_encoder(cache / "encoder")
    options = ["--method", method, "--jobs", 1, "--cache", cache, *invented.flags(settings)]
    run("train", "-i", log, "-o", folder, *options)
    return folder


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return invented.write_log(tmp_path_factory.mktemp("log"), count=48)


@pytest.fixture(scope="module", params=METHODS)
def trained(request, log, tmp_path_factory, cache):
    return request.param, train(request.param, log, tmp_path_factory.mktemp("model"), cache)


def numbers(prediction):
    return [
        prediction.labels["mood"],
        *(p for by_class in prediction.probabilities.values() for p in by_class.values()),
    ]


def test_learns_classes_and_numbers_despite_a_missing_label(trained, tmp_path):
    method, folder = trained
    unseen = invented.write_log(tmp_path / "unseen", count=36, seed=1)
    run("predict", "-i", unseen, "-m", folder, "-o", tmp_path / "out")
    measures = run_json("evaluate", "-i", tmp_path / "out", "-t", unseen)["languages"]["und"][
        "measures"
    ]
    if method == "random":
        assert measures["joint"] < 0.5
    else:
        assert measures["joint"] > 0.8
        assert measures["mood"] < 0.6  # the mean would give 1


def test_scores_are_the_same_alone_and_in_a_batch(trained, tmp_path):
    authors = invented.people([("female", "male")], count=6, seed=2)
    authors = [(id_, labels, texts[: 1 + 2 * i]) for i, (id_, labels, texts) in enumerate(authors)]
    authors[3] = ("s2n003", ("male",), ["http://a.example/only"])
    model = pan_profiler.load(trained[1])
    together = model.profile_corpus(invented.write_pan(tmp_path, authors))
    for prediction, (_, _, texts) in zip(together, authors, strict=True):
        np.testing.assert_allclose(numbers(prediction), numbers(model.profile(texts)), atol=1e-5)


def test_odd_authors_get_finite_scores_in_range(trained):
    model = pan_profiler.load(trained[1])
    for texts in [[], [""], *ODD_AUTHORS]:
        prediction = model.profile(texts)
        assert -0.5 <= prediction.labels["mood"] <= 1.5
        for by_class in prediction.probabilities.values():
            assert sum(by_class.values()) == pytest.approx(1)
    assert model.profile([" "]).probabilities["team"] == pytest.approx(
        {"red": 15 / 47, "blue": 16 / 47, "green": 16 / 47}
    )


def test_the_same_seed_gives_the_same_files_and_none_is_a_pickle(trained, log, tmp_path, cache):
    method, folder = trained
    files = contents(folder)
    assert contents(train(method, log, tmp_path, cache)) == files
    assert {name.rsplit(".")[-1] for name in files} == {"json", "safetensors"}


@pytest.mark.parametrize("method", METHODS)
def test_identical_authors_and_a_class_of_one_give_a_model(method, tmp_path, cache):
    labels = ["female", "female", "female", "male"]
    authors = [(f"a{i}", [label], ["same words again"] * 3) for i, label in enumerate(labels)]
    folder = train(method, invented.write_pan(tmp_path / "c", authors), tmp_path / "m", cache)
    assert sum(
        pan_profiler.load(folder).profile("same words").probabilities["gender"].values()
    ) == pytest.approx(1)


def test_the_registry_knows_which_methods_explain():
    assert {m for m in METHODS if method_class(m).explain is not Method.explain} == set(
        EXPLAINING_METHODS
    )
