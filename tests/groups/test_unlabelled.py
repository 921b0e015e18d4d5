"""Estimates without labels, on simulated scores whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special

from pan_profiler.data import Trait
from pan_profiler.groups.estimates import difference
from pan_profiler.groups.mixture import Mixture
from pan_profiler.groups.recalibration import recalibrated
from pan_profiler.groups.unlabelled import ModelScores, Reference, estimate

HOME = np.full(20, 0.05)
AWAY = np.repeat([0.085, 0.015], 10)
TWO = np.array([[1.0], [-1.0]])
CONFUSABLE = np.array([[2, 0.15], [2, -0.15], [-2, 0]])


def scores_of(rng, values, prior, words=HOME, reliability=1.0, deviation=1.0):
    count, prior = len(values), np.array(prior, float)
    counts = rng.multinomial(200, words, count).astype(np.uint8)
    trait = Trait("team", tuple("abcde"[: len(prior)]), None if len(prior) > 1 else (0, 99))
    reference = Reference(3_000, np.append(prior, deviation), HOME)
    reliabilities = np.full(count, reliability)
    return ModelScores(
        trait,
        values,
        values,
        prior,
        [reference],
        counts,
        np.zeros((count, 2)),
        reliabilities,
        deviation,
    )


def classes(rng, sizes, centres=TWO, bias=0.0, words=HOME):
    """Each class is a normal cloud, and the model knows where they were before the `bias`."""
    points = np.repeat(centres, sizes, axis=0)
    points = points + bias + rng.normal(size=points.shape)
    probabilities = special.softmax(-((points[:, None] - centres) ** 2).sum(axis=2) / 2, axis=1)
    return scores_of(rng, probabilities, np.full(len(sizes), 1 / len(sizes)), words)


def ages(rng, mean, count, bias=0.0, words=HOME):
    """Predictions that explain half the variance of a training set of 30 years, give or take 10."""
    predicted = 30 + (rng.normal(mean, 10, count) + rng.normal(bias, 10, count) - 30) / 2
    return scores_of(rng, predicted[:, None], [30], words, reliability=0.5, deviation=10)


def whole(scores, rows=None, **more):
    rows = np.arange(len(scores.values)) if rows is None else rows
    return estimate(scores, rows, np.ones(len(rows)), **more)


def holds(result, truth):
    return (result.low <= truth) & (truth <= result.high)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("shares", "centres"),
    [([0.2, 0.8], TWO), ([1, 0], TWO), ([0.6, 0.1, 0.3], CONFUSABLE), ([0, 0, 1], CONFUSABLE)],
)
@pytest.mark.parametrize("authors", [1, 10, 400])
def test_intervals_hold_the_populations_shares(rng, shares, centres, authors):
    results = [whole(classes(rng, rng.multinomial(authors, shares), centres)) for _ in range(60)]
    assert np.mean([holds(result, shares) for result in results], axis=0).min() >= 0.88
    assert all(result.value.sum() == pytest.approx(1) for result in results)


def test_at_home_the_models_errors_are_undone(rng):
    result = whole(classes(rng, [400, 1_600]))
    assert result.value[0] == pytest.approx(0.2, abs=0.025)
    assert result.high[0] - result.low[0] < 0.12
    result = whole(ages(rng, 20, 2_000))
    assert result.value[0] == pytest.approx(20, abs=1)
    assert result.high[0] - result.low[0] < 6


def test_other_words_or_no_profiles_widen_the_interval_over_a_bias(rng):
    assert not holds(whole(classes(rng, [1_000, 1_000], bias=0.8)), 0.5).any()
    away = classes(rng, [1_000, 1_000], bias=0.8, words=AWAY)
    unknown = replace(away, references=[replace(away.references[0], frequencies=None)])
    counted = (away.values[:, 0] > 0.5).mean()
    for result in whole(away), whole(unknown):
        assert holds(result, 0.5).all()
        assert result.value[0] <= counted
    assert not holds(whole(ages(rng, 40, 2_000, bias=-12)), 40)
    assert holds(whole(ages(rng, 40, 2_000, bias=-12, words=AWAY)), 40)


def test_a_model_that_never_errs_gives_the_count(rng):
    result = whole(classes(rng, [4, 1], TWO * 9, words=AWAY))
    assert result.value == pytest.approx([0.8, 0.2], abs=1e-3)


def test_weights_count_as_copies_do(rng):
    scores = classes(rng, [500, 500])
    weighted = estimate(scores, np.arange(1_000), np.repeat([4.0, 1.0], 500))
    assert weighted.value[0] == pytest.approx(0.8, abs=0.04)


def test_the_bias_that_two_groups_share_leaves_their_difference(rng):
    near = np.repeat([0.06, 0.04], 10)
    scores = classes(rng, [2_000, 2_000], bias=0.2, words=near)
    first, second = whole(scores, np.arange(1_300, 2_300)), whole(scores, np.arange(1_600, 2_600))
    gap = difference(first, second)
    assert holds(gap, [0.3, -0.3]).all()
    assert gap.high[0] - gap.low[0] < np.hypot(*(r.high[0] - r.low[0] for r in (first, second)))


def test_a_difference_holds_where_a_group_is_all_of_one_class(rng):
    groups = [classes(rng, [20, 60], TWO * 0.5) for _ in range(50)]
    gaps = [difference(whole(scores, np.arange(20)), whole(scores)) for scores in groups]
    assert np.mean([holds(gap, 0.75)[0] for gap in gaps]) >= 0.9


def test_flagged_bots_stand_for_those_that_the_flag_missed(rng):
    scores = classes(rng, [1_200, 1_300])
    scores.detector_errors[:] = 0.3, 0.0
    # 900 women and 100 men, with 300 bots that pass for either, and 700 that are flagged.
    unflagged, flagged = np.arange(150, 1_450), np.arange(1_800, 2_500)
    plain = whole(scores, unflagged)
    allowed = whole(scores, unflagged, flagged=(flagged, np.ones(len(flagged))))
    assert not holds(plain, [0.9, 0.1]).any()
    assert holds(allowed, [0.9, 0.1]).all()
    assert allowed.value == pytest.approx([0.9, 0.1], abs=0.04)


def with_most_flagged(scores):
    """Of all the accounts, only the first 300 are not flagged, and the flag misses many bots."""
    scores.detector_errors[:] = 0.5, 0.01
    flagged = np.arange(300, len(scores.values))
    return whole(scores, np.arange(300), flagged=(flagged, np.ones(len(flagged))))


def test_missed_bots_push_no_share_to_nothing_and_no_mean_to_its_limit(rng):
    scores = classes(rng, [30, 970])
    plain, allowed = whole(scores, np.arange(300)), with_most_flagged(scores)
    assert 0.03 < plain.value[0] / 2 <= allowed.value[0] < plain.value[0]
    assert allowed.value.sum() == pytest.approx(1)

    scores = replace(ages(rng, 18, 1_000), trait=Trait("age", range=(13, 88)))
    scores.values[300:] = 60
    plain, allowed = whole(scores, np.arange(300)), with_most_flagged(scores)
    assert allowed.value[0] >= (13 + plain.value[0]) / 2


def test_far_from_the_training_text_missed_bots_hardly_move_an_estimate(rng):
    scores = ages(rng, 20, 1_000, words=AWAY)
    assert ends(with_most_flagged(scores)) == pytest.approx(
        ends(whole(scores, np.arange(300))), abs=1
    )


@pytest.mark.parametrize("spread", [0.1, 1, 5])
def test_the_likeliest_shares_are_those_that_scipy_finds(rng, spread):
    likelihoods = classes(rng, [150, 0, 40, 10, 0], np.eye(5) * spread).values
    pseudo_counts = np.full(5, 1e-3)

    def loss(logits):
        shares = special.softmax(logits)
        return -np.log(likelihoods @ shares).mean() - pseudo_counts @ np.log(shares)

    best = special.softmax(optimize.minimize(loss, np.zeros(5), tol=1e-12).x)
    found = Mixture(likelihoods, np.full(200, 1 / 200)).likeliest(pseudo_counts)
    assert found == pytest.approx(best, abs=1e-4)


def ends(result):
    return [result.value[0], result.low[0], result.high[0]]


def test_exact_figures(rng):
    near, far = classes(rng, [100, 200]), classes(rng, [100, 200], words=AWAY)
    found = [*ends(whole(near)), *ends(whole(far))]
    found += [*ends(whole(ages(rng, 25, 300))), *ends(whole(ages(rng, 25, 300, words=AWAY)))]
    assert found == pytest.approx(
        [
            0.330141,
            0.249547,
            0.414035,
            0.404704,
            0.0,
            0.975041,
            25.546073,
            22.931766,
            28.160381,
            28.224387,
            3.779779,
            52.668994,
        ],
        abs=2e-6,
    )


def test_exact_figures_where_the_detector_errs(rng):
    scores = classes(rng, [300, 300])
    scores.detector_errors[:] = 0.3, 0.05
    result = whole(scores, np.arange(100, 500), flagged=(np.arange(500, 600), np.ones(100)))
    assert ends(result) == pytest.approx([0.479246, 0.352768, 0.607329], abs=2e-6)


def test_exact_figures_after_recalibrating_off_the_genre(rng):
    scores, labelled = classes(rng, [300, 300], bias=0.5, words=AWAY), np.arange(200, 400)
    mended = recalibrated(scores, labelled, labelled // 300)
    found = ends(whole(mended, np.r_[0:200, 400:500]))
    assert found == pytest.approx([0.726728, 0.599855, 0.839977], abs=2e-6)
