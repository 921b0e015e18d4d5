"""Drawing a sample, extending it, and keeping it safe. All authors here are invented."""

import csv
import errno
import re
from collections import Counter
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import pan_profiler
from pan_profiler.data import Trait
from tests.helpers import FIXTURES, run, run_json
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
            row[1].value = label_of(row[-2].value)
        workbook.save(path)
        return
    header, *rows = rows_of(path)
    saved = [[as_excel_saves(row[0]), label_of(row[-2]), *row[2:]] for row in rows]
    write_rows(path, [header, *saved], "utf-8-sig", delimiter=";")


def as_excel_saves(cell):
    if re.fullmatch(r"\d+(\.\d+|e\d+)?", cell):
        return f"{float(cell):.0f}" if float(cell) < 1e11 else f"{float(cell):.5E}"
    return "#NAME?" if re.fullmatch(r"[=+@-].*|mar1|1-2|true", cell) else cell


def forums(tmp_path, **members):
    rows = [(id_, forum, f"hello from {id_}") for forum, ids in members.items() for id_ in ids]
    return write_rows(tmp_path / "posts.csv", [("user", "forum", "text"), *rows])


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
    assert header == ["id", "gender", "variety", "chance", "texts", "sample_design"]
    assert Counter((id_[0], *cells) for id_, *cells, _, _ in rows) == {
        ("1", "", "", "0.15"): 9,
        ("2", "", "", "0.266666667"): 8,
        ("3", "", "", "1.0"): 3,
    }
    run(*command, 20, "-o", sheet)
    assert rows_of(sheet)[1:] == rows
    run(*command, 20, "-o", sheet, "--seed", 1)
    assert {row[0] for row in rows_of(sheet)[1:]} != {row[0] for row in rows}
    assert "only 93 authors" in run(*command, 500, "-o", sheet).stderr
    assert {row[3] for row in rows_of(sheet)[1:]} == {"1.0"}


def test_an_author_of_two_forums_has_one_row_and_counts_in_both(tmp_path):
    drawn = pan_profiler.sample(forums(tmp_path, a=range(40), b=[39, 40]), 12, by="forum")
    chances = dict(drawn.to_frame()[["id", "chance"]].values)
    assert len(chances) == 12
    assert chances["39"] == chances["40"] == 1
    assert re.search(r"a +40 +11\nb +2 +2", str(drawn))


def test_undated_authors_are_drawn_at_no_more_than_the_overall_rate(model):
    dates = ["2026-01-05"] * 100 + ["2026-02-05"] * 100 + [None] * 100 + ["2026-02-06"] * 300
    posts = pd.DataFrame(
        {"user": range(600), "date": dates, "text": [f"post {n}" for n in range(600)]}
    )
    also_undated = posts[:100].assign(date=None)
    sheet = pan_profiler.sample(pd.concat([posts, also_undated]), 60, per="month", model=model)
    chances = Counter((dates[int(row["id"])] or "")[:7] for row in sheet.to_json())
    assert chances == {"2026-01": 25, "2026-02": 25, "": 10}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_an_extended_sheet_keeps_every_label_and_column_and_the_old_one_stays(
    tmp_path, model, suffix
):
    posts = forums(tmp_path, a=range(100, 160), b=range(200, 230))
    first = pan_profiler.sample(posts, 20, by="forum", traits=["gender"], seed=5).to_frame()
    first = first.assign(gender=["female", "NA", "unsure", "-3"] * 5, Notes="see 1-2").sort_values(
        "id"
    )
    old, new = tmp_path / f"old{suffix}", tmp_path / f"new{suffix}"
    (first.to_csv if suffix == ".csv" else first.to_excel)(old, index=False)
    saved = old.read_bytes()
    command = ("sample", "-i", posts, "-m", model, "--extend", old, "-o")
    assert (
        "Added 8 authors" in run(*command, new, "-n", 28, "--group", "b", "--trait", "age").stdout
    )
    assert "would replace an input" in run(*command, old, "-n", 28, "--force", status=2).stderr
    assert old.read_bytes() == saved

    header, *rows = rows_of(new)
    assert header == ["id", "gender", "age", "chance", "texts", "sample_design", "Notes"]
    kept = first[["id", "gender", "texts", "Notes"]].to_numpy().tolist()
    assert [[row[0], row[1], row[4], row[6]] for row in rows[:20]] == kept
    chances = Counter((row[0][0], round(float(row[3]), 4)) for row in rows)
    assert chances == {("1", round(10 / 60, 4)): 10, ("2", 18 / 30): 18}


def test_an_extended_sheet_is_the_larger_draw(tmp_path, model):
    posts = forums(tmp_path, a=range(100, 160), b=range(200, 230))
    small, large = (
        pan_profiler.sample(posts, n, by="forum", model=model).to_frame() for n in (20, 40)
    )
    for sheet in (small, small[:9]):  # the second stopped early, and lost its last rows
        extended = pan_profiler.sample(posts, 40, extend=sheet, model=model).to_frame()
        assert extended.id[: len(sheet)].tolist() == sheet.id.tolist()
        assert dict(extended[["id", "chance"]].values) == dict(large[["id", "chance"]].values)
    assert len(pan_profiler.sample(posts, 12, extend=small[:9], model=model).to_frame()) == 12


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (("--extend", FIXTURES / "sheets/sheet-v0.csv", "-n", 30), 1, "cannot be extended.*0.2.0"),
        (("--extend", FIXTURES / "sheets/sheet-v1.csv", "-n", 10), 2, "Give -n 20 or more"),
        (("--extend", FIXTURES / "sheets/sheet-v1.csv", "--group", "small"), 2, "give -n"),
        (("--extend", FIXTURES / "sheets/sheet-v1.csv", "-n", 22, "--group", "x"), 2, "needs --by"),
        (("-n", 10, "--by", "forum", "--group", "small"), 2, "takes no --group"),
        ((), 2, "needs -n"),
    ],
)
def test_what_cannot_be_drawn_is_explained(tmp_path, model, options, status, cause):
    command = ("sample", "-i", FIXTURES / "sheets/posts.csv", "-m", model, "-o", tmp_path / "s.csv")
    assert re.search(cause, run(*command, *options, status=status).stderr)


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_ids_and_texts_come_back_from_a_spreadsheet(tmp_path, name):
    ids = ["906012345678901234", "906012345678901235", "007", "7", "12e3", "1-2", "mar1", "true"]
    ids += ["@ann", "=1+1", "'007", "'tis", "zoë", "<r>&</r>", "NA"]
    texts = [f'=SUM({number}),"😀"\nline' for number in range(len(ids))]
    long = [("7", f"{number} {'😀' * 9_000}") for number in range(3)]
    rows = [("user", "text"), *long, *zip(ids, texts, strict=True)]
    posts, sheet = write_rows(tmp_path / "posts.csv", rows, quoting=csv.QUOTE_ALL), tmp_path / name
    run("sample", "-i", posts, "-n", len(ids), "--trait", "Number", "-o", sheet)
    cells = [row[-2] for row in rows_of(sheet)[1:]]
    assert all(any(cell.endswith(f"• {text}") for cell in cells) for text in texts)
    assert all(cell[0] == "•" and len(cell.encode("utf-16-le")) <= 2 * 32_767 for cell in cells)

    fill(sheet, lambda cell: re.search(r"SUM\((\d+)", cell)[1])
    (mean,) = pan_profiler.shares(posts, traits=["number:number"], truth=sheet)
    assert (mean["labelled"], mean["share"]) == (len(ids), pytest.approx((len(ids) - 1) / 2))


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


def with_labels_on_a_second_tab(sheet, path):
    with pd.ExcelWriter(path) as workbook:
        sheet.assign(gender=None).to_excel(workbook, sheet_name="sample", index=False)
        sheet[["id", "gender"]].to_excel(workbook, sheet_name="mine", index=False)


SAVED_SHEETS = {
    "plain.csv": lambda sheet, path: sheet.to_csv(path, index=False),
    "no-chance.csv": lambda sheet, path: sheet[["id", "gender", "texts"]].to_csv(path),
    "no-texts.csv": lambda sheet, path: sheet[["gender", "chance", "id"]].to_csv(path, sep=";"),
    "utf-16.csv": lambda sheet, path: sheet.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "cp1252.csv": lambda sheet, path: sheet.to_csv(path, index=False, encoding="cp1252"),
    "tabs.xlsx": with_labels_on_a_second_tab,
    "frame.parquet": lambda sheet, path: sheet.to_parquet(path),
    "frame.jsonl": lambda sheet, path: sheet.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", SAVED_SHEETS)
def test_no_output_replaces_a_sheet_with_labels_however_it_was_saved(tmp_path, posts, model, name):
    sheet = pd.read_csv(FIXTURES / "sheets/sheet-v1.csv").rename(columns={"team": "gender"})
    SAVED_SHEETS[name](sheet, path := tmp_path / name)
    saved = path.read_bytes()
    commands = {
        ("sample", "-m", model, "-n", 3, "-o"): (".csv", ".xlsx"),
        ("predict", "-m", model, "--scores"): (".csv", ".parquet", ".jsonl"),
        ("crossval", "--trait", "gender", "--scores"): (".csv",),
        ("shares", "-m", model, "-o"): (".csv",),
    }
    for command, suffixes in commands.items():
        if path.suffix in suffixes:
            assert "never replaced" in run(*command, path, "-i", posts, "--force", status=2).stderr
    assert path.read_bytes() == saved


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_a_full_disk_is_one_clear_error(tmp_path, posts, model, name, monkeypatch):
    write_bytes = Path.write_bytes

    def fill_the_disk(path, content):
        if path.parent != sheet.parent:
            return write_bytes(path, content)
        write_bytes(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    sheet = tmp_path / "full" / name
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    stderr = run("sample", "-i", posts, "-m", model, "-n", 9, "-o", sheet, status=1).stderr
    assert re.fullmatch(rf"Read .*\nError: .*{name}.*No space left on device.*\n", stderr)
    assert list(sheet.parent.iterdir()) == []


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
    assert list(sheet) == ["id", "gender", "chance", "texts", "sample_design"]
    sheet["gender"] = sheet["id"].map({id_: gender for id_, (gender,), _ in AUTHORS})
    (row,) = pan_profiler.validate(frame, truth=sheet).to_frame().to_dict("records")
    assert (row["authors"], row["labelled"]) == (30, 10)
    assert row["gender:female"] == (sheet["gender"] == "female").sum()


def test_a_sheet_teaches_bots_only_in_a_column_that_has_people_too(tmp_path):
    sheet = write(tmp_path / "sheet.csv", "id,type,gender,chance\na,bot,bot,1\nb,human,male,1\n")
    found = pan_profiler.validate(forums(tmp_path, any="ab"), truth=sheet)
    assert found.languages["und"].traits == {"type": {"bot": 1, "human": 1}, "gender": {"male": 1}}
