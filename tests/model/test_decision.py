"""Deciding for the measure, on invented scores that are calibrated by construction."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from pan_profiler.data import Trait
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.model.decision import decide
from pan_profiler.pan.editions import edition_of
from pan_profiler.pan.evaluator import Evaluator
from pan_profiler.pan.f1 import fit_decisions

CLASSES = Trait("class", ("a", "b", "c", "d"))
YEAR = Trait("birthyear", range=(1950.0, 2005.0))


def draw(rng, authors, shares):
    """Each author's true class, and the exact probabilities given a noisy look at it."""
    true = rng.choice(len(shares), authors, p=shares)
    odds = np.exp(rng.normal(size=(authors, len(shares))) + np.eye(len(shares))[true]) * shares
    return odds / odds.sum(axis=1, keepdims=True), true


def gain(rng, authors, shares):
    """How much macro F1 rises on other authors."""
    scores, true = draw(rng, authors, shares)
    decisions = fit_decisions(edition_of(2023), [CLASSES], [scores], true[:, None].astype(float))
    scores, true = draw(rng, 5_000, shares)
    decided, likeliest = (
        f1_score(np.array(CLASSES.classes)[true], *decide(d, [CLASSES], [scores]), average="macro")
        for d in (json.loads(json.dumps(decisions)), {})
    )
    return decided - likeliest


def test_unbalanced_classes_gain():
    assert gain(np.random.default_rng(0), 500, [0.75, 0.1, 0.1, 0.05]) > 0.04


@pytest.mark.parametrize("authors", [0, 8, 40, 160])
def test_a_few_balanced_authors_lose_nothing(authors):
    rng = np.random.default_rng(0)
    assert np.mean([gain(rng, authors, [0.25] * 4) for _ in range(3)]) > -0.01


def test_years_are_spread_for_their_windows_and_come_out_whole():
    rng, edition = np.random.default_rng(0), edition_of("celebrity-2019")
    true = rng.integers(1950, 2006, 3_000).astype(float)
    scores = (1977.5 + 0.5 * (true - 1977.5 + rng.normal(0, 16, len(true))))[:, None]
    targets = np.where(np.arange(len(true)) < 1_000, true, np.nan)[:, None]
    decisions = fit_decisions(edition, [YEAR], [scores], targets)
    (decided,) = decide(decisions, [YEAR], [scores[1_000:]])
    assert set(decided) <= set(range(1950, 2006))

    def f1(years):
        truth, guesses = (pd.DataFrame({YEAR.name: side}) for side in (true[1_000:], years))
        return Outcomes([YEAR], truth, guesses, Evaluator(edition)).measures()["f1_age"]

    assert f1(decided) > f1(np.round(scores[1_000:, 0])) + 0.005


@pytest.mark.parametrize("key", [None, 2017, 2022])
def test_a_task_that_ranks_by_accuracy_keeps_the_most_probable_class(key):
    scores, true = draw(np.random.default_rng(0), 200, [0.9, 0.1])
    trait = Trait("type", ("I", "NI"))
    assert fit_decisions(edition_of(key, [trait]), [trait], [scores], true[:, None] * 1.0) == {}
