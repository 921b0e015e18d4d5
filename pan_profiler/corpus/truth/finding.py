"""Find a corpus's truth, wherever its edition keeps it, and recognise the edition."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pan_profiler.corpus import folders
from pan_profiler.corpus.base import Corpus
from pan_profiler.corpus.editions import EDITIONS, Edition, edition_of
from pan_profiler.corpus.options import LANGUAGE_CODE, ReadOptions
from pan_profiler.corpus.pan import files as pan
from pan_profiler.corpus.sheet import Row, Sheet
from pan_profiler.corpus.tables import logs
from pan_profiler.corpus.trait_specs import trait_columns, trait_name
from pan_profiler.corpus.truth import truth_file
from pan_profiler.corpus.truth.truth_file import TruthFile
from pan_profiler.data import UNDETERMINED
from pan_profiler.errors import InputError

logger = logging.getLogger(__name__)

_NAMES = ("truth.txt", "truth.tsv", "truth.csv")
_SAMPLE_ROWS = 500


class NoTruthError(InputError):
    """A corpus has no labels, which is usual for a test set."""


@dataclass(frozen=True)
class Truth:
    files: Mapping[str, TruthFile]
    """By language. `und` stands for a file that does not show its language."""
    edition: Edition | None

    def of(self, lang: str) -> TruthFile | None:
        return self.files.get(lang) or self.files.get(UNDETERMINED)


def read_truth(
    path: Path, options: ReadOptions, signs: Collection[str] = (), traits: Collection[str] = ()
) -> Truth:
    """`path` is a truth file or a corpus.

    `signs` are what the corpus or run shows of its edition.
    """
    folders.require(path)
    if path.is_dir():
        path = folders.unwrap(path)
        sheets = _in_folder(path, options) or logs.inline_labels(logs.log_files(path), options)
    elif folders.is_truth(path.name) or not (inline := logs.inline_labels([path], options)):
        stem = path.stem.lower()
        lang = stem if len(stem) == 2 and LANGUAGE_CODE.fullmatch(stem) else UNDETERMINED
        sheets = {lang: truth_file.read_sheet(path, options)}
    else:
        sheets = inline
    return _only(_interpret(path, sheets, options, signs), traits)


def _interpret(
    path: Path, sheets: Mapping[str, Sheet], options: ReadOptions, signs: Collection[str]
) -> Truth:
    if not sheets:
        raise NoTruthError(
            f"{path} has no labels. Add truth.txt, truth.tsv or truth.csv, or name the truth file."
        )
    if len(sheets) > 1 and options.lang:
        if options.lang not in sheets:
            raise InputError(f"{path} has no truth in {options.lang}, only {', '.join(sheets)}.")
        sheets = {options.lang: sheets[options.lang]}

    edition = edition_of(options.edition) or _recognise(list(sheets.values()), {*signs, *sheets})
    files = {
        lang: truth_file.interpret(sheet, edition.traits, edition.open_classes)
        if edition and sheet.names is None
        else truth_file.interpret(sheet, None)
        for lang, sheet in sheets.items()
    }
    return Truth(files, edition)


def truth_of(
    corpus: Corpus, options: ReadOptions, path: Path | None = None, traits: Collection[str] = ()
) -> Truth:
    """The truth at `path`, or else the corpus's own.

    That of a single log file may lie beside it.
    """
    hints = corpus.edition_hints()
    if path is not None:
        return read_truth(path, options, hints, traits)
    if corpus.path.is_dir():
        sheets = _in_folder(corpus.path, options) or corpus.labels()
    elif not (sheets := corpus.labels()):
        if beside := _first_of(corpus.path.parent, _NAMES):
            return read_truth(beside, options, hints, traits)
        raise NoTruthError(f"{corpus.path} has no labels. Name the truth file with --truth.")
    return _only(_interpret(corpus.path, sheets, options, hints), traits)


def _only(truth: Truth, specs: Collection[str]) -> Truth:
    if not (names := trait_columns(specs)):
        return truth
    files = {
        lang: replace(
            file, traits=tuple(t for t in file.traits if t.name in map(trait_name, names))
        )
        for lang, file in truth.files.items()
    }
    return Truth(files, truth.edition)


def _in_folder(folder: Path, options: ReadOptions) -> dict[str, Sheet]:
    subfolders = folders.language_folders(folder)
    sheets = {}
    for lang, subfolder in subfolders.items():
        own = _first_of(subfolder, [*_NAMES, f"{lang}.txt"])
        if file := own or _first_of(folder, [f"{lang}.txt", f"truth-{lang}.txt"]):
            sheets[lang] = truth_file.read_sheet(file, options)
        elif sheet := _in_file_names(subfolder):
            sheets[lang] = sheet
    if sheets:
        return sheets
    if file := _first_of(folder, [*_NAMES, f"{folder.resolve().name.lower()}.txt"]):
        return {UNDETERMINED: truth_file.read_sheet(file, options)}
    files = logs.log_files(folder)
    if files and all(p.suffix == ".txt" and p.stem in folders.PAN_LANGUAGES for p in files):
        return {file.stem: truth_file.read_sheet(file, options) for file in files}
    if any(folders.is_xml(file.name) for file in files):
        return {UNDETERMINED: sheet} if (sheet := _in_file_names(folder)) else {}
    return {}


def _first_of(folder: Path, names: Sequence[str]) -> Path | None:
    present = {name.lower(): name for name in folders.listing(folder)[0]}
    return next((folder / present[name] for name in names if name in present), None)


def _in_file_names(folder: Path) -> Sheet | None:
    """2013's training files are named `<id>_<lang>_<age>_<gender>.xml`."""
    rows = [
        Row(number, pan.author_id(name), name[:-4].split("_")[:1:-1])
        for number, name in enumerate(folders.listing(folder)[0], 1)
        if folders.is_xml(name) and pan.author_id(name) != name[:-4]
    ]
    rows = [row for row in rows if not all(map(truth_file.is_unknown, row.cells))]
    return Sheet(folder, rows) if rows else None


def _recognise(sheets: Sequence[Sheet], signs: set[str]) -> Edition | None:
    """The edition whose classes explain most cells, if it explains the first field."""
    if any(sheet.names is not None for sheet in sheets):
        return None
    width = truth_file.usual_width(sheets[0])
    rows = [r.cells for s in sheets for r in s.rows[:: 1 + len(s.rows) // _SAMPLE_ROWS]]
    rows = [cells for cells in rows if len(cells) == width]

    def fit(edition: Edition) -> float:
        shares = []
        for column, trait in enumerate(edition.traits):
            known = [row[column] for row in rows if not truth_file.is_unknown(row[column])]
            listed = [truth_file.listed_label(cell, trait) is not None for cell in known]
            # A field that is always XX-XX is an age, in a language that has no age task.
            shares.append(sum(listed) / len(listed) if listed else float(trait.name == "age_group"))
        if edition.open_classes:
            shares[-1] = max(shares[-1], 0.5)
        return sum(shares) if min(shares) >= 0.5 else 0

    fits = {e.year: fit(e) for e in EDITIONS.values() if len(e.traits) == width}
    best = max(fits.values(), default=0)
    tied = [EDITIONS[year] for year, value in fits.items() if value == best > 0]
    if len(tied) <= 1:
        return next(iter(tied), None)
    chosen = max(tied, key=lambda e: (bool(signs & set(e.hints)), e.official, -e.year))
    logger.warning(
        "This truth fits PAN %s. Taking %d; --edition overrides that.",
        " and ".join(str(edition.year) for edition in tied),
        chosen.year,
    )
    return chosen
