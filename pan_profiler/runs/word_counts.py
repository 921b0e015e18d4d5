"""Count the authors who use each word, in memory that does not grow with the corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pan_profiler.arrays import Array
from pan_profiler.data import Texts
from pan_profiler.scoring.markers import WordCounts, length_bands
from pan_profiler.text.tokenizers import get_tokenizer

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
