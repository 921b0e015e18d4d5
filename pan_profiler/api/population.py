"""The authors whom `sample`, `shares` and `regress` are about, read with no model."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.late_pandas import pd
from pan_profiler._util.messages import count, warn
from pan_profiler.corpus.base import Authors, Corpus
from pan_profiler.corpus.posts import Counts, Posts
from pan_profiler.data import CHARACTERS, ID, KEPT, LANG, PERIOD, POSTS, TEXT_COUNT, WEIGHT, Texts
from pan_profiler.errors import InputError
from pan_profiler.groups.population import Group, Grouping, groups_of


@dataclass(frozen=True)
class Population:
    """An input's authors and their columns. A table of predictions may stand in for the input."""

    posts: Posts
    corpus: Corpus | None = None
    listed: pd.DataFrame | None = None
    """Without a corpus, the authors of the table of predictions."""

    @classmethod
    def read(cls, corpus: Corpus) -> Self:
        """The authors of a corpus that was opened with `per_post`, and with the columns to use."""
        return cls(corpus.posts, corpus)

    @property
    def authors(self) -> pd.DataFrame:
        """A row for each author who can be read: their id, language and amount of text."""
        return self._authors_and_failures[0]

    @property
    def failures(self) -> list[str]:
        """Why each of the other authors cannot be read."""
        return self._authors_and_failures[1]

    def groups(self, grouping: Grouping) -> list[Group]:
        """Each group's members, as rows of `authors`."""
        return groups_of(self.authors, self._table(self._count(grouping)[0], grouping), grouping)

    def columns(self, grouping: Grouping) -> tuple[pd.DataFrame, int]:
        """The table of columns, and how many posts are in no period for want of a date."""
        posts, undated = self._count(grouping)
        if undated:
            warn(f"No {grouping.per} includes the {count(undated, 'post')} with no date.")
        grouping.check(posts)
        return self._table(posts, grouping), undated

    def covariates(self, names: Collection[str], weighing: Grouping) -> pd.DataFrame:
        """The table of columns with one row an author, and their number or word in `names`."""
        table = self.columns(weighing)[0]
        return table.assign(**{KEPT + n: table[ID].map(self.posts.per_author(n)) for n in names})

    def texts(self, ids: Iterable[str]) -> Iterator[Texts]:
        """Each of these authors' own texts. It needs a corpus."""
        return (
            authors.read(place).own_texts for authors, place in map(self._places.__getitem__, ids)
        )

    @cached_property
    def _places(self) -> dict[str, tuple[Authors, int]]:
        assert self.corpus
        return {
            id_: (authors, place)
            for authors in self.corpus.languages.values()
            for place, id_ in enumerate(authors.ids())
        }

    @cached_property
    def _authors_and_failures(self) -> tuple[pd.DataFrame, list[str]]:
        if self.corpus is None:
            return self.listed, []
        failures: list[str] = []
        # A table's posts were counted as it was read. Other authors' files must be opened.
        counts = self.posts.count().get((), {}) if self.corpus.report else None
        rows = []
        for lang, authors in self.corpus.languages.items():
            if counts is None:
                rows += [(id_, lang, *sizes) for id_, *sizes in _measured(authors, failures)]
            else:
                sizes = zip(authors.ids(), authors.sizes(), strict=True)
                rows += [(id_, lang, counts.get(id_, 0), size) for id_, size in sizes]
        return pd.DataFrame(rows, columns=[ID, LANG, TEXT_COUNT, CHARACTERS]), failures

    def _count(self, grouping: Grouping) -> tuple[Counts, int]:
        posts = self.posts.count(grouping.split_by, grouping.per)
        undated = [key for key in posts if grouping.per and not key[-1]]
        return posts, sum(sum(posts.pop(key).values()) for key in undated)

    def _table(self, posts: Counts, grouping: Grouping) -> pd.DataFrame:
        names = [*(KEPT + name for name in grouping.split_by), *([PERIOD] if grouping.per else [])]
        cells: dict[str, Sequence[object]] = {ID: [id_ for own in posts.values() for id_ in own]}
        for place, name in enumerate(names):
            cells[name] = [key[place] for key, own in posts.items() for _ in own]
        if self.corpus and self.corpus.report:
            cells[POSTS] = [number for own in posts.values() for number in own.values()]
        table = pd.DataFrame(cells).astype({ID: str})
        if grouping.weight_column:
            table[WEIGHT] = table[ID].map(self._weights(grouping.weight_column))
        return table

    def _weights(self, column: str) -> dict[str, float]:
        weights = {}
        for id_, weight in self.posts.per_author(column).items():
            if isinstance(weight, str) or not 0 <= weight < np.inf:
                raise InputError(
                    f"--weight {column} must hold numbers from 0 up, and author {id_!r} has "
                    f"{weight!r}."
                )
            weights[id_] = weight
        if not (largest := max(weights.values(), default=0)):
            raise InputError(f"--weight {column} gives no author a weight above 0.")
        return {id_: weight / largest for id_, weight in weights.items()}


def _measured(authors: Authors, failures: list[str]) -> Iterator[tuple[str, int, int]]:
    """Each author's id, number of texts and number of characters."""
    for place in progress.track(range(len(authors)), "Reading authors", len(authors)):
        try:
            author = authors.read(place)
        except InputError as error:
            failures.append(str(error))
            warn(str(error))
        else:
            yield author.id, len(author.own_texts), sum(map(len, author.own_texts))
