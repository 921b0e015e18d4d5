"""Read the authors whom `sample` may draw, and write the sheet that a labeller fills in."""

import csv
import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pan_profiler._util import progress
from pan_profiler._util.messages import count, some, warn
from pan_profiler._util.outputs import Kind, check_output, writing
from pan_profiler.corpus.base import Authors, Corpus
from pan_profiler.corpus.labels import CHANCE, GUARD, RESERVED, TEXTS, guarded
from pan_profiler.corpus.tables.reading import read_table
from pan_profiler.data import Texts, Trait
from pan_profiler.errors import InputError, UsageError
from pan_profiler.groups.population import N_TEXTS, Grouping, Key, rows_by_text_count
from pan_profiler.groups.sampling import Draw, DrawnAuthor, draw_rows
from pan_profiler.model.manifest import Entry
from pan_profiler.traits import merged, parse_traits

_CELL_UNITS = 32_000
"""An Excel cell holds 32,767 units of UTF-16."""
_BULLET = "\N{BULLET} "
"""It sets the texts apart, and no cell that starts with it is a formula, a number or a date."""


class _Candidate(NamedTuple):
    authors: Authors
    place: int
    texts: int


def draw(corpus: Corpus, size: int, grouping: Grouping, seed: int) -> Draw:
    """A sample of the authors of a corpus that was opened with `grouping.columns`."""
    failures: list[str] = []
    candidates = _candidates(corpus, failures)
    if size > len(candidates):
        warn(f"There are only {count(len(candidates), 'author')} with text, so all are drawn.")
    keys = _groups_of_each(corpus, candidates, grouping)
    chances = draw_rows(keys, min(size, len(keys)), seed)
    listed, authors = list(candidates.values()), []
    for row, chance in chances.items():
        author = listed[row].authors.read(listed[row].place)
        authors.append(DrawnAuthor(author.id, float(f"{chance:.9g}"), _cell(author.texts)))
    sizes, drawn = (
        Counter(key for own in keys for key in own),
        Counter(key for row in chances for key in keys[row]),
    )
    groups = {key: (sizes[key], drawn[key]) for key in sorted(sizes)}
    return Draw(authors, len(keys), groups, failures)


def _candidates(corpus: Corpus, failures: list[str]) -> dict[str, _Candidate]:
    """By id, the authors who have text. The others give a labeller nothing to go by."""
    candidates, empty = {}, []
    for authors in corpus.languages.values():
        for place in progress.track(range(len(authors)), "Reading authors", len(authors)):
            try:
                author = authors.read(place)
            except InputError as error:
                failures.append(str(error))
                warn(str(error))
                continue
            if author.texts:
                candidates[author.id] = _Candidate(authors, place, len(author.texts))
            else:
                empty.append(author.id)
    if not candidates:
        raise InputError(f"{corpus.path} has no author with text.")
    if empty:
        warn(f"Authors with no text are not drawn: {some(empty)}.")
    return candidates


def _groups_of_each(
    corpus: Corpus, candidates: dict[str, _Candidate], grouping: Grouping
) -> list[tuple[Key, ...]]:
    """The groups that each author posted in. `lang` and `n_texts` are the author's own."""
    posted_in = defaultdict(list)
    if grouping.split_by or grouping.per:
        for key, ids in corpus.posts.count(grouping.split_by, grouping.per).items():
            for id_ in ids:
                posted_in[id_].append(key)
    bands = rows_by_text_count(candidate.texts for candidate in candidates.values())
    band_of = {row: band for band, rows in bands.items() for row in rows.tolist()}

    def whole(key: Key, own: dict[str, str]) -> Key:
        values = iter(key)
        columns = [own[name] if name in own else next(values) for name in grouping.by]
        return (*columns, *values)

    return [
        tuple(
            whole(key, {"lang": one.authors.lang, N_TEXTS: band_of[row]})
            for key in posted_in.get(id_, [()])
        )
        for row, (id_, one) in enumerate(candidates.items())
    ]


def _cell(texts: Texts) -> str:
    """The texts, oldest first, or as much of the latest as a cell holds."""
    units = "\n".join(_BULLET + text for text in texts).encode("utf-16-le", "replace")
    if len(units) <= 2 * _CELL_UNITS:
        return units.decode("utf-16-le")
    return (
        f"{_BULLET}\N{HORIZONTAL ELLIPSIS}{units[-2 * _CELL_UNITS :].decode('utf-16-le', 'ignore')}"
    )


def sheet_traits(
    asked: Sequence[str], entries: Sequence[Entry], languages: Collection[str]
) -> list[Trait]:
    """The traits that `--trait` names, or else the model's, each with the model's classes."""
    fitting = [entry for entry in entries if entry.lang in languages] or entries
    known = defaultdict(list)
    for trait in (trait for entry in fitting for trait in entry.traits):
        known[trait.name].append(trait)
    names = [spec.name for spec in parse_traits(asked)] or list(known)
    if taken := [name for name in names if name in (*RESERVED, CHANCE, TEXTS)]:
        raise UsageError(f"{taken[0]} cannot name a trait in a sheet. Give another with --trait.")
    return [merged(known.get(name, [Trait(name)])) for name in names]


def check_sheet(path: Path, corpus: Path, force: bool) -> None:
    """Refuse a path that cannot take a sheet. Not even `force` replaces one that has labels."""
    with suppress(InputError, OSError):
        if path.is_file() and any(map(any, _label_cells(path))):
            raise UsageError(
                f"{path} is a sheet with labels in it, which is never replaced. Give another name."
            )
    check_output(path, _SHEET, force=force, inputs=[corpus])


def write_sheet(path: Path, traits: Sequence[str], authors: Sequence[DrawnAuthor]) -> None:
    """Write a `.csv` or an `.xlsx`, whole or not at all."""
    header = ["id", *traits, CHANCE, TEXTS]
    with writing(path) as temporary:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(temporary, header, authors)
            return
        # Excel takes a CSV for UTF-8 only if it starts with a byte order mark.
        with temporary.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            writer, blanks = csv.writer(file), [""] * len(traits)
            writer.writerow(header)
            writer.writerows([guarded(one.id), *blanks, one.chance, one.texts] for one in authors)


def _write_workbook(path: Path, header: Sequence[str], authors: Sequence[DrawnAuthor]) -> None:
    """Every cell but the chance is text, so that a typed `10-12` becomes no date."""
    from xlsxwriter import Workbook

    last = len(header) - 1
    with path.open("wb") as file, Workbook(file, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet("sample")
        sheet.set_column(0, last - 2, 22, workbook.add_format({"num_format": "@", "valign": "top"}))
        sheet.set_column(last - 1, last - 1, 12, workbook.add_format({"valign": "top"}))
        sheet.set_column(last, last, 120, workbook.add_format({"text_wrap": True, "valign": "top"}))
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, header, workbook.add_format({"bold": True}))
        for row, author in enumerate(authors, 1):
            id_ = guarded(author.id) if author.id.startswith(GUARD) else author.id
            sheet.write_string(row, 0, id_)
            sheet.write_number(row, last - 1, author.chance)
            sheet.write_string(row, last, author.texts)


def _label_cells(path: Path) -> Iterator[list[str]]:
    """Of each row of a sheet, the cells that `sample` left empty. Another table gives none."""
    # Only ASCII is looked at, and Latin-1 reads a sheet in whatever encoding Excel saved it.
    table = read_table(path, "latin-1", lambda row: CHANCE in map(str.lower, row))
    header = [name.lower() for name in next(table, (1, []))[1]]
    if CHANCE in header:
        places = [
            place for place, name in enumerate(header) if place and name not in (CHANCE, TEXTS)
        ]
        yield from ([cells[place] for place in places] for _, cells in table)


def _is_blank_sheet(path: Path) -> bool:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as workbook:
            parts = workbook.namelist()
        if any(part.startswith(("xl/worksheets/sheet2", "xl/comments")) for part in parts):
            return False
    _, header = next(read_table(path, "utf-8"), (1, []))
    is_sheet = header[:1] == ["id"] and header[-2:] == [CHANCE, TEXTS]
    return is_sheet and not any(map(any, _label_cells(path)))


_SHEET = Kind("a sheet", (".csv", ".xlsx"), _is_blank_sheet)
