"""Each group's class shares and means, with intervals that hold on anyone's text.

Counting predicted labels pulls every share towards the training set's, and a change of topic or
genre moves it further. With labels for a random sample, the estimate is the sample's, and scores
only narrow it. Without, it is the model's, and its interval widens with the distance from the
training text. `basis.py` chooses, for each group.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler._util.late_pandas import pd
from pan_profiler._util.messages import warn
from pan_profiler.data import FLAG, NON_PERSON
from pan_profiler.errors import InputError, UsageError
from pan_profiler.groups import caveats
from pan_profiler.groups.basis import (
    Basis,
    ExternalSet,
    Finding,
    FromASample,
    FromChosenLabels,
    FromTheModel,
)
from pan_profiler.groups.design import HOW_TO_DRAW, LabelledSample
from pan_profiler.groups.diagnostics import require_random, usable_scores
from pan_profiler.groups.estimates import Members
from pan_profiler.groups.population import Group, Grouping, groups_of, name_of, references, title_of
from pan_profiler.groups.tables import Labels, Predictions, labels_by_row
from pan_profiler.groups.unlabelled import ModelScores

DIFFERENCE = ["difference", "difference_low", "difference_high"]

_FIGURES = ["share", "low", "high"]
_NOT_RANDOM = (
    "Draw the authors with `pan-profiler sample`, and keep the rows that stay blank. If they had "
    "unequal chances, state those in a column `chance`. If they were chosen by their class, give "
    "--labels-chosen by-class."
)


@dataclass(frozen=True)
class LiveModel:
    """What a model of ours knows beyond its scores. It serves where no random sample does."""

    errors: Mapping[str, Sequence[ModelScores]] = field(default_factory=dict)
    """By trait, each language's arrays."""
    is_recalibrated: bool = False
    """The labels were chosen by class, and so can only recalibrate it."""
    external: ExternalSet | None = None


def estimate_shares(
    scores: pd.DataFrame,
    labels: pd.DataFrame | None,
    columns: pd.DataFrame,
    traits: Sequence[str],
    grouping: Grouping,
    bins: Sequence[float] = (),
    model: LiveModel | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """The table of estimates, with a row for each group and class, and what they assume.

    Beside the columns of `shares --json`, the table has each group's `key`, how many of its drawn
    authors were left `blank`, and the `reasons` for which authors are left out, with their counts.
    """
    if scores.empty:
        raise InputError("No author could be read, so nothing can be estimated.")
    groups, model = groups_of(scores, columns, grouping), model or LiveModel()
    bases: Sequence[Basis]
    if labels is None:
        bases = [_from_the_model(scores, model, name) for name in traits]
    elif model.is_recalibrated:
        bases = _by_class(scores, labels, traits, model)
    else:
        bases = _by_design(scores, labels, traits, groups, grouping, bins, model)
    if bins:
        _require_bands(bases, labels)

    rows: list[dict[str, Any]] = []
    assumptions: list[str] = []
    for basis in bases:
        findings = {}
        for group, finding, own in _rows(basis, groups, grouping):
            findings[title_of(group.key)] = finding
            rows += own
        assumptions += basis.describe(findings)
    _require_estimates(rows, scores)
    places = {group.key: place for place, group in enumerate(groups)}
    table = pd.DataFrame(sorted(rows, key=lambda row: places[row["key"]]))

    caveats.warn_of_weak_groups(table)
    assumptions += caveats.who_counts(groups, grouping)
    estimated = [basis.labels.trait for basis in bases]
    assumptions += caveats.advise_labels(table, estimated, grouping, len(scores))
    return table, list(dict.fromkeys(assumptions))


def _from_the_model(
    scores: pd.DataFrame, model: LiveModel, name: str, non_persons: Array | None = None
) -> FromTheModel:
    if name not in model.errors:
        raise InputError(
            f"No author who has enough text is labelled for {name}, and it cannot be estimated "
            f"without labels. {HOW_TO_DRAW}"
        )
    return FromTheModel(scores, model.errors[name], non_persons)


def _by_design(
    scores: pd.DataFrame,
    labels: pd.DataFrame,
    traits: Sequence[str],
    groups: Sequence[Group],
    grouping: Grouping,
    bins: Sequence[float],
    model: LiveModel,
) -> list[Basis]:
    """A trait that has labels rests on them, and any other on the model."""
    labels, members = labels_by_row(labels, scores), [group.members for group in groups]
    rows, non_persons = [one.rows for one in members], labels[NON_PERSON].to_numpy()
    sampled = {}
    for name in filter(labels.__contains__, traits):
        sample = LabelledSample.of(labels, scores, [name], grouping.min_texts, rows)
        column = labels[name].where(labels.index.isin(sample.rows))
        if column.notna().any():
            predictions = Predictions.of(scores, name)
            given = Labels.of(column, predictions, bins)
            sampled[name] = sample, given, usable_scores(sample, scores, given, predictions)
    if not sampled:
        raise InputError(f"--truth gives {' or '.join(traits)} for no author who has enough text.")
    require_random(list(sampled.values()), scores, _NOT_RANDOM, rows)

    bases: list[Basis] = []
    for name in traits:
        if name not in sampled:
            bases.append(_from_the_model(scores, model, name, non_persons))
            continue
        sample, given, predictions = sampled[name]
        if given.trait.numeric and given.is_given.sum() < 2:
            raise InputError(f"A mean of {name} needs two labels at least. {HOW_TO_DRAW}")
        fallback = None
        if predictions and name in model.errors:
            fallback = FromTheModel(scores, model.errors[name], non_persons)
        bases.append(FromASample(sample, given, predictions, members, fallback))
    return bases


def _by_class(
    scores: pd.DataFrame, labels: pd.DataFrame, traits: Sequence[str], model: LiveModel
) -> list[FromChosenLabels]:
    if lacking := [name for name in traits if name not in model.errors]:
        raise InputError(
            f"Labels that were chosen by class can only recalibrate a model's own trait, and "
            f"{lacking[0]} is none. {HOW_TO_DRAW}"
        )
    bases = [FromChosenLabels(scores, model.errors[n], labels, model.external) for n in traits]
    obstacles = [obstacle for basis in bases for obstacle in basis.obstacles]
    if not any(basis.used for basis in bases):
        raise InputError(" ".join(["--truth can recalibrate nothing.", *obstacles]))
    for obstacle in obstacles:
        warn(obstacle)
    return bases


def _require_bands(bases: Sequence[Basis], labels: pd.DataFrame | None) -> None:
    """A model's errors for a mean say nothing of how its predictions spread over bands."""
    if numbers := [basis.labels.trait.name for basis in bases if basis.labels.trait.numeric]:
        raise InputError(f"Bands of {numbers[0]} need labels for a random sample. {HOW_TO_DRAW}")
    names = [basis.labels.trait.name for basis in bases]
    if labels is None or labels.filter(names).select_dtypes(float).columns.empty:
        raise UsageError(f"--bins divides a number, and {' and '.join(names)} can only be classes.")


def _rows(
    basis: Basis, groups: Sequence[Group], grouping: Grouping
) -> Iterator[tuple[Group, Finding, list[dict[str, Any]]]]:
    """Each group's rows. Only the estimates that others are compared with are kept meanwhile."""
    trait, limits = basis.labels.trait, _limits(basis.labels)
    reference_of = references([group.key for group in groups], grouping)
    compared_with = set(reference_of.values())
    kept = {g.key: basis.find(g.members) for g in groups if g.key in compared_with}
    for group in progress.track(groups, f"Estimating {trait.name}", len(groups)):
        finding = kept.get(group.key) or basis.find(group.members)
        reference = kept.get(reference_of[group.key]) if reference_of else None
        figures = differences = np.full((3, trait.width), np.nan)
        if finding.estimate:
            figures = finding.estimate.figures().clip(*limits)
        if finding.estimate and reference and reference.estimate:
            first, second = (
                one.each(lambda estimate: estimate.clipped(*limits))
                for one in (finding.estimate, reference.estimate)
            )
            span = 0 if finding is reference else limits[1] - limits[0]
            differences = first.minus(second).figures().clip(-span, span) + 0.0
        counted, reasons = _counted(basis, finding.counted), finding.left_out + group.left_out
        rows = []
        for column in _possible_classes(basis, finding.counted):
            row = {
                "group": name_of(group.key),
                "trait": trait.name,
                "class": None if trait.numeric else trait.classes[column],
                **dict(zip(_FIGURES, figures[:, column], strict=True)),
                "counted": counted[column],
                "authors": finding.authors,
                "labelled": finding.labelled,
                "basis": finding.basis,
                "left_out": reasons.total(),
            }
            if grouping.versus is not None:
                row |= zip(DIFFERENCE, differences[:, column], strict=True)
            rows.append(row | {"blank": finding.blank, "key": group.key, "reasons": reasons})
        yield group, replace(finding, estimate=None), rows


def _limits(labels: Labels) -> tuple[float, float]:
    """What an estimate can be. A mean may lie beyond the range that has been seen."""
    if not (ends := labels.trait.range):
        return 0, 1
    return 0 if np.nanmin([ends[0], *labels.values[:, 0]]) >= 0 else -np.inf, np.inf


def _possible_classes(basis: Basis, members: Members) -> list[int]:
    """The classes that some authors can have. Another language's would be a false zero."""
    classes, predictions = basis.labels.trait.classes, basis.predictions
    is_possible = np.ones(basis.labels.trait.width, bool)
    if classes and predictions and predictions.classes:
        is_scored = np.isfinite(predictions.scores[members.rows]).sum(axis=0) > 0
        is_labelled = np.nansum(basis.labels.values[members.rows], axis=0) > 0
        for name, has_scores in zip(predictions.classes, is_scored, strict=True):
            if name in classes and is_scored.any():
                is_possible[classes.index(name)] = has_scores
        is_possible |= is_labelled
    return list(map(int, np.flatnonzero(is_possible)))


def _counted(basis: Basis, members: Members) -> Array:
    """The share of the predictions that name each class, or their mean."""
    predictions, trait = basis.predictions, basis.labels.trait
    if not predictions:
        return np.full(trait.width, np.nan)
    believed = members.where(predictions.is_believed)
    predicted = basis.labels.predicted[believed.rows]
    if trait.classes and not set(predictions.classes) <= set(trait.classes):
        # The predictor may have another name for a class, whose count would be a false zero.
        decided = predictions.decided.to_numpy(object)[believed.rows, None]
        is_shared = np.isin(trait.classes, predictions.classes)
        predicted = np.where(is_shared, decided == np.array(trait.classes, object), np.nan)
    if not (is_usable := ~np.isnan(predicted).all(axis=1)).any():
        return np.full(trait.width, np.nan)
    return np.asarray(np.average(predicted[is_usable], axis=0, weights=believed.weights[is_usable]))


def _require_estimates(rows: Sequence[Mapping[str, Any]], scores: pd.DataFrame) -> None:
    if not all(np.isnan(row["share"]) for row in rows):
        return
    if (scores[FLAG] != "").all():
        flags = sorted(Counter(scores[FLAG]).items())
        listed = ", ".join(f"{flag}: {authors:,}" for flag, authors in flags)
        raise InputError(
            f"Every author is flagged ({listed}), so nothing can be estimated. Check --min-texts, "
            "and that the model is for the texts' language."
        )
    raise InputError("No group has an author left, so nothing can be estimated. Check --min-texts.")
