"""Read a run back: a folder of prediction files, or a score table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pan_profiler.corpus import folders
from pan_profiler.corpus.pan import safe_xml
from pan_profiler.data import UNDETERMINED
from pan_profiler.errors import InputError
from pan_profiler.output import score_reading

Attributes = dict[str, str]


@dataclass
class Run:
    path: Path
    predictions: dict[str, dict[str, Attributes]] = field(default_factory=dict)
    """By language, then by id."""
    nested: bool = False
    is_table: bool = False
    strays: list[str] = field(default_factory=list)
    """What lies among the predictions and is none, with the reason."""

    @property
    def signs(self) -> set[str]:
        """Its languages and genres, which help to recognise the edition."""
        firsts = (next(iter(own.values())) for own in self.predictions.values())
        return {*self.predictions, *(first.get("type", "").lower() for first in firsts)}


def read_run(path: Path) -> Run:
    folders.require(path)
    if path.is_dir():
        run = Run(path := folders.unwrap(path))
        subfolders = folders.language_folders(path)
        run.nested = bool(subfolders) and not any(map(folders.is_xml, folders.listing(path)[0]))
        places = subfolders.items() if run.nested else [("", path)]
        found = (entry for lang, folder in places for entry in _files(folder, lang, run.strays))
    else:
        run = Run(path, is_table=True)
        rows = enumerate(score_reading.read_labels(path), 1)
        found = ((row.get("lang", ""), f"{path}, row {n},", row) for n, row in rows if "id" in row)

    sources: dict[tuple[str, str], str] = {}
    for declared, source, attributes in found:
        lang, id_ = declared.strip().lower() or UNDETERMINED, attributes["id"]
        if sources.setdefault((lang, id_), source) != source:
            raise InputError(f"{sources[lang, id_]} and {source} both predict {id_!r}. Remove one.")
        run.predictions.setdefault(lang, {})[id_] = attributes
    if not run.predictions:
        raise InputError(" ".join([f"{path} holds no predictions.", *run.strays[:1]]))
    return run


def _files(folder: Path, lang: str, strays: list[str]) -> Iterator[tuple[str, str, Attributes]]:
    for path in sorted(folder.iterdir()):
        try:
            if path.name.startswith(".") or not path.is_file():
                raise InputError(f"{path} is no prediction.")
            root = safe_xml.parse(path)
            if root.get("id") is None or len(root):
                raise InputError(f"{path} is no prediction: an empty <author> with an id.")
        except InputError as error:
            strays.append(str(error))
        else:
            attributes = {str(name): str(value) for name, value in root.items()}
            yield lang or attributes.get("lang", ""), str(path), attributes
