"""Runs that lack some of the truth's authors, traits or probabilities. All are invented."""

import pandas as pd
import pytest

import pan_profiler
from tests.helpers import run
from tests.invented import write

TRUTH = pd.DataFrame({"user": range(40), "team": ["a", "b"] * 20, "age": range(20, 60)}).assign(
    site=["x"] * 10 + ["y"] * 10 + ["z"] * 20
)


@pytest.fixture
def scores():
    """Every author. The first's team is wrong, and every age is two years out."""
    a = [0.4] + [0.1, 0.9] * 19 + [0.1]
    table = pd.DataFrame({"id": range(40), "lang": "en", "team": ["ba"[p > 0.5] for p in a]})
    table = table.assign(**{"team:a": a, "team:b": [1 - p for p in a]}, age=TRUTH.age + 2)
    return table.assign(n_texts=[1, 1, 5, 5] * 10, flag="", **{"age:low": 0, "age:high": 99})


@pytest.mark.parametrize("by", ["site", "team", "n_texts"])
@pytest.mark.parametrize("blank_rows", [False, True])
def test_all_but_pans_measures_are_of_the_predicted_authors(scores, by, blank_rows):
    half = scores[:20]
    partial = pd.concat([half, scores.loc[20:, ["id", "lang"]]]) if blank_rows else half
    result = pan_profiler.evaluate(partial, TRUTH, by=by)
    got, alone = (
        result.languages["en"],
        pan_profiler.evaluate(half, TRUTH[:20], by=by).languages["en"],
    )
    assert (got.measures["team"], got.traits["team"].accuracy) == (0.475, 0.95)
    assert (got.traits, got.groups, got.confusion) == (alone.traits, alone.groups, alone.confusion)
    assert got.measures["age"] == got.traits["age"].rmse == 2

    team, age, *captions = [line for line in str(result).splitlines() if line.startswith("en, ")]
    assert team.split()[2:4] == ["accuracy", "0.9500"]
    assert age.split()[2:4] == ["MAE", "2.0000"]
    assert team.endswith("20 of 40")
    assert not any("as accurate" in warning for warning in result.warnings)
    assert captions == [f"en, {name} (the 20 predicted of 40) by {by}" for name in ("team", "age")]


def test_charts_are_of_the_predicted_authors(scores):
    def lines(truth):
        figure = pan_profiler.evaluate(scores[:20], truth).plot()
        assert truth is not TRUTH or all("predict" in a.get_title("left") for a in figure.axes)
        return [line.get_xydata().tolist() for axes in figure.axes for line in axes.lines]

    assert lines(TRUTH) == lines(TRUTH[:20])


def test_runs_are_compared_on_the_authors_that_all_have(scores):
    compared = pan_profiler.compare([scores, scores[:30], scores[10:]], TRUTH)
    frame = compared.to_frame()
    assert (set(frame.difference), set(frame.p), set(frame.authors)) == ({0}, {1}, {20})
    assert "every run predicts are compared: en, 20 of 40" in str(compared)
    with pytest.raises(pan_profiler.ProfilerError, match="predicted by all"):
        pan_profiler.compare([scores[:20], scores[20:]], TRUTH)


def test_an_editions_runs_are_compared_as_its_evaluator_scores_them(tmp_path):
    truth = write(tmp_path / "en/truth.txt", "".join(f"{n}:::male:::canada\n" for n in range(8)))
    whole = pd.DataFrame({"id": range(8), "lang": "en", "gender": "male", "variety": "canada"})
    compared = pan_profiler.compare([whole, whole[:4]], truth.parent.parent)
    assert compared.pairs[0].differences["en"]["joint"].b == 0.5
    assert "a missing class counts as wrong" in str(compared)


def test_no_measure_is_of_only_those_who_have_probabilities(scores):
    scores.loc[0, ["team:a", "team:b", "age:low"]] = None
    result = pan_profiler.evaluate(scores, TRUTH)
    team, age = (result.languages["en"].traits[name] for name in ("team", "age"))
    assert (team.authors, team.auc, team.log_loss, age.coverage) == (40, None, None, None)
    assert any("team lack probabilities" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda scores: scores.assign(id=scores.id + 100), "predicts no author"),
        (lambda scores: scores[["id", "lang"]].assign(job="cook"), "predicts none of the labels"),
        (lambda scores: scores[["id", "lang"]].assign(team="red"), "Spell the classes alike"),
    ],
)
def test_a_run_of_something_else_gets_no_score(scores, change, reason):
    with pytest.raises(pan_profiler.ProfilerError, match=reason):
        pan_profiler.evaluate(change(scores), TRUTH)


def test_a_trait_in_another_coding_is_left_out_and_spaces_do_not_count(scores):
    plain = scores[["id", "lang", "age"]]
    result = pan_profiler.evaluate(plain.assign(team="red"), TRUTH)
    assert [*result.languages["en"].traits] == ["age"]
    assert any("has only others" in warning for warning in result.warnings)
    spaced = pan_profiler.evaluate(plain.assign(team=" " + TRUTH.team), TRUTH)
    assert spaced.languages["en"].measures["team"] == 1


def test_the_prototext_replaces_only_ours(scores, tmp_path):
    scores.to_csv(table := tmp_path / "scores.csv", index=False)
    TRUTH.to_csv(truth := tmp_path / "labels.csv", index=False)
    notes = write(tmp_path / "out/evaluation.prototext", "my notes")
    command = ("evaluate", "-i", table, "-t", truth, "-o", notes.parent)
    run(*command, status=2)
    assert notes.read_text() == "my notes"
    run(*command, "--force")
    run(*command)


def test_an_id_that_is_no_valid_unicode_is_only_an_unknown_id(tmp_path):
    line = '{{"twitter user id": "{}", "class": "nano"}}\n'.format
    truth = write(tmp_path / "train_truth.json", line("a"))
    result = pan_profiler.evaluate(
        write(tmp_path / "subtask1.json", line("a") + line("\\ud800")), truth
    )
    assert result.ranking == 100
    assert any("unknown ids" in warning for warning in result.warnings)
