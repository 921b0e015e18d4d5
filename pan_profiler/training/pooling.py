"""Labelled authors of one corpus or several, as one training set."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress
from pathlib import Path
from sys import getsizeof

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import some, warn
from pan_profiler.corpus.base import Authors
from pan_profiler.corpus.labels import TruthFile, observed
from pan_profiler.corpus.options import LANGUAGE_CODE
from pan_profiler.data import Label, Texts, Trait
from pan_profiler.errors import TrainingError
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.manifest import TrainedCorpus
from pan_profiler.training.timelines import timeline_links
from pan_profiler.training.twins import find_twins

_KEPT_BYTES = 80_000_000
_SIZE_POWER = 0.5
"""A corpus counts by this power of its amount of text. At 1 a large one would drown a small one,
and at 0 a few authors would outweigh thousands."""
_LEAST_VARIANCE_SHARE = 0.25
"""Of all the corpora's together. Else a corpus of one age would be all that counts."""


@dataclass(frozen=True)
class LabelledAuthors:
    """One corpus's authors in one language, who have both text and a label."""

    path: Path
    authors: Authors
    ids: Sequence[str]
    truth: TruthFile
    typical_characters: float
    """The median author's amount of text."""
    texts: int
    retweets: int
    """How many of the `texts` are."""
    fingerprints: Sequence[Array]
    """What shows each author's twins."""
    words: Sequence[Array]
    """What shows who is of one timeline, or nothing in a corpus too large to search."""

    @property
    def name(self) -> str:
        """What the model records. A whole path would tell of the user's machine."""
        path = self.path.resolve()
        says_little = path.is_file() or LANGUAGE_CODE.fullmatch(path.name)
        return f"{path.parent.name}/{path.name}" if says_little else path.name


class LazyTexts(Sequence[Texts]):
    """The texts of several corpora's authors, read when asked for.

    Training reads each author several times, so the first few thousand are kept in memory.
    """

    def __init__(self, parts: Sequence[Authors]) -> None:
        self._parts, self._starts = parts, [0, *accumulate(map(len, parts))]
        self._kept: dict[int, Texts] = {}
        self._room = _KEPT_BYTES

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return type(self), (self._parts,)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Texts:  # type: ignore[override]
        if index in self._kept:
            return self._kept[index]
        part = bisect(self._starts, index) - 1
        texts = self._parts[part].read(index - self._starts[part]).texts
        if self._room > 0:
            self._kept[index] = texts
            self._room -= sum(map(getsizeof, texts))
        return texts


def pool(
    parts: Sequence[LabelledAuthors], scratch: Path
) -> tuple[TrainingSet, tuple[TrainedCorpus, ...]]:
    """One training set, and what each corpus gives it."""
    ids = [id_ for part in parts for id_ in part.ids]
    if shared := [id_ for id_, corpora in Counter(ids).items() if corpora > 1]:
        warn(
            f"Some ids are in several corpora: {some(shared)}. Each is trained on as an author of "
            "its own, and those of one id stay in one fold."
        )
    labels = [part.truth.labels[id_] for part in parts for id_ in part.ids]
    traits = list({t.name: t for part in parts for t in part.truth.traits}.values())
    source = LazyTexts([part.authors for part in parts])
    try:
        data = make_training_set(source, range(len(ids)), labels, traits, scratch)
    except TrainingError as error:
        raise TrainingError(f"{parts[0].truth.path}: {error}") from error
    corpus = np.repeat(np.arange(len(parts)), [len(part.ids) for part in parts])
    rows = [np.flatnonzero(corpus == number) for number in range(len(parts))]
    timelines = [
        own[timeline_links(part.words, data.subset(own))]
        for part, own in zip(parts, rows, strict=True)
    ]
    twins = find_twins([author for part in parts for author in part.fingerprints], ids, timelines)
    data = replace(data, corpus=corpus, ids=np.array(ids, dtype=object), twins=twins)
    data = weighted(data, [part.typical_characters for part in parts])
    is_labelled, names = ~np.isnan(data.targets), [trait.name for trait in data.traits]
    return data, tuple(
        TrainedCorpus(
            part.name, len(part.ids), list(compress(names, is_labelled[corpus == n].any(axis=0)))
        )
        for n, part in enumerate(parts)
    )


def weighted(data: TrainingSet, typical_characters: Sequence[float]) -> TrainingSet:
    """The set with weights on its labels, from the median amount of text in each corpus."""
    if len(typical_characters) == 1:
        return data
    weights = [_label_weights(data, trait, typical_characters) for trait in range(len(data.traits))]
    return replace(data, weights=np.column_stack(weights))


def _label_weights(data: TrainingSet, trait: int, typical_characters: Sequence[float]) -> Array:
    """What each author's label for a trait counts. The mean label counts one.

    A number's errors are measured against its spread in each corpus. Otherwise the corpus whose
    labels vary most, and are told worst, would decide the fit.
    """
    known, labels = data.labelled(trait)
    weights = np.ones(len(data))
    for number in np.unique(data.corpus[known]):
        is_here = data.corpus[known] == number
        share = (is_here.sum() * typical_characters[number]) ** _SIZE_POWER
        if data.traits[trait].numeric:
            share /= max(labels[is_here].var(), _LEAST_VARIANCE_SHARE * labels.var()) or 1
        weights[known[is_here]] = share / is_here.sum()
    weights[known] /= weights[known].mean()
    return weights


def make_training_set(
    source: Sequence[Texts],
    rows: Sequence[int],
    labels: Sequence[dict[str, Label]],
    traits: Sequence[Trait],
    scratch: Path,
) -> TrainingSet:
    """The traits that can be learnt from `labels`: those with two classes, or with numbers."""
    learnable = [t for t in observed(traits, labels) if t.numeric or len(t.classes) > 1]
    if len(rows) < 2 or not learnable:
        raise TrainingError(
            "Training needs labelled authors with text in at least two classes. Check the truth."
        )
    for name in {trait.name for trait in traits} - {trait.name for trait in learnable}:
        warn(f"The trait {name} has fewer than two classes, so it is left out.")
    targets = np.full((len(rows), len(learnable)), np.nan)
    for column, trait in enumerate(learnable):
        index = {name: number for number, name in enumerate(trait.classes)}
        for row, author_labels in enumerate(labels):
            if (label := author_labels.get(trait.name)) is not None:
                targets[row, column] = label if trait.numeric else index[str(label)]
    return TrainingSet(source, np.array(rows), tuple(learnable), targets, scratch)
