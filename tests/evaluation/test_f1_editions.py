"""The editions that rank by F1. All runs and truths here are invented."""

import json
import math
import random
import re
from collections import Counter
from statistics import fmean, harmonic_mean

import pytest
from sklearn.metrics import f1_score

import pan_profiler
from tests.helpers import FIXTURES, run, run_json
from tests.invented import write

CASES = json.loads((FIXTURES / "evaluator-jsonl.json").read_bytes())
ID = "twitter user id"
LEVELS = ("no influencer", "nano", "micro", "macro", "mega")
CELEBRITY = {
    "gender": ("male", "female", "nonbinary"),
    "occupation": ("sports", "creator", "science"),
    "fame": ("rising", "star", "superstar"),
    "birthyear": range(1975, 2013),
}


def write_lines(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


def values_in(prototext):
    return [float(value) for value in re.findall('value: "(.*)"', prototext)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
@pytest.mark.parametrize("told", [True, False])
def test_the_official_keys_layout_and_values(tmp_path, case, told):
    for name, content in case["files"].items():
        write(tmp_path / name, content)
    edition = ["--edition", case["edition"]] if told else []
    result = run_json(
        "evaluate", "-i", tmp_path / "run", "-t", tmp_path / "truth", "-o", tmp_path, *edition
    )
    written = (tmp_path / "evaluation.prototext").read_text()
    assert re.sub(r'"[\d.]+"', "", written) == re.sub(r'"[\d.]+"', "", case["prototext"])
    assert values_in(written) == pytest.approx(values_in(case["prototext"]), abs=1e-9, rel=0)
    assert result["ranking"] == pytest.approx(values_in(written)[0])
    assert str(result["edition"]) == case["edition"]


def celebrities(rng, ids):
    return [
        {"id": i} | {name: rng.choice(labels) for name, labels in CELEBRITY.items()} for i in ids
    ]


def celebrity_f1(pairs, name):
    """The task's definition, word for word."""

    def is_hit(true, guess):
        if name != "birthyear":
            return true == guess
        return true - math.ceil(m := (2028 - true) / 10) <= guess <= true + math.floor(m)

    pairs = [(true[name], guess[name]) for true, guess in pairs]
    members = Counter(true for true, _ in pairs)
    hits = Counter(true for true, guess in pairs if is_hit(true, guess))
    misses = Counter(guess for true, guess in pairs if not is_hit(true, guess))
    precision = fmean(hits[c] / (hits[c] + misses[c]) if hits[c] else 0 for c in members)
    return harmonic_mean([precision, fmean(hits[c] / members[c] for c in members)])


@pytest.mark.parametrize("seed", range(5))
def test_celebrities_with_missing_and_repeated_ids_and_odd_labels(tmp_path, seed):
    rng = random.Random(seed)
    truth = celebrities(rng, range(60))
    guesses = celebrities(rng, rng.choices(range(60), k=70))
    guesses[-1]["gender"] = guesses[-1]["gender"].upper()
    pairs = [(truth[i], guess) for i, guess in {g["id"]: g for g in guesses}.items()]
    expected = [celebrity_f1(pairs, name) for name in CELEBRITY]

    as_strings = [author | {"birthyear": str(author["birthyear"])} for author in truth + guesses]
    write_lines(tmp_path / "truth/labels.ndjson", as_strings[:60] if seed % 2 else truth)
    write_lines(tmp_path / "run/labels.ndjson", as_strings[60:] if seed > 2 else guesses)
    result = pan_profiler.evaluate(tmp_path / "run", tmp_path / "truth")
    assert [float(value) for _, value in result.official] == pytest.approx(
        [harmonic_mean(expected), *expected], abs=1e-12
    )
    for phrase in ("the last line of each counts", "left out of the score", "another letter case"):
        assert any(phrase in warning for warning in result.warnings), phrase
    assert not any("crash" in warning for warning in result.warnings)


@pytest.mark.parametrize(("guess", "f1"), [(1985, 0), (1986, 1), (1993, 1), (1994, 0)])
def test_the_window_of_a_birth_year(tmp_path, guess, f1):
    author = {"id": 1, "occupation": "sports", "gender": "male", "birthyear": 1990}
    truth = write_lines(tmp_path / "gold.ndjson", [author])
    write_lines(tmp_path / "run/labels.ndjson", [author | {"birthyear": guess}])
    result = pan_profiler.evaluate(tmp_path / "run", truth)
    assert (result.edition, result.ranking) == ("celebrity-2020", f1)
    assert any("no prediction of birthyear is a hit" in w for w in result.warnings) == (not f1)


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (lambda lines: [*lines, lines[0] | {"id": 99}], "unknown ids are ignored: '99'."),
        (lambda lines: [line | {"id": str(line["id"])} for line in lines], "integers are due"),
        (lambda lines: [*lines[1:], {"id": 0}], "without a usable fame"),
    ],
)
def test_what_crashes_the_celebrity_evaluator_is_named(tmp_path, change, phrase):
    truth = celebrities(random.Random(0), range(20))
    write_lines(tmp_path / "data/labels.ndjson", truth)
    write_lines(tmp_path / "data/feeds.ndjson", [{"id": i, "text": [str(i)]} for i in range(20)])
    write_lines(tmp_path / "run/labels.ndjson", change(truth))
    result = run_json("evaluate", "-i", tmp_path / "run", "-t", tmp_path / "data")
    assert result["ranking"] > 0.9
    assert any(phrase in warning and "would crash" in warning for warning in result["warnings"])
    checked = run_json(
        "validate", "-i", tmp_path / "data", "--predictions", tmp_path / "run", status=1
    )
    assert checked["accepted"] is False


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ('{"id": 0, "gender": "male"}\n{"id": 1, "gen', "line 2, is not JSON"),
        ('[{"id": 0, "gender": "male"}]', "line 1, is no JSON object"),
        ('{"gender": "male"}', "has no 'id'"),
        ('{"id": 77, "gender": "male"}', "predicts no author"),
        ("\n", "holds no predictions"),
    ],
)
def test_a_run_that_cannot_be_scored_is_explained(tmp_path, content, reason):
    write_lines(tmp_path / "truth/labels.ndjson", celebrities(random.Random(0), range(3)))
    write(tmp_path / "run/labels.ndjson", content)
    result = run("evaluate", "-i", tmp_path / "run", "-t", tmp_path / "truth", status=1)
    assert reason in result.stderr


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ('[\n  {"id": 0,\n "gender": "male"}\n]', "line 1, is not JSON"),
        ('{"id": 0, "gender": "male"}'.encode("utf-16"), "as UTF-8"),
        ('{"id": 0, "birthyear": "the eighties"}', "line 1: birthyear is 'the eighties'"),
    ],
)
def test_a_truth_that_cannot_be_read_is_explained(tmp_path, content, reason):
    write(tmp_path / "truth/labels.ndjson", content)
    write_lines(tmp_path / "run/labels.ndjson", celebrities(random.Random(0), range(3)))
    result = run("evaluate", "-i", tmp_path / "run", "-t", tmp_path / "truth", status=1)
    assert reason in result.stderr


def influencers(labels):
    return [{ID: f"u{number}", "class": label} for number, label in enumerate(labels)]


def test_2023_takes_the_first_line_ignores_unknown_ids_and_counts_predicted_classes(tmp_path):
    rng = random.Random(0)
    true, guess = rng.choices(LEVELS[:4], k=40), rng.choices([*LEVELS, "Nano"], k=40)
    write_lines(tmp_path / "truth/test_truth.json", influencers(true))
    write_lines(tmp_path / "truth/train_truth.json", [{ID: "another", "class": "nano"}])
    extras = [{ID: "stranger", "class": "giga"}, *influencers(true)]
    write_lines(tmp_path / "run/subtask1.json", influencers(guess) + extras)
    write_lines(tmp_path / "run/subtask2.json", influencers(["gaming"] * 40))
    result = pan_profiler.evaluate(tmp_path / "run", tmp_path / "truth")
    assert result.ranking == pytest.approx(100 * f1_score(true, guess, average="macro"), abs=1e-9)
    assert not any("crash" in warning for warning in result.warnings)

    write_lines(tmp_path / "run/subtask1.json", influencers(true)[1:])
    (warning,) = pan_profiler.evaluate(tmp_path / "run", tmp_path / "truth").warnings
    assert re.search("no prediction count as wrong: 'u0'.*would crash", warning)

    (tmp_path / "run/subtask1.json").unlink()
    with pytest.raises(pan_profiler.ProfilerError, match=r"holds no subtask1\.json"):
        pan_profiler.evaluate(tmp_path / "run", tmp_path / "truth")


def test_compare_ranks_by_the_official_measure_though_the_runs_cover_other_authors(tmp_path):
    rng = random.Random(0)
    truth = write_lines(tmp_path / "labels.ndjson", authors := celebrities(rng, range(50)))
    first = write_lines(tmp_path / "a/labels.ndjson", celebrities(rng, range(40)))
    second = write_lines(tmp_path / "b/labels.ndjson", authors[5:])
    (pair,) = run_json("compare", "-t", truth, first.parent, second)["pairs"]
    ranking = pair["differences"]["all"]["ranking"]
    assert ranking["a"] == pytest.approx(pan_profiler.evaluate(first, truth).ranking)
    assert (ranking["b"], ranking["p"] < 0.01) == (1, True)


def test_stance_ranks_by_macro_f1(tmp_path):
    true, guess = ["INFAVOR", "AGAINST", "AGAINST"] * 4, ["INFAVOR", *["AGAINST"] * 11]
    write(tmp_path / "truth.txt", "".join(f"a{i}:::{label}\n" for i, label in enumerate(true)))
    for number, label in enumerate(guess):
        write(tmp_path / f"run/en/{number}.xml", f'<author id="a{number}" type="{label}"/>')
    result = pan_profiler.evaluate(tmp_path / "run", tmp_path / "truth.txt")
    assert result.edition == 2022
    assert result.ranking == pytest.approx(f1_score(true, guess, average="macro"))
    assert result.official == [("lang", "en"), ("type", "0.7500"), ("macro_f1", "0.6211")]
