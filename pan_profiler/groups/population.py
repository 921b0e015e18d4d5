"""Who is in the population, who is in which group, and which group each is compared with.

The population is the authors who have enough text. An author is in every group and every period
that they posted in.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import some
from pan_profiler.cells import to_number
from pan_profiler.data import ID, KEPT, LANG, PERIOD, POSTS, TEXT_COUNT, WEIGHT, Period
from pan_profiler.errors import UsageError
from pan_profiler.groups.estimates import Members

if TYPE_CHECKING:
    from pandas import DataFrame

Key = tuple[str, ...]
"""A group's value in each column, and then its period."""

N_TEXTS = "n_texts"
OF_EVERY_AUTHOR = (LANG, N_TEXTS)
"""What an option or a formula may name whatever the input's columns are."""
MOST_GROUPS = 5_000
"""Room for the counties of the United States. More is likely a column of ids, dates or texts."""

_EVERYONE = "all"
_MOST_EXACT_COUNTS = 8
"""So few different numbers of texts were chosen on purpose, and each is a group of its own."""
_BAND_STARTS = (0, 1, 2, 3, 5, 10, 30, 100, 300, 1000)
"""Accuracy grows with the logarithm of the number of texts, so the bands widen."""


def in_population(authors: "DataFrame", min_texts: int = 1) -> Array:
    """Whether each author has enough text to be drawn, and to be counted in an estimate.

    Another tool's table of predictions has no number of texts, and all its authors count.
    """
    return np.asarray(~(authors[TEXT_COUNT] < max(min_texts, 1)).to_numpy())


@dataclass(frozen=True)
class Grouping:
    """The options of `shares` of the same names."""

    by: Sequence[str] = ()
    per: Period | None = None
    weight: str | None = None
    versus: str | None = None
    min_texts: int = 1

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
        return [name.removeprefix(KEPT) for name in self.by if name not in OF_EVERY_AUTHOR]

    @property
    def weight_column(self) -> str | None:
        """The input's column of weights."""
        return None if self.weight in (None, N_TEXTS) else self.weight.removeprefix(KEPT)

    @property
    def columns(self) -> list[str]:
        """All that must be read of the input."""
        return list(dict.fromkeys(filter(None, [*self.split_by, self.weight_column])))

    def check(self, keys: Collection[Key]) -> None:
        """Refuse too many groups, or a `versus` that names none, before any author is scored.

        `keys` are the values that the input has in `split_by`, each followed by a period.
        """
        _require_few(len(keys), self)
        if len(self.split_by) == len(self.by):
            references(keys, self)


@dataclass(frozen=True)
class Group:
    """The authors of the population who posted in a group."""

    key: Key
    members: Members
    left_out: Counter[str]
    """How many others posted in it, by the reason: `no_text`, `few_texts` or `no_weight`."""


def groups_of(authors: "DataFrame", columns: "DataFrame", grouping: Grouping) -> list[Group]:
    """The groups that have an author, in a reader's order.

    Args:
        authors: The score table, of which only the id, language and number of texts are used.
        columns: The table of columns.
        grouping: What makes a group, and what weighs an author.
    """
    own = authors[[ID, LANG, TEXT_COUNT]].assign(row=np.arange(len(authors)))
    if N_TEXTS in grouping.by:
        own[N_TEXTS] = _text_count_names(own[TEXT_COUNT].tolist())
    postings = own.merge(columns, on=ID)
    rows, weights = postings["row"].to_numpy(), _weights(postings, grouping)
    reasons = np.select(
        [~in_population(postings), ~in_population(postings, grouping.min_texts), ~(weights > 0)],
        ["no_text", "few_texts", "no_weight"],
        "",
    )
    parts = [n if n in OF_EVERY_AUTHOR else KEPT + n.removeprefix(KEPT) for n in grouping.by]
    parts += [PERIOD] if grouping.per else []
    places_of = defaultdict(list)
    for place, *values in zip(
        range(len(rows)), *(postings[p].tolist() for p in parts), strict=True
    ):
        places_of[tuple(values)].append(place)
    _require_few(len(places_of), grouping)
    groups = []
    for key in sorted(places_of, key=lambda key: list(map(_order, key))):
        places = np.array(places_of[key])
        kept, others = places[reasons[places] == ""], places[reasons[places] != ""]
        members = Members(rows[kept], weights[kept])
        groups.append(Group(key, members, Counter(reasons[others].tolist())))
    return groups


def _weights(postings: "DataFrame", grouping: Grouping) -> Array:
    if grouping.weight is None:
        return np.ones(len(postings))
    if grouping.weight_column:
        return np.asarray(postings[WEIGHT].fillna(0).to_numpy(float))
    # Only a table's posts are counted by group. Elsewhere all of an author's are in the one group.
    return np.asarray(postings[POSTS if POSTS in postings else TEXT_COUNT].to_numpy(float))


def name_of(key: Key) -> str:
    """A group as the JSON names it."""
    return " / ".join(key) if key else _EVERYONE


def title_of(key: Key) -> str:
    """A group as tables and messages name it."""
    return name_of(tuple(map(group_title, key)))


def group_title(value: str) -> str:
    """One column's value as tables show it."""
    return value or "(empty)"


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


def rows_by_group(values: Sequence[str], column: str) -> dict[str, Array]:
    """The rows that have each value of one column, in a reader's order."""
    rows = defaultdict(list)
    for row, value in enumerate(values):
        rows[value].append(row)
    _require_few(len(rows), Grouping([column]))
    return {value: np.array(rows[value]) for value in sorted(rows, key=_order)}


def rows_by_text_count(counts: Iterable[float | None]) -> dict[str, Array]:
    """The rows of the authors with each number of texts, or in each band such as `10-29`."""
    return rows_by_group(_text_count_names(counts), N_TEXTS)


def _text_count_names(counts: Iterable[float | None]) -> list[str]:
    whole = [int(count) if count is not None and count >= 0 else None for count in counts]
    name = str if len(set(whole)) <= _MOST_EXACT_COUNTS else _band
    return ["" if count is None else name(count) for count in whole]


def _band(count: int) -> str:
    place = bisect_right(_BAND_STARTS, count)
    start = _BAND_STARTS[place - 1]
    if place == len(_BAND_STARTS):
        return f"{start}+"
    end = _BAND_STARTS[place] - 1
    return f"{start}-{end}" if end > start else str(start)


def _order(value: str) -> tuple[bool, bool, float, str, str]:
    """Numbers and bands of them come in their order, then words, and then the empty value."""
    number = to_number(value)
    if number is None:
        number = to_number(value.partition("-")[0].removesuffix("+"))
    return not value, number is None, number or 0, value.casefold(), value


def _require_few(groups: int, grouping: Grouping) -> None:
    if groups > MOST_GROUPS:
        raise UsageError(
            f"Splitting by {' and '.join(grouping.names)} makes more than {MOST_GROUPS:,} groups. "
            f"Name a column with fewer values{', or a longer period' if grouping.per else ''}."
        )
