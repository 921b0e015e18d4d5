"""Runs as PAN's evaluators read them, and the scores as TIRA reads them.

A run is an XML file for each author or one JSON Lines file, as the edition says.
"""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from lxml import etree

from pan_profiler._util.messages import some
from pan_profiler._util.system import replacing, write_whole
from pan_profiler.corpus import folders, json_lines
from pan_profiler.data import UNDETERMINED, Author, Label, Labels, Prediction
from pan_profiler.errors import InputError
from pan_profiler.pan.editions import JSON_LINES_ROWS, PLACEHOLDERS, Edition, JsonLines
from pan_profiler.pan.json_lines import read_by_id
from pan_profiler.pan.xml_files import parse_xml
from pan_profiler.traits import AGE, AGE_GROUP, age_group_of

Attributes = dict[str, str]

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,119}")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)

# The evaluators of XML runs are in Java, and those of JSON Lines runs in Python.
_JAVA_BLOCK = 'measure{{\n\tkey:"{}" \n\tvalue:"{}"\n}}\n'
_PYTHON_BLOCK = 'measure{{\n  key: "{}"\n  value: "{}"\n}}\n'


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


def writer_for(folder: Path, edition: Edition | None) -> RunWriter:
    """The writer of the files that the edition's evaluator reads."""
    if edition and edition.json_lines:
        return JsonLinesWriter(folder, edition.json_lines, edition.attributes)
    return XmlWriter(folder, edition)


@dataclass
class Run:
    """Someone's predictions, as text."""

    path: Path
    predictions: dict[str, dict[str, Attributes]] = field(default_factory=dict)
    """By language, then by id."""
    nested: bool = False
    is_table: bool = False
    strays: list[str] = field(default_factory=list)
    """What lies among the predictions and is none, with the reason."""
    file: Path | None = None
    """The JSON Lines file that it was read from, if it is in an edition's one file."""
    rejections: list[str] = field(default_factory=list)
    """What in that file the official evaluator would crash on."""

    @property
    def hints(self) -> set[str]:
        """Its languages and genres, which help to recognise the edition."""
        firsts = (next(iter(by_id.values())) for by_id in self.predictions.values())
        return {*self.predictions, *(first.get("type", "").lower() for first in firsts)}

    def all_attributes(self) -> Iterator[Attributes]:
        """Each prediction, of any language."""
        return (attributes for by_id in self.predictions.values() for attributes in by_id.values())

    def fill(self, entries: Iterable[tuple[str, str, Attributes]]) -> None:
        """Take in each prediction's language, place and attributes. An author may have one."""
        places: dict[tuple[str, str], str] = {}
        for declared, place, attributes in entries:
            lang, id_ = declared.strip().lower() or UNDETERMINED, attributes["id"]
            if (first := places.setdefault((lang, id_), place)) != place:
                raise InputError(f"{first} and {place} both predict {id_!r}. Remove one.")
            self.predictions.setdefault(lang, {})[id_] = attributes
        if not self.predictions:
            raise InputError(" ".join([f"{self.path} holds no predictions.", *self.strays[:1]]))


def read_pan_run(path: Path, edition: Edition | None) -> Run | None:
    """The run at `path`, or None for a file that is no edition's.

    Of a folder with a file for each subtask, `edition`'s is read.
    """
    if json_run := _json_run(path, edition):
        return _read_json(path, *json_run)
    if path.is_file():
        return None
    subfolders = folders.language_folders(path)
    run = Run(
        path, nested=bool(subfolders) and not any(map(folders.is_xml, folders.listing(path)[0]))
    )
    places = subfolders.items() if run.nested else [("", path)]
    entries = [entry for lang, folder in places for entry in _files(folder, lang, run.strays)]
    if not entries and edition and edition.run_file:
        raise InputError(f"{path} holds no {edition.run_file}, which is a run of {edition.name}.")
    run.fill(entries)
    return run


def _files(folder: Path, lang: str, strays: list[str]) -> Iterator[tuple[str, str, Attributes]]:
    for path in sorted(folder.iterdir()):
        try:
            if path.name.startswith(".") or not path.is_file():
                raise InputError(f"{path} is no prediction.")
            root = parse_xml(path)
            if root.get("id") is None or len(root):
                raise InputError(f"{path} is no prediction: an empty <author> with an id.")
        except InputError as error:
            strays.append(str(error))
        else:
            attributes = {str(name): str(value) for name, value in root.items()}
            yield lang or attributes.get("lang", ""), str(path), attributes


def _json_run(path: Path, edition: Edition | None) -> tuple[Path, Edition, JsonLines] | None:
    """The edition's run file that `path` is or holds, and its row."""
    due = [row for row in JSON_LINES_ROWS if row[0] == edition]
    if path.is_file():
        rows = due or [row for row in JSON_LINES_ROWS if row[1].run == path.name.lower()]
        is_json = path.suffix.lower() in json_lines.SUFFIXES
        is_score_table = any("lang" in record for record in json_lines.first_records(path))
        is_named = any(layout.run == path.name.lower() for _, layout in rows)
        return (path, *rows[0]) if rows and is_json and (is_named or not is_score_table) else None
    names = {name.lower(): name for name in folders.listing(path)[0]}
    if not due and (any(map(folders.is_xml, names)) or folders.language_folders(path)):
        return None
    present = {row[1].run: row for row in due or JSON_LINES_ROWS[::-1] if row[1].run in names}
    if len(present) > 1:
        raise InputError(f"{path} holds the runs {', '.join(sorted(present))}. Give one of them.")
    return next(((path / names[name], *row) for name, row in present.items()), None)


def _read_json(path: Path, file: Path, edition: Edition, layout: JsonLines) -> Run:
    by_id, mistyped = read_by_id(file, layout)
    if not by_id:
        raise InputError(f"{file} holds no predictions.")
    predictions = {
        id_: {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in record.items()
            if value is not None and name not in (layout.id_field, layout.probability_field)
        }
        | {"id": id_}
        for id_, (_, record) in by_id.items()
    }
    run = Run(path, {edition.languages[0]: predictions}, file=file)
    if mistyped:
        given, due = ("strings", "integers") if layout.id_type is int else ("numbers", "strings")
        run.rejections.append(
            f"{file} has ids that are {given}, where {due} are due: {some(mistyped)}. They are "
            "matched here; the official evaluator would crash on them."
        )
    return run


def four_decimals(value: float) -> str:
    """As the official evaluators round: a tie goes up, so 1/32 is 0.0313."""
    return str(Decimal(repr(float(value))).quantize(Decimal("0.0001"), ROUND_HALF_UP))


def write_prototext(
    measures: Iterable[tuple[str, str]], folder: Path, edition: Edition | None = None
) -> None:
    """Write the keys and values in the layout of the edition's evaluator."""
    block = _PYTHON_BLOCK if edition and edition.json_lines else _JAVA_BLOCK
    blocks = (block.format(key, value) for key, value in measures)
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "evaluation.prototext", "".join(blocks))
