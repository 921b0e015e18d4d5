"""`sample`: draw the authors to label, or add some to a sheet."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Unpack

from pan_profiler._util.messages import count, inform, some, warn
from pan_profiler._util.outputs import check_output
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.api.arguments import Input, Place, Reading, as_file, as_names, as_path
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.population import Population
from pan_profiler.api.results import Result, command
from pan_profiler.api.truth import (
    TruthSource,
    check_texts,
    drawable_ids,
    grouping_columns,
    groups_finder,
)
from pan_profiler.cells import to_number
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.labels.sample_sheet import SHEET, Cell, SampleSheet, texts_cell
from pan_profiler.corpus.labels.truth import CHANCE, DESIGN, RESERVED, SHEET_COLUMNS, TEXTS
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import ID, LANG, Period, Trait
from pan_profiler.errors import InputError, UsageError
from pan_profiler.groups import sampling
from pan_profiler.groups.population import Grouping, Key, name_of, title_of
from pan_profiler.groups.sampling import Design, Memberships, Record, Unit
from pan_profiler.model.manifest import Entry
from pan_profiler.reports.document import Block
from pan_profiler.reports.sample import summary
from pan_profiler.traits import merged, parse_traits


class Sample(Result):
    """The authors whom `sample` drew.

    Its frame is the sheet. Once its empty columns are filled in, it serves as a `truth`.

    Attributes:
        failures: Why each author who could not be read, and so not be drawn, could not.
    """

    def __init__(
        self, sheet: SampleSheet, blocks: Sequence[Block], failures: Sequence[str]
    ) -> None:
        rows = [dict(zip(sheet.header, row, strict=True)) for row in sheet.rows]
        super().__init__(rows, rows, blocks, title="Sample")
        self.failures = failures


@command
def sample(
    corpus: Input,
    n: int | None = None,
    output: Place | None = None,
    *,
    by: str | Sequence[str] | None = None,
    per: Period | None = None,
    traits: Sequence[str] = (),
    model: Model | Place | None = None,
    seed: int = 0,
    force: bool = False,
    extend: Input | None = None,
    groups: str | Sequence[str] = (),
    **reading: Unpack[Reading],
) -> Sample:
    """Draw authors at random for someone to label, with their texts and no prediction.

    The draw uses permanent random numbers (Ohlsson, 1995), and the sheet records it. So `shares`
    and `regress` can check the sheet against the input, and the sample can grow.

    Args:
        corpus: A file, folder or data frame of posts.
        n: How many authors the sheet has in all. The groups share them equally. With `extend`, it
            may be left out, to add only the authors that a changed input needs.
        output: A `.csv` or `.xlsx` to write the sheet to.
        by: The column or columns whose values are the groups, as for `shares`.
        per: Groups by `day`, `week`, `month`, `quarter` or `year` too, as for `shares`.
        traits: The empty columns. Without them, the model's traits.
        model: An opened model, or what `load` takes. It only names the traits and their classes.
        seed: The seed of the draw. A sheet that is extended keeps its own.
        force: Replace a file that is not ours. A sheet with a label in it is never replaced.
        extend: A sheet to add authors to. The new sheet has all its rows and columns, and it stays
            as it is. Without `by` and `per`, the groups are those of its first draw.
        groups: With `extend`, the only groups to add authors to.
        **reading: How to read the corpus: the command line's options of the same names.

    Returns:
        The sample, whose `to_frame()` is the sheet.

    Raises:
        ProfilerError: The corpus cannot be read, or the sheet cannot be extended or written.
    """
    if extend is None and (n is None or groups):
        raise UsageError("A new sample needs -n, the number of authors, and takes no --group.")
    if n is None and (by or per or groups):
        raise UsageError("To add authors to groups, give -n, the sheet's new number of authors.")
    if (n is not None and (n < 1 or n % 1)) or seed < 0:
        raise UsageError("n must be a whole number of authors from 1 up, and seed from 0 up.")
    folder, target, options = chosen_model(model).folder, as_path(output), ReadOptions(**reading)
    grouping, size = Grouping(as_names(by or ()), per), None if n is None else int(n)
    with scratch_folder() as scratch:
        path, old = as_file(corpus, scratch), None if extend is None else as_file(extend, scratch)
        inputs = [path, old] if old else [path]
        check_output(target, SHEET, force=force, inputs=inputs)

        design, sheet, source = Design(int(seed)), SampleSheet([ID, *SHEET_COLUMNS], []), None
        if old:
            source = TruthSource.read(old, options)
            design, sheet = _design_to_extend(source), SampleSheet.read(old, options.truth_encoding)
            if not grouping.names:
                grouping = Grouping(design.waves[0].by, design.waves[0].per)
        every_by = [*grouping.by, *(name for wave in design.waves for name in wave.by)]
        opened = open_corpus(
            Source(
                path,
                options,
                scratch,
                old or target,
                list(dict.fromkeys([*grouping_columns(design), *grouping.columns])),
                languages=folder.languages if LANG in every_by else (),
                per_post=True,
            )
        )
        if opened.summary:
            inform(opened.summary)
        names = [spec.name for spec in parse_traits(as_names(traits))]
        wanted = _sheet_traits([*design.traits, *names], folder.entries, opened.languages)
        population = Population.read(opened)
        ids, groups_of = _candidates(population), groups_finder(population)
        if source:
            check_texts(source, population)

        memberships = groups_of(grouping.by, grouping.per)
        held = (
            {record.unit.id for record in source.records} | {*source.unrecorded}
            if source
            else set()
        )
        design, units = sampling.draw(
            replace(design, traits=tuple(trait.name for trait in wanted)),
            ids,
            groups_of,
            size,
            grouping.by,
            grouping.per,
            only=_named_groups(as_names(groups), grouping, memberships),
            held=held,
        )
        sheet = _with_draw(sheet, held, design, units, population, names if old else design.traits)
        rows = len(held.union(unit.id for unit in units))
        if size and rows < size:
            warn(f"There are only {count(rows, 'author')} with text to draw, so all are drawn.")
        if target:
            check_output(target, SHEET, force=force, inputs=inputs)  # it may be filled in by now
            sheet.write(target)
    sizes = Counter(key for id_ in ids for key in memberships.get(id_, ()))
    drawn = Counter(key for unit in units for key in memberships.get(unit.id, ()))
    counts = {key: (sizes[key], drawn[key]) for key in sorted(sizes)}
    blocks = summary(rows, len(held), len(ids), counts, wanted, target)
    return Sample(sheet, list(blocks), population.failures)


def _design_to_extend(source: TruthSource) -> Design:
    if not source.records:
        raise InputError(
            f"{source.path} cannot be extended, since it does not record its draw in a column "
            f"{DESIGN}. Sheets of version 0.2.0 have none. It still serves as --truth, and for "
            "more labels you need a new sheet."
        )
    return sampling.as_left(source.records)


def _candidates(population: Population) -> set[str]:
    """The authors who have text. The others give a labeller nothing to go by."""
    if not (ids := drawable_ids(population)):
        raise InputError("The input has no author with text.")
    if empty := set(population.authors[ID]) - ids:
        warn(f"Authors with no text are not drawn: {some(empty)}.")
    return ids


def _sheet_traits(
    names: Sequence[str], entries: Sequence[Entry], languages: Collection[str]
) -> list[Trait]:
    """The named traits, or else the model's, each with the model's classes."""
    fitting = [entry for entry in entries if entry.lang in languages] or entries
    known = [trait for entry in fitting for trait in entry.traits]
    names = list(dict.fromkeys(names or [trait.name for trait in known]))
    if taken := [name for name in names if name in (*RESERVED, *SHEET_COLUMNS)]:
        raise UsageError(f"{taken[0]} cannot name a trait in a sheet. Give another with --trait.")
    return [merged([one for one in known if one.name == name] or [Trait(name)]) for name in names]


def _named_groups(names: Sequence[str], grouping: Grouping, memberships: Memberships) -> set[Key]:
    """The groups of `--group`, which names a whole group or one column's value."""
    if names and not grouping.names:
        raise UsageError("--group names a group, so it needs --by or --per.")
    keys, chosen = {key for own in memberships.values() for key in own}, set[Key]()
    for name in names:
        if not (found := {key for key in keys if name in (name_of(key), title_of(key), *key)}):
            raise UsageError(
                f"--group {name!r} is no group. There are {some(set(map(title_of, keys)), 5)}."
            )
        chosen |= found
    return chosen


def _with_draw(
    sheet: SampleSheet,
    held: Collection[str],
    design: Design,
    units: Sequence[Unit],
    population: Population,
    traits: Sequence[str],
) -> SampleSheet:
    """The sheet with a row for each author who is new to it, and today's record in every row."""
    sheet = sheet.with_columns(traits)
    places = {name: sheet.place_of(name) or 0 for name in (ID, *SHEET_COLUMNS)}
    rows: list[list[Cell]] = [[cell or None for cell in row] for row in sheet.rows]
    added = [unit.id for unit in units if unit.id not in held]
    for id_, texts in zip(added, population.texts(added), strict=True):
        rows.append([None] * len(sheet.header))
        rows[-1][places[ID]], rows[-1][places[TEXTS]] = id_, texts_cell(texts)
    records = {unit.id: Record(design, order, unit) for order, unit in enumerate(units, 1)}
    if spare := drawable_ids(population).intersection(held) - records.keys():
        warn(
            f"The draw does not take {count(len(spare), 'author')} of the sheet: {some(spare)}. "
            "Their rows are kept, and will be used if a later extension reaches them."
        )
    for row in rows:
        if (id_ := str(row[places[ID]])) in records:
            row[places[CHANCE]] = float(f"{records[id_].unit.probability:.9g}")
            row[places[DESIGN]] = str(records[id_])
        elif id_ in held:
            # One who has left the input keeps their chance, and one who was pasted in has none.
            row[places[CHANCE]] = None if id_ in spare else to_number(str(row[places[CHANCE]]))
            row[places[DESIGN]] = str(Record.of_spare(design, id_))
    return SampleSheet(sheet.header, rows)
