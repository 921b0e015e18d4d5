"""Estimates from a table of predictions, with the labels' own classes, on invented authors."""

import numpy as np
import pandas as pd
import pytest

import pan_profiler
from pan_profiler import ProfilerError
from tests.helpers import EXAMPLES, run, run_json

FORUMS = EXAMPLES / "forums"
FIGURES = ["share", "low", "high"]


@pytest.fixture(scope="module")
def people():
    """`said` is another tool's label, which is right nine times in ten."""
    rng, size = np.random.default_rng(0), 600
    is_woman, age = rng.random(size) < 0.4, rng.integers(14, 70, size)
    return pd.DataFrame(
        {
            "id": [f"u{number}" for number in range(size)],
            "gender": np.where(is_woman, "female", "male"),
            "said": np.where(is_woman ^ (rng.random(size) > 0.9), "female", "male"),
            "age": age,
            "guess": (age / 2 + rng.normal(10, 2, size)).round(1),
            "forum": np.tile(["a", "b"], size // 2),
            "likes": rng.poisson(4 + 2 * is_woman),
        }
    )


@pytest.fixture
def said(people):
    return people[["id", "said", "forum", "likes"]].rename(columns={"said": "gender"})


@pytest.fixture
def truth(people):
    return people[["id", "gender"]][:150]


def figures(result):
    return result.to_frame().set_index("class")[FIGURES]


def test_a_saved_score_table_gives_the_live_estimates(tmp_path):
    posts, sheet = ("-i", FORUMS / "posts.csv"), ("--truth", FORUMS / "sheet.csv")
    saved = ("--predictions", tmp_path / "scores.csv")
    run("predict", *posts, "-m", "general", "--keep", "region", "--scores", saved[1], "--jobs", 1)
    for command in [
        ("shares", "--by", "region", "--versus", "north", "--trait", "gender"),
        ("regress", "--formula", "gender ~ region + n_texts"),
    ]:
        live = run_json(*command, *sheet, *posts, "-m", "general", "--jobs", 1)
        for given in [(*posts, *saved), saved]:
            rows = run_json(*command, *sheet, *given)
            assert rows == [pytest.approx(row, abs=1e-5) for row in live]


def test_labels_probabilities_and_codes_give_one_answer(said, truth):
    expected = figures(pan_profiler.shares(predictions=said, truth=truth))
    is_woman, ids = said.gender == "female", said[["id"]]
    for table in [
        said.assign(gender=said.gender.map({"female": " F", "male": "m."})),
        said.assign(gender=said.gender.map({"female": "mujer", "male": "hombre"})),
        said.assign(gender=is_woman * 1).rename(columns={"id": "Author", "gender": "Gender"}),
        ids.assign(**{"gender:female": 0.1 + 0.7 * is_woman, "gender:male": 0.9 - 0.7 * is_woman}),
        ids.assign(**{"gender:female": 0.8 - 0.5 * is_woman}),
    ]:
        np.testing.assert_allclose(
            figures(pan_profiler.shares(predictions=table, truth=truth)), expected
        )
    alone = figures(pan_profiler.shares(predictions=said.assign(gender="male"), truth=truth))
    assert alone.share["female"] == pytest.approx((truth.gender == "female").mean())
    assert np.ptp(expected.iloc[0]) < 0.75 * np.ptp(alone.iloc[0])


def test_an_author_with_no_prediction_counts_through_the_sample(people, said, truth):
    posts = (
        people[["id"]]
        .rename(columns={"id": "author"})
        .assign(text="words of " + people.id.str.zfill(4))
    )
    is_lacking = (people.gender == "female") & (people.index % 3 > 0)
    unsure = said.assign(gender=said.gender.mask(is_lacking, "Cannot tell"))
    results = [
        pan_profiler.shares(posts, predictions=said[~is_lacking], truth=truth),
        pan_profiler.shares(posts, predictions=unsure, truth=truth),
    ]
    assert results[0] == results[1]
    assert [row["class"] for row in results[0]] == ["female", "male"]
    row = results[0][0]
    assert (row["authors"], row["counted"] < 0.3) == (600, True)
    assert row["low"] < (people.gender == "female").mean() < row["high"]
    assert f"no prediction of gender for {is_lacking.sum()} authors" in str(results[0])


def test_the_only_column_that_is_named_for_the_trait_holds_its_predictions(said, truth):
    expected = pan_profiler.shares(predictions=said, truth=truth)
    for name in ["predicted_gender", "Gender (LLM)"]:
        renamed = said.rename(columns={"gender": name})
        assert pan_profiler.shares(predictions=renamed, truth=truth) == expected
    with_probability = renamed.assign(gender_probability=0.9)
    assert pan_profiler.shares(predictions=with_probability, truth=truth) == expected
    with pytest.raises(ProfilerError, match=r"gender_llm and gender_guess\. Rename the one"):
        pan_profiler.shares(predictions=renamed.assign(gender_guess="male"), truth=truth)


def test_ids_in_another_letter_case_are_the_same_authors(people, said, truth):
    posts = pd.DataFrame({"author": people.id, "text": "words of " + people.id.str.zfill(4)})
    expected = pan_profiler.shares(posts, predictions=said, truth=truth)
    posts["author"] = posts.author.mask(people.gender == "female", posts.author.str.upper())
    result = pan_profiler.shares(posts, predictions=said, truth=truth)
    assert result == [pytest.approx(row) for row in expected]
    assert not result.warnings


def test_an_id_that_could_be_either_of_two_authors_is_neither(people, said, truth):
    authors = [*people.id, "Twin", "TWIN"]
    posts = pd.DataFrame({"author": authors, "text": [f"words of {id_:>4}" for id_ in authors]})
    said.loc[len(said)] = ["twin", "female", "a", 1]
    result = pan_profiler.shares(posts, predictions=said, truth=truth)
    assert "that the input lacks are not used: 'twin'" in " ".join(result.warnings)


def test_only_a_class_that_the_predictions_name_is_counted(said, truth):
    truth = truth.assign(gender=truth.gender.map({"female": "woman", "male": "man"}))
    truth.loc[0, "gender"] = "female"
    result = pan_profiler.shares(predictions=said, truth=truth)
    assert {row["class"]: row["counted"] for row in result} == {
        "female": pytest.approx((said.gender == "female").mean()),
        "man": None,
        "woman": None,
    }


def test_a_regression_warns_of_the_naive_fit_only_where_it_has_one(said, truth):
    renamed = truth.assign(gender=truth.gender.map({"female": "woman", "male": "man"}))
    for labels, has_one in [(truth, True), (renamed, False)]:
        result = pan_profiler.regress(predictions=said, truth=labels, formula="likes ~ gender")
        assert (result[0]["naive"] is not None, "naive" in str(result)) == (has_one, has_one)


def test_a_group_with_no_label_gets_no_estimate(said, truth):
    result = pan_profiler.shares(predictions=said, truth=truth[::2], by="forum")
    assert [row["share"] is None for row in result] == [False, False, True, True]
    assert "get no estimate" in str(result)


@pytest.mark.parametrize(
    ("female", "male", "message"),
    [
        (70, 30, "gender:female is '70'"),
        (-0.2, 1.2, "no probability"),
        ("70%", "30%", "is '70%'"),
        (0.7, 0.7, "gender:female, gender:male sum to 1.4"),
    ],
)
def test_what_is_no_probability_is_refused_by_name(said, truth, female, male, message):
    table = said[["id"]].assign(**{"gender:female": female, "gender:male": male})
    with pytest.raises(ProfilerError, match=message):
        pan_profiler.shares(predictions=table, truth=truth)


def test_wrong_requests_are_refused(people, said, truth):
    posts = (
        people[["id"]]
        .rename(columns={"id": "author"})
        .assign(text="words of " + people.id.str.zfill(4))
    )
    twice = pd.concat([said, said.assign(gender="male")])
    for options, message in [
        ({"truth": None}, "needs --truth"),
        ({"model": "general"}, "takes the place of a model"),
        ({"predictions": None}, "Give the posts with -i"),
        ({"predictions": twice}, "one prediction of gender for each author"),
        ({"predictions": people[["id", "said"]], "traits": "gender"}, "It has said"),
        ({"predictions": people[["id", "said"]]}, "has the columns said, and .* has id, gender"),
        ({"corpus": posts.assign(author=posts.index)}, "No author of"),
        ({"by": "site"}, "no column 'site'"),
        ({"per": "year"}, "no dates"),
        ({"bins": [30]}, "gender"),
        ({"bins": [30, 20]}, "rising order"),
    ]:
        with pytest.raises(ProfilerError, match=message):
            pan_profiler.shares(**{"predictions": said, "truth": truth} | options)


def test_the_classes_come_from_the_labels(people, truth):
    probabilities = people[["id"]].assign(
        **{
            f"gender:{name}": 0.1 + 0.7 * (people.said == name)
            for name in ("female", "male", "other")
        }
    )

    def estimated(labels):
        return pan_profiler.shares(predictions=probabilities, truth=truth.assign(gender=labels))

    plain = figures(estimated(truth.gender))
    assert list(plain.index) == ["female", "male", "other"]
    assert plain.share["other"] == 0 < plain.high["other"]
    renamed = figures(estimated(truth.gender.map({"female": "M", "male": "H"})))
    assert list(renamed.index) == ["h", "m"]
    np.testing.assert_allclose(renamed.loc["m"], plain.loc["female"])
    assert "female" not in figures(estimated(truth.gender.replace("female", "woman"))).index

    result = estimated(truth.gender.mask(truth.index % 10 < 3, "nonbinary"))
    assert figures(result).share["nonbinary"] == pytest.approx(0.3, abs=0.02)
    assert figures(result).share.sum() == pytest.approx(1)
    assert "nonbinary (45 labelled)" in str(result)


def test_bands_of_a_number(people):
    guessed, ages = people[["id", "guess"]].rename(columns={"guess": "age"}), people[["id", "age"]]
    census = pan_profiler.shares(predictions=guessed, truth=ages, bins=[18, 25, 35])
    bands = pd.cut(people.age, [0, 17, 24, 34, 99], labels=["xx-17", "18-24", "25-34", "35-xx"])
    expected = bands.value_counts(normalize=True, sort=False)
    assert figures(census).share.to_dict() == pytest.approx(expected.to_dict())

    groups = figures(pan_profiler.shares(predictions=guessed, truth=ages[:150], traits="age_group"))
    assert list(groups.index) == ["xx-17", "18-24", "25-34", "35-49", "50-64", "65-xx"]
    middle = groups.loc["35-49"]
    assert middle.low < people.age.between(35, 49).mean() < middle.high < middle.low + 0.125


def test_bands_need_labels():
    command = ("shares", "-i", FORUMS / "posts.csv", "-m", "general", "--jobs", 1)
    assert "need labels" in run(*command, "--trait", "age_group", status=2).stderr
    assert "need labels" in run(*command, "--bins", "18,25", status=1).stderr


def test_an_empty_cell_in_a_list_of_everyone_was_not_drawn_however_few(people, said):
    everyone = people[["id", "gender"]]
    listed = everyone.assign(gender=everyone.gender[:400])
    result = pan_profiler.shares(predictions=said, truth=listed)
    assert result == pan_profiler.shares(predictions=said, truth=everyone[:400])
    assert "200 authors with an empty cell for gender are taken as not drawn" in str(result)
    unsure = pan_profiler.shares(predictions=said, truth=listed.fillna("unsure"))
    assert unsure[0]["high"] - unsure[0]["low"] > 1 / 3


def test_a_balanced_draw_is_not_unbalanced_by_the_predictions(people, said):
    """With every group of one class, a draw by group gives the exact share."""
    drawn = people.groupby("gender").head(40)
    truth = drawn[["id", "gender"]].assign(
        chance=drawn.gender.map(40 / people.gender.value_counts())
    )
    true = (people.gender == "female").mean()
    assert pan_profiler.shares(predictions=said, truth=truth)[0]["share"] == pytest.approx(true)
    fit = pan_profiler.regress(predictions=said, truth=truth, formula="gender ~ 1", family="linear")
    assert fit[0]["estimate"] == pytest.approx(1 - true)


@pytest.fixture(scope="module")
def german(people):
    """Posts in a language that no model knows, whose words tell a trait that none has."""
    rng = np.random.default_rng(1)
    words = {"female": ["Rad", "Bahn", "Wald"], "male": ["Auto", "Stau", "Wald"]}
    texts = [" ".join(rng.choice(words[gender], 6)) for gender in people.gender]
    posts = people[["id", "likes"]].rename(columns={"id": "author"}).assign(text=texts)
    return posts, people[["id"]].assign(party=people.gender.map({"female": "grün", "male": "rot"}))


def test_a_trait_that_no_model_has_is_learnt_from_the_labels(german):
    posts, parties = german
    result = pan_profiler.shares(posts, truth=parties[:100], traits="party", lang="de")
    row = result[0]
    assert row["low"] < (parties.party == "grün").mean() < row["high"] < row["low"] + 0.12
    assert (row["class"], row["authors"], result.failures) == ("grün", 600, [])
    assert "cross-fitting" in str(result)

    few = pan_profiler.shares(posts, truth=parties[:21], traits="party", lang="de")
    assert few[0]["share"] == pytest.approx((parties.party[:21] == "grün").mean())
    assert "labels are used alone" in str(few)


def test_cross_fitting_finds_nothing_in_noise(german):
    posts, parties = german
    rng = np.random.default_rng(2)
    noise = posts.assign(text=[" ".join(map(str, rng.integers(300, size=40))) for _ in posts.index])
    row = pan_profiler.shares(noise, truth=parties[:100], traits="party", lang="de")[0]
    assert row["high"] - row["low"] > 0.175


def test_a_name_in_a_formula_is_a_column_of_the_input_before_one_of_the_truth(german):
    posts, parties = german
    truth = parties[:120].assign(likes=0)
    effect = pan_profiler.regress(posts, formula="likes ~ party", truth=truth)[1]
    assert effect["term"] == "party[T.rot]"
    assert effect["low"] < -2 < effect["high"] < effect["low"] + 1.2


def test_an_unlabelled_prediction_is_not_taken_for_observed(people, said, truth):
    with pytest.raises(ProfilerError, match="input:age"):
        pan_profiler.regress(
            predictions=said.assign(age=people.guess), truth=truth, formula="likes ~ gender + age"
        )


def test_results_for_a_paper(said, truth, tmp_path):
    said.assign(forum=said.forum.replace("a", "=a")).to_csv(tmp_path / "said.csv", index=False)
    truth.to_csv(tmp_path / "truth.csv", index=False)
    given = ("--predictions", tmp_path / "said.csv", "--truth", tmp_path / "truth.csv")
    output, shares = tmp_path / "out.csv", ("shares", *given, "--by", "forum", "--versus", "b")

    rows, table = run_json(*shares, "-o", output), pd.read_csv(output)
    assert table["conf.low"].tolist() == pytest.approx([row["low"] for row in rows])
    assert table.group[0] == "'=a"
    assert f"{100 * rows[0]['difference']:+.1f}" in run(*shares).stdout

    rows = run_json("regress", *given, "--formula", "likes ~ gender", "-o", output)
    table = pd.read_csv(output)
    assert list(table)[:7] == [
        "term", "estimate", "std.error", "statistic", "p.value", "conf.low", "conf.high"
    ]  # fmt: skip
    assert table["std.error"].tolist() == pytest.approx([row["std_error"] for row in rows])

    table.assign(note="mine").to_csv(output, index=False)
    assert "--force" in run(*shares, "-o", output, status=2).stderr
    assert "an input" in run(*shares, "-o", given[1], "--force", status=2).stderr

    result = pan_profiler.shares(predictions=said, truth=truth, by="forum")
    drawn = [line.get_xdata()[0] for axes in result.plot().axes for line in axes.lines]
    assert drawn == [row["share"] for row in result[:2]]
