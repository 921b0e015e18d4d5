"""Test which words more of a class's authors use than the other authors do.

An author counts once for a word, however often they use it. A word must pass two one-sided tests,
and its p is the larger of theirs:

- Fisher's exact test, which holds for rare words and rare classes, where a normal tail does not.
- The Cochran-Mantel-Haenszel test within bands of authors of like length. Whoever writes more uses
  more of every word, so without it a talkative class would be marked by the whole dictionary.

Count the authors who use each word, in memory that does not grow with the corpus.

`markers`: the words that most mark each class, by true labels or by a model's predictions.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.labels.finding import NoTruthError
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Texts, Trait
from pan_profiler.errors import InputError
from pan_profiler.evaluation.corrections import benjamini_hochberg
from pan_profiler.groups.traits import chosen_traits, label_numbers
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import bundled_folder
from pan_profiler.predict.loop import PredictedBatch, predict_batches
from pan_profiler.predict.plan import Hardware, make_plan
from pan_profiler.predict.report import Tally
from pan_profiler.text.tokenizers import get_tokenizer
from pan_profiler.training.labelled import open_labelled

FALSE_DISCOVERY_RATE = 0.05
FEWEST_AUTHORS = 5
"""A word that fewer use can prove nothing, and might name a person."""

_NEGLIGIBLE = 1e-12
"""A term of a tail's sum, against the sum so far."""


@dataclass(frozen=True)
class WordCounts:
    """How many of a trait's labelled authors use each word."""

    by_class: Array
    """(words, classes)"""
    by_band: Array
    """(words, bands of length)"""
    authors: Array
    """(bands of length, classes): how many authors there are."""


@dataclass(frozen=True)
class Marker:
    """A word that marks a class."""

    word: str
    authors: int
    """Of the class, who use it."""
    share: float
    """Of the class's authors."""
    share_of_others: float
    z: float
    """The excess of users among authors of like length, in standard deviations. It ranks words."""
    p: float
    q: float
    """`p`, corrected for all the words and classes of the trait."""


def length_bands(lengths: Array) -> Array:
    """Each author's band, from 0. A band spans a factor of two, and one is round the median."""
    doublings = np.log2(np.maximum(lengths, 1))
    return np.unique(np.round(doublings - np.median(doublings)), return_inverse=True)[1]


def find_markers(words: Sequence[str], counts: WordCounts) -> Iterator[list[Marker]]:
    """For each class, the words that pass the corrected test, the strongest first."""
    tested = np.flatnonzero(counts.by_class.sum(axis=1) >= FEWEST_AUTHORS)
    used = counts.by_class[tested]
    users, sizes = used.sum(axis=1, keepdims=True), counts.authors.sum(axis=0)
    z = _excess(used, counts.by_band[tested], counts.authors)
    p = np.vectorize(math.erfc, otypes=[float])(z / math.sqrt(2)) / 2
    # No word with a larger p can be reported, so the exact test is spared for those.
    rows, columns = np.nonzero(p <= FALSE_DISCOVERY_RATE)
    exact = fisher_tail(used[rows, columns], users[rows, 0], sizes[columns], int(sizes.sum()))
    p[rows, columns] = np.maximum(p[rows, columns], exact)
    q = benjamini_hochberg(p.ravel()).reshape(p.shape)
    for number, size in enumerate(sizes.tolist()):
        passed = np.flatnonzero(q[:, number] <= FALSE_DISCOVERY_RATE)
        yield [
            Marker(
                words[tested[row]],
                int(used[row, number]),
                float(used[row, number] / size),
                float((users[row, 0] - used[row, number]) / (sizes.sum() - size)),
                float(z[row, number]),
                float(p[row, number]),
                float(q[row, number]),
            )
            for row in passed[np.argsort(-z[passed, number], kind="stable")]
        ]


def fisher_tail(hits: Array, users: Array, members: Array, authors: int) -> Array:
    """The chance that at least `hits` of a word's `users` are `members` of a class, at random."""
    log_factorials = np.array([math.lgamma(n + 1) for n in range(authors + 1)])

    def log_choose(n: Array | int, k: Array) -> Array:
        return np.asarray(log_factorials[n] - log_factorials[k] - log_factorials[n - k])

    others = authors - members
    term = np.exp(
        log_choose(members, hits) + log_choose(others, users - hits) - log_choose(authors, users)
    )
    is_excess = hits * float(authors) > users * members.astype(float)
    tail, count = term.copy(), hits.astype(float)
    while np.any(is_excess & (term > _NEGLIGIBLE * tail)):
        ratio = (members - count) * (users - count) / (count + 1) / (others - users + count + 1)
        term, count = term * ratio * is_excess, count + 1
        tail += term
    return np.where(is_excess, np.minimum(tail, 1), 1)  # no excess is no evidence


def _excess(used: Array, by_band: Array, authors: Array) -> Array:
    """(words, classes): the Cochran-Mantel-Haenszel statistic, with a continuity correction."""
    sizes = authors.sum(axis=1).astype(float)
    mix = authors / np.maximum(sizes, 1)[:, None]
    variance = (by_band * (sizes - by_band) / np.maximum(sizes - 1, 1)) @ (mix * (1 - mix))
    excess = used - by_band @ mix - 0.5
    return np.asarray(np.where(variance > 0, excess, 0) / np.sqrt(np.maximum(variance, 1e-300)))


MOST_WORDS = 50_000
"""Only the most widely used are tested. Rarer ones have too few users to pass the correction."""
_MOST_CANDIDATES = 10 * MOST_WORDS
_MOST_CELLS = 5_000_000
"""Words times classes. A trait with hundreds of classes is tested on fewer words."""
_LONGEST_WORD = 60


@dataclass(frozen=True)
class AuthorWords:
    """An author's distinct words, and how many they wrote in all."""

    words: list[str]
    length: int


def words_of(texts: Texts) -> AuthorWords:
    """Emoji, hashtags and punctuation count as words."""
    tokenize = get_tokenizer("tweet")
    tokens = [token for text in set(texts) for token in tokenize(text)]
    return AuthorWords([word for word in set(tokens) if len(word) <= _LONGEST_WORD], len(tokens))


class WordFile:
    """Authors' words on disk, a line an author, and a running guess at the most widely used."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lengths: list[int] = []
        self._candidates: Counter[str] = Counter()

    def extend(self, authors: Iterable[AuthorWords]) -> None:
        """Add authors, after those that it holds."""
        with self._path.open("a", encoding="utf-8", errors="replace", newline="\n") as file:
            for author in authors:
                file.write(" ".join(author.words) + "\n")
                self._lengths.append(author.length)
                self._candidates.update(author.words)
                if len(self._candidates) > _MOST_CANDIDATES:
                    self._halve_candidates()

    def counted(self, labels: Array, classes: int) -> tuple[list[str], WordCounts]:
        """The words and their exact counts. `labels` has each author's class, or NaN for none."""
        words = self._widely_used(min(MOST_WORDS, _MOST_CELLS // classes))
        is_labelled = ~np.isnan(labels)
        bands = np.zeros(len(labels), dtype=np.intp)
        bands[is_labelled] = length_bands(np.array(self._lengths)[is_labelled])
        by_class = np.zeros((classes, len(words)), dtype=np.int64)
        by_band = np.zeros((bands.max() + 1, len(words)), dtype=np.int64)
        authors = np.zeros((len(by_band), classes), dtype=np.int64)
        places = {word: place for place, word in enumerate(words)}
        for line, label, band in zip(self._lines(), labels.tolist(), bands.tolist(), strict=True):
            if not np.isnan(label):
                used = np.array([places[word] for word in line if word in places], dtype=np.intp)
                by_class[int(label), used] += 1
                by_band[band, used] += 1
                authors[band, int(label)] += 1
        return words, WordCounts(by_class.T, by_band.T, authors)

    def _halve_candidates(self) -> None:
        """Misra and Gries's step: all counts fall alike, so a widely used word is never lost."""
        fall = int(np.median(list(self._candidates.values())))
        self._candidates = Counter(
            {word: count - fall for word, count in self._candidates.items() if count > fall}
        )

    def _widely_used(self, most: int) -> list[str]:
        counts = self._candidates
        return sorted(counts, key=lambda word: (-counts[word], word))[:most]

    def _lines(self) -> Iterator[list[str]]:
        with self._path.open(encoding="utf-8", newline="\n") as file:
            yield from (line.split() for line in file)


@dataclass(frozen=True)
class ClassMarkers:
    """One class's markers, the strongest first."""

    lang: str
    trait: str
    label: str
    authors: int
    significant: int
    """How many words passed the test, of which `markers` has the first."""
    markers: list[Marker]


@dataclass
class Markers:
    """What `markers` finds."""

    classes_from: Literal["labels", "predictions"]
    classes: list[ClassMarkers] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    """The options of `markers`."""

    source: Path
    options: ReadOptions
    model: Path | None
    method: str | None
    truth: Path | None
    traits: Sequence[str]
    top: int
    min_texts: int
    hardware: Hardware


def list_markers(request: Request) -> Markers:
    """Use the corpus's labels, unless a model is named. With neither, use the bundled model."""
    if request.model is None:
        try:
            return _by_labels(request)
        except NoTruthError:
            if request.truth:
                raise
    return _by_predictions(request, ModelFolder.open(request.model or bundled_folder()))


def _by_labels(request: Request) -> Markers:
    with scratch_folder() as scratch:
        labelled = open_labelled(
            request.source, request.options, scratch, request.truth, request.traits
        )
        result = Markers("labels", failures=labelled.failures)
        for lang, data in labelled.sets.items():
            file, rows = WordFile(scratch / f"words-{lang}.txt"), []
            for row, texts in enumerate(progress.track(data, "Counting words", len(data))):
                if len(texts) >= request.min_texts:
                    rows.append(row)
                    file.extend([words_of(texts)])
            result.classes += _markers(lang, file, data.traits, data.targets[rows], request.top)
    return _checked(result)


def _by_predictions(request: Request, model: ModelFolder) -> Markers:
    with scratch_folder() as scratch:
        source = Source(request.source, request.options, scratch)
        plan = make_plan(source, model, request.method, request.min_texts)
        names, report = chosen_traits(plan, request.traits), plan.start_report()
        traits = {part.lang: part.entry.traits for part in plan.parts}
        files = {lang: WordFile(scratch / f"words-{lang}.txt") for lang in traits}
        labels: dict[str, list[Array]] = {}
        batches = predict_batches(*plan.schedule(request.hardware, lambda part: _deliver))
        with progress.task("Predicting authors", plan.author_count) as advance:
            for tally, words, predicted in batches:
                report.add(tally)
                files[tally.lang].extend(words)
                labels.setdefault(tally.lang, []).append(predicted)
                advance(tally.predicted)
        report.finish()
        result = Markers("predictions", failures=report.failures)
        for lang in filter(labels.__contains__, traits):
            columns = [number for number, trait in enumerate(traits[lang]) if trait.name in names]
            asked = [traits[lang][number] for number in columns]
            targets = np.vstack(labels[lang])[:, columns]
            result.classes += _markers(lang, files[lang], asked, targets, request.top)
    return _checked(result)


def _deliver(batch: PredictedBatch) -> tuple[Tally, list[AuthorWords], Array]:
    rows = [row for row, prediction in enumerate(batch.predictions) if not prediction.flag]
    labels = label_numbers([batch.predictions[row] for row in rows], batch.predictor.traits)
    return batch.tally, [words_of(batch.authors[row].texts) for row in rows], labels


def _markers(
    lang: str, file: WordFile, traits: Sequence[Trait], targets: Array, top: int
) -> Iterator[ClassMarkers]:
    for trait, values in zip(traits, targets.T, strict=True):
        if np.isnan(values).all():
            continue
        classes, labels = _halves(values) if trait.numeric else (trait.classes, values)
        words, counts = file.counted(labels, len(classes))
        sizes = counts.authors.sum(axis=0).tolist()
        for label, size, markers in zip(classes, sizes, find_markers(words, counts), strict=True):
            yield ClassMarkers(lang, trait.name, label, size, len(markers), markers[:top])


def _halves(values: Array) -> tuple[Sequence[str], Array]:
    """A number as two classes, cut where they are most nearly of one size."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    cut = distinct[np.abs(2 * counts.cumsum() - counts.sum()).argmin()]
    names = f"up to {cut:g}", f"above {cut:g}"
    return names, np.where(np.isnan(values), np.nan, values > cut)


def _checked(result: Markers) -> Markers:
    if not result.classes:
        raise InputError(
            "Every author is flagged or has too few texts. Check --min-texts and --lang."
        )
    return result
