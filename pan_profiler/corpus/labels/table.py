"""A truth as the label table, which estimates for groups are made from."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pan_profiler._util.messages import some
from pan_profiler.cells import plain, to_number
from pan_profiler.corpus.base import Corpus
from pan_profiler.corpus.labels.finding import Search
from pan_profiler.corpus.labels.truth import CHANCE, Truth, TruthFile, Wanted
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.format import holds_texts
from pan_profiler.data import ID, LANG, NON_PERSON, PROBABILITY, Trait
from pan_profiler.errors import InputError
from pan_profiler.traits import AGE_GROUP, age_group_of, parse_traits, specs_of


def read_label_table(
    path: Path, corpus: Corpus, options: ReadOptions, traits: Sequence[Trait]
) -> tuple[pd.DataFrame, bool]:
    """The truth at `path`, as labels for a model's `traits` of authors who may be in `corpus`.

    Returns:
        The label table, and whether the truth may be a corpus of its own, with its authors' texts.
    """
    classes = {name for trait in traits for name in trait.classes}
    request = Wanted(specs_of(traits), [CHANCE], classes)
    whole = Search.for_corpus(corpus, options, request).at(path, corpus)
    specs = parse_traits(request.traits)
    truth = Truth({lang: file.narrowed(specs) for lang, file in whole.files.items()}, whole.edition)
    if not any(file.traits for file in truth.files.values()):
        names = " or ".join(spec.name for spec in specs)
        raise InputError(f"{path} has labels for none of the traits that are asked for: {names}.")
    table = pd.concat([_rows(lang, file, traits) for lang, file in truth.files.items()])
    has_more = not path.is_file() or any(file.unread for file in whole.files.values())
    may_hold_texts = has_more or (PROBABILITY not in table and holds_texts(path, options))
    _require_some_class(path, truth, traits)
    return table, may_hold_texts


def _rows(lang: str, file: TruthFile, traits: Sequence[Trait]) -> pd.DataFrame:
    """A row for every id of one file, those left blank too."""
    ids = list(file.lines)
    columns = {LANG: lang, NON_PERSON: [id_ in file.non_persons for id_ in ids]}
    rows = pd.DataFrame(columns, index=pd.Index(ids, name=ID, dtype=str))
    for trait in traits:
        labels = file.values(trait.name)
        if trait.name == AGE_GROUP:  # the model's groups need not be those that years fall in
            groups = ((id_, age_group_of(age, trait.classes)) for id_, age in file.years.items())
            labels |= {id_: group for id_, group in groups if group}
        rows[trait.name] = pd.Series(labels, dtype=float if trait.numeric else object)
    if CHANCE in file.columns:
        rows[PROBABILITY] = pd.Series(_chances(file))
    return rows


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
