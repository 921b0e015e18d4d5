import shutil

from tests.helpers import run, run_json
from tests.invented import author_xml, write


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
    for phrase in ("line 1: 's1n000' has no texts", "s1n001.xml, line 1", "no text: 1 ('s1n002')",
                   "other labels: 1 ('s1n003 = s1n004')", "no label: 1 ('extra')"):  # fmt: skip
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
