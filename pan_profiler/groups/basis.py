"""What one trait's estimate rests on, in each group and in each part of a group.

| Authors | Their estimate |
|---|---|
| Those for whom a random sample stands | From its labels: `labelled.py` |
| Those whose rows were left blank | From the model, with its interval added in full |
| A group or a language with no label | From the model: `unlabelled.py` |
| With labels chosen by class, the unlabelled | From the model, recalibrated on the labelled |
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import count, warn
from pan_profiler.data import FLAG, NON_PERSON
from pan_profiler.groups import unlabelled
from pan_profiler.groups.design import NOT_A_PERSON, OTHER_LANGUAGE, Sample, seem_learnt
from pan_profiler.groups.estimates import Estimate, Members, pooled
from pan_profiler.groups.labelled import RegressionEstimator
from pan_profiler.groups.recalibration import obstacle, recalibrated
from pan_profiler.groups.tables import Predictions, label_values, labels_by_row, placement
from pan_profiler.groups.unlabelled import ModelScores

Basis = Literal["labels", "model"]

Part = tuple[Members, Estimate]
ExternalSet = tuple[pd.DataFrame, Mapping[str, Sequence[ModelScores]]]
"""The score table and the model's arrays of labelled authors who are not in the input."""


@dataclass(frozen=True)
class Finding:
    """One group's estimate of one trait, and whom it rests on."""

    estimate: Estimate | None
    """None if nobody is left."""
    basis: Basis
    counted: Members
    left_out: Counter[str]
    """By the reason, which is a flag."""
    labelled: int = 0
    blank: int = 0


class FromTheModel:
    """Estimates with no labels.

    Args:
        scores: The score table.
        predictions: Its columns for the trait.
        languages: The model's arrays for the trait.
        non_persons: For each author, whether a label says that they are a bot or an organisation.
    """

    def __init__(
        self,
        scores: pd.DataFrame,
        predictions: Predictions,
        languages: Sequence[ModelScores],
        non_persons: Array | None = None,
    ) -> None:
        self.predictions, self._languages = predictions, languages
        self._flags = scores[FLAG].to_numpy(str)
        self._flagged_as_bots = self._flags == NOT_A_PERSON
        self._reasons = self._flags.astype(object)
        self._reasons[~predictions.scored] = OTHER_LANGUAGE
        if non_persons is not None:
            self._reasons[non_persons] = NOT_A_PERSON
        self._values = np.full(len(scores), np.nan)
        self._kept = self._reasons == ""
        self._scores = {language.lang: language for language in languages}

    def find(self, group: Members) -> Finding:
        """A group's estimate."""
        counted = group.where(self._kept)
        parts = list(self._parts(counted, group.where(self._flagged_as_bots)))
        return Finding(
            pooled(parts) if parts else None, "model", counted, _reasons(group, self._reasons)
        )

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """What an estimate can be. A mean may lie beyond the training set's range."""
        if not (ends := self.predictions.trait.range):
            return 0, 1
        return 0 if np.nanmin([ends[0], *self._values]) >= 0 else -np.inf, np.inf

    def columns_in(self, members: Members) -> list[int]:
        """The classes that some authors can have. Another language's would be a false zero."""
        trait, possible = self.predictions.trait, np.zeros(self.predictions.trait.width)
        for language in self._languages:
            if members.within(language.rows) or not members:
                possible += placement(language.trait, trait).sum(axis=0)
        if not trait.numeric:
            labels = self._values[members.rows]
            possible[labels[~np.isnan(labels)].astype(np.intp)] = 1
        return list(map(int, np.flatnonzero(possible)))

    def describe(self) -> Iterator[str]:
        """What the estimates rest on, in sentences."""
        yield from self._describe_the_model(self._languages)

    def _describe_the_model(self, languages: Sequence[ModelScores]) -> Iterator[str]:
        name = self.predictions.trait.name
        if languages:
            yield (
                f"{name} ({', '.join(one.lang for one in languages)}) rests on the model alone. "
                "The less a group's text is like the training set's, the wider its interval."
            )
        if old := [one.lang for one in languages if not one.words.size]:
            warn(
                f"The model for {', '.join(old)} keeps no word frequencies of its training text, "
                "so your text is taken to be far from it, and the intervals are wide. Train it "
                "again, or give --truth."
            )

    def _parts(self, authors: Members, bots: Members | None = None) -> Iterator[Part]:
        """An estimate for each language. `bots`, the flagged, tell how many the flag missed."""
        for language in self._languages:
            if members := authors.within(language.rows):
                flagged = None
                if bots and (own := bots.within(language.rows)):
                    flagged = own.rows - language.start, own.weights
                estimate = unlabelled.estimate(
                    self._scores[language.lang],
                    members.rows - language.start,
                    members.weights,
                    flagged,
                )
                columns = placement(language.trait, self.predictions.trait)
                yield members, estimate.placed(language.start, columns, language.lang)


class FromASample(FromTheModel):
    """Estimates from labels for a random sample.

    The sample stands for flagged authors too, so a label overrules a flag that is a model's guess.
    """

    def __init__(
        self,
        scores: pd.DataFrame,
        predictions: Predictions,
        languages: Sequence[ModelScores],
        non_persons: Array,
        sample: Sample,
        groups: Sequence[Members],
    ) -> None:
        super().__init__(scores, predictions, languages, non_persons)
        self._frame = sample.frame
        self._estimator = RegressionEstimator(predictions, sample, groups)
        self._weights = np.zeros(len(sample.frame))
        self._weights[sample.rows], self._values[sample.rows] = sample.weights, sample.values
        self._labelled, self._blank = np.zeros((2, len(sample.frame)), bool)
        self._labelled[sample.rows], self._blank[sample.rows] = sample.is_labelled, sample.is_blank

        doubted = [OTHER_LANGUAGE, *([NOT_A_PERSON] if sample.flagged_are_people else [])]
        overruled = sample.frame & np.isin(self._flags, doubted) & ~non_persons
        overruled |= self._labelled
        self._reasons_with_labels = np.where(overruled, "", self._reasons)
        self._kept_with_labels = self._reasons_with_labels == ""

    def find(self, group: Members) -> Finding:
        blank = self._as_drawn(group, self._blank)
        if not (estimate := self._estimator.estimate(group)):
            return replace(super().find(group), blank=len(blank))
        labelled = self._as_drawn(group, self._labelled)
        if blank:
            estimate = self._with_blanks((labelled, estimate), blank)
        counted, unsampled = group.where(self._kept_with_labels), ~self._frame
        others = self._parts(counted.where(unsampled), group.where(self._flagged_as_bots))
        estimate = pooled([(counted.where(self._frame), estimate), *others])
        left_out = _reasons(group, self._reasons_with_labels)
        return Finding(estimate, "labels", counted, left_out, len(labelled), len(blank))

    def describe(self) -> Iterator[str]:
        name = self.predictions.trait.name
        yield (
            f"{name} rests on {count(int(self._labelled.sum()), 'labelled author')}, taken to be a "
            "random sample. The model only narrows the intervals (the regression estimator)."
        )
        if blank := int(self._blank.sum()):
            yield (
                f"{count(blank, 'row')} left blank for {name} may be unlike the labelled ones. "
                "Their part of each group rests on the model, and widens its interval."
            )
        unsampled = [one for one in self._languages if not self._frame[one.rows].any()]
        yield from self._describe_the_model(unsampled)

    def _as_drawn(self, group: Members, chosen: Array) -> Members:
        """Some of the sample, each with the weight of all whom they stand for."""
        members = group.where(chosen)
        return Members(members.rows, members.weights * self._weights[members.rows])

    def _with_blanks(self, labelled: Part, blank: Members) -> Estimate:
        """Blank rows are often nearly all of one class, at an end of the model's interval. That
        is no chance error, which others might cancel, so its margins are added in full."""
        guess = pooled(list(self._parts(blank)))
        whole = pooled([labelled, (blank, replace(guess, low=guess.value, high=guess.value))])
        share = blank.weights.sum() / (blank.weights.sum() + labelled[0].weights.sum())
        return replace(
            whole,
            low=whole.low - share * (guess.value - guess.low),
            high=whole.high + share * (guess.high - guess.value),
        )


class FromChosenLabels(FromTheModel):
    """Estimates from labels that were chosen by class, and so say nothing of any group's mix.

    They recalibrate the scores, and stand in for the training set: an interval widens with the
    distance between the group's words and theirs. Those in the input count by their labels.

    Attributes:
        used: By language, how many labelled authors recalibrate it.
        obstacles: Why each of the other languages is not recalibrated.
    """

    def __init__(
        self,
        scores: pd.DataFrame,
        predictions: Predictions,
        languages: Sequence[ModelScores],
        labels: pd.DataFrame,
        external: ExternalSet | None,
    ) -> None:
        own_labels, name = labels_by_row(labels, scores), predictions.trait.name
        super().__init__(scores, predictions, languages, own_labels[NON_PERSON].to_numpy())
        self.used: dict[str, int] = {}
        self.obstacles: list[str] = []
        values = self._values
        outside = {one.lang: one for one in external[1].get(name, ())} if external else {}
        for language in languages:
            model, authors, start = language, scores[language.rows], 0
            if external and (others := outside.get(language.lang)):
                model, authors = language.followed_by(others), external[0][others.rows]
                start = len(language.values)
            true = label_values(labels_by_row(labels, authors), language.trait)
            rows = np.flatnonzero(~np.isnan(true) & (authors[FLAG] == "").to_numpy())
            reason = obstacle(language.trait, true[rows], model.values[start + rows])
            if not (reason or start) and seem_learnt(model.values, model.prior, rows, true[rows]):
                reason = "the model seems to have been trained on these labels"
            if reason:
                self.obstacles.append(f"{language.lang}: {name} is not recalibrated: {reason}.")
                continue
            self._scores[language.lang] = recalibrated(model, start + rows, true[rows])
            self.used[language.lang] = len(rows)
            if not start:
                known = label_values(own_labels[language.rows], predictions.trait)
                values[language.start + rows] = known[rows]
        self._known, rows = ~np.isnan(values), np.flatnonzero(~np.isnan(values))
        census = Sample(
            self._known, rows, values[rows], np.zeros(len(rows), bool), np.ones(len(rows))
        )
        self._census = RegressionEstimator(predictions, census, [Members(rows, census.weights)])

    def find(self, group: Members) -> Finding:
        counted = group.where(self._kept)
        known = counted.where(self._known)
        parts = list(self._parts(counted.where(~self._known), group.where(self._flagged_as_bots)))
        basis: Basis = "labels" if known and not parts else "model"
        if estimate := self._census.estimate(known):
            parts.append((known, estimate))
        left_out = _reasons(group, self._reasons)
        return Finding(pooled(parts) if parts else None, basis, counted, left_out, len(known))

    def describe(self) -> Iterator[str]:
        for lang, authors in self.used.items():
            yield (
                f"{self.predictions.trait.name} is recalibrated on "
                f"{count(authors, 'labelled author')} in {lang}, taken to be chosen by class "
                "alone. The less a group's text is like theirs, the wider its interval."
            )
        others = [language for language in self._languages if language.lang not in self.used]
        yield from self._describe_the_model(others)


def _reasons(group: Members, reasons: Array) -> Counter[str]:
    return Counter(filter(None, reasons[group.rows].tolist()))
