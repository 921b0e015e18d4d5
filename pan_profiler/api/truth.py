"""Read `--truth` for `shares` and `regress`, and check it against the input."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from pan_profiler._util.late_pandas import pd
from pan_profiler._util.messages import count, joined, some, warn
from pan_profiler.api.arguments import Input, as_files
from pan_profiler.api.population import Population
from pan_profiler.corpus.base import Corpus
from pan_profiler.corpus.labels import Truth, read_truth
from pan_profiler.corpus.labels.finding import Search
from pan_profiler.corpus.labels.sample_sheet import BULLET, is_cut, shows_texts
from pan_profiler.corpus.labels.sheets import column_role, header_of, is_sample, read_sheet
from pan_profiler.corpus.labels.table import label_table
from pan_profiler.corpus.labels.truth import CHANCE, DESIGN, SHEET_COLUMNS, TEXTS, Wanted
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.format import holds_texts
from pan_profiler.data import ANSWERED, FLAG, ID, PROBABILITY, TEXT_COUNT, VERIFIED, Period, Trait
from pan_profiler.errors import FRAME_FILE, InputError, ProfilerError, UsageError
from pan_profiler.groups import sampling
from pan_profiler.groups.population import Group, Grouping, Key, in_population
from pan_profiler.groups.sampling import Design, Memberships, NotTheSampleError, Record
from pan_profiler.traits import TraitSpec, trait_name

_MARKED_IN = "gender"
"""With no trait asked for, this column is still read, for its bots and organisations."""


@dataclass(frozen=True)
class TruthSource:
    """One file or folder of labels, and what it has of the columns that `sample` writes."""

    path: Path
    header: Sequence[str]
    """It is empty if the truth is no single table, such as PAN's."""
    records: Sequence[Record] = ()
    unrecorded: Sequence[str] = ()
    """The ids of the rows that have no record of the draw, in a sheet that has the column."""
    texts: Sequence[tuple[str, str]] = ()
    """Each row's id and its cell of texts."""

    @classmethod
    def read(cls, path: Path, options: ReadOptions) -> Self:
        """What can be known of a truth without the input."""
        if not is_sample(header := header_of(path, options)):
            return cls(path, header)
        sheet = read_sheet(path, options, [TEXTS])
        names = list(map(column_role, sheet.names or ()))
        records, unrecorded, texts = [], [], []
        for row in sheet.rows:
            cells = dict(zip(names, row.cells, strict=True))
            if cells.get(TEXTS) and (CHANCE in cells or BULLET in cells[TEXTS]):
                texts.append((row.id, cells[TEXTS]))
            if cells.get(DESIGN):
                try:
                    records.append(Record.parse(row.id, cells[DESIGN]))
                except ValueError as error:
                    raise InputError(f"{path}, line {row.line}: {DESIGN} {error}") from error
            elif DESIGN in cells:
                unrecorded.append(row.id)
        return cls(path, header, records, unrecorded if records else (), texts)


class Truths:
    """What `--truth` gives: one table of labels, or one for each coder.

    Attributes:
        design: How the authors were drawn, if the sheets record it.
        assumptions: Once `table` has been called, sentences on the sample and on the coders.
        may_hold_texts: Once `table` has been called, whether the truth may be a corpus of its own.
    """

    def __init__(self, truth: Input | Sequence[Input], scratch: Path, options: ReadOptions) -> None:
        self.paths = list(dict.fromkeys(as_files(truth, scratch)))
        if not self.paths:
            raise UsageError("truth is an empty list. Give a table of labels, or None.")
        self.assumptions: list[str] = []
        self.may_hold_texts = False
        self._options = options
        self._sources = [TruthSource.read(path, options) for path in self.paths]
        self._records = [record for source in self._sources for record in source.records]
        self.design: Design | None = None
        if self._records:
            self._refuse_separate_draws()
            with self._naming_the_remedy(None):
                self.design = sampling.design_of(self._records)
                recorded = {record.unit.id for record in self._records}
                if added := {id_ for one in self._sources for id_ in one.unrecorded} - recorded:
                    raise NotTheSampleError(
                        f"has rows with no {DESIGN}, which are not of its draw: {some(added)}."
                    )

    def __str__(self) -> str:
        return " with ".join(map(str, self.paths))

    @property
    def input_columns(self) -> list[str]:
        """The columns of the input that made the groups of the draw."""
        return grouping_columns(self.design)

    @property
    def columns(self) -> list[str]:
        """The names in the truths' headers."""
        return list(dict.fromkeys(name for one in self._sources for name in one.header if name))

    @property
    def is_sheet(self) -> bool:
        """Whether `sample` drew the authors, so that their number was fixed."""
        return any({CHANCE, TEXTS} <= set(map(column_role, one.header)) for one in self._sources)

    def has(self, name: str) -> bool:
        """Whether some truth has a column for a trait. Either form of age stands for both."""
        spec = TraitSpec(trait_name(name))
        return spec.name not in (ID, *SHEET_COLUMNS) and any(
            spec.is_met_by(column) for one in self._sources for column in self._columns(one, name)
        )

    def table(
        self, population: Population, specs: Sequence[TraitSpec], model_traits: Sequence[Trait]
    ) -> pd.DataFrame:
        """The label table, with those of the traits of `specs` that have a label.

        Of a sheet that records its draw it has just the rows to use, each with its probability.

        Raises:
            InputError: The labels are not those of these authors, or are no sample of them.
        """
        wanted = Wanted(
            [f"{spec.name}:{spec.kind}" if spec.kind else spec.name for spec in specs]
            or [_MARKED_IN],
            columns=() if self.design else [CHANCE],
            classes={name for trait in model_traits for name in trait.classes},
            other_traits=[
                *(t.name for t in model_traits),
                *(self.design.traits if self.design else ()),
            ],
        )
        truths = [self._read(source, wanted, specs, population.corpus) for source in self._sources]
        table, agreement = label_table(truths, specs, model_traits)
        if specs and not any(spec.name in table for spec in specs):
            names = " or ".join(spec.name for spec in specs)
            raise InputError(f"{self} has no label for {names} yet. Fill in that column.")
        for source in self._sources:
            check_texts(source, population)
        self.assumptions = agreement
        if self.design:
            return self._verified(table, population, specs)
        self.may_hold_texts = any(
            not path.is_file()
            or any(file.unread for file in truth.files.values())
            or (PROBABILITY not in table and holds_texts(path, self._options))
            for path, truth in zip(self.paths, truths, strict=True)
        )
        return table.assign(**{VERIFIED: False})

    def _refuse_separate_draws(self) -> None:
        """Sound sheets that do not belong together need another remedy than a damaged one."""
        sheets = [source.records for source in self._sources if source.records]
        if sampling.foreign_ids(self._records) and not any(map(sampling.foreign_ids, sheets)):
            raise InputError(
                f"{joined(map(str, self.paths))} are sheets of different draws, and --truth "
                "repeats only for the coders of one sheet. To use two traits together, add a "
                "column for the second to one sheet, and label its rows."
            )

    def _columns(self, source: TruthSource, name: str) -> Iterator[str]:
        for column in source.header:  # beside `user.id`, the field `user.gender` is `gender`
            scope, _, last = column.rpartition(".")
            is_the_authors = any(other.lower() == f"{scope}.id".lower() for other in source.header)
            yield from map(trait_name, [column, last] if is_the_authors else [column])
        if not source.header:
            truth = read_truth(source.path, self._options, traits=[name])
            yield from (trait.name for file in truth.files.values() for trait in file.traits)

    def _read(
        self, source: TruthSource, wanted: Wanted, specs: Sequence[TraitSpec], corpus: Corpus | None
    ) -> Truth:
        _refuse_predictions(source, specs)
        if corpus:
            truth = Search.for_corpus(corpus, self._options, wanted).at(source.path, corpus)
        else:
            truth = Search.for_path(source.path, self._options, wanted).at(source.path)
        files = truth.files.values()
        read = {
            name for file in files for name in (*file.undecided, *(t.name for t in file.traits))
        }
        if specs and not any(spec.is_met_by(name) for spec in specs for name in read):
            columns = source.header or sorted(read.union(*(file.unread for file in files)))
            raise InputError(
                f"{source.path} has no column {' or '.join(spec.name for spec in specs)}. Its "
                f"columns are {', '.join(filter(None, columns[:50]))}. Rename the one that holds "
                "the labels."
            )
        return truth

    def _verified(
        self, table: pd.DataFrame, population: Population, specs: Sequence[TraitSpec]
    ) -> pd.DataFrame:
        answered = table.filter([ANSWERED.format(spec.name) for spec in specs])
        labelled = table.index[answered.any(axis=1)] if specs else table.index
        ids = drawable_ids(population)
        with self._naming_the_remedy(population.corpus):
            probabilities, size = sampling.verify(
                self._records, set(table.index), set(labelled), ids, groups_finder(population)
            )
        if not probabilities:
            raise InputError(f"No author who is labelled in {self} is one of this input's sample.")
        if len(probabilities) < size:
            self.assumptions.append(
                f"The labels stop after {len(probabilities):,} of the {size:,} authors who were "
                "drawn. Those first rows are a random sample too, and the others are not used."
            )
        unused = set(labelled) - probabilities.keys()
        if spare := unused & ids:
            warn(f"Labelled authors whom the draw does not take are not used: {some(spare)}.")
        if gone := unused - ids:
            warn(f"Labelled authors who have no text in the input are not used: {some(gone)}.")
        used = table[table.index.isin(probabilities.keys())]
        return used.assign(**{PROBABILITY: used.index.map(probabilities), VERIFIED: True})

    @contextmanager
    def _naming_the_remedy(self, corpus: Corpus | None) -> Iterator[None]:
        try:
            yield
        except NotTheSampleError as error:
            posts = _as_argument(corpus.path, "POSTS") if corpus else "POSTS"
            sheet = _as_argument(self.paths[0], "SHEET")
            raise InputError(
                f"{self} {error} An estimate from it would be biased. Undo that change, or run "
                f"`pan-profiler sample -i {posts} --extend {sheet} -o extended.xlsx`, which keeps "
                "every label, and label the rows that it adds."
            ) from error


def grouping_columns(design: Design | None) -> list[str]:
    """The columns of the input that a design's groups are made from."""
    waves = design.waves if design else ()
    return list(dict.fromkeys(name for wave in waves for name in Grouping(wave.by).columns))


def drawable_ids(population: Population) -> set[str]:
    """The authors who have some text, whatever --min-texts an estimate asks for."""
    return set(population.authors[ID][in_population(population.authors)])


def groups_finder(
    population: Population,
) -> Callable[[Sequence[str], Period | None], Memberships]:
    """A function that gives each author's groups, and finds those of a grouping only once."""

    @cache
    def memberships(by: tuple[str, ...], per: Period | None) -> Memberships:
        ids, keys = population.authors[ID].tolist(), defaultdict[str, list[Key]](list)
        if not (by or per):
            return dict.fromkeys(ids, ((),))
        grouping = Grouping(by, per)
        for group in _groups(population, grouping):
            for row in group.members.rows.tolist():
                keys[ids[row]].append(group.key)
        return keys

    return lambda by, per: memberships(tuple(by), per)


def _groups(population: Population, grouping: Grouping) -> Iterable[Group]:
    corpus = population.corpus
    problem = (
        f"The sheet was drawn by {' and '.join(grouping.names)}. Its rows or the input's authors "
        "have changed since, so it can be checked only against an input (-i) that has those."
    )
    if corpus and not set(grouping.columns) <= set(corpus.columns):
        raise InputError(problem)
    try:
        return population.groups(grouping)
    except ProfilerError as error:
        if corpus:
            raise
        raise InputError(problem) from error


def _as_argument(path: Path, otherwise: str) -> str:
    return otherwise if path.name == FRAME_FILE else shlex.quote(str(path))


def _refuse_predictions(source: TruthSource, specs: Sequence[TraitSpec]) -> None:
    """A score table has `TRAIT:CLASS` or `TRAIT:low` beside each trait, and our own two columns."""
    is_ours = {trait_name(TEXT_COUNT), trait_name(FLAG)} <= set(map(trait_name, source.header))
    scored = [trait_name(name.partition(":")[0]) for name in source.header if ":" in name]
    for spec in specs:
        scores = sum(map(spec.is_met_by, scored))
        if scores > 1 or (scores and is_ours):
            raise InputError(
                f"{source.path} is a table of scores, so its {spec.name} is predicted and is no "
                "truth. Give it as --predictions, and give a labelled sample as --truth."
            )


def check_texts(source: TruthSource, population: Population) -> None:
    """A labelling tool may renumber the ids, and a spreadsheet may sort one column alone."""
    if not (population.corpus and source.texts):
        return
    ids = drawable_ids(population)
    rows = [(id_, cell) for id_, cell in source.texts if id_ in ids]
    texts = population.texts([id_ for id_, _ in rows])
    strange = [
        (id_, cell)
        for (id_, cell), own in zip(rows, texts, strict=True)
        if not shows_texts(cell, own)
    ]
    # A cell with only an author's latest texts may share none with an input of earlier ones.
    if 2 * len(strange) > len(rows) or not all(is_cut(cell) for _, cell in strange):
        raise InputError(
            f"In {source.path}, the texts of {count(len(strange), 'row')} are not those of the "
            f"author whom the row names, such as {strange[0][0]!r}. The ids were probably "
            "renumbered or sorted apart from their rows, so the labels would go to the wrong "
            "people. Put back the ids that `sample` wrote. If they are right, empty those cells of "
            f"{TEXTS}."
        )
