"""What every input format gives: an opened corpus. Nothing above asks which format it was."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pan_profiler.corpus.account import Account
from pan_profiler.corpus.authors import Authors
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.sheet import Sheet
from pan_profiler.data import Genre


@dataclass(frozen=True)
class Source:
    """An input to open, and what the command wants of it."""

    path: Path
    options: ReadOptions
    scratch: Path
    """A folder for working files. Authors can be read for as long as it exists."""
    truth: Path | None = None
    """A truth file that the user named. If it lies among the texts, it is not read as one."""
    columns: Sequence[str] = ()
    """Columns to carry with each author. They arrive in `Author.columns`, under these names."""
    traits: Sequence[str] = ()
    """Columns that may hold labels. Those that the input has arrive through `Corpus.labels`."""
    languages: Collection[str] = ()
    """The model's languages. If there are several, a table's `lang` column chooses among them."""
    needs_labels: bool = False
    """The command trains. Of a folder with a training and a test file, the first is then meant."""


@dataclass(frozen=True)
class Corpus:
    """An opened input."""

    path: Path
    layout: str
    """What it was read as, such as `Query log`."""
    genre: Genre
    languages: Mapping[str, Authors]
    labels: Callable[[], Mapping[str, Sheet]] = dict
    """Reads the labels that the input itself holds, by language. `und` stands for any."""
    edition_hints: Callable[[], Collection[str]] = set
    """Reads what the files show of their edition, for truth that fits several."""
    from_shared_task: bool = False
    """A task's protocol holds: predictions take its form, and every labelled id has texts."""
    nested: bool = False
    """The authors lie in `<lang>/` folders."""
    notes: Sequence[str] = ()
    """Warnings about what reading left out, such as a log's empty and repeated rows."""
    folders: Mapping[str, Path] = field(default_factory=dict)
    """Where each language's files lie."""
    columns: Collection[str] = ()
    """Those of `Source.columns` that the authors carry."""
    summary: str = ""
    """One line that says what was read, where the format had to choose. Otherwise empty."""
    edition: int | str | None = None
    """The key of the edition, if the files alone settle it."""
    account: Account | None = None
    """What became of each row, if the input is a table."""


class Format(ABC):
    """One kind of input. `formats.FORMATS` lists them all."""

    @abstractmethod
    def recognises(self, source: Source) -> bool:
        """Whether the input is of this format. It is asked of every input, so it must be quick."""

    @abstractmethod
    def open(self, source: Source) -> Corpus:
        """Open an input that `recognises` accepted, or raise an `InputError` that says why not."""
