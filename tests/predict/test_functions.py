"""`predict` and `explain`, from Python."""

import io
import json

import pandas
import pytest

import pan_profiler
from tests import invented
from tests.helpers import run, texts_of


@pytest.fixture
def posts(corpus):
    rows = [(id_, text) for id_, texts in texts_of(corpus).items() for text in texts]
    return pandas.DataFrame(rows, columns=["user", "text"])


def test_a_predicted_frame_is_a_run(model, corpus, posts):
    run_ = pan_profiler.load(model).predict(posts)
    scored = pan_profiler.evaluate(run_, corpus).languages["en"]
    assert (scored.predicted, scored.measures["gender"]) == (12, 1)


def test_a_run_returns_its_failures_counts_and_warnings(model, corpus):
    invented.write(corpus / "en/broken.xml", "<html/>")
    lines = io.StringIO()
    summary = pan_profiler.load(model).write_run(corpus, scores=lines)
    assert summary == list(summary.warnings)
    assert ["broken.xml" in failure for failure in summary] == [True]
    assert summary.to_frame().to_numpy().tolist() == [["en", "stack", 12]]
    assert str(summary) == "en: 12 authors predicted with stack"
    assert json.loads(lines.getvalue().splitlines()[0])["id"] == "s1n000"


def test_explain_needs_no_file(model, posts):
    result = pan_profiler.explain(posts, model, authors="s1n000")
    (prediction,) = result.predictions
    gender = result.to_frame().query("trait == 'gender'")
    assert set(gender.label) == {prediction.labels["gender"]} == {"female"}
    assert sorted(gender.number) == list(range(1, prediction.n_texts + 1))
    assert gender.weight.abs().is_monotonic_decreasing
    telling = gender.iloc[0]
    assert telling.word in telling.text
    writers = set(posts[posts.text.str.contains(telling.word)].user)
    genders = pan_profiler.load(model).predict(posts).set_index("id").gender
    assert set(genders[list(writers)]) == {"female"}
    assert telling.word in result._repr_html_()
    assert json.loads(json.dumps(result.to_json()))[0]["id"] == "s1n000"


def test_the_page_says_what_made_it(model, corpus, tmp_path):
    run("explain", "-i", corpus, "-m", model, "-o", tmp_path / "cli.html")
    pan_profiler.explain(corpus, model).report(tmp_path / "api.html")
    (cli, typed), (api, called) = (
        (tmp_path / name).read_text().split("Command: ") for name in ("cli.html", "api.html")
    )
    assert cli == api
    assert f"pan-profiler {pan_profiler.__version__}. Model: model (stack, " in cli
    assert typed.startswith("pan-profiler explain -i ")
    assert called.startswith("pan_profiler.explain(")
