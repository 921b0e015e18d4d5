import shutil

import pandas as pd
import pytest

import pan_profiler
from tests.helpers import run, run_json
from tests.invented import author_xml, people, write, write_pan, write_pan17


def test_a_corpus_is_described(corpus):
    summary = run_json("validate", "-i", corpus)
    assert summary["edition"] == 2017
    assert summary["errors"] == []
    assert summary["languages"]["en"]["texts"] == {"least": 12, "median": 12, "most": 12}
    assert summary["languages"]["en"]["traits"]["gender"] == {"female": 6, "male": 6}


def test_each_fault_is_named(corpus):
    folder = corpus / "en"
    (folder / "s1n000.xml").unlink()
    write(folder / "s1n001.xml", "<author")
    write(folder / "s1n002.xml", author_xml([]))
    shutil.copy(folder / "s1n003.xml", folder / "s1n004.xml")
    write(folder / "extra.xml", author_xml(["no label"]))
    stdout = run("validate", "-i", corpus, status=1).stdout
    for phrase in (
        "line 1: 's1n000' has no texts",
        "s1n001.xml, line 1",
        "no text: 's1n002'.",
        "other labels: 's1n003 = s1n004'.",
        "no label: 'extra'.",
    ):
        assert phrase in stdout


def test_a_run_is_checked_with_or_without_the_truth(model, corpus, tmp_path):
    run("predict", "-i", corpus, "-m", model, "-o", output := tmp_path / "out")
    for _ in ("with", "without"):
        command = ("validate", "-i", corpus, "--edition", 2017, "--predictions")
        assert "would accept" in run(*command, output).stdout
        assert "would not accept" in run(*command, output / "en", status=1).stdout
        stray = write(output / "en/notes.txt", "x")
        assert "would crash" in run(*command, output, status=1).stdout
        stray.unlink()
        (corpus / "en/truth.txt").unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("classes", "options", "official"),
    [
        ([("bot",), ("bot",)], (), False),
        ([("0", "1")], ("--edition", 2020), False),
        ([("0", "1")], (), False),
        ([("0", "1")], ("--edition", 2021), True),
        ([("AGAINST", "INFAVOR")], (), False),
        ([("I", "NI")], (), True),
        ([("red", "blue")], (), False),
    ],
)
def test_only_a_public_evaluator_is_said_to_accept_a_run(tmp_path, classes, options, official):
    authors = people(classes, count=2)
    corpus = write_pan(tmp_path / "corpus/en", authors).parent
    for id_, labels, _ in authors:
        attributes = f'id="{id_}" lang="en" type="{labels[0]}" gender="bot"'
        write(tmp_path / f"run/en/{id_}.xml", f"<author {attributes}/>")
    command = ("validate", "-i", corpus, "--predictions", tmp_path / "run", *options)
    stdout = run(*command).stdout
    assert "the checks of its files, ids" in stdout
    assert ("official evaluator" in stdout) == official
    write(tmp_path / "run/en/notes.txt", "x")
    assert ("would not accept" in run(*command, status=1).stdout) == official


def test_a_folders_name_tells_two_editions_with_one_truth_apart(tmp_path):
    corpus = write_pan(tmp_path / "pan20-training/en", people([("0", "1")], count=10)).parent
    found = pan_profiler.validate(corpus)
    assert (found.edition, found.warnings) == (2020, [])


def test_the_frame_has_a_row_for_each_language(tmp_path):
    corpus = write_pan17(tmp_path, count=12, languages=("en", "pt"))
    frame = pan_profiler.validate(corpus).to_frame().set_index("lang")
    assert frame["authors"].to_dict() == {"en": 12, "pt": 12}
    assert frame.loc["pt", ["texts:median", "variety:brazil"]].tolist() == [12, 6]


def test_frames_stand_for_the_corpus_the_truth_and_the_run():
    posts = pd.DataFrame({"user": ["a", "b", "c"], "text": ["one", "two", "three"]})
    truth = pd.DataFrame({"user": ["a", "b"], "gender": ["F", "M"]})
    scores = pd.DataFrame({"id": ["a"], "gender": ["female"]})
    found = pan_profiler.validate(posts, truth=truth, predictions=scores)
    assert found.languages["und"].labelled == 2
    assert any("no prediction" in warning and "'b'" in warning for warning in found.warnings)
    assert all(warning in str(found) for warning in found.warnings)
    html = found._repr_html_()
    assert (html.count("no prediction"), html.count("<table")) == (1, 1)


def test_xml_of_another_kind_is_no_corpus(tmp_path):
    dump = write(tmp_path / "Posts.xml", '<?xml version="1.0"?><posts><row Id="1"/></posts>')
    for path in (dump, tmp_path):
        assert "no table that can be read" in run("validate", "-i", path, status=1).stderr
    write(tmp_path / "posts.csv", "user,text\na,hello\n")
    assert run_json("validate", "-i", tmp_path)["languages"]["und"]["authors"] == 1
