"""A truth as a labelled sample of an input's authors, for the estimates that rest on one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import some, warn
from pan_profiler.cells import to_number
from pan_profiler.corpus.base import Corpus
from pan_profiler.corpus.labels.cells import plain
from pan_profiler.corpus.labels.finding import Search
from pan_profiler.corpus.labels.truth import CHANCE, Request, Truth, TruthFile
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.format import holds_texts
from pan_profiler.data import UNDETERMINED, Label, Trait
from pan_profiler.errors import InputError
from pan_profiler.traits import AGE_GROUP, age_group_of, parse_traits, specs_of


@dataclass(frozen=True)
class LabelledSample:
    """The authors who were given to a labeller, and what came back.

    Each method answers for the `ids` that it is given, which need not be in the sample.
    """

    truth: Truth
    chances: Mapping[str, float] | None
    """Each author's chance of being drawn, if the truth states it."""
    non_persons: frozenset[str]
    """The bots and organisations, who are no part of the population."""
    may_hold_texts: bool
    """The truth may be a corpus of its own, with authors who are not in the input."""

    @property
    def ids(self) -> list[str]:
        """Every id of the truth, those of blank rows too."""
        return self.truth.ids

    def values(self, trait: Trait, ids: Iterable[str], lang: str = UNDETERMINED) -> Array:
        """Each author's place in the trait's classes, or their number. NaN stands for no label."""
        labels = self._labels(trait, lang)
        if trait.numeric:
            return np.array([labels.get(id_) for id_ in ids], dtype=float)
        places = {name.lower(): place for place, name in enumerate(trait.classes)}
        names = [str(labels[id_]).lower() if id_ in labels else "" for id_ in ids]
        if strange := set(names) - {"", *places}:
            warn(
                f"The model's {trait.name} is one of {', '.join(trait.classes)}. Authors with "
                f"other labels are taken as unlabelled. Such labels: {some(strange)}."
            )
        return np.array([places.get(name) for name in names], dtype=float)

    def left_blank(self, trait: Trait, ids: Sequence[str], lang: str = UNDETERMINED) -> Array:
        """Whether each author is a person in the sample who has no value of the trait."""
        people = set(self.ids) - self.non_persons
        is_listed = np.array([id_ in people for id_ in ids], dtype=bool)
        return np.asarray(is_listed & np.isnan(self.values(trait, ids, lang)))

    def is_non_person(self, ids: Iterable[str]) -> Array:
        """Whether each account was labelled as a bot or an organisation."""
        return np.array([id_ in self.non_persons for id_ in ids], dtype=bool)

    def chance_of(self, ids: Iterable[str]) -> Array:
        """Each author's chance of being drawn, or NaN where none is stated."""
        return np.array([(self.chances or {}).get(id_) for id_ in ids], dtype=float)

    def _labels(self, trait: Trait, lang: str) -> dict[str, Label]:
        own = self.truth.files.get(lang)
        labels: dict[str, Label] = {}
        for file in [own] if own else self.truth.files.values():
            labels |= file.values(trait.name)
            if trait.name == AGE_GROUP:  # the model's groups need not be those that years fall in
                groups = (
                    (id_, age_group_of(age, trait.classes)) for id_, age in file.years.items()
                )
                labels |= {id_: group for id_, group in groups if group}
        return labels


def read_sample(
    path: Path, corpus: Corpus, options: ReadOptions, traits: Sequence[Trait]
) -> LabelledSample:
    """The truth at `path`, as labels for a model's `traits` of authors who may be in `corpus`."""
    classes = {name for trait in traits for name in trait.classes}
    request = Request(specs_of(traits), [CHANCE], classes)
    whole = Search.for_corpus(corpus, options, request).at(path, corpus)
    specs = parse_traits(request.traits)
    truth = Truth({lang: file.narrowed(specs) for lang, file in whole.files.items()}, whole.edition)
    files = truth.files.values()
    if not any(file.traits for file in files):
        names = " or ".join(spec.name for spec in specs)
        raise InputError(f"{path} has labels for none of the traits that are asked for: {names}.")
    stated = [_chances(file) for file in files if CHANCE in file.columns]
    has_more = not path.is_file() or any(file.unread for file in whole.files.values())
    sample = LabelledSample(
        truth,
        {id_: chance for chances in stated for id_, chance in chances.items()} if stated else None,
        frozenset(id_ for file in files for id_ in file.non_persons),
        may_hold_texts=has_more or (not stated and holds_texts(path, options)),
    )
    _require_some_class(path, truth, traits)
    return sample


def _require_some_class(path: Path, truth: Truth, traits: Sequence[Trait]) -> None:
    """Labels that are all foreign to the model are codes or another language's words."""
    for name in {trait.name for trait in traits if trait.classes}:
        known = {c.lower() for trait in traits if trait.name == name for c in trait.classes}
        files = [file for file in truth.files.values() if not (name == AGE_GROUP and file.years)]
        given = {str(label).lower() for file in files for label in file.values(name).values()}
        if given and given.isdisjoint(known):
            raise InputError(
                f"{path}: the model's {name} is one of {', '.join(sorted(known))}, and no label "
                f"is: {some(given)}. Write the labels as the model's classes, or leave the trait "
                "out by naming the others with --trait."
            )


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
