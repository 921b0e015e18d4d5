"""One XML file for each author, as PAN's evaluators read it.

How a run is written: a file for each author, or one JSON Lines file, as the edition says.
"""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from lxml import etree

from pan_profiler._util.system import replacing, write_whole
from pan_profiler.corpus.labels.ages import group_of
from pan_profiler.corpus.labels.trait_specs import AGE, AGE_GROUP, trait_name
from pan_profiler.corpus.pan.editions import PLACEHOLDERS, Edition, JsonLines
from pan_profiler.data import Author, Label, Labels, Prediction
from pan_profiler.errors import InputError

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,119}")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)

# A model of format 1 may have a trait such as `nº_hijos`, which is no name in XML.
_attribute_name = lru_cache(maxsize=1024)(trait_name)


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
    values |= {_attribute_name(n): format_label(label) for n, label in prediction.labels.items()}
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
    group = group_of(years, groups) if isinstance(years, float) else None
    return {AGE_GROUP: group} if group else {}


_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")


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
