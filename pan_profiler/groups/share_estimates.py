"""A group's class shares, from a classifier that makes errors.

Counting predicted labels pulls every share towards the training set's. The estimate here is the
mix of classes under which the group's scores are most likely (Saerens, Latinne and Decaestecker,
2002). It assumes label shift: groups differ in their mix, but each class writes alike in all.

Intervals come from the weighted likelihood bootstrap (Newton and Raftery, 1994). Each draw weighs
the authors at random, takes another plausible calibration, and fits again. They are therefore for
the population that the group was drawn from.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.groups.estimates import DRAWS, MOST_REDRAWN, Estimate, Redraw, redrawn_in_turn

_CELLS_AT_ONCE = 2**21
_AUTHORS_AT_ONCE = 2**16
_NEARLY_NOTHING = 1e-6
"""The weight of a prior that only keeps the logarithm of a share finite."""
_MOST_STEPS, _CONVERGED = 60, 1e-5
_LARGEST_CUT = 0.1
"""No step takes a share below this part of its value, so shares stay positive."""


def estimate_shares(
    likelihoods: Array, redraw: Redraw, groups: Sequence[Array], rng: np.random.Generator
) -> Iterator[Estimate]:
    """The most likely class shares of each group, which is the rows of one author or more.

    `likelihoods` is (authors, classes): how likely each author's texts are under each class, up
    to a factor an author. `redraw` gives the same under other plausible calibrations.
    """
    best = [most_likely_shares(likelihoods[rows]) for rows in groups]
    samples = [
        _sample(likelihoods, rows, shares, rng) for rows, shares in zip(groups, best, strict=True)
    ]
    redrawn = redrawn_in_turn(redraw, [sample for sample, _ in samples])
    for rows, shares, (sample, stands_for), drawn in zip(
        groups, best, samples, redrawn, strict=True
    ):
        # This term gives the sample the whole group's gradient, so its draws have the same centre.
        tilt = (
            _slopes_of_all(likelihoods[rows], shares[None])[0]
            - _slopes(likelihoods[sample][None], shares[None], stands_for[None])[0]
        )
        start = (shares * len(rows) + 1 / len(shares)) / (len(rows) + 1)
        yield Estimate(len(rows), shares, _bootstrap(drawn, stands_for, tilt, start, rng))


def most_likely_shares(likelihoods: Array) -> Array:
    """The mix of classes that maximises the product of the authors' likelihoods."""
    shares = np.full((1, likelihoods.shape[1]), 1 / likelihoods.shape[1])
    for _ in range(_MOST_STEPS):
        gradient, curvature = _slopes_of_all(likelihoods, shares)
        before, shares = shares, _step(shares, gradient, curvature, _NEARLY_NOTHING)
        if np.abs(shares - before).max() < _CONVERGED:
            break
    return np.asarray(shares[0] / shares.sum())


def known_shares(labels: Array, width: int, rng: np.random.Generator) -> Estimate:
    """The shares among authors whose classes are known, by their indices."""
    counts = np.bincount(labels.astype(np.intp), minlength=width)
    return Estimate(len(labels), counts / len(labels), rng.dirichlet(counts + 1 / width, DRAWS))


def _sample(
    likelihoods: Array, rows: Array, shares: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Some of `rows`, and how many each stands for. A rare class gets as many as a common one."""
    if len(rows) <= MOST_REDRAWN:
        return rows, np.ones(len(rows))
    importance = likelihoods[rows].sum(axis=1) / (likelihoods[rows] @ shares)
    chance = np.minimum(importance * (MOST_REDRAWN / importance.sum()), 1)
    taken = rng.random(len(rows)) < chance
    return rows[taken], 1 / chance[taken]


def _bootstrap(
    drawn: Array, stands_for: Array, tilt: Array, start: Array, rng: np.random.Generator
) -> Array:
    width = len(start)
    draws = []
    for likelihoods in np.array_split(drawn, min(1 + drawn.size // _CELLS_AT_ONCE, DRAWS)):
        weights = rng.gamma(stands_for, size=likelihoods.shape[:2])
        # One imagined author, split among the classes. For two, that is Jeffreys's prior.
        prior = rng.gamma(1 / width, size=(len(likelihoods), width)) + _NEARLY_NOTHING
        draws.append(_maximise(likelihoods, weights, prior, tilt, start))
    return np.vstack(draws)


def _maximise(likelihoods: Array, weights: Array, prior: Array, tilt: Array, start: Array) -> Array:
    """(draws, classes): each draw's most likely shares. A draw drops out when it has converged."""
    shares = np.tile(start, (len(weights), 1))
    moving = np.arange(len(weights))
    for _ in range(_MOST_STEPS):
        before = shares[moving]
        gradient, curvature = _slopes(likelihoods[moving], before, weights[moving])
        shares[moving] = _step(before, gradient + tilt, curvature, prior[moving])
        moving = moving[np.abs(shares[moving] - before).max(axis=1) >= _CONVERGED]
        if not len(moving):
            break
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _slopes_of_all(likelihoods: Array, shares: Array) -> tuple[Array, Array]:
    chunks = np.array_split(likelihoods, 1 + len(likelihoods) // _AUTHORS_AT_ONCE)
    slopes = [_slopes(chunk[None], shares, np.ones((1, len(chunk)))) for chunk in chunks]
    gradients, curvatures = zip(*slopes, strict=True)
    return np.sum(gradients, axis=0), np.sum(curvatures, axis=0)


def _slopes(likelihoods: Array, shares: Array, weights: Array) -> tuple[Array, Array]:
    """The gradient and negative Hessian of `sum(weights * (log(likelihoods @ s) - sum(s)))`.

    Its maximum in `s` sums to one, so Newton's method needs no constraint for that. The method
    takes a few steps where expectation-maximisation takes thousands on authors with little text.
    """
    ratios = likelihoods / (likelihoods @ shares[:, :, None])
    gradient = (weights[:, None, :] @ ratios)[:, 0] - weights.sum(axis=1, keepdims=True)
    return gradient, (ratios * weights[:, :, None]).transpose(0, 2, 1) @ ratios


def _step(shares: Array, gradient: Array, curvature: Array, prior: Array | float) -> Array:
    """One step of Newton's method, with `prior` imagined authors of each class added."""
    prior = np.broadcast_to(prior, shares.shape)
    gradient = gradient - prior.sum(axis=1, keepdims=True)
    # Both terms are equal at the maximum. The second stops a falling share short of zero.
    barrier = np.maximum(prior / shares, -gradient) / shares
    curvature = curvature + barrier[:, :, None] * np.eye(shares.shape[1])
    move = np.linalg.solve(curvature, (gradient + prior / shares)[:, :, None])[:, :, 0]
    return np.asarray(np.maximum(shares + move, _LARGEST_CUT * shares))
