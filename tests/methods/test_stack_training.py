"""The mathematics of `stack`, against slow and plain versions of it, on invented authors."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from pan_profiler.data import Trait
from pan_profiler.methods import training_set
from pan_profiler.methods.base import Context, held_out_splits
from pan_profiler.methods.stack import features as feature_files
from pan_profiler.methods.stack import fitting
from pan_profiler.methods.stack.fitting import Member, solve
from pan_profiler.methods.stack.members import Blend, MemberKind, blend_numbers
from pan_profiler.methods.stack.method import Stack
from pan_profiler.methods.stack.solver import Objective
from pan_profiler.methods.stack.table import Counting, StackConfig
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text import ngrams
from pan_profiler.training.held_out import sampled_rows
from tests.invented import texts_for

COUNTING = Counting((1, 3), 1.0)
LARGE = StackConfig(small_corpus=0)
TRAITS = (Trait("drink", ("tea", "coffee")), Trait("team", tuple("abc")), Trait("age", (), (0, 99)))


@pytest.fixture
def data(tmp_path):
    rng = random.Random(0)
    targets = np.array([[i % 2, i % 3, 20 + i % 5 * 10] for i in range(60)], dtype=float)
    authors = [texts_for([f"{t}:{x}" for t, x in enumerate(row)], rng, 3) for row in targets]
    return TrainingSet(authors, np.arange(60), TRAITS, targets, tmp_path)


@pytest.fixture
def features(data, monkeypatch):
    """In many tiles, written a few authors at a time, as a large corpus is."""
    monkeypatch.setattr(feature_files, "_CELLS_AT_ONCE", 500)
    monkeypatch.setattr(feature_files, "_SHARD_FEATURES", 100)
    monkeypatch.setattr(feature_files, "_SUMMED_AUTHORS", 25)
    monkeypatch.setattr(feature_files, "_SHARDS_AT_ONCE", 4)
    return feature_files.write_features(data, COUNTING, LARGE, data.scratch, threads=2)


def dense(features):
    identity = np.eye(features.authors)
    shards = features.sums_by_feature(lambda tile, authors: tile.T @ identity[authors])
    return np.vstack([columns for _, columns in shards]).T


def occurrences(texts, sizes):
    return Counter(ngrams.locate(ngrams.join(texts), sizes)[0].tolist())


def fit(data, config=LARGE, threads=1):
    return Stack.fit(config, data, Context(threads=threads))


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.text("ab é😀.", max_size=6), max_size=3), min_size=1, max_size=6))
def test_no_ngram_reaches_from_one_author_of_a_batch_into_the_next(authors):
    keys, counts, edges = ngrams.count([ngrams.join(texts) for texts in authors], (1, 2, 5))
    for texts, start, stop in zip(authors, edges[:-1], edges[1:], strict=True):
        counted = dict(zip(keys[start:stop].tolist(), counts[start:stop].tolist(), strict=True))
        assert counted == occurrences(texts, (1, 2, 5))


def test_the_shards_hold_every_ngram_that_two_authors_use(data, features):
    counts = [occurrences(texts, COUNTING.sizes) for texts in data]
    users = Counter(key for author in counts for key in author)
    assert features.keys.tolist() == sorted(key for key in users if users[key] >= 2)
    matrix = np.array([[author[key] for key in features.keys.tolist()] for author in counts])
    assert len(features.shards) > 5
    np.testing.assert_allclose(dense(features), COUNTING.values(matrix), rtol=1e-6)


@pytest.mark.parametrize("hinge", [False, True])
def test_the_solver_reaches_the_optimum(data, features, hinge):
    """Least squares has a closed form. The squared hinge is minimised in the primal, by L-BFGS."""
    rng, ridge, matrix = np.random.default_rng(0), 0.3, dense(features)
    squares = rng.random((matrix.shape[1], 2), np.float32) / 50
    inverse_norms = 0.5 + rng.random((60, 2), np.float32)
    weights = (0.5 + rng.random((60, 2), np.float32)) * (rng.random((60, 2)) < 0.8)
    targets = (data.targets[:, :2] == 1).astype(np.float32)
    objective = Objective(targets[:, None], weights[:, :, None], ridge, hinge)
    member = Member(MemberKind(None), squares, inverse_norms, objective)

    solver = solve(features, None, [member], passes=80)[member]

    for fit, column in np.ndindex(2, 2):
        scaled = matrix * np.sqrt(squares[:, fit]) * inverse_norms[:, [fit]]
        design, goal, weight = np.c_[scaled, np.ones(60)], targets[:, column], weights[:, fit]
        penalty = np.r_[np.full(len(squares), ridge), 0]
        normal = design.T * weight @ design + np.diag(penalty)
        best = np.linalg.solve(normal, design.T @ (weight * goal))
        if hinge:
            best = minimise_hinge(design, 2 * goal - 1, goal, weight, penalty, best)
        assert solver.scores[:, fit, column] == pytest.approx(design @ best, abs=5e-3)
        from_duals = scaled @ (scaled.T @ solver.duals[:, fit, column])
        assert from_duals + solver.intercept[fit, column] == pytest.approx(design @ best, abs=5e-3)


def minimise_hinge(design, signs, goal, weight, penalty, start):
    def objective(w):
        errors = signs * np.minimum(signs * (design @ w - goal), 0)
        return weight @ errors**2 + penalty @ w**2, 2 * (design.T @ (weight * errors) + penalty * w)

    return optimize.minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-12).x


def test_no_label_of_a_fold_reaches_the_members_that_score_it(data, monkeypatch):
    """With the blend held still, a fold's scores are the same whatever its labels are."""
    monkeypatch.setattr(TrainingSet, "folds", lambda self, count, seed: np.arange(60) // 15)

    def evenly(scores, *_):
        """The line-up with habits is the longer, and wins."""
        return Blend(np.ones(scores.shape[-1]), 0, -scores.shape[-1])

    monkeypatch.setattr(fitting, "blend_classes", evenly)
    monkeypatch.setattr(fitting, "blend_numbers", evenly)

    def scores_by_fold(targets):
        _, folds = Stack.fit_with_folds(LARGE, replace(data, targets=targets), Context())
        return [np.hstack(fold.method.scores([data[i] for i in fold.rows])) for fold in folds]

    changed = data.targets.copy()
    changed[:15] = [0, 1, 90]
    before, after = scores_by_fold(data.targets), scores_by_fold(changed)
    assert before[0] == pytest.approx(after[0], rel=2e-3)
    assert before[1] != pytest.approx(after[1], rel=2e-2)


def test_a_large_set_holds_out_only_the_folds_that_it_needs(data, monkeypatch):
    def held_out(data):
        return [fold.rows for fold in Stack.fit_with_folds(LARGE, data, Context())[1]]

    every_fold = held_out(data)
    monkeypatch.setattr(training_set, "_PLENTY_HELD_OUT", 15)
    (only_fold,) = held_out(data)
    assert only_fold.tolist() == every_fold[0].tolist() == sampled_rows(data, 0).tolist()
    assert (fit(data).scores(list(data))[1].argmax(axis=1) == data.targets[:, 1]).all()

    with_a_small_corpus = replace(data, corpus=(np.arange(60) < 12).astype(int))
    with_a_rare_trait = replace(data, targets=data.targets.copy())
    with_a_rare_trait.targets[12:, 2] = np.nan
    assert len(held_out(with_a_small_corpus)) == len(held_out(with_a_rare_trait)) == 4


@pytest.mark.parametrize("fold", range(4))
def test_a_class_of_one_author_leaves_a_fold_to_calibrate_on(data, monkeypatch, fold):
    monkeypatch.setattr(training_set, "_PLENTY_HELD_OUT", 15)
    monkeypatch.setattr(TrainingSet, "folds", lambda self, count, seed: np.arange(60) // 15)
    targets = data.targets.copy()
    targets[:, 1] %= 2
    targets[15 * fold, 1] = 2
    data = replace(data, targets=targets)
    (of_stack,) = Stack.fit_with_folds(LARGE, data, Context())[1]
    ((_, of_any_method),) = held_out_splits(data, seed=0, enough=10)
    assert of_stack.rows.tolist() == of_any_method.tolist() == sampled_rows(data, 0).tolist()
    assert 15 * fold not in of_stack.rows


def test_the_blend_is_weighed_only_by_authors_who_were_held_out(data, monkeypatch):
    """Noise can be learnt by heart, so only scores out of fold show that it predicts nothing."""
    monkeypatch.setattr(training_set, "_PLENTY_HELD_OUT", 15)
    noise = np.random.default_rng(0).normal(50, 10, (60, 1))
    seen = []

    def spy(scores, labels, weights):
        seen.append((len(labels), np.corrcoef(scores[:, 0], labels)[0, 1]))
        return blend_numbers(scores, labels, weights)

    monkeypatch.setattr(fitting, "blend_numbers", spy)
    fit(TrainingSet(data.source, data.rows, TRAITS[2:], noise, data.scratch))
    assert seen
    assert all(authors == 15 and correlation < 0.6 for authors, correlation in seen)


def test_authors_without_a_traits_label_leave_that_trait_alone(data):
    """As when a second corpus, with other words, has only some of the traits."""
    rng = random.Random(1)
    others = [texts_for([f"other {i % 2}"], rng, 9) for i in range(20)]
    targets = np.vstack([data.targets, [[i % 2, np.nan, np.nan] for i in range(20)]])
    pooled = TrainingSet([*data, *others], np.arange(80), TRAITS, targets, data.scratch)
    authors = [texts + others[0] for texts in data]
    alone, together = fit(data).scores(authors), fit(pooled).scores(authors)
    assert together[1] == pytest.approx(alone[1], abs=0.03)
    assert together[2] == pytest.approx(alone[2], abs=1)


def test_a_heavier_label_wins_where_two_disagree(data):
    opposite = np.c_[1 - data.targets[:, 0], (data.targets[:, 1] + 1) % 3, 80 - data.targets[:, 2]]
    targets = np.vstack([data.targets, opposite])
    for heavy in (slice(60), slice(60, 120)):
        weights = np.full(targets.shape, 0.02)
        weights[heavy] = 1
        both = TrainingSet([*data] * 2, np.arange(120), TRAITS, targets, data.scratch, weights)
        drink, team, age = fit(both).scores(list(data))
        assert (np.c_[drink.argmax(axis=1), team.argmax(axis=1)] == targets[heavy, :2]).all()
        assert np.corrcoef(age[:, 0], targets[heavy, 2])[0, 1] > 0.9


def test_the_model_is_the_same_for_any_number_of_threads_and_leaves_no_file(data):
    one, three = fit(data).arrays, fit(data, threads=3).arrays
    assert all(np.array_equal(one[name], three[name]) for name in one)
    assert not list(data.scratch.iterdir())


def test_the_model_is_the_same_if_its_members_are_solved_one_at_a_time(data, monkeypatch):
    together = fit(data).arrays
    monkeypatch.setattr(fitting, "_SOLVED_AT_ONCE", 1)
    monkeypatch.setattr(fitting, "_NARROWEST_GROUP", 1)
    apart = fit(data).arrays
    assert all(np.array_equal(together[name], apart[name]) for name in together)


def test_a_pruned_model_keeps_the_features_that_matter(data):
    whole = fit(data)
    kept = len(whole.arrays["table"]) // 3
    pruned = fit(data, replace(LARGE, kept_features=kept))
    assert len(pruned.arrays["table"]) == kept
    assert (pruned.scores(list(data))[1].argmax(axis=1) == data.targets[:, 1]).all()


def test_with_no_ngram_common_enough_everyone_gets_the_prior(data):
    config = replace(LARGE, min_authors=1000, habits=False)
    drink, team, age = fit(data, config).scores([["a"]])
    assert np.c_[drink, team, age][0] == pytest.approx([1 / 2] * 2 + [1 / 3] * 3 + [40], abs=0.01)


def test_a_trait_that_gains_nothing_from_habits_does_not_keep_them(data):
    assert not [name for name in fit(data).arrays if name.startswith("habit")]
