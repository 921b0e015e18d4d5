"""Make the truths of the corpora that train one model agree, and check that they can be learnt."""

import logging
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from pan_profiler.corpus.labels import ages
from pan_profiler.corpus.labels.cells import is_number
from pan_profiler.corpus.labels.finding import Truth
from pan_profiler.corpus.labels.retyping import as_number, regrouped
from pan_profiler.corpus.labels.trait_specs import AGE, AGE_GROUP, TraitSpec, parse_traits
from pan_profiler.corpus.labels.truth_file import TruthFile
from pan_profiler.data import Trait
from pan_profiler.errors import InputError, UsageError

logger = logging.getLogger(__name__)

MOST_CLASSES = 1_000
"""Each class has a weight for every feature, so a model with more does not fit in memory."""

_MANY_CLASSES = 11
"""A rating from 0 to 10 may well be meant as classes. A longer scale seldom is."""
_IDENTIFYING_SHARE = 0.9
"""A column with this many distinct values per author names people, and describes none."""


def join_truths(truths: Sequence[Truth], traits: Collection[str] = ()) -> list[Truth]:
    """The truths, with each trait of one kind, one name and one range in all of them.

    `traits` are the `--trait` options. One that no truth has is a `UsageError`, and a column with
    a class for nearly every author is an `InputError`.
    """
    specs = parse_traits(traits)
    files = [file for truth in truths for file in truth.files.values()]
    _require(specs, files)
    files = _with_one_range(_with_one_kind(_with_one_age(files)))
    for file in files:
        for trait in file.traits:
            _check_classes(file, trait, declared=TraitSpec(trait.name, "class") in specs)
    joined = iter(files)
    return [replace(truth, files={lang: next(joined) for lang in truth.files}) for truth in truths]


def _require(specs: Sequence[TraitSpec], files: Sequence[TruthFile]) -> None:
    names = {trait.name for file in files for trait in file.traits}
    for spec in specs:
        if not any(map(spec.is_met_by, names)):
            others = sorted(names.union(*(file.unread for file in files)) - {spec.name})
            raise UsageError(
                f"There is no trait {spec.name}, or no author has a label for it. The truth has "
                f"{', '.join(others) or 'no other'}."
            )


def _changed(
    files: Sequence[TruthFile], change: Callable[[TruthFile, Trait], TruthFile | None]
) -> list[TruthFile]:
    """The files after `change` has seen each of their traits. It gives None to leave one alone."""
    changed = []
    for file in files:
        for trait in file.traits:
            file = change(file, trait) or file
        changed.append(file)
    return changed


def _with_one_age(files: Sequence[TruthFile]) -> list[TruthFile]:
    """Years win over groups. Of groups, one that holds another wins: `50-xx` over `50-64`."""
    ages_of = [[trait for trait in file.traits if trait.name in (AGE, AGE_GROUP)] for file in files]
    # A file with both an age and an age group was meant to teach both.
    age_traits = {traits[0] for traits in ages_of if len(traits) == 1}
    grouped = {t for t in age_traits if not t.numeric and all(map(ages.span_of, t.classes))}
    if len(age_traits) < 2 or not grouped or any(len(traits) > 1 for traits in ages_of):
        return list(files)
    widest = _widest_groups({group for trait in grouped for group in trait.classes})
    in_years = any(trait.numeric for trait in age_traits)
    if widest and not in_years:
        merged = [f"{old} as {new}" for old, new in widest.items() if old != new]
        if merged:
            logger.warning("The corpora's age groups differ. Taking %s.", ", ".join(merged))
        elif len({trait.name for trait in grouped}) == 1:
            return list(files)
        return _changed(files, lambda file, t: regrouped(file, t, widest) if t in grouped else None)
    logger.warning(
        "The corpora give age in %s, so it is learnt in years, with a group's middle for its "
        "authors.",
        "years and in groups" if in_years else "groups that overlap",
    )
    return _changed(files, lambda file, trait: as_number(file, trait) if trait in grouped else None)


def _widest_groups(groups: Collection[str]) -> dict[str, str] | None:
    """For each group, the widest that holds it. None if two overlap only in part."""
    spans = {group: ages.span_of(group) or (0, 0) for group in groups}
    widest, holder, end = {}, "", -math.inf
    for group in sorted(groups, key=lambda group: (spans[group][0], -spans[group][1], group)):
        first, last = spans[group]
        if first < end < last:
            return None
        if last > end:
            holder, end = group, last
        widest[group] = holder
    return widest


def _with_one_kind(files: Sequence[TruthFile]) -> list[TruthFile]:
    """Scores that happen to be whole in one corpus are numbers, if they are in another."""
    numeric = {trait.name for file in files for trait in file.traits if trait.numeric}
    return _changed(
        files, lambda file, t: as_number(file, t) if t.name in numeric and not t.numeric else None
    )


def _with_one_range(files: Sequence[TruthFile]) -> list[TruthFile]:
    ends: dict[str, list[float]] = {}
    for trait in (trait for file in files for trait in file.traits):
        ends.setdefault(trait.name, []).extend(trait.range or ())

    def widened(trait: Trait) -> Trait:
        values = ends[trait.name]
        return replace(trait, range=(min(values), max(values))) if trait.numeric else trait

    return [replace(file, traits=tuple(map(widened, file.traits))) for file in files]


def _check_classes(file: TruthFile, trait: Trait, declared: bool) -> None:
    classes = len(trait.classes)
    if classes <= _MANY_CLASSES:
        return
    authors = sum(trait.name in labels for labels in file.labels.values())
    facts = f"{file.path}: {trait.name} has {classes:,} classes among {authors:,} authors"
    are_numbers = 2 * sum(map(is_number, trait.classes)) > classes
    if_a_number = f"If it is a number, give --trait {trait.name}:number."
    if classes > MOST_CLASSES or classes >= _IDENTIFYING_SHARE * authors:
        remedy = if_a_number if are_numbers else "Name the other columns with --trait."
        raise InputError(f"{facts}, too many to learn. {remedy}")
    if are_numbers and not declared:
        logger.warning("%s. %s", facts, if_a_number)
    elif 2 * classes > authors and not declared:
        logger.warning("%s, so few can be learnt. --trait names the columns to train on.", facts)
