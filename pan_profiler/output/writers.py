"""How a run is written: a file for each author, or one JSON Lines file, as the edition says."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pan_profiler.corpus.editions import Edition, JsonLines
from pan_profiler.data import Author, Prediction
from pan_profiler.output.prediction_xml import file_name, to_xml
from pan_profiler.system import replacing, write_whole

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
