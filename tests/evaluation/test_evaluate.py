import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

import pan_profiler
from pan_profiler.data import Author, Prediction
from pan_profiler.evaluation.measures import calibration_error
from pan_profiler.pan.editions import edition_of
from pan_profiler.pan.writing import file_name, to_xml
from tests.helpers import FIXTURES, run, run_json
from tests.invented import write

CASES = json.loads((FIXTURES / "evaluator.json").read_bytes())


def differences(truth, *runs):
    (pair,) = run_json("compare", "-t", truth, *runs)["pairs"]
    return pair["differences"]


def write_run(folder, labels, trait="gender"):
    for id_, label in labels.items():
        write(folder / f"{id_}.xml", f'<author id="{id_}" lang="en" {trait}="{label}"/>')
    return folder


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
@pytest.mark.parametrize("told", [True, False])
def test_the_official_measures_digit_for_digit(tmp_path, case, told):
    for name, content in case["files"].items():
        write(tmp_path / name, content)
    # Without the authors' files, nothing tells English 2016 from 2014.
    edition = ["--edition", case["edition"]] if told or case["name"] == "2016-en" else []
    run(
        "evaluate",
        "-i",
        tmp_path / "run",
        "-t",
        tmp_path / "truth",
        "-o",
        tmp_path / "out",
        *edition,
    )
    blocks = (
        f'measure{{\n\tkey:"{key}" \n\tvalue:"{value}"\n}}\n' for key, value in case["measures"]
    )
    assert (tmp_path / "out/evaluation.prototext").read_text() == "".join(blocks)


@pytest.fixture
def truth(tmp_path):
    write(tmp_path / "truth/en/truth.txt", "".join(f"{id_}:::female:::canada\n" for id_ in "abcde"))
    return tmp_path / "truth"


def test_quirks_count_as_they_do_officially_and_are_explained(truth, tmp_path):
    for name, attributes in {
        "any-name": 'id="a" gender="FEMALE" variety="Canada"',
        "b": 'id="b" gender="female " variety="canada"',
        "c": 'id="c" gender="female"',
        "d": 'id="D" gender="female" variety="canada"',
    }.items():
        write(tmp_path / f"run/en/{name}.xml", f"<author {attributes}/>")
    write(tmp_path / "run/en/.DS_Store", "x")
    write(tmp_path / "run/.tracking-results.yml", "x")
    result = run_json("evaluate", "-i", tmp_path / "run", "-t", truth)
    measures = result["languages"]["en"]["measures"]
    assert [measures[name] for name in ("gender", "variety", "joint")] == [0.4, 0.4, 0.2]
    assert (result["ranking"], result["mean"]) == (0.05, 0.2)
    for phrase in (
        "no prediction count as wrong: 'd' and 'e'.",
        "unknown ids are ignored: 'D'.",
        "in case or spaces",
        "spaces round them",
        "without a usable variety",
        "Skipped 1 such file.",
    ):
        assert any(phrase in warning for warning in result["warnings"]), phrase


def test_two_files_with_one_id_are_refused(truth, tmp_path):
    folder = write_run(tmp_path / "run/en", {"a": "male"})
    write(folder / "copy.xml", (folder / "a.xml").read_bytes())
    stderr = run("evaluate", "-i", folder.parent, "-t", truth, status=1).stderr
    assert "a.xml" in stderr
    assert "copy.xml" in stderr


def test_a_flat_run_is_scored_with_a_warning(truth, tmp_path):
    result = run("evaluate", "-i", write_run(tmp_path / "run", {"a": "female"}), "-t", truth)
    assert "0.2000" in result.stdout
    assert "would give no score" in result.stderr


def test_macro_f_and_confusion_on_a_logs_truth(tmp_path):
    rng = np.random.default_rng(0)
    true, guess = rng.choice(["a", "b", "c"], (2, 40), p=[0.6, 0.3, 0.1])
    truth = write(
        tmp_path / "truth.csv",
        "user,team\nunlabelled,\n" + "".join(f"{i},{t}\n" for i, t in enumerate(true)),
    )
    folder = write_run(tmp_path / "run", dict(enumerate(guess)) | {"unlabelled": "a"}, "team")
    result = run_json("evaluate", "-i", folder, "-t", truth)["languages"]["en"]
    assert result["measures"] == pytest.approx(
        {"team": np.mean(true == guess), "team macro-F": f1_score(true, guess, average="macro")}
    )
    assert result["confusion"]["team"]["a"]["b"] == np.sum((true == "a") & (guess == "b"))


def test_a_column_that_nothing_predicts_is_not_scored(tmp_path):
    truth = write(tmp_path / "truth.csv", "user,team,remarks\n1,a,new\n2,b,\n3,,moved\n")
    folder = write_run(tmp_path / "run", {1: "a", 2: "a"}, "team")
    result = run_json("evaluate", "-i", folder, "-t", truth)
    assert (result["ranking"], result["languages"]["en"]["authors"]) == (0.5, 2)
    assert result["warnings"] == ["truth.csv: nothing predicts remarks, so it is not scored."]

    other = write_run(tmp_path / "other", {1: "new", 3: "moved"}, "remarks")
    assert {"team", "remarks"} <= differences(truth, folder, other)["en"].keys()


def test_compare_agrees_with_the_exact_test(tmp_path):
    truth = write(
        tmp_path / "truth.csv", "user,gender\n" + "".join(f"{i},female\n" for i in range(100))
    )
    a = write_run(tmp_path / "a", {i: "female" if i < 60 else "male" for i in range(100)})
    b = write_run(tmp_path / "b", {i: "female" if 5 <= i < 74 else "male" for i in range(100)})
    result = differences(truth, a, b)["en"]["gender"]
    assert result["difference"] == pytest.approx(0.09)
    assert result["p"] == pytest.approx(stats.binomtest(5, 19).pvalue, abs=0.01)
    spread = 1.96 * np.sqrt((0.19 - 0.09**2) / 100)
    assert result["interval"] == pytest.approx([0.09 - spread, 0.09 + spread], abs=0.012)
    assert "+0.0000 to +0.0000  1.0000" in run("compare", "-t", truth, a, a).stdout


def test_calibration_error():
    confidence, right = np.repeat([0.6, 0.9], 10), np.array([1] * 8 + [0] * 2 + [1] * 8 + [0] * 2)
    assert calibration_error(confidence, right, bins=2) == pytest.approx(0.15)


IDS = st.text(st.characters(categories=["L", "N", "P", "S"], exclude_characters=":"), min_size=1)


@given(st.dictionaries(IDS, st.tuples(st.booleans(), st.integers(-5, 5)), min_size=1, max_size=5))
def test_predictions_survive_the_round_trip(tmp_path_factory, authors):
    folder, edition, lines, seen = tmp_path_factory.mktemp("trip"), edition_of(2015), [], set()
    for id_, (is_male, tenths) in authors.items():
        labels = {"gender": "male" if is_male else "female"} | {
            t.name: tenths / 10 for t in edition.traits[2:]
        }
        author = Author(id_, "nl", [], has_case_twin=id_.lower() in seen)
        seen.add(id_.lower())
        write(folder / "run" / file_name(author), to_xml(Prediction(id_, "nl", labels), edition))
        lines.append(":::".join([id_, "FM"[is_male], "XX-XX", *[str(tenths / 10)] * 5]))
    result = pan_profiler.evaluate(folder / "run", write(folder / "truth.txt", "\n".join(lines)))
    assert (result.edition, result.ranking, result.warnings) == (2015, 1, [])
