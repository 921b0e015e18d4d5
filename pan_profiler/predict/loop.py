"""The one prediction loop, and its tally of what happened to each author.

Every command and function that predicts consumes `predict_batches`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from pan_profiler._util.messages import count, in_language, some, warn
from pan_profiler.corpus.base import Authors, ListedAuthors
from pan_profiler.data import UNDETERMINED, Author, Genre, Prediction, Texts
from pan_profiler.errors import InputError
from pan_profiler.methods.base import Scores
from pan_profiler.model.calibration import RawScores
from pan_profiler.model.predictor import Predictor
from pan_profiler.predict.executors import Executor, ThisProcess

Output = TypeVar("Output")

BATCH_BYTES = 1_000_000
"""Enough text that sending a batch costs little beside predicting it, in little memory."""
BATCH_AUTHORS = 1_000
"""Ends a batch of authors who wrote little, so that a stopped run loses little."""


_FLAG_MEANINGS = {
    "no_text": "with no text",
    "few_texts": "with fewer texts than --min-texts",
    "other_language": "who may write another language",
    "not_a_person": "who may be automated or an organisation",
}


@dataclass
class Tally:
    """What happened to the authors of one batch."""

    lang: str
    predicted: int = 0
    failures: list[str] = field(default_factory=list)
    """Why each author who has no prediction has none."""
    empty: list[str] = field(default_factory=list)
    """The ids of authors with no text."""
    cut: list[str] = field(default_factory=list)
    """The ids of authors with more text than the limit."""
    flags: dict[str, int] = field(default_factory=dict)
    """How many authors have each flag."""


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
class Batch(Generic[Output]):
    """The unit of work. It holds references, so it is cheap to send to another process."""

    authors: Authors
    lang: str
    """The language that the predictions are given in."""
    open_predictor: Callable[[], Predictor]
    deliver: Callable[[PredictedBatch], Output]
    """Runs where the batch was predicted. Only its result travels back."""
    min_texts: int = 1
    """An author with fewer texts is flagged."""
    genre: Genre = "posts"
    """Of the input."""
    reposts: bool = False
    """The predictor learnt from reposts. If not, it gets none that were read for another."""


def predict_batches(
    batches: Iterable[Batch[Output]], executor: Executor | None = None
) -> Iterator[Output]:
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


def _predict(batch: Batch[Output]) -> Output:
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


@dataclass
class RunReport:
    """What happened to the authors of a whole run. It is the sum of its batches' tallies."""

    methods: dict[str, str] = field(default_factory=dict)
    """By language."""
    predicted: Counter[str] = field(default_factory=Counter)
    """By language."""
    failures: list[str] = field(default_factory=list)
    """Why each author or language that has no prediction has none."""
    flags: Counter[str] = field(default_factory=Counter)
    """How many authors have each flag."""
    empty: list[str] = field(default_factory=list)
    cut: list[str] = field(default_factory=list)

    def fail(self, reason: str) -> None:
        """Record why some author or language has no prediction."""
        self.failures.append(reason)
        warn(reason)

    def add(self, tally: Tally) -> None:
        """Count a finished batch."""
        self.predicted[tally.lang] += tally.predicted
        self.flags.update(tally.flags)
        for failure in tally.failures:
            self.fail(failure)
        self.empty += tally.empty
        self.cut += tally.cut

    def finish(self) -> None:
        """Warn once of each thing that was counted."""
        if self.empty:
            warn(f"Authors with no text get the model's prior: {some(self.empty)}.")
        if self.cut:
            warn(f"Of authors with too much text, only the latest is read: {some(self.cut)}.")
        if self.flags:
            flagged = "; ".join(
                f"{count(self.flags[flag], 'author')} {meaning} ({flag})"
                for flag, meaning in _FLAG_MEANINGS.items()
                if self.flags[flag]
            )
            warn(f"Do not believe the predictions that are flagged: {flagged}.")

    def describe(self, verb: str) -> str:
        """A line for each language, such as `en: 12 authors predicted with stack`."""
        return "\n".join(
            in_language(lang, f"{count(self.predicted[lang], 'author')} {verb} with {method}")
            for lang, method in self.methods.items()
        )

    def rows(self) -> list[dict[str, str | int]]:
        """Each language, its method, and how many authors were predicted."""
        return [
            {"lang": lang, "method": method, "authors": self.predicted[lang]}
            for lang, method in self.methods.items()
        ]
