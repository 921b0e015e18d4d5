"""Read `--predictions`: our score table, or any other tool's labels, probabilities or numbers.

Any column may be a prediction, or a plain column that stands in for the input's. So the cells stay
text until a command says which traits it wants.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from pan_profiler import cells
from pan_profiler._util.late_pandas import pd
from pan_profiler._util.messages import inform, joined, some
from pan_profiler.corpus.labels.columns import class_names
from pan_profiler.corpus.labels.sheets import id_names_for
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.posts import Counts, Posts
from pan_profiler.corpus.tables.table import ROUNDED_ID
from pan_profiler.data import FLAG, ID, KEPT, LANG, TEXT_COUNT, UNDETERMINED, Period, Trait
from pan_profiler.errors import InputError, NoColumnError
from pan_profiler.predict.score_table import INTERVAL_ENDS, read_score_table
from pan_profiler.traits import trait_name

HOW_TO_NAME_PROBABILITIES = "Name a column of probabilities TRAIT:CLASS, as in gender:female."

_ROUNDING = 0.02
"""How far probabilities may be from summing to one, beyond what their decimal places explain."""
_ABOUT_AN_ANSWER = re.compile(r"(^|_)(prob|conf|certain|score|count$|reason|expla)")


@dataclass(frozen=True)
class PredictionTable:
    """A table with a row for each author."""

    path: Path
    rows: pd.DataFrame
    """As `read_score_table` gives it."""
    literal: Collection[str] = ()

    @classmethod
    def read(cls, path: Path, options: ReadOptions) -> Self:
        """Read the cells, and check the ids."""
        rows = read_score_table(path, id_names_for(options), options.literal)
        rows = rows[rows[ID].notna()].reset_index(drop=True)
        if rows.empty:
            raise InputError(f"{path} holds no predictions.")
        if rounded := next(filter(ROUNDED_ID.fullmatch, rows[ID]), None):
            raise InputError(
                f"{path} has the id {rounded}, which a spreadsheet has rounded. Go back to a copy "
                "with the whole ids, and import that column as text."
            )
        return cls(path, rows, options.literal)

    @property
    def is_ours(self) -> bool:
        """Whether `predict --scores` wrote it, so that it has each author's language and flag."""
        return {LANG, TEXT_COUNT, FLAG} <= set(self.rows.columns)

    @property
    def names(self) -> list[str]:
        """The traits that it may predict: all its columns but the id and those of an input."""
        own = (ID, LANG, TEXT_COUNT, FLAG)
        columns = (name for name in self.rows if name not in own and not name.startswith(KEPT))
        return list(dict.fromkeys(trait_name(name.partition(":")[0]) for name in columns))

    @property
    def traits(self) -> list[Trait]:
        """Those that are surely predictions, since they have probabilities or an interval."""
        traits = []
        for name in self.names:
            if probabilities := self._probability_columns(name):
                traits.append(Trait(name, tuple(probabilities)))
            elif len(self._columns(name)) > 1:
                traits.append(Trait(name, range=(-np.inf, np.inf)))
        return traits

    @property
    def authors(self) -> pd.DataFrame:
        """A row for each author, with what the table says of their language and amount of text."""
        rows = self.rows.drop_duplicates(self._keys)
        if not self.is_ours:
            return rows[[ID]].assign(**{LANG: UNDETERMINED, TEXT_COUNT: np.nan, FLAG: ""})
        counts = pd.to_numeric(rows[TEXT_COUNT], errors="coerce")
        own = rows[[ID, LANG, FLAG]].fillna({LANG: UNDETERMINED, FLAG: ""})
        return own.assign(**{TEXT_COUNT: counts})

    @property
    def posts(self) -> Posts:
        """Its columns, to serve as the input's."""
        return _RowsAsPosts(self.path, {}, self.rows, literal=self.literal)

    def named_for(self, traits: Iterable[str]) -> Self:
        """The table in which a column such as `predicted_gender` serves as `gender` too.

        It must be the only column whose name holds the trait's, apart from those that say how sure
        the tool is, or why. The wrong one could only make an estimate less precise, since the
        labels show how much it tells.
        """
        rows = self.rows
        answers = [name for name in self.names if not _ABOUT_AN_ANSWER.search(name)]
        for trait in traits:
            found = [name for name in answers if f"_{trait}_" in f"_{name}_"]
            if len(found) > 1:
                raise InputError(
                    f"{self.path} has several columns that may predict {trait}: {joined(found)}. "
                    f"Rename the one to use to {trait}. {HOW_TO_NAME_PROBABILITIES}"
                )
            if found and (column := self._columns(found[0]).get("")):
                inform(f"The predictions of {trait} are read from the column {column!r}.")
                rows = rows.assign(**{trait: rows[column]})
        return replace(self, rows=rows)

    def scores(self, names: Sequence[str]) -> pd.DataFrame:
        """The score table for some of `names`."""
        table = self.authors.reset_index(drop=True)
        for name in names:
            predicted = pd.DataFrame(dict(self._predictions(name)), self.rows.index)
            given = self.rows[self._keys].join(predicted).dropna(subset=name)
            if not given[ID].is_unique:
                given = given.drop_duplicates()
            if repeated := set(given[ID][given.duplicated(self._keys)]):
                raise InputError(
                    f"{self.path} must have one prediction of {name} for each author, and some "
                    f"have several: {some(repeated)}. If it has a row for each post, sum those up "
                    "by author first."
                )
            table = table.merge(given, on=self._keys, how="left")
        return table

    @property
    def _keys(self) -> list[str]:
        return [ID, LANG] if self.is_ours else [ID]  # PAN's languages may reuse an id

    def _columns(self, name: str) -> dict[str, str]:
        """A trait's columns, by what follows the colon."""
        parts = ((column, *column.partition(":")) for column in self.rows)
        return {
            rest.strip(): column
            for column, trait, _, rest in parts
            if trait_name(trait) == name and column not in (TEXT_COUNT, FLAG)
        }

    def _probability_columns(self, name: str) -> dict[str, str]:
        """By class. `TRAIT:low` and `TRAIT:high` beside a number are the ends of its interval."""
        columns = self._columns(name)
        decided = self.rows[columns.pop("")].dropna().unique().tolist() if "" in columns else []
        is_a_number = cells.mostly_numbers(decided[:100]) or (self.is_ours and not decided)
        if is_a_number and set(columns) == set(INTERVAL_ENDS):
            return {}
        spelt = {label.lower(): label for label in decided} if self.is_ours else {}
        names = {} if self.is_ours else class_names(columns, name)
        return {spelt.get(c) or names.get(c, c): column for c, column in columns.items()}

    def _predictions(self, name: str) -> Iterator[tuple[str, pd.Series]]:
        column = self._columns(name).get("")
        if not (by_class := self._probability_columns(name)):
            assert column
            yield name, self._labels_or_numbers(name, self.rows[column])
            return
        probabilities = self._probabilities(name, by_class)
        if len(by_class) == 1:  # the other classes have no names, so it serves as a plain score
            yield name, probabilities.iloc[:, 0]
            return
        decided = probabilities.dropna(how="all").idxmax(axis=1).reindex(self.rows.index)
        if self.is_ours and column:  # a label need not be the most probable class
            decided = self.rows[column].where(decided.notna())
        yield name, decided
        yield from ((f"{name}:{label}", probabilities[label]) for label in probabilities)

    def _labels_or_numbers(self, name: str, column: pd.Series) -> pd.Series:
        """A cell that is neither, such as `cannot tell`, is no prediction."""
        if self.is_ours and len(self._columns(name)) > 1:  # we wrote it, with its interval
            return _numbers(column)
        tidy = column.map({cell: cells.plain(cell) for cell in column.dropna().unique()}).dropna()
        given = tidy[tidy.isin(cells.answers(tidy.unique(), self.literal))].tolist()
        if not cells.mostly_numbers(given):
            return tidy.map(class_names(set(given), name)).reindex(column.index)
        try:
            cells.refuse_codes(given, self.literal)
            typed = cells.stores_numbers(self.path)
            numbers = cells.read_numbers(set(given), self.literal, typed=typed)
        except cells.CellError as error:
            raise InputError(f"{self.path}: {name} is {error.cell!r}, {error}") from error
        return tidy.map(numbers).astype(float).reindex(column.index)

    def _probabilities(self, name: str, by_class: dict[str, str]) -> pd.DataFrame:
        """A column for each class. A row of zeros is no prediction."""
        table, places = pd.DataFrame(index=self.rows.index), 1
        for label, column in by_class.items():
            written = self.rows[column]
            table[label] = numbers = _numbers(written)
            unread = written[numbers.isna()].dropna()
            is_wrong = (numbers < 0) | (numbers > 1) | written.isin(cells.answers(unread.unique()))
            if is_wrong.any():
                row = is_wrong.idxmax()
                raise InputError(
                    f"{self.path}: {column} is {written[row]!r} for the author "
                    f"{self.rows[ID][row]!r}, which is no probability. Give numbers from 0 to 1, "
                    f"or just a column {name} of labels."
                )
            places = max(places, written.dropna().str.len().max() - len("0."))
        if len(by_class) == 1:
            return table
        sums = table.sum(axis=1)
        is_wrong = (sums > 0) & (abs(sums - 1) > _ROUNDING + table.shape[1] * 0.1**places / 2)
        if is_wrong.any():
            row = is_wrong.idxmax()
            raise InputError(
                f"{self.path}: the probabilities {', '.join(by_class.values())} sum to "
                f"{sums[row]:.3g} for the author {self.rows[ID][row]!r}, and must sum to 1. Give "
                f"one for each class, or just a column {name} of labels."
            )
        return table[sums > 0].reindex(table.index)


def _numbers(column: pd.Series) -> pd.Series:
    with suppress(ValueError):  # most columns have only plain numbers, which convert at once
        if not np.isinf(plain := column.astype(float)).any():
            return plain
    numbers = {cell: cells.to_number(cell) for cell in column.dropna().unique()}
    return column.map(numbers).astype(float)


@dataclass(frozen=True)
class _RowsAsPosts(Posts):
    """Each row of a table of predictions counts as one post, with no date."""

    rows: pd.DataFrame

    def count(self, by: Sequence[str] = (), per: Period | None = None) -> Counts:
        """See `Posts.count`."""
        if per:
            raise InputError(f"{self.path} has no dates. Give the posts too, with -i.")
        counts: Counts = {}
        for id_, *key in zip(self.rows[ID], *map(self._values, by), strict=True):
            counts.setdefault(tuple(key), {})[id_] = 1
        return dict(sorted(counts.items()))

    def _values(self, name: str) -> list[str]:
        for wanted in (KEPT + name.lower(), name.lower()):
            if wanted in self.rows:
                missing = cells.MISSING.difference(self.literal)
                return ["" if cell in missing else cell for cell in self.rows[wanted].fillna("")]
        columns = ", ".join(column.lstrip("_") for column in self.rows.columns[:30])
        raise NoColumnError(
            f"{self.path} has no column {name!r}. It has {columns}. Give the posts too, with -i, "
            "or keep that column in the score table with `predict --keep`.",
            name,
        )
