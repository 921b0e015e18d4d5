"""An output replaces only what we wrote, and is checked before the work."""

import json
import re
import stat
import sys

import duckdb
import numpy
import pandas
import pytest

import pan_profiler
from pan_profiler.predict import writing
from tests import invented
from tests.helpers import FIXTURES, run
from tests.invented import write

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="reads permissions")


@pytest.fixture
def predict(model, corpus):
    return lambda *arguments, **options: run(
        "predict", "-i", corpus, "-m", model, "--jobs", 1, *arguments, **options
    )


def assert_theirs(path, command, *arguments):
    before = path.read_bytes()
    stderr = command(*arguments, status=2).stderr
    assert path.name in stderr
    assert "--force" in stderr
    assert path.read_bytes() == before
    command(*arguments, "--force")
    assert path.read_bytes() != before


def test_a_users_labels_are_not_replaced(predict, model, corpus, tmp_path):
    labels = write(tmp_path / "coded.csv", "author,gender\nuser000,male\n")
    with pytest.raises(pan_profiler.ProfilerError, match="force=True"):
        pan_profiler.load(model).write_run(corpus, scores=labels)
    assert_theirs(labels, predict, "--scores", labels)


@pytest.mark.parametrize("name", ["s.csv", "s.jsonl", "s.parquet"])
def test_our_own_table_is_replaced_though_another_model_wrote_it(predict, tmp_path, name):
    posts = write(tmp_path / "posts.csv", 'user,text,flag\n=a,"so\nit goes",x\nb,we saw it,\n')
    run("predict", "-i", posts, "-m", "general", "--keep", "flag", "--scores", tmp_path / name)
    before = (tmp_path / name).read_bytes()
    predict("--scores", tmp_path / name)
    assert (tmp_path / name).read_bytes() != before


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.insert(len(frame.columns), "notes", "seen"),
        lambda frame: frame.insert(2, "checked", 1),
        lambda frame: frame.insert(5, "gender:mine", "male"),
        lambda frame: frame.__setitem__("gender", "male"),
        lambda frame: frame.__setitem__("flag", "doubtful"),
    ],
)
@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_a_table_that_a_user_has_worked_on_is_theirs(predict, tmp_path, change, suffix):
    predict("--scores", tmp_path / "ours.csv")
    frame, path = pandas.read_csv(tmp_path / "ours.csv", na_filter=False), tmp_path / f"s{suffix}"
    change(frame)
    if suffix == ".csv":
        frame.to_csv(path, index=False)
    elif suffix == ".jsonl":
        write(path, "".join(json.dumps(row) + "\n" for row in frame.to_dict("records")))
    else:
        frame.to_parquet(path)
    assert_theirs(path, predict, "--scores", path)


def test_a_note_in_one_row_or_a_change_made_in_duckdb_is_noticed(predict, tmp_path):
    for name in ("s.csv", "s.jsonl", "s.parquet"):
        predict("--scores", tmp_path / name)
    write(tmp_path / "s.csv", (tmp_path / "s.csv").read_text().rstrip() + ",ask her\n")
    write(tmp_path / "s.jsonl", (tmp_path / "s.jsonl").read_text()[:-2] + ', "note": 1}\n')
    ours = duckdb.read_parquet(str(tmp_path / "s.parquet"))
    ours.project("*, 'x' AS note").write_parquet(str(tmp_path / "t.parquet"))
    ours.project("* REPLACE ('male' AS gender)").write_parquet(str(tmp_path / "u.parquet"))
    for name in ("s.csv", "s.jsonl", "t.parquet", "u.parquet"):
        assert_theirs(tmp_path / name, predict, "--scores", tmp_path / name)


def test_an_empty_file_is_replaced_and_an_input_never(model, tmp_path):
    posts = write(tmp_path / "posts.csv", "user,text\na,we saw it\n")
    command = ("predict", "-i", posts, "-m", model, "--scores")
    run(*command, write(tmp_path / "made-by-mktemp.csv", ""))
    assert "an input" in run(*command, posts, "--force", status=2).stderr


def test_explain_replaces_only_our_pages(model, corpus, tmp_path):
    page = write(tmp_path / "p.html", "<!doctype html>\n<title>pan-profiler notes</title>")
    with pytest.raises(pan_profiler.ProfilerError, match="force=True"):
        pan_profiler.explain(corpus, model).report(page)
    assert_theirs(page, run, "explain", "-i", corpus, "-m", model, "-o", page)
    run("explain", "-i", corpus, "-m", model, "-o", page)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("</h1>", "</h1><p>Ask Ann about this.</p>"),
        lambda text: text + "<p>Ask Ann about this.</p>",
        lambda text: text.partition("</html>")[0],
    ],
)
def test_a_page_that_a_user_has_edited_is_theirs(model, corpus, tmp_path, edit):
    command = ("explain", "-i", corpus, "-m", model, "-o", page := tmp_path / "p.html")
    run(*command)
    write(page, edit(page.read_text(encoding="utf-8")))
    assert_theirs(page, run, *command)


def test_a_page_in_our_style_without_our_checksum_is_theirs(model, corpus, tmp_path):
    command = ("explain", "-i", corpus, "-m", model, "-o", page := tmp_path / "p.html")
    run(*command)
    write(page, re.sub(r"<meta name=.generator.*\n|<!--.*", "", page.read_text(encoding="utf-8")))
    assert_theirs(page, run, *command)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_a_table_of_release_0_2_with_its_seventh_decimal_still_opens(suffix):
    table = FIXTURES / f"scores-v0.2/scores{suffix}"
    (language,) = pan_profiler.evaluate(table, table.with_name("labels.csv")).languages.values()
    saved = pandas.read_csv(table.with_name("scores.csv"))
    labels = pandas.read_csv(table.with_name("labels.csv"))
    assert (saved.filter(like=":") != saved.filter(like=":").round(6)).any(axis=None)
    for trait in ("kind", "home"):
        of_truth = [saved[f"{trait}:{label}"][row] for row, label in labels[trait].items()]
        assert language.traits[trait].accuracy == (saved[trait] == labels[trait]).mean()
        assert language.traits[trait].log_loss == pytest.approx(-numpy.log(of_truth).mean())


def test_a_label_typed_over_is_noticed_whatever_the_trait_is_called(tmp_path):
    authors = invented.people([("a", "b")], count=12)
    rows = (f"{id_},{labels[0]},{text}\n" for id_, labels, texts in authors for text in texts)
    posts = write(tmp_path / "posts.csv", "user,occupation,text\n" + "".join(rows))
    pan_profiler.train(posts, tmp_path / "model", traits="occupation", lang="en")
    command = ("predict", "-i", posts, "-m", tmp_path / "model", "--scores", tmp_path / "s.csv")
    run(*command)
    write(tmp_path / "s.csv", (tmp_path / "s.csv").read_text().replace(",en,a,", ",en,b,", 1))
    assert_theirs(tmp_path / "s.csv", run, *command)


@pytest.mark.parametrize(
    ("command", "option", "name"),
    [("predict", "--scores", "s.csv"), ("predict", "-o", "run"), ("explain", "-o", "p.html")],
)
def test_an_unwritable_output_is_named_before_the_input_is_read(tmp_path, command, option, name):
    path = write(tmp_path / "file", "") / "folder" / name
    result = run(command, "-i", write(tmp_path / "damaged.xml", "<"), option, path, status=1)
    assert result.stderr.startswith(f"Error: {path} cannot be written")


@posix_only
def test_working_files_are_private_and_a_table_stays_as_private_as_it_was(
    predict, tmp_path, monkeypatch
):
    modes, open_plan = [], writing.open_plan

    def spy(source, *arguments):
        modes.append(stat.S_IMODE(source.scratch.stat().st_mode))
        return open_plan(source, *arguments)

    monkeypatch.setattr(writing, "open_plan", spy)
    predict("--scores", tmp_path / "s.csv")
    (tmp_path / "s.csv").chmod(0o600)
    (tmp_path / "run/.pan-profiler.partial").mkdir(0o755, parents=True)
    predict("-o", tmp_path / "run", "--scores", tmp_path / "s.csv")
    assert modes == [0o700, 0o700]
    assert stat.S_IMODE((tmp_path / "s.csv").stat().st_mode) == 0o600


def test_the_default_of_jobs_is_the_containers_quota(predict, tmp_path, monkeypatch):
    from loky.backend import context

    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.setattr(context, "_cpu_count_cgroup", lambda cores: 2)
    jobs, write_run = [], writing.write_run
    monkeypatch.setattr(
        writing, "write_run", lambda r: jobs.append(r.hardware.jobs) or write_run(r)
    )
    posts = write(tmp_path / "posts.csv", "user,text\na,we saw it\n")
    run("predict", "-i", posts, "--lang", "en", "--scores", tmp_path / "s.csv")
    pan_profiler.load().write_run(posts, scores=tmp_path / "s.csv", jobs=-1, lang="en")
    assert jobs == [2, 2]


@pytest.mark.parametrize(
    "content", ["<notes/>", '<author id="s1n003"\n  gender="male"/>', "not XML"]
)
def test_a_run_replaces_only_our_predictions(predict, tmp_path, content):
    bystander = write(tmp_path / "run/en/settings.xml", "<settings/>")
    theirs = write(tmp_path / "run/en/s1n003.xml", content)
    predict("-o", tmp_path / "run", status=2)
    assert len(list((tmp_path / "run").rglob("*.xml"))) == 2  # refused before the work
    assert_theirs(theirs, predict, "-o", tmp_path / "run")
    predict("-o", tmp_path / "run")
    assert bystander.read_text() == "<settings/>"


def test_a_run_in_one_file_does_not_replace_a_truth_of_its_name(predict, tmp_path):
    arguments = ("-o", tmp_path / "run", "--edition", "celebrity-2020")
    line = '{"id": 1, "birthyear": 1990, "gender": "male", "occupation": "sports"}\n'
    assert_theirs(write(tmp_path / "run/labels.ndjson", line), predict, *arguments)
    predict(*arguments)


def test_a_run_in_which_every_answer_would_count_as_wrong_is_refused(tmp_path):
    authors = invented.people([("f", "m")], count=12)
    rows = (f"{id_},{labels[0]}x,{text}\n" for id_, labels, texts in authors for text in texts)
    posts = write(tmp_path / "posts.csv", "user,gender,text\n" + "".join(rows))
    model = pan_profiler.train(posts, tmp_path / "model", traits="gender", lang="en")
    with pytest.raises(pan_profiler.ProfilerError, match="none of the model's classes of gender"):
        model.write_run(posts, tmp_path / "run", edition=2018)
