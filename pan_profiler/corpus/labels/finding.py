"""Find a corpus's truth, wherever its edition or its owner keeps it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pan_profiler.corpus import archives, folders
from pan_profiler.corpus.base import Corpus
from pan_profiler.corpus.labels import json_truth
from pan_profiler.corpus.labels.cells import is_unknown
from pan_profiler.corpus.labels.recognising import recognise
from pan_profiler.corpus.labels.retyping import narrowed
from pan_profiler.corpus.labels.trait_specs import TraitSpec, parse_traits, trait_columns
from pan_profiler.corpus.labels.truth_file import TruthFile, interpret, read_sheet
from pan_profiler.corpus.options import LANGUAGE_CODE, ReadOptions
from pan_profiler.corpus.pan import files as pan
from pan_profiler.corpus.pan.editions import Edition, EditionKey
from pan_profiler.corpus.sheet import Row, Sheet
from pan_profiler.corpus.tables.files import table_files
from pan_profiler.corpus.tables.format import inline_labels
from pan_profiler.data import UNDETERMINED
from pan_profiler.errors import InputError

_NAMES = ("truth.txt", "truth.tsv", "truth.csv")


class NoTruthError(InputError):
    """A corpus has no labels, which is usual for a test set."""


@dataclass(frozen=True)
class Truth:
    """A corpus's labels, and the edition that they belong to, if any."""

    files: Mapping[str, TruthFile]
    """By language. `und` stands for a file that does not show its language."""
    edition: Edition | None

    def of(self, lang: str) -> TruthFile | None:
        """The file that labels a language's authors."""
        return self.files.get(lang) or self.files.get(UNDETERMINED)


@dataclass(frozen=True)
class _Search:
    """What is known while a truth is looked for."""

    options: ReadOptions
    hints: Collection[str]
    traits: Collection[str]
    key: EditionKey | None
    """The edition, if the user or the input's files have settled it."""

    def at(self, path: Path) -> Truth | None:
        """The truth that `path` is or holds."""
        folders.require(path)
        with archives.unpacked(path) as place:
            return self._at(folders.unwrap(place) if place.is_dir() else place)

    def _at(self, path: Path) -> Truth | None:
        if files := json_truth.truth_files(path, self.key, self.options.encoding):
            return self.in_json(files[0])
        if path.is_dir():
            columns = trait_columns(self.traits)
            sheets = self.in_folder(path) or inline_labels(table_files(path), self.options, columns)
        elif folders.is_truth(path.name) or not (sheets := inline_labels([path], self.options)):
            stem = path.stem.lower()
            lang = stem if len(stem) == 2 and LANGUAGE_CODE.fullmatch(stem) else UNDETERMINED
            sheets = {lang: self._sheet(path)}
        return self.in_sheets(path, sheets)

    def in_json(self, path: Path) -> Truth:
        """The truth in an edition's JSON Lines file."""
        file, edition = json_truth.read_json_truth(path, self.key, self.options.encoding)
        return Truth({UNDETERMINED: file}, edition)

    def in_sheets(self, path: Path, sheets: Mapping[str, Sheet]) -> Truth | None:
        """What the sheets that were found at `path` mean."""
        if not sheets:
            return None
        if len(sheets) > 1 and (lang := self.options.lang):
            if lang not in sheets:
                raise InputError(f"{path} has no truth in {lang}, only {', '.join(sheets)}.")
            sheets = {lang: sheets[lang]}
        edition = recognise(list(sheets.values()), self.options.edition, {*self.hints, *sheets})
        specs = parse_traits(self.traits)
        return Truth({lang: interpret(s, edition, specs) for lang, s in sheets.items()}, edition)

    def in_folder(self, folder: Path) -> dict[str, Sheet]:
        """The truth files of a corpus's folder, by language."""
        sheets = {}
        for lang, subfolder in folders.language_folders(folder).items():
            inside = _first_of(subfolder, [*_NAMES, f"{lang}.txt"])
            if file := inside or _first_of(folder, [f"{lang}.txt", f"truth-{lang}.txt"]):
                sheets[lang] = self._sheet(file)
            elif sheet := _in_file_names(subfolder):
                sheets[lang] = sheet
        if sheets:
            return sheets
        if file := _first_of(folder, [*_NAMES, f"{folder.resolve().name.lower()}.txt"]):
            return {UNDETERMINED: self._sheet(file)}
        files = table_files(folder)
        if files and all(p.suffix == ".txt" and p.stem in folders.PAN_LANGUAGES for p in files):
            return {file.stem: self._sheet(file) for file in files}
        if any(map(folders.is_xml, folders.listing(folder)[0])):
            return {UNDETERMINED: sheet} if (sheet := _in_file_names(folder)) else {}
        return {}

    def _sheet(self, path: Path) -> Sheet:
        return read_sheet(path, self.options, trait_columns(self.traits))


def read_truth(
    path: Path, options: ReadOptions, hints: Collection[str] = (), traits: Collection[str] = ()
) -> Truth:
    """The truth at `path`, which is a truth file or a corpus.

    `hints` are what the corpus or run shows of its edition. `traits`, in the form of `--trait`,
    choose and type the columns of the user's own table. An edition's truth is read whole.
    """
    if truth := _Search(options, hints, traits, options.edition).at(path):
        return truth
    raise _no_truth_in(path)


def truth_of(
    corpus: Corpus, options: ReadOptions, path: Path | None = None, traits: Collection[str] = ()
) -> Truth:
    """The truth at `path`, or else the corpus's own, with only `traits` if any are named.

    A named trait that the truth file lacks is looked for among the corpus's own columns. One that
    is nowhere is no error here, since another corpus may have it: see `joining.join_truths`.
    """
    search = _Search(options, corpus.edition_hints(), traits, options.edition or corpus.edition)
    specs, truth = parse_traits(traits), None
    for source in filter(None, _sources(corpus, path, search)):
        if specs:
            files = {lang: narrowed(file, specs) for lang, file in source.files.items()}
            source = replace(source, files=files)
        truth = source if truth is None else _merged(truth, source)
        if all(_has(truth, spec) for spec in specs):
            break
    if truth:
        return truth
    if corpus.path.is_dir():
        raise _no_truth_in(corpus.path)
    remedy = "Name the truth file with --truth"
    if specs:
        names = " or ".join(spec.name for spec in specs)
        raise NoTruthError(f"{corpus.path} has no labels of {names}. {remedy}.")
    columns = "" if corpus.from_shared_task else ", or its own columns of labels with --trait"
    raise NoTruthError(f"{corpus.path} has no labels. {remedy}{columns}.")


def _sources(corpus: Corpus, path: Path | None, search: _Search) -> Iterator[Truth | None]:
    """The places where a corpus's labels may be, each read only when its turn comes."""
    if path is not None:
        if (truth := search.at(path)) is None:
            raise _no_truth_in(path)
        yield truth
    elif corpus.path.is_dir():
        yield search.in_sheets(corpus.path, search.in_folder(corpus.path))
    elif corpus.edition and (file := json_truth.truth_beside(corpus.path, corpus.edition)):
        yield replace(search, key=corpus.edition).in_json(file)
    yield search.in_sheets(corpus.path, corpus.labels())
    if path is None and corpus.path.is_file() and (file := _first_of(corpus.path.parent, _NAMES)):
        yield search.at(file)


def _has(truth: Truth, spec: TraitSpec) -> bool:
    return any(spec.is_met_by(trait.name) for file in truth.files.values() for trait in file.traits)


def _merged(truth: Truth, other: Truth) -> Truth:
    """`truth`, with the traits that only `other` has."""
    files = {}
    for lang, file in truth.files.items():
        extra = other.of(lang) or (
            next(iter(other.files.values())) if len(other.files) == 1 else None
        )
        if extra is None:
            files[lang] = file
            continue
        held = [TraitSpec(trait.name) for trait in file.traits]
        added = [t for t in extra.traits if not any(spec.is_met_by(t.name) for spec in held)]
        labels = {id_: dict(author) for id_, author in file.labels.items()} if held else {}
        for id_, author in extra.labels.items():
            if values := {t.name: author[t.name] for t in added if t.name in author}:
                labels.setdefault(id_, {}).update(values)
        files[lang] = TruthFile(
            extra.path if added and not held else file.path,
            (*file.traits, *added),
            labels,
            extra.lines | file.lines if held else extra.lines,
            (*file.unread, *extra.unread),
            file.years or extra.years,
        )
    return replace(truth, files=files)


def _no_truth_in(folder: Path) -> NoTruthError:
    return NoTruthError(
        f"{folder} has no labels. Add truth.txt, truth.tsv or truth.csv, or name the truth file."
    )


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
    rows = [row for row in rows if not all(map(is_unknown, row.cells))]
    return Sheet(folder, rows) if rows else None
