"""A model folder: `model.json`, and the weight files that it names. See `docs/model-format.md`."""

import hashlib
import json
import mmap
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from pan_profiler._util.arrays import Array, arrays_in, map_file, save_arrays
from pan_profiler._util.system import locked, replacing
from pan_profiler.data import Genre, Trait
from pan_profiler.errors import DamagedFileError, ModelError, UsageError
from pan_profiler.pan.editions import EditionKey
from pan_profiler.traits import trait_name

FORMAT_VERSION = 4
MANIFEST = "model.json"
_LOCK = ".model.lock"

_DIGEST_DIGITS = 16
"""Hexadecimal digits of SHA-256 in a name. They guard against accidents, not against forgery."""
_WEIGHT_FILE = re.compile(r"[a-z0-9-]+/[a-z0-9-]+\.safetensors")


@dataclass(frozen=True)
class TrainedCorpus:
    """One of the corpora that an entry was trained on."""

    name: str
    authors: int
    traits: list[str]
    """Those that it had labels for."""


@dataclass(frozen=True)
class Entry:
    """One method or blend, fitted for one language. Format 1 lacks the fields with defaults."""

    lang: str
    method: str
    weights: str | None
    """None for a blend."""
    embeddings: str | None
    config: dict[str, Any]
    traits: tuple[Trait, ...]
    priors: list[list[float]]
    """For each trait, the scores of an author with no text."""
    edition: EditionKey | None
    trained_on: Genre
    authors: int
    seed: int
    calibration: str | None = None
    members: tuple["Entry", ...] = ()
    """A blend's methods, as they were when its weights were fitted."""
    decisions: dict[str, dict[str, Any]] = field(default_factory=dict)
    corpora: tuple[TrainedCorpus, ...] = ()
    balanced: bool = False
    retweets: bool = False
    """It learnt from retweets, so a table's reposts are read for it. From format 3 on."""
    detector: str | None = None
    """The language of the bundled detector that it uses, if any. From format 3 on."""

    @property
    def key(self) -> tuple[str, str]:
        """A folder has one entry for each language and method."""
        return self.lang, self.method

    @property
    def files(self) -> list[str]:
        """The weight files that it needs, relative to the model folder."""
        names = [*filter(None, [self.weights, self.embeddings, self.calibration])]
        return names + [name for member in self.members for name in member.files]


def bundled_folder() -> Path:
    """The default model: inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "models" if (package / "models").is_dir() else package.parent / "models"


def read_manifest(folder: Path) -> list[Entry]:
    """A model folder's entries, or a `ModelError` that says why it is no usable model."""
    path = folder / MANIFEST
    if not path.is_file():
        raise ModelError(
            f"{folder} is no model: it has no {MANIFEST}. Give a folder that train wrote."
        )
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"{path} has format version {manifest['format_version']}, and this pan-profiler "
                f"reads up to {FORMAT_VERSION}. Upgrade pan-profiler."
            )
        for fields in manifest["entries"] if manifest["format_version"] > 1 else ():
            if fields.pop("checksum") != _checksum(fields):
                raise DamagedFileError(path)
        entries = [_entry(fields) for fields in manifest["entries"]]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedFileError(path) from error
    if not entries or not all(_WEIGHT_FILE.fullmatch(str(f)) for e in entries for f in e.files):
        raise DamagedFileError(path)
    return entries


def format_version(folder: Path) -> int:
    """The version that a readable model was saved in."""
    return int(json.loads((folder / MANIFEST).read_bytes())["format_version"])


def existing_entries(folder: Path, force: bool = False) -> list[Entry]:
    """The entries of a folder that is to be trained into, and need not be a model yet.

    With `force`, a manifest that is damaged or another program's counts as none.
    """
    try:
        return read_manifest(folder) if (folder / MANIFEST).exists() else []
    except DamagedFileError as error:
        if force:
            return []
        raise UsageError(
            f"{folder / MANIFEST} is damaged, or is another program's. Give -o another folder, or "
            "--force (in Python, force=True) to replace it."
        ) from error


def check_replacement(old: Entry, traits: Sequence[Trait], folder: Path) -> None:
    """Refuse to replace an entry by one with `traits`, if that would lose one of its own."""
    kept = {trait.name for trait in traits}
    if lost := ", ".join(trait.name for trait in old.traits if trait.name not in kept):
        raise UsageError(
            f"{folder} has a {old.method} model of {lost} for {old.lang}, which this training "
            "would replace with one that does not predict it. Give -o another folder, train all "
            "the traits together, or give --force (in Python, force=True) to drop it."
        )


def commit(
    folder: Path, staging: Path, entries: Sequence[Entry], force: bool = False
) -> list[Entry]:
    """Add entries whose files are in `staging`, and return those that were kept from before.

    Weight files are named for their content, so none is overwritten with something else. The
    model changes in one step, when the manifest is renamed. Trainings that finish together take
    turns, so each keeps the other's entries.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / _LOCK):
        before = existing_entries(folder, force)
        traits = {entry.key: entry.traits for entry in entries}
        for old in before:
            if old.key in traits and not force:
                check_replacement(old, traits[old.key], folder)
        return _commit(folder, staging, entries, before)


def _commit(
    folder: Path, staging: Path, entries: Sequence[Entry], before: Sequence[Entry]
) -> list[Entry]:
    replaced = {entry.key for entry in entries}
    kept = [entry for entry in before if entry.key not in replaced]
    after = sorted([*kept, *entries], key=lambda entry: entry.key)
    written = [fields | {"checksum": _checksum(fields)} for fields in map(asdict, after)]
    manifest = {"format_version": FORMAT_VERSION, "entries": written}
    try:
        (staging / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
        for name in [*_files(entries), MANIFEST]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            _copy_durably(staging / name, folder / name)
    finally:
        for name in _files([*before, *entries]) - _files(existing_entries(folder, force=True)):
            with suppress(FileNotFoundError, PermissionError):  # Windows keeps an opened file
                (folder / name).unlink()
    return kept


def store_arrays(arrays: Mapping[str, Array], folder: Path, lang: str, kind: str) -> str:
    """Save arrays in a model folder, and return the name that the manifest knows them by."""
    (folder / lang).mkdir(parents=True, exist_ok=True)
    save_arrays(arrays, draft := folder / lang / kind)
    with map_file(draft) as content:
        name = f"{lang}/{kind}-{_digest(content)}.safetensors"
    draft.replace(folder / name)
    return name


def checked_arrays(content: mmap.mmap, path: Path) -> dict[str, Array]:
    """The arrays of a mapped weight file, if its content still has the digest in its name."""
    if not path.stem.endswith(_digest(content)):
        raise DamagedFileError(path)
    return arrays_in(content, path)


def format_1_weights_fit(traits: Sequence[Trait], arrays: Mapping[str, Array]) -> bool:
    """Whether these weights were fitted for as many traits, of as many classes each.

    Format 1 has no checksum, so this is all that shows a damaged manifest.
    """
    if "target_centre" in arrays:  # a network, which refuses other widths as it loads
        return len(arrays["target_centre"]) == len(traits)
    widths = []
    for number in count():
        names = [f"bias{number}", f"{number}.bias", f"{number}.value"]  # stack, linear, forest
        if not (present := [arrays[name] for name in names if name in arrays]):
            break
        widths.append(present[0].shape[-1])
    return not widths or widths == [trait.width for trait in traits]


def _copy_durably(source: Path, target: Path) -> None:
    with replacing(target) as temporary, source.open("rb") as old, temporary.open("wb") as new:
        shutil.copyfileobj(old, new)
        new.flush()
        os.fsync(new.fileno())


def _files(entries: Iterable[Entry]) -> set[str]:
    return {name for entry in entries for name in entry.files}


def _entry(fields: dict[str, Any]) -> Entry:
    # An entry of format 1, which has no calibration, may have a name that XML forbids: `nº_hijos`.
    named = str if fields.get("calibration") else trait_name
    traits = tuple(
        Trait(
            named(trait["name"]), tuple(trait["classes"]), trait["range"] and tuple(trait["range"])
        )
        for trait in fields["traits"]
    )
    if not traits or [trait.width for trait in traits] != list(map(len, fields["priors"])):
        raise ValueError("the traits and their priors do not match")
    members = tuple(map(_entry, fields.get("members", ())))
    if bool(members) == bool(fields["weights"]):
        raise ValueError("an entry has either weights or members")
    corpora = tuple(TrainedCorpus(**corpus) for corpus in fields.get("corpora", ()))
    return Entry(**{**fields, "traits": traits, "members": members, "corpora": corpora})


def _checksum(fields: dict[str, Any]) -> str:
    return _digest(json.dumps(fields, sort_keys=True).encode())


def _digest(content: bytes | mmap.mmap) -> str:
    """The short digest by which a model notices that it has been changed."""
    return hashlib.sha256(content).hexdigest()[:_DIGEST_DIGITS]
