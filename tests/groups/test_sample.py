"""Drawing a sample, and reading it back once it is labelled. All authors here are invented."""

import csv
import re
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pytest

import pan_profiler
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.labels import read_sample
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Trait
from pan_profiler.errors import InputError
from pan_profiler.groups.sampling import draw_rows
from tests.helpers import run, run_json
from tests.invented import people, write

GENDER = Trait("gender", ("female", "male"))
AUTHORS = people([GENDER.classes], count=30)


def write_rows(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def rows_of(path):
    if path.suffix == ".xlsx":
        return [list(row) for row in openpyxl.load_workbook(path).active.values]
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def fill(path, label_of):
    """Label each row from its texts, and save it as Excel does."""
    if path.suffix == ".xlsx":
        workbook = openpyxl.load_workbook(path)
        for row in workbook.active.iter_rows(min_row=2):
            row[1].value = label_of(row[-1].value)
        workbook.save(path)
        return
    header, *rows = rows_of(path)
    saved = [[as_excel_saves(row[0]), label_of(row[-1]), *row[2:]] for row in rows]
    write_rows(path, [header, *saved], "utf-8-sig", delimiter=";")


def as_excel_saves(cell):
    if re.fullmatch(r"\d+(\.\d+|e\d+)?", cell):
        return f"{float(cell):.0f}" if float(cell) < 1e11 else f"{float(cell):.5E}"
    return "#NAME?" if re.fullmatch(r"[=+@-].*|mar1|1-2|true", cell) else cell


def forums(tmp_path, **members):
    rows = [(id_, forum, "hello") for forum, ids in members.items() for id_ in ids]
    return write_rows(tmp_path / "posts.csv", [("user", "forum", "text"), *rows])


def labelled(tmp_path, truth, *traits):
    corpus = open_corpus(Source(forums(tmp_path, any="a"), ReadOptions(), tmp_path))
    return read_sample(write(tmp_path / "sheet.csv", truth), corpus, ReadOptions(), traits)


@pytest.fixture
def posts(tmp_path):
    rows = ((id_, text) for id_, _, texts in AUTHORS for text in texts)
    return write_rows(tmp_path / "posts.csv", [("user", "text"), *rows])


def test_groups_share_the_sample_as_far_as_their_sizes_allow(tmp_path, model):
    members = {"a": range(100, 160), "b": range(200, 230), "c": range(300, 303)}
    command = ("sample", "-i", forums(tmp_path, **members), "-m", model, "--by", "forum", "-n")
    stdout = run(*command, 20, "-o", sheet := tmp_path / "sheet.csv").stdout
    assert "gender: female, male" in stdout
    header, *rows = rows_of(sheet)
    assert header == ["id", "gender", "variety", "chance", "texts"]
    assert Counter((id_[0], *cells) for id_, *cells in rows) == {
        ("1", "", "", "0.15", "• hello"): 9,
        ("2", "", "", "0.266666667", "• hello"): 8,
        ("3", "", "", "1.0", "• hello"): 3,
    }
    run(*command, 20, "-o", sheet)
    assert rows_of(sheet)[1:] == rows
    run(*command, 20, "-o", sheet, "--seed", 1)
    assert {row[0] for row in rows_of(sheet)[1:]} != {row[0] for row in rows}
    assert "only 93 authors" in run(*command, 500, "-o", sheet).stderr
    assert {row[3] for row in rows_of(sheet)[1:]} == {"1.0"}


@pytest.mark.parametrize("size", [2, 9, 23])
def test_the_stated_chance_is_how_often_an_author_of_several_groups_is_drawn(size):
    groups = {"a": range(20), "b": range(15, 24), "c": [0, 19, 23, 24]}
    keys = [tuple((name,) for name in groups if row in groups[name]) for row in range(25)]
    draws = [draw_rows(keys, size, seed) for seed in range(1_500)]
    assert set(map(len, draws)) == {size}
    times = Counter(pair for chances in draws for pair in chances.items())
    assert len(times) == 25
    for (_, chance), drawn in times.items():
        assert abs(drawn - 1_500 * chance) <= 4 * np.sqrt(1_500 * chance * (1 - chance))


def test_an_author_of_two_forums_has_one_row_and_counts_in_both(tmp_path):
    path = forums(tmp_path, a=range(10), b=[9, 10])
    drawn = pan_profiler.sample(path, 4, by="forum")
    chances = dict(drawn.to_frame()[["id", "chance"]].values)
    assert len(chances) == 4
    assert chances["9"] == chances["10"] == 1
    assert min(chances.values()) == pytest.approx(2 / 9)
    assert re.search(r"a +10 +3\nb +2 +2", str(drawn))


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_ids_and_texts_come_back_from_a_spreadsheet(tmp_path, name):
    ids = ["906012345678901234", "906012345678901235", "007", "7", "12e3", "1-2", "mar1", "true"]
    ids += ["@ann", "=1+1", "'007", "'tis", "zoë", "<r>&</r>"]
    texts = [f'=SUM({number}),"😀"\nline' for number in range(len(ids))]
    long = [("7", f"{number} {'😀' * 9_000}") for number in range(3)]
    rows = [("user", "text"), *long, *zip(ids, texts, strict=True)]
    posts, sheet = write_rows(tmp_path / "posts.csv", rows), tmp_path / name
    run("sample", "-i", posts, "-n", len(ids), "--trait", "Number", "-o", sheet)
    cells = [row[-1] for row in rows_of(sheet)[1:]]
    assert all(any(cell.endswith(f"• {text}") for cell in cells) for text in texts)
    assert all(cell[0] == "•" and len(cell.encode("utf-16-le")) <= 2 * 32_767 for cell in cells)

    fill(sheet, lambda cell: re.search(r"SUM\((\d+)", cell)[1])
    number = Trait("number", range=(0, 1))
    corpus = open_corpus(Source(posts, ReadOptions(), tmp_path))
    sample = read_sample(sheet, corpus, ReadOptions(), [number])
    assert sample.values(number, ids).tolist() == list(range(len(ids)))
    assert sample.chances == dict.fromkeys(ids, 1)


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_a_filled_sheet_is_a_truth_and_is_never_replaced(tmp_path, posts, name):
    sheet, model, scores = tmp_path / name, tmp_path / "model", tmp_path / "scores.csv"
    command = ("sample", "-i", posts, "-n", 30, "--trait", "gender", "-o", sheet)
    run(*command)
    run(*command)
    labels = ["Bot", "ORGANISATION", "organization", "", *(a[1][0] for a in AUTHORS[4:])]
    first_texts = [texts[0] for _, _, texts in AUTHORS]
    fill(sheet, lambda cell: labels[first_texts.index(cell.split("\n")[0][2:])])
    saved = sheet.read_bytes()
    for force in ((), ("--force",)):
        assert "never replaced" in run(*command, *force, status=2).stderr
    assert sheet.read_bytes() == saved

    stderr = run("train", "-i", posts, "--truth", sheet, "-o", model).stderr
    assert "bots and organisations" in stderr
    assert pan_profiler.load(model).profile("hello").probabilities.keys() == {"gender"}
    assert (
        tuple(pan_profiler.load(model).profile("hello").probabilities["gender"]) == GENDER.classes
    )
    run("predict", "-i", posts, "-m", model, "--scores", scores)
    scored = run_json("evaluate", "-i", scores, "-t", sheet)
    assert scored["ranking"] == 1
    assert not any("nothing predicts" in warning for warning in scored["warnings"])


def test_a_file_that_is_no_sheet_needs_force(tmp_path, posts):
    command = ("sample", "-i", posts, "-n", 3, "-o")
    notes = write(tmp_path / "notes.csv", "user,gender\ns0n000,female\n")
    assert "--force" in run(*command, notes, status=2).stderr
    run(*command, notes, "--force")
    assert "would replace an input" in run(*command, posts, "--force", status=2).stderr
    assert "must end in .csv or .xlsx" in run(*command, tmp_path / "s.txt", status=2).stderr


def test_a_frame_is_sampled_and_filled_in(posts):
    frame = pd.read_csv(posts)
    sheet = pan_profiler.sample(frame, 10, traits=["gender"]).to_frame()
    assert list(sheet) == ["id", "gender", "chance", "texts"]
    sheet["gender"] = sheet["id"].map({id_: gender for id_, (gender,), _ in AUTHORS})
    (row,) = pan_profiler.validate(frame, truth=sheet).to_frame().to_dict("records")
    assert (row["authors"], row["labelled"]) == (30, 10)
    assert row["gender:female"] == (sheet["gender"] == "female").sum()


def test_a_sample_tells_labels_from_blanks_and_from_accounts_that_are_no_people(tmp_path):
    truth = (
        "ID;Gender;Age;Chance\na;F;30;0,5\nb;male;;12.5%\nc;;Bot;1\nd;Organization.;;1E-2\n"
        "e;;;0.5\nf;nonbinary;.;0.5\nLabelled in May;;;\n"
    )
    age, ids = Trait("age", range=(10, 90)), list("abcdefg")
    sample = labelled(tmp_path, truth, GENDER, age)
    assert sample.ids == ids[:-1]
    np.testing.assert_equal(sample.values(GENDER, ids), [0, 1, *[np.nan] * 5])
    np.testing.assert_equal(sample.values(age, ids), [30, *[np.nan] * 6])
    np.testing.assert_equal(sample.chance_of(ids), [0.5, 0.125, 1, 0.01, 0.5, 0.5, np.nan])
    assert sample.left_blank(GENDER, ids).tolist() == [0, 0, 0, 0, 1, 1, 0]
    assert sample.is_non_person(ids).tolist() == [0, 0, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    "truth", ["user,gender\na,bot\nb,male\n", "a:::bot:::bot\nb:::human:::male\n"]
)
def test_a_bot_is_no_person_unless_the_model_has_that_class(tmp_path, truth):
    assert labelled(tmp_path, truth, GENDER).non_persons == {"a"}
    with_bots = Trait("gender", ("bot", "female", "male"))
    sample = labelled(tmp_path, truth, with_bots)
    assert (sample.non_persons, sample.chances) == (set(), None)
    assert sample.values(with_bots, "ab").tolist() == [0, 2]


def test_a_sheet_teaches_bots_only_in_a_column_that_has_people_too(tmp_path):
    sheet = write(tmp_path / "sheet.csv", "id,type,gender,chance\na,bot,bot,1\nb,human,male,1\n")
    found = pan_profiler.validate(forums(tmp_path, any="ab"), truth=sheet)
    assert found.languages["und"].traits == {"type": {"bot": 1, "human": 1}, "gender": {"male": 1}}


def test_years_fall_into_the_models_own_age_groups(tmp_path):
    groups = Trait("age_group", ("10s", "20s", "30s"))
    sample = labelled(tmp_path, "user,age\na,19\nb,24\nc,31\n", groups)
    assert sample.values(groups, "abc").tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        *((f"a,male,{cell}", f"line 2: chance is '{cell}'") for cell in ("0", "125", "", "x")),
        ("a,2,1", "is one of female, male, and no label is"),
        ("a,,1", "labels for none of the traits"),
    ],
)
def test_a_sample_that_cannot_be_used_is_explained(tmp_path, row, reason):
    with pytest.raises(InputError, match=reason):
        labelled(tmp_path, f"id,gender,chance\n{row}\nb,,1\n", GENDER)
