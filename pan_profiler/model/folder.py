"""An opened model folder, which goes on working whatever then happens to its files."""

import mmap
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pan_profiler._util.arrays import Array, map_file
from pan_profiler._util.settings import changed
from pan_profiler._util.system import write_whole
from pan_profiler.errors import DamagedFileError, UsageError
from pan_profiler.methods import METHODS, method_class
from pan_profiler.methods.base import Context, Method
from pan_profiler.model.manifest import (
    MANIFEST,
    Entry,
    checked_arrays,
    format_1_weights_fit,
    read_manifest,
)
from pan_profiler.model.predictor import Predictor


class ModelFolder:
    """Some entries, with their weight files mapped into memory.

    Mapping reads nothing, and keeps a file's content though training later deletes the file.
    """

    def __init__(self, path: Path, entries: Sequence[Entry]) -> None:
        self.path, self.entries = path, entries
        self._contents: dict[str, mmap.mmap] = {}
        self._predictors: dict[tuple[object, ...], Predictor] = {}
        self._arrays: dict[str, dict[str, Array]] = {}
        for name in self._names(entries):
            with suppress(DamagedFileError, OSError):  # an error only for an entry that is used
                self._contents[name] = map_file(path / name)

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open the folder as its manifest now describes it."""
        folder = cls(path, read_manifest(path))
        is_whole = len(folder._contents) == len(cls._names(folder.entries))
        # A training may have replaced the model between reading the manifest and its files.
        return folder if is_whole or read_manifest(path) == folder.entries else cls.open(path)

    def __reduce__(self) -> tuple[type[Self], tuple[Path, Sequence[Entry]]]:
        return type(self), (self.path, self.entries)  # another process maps the files itself

    @property
    def languages(self) -> list[str]:
        """The languages that it has an entry for."""
        return sorted({entry.lang for entry in self.entries})

    @property
    def is_general(self) -> bool:
        """Whether it learnt a language from several corpora, and is for no one shared task."""
        is_for_a_task = any(entry.edition for entry in self.entries)
        return not is_for_a_task and any(len(entry.corpora) > 1 for entry in self.entries)

    def arrays(self, name: str) -> dict[str, Array]:
        """A weight file's arrays, or a `DamagedFileError` if it is not as it was saved."""
        if name not in self._arrays:
            path = self.path / name
            self._contents[name] = self._contents.get(name) or map_file(path)
            self._arrays[name] = checked_arrays(self._contents[name], path)
        return dict(self._arrays[name])

    def check(self, entry: Entry) -> None:
        """Raise a `DamagedFileError` if an entry's files are damaged, or do not suit it."""
        arrays = {name: self.arrays(name) for name in entry.files}
        for single in entry.members or [entry]:
            if single.method not in METHODS or not (
                single.calibration or format_1_weights_fit(single.traits, arrays[single.files[0]])
            ):
                raise DamagedFileError(self.path / MANIFEST)

    def predictor(self, entry: Entry, device: str = "auto", threads: int = 1) -> Predictor:
        """One of the entries, ready to predict. It is loaded once."""
        key = (entry.method, *entry.files, device, threads)
        if key not in self._predictors:
            self.check(entry)
            self._predictors[key] = self._load(entry, device, threads)
        return self._predictors[key]

    def copy_weights(self, entries: Iterable[Entry], target: Path) -> None:
        """Write the files of some entries into another folder, as they were when opened."""
        for entry in entries:
            self.check(entry)
            for name in entry.files:
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                write_whole(target / name, memoryview(self._contents[name]))

    def _load(self, entry: Entry, device: str, threads: int) -> Predictor:
        members = [self.predictor(member, device, threads) for member in entry.members]
        if members and not entry.calibration:  # an even blend, which describes text as its first
            return replace(members[0], members=members, calibration=None)
        predictor = Predictor(
            members or [self._method(entry, device, threads)],
            entry.priors,
            decisions=entry.decisions,
            detector=entry.detector,
        )
        return (
            predictor.with_arrays(self.arrays(entry.calibration))
            if entry.calibration
            else predictor
        )

    def _method(self, entry: Entry, device: str, threads: int) -> Method[Any]:
        embeddings = None
        if entry.embeddings:
            from pan_profiler.embeddings.vectors import Embeddings

            embeddings = Embeddings.from_arrays(self.arrays(entry.embeddings))
        kind = method_class(entry.method)
        try:
            config = changed(kind.presets["default"], entry.config)
        except UsageError as error:
            raise DamagedFileError(self.path / MANIFEST) from error
        context = Context(embeddings, device, threads, entry.seed)
        return kind(config, entry.traits, self.arrays(entry.files[0]), context)

    @staticmethod
    def _names(entries: Iterable[Entry]) -> set[str]:
        return {name for entry in entries for name in entry.files}
