"""A truth file's traits under other kinds and names than the file gave them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pan_profiler.corpus.labels import ages
from pan_profiler.corpus.labels.cells import to_number
from pan_profiler.corpus.labels.trait_specs import AGE, AGE_GROUP, TraitSpec
from pan_profiler.corpus.labels.truth_file import TruthFile, observed
from pan_profiler.data import Label, Trait
from pan_profiler.errors import InputError


def narrowed(file: TruthFile, specs: Sequence[TraitSpec]) -> TruthFile:
    """Only the traits that `specs` ask for, each of its declared kind."""
    asked = [t for t in file.traits if any(spec.is_met_by(t.name) for spec in specs)]
    others = (trait.name for trait in file.traits if trait not in asked)
    file = replace(file, traits=tuple(asked), unread=(*others, *file.unread))
    kinds = {spec.name: spec.kind for spec in specs}
    for trait in asked:
        sibling = (spec.kind for spec in specs if spec.is_met_by(trait.name))
        kind = kinds[trait.name] if trait.name in kinds else next(sibling)
        if kind == "number" and not trait.numeric:
            file = as_number(file, trait)
        elif kind == "class" and trait.numeric:
            names = {id_: f"{label:g}" for id_, label in _labels_of(file, trait).items()}
            file = _replaced(file, trait, Trait(trait.name), names)
    return file


def as_number(file: TruthFile, trait: Trait) -> TruthFile:
    """A trait's classes as the numbers that they name. Age groups become `age`, in years."""
    is_age = trait.name in (AGE, AGE_GROUP)
    values = {}
    for name in trait.classes:
        value = ages.representative_age(name) if is_age and ages.span_of(name) else to_number(name)
        if value is None:
            raise InputError(
                f"{file.path}: {trait.name} cannot be a number, since it has the label {name!r}."
            )
        values[name] = value
    numbers = {id_: values[str(label)] for id_, label in _labels_of(file, trait).items()}
    if trait.name == AGE_GROUP:
        numbers |= file.years
    ends = min(numbers.values()), max(numbers.values())
    return _replaced(file, trait, Trait(AGE if is_age else trait.name, range=ends), numbers)


def regrouped(file: TruthFile, trait: Trait, groups: Mapping[str, str]) -> TruthFile:
    """A trait of age groups as `age_group`, with each group under its new name."""
    names = {id_: groups[str(label)] for id_, label in _labels_of(file, trait).items()}
    return _replaced(file, trait, Trait(AGE_GROUP), names)


def _labels_of(file: TruthFile, trait: Trait) -> dict[str, Label]:
    return {id_: labels[trait.name] for id_, labels in file.labels.items() if trait.name in labels}


def _replaced(file: TruthFile, old: Trait, new: Trait, values: Mapping[str, Label]) -> TruthFile:
    labels = {
        id_: {name: label for name, label in author.items() if name != old.name}
        | ({new.name: values[id_]} if id_ in values else {})
        for id_, author in file.labels.items()
    }
    traits = [new if t == old else t for t in file.traits if t == old or t.name != new.name]
    return replace(file, traits=tuple(observed(traits, labels.values())), labels=labels)
