"""What every input format gives: an opened corpus. Nothing above asks which format it was."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pan_profiler._util.messages import count, some
from pan_profiler.cells import MISSING
from pan_profiler.corpus import limits
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.posts import Posts
from pan_profiler.data import UNDETERMINED, Author, Genre
from pan_profiler.errors import UsageError

_SHOWN_READINGS = 3


class Authors(ABC):
    """One language's authors. It holds references, not texts, so it is cheap to pickle."""

    lang: str

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def ids(self) -> Iterator[str]:
        """Each author's id, in order."""

    @abstractmethod
    def sizes(self) -> Iterable[int]:
        """Each author's size in bytes."""

    @abstractmethod
    def read(self, index: int) -> Author:
        """One author, or an `InputError` that names the file."""

    @abstractmethod
    def select(self, indices: Sequence[int]) -> "Authors":
        """The authors at these places."""

    def batches(self, size: int, most: int) -> Iterator["Authors"]:
        """Consecutive authors, about `size` bytes and at most `most` authors at a time."""
        first = total = 0
        for end, author_size in enumerate(self.sizes(), 1):
            total += author_size
            if total >= size or end - first == most or end == len(self):
                yield self.select(range(first, end))
                first, total = end, 0


@dataclass(frozen=True)
class ListedAuthors(Authors):
    """Authors who are already in memory."""

    lang: str
    authors: Sequence[Author]

    def __len__(self) -> int:
        return len(self.authors)

    def ids(self) -> Iterator[str]:
        return (author.id for author in self.authors)

    def sizes(self) -> Iterator[int]:
        return (sum(map(len, author.texts)) for author in self.authors)

    def read(self, index: int) -> Author:
        return self.authors[index]

    def select(self, indices: Sequence[int]) -> "ListedAuthors":
        return ListedAuthors(self.lang, [self.authors[index] for index in indices])


def given_author(texts: Iterable[str] | str, lang: str = UNDETERMINED) -> Author:
    """An author from a program, within the same limits as one from a file.

    The texts are taken as they are, repeats and retweets too. A missing one is skipped.
    """
    if isinstance(texts, str):
        texts = texts.split("\n")
    elif isinstance(texts, Mapping) or hasattr(texts, "columns") or hasattr(texts, "column_names"):
        raise UsageError(
            "This is a table, where one author's texts are due. Give a table of posts to "
            "Model.predict, or give one column's texts."
        )
    elif hasattr(texts, "to_pylist"):  # Arrow wraps each value of a column
        texts = texts.to_pylist()
    kept, was_cut = limits.latest(filter(_is_text, texts), "An author")
    return Author("", lang, kept, was_cut=was_cut)


def _is_text(value: object) -> bool:
    """False for a missing value. Anything else that is no text is refused."""
    if isinstance(value, str):
        return True
    if value is None or str(value) in MISSING:  # as NumPy and pandas print theirs
        return False
    raise UsageError(f"A text must be a string, and {repr(value)[:60]} is none.")


@dataclass(frozen=True)
class Row:
    """An author's cells, and the line that they are on."""

    line: int
    id: str
    cells: Sequence[str]


@dataclass(frozen=True)
class Sheet:
    """Labels as a format or a truth file gives them, before they are interpreted."""

    path: Path
    rows: Sequence[Row]
    names: Sequence[str] | None = None
    """PAN's files have no header: the edition names their fields."""
    unread_columns: Sequence[str] = ()
    """The table's other columns, if only some were asked for."""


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
    reposts: bool = False
    """The model learnt from reposts, so a table keeps its own, marked in `Author.reposts`."""
    per_post: bool = False
    """Each post keeps its date and its values in `columns`, for `Corpus.posts`."""


@dataclass(frozen=True)
class ColumnsUsed:
    """A layout, and the columns that were used."""

    layout: str
    author: str
    text: str
    time: str | None

    def __str__(self) -> str:
        time = f"time: {self.time}" if self.time else "no time"
        return f"{self.layout}, with author: {self.author}, text: {self.text}, {time}"


@dataclass(frozen=True)
class ReadReport:
    """What was read from a table. Each row is one of its `texts`, or is counted in `left_out`."""

    readings: list[ColumnsUsed]
    """One for each way in which some file was read."""
    files: int
    rows: int
    authors: int
    texts: int
    left_out: dict[str, int]
    """The number of rows for each reason."""
    quoted_lines: int = 0
    """Quotations of other people that were taken out of the texts."""
    passed_over: list[str] = field(default_factory=list)
    """A folder's other files."""
    private_channels: dict[str, int] = field(default_factory=dict)
    """The private channels of a Slack export that were read, each with its number of posts."""

    @property
    def reasons(self) -> list[str]:
        """Such as `12 retweets` and `3 empty`."""
        return [
            f"{rows:,} {reason.removesuffix('s') if rows == 1 and ' ' not in reason else reason}"
            for reason, rows in self.left_out.items()
        ]

    @property
    def privacy(self) -> str:
        """A sentence on the private channels."""
        posts = count(sum(self.private_channels.values()), "post")
        channels = count(len(self.private_channels), "private channel")
        return f"This includes {posts} from {channels}: {some(self.private_channels)}."

    def summary(self, genre: Genre) -> str:
        """All of it on one line."""
        readings = "; ".join(map(str, self.readings[:_SHOWN_READINGS]))
        more = "; and others" if self.readings[_SHOWN_READINGS:] else ""
        texts = count(self.texts, "post")
        if genre == "queries":
            texts = f"{self.texts:,} {'query' if self.texts == 1 else 'queries'}"
        quotes = f" Quoted lines left out: {self.quoted_lines:,}." if self.quoted_lines else ""
        files = f" Files passed over: {some(self.passed_over)}." if self.passed_over else ""
        private = f" {self.privacy}" if self.private_channels else ""
        return (
            f"Read {texts} of {count(self.authors, 'author')} from {readings}{more}.{private} "
            f"Rows left out: {', '.join(self.reasons) or 'none'}.{quotes}{files}"
        )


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
    folders: Mapping[str, Path] = field(default_factory=dict)
    """Where each language's files lie."""
    columns: Collection[str] = ()
    """Those of `Source.columns` that the authors carry."""
    summary: str = ""
    """One line that says what was read, where the format had to choose. Otherwise empty."""
    edition: int | str | None = None
    """The key of the edition, if the files alone settle it."""
    report: ReadReport | None = None
    """What became of each row, if the input is a table."""
    stored_posts: Posts | None = None
    """A table's own `posts`."""

    @property
    def posts(self) -> Posts:
        """The posts, to be counted by author and by their own columns and dates."""
        return self.stored_posts or Posts(self.path, self.languages)


class Format(ABC):
    """One kind of input. `formats.FORMATS` lists them all."""

    @abstractmethod
    def recognises(self, source: Source) -> bool:
        """Whether the input is of this format. It is asked of every input, so it must be quick."""

    @abstractmethod
    def open(self, source: Source) -> Corpus:
        """Open an input that `recognises` accepted, or raise an `InputError` that says why not."""
