"""`evaluate` and `compare` on traits of the user's own, from invented score tables."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from tests.helpers import run, run_json
from tests.invented import write
from tests.noisy import write_rows

COUNT = 200


@pytest.fixture
def rows():
    """A rare class that is ranked well and seldom predicted, and an age in whole years."""
    rng, rows = np.random.default_rng(0), []
    for number in range(COUNT):
        job, age = "nurse" if number % 10 == 0 else "other", int(rng.integers(18, 70))
        p = round(float(rng.beta(4, 8) if job == "nurse" else rng.beta(1, 12)), 2)
        guess = round(float(44 + (age - 44) / 2 + rng.normal(0, 5)), 3)
        truth = {"user": number, "job": job, "age": age, "Site": f"site {number % 3}"}
        scores = {
            "id": number,
            "lang": "en",
            "job": "nurse" if p > 0.5 else "other",
            "job:nurse": p,
            "job:other": round(1 - p, 2),
            "age": guess,
            "n_texts": 1 + number % 40,
            "flag": "few_texts" if number % 40 == 0 else "",
            "age:low": guess - 10,
            "age:high": guess + 10,
            "input:City": ("Cork", "Oslo")[number < 50],
        }
        rows.append((truth, scores))
    return rows


@pytest.fixture
def files(rows, tmp_path):
    truth = write_rows(tmp_path / "labels.csv", [truth for truth, _ in rows])
    return "-i", write_rows(tmp_path / "scores.csv", [scores for _, scores in rows]), "-t", truth


def column(rows, side, name):
    return np.array([row[side][name] for row in rows])


def test_classes_are_measured_as_scikit_learn_does(rows, files):
    job = run_json("evaluate", *files)["languages"]["en"]["traits"]["job"]
    true, guess, p = column(rows, 0, "job"), column(rows, 1, "job"), column(rows, 1, "job:nurse")
    expected = metrics.precision_recall_fscore_support(true, guess)
    for name, values in zip(("precision", "recall", "f1", "authors"), expected, strict=True):
        assert [one[name] for one in job["classes"].values()] == pytest.approx(values)
    assert job["auc"] == pytest.approx(metrics.roc_auc_score(true == "nurse", p))
    assert job["log_loss"] == pytest.approx(metrics.log_loss(true == "nurse", p))
    assert job["log_loss_baseline"] == pytest.approx(stats.entropy([0.1, 0.9]))
    assert job["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(true, guess))
    assert (job["majority_class"], job["majority_baseline"]) == ("other", 0.9)


def test_whole_years_are_measured_as_a_number(rows, files):
    age = run_json("evaluate", *files)["languages"]["en"]["traits"]["age"]
    true, guess = column(rows, 0, "age"), column(rows, 1, "age")
    assert age["mae"] == pytest.approx(metrics.mean_absolute_error(true, guess))
    assert age["r"] == pytest.approx(stats.pearsonr(true, guess).statistic)
    assert age["r_interval"] == pytest.approx(stats.pearsonr(true, guess).confidence_interval())
    around_mae = stats.ttest_1samp(abs(true - guess), 0).confidence_interval()
    assert age["mae_interval"] == pytest.approx(around_mae)
    assert age["coverage"] == np.mean(abs(true - guess) <= 10)


def test_pans_measures_stay_in_the_json_and_out_of_sight(files, tmp_path):
    page = tmp_path / "r.html"
    done = run("evaluate", *files, "--report", page, "-o", tmp_path)
    compared = run("compare", files[1], files[1], *files[2:]).stdout
    for text in (done.stdout, page.read_text(encoding="utf-8"), compared):
        assert "age RMSE" in text or "MAE" in text
        assert "GLOBAL" not in text
        assert "anking" not in text
    assert "recall is low for 'nurse'" in done.stderr
    assert run_json("evaluate", *files)["languages"]["en"]["measures"]["GLOBAL"] < 0
    assert 'key:"GLOBAL"' in (tmp_path / "evaluation.prototext").read_text()


@pytest.mark.parametrize(
    ("by", "sizes"),
    [
        ("city", {"Cork": 150, "Oslo": 50}),
        ("input:City", {"Cork": 150, "Oslo": 50}),
        ("site", {"site 0": 67, "site 1": 67, "site 2": 66}),
        ("job", {"nurse": 20, "other": 180}),
        ("flag", {"few_texts": 5, "": 195}),
        ("n_texts", {"1": 5, "2": 5, "3-4": 10, "5-9": 25, "10-29": 100, "30-99": 55}),
    ],
)
def test_groups(files, by, sizes):
    groups = run_json("evaluate", *files, "--by", by)["languages"]["en"]["groups"]
    assert [(name, group["job"]["authors"]) for name, group in groups.items()] == [*sizes.items()]
    for group in groups.values():
        job = group["job"]
        test = stats.binomtest(round(job["accuracy"] * job["authors"]), job["authors"])
        assert job["accuracy_interval"] == pytest.approx(test.proportion_ci(method="wilson"))
    assert f"age by {by}" in run("evaluate", *files, "--by", by).stdout


def test_a_column_that_is_nowhere_or_varies_is_refused(files):
    assert "--keep" in run("evaluate", *files, "--by", "town", status=2).stderr
    with files[3].open("a") as file:
        file.write(files[3].read_text().splitlines()[1].replace("site 0", "site 9"))
    assert "several: '0'." in run("evaluate", *files, "--by", "site", status=1).stderr


@pytest.mark.parametrize("form", ["semicolons", "parquet", "jsonl"])
def test_a_table_in_another_form_scores_the_same(rows, files, tmp_path, form):
    import pandas as pd

    frame, path = pd.DataFrame([scores for _, scores in rows]), tmp_path / f"other.{form}"
    if form == "semicolons":
        path = path.with_suffix(".csv")
        frame.rename(columns=str.upper).to_csv(path, sep=";", decimal=",", index=False)
    elif form == "parquet":
        frame.to_parquet(path)
    else:
        frame.to_json(path, orient="records", lines=True)
    expected = run_json("evaluate", *files, "--by", "n_texts")
    assert run_json("evaluate", "-i", path, *files[2:], "--by", "n_texts") == expected


def test_probabilities_with_a_column_missing_are_not_used(rows, files):
    scores = [scores for _, scores in rows]
    write_rows(files[1], scores, [name for name in scores[0] if name != "job:other"])
    job = run_json("evaluate", *files)["languages"]["en"]["traits"]["job"]
    assert (job["auc"], job["log_loss"]) == (None, None)


@pytest.mark.parametrize(
    "table",
    [
        "id,lang,flag,flag:a,flag:b,n_texts,_flag\n1,en,a,1,0,3,\n2,en,a,1,0,0,no_text\n",
        "id,lang,flag\n1,en,a\n2,en,a\n",
    ],
)
def test_a_trait_called_flag_is_scored(tmp_path, table):
    truth = write(tmp_path / "truth.csv", "user,flag\n1,a\n2,b\n")
    command = ("evaluate", "-i", write(tmp_path / "s.csv", table), "-t", truth)
    assert run_json(*command)["languages"]["en"]["measures"]["flag"] == 0.5
    if "_flag" in table:
        assert [*run_json(*command, "--by", "_flag")["languages"]["en"]["groups"]] == [
            "no_text",
            "",
        ]


def test_our_flag_is_no_prediction_of_the_truths(tmp_path):
    truth = write(tmp_path / "truth.csv", "user,team,flag\n1,a,x\n2,b,y\n")
    scores = write(tmp_path / "s.csv", "id,lang,team,n_texts,flag\n1,en,a,0,no_text\n2,en,b,4,\n")
    assert [*run_json("evaluate", "-i", scores, "-t", truth)["languages"]["en"]["traits"]] == [
        "team"
    ]


def test_three_runs_are_compared_in_pairs(tmp_path):
    truth = write_rows(tmp_path / "truth.csv", [{"user": n, "team": "a"} for n in range(60)])
    runs = [
        write_rows(
            tmp_path / f"{right}.csv",
            [{"id": n, "lang": "en", "team": "ab"[n >= right]} for n in range(60)],
        )
        for right in (30, 33, 45)
    ]
    compared = run_json("compare", "-t", truth, *runs)
    assert [(pair["a"], pair["b"]) for pair in compared["pairs"]] == [(0, 1), (0, 2), (1, 2)]
    (alone,) = run_json("compare", "-t", truth, *runs[1:])["pairs"]
    assert compared["pairs"][2]["differences"] == alone["differences"]
    raw = [pair["differences"]["en"]["team"]["p"] for pair in compared["pairs"]]
    corrected = [pair["p_holm"]["en"]["team"] for pair in compared["pairs"]]
    assert corrected[0] == raw[0]
    assert min(corrected) == pytest.approx(3 * min(raw))
    assert "B, C" in run("compare", "-t", truth, *runs).stdout
    run("compare", "-t", truth, runs[0], status=2)


def test_classes_called_low_and_high_are_no_interval(tmp_path):
    truth = write(tmp_path / "truth.csv", "user,pay\n1,low\n2,high\n")
    table = "id,lang,pay,pay:high,pay:low\n1,en,low,0.2,0.8\n2,en,low,0.4,0.6\n"
    result = run_json("evaluate", "-i", write(tmp_path / "s.csv", table), "-t", truth)
    pay = result["languages"]["en"]["traits"]["pay"]
    assert (pay["auc"], pay["log_loss"]) == pytest.approx((1, -np.log(0.8 * 0.4) / 2))


@pytest.mark.parametrize(
    "table",
    [
        "id,lang,team,age,n_texts,flag\n1,en,a,20.5,1,\n",
        "id,lang,team,team:a,team:z,age,age:low,age:high\n1,en,z,0,1,20.5,1,2\n2,en,z,0,1,20.5,1,2\n",
        "id,lang,team,age\n3,en,a,20.5\n",
    ],
)
def test_runs_with_next_to_nothing_to_score_still_get_a_page(tmp_path, table):
    truth = write(tmp_path / "truth.csv", "user,team,age\n1,a,30\n2,a,30\n3,b,\n")
    command = ("evaluate", "-i", write(tmp_path / "s.csv", table), "-t", truth, "--by", "team")
    printed = run(*command, "--report", tmp_path / "r.html").stdout
    assert "nan" not in printed + (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "NaN" not in run(*command, "--json").stdout
