"""The estimator from labels, and differences of estimates, on simulated scores."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pan_profiler.data import Trait
from pan_profiler.groups.design import LabelledSample
from pan_profiler.groups.estimates import Members, difference, wilson
from pan_profiler.groups.labelled import SampleEstimator
from pan_profiler.groups.tables import Labels, Predictions
from pan_profiler.groups.working_model import regressors

TEAM, AGE = Trait("team", ("red", "blue")), Trait("age", range=(10, 80))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def members(rows, weights=None):
    return Members(np.array(rows), np.ones(len(rows)) if weights is None else weights)


def scored(trait, true, rng, signal=2.0):
    """Scores that follow the truth, and are far off on average."""
    if trait.numeric:
        scores = (40 + 0.2 * signal * true + rng.normal(0, 4, len(true)))[:, None]
    else:
        red = 1 / (1 + np.exp(signal * true - rng.normal(2, 1, len(true))))
        scores = np.column_stack([red, 1 - red])
    return trait, Predictions(trait.classes, scores, pd.Series(), np.ones(len(true), bool))


def estimates(scored, true, rows, groups, weights=None):
    (trait, predictions), everyone = scored, np.ones(len(true), bool)
    values = np.full((len(true), trait.width), np.nan)
    values[rows] = true[rows, None] if trait.numeric else np.eye(2)[true[rows]]
    sample = LabelledSample(
        everyone, rows, ~everyone[rows], None if weights is None else 1 / weights
    )
    features = regressors(predictions, everyone, not trait.numeric)
    estimator = SampleEstimator(sample, Labels(trait, values, values), features, groups)
    return [estimator.estimate(group).likeliest for group in groups]


def holds(estimate, value):
    return estimate.low[0] <= value <= estimate.high[0]


@pytest.mark.parametrize("hits", [0, 1, 7, 20])
def test_wilsons_interval_is_scipys(hits):
    expected = stats.binomtest(hits, 20).proportion_ci(method="wilson")
    assert wilson(np.array(hits / 20), 20) == pytest.approx(tuple(expected), abs=1e-6)


def test_with_every_label_the_model_has_no_say(rng):
    rows, true = np.arange(300), (np.arange(300) >= 90).astype(int)
    (share,) = estimates(scored(TEAM, true, rng), true, rows, [members(rows)])
    expected = stats.binomtest(90, 300).proportion_ci(method="wilson")
    assert [share.value[0], share.low[0], share.high[0]] == pytest.approx([0.3, *expected])

    ages = rng.normal(40, 10, 300)
    (mean,) = estimates(scored(AGE, ages, rng), ages, rows, [members(rows)])
    expected = stats.ttest_1samp(ages, 0).confidence_interval()
    assert mean.value[0] == pytest.approx(ages.mean())
    assert [mean.low[0], mean.high[0]] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("trait", [TEAM, AGE])
@pytest.mark.parametrize(("signal", "most_error"), [(3, 0.85), (0, 1.02), (-3, 0.85)])
def test_scores_narrow_whichever_way_they_point_and_noise_costs_nothing(
    rng, trait, signal, most_error
):
    errors, hits, expected = [], [], 40 if trait.numeric else 0.3
    for _ in range(200):
        true = rng.normal(40, 10, 1_000) if trait.numeric else (rng.random(1_000) > 0.3) * 1
        predictions = scored(trait, true, rng, signal)
        (estimate,) = estimates(predictions, true, np.arange(100), [members(range(1_000))])
        alone = true[:100].mean() if trait.numeric else 1 - true[:100].mean()
        errors.append([abs(estimate.value[0] - expected), abs(alone - expected)])
        hits.append(holds(estimate, expected))
    with_model, alone = np.mean(errors, axis=0)
    assert with_model < most_error * alone
    assert 0.91 < np.mean(hits) < 0.99


@pytest.mark.parametrize("trait", [TEAM, AGE])
@pytest.mark.parametrize("labels", [1, 3, 10])
def test_groups_with_few_labels(rng, trait, labels):
    levels = rng.uniform(0.03, 0.97, 300)
    means = levels.repeat(30)
    true = rng.normal(20 + 30 * means, 8) if trait.numeric else (rng.random(9_000) > means) * 1
    groups = [members(rows) for rows in np.split(np.arange(9_000), 300)]
    rows = np.flatnonzero(np.arange(9_000) % 30 < labels)
    found = estimates(scored(trait, true, rng), true, rows, groups)
    assert np.mean(list(map(holds, found, 20 + 30 * levels if trait.numeric else levels))) > 0.91


def test_unequal_chances_and_weights_are_undone(rng):
    hits, values = [], []
    for _ in range(200):
        true = (rng.random(2_000) > 0.2) * 1
        chances, weights = np.where(true, 0.05, 0.2), np.where(true, 1.0, 2.0)
        rows, group = np.flatnonzero(rng.random(2_000) < chances), members(range(2_000), weights)
        (share,) = estimates(scored(TEAM, true, rng), true, rows, [group], 1 / chances[rows])
        hits.append(holds(share, 1 / 3))
        values.append(share.value[0])
    assert np.mean(values) == pytest.approx(1 / 3, abs=0.01)
    assert np.mean(hits) > 0.92


def test_a_weighty_author_whom_the_sample_missed_widens_the_interval(rng):
    true, weights = (rng.random(1_000) > 0.5) * 1, np.r_[np.ones(999), 1_000]
    groups = [members(range(1_000), weights)]
    (share,) = estimates(scored(TEAM, true, rng, 0), true, np.arange(200), groups)
    assert share.high[0] - share.low[0] > 0.6


@pytest.mark.parametrize(("common", "widest"), [(0, 0.3), (900, 0.12)])
def test_authors_in_both_groups_narrow_the_difference(rng, common, widest):
    groups = [members(range(1_000)), members(range(1_000 - common, 2_000 - common))]
    hits, widths = [], []
    for _ in range(200):
        shares = np.where(np.arange(2_000) < 1_000 - common, 0.8, 0.4)
        true, rows = (rng.random(2_000) > shares) * 1, np.flatnonzero(rng.random(2_000) < 0.1)
        gap = difference(*estimates(scored(TEAM, true, rng), true, rows, groups))
        hits.append(holds(gap, shares[groups[0].rows].mean() - 0.4))
        widths.append(gap.high[0] - gap.low[0])
    assert np.mean(hits) > 0.92
    assert np.mean(widths) < widest


def ends(estimate):
    return [estimate.value[0], estimate.low[0], estimate.high[0]]


@pytest.mark.parametrize(
    ("trait", "expected"),
    [
        (
            TEAM,
            [
                0.152422,
                0.084469,
                0.259544,
                0.318303,
                0.084318,
                0.70306,
                0.000567,
                -0.053475,
                0.054741,
            ],
        ),
        (
            AGE,
            [
                40.039405,
                37.887575,
                42.191235,
                45.213261,
                38.72239,
                51.704132,
                0.00333,
                -0.600722,
                0.607383,
            ],
        ),
    ],
)
def test_exact_figures(rng, trait, expected):
    """Two groups that share nearly all their labels, a small group, and a difference."""
    true = rng.normal(40, 10, 600) if trait.numeric else (rng.random(600) > 0.3) * 1
    groups = [members(range(500)), members(range(5, 500)), members(range(500, 600))]
    rows = np.r_[np.arange(5, 500, 10), np.arange(500, 600, 20)]
    first, second, small = estimates(scored(trait, true, rng), true, rows, groups)
    found = [*ends(first), *ends(small), *ends(difference(first, second))]
    assert found == pytest.approx(expected, abs=2e-6)
