"""Train `stack`: write the features, solve the members, and blend them into one table.

Every member is fitted once without each fold of the authors, and last on all of them. These fits
are solved side by side, so the folds' models, which the blend needs, cost no extra pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array, Floats
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.data import Trait
from pan_profiler.methods.base import Context
from pan_profiler.methods.stack.blend import Blend, blend_classes, blend_numbers
from pan_profiler.methods.stack.features import Features, Scaling, scale, write_features
from pan_profiler.methods.stack.habit_kernel import HabitFeatures
from pan_profiler.methods.stack.members import LARGE, SMALL, LineUp, MemberKind, Plan
from pan_profiler.methods.stack.solver import Solver
from pan_profiler.methods.stack.table import Counting, StackConfig, columns_of, compand, per_class
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text.ngrams import Keys, to_gaps

_SIZES = (2, 3, 5)
"""Of character n-grams. The sizes between add time, and no accuracy."""
_PASSES = 12, 20
"""More gain nothing out of fold: 8 are nearly enough for 16,000 authors."""


@dataclass(frozen=True)
class Member:
    """One model for one trait, in each fit."""

    kind: MemberKind
    squares: Floats | None
    """(features, fits): the square of each n-gram's scale. None if it reads habits alone."""
    inverse_norms: Floats
    solver: Solver


@dataclass(frozen=True)
class _TraitTable:
    """One trait's blended members, in each fit."""

    weights: Floats
    """(features, fits, columns)"""
    habit_weights: Array | None
    """(landmarks, fits, columns), if the trait gains from habits."""
    biases: Array
    """(fits, classes)"""
    norm_squares: Floats
    """(features, fits)"""
    mean_squares: Floats
    """(features,)"""


@dataclass(frozen=True)
class Fits:
    """The models without each fold, and after them the model of all the authors."""

    folds: Array
    """(authors,): the fit that left each author out."""
    keys: Keys
    counting: Counting
    habit_arrays: dict[str, Array]
    tables: list[_TraitTable]

    def arrays(self, fit: int, kept_features: int) -> dict[str, Array]:
        """One fit as a model's arrays, with only the features that move its scores most."""
        importance = np.zeros(len(self.keys))
        for table in self.tables:
            moved = np.square(table.weights[:, fit], dtype=float).sum(axis=1) * table.mean_squares
            importance += moved / (moved.sum() or 1)
        kept = np.sort(np.argsort(-importance, kind="stable")[:kept_features])
        columns, habits = [], {}
        for number, table in enumerate(self.tables):
            # The kept features stand in for the rest, so that an average author's norm stays.
            masses = table.norm_squares[:, fit] * table.mean_squares
            growth = masses.sum() / (masses[kept].sum() or 1)
            columns += [table.weights[kept, fit], table.norm_squares[kept, fit, None] * growth]
            if table.habit_weights is not None:
                habits[f"habit_weights{number}"] = table.habit_weights[:, fit].copy()
                habits |= self.habit_arrays
        codes, scales = compand(np.hstack(columns))
        return {
            "key_gaps": to_gaps(self.keys[kept]),
            "table": codes,
            "table_scales": scales,
            **self.counting.to_arrays(),
            **{f"bias{number}": table.biases[fit] for number, table in enumerate(self.tables)},
            **habits,
        }


def fit_all(config: StackConfig, data: TrainingSet, context: Context) -> Fits:
    """Fit every trait, without each fold and on everyone."""
    plan = SMALL if len(data) < config.small_corpus else LARGE
    folds, counting = data.folds(plan.folds, context.seed), Counting(_SIZES, plan.saturation)
    habits = None
    if config.habits:
        habits = HabitFeatures(progress.track(data, "Measuring habits", len(data)), context.seed)
    with scratch_folder(data.scratch) as folder:
        features = write_features(data, counting, config, folder, context.threads)
        numbers = progress.track(range(len(data.traits)), "Scaling n-grams", len(data.traits))
        problems = [_Problem(features, data, number, folds, plan, config) for number in numbers]
        members = [member for problem in problems for member in problem.members.values()]
        solve(features, habits, members, config.passes or _passes(len(data)))
        tables = [problem.blended(features, habits) for problem in problems]
    return Fits(folds, features.keys, counting, vars(habits.kernel) if habits else {}, tables)


def solve(
    features: Features, habits: HabitFeatures | None, members: Sequence[Member], passes: int
) -> None:
    """Take one step with every member's solver in each pass over the features."""
    with progress.task("Fitting", passes * len(features.keys)) as advance:
        for _ in range(passes):
            gradients = {member.solver: member.solver.gradient() for member in members}
            readers = [member for member in members if member.squares is not None]
            duals = _side_by_side(readers, [gradients[member.solver] for member in readers])

            def multiply(
                shard: sparse.csr_array,
                rows: slice,
                readers: Sequence[Member] = readers,
                duals: Floats = duals,
            ) -> tuple[Floats, int]:
                return shard @ _feature_weights(readers, duals, shard, rows), shard.shape[1]

            sums = np.zeros_like(duals)
            for part, features_done in features.map(multiply):
                sums += part
                advance(features_done)
            by_reader = iter(_by_member(readers, sums))
            for member in members:
                product = np.zeros_like(gradient := gradients[member.solver])
                if member.squares is not None:
                    product += next(by_reader) * member.inverse_norms[:, :, None]
                if habits and member.kind.habits:
                    product += member.kind.habits * habits.product(gradient)
                member.solver.step(product)
            members = [member for member in members if not member.kind.is_correction]


class _Problem:
    """One trait's labels and members."""

    def __init__(
        self,
        features: Features,
        data: TrainingSet,
        number: int,
        folds: Array,
        plan: Plan,
        config: StackConfig,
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
        self._line_ups = plan.line_ups(self._trait)[: 1 + config.habits]
        self._price_of_habits, ridge = plan.price_of_habits, config.ridge * plan.ridge_share
        kinds = dict.fromkeys(kind for line_up in self._line_ups for kind in line_up)
        scales = list(dict.fromkeys(kind.scale for kind in kinds if kind.scale))
        self._scaling: Scaling = scale(features, weights, targets, scales)
        goals = targets[:, None, -columns_of(self._trait) :]
        self.members = {
            kind: Member(
                kind,
                self._scaling.squares[scales.index(kind.scale)] if kind.scale else None,
                self._scaling.inverse_norms,
                Solver(goals, weights[:, :, None], ridge, hinge=not self._trait.numeric),
            )
            for kind in kinds
        }

    def blended(self, features: Features, habits: HabitFeatures | None) -> _TraitTable:
        """The solved members, weighted by their merit out of fold and added up."""
        members, blend, bias = self._best_blend()
        solvers = [member.solver for member in members]
        intercepts = np.stack([s.intercept - s.baseline for s in solvers], axis=-1) @ blend
        duals = {s: s.duals * share for s, share in zip(solvers, blend.tolist(), strict=True)}

        readers = [member for member in members if member.squares is not None]
        read = _side_by_side(readers, [duals[member.solver] for member in readers])
        weights = np.empty((len(features.keys), *intercepts.shape), dtype=np.float32)

        def add_up(shard: sparse.csr_array, rows: slice) -> None:
            weights[rows] = sum(_by_member(readers, _feature_weights(readers, read, shard, rows)))

        list(features.map(add_up))
        of_habits = [duals[m.solver] * m.kind.habits for m in members if m.kind.habits]
        habit_weights = None
        if habits and of_habits:
            habit_weights = habits.landmark_weights(np.sum(of_habits, axis=0))
        biases = bias + per_class(intercepts, self._trait)
        scaling = self._scaling
        return _TraitTable(weights, habit_weights, biases, scaling.squares[0], scaling.mean_squares)

    def _best_blend(self) -> tuple[list[Member], Array, Array]:
        """The members of the better line-up, their weights and the biases, in the trait's units."""

        def cost(kinds: LineUp) -> float:
            reads_habits = any(kind.habits for kind in kinds)
            return self._blend(kinds).loss + reads_habits * self._price_of_habits

        kinds = min(self._line_ups, key=cost)
        members, (weights, biases, _) = [self.members[kind] for kind in kinds], self._blend(kinds)
        if not self._trait.numeric:
            return members, weights, biases
        baseline = members[0].solver.baseline * np.float64(self._deviation)
        return members, weights * self._deviation, self._mean + baseline

    def _blend(self, kinds: LineUp) -> Blend:
        solvers = [self.members[kind].solver for kind in kinds]
        held_out = [(s.scores - s.baseline)[self._labelled, self._folds] for s in solvers]
        scores = np.stack([per_class(part, self._trait) for part in held_out], axis=-1)
        if self._trait.numeric:
            return blend_numbers(scores[:, 0], self._labels, self._label_weights)
        is_correction = np.array([kind.is_correction for kind in kinds])
        return blend_classes(scores, self._labels, self._label_weights, is_correction)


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
        assert member.squares is not None
        view *= member.squares[rows, :, None]
    return weights
