"""What a table's labels mean. All authors and labels here are invented."""

import csv
import json
import sys

import pytest
from lxml import etree

from pan_profiler.corpus.labels import join_truths, read_truth
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError
from pan_profiler.traits import representative_age, trait_name
from tests.helpers import predictions, run, run_json, table
from tests.invented import people, write, write_pan

GENDERS = ("female", "male")


def write_table(path, header, rows):
    with write(path, "").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_posts(path, columns, authors):
    """A row a post, with the author's labels on each."""
    rows = ([id_, *labels, text] for id_, labels, texts in authors for text in texts)
    return write_table(path, ["user", *columns, "text"], rows)


def traits_of(model):
    (entry,) = json.loads((model / "model.json").read_bytes())["entries"]
    return {trait["name"]: trait["classes"] or trait["range"] for trait in entry["traits"]}


def truth_with(tmp_path, header, cells, *traits):
    rows = [(f"u{number}", cell) for number, cell in enumerate(cells)]
    path = write_table(tmp_path / "truth.csv", ["user", header], rows)
    return read_truth(path, ReadOptions(), traits=traits)


def labels_in(truth):
    (file,) = truth.files.values()
    return [label for author in file.labels.values() for label in author.values()]


def test_only_the_named_columns_of_a_table_of_posts_are_read(tmp_path):
    authors = people([GENDERS])
    posts = write_posts(tmp_path / "posts.csv", ["gender"], authors)
    command = ("train", "-i", posts, "--truth", posts, "-o", tmp_path / "m")
    assert "name the columns of labels with --trait" in run(*command, status=1).stderr
    run(*command, "--trait", "gender")
    assert traits_of(tmp_path / "m") == {"gender": list(GENDERS)}

    write_posts(posts, ["gender"], [*authors, ("s0n001", [""], ["a"]), ("s0n000", ["M"], ["b"])])
    stderr = run(*command, "--trait", "gender", status=1).stderr
    assert "s0n000" in stderr
    assert "gender is 'M' here and 'female' there" in stderr


def test_labels_find_their_authors_in_another_letter_case(tmp_path):
    authors = people([GENDERS])
    posts = write_posts(tmp_path / "posts.csv", [], [(id_, [], texts) for id_, _, texts in authors])
    outputs = []
    for name, spell in [("exact", str), ("capitals", str.upper)]:
        rows = [(spell(id_) if label == "male" else id_, label) for id_, (label,), _ in authors]
        truth = write_table(tmp_path / name / "labels.csv", ["user", "gender"], rows)
        model, scores = tmp_path / name / "model", tmp_path / name / "scores.csv"
        assert "no label" not in run("train", "-i", posts, "--truth", truth, "-o", model).stderr
        run("predict", "-i", posts, "-m", model, "--scores", scores)
        (result,) = run_json("evaluate", "-i", scores, "-t", truth)["languages"].values()
        assert result["predicted"] == len(authors)
        outputs.append((table(scores), result))
    assert outputs[0] == outputs[1]


def test_years_in_the_inputs_own_column_stay_years_through_to_evaluate(tmp_path):
    posts = write_posts(tmp_path / "posts.csv", ["Gender", "Age"], people([GENDERS, ("20", "50")]))
    model, scores, output = tmp_path / "m", tmp_path / "s.csv", tmp_path / "out"
    run("train", "-i", posts, "--trait", "gender", "--trait", "age:number", "-o", model)
    assert traits_of(model) == {"gender": list(GENDERS), "age": [20, 50]}
    run("predict", "-i", posts, "-m", model, "--scores", scores, "-o", output)
    for predicted in (scores, output):
        (result,) = run_json("evaluate", "-i", predicted, "-t", posts)["languages"].values()
        assert result["measures"]["gender"] == 1
        assert result["measures"]["age"] < 5

    run("train", "-i", posts, "--trait", "age", "-o", tmp_path / "binned")
    assert traits_of(tmp_path / "binned") == {"age_group": ["18-24", "50-64"]}

    pan = write_pan(tmp_path / "pan", people([GENDERS, ("20", "50")], seed=1))
    truth = (pan / "truth.txt").read_text().replace(":20", ":18-24").replace(":50", ":50-64")
    write(pan / "truth.txt", truth)
    run("predict", "-i", pan, "-m", model, "-o", output := tmp_path / "2013", "--edition", 2013)
    assert [predictions(output)[f"s1n00{i}"]["age_group"] for i in (0, 1)] == ["20s", "30s"]
    write(scores, "id,gender,age\ns1n000,female,24.9\ns1n001,female,49.9\n")
    (result,) = run_json("evaluate", "-i", scores, "-t", pan)["languages"].values()
    assert result["confusion"]["age_group"]["18-24"]["18-24"] == 1
    assert result["confusion"]["age_group"]["50-64"]["50-64"] == 0


def test_a_trait_may_be_in_the_truth_file_and_another_in_the_input(tmp_path):
    authors = people([GENDERS, ("red", "blue")])
    write_posts(
        tmp_path / "c/posts.csv", ["gender"], [(i, labels[:1], t) for i, labels, t in authors]
    )
    write_table(
        tmp_path / "c/truth.csv", ["user", "team"], [(i, labels[1]) for i, labels, _ in authors]
    )
    command = ("train", "-i", tmp_path / "c", "-o", tmp_path / "m", "--trait", "team", "--trait")
    run(*command, "gender")
    assert traits_of(tmp_path / "m").keys() == {"team", "gender"}
    assert "There is no trait sex" in run(*command, "sex", status=2).stderr


def test_a_long_scale_of_whole_scores_must_be_declared(tmp_path):
    authors = people([[str(score) for score in range(14)]], count=28)
    posts = write_posts(tmp_path / "posts.csv", ["score"], authors)
    command = ("train", "-i", posts, "-o", model := tmp_path / "m", "--trait")
    assert "--trait score:number" in run(*command, "score", status=1).stderr
    assert not model.exists()
    run(*command, "score:class")
    assert len(traits_of(model)["score"]) == 14
    assert "score:number" not in run(*command, "score:number").stderr
    assert traits_of(model) == {"score": [0, 13]}
    run("predict", "-i", posts, "-m", model, "-o", tmp_path / "out")
    (result,) = run_json("evaluate", "-i", tmp_path / "out", "-t", posts)["languages"].values()
    assert result["measures"]["RMSE"] < 3


def test_fractions_may_be_declared_classes(tmp_path):
    posts = write_posts(tmp_path / "c/posts.csv", ["stars"], people([("0.5", "1.5")])).parent
    run("train", "-i", posts, "-o", tmp_path / "m", "--trait", "stars:class")
    run("predict", "-i", posts, "-m", tmp_path / "m", "--scores", scores := tmp_path / "s.csv")
    assert table(scores)["s0n000"]["stars"] == "0.5"
    assert run_json("evaluate", "-i", scores, "-t", posts)["ranking"] == 1


def test_a_column_that_is_unique_per_user_is_refused(tmp_path):
    authors = people([GENDERS])
    write_posts(tmp_path / "c/posts.csv", [], [(id_, [], texts) for id_, _, texts in authors])
    rows = [(id_, gender, f"{id_}@example.org") for id_, (gender,), _ in authors]
    write_table(tmp_path / "c/truth.csv", ["user", "gender", "Email"], rows)
    stderr = run("train", "-i", tmp_path / "c", "-o", tmp_path / "m", status=1).stderr
    assert "email has 24 classes among 24 authors" in stderr
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["25,000", "1,250,000", "900"], [25_000, 1_250_000, 900]),
        (["25,000", "3.5", "1,200.50"], [25_000, 3.5, 1_200.5]),
        (["25,000", "0,125", "3,5"], [25, 0.125, 3.5]),
        (["25.000", "1.250,5", "\N{MINUS SIGN}2"], [25_000, 1_250.5, -2]),
        (["25\N{NO-BREAK SPACE}000", "1'200", "1e3"], [25_000, 1_200, 1_000]),
        (["3.125", "2.500", "4.000"], [3.125, 2.5, 4]),
        (["3.125", "2"], [3.125, 2]),
    ],
)
def test_the_column_settles_what_a_comma_or_a_point_means(tmp_path, cells, numbers):
    assert labels_in(truth_with(tmp_path, "income", cells, "income:number")) == numbers


@pytest.mark.parametrize("cell", ["25,000", "25,500", "25.500"])
@pytest.mark.parametrize("trait", ["income", "income:number"])
def test_a_number_that_the_column_does_not_settle_is_refused(tmp_path, cell, trait):
    with pytest.raises(InputError, match=f"line 3: income is '{cell}'.*thousands separator"):
        truth_with(tmp_path, "income", ["900", cell], trait)


def test_classes_keep_their_digits(tmp_path):
    cells = ["25,000", "25000", "1,250,000", "007"]
    assert labels_in(truth_with(tmp_path, "band", cells)) == ["25000", "25000", "1250000", "007"]
    assert labels_in(truth_with(tmp_path, "band", ["25,000", "25"], "band:class")) == [
        "25,000",
        "25",
    ]


def test_a_trait_called_no_hijos_is_trained_written_and_scored(tmp_path):
    posts = write_posts(tmp_path / "posts.csv", ["Nº hijos"], people([("0", "2")]))
    run("train", "-i", posts, "--trait", "Nº hijos", "-o", tmp_path / "m")
    run("predict", "-i", posts, "-m", tmp_path / "m", "-o", tmp_path / "out")
    assert predictions(tmp_path / "out")["s0n001"]["no_hijos"] == "2"
    assert run_json("evaluate", "-i", tmp_path / "out", "-t", posts)["ranking"] == 1


def test_any_header_gives_a_name_that_xml_takes():
    letters = (chr(code) for code in range(sys.maxunicode + 1) if chr(code).isalnum())
    for name in filter(None, map(trait_name, letters)):
        assert etree.Element("author", {name: "1"}).get(trait_name(name)) == "1"


def test_unknown_is_no_label(tmp_path):
    cells = ["female", "unknown", "Unknown", "?", "<NA>", "brand"]
    assert labels_in(truth_with(tmp_path, "gender", cells)) == ["female", "brand"]


@pytest.mark.parametrize("code", [".", ".a", "#NULL!", "NA", "NA_character_", "#DIV/0!", "-", ","])
def test_the_missing_values_of_statistics_programs_are_no_labels(tmp_path, code):
    assert labels_in(truth_with(tmp_path, "gender", [code, code, code, "F", "male"])) == [*GENDERS]
    assert labels_in(truth_with(tmp_path, "score", [code, code, code, "0.5", "2"])) == [0.5, 2]


@pytest.mark.parametrize(
    ("trait", "cells"),
    [
        ("gender", "female -99 male"),
        ("gender", "female -99 -99 -99 -98 male"),
        ("gender:class", "female -1 male"),
        ("gender", "female 99 male"),
        ("gender", "1 -1 2"),
        ("gender:class", "1 -9 2"),
        ("score", "0.5 -99.00 4.5"),
        ("score:number", "-3 -99 3 0"),
        ("score:number", "0 -8 -7 5"),
        ("score:number", "0 -99 100"),
        ("score:number", "0 -999.9 5"),
        ("score:number", "0 999 999 5"),
        ("age", "20 -99 30"),
    ],
)
def test_a_code_for_a_missing_value_is_refused_by_name(tmp_path, trait, cells):
    cells, name = cells.split(), trait.partition(":")[0]
    with pytest.raises(InputError, match=f"line 3: {name} is '{cells[1]}', .* missing value"):
        truth_with(tmp_path, name, cells, trait)


@pytest.mark.parametrize(
    "cells",
    ["-1 1", "-1 0 1", "-2 -1 1 2", "-3 -2 -1", "-9 -4 0 7", "-0.5 0.25", "1 5 999", "18 60 99 99"],
)
def test_a_scale_may_be_negative_or_have_a_long_tail(tmp_path, cells):
    truth = truth_with(tmp_path, "score", cells.split(), "score:number")
    assert labels_in(truth) == list(map(float, cells.split()))


def test_a_dash_beside_a_plus_is_a_class(tmp_path):
    assert labels_in(truth_with(tmp_path, "mood", ["+", "-"])) == ["+", "-"]


@pytest.mark.parametrize(
    ("name", "text"), [("labels.csv", "user;team\nzoë;Köln\n"), ("labels.txt", "zoë:::Köln\n")]
)
def test_the_truth_may_have_another_encoding_than_the_posts(tmp_path, name, text):
    posts = write(tmp_path / "posts.csv", "user,text\nzoë,Grüße\n")
    command = ("validate", "-i", posts, "--truth", write(tmp_path / name, text.encode("cp1252")))
    (error,) = run_json(*command, status=1)["errors"]
    assert name in error
    assert "--truth-encoding" in error
    language = run_json(*command, "--truth-encoding", "cp1252")["languages"]["und"]
    assert list(language["traits"].values()) == [{"köln": 1}]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("row,who,gender\n1,3,f\n2,1,m\n3,2,f\n", "does not say which column holds the users"),
        ("user,gender\n9.06E+17,f\n", "which a spreadsheet has rounded"),
    ],
)
def test_ids_that_may_be_other_peoples_are_refused(tmp_path, text, reason):
    with pytest.raises(InputError, match=reason):
        read_truth(write(tmp_path / "truth.csv", text), ReadOptions(), traits=["gender"])


def test_two_spellings_of_an_editions_class_are_not_learnt_apart(tmp_path):
    lines = (json.dumps({"twitter user id": name, "class": name}) for name in ("nano", "Nano"))
    truth = read_truth(write(tmp_path / "train_truth.json", "\n".join(lines)), ReadOptions())
    with pytest.raises(InputError, match="'Nano' and 'nano' would be learnt as two classes"):
        join_truths([truth])


def test_age_groups_have_the_middles_that_the_manual_gives():
    groups = ["xx-17", "18-24", "25-34", "35-49", "50-64", "50-XX", "65-xx", "65+", "20s", "XX-XX"]
    assert list(map(representative_age, groups)) == [
        15,
        21,
        29.5,
        42,
        57,
        57,
        72,
        72,
        24.5,
        None,
    ]


@pytest.mark.parametrize(
    ("groups", "traits", "expected"),
    [
        (["18-24", "50-XX"], ["age:number"], [[20, 70], [21, 57]]),
        (["18-24", "50-XX"], [], [["18-24", "50-xx"], ["18-24", "50-xx"]]),
        (["20s", "30s"], [], [[20, 70], [24.5, 34.5]]),
    ],
)
def test_years_and_groups_teach_one_trait(tmp_path, groups, traits, expected):
    truths = [
        truth_with(tmp_path, "age", ["20", "70"], *traits),
        truth_with(tmp_path, "age_group", groups, *traits),
    ]
    joined = join_truths(truths, traits)
    assert list(map(labels_in, joined)) == expected
    assert len({truth.of("en").traits for truth in joined}) == 1
