"""The three data frames that estimates are made from, and one trait's part of them as arrays.

- The score table has a row for each author. Its columns are `id`, `lang`, the number of texts, the
  flag, and each predicted `TRAIT` and `TRAIT:CLASS`. A cell is empty where nothing is predicted.
- The label table has a row for each author who was given to a labeller, indexed by id. A trait's
  column holds classes or numbers, and `TRAIT:answered` says whether its cell had anything in it.
  Other columns mark bots and organisations, give inclusion probabilities where those are known,
  and say whether the draw was verified against the input, or else was at least of a fixed size.
- The table of columns has a row for each author, group and period: `id`, `input:NAME` for each of
  the input's columns that is used, the period, the number of posts, and the author's weight.

`data.py` names the columns. In the arrays, an author is known by their row in the score table.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.late_pandas import pd
from pan_profiler.data import FLAG, ID, LANG, NON_PERSON, Trait
from pan_profiler.errors import InputError
from pan_profiler.traits import AGE, AGE_GROUP, AGE_GROUPS, age_group_of, age_span

IS_LISTED = "_is_listed"

_OTHER_AGE = {AGE: AGE_GROUP, AGE_GROUP: AGE}
_MOST_CLASSES = 200
"""Labels with more classes are names, notes or numbers. No sample could give their shares."""
_MOST_PREDICTED_CLASSES = 200
"""Of predictions that are words, only the commonest are used. The rest are mostly stray remarks."""


@dataclass(frozen=True)
class Predictions:
    """What some model or tool says of one trait, for every author."""

    classes: tuple[str, ...]
    """In the predictor's own names. A number has none."""
    scores: Array
    """(authors, classes): probabilities, or a column of numbers. NaN stands for none."""
    decided: pd.Series
    """Each author's predicted class or number."""
    is_believed: Array
    """Whether the author has a prediction, and no flag that casts doubt on it."""
    lists_classes: bool = False
    """The classes are all that the predictor knows, and not just the words that it has used."""

    @classmethod
    def of(cls, scores: pd.DataFrame, name: str) -> Self | None:
        """A trait's columns of the score table. Either form of age serves for the other."""
        name = name if name in scores else _OTHER_AGE.get(name, name)
        if name not in scores or scores[name].isna().all():
            return None
        decided = scores[name]
        is_believed = (decided.notna() & (scores[FLAG] == "")).to_numpy()
        if columns := [column for column in scores if column.startswith(f"{name}:")]:
            classes = tuple(column.removeprefix(f"{name}:") for column in columns)
            return cls(classes, scores[columns].to_numpy(float), decided, is_believed, True)
        if pd.api.types.is_numeric_dtype(decided):
            return cls((), decided.to_numpy(float)[:, None], decided, is_believed)
        classes = tuple(sorted(decided.value_counts().index[:_MOST_PREDICTED_CLASSES]))
        return cls(classes, _indicators(decided, classes), decided, is_believed)


@dataclass(frozen=True)
class Labels:
    """One trait's labels, for every author."""

    trait: Trait
    """With the labels' own classes, or their range."""
    values: Array
    """(authors, classes): 1 for the author's class and 0 for the others, or a column of numbers.
    The row of an author who has no label is NaN."""
    predicted: Array
    """The same for the predictions, as far as they are in the labels' terms."""

    @property
    def is_given(self) -> Array:
        """Whether each author has a label."""
        return np.asarray(~np.isnan(self.values[:, 0]))

    @classmethod
    def of(
        cls, labels: pd.Series, predictions: Predictions | None, bins: Sequence[float] = ()
    ) -> Self:
        """From a trait's column of `labels_by_row`. With `bins`, its numbers become bands."""
        name = str(labels.name)
        decided = predictions.decided if predictions else pd.Series(np.nan, labels.index)
        listed = predictions.classes if predictions and predictions.lists_classes else ()
        if not _holds_numbers(labels):
            trait = Trait(name, _classes(labels, decided, listed))
        elif bins:
            trait, edges = Trait(name, _band_names(bins)), [-np.inf, *bins, np.inf]
            labels, decided = (
                pd.cut(_as_numbers(column), edges, right=False, labels=trait.classes)
                for column in (labels, decided)
            )
        elif name == AGE_GROUP:
            trait = Trait(name, listed if listed and all(map(age_span, listed)) else AGE_GROUPS)
        else:
            trait = Trait(name, range=(float(labels.min()), float(labels.max())))
        return cls.for_trait(trait, labels, decided)

    @classmethod
    def for_trait(cls, trait: Trait, labels: pd.Series, decided: pd.Series) -> Self:
        """Labels and predictions in a given trait's terms. A word that it lacks counts as none."""
        return cls(trait, _in_terms_of(trait, labels), _in_terms_of(trait, decided))

    def only(self, columns: Array) -> Self:
        """With only some of the classes. An author of another class then has no label."""
        classes = [self.trait.classes[column] for column in columns]
        values, predicted = (
            np.where(table[:, columns].sum(axis=1, keepdims=True) > 0, table[:, columns], np.nan)
            for table in (self.values, self.predicted)
        )
        return type(self)(replace(self.trait, classes=tuple(classes)), values, predicted)


def labels_by_row(labels: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """The label table with a row for every author. `IS_LISTED` marks those whom it had."""
    keys = [ID] if labels.index.is_unique else [ID, LANG]  # PAN's languages may reuse an id
    listed = labels.rename_axis(ID).reset_index().assign(**{IS_LISTED: True})
    rows = scores[keys].merge(listed, on=keys, how="left")
    return rows.assign(**{name: rows[name].eq(True) for name in (IS_LISTED, NON_PERSON)})


def _band_names(bins: Sequence[float]) -> tuple[str, ...]:
    """Such as `xx-17`, `18-24` and `25-xx`. A band starts at one edge, and ends below the next."""
    if all(edge > 0 and edge % 1 == 0 for edge in bins):
        inner = [f"{low:.0f}-{high - 1:.0f}" for low, high in pairwise(bins)]
        return (f"xx-{bins[0] - 1:.0f}", *inner, f"{bins[-1]:.0f}-xx")
    inner = [f"{low:.12g} to under {high:.12g}" for low, high in pairwise(bins)]
    return (f"under {bins[0]:.12g}", *inner, f"{bins[-1]:.12g} or more")


def _holds_numbers(column: pd.Series) -> bool:
    return bool(pd.api.types.is_float_dtype(column))


def _as_numbers(column: pd.Series) -> pd.Series:
    return pd.to_numeric(column, errors="coerce").astype(float)


def _in_terms_of(trait: Trait, column: pd.Series) -> Array:
    if trait.numeric:
        return np.array(_as_numbers(column))[:, None]
    if _holds_numbers(column) and trait.name == AGE_GROUP:
        years = np.floor(column)
        column = years.map({y: age_group_of(y, trait.classes) for y in years.dropna().unique()})
    elif _holds_numbers(column):  # classes may have numbers for names
        column = column.map("{:.12g}".format, na_action="ignore")
    return _indicators(column, trait.classes)


def _classes(labels: pd.Series, decided: pd.Series, listed: Sequence[str]) -> tuple[str, ...]:
    """The labels' classes, and those of the predictor's own list that nobody was labelled with.

    One of the latter is left out if the labels evidently have another name for it: they share no
    name with the list, or most authors who are predicted to be of it have a label from outside.
    """
    given = set(labels.dropna())
    if len(given) > _MOST_CLASSES:
        raise InputError(
            f"The labels for {labels.name} have {len(given):,} classes, and may have "
            f"{_MOST_CLASSES}. If they are numbers, give --trait {labels.name}:number."
        )
    others = given.difference(listed)
    is_outside = labels.dropna().isin(others).groupby(decided).mean() > 0.5
    kept = [c for c in listed if c in given or (others != given and not is_outside.get(c, False))]
    return (*kept, *sorted(others))


def _indicators(words: pd.Series, classes: Sequence[str]) -> Array:
    """(authors, classes). The row of an author with none of the classes is NaN."""
    places = pd.Index(classes).get_indexer(words.astype(object))
    return np.asarray(np.vstack([np.eye(len(classes)), np.full(len(classes), np.nan)])[places])
