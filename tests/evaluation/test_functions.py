"""`evaluate`, `crossval` and `compare` from Python, on data frames, with their figures."""

import pandas as pd
import pytest

import pan_profiler
from tests import noisy
from tests.helpers import run, run_json

TRAITS = ["team", "age:number"]


@pytest.fixture(scope="module")
def posts():
    return pd.DataFrame(noisy.authors(40))


@pytest.fixture(scope="module")
def experiment(posts):
    return pan_profiler.crossval(
        posts,
        method=["stack", "random"],
        traits=TRAITS,
        folds=2,
        train_ratio=[0.5, 1],
        lang="en",
        no_cache=True,
    )


def charts(result):
    return {axes.get_title("left"): axes for axes in result.plot().axes}


def test_held_out_predictions_go_from_frame_to_frame(posts, experiment):
    frame = experiment.to_frame().set_index(["system", "train_ratio", "measure"])
    assert "GLOBAL" not in frame.index.unique("measure")
    accuracy = frame.loc[("stack", 1, "team"), "mean"]

    scored = pan_profiler.evaluate(experiment.scores(), posts, by="team").to_frame()
    everyone = scored[scored.group.isna()].set_index("trait")
    assert everyone.accuracy["team"] == pytest.approx(accuracy)
    assert everyone.accuracy_low["team"] < accuracy < everyone.accuracy_high["team"]
    assert scored.dropna(subset="group").groupby("trait").authors.sum().tolist() == [40, 40]

    runs = {name: experiment.scores(name) for name in ("random", "stack")}
    gap = pan_profiler.compare(runs, posts).to_frame().set_index("measure").loc["team"]
    assert (gap.run_a, gap.run_b, gap.b) == ("random", "stack", pytest.approx(accuracy))


def test_a_learning_curve_has_each_methods_means(experiment):
    lines = charts(experiment)["en, team: Learning curve"].lines
    for line, system in zip(lines, ["stack", "random"], strict=True):
        means = [r.measures["team"].mean for r in experiment.results if r.system == system]
        assert line.get_xydata().tolist() == [[0.5, means[0]], [1, means[1]]]


def test_reliability_is_drawn_from_the_scores():
    """Authors with one text are half right, and those with nine all are."""
    truth = pd.DataFrame({"user": range(80), "team": ["a", "b"] * 40})
    a = [0.6] * 40 + [0.9, 0.1] * 20
    scores = pd.DataFrame({"id": range(80), "lang": "en", "team": ["ba"[p > 0.5] for p in a]})
    scores = scores.assign(**{"team:a": a, "team:b": [1 - p for p in a]})
    drawn = charts(
        pan_profiler.evaluate(scores.assign(n_texts=[1] * 40 + [9] * 40, flag=""), truth)
    )
    assert drawn["en, team: Reliability"].lines[0].get_xydata().ravel() == pytest.approx(
        [0.6, 0.5, 0.9, 1]
    )
    assert list(drawn["en, team: Accuracy by number of posts"].lines[0].get_ydata()) == [0.5, 1]
    assert list(drawn["en: Accuracy"].lines[0].get_xdata()) == [0.75]


def test_a_command_is_its_function_printed(posts, experiment, tmp_path):
    posts.to_csv(truth := tmp_path / "posts.csv", index=False)
    experiment.scores().to_csv(scores := tmp_path / "scores.csv", index=False)
    for result, command in [
        (pan_profiler.evaluate(scores, truth), ["evaluate", "-i", scores]),
        (pan_profiler.compare([scores, scores], truth), ["compare", scores, scores]),
    ]:
        figure = tmp_path / f"{command[0]}.svg"
        assert run(*command, "-t", truth, "--figure", figure).stdout == f"{result}\n"
        assert f"pan-profiler {command[0]}" in figure.read_text(encoding="utf-8")
        assert run_json(*command, "-t", truth) == result.to_json()


@pytest.mark.parametrize(
    "wrong",
    [{"folds": 1}, {"split": 0}, {"repeats": 0}, {"train_ratio": 50}, {"folds": 2, "split": 0.5}],
)
def test_a_design_that_cannot_be_is_refused(posts, wrong):
    with pytest.raises(pan_profiler.ProfilerError, match=next(iter(wrong))):
        pan_profiler.crossval(posts, traits=TRAITS, **wrong)
