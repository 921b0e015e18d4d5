"""Send each author whose input names no language to the one that they write in.

Each of a model's languages knows its training authors' common words. An author stays in the
default language, which is English if the model has it, unless another knows clearly more of their
words, and enough of them. So one who writes in none of them is judged by the default language's
vocabulary, which flags them, and not by that of a close relative: Portuguese is not let through
as Spanish.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Self

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler.corpus.base import Authors
from pan_profiler.data import UNDETERMINED, Author, Texts
from pan_profiler.errors import InputError, UsageError
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import bundled_folder
from pan_profiler.model.vocabulary import Vocabulary, word_hashes
from pan_profiler.predict.executors import choose_executor

_LEAST_TYPICAL_SHARE = 0.3
"""A vocabulary is used only if it knows this share of its own training authors' words."""
_LEAST_FIT, _LEAST_FIT_AT_A_GLANCE = 0.6, 0.85
"""A language must know this share of an author's words, as a fraction of the share that it knows
of a training author's. The second applies where only the start of the texts was read."""
_LEAST_LEAD = 3
"""A language must know this many more of an author's words than the default language does. In
another script, one word is enough."""
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u3040-\ud7af]")

_GLANCE = 300
"""This many characters of an author are read first. More are read only if they leave a doubt."""
_OVERWHELMING = 4
"""They leave no doubt if one language's telling words outnumber all the others' by this factor."""

_AUTHORS_A_SLICE = 1_000
_AUTHORS_A_PROCESS = 10_000
"""A worker process is started for each this many authors. Fewer would not repay its start."""


@dataclass(frozen=True)
class LanguageIdentifier:
    """Chooses among a model's languages by an author's words."""

    vocabularies: Mapping[str, Vocabulary]
    """The default language's comes first."""

    @classmethod
    def of(cls, model: ModelFolder) -> Self:
        """A language that was trained on too few authors borrows the bundled vocabulary."""
        sizes = {entry.lang: entry.authors for entry in model.entries}
        languages = sorted(sizes, key=lambda lang: (_base(lang) != "en", -sizes[lang], lang))
        vocabularies = {
            lang: vocabulary
            for lang in languages
            if (
                vocabulary := _vocabulary(model, lang)
                or _vocabulary(ModelFolder.open(bundled_folder()), _base(lang))
            )
        }
        if len(set(map(_base, vocabularies))) < len(languages):
            raise UsageError(
                "The input names no language, and the model knows too few words to tell "
                f"{', '.join(model.languages)} apart. Give --lang."
            )
        return cls(vocabularies)

    def __call__(self, texts: Texts) -> str:
        """The language to predict these texts in."""
        is_long = sum(map(len, texts)) > 2 * _GLANCE
        return (is_long and self._at_a_glance(texts)) or self._on_a_closer_look(texts)

    @cached_property
    def _default(self) -> str:
        return next(iter(self.vocabularies))

    @cached_property
    def _telling_words(self) -> dict[str, frozenset[int]]:
        """What each language knows and the default does not, and what only the default knows."""
        default, *others = (vocabulary.hashes for vocabulary in self.vocabularies.values())
        telling = [default.difference(*others), *(other - default for other in others)]
        return dict(zip(self.vocabularies, telling, strict=True))

    def _at_a_glance(self, texts: Texts) -> str | None:
        words = word_hashes(texts, _GLANCE)
        counts = {lang: len(words & telling) for lang, telling in self._telling_words.items()}
        best = max(counts, key=counts.__getitem__)
        rest = sum(counts.values()) - counts[best]
        is_clear = counts[best] >= _LEAST_LEAD + _OVERWHELMING * rest
        fits = best == self._default or self._fits(best, words, _LEAST_FIT_AT_A_GLANCE)
        return best if is_clear and fits else None

    def _on_a_closer_look(self, texts: Texts) -> str:
        words = word_hashes(texts)
        known = {lang: len(words & each.hashes) for lang, each in self.vocabularies.items()}
        best = max(known, key=known.__getitem__)
        is_other_script = not known[self._default] and any(map(_OTHER_SCRIPT.search, texts))
        leads = known[best] - known[self._default] >= (1 if is_other_script else _LEAST_LEAD)
        return best if leads and self._fits(best, words, _LEAST_FIT) else self._default

    def _fits(self, lang: str, words: set[int], least: float) -> bool:
        vocabulary = self.vocabularies[lang]
        return len(words & vocabulary.hashes) >= least * vocabulary.typical_share * len(words)


def needs_identifying(model: ModelFolder, lang: str) -> bool:
    """Whether `lang` leaves open which of the model's languages is meant."""
    return lang == UNDETERMINED and len(model.languages) > 1 and lang not in model.languages


def by_language(authors: Authors, identify: LanguageIdentifier, jobs: int) -> dict[str, Authors]:
    """The authors of each language that any write in, in their order. No text is kept."""
    executor = choose_executor(min(jobs, len(authors) // _AUTHORS_A_PROCESS), takes_part=True)
    languages, codes = list(identify.vocabularies), np.zeros(len(authors), np.uint8)
    work = partial(_identified, identify)
    with progress.task("Finding languages", len(authors)) as advance:
        for start, found in executor.map(work, _slices(authors)):
            codes[start : start + len(found)] = list(map(languages.index, found))
            advance(len(found))
    present = {languages[code]: code for code in np.unique(codes).tolist()}
    if len(present) == 1:
        return dict.fromkeys(present, authors)
    return {lang: _Some(lang, authors, np.flatnonzero(codes == c)) for lang, c in present.items()}


def _base(lang: str) -> str:
    return lang.partition("-")[0]


def _vocabulary(model: ModelFolder, lang: str) -> Vocabulary | None:
    """A language's vocabulary, if it has one that shows anything. No weights are read."""
    saved = (entry.calibration for entry in model.entries if entry.lang == lang)
    vocabularies = (Vocabulary.from_arrays(model.arrays(name)) for name in saved if name)
    return next(
        (
            vocabulary
            for vocabulary in vocabularies
            if vocabulary.typical_share >= _LEAST_TYPICAL_SHARE
        ),
        None,
    )


def _slices(authors: Authors) -> Iterator[tuple[int, Authors]]:
    """Consecutive authors, with the place of the first."""
    for start in range(0, len(authors), _AUTHORS_A_SLICE):
        yield start, authors.select(range(start, min(start + _AUTHORS_A_SLICE, len(authors))))


def _identified(identify: LanguageIdentifier, task: tuple[int, Authors]) -> tuple[int, list[str]]:
    start, authors = task
    found = []
    for index in range(len(authors)):
        try:
            texts = authors.read(index).own_texts
        except InputError:  # the loop will say why
            texts = ()
        found.append(identify(texts))
    return start, found


@dataclass(frozen=True)
class _Some(Authors):
    """Some of many authors, at the cost of one number each."""

    lang: str
    everyone: Authors
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)

    def ids(self) -> Iterator[str]:
        return chain.from_iterable(some.ids() for _, some in _slices(self))

    def sizes(self) -> Iterator[int]:
        return chain.from_iterable(some.sizes() for _, some in _slices(self))

    def read(self, index: int) -> Author:
        return self.everyone.read(int(self.rows[index]))

    def select(self, indices: Sequence[int]) -> Authors:
        return self.everyone.select(self.rows[np.asarray(indices, np.intp)].tolist())
