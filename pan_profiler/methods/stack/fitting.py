"""Train `stack`: write the features, solve the members, and blend them into one table.

Every member is fitted once without each fold of the authors, and last on all of them. These fits
are solved side by side, so the folds' models, which the blend needs, cost no extra pass.
The members share passes too, as many at a time as a fixed amount of memory holds.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Self

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array, Floats
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.data import Trait
from pan_profiler.methods.base import Context
from pan_profiler.methods.stack.features import Features, Scaling, scale, write_features
from pan_profiler.methods.stack.habit_kernel import HabitFeatures
from pan_profiler.methods.stack.members import (
    LARGE,
    SMALL,
    Blend,
    Ensemble,
    LineUp,
    MemberKind,
    blend_classes,
    blend_numbers,
)
from pan_profiler.methods.stack.solver import Objective, Solver
from pan_profiler.methods.stack.table import Counting, StackConfig, columns_of, compand, per_class
from pan_profiler.methods.training_set import NO_FOLD, TrainingSet
from pan_profiler.text.ngrams import Keys, to_gaps

_SIZES = (2, 3, 5)
"""Of character n-grams. The sizes between add time, and no accuracy."""
_PASSES = 12, 20
"""More gain nothing out of fold: 8 are nearly enough for 16,000 authors."""
_SOLVED_AT_ONCE = 1 << 22
"""Authors times fits times columns, in the members that share passes. Each takes about 40 bytes."""
_NARROWEST_GROUP = 20
"""Fits times columns that may always share passes, since fewer would take nearly as long."""


@dataclass(frozen=True, eq=False)
class Member:
    """One model for one trait, to be fitted once for each fit."""

    kind: MemberKind
    squares: Floats | None
    """(features, fits): the square of each n-gram's scale. None if it reads habits alone."""
    inverse_norms: Floats
    """(authors, fits)"""
    objective: Objective

    @property
    def width(self) -> int:
        """Its fits times its trait's columns: the problems that its solver takes side by side."""
        return math.prod(self.objective.shape[1:])


@dataclass(frozen=True)
class _Solution:
    """What the blend needs of a solved member. It is a fifth of what the solver held."""

    duals: Floats
    """(authors, fits, columns)"""
    baseline: Floats
    """(fits, columns): the mean target, which the next two are measured from."""
    intercept: Floats
    """(fits, columns)"""
    held_out_scores: Floats
    """(authors, columns): by the fit that left each author out, for those who are in a fold."""

    @classmethod
    def of(cls, solver: Solver, folds: Array) -> Self:
        baseline = solver.baseline
        held_out_scores = solver.scores[np.arange(len(folds)), folds] - baseline[folds]
        return cls(solver.duals, baseline, solver.intercept - baseline, held_out_scores)


@dataclass(frozen=True)
class _TraitTable:
    """One trait's blended members, in each fit."""

    weights: list[Floats]
    """For each fit, (features, columns)."""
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
    """(authors,): the fit that left each author out, or `NO_FOLD`."""
    keys: Keys
    counting: Counting
    habit_arrays: dict[str, Array]
    tables: list[_TraitTable]

    def arrays(self, fit: int, kept_features: int) -> dict[str, Array]:
        """One fit as a model's arrays, with only the features that move its scores most."""
        importance = np.zeros(len(self.keys))
        for table in self.tables:
            moved = np.square(table.weights[fit], dtype=float).sum(axis=1) * table.mean_squares
            importance += moved / (moved.sum() or 1)
        kept = np.sort(np.argsort(-importance, kind="stable")[:kept_features])
        columns, habits = [], {}
        for number, table in enumerate(self.tables):
            # The kept features stand in for the rest, so that an average author's norm stays.
            masses = table.norm_squares[:, fit] * table.mean_squares
            growth = masses.sum() / (masses[kept].sum() or 1)
            columns += [table.weights[fit][kept], table.norm_squares[kept, fit, None] * growth]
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
    ensemble = SMALL if len(data) < config.small_corpus else LARGE
    folds = data.held_out_folds(ensemble.folds, context.seed)
    counting = Counting(_SIZES, ensemble.saturation)
    habits = None
    if config.habits:
        habits = HabitFeatures(progress.track(data, "Measuring habits", len(data)), context.seed)
    with scratch_folder(data.scratch) as folder:
        features = write_features(data, counting, config, folder, context.threads)
        numbers = progress.track(range(len(data.traits)), "Scaling n-grams", len(data.traits))
        problems = [_Problem(features, data, number, folds, ensemble, config) for number in numbers]
        members = [member for problem in problems for member in problem.members.values()]
        passes, solutions = config.passes or _passes(len(data)), dict[Member, _Solution]()
        for group in _groups(members, len(data)):
            solutions |= {
                member: _Solution.of(solver, folds)
                for member, solver in solve(features, habits, group, passes).items()
            }
        tables = [problem.blended(features, habits, solutions) for problem in problems]
    return Fits(folds, features.keys, counting, vars(habits.kernel) if habits else {}, tables)


def _groups(members: Sequence[Member], authors: int) -> Iterator[list[Member]]:
    """The members that are solved together: of one kind, or of several if memory allows."""
    kinds = list(dict.fromkeys(member.kind for member in members))
    # Those that read the n-grams once or never go last, where they make no pass longer.
    kinds.sort(key=lambda kind: kind.is_correction or kind.scale is None)
    most_width = max(_SOLVED_AT_ONCE // authors, _NARROWEST_GROUP)
    group = list[Member]()
    for member in sorted(members, key=lambda member: kinds.index(member.kind)):
        if group and sum(each.width for each in [*group, member]) > most_width:
            yield group
            group = []
        group.append(member)
    yield group


def solve(
    features: Features, habits: HabitFeatures | None, members: Sequence[Member], passes: int
) -> dict[Member, Solver]:
    """Take one step with every member's solver in each pass over the features."""
    solvers = {member: Solver(member.objective) for member in members}
    with progress.task("Fitting", passes) as advance:
        for _ in range(passes):
            _step(features, habits, {member: solvers[member] for member in members}, advance)
            members = [member for member in members if not member.kind.is_correction]
    return solvers


def _step(
    features: Features,
    habits: HabitFeatures | None,
    solvers: Mapping[Member, Solver],
    advance: progress.Advance,
) -> None:
    gradients = {member: solver.gradient() for member, solver in solvers.items()}
    readers = {m: gradient for m, gradient in gradients.items() if m.squares is not None}
    products = _kernel_products(features, readers, advance) if readers else {}
    for member, gradient in gradients.items():
        product = products[member] if member in products else np.zeros_like(gradient)
        if habits and member.kind.habits:
            product += member.kind.habits * habits.product(gradient)
        solvers[member].step(product)


def _kernel_products(
    features: Features, duals: Mapping[Member, Floats], advance: progress.Advance
) -> dict[Member, Floats]:
    """Each member's kernel on n-grams times its duals. `advance` is told of each part of a pass."""
    members, matrix = list(duals), _side_by_side(duals)
    sums = np.zeros_like(matrix)

    def add_product(part: Features) -> None:
        weights = {rows.start: table for rows, table in _feature_weights(part, members, matrix)}
        part.add_by_author(sums, lambda tile, rows: tile @ weights[rows.start])

    for part in features.in_parts():
        add_product(part)
        advance(len(part.shards) / len(features.shards))
    products = dict(zip(members, _by_member(members, sums), strict=True))
    for member, product in products.items():
        product *= member.inverse_norms[:, :, None]
    return products


class _Problem:
    """One trait's labels and members."""

    def __init__(
        self,
        features: Features,
        data: TrainingSet,
        number: int,
        folds: Array,
        ensemble: Ensemble,
        config: StackConfig,
    ) -> None:
        self._trait: Trait = data.traits[number]
        labelled, labels = data.labelled(number)
        label_weights = data.weights[labelled, number]
        weights = np.zeros((len(data), folds.max() + 2), dtype=np.float32)
        in_fit = folds[labelled, None] != np.arange(weights.shape[1])
        weights[labelled] = in_fit * label_weights[:, None]

        targets = np.zeros((len(data), self._trait.width), dtype=np.float32)
        if self._trait.numeric:
            # In standard units, single precision serves a number of any size.
            self._mean = np.average(labels, weights=label_weights)
            self._deviation = labels.std() or 1.0
            labels = (labels - self._mean) / self._deviation
            targets[labelled, 0] = labels
        else:
            targets[labelled, labels] = 1
        is_held_out = folds[labelled] != NO_FOLD
        self._held_out, self._labels = labelled[is_held_out], labels[is_held_out]
        self._label_weights = label_weights[is_held_out]

        self._line_ups = ensemble.line_ups(self._trait)[: 1 + config.habits]
        self._price_of_habits, ridge = ensemble.price_of_habits, config.ridge * ensemble.ridge_share
        kinds = dict.fromkeys(kind for line_up in self._line_ups for kind in line_up)
        scales = list(dict.fromkeys(kind.scale for kind in kinds if kind.scale))
        self._scaling: Scaling = scale(features, weights, targets, scales)
        goals = targets[:, None, -columns_of(self._trait) :]
        objective = Objective(goals, weights[:, :, None], ridge, hinge=not self._trait.numeric)
        self.members = {
            kind: Member(
                kind,
                self._scaling.squares[scales.index(kind.scale)] if kind.scale else None,
                self._scaling.inverse_norms,
                objective,
            )
            for kind in kinds
        }

    def blended(
        self, features: Features, habits: HabitFeatures | None, solutions: dict[Member, _Solution]
    ) -> _TraitTable:
        """The solved members, weighted by their merit out of fold and added up.

        This trait's `solutions` are used up, so that their memory is free for the next table.
        """
        solved = {kind: solutions.pop(member) for kind, member in self.members.items()}
        kinds, blend, bias = self._best_blend(solved)
        intercepts = np.stack([solved[kind].intercept for kind in kinds], axis=-1) @ blend
        duals = {self.members[kind]: solved[kind].duals for kind in kinds}
        for own, share in zip(duals.values(), blend.tolist(), strict=True):
            own *= share

        habit_weights = None
        if habits and (of_habits := [m for m in duals if m.kind.habits]):
            summed = reduce(np.add, (duals[member] * member.kind.habits for member in of_habits))
            habit_weights = habits.landmark_weights(summed)

        readers = [member for member in duals if member.squares is not None]
        matrix = _side_by_side({member: duals[member] for member in readers})
        weights = [np.empty((len(features.keys), len(row)), np.float32) for row in intercepts]
        for rows, table in _feature_weights(features, readers, matrix):
            summed = reduce(np.add, _by_member(readers, table))
            for fit, own in enumerate(weights):
                own[rows] = summed[:, fit]
        biases = bias + per_class(intercepts, self._trait)
        scaling = self._scaling
        return _TraitTable(weights, habit_weights, biases, scaling.squares[0], scaling.mean_squares)

    def _best_blend(self, solved: Mapping[MemberKind, _Solution]) -> tuple[LineUp, Array, Array]:
        """The better line-up, its members' weights and the biases, in the trait's units."""
        blends = {kinds: self._blend(kinds, solved) for kinds in self._line_ups}

        def cost(kinds: LineUp) -> float:
            reads_habits = any(kind.habits for kind in kinds)
            return blends[kinds].loss + reads_habits * self._price_of_habits

        kinds = min(blends, key=cost)
        weights, biases, _ = blends[kinds]
        if not self._trait.numeric:
            return kinds, weights, biases
        baseline = solved[kinds[0]].baseline * np.float64(self._deviation)
        return kinds, weights * self._deviation, self._mean + baseline

    def _blend(self, kinds: LineUp, solved: Mapping[MemberKind, _Solution]) -> Blend:
        held_out = (solved[kind].held_out_scores[self._held_out] for kind in kinds)
        scores = np.stack([per_class(part, self._trait) for part in held_out], axis=-1)
        if self._trait.numeric:
            return blend_numbers(scores[:, 0], self._labels, self._label_weights)
        is_correction = np.array([kind.is_correction for kind in kinds])
        return blend_classes(scores, self._labels, self._label_weights, is_correction)


def _passes(authors: int) -> int:
    """The kernel's largest eigenvalues grow with the corpus, and each takes steps to resolve."""
    return int(np.clip(round(1.5 * authors**0.25), *_PASSES))


def _side_by_side(duals: Mapping[Member, Floats]) -> Floats:
    """Each member's duals over its norms, as the columns of one matrix."""
    members = list(duals)
    columns = sum(member.width for member in members)
    matrix = np.empty((len(members[0].inverse_norms), columns), dtype=np.float32)
    for member, view in zip(members, _by_member(members, matrix), strict=True):
        np.multiply(duals[member], member.inverse_norms[:, :, None], out=view)
    return matrix


def _by_member(members: Sequence[Member], matrix: Floats) -> list[Floats]:
    """Views of each member's columns, as (rows, fits, columns)."""
    parts = np.hsplit(matrix, list(accumulate(member.width for member in members[:-1])))
    return [
        part.reshape(-1, *member.objective.shape[1:])
        for part, member in zip(parts, members, strict=True)
    ]


def _feature_weights(
    features: Features, members: Sequence[Member], duals: Floats
) -> Iterator[tuple[slice, Floats]]:
    """Each shard's features, with the weights that these members' duals give them."""
    for rows, sums in features.sums_by_feature(lambda tile, authors: tile.T @ duals[authors]):
        weights = np.ascontiguousarray(sums)
        for member, view in zip(members, _by_member(members, weights), strict=True):
            assert member.squares is not None
            view *= member.squares[rows, :, None]
        yield rows, weights
