"""One trait's true values beside all that a run said of them, as arrays with a row an author."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.corpus.labels.cells import to_number
from pan_profiler.data import Trait
from pan_profiler.evaluation.measures import Outcomes

NO_CLASS = -1
"""Stands for a prediction that is missing, or names no known class."""
_ROUNDING = 0.03
"""Cells that sum further from one than a spreadsheet's rounding explains are no probabilities."""


@dataclass(frozen=True)
class Answers:
    """A row for each author, whether or not they have a true label."""

    trait: Trait
    true: Array
    """A class's index or a number, and NaN where it is unknown."""
    predicted: Array
    """A class's index or `NO_CLASS`; or a number or NaN."""
    scores: Array
    """Each class's probability, or the two ends of a number's interval. NaN where not given."""

    def take(self, rows: Array) -> Self:
        """Some of the authors, by their rows or by a mask."""
        return replace(
            self, true=self.true[rows], predicted=self.predicted[rows], scores=self.scores[rows]
        )

    def labelled(self) -> Self:
        """The authors whose true value is known."""
        return self.take(~np.isnan(self.true))

    def with_scores(self) -> Self:
        """The labelled authors for whom the run gave probabilities, or an interval."""
        return self.take(~np.isnan(self.true) & ~np.isnan(self.scores).any(axis=1))


def answers_of(outcomes: Outcomes, scores: Mapping[str, Array]) -> list[Answers]:
    """Each trait's answers. `scores` holds those of the traits that have any."""
    return [_answers(outcomes, trait, scores.get(trait.name)) for trait in outcomes.traits]


def answers_in_table(outcomes: Outcomes, rows: Sequence[Mapping[str, str]]) -> list[Answers]:
    """The same, with scores from each author's `TRAIT:CLASS` or `TRAIT:low` and `high` cells."""
    columns = sorted({name for row in rows for name in row if ":" in name})
    answers = []
    for trait in outcomes.traits:
        prefix = f"{trait.name}:"
        given = [name.removeprefix(prefix) for name in columns if name.startswith(prefix)]
        if trait.numeric:
            answers.append(_answers(outcomes, trait, _cells(rows, prefix, ["low", "high"])))
            continue
        # The model may know classes that no author of this truth has.
        known = {name.lower() for name in trait.classes}
        others = [name for name in given if name not in known and trait.name != "input"]
        trait = replace(trait, classes=(*trait.classes, *others))
        cells = _cells(rows, prefix, [name.lower() for name in trait.classes])
        cells = np.nan_to_num(cells)  # a class that the model does not know has no column
        cells[np.abs(cells.sum(axis=1) - 1) > _ROUNDING] = np.nan
        answers.append(_answers(outcomes, trait, cells))
    return answers


def _answers(outcomes: Outcomes, trait: Trait, scores: Array | None) -> Answers:
    true = [labels.get(trait.name) for labels in outcomes.truth]
    predicted = [labels.get(trait.name) for labels in outcomes.predicted]
    if not trait.numeric:
        index = {name.lower(): number for number, name in enumerate(trait.classes)}
        true = [None if label is None else index[str(label).lower()] for label in true]
        predicted = [
            NO_CLASS if label is None else index.get(str(label).lower(), NO_CLASS)
            for label in predicted
        ]
    if scores is None:
        scores = np.full((len(true), 2 if trait.numeric else trait.width), np.nan)
    return Answers(trait, np.array(true, dtype=float), np.array(predicted, dtype=float), scores)


def _cells(rows: Sequence[Mapping[str, str]], prefix: str, names: Sequence[str]) -> Array:
    keys = [prefix + name for name in names]
    cells = [[to_number(row[key]) if key in row else None for key in keys] for row in rows]
    return np.array(cells, dtype=float).reshape(len(rows), len(keys))
