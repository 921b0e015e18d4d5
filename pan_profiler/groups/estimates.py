"""An estimate for a group, and sums and differences of estimates.

Every estimator gives an `Estimate`: a value, an interval, and the sources of its error. Two
estimates are correlated as far as they have the same sources, such as authors who are in both
groups, or one model's bias. The interval of a sum or a difference is built from the margins of its
terms and their correlations (the method of variance estimates recovery: Zou and Donner, 2008). It
keeps the asymmetry of an interval near 0 or 1, and needs no resampling.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from statistics import NormalDist

import numpy as np

from pan_profiler._util.arrays import Array

LEVEL = 0.95
Z = 1.959964
"""The normal quantile of `LEVEL`, two-sided."""


@dataclass(frozen=True)
class Members:
    """Some authors, each with a weight above zero."""

    rows: Array
    """In ascending order."""
    weights: Array

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, chosen: Array) -> "Members":
        """Those who are `chosen`, which has an entry for every author."""
        kept = chosen[self.rows]
        return Members(self.rows[kept], self.weights[kept])

    def within(self, rows: slice) -> "Members":
        """Those in a range of rows."""
        kept = slice(*np.searchsorted(self.rows, [rows.start, rows.stop]))
        return Members(self.rows[kept], self.weights[kept])


@dataclass(frozen=True)
class Estimate:
    """A group's class shares, or its mean as a vector of one, with a 95% interval.

    The fields after `high` give the error to first order. They serve only to correlate estimates,
    so they need a common scale, and not that of the interval.
    """

    value: Array
    low: Array
    high: Array
    rows: Array
    """The authors whom it rests on, in ascending order."""
    influence: Array
    """(rows, classes): each author's term in the sampling error."""
    own_variance: Array | float = 0.0
    """Of the error that no other estimate shares."""
    loadings: Mapping[str, Array] = field(default_factory=dict)
    """By name, (errors, classes): the weights of independent standard normal errors, which are the
    same in every estimate that names them."""
    shrinkage: Array | float = 0.0
    """From the likeliest value to `value`, where that was drawn towards a prior. It is no chance
    error, so in a sum it adds up in full."""

    @property
    def variance(self) -> Array:
        """Of the whole error."""
        return np.asarray(_covariance(self, self) + self.own_variance)

    @property
    def likeliest(self) -> Array:
        """The value without its shrinkage."""
        return np.asarray(np.clip(self.value - self.shrinkage, self.low, self.high))

    def clipped(self, low: float, high: float) -> "Estimate":
        """The same, within a range."""
        value, lower, upper = np.clip([self.value, self.low, self.high], low, high)
        return replace(self, value=value, low=lower, high=upper)

    def placed(self, start: int, columns: Array, prefix: str) -> "Estimate":
        """One language's estimate among all: its rows from `start`, its classes in `columns`."""
        return Estimate(
            self.value @ columns,
            self.low @ columns,
            self.high @ columns,
            self.rows + start,
            self.influence @ columns,
            np.broadcast_to(self.own_variance, self.value.shape) @ columns,
            {f"{prefix} {name}": weights @ columns for name, weights in self.loadings.items()},
            (self.value - self.likeliest) @ columns,
        )


@dataclass(frozen=True)
class Bounded:
    """An estimate, and what it would be if the rows left blank were as low or high as can be."""

    likeliest: Estimate
    lowest: Estimate
    highest: Estimate

    @classmethod
    def exactly(cls, estimate: Estimate) -> "Bounded":
        """An estimate that no blank row bears on."""
        return cls(estimate, estimate, estimate)

    def figures(self) -> Array:
        """(3, classes): the value, and the ends of an interval that covers any blanks."""
        value, lowest, highest = self.likeliest.value, self.lowest, self.highest
        if lowest is highest:
            return np.array([value, lowest.low, highest.high])
        below, above = lowest.value - lowest.low, highest.high - highest.value
        errors = np.maximum(np.maximum(below, above) / Z, 1e-300)
        kept = critical_value((highest.value - lowest.value) / errors) / Z
        low, high = lowest.value - kept * below, highest.value + kept * above
        return np.array([value, np.minimum(low, value), np.maximum(high, value)])

    def each(self, change: Callable[[Estimate], Estimate]) -> "Bounded":
        """The same change to the estimate and to both of its bounds."""
        if self.lowest is self.highest:
            return Bounded.exactly(change(self.likeliest))
        return Bounded(change(self.likeliest), change(self.lowest), change(self.highest))

    def minus(self, other: "Bounded") -> "Bounded":
        """The difference, which is lowest where this is lowest and the other is highest."""
        if other.lowest is other.highest:
            return self.each(lambda estimate: difference(estimate, other.likeliest))
        return Bounded(
            difference(self.likeliest, other.likeliest),
            difference(self.lowest, other.highest),
            difference(self.highest, other.lowest),
        )


def critical_value(gaps: Array) -> Array:
    """How many standard errors to go beyond two bounds that are `gaps` standard errors apart.

    The truth is one value between the bounds, so where they are far apart it can be missed at only
    one end, and 1.645 is enough in place of 1.96 (Imbens and Manski, 2004).
    """
    normal, known_gaps, values = NormalDist(), [], np.linspace(Z, 1.645, 100)
    for value in values.tolist():
        known_gaps.append(normal.inv_cdf(LEVEL + normal.cdf(-value)) - value)
    return np.asarray(np.interp(gaps, known_gaps, values))


def weighted_sum(terms: Sequence[tuple[float, Estimate]]) -> Estimate:
    """The sum of some estimates, each times its factor."""
    # (2, classes) for each term: its margins are taken about its value, and about its likeliest.
    centres = [factor * np.array([term.value, term.likeliest]) for factor, term in terms]
    ends = [np.sort([factor * term.low, factor * term.high], axis=0) for factor, term in terms]
    margins = [np.abs(end[:, None] - centre) for end, centre in zip(ends, centres, strict=True)]
    squares = np.zeros(margins[0].shape)
    for (one, (a, first)), (other, (b, second)) in product(enumerate(terms), repeat=2):
        correlation = 1 if one == other else np.sign(a * b) * _correlation(first, second)
        squares += correlation * margins[one] * margins[other]
    (below, above), sums = np.sqrt(squares.clip(0)), np.sum(centres, axis=0)
    low, high = (sums - below).min(axis=0), (sums + above).max(axis=0)

    rows, places = np.unique(np.concatenate([term.rows for _, term in terms]), return_inverse=True)
    influence = np.zeros((len(rows), sums.shape[1]))
    np.add.at(influence, places, np.vstack([factor * term.influence for factor, term in terms]))
    loadings: dict[str, Array] = {}
    for factor, term in terms:
        for name, weights in term.loadings.items():
            loadings[name] = loadings.get(name, 0) + factor * weights
    own = sum(factor**2 * term.own_variance for factor, term in terms)
    return Estimate(sums[0], low, high, rows, influence, own, loadings, sums[0] - sums[1])


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first` less `second`."""
    return weighted_sum([(1, first), (-1, second)])


def pooled(parts: Sequence[tuple[Members, Estimate]]) -> Estimate:
    """A group's estimate from those of its parts. How large each part is, is a sample too."""
    if len(parts) == 1:
        return parts[0][1]
    total = sum(members.weights.sum() for members, _ in parts)
    terms = [(members.weights.sum() / total, estimate) for members, estimate in parts]
    value = sum(factor * estimate.value for factor, estimate in terms)
    rows = np.concatenate([members.rows for members, _ in parts])
    influence = np.vstack([np.outer(m.weights / total, e.value - value) for m, e in parts])
    margin, order = Z * np.linalg.norm(influence, axis=0), np.argsort(rows)
    sizes = Estimate(0 * margin, -margin, margin, rows[order], influence[order])
    return weighted_sum([*terms, (1, sizes)])


def wilson(share: Array, authors: Array | float) -> tuple[Array, Array]:
    """The ends of Wilson's interval. An effective number of `authors` need not be whole."""
    added = Z**2 / authors
    centre = (share + added / 2) / (1 + added)
    half = Z * np.sqrt((share * (1 - share) + added / 4) / authors) / (1 + added)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def centred_within(strata: Array, values: Array, weights: Array) -> Array:
    """(rows, columns): each value less the weighted mean of its stratum."""
    sums = np.zeros((strata.max() + 1, values.shape[1]))
    np.add.at(sums, strata, weights[:, None] * values)
    return np.asarray(values - sums[strata] / np.bincount(strata, weights)[strata, None])


def effective_size(weights: Array) -> float:
    """How many authors of equal weight would give as sure a mean (Kish, 1965)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def _covariance(first: Estimate, second: Estimate) -> Array:
    places = np.searchsorted(second.rows, first.rows)
    common = np.flatnonzero(places < len(second.rows))
    common = common[second.rows[places[common]] == first.rows[common]]
    covariance = (first.influence[common] * second.influence[places[common]]).sum(axis=0)
    for name in first.loadings.keys() & second.loadings.keys():
        covariance += (first.loadings[name] * second.loadings[name]).sum(axis=0)
    return np.asarray(covariance)


def _correlation(first: Estimate, second: Estimate) -> Array:
    scale = np.sqrt(first.variance * second.variance)
    return np.asarray(_covariance(first, second) / np.where(scale > 0, scale, 1))
