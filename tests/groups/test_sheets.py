"""What researchers do to a sheet, and the estimate that they then get. All authors are invented."""

import json
import os
import random
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import pan_profiler
from pan_profiler import ProfilerError
from tests.helpers import FIXTURES, run, run_json
from tests.invented import FILLER, marker, write

SHEETS = FIXTURES / "sheets"


def forum(name, size, women, **columns):
    """A post an author. Its words hint at their gender, and are right three times in four."""
    rng, rows = random.Random(name), []
    for number in range(size):
        gender, other = ("female", "male") if number < women * size else ("male", "female")
        hint = marker(gender if rng.random() < 0.75 else other, 0)
        text = " ".join([*rng.choices(FILLER, k=8), hint])
        rows.append({"author": f"{name}{number}", "forum": name, "gender": gender, "text": text})
    return pd.DataFrame(rows).assign(**columns)


LARGE, SMALL, LATE = forum("large", 300, 0.2), forum("small", 60, 0.7), forum("late", 200, 0.9)
POSTS = pd.concat([LARGE, SMALL], ignore_index=True)
GROWN = pd.concat([POSTS, LATE], ignore_index=True)


@pytest.fixture(scope="module")
def draw(model):
    def drawn(posts, n=None, **options):
        """A sheet with its empty rows labelled."""
        options = {"traits": ["gender"], "model": model, **options}
        sheet = pan_profiler.sample(posts.drop(columns="gender"), n, **options).to_frame()
        genders = sheet["id"].map(posts.set_index("author").gender)
        return sheet.assign(gender=sheet.gender.where(sheet.gender.notna(), genders))

    return drawn


@pytest.fixture(scope="module")
def sheet(draw):
    return draw(POSTS, 80, by="forum")


@pytest.fixture(scope="module")
def shares(model):
    def estimated(posts, truth, **options):
        options = {"traits": ["gender"], **options}
        return pan_profiler.shares(posts.drop(columns="gender"), model, truth=truth, **options)

    return estimated


@pytest.fixture(scope="module")
def clean(shares, sheet):
    return figures(shares(POSTS, sheet))


def figures(estimates):
    return [row[name] for row in estimates for name in ("share", "low", "high", "labelled")]


def read_rows(path):
    if path.suffix == ".csv":
        return pd.read_csv(path, dtype={"id": str})
    return pd.read_excel(path, dtype={"id": str}, engine="openpyxl")


def by_class(estimates):
    return {row["class"]: row["share"] for row in estimates}


def assert_holds_the_truth(estimates, posts, width=0.35):
    women = next(row for row in estimates if row["class"] == "female")
    assert women["low"] < (posts.gender == "female").mean() < women["high"] < women["low"] + width


def said(result):
    return " ".join([*result.assumptions, *result.warnings])


def test_a_sheet_drawn_by_group_serves_any_other_grouping(shares, sheet, model):
    assert_holds_the_truth(shares(POSTS, sheet), POSTS)
    posts = POSTS.assign(likes=3 + 2 * (POSTS.gender == "male")).drop(columns=["gender", "forum"])
    fit = pan_profiler.regress(posts, model, formula="likes ~ gender", truth=sheet)
    assert (fit.labelled, fit[1]["estimate"]) == (80, pytest.approx(2))


@pytest.mark.parametrize("by", [None, "forum"])
def test_an_input_that_has_grown_is_refused_until_the_sheet_is_extended(draw, shares, model, by):
    sheet = draw(POSTS, 80, by=by)
    remedy = r"had 360 authors with text, and has 560.* `pan-profiler sample -i POSTS --extend"
    with pytest.raises(ProfilerError, match=remedy):
        shares(GROWN, sheet)
    with pytest.raises(ProfilerError, match=remedy):
        pan_profiler.regress(GROWN, model, formula="gender ~ 1", truth=sheet)
    with pytest.raises(ProfilerError, match=r"needs \d+ more"):
        draw(GROWN, 81, extend=sheet)
    extended = draw(GROWN, extend=sheet)
    assert extended.id[80:].str.startswith("late").all()
    assert_holds_the_truth(shares(GROWN, extended), GROWN)


def test_an_input_with_as_many_authors_but_others_is_refused(shares, sheet):
    with pytest.raises(ProfilerError, match="--extend"):
        shares(pd.concat([POSTS[100:], LATE[:100]]), sheet)


def test_authors_who_have_left_the_input_are_not_used(shares, sheet):
    estimates = shares(POSTS[::2], sheet)
    assert estimates[0]["labelled"] == sheet.id.isin(POSTS.author[::2]).sum()
    assert_holds_the_truth(estimates, POSTS[::2], width=0.5)
    assert shares(SMALL, sheet)[0]["labelled"] == 40


def test_a_sheet_may_be_extended_on_one_groups_posts_alone(draw, shares, sheet):
    extended = draw(SMALL, 95, extend=sheet)
    assert [row["labelled"] for row in shares(POSTS, extended, by="forum")] == [40, 40, 55, 55]


@pytest.mark.parametrize("keeps_its_record", [True, False])
def test_pasted_rows_are_refused_and_extending_keeps_their_labels(draw, shares, keeps_its_record):
    first, second = draw(POSTS, 80), draw(SMALL, 40, seed=1)
    second = second if keeps_its_record else second[["id", "gender", "chance"]]
    pasted = pd.concat([first, second]).drop_duplicates("id")
    with pytest.raises(ProfilerError, match=r"has rows .* draw: .* --extend"):
        shares(POSTS, pasted)
    mended = draw(POSTS, extend=pasted)
    assert mended.gender.tolist() == pasted.gender.tolist()
    assert figures(shares(POSTS, mended)) == pytest.approx(figures(shares(POSTS, first)))


def test_deleted_rows_are_refused_and_extending_puts_them_back(draw, shares, sheet, clean):
    without_hard_ones = sheet.drop([3, 40])
    with pytest.raises(ProfilerError, match=r"lacks 2 authors of the 80.* --extend"):
        shares(POSTS, without_hard_ones)
    assert figures(shares(POSTS, draw(POSTS, extend=without_hard_ones))) == pytest.approx(clean)


def test_stopping_early_is_a_smaller_sample(shares, sheet):
    cut = shares(POSTS, sheet[:50])
    left_blank = shares(POSTS, sheet.assign(gender=sheet.gender[:50]).sort_values("id"))
    assert figures(left_blank) == pytest.approx(figures(cut))
    assert cut[0]["labelled"] == 50
    assert not cut.warnings
    assert not left_blank.warnings
    assert_holds_the_truth(cut, POSTS, width=0.4)


def test_a_blank_among_labelled_rows_widens_the_interval(shares, sheet, clean):
    unsure = shares(POSTS, sheet.assign(gender=sheet.gender[:50]).fillna("Cannot tell"))
    assert unsure[0]["labelled"] == 50
    assert unsure[0]["high"] - unsure[0]["low"] > clean[2] - clean[1] + 0.15


def test_a_sheet_that_passes_is_never_called_not_random(draw, shares, sheet):
    posts = POSTS.assign(text=POSTS.text.where(~POSTS.author.isin(sheet.id), POSTS.text * 3))
    assert shares(posts, sheet)[0]["labelled"] == 80
    with pytest.raises(ProfilerError, match="not a random sample"):
        shares(posts, sheet.drop(columns="sample_design"))


def test_a_saved_score_table_needs_no_column_of_the_draw(sheet, clean, model):
    scores = pan_profiler.load(model).predict(POSTS[["author", "text"]])
    estimates = pan_profiler.shares(predictions=scores, truth=sheet, traits=["gender"])
    assert figures(estimates) == pytest.approx(clean, abs=1e-5)
    with pytest.raises(ProfilerError, match=r"drawn by forum.* \(-i\)"):
        pan_profiler.shares(predictions=scores[10:], truth=sheet, traits=["gender"])


def test_labels_with_no_chance_are_a_simple_random_sample_of_each_group():
    mixed = pd.concat([forum("a", 100, 0.9, lang="en"), forum("b", 100, 0.1, lang="es")])
    posts = pd.concat([mixed.assign(forum="mixed"), forum("english", 900, 0.3, lang="en")])
    truth = posts.groupby("forum").sample(100, random_state=0)[["author", "gender"]]
    estimates = pan_profiler.shares(
        posts.drop(columns="gender"), "general", truth=truth, by="forum", traits=["gender"]
    )
    for name, members in posts.groupby("forum"):
        assert_holds_the_truth([row for row in estimates if row["group"] == name], members, 0.2)


def test_a_score_table_is_no_truth(shares, model, tmp_path):
    POSTS.to_csv(posts := tmp_path / "posts.csv", index=False)
    run("predict", "-i", posts, "-m", model, "--scores", scores := tmp_path / "scores.csv")
    for truth in (scores, pd.read_csv(scores).filter(regex="id|gender")):
        with pytest.raises(ProfilerError, match=r"table of scores.* --predictions"):
            shares(POSTS, truth)


def test_in_a_list_of_everyone_one_more_blank_changes_little(shares):
    everyone = POSTS[["author", "gender"]].sample(frac=1, random_state=0)
    half, fewer = (shares(POSTS, everyone.assign(gender=everyone.gender[:n])) for n in (180, 179))
    assert figures(half)[:3] == pytest.approx(figures(fewer)[:3], abs=0.01)
    assert_holds_the_truth(half, POSTS, width=0.15)


@pytest.mark.parametrize("columns", [["texts"], ["sample_design"], ["texts", "sample_design"]])
def test_renumbered_ids_are_refused(draw, model, tmp_path, columns):
    posts = POSTS.assign(author=[str(n) for n in range(1, 361)], likes=np.arange(360) % 5)
    sheet = draw(posts, 80)[["id", "gender", "chance", *columns]].assign(id=range(1, 81))
    tasks = write(tmp_path / "result.json", json.dumps(sheet.to_dict("records")))
    with pytest.raises(ProfilerError, match="Put back the ids"):
        pan_profiler.regress(posts, model, formula="likes ~ gender", truth=tasks)


def test_two_swapped_rows_are_refused(shares, sheet):
    swapped = sheet.drop(columns="sample_design").assign(id=[*sheet.id[1::-1], *sheet.id[2:]])
    with pytest.raises(ProfilerError, match="the texts of 2 rows are not those of the author"):
        shares(POSTS, swapped)


def test_an_author_may_have_posted_since_and_a_tool_may_reflow_the_texts(shares, sheet):
    since = pd.concat([POSTS, POSTS.assign(text="a much longer post, " * 9, forum="late")])
    reflowed = sheet.assign(texts=sheet.texts.str.upper().str.replace(" ", "\r\n").str[:40])
    assert shares(since, reflowed)[0]["labelled"] == 80


def test_a_truth_that_lacks_the_trait_is_refused_with_its_columns(shares, sheet):
    renamed = sheet.add_prefix("Input.").rename(columns={"Input.gender": "Answer.gender"})
    with pytest.raises(ProfilerError, match=r"no column gender.*Input.id, Answer.gender"):
        shares(POSTS, renamed.drop(columns=["Input.sample_design", "Input.texts"]))


def test_a_tool_may_add_its_own_id_and_a_prefix_to_the_sheets_columns(shares, sheet, clean):
    exported = sheet.drop(columns="gender").add_prefix("data.").reset_index(names="id")
    assert figures(shares(POSTS, exported.assign(gender=sheet.gender))) == pytest.approx(clean)


@pytest.mark.parametrize(
    ("women", "men", "classes"),
    [
        ("M", "H", ("m", "h")),
        ("F", "m.", ("female", "male")),
        ("Woman", "MAN", ("woman", "man")),
        ("1", "2", ("1", "2")),
    ],
)
def test_the_classes_come_from_the_labels(shares, sheet, clean, women, men, classes):
    named = sheet.assign(gender=sheet.gender.map({"female": women, "male": men}))
    expected = dict(zip(classes, (clean[0], clean[4]), strict=True))
    assert by_class(shares(POSTS, named)) == pytest.approx(expected)


def test_a_class_that_the_model_lacks_has_a_share_of_its_own(shares):
    truth = POSTS.assign(gender=POSTS.gender.mask(POSTS.index % 10 < 3, "Nonbinary"))
    expected = truth.gender.str.lower().value_counts(normalize=True).to_dict()
    assert by_class(shares(POSTS, truth[["author", "gender"]])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("trait", "cells", "expected"),
    [
        ("stars", ["1", "2", "2", "None"], {"1": 1 / 3, "2": 2 / 3}),
        ("stars:number", ["1", "2", "3"], [2]),
        ("income", [str(number) for number in range(12)], [5.5]),
        ("age", ["20", "30", "40"], [30]),
        ("age", ["18-24", "25-34"], {"18-24": 0.5, "25-34": 0.5}),
    ],
)
def test_a_trait_of_ones_own_is_classes_or_a_number(shares, trait, cells, expected):
    truth = SMALL[["author"]].assign(**{trait.partition(":")[0]: np.resize(cells, len(SMALL))})
    estimates = by_class(shares(SMALL, truth, traits=[trait]))
    found = estimates if isinstance(expected, dict) else list(estimates.values())
    assert found == pytest.approx(expected, abs=0.03)


def test_bots_blanks_and_notes_are_told_from_labels(shares, tmp_path):
    cells = ["F;", "male;", ";Bot", "Organization.;", ";", "don't know;", *["male;"] * 54]
    rows = [f"{id_};{cell};100%" for id_, cell in zip(SMALL.author, cells, strict=True)]
    text = "\n".join(["ID;Gender;Age;Chance", *rows, "Labelled in May;;;"])
    women = shares(SMALL, write(tmp_path / "labels.csv", text))[0]
    assert (women["labelled"], women["authors"]) == (56, 58)


@pytest.mark.parametrize("cell", ["0", "125", "", "x"])
def test_a_chance_that_is_none_is_refused(shares, tmp_path, cell):
    truth = write(tmp_path / "labels.csv", f"id,gender,chance\nsmall1,male,{cell}\nsmall2,,1\n")
    with pytest.raises(ProfilerError, match=f"line 2: chance is '{cell}'"):
        shares(SMALL, truth)


def test_coders_may_share_the_rows_in_any_way(shares, sheet, clean):
    every_other = sheet.assign(gender=sheet.gender[::2])
    for coders in (
        [sheet[:30], sheet[30:]],
        [sheet[50:], sheet[:60]],
        [every_other, sheet[1::2][["id", "gender"]]],
    ):
        assert figures(shares(POSTS, coders)) == pytest.approx(clean)
    with pytest.raises(ProfilerError, match="every coder's part"):
        shares(POSTS, [sheet[:30], sheet[40:]])


def test_coders_may_have_different_waves_but_not_different_draws(draw, shares, sheet):
    extended = draw(POSTS, 100, extend=sheet)
    expected = figures(shares(POSTS, extended))
    assert figures(shares(POSTS, [sheet, extended[80:]])) == pytest.approx(expected)
    other = draw(POSTS, 20, seed=1)
    with pytest.raises(ProfilerError, match=r"different draws.*add a column"):
        shares(POSTS, [sheet, other])
    with pytest.raises(ProfilerError, match="another draw"):
        shares(POSTS, pd.concat([sheet, other[~other.id.isin(sheet.id)]]))


def test_a_trait_may_be_added_to_a_sheet_as_a_column(sheet, model):
    labelled = sheet.assign(parent=np.resize(["yes", "no", "no"], len(sheet)))
    result = pan_profiler.regress(POSTS, model, truth=labelled, formula="parent ~ gender")
    assert (result.labelled, len(result)) == (len(sheet), 2)


def test_a_disagreement_is_blank_and_is_reported(shares, sheet, model, tmp_path):
    second = sheet[:40].copy()
    second.loc[[3, 9], "gender"] = second.gender[[3, 9]].map({"female": "male", "male": "female"})
    second.loc[20, "gender"] = "bot"
    for name, frame in {"posts": POSTS.drop(columns="gender"), "a": sheet, "b": second}.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    command = ("shares", "-i", tmp_path / "posts.csv", "-m", model, "--trait", "gender")
    command += ("--truth", tmp_path / "a.csv", "--truth", tmp_path / "b.csv")
    blanked = shares(POSTS, sheet.assign(gender=sheet.gender.drop([3, 9, 20])))
    assert figures(run_json(*command)) == pytest.approx(figures(blanked))
    output = " ".join(run(*command).output.split())
    kappa = cohen_kappa_score(sheet.gender[:40], second.gender)
    assert f"agreement on gender is {37 / 40:.0%} (kappa {kappa:.2f}), for the 40 authors" in output
    assert ", ".join(sorted(sheet.id[[3, 9, 20]])) in output


def test_coders_numbers_are_averaged(shares):
    first, second = SMALL[["author"]].assign(age=20), SMALL[["author"]][:30].assign(age=24.5)
    result = shares(SMALL, [first, second], traits=["age"])
    assert result[0]["share"] == pytest.approx((20 + 22.25) / 2)
    assert "differ by 4.5 on average" in said(result)


@pytest.mark.parametrize("name", ["sheet-v0.csv", "sheet-v0.xlsx", "sheet-v1.csv", "sheet-v1.xlsx"])
def test_the_sheets_of_every_release_still_serve(name):
    ids = [f"{number:03}" for number in range(60)]
    no_scores = pd.DataFrame({"id": ids, "team": "red"})
    options = {"predictions": no_scores, "truth": SHEETS / name, "traits": ["team"]}
    rows = read_rows(SHEETS / name)
    expected = np.average(rows.team == "red", weights=1 / rows.chance)
    assert by_class(pan_profiler.shares(SHEETS / "posts.csv", **options))["red"] == pytest.approx(
        expected
    )


def test_a_stored_design_draws_the_same_authors_again(model):
    rows = pd.read_csv(SHEETS / "sheet-v1.csv")
    again = pan_profiler.sample(SHEETS / "posts.csv", extend=rows[-1:], model=model).to_frame()
    assert set(again.id) == set(rows.id.str.lstrip("'"))


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [(r".{9}$", "", "not as `sample` wrote it"), (" v1=", " v2=", "later version")],
)
def test_a_record_that_cannot_be_read_is_refused(shares, sheet, pattern, replacement, cause):
    records = [re.sub(pattern, replacement, record) for record in sheet.sample_design]
    with pytest.raises(ProfilerError, match=f"sample_design .*{cause}"):
        shares(POSTS, sheet.assign(sample_design=records))


LOCALES = {"en-US": "44,34,76,1,,1033", "de-DE": "59,34,76,1,,1031"}
"""LibreOffice's options for a CSV: separator, quotation mark, UTF-8, first line and language."""
LOCALE_SETTING = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Setup/L10N">
<prop oor:name="ooSetupSystemLocale" oor:op="fuse"><value>{}</value></prop></item></oor:items>"""


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize("locale", LOCALES)
def test_a_sorted_sheet_passes_after_libreoffice_has_saved_it(shares, model, tmp_path, locale):
    ids = ["007", "1-2", "1.10", "12e3", "mar1", "@ann", "906012345678901234", "zoë", "3,5"]
    posts = POSTS.assign(author=[*POSTS.author[: -len(ids)], *ids])
    posts.loc[posts.author.isin(ids), "forum"] = "odd"
    write(tmp_path / "profile/user/registrymodifications.xcu", LOCALE_SETTING.format(locale))

    def convert(path, kind):
        options = [f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
        options += ["--infilter=CSV:44,34,76"] if path.suffix == ".csv" else []
        target = f"csv:Text - txt - csv (StarCalc):{LOCALES[locale]}" if kind == "csv" else kind
        folder = tmp_path / f"from{path.suffix}"
        command = ["soffice", *options, "--convert-to", target, "--outdir", folder, path]
        subprocess.run(
            command, check=True, capture_output=True, env={**os.environ, "HOME": str(tmp_path)}
        )
        return folder / f"{path.stem}.{kind}"

    genders = posts.set_index("author").gender
    for path in (tmp_path / "sheet.csv", tmp_path / "sheet.xlsx"):
        pan_profiler.sample(posts, 60, path, by="forum", traits=["gender"], model=model)
        fill_and_sort(path, genders)
        expected = figures(shares(posts, path))
        assert expected[3] == 60
        as_csv = convert(path, "csv")
        assert (";0,0" in as_csv.read_text(encoding="utf-8")) == (
            locale == "de-DE" and path.suffix == ".xlsx"
        )
        for saved in (as_csv, convert(path, "xlsx")):
            assert figures(shares(posts, saved)) == pytest.approx(expected)


def fill_and_sort(path, genders):
    is_csv = path.suffix == ".csv"
    sheet = read_rows(path)
    sheet = sheet.assign(gender=sheet.id.str.lstrip("'").map(genders)).sort_values("texts")
    (sheet.to_csv if is_csv else sheet.to_excel)(path, index=False)
