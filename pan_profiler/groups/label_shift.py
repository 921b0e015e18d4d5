"""A group's shares or mean, assuming that each class writes alike in every group."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Trait
from pan_profiler.groups.estimates import LEVEL, wilson
from pan_profiler.model.calibration import RawScores
from pan_profiler.model.predictor import Predictor

Interval = tuple[float, float]

DRAWS = 500
"""Enough that an interval's ends move by about 3% of its width from one seed to another."""
MOST_REDRAWN = 1_500
"""A larger group's draws use a sample of this size, which shows the spread as well."""

Redraw = Callable[[Array], Array]
"""From authors' rows to (DRAWS, authors, scores): their scores under other plausible calibrations.
A draw is the same calibration in every call."""


@dataclass(frozen=True)
class Estimate:
    """Some authors' class shares, or their mean as a vector of one."""

    authors: int
    value: Array
    draws: Array
    """(DRAWS, classes): other values that the evidence allows."""

    def intervals(self) -> list[Interval]:
        """The 95% interval of each value. It holds the value, even where that is 0 or 1."""
        low, high = np.quantile(self.draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
        ends = np.minimum(low, self.value).tolist(), np.maximum(high, self.value).tolist()
        return list(zip(*ends, strict=True))

    def share_intervals(self) -> list[Interval]:
        """The same for shares, and never narrower than if every author's class were known.

        A bootstrap alone is too sure of a rare class that a small group happens to lack.
        """
        least = np.transpose(wilson(self.value, self.authors)).tolist()
        return [
            (min(drawn[0], known[0]), max(drawn[1], known[1]))
            for drawn, known in zip(self.intervals(), least, strict=True)
        ]

    def clipped(self, low: float, high: float) -> "Estimate":
        """The same, within a range."""
        return Estimate(self.authors, self.value.clip(low, high), self.draws.clip(low, high))

    def placed(self, columns: Sequence[int], width: int) -> "Estimate":
        """The same among more classes, of which ours stand at `columns`."""
        spread = np.eye(width)[list(columns)]
        return Estimate(self.authors, self.value @ spread, self.draws @ spread)


def pooled(parts: Sequence[Estimate], rng: np.random.Generator) -> Estimate:
    """One group's estimate from those of its parts, such as its languages."""
    if len(parts) == 1:
        return parts[0]
    sizes = np.array([part.authors for part in parts])
    value = np.average([part.value for part in parts], axis=0, weights=sizes)
    draws = np.einsum("dp,pdk->dk", rng.dirichlet(sizes, DRAWS), [part.draws for part in parts])
    return Estimate(int(sizes.sum()), value, draws)


def redrawn_in_turn(redraw: Redraw, samples: Sequence[Array]) -> Iterator[Array]:
    """`redraw` of each sample. Small ones share a call, which costs much the same at any size."""
    start = 0
    while start < len(samples):
        end, size = start + 1, len(samples[start])
        while end < len(samples) and (size := size + len(samples[end])) <= MOST_REDRAWN:
            end += 1
        edges = np.cumsum([len(sample) for sample in samples[start : end - 1]], dtype=np.intp)
        yield from np.split(redraw(np.concatenate(samples[start:end])), edges, axis=1)
        start = end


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


_LEAST_RELIABILITY = 1e-3
"""Keeps the division finite where a model explains nothing. The interval is then very wide."""
_IMAGINED_AUTHORS = 3
"""They vary as the training set does, and give a group of one or two authors a variance."""


@dataclass(frozen=True)
class Readings:
    """Each author's number without shrinkage: right on average, and noisy."""

    values: Array
    weights: Array
    """The reliabilities. A reading's variance is `variance` over its weight."""
    variance: float
    """Of the true values in the training set."""
    redraw: Redraw


def unshrunk(
    predicted: Array, redraw: Redraw, mean: float, variance: float, reliability: Array
) -> Readings:
    """Readings from predictions, given the training set's `mean` and `variance`."""
    weights = np.maximum(reliability, _LEAST_RELIABILITY)
    return Readings(
        mean + (predicted - mean) / weights,
        weights,
        variance,
        lambda rows: mean + (redraw(rows) - mean) / weights[rows, None],
    )


def recalibrated(
    readings: Readings, rows: Array, true: Array, rng: np.random.Generator
) -> Readings | None:
    """Readings on the scale of some labelled authors, or None if they do not rise with the truth.

    The readings are fitted as a line in the true values, which is then inverted. The usual
    regression, the other way round, would shrink every group towards the labelled authors' mean.
    """
    weights = readings.weights[rows]
    reweighted = (weights * rng.exponential(size=len(rows)) for _ in range(DRAWS))
    slopes, intercepts = np.transpose(
        [np.polyfit(true, readings.values[rows], 1, w=np.sqrt(w)) for w in (weights, *reweighted)]
    )
    if slopes[0] <= 0:
        return None
    # A drawn slope near or below zero says that any mean is possible, not that it is reversed.
    drawn_slopes = np.maximum(slopes[1:], _LEAST_RELIABILITY * slopes[0])[:, None, None]
    return replace(
        readings,
        values=(readings.values - intercepts[0]) / slopes[0],
        redraw=lambda rows: (
            (readings.values[rows, None] - intercepts[1:, None, None]) / drawn_slopes
        ),
    )


def estimate_means(
    readings: Readings, groups: Sequence[Array], rng: np.random.Generator
) -> Iterator[Estimate]:
    """The mean of each group, which is the rows of one author or more."""
    samples = [rng.permutation(rows)[:MOST_REDRAWN] for rows in groups]
    redrawn = redrawn_in_turn(readings.redraw, samples)
    for rows, sample, drawn in zip(groups, samples, redrawn, strict=True):
        mean = _mean(readings.values[rows], readings.weights[rows], readings.variance, rng)
        moved = drawn[:, :, 0] - readings.values[sample]
        shifts = np.average(moved, axis=1, weights=readings.weights[sample])
        yield replace(mean, draws=mean.draws + shifts[:, None])


def known_mean(values: Array, variance: float, rng: np.random.Generator) -> Estimate:
    """The mean of authors whose values are known. `variance` is the training set's."""
    return _mean(values, np.ones(len(values)), variance, rng)


def _mean(values: Array, weights: Array, variance: float, rng: np.random.Generator) -> Estimate:
    mean = np.average(values, weights=weights)
    freedom = len(values) - 1 + _IMAGINED_AUTHORS
    squares = weights @ (values - mean) ** 2 + _IMAGINED_AUTHORS * variance
    error = np.sqrt(squares / freedom / weights.sum())
    return Estimate(
        len(values), np.array([mean]), mean + error * rng.standard_t(freedom, (DRAWS, 1))
    )


_SLOPE_SPREAD, _BIAS_SPREAD = 1.0, 3.0
"""Of a normal prior around no correction. It matters only if the scores part the classes fully."""
_MOST_FITTING_STEPS, _FITTED = 50, 1e-4
_LONGEST_STEP = 1.0
"""In log-odds. A full step of Newton's method can overshoot from far away."""
_MOST_LABELLED = 5_000
"""More would only cost time: these fix the correction better than groups' authors fix a share."""


def recalibrated_likelihoods(
    likelihoods: Array, rows: Array, labels: Array, rng: np.random.Generator
) -> tuple[Array, Redraw]:
    """All authors' corrected likelihoods, and their draws. `labels` must hold every class.

    This is a logistic regression with the labelled authors' mix of classes as a fixed offset, so
    that what it learns is again a likelihood.
    """
    logarithms, width = np.log(likelihoods), likelihoods.shape[1]
    members = (rng.permutation(rows[labels == number]) for number in range(width))
    taken = [class_rows[: _MOST_LABELLED // width] for class_rows in members]
    inputs = logarithms[np.concatenate(taken)]
    targets = np.repeat(np.eye(width), [len(class_rows) for class_rows in taken], axis=0)

    unchanged = np.array([1.0, *[0.0] * width])
    spread = np.array([_SLOPE_SPREAD, *[_BIAS_SPREAD] * width])
    best = _regress(inputs, targets, np.ones(len(inputs)), unchanged, spread, 0 * unchanged)
    draws = np.empty((DRAWS, len(best)))
    for draw in draws:
        weights, centre = rng.exponential(size=len(inputs)), rng.normal(unchanged, spread)
        draw[:] = _regress(inputs, targets, weights, centre, spread, best)
    return (
        _softmax(best[0] * logarithms + best[1:]),
        lambda authors: _softmax(draws[:, :1, None] * logarithms[authors] + draws[:, None, 1:]),
    )


def _regress(
    logarithms: Array, targets: Array, weights: Array, centre: Array, spread: Array, start: Array
) -> Array:
    offset = np.log(weights @ targets)
    correction = start
    for _ in range(_MOST_FITTING_STEPS):
        probabilities = _softmax(correction[0] * logarithms + correction[1:] + offset)
        weighted = weights[:, None] * probabilities
        residuals = weights[:, None] * targets - weighted
        centred = logarithms - (probabilities * logarithms).sum(axis=1, keepdims=True)

        gradient = np.array([(residuals * centred).sum(), *residuals.sum(axis=0)])
        curvature = np.empty((len(start), len(start)))
        curvature[0, 0] = (weighted * centred**2).sum()
        curvature[0, 1:] = curvature[1:, 0] = (weighted * centred).sum(axis=0)
        curvature[1:, 1:] = np.diag(weighted.sum(axis=0)) - weighted.T @ probabilities
        move = np.linalg.solve(
            curvature + np.diag(spread**-2), gradient - (correction - centre) / spread**2
        )
        length = np.abs(move).max()
        correction = correction + move / max(length / _LONGEST_STEP, 1)
        if length < _FITTED:
            break
    return correction


def _softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


FEWEST_IN_A_CLASS, FEWEST_FOR_A_NUMBER = 5, 10
"""Labelled authors. With fewer, a bootstrap of them would understate the correction's error."""
_LEAST_PROBABILITY = 1e-9
"""No one author may rule a class out."""


class TooFewLabelsError(ValueError):
    """The labelled authors cannot recalibrate a trait. The message says why."""


@dataclass(frozen=True)
class TraitScores:
    """Some authors' scores for one of a predictor's traits."""

    predictor: Predictor
    raw: RawScores
    number: int

    @property
    def trait(self) -> Trait:
        """The trait that is scored."""
        return self.predictor.traits[self.number]

    def best(self) -> Array:
        """(authors, scores), as `predict` gives them."""
        return self.predictor.calibrated(self.raw)[self.number]

    def redrawn(self, rows: Array) -> Array:
        """(DRAWS, rows, scores), under other calibrations that the training set allows."""
        raw = self.raw.take(rows)
        generators = map(np.random.default_rng, range(DRAWS))
        return np.array([self.predictor.calibrated(raw, rng)[self.number] for rng in generators])


def estimate_trait(
    scores: TraitScores,
    groups: Sequence[Array],
    rng: np.random.Generator,
    true: Array | None = None,
) -> Iterator[Estimate]:
    """An estimate for each group, which is the rows of one author or more.

    `true` holds each author's class index or number, and NaN where it is unknown. The labelled
    authors then recalibrate the scores, and count in their groups by their labels. If they are too
    few, a `TooFewLabelsError` is raised at once.
    """
    is_known = np.zeros(len(scores.raw.characters), bool) if true is None else ~np.isnan(true)
    unknown = [rows[~is_known[rows]] for rows in groups]
    estimate = _means if scores.trait.numeric else _shares
    estimates = estimate(scores, [rows for rows in unknown if len(rows)], rng, true)

    def of_group(rows: Array) -> Estimate:
        known = rows[is_known[rows]]
        parts = [next(estimates)] if len(known) < len(rows) else []
        if true is not None and len(known):
            parts.append(
                known_mean(true[known], float(np.nanvar(true)), rng)
                if scores.trait.numeric
                else known_shares(true[known], scores.trait.width, rng)
            )
        return pooled(parts, rng)

    return map(of_group, groups)


def _shares(
    scores: TraitScores, groups: Sequence[Array], rng: np.random.Generator, true: Array | None
) -> Iterator[Estimate]:
    prior = np.array(scores.predictor.priors[scores.number])

    def likelihoods_of(probabilities: Array) -> Array:
        return np.asarray(np.maximum(probabilities, _LEAST_PROBABILITY) / prior)

    likelihoods = likelihoods_of(scores.best())
    if true is None:
        return estimate_shares(
            likelihoods, lambda rows: likelihoods_of(scores.redrawn(rows)), groups, rng
        )
    known = np.flatnonzero(~np.isnan(true))
    sizes = np.bincount(true[known].astype(np.intp), minlength=scores.trait.width)
    if sizes.min() < FEWEST_IN_A_CLASS:
        raise TooFewLabelsError(
            f"each class needs {FEWEST_IN_A_CLASS} labelled authors who are not flagged, and "
            f"{scores.trait.classes[sizes.argmin()]!r} has {sizes.min()}"
        )
    corrected, redraw = recalibrated_likelihoods(likelihoods, known, true[known], rng)
    return estimate_shares(corrected, redraw, groups, rng)


def _means(
    scores: TraitScores, groups: Sequence[Array], rng: np.random.Generator, true: Array | None
) -> Iterator[Estimate]:
    predictor, characters = scores.predictor, scores.raw.characters
    if predictor.calibration:
        variance = float(predictor.spread(scores.number, np.zeros(1))[0] ** 2)
        reliability = 1 - predictor.spread(scores.number, characters) ** 2 / (variance or 1)
    else:  # nothing is known of the shrinkage, and of the spread only the range
        variance = float(np.ptp(scores.trait.range or 0) ** 2 / 12)
        reliability = np.ones(len(characters))
    (mean,) = predictor.priors[scores.number]
    readings = unshrunk(scores.best()[:, 0], scores.redrawn, mean, variance, reliability)
    if true is None:
        return estimate_means(readings, groups, rng)
    known = np.flatnonzero(~np.isnan(true))
    if len(known) < FEWEST_FOR_A_NUMBER or not np.ptp(true[known]):
        raise TooFewLabelsError(
            f"a number needs {FEWEST_FOR_A_NUMBER} labelled authors who are not flagged, with "
            f"different values, and there are {len(known)}"
        )
    corrected = recalibrated(readings, known, true[known], rng)
    if corrected is None:
        raise TooFewLabelsError("the model's predictions do not rise with the labels")
    return estimate_means(corrected, groups, rng)
