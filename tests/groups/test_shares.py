"""`shares`, with a model that errs, on invented posts."""

import random
import subprocess
import sys

import pandas as pd
import pytest

import pan_profiler
from pan_profiler.predict import loop
from tests import invented, noisy
from tests.helpers import FIXTURES, run, run_json
from tests.noisy import authors, write_rows

POSTS = ["author", "text", "site"]
KEYS = ["group", "trait", "class", "share", "low", "high", "counted", "authors"]


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weak")
    posts = write_rows(folder / "posts.csv", authors(1_500))
    run("train", "-i", posts, *noisy.TRAITS, "-o", folder / "model", "--jobs", 1)
    return "-m", folder / "model", "--jobs", 1


@pytest.fixture
def shares(weak):
    """The function, for rows of posts and of labels."""

    def call(posts, labels=None, traits=("team",), **options):
        posts = pd.DataFrame(posts).drop(columns=["team", "age"])
        truth = None if labels is None else pd.DataFrame(labels)
        return pan_profiler.shares(posts, weak[1], truth=truth, traits=traits, **options)

    return call


def find(rows, group="all", trait="team", label="red"):
    label = None if trait == "age" else label
    (row,) = (r for r in rows if (r["group"], r["trait"], r["class"]) == (group, trait, label))
    return row


def holds(row, value):
    return row["low"] <= value <= row["high"]


def width(row):
    return row["high"] - row["low"]


def labels_of(posts, count=None, traits=("team",), **columns):
    """A row for each author, or for a random `count` of them."""
    rows = {
        post["author"]: {"id": post["author"], **{t: post[t] for t in traits}, **columns}
        for post in posts
    }
    return random.Random(1).sample(list(rows.values()), count or len(rows))


def test_without_labels_estimates_are_right_where_counts_are_not(weak, tmp_path):
    young = authors(600, red=0.9, ages=(20, 30), seed=1, site="young")
    quiet = authors(900, red=0.15, ages=(45, 60), posts=1, seed=2, site="quiet")
    posts = write_rows(tmp_path / "posts.csv", young + quiet, POSTS)
    rows = run_json("shares", "-i", posts, *weak, "--by", "site")
    assert [*rows[0]] == [*KEYS, "labelled", "basis", "left_out", "blank"]
    assert {(row["labelled"], row["basis"]) for row in rows} == {(0, "model")}
    for group, true_share, posts_of in [("young", 0.9, young), ("quiet", 0.15, quiet)]:
        red, blue = (find(rows, group, label=label) for label in ("red", "blue"))
        assert red["share"] + blue["share"] == pytest.approx(1)
        assert holds(red, true_share)
        assert holds(find(rows, group, "age"), noisy.mean_age(posts_of))
    young_red = find(rows, "young")
    assert abs(young_red["share"] - 0.9) < abs(young_red["counted"] - 0.9)


def test_the_count_is_predicts_and_flagged_authors_are_left_out(weak, tmp_path):
    rows = authors(40, seed=1, site="a") + authors(7, posts=1, seed=2, site="a")
    rows += authors(3, posts=1, seed=3, site="b\nc") + authors(1, seed=4, site="")
    posts = write_rows(tmp_path / "in/posts.csv", rows, POSTS)
    command = ("-i", posts, *weak, "--min-texts", 2)
    shares = run_json("shares", *command, "--by", "site", "--trait", "team")
    run("predict", *command, "--scores", tmp_path / "s.csv")
    lines = (tmp_path / "s.csv").read_text().splitlines()
    reds = sum(line.startswith("s1n") and ",red," in line for line in lines)
    keys = ("counted", "authors", "left_out")
    assert [find(shares, "a")[key] for key in keys] == pytest.approx([reds / 40, 40, 7])
    assert [find(shares, "b\nc")[key] for key in ("share", *keys)] == [None, None, 0, 3]
    assert width(find(shares, "")) > 0.8

    printed = run("shares", *command, "--by", "site")
    for phrase in ("Authors left out", "few_texts", "rests on the model alone", "b\\nc"):
        assert phrase in printed.stdout
    assert "under 30 authors: '" in printed.stderr
    assert "pan-profiler sample" in printed.output
    assert "rests on the model alone" in run("shares", *command, "--json").stderr
    assert "Check --min-texts" in run("shares", *command[:-1], 99, status=1).stderr


def test_random_labels_give_the_answer_where_each_group_misleads_the_model(shares):
    high = authors(400, red=0.3, ages=(20, 35), seed=1, habit=0.25, site="high")
    low = authors(400, red=0.7, ages=(45, 60), seed=2, habit=-0.25, site="low")
    labels = labels_of(high + low, 240, ("team", "age"))
    posts = high + low + authors(60, seed=3, site="none")
    rows = shares(posts, labels, ("team", "age"), by="site")
    assert find(rows, "high")["counted"] > 0.6
    for group, true_share, posts_of in [("high", 0.3, high), ("low", 0.7, low)]:
        assert holds(find(rows, group), true_share)
        assert width(find(rows, group)) < 0.17
        assert holds(find(rows, group, "age"), noisy.mean_age(posts_of))
        assert find(rows, group)["basis"] == "labels"
    assert find(rows, "high")["labelled"] + find(rows, "low")["labelled"] == 240
    assert find(rows, "none") == find(shares(posts, by="site"), "none")
    assert "Groups with no label for team" in str(rows)


def test_a_sheet_from_sample_is_the_truth(weak, tmp_path):
    rows = authors(40, red=1, seed=1, site="small") + authors(360, red=0, seed=2, site="large")
    posts, sheet = write_rows(tmp_path / "posts.csv", rows, POSTS), tmp_path / "sheet.csv"
    run("sample", "-i", posts, "-n", 60, "--by", "site", "--trait", "team", "-o", sheet)
    filled = pd.read_csv(sheet)
    filled["team"] = filled["id"].map({row["author"]: row["team"] for row in rows})
    filled.to_csv(sheet, index=False)
    row = find(run_json("shares", "-i", posts, *weak, "--truth", sheet))
    assert (row["share"], row["labelled"]) == (pytest.approx(0.1, abs=0.02), 60)


def test_a_trait_with_no_label_rests_on_the_model(shares):
    posts = authors(100, seed=1)
    rows = shares(posts, labels_of(posts, 40, age=""), ("team", "age"))
    assert [(row["basis"], row["labelled"]) for row in rows] == [
        *[("labels", 40)] * 2,
        ("model", 0),
    ]


def test_labels_chosen_by_class_are_refused_unless_that_is_said(shares):
    posts = authors(1_000, red=0.15, posts=12, seed=1, habit=0.1)
    red, blue = ([post for post in posts if post["team"] == team] for team in ("red", "blue"))
    labels = labels_of(red, 120) + labels_of(blue, 120)
    with pytest.raises(pan_profiler.ProfilerError, match=r"scores for team.*--labels-chosen"):
        shares(posts, labels)
    row = find(shares(posts, labels, labels_chosen="by-class"))
    assert holds(row, 0.15)
    assert (row["labelled"], width(row) < 0.3) == (240, True)

    stated = labels_of(red, 120, chance=120 / 150) + labels_of(blue, 120, chance=120 / 850)
    assert find(shares(posts, stated))["share"] == pytest.approx(0.15, abs=0.03)


def test_equal_counts_are_pointed_out_where_the_scores_show_nothing(shares):
    posts = authors(200, seed=1)
    red, blue = ([post for post in posts if post["team"] == team] for team in ("red", "blue"))
    assert "exactly 40" in str(shares(posts, labels_of(red, 40) + labels_of(blue, 40)).warnings)
    for labels in labels_of(red, 41) + labels_of(blue, 40), labels_of(posts):
        assert "exactly" not in str(shares(posts, labels).warnings)


def test_labels_that_the_model_was_trained_on_are_used_alone(tmp_path):
    rng = random.Random(0)
    rows = [
        post | {"text": f"{post['text']} {' '.join(f'w{rng.randrange(9_999)}' for _ in range(40))}"}
        for post in authors(500, posts=2, seed=1)
    ]
    posts, truth = pd.DataFrame(rows)[["author", "text"]], labels_of(rows, 150, ("team", "age"))
    options = {"truth": pd.DataFrame(truth), "lang": "en"}
    model = pan_profiler.train(posts, tmp_path, traits=["team", "age:number"], **options)
    result = pan_profiler.shares(posts, model, **options)
    assert "trained on these labels for age" in str(result.warnings)
    assert find(result, trait="age")["share"] == pytest.approx(noisy.mean_age(truth))
    assert width(find(result)) > 0.15
    mean = pan_profiler.regress(posts, model, formula="age ~ 1", **options)[0]
    assert width(mean) == pytest.approx(width(find(result, trait="age")), rel=0.1)
    with pytest.raises(pan_profiler.ProfilerError, match="trained on these labels"):
        pan_profiler.shares(posts, model, labels_chosen="by-class", **options)


def test_labels_for_those_who_are_easy_to_tell_are_refused(shares):
    posts = authors(600, seed=1)
    red = pd.Series([("crimson" in post["text"]) for post in posts]).groupby(lambda n: n // 6).sum()
    easy = [post for place, post in enumerate(posts) if red[place // 6] in (0, 1, 5, 6)]
    with pytest.raises(pan_profiler.ProfilerError, match="certainty"):
        shares(posts, labels_of(easy, 100))


def test_labels_for_those_who_wrote_most_are_refused(shares):
    long, short = authors(100, posts=8, seed=1), authors(200, posts=2, seed=2)
    with pytest.raises(pan_profiler.ProfilerError, match="amounts of text"):
        shares(long + short, labels_of(long, 60))


def test_opposite_biases_in_two_groups_do_not_cancel(shares):
    posts = authors(300, posts=12, seed=1, site="a") + authors(300, posts=12, seed=2, site="b")
    chosen = [
        post for post in posts if (post["site"], post["team"]) in [("a", "red"), ("b", "blue")]
    ]
    with pytest.raises(pan_profiler.ProfilerError, match="not a random sample"):
        shares(posts, labels_of(chosen, 160), by="site")


def test_one_groups_labels_do_not_stand_for_another_that_it_overlaps(shares):
    both, others = authors(60, seed=1, site="b"), authors(200, seed=2, site="b")
    moved = [post | {"site": "a"} for post in both[::2]] + both[1::2]
    with pytest.raises(pan_profiler.ProfilerError, match="numbers of groups"):
        shares(moved + others, labels_of(both), by="site")


def test_labelled_authors_outside_the_input_recalibrate(weak, tmp_path):
    group = authors(500, red=0.3, ages=(20, 35), seed=1, habit=0.15)
    labelled = authors(400, red=0.6, ages=(20, 55), seed=2, habit=0.15)
    command = ("shares", "-i", write_rows(tmp_path / "posts.csv", group, POSTS[:2]), *weak)
    rows = run_json(*command, "--truth", write_rows(tmp_path / "labels.csv", labelled))
    assert find(rows)["counted"] > 0.5
    assert holds(find(rows), 0.3)
    assert find(rows)["share"] == pytest.approx(0.3, abs=0.12)
    assert holds(find(rows, trait="age"), noisy.mean_age(group))
    assert (find(rows)["authors"], find(rows)["labelled"]) == (500, 0)


def test_blank_rows_are_a_part_with_no_labels(shares):
    posts = authors(1_000, seed=1)
    whole = labels_of(posts, 300, chance=0.3)
    sheet = [
        row | {"team": ""} if row["team"] == "red" and place % 3 else row
        for place, row in enumerate(whole)
    ]
    filled = [row for row in sheet if row["team"]]
    result = shares(posts, sheet)
    assert holds(find(result), 0.5)
    assert width(find(result)) > 1.3 * width(find(shares(posts, whole)))
    assert find(result)["labelled"] == len(filled)
    assert f"{300 - len(filled)} rows left blank" in str(result)


@pytest.mark.parametrize(("chance", "total"), [(0.5, 200), (0.15, 667)])
def test_chances_that_stand_for_another_population_are_refused(shares, chance, total):
    posts = authors(400, seed=1)
    with pytest.raises(pan_profiler.ProfilerError, match=f"{total} authors, but there are 400"):
        shares(posts, labels_of(posts, 100, chance=chance))


@pytest.mark.parametrize("columns", [{}, {"chance": 0.25}])
def test_in_a_list_of_everyone_the_empty_cells_were_not_drawn(shares, columns):
    posts = authors(200, seed=1)
    everyone = labels_of(posts, **columns)
    roster = everyone[:50] + [row | {"team": ""} for row in everyone[50:]]
    assert shares(posts, roster) == shares(posts, everyone[:50])


def test_bots_and_organisations_are_no_part_of_the_population(shares):
    people, bots = authors(500, red=0.7, seed=1), authors(500, red=0, seed=2, habit=-0.2)
    kinds = random.Random(0)
    bots = [post | {"team": kinds.choice(["bot", "organisation"])} for post in bots]
    labels = labels_of(people + bots, 300)
    result = shares(people + bots, labels)
    row, left_out = find(result), sum(row["team"] not in ("red", "blue") for row in labels)
    assert holds(row, 0.7)
    assert width(row) < 0.16
    implied = round(1_000 * left_out / 300)
    assert (row["labelled"], row["left_out"]) == (300 - left_out, implied)
    assert row["authors"] == 1_000 - implied
    assert "not_a_person" in str(result)


def test_labels_decide_which_flagged_accounts_are_people():
    feed = "New job: Software Engineer {0} in London, apply now https://jobs.example/{0} #jobs"
    rows = [(f"feed{n}", feed.format(n * 30 + k)) for n in range(10) for k in range(30)]
    rows += [(f"user{n}", "I think that my sister will come too") for n in range(10)]
    posts = pd.DataFrame(rows, columns=["author", "text"])
    labels = {f"user{n}": "male" for n in range(10)} | {f"feed{n}": "bot" for n in range(10)}
    labels |= {"feed0": "female", "feed1": "female", "feed2": "male"}

    def counts(labels):
        truth = labels and pd.DataFrame(labels.items(), columns=["id", "gender"])
        result = pan_profiler.shares(posts, traits=["gender"], truth=truth, lang="en")
        return result[0]["authors"], result[0]["left_out"], result[0]["share"]

    assert counts(None)[:2] == (10, 10)
    assert counts(labels) == (13, 7, pytest.approx(2 / 13))
    half = {f"{kind}{n}": "male" for kind in ("feed", "user") for n in range(5)}
    assert counts(half) == (20, 0, 0)


def test_a_label_overrules_the_flag_of_another_language(shares):
    text = "ein zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn"
    foreign = [post | {"text": text + post["author"]} for post in authors(200, red=1, seed=2)]
    posts = authors(200, red=0, seed=1) + foreign
    assert find(shares(posts))["left_out"] == 200
    row = find(shares(posts, labels_of(posts, 120)))
    assert (row["authors"], row["left_out"], holds(row, 0.5)) == (400, 0, True)


def test_labels_that_cannot_be_used_are_never_passed_over(weak, tmp_path):
    rows = authors(40, seed=1, site="a")
    command = ("shares", "-i", write_rows(tmp_path / "posts.csv", rows, POSTS), *weak, "--truth")

    def labels(rows):
        return write_rows(tmp_path / "labels.csv", rows, ["author", "team"])

    by_class = ("--labels-chosen", "by-class")
    assert "No author of" in run(*command, labels(authors(20, seed=9)), status=1).stderr
    assert "'blue' has 0" in run(*command, labels(rows[:60]), *by_class, status=1).stderr
    partly = run(*command, labels(rows), *by_class)
    assert "age is not recalibrated" in partly.stderr
    assert "team is recalibrated on 40 labelled authors" in partly.stdout


@pytest.fixture
def dated():
    """Every author posts in January in `a`. The red ones also post twice in March in `b`."""
    posts = []
    for place, post in enumerate(authors(80, red=0.25, posts=4, seed=1)):
        moved = post["team"] == "red" and place % 4 > 1
        site, date = ("b", "2026-03-31 23:00") if moved else ("a", "2026-01-05 10:00")
        region, weight = ("east", 3) if post["team"] == "red" else ("west", 1)
        posts.append(post | {"site": site, "date": date, "region": region, "w": weight})
    return posts


def test_an_author_counts_in_every_group_and_period(shares, dated):
    def reds(**options):
        rows = shares(dated, labels_of(dated), **options)
        return {r["group"]: (r["authors"], r["share"]) for r in rows if r["class"] == "red"}

    assert reds(by="site") == {"a": (80, pytest.approx(0.25)), "b": (20, pytest.approx(1))}
    assert list(reds(per="month").items()) == list(
        zip(["2026-01", "2026-03"], reds(by="site").values(), strict=True)
    )
    assert list(reds(by=["site", "lang", "region"], per="year")) == [
        "a / en / east / 2026",
        "a / en / west / 2026",
        "b / en / east / 2026",
    ]
    assert reds(weight="w")["all"] == (80, pytest.approx(0.5))
    assert reds(by="site", weight="n_texts")["a"] == (80, pytest.approx(40 / 280))


def test_undated_posts_and_authors_with_no_weight_are_counted(shares, dated):
    posts = [post | {"date": "", "w": None} for post in dated[:4]] + dated[4:]
    by_month = shares(posts, per="month")
    assert (by_month.undated, find(by_month, "2026-01")["authors"]) == (4, 79)
    assert "4 posts" in str(by_month.warnings)
    weighted = shares(posts, weight="w")
    assert (find(weighted)["left_out"], "no_weight" in str(weighted)) == (1, True)


@pytest.mark.parametrize("labelled", [False, True])
def test_versus(shares, dated, labelled):
    labels = labels_of(dated) if labelled else None
    rows = shares(dated, labels, by="site", versus="A")
    a, b = find(rows, "a"), find(rows, "b")
    assert [*b][-4:] == ["difference", "difference_low", "difference_high", "blank"]
    assert b["difference"] == pytest.approx(b["share"] - a["share"])
    assert b["difference_low"] < 0.75 < b["difference_high"]
    assert a["difference"] == 0


def test_versus_one_columns_value_compares_within_the_others(shares, dated):
    result = shares(dated, labels_of(dated), by="region", per="month", versus="west")
    assert find(result, "east / 2026-01")["difference"] == pytest.approx(1)
    assert find(result, "east / 2026-03")["difference"] is None
    frame = result.to_frame()
    assert (frame["region"] + " / " + frame["month"]).equals(frame["group"])


def test_periods_are_drawn_as_a_line_with_a_band(shares, dated):
    result = shares(dated, per="month")
    axes = result.plot().axes[0]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["2026-01", "2026-02", "2026-03"]
    expected = [row["share"] for row in result if row["class"] == result[0]["class"]]
    assert axes.lines[0].get_xydata().tolist() == [[0, expected[0]], [2, expected[1]]]
    assert len(axes.collections) == 1


def test_languages_are_estimated_apart_and_pooled(tmp_path):
    corpus = invented.write_pan17(tmp_path / "corpus", count=36)
    invented.write_pan17(corpus, count=36, seed=1, languages=("pt",))
    run("train", "-i", corpus, "-o", tmp_path / "model", "--jobs", 1)
    command = ("shares", "-i", corpus, "-m", tmp_path / "model", "--jobs", 1)
    (corpus / "en" / "truth.txt").rename(tmp_path / "unused.txt")
    for truth in [(), ("--truth", corpus)]:
        together, apart = run_json(*command, *truth), run_json(*command, *truth, "--by", "lang")
        assert find(together, "all", "variety", "brazil")["share"] == pytest.approx(1 / 4, abs=0.01)
        assert find(together, "all", "variety", "canada")["share"] == pytest.approx(1 / 6, abs=0.01)
        assert find(together, "all", "gender", "male")["authors"] == 72
        assert find(apart, "pt", "variety", "brazil")["share"] == pytest.approx(1 / 2, abs=0.01)
        assert ("pt", "canada") not in {(row["group"], row["class"]) for row in apart}


def test_a_model_of_format_1_is_taken_as_far(corpus):
    result = run("shares", "-i", corpus, "-m", FIXTURES / "model-v1", "--jobs", 1)
    assert "taken to be far" in result.stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (("--by", "number"), 2, "more than 5,000 groups"),
        (("--trait", "height"), 2, "It has team, age"),
        (("--versus", "a"), 2, "needs --by or --per"),
        (("--by", "site", "--versus", "c"), 2, "There are 'a' and 'b'"),
        (("--weight", "number"), 1, "author '0' has -1"),
        (("--weight", "site"), 1, "must hold numbers"),
        (("--labels-chosen", "by-class"), 2, "--truth"),
    ],
)
def test_wrong_requests(weak, tmp_path, options, status, message):
    rows = [
        {"author": n, "text": f"crimson {n}", "number": n - 1, "site": "ab"[n % 2]}
        for n in range(5_001 if options[0] == "--by" else 9)
    ]
    posts = write_rows(tmp_path / "posts.csv", rows)
    assert message in run("shares", "-i", posts, *weak, *options, status=status).stderr


def test_shares_and_evaluate_load_no_torch(weak, tmp_path):
    posts = write_rows(tmp_path / "posts.csv", authors(30, seed=1))
    run("predict", "-i", posts, *weak, "--scores", tmp_path / "s.csv")
    commands = [
        ["shares", "-i", posts, *weak, "--truth", posts],
        ["evaluate", "-i", tmp_path / "s.csv", "-t", posts],
    ]
    script = "import sys; from pan_profiler.cli import main\n"
    script += "".join(f"main({[*map(str, c)]}, standalone_mode=False)\n" for c in commands)
    script += "assert 'torch' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    )
    assert "team rests on 30 labelled authors" in done.stdout


def test_processes_change_nothing_and_texts_can_be_the_groups(weak, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "BATCH_AUTHORS", 20)
    rows = authors(60, seed=1) + authors(40, posts=2, seed=2)
    posts = write_rows(tmp_path / "posts.csv", rows)
    command = ("shares", "-i", posts, *weak[:2], "--by", "n_texts", "--trait", "team")
    alone = run_json(*command, "--jobs", 1)
    assert {row["group"]: row["authors"] for row in alone} == {"2": 40, "6": 60}
    assert run_json(*command, "--jobs", 2) == alone
