"""`markers`: the words that more of a class's authors use than the other authors do.

The classes are a corpus's labels or a model's predictions. An author counts once for a word,
however often they use it. A word must pass two one-sided tests, and its p is the larger of theirs:

- Fisher's exact test, which holds for rare words and rare classes, where a normal tail does not.
- The Cochran-Mantel-Haenszel test within bands of authors of like length. Whoever writes more uses
  more of every word, so without it a talkative class would be marked by the whole dictionary.

The authors' words wait on disk, so memory does not grow with the corpus.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler.data import Texts, Trait
from pan_profiler.predict.loop import PredictedBatch, Tally, predict_batches
from pan_profiler.predict.plan import Hardware, Plan
from pan_profiler.text.tokenizers import get_tokenizer
from pan_profiler.training.labelled import Labelled
from pan_profiler.traits import chosen_traits

FALSE_DISCOVERY_RATE = 0.05

_FEWEST_AUTHORS = 5
"""A word that fewer use can prove nothing, and might name a person."""
_MOST_WORDS = 50_000
"""Only the most widely used are tested. Rarer ones have too few users to pass the correction."""
_MOST_CANDIDATES = 10 * _MOST_WORDS
_MOST_CELLS = 5_000_000
"""Words times classes. A trait with hundreds of classes is tested on fewer words."""
_LONGEST_WORD = 60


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


@dataclass(frozen=True)
class ClassMarkers:
    """One class's markers, the strongest first."""

    lang: str
    trait: str
    label: str
    authors: int
    markers: list[Marker]


@dataclass(frozen=True)
class MarkerLists:
    """Every class's markers, and why any authors were left out."""

    classes: list[ClassMarkers]
    failures: list[str]


def markers_by_labels(labelled: Labelled, min_texts: int, scratch: Path) -> MarkerLists:
    """The markers of the true classes, among authors with at least `min_texts` texts."""
    classes: list[ClassMarkers] = []
    for lang, data in labelled.sets.items():
        file, rows = _WordFile(scratch / f"words-{lang}.txt"), []
        for row, texts in enumerate(progress.track(data, "Counting words", len(data))):
            if len(texts) >= min_texts:
                rows.append(row)
                file.extend([_words_of(texts)])
        classes += _markers_of_traits(lang, file, data.traits, data.targets[rows])
    return MarkerLists(classes, labelled.failures)


def markers_by_predictions(plan: Plan, asked: Sequence[str], hardware: Hardware) -> MarkerLists:
    """The markers of the predicted classes of the traits `asked`, without the flagged authors."""
    names = [trait.name for trait in chosen_traits(plan.traits, asked)]
    report = plan.start_report()
    traits = {part.lang: part.entry.traits for part in plan.parts}
    files = {lang: _WordFile(plan.scratch / f"words-{lang}.txt") for lang in traits}
    labels: dict[str, list[Array]] = {}
    batches = predict_batches(*plan.schedule(hardware, lambda part: _deliver))
    with progress.task("Predicting authors", plan.author_count) as advance:
        for tally, words, predicted in batches:
            report.add(tally)
            files[tally.lang].extend(words)
            labels.setdefault(tally.lang, []).append(predicted)
            advance(tally.predicted)
    report.finish()
    classes: list[ClassMarkers] = []
    for lang in filter(labels.__contains__, traits):
        columns = [number for number, trait in enumerate(traits[lang]) if trait.name in names]
        chosen = [traits[lang][number] for number in columns]
        targets = np.vstack(labels[lang])[:, columns]
        classes += _markers_of_traits(lang, files[lang], chosen, targets)
    return MarkerLists(classes, report.failures)


@dataclass(frozen=True)
class _AuthorWords:
    """An author's distinct words, and how many they wrote in all."""

    words: list[str]
    length: int


def _words_of(texts: Texts) -> _AuthorWords:
    """Emoji, hashtags and punctuation count as words."""
    tokenize = get_tokenizer("tweet")
    tokens = [token for text in set(texts) for token in tokenize(text)]
    return _AuthorWords([word for word in set(tokens) if len(word) <= _LONGEST_WORD], len(tokens))


def _deliver(batch: PredictedBatch) -> tuple[Tally, list[_AuthorWords], Array]:
    rows = [row for row, prediction in enumerate(batch.predictions) if not prediction.flag]
    labels = np.empty((len(rows), len(batch.predictor.traits)))
    for column, trait in zip(labels.T, batch.predictor.traits, strict=True):
        given = [batch.predictions[row].labels[trait.name] for row in rows]
        column[:] = given if trait.numeric else list(map(trait.classes.index, given))
    return batch.tally, [_words_of(batch.authors[row].texts) for row in rows], labels


@dataclass(frozen=True)
class _WordCounts:
    """How many of a trait's labelled authors use each word."""

    by_class: Array
    """(words, classes)"""
    by_band: Array
    """(words, bands of length)"""
    authors: Array
    """(bands of length, classes): how many authors there are."""


class _WordFile:
    """Authors' words on disk, a line an author, and a running guess at the most widely used."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lengths: list[int] = []
        self._candidates: Counter[str] = Counter()

    def extend(self, authors: Iterable[_AuthorWords]) -> None:
        """Add authors, after those that it holds."""
        with self._path.open("a", encoding="utf-8", errors="replace", newline="\n") as file:
            for author in authors:
                file.write(" ".join(author.words) + "\n")
                self._lengths.append(author.length)
                self._candidates.update(author.words)
                if len(self._candidates) > _MOST_CANDIDATES:
                    self._halve_candidates()

    def counted(self, labels: Array, classes: int) -> tuple[list[str], _WordCounts]:
        """The words and their exact counts. `labels` has each author's class, or NaN for none."""
        words = self._widely_used(min(_MOST_WORDS, _MOST_CELLS // classes))
        is_labelled = ~np.isnan(labels)
        bands = np.zeros(len(labels), dtype=np.intp)
        bands[is_labelled] = _length_bands(np.array(self._lengths)[is_labelled])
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
        return words, _WordCounts(by_class.T, by_band.T, authors)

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


def _markers_of_traits(
    lang: str, file: _WordFile, traits: Sequence[Trait], targets: Array
) -> Iterator[ClassMarkers]:
    for trait, values in zip(traits, targets.T, strict=True):
        if np.isnan(values).all():
            continue
        classes, labels = _halves(values) if trait.numeric else (trait.classes, values)
        words, counts = file.counted(labels, len(classes))
        sizes = counts.authors.sum(axis=0).tolist()
        for label, size, markers in zip(classes, sizes, _significant(words, counts), strict=True):
            yield ClassMarkers(lang, trait.name, label, size, markers)


def _halves(values: Array) -> tuple[Sequence[str], Array]:
    """A number as two classes, cut where they are most nearly of one size."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    cut = distinct[np.abs(2 * counts.cumsum() - counts.sum()).argmin()]
    names = f"up to {cut:g}", f"above {cut:g}"
    return names, np.where(np.isnan(values), np.nan, values > cut)


def _length_bands(lengths: Array) -> Array:
    """Each author's band, from 0. A band spans a factor of two, and one is round the median."""
    doublings = np.log2(np.maximum(lengths, 1))
    return np.unique(np.round(doublings - np.median(doublings)), return_inverse=True)[1]


def _significant(words: Sequence[str], counts: _WordCounts) -> Iterator[list[Marker]]:
    """For each class, the words that pass the corrected test, the strongest first."""
    from scipy import stats

    tested = np.flatnonzero(counts.by_class.sum(axis=1) >= _FEWEST_AUTHORS)
    used = counts.by_class[tested]
    users, sizes = used.sum(axis=1, keepdims=True), counts.authors.sum(axis=0)
    z = _excess(used, counts.by_band[tested], counts.authors)
    p = stats.norm.sf(z)
    # No word with a larger p can be reported, so the exact test is spared for those.
    rows, columns = np.nonzero(p <= FALSE_DISCOVERY_RATE)
    hits, drawn, members = used[rows, columns], users[rows, 0], sizes[columns]
    exact = stats.hypergeom.sf(hits - 1, sizes.sum(), members, drawn)
    is_excess = hits * sizes.sum() > drawn * members
    p[rows, columns] = np.where(is_excess, np.maximum(p[rows, columns], exact), 1)
    q = stats.false_discovery_control(p.ravel()).reshape(p.shape)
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


def _excess(used: Array, by_band: Array, authors: Array) -> Array:
    """(words, classes): the Cochran-Mantel-Haenszel statistic, with a continuity correction."""
    sizes = authors.sum(axis=1).astype(float)
    mix = authors / np.maximum(sizes, 1)[:, None]
    variance = (by_band * (sizes - by_band) / np.maximum(sizes - 1, 1)) @ (mix * (1 - mix))
    excess = used - by_band @ mix - 0.5
    return np.asarray(np.where(variance > 0, excess, 0) / np.sqrt(np.maximum(variance, 1e-300)))
