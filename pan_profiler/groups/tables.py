"""The three data frames that estimates are made from, and one trait's part of them as arrays.

- The score table has a row for each author. Its columns are `id`, `lang`, each `TRAIT` and
  `TRAIT:CLASS`, the number of texts and the flag. A cell is empty where nothing is predicted.
- The label table has a row for each author who was given to a labeller, indexed by id. It has a
  column for each trait, one that marks bots and organisations, and each
  one's inclusion probability if that is stated.
- The table of columns has a row for each author, group and period: `id`, `input:NAME` for each of
  the input's columns that is used, the period, the number of posts, and the author's weight.

`data.py` names the columns. In the arrays, an author is known by their row in the score table.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import some, warn
from pan_profiler.data import FLAG, ID, LANG, NON_PERSON, Trait

IS_LISTED = "_is_listed"


@dataclass(frozen=True)
class Predictions:
    """What the model says of one trait, for every author."""

    trait: Trait
    """With the classes, or the range, of all languages."""
    scores: Array
    """(authors, classes): probabilities, or a column of numbers."""
    decided: Array
    """The same, with 1 for the predicted class and 0 for the others."""
    scored: Array
    """Whether the model has this trait in the author's language."""
    believed: Array
    """Whether it has, and the author has no flag."""

    @classmethod
    def of(cls, scores: pd.DataFrame, trait: Trait) -> Self:
        """A trait's columns of the score table."""
        labels = scores[trait.name]
        if trait.numeric:
            values = decided = labels.fillna(0).to_numpy(float)[:, None]
        else:
            columns = [f"{trait.name}:{name}" for name in trait.classes]
            values = np.ascontiguousarray(scores[columns].fillna(0).to_numpy(float))
            decided = np.column_stack([labels == name for name in trait.classes]).astype(float)
        scored = labels.notna().to_numpy()
        return cls(trait, values, decided, scored, scored & (scores[FLAG] == "").to_numpy())


def labels_by_row(labels: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """The label table with a row for every author. `IS_LISTED` marks those whom it had."""
    keys = [ID] if labels.index.is_unique else [ID, LANG]  # PAN's languages may reuse an id
    listed = labels.rename_axis(ID).reset_index().assign(**{IS_LISTED: True})
    rows = scores[keys].merge(listed, on=keys, how="left")
    return rows.assign(**{name: rows[name].eq(True) for name in (IS_LISTED, NON_PERSON)})


def label_values(labels: pd.DataFrame, trait: Trait) -> Array:
    """Each row's place in the trait's classes, or its number. NaN stands for no label."""
    if trait.name not in labels:
        return np.full(len(labels), np.nan)
    if trait.numeric:
        return np.asarray(labels[trait.name].to_numpy(float))
    places = {name.lower(): place for place, name in enumerate(trait.classes)}
    names = labels[trait.name].fillna("").astype(str).str.lower()
    if strange := set(names) - {"", *places}:
        warn(
            f"The model's {trait.name} is one of {', '.join(trait.classes)}. Authors with "
            f"other labels are taken as unlabelled. Such labels: {some(strange)}."
        )
    return np.asarray(names.map(places).to_numpy(float))


def placement(part: Trait, whole: Trait) -> Array:
    """The matrix that takes one language's scores to the columns of the merged trait."""
    return np.eye(whole.width)[[whole.classes.index(label) for label in part.classes] or [0]]
