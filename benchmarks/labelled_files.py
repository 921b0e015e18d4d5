"""Real corpora as the three tables, with every author's true labels, for drawing samples from.

The scores are those of `general`'s recipe, from fits that saw none of these authors.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache as remembered
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from benchmarks import held_out
from pan_profiler._util.arrays import Array
from pan_profiler.data import (
    ANSWERED,
    CHARACTERS,
    FLAG,
    ID,
    KEPT,
    LANG,
    NON_PERSON,
    PROBABILITY,
    TEXT_COUNT,
    VERIFIED,
)

MOST_AUTHORS = 2_000
"""A larger corpus is cut to so many at random, which makes each draw quick."""

_TRAITS = ("gender", "age")
_SOURCES = {"parliament": ("general-es", True)}
"""The recipe, and whether it is without the corpus's genre. The others are scored out of fold."""
_WITH_COLUMNS = ("press", "parliament")
_INDUSTRIES = 4


@dataclass(frozen=True)
class LabelledFile:
    """Some authors, in the same order in each table."""

    scores: pd.DataFrame
    truth: pd.DataFrame
    """Each author's true traits, and their values in the corpus's other columns."""
    rows: Array
    """Their places in the whole corpus."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def traits(self) -> list[str]:
        """Those that are both predicted and known."""
        return [name for name in _TRAITS if name in self.scores and name in self.truth]

    @property
    def columns(self) -> pd.DataFrame:
        """The table of columns, in which every true value is one of the input's."""
        return self.truth.add_prefix(KEPT).assign(**{ID: self.scores[ID]})

    def take(self, rows: Array) -> Self:
        """Some of the authors."""
        scores, truth = (t.iloc[rows].reset_index(drop=True) for t in (self.scores, self.truth))
        return replace(self, scores=scores, truth=truth, rows=self.rows[rows])

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """The rows of a simple random sample."""
        return rng.choice(len(self), size, replace=False)

    def labels(
        self, rows: Array, traits: list[str], probabilities: Array | None = None
    ) -> pd.DataFrame:
        """The label table of a filled sheet whose draw has been verified."""
        stated = len(rows) / len(self) if probabilities is None else probabilities
        facts = {NON_PERSON: False, VERIFIED: True, PROBABILITY: stated}
        answered = dict.fromkeys(map(ANSWERED.format, traits), True)
        labels = self.truth[traits].set_axis(self.scores[ID]).iloc[rows]
        return labels.assign(**facts, **answered)


def scored_corpus(name: str, data: Path, cache: Path) -> held_out.Scored:
    """All of a corpus's authors, with their held-out scores."""
    recipe, unseen = _SOURCES.get(name, ("general", False))
    return held_out.scored(recipe, name, data, cache, unseen)


@remembered
def labelled_file(name: str, data: Path, cache: Path) -> LabelledFile:
    """A corpus of `held_out.py`. Of the bloggers, it has those of the four largest industries."""
    corpus = scored_corpus(name, data, cache)
    counts, characters = list(map(len, corpus.texts)), corpus.raw.characters
    scores = pd.DataFrame({ID: corpus.ids, LANG: "en", TEXT_COUNT: counts, FLAG: ""})
    scores[CHARACTERS] = characters
    predictor = corpus.predictor
    for trait, table in zip(predictor.traits, predictor.calibrated(corpus.raw), strict=True):
        if trait.numeric:
            scores[trait.name] = table[:, 0]
        else:
            scores[trait.name] = np.array(trait.classes)[table.argmax(axis=1)]
            scores[[f"{trait.name}:{label}" for label in trait.classes]] = table
    truth = _truth(name, corpus.ids, corpus.labels, data)
    is_used = truth.notna().all(axis=1).to_numpy() & (characters > 0)
    if "industry" in truth:
        is_used &= truth["industry"].isin(truth["industry"].value_counts().index[:_INDUSTRIES])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(is_used))[:MOST_AUTHORS]
    return LabelledFile(scores, truth, np.arange(len(scores))).take(np.sort(rows))


def _truth(name: str, ids: Array, labels: Mapping[str, Array], data: Path) -> pd.DataFrame:
    truth = pd.DataFrame(labels).replace("", np.nan)
    if name in _WITH_COLUMNS:
        posts = pd.read_csv(data / f"more-genres/{name}.csv", usecols=["author", "words"])
        truth["words"] = posts.groupby("author")["words"].mean()[ids].to_numpy()
    return truth
