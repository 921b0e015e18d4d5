"""Exact figures and quick seeded simulations, through the functions that take frames."""

import numpy as np
import pandas as pd
import pytest

from tests.groups import frames

SIZE = 1_500


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def teams(is_red):
    return np.where(is_red, "red", "blue").astype(object)


def noisy(rng, is_red, accuracy):
    return teams(is_red ^ (rng.random(len(is_red)) > accuracy))


def draw(rng, labels=200):
    return np.sort(rng.choice(SIZE, labels, replace=False))


def red(table):
    return table[table["class"] == "red"].iloc[0]


@pytest.mark.parametrize(("accuracy", "most"), [(0.9, 0.8), (0.5, 1.03), (0.1, 0.8)])
def test_labels_from_any_tool_never_cost_more_than_noise(rng, accuracy, most):
    is_red = rng.random(SIZE) < 0.4
    truth, predicted = {"team": teams(is_red)}, {"team": noisy(rng, is_red, accuracy)}
    errors, held = [], []
    for _ in range(80):
        row = red(frames.shares(truth, predicted, rows := draw(rng)))
        errors.append([row.share - is_red.mean(), is_red[rows].mean() - is_red.mean()])
        held.append(row.low < is_red.mean() < row.high)
    ours, alone = np.abs(errors).mean(axis=0)
    assert ours < most * alone
    assert np.mean(held) >= 0.92


def test_an_interval_covers_blanks_of_one_class_and_no_more(rng):
    is_red = rng.random(SIZE) < 0.5
    predicted, held, widths = {"team": noisy(rng, is_red, 0.8)}, [], []
    for _ in range(40):
        rows, given = draw(rng, 210), teams(is_red)
        usual = red(frames.shares({"team": given}, predicted, rows))
        given[rows[is_red[rows]][:70]] = None
        row = red(frames.shares({"team": given}, predicted, rows))
        held.append(row.low < is_red.mean() < row.high)
        widths.append([row.high - row.low, usual.high - usual.low])
    with_blanks, usual = np.mean(widths, axis=0)
    assert np.mean(held) >= 0.92
    assert 1 / 3 < with_blanks <= 1 / 3 + usual


def test_blanks_are_like_the_labelled_with_the_same_scores(rng):
    is_red, rows = np.arange(SIZE) % 2 == 0, np.arange(300)
    given = teams(is_red)
    given[:200:2] = None
    truth, predicted = {"team": given}, {"team": teams(is_red)}
    assert red(frames.shares(truth, predicted, rows)).share == pytest.approx(0.5, abs=0.01)
    likes = {"likes": 2.0 * is_red + rng.normal(size=SIZE)}
    effect = frames.regress("likes ~ team", truth, predicted, rows, likes).iloc[1]
    assert effect.estimate == pytest.approx(2, abs=0.15)


def test_a_group_with_no_label_of_a_class_may_have_none(rng):
    group = np.where(np.arange(SIZE) < SIZE / 2, "all blue", "mixed")
    is_red = (group == "mixed") & (rng.random(SIZE) < 0.5)
    truth, predicted = {"team": teams(is_red)}, {"team": noisy(rng, is_red, 0.8)}
    for _ in range(6):
        blue, red = frames.shares(truth, predicted, draw(rng), group)[:2].itertuples()
        assert (red.low, blue.high) == (0, 1)


def test_a_blank_number_may_be_anything_within_the_labels_range():
    ages = np.tile([20.0, 30, 40, 70, np.nan], SIZE // 5)
    row = frames.shares({"age": ages}, {}, np.arange(SIZE)).iloc[0]
    mean = frames.regress("age ~ 1", {"age": ages}, {}, np.arange(SIZE), {}).iloc[0]
    for value, low, high in [(row.share, row.low, row.high), mean[["estimate", "low", "high"]]]:
        assert value == pytest.approx(40)
        assert (low, high) == pytest.approx((36 - 0.79, 46 + 0.88), abs=0.03)


def test_a_difference_covers_blanks_that_are_opposite_in_two_groups():
    group = np.where(np.arange(SIZE) < SIZE / 2, "a", "b")
    given = np.tile(np.array(["red", "blue", "red", "blue", None]), SIZE // 5)
    row = red(frames.shares({"team": given}, {}, np.arange(SIZE), group, versus="b"))
    assert row.difference == pytest.approx(0)
    assert [row.difference_low, row.difference_high] == pytest.approx([-0.241, 0.241], abs=0.003)


def test_an_effect_is_covered_where_the_blanks_were_chosen_to_hide_it(rng):
    is_red = rng.random(SIZE) < 0.5
    likes = 1.0 * is_red + rng.normal(size=SIZE)
    given = teams(is_red)
    given[(is_red & (likes > 1.5)) | (~is_red & (likes < -0.5))] = None
    effect = frames.regress("likes ~ team", {"team": given}, {}, draw(rng, 600), {"likes": likes})
    assert effect.estimate.iloc[1] < 0.2
    assert effect.high.iloc[1] > 1


@pytest.mark.parametrize(("noise", "most"), [(4, 0.8), (1_000, 1.06)])
def test_a_coefficient_is_covered_and_no_worse_than_the_labels_own(rng, noise, most):
    age = rng.normal(40, 10, SIZE)
    likes, predicted = 0.5 * age + rng.normal(0, 5, SIZE), {"age": rng.normal(age / 2, noise / 2)}
    true, errors, held = np.polyfit(age, likes, 1)[0], [], []
    for _ in range(60):
        table = frames.regress("likes ~ age", {"age": age}, predicted, draw(rng), {"likes": likes})
        effect = table.loc["age"]
        errors.append([effect.estimate - true, effect.labels_only - true])
        held.append(effect.low < true < effect.high)
    ours, alone = np.abs(errors).mean(axis=0)
    assert ours < most * alone
    assert np.mean(held) >= 0.9


def test_a_long_tail_and_a_rare_level_show_no_false_effect(rng):
    found, level = [], np.where(np.arange(SIZE) < 3, "rare", "common")
    for _ in range(60):
        age, columns = rng.normal(40, 10, SIZE), {"x": rng.lognormal(0, 2, SIZE), "level": level}
        predicted = {"age": rng.normal(age, 10)}
        table = frames.regress("age ~ x + level", {"age": age}, predicted, np.arange(120), columns)
        found += list(table.p.iloc[1:] < 0.05)
    assert np.mean(found) <= 0.07


@pytest.mark.parametrize(
    ("formula", "family", "blanks", "expected"),
    [
        (
            "likes ~ team + x",
            None,
            0,
            [0.976131, 0.342814, 1.609447, 0.003533, 0.593251, 0.311889, 0.806701],
        ),
        (
            "likes ~ team + x",
            None,
            10,
            [0.885285, -0.171792, 1.625823, 0.118901, 0.593251, 0.325652, 0.671291],
        ),
        (
            "likes ~ team + x",
            "poisson",
            0,
            [0.27912, 0.101322, 0.456919, 0.002915, 0.171663, 0.087923, 0.23276],
        ),
        (
            "team ~ likes",
            None,
            0,
            [0.283625, 0.085194, 0.482055, 0.006919, 0.168473, 0.09632, 0.239873],
        ),
    ],
)
def test_exact_figures_of_a_regression(rng, formula, family, blanks, expected):
    is_red, x = rng.random(SIZE) < 0.4, rng.lognormal(size=SIZE)
    columns, given = {"x": x, "likes": rng.poisson(3 + is_red) * 1.0}, teams(is_red)
    probabilities = np.where(x > 1, 0.2, 0.05)
    rows = np.flatnonzero(rng.random(SIZE) < probabilities)
    given[rows[:blanks]] = None
    predicted = {"team": noisy(rng, is_red, 0.85)}
    table = frames.regress(
        formula, {"team": given}, predicted, rows, columns, family, probabilities
    )
    assert table.iloc[1].tolist() == pytest.approx(expected, abs=2e-6)


def test_exact_figures_of_shares_with_blanks(rng):
    is_red = rng.random(SIZE) < 0.4
    given = pd.Series(teams(is_red)).mask(np.arange(SIZE) % 25 == 0).to_numpy()
    row = red(frames.shares({"team": given}, {"team": noisy(rng, is_red, 0.85)}, draw(rng)))
    assert [row.share, row.low, row.high] == pytest.approx([0.364451, 0.317168, 0.437264], abs=2e-6)
