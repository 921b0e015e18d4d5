"""One truth or several coders' as the label table, which estimates for groups are made from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from pan_profiler._util.late_pandas import pd
from pan_profiler._util.messages import count, some
from pan_profiler.cells import MOST_NUMBERED_CLASSES, mostly_numbers, plain, to_number
from pan_profiler.corpus.labels.truth import CHANCE, Truth, TruthFile
from pan_profiler.data import ANSWERED, ID, LANG, NON_PERSON, PROBABILITY, Label, Trait
from pan_profiler.errors import InputError
from pan_profiler.traits import AGE, AGE_GROUP, TraitSpec, representative_age

_NO_PERSON = " no person"
"""Stands for a bot or an organisation among a coder's classes, none of which starts so."""
_SAME_CHANCE = 0.01
"""A spreadsheet may have rounded one coder's chances by this share."""
_MOST_IDS = 100


def label_table(
    truths: Sequence[Truth], specs: Sequence[TraitSpec], model_traits: Sequence[Trait] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """The label table, and sentences on how far the coders agree, if there are several.

    It has a column for each of `specs` that has a label. The classes are the labels' own, spelt as
    the model's where they differ only in case. Ages in years stay years, even for `age_group`.
    """
    coders = [
        pd.concat([_rows(lang, file, specs) for lang, file in truth.files.items()])
        for truth in truths
    ]
    names = []
    for spec in specs:
        labels = [label for coder in coders for label in coder[spec.name].dropna()]
        classes = [
            name for trait in model_traits if trait.name == spec.name for name in trait.classes
        ]
        values = _of_one_kind(spec, labels, classes)
        are_numbers = any(isinstance(value, float) for value in values.values())
        for coder in coders:
            coder[spec.name] = coder[spec.name].map(values).astype(float if are_numbers else object)
        names += [spec.name] if labels else []
    table, sentences = coders[0], list[str]()
    if len(coders) > 1:
        table, sentences = _merged(coders, [spec.name for spec in specs])
    unlabelled = [spec.name for spec in specs if spec.name not in names]
    return table.drop(columns=[*unlabelled, *map(ANSWERED.format, unlabelled)]), sentences


def _rows(lang: str, file: TruthFile, specs: Sequence[TraitSpec]) -> pd.DataFrame:
    """A row for every id of one file, those left blank too."""
    rows = pd.DataFrame({LANG: lang}, index=pd.Index(list(file.lines), name=ID, dtype=str))
    rows[NON_PERSON] = rows.index.isin(file.non_persons)
    for spec in specs:
        rows[spec.name] = pd.Series(_labels(file, spec), dtype=object)
        undecided = [ids for name, ids in file.undecided.items() if spec.is_met_by(name)]
        is_undecided = rows.index.isin(set().union(*undecided))
        rows[ANSWERED.format(spec.name)] = rows[spec.name].notna() | rows[NON_PERSON] | is_undecided
    if CHANCE in file.columns:
        rows[PROBABILITY] = pd.Series(_chances(file))
    return rows


def _labels(file: TruthFile, spec: TraitSpec) -> Mapping[str, Label]:
    met = [trait for trait in file.traits if spec.is_met_by(trait.name)]
    if not met:
        return {}
    trait = min(met, key=lambda trait: trait.name != spec.name)
    if trait.name == AGE_GROUP and file.years:
        return file.years
    if spec.name != AGE_GROUP:
        file = replace(file, traits=(trait,)).narrowed([spec])
        (trait,) = file.traits
    return file.values(trait.name)


def _of_one_kind(
    spec: TraitSpec, labels: Sequence[Label], classes: Collection[str]
) -> dict[Label, Label]:
    """What each label of a trait is, once all the coders' are either classes or numbers.

    Unless the kind is declared, whole numbers are classes if they are few, as in training.
    """
    words = [label for label in labels if isinstance(label, str)]
    is_a_scale = len(set(words)) > MOST_NUMBERED_CLASSES and mostly_numbers(words)
    if len(words) == len(labels) and not (is_a_scale and spec.kind is None):
        spelt = {name.lower(): name for name in classes}
        return {word: spelt.get(word.lower(), word) for word in words}
    numbers: dict[Label, Label] = {}
    for label in dict.fromkeys(labels):
        number = to_number(str(label))
        if number is None and spec.name in (AGE, AGE_GROUP):
            number = representative_age(str(label))
        if number is None:
            raise InputError(
                f"The labels for {spec.name} are numbers, but one is {label!r}. Correct or empty "
                f"it, or give --trait {spec.name}:class."
            )
        numbers[label] = float(number)
    return numbers


def _chances(file: TruthFile) -> dict[str, float]:
    """A spreadsheet may have saved them with a decimal comma, or as percentages."""
    chances = {}
    for id_, line in file.lines.items():
        cell = plain(file.columns[CHANCE].get(id_, ""))
        chance = (to_number(cell.removesuffix("%")) or 0) / (100 if cell.endswith("%") else 1)
        if not 0 < chance <= 1:
            raise InputError(
                f"{file.path}, line {line}: {CHANCE} is {cell!r}, and must be over 0 and at most "
                "1. It is the author's chance of being drawn, as `sample` wrote it."
            )
        chances[id_] = chance
    return chances


def _merged(coders: Sequence[pd.DataFrame], names: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """One row an author. A label beats a blank, and numbers are averaged.

    Where classes differ the cell is blank, and so is the row if only some call it no person's.
    """
    rows = pd.concat(coders)
    by_author = rows.groupby(level=ID, sort=False)
    table = by_author[[LANG]].first()
    has_label, is_marked = by_author[list(names)].count().any(axis=1), by_author[NON_PERSON].any()
    table[NON_PERSON] = is_marked & ~has_label
    sentences = []
    for name in names:
        if is_number := rows[name].dtype == float:
            labels, is_disputed = by_author[name].mean(), is_marked & has_label
        else:
            labels = by_author[name].first()
            is_disputed = (is_marked & has_label) | (by_author[name].nunique() > 1)
        table[name] = labels.where(labels.notna() & ~is_disputed, np.nan)
        table[ANSWERED.format(name)] = by_author[ANSWERED.format(name)].any()
        if rows[name].notna().any():
            sentences.append(_agreement(coders, name, is_number))
            sentences += _to_settle(name, table.index[is_disputed].tolist())
    if PROBABILITY in rows:
        lowest, highest = by_author[PROBABILITY].min(), by_author[PROBABILITY].max()
        if unstated := lowest.index[lowest.isna()].tolist():
            raise InputError(
                f"One --truth states each author's {CHANCE}, and another has authors who are not "
                f"in it: {some(unstated)}. Give the coders parts of the same sheet."
            )
        if differing := lowest.index[highest > (1 + _SAME_CHANCE) * lowest].tolist():
            raise InputError(
                f"The coders' sheets are of different draws, since some authors have two values "
                f"of {CHANCE}: {some(differing)}. Give the coders parts of the same sheet."
            )
        table[PROBABILITY] = by_author[PROBABILITY].first()
    return table, sentences


def _agreement(coders: Sequence[pd.DataFrame], name: str, is_number: bool) -> str:
    """Over every pair of coders. For two, this kappa is Cohen's."""
    given = [c[name] if is_number else c[name].mask(c[NON_PERSON], _NO_PERSON) for c in coders]
    answers = [labels.dropna().to_dict() for labels in given]
    authors = Counter(id_ for own in answers for id_ in own)
    if not (shared := sum(times > 1 for times in authors.values())):
        return f"No author was labelled for {name} by two coders, so their agreement is unknown."
    pairs = [
        [(first[id_], second[id_]) for id_ in first.keys() & second.keys()]
        for first, second in combinations(answers, 2)
    ]
    total = sum(map(len, pairs))
    whom = f"the {count(shared, 'author')} whom more than one labelled"
    if is_number:
        distance = sum(abs(a - b) for both in pairs for a, b in both) / total
        return (
            f"The coders' values of {name} differ by {distance:.3g} on average, for {whom}. "
            "Their mean is used."
        )
    observed = sum(a == b for both in pairs for a, b in both) / total
    expected = sum(map(_agreements_by_chance, filter(None, pairs))) / total
    kappa = f"{(observed - expected) / (1 - expected):.2f}" if expected < 1 else "undefined"
    return f"The coders' agreement on {name} is {observed:.0%} (kappa {kappa}), for {whom}."


def _agreements_by_chance(both: Sequence[tuple[Label, Label]]) -> float:
    first, second = (Counter(labels) for labels in zip(*both, strict=True))
    return sum(first[label] * second[label] for label in first) / len(both)


def _to_settle(name: str, ids: Sequence[str]) -> Iterator[str]:
    if ids:
        more = f" and {len(ids) - _MOST_IDS:,} more" if len(ids) > _MOST_IDS else ""
        yield (
            f"They disagree on {name} for {count(len(ids), 'author')}, counted as blank until you "
            f"settle it: {', '.join(sorted(ids)[:_MOST_IDS])}{more}."
        )
