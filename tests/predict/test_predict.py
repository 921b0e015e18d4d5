"""`predict`: its output, its refusals, and going on after a stop."""

import errno
import os
import subprocess
import sys
import time

import duckdb
import psutil
import pytest

from pan_profiler.predict import loop, writing
from tests import invented
from tests.helpers import EXAMPLES, contents, predictions, run, run_json, start, table, wait_until
from tests.invented import write


def test_output_mirrors_the_input(model, corpus, tmp_path):
    result = run("predict", "-i", corpus, "-m", model, "-o", tmp_path / "nested")
    assert "12 authors predicted with stack" in result.stdout
    run("predict", "-c", corpus / "en", "-r", model, "-o", tmp_path / "flat")
    assert contents(tmp_path / "nested/en") == contents(tmp_path / "flat")
    assert (
        tmp_path / "flat/s1n000.xml"
    ).read_text() == '<author id="s1n000" lang="en" variety="canada" gender="female"/>\n'


@pytest.mark.parametrize("method", ["stack", "hura", "dan"])
def test_the_bundled_models_profile_the_examples(tmp_path, method):
    run("predict", "-i", EXAMPLES / "tweets", "-r", "none", "-o", tmp_path, "--method", method)
    languages = run_json("evaluate", "-i", tmp_path, "-t", EXAMPLES / "tweets")["languages"]
    assert [scored["predicted"] for scored in languages.values()] == [2, 12, 4]
    assert languages["en"]["measures"]["joint"] > 0.5


def test_score_tables_are_runs(model, corpus, tmp_path):
    def evaluated(path):
        """The measures that need probabilities, and the result without them."""
        result, measures = run_json("evaluate", "-i", path, "-t", corpus), []
        for trait in result["languages"]["en"]["traits"].values():
            measures += map(
                trait.pop, ("auc", "log_loss", "log_loss_baseline", "calibration_error")
            )
            measures += (of_class.pop("auc") for of_class in trait["classes"].values())
        return measures, result

    run("predict", "-i", corpus, "-m", model, "-o", tmp_path / "xml")
    measures, from_xml = evaluated(tmp_path / "xml")
    assert set(measures) == {None}
    for name in ("s.csv", "s.parquet"):
        run("predict", "-i", corpus, "-m", model, "--scores", tmp_path / "tables" / name)
        measures, from_table = evaluated(tmp_path / "tables" / name)
        assert from_table == from_xml
        assert measures[0] == 1  # gender's AUC
        assert None not in measures
    assert contents(tmp_path / "tables").keys() == {"s.csv", "s.parquet"}
    row = table(tmp_path / "tables/s.csv")["s1n000"]
    assert (
        ",".join(row) == "id,lang,gender,gender:female,gender:male,"
        "variety,variety:canada,variety:ireland,variety:new zealand,n_texts,flag"
    )
    typed = duckdb.read_parquet(str(tmp_path / "tables/s.parquet")).fetchall()[0]
    assert typed[:4] == ("s1n000", "en", "female", float(row["gender:female"]))


@pytest.mark.parametrize(
    ("source", "output"), [("", ""), ("", "en/.."), ("en", "en"), ("en/s1n000.xml", "en")]
)
def test_predictions_never_replace_authors(model, corpus, source, output):
    before = contents(corpus)
    run("predict", "-i", corpus / source, "-m", model, "-o", corpus / output, status=2)
    assert contents(corpus) == before


def test_stale_predictions_are_reported_and_kept(model, corpus, tmp_path):
    stale = write(tmp_path / "out/en/old.xml", '<author id="old"/>')
    os.utime(stale, (0, 0))
    for _ in range(2):
        assert (
            "left in place: '"
            in run("predict", "-i", corpus, "-m", model, "-o", tmp_path / "out").stderr
        )
    assert stale.exists()


def test_an_earlier_answer_does_not_stand_in_for_an_author_who_fails(model, corpus, tmp_path):
    command = ("predict", "-i", corpus, "-m", model, "-o", tmp_path / "out")
    run(*command)
    write(corpus / "en/s1n000.xml", "<html/>")
    run(*command, status=3)
    assert sorted(predictions(tmp_path / "out")) == [f"s1n{number:03}" for number in range(1, 12)]


@pytest.mark.parametrize(
    ("arguments", "status", "phrase"),
    [
        ("predict -i nowhere -o out", 1, "nowhere does not exist"),
        ("predict -i corpus", 2, "--scores"),
        ("predict -i corpus --scores s.xlsx", 2, ".parquet"),
        ("predict -i empty -o out", 1, "holds no authors"),
        ("predict -i corpus -o out -m empty", 1, "is no model"),
        ("predict -i corpus -o corpus/en/truth.txt", 2, "is a file"),
        ("predict -i corpus -o corpus/en/truth.txt/x", 1, "truth.txt is not a folder"),
        ("predict -i corpus -o out --lang es", 1, "only en"),
        ("predict -i corpus -o out --lang ../x", 2, "language code"),
        ("predict -i corpus -o out --encoding nope", 2, "encoding"),
        ("train -i corpus -o corpus", 2, "corpus itself"),
        ("train -i corpus -o m --set rigde=1", 2, "Did you mean ridge"),
        ("train -i corpus -o m --set ridge=much", 2, "must be a number"),
        ("train -i corpus -o m --set ridge", 2, "KEY=VALUE"),
        ("train -i corpus -o m --preset paper", 2, "--method dan"),
        ("train -i corpus -o m --trait height", 2, "gender, variety"),
        ("train -i corpus -o m --method dan --embeddings no.bin", 1, "no.bin"),
        ("evaluate -i empty -t corpus", 1, "no predictions"),
        ("evaluate -i corpus -t corpus", 1, "no predictions"),
        ("evaluate -i corpus/en/truth.txt -t corpus", 1, "no column"),
        ("explain -i corpus -o page.txt", 2, ".html"),
        ("explain -i corpus -o p.html --method dan", 2, "cannot explain"),
        ("explain -i corpus -o p.html --author nobody", 1, "nobody"),
        ("crossval -i corpus --folds 99", 2, "too few"),
    ],
)
def test_ordinary_mistakes_get_a_sentence(corpus, monkeypatch, arguments, status, phrase):
    monkeypatch.chdir(corpus.parent)
    (corpus.parent / "empty").mkdir()
    assert phrase in run(*arguments.split(), status=status).stderr


def test_verbose_adds_the_traceback():
    assert "Traceback" in run("info", "nowhere", "--verbose", status=1).stderr
    assert "Traceback" in run("--verbose", "info", "nowhere", status=1).stderr


def test_help_and_stack_load_no_heavy_library(corpus, tmp_path):
    heavy = {"torch", "sklearn", "scipy", "nltk", "duckdb", "pandas", "matplotlib", "jinja2"}
    script = f"""
import sys
from pan_profiler.cli import main
for line in ["--help", "predict -i {corpus} -o out"]:
    main(line.split(), standalone_mode=False)
print("loaded:", sorted({heavy} & set(sys.modules)))
"""
    stdout = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "12 authors predicted" in stdout
    assert stdout.endswith("loaded: []\n")


def test_batch_size_and_jobs_change_nothing(model, corpus, tmp_path, monkeypatch):
    for name, authors, jobs in [("a", 1000, 1), ("b", 2, 2)]:
        monkeypatch.setattr(loop, "BATCH_AUTHORS", authors)
        run(
            "predict",
            "-i",
            corpus,
            "-m",
            model,
            "-o",
            tmp_path / name,
            "--scores",
            tmp_path / name / "s.csv",
            "--jobs",
            jobs,
        )
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@pytest.mark.parametrize("moment", ["request.json", "users.json", "0.receipt", "2.receipt"])
def test_resume_after_a_kill_gives_the_unbroken_output(model, long_run, tmp_path, moment):
    log, expected = long_run
    command = ("predict", "-i", log, "-m", model, "-o", tmp_path, "--scores", tmp_path / "s.csv")
    process, journal = start(*command, "--jobs", 2), tmp_path / ".pan-profiler.partial"
    wait_until((journal / moment).exists, process)
    workers = psutil.Process(process.pid).children()
    process.kill()
    process.communicate(timeout=60)  # returns only when the workers have let go of the pipes too
    assert bool(workers) or not moment.endswith("receipt")
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.xml")}
    assert all(path.read_bytes() == expected[path.name] for path in written)
    finished = len(list(journal.glob("*.receipt")))

    run(*command, "--resume", "--jobs", 1)
    assert contents(tmp_path) == expected
    assert sum(path.stat().st_mtime_ns == time for path, time in written.items()) >= 100 * finished


@pytest.fixture
def interrupted(model, corpus, tmp_path, monkeypatch):
    """The disk fills up during the third batch."""
    monkeypatch.setattr(loop, "BATCH_AUTHORS", 4)
    command = ("predict", "-i", corpus, "-o", tmp_path / "out", "--jobs", 1, "-m")
    write_bytes = type(tmp_path).write_bytes

    def fill(path, content):
        if b"s1n009" in content:
            write_bytes(path, content[:9])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(type(tmp_path), "write_bytes", fill)
        return command, run(*command, model, status=1).stderr


def test_a_full_disk_is_explained_and_finished_work_kept(interrupted, model, tmp_path):
    command, stderr = interrupted
    assert "s1n009.xml: No space left on device" in stderr
    assert "--resume" in stderr
    assert len(predictions(tmp_path / "out")) == 9
    assert "12 authors" in run(*command, model, "--resume").stdout
    assert len(contents(tmp_path / "out")) == 12


def test_resume_refuses_another_model_or_input(interrupted, model, corpus):
    command, _ = interrupted
    assert "the model changed" in run(*command, "none", "--resume", status=2).stderr
    write(corpus / "en/s1n000.xml", invented.author_xml(["edited"]))
    assert "the input changed" in run(*command, model, "--resume", status=2).stderr


def test_resume_redoes_what_a_power_cut_emptied(interrupted, model, corpus, tmp_path, monkeypatch):
    command, _ = interrupted
    journal = tmp_path / "out/.pan-profiler.partial"
    for path in (tmp_path / "out/en/s1n001.xml", journal / "1.receipt"):
        path.write_bytes(b"")
    grouped, open_plan = write(journal / "grouped", "cut short"), writing.open_plan
    monkeypatch.setattr(psutil, "boot_time", time.time)
    monkeypatch.setattr(writing, "open_plan", lambda *a: not grouped.exists() and open_plan(*a))
    run(*command, model, "--resume")
    run("predict", "-i", corpus, "-m", model, "-o", tmp_path / "unbroken")
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")
