"""`regress`, on invented authors whose words hint at their gender and age, and at their forum."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import pan_profiler
from tests.helpers import run, run_json

SIZE = 900


def invent(size, seed):
    """In the forum `b`, everyone uses some of the men's words, which misleads a model."""
    rng = np.random.default_rng(seed)
    male, forum = rng.integers(0, 2, size), rng.choice(list("abc"), size)
    people = pd.DataFrame(
        {
            "author": [f"u{seed}-{number}" for number in range(size)],
            "gender": np.array(["female", "male"])[male],
            "male": male,
            "forum": forum,
            "age": np.round(30 + 4 * (forum == "c") + 6 * rng.normal(size=size)),
            "likes": np.round(np.exp(2 + 0.3 * male + 0.5 * rng.normal(size=size))),
        }
    )
    manly = 0.38 + 0.24 * male + (0.2 * (forum == "b") if seed else 0)
    old = ((people.age - 5) / 50).clip(0, 1)
    people["text"] = [
        " ".join(
            f"{word}{rng.integers(4)}"
            for word in (
                *rng.choice(["oak", "elm"], 14, p=[a, 1 - a]),
                *rng.choice(["tea", "pop"], 30, p=[b, 1 - b]),
            )
        )
        for a, b in zip(manly, old, strict=True)
    ]
    return people


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return pan_profiler.train(
        invent(300, 0)[["author", "text", "gender", "age"]],
        tmp_path_factory.mktemp("regress"),
        traits=["gender", "age:number"],
        lang="en",
    )


@pytest.fixture(scope="module")
def people():
    return invent(SIZE, 1)


def regress(people, model, formula, truth=None, **options):
    truth = people if truth is None else truth
    labels = truth.filter(["author", "gender", "age", "chance"])
    posts = people.drop(columns=["gender", "age"])
    return pan_profiler.regress(posts, model, formula=formula, truth=labels, **options)


def by_term(result):
    return result.to_frame().set_index("term")


@pytest.mark.parametrize(
    ("formula", "fit"),
    [
        ("age ~ gender * forum", smf.ols),
        ("log(likes) ~ gender + center(age) + I(age**2)", smf.ols),
        ("gender ~ age + C(forum, Treatment('b'))", smf.logit),
    ],
)
def test_with_every_author_labelled_it_is_statsmodels(people, model, formula, fit):
    theirs = formula.replace("gender ~", "male ~").replace("log(", "np.log(")
    options = {"disp": False} if fit is smf.logit else {}
    expected = fit(theirs, people).fit(cov_type="HC3", **options)
    result = regress(people, model, formula)
    ours, terms = by_term(result), list(expected.params.index)
    assert set(ours.index) == set(terms)
    np.testing.assert_allclose(ours.estimate[terms], expected.params, rtol=1e-6)
    np.testing.assert_allclose(ours.labels_only, ours.estimate)
    # statsmodels makes no allowance for leverage in a logistic fit.
    tolerance = 1e-6 if fit is smf.ols else 0.01
    np.testing.assert_allclose(ours.std_error[terms], expected.bse, rtol=tolerance)
    if fit is smf.ols:
        covariance = result.covariance.loc[terms, terms]
        np.testing.assert_allclose(covariance, expected.cov_params(), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("family", ["linear", "poisson"])
def test_with_survey_weights_it_is_statsmodels_too(people, model, family):
    people = people.assign(w=1 + people.index % 4)
    if family == "linear":
        expected = smf.wls("likes ~ gender + age", people, weights=people.w).fit(cov_type="HC3")
    else:
        poisson = sm.families.Poisson()
        expected = smf.glm("likes ~ gender + age", people, family=poisson, var_weights=people.w)
        expected = expected.fit(cov_type="HC0")
    ours = by_term(regress(people, model, "likes ~ gender + age", weight="w", family=family))
    np.testing.assert_allclose(ours.estimate, expected.params, rtol=1e-6)
    np.testing.assert_allclose(ours.std_error, expected.bse, rtol=0.01)


def test_an_outcome_of_0_and_1_stays_linear(people, model):
    result = regress(people, model, "male ~ age")
    np.testing.assert_allclose(by_term(result).estimate, smf.ols("male ~ age", people).fit().params)
    assert "male is 0 or 1, and the fit is linear" in str(result)


def test_ppi_agrees_on_a_predicted_outcome(people, model):
    from ppi_py import ppi_ols_ci

    sample = people.sample(200, random_state=0)
    ours = by_term(regress(people, model, "age ~ forum", sample))
    predicted = model.predict(people[["author", "text"]]).set_index("id").age[people.author]
    x = np.column_stack([np.ones(SIZE), people.forum == "b", people.forum == "c"])
    drawn, predicted = people.index.isin(sample.index), predicted.to_numpy()
    low, high = ppi_ols_ci(
        x[drawn], people.age[drawn].to_numpy(), predicted[drawn], x[~drawn], predicted[~drawn], 0.05
    )
    assert (abs(ours.estimate - (low + high) / 2) < 0.2 * (high - low)).all()
    np.testing.assert_allclose(ours.high - ours.low, high - low, rtol=0.15)


def test_labels_undo_the_naive_regressions_false_effect(people, model):
    true = smf.logit("male ~ forum", people).fit(disp=False).params["forum[T.b]"]
    sample = people.sample(200, random_state=1)
    effect = by_term(regress(people, model, "gender ~ forum", sample)).loc["forum[T.b]"]
    assert effect.low < true < effect.high < effect.naive
    alone = smf.logit("male ~ forum", sample).fit(disp=False).conf_int().loc["forum[T.b]"]
    assert effect.high - effect.low < alone[1] - alone[0]


def test_chances_and_blanks_are_allowed_for(people, model):
    chance = np.where(people.male, 0.6, 0.15)
    drawn = people.assign(chance=chance)[np.random.default_rng(0).random(SIZE) < chance]
    row = by_term(regress(people, model, "gender ~ 1", drawn, family="linear")).loc["Intercept"]
    assert row.low < people.male.mean() < row.high < 0.62

    sheet = people.sample(300, random_state=2)
    sheet.loc[sheet.index[sheet.male == 0][:100], "gender"] = None
    result = regress(people, model, "gender ~ 1", sheet, family="linear")
    assert result[0]["low"] < people.male.mean() < result[0]["high"]
    assert "100 rows left blank" in str(result)


def test_bots_are_outside_the_population(people, model):
    marked = people.assign(gender=people.gender.mask(people.index < 100, "bot"))
    expected = smf.ols("likes ~ gender", people[100:]).fit().params
    ours = by_term(regress(people, model, "likes ~ gender", marked))
    np.testing.assert_allclose(ours.estimate, expected[ours.index])


def test_a_number_is_averaged_over_posts_and_words_that_vary_are_refused(people, model):
    posts = pd.concat([people, people.assign(likes=people.likes + 2, forum="d", text="oak1 tea1")])
    result = regress(posts, model, "likes ~ gender", people)
    expected = smf.ols("I(likes + 1) ~ gender", people).fit().params
    np.testing.assert_allclose(by_term(result).estimate, expected)
    assert "likes varies among an author's posts, it is their mean" in str(result)
    with pytest.raises(pan_profiler.ProfilerError, match="forum"):
        regress(posts, model, "age ~ forum", people)


def test_the_command_with_a_column_named_like_a_trait(people, model, tmp_path):
    people.assign(age=people.likes).to_csv(posts := tmp_path / "posts.csv", index=False)
    people[["author", "gender"]].to_csv(truth := tmp_path / "truth.csv", index=False)
    command = ("regress", "-i", posts, "-m", model.path, "--formula", "input:age ~ gender")
    rows = run_json(*command, "--truth", truth, "--figure", tmp_path / "f.svg")
    assert list(rows[1]) == [
        "term",
        "estimate",
        "low",
        "high",
        "p",
        "naive",
        "std_error",
        "labels_only",
    ]
    assert rows[1]["term"] == "gender[T.male]"
    assert rows[1]["estimate"] == pytest.approx(np.diff(people.groupby("male").likes.mean())[0])
    assert "gender[T.male]" in (tmp_path / "f.svg").read_text()
    assert "pan-profiler sample" in run(*command, status=2).stderr


@pytest.mark.parametrize(
    ("formula", "labelled", "cause"),
    [
        ("age ~ likes + I(2 * likes)", SIZE, r"I\(2 \* likes\) is collinear: .* likes"),
        ("gender ~ likes + male", SIZE, "male is separated"),
        ("age ~ rare", 200, "too few labels where rare is 'yes'"),
        ("age ~ forum", 12, "too few labels: 12 authors"),
        ("age ~ log(male)", SIZE, r"log\(male\) is undefined"),
        ("forum ~ gender", SIZE, "has 3 classes"),
        ("age ~ shoe", SIZE, "shoe"),
    ],
)
def test_the_cause_of_a_refusal_is_named(people, model, formula, labelled, cause):
    people = people.assign(rare=np.where(people.index < SIZE - 30, "no", "yes"))
    with pytest.raises(pan_profiler.ProfilerError, match=cause):
        regress(people, model, formula, people[:labelled])


def test_labels_that_are_no_random_sample_are_refused(people, model):
    chosen = pd.concat([people[people.male == 1][:180], people[people.male == 0][:20]])
    with pytest.raises(pan_profiler.ProfilerError, match="not a random sample"):
        regress(people, model, "likes ~ gender", chosen)


def test_labels_chosen_by_a_column_of_the_formula_are_refused(people, model):
    people = people.assign(site=np.where(people.index % 10, "large", "small"))
    as_many_of_each = people.groupby("site").sample(80, random_state=0)
    with pytest.raises(pan_profiler.ProfilerError, match="values of site"):
        regress(people, model, "age ~ site", as_many_of_each)
    with pytest.raises(pan_profiler.ProfilerError, match="values of likes"):
        regress(people, model, "age ~ likes", people.nlargest(200, "likes"))
    chances = as_many_of_each.site.map(80 / people.site.value_counts())
    assert regress(people, model, "age ~ site", as_many_of_each.assign(chance=chances))


@pytest.mark.parametrize("formula", ["age ~ gender", "gender ~ age"])
def test_a_trait_that_is_known_for_everyone_makes_no_blanks(people, model, formula):
    everyone = people.assign(gender=people.gender[:200])
    ours, drawn = (regress(people, model, formula, truth) for truth in (everyone, people[:200]))
    assert ours[1]["estimate"] == pytest.approx(drawn[1]["estimate"], abs=0.01)
    assert ours[1]["high"] == pytest.approx(drawn[1]["high"], abs=0.01)


@pytest.mark.parametrize(
    "code",
    ["open({!r}, 'w')", "{{open({!r}, 'w')}}", "log(open({!r}, 'w'))", "I([open({!r}, 'w')])"],
)
def test_a_formula_cannot_run_code(people, model, tmp_path, code):
    with pytest.raises(pan_profiler.ProfilerError, match="formula"):
        regress(people, model, "age ~ " + code.format(str(tmp_path / "ran")))
    assert not (tmp_path / "ran").exists()


def test_a_columns_name_or_value_is_not_code(people, model, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    hostile = people.assign(**{code: people.likes}, forum=people.forum.replace("c", code))
    result = regress(hostile, model, f"age ~ forum + log(`{code}`) + `{code}`", people)
    assert f"forum[T.{code}]" in by_term(result).index
    assert not (tmp_path / "ran").exists()
