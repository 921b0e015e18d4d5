"""One reading of cells, in every command. All authors and labels here are invented."""

import re

import numpy as np
import pandas as pd
import pytest

import pan_profiler
from pan_profiler import ProfilerError
from tests.helpers import run, run_json
from tests.invented import people, write, write_pan, write_truth

SIZE = 60


@pytest.fixture
def authors():
    listed = people([("female", "male")], count=SIZE, seed=3)
    frame = pd.DataFrame(
        [(id_, gender, " ".join(texts)) for id_, (gender,), texts in listed],
        columns=["author", "gender", "text"],
    )
    frame["x"] = np.arange(SIZE) % 7 + 1
    frame["y"] = 3 * frame.x + 10 * (frame.gender == "male") + np.arange(SIZE) % 3
    return frame


def saved(frame, path):
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    elif path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        frame.to_parquet(path)
    return path


def regress(posts, model, formula, truth, **options):
    labels = truth[["author", "gender"]]
    return pan_profiler.regress(posts, model, formula=formula, truth=labels, **options)


def slope_of_x(result):
    return result.to_frame().set_index("term").estimate["x"]


def least_squares(frame):
    columns = np.column_stack([frame.x, frame.gender == "male", np.ones(len(frame))])
    return np.linalg.lstsq(columns.astype(float), frame.y.astype(float))[0][0]


def with_cells(frame, column, *cells):
    return frame.assign(**{column: [*cells, *map(str, frame[column][len(cells) :])]})


@pytest.mark.parametrize("cell", ["None", "NA", "n/a", "-", "?", "unknown", "#DIV/0!", ".a"])
def test_a_missing_covariate_leaves_its_author_out_and_the_others_numbers(authors, model, cell):
    result = regress(with_cells(authors, "x", cell, cell), model, "y ~ gender + x", authors)
    assert slope_of_x(result) == pytest.approx(least_squares(authors[2:]))
    assert any("2 authors" in warning for warning in result.warnings)


def test_a_missing_weight_leaves_its_author_out(authors, model):
    posts, truth = with_cells(authors, "x", *["None"] * 3), authors[["author", "gender"]]
    female, _ = pan_profiler.shares(posts, model, traits=["gender"], truth=truth, weight="x")
    rest = authors[3:]
    assert female["share"] == pytest.approx(np.average(rest.gender == "female", weights=rest.x))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["987", "1.004"], "'1.004', which may be 1.004 or 1004"),
        (["987", "1,004"], "'1,004', which may be 1.004 or 1004"),
        (["-99"], "'-99', .* code for a missing value"),
        (["-9"], "'-9', .* code for a missing value"),
        (["999", "999"], "'999', .* code for a missing value"),
        (["2.5", "many"], "'many', and most of its other cells are numbers"),
    ],
)
def test_a_doubtful_number_is_refused_as_a_covariate_and_as_a_weight(
    authors, model, tmp_path, cells, cause
):
    posts = saved(with_cells(authors, "x", *cells), tmp_path / "posts.csv")
    with pytest.raises(ProfilerError, match=f"x is {cause}"):
        regress(posts, model, "y ~ gender + x", authors)
    with pytest.raises(ProfilerError, match=f"x is {cause}"):
        pan_profiler.shares(posts, model, weight="x")


@pytest.mark.parametrize(
    ("cells", "values", "literal"),
    [
        (["1.004", "1.250.000"], [1_004, 1_250_000], []),
        (["1,004", "2.5", "1 200"], [1_004, 2.5, 1_200], []),
        (["-9", "500"], [-9, 500], []),
        (["-9", "-4", "0"], [-9, -4, 0], []),
        (["-99"], [-99], ["-99"]),
        (["987", "1.004"], [987, 1.004], ["1.004"]),
    ],
)
def test_a_number_that_is_settled_or_meant_is_used(
    authors, model, tmp_path, cells, values, literal
):
    posts = saved(with_cells(authors, "x", *cells), tmp_path / "posts.csv")
    truth = saved(authors[["author", "gender"]], tmp_path / "labels.csv")
    command = ("regress", "-i", posts, "-m", model, "--truth", truth, "--formula", "y ~ gender + x")
    rows = run_json(*command, *(part for value in literal for part in ("--literal", value)))
    meant = authors.assign(x=[*values, *authors.x[len(values) :]])
    assert rows[-1]["estimate"] == pytest.approx(least_squares(meant))


def test_a_data_frames_own_numbers_are_never_in_doubt(authors, model):
    posts = authors.assign(x=[987, 1.004, *authors.x[2:]])
    result = regress(posts, model, "y ~ gender + x", authors)
    assert slope_of_x(result) == pytest.approx(least_squares(posts))


@pytest.mark.parametrize(
    ("name", "options", "is_a_word"),
    [
        ("posts.csv", {}, False),
        ("posts.xlsx", {}, False),
        ("posts.csv", {"literal": ["NA"]}, True),
        ("quoted.csv", {}, True),
        ("posts.jsonl", {}, True),
        ("posts.parquet", {}, True),
    ],
)
def test_na_is_missing_or_a_word_in_every_command_alike(
    authors, model, tmp_path, name, options, is_a_word
):
    authors["region"] = np.repeat(["EU", "AS", "NA"], SIZE // 3)
    authors.loc[0, "author"] = "NA"
    posts = saved(authors, tmp_path / name)
    if name == "quoted.csv":  # as readr writes a string that it would otherwise read as missing
        write(posts, posts.read_text().replace(",NA\n", ',"NA"\n').replace("\nNA,", '\n"NA",'))
    region, europeans = ("NA", 20) if is_a_word else ("", 19)

    estimates = pan_profiler.shares(posts, model, by="region", traits=["gender"], **options)
    sizes = {row["group"]: row["authors"] + row["left_out"] for row in estimates}
    assert sizes == {"EU": europeans, "AS": 20, region: 20}
    counted = "region is missing in 20 rows of 20 authors, where it is 'NA'"
    assert any(counted in warning for warning in estimates.warnings) != is_a_word

    fit = pan_profiler.regress(posts, model, formula="y ~ gender + region", truth=posts, **options)
    assert fit.authors == (60 if is_a_word else 39)
    assert any(row["term"] == "region[T.NA]" for row in fit) == is_a_word

    kept = pan_profiler.load(model).profile_corpus(posts, keep=["region"], **options)
    assert {one.columns["region"] for one in kept} == {"EU", "AS", region}
    drawn = pan_profiler.sample(posts, SIZE, by="region", model=model, **options)
    assert ("NA" in set(drawn.to_frame().id)) == is_a_word


def test_every_spelling_of_a_missing_value_is_one_group_and_none_is_a_word(authors, model):
    authors["faith"] = np.resize(["None", "Nan", "", "N/A", "null", "#N/A"], SIZE)
    estimates = pan_profiler.shares(authors, model, by="faith", traits=["gender"])
    sizes = {row["group"]: row["authors"] + row["left_out"] for row in estimates}
    assert sizes == {"None": 10, "Nan": 10, "": 40}
    fit = regress(authors, model, "y ~ faith", authors)
    assert (fit.authors, fit[1]["term"]) == (20, "faith[T.None]")


def test_a_word_na_survives_a_score_table(authors, model, tmp_path):
    posts = saved(authors.assign(region="NA"), tmp_path / "posts.parquet")
    scores = tmp_path / "scores.csv"
    run("predict", "-i", posts, "-m", model, "--keep", "region", "--scores", scores)
    truth = authors[["author", "gender"]]
    estimates = pan_profiler.shares(predictions=scores, truth=truth, by="region", traits=["gender"])
    assert {row["group"] for row in estimates} == {"NA"}


def test_a_truths_column_of_groups_has_the_same_missing_values(authors, tmp_path):
    labels = authors[["author", "gender"]].assign(region=np.resize(["EU", "NA", "N/A", ""], SIZE))
    scores = saved(
        labels[["author", "gender"]].rename(columns={"author": "id"}), tmp_path / "s.csv"
    )
    result = pan_profiler.evaluate(scores, saved(labels, tmp_path / "t.csv"), by="region")
    assert "'EU'" in repr(result.to_json())
    assert not re.search("'N/?A'", repr(result.to_json()))


@pytest.mark.parametrize(("name", "classes"), [("t.csv", {"eu"}), ("t.jsonl", {"eu", "na"})])
def test_na_among_labels_and_their_ids_follows_the_same_rule(authors, tmp_path, name, classes):
    truth = authors[["author"]].assign(region=np.resize(["EU", "NA"], SIZE))
    truth.loc[0, "author"] = "NA"
    found = pan_profiler.validate(authors, truth=saved(truth, tmp_path / name))
    assert set(found.languages["und"].traits["region"]) == classes


@pytest.mark.parametrize(
    ("column", "others", "counts"),
    [("employer", "school", False), ("account", "person", True), ("variety", "canada", True)],
)
def test_an_organisation_counts_only_where_it_describes_the_account(
    authors, model, column, others, counts
):
    is_marked = (authors.gender == "male") & (authors.index < 30)
    truth = authors[["author", "gender"]].assign(
        **{column: np.where(is_marked, "organisation", others)}
    )
    female, _ = pan_profiler.shares(authors, model, traits=["gender"], truth=truth)
    assert female["share"] == pytest.approx(30 / 45 if counts else 30 / 60)


def test_training_on_a_sheet_keeps_people_whose_employer_is_an_organisation(authors, tmp_path):
    employers = np.where(authors.gender == "male", "organisation", "school")
    sheet = authors[["author", "gender"]].assign(employer=employers, chance=1)
    trained = pan_profiler.train(authors, tmp_path / "m", truth=sheet, traits=["gender"])
    assert set(trained.profile("hello").probabilities["gender"]) == {"female", "male"}


@pytest.mark.parametrize("name", ["gt.csv", "es.csv", "id.tsv", "gt.txt", "es.txt"])
def test_a_truth_files_name_is_no_language(tmp_path, name):
    listed = people([("female", "male")])
    corpus = write_pan(tmp_path / "corpus/en", listed).parent
    (corpus / "en/truth.txt").unlink()
    rows = "".join(f"{id_},{gender}\n" for id_, (gender,), _ in listed)
    truth = write(tmp_path / name, "user,gender\n" + rows)
    if truth.suffix == ".txt":
        write_truth(truth, listed)
    found = run_json("validate", "-i", corpus, "--truth", truth)
    assert list(found["languages"]["en"]["traits"].values()) == [{"female": 12, "male": 12}]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ gender + x-log", "write `x-log`, in backticks"),
        ("y ~ gender + input:x-log", "`x-log`"),
        ("y-log ~ gender", "`y-log`"),
        ("y ~ -x + gender", "subtracts the term x"),
        ("y ~ gender + (x - y2)", "subtracts the term y2"),
        ("y ~ gender + x + x^2", r"write I\(x\*\*2\)"),
        ("y ~ gender + x**3", r"write I\(x\*\*3\)"),
        ("y^2 ~ gender", r"write I\(y\*\*2\)"),
        ("y ~ gender + x*x", r"write I\(x\*\*2\)"),
        ("y ~ gender + x:x", r"write I\(x\*\*2\)"),
    ],
)
def test_a_formula_that_would_lose_a_term_is_refused(authors, model, formula, cause):
    with pytest.raises(ProfilerError, match=cause):
        regress(authors.assign(**{"x-log": np.log(authors.x)}), model, formula, authors)


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("y ~ gender * x - gender:x", 3),
        ("y ~ (gender + x)^2", 4),
        ("y ~ gender + `x-log` - 1", 3),
        ("y ~ gender + x + I(x**2)", 4),
    ],
)
def test_a_formula_may_subtract_a_term_that_it_has(authors, model, formula, terms):
    posts = authors.assign(**{"x-log": np.log(authors.x)})
    assert len(regress(posts, model, formula, authors)) == terms
