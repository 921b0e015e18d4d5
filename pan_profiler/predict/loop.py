"""The one prediction loop. Every command and function that predicts consumes `predict_batches`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from pan_profiler.corpus.base import Authors, ListedAuthors
from pan_profiler.data import UNDETERMINED, Author, Genre, Prediction, Texts
from pan_profiler.errors import InputError
from pan_profiler.methods.base import Scores
from pan_profiler.model.calibration import RawScores
from pan_profiler.model.predictor import Predictor
from pan_profiler.predict.executors import Executor, ThisProcess
from pan_profiler.predict.report import Tally

Result = TypeVar("Result")

BATCH_BYTES = 1_000_000
"""Enough text that sending a batch costs little beside predicting it, in little memory."""
BATCH_AUTHORS = 1_000
"""Ends a batch of authors who wrote little, so that a stopped run loses little."""


@dataclass(frozen=True)
class PredictedBatch:
    """The authors of a batch who could be read, and what was predicted for them."""

    authors: Sequence[Author]
    raw: RawScores
    scores: Scores
    predictions: Sequence[Prediction]
    tally: Tally
    predictor: Predictor


@dataclass(frozen=True)
class Batch(Generic[Result]):
    """The unit of work. It holds references, so it is cheap to send to another process."""

    authors: Authors
    lang: str
    """The language that the predictions are given in."""
    open_predictor: Callable[[], Predictor]
    deliver: Callable[[PredictedBatch], Result]
    """Runs where the batch was predicted. Only its result travels back."""
    min_texts: int = 1
    """An author with fewer texts is flagged."""
    genre: Genre = "posts"
    """Of the input."""
    reposts: bool = False
    """The predictor learnt from reposts. If not, it gets none that were read for another."""


def predict_batches(
    batches: Iterable[Batch[Result]], executor: Executor | None = None
) -> Iterator[Result]:
    """Read, predict and deliver each batch: by default in this process, and then in order."""
    return (executor or ThisProcess()).map(_predict, batches)


def in_batches(authors: Authors) -> Iterator[Authors]:
    """Consecutive slices of some authors, each the size of a batch."""
    return authors.batches(BATCH_BYTES, BATCH_AUTHORS)


def predict_authors(
    predictor: Predictor, authors: Authors, min_texts: int = 1
) -> Iterator[PredictedBatch]:
    """Predict in this process, with a predictor that is already open."""
    return predict_batches(
        Batch(part, authors.lang, lambda: predictor, whole_batch, min_texts)
        for part in in_batches(authors)
    )


def whole_batch(batch: PredictedBatch) -> PredictedBatch:
    """The delivery for a caller who wants all of a batch."""
    return batch


def listed(authors: Iterable[Texts]) -> Authors:
    """Nameless authors, from their texts."""
    return ListedAuthors(UNDETERMINED, [Author("", UNDETERMINED, texts) for texts in authors])


def _predict(batch: Batch[Result]) -> Result:
    tally = Tally(batch.lang)
    authors = list(_readable(batch.authors, batch.reposts, tally))
    predictor = batch.open_predictor()
    raw = predictor.raw_scores([author.texts for author in authors])
    scores = predictor.calibrated(raw)
    predictions = predictor.predictions(authors, scores, raw, batch.min_texts, batch.genre)
    tally.predicted = len(predictions)
    tally.flags = Counter(prediction.flag for prediction in predictions if prediction.flag)
    return batch.deliver(PredictedBatch(authors, raw, scores, predictions, tally, predictor))


def _readable(authors: Authors, reposts: bool, tally: Tally) -> Iterator[Author]:
    for index in range(len(authors)):
        try:
            author = authors.read(index)
        except InputError as error:
            tally.failures.append(str(error))
            continue
        if author.reposts and not reposts:
            author = replace(author, texts=author.own_texts, reposts=())
        if not author.texts:
            tally.empty.append(author.id)
        if author.was_cut:
            tally.cut.append(author.id)
        yield author if author.lang == tally.lang else replace(author, lang=tally.lang)
