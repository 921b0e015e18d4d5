"""Read the tables that `shares` and `regress` estimate from. `groups/tables.py` describes them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pan_profiler._util.messages import count, some, warn
from pan_profiler.corpus.base import Corpus
from pan_profiler.data import ID, KEPT, PERIOD, POSTS, WEIGHT
from pan_profiler.errors import InputError
from pan_profiler.groups.population import Grouping
from pan_profiler.predict.plan import Plan


def read_columns(corpus: Corpus, grouping: Grouping) -> tuple[pd.DataFrame, int]:
    """The table of columns, and the number of posts that are in no period for want of a date.

    The corpus must have been opened with `grouping.columns`.
    """
    posts, undated = corpus.posts.count(grouping.split_by, grouping.per), 0
    if grouping.per:
        undated = sum(sum(posts.pop(key).values()) for key in list(posts) if not key[-1])
    if undated:
        warn(f"Undated, and so in no {grouping.per}: {count(undated, 'post')}.")
    grouping.check(posts)
    names = [*(KEPT + name for name in grouping.split_by), *([PERIOD] if grouping.per else [])]
    table: dict[str, list[str] | list[int]] = {ID: [id_ for own in posts.values() for id_ in own]}
    for place, name in enumerate(names):
        table[name] = [key[place] for key, own in posts.items() for _ in own]
    if corpus.report is not None:
        table[POSTS] = [number for own in posts.values() for number in own.values()]
    columns = pd.DataFrame(table).astype({ID: str})
    if grouping.weight_column:
        columns[WEIGHT] = columns[ID].map(_weights(corpus, grouping.weight_column))
    return columns, undated


def read_covariates(corpus: Corpus, names: Sequence[str]) -> pd.DataFrame:
    """The table of columns with one row an author, and their number or word in each of `names`."""
    values = {KEPT + name: pd.Series(corpus.posts.per_author(name)) for name in names}
    return pd.DataFrame(values).rename_axis(ID).reset_index()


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


def are_in_the_input(labels: pd.DataFrame, path: Path, plan: Plan) -> bool:
    """Whether any labelled author is. If so, it warns of those who are not."""
    absent = set(labels.index).difference(*(part.authors.ids() for part in plan.parts))
    if len(absent) == labels.index.nunique():
        return False
    if absent:
        warn(f"Ids of {path} that the input lacks are not used: {some(absent)}.")
    return True


def as_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON has them, with None for an empty cell."""
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))
