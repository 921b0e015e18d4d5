"""One language's authors, who are read only when asked for."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pan_profiler.corpus import limits
from pan_profiler.data import UNDETERMINED, Author
from pan_profiler.errors import UsageError

_MISSING = ("nan", "<na>", "nat")
"""How NumPy and pandas print their missing values."""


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
    if value is None or str(value).lower() in _MISSING:
        return False
    raise UsageError(f"A text must be a string, and {repr(value)[:60]} is none.")
