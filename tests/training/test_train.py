"""`train`, and the model folder."""

import json
import os
import resource
import shutil
import signal
import sys

import psutil
import pytest

import pan_profiler
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import FORMAT_VERSION, bundled_folder, read_manifest
from tests import invented
from tests.helpers import FIXTURES, contents, predictions, run, start, wait_until
from tests.invented import SMALL, flags, write


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


def test_portuguese_is_added_as_predict_advises(copy, tmp_path):
    corpus = invented.write_pan17(tmp_path / "c", languages=("en", "pt"))
    write(copy / ".tracking-results.yml", "kept")
    refused = run("predict", "-i", corpus, "-m", copy, "-o", tmp_path / "first", status=3)
    assert f"pan-profiler train -i CORPUS -o {copy} --lang pt" in refused.stderr
    assert os.listdir(tmp_path / "first") == ["en"]  # noqa: PTH208

    added = run("train", "-i", corpus, "-o", copy, "--lang", "pt").stdout
    assert "Added pt stack" in added
    assert "Kept en stack" in added
    assert (
        "Replaced pt stack"
        in run("train", "-i", corpus, "-o", copy, "--lang", "pt", "--seed", 1).stdout
    )
    assert len(contents(copy)) == 6
    run("predict", "-i", corpus, "-m", copy, "-o", tmp_path / "second")
    assert predictions(tmp_path / "second/pt")["s0n000"]["variety"] == "brazil"


def test_methods_share_embeddings_and_the_best_is_the_default(corpus, tmp_path):
    folder = tmp_path / "m"
    run("train", "-i", corpus, "-o", folder, "--method", "dan", "--method", "hura", *flags(SMALL))
    assert len(list(folder.glob("en/embeddings*"))) == 1
    assert "with hura" in run("predict", "-i", corpus, "-m", folder, "-o", tmp_path / "a").stdout
    assert (
        "--method stack"
        in run(
            "predict",
            "-i",
            corpus,
            "-m",
            folder,
            "-o",
            tmp_path / "b",
            "--method",
            "stack",
            status=1,
        ).stderr
    )


def test_the_same_seed_gives_the_same_model_in_another_process(corpus, tmp_path):
    options = ("--method", "dan", "--method", "stack", "--jobs", 1, *flags(SMALL))
    run("train", "-i", corpus, "-o", tmp_path / "a", *options)
    other = start("train", "-i", corpus, "-o", tmp_path / "b", *options)
    other.communicate()
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_labels_kept_elsewhere_and_chosen_traits(corpus, tmp_path):
    truth = (corpus / "en/truth.txt").rename(tmp_path / "labels.txt")
    assert "no labels" in run("train", "-i", corpus, "-o", tmp_path / "m", status=1).stderr
    run("train", "-i", corpus, "-o", tmp_path / "m", "--truth", truth, "--trait", "Gender")
    assert [trait.name for trait in read_manifest(tmp_path / "m")[0].traits] == ["gender"]


def test_a_malformed_author_is_named_and_the_rest_trained_on(corpus, tmp_path):
    write(corpus / "en/s1n000.xml", "<author")
    assert "s1n000.xml" in run("train", "-i", corpus, "-o", tmp_path / "m", status=3).stderr
    assert read_manifest(tmp_path / "m")[0].authors == 11


@pytest.mark.parametrize(
    ("labels", "text", "options", "reason"),
    [
        (["male", "male"], "some words", [], "two classes"),
        (["male", "female"], "word", ["--method", "dan"], "Fewer than two words"),
        (
            ["male", "female"],
            "some words",
            ["--method", "dan", *flags(SMALL | {"training.learning_rate": 1e9})],
            "training.learning_rate",
        ),
        (
            ["male", "female"],
            "some words " * 999,
            ["--method", "dan", *flags(SMALL | {"embeddings.learning_rate": 1e30})],
            "embeddings.learning_rate",
        ),
    ],
    ids=["one class", "one word", "network diverges", "embeddings diverge"],
)
def test_hopeless_training_is_explained_and_leaves_no_model(
    tmp_path, labels, text, options, reason
):
    corpus = invented.write_pan(
        tmp_path / "c", [(f"a{i}", [label], [text] * 5) for i, label in enumerate(labels)]
    )
    assert reason in run("train", "-i", corpus, "-o", tmp_path / "m", *options, status=1).stderr
    assert not (tmp_path / "m").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")
class TestOnLinux:
    @pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
    def test_an_interrupted_train_stops_and_leaves_the_model_whole(
        self, copy, corpus, tmp_path, stop
    ):
        before = contents(copy)
        endless = flags(SMALL | {"embeddings.epochs": 10**7})
        process = start(
            "train",
            "-i",
            corpus,
            "-o",
            copy,
            "--method",
            "stack",
            "--method",
            "subword-lr",
            *endless,
            env=os.environ | {"TMPDIR": str(tmp_path)},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        children = psutil.Process(process.pid).children
        wait_until(lambda: any(sum(c.cpu_times()[:2]) > 0.5 for c in children()), process)
        (fasttext,) = children()
        process.send_signal(getattr(signal, stop))
        assert "Traceback" not in process.communicate(timeout=30)[1]
        _, alive = psutil.wait_procs([fasttext], timeout=3)
        assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
        assert contents(copy) == before
        assert any(tmp_path.glob("pan-profiler-*")) == (stop == "SIGKILL")

    def test_a_failed_write_leaves_the_model_whole(self, copy, corpus):
        before = contents(copy)
        process = start(
            "train",
            "-i",
            corpus,
            "-o",
            copy,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
        )
        stderr = process.communicate()[1]
        assert process.returncode == 1
        assert "File too large" in stderr
        assert "Traceback" not in stderr
        assert contents(copy) == before

    def test_one_core_is_enough(self, corpus, tmp_path):
        core = {min(os.sched_getaffinity(0))}
        process = start(
            "train",
            "-i",
            corpus,
            "-o",
            tmp_path / "m",
            "--method",
            "subword-lr",
            *flags(SMALL),
            preexec_fn=lambda: os.sched_setaffinity(0, core),
        )
        assert "Added en" in process.communicate()[0]


@pytest.mark.parametrize("pattern", ["model.json", "en/stack*"])
@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b"version lfs\noid sha256:0\n"],
    ids=["empty", "half", "pointer"],
)
def test_a_damaged_model_file_is_named(copy, corpus, tmp_path, pattern, damage):
    (path,) = copy.glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    assert (
        path.name
        in run("predict", "-i", corpus, "-m", copy, "-o", tmp_path / "out", status=1).stderr
    )
    assert path.name in run("info", copy, status=1).stderr
    assert not (tmp_path / "out").exists()


def test_a_newer_format_asks_for_an_upgrade(copy):
    write(copy / "model.json", json.dumps({"format_version": FORMAT_VERSION + 1}))
    assert "Upgrade" in run("info", copy, status=1).stderr


def test_a_manifest_cannot_point_outside_its_folder(copy):
    write(copy / "model.json", (copy / "model.json").read_text().replace('"en/', '"../'))
    assert "damaged" in run("info", copy, status=1).stderr


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_of_each_format_version_still_gives_its_scores(version):
    folder = FIXTURES / f"model-v{version}"
    expected = json.loads((folder / "expected.json").read_bytes())
    assert expected["scores"].keys() == {entry.method for entry in read_manifest(folder)}
    for method, scores in expected["scores"].items():
        guess = pan_profiler.load(folder, method=method).profile(expected["texts"])
        assert guess.probabilities["team"] | {"mood": guess.labels["mood"]} == pytest.approx(
            scores, abs=1e-4
        ), method
        if version > 1:
            assert guess.intervals["mood"] == pytest.approx(expected["intervals"][method], abs=1e-4)
        if version > 3:
            assert guess.intervals["age"] == pytest.approx(expected["ages"][method], abs=1e-3)


def test_the_bundled_models_are_complete_and_within_their_size():
    folder = bundled_folder()
    held = {(entry.lang, entry.method) for entry in read_manifest(folder)}
    methods = ("stack", "hura", "dan", "stack+hura")
    assert held == {(lang, method) for lang in ("ar", "en", "es") for method in methods}
    for path in (folder, folder / "general"):
        model = ModelFolder.open(path)
        for entry in model.entries:
            assert {"profile_hashes", "familiarity_rates"} <= model.arrays(entry.calibration).keys()
            assert (entry.retweets, entry.detector) == (
                False,
                entry.lang if entry.lang != "ar" else None,
            )
    assert sum(map(len, contents(folder).values())) <= 60_000_000
    assert str(folder) in run("info").stdout


def test_the_general_model_tells_age_in_years_with_an_interval():
    assert "general" in run("info").stdout
    model = pan_profiler.load("general")
    assert model.languages == ["en", "es"]
    assert model.profile(["Mañana llevo a mis hijos al colegio"], "es").intervals.keys() == {"age"}
    pupil = model.profile(["omg sooo much homework lol", "my mom grounded me, school sux"] * 3)
    parent = model.profile(["My husband and I took our daughter to college", "Mortgage is due"] * 3)
    assert pupil.labels.keys() == {"gender", "variety", "age"}
    assert pupil.labels["age"] + 10 < parent.labels["age"]
    low, high = parent.intervals["age"]
    assert low < parent.labels["age"] < high
