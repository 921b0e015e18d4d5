"""A corpus: for each language, authors who are read only when asked for."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pan_profiler.corpus import limits
from pan_profiler.data import UNDETERMINED, Author
from pan_profiler.errors import UsageError

Kind = Literal["posts", "queries"]

LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8})?")


class Authors(ABC):
    """One language's authors. It holds references, not texts, so it is cheap to pickle."""

    lang: str

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def ids(self) -> Iterator[str]: ...

    @abstractmethod
    def sizes(self) -> Iterable[int]:
        """Each author's size in bytes."""

    @abstractmethod
    def read(self, index: int) -> Author:
        """One author, or an `InputError` that names the file."""

    @abstractmethod
    def select(self, indices: Sequence[int]) -> "Authors": ...

    def batches(self, size: int, most: int) -> Iterator["Authors"]:
        """Consecutive authors, about `size` bytes and at most `most` authors at a time."""
        first = total = 0
        for end, author_size in enumerate(self.sizes(), 1):
            total += author_size
            if total >= size or end - first == most or end == len(self):
                yield self.select(range(first, end))
                first, total = end, 0


@dataclass(frozen=True)
class Corpus:
    path: Path
    kind: Kind
    languages: Mapping[str, Authors]
    nested: bool = False
    """The authors lie in `<lang>/` folders."""
    notes: Sequence[str] = ()
    """What reading left out, such as a log's empty and repeated rows."""
    folders: Mapping[str, Path] = field(default_factory=dict)
    """Where each language's files lie."""


@dataclass(frozen=True)
class ReadOptions:
    """How to read a corpus, where that cannot be recognised from the files."""

    lang: str | None = None
    edition: int | None = None
    encoding: str = "utf-8"
    user_column: str | None = None
    query_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None

    def __post_init__(self) -> None:
        if self.lang is not None:
            object.__setattr__(self, "lang", self.lang.strip().lower().replace("_", "-"))
            if not LANGUAGE_CODE.fullmatch(self.lang):
                raise UsageError(f"{self.lang!r} is no language code: give one like en or pt.")
        try:
            "".encode(self.encoding)
        except LookupError as error:
            raise UsageError(
                f"{self.encoding!r} is no text encoding: give one like utf-8, gbk or cp1252."
            ) from error


def given_author(texts: Iterable[str] | str, lang: str = UNDETERMINED) -> Author:
    """An author from a program, within the same limits as one from a file."""
    kept, was_cut = limits.latest(
        texts.split("\n") if isinstance(texts, str) else texts, "An author"
    )
    return Author("", lang, kept, was_cut=was_cut)
