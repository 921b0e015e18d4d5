"""Join a corpus with its truth, into a training set for each language."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pan_profiler import progress
from pan_profiler.corpus.authors import Authors
from pan_profiler.corpus.base import Corpus, Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.trait_specs import trait_name
from pan_profiler.corpus.truth.finding import Truth, truth_of
from pan_profiler.corpus.truth.truth_file import TruthFile, observed
from pan_profiler.data import Label, Texts, Trait
from pan_profiler.errors import InputError, TrainingError, UsageError
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.wording import some

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LazyTexts(Sequence[Texts]):
    authors: Authors

    def __len__(self) -> int:
        return len(self.authors)

    def __getitem__(self, index: int) -> Texts:  # type: ignore[override]
        return self.authors.read(index).texts


@dataclass
class Labelled:
    corpus: Corpus
    edition: int | None
    sets: dict[str, TrainingSet] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    """Labelled authors who could not be read, with the reason."""


def open_labelled(
    path: Path,
    options: ReadOptions,
    scratch: Path,
    truth_path: Path | None = None,
    only: Collection[str] = (),
) -> Labelled:
    corpus = open_corpus(Source(path, options, scratch, truth_path))
    for note in corpus.notes:
        logger.warning("%s", note)
    truth = truth_of(corpus, options, truth_path)
    from_log = not corpus.from_shared_task and options.edition is None
    labelled = Labelled(corpus, truth.edition.year if truth.edition and not from_log else None)
    wanted = _wanted(truth, only)
    for message in without_text(corpus, truth):
        if corpus.from_shared_task and truth_path is None and (corpus.nested or not options.lang):
            raise InputError(f"{message} Restore the file, or remove the line.")
        logger.warning("%s", message)
    for lang, authors in corpus.languages.items():
        if file := truth.of(lang):
            traits = [trait for trait in file.traits if trait.name in wanted]
            if traits:
                labelled.sets[lang] = _join(authors, file, traits, scratch, labelled.failures)
                continue
        logger.warning("%s: there are no labels to train on, so it is left out.", lang)
    if not labelled.sets:
        raise InputError(f"{path} has no language with both authors and labels.")
    return labelled


def without_text(corpus: Corpus, truth: Truth) -> list[str]:
    """A message for each truth file that labels ids which the corpus does not have."""
    files: dict[int, tuple[TruthFile, set[str]]] = {}
    for lang, authors in corpus.languages.items():
        if file := truth.of(lang):
            files.setdefault(id(file), (file, set(file.labels)))[1].difference_update(authors.ids())
    messages = []
    for file, absent in files.values():
        if absent:
            first = min(absent, key=file.lines.__getitem__)
            messages.append(
                f"{file.path}, line {file.lines[first]}: {first!r} has no "
                f"{'file' if corpus.from_shared_task else 'queries'} in {corpus.path}. "
                f"Such ids: {some(absent)}."
            )
    return messages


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
        for row, own in enumerate(labels):
            if (label := own.get(trait.name)) is not None:
                targets[row, column] = label if trait.numeric else index[str(label)]
    return TrainingSet(source, np.array(rows), tuple(learnable), targets, scratch)


def _wanted(truth: Truth, only: Collection[str]) -> set[str]:
    names = {trait.name for file in truth.files.values() for trait in file.traits}
    wanted = {n if n in names or n != "age" else "age_group" for n in map(trait_name, only)}
    if unknown := wanted - names:
        raise UsageError(
            f"There is no trait {min(unknown)}. The truth has {', '.join(sorted(names))}."
        )
    return wanted or names


def _join(
    authors: Authors, file: TruthFile, traits: Sequence[Trait], scratch: Path, failures: list[str]
) -> TrainingSet:
    """Unlabelled authors are left out even of the embeddings: they may be the ones to predict."""
    rows, ids, labels, empty, cut, unlabelled = [], [], [], [], [], 0
    for row, id_ in enumerate(progress.track(authors.ids(), "Reading authors", len(authors))):
        own = file.labels.get(id_, {})
        if not any(trait.name in own for trait in traits):
            unlabelled += 1
            continue
        try:
            author = authors.read(row)
        except InputError as error:
            failures.append(str(error))
            logger.warning("%s", error)
            continue
        if author.texts:
            rows.append(row)
            ids.append(id_)
            labels.append(own)
        else:
            empty.append(id_)
        cut += [id_] * author.was_cut
    if unlabelled:
        logger.info(
            "%s: %d authors have no label, and are not trained on.", authors.lang, unlabelled
        )
    if empty:
        logger.warning("%s: authors with no text are left out: %s.", authors.lang, some(empty))
    if cut:
        logger.warning("%s: only their latest texts are read of: %s.", authors.lang, some(cut))
    try:
        source = LazyTexts(authors.select(rows))
        data = make_training_set(source, range(len(rows)), labels, traits, scratch)
        return replace(data, ids=np.array(ids, dtype=object))
    except TrainingError as error:
        raise TrainingError(f"{file.path}: {error}") from error
