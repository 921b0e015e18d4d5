"""On the real corpora, where they are at hand. No author who is scored was trained on."""

import shutil

import pytest

from tests.helpers import predictions, run, run_json

pytestmark = pytest.mark.real


def split(corpus, folder, most=None):
    """Copies of a PAN folder: two authors in three to train on, and the rest to score."""
    lines = sorted((corpus / "truth.txt").read_text(encoding="utf-8").splitlines())[:most]
    parts = {"train": [line for n, line in enumerate(lines) if n % 3], "test": lines[::3]}
    files = {path.stem.partition("_")[0]: path for path in corpus.glob("*.xml")}
    for name, kept in parts.items():
        (part := folder / name / corpus.name).mkdir(parents=True)
        (part / "truth.txt").write_text("\n".join(kept), encoding="utf-8")
        for line in kept:
            shutil.copy(files[line.partition(":::")[0]], part)
    return [folder / name / corpus.name for name in parts]


def held_out(corpus, folder, most=None):
    training, test = split(corpus, folder, most)
    run("train", "-i", training, "-o", folder / "m", "--jobs", 1)
    run("predict", "-i", test, "-m", folder / "m", "-o", folder / "out", "--jobs", 1)
    evaluation = run_json("evaluate", "-i", folder / "out", "-t", test)
    (result,) = evaluation["languages"].values()
    assert result["predicted"] == result["authors"]
    # A trait may be learnt poorly from a small corpus, but nothing may be amiss with the run.
    assert all("always answering" in w or "recall is low" in w for w in evaluation["warnings"])
    return evaluation["edition"], result["measures"]


def test_pan17_is_learnt(real, tmp_path):
    edition, measures = held_out(real("pan17") / "en", tmp_path, most=900)
    assert edition == 2017
    assert measures["gender"] > 0.72
    assert measures["variety"] > 0.8


@pytest.mark.parametrize(
    ("name", "folder", "year", "floors"),
    [
        ("pan14", "english-blogs", 2014, {"gender": 0.6}),
        ("pan14", "english-reviews", 2014, {"gender": 0.6}),
        ("pan15", "en", 2015, {"gender": 0.65, "age_group": 0.6}),
        ("pan15", "es", 2015, {"gender": 0.65}),
        ("pan15", "it", 2015, {"gender": 0.55}),
        ("pan15", "nl", 2015, {"gender": 0.55}),
    ],
)
def test_2014_and_2015_need_only_their_paths(real, tmp_path, name, folder, year, floors):
    edition, measures = held_out(real(name) / folder, tmp_path, most=1_500)
    assert edition == year
    assert all(measures[trait] > floor for trait, floor in floors.items()), measures


@pytest.mark.parametrize("method", ["stack", "hura", "dan"])
def test_the_bundled_model_knows_the_gender_of_another_years_tweeters(real, tmp_path, method):
    corpus, scores = real("pan15") / "en", tmp_path / "scores.csv"
    run("predict", "-i", corpus, "--method", method, "--scores", scores, "--jobs", 1)
    evaluation = run_json("evaluate", "-i", scores, "-t", corpus)
    assert evaluation["languages"]["en"]["measures"]["gender"] > 0.68


def test_each_excite_user_gets_a_file(real, tmp_path):
    result = run(
        "predict", "-i", real("excite"), "--lang", "en", "--method", "hura", "-o", tmp_path
    )
    assert len(predictions(tmp_path)) == 891
    assert "2,209 queries" in result.stderr
