"""All the authors of an input, scored once, and kept as arrays without their texts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, count
from typing import Self

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler.data import Trait
from pan_profiler.errors import UsageError
from pan_profiler.groups.traits import label_numbers
from pan_profiler.groups.unlabelled import Scored
from pan_profiler.model.predictor import Predictor
from pan_profiler.predict.loop import PredictedBatch, RunReport, Tally, predict_batches
from pan_profiler.predict.plan import Hardware, Part, Plan


@dataclass(frozen=True)
class ScoredAuthors:
    """Authors of one language."""

    ids: Sequence[str]
    flags: Sequence[str]
    n_texts: Array
    labels: Array
    """(authors, traits): the predicted class's index, or the number."""
    scored: Scored

    @classmethod
    def of(cls, batch: PredictedBatch) -> Self:
        """What is kept of a batch."""
        return cls(
            [prediction.id for prediction in batch.predictions],
            [prediction.flag for prediction in batch.predictions],
            np.array([prediction.n_texts for prediction in batch.predictions], dtype=np.int64),
            label_numbers(batch.predictions, batch.predictor.traits),
            Scored.of(batch),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The authors of all `parts`, in order."""
        return cls(
            list(chain.from_iterable(part.ids for part in parts)),
            list(chain.from_iterable(part.flags for part in parts)),
            np.concatenate([part.n_texts for part in parts]),
            np.vstack([part.labels for part in parts]),
            Scored.joined([part.scored for part in parts]),
        )


@dataclass(frozen=True)
class Language:
    """One language's authors, and the predictor that scored them."""

    lang: str
    predictor: Predictor
    authors: ScoredAuthors
    start: int = 0
    """The row of its first author in the population."""

    @property
    def rows(self) -> slice:
        """Where its authors are in the population."""
        return slice(self.start, self.start + len(self.authors.ids))

    def number_of(self, name: str) -> int | None:
        """A trait's place among the predictor's, if it has it."""
        names = [trait.name for trait in self.predictor.traits]
        return names.index(name) if name in names else None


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


@dataclass(frozen=True)
class Population:
    """Every author who could be read, flagged or not. A row is an author's place in `ids`."""

    languages: Sequence[Language]
    report: RunReport

    @cached_property
    def ids(self) -> list[str]:
        """In the input's order, a language at a time."""
        return [id_ for language in self.languages for id_ in language.authors.ids]

    @cached_property
    def flags(self) -> Array:
        """Each author's flag, or an empty string."""
        return np.array([flag for one in self.languages for flag in one.authors.flags], dtype=str)

    @cached_property
    def langs(self) -> Array:
        """Each author's language."""
        sizes = [len(language.authors.ids) for language in self.languages]
        return np.repeat([language.lang for language in self.languages], sizes)

    @cached_property
    def n_texts(self) -> Array:
        """How many of each author's texts were read."""
        return np.concatenate([language.authors.n_texts for language in self.languages])

    @cached_property
    def characters(self) -> Array:
        """Each author's amount of text."""
        return np.concatenate([one.authors.scored.characters for one in self.languages])

    def has(self, name: str) -> bool:
        """Whether some author has a score for a trait."""
        return any(language.number_of(name) is not None for language in self.languages)

    def predictions(self, name: str) -> Predictions:
        """The scores of a trait that some language has."""
        numbered = [(one, n) for one in self.languages if (n := one.number_of(name)) is not None]
        trait = merged([language.predictor.traits[number] for language, number in numbered])
        scores, decided = np.zeros((2, len(self.ids), trait.width))
        scored = np.zeros(len(self.ids), bool)
        for language, number in numbered:
            place = placement(language.predictor.traits[number], trait)
            labels = language.authors.labels[:, number]
            scores[language.rows] = language.authors.scored.scores[number] @ place
            decided[language.rows] = labels[:, None] if trait.numeric else place[labels.astype(int)]
            scored[language.rows] = True
        return Predictions(trait, scores, decided, scored, scored & (self.flags == ""))


def score_population(plan: Plan, hardware: Hardware) -> Population:
    """Predict all that `plan` holds. Authors stay in the input's order, whatever `hardware` is."""
    places, report = count(), plan.start_report()

    def delivery(part: Part) -> Callable[[PredictedBatch], tuple[int, Tally, ScoredAuthors]]:
        return partial(_deliver, next(places))

    batches: dict[str, dict[int, ScoredAuthors]] = {}
    with progress.task("Predicting authors", plan.author_count) as advance:
        for place, tally, authors in predict_batches(*plan.schedule(hardware, delivery)):
            report.add(tally)
            advance(tally.predicted)
            if authors.ids:
                batches.setdefault(tally.lang, {})[place] = authors
    report.finish()
    languages: list[Language] = []
    for lang, entry in {part.lang: part.entry for part in plan.parts}.items():
        if parts := [authors for _, authors in sorted(batches.pop(lang, {}).items())]:
            predictor = plan.model.predictor(entry, hardware.device)
            start = languages[-1].rows.stop if languages else 0
            languages.append(Language(lang, predictor, ScoredAuthors.joined(parts), start))
    return Population(languages, report)


def merged(traits: Sequence[Trait]) -> Trait:
    """One trait of several languages, with all their classes or the whole of their range."""
    if len({trait.numeric for trait in traits}) > 1:
        raise UsageError(f"{traits[0].name} is a number in only some languages. Give --lang.")
    classes = tuple(dict.fromkeys(label for trait in traits for label in trait.classes))
    ends = [end for trait in traits for end in trait.range or ()]
    return replace(traits[0], classes=classes, range=(min(ends), max(ends)) if ends else None)


def placement(part: Trait, whole: Trait) -> Array:
    """The matrix that takes one language's scores to the columns of the merged trait."""
    return np.eye(whole.width)[[whole.classes.index(label) for label in part.classes] or [0]]


def _deliver(place: int, batch: PredictedBatch) -> tuple[int, Tally, ScoredAuthors]:
    return place, batch.tally, ScoredAuthors.of(batch)
