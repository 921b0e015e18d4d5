"""Make the truths of the corpora that train one model agree, and check that they can be learnt."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from pan_profiler._util.messages import warn
from pan_profiler.cells import MOST_NUMBERED_CLASSES, mostly_numbers
from pan_profiler.corpus.labels.columns import trait_of
from pan_profiler.corpus.labels.truth import Truth, TruthFile
from pan_profiler.data import Trait
from pan_profiler.errors import InputError, UsageError
from pan_profiler.traits import AGE, AGE_GROUP, TraitSpec, age_span, parse_traits

_MOST_CLASSES = 1_000
"""Each class has a weight for every feature, so a model with more does not fit in memory."""
_IDENTIFYING_SHARE = 0.9
"""A column with this many distinct values per author names people, and describes none."""


def join_truths(truths: Sequence[Truth], traits: Collection[str] = ()) -> list[Truth]:
    """The truths, with each trait of one kind, one name and one range in all of them.

    `traits` are the `--trait` options. One that no truth has is a `UsageError`, and a column with
    a class for nearly every author is an `InputError`.
    """
    specs = parse_traits(traits)
    files = [file for truth in truths for file in truth.files.values()]
    names = {trait.name for file in files for trait in file.traits}
    for spec in specs:
        if not any(map(spec.is_met_by, names)):
            others = sorted(names.union(*(file.unread for file in files)) - {spec.name})
            raise UsageError(
                f"There is no trait {spec.name}, or no author has a label for it. The truth has "
                f"{', '.join(others) or 'no other'}."
            )
    files = _with_one_range(_with_one_age(files))
    for file in files:
        for trait in file.traits:
            _check_classes(file, trait, declared=TraitSpec(trait.name, "class") in specs)
    joined = iter(files)
    return [replace(truth, files={lang: next(joined) for lang in truth.files}) for truth in truths]


def _with_one_age(files: Sequence[TruthFile]) -> Sequence[TruthFile]:
    """Years win over groups. Of groups, one that holds another wins: `50-xx` over `50-64`."""
    ages_of = [[trait for trait in file.traits if trait.name in (AGE, AGE_GROUP)] for file in files]
    ages = {trait for traits in ages_of for trait in traits}
    grouped = {age for age in ages if not age.numeric and all(map(age_span, age.classes))}
    # A file with both an age and an age group was meant to teach both.
    if len(ages) < 2 or not grouped or any(len(traits) > 1 for traits in ages_of):
        return files
    in_years = any(age.numeric for age in ages)
    widest = None if in_years else _widest_groups({g for age in grouped for g in age.classes})
    if widest is None:
        forms = "years and in groups" if in_years else "groups that overlap"
        warn(
            f"The corpora give age in {forms}, so it is learnt in years, with a group's middle "
            "for its authors."
        )
    elif merged := [f"{old} as {new}" for old, new in widest.items() if old != new]:
        warn(f"The corpora's age groups differ. Taking {', '.join(merged)}.")
    elif len({age.name for age in grouped}) == 1:
        return files

    def agreeing(file: TruthFile, age: Trait) -> TruthFile:
        if widest is None:
            return file.as_number(age)
        groups = {id_: widest[str(group)] for id_, group in file.values(age.name).items()}
        return file.with_trait(AGE_GROUP, groups, age.name)

    return [
        agreeing(file, traits[0]) if grouped.intersection(traits) else file
        for file, traits in zip(files, ages_of, strict=True)
    ]


def _widest_groups(groups: Collection[str]) -> dict[str, str] | None:
    """For each group, the widest that holds it. None if two overlap only in part."""
    spans = {group: age_span(group) or (0, 0) for group in groups}
    widest, holder, end = {}, "", -math.inf
    for group in sorted(groups, key=lambda group: (spans[group][0], -spans[group][1], group)):
        first, last = spans[group]
        if first < end < last:
            return None
        if last > end:
            holder, end = group, last
        widest[group] = holder
    return widest


def _with_one_range(files: Sequence[TruthFile]) -> list[TruthFile]:
    """Scores that happen to be whole in one corpus are numbers, if they are in another."""
    numeric = {trait.name for file in files for trait in file.traits if trait.numeric}
    retyped, ends = [], dict[str, list[float]]()
    for file in files:
        for trait in file.traits:
            file = file.as_number(trait) if trait.name in numeric and trait.classes else file
        for trait in file.traits:
            ends.setdefault(trait.name, []).extend(trait.range or ())
        retyped.append(file)
    widened = {name: trait_of(name, values) for name, values in ends.items() if values}
    return [
        replace(file, traits=tuple(widened.get(trait.name, trait) for trait in file.traits))
        for file in retyped
    ]


def _check_classes(file: TruthFile, trait: Trait, declared: bool) -> None:
    classes, spellings = len(trait.classes), dict[str, str]()
    for name in trait.classes:  # only a JSON Lines edition's are read letter for letter
        if (other := spellings.setdefault(name.strip().lower(), name)) != name:
            raise InputError(
                f"{file.path}: {other!r} and {name!r} would be learnt as two classes of "
                f"{trait.name}. Spell them alike."
            )
    if classes <= MOST_NUMBERED_CLASSES:
        return
    authors = len(file.values(trait.name))
    facts = f"{file.path}: {trait.name} has {classes:,} classes among {authors:,} authors"
    are_numbers = mostly_numbers(trait.classes)
    if_a_number = f"If it is a number, give --trait {trait.name}:number."
    if classes > _MOST_CLASSES or classes >= _IDENTIFYING_SHARE * authors:
        remedy = if_a_number if are_numbers else "Name the other columns with --trait."
        raise InputError(f"{facts}, too many to learn. {remedy}")
    if are_numbers and not declared:
        raise InputError(
            f"{facts}, and they are numbers. Say which they stand for, with --trait "
            f"{trait.name}:number or --trait {trait.name}:class."
        )
    if 2 * classes > authors and not declared:
        warn(f"{facts}, so few can be learnt. --trait names the columns to train on.")
