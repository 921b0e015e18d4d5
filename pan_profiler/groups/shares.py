"""Each group's class shares and means, with intervals that hold on anyone's text.

Counting predicted labels pulls every share towards the training set's, and a change of topic or
genre moves it further. With labels for a random sample, the estimate is the sample's, and the model
only narrows it. Without, it is the model's, and its interval widens with the distance from the
training text. `basis.py` chooses, for each group.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pan_profiler._util import progress
from pan_profiler._util.messages import count, some, warn
from pan_profiler.data import FLAG, NON_PERSON, Trait
from pan_profiler.errors import InputError
from pan_profiler.groups import caveats, design
from pan_profiler.groups.basis import (
    ExternalSet,
    Finding,
    FromASample,
    FromChosenLabels,
    FromTheModel,
)
from pan_profiler.groups.estimates import Estimate, Members, difference
from pan_profiler.groups.population import Group, Grouping, groups_of, name_of, references, title_of
from pan_profiler.groups.tables import Predictions, labels_by_row
from pan_profiler.groups.unlabelled import ModelScores

DIFFERENCE = ["difference", "difference_low", "difference_high"]
_FIGURES = ["share", "low", "high"]
_NOT_RANDOM = (
    "Draw the authors with `pan-profiler sample`, and keep the rows that stay blank. If they had "
    "unequal chances, state those in a column `chance`. If they were chosen by their class, give "
    "--labels-chosen by-class."
)


def estimate_shares(
    scores: pd.DataFrame,
    labels: pd.DataFrame | None,
    columns: pd.DataFrame,
    traits: Sequence[Trait],
    grouping: Grouping,
    model: Mapping[str, Sequence[ModelScores]],
    by_class: bool = False,
    external: ExternalSet | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """The table of estimates, with a row for each group and class, and what they assume.

    Beside the columns of `shares --json`, the table has each group's `key`, how many of its drawn
    authors were left `blank`, and the `reasons` for which authors are left out, with their counts.
    """
    if scores.empty:
        raise InputError("No author could be read, so nothing can be estimated.")
    groups = groups_of(scores, columns, grouping)
    predictions = [Predictions.of(scores, trait) for trait in traits if trait.name in scores]
    if labels is None:
        bases = [FromTheModel(scores, one, model[one.trait.name]) for one in predictions]
    elif external or by_class:
        bases = list(_by_class(scores, predictions, model, labels, external))
    else:
        bases = list(_by_design(scores, predictions, model, labels, groups))
    rows = [row for basis in bases for row in _rows(basis, groups, grouping)]
    _require_authors(rows, scores)
    places = {group.key: place for place, group in enumerate(groups)}
    table = pd.DataFrame(sorted(rows, key=lambda row: places[row["key"]]))

    caveats.warn_of_weak_groups(table)
    assumptions = [sentence for basis in bases for sentence in _assumptions(basis, table)]
    assumptions += _who_counts(table, groups, grouping)
    assumptions += caveats.advise_labels(table, traits, grouping, len(scores))
    return table, assumptions


def _by_design(
    scores: pd.DataFrame,
    predictions: Sequence[Predictions],
    model: Mapping[str, Sequence[ModelScores]],
    labels: pd.DataFrame,
    groups: Sequence[Group],
) -> Iterator[FromTheModel]:
    labels = labels_by_row(labels, scores)
    samples = [(design.Sample.of(labels, scores, one), one) for one in predictions]
    samples = [(sample, design.unless_learnt(one, sample)) for sample, one in samples]
    if not (labelled := [pair for pair in samples if len(pair[0].rows)]):
        names = " or ".join(one.trait.name for one in predictions)
        raise InputError(f"--truth gives {names} for no author who has enough text.")
    design.require_random(labelled, scores, _NOT_RANDOM, [g.members.rows for g in groups])
    non_persons, members = labels[NON_PERSON].to_numpy(), [g.members for g in groups]
    for sample, of_trait in samples:
        languages = model[of_trait.trait.name]
        if len(sample.rows):
            yield FromASample(scores, of_trait, languages, non_persons, sample, members)
        else:
            yield FromTheModel(scores, of_trait, languages, non_persons)


def _by_class(
    scores: pd.DataFrame,
    predictions: Sequence[Predictions],
    model: Mapping[str, Sequence[ModelScores]],
    labels: pd.DataFrame,
    external: ExternalSet | None,
) -> Sequence[FromTheModel]:
    bases = [
        FromChosenLabels(scores, one, model[one.trait.name], labels, external)
        for one in predictions
    ]
    obstacles = [obstacle for basis in bases for obstacle in basis.obstacles]
    if not any(basis.used for basis in bases):
        raise InputError(" ".join(["--truth can recalibrate nothing.", *obstacles]))
    for obstacle in obstacles:
        warn(obstacle)
    return bases


def _rows(
    basis: FromTheModel, groups: Sequence[Group], grouping: Grouping
) -> Iterator[dict[str, Any]]:
    """One trait's rows. Only the estimates that others are compared with are kept meanwhile."""
    predictions, trait = basis.predictions, basis.predictions.trait
    reference_of = references([group.key for group in groups], grouping)
    compared_with = set(reference_of.values())
    kept = {g.key: basis.find(g.members) for g in groups if g.key in compared_with}
    for group in progress.track(groups, f"Estimating {trait.name}", len(groups)):
        finding = kept.get(group.key) or basis.find(group.members)
        reference = kept.get(reference_of[group.key]) if reference_of else None
        figures = _figures(finding.estimate, basis.bounds, trait.width)
        differences = _differences(finding, reference, basis.bounds, trait.width)
        counted = _counted(finding.counted, predictions)
        reasons = finding.left_out + group.left_out
        for column in basis.columns_in(finding.counted):
            row = {
                "group": name_of(group.key),
                "trait": trait.name,
                "class": None if trait.numeric else trait.classes[column],
                **dict(zip(_FIGURES, figures[column], strict=True)),
                "counted": counted[column],
                "authors": len(finding.counted),
                "labelled": finding.labelled,
                "basis": finding.basis,
                "left_out": reasons.total(),
            }
            if grouping.versus is not None:
                row |= zip(DIFFERENCE, differences[column], strict=True)
            yield row | {"key": group.key, "blank": finding.blank, "reasons": reasons}


def _figures(
    estimate: Estimate | None, bounds: tuple[float, float], width: int
) -> Sequence[Sequence[float]]:
    """For each class, the value and the two ends of its interval."""
    if estimate is None:
        return [[np.nan] * 3] * width
    return list(np.clip([estimate.value, estimate.low, estimate.high], *bounds).T.tolist())


def _differences(
    finding: Finding, reference: Finding | None, bounds: tuple[float, float], width: int
) -> Sequence[Sequence[float]]:
    if not (finding.estimate and reference and reference.estimate):
        return _figures(None, bounds, width)
    if finding is reference:
        return [[0.0] * 3] * width
    estimate = difference(finding.estimate.clipped(*bounds), reference.estimate.clipped(*bounds))
    return _figures(estimate, (bounds[0] - bounds[1], bounds[1] - bounds[0]), width)


def _counted(members: Members, predictions: Predictions) -> Sequence[float]:
    if not (believed := members.where(predictions.believed)):
        return [np.nan] * predictions.trait.width
    means = np.average(predictions.decided[believed.rows], axis=0, weights=believed.weights)
    return list(map(float, means))


def _require_authors(rows: Sequence[Mapping[str, Any]], scores: pd.DataFrame) -> None:
    if not all(np.isnan(row["share"]) for row in rows):
        return
    if (scores[FLAG] != "").all():
        flags = sorted(Counter(scores[FLAG]).items())
        listed = ", ".join(f"{flag}: {authors:,}" for flag, authors in flags)
        raise InputError(
            f"Every author is flagged ({listed}), so nothing can be estimated. Check --min-texts, "
            "and that the model is for the texts' language."
        )
    raise InputError("No group has an author left, so nothing can be estimated.")


def _assumptions(basis: FromTheModel, table: pd.DataFrame) -> Iterator[str]:
    """What one trait's estimates rest on."""
    name = basis.predictions.trait.name
    rows = table[(table["trait"] == name) & table["share"].notna() & (table["basis"] == "model")]
    on_the_model = list(map(title_of, set(rows["key"])))
    yield from basis.describe()
    if isinstance(basis, FromASample) and on_the_model:
        yield (
            f"Groups with no label for {name} rest on the model alone, and their intervals widen "
            f"with the distance from its training text: {some(on_the_model)}."
        )


def _who_counts(table: pd.DataFrame, groups: Sequence[Group], grouping: Grouping) -> Iterator[str]:
    if grouping.weight_column:
        yield f"Each author weighs as their {grouping.weight}."
    elif grouping.weight:
        yield "Each author weighs as their number of posts in the group, so a share is of posts."
    rows = np.concatenate([group.members.rows for group in groups])
    if several := int((np.bincount(rows) > 1).sum()):
        yield (
            f"{count(several, 'author')} posted in several groups, and "
            f"{'counts' if several == 1 else 'count'} in each."
        )
    if table["left_out"].any():
        yield "The figures are for the authors who are not left out."
