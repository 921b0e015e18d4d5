"""Who is in which group, with what weight, and which group each is compared with.

An author is in every group and period that they posted in.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, get_args

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import count, some, warn
from pan_profiler.corpus.base import Corpus
from pan_profiler.corpus.posts import Period
from pan_profiler.errors import InputError, UsageError
from pan_profiler.evaluation.groups import (
    MOST_GROUPS,
    TEXT_COUNT,
    group_title,
    rows_by_group,
    rows_by_text_count,
)
from pan_profiler.groups.estimates import Members
from pan_profiler.groups.population import Population
from pan_profiler.predict.score_table import KEPT

Key = tuple[str, ...]
"""A group's value in each column, and then its period."""

_EVERYONE = "all"
_LANGUAGE = "lang"
_PREDICTED = (_LANGUAGE, TEXT_COUNT)
"""Columns that every author has, and that are known only once they are scored."""


@dataclass(frozen=True)
class Grouping:
    """The options of `shares` of the same names."""

    by: Sequence[str] = ()
    per: Period | None = None
    weight: str | None = None
    versus: str | None = None

    def __post_init__(self) -> None:
        if self.per not in (None, *get_args(Period)):
            raise UsageError(f"--per is one of {', '.join(get_args(Period))}, not {self.per!r}.")
        if self.versus is not None and not self.names:
            raise UsageError("--versus names a group, so it needs --by or --per.")

    @property
    def names(self) -> list[str]:
        """What each part of a key is."""
        return [*self.by, *([self.per] if self.per else [])]

    @property
    def split_by(self) -> list[str]:
        """The input's columns that make the groups."""
        return [name.removeprefix(KEPT) for name in self.by if name not in _PREDICTED]

    @property
    def weight_column(self) -> str | None:
        """The input's column of weights."""
        return None if self.weight in (None, TEXT_COUNT) else self.weight.removeprefix(KEPT)

    @property
    def columns(self) -> list[str]:
        """All that must be read of the input."""
        return list(dict.fromkeys(filter(None, [*self.split_by, self.weight_column])))


@dataclass(frozen=True)
class Group:
    """The authors who posted in a group, flagged ones included."""

    key: Key
    members: Members
    weightless: int
    """How many have no weight, and so are no members."""


@dataclass(frozen=True)
class Postings:
    """Where each author posted. It is read before they are scored, so that a fault shows early."""

    grouping: Grouping
    posts: Mapping[Key, Mapping[str, int]]
    """By the input's columns and the period, each author's number of posts."""
    weights: Mapping[str, float]
    undated: int
    is_table: bool
    """Otherwise its posts were not counted."""

    @classmethod
    def read(cls, corpus: Corpus, grouping: Grouping) -> Self:
        """Count the posts of a corpus that was opened with `grouping.columns`."""
        posts, undated = corpus.posts.count(grouping.split_by, grouping.per), 0
        if grouping.per:
            undated = sum(sum(posts.pop(key).values()) for key in list(posts) if not key[-1])
        if undated:
            warn(f"Undated, and so in no {grouping.per}: {count(undated, 'post')}.")
        _require_few(len(posts), grouping)
        if len(grouping.split_by) == len(grouping.by):
            references(posts, grouping)
        column = grouping.weight_column
        return cls(
            grouping,
            posts,
            _weights(corpus, column) if column else {},
            undated,
            corpus.report is not None,
        )

    def groups(self, population: Population) -> list[Group]:
        """The groups that have an author, in a reader's order."""
        rows_of = defaultdict(list)
        for row, id_ in enumerate(population.ids):
            rows_of[id_].append(row)
        predicted = {n: _predicted(population, n) for n in self.grouping.by if n in _PREDICTED}
        groups = []
        for key, posts in self.posts.items():
            rows = np.sort([row for id_ in posts for row in rows_of.get(id_, ())]).astype(np.intp)
            parts = [(key, rows)] if len(rows) else []
            for place, name in enumerate(self.grouping.by):
                if name in predicted:
                    parts = [
                        (
                            (*key[:place], str(value), *key[place:]),
                            rows[predicted[name][rows] == value],
                        )
                        for key, rows in parts
                        for value in np.unique(predicted[name][rows])
                    ]
            for whole_key, part in parts:
                weights = self._weights_of(part, posts, population)
                members = Members(part[weights > 0], weights[weights > 0])
                groups.append(Group(whole_key, members, len(part) - len(members)))
        _require_few(len(groups), self.grouping)
        orders = [
            {value: place for place, value in enumerate(rows_by_group(values, ""))}
            for values in zip(*(group.key for group in groups), strict=True)
        ]
        return sorted(groups, key=lambda g: [o[v] for o, v in zip(orders, g.key, strict=True)])

    def _weights_of(self, rows: Array, posts: Mapping[str, int], population: Population) -> Array:
        if self.grouping.weight is None:
            return np.ones(len(rows))
        if not (self.grouping.weight_column or self.is_table):
            return np.asarray(population.n_texts[rows], float)
        weights = self.weights if self.grouping.weight_column else posts
        return np.array([weights.get(population.ids[row], 0) for row in rows.tolist()], float)


def name_of(key: Key) -> str:
    """A group as the JSON names it."""
    return " / ".join(key) if key else _EVERYONE


def title_of(key: Key) -> str:
    """A group as tables and messages name it."""
    return name_of(tuple(map(group_title, key)))


def references(keys: Collection[Key], grouping: Grouping) -> dict[Key, Key]:
    """For each group, the one that `--versus` compares it with, which may have no authors.

    `--versus` names a whole group, or one column's value. In the second case a group is compared
    with the one that has that value, and is otherwise the same: another forum in the same month.
    """
    if (wanted := grouping.versus) is None:
        return {}
    for spelling in (str, lambda name: group_title(name.strip()).casefold()):
        parts = list(map(spelling, wanted.split(" / ")))
        whole = [
            key
            for key in keys
            if spelling(name_of(key)) == spelling(wanted) or list(map(spelling, key)) == parts
        ]
        if len(whole) == 1:
            return dict.fromkeys(keys, whole[0])
        values = {cell for key in keys for cell in enumerate(key)}
        found = [cell for cell in values if spelling(cell[1]) == spelling(wanted)]
        if len(found) == 1:
            ((place, value),) = found
            return {key: (*key[:place], value, *key[place + 1 :]) for key in keys}
        if whole or found:
            raise UsageError(f"--versus {wanted!r} fits several groups. Give one's whole name.")
    names = some(list(map(name_of, keys)), 5)
    raise UsageError(f"--versus {wanted!r} is no group. There are {names}.")


def _predicted(population: Population, name: str) -> Array:
    """Each author's language, or their number of texts or its band."""
    if name == _LANGUAGE:
        return population.langs
    bands = np.empty(len(population.ids), object)
    for band, rows in rows_by_text_count(population.n_texts.tolist()).items():
        bands[rows] = band
    return bands.astype(str)


def _weights(corpus: Corpus, column: str) -> dict[str, float]:
    weights = {}
    for id_, weight in corpus.posts.per_author(column).items():
        if isinstance(weight, str) or not 0 <= weight < np.inf:
            raise InputError(
                f"--weight {column} must hold numbers from 0 up, and author {id_!r} has {weight!r}."
            )
        weights[id_] = weight
    if not (largest := max(weights.values(), default=0)):
        raise InputError(f"--weight {column} gives no author a weight above 0.")
    return {id_: weight / largest for id_, weight in weights.items()}


def _require_few(groups: int, grouping: Grouping) -> None:
    if groups > MOST_GROUPS:
        raise UsageError(
            f"Splitting by {' and '.join(grouping.names)} makes more than {MOST_GROUPS:,} groups. "
            f"Name a column with fewer values{', or a longer period' if grouping.per else ''}."
        )
