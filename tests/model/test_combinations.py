"""Answers that agree with each other, on invented authors."""

import random

import numpy as np
import pandas as pd
import pytest

import pan_profiler
from pan_profiler.data import Trait
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.decision import impossible_pairs, likeliest_possible
from tests.helpers import run
from tests.invented import texts_for

TRAITS = Trait("kind", ("bird", "fish")), Trait("home", ("cliff", "sea", "tree"))
POSSIBLE = [("bird", "cliff"), ("bird", "tree"), ("fish", "sea"), ("fish", "sea")]
RULED_OUT = [(0, 0, 1, 1), (0, 1, 1, 0), (0, 1, 1, 2)]


def labelled(rows, **more):
    targets = np.array(rows, dtype=float)
    return TrainingSet([], np.arange(len(rows)), TRAITS, targets, None, **more)


def copies(count):
    return [(0, 0), (0, 2), (1, 1), (1, 1)] * count


def test_many_authors_rule_a_pair_out_and_a_few_do_not():
    assert list(impossible_pairs(labelled(copies(30)))) == RULED_OUT
    assert not list(impossible_pairs(labelled(copies(5))))


def test_one_author_keeps_a_pair_possible_and_a_missing_label_does_not():
    assert list(impossible_pairs(labelled([*copies(40), (1, 2), (0, np.nan)]))) == RULED_OUT[:2]


def test_twins_testify_once():
    assert not list(impossible_pairs(labelled(copies(30), clusters=np.arange(120) % 8)))


def test_classes_that_come_from_different_corpora_stay_possible():
    data = labelled(copies(30), corpus=np.tile([0, 0, 1, 1], 30))
    assert not list(impossible_pairs(data))


@pytest.mark.parametrize(
    ("kind", "home", "answer"),
    [
        ([0.6, 0.4], [0.4, 0.3, 0.3], [0, 0]),
        ([0.9, 0.1], [0.1, 0.6, 0.3], [0, 2]),
        ([0.6, 0.4], [0.2, 0.6, 0.2], [1, 1]),
        ([0.1, 0.9], [0.0, 0.0, 1.0], [1, 1]),
    ],
    ids=["no clash", "sure of the kind", "the kind's chance is split", "no chance left"],
)
def test_the_likeliest_possible_answer(kind, home, answer):
    tables = [np.array([kind]), np.array([home])]
    assert likeliest_possible(tables, RULED_OUT)[:, 0].tolist() == answer


@pytest.mark.parametrize("method", ["stack", "svm", "svm+lr"])
def test_a_saved_model_gives_no_impossible_answer(tmp_path, method):
    rng = random.Random(0)
    posts = pd.DataFrame(
        {"author": number, "text": text, "kind": kind, "home": home}
        for number, (kind, home) in enumerate(POSSIBLE * 30)
        for text in texts_for([kind, home], rng, 3)
    )
    pan_profiler.train(posts, tmp_path / "m", method=method, traits=["kind", "home"], jobs=1)
    words = ["bird", "fish", "cliff", "sea", "tree"]
    mixed = [texts_for(rng.sample(words, 3), rng, 1) for _ in range(150)]
    model = pan_profiler.load(tmp_path / "m", method=method)
    profiles = [model.profile(texts) for texts in mixed]
    assert {tuple(one.labels.values()) for one in profiles} == set(POSSIBLE)
    tops = {tuple(max(p, key=p.get) for p in one.probabilities.values()) for one in profiles}
    assert tops - set(POSSIBLE)

    # Its table may be written again, until a label is typed over.
    table, scores = tmp_path / "posts.csv", tmp_path / "scores.csv"
    pd.DataFrame({"author": range(150), "text": [one for (one,) in mixed]}).to_csv(table)
    command = ["predict", "-i", table, "-m", tmp_path / "m", "--method", method, "--scores", scores]
    run(*command)
    run(*command)
    written = pd.read_csv(scores, index_col="id")
    for number, profile in enumerate(profiles):
        for trait, label in profile.labels.items():
            probability = written.at[number, f"{trait}:{label}"]
            assert probability == pytest.approx(round(probability, 6), abs=1e-12)
            assert probability == pytest.approx(profile.probabilities[trait][label], abs=1e-5)
    scores.write_text(scores.read_text().replace(",fish,", ",bird,"))
    run(*command, status=2)


def test_a_table_of_held_out_answers_may_be_written_again(tmp_path):
    rng, words = random.Random(0), ["bird", "fish", "cliff", "sea", "tree"]
    posts = pd.DataFrame(
        {"author": number, "text": text, "kind": kind, "home": home}
        for number, (kind, home) in enumerate(POSSIBLE * 50)
        for text in texts_for([kind, home] if number % 3 else rng.sample(words, 3), rng, 1)
    )
    scores = tmp_path / "held-out.csv"
    options = {"traits": ["kind", "home"], "folds": 2, "scores": scores, "cache": tmp_path / "c"}
    table = pan_profiler.crossval(posts, **options).scores()
    likeliest = table.filter(like="home:").idxmax(axis=1).str.removeprefix("home:")
    assert (table["home"] != likeliest).any()
    pan_profiler.crossval(posts, **options)
    scores.write_text(scores.read_text().replace(",fish,", ",bird,", 1))
    with pytest.raises(pan_profiler.ProfilerError, match="--force"):
        pan_profiler.crossval(posts, **options)
