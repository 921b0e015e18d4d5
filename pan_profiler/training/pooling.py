"""Labelled authors of one corpus or several, as one training set."""

import logging
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np

from pan_profiler.arrays import Array
from pan_profiler.corpus.authors import Authors
from pan_profiler.corpus.options import LANGUAGE_CODE
from pan_profiler.corpus.truth.truth_file import TruthFile, observed
from pan_profiler.data import Label, Texts, Trait
from pan_profiler.errors import TrainingError
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.manifest import TrainedCorpus
from pan_profiler.wording import some

logger = logging.getLogger(__name__)

_SIZE_POWER = 0.5
"""A corpus counts by this power of its size. At 1 a large one would drown a small one, and at 0
a few authors would outweigh thousands."""


@dataclass(frozen=True)
class LabelledAuthors:
    """One corpus's authors in one language, who have both text and a label."""

    path: Path
    authors: Authors
    ids: Sequence[str]
    truth: TruthFile

    @property
    def name(self) -> str:
        """What the model records. A whole path would tell of the user's machine."""
        path = self.path.resolve()
        says_little = path.is_file() or LANGUAGE_CODE.fullmatch(path.name)
        return f"{path.parent.name}/{path.name}" if says_little else path.name


@dataclass(frozen=True)
class LazyTexts(Sequence[Texts]):
    """The texts of several corpora's authors, read when asked for."""

    parts: Sequence[Authors]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.parts))]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Texts:  # type: ignore[override]
        part = bisect(self._starts, index) - 1
        return self.parts[part].read(index - self._starts[part]).texts


def pool(
    parts: Sequence[LabelledAuthors], scratch: Path
) -> tuple[TrainingSet, tuple[TrainedCorpus, ...]]:
    """One training set, and what each corpus gives it."""
    ids = [id_ for part in parts for id_ in part.ids]
    if shared := [id_ for id_, corpora in Counter(ids).items() if corpora > 1]:
        logger.warning(
            "Some ids are in several corpora: %s. Each is taken for a different author. If they "
            "are the same people, cross-validation and probabilities will be too hopeful.",
            some(shared),
        )
    labels = [part.truth.labels[id_] for part in parts for id_ in part.ids]
    traits = list({t.name: t for part in parts for t in part.truth.traits}.values())
    source = LazyTexts([part.authors for part in parts])
    try:
        data = make_training_set(source, range(len(ids)), labels, traits, scratch)
    except TrainingError as error:
        raise TrainingError(f"{parts[0].truth.path}: {error}") from error
    corpus = np.repeat(np.arange(len(parts)), [len(part.ids) for part in parts])
    is_labelled = ~np.isnan(data.targets)
    sizes = np.array([is_labelled[corpus == number].sum(axis=0) for number in range(len(parts))])
    records = tuple(
        TrainedCorpus(
            part.name, len(part.ids), [t.name for t, n in zip(data.traits, row, strict=True) if n]
        )
        for part, row in zip(parts, sizes, strict=True)
    )
    ids_array = np.array(ids, dtype=object)
    return replace(
        data, weights=_label_weights(sizes)[corpus], corpus=corpus, ids=ids_array
    ), records


def _label_weights(sizes: Array) -> Array:
    """(corpora, traits): what a label counts, from how many there are. The mean label counts 1."""
    if len(sizes) == 1:
        return np.ones(sizes.shape)
    weights = np.maximum(sizes, 1.0) ** (_SIZE_POWER - 1)
    return np.where(sizes > 0, weights * sizes.sum(axis=0) / (weights * sizes).sum(axis=0), 1.0)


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
        logger.warning("The trait %s has fewer than two classes, so it is left out.", name)
    targets = np.full((len(rows), len(learnable)), np.nan)
    for column, trait in enumerate(learnable):
        index = {name: number for number, name in enumerate(trait.classes)}
        for row, author_labels in enumerate(labels):
            if (label := author_labels.get(trait.name)) is not None:
                targets[row, column] = label if trait.numeric else index[str(label)]
    return TrainingSet(source, np.array(rows), tuple(learnable), targets, scratch)
