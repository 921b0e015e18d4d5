"""Train `stack`: write the features, solve the members, and blend them into one table.

Every member is fitted once without each fold of the authors, and last on all of them. These fits
are solved side by side, so the folds' models, which the blend needs, cost no extra pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, sparse

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array, Floats
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.data import Trait
from pan_profiler.methods.base import HELD_OUT_FOLDS, Context
from pan_profiler.methods.regression import Prior, Regression
from pan_profiler.methods.stack.features import Features, Scaling, scale, write_features
from pan_profiler.methods.stack.solver import Solver
from pan_profiler.methods.stack.table import Counting, StackConfig, columns_of, compand, per_class
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text.ngrams import Keys, to_gaps

_SIZES = (2, 3, 5)
"""Of character n-grams. The sizes between add time, and no accuracy."""
_SATURATIONS, _SMALL_CORPUS_SATURATIONS = (1.0,), (3.0, 30.0)
"""One suits every large corpus that was tried. Small ones differ too much, and try two."""
_SMALL_CORPUS_FOLDS = 10
"""With few authors, a fit without a quarter of them would be too unlike the whole one."""
_SMALL_CORPUS_RIDGE = 1 / 6
"""As a share of the usual penalty."""
_PASSES = 12, 20
"""More gain nothing out of fold: 8 are nearly enough for 16,000 authors."""

# The blend's priors. With few authors to fit it on, members count about equally.
_USUAL_WEIGHT, _WEIGHT_SPREAD, _BIAS_SPREAD = 6.0, 2.0, 0.5
_SLOPE_SPREAD = 0.5
_LEAST_SHARE, _LEAST_RESIDUAL = 1e-4, 1e-9  # keep logarithms finite


@dataclass(frozen=True)
class Member:
    """One linear model for one trait, in each fit."""

    squares: Floats
    inverse_norms: Floats
    solver: Solver


@dataclass(frozen=True)
class _TraitTable:
    """One trait's blended members, in each fit."""

    weights: Floats
    """(features, fits, columns)"""
    biases: Array
    """(fits, classes)"""
    norm_squares: Floats
    """(features, fits)"""
    mean_squares: Floats
    """(features,)"""
    loss: float
    """The negative log-likelihood of the labels, out of fold."""


@dataclass(frozen=True)
class Fits:
    """The models without each fold, and after them the model of all the authors."""

    folds: Array
    """(authors,): the fit that left each author out."""
    keys: Keys
    counting: Counting
    tables: list[_TraitTable]

    def arrays(self, fit: int, kept_features: int) -> dict[str, Array]:
        """One fit as a model's arrays, with only the features that move its scores most."""
        importance = np.zeros(len(self.keys))
        for table in self.tables:
            moved = np.square(table.weights[:, fit], dtype=float).sum(axis=1) * table.mean_squares
            importance += moved / (moved.sum() or 1)
        kept = np.sort(np.argsort(-importance, kind="stable")[:kept_features])
        columns = []
        for table in self.tables:
            # The kept features stand in for the rest, so that an average author's norm stays.
            masses = table.norm_squares[:, fit] * table.mean_squares
            growth = masses.sum() / (masses[kept].sum() or 1)
            columns += [table.weights[kept, fit], table.norm_squares[kept, fit, None] * growth]
        codes, scales = compand(np.hstack(columns))
        return {
            "key_gaps": to_gaps(self.keys[kept]),
            "table": codes,
            "table_scales": scales,
            **self.counting.to_arrays(),
            **{f"bias{number}": table.biases[fit] for number, table in enumerate(self.tables)},
        }


def fit_all(config: StackConfig, data: TrainingSet, context: Context) -> Fits:
    """Fit every trait, without each fold and on everyone."""
    small = len(data) < config.small_corpus
    saturations = _SMALL_CORPUS_SATURATIONS if small else _SATURATIONS
    countings = [Counting(_SIZES, saturation) for saturation in saturations]
    folds = data.folds(_SMALL_CORPUS_FOLDS if small else HELD_OUT_FOLDS, context.seed)
    ridge = config.ridge * (_SMALL_CORPUS_RIDGE if small else 1)

    def fit(features: Features) -> Fits:
        numbers = progress.track(range(len(data.traits)), "Scaling n-grams", len(data.traits))
        problems = [_Problem(features, data, n, folds, ridge, by_labels=not small) for n in numbers]
        members = [member for problem in problems for member in problem.members]
        solve(features, members, config.passes or _passes(len(data)))
        tables = [problem.blended(features) for problem in problems]
        return Fits(folds, features.keys, features.counting, tables)

    with scratch_folder(data.scratch) as folder:
        features = write_features(data, countings[0], config, folder, context.threads)
        rivals = (fit(replace(features, counting=counting)) for counting in countings)
        return min(rivals, key=lambda fits: sum(table.loss for table in fits.tables))


def solve(features: Features, members: Sequence[Member], passes: int) -> None:
    """Take one step with every member's solver in each pass over the features."""
    with progress.task("Fitting", passes * len(features.keys)) as advance:
        for _ in range(passes):
            gradients = _side_by_side(members, [member.solver.gradient() for member in members])

            def multiply(
                shard: sparse.csr_array, rows: slice, gradients: Floats = gradients
            ) -> tuple[Floats, int]:
                return shard @ _feature_weights(members, gradients, shard, rows), shard.shape[1]

            products = np.zeros_like(gradients)
            for product, features_done in features.map(multiply):
                products += product
                advance(features_done)
            for member, product in zip(members, _by_member(members, products), strict=True):
                member.solver.step(product * member.inverse_norms[:, :, None])


class _Problem:
    """One trait's labels and members."""

    def __init__(
        self,
        features: Features,
        data: TrainingSet,
        number: int,
        folds: Array,
        ridge: float,
        by_labels: bool,
    ) -> None:
        self._trait: Trait = data.traits[number]
        self._labelled, self._labels = data.labelled(number)
        self._folds = folds[self._labelled]
        self._label_weights = data.weights[self._labelled, number]
        weights = np.zeros((len(data), folds.max() + 2), dtype=np.float32)
        in_fit = self._folds[:, None] != np.arange(weights.shape[1])
        weights[self._labelled] = in_fit * self._label_weights[:, None]

        targets = np.zeros((len(data), self._trait.width), dtype=np.float32)
        if self._trait.numeric:
            # In standard units, single precision serves a number of any size.
            self._mean = np.average(self._labels, weights=self._label_weights)
            self._deviation = self._labels.std() or 1.0
            self._labels = (self._labels - self._mean) / self._deviation
            targets[self._labelled, 0] = self._labels
        else:
            targets[self._labelled, self._labels] = 1
        classes = targets if by_labels and not self._trait.numeric else None
        self._scaling: Scaling = scale(features, weights, classes)
        goals = targets[:, None, -columns_of(self._trait) :]
        self.members = [
            Member(
                squares,
                self._scaling.inverse_norms,
                Solver(goals, weights[:, :, None], ridge, hinge=not self._trait.numeric),
            )
            for squares in self._scaling.squares
        ]

    def blended(self, features: Features) -> _TraitTable:
        """The solved members, weighted by their merit out of fold and added up."""
        solvers = [member.solver for member in self.members]
        held_out = [(s.scores - s.baseline)[self._labelled, self._folds] for s in solvers]
        scores = np.stack([per_class(part, self._trait) for part in held_out], axis=-1)
        if self._trait.numeric:
            slopes, loss = _blend_numbers(scores[:, 0], self._labels, self._label_weights)
            blend = slopes * self._deviation
            bias = self._mean + solvers[0].baseline * np.float64(self._deviation)
        else:
            blend, bias, loss = _blend_classes(scores, self._labels, self._label_weights)
        intercepts = np.stack([s.intercept - s.baseline for s in solvers], axis=-1) @ blend
        shares = zip(solvers, blend.tolist(), strict=True)
        duals = _side_by_side(self.members, [solver.duals * share for solver, share in shares])
        weights = np.empty((len(features.keys), *intercepts.shape), dtype=np.float32)

        def add_up(shard: sparse.csr_array, rows: slice) -> None:
            side_by_side = _feature_weights(self.members, duals, shard, rows)
            weights[rows] = sum(_by_member(self.members, side_by_side))

        list(features.map(add_up))
        biases = bias + per_class(intercepts, self._trait)
        scaling = self._scaling
        return _TraitTable(weights, biases, scaling.squares[0], scaling.mean_squares, loss)


def _passes(authors: int) -> int:
    """The kernel's largest eigenvalues grow with the corpus, and each takes steps to resolve."""
    return int(np.clip(round(1.5 * authors**0.25), *_PASSES))


def _side_by_side(members: Sequence[Member], duals: Sequence[Floats]) -> Floats:
    """Each member's duals over its norms, as the columns of one matrix."""
    pairs = zip(members, duals, strict=True)
    return np.hstack([(d * m.inverse_norms[:, :, None]).reshape(len(d), -1) for m, d in pairs])


def _by_member(members: Sequence[Member], matrix: Floats) -> list[Floats]:
    """Views of each member's columns, as (rows, fits, columns)."""
    shapes = [member.solver.intercept.shape for member in members]
    parts = np.hsplit(
        matrix, np.cumsum([fits * columns for fits, columns in shapes[:-1]], dtype=int)
    )
    return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]


def _feature_weights(
    members: Sequence[Member], duals: Floats, shard: sparse.csr_array, rows: slice
) -> Floats:
    """The weights that these duals give to a shard's features."""
    weights = np.ascontiguousarray(shard.T @ duals)
    for member, view in zip(members, _by_member(members, weights), strict=True):
        view *= member.squares[rows, :, None]
    return weights


def _blend_classes(scores: Array, labels: Array, weights: Array) -> tuple[Array, Array, float]:
    """A non-negative weight a member and a bias a class, by log-loss, and that loss.

    `scores` are (authors, classes, members).
    """
    authors, width, members = scores.shape
    truth = np.eye(width)[labels]
    log_shares = np.log(weights @ truth / weights.sum() + _LEAST_SHARE)
    prior = Prior(
        mean=np.repeat([_USUAL_WEIGHT / members, 0], [members, width]),
        precision=np.diag(np.repeat([_WEIGHT_SPREAD**-2, _BIAS_SPREAD**-2], [members, width])),
        lower=np.repeat([0, -np.inf], [members, width]),
    )
    one_knot = np.ones((authors, 1))
    regression = Regression(scores, one_knot, truth, weights, np.arange(authors), log_shares)
    (best,), _ = regression.solve(prior)
    return best[:members], best[members:] + log_shares, regression.loss(best, prior)


def _blend_numbers(scores: Array, labels: Array, weights: Array) -> tuple[Array, float]:
    """Non-negative slopes by least squares, drawn towards an even blend, and the Gaussian loss.

    `scores` are (authors, members), and `labels` have a mean of 0 and a deviation of 1.
    """
    members, roots = scores.shape[1], np.sqrt(weights)
    rows = np.vstack([scores * roots[:, None], np.eye(members) / _SLOPE_SPREAD])
    goals = np.append(labels * roots, np.full(members, 1 / members / _SLOPE_SPREAD))
    slopes, residual = optimize.nnls(rows, goals)
    return slopes, weights.sum() * np.log(residual + _LEAST_RESIDUAL)
