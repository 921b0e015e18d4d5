"""Score all the authors of an input once, into the score table that estimates are made from.

An estimate without labels needs more than the scores: what the model knows of its own errors, and
each author's counts of common words. Those are handed over beside the table, as plain arrays.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Self

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler.data import CHARACTERS, FLAG, ID, LANG, TEXT_COUNT, Texts
from pan_profiler.groups.unlabelled import ModelScores, Reference, plain_anchor
from pan_profiler.model.calibration import RawScores
from pan_profiler.model.detector import bundled_detector
from pan_profiler.model.predictor import Predictor
from pan_profiler.predict.loop import PredictedBatch, RunReport, Tally, predict_batches
from pan_profiler.predict.plan import Hardware, Part, Plan
from pan_profiler.text.word_profiles import NumberAnchor

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class AuthorArrays:
    """What is kept of some authors who were predicted, with a row for each."""

    scores: Sequence[Array]
    """For each trait, as `predict` gives them."""
    untempered: Sequence[Array]
    """The same, before they are tempered for an author whose text is unlike the training text. In
    an estimate for a group, the group's own distance from that text does this job."""
    characters: Array
    words: Array
    """(authors, words): the counts of the model's word profiles, if it has them."""
    detector_errors: Array
    """(authors, 2): the probability that a bot with so many texts is missed, and that a person is
    flagged. Both are zero without a detector."""

    @classmethod
    def of(cls, predictor: Predictor, authors: Sequence[Texts], raw: RawScores) -> Self:
        """Authors whom the predictor gave the scores `raw`."""
        profiles, detector_errors = predictor.word_profiles, np.zeros((len(authors), 2))
        if predictor.detector and (detector := bundled_detector(predictor.detector)):
            detector_errors = detector.error_rates(authors)
        return cls(
            predictor.calibrated(raw),
            predictor.calibrated(raw.in_distribution()),
            raw.characters,
            profiles.count(authors) if profiles else np.empty((len(authors), 0), np.uint8),
            detector_errors,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The authors of all `parts`, in order."""
        return cls(
            list(map(np.concatenate, zip(*(part.scores for part in parts), strict=True))),
            list(map(np.concatenate, zip(*(part.untempered for part in parts), strict=True))),
            np.concatenate([part.characters for part in parts]),
            np.concatenate([part.words for part in parts]),
            np.concatenate([part.detector_errors for part in parts]),
        )


_Delivered = tuple[int, Tally, dict[str, list[object]], AuthorArrays]
"""A batch's place in the input, its counts, its columns of the score table, and its arrays."""


def score_population(
    plan: Plan, hardware: Hardware
) -> tuple["DataFrame", dict[str, list[ModelScores]], RunReport]:
    """Predict all that `plan` holds, a language at a time and in the input's order.

    Returns:
        The score table; by trait, each language's arrays for an estimate without labels; and what
        became of each author.
    """
    import pandas as pd  # the workers import this module, and have no need of it

    places, report = count(), plan.start_report()

    def delivery(part: Part) -> Callable[[PredictedBatch], _Delivered]:
        return partial(_deliver, next(places))

    batches = defaultdict(list)
    with progress.task("Predicting authors", plan.author_count) as advance:
        for place, tally, columns, arrays in predict_batches(*plan.schedule(hardware, delivery)):
            report.add(tally)
            advance(tally.predicted)
            if tally.predicted:
                batches[tally.lang].append((place, columns, arrays))
    report.flags.clear()  # an estimate reports the flags that it acts on
    report.finish()

    tables: list[pd.DataFrame] = []
    by_trait = defaultdict(list)
    for lang, entry in {part.lang: part.entry for part in plan.parts}.items():
        if not (own := sorted(batches.pop(lang, []), key=lambda batch: batch[0])):
            continue
        predictor = plan.model.predictor(entry, hardware.device)
        arrays = AuthorArrays.joined([arrays for _, _, arrays in own])
        for number, trait in enumerate(predictor.traits):
            start = sum(map(len, tables))
            by_trait[trait.name].append(model_scores(predictor, number, arrays, lang, start))
        cells = {name: [cell for _, c, _ in own for cell in c[name]] for name in own[0][1]}
        tables.append(pd.DataFrame({LANG: lang, **cells, **dict(_columns(predictor, arrays))}))
    empty = pd.DataFrame(columns=[ID, LANG, TEXT_COUNT, FLAG])
    return pd.concat(tables, ignore_index=True) if tables else empty, dict(by_trait), report


def _deliver(place: int, batch: PredictedBatch) -> _Delivered:
    predictions, texts = batch.predictions, [author.texts for author in batch.authors]
    columns: dict[str, list[object]] = {
        ID: [prediction.id for prediction in predictions],
        TEXT_COUNT: [len(author.own_texts) for author in batch.authors],
        FLAG: [prediction.flag for prediction in predictions],
    }
    for trait in batch.predictor.traits:
        columns[trait.name] = [prediction.labels[trait.name] for prediction in predictions]
    return place, batch.tally, columns, AuthorArrays.of(batch.predictor, texts, batch.raw)


def _columns(predictor: Predictor, arrays: AuthorArrays) -> Iterator[tuple[str, Array]]:
    yield CHARACTERS, arrays.characters
    for trait, table in zip(predictor.traits, arrays.scores, strict=True):
        for place, name in enumerate(trait.classes):
            yield f"{trait.name}:{name}", table[:, place]


def model_scores(
    predictor: Predictor, number: int, arrays: AuthorArrays, lang: str = "", start: int = 0
) -> ModelScores:
    """The scores of the predictor's trait `number`, with its training corpora as the references."""
    trait, prior = predictor.traits[number], np.array(predictor.priors[number])
    deviation, reliability = 0.0, np.ones(len(arrays.characters))
    if trait.range:
        deviation = float(np.ptp(trait.range) / np.sqrt(12))  # if only the range is known
        if predictor.calibration:
            deviation = float(predictor.spread(number, np.zeros(1))[0])
            spreads = predictor.spread(number, arrays.characters)
            reliability = NumberAnchor(prior[0], deviation).reliability(spreads)
    anchor = plain_anchor(prior, deviation)
    references = [Reference(np.inf, anchor, None)]
    if profiles := predictor.word_profiles:
        references = [
            Reference(
                profiles.labelled[corpus, number],
                profiles.anchors[number][corpus] if profiles.anchors else anchor,
                profiles.frequencies[corpus],
            )
            for corpus in np.flatnonzero(profiles.labelled[:, number])
        ]
    return ModelScores(
        trait=trait,
        values=arrays.untempered[number],
        fallback=arrays.scores[number],
        prior=prior,
        references=references,
        words=arrays.words,
        detector_errors=arrays.detector_errors,
        reliability=reliability,
        deviation=deviation,
        lang=lang,
        start=start,
    )
