"""`shares`: each group's class shares and means, with intervals that hold on anyone's text.

Counting predicted labels pulls every share towards the training set's, and a change of topic or
genre moves it further. With labels for a random sample, the estimate is the sample's, and the model
only narrows it. Without, it is the model's, and its interval widens with the distance from the
training text. `basis.py` chooses, for each group.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.messages import count, some, warn
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.labels import LabelledSample
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError, UsageError
from pan_profiler.groups import design, findings
from pan_profiler.groups.basis import Finding, FromASample, FromChosenLabels, FromTheModel
from pan_profiler.groups.estimates import Estimate, Members, difference
from pan_profiler.groups.findings import NO_WEIGHT, Figure, GroupShares, Share
from pan_profiler.groups.membership import Group, Grouping, Postings, references, title_of
from pan_profiler.groups.population import Language, Population, Predictions, score_population
from pan_profiler.groups.traits import chosen_traits
from pan_profiler.predict.plan import ChosenModel, Hardware, Plan, open_plan

LabelsChosen = Literal["random", "by-class"]

_NOT_RANDOM = (
    "Draw the authors with `pan-profiler sample`, and keep the rows that stay blank. If they had "
    "unequal chances, state those in a column `chance`. If they were chosen by their class, give "
    "--labels-chosen by-class."
)


@dataclass(frozen=True)
class Request:
    """What `shares` is asked, in the terms of its options."""

    grouping: Grouping
    traits: Sequence[str] = ()
    truth: Path | None = None
    labels_chosen: LabelsChosen = "random"
    min_texts: int = 1

    def __post_init__(self) -> None:
        if self.labels_chosen not in get_args(LabelsChosen):
            raise UsageError(f"--labels-chosen is random or by-class, not {self.labels_chosen!r}.")
        if self.labels_chosen == "by-class" and not self.truth:
            raise UsageError(
                "--labels-chosen says how the authors of --truth were chosen. Give it."
            )


def estimate_groups(
    path: Path, options: ReadOptions, model: ChosenModel, request: Request, hardware: Hardware
) -> GroupShares:
    """Predict the authors of `path`, and estimate each group's shares."""
    grouping, truth = request.grouping, request.truth
    labels, outsiders = None, None
    with scratch_folder() as scratch:
        apart = truth if truth and truth.resolve() != path.resolve() else None
        source = Source(path, options, scratch, apart, grouping.columns, per_post=True)
        plan = open_plan(source, model.folder, model.method, request.min_texts, hardware.jobs)
        names = chosen_traits(plan, request.traits)
        postings = Postings.read(plan.corpus, grouping)
        if truth:
            labels = design.read_labels(truth, plan, options, names)
            if not design.are_in_the_input(labels, truth, plan):
                outside = _plan_of_outsiders(labels, Source(truth, options, scratch), plan, model)
                outsiders = score_population(outside, hardware)
        population = score_population(plan, hardware)
    if not population.ids:
        raise InputError("No author could be read, so nothing can be estimated.")

    groups, report = postings.groups(population), population.report
    failures = [*report.failures, *(outsiders.report.failures if outsiders else ())]
    result = GroupShares(grouping, report.methods, failures, postings.undated)
    predictions = [population.predictions(name) for name in names if population.has(name)]
    if labels is None:
        bases = [FromTheModel(population, of_trait) for of_trait in predictions]
    elif outsiders or request.labels_chosen == "by-class":
        teachers = {one.lang: one for one in outsiders.languages} if outsiders else {}
        bases = list(_by_class(population, predictions, labels, teachers))
    else:
        bases = list(_by_design(population, predictions, labels, groups))
    for basis in bases:
        result.shares += _shares(basis, groups, grouping)
    _require_authors(result, population)
    places = {group.key: place for place, group in enumerate(groups)}
    result.shares.sort(key=lambda share: places[share.key])

    findings.warn_of_weak_groups(result)
    for basis in bases:
        result.assumptions += _assumptions(basis, result)
    result.assumptions += _who_counts(result, groups)
    findings.advise_labels(result, [one.trait for one in predictions], len(population.ids))
    return result


def _plan_of_outsiders(
    labels: LabelledSample, source: Source, plan: Plan, model: ChosenModel
) -> Plan:
    """The labelled authors as a corpus of their own, since the input has none of them."""
    nowhere = InputError(
        f"No author of {source.path} is in {plan.corpus.path}. Check the ids, or give --truth a "
        "corpus that has the labelled authors' texts too."
    )
    if not labels.may_hold_texts:
        raise nowhere
    try:
        return open_plan(source, model.folder, model.method, plan.min_texts)
    except InputError as error:
        raise nowhere from error


def _by_design(
    population: Population,
    predictions: Sequence[Predictions],
    labels: LabelledSample,
    groups: Sequence[Group],
) -> Iterator[FromTheModel]:
    samples = [(design.Sample.of(labels, population, one), one) for one in predictions]
    samples = [(sample, design.unless_learnt(one, sample)) for sample, one in samples]
    if not (labelled := [pair for pair in samples if len(pair[0].rows)]):
        names = " or ".join(one.trait.name for one in predictions)
        raise InputError(f"--truth gives {names} for no author who has enough text.")
    design.require_random(labelled, population, _NOT_RANDOM, [g.members.rows for g in groups])
    non_persons, members = labels.is_non_person(population.ids), [g.members for g in groups]
    for sample, of_trait in samples:
        yield (
            FromASample(population, of_trait, non_persons, sample, members)
            if len(sample.rows)
            else FromTheModel(population, of_trait, non_persons)
        )


def _by_class(
    population: Population,
    predictions: Sequence[Predictions],
    labels: LabelledSample,
    outsiders: Mapping[str, Language],
) -> Sequence[FromTheModel]:
    non_persons = labels.is_non_person(population.ids)
    bases = [
        FromChosenLabels(population, one, non_persons, labels.values, outsiders)
        for one in predictions
    ]
    obstacles = [obstacle for basis in bases for obstacle in basis.obstacles]
    if not any(basis.used for basis in bases):
        raise InputError(" ".join(["--truth can recalibrate nothing.", *obstacles]))
    for obstacle in obstacles:
        warn(obstacle)
    return bases


def _shares(basis: FromTheModel, groups: Sequence[Group], grouping: Grouping) -> Iterator[Share]:
    """One trait's rows. Only the estimates that others are compared with are kept meanwhile."""
    predictions, trait = basis.predictions, basis.predictions.trait
    reference_of = references([group.key for group in groups], grouping)
    compared_with = set(reference_of.values())
    kept = {g.key: basis.find(g.members) for g in groups if g.key in compared_with}
    for group in progress.track(groups, f"Estimating {trait.name}", len(groups)):
        finding = kept.get(group.key) or basis.find(group.members)
        reference = kept.get(reference_of[group.key]) if reference_of else None
        estimates = _figures(finding.estimate, basis.bounds, trait.width)
        differences = _differences(finding, reference, basis.bounds, trait.width)
        counted = _counted(finding.counted, predictions)
        weightless = Counter({NO_WEIGHT: group.weightless})
        for column in basis.columns_in(finding.counted):
            yield Share(
                group.key,
                trait.name,
                None if trait.numeric else trait.classes[column],
                estimates[column],
                differences[column],
                counted[column],
                authors=len(finding.counted),
                labelled=finding.labelled,
                blank=finding.blank,
                basis=finding.basis,
                left_out=finding.left_out + weightless,
            )


def _figures(
    estimate: Estimate | None, bounds: tuple[float, float], width: int
) -> Sequence[Figure | None]:
    if estimate is None:
        return [None] * width
    columns = np.clip([estimate.value, estimate.low, estimate.high], *bounds).T
    return [Figure(*column) for column in columns.tolist()]


def _differences(
    finding: Finding, reference: Finding | None, bounds: tuple[float, float], width: int
) -> Sequence[Figure | None]:
    if not (finding.estimate and reference and reference.estimate):
        return [None] * width
    if finding is reference:
        return [Figure(0.0, 0.0, 0.0)] * width
    estimate = difference(finding.estimate.clipped(*bounds), reference.estimate.clipped(*bounds))
    return _figures(estimate, (bounds[0] - bounds[1], bounds[1] - bounds[0]), width)


def _counted(members: Members, predictions: Predictions) -> Sequence[float | None]:
    if not (believed := members.where(predictions.believed)):
        return [None] * predictions.trait.width
    means = np.average(predictions.decided[believed.rows], axis=0, weights=believed.weights)
    return list(map(float, means))


def _require_authors(result: GroupShares, population: Population) -> None:
    if any(share.estimate for share in result.shares):
        return
    if population.flags.astype(bool).all():
        raise InputError(
            f"Every author is flagged ({_listed(Counter(population.flags.tolist()))}), so nothing "
            "can be estimated. Check --min-texts, and that the model is for the texts' language."
        )
    raise InputError("No group has an author left, so nothing can be estimated.")


def _assumptions(basis: FromTheModel, result: GroupShares) -> Iterator[str]:
    """What one trait's estimates rest on."""
    name = basis.predictions.trait.name
    shares = {s.key: s for s in result.shares if s.trait == name and s.estimate}
    on_the_model = [title_of(key) for key, share in shares.items() if share.basis == "model"]
    yield from basis.describe()
    if isinstance(basis, FromASample) and on_the_model:
        yield (
            f"Groups with no label for {name} rest on the model alone, and their intervals widen "
            f"with the distance from its training text: {some(on_the_model)}."
        )


def _who_counts(result: GroupShares, groups: Sequence[Group]) -> Iterator[str]:
    grouping = result.grouping
    if grouping.weight:
        yield (
            f"Each author weighs as their {grouping.weight}."
            if grouping.weight_column
            else "Each author weighs as their number of posts in the group, so a share is of posts."
        )
    rows = np.concatenate([group.members.rows for group in groups])
    if several := int((np.bincount(rows) > 1).sum()):
        yield (
            f"{count(several, 'author')} posted in several groups, and "
            f"{'counts' if several == 1 else 'count'} in each."
        )
    if any(share.left_out for share in result.shares):
        yield "The figures are for the authors who are not left out."


def _listed(flags: Mapping[str, int]) -> str:
    return ", ".join(f"{flag}: {authors:,}" for flag, authors in sorted(flags.items()))
