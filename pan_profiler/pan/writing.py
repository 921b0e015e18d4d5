"""Write a run as PAN's evaluators read it: whose form it takes, where it goes, and what it spares.

A run is an XML file for each author or one JSON Lines file, as the edition says.
"""

import hashlib
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from pan_profiler._util.messages import some, warn
from pan_profiler._util.outputs import Kind, check_folder, check_output, is_replaceable
from pan_profiler._util.system import replacing, write_whole
from pan_profiler.corpus import folders, json_lines
from pan_profiler.corpus.base import Corpus
from pan_profiler.data import Author, Label, Labels, Prediction, Trait
from pan_profiler.errors import InputError, UsageError
from pan_profiler.pan.editions import (
    JSON_LINES_ROWS,
    PLACEHOLDERS,
    Edition,
    EditionKey,
    JsonLines,
    edition_of,
)
from pan_profiler.pan.xml_files import parse_xml
from pan_profiler.traits import AGE, AGE_GROUP, age_group_of

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,119}")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_OUR_XML = re.compile(rb'<author id="[^"<]*"( [^\s="<>]+="[^"<]*")+/>\n')
_LARGEST_XML = 1 << 20


def file_name(author: Author) -> str:
    """`<id>.xml` if that is safe on any system, or else a safe part of the id and its hash."""
    if _PLAIN_NAME.fullmatch(author.id) and not (
        author.has_case_twin or _WINDOWS_DEVICE.fullmatch(author.id)
    ):
        return f"{author.id}.xml"
    digest = hashlib.sha256(author.id.encode(errors="surrogateescape")).hexdigest()[:16]
    return f"{re.sub(r'[^A-Za-z0-9]', '_', author.id[:40])}~{digest}.xml"


def format_label(label: Label) -> str:
    """A class as it is, and a number to six decimals."""
    return label if isinstance(label, str) else repr(round(label, 6) + 0.0)


def to_xml(prediction: Prediction, edition: Edition | None, genre: str = "") -> bytes:
    """The prediction with the edition's attributes in their order, or else with all its traits."""
    values = {"lang": prediction.lang}
    values |= {name: format_label(label) for name, label in prediction.labels.items()}
    if edition:
        derived = _age_group(prediction.labels, edition)
        values = PLACEHOLDERS | derived | values | {"genre": genre or edition.default_genre}
        sources = {name: edition.sources.get(name, name) for name in edition.attributes}
        values = {name: values[source] for name, source in sources.items() if source in values}
    try:
        return (
            etree.tostring(
                etree.Element("author", {"id": prediction.id, **values}), encoding="utf-8"
            )
            + b"\n"
        )
    except ValueError as error:
        raise InputError(
            f"The id or a label of {prediction.id!r} holds a character that XML forbids. "
            "Rename it, or write a table alone with --scores."
        ) from error


def _age_group(labels: Labels, edition: Edition) -> dict[str, str]:
    """The edition's group for an age that was predicted in years."""
    years = labels.get(AGE)
    groups = (
        group for trait in edition.traits if trait.name == AGE_GROUP for group in trait.classes
    )
    group = age_group_of(years, groups) if isinstance(years, float) else None
    return {AGE_GROUP: group} if group else {}


class RunWriter(ABC):
    """Writes a run into a folder. It is pickled to wherever a batch is predicted."""

    folder: Path

    @abstractmethod
    def add(self, author: Author, prediction: Prediction, scratch: Path) -> list[str]:
        """Write one prediction, or return the lines that `finish` needs to write it.

        `scratch` is a folder on the same file system. An `InputError` fails this author alone.
        """

    @abstractmethod
    def finish(self, lines: Iterable[str], scratch: Path) -> None:
        """End the run, given all that `add` returned, in the order of the input."""


@dataclass(frozen=True)
class XmlWriter(RunWriter):
    """`<id>.xml` for each author."""

    folder: Path
    edition: Edition | None

    def add(self, author: Author, prediction: Prediction, scratch: Path) -> list[str]:
        content = to_xml(prediction, self.edition, author.genre)
        write_whole(self.folder / file_name(author), content, scratch)
        return []

    def finish(self, lines: Iterable[str], scratch: Path) -> None:
        """Each file is already in place."""


@dataclass(frozen=True)
class JsonLinesWriter(RunWriter):
    """One file, which appears only when it is whole."""

    folder: Path
    layout: JsonLines
    fields: tuple[str, ...]

    def add(self, author: Author, prediction: Prediction, scratch: Path) -> list[str]:
        is_integer = self.layout.id_type is int and _INTEGER.fullmatch(author.id)
        record: dict[str, object] = {
            self.layout.id_field: int(author.id) if is_integer else author.id
        }
        for name in self.fields:
            if (label := prediction.labels.get(name)) is None:
                continue
            record[name] = label if isinstance(label, str) else round(label)
            if self.layout.probability_field and isinstance(label, str):
                probability = prediction.probabilities[name][label]
                record[self.layout.probability_field] = round(probability, 6)
        return [json.dumps(record)]

    def finish(self, lines: Iterable[str], scratch: Path) -> None:
        with (
            replacing(self.folder / self.layout.run, scratch) as temporary,
            temporary.open("w", encoding="utf-8", newline="\n") as file,
        ):
            file.writelines(f"{line}\n" for line in lines)


def open_writer(
    output: Path,
    corpus: Corpus,
    lang: str,
    ids: Iterable[str],
    *,
    traits: Sequence[Trait],
    trained_for: EditionKey | None,
    asked: EditionKey | None,
    force: bool,
) -> RunWriter:
    """The writer of one language's authors, or a `UsageError` if it would lose a user's file.

    The model predicts `traits` and was `trained_for` an edition, or for none. The user may have
    `asked` for an edition's form.
    """
    edition = _edition_for(corpus, traits, trained_for, asked)
    folder = _language_folder(output, lang, corpus, edition)
    check_folder(folder)
    # A worker may run in another folder, so the writer gets an absolute path.
    if edition and edition.json_lines:
        check_output(folder / edition.json_lines.run, _JSON_RUN, force=force)
        return JsonLinesWriter(folder.resolve(), edition.json_lines, edition.attributes)
    if folder.is_dir():
        _check_xml_files(folder, ids, force)
    return XmlWriter(folder.resolve(), edition)


def _is_our_xml(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_OUR_XML.fullmatch(file.read(_LARGEST_XML)))


def _is_our_json_run(path: Path) -> bool:
    """A truth has the same name, so each line must have our spacing and our order of fields."""
    orders = [
        (layout.id_field, *edition.attributes, layout.probability_field)
        for edition, layout in JSON_LINES_ROWS
        if layout.run == path.name
    ]

    def is_ours(line: json_lines.Line) -> bool:
        record = json_lines.parse(line, "")
        return line.content == f"{json.dumps(record)}\n".encode() and any(
            list(record) == [name for name in order if name in record] for order in orders
        )

    return all(map(is_ours, json_lines.file_lines(path)))


PREDICTION = Kind("a prediction", (), _is_our_xml)
_JSON_RUN = Kind("a run", (), _is_our_json_run)


def _edition_for(
    corpus: Corpus,
    traits: Sequence[Trait],
    trained_for: EditionKey | None,
    asked: EditionKey | None,
) -> Edition | None:
    """The edition whose form the predictions take: the user's, the input's, or the model's.

    A model that predicts none of its traits is a `UsageError`.
    """
    if asked or corpus.edition:
        edition = edition_of(asked or corpus.edition, traits)
        # A model of the user's own traits is not entering the task whose files these are.
        if edition and not (asked or trained_for or _answered(edition, traits)):
            return None
    else:
        edition = edition_of(trained_for, traits) if corpus.from_shared_task else None
        if edition and edition.run_file:  # its evaluator would not know these authors
            return None
    if edition:
        _check_traits(edition, traits, trained_for)
    return edition


def _language_folder(output: Path, lang: str, corpus: Corpus, edition: Edition | None) -> Path:
    """Output mirrors the input, unless the edition says otherwise."""
    rule = edition.folders if edition else "either"
    folder = output / lang if rule == "always" or (corpus.nested and rule != "flat") else output
    if folder.exists() and (
        any(folder.samefile(place) for place in corpus.folders.values() if corpus.path.is_dir())
        or _holds_authors(folder)
    ):
        raise UsageError(
            f"{folder} holds authors' files, which predictions could replace. Give -o another "
            "folder."
        )
    if edition and edition.run_file and _holds_a_tasks_truth(folder, edition.run_file, corpus):
        raise UsageError(
            f"{folder} holds a corpus, whose truth has the same name as the run: "
            f"{edition.run_file}. Give -o another folder."
        )
    return folder


def _check_xml_files(folder: Path, ids: Iterable[str], force: bool) -> None:
    """Refuse to replace a file that is named for one of these authors and is no prediction."""
    files = (file for file in folder.iterdir() if folders.is_xml(file.name))
    theirs = {file.name.lower() for file in files if not is_replaceable(file, PREDICTION)}
    if not theirs:
        return
    for id_ in ids:
        if (name := file_name(Author(id_, "", ()))).lower() in theirs:
            check_output(folder / name, PREDICTION, force=force)


def drop_superseded(writer: RunWriter, ids: Iterable[str], since_ns: int) -> None:
    """Remove an earlier run's predictions of authors who got none in this one."""
    if not isinstance(writer, XmlWriter):
        return
    for id_ in ids:
        path = writer.folder / file_name(Author(id_, "", ()))
        if is_replaceable(path, PREDICTION) and path.stat().st_mtime_ns < since_ns:
            path.unlink()


def stale_files(output: Path, since_ns: int) -> Iterator[str]:
    """Predictions in `output` that this run did not write."""
    for folder in (output, *folders.language_folders(output).values()):
        for entry in _xml_files(folder):
            if entry.stat().st_mtime_ns < since_ns:
                yield entry.path


def _answered(edition: Edition, traits: Sequence[Trait]) -> set[str]:
    """The edition's traits that the model predicts. An age in years gives its group."""
    predicted = {trait.name for trait in traits}
    predicted |= {AGE_GROUP for trait in traits if trait.name == AGE and trait.numeric}
    return {trait.name for trait in edition.traits} & predicted


def _check_traits(
    edition: Edition, traits: Sequence[Trait], trained_for: EditionKey | None
) -> None:
    due, answered = {trait.name: trait for trait in edition.traits}, _answered(edition, traits)
    if not answered:
        raise UsageError(
            f"The model predicts {', '.join(sorted(trait.name for trait in traits))}, and "
            f"{edition.name} asks for {', '.join(sorted(due))}. Train on that edition's corpus."
        )
    if lacking := sorted(due.keys() - answered - PLACEHOLDERS.keys()):
        warn(f"{edition.name} also asks for {', '.join(lacking)}, which the model lacks.")
    for trait in traits:
        listed = due.get(trait.name, trait).classes
        is_open = edition.open_classes and trait.name == edition.traits[-1].name
        if not is_open and (unlisted := set(trait.classes).difference(listed)):
            if len(unlisted) == len(trait.classes) and edition.key != trained_for:
                raise UsageError(
                    f"{edition.name} has none of the model's classes of {trait.name}, so every "
                    "answer would count as wrong. Train on that edition's corpus, or leave out "
                    "--edition."
                )
            warn(
                f"{edition.name} lacks some of the model's classes of {trait.name}: "
                f"{some(unlisted)}."
            )


def _holds_a_tasks_truth(folder: Path, name: str, corpus: Corpus) -> bool:
    """Whether a file of this name in `folder` would be taken for the truth of an input there."""
    pairs = [pair for _, layout in JSON_LINES_ROWS for pair in layout.files.items()]
    inputs = {source for source, truth in pairs if truth == name}
    if not inputs or not folder.is_dir():
        return False
    present = {file.lower() for file in folders.listing(folder)[0]}
    beside_input = corpus.edition is not None and folder.samefile(corpus.path.parent)
    return beside_input or not inputs.isdisjoint(present)


def _xml_files(folder: Path) -> Iterable[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        yield from (entry for entry in entries if folders.is_xml(entry.name) and entry.is_file())


def _holds_authors(folder: Path) -> bool:
    """A prediction is a few hundred bytes, so the largest file tells."""
    largest = max(_xml_files(folder), key=lambda entry: entry.stat().st_size, default=None)
    try:
        root = None if largest is None else parse_xml(Path(largest.path), repair=True)
    except InputError:
        return False
    return root is not None and root.tag == "author" and len(root) > 0
