"""On the real corpora, where they are at hand."""

import pytest

from tests.helpers import predictions, run, run_json

pytestmark = pytest.mark.real


def test_every_pan17_author_is_predicted_and_scored(real, tmp_path):
    run("predict", "-i", real("pan17"), "-o", tmp_path)
    evaluation = run_json("evaluate", "-i", tmp_path, "-t", real("pan17"))
    assert {k: v["predicted"] for k, v in evaluation["languages"].items()} == {
        "ar": 2400,
        "en": 3600,
        "es": 4200,
    }
    assert evaluation["mean"] > 0.9  # these are the training authors
    assert evaluation["warnings"] == []


@pytest.mark.parametrize(
    ("name", "folder", "year"),
    [("pan14", "english-blogs", 2014), ("pan14", "english-reviews", 2014),
     *(("pan15", lang, 2015) for lang in ("en", "es", "it", "nl"))],
)  # fmt: skip
def test_2014_and_2015_need_only_their_paths(real, tmp_path, name, folder, year):
    corpus = real(name) / folder
    run("train", "-i", corpus, "-o", tmp_path / "m")
    run("predict", "-i", corpus, "-m", tmp_path / "m", "-o", tmp_path / "out")
    evaluation = run_json("evaluate", "-i", tmp_path / "out", "-t", corpus)
    assert (evaluation["edition"], evaluation["warnings"]) == (year, [])
    assert evaluation["ranking"] > 0.4


def test_each_excite_user_gets_a_file(real, tmp_path):
    result = run(
        "predict", "-i", real("excite"), "--lang", "en", "--method", "hura", "-o", tmp_path
    )
    assert len(predictions(tmp_path)) == 891
    assert (
        "4,501 rows hold 2,209 queries of 891 users. 533 rows are empty and 1,759" in result.stderr
    )
