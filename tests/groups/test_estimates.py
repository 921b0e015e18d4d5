"""The estimators behind `shares`, on simulated scores whose truth is known."""

import numpy as np
import pytest

from pan_profiler.groups.label_shift import (
    DRAWS,
    MOST_REDRAWN,
    estimate_means,
    estimate_shares,
    most_likely_shares,
    recalibrated_likelihoods,
    redrawn_in_turn,
    unshrunk,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def simulated(rng, count, mix, strength):
    """Each author's class, and their exact likelihoods from one normal signal a class."""
    classes = rng.choice(len(mix), count, p=mix)
    signals = rng.normal(size=(count, len(mix))) + strength * np.eye(len(mix))[classes]
    return classes, np.exp(strength * signals)


def unchanging(scores):
    return lambda rows: np.broadcast_to(scores[rows], (DRAWS, *scores[rows].shape))


def in_groups(likelihoods, count, rng, redraw=None):
    groups = np.split(np.arange(len(likelihoods)), count)
    return list(estimate_shares(likelihoods, redraw or unchanging(likelihoods), groups, rng))


@pytest.mark.parametrize("mix", [(0.85, 0.15), (0.6, 0.3, 0.1, 0)])
def test_newtons_method_finds_what_expectation_maximisation_does(rng, mix):
    _, likelihoods = simulated(rng, 300, mix, 1)
    shares = np.full(len(mix), 1 / len(mix))
    for _ in range(3_000):
        shares = (likelihoods * shares / (likelihoods @ shares)[:, None]).mean(axis=0)
    assert most_likely_shares(likelihoods) == pytest.approx(shares, abs=1e-4)


@pytest.mark.parametrize(
    ("size", "mix", "strength"),
    [(1, (0.3, 0.7), 1), (8, (0.2, 0.8), 0.4), (60, (0.85, 0.15), 1), (15, (0.1, 0.2, 0.7), 4)],
)
def test_intervals_hold_the_truth_in_small_groups(rng, size, mix, strength):
    _, likelihoods = simulated(rng, 50 * size, mix, strength)
    ends = np.array([one.share_intervals() for one in in_groups(likelihoods, 50, rng)])
    assert ((ends[..., 0] <= mix) & (mix <= ends[..., 1])).mean(axis=0).min() >= 0.88


def test_scores_that_say_nothing_allow_any_share(rng):
    (estimate,) = in_groups(np.ones((200, 2)), 1, rng)
    low, high = estimate.share_intervals()[0]
    assert low < 0.02
    assert high > 0.98


def test_a_large_groups_sample_gives_the_interval_of_the_whole(rng):
    _, likelihoods = simulated(rng, 20 * MOST_REDRAWN, (0.03, 0.97), 1)
    (estimate,) = in_groups(likelihoods, 1, rng)
    slopes = (likelihoods[:, 0] - likelihoods[:, 1]) / (likelihoods @ estimate.value)
    half = 1.96 / np.sqrt((slopes**2).sum())
    share = estimate.value[0]
    assert estimate.intervals()[0] == pytest.approx((share - half, share + half), abs=half / 4)


def test_an_uncertain_calibration_widens_the_interval(rng):
    _, likelihoods = simulated(rng, 500, (0.5, 0.5), 1)
    biases = np.exp(rng.normal(0, 0.2, (DRAWS, 1, 2)))
    (sure,) = in_groups(likelihoods, 1, rng)
    (unsure,) = in_groups(likelihoods, 1, rng, lambda rows: likelihoods[rows] * biases)
    assert np.ptp(unsure.intervals()[0]) > 2 * np.ptp(sure.intervals()[0])


def test_recalibration_does_not_learn_the_labelled_authors_mix(rng):
    labels, labelled = simulated(rng, 800, (0.8, 0.2), 1)
    _, others = simulated(rng, 1_000, (0.25, 0.75), 1)
    distorted = np.vstack([labelled, others]) ** 2 * (5, 1)
    assert most_likely_shares(distorted[800:])[0] > 0.4
    corrected, redraw = recalibrated_likelihoods(distorted, np.arange(800), labels, rng)
    (estimate,) = estimate_shares(corrected, redraw, [np.arange(800, 1_800)], rng)
    low, high = estimate.intervals()[0]
    assert 0.12 < low < 0.25 < high < 0.38


def test_a_mean_is_freed_of_shrinkage_at_every_length(rng):
    true = rng.normal(20, 4, 40 * 100)
    reliability = rng.choice([0.1, 0.6], len(true))
    noise = rng.normal(0, 10 * np.sqrt(1 / reliability - 1))
    predicted = 30 + reliability * (true + noise - 30)
    assert predicted.mean() > 26
    readings = unshrunk(predicted, unchanging(predicted[:, None]), 30, 100, reliability)
    estimates = list(estimate_means(readings, np.split(np.arange(len(true)), 40), rng))
    assert np.mean([one.value for one in estimates]) == pytest.approx(20, abs=0.6)
    assert sum(low < 20 < high for one in estimates for low, high in one.intervals()) >= 35


def test_small_samples_share_a_call_and_get_their_own_rows():
    samples, calls = [np.arange(3), np.arange(5, 7), np.arange(MOST_REDRAWN), np.arange(1)], []
    drawn = redrawn_in_turn(lambda rows: calls.append(len(rows)) or rows[None, :, None], samples)
    assert [part.ravel().tolist() for part in drawn] == [sample.tolist() for sample in samples]
    assert calls == [5, MOST_REDRAWN, 1]
