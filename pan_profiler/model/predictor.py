"""Apply a fitted method or blend to authors, for calibrated scores, labels, intervals and flags."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.data import Author, Evidence, Flag, Genre, Prediction, Texts, Trait
from pan_profiler.methods.base import Method, Scores
from pan_profiler.model.calibration import (
    Calibration,
    RawScores,
    calibration_arrays,
    characters_of,
    read_calibration,
)
from pan_profiler.model.decision import Decisions, decide
from pan_profiler.model.detector import bundled_detector
from pan_profiler.model.out_of_distribution import OutOfDistribution
from pan_profiler.model.vocabulary import Vocabulary
from pan_profiler.text.word_profiles import WordProfiles


@dataclass(frozen=True)
class Predictor:
    """All that turns texts into a prediction."""

    members: "Sequence[Method[Any] | Predictor]"
    """One method, or the predictors of a blend."""
    priors: Sequence[Sequence[float]]
    """For each trait, the scores of an author with no text."""
    calibration: Calibration | None = None
    """Without one, a method's scores stand as they are, and a blend's members count equally."""
    vocabulary: Vocabulary | None = None
    decisions: Decisions = field(default_factory=dict)
    word_profiles: WordProfiles | None = None
    out_of_distribution: OutOfDistribution | None = None
    """Without one, every author is taken to write like the training authors."""
    detector: str | None = None
    """The language of the bundled detector that flags those who are no person."""

    @property
    def traits(self) -> Sequence[Trait]:
        """What it predicts, in the order of its scores."""
        return self.members[0].traits

    def scores(self, authors: Sequence[Texts]) -> Scores:
        """The authors' calibrated scores."""
        return self.calibrated(self.raw_scores(authors))

    def raw_scores(self, authors: Sequence[Texts]) -> RawScores:
        """Each member's scores, and how well each training corpus explains each author's words."""
        raw = self._member_scores(authors)
        if not self.out_of_distribution:
            return raw
        return replace(raw, log_likelihoods=self.out_of_distribution.log_likelihoods(authors))

    def _member_scores(self, authors: Sequence[Texts]) -> RawScores:
        """An author with no text gets the priors.

        A blend's members take every author to be in distribution, and the blend allows for others.
        """
        present = [row for row, texts in enumerate(authors) if texts]
        members = []
        for member in self.members:
            tables = [np.tile(np.array(prior, float), (len(authors), 1)) for prior in self.priors]
            if present:
                texts = [authors[row] for row in present]
                if isinstance(member, Predictor):
                    scored = member.calibrated(member._member_scores(texts))
                else:
                    scored = member.scores(texts)
                for table, scores in zip(tables, scored, strict=True):
                    table[present] = scores
            members.append(tables)
        return RawScores(members, np.array(list(map(characters_of, authors)), dtype=np.int64))

    def calibrated(self, raw: RawScores) -> Scores:
        """The probabilities and numbers that the members' raw scores stand for."""
        tables = []
        for number, (trait, prior) in enumerate(zip(self.traits, self.priors, strict=True)):
            members = raw.of_trait(number)
            if self.calibration is None:
                table = members.mean(axis=-1)
            else:
                table = self.calibration[number].apply(members, raw.characters, np.array(prior))
            if self.out_of_distribution and raw.log_likelihoods is not None:
                if trait.numeric:
                    table = self.out_of_distribution.shifted(number, table, raw)
                else:
                    table = self.out_of_distribution.tempered(number, table, raw)
            table[raw.characters == 0] = prior
            tables.append(table.clip(*trait.range) if trait.range else table)
        return tables

    def spread(self, trait_number: int, characters: Array) -> Array:
        """A number's residual standard deviation. It needs a calibration."""
        assert self.calibration is not None
        return self.calibration[trait_number].spread(np.asarray(characters))

    def intervals(self, trait_number: int, numbers: Array, raw: RawScores) -> Array:
        """(authors, 2): the 80% intervals of calibrated numbers. It needs a calibration."""
        assert self.calibration is not None
        limits = self.traits[trait_number].range
        assert limits is not None
        ends = numbers[:, None] + self.calibration[trait_number].margins_of(numbers, raw.characters)
        if self.out_of_distribution and raw.log_likelihoods is not None:
            ends = self.out_of_distribution.widened(trait_number, ends, numbers, raw)
            limits = self.out_of_distribution.limits(trait_number, limits)
        return np.asarray(ends.clip(*limits))

    def predictions(
        self,
        authors: Sequence[Author],
        scores: Scores,
        raw: RawScores,
        min_texts: int = 1,
        genre: Genre = "posts",
    ) -> list[Prediction]:
        """What these authors' calibrated `scores` say of them. `genre` is the input's."""
        detected = self._detected(authors, genre)
        predictions = [
            Prediction(
                author.id,
                author.lang,
                labels={},
                n_texts=len(author.texts),
                flag=self._flag(author.texts, min_texts) or flag,
                columns=dict(author.columns),
                not_a_person=probability,
            )
            for author, (probability, flag) in zip(authors, detected, strict=True)
        ]
        labels = decide(self.decisions, self.traits, scores)
        for number, (trait, table) in enumerate(zip(self.traits, scores, strict=True)):
            for prediction, label in zip(predictions, labels[number], strict=True):
                prediction.labels[trait.name] = label
            if not trait.range:
                for prediction, row in zip(predictions, table.tolist(), strict=True):
                    prediction.probabilities[trait.name] = dict(
                        zip(trait.classes, row, strict=True)
                    )
            elif self.calibration:
                ends = self.intervals(number, table[:, 0], raw).tolist()
                for prediction, (low, high) in zip(predictions, ends, strict=True):
                    prediction.intervals[trait.name] = (low, high)
        return predictions

    def arrays(self) -> dict[str, Array]:
        """What its calibration file holds: all that was fitted beside the methods."""
        arrays = calibration_arrays(self.calibration or ())
        for part in (self.vocabulary, self.word_profiles, self.out_of_distribution):
            arrays |= part.arrays() if part else {}
        return arrays

    def with_arrays(self, arrays: Mapping[str, Array]) -> Self:
        """The inverse of `arrays`. Format 2 has only the calibration and the vocabulary."""
        return replace(
            self,
            calibration=read_calibration(arrays, len(self.priors)),
            vocabulary=Vocabulary.from_arrays(arrays),
            word_profiles=WordProfiles.from_arrays(arrays),
            out_of_distribution=OutOfDistribution.from_arrays(arrays),
        )

    def explain(self, texts: Texts) -> list[Evidence]:
        """What each method that can explain itself leaned on, for one author."""
        labels = decide(self.decisions, self.traits, self.scores([texts]))
        chosen = [
            0 if trait.numeric else trait.classes.index(str(label))
            for trait, (label,) in zip(self.traits, labels, strict=True)
        ]
        return [
            evidence
            for method in self._methods()
            if type(method).explain is not Method.explain
            for evidence in method.explain(texts, chosen)
        ]

    def _methods(self) -> Iterator[Method[Any]]:
        for member in self.members:
            yield from [member] if isinstance(member, Method) else member._methods()

    def _detected(self, authors: Sequence[Author], genre: Genre) -> list[tuple[float | None, Flag]]:
        """Each author's probability of being no person, and the flag for it.

        The users of a search log are all taken for people.
        """
        if not (
            self.detector and genre == "posts" and (detector := bundled_detector(self.detector))
        ):
            return [(None, "")] * len(authors)
        probabilities, flags = detector.judge([author.own_texts for author in authors])
        return [
            (None if math.isnan(probability) else probability, "not_a_person" if is_flagged else "")
            for probability, is_flagged in zip(probabilities.tolist(), flags, strict=True)
        ]

    def _flag(self, texts: Texts, min_texts: int) -> Flag:
        if not texts:
            return "no_text"
        if len(texts) < min_texts:
            return "few_texts"
        return "other_language" if self.vocabulary and self.vocabulary.is_foreign(texts) else ""
