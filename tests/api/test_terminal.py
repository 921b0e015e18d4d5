"""A command prints its answer first and little else, in plain words."""

import re

import pytest

from pan_profiler.api.arguments import Reading
from pan_profiler.cli import main
from tests.helpers import EXAMPLES, run, run_json

TWEETS, QUERIES = EXAMPLES / "tweets", EXAMPLES / "queries"
READING = {f"--{name.replace('_', '-')}" for name in Reading.__annotations__}


def listed(text):
    return set(re.findall(r"^  (?:-\w, )*(--[\w-]+)", text, re.MULTILINE))


@pytest.mark.parametrize("command", main.commands)
def test_help_lists_the_options_for_reading_after_the_commands_own(command):
    own, _, reading = run(command, "--help").stdout.partition("Options for reading files")
    assert "--help" in listed(own)
    assert listed(own).isdisjoint(READING)
    assert listed(reading) == (set() if command in ("info", "cache") else READING)


def test_the_main_commands_come_first_and_no_description_is_cut():
    lines = run("--help").stdout.partition("Commands:\n")[2].splitlines()
    assert [line.split()[0] for line in lines[:2]] == ["predict", "evaluate"]
    assert not [line for line in lines if line.endswith("...")]


def test_evaluate_prints_the_official_measures_and_leaves_the_classes_to_the_page(tmp_path):
    run("predict", "-i", TWEETS, "-o", tmp_path / "run")
    command = ("evaluate", "-i", tmp_path / "run", "-t", TWEETS)
    table, ranking = run(*command, "--report", tmp_path / "r.html").stdout.split("\n\n")
    rows = {name: cells for name, *cells in map(str.split, table.splitlines()[1:])}
    result = run_json(*command)
    assert list(rows) == ["gender", "variety", "joint", "predicted"]
    assert rows["joint"] == [f"{x['measures']['joint']:.4f}" for x in result["languages"].values()]
    assert ranking.startswith(f"Ranking score: {result['ranking']:.4f}")
    assert "each class" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_an_input_that_states_no_language_is_not_said_to_be_in_und(tmp_path):
    model, scores = tmp_path / "model", tmp_path / "s.csv"
    for command in [
        ("validate", "-i", QUERIES),
        ("crossval", "-i", QUERIES, "--folds", 2, "--jobs", 1),
        ("train", "-i", QUERIES, "-o", model, "--jobs", 1),
        ("info", model),
        ("predict", "-i", QUERIES, "-m", model, "--scores", scores),
        ("evaluate", "-i", scores, "-t", QUERIES, "--by", "gender"),
        ("compare", "-t", QUERIES, scores, scores),
    ]:
        done = run(*command)
        assert done.stdout
        assert not re.search(r"\bund\b", done.stdout + done.stderr), command
