"""Find a corpus's truth, wherever its edition or its owner keeps it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pan_profiler.corpus import archives, folders
from pan_profiler.corpus.base import Corpus, Sheet
from pan_profiler.corpus.labels import pan_truth
from pan_profiler.corpus.labels.ids import respellings
from pan_profiler.corpus.labels.sheets import read_sheet
from pan_profiler.corpus.labels.truth import Truth, TruthFile, Wanted, interpret
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.files import table_files
from pan_profiler.corpus.tables.format import inline_labels
from pan_profiler.data import UNDETERMINED
from pan_profiler.errors import InputError
from pan_profiler.pan.editions import EditionKey
from pan_profiler.pan.xml_files import edition_hints
from pan_profiler.traits import TraitSpec, parse_traits, trait_columns, trait_name

_NAMES = ("truth.txt", "truth.tsv", "truth.csv")


class NoTruthError(InputError):
    """A corpus has no labels, which is usual for a test set."""


@dataclass(frozen=True)
class Search:
    """What is known while a truth is looked for."""

    options: ReadOptions
    wanted: Wanted
    hints: Callable[[], Collection[str]]
    """Reads what shows the edition, for a truth that fits several."""
    key: EditionKey | None
    """The edition, if the user or the input's files have settled it."""

    @classmethod
    def for_corpus(cls, corpus: Corpus, options: ReadOptions, wanted: Wanted) -> "Search":
        """A search for the labels of a corpus that is open."""
        return cls(options, wanted, corpus.edition_hints, options.edition or corpus.edition)

    @classmethod
    def for_path(
        cls, path: Path, options: ReadOptions, wanted: Wanted, hints: Collection[str] = ()
    ) -> "Search":
        """A search with no corpus. The files beside `path` show the edition, or else `hints`."""

        def shown() -> Collection[str]:
            return edition_hints(path if path.is_dir() else path.parent, options.lang) or hints

        return cls(options, wanted, shown, options.edition)

    def at(self, path: Path, corpus: Corpus | None = None) -> Truth:
        """The truth that `path` is or holds. If that is the open `corpus`, it is not read again."""
        folders.require(path)
        is_input = corpus and path.is_file() and path.samefile(corpus.path)
        if corpus and is_input and (truth := self.in_sheets(path, corpus.labels())):
            return truth
        with archives.unpacked(path) as place:
            if truth := self._at(folders.unwrap(place), corpus):
                return truth
        raise _no_truth_in(path)

    def _at(self, path: Path, corpus: Corpus | None) -> Truth | None:
        if files := pan_truth.json_files(path, self.key, self.options.truth_encoding):
            return pan_truth.read_json(files[0], self.key, self.options.truth_encoding)
        if path.is_dir():
            sheets = self.in_folder(path)
            options = replace(self.options, encoding=self.options.truth_encoding)
            sheets = sheets or inline_labels(table_files(path), options, self._columns)
        else:
            sheet = self._sheet(path)
            sheets = {_language_of(sheet, corpus): sheet}
        return self.in_sheets(path, sheets)

    def in_sheets(self, path: Path, sheets: Mapping[str, Sheet]) -> Truth | None:
        """What the sheets that were found at `path` mean."""
        if not sheets:
            return None
        if len(sheets) > 1 and (lang := self.options.lang):
            if lang not in sheets:
                raise InputError(f"{path} has no truth in {lang}, only {', '.join(sheets)}.")
            sheets = {lang: sheets[lang]}
        edition = pan_truth.recognise(
            list(sheets.values()), self.options.edition, lambda: {*self.hints(), *sheets}
        )
        files = {
            lang: interpret(sheet, edition, self.wanted, self.options.literal)
            for lang, sheet in sheets.items()
        }
        return Truth(files, edition)

    def in_folder(self, folder: Path) -> dict[str, Sheet]:
        """The truth files of a corpus's folder, by language."""
        sheets = {}
        for lang, subfolder in folders.language_folders(folder).items():
            files = folders.named(subfolder, [*_NAMES, f"{lang}.txt"])
            if files := files or folders.named(folder, [f"{lang}.txt", f"truth-{lang}.txt"]):
                sheets[lang] = self._sheet(files[0])
            elif sheet := pan_truth.in_file_names(subfolder):
                sheets[lang] = sheet
        if sheets:
            return sheets
        if files := folders.named(folder, [*_NAMES, f"{folder.resolve().name.lower()}.txt"]):
            return {UNDETERMINED: self._sheet(files[0])}
        files = table_files(folder)
        if files and all(p.suffix == ".txt" and p.stem in folders.PAN_LANGUAGES for p in files):
            return {file.stem: self._sheet(file) for file in files}
        return {UNDETERMINED: sheet} if (sheet := pan_truth.in_file_names(folder)) else {}

    @property
    def _columns(self) -> tuple[str, ...]:
        """The columns to read of a table of posts."""
        named = trait_columns(self.wanted.traits)
        names = set(map(trait_name, named))
        return named and (*named, *(c for c in self.wanted.columns if trait_name(c) not in names))

    def _sheet(self, path: Path) -> Sheet:
        return read_sheet(path, self.options, self._columns)


def read_truth(
    path: Path,
    options: ReadOptions,
    hints: Collection[str] = (),
    traits: Collection[str] = (),
    columns: Sequence[str] = (),
) -> Truth:
    """The truth at `path`, which is a truth file or a corpus.

    The authors' files beside it show its edition, and failing them `hints` do. `traits`, in the
    form of `--trait`, choose and type the columns of the user's own table, and `columns` are
    others to keep as they are. An edition's truth is read whole.
    """
    return Search.for_path(path, options, Wanted(traits, columns), hints).at(path)


def json_truths(path: Path, options: ReadOptions) -> list[Truth]:
    """The truths of a JSON Lines edition that `path` is or holds, with a training set's first."""
    files = pan_truth.json_files(folders.unwrap(path), options.edition, options.truth_encoding)
    return [pan_truth.read_json(file, options.edition, options.truth_encoding) for file in files]


def truth_of(
    corpus: Corpus, options: ReadOptions, path: Path | None = None, traits: Collection[str] = ()
) -> Truth:
    """The truth at `path`, or else the corpus's own, with only `traits` if any are named.

    A named trait that the truth file lacks is looked for among the corpus's own columns. One that
    is nowhere is no error here, since another corpus may have it: see `join_truths`.
    """
    search = Search.for_corpus(corpus, options, Wanted(traits))
    specs, truth = parse_traits(traits), None
    for source in filter(None, _sources(corpus, path, search)):
        if not corpus.from_shared_task:
            source = _with_ids_of(corpus, source)
        if specs:
            files = {lang: file.narrowed(specs) for lang, file in source.files.items()}
            source = replace(source, files=files)
        truth = source if truth is None else _merged(truth, source)
        names = {trait.name for file in truth.files.values() for trait in file.traits}
        if all(any(map(spec.is_met_by, names)) for spec in specs):
            break
    if truth:
        return truth
    if corpus.path.is_dir():
        raise _no_truth_in(corpus.path)
    remedy = "Name the truth file with --truth"
    if specs:
        lacking = " or ".join(spec.name for spec in specs)
        raise NoTruthError(f"{corpus.path} has no labels of {lacking}. {remedy}.")
    columns = "" if corpus.from_shared_task else ", or its own columns of labels with --trait"
    raise NoTruthError(f"{corpus.path} has no labels. {remedy}{columns}.")


def _sources(corpus: Corpus, path: Path | None, search: Search) -> Iterator[Truth | None]:
    """The places where a corpus's labels may be, each read only when its turn comes."""
    if path is not None:
        yield search.at(path, corpus)
    elif corpus.path.is_dir():
        yield search.in_sheets(corpus.path, search.in_folder(corpus.path))
    elif corpus.edition and (file := pan_truth.json_file_beside(corpus.path, corpus.edition)):
        yield pan_truth.read_json(file, corpus.edition, search.options.truth_encoding)
    yield search.in_sheets(corpus.path, corpus.labels())
    if path is None and corpus.path.is_file():
        yield from map(search.at, folders.named(corpus.path.parent, _NAMES)[:1])


def _with_ids_of(corpus: Corpus, truth: Truth) -> Truth:
    """`truth`, with its ids in the corpus's letter case."""
    known = (id_ for authors in corpus.languages.values() for id_ in authors.ids())
    new_ids = respellings(truth.ids, known)
    return replace(truth, files={lang: file.renamed(new_ids) for lang, file in truth.files.items()})


def _language_of(sheet: Sheet, corpus: Corpus | None) -> str:
    """A truth file's name is no language, apart from PAN's own `en.txt` of 2019."""
    lang = sheet.path.name.lower().removesuffix(".txt")
    languages = corpus.languages if corpus else folders.PAN_LANGUAGES
    return lang if sheet.names is None and lang in languages else UNDETERMINED


def _merged(truth: Truth, other: Truth) -> Truth:
    """`truth`, with the traits that only `other` has."""
    only = next(iter(other.files.values())) if len(other.files) == 1 else None
    files = {lang: _with_others(file, other.of(lang) or only) for lang, file in truth.files.items()}
    return replace(truth, files=files)


def _with_others(file: TruthFile, other: TruthFile | None) -> TruthFile:
    if other is None:
        return file
    unread = (*file.unread, *other.unread)
    if other.traits and not file.traits:
        return replace(other, unread=unread)
    held = [TraitSpec(trait.name) for trait in file.traits]
    for trait in other.traits:
        if not any(spec.is_met_by(trait.name) for spec in held):
            file = file.with_trait(trait.name, other.values(trait.name))
    return replace(
        file, lines=other.lines | file.lines, unread=unread, years=file.years or other.years
    )


def _no_truth_in(folder: Path) -> NoTruthError:
    return NoTruthError(
        f"{folder} has no labels. Add truth.txt, truth.tsv or truth.csv, or name the truth file."
    )
