"""Invented authors as the three tables, for tests that make many estimates."""

import numpy as np
import pandas as pd

from pan_profiler.data import (
    ANSWERED,
    FLAG,
    ID,
    LANG,
    NON_PERSON,
    PROBABILITY,
    TEXT_COUNT,
    VERIFIED,
)
from pan_profiler.groups.formula import Formula
from pan_profiler.groups.population import Grouping
from pan_profiler.groups.regression import estimate_regression
from pan_profiler.groups.shares import estimate_shares


def tables(truth, predicted, rows, columns, probabilities=None):
    """`truth`, `predicted` and `columns` hold arrays by name, with an entry for every author."""
    size = len(next(iter(truth.values())))
    ids = pd.Series(np.arange(size)).astype(str)
    scores = pd.DataFrame({ID: ids, LANG: "en", TEXT_COUNT: 1, FLAG: "", **predicted})
    labels = pd.DataFrame({**truth, NON_PERSON: False, VERIFIED: True}).set_axis(ids)
    labels = labels.assign(**{ANSWERED.format(name): True for name in truth})
    labels[PROBABILITY] = len(rows) / size if probabilities is None else probabilities
    kept = pd.DataFrame({ID: ids, **{f"input:{name}": cells for name, cells in columns.items()}})
    return scores, labels.iloc[rows], kept


def shares(truth, predicted, rows, by=None, **options):
    columns = {} if by is None else {"group": by}
    grouping = Grouping(list(columns), versus=options.pop("versus", None))
    three = tables(truth, predicted, rows, columns)
    return estimate_shares(*three, list(truth), grouping, **options)[0]


def regress(formula, truth, predicted, rows, columns, family=None, probabilities=None):
    three = tables(truth, predicted, rows, columns, probabilities)
    names = {name: name for name in truth}
    fit = estimate_regression(*three, names, Formula(formula), family, Grouping())
    return fit.table.set_index("term")
