"""What one trait's estimate rests on, in each group.

| Authors | Their estimate |
|---|---|
| Those for whom a random sample stands | From its labels: `labelled.py` |
| A group or a language with no label | From a model of ours, if there is one: `unlabelled.py` |
| With labels chosen by class, the unlabelled | From that model, after `recalibration.py` |
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.late_pandas import pd
from pan_profiler._util.messages import count, some, warn
from pan_profiler.data import FLAG, NON_PERSON, Trait
from pan_profiler.groups import unlabelled
from pan_profiler.groups.design import NOT_A_PERSON, OTHER_LANGUAGE, LabelledSample
from pan_profiler.groups.diagnostics import has_leaked
from pan_profiler.groups.estimates import Bounded, Estimate, Members, pooled
from pan_profiler.groups.labelled import RegressionEstimator, SampleEstimator
from pan_profiler.groups.recalibration import obstacle, recalibrated
from pan_profiler.groups.tables import Labels, Predictions, labels_by_row
from pan_profiler.groups.unlabelled import ModelScores
from pan_profiler.groups.working_model import regressors
from pan_profiler.traits import merged

NO_LABELS = "no_labels"
"""Why authors are left out whom no sample stands for, and whom no model of ours can estimate."""

Part = tuple[Members, Estimate]
ExternalSet = tuple["pd.DataFrame", Mapping[str, Sequence[ModelScores]]]
"""The score table and the model's arrays of labelled authors who are not in the input."""


@dataclass(frozen=True)
class Finding:
    """One group's estimate of one trait, and whom it rests on."""

    estimate: Bounded | None
    basis: Literal["labels", "model"]
    counted: Members
    """The authors whose predictions are counted beside the estimate."""
    authors: int
    """How many the estimate is for."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many it is not for, by the reason."""
    labelled: int = 0
    blank: int = 0


class Basis(Protocol):
    """A way to estimate one trait."""

    labels: Labels
    """The trait, with whatever labels and predictions there are in its terms."""
    predictions: Predictions | None

    def find(self, group: Members) -> Finding:
        """A group's estimate."""

    def describe(self, findings: Mapping[str, Finding]) -> Iterator[str]:
        """Sentences on what the groups of these names rest on."""


class FromTheModel:
    """Estimates with no labels.

    Args:
        scores: The score table.
        languages: The model's arrays for the trait.
        non_persons: For each author, whether a label says that they are a bot or an organisation.
    """

    def __init__(
        self,
        scores: pd.DataFrame,
        languages: Sequence[ModelScores],
        non_persons: Array | None = None,
    ) -> None:
        trait = merged([language.trait for language in languages])
        self.predictions = Predictions.of(scores, trait.name)
        self.labels = Labels.for_trait(trait, pd.Series(np.nan, scores.index), scores[trait.name])
        self.languages, self._scores = languages, {one.lang: one for one in languages}
        self._reasons = scores[FLAG].where(scores[trait.name].notna(), OTHER_LANGUAGE).to_numpy(str)
        self._is_flagged_as_bot = self._reasons == NOT_A_PERSON
        if non_persons is not None:
            self._reasons = np.where(non_persons, NOT_A_PERSON, self._reasons)
        self._is_kept = self._reasons == ""

    def find(self, group: Members) -> Finding:
        """A group's estimate, without the authors who are flagged."""
        return self._finding(group, list(self.parts(group)))

    def parts(self, group: Members) -> Iterator[Part]:
        """An estimate for each language of the group."""
        kept, bots = group.where(self._is_kept), group.where(self._is_flagged_as_bot)
        for language in self.languages:
            if members := kept.within(language.rows):
                own = bots.within(language.rows)  # they tell how many others the flag has missed
                estimate = unlabelled.estimate(
                    self._scores[language.lang],
                    members.rows - language.start,
                    members.weights,
                    (own.rows - language.start, own.weights) if own else None,
                )
                columns = _placement(language.trait, self.labels.trait)
                yield members, estimate.placed(language.start, columns, language.lang)

    def left_out(self, group: Members) -> Counter[str]:
        """How many of a group's authors have each flag."""
        return Counter(filter(None, self._reasons[group.rows].tolist()))

    def describe(self, findings: Mapping[str, Finding]) -> Iterator[str]:
        """What the estimates rest on."""
        self.warn_if_old()
        yield (
            f"The estimate of {self.labels.trait.name} rests on the model alone. The less a "
            "group's text is like the training set's, the wider its interval."
        )

    def warn_if_old(self) -> None:
        """Say why a model of an early format gives wide intervals."""
        if old := [one.lang for one in self.languages if not one.words.size]:
            warn(
                f"The model for {', '.join(old)} keeps no word frequencies of its training text, "
                "so your text is taken to be far from it, and the intervals are wide. Train it "
                "again, or give --truth."
            )

    def _finding(self, group: Members, parts: Sequence[Part]) -> Finding:
        estimate = Bounded.exactly(pooled(parts)) if parts else None
        kept = group.where(self._is_kept)
        return Finding(estimate, "model", kept, len(kept), self.left_out(group))


class FromASample:
    """Estimates from labels for a random sample. Only the labels say who is no person.

    Args:
        sample: The authors who were drawn, of whom one at least has a label.
        labels: Their labels.
        predictions: The scores that narrow the intervals, if there are any to use.
        groups: All the groups.
        model: It estimates the authors for whom the sample does not stand, if it has their classes.
    """

    def __init__(
        self,
        sample: LabelledSample,
        labels: Labels,
        predictions: Predictions | None,
        groups: Sequence[Members],
        model: FromTheModel | None,
    ) -> None:
        self.labels, self.predictions, self._sample = labels, predictions, sample
        features = regressors(predictions, sample.is_covered, not labels.trait.numeric)
        self._estimator = SampleEstimator(sample, labels, features, groups)
        self._has_scores = bool(features.size)
        is_comparable = model and model.labels.trait.classes == labels.trait.classes
        self._model = model if is_comparable else None
        self._weights, self._is_non_person = np.zeros(len(features)), np.zeros(len(features), bool)
        self._weights[sample.rows] = sample.weights
        self._is_non_person[sample.rows] = sample.is_non_person

    def find(self, group: Members) -> Finding:
        """A group's estimate, for as many people as its part of the sample implies."""
        covered, others = (
            group.where(self._sample.is_covered),
            group.where(~self._sample.is_covered),
        )
        drawn = covered.rows[self._weights[covered.rows] > 0]
        labelled = int(self.labels.is_given[drawn].sum())
        blank = len(drawn) - labelled - int(self._is_non_person[drawn].sum())
        if not (estimate := self._estimator.estimate(covered)):
            nothing = Finding(None, "labels", group, len(group))
            return replace(self._model.find(group) if self._model else nothing, blank=blank)

        people = 1 - np.average(self._is_non_person[drawn], weights=self._weights[drawn])
        authors = round(people * len(covered))
        left_out = Counter({NOT_A_PERSON: len(covered) - authors})
        if not self._model:
            left_out[NO_LABELS] = len(others)
        elif others:
            own, parts = (
                Members(covered.rows, people * covered.weights),
                [*self._model.parts(others)],
            )
            estimate = estimate.each(lambda part: pooled([(own, part), *parts]))
            authors += sum(len(members) for members, _ in parts)
            left_out += self._model.left_out(others)
        counted = group.where(~self._is_non_person)
        return Finding(estimate, "labels", counted, authors, +left_out, labelled, blank)

    def describe(self, findings: Mapping[str, Finding]) -> Iterator[str]:
        """What the estimates rest on, and what became of the authors who have no label near."""
        name, sample = self.labels.trait.name, self._sample
        is_labelled = self.labels.is_given[sample.rows]
        drawn = "drawn at random" if sample.is_verified else "taken to be a random sample"
        helped = (
            "The predictions only make it more precise."
            if self._has_scores
            else "The labels are used alone."
        )
        yield (
            f"The estimate of {name} rests on {count(int(is_labelled.sum()), 'labelled author')}, "
            f"{drawn}. {helped}"
        )
        yield from self._describe_classes()
        yield from sample.describe(is_labelled, name)
        bare = [title for title, one in findings.items() if one.authors and not one.labelled]
        outside = sum(len(one.counted.where(~sample.is_covered)) for one in findings.values())
        if self._model and (bare or outside):
            self._model.warn_if_old()
        fate = "rest on the model alone" if self._model else "get no estimate"
        if bare:
            yield f"Groups with no label for {name} {fate}: {some(bare)}."
        elif outside:
            yield f"Authors who write a language in which nobody has a label for {name} {fate}."

    def _describe_classes(self) -> Iterator[str]:
        trait, predictions = self.labels.trait, self.predictions
        if not (predictions and predictions.classes and trait.classes):
            return
        sizes = np.nansum(self.labels.values[self._sample.rows], axis=0)
        if lacking := [
            f"{name} ({size:,.0f} labelled)"
            for name, size in zip(trait.classes, sizes, strict=True)
            if size and name not in predictions.classes
        ]:
            yield (
                f"Your labels use classes of {trait.name} that the predictions do not: "
                f"{', '.join(lacking)}. That is fine, and the predictions are still used."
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
        languages: Sequence[ModelScores],
        labels: pd.DataFrame,
        external: ExternalSet | None,
    ) -> None:
        super().__init__(scores, languages, labels_by_row(labels, scores)[NON_PERSON].to_numpy())
        self.used: dict[str, int] = {}
        self.obstacles: list[str] = []
        trait, known = self.labels.trait, self.labels.values
        outside = {one.lang: one for one in external[1].get(trait.name, ())} if external else {}
        for language in languages:
            model, authors, start = language, scores[language.rows], 0
            if external and (others := outside.get(language.lang)):
                model, authors = language.followed_by(others), external[0][others.rows]
                start = len(language.values)
            given = _in_the_models_terms(labels_by_row(labels, authors), language.trait)
            rows = np.flatnonzero(given.is_given & (authors[FLAG] == "").to_numpy())
            values = given.values[rows]
            true = values[:, 0] if trait.numeric else values.argmax(axis=1)
            reason = obstacle(language.trait, true, model.values[start + rows])
            certainty = np.linalg.norm(model.values - model.prior, axis=1)
            if not (reason or start) and has_leaked(certainty, rows, values, model.values[rows]):
                reason = "the model seems to have been trained on these labels"
            if reason:
                self.obstacles.append(
                    f"In {language.lang}, {trait.name} is not recalibrated: {reason}."
                )
                continue
            self._scores[language.lang] = recalibrated(model, start + rows, true)
            self.used[language.lang] = len(rows)
            if not start:
                known[language.start + rows] = values @ _placement(language.trait, trait)
        rows = np.flatnonzero(self.labels.is_given)
        everyone, ends = Members(rows, np.ones(len(rows))), trait.range
        self._census = None
        if everyone:
            self._census = RegressionEstimator(
                np.zeros(known.shape),
                rows,
                known[rows],
                everyone.weights,
                0 * rows,
                [everyone],
                ends,
            )

    def find(self, group: Members) -> Finding:
        """A group's estimate, in which its labelled authors count as they are."""
        is_known = self.labels.is_given & self._is_kept
        known, parts = group.where(is_known), list(self.parts(group.where(~is_known)))
        is_all_known = bool(known) and not parts
        if self._census and (estimate := self._census.estimate(known)):
            parts.append((known, estimate))
        finding = replace(self._finding(group, parts), labelled=len(known))
        return replace(finding, basis="labels") if is_all_known else finding

    def describe(self, findings: Mapping[str, Finding]) -> Iterator[str]:
        """What the estimates rest on, in each language."""
        name = self.labels.trait.name
        if not self.used:
            yield from super().describe(findings)
            return
        self.warn_if_old()
        for lang, authors in self.used.items():
            yield (
                f"The model's {name} is recalibrated on {count(authors, 'labelled author')} in "
                f"{lang}, taken to be chosen by class alone. The less a group's text is like "
                "theirs, the wider its interval."
            )


def _in_the_models_terms(labels: pd.DataFrame, trait: Trait) -> Labels:
    """Only the model's own classes can recalibrate it."""
    given = labels[trait.name] if trait.name in labels else pd.Series(np.nan, labels.index)
    known = Labels.for_trait(trait, given, given)
    if strange := set(map(str, given[~known.is_given].dropna())):
        warn(
            f"The model's {trait.name} is one of {', '.join(trait.classes)}, and other labels "
            f"cannot recalibrate it. Such labels: {some(strange)}."
        )
    return known


def _placement(part: Trait, whole: Trait) -> Array:
    """The matrix that takes one language's scores to the columns of the merged trait."""
    return np.eye(whole.width)[[whole.classes.index(label) for label in part.classes] or [0]]
