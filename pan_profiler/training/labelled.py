"""Join one corpus or several with their truth, and pool them into a training set a language."""

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, compress
from pathlib import Path
from statistics import median
from sys import getsizeof

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import in_language, inform, some, warn
from pan_profiler.corpus.base import Authors, Corpus, Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.labels import (
    NoTruthError,
    Truth,
    TruthFile,
    join_truths,
    observed,
    truth_of,
)
from pan_profiler.corpus.options import LANGUAGE_CODE, ReadOptions
from pan_profiler.data import RETWEET_PREFIX, UNDETERMINED, Genre, Label, Texts, Trait
from pan_profiler.errors import InputError, TrainingError, UsageError
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import characters_of
from pan_profiler.model.manifest import TrainedCorpus
from pan_profiler.pan.editions import EditionKey
from pan_profiler.training.near_duplicates import (
    MOST_SEARCHED_AUTHORS,
    find_clusters,
    fingerprint,
    timeline_links,
    words_of,
)
from pan_profiler.traits import trait_columns

Paths = Path | Sequence[Path]

_LEAST_RETWEET_SHARE = 0.01
"""A corpus that was cleared of retweets may still have a few."""

_KEPT_BYTES = 80_000_000
_SIZE_POWER = 0.5
"""A corpus counts by this power of its amount of text. At 1 a large one would drown a small one,
and at 0 a few authors would outweigh thousands."""
_LEAST_VARIANCE_SHARE = 0.25
"""A corpus's labels are taken to vary by at least this share of the pooled variance. Otherwise a
corpus whose authors are all of one age would get nearly all the weight."""


@dataclass
class Labelled:
    """All that a training or an experiment has to learn from."""

    genre: Genre
    edition: EditionKey | None
    sets: dict[str, TrainingSet] = field(default_factory=dict)
    """By language."""
    corpora: dict[str, tuple[TrainedCorpus, ...]] = field(default_factory=dict)
    """By language, in the order of `TrainingSet.corpus`."""
    failures: list[str] = field(default_factory=list)
    """Labelled authors who could not be read, with the reason."""
    with_retweets: set[str] = field(default_factory=set)
    """The languages in which retweets are among the texts."""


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
    """The hashes of each author's texts, by which near-duplicates are found."""
    words: Sequence[Array]
    """The hashes of each author's words, or none in a corpus too large to search for timelines."""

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


def as_paths(paths: Paths | None) -> list[Path]:
    """None, one or several paths, as a list."""
    return [paths] if isinstance(paths, Path) else list(paths or ())


def open_labelled(
    paths: Paths,
    options: ReadOptions,
    scratch: Path,
    truth_paths: Paths | None = None,
    traits: Collection[str] = (),
) -> Labelled:
    """Open one corpus or several, with the `traits` named or else with all that they have."""
    opened = list(_open(as_paths(paths), as_paths(truth_paths), options, scratch, traits))
    corpora = [corpus for corpus, _ in opened]
    truths = join_truths([truth for _, truth in opened], traits)
    editions = {
        truth.edition.key
        if truth.edition and (corpus.from_shared_task or options.edition)
        else None
        for corpus, truth in zip(corpora, truths, strict=True)
    }
    labelled = Labelled(
        "queries" if all(corpus.genre == "queries" for corpus in corpora) else "posts",
        editions.pop() if len(editions) == 1 else None,
    )
    parts: dict[str, list[LabelledAuthors]] = {}
    for corpus, truth in zip(corpora, truths, strict=True):
        files = {lang: truth.of(lang) for lang in corpus.languages}
        if not any(file and file.traits for file in files.values()):
            raise InputError(
                f"{corpus.path} has no language with both authors and labels"
                f"{' of the traits that were named' if traits else ''}."
            )
        for lang, file in files.items():
            if file and file.traits:
                part = _join(corpus.path, corpus.languages[lang], file, labelled.failures)
                parts.setdefault(lang, []).append(part)
            else:
                warn(in_language(lang, "there are no labels to train on, so it is left out."))
    if len(corpora) > 1 and len(parts) > 1 and UNDETERMINED in parts:
        raise UsageError(
            f"{parts[UNDETERMINED][0].path} names no language, and other corpora do. Give --lang."
        )
    for lang, language_parts in parts.items():
        labelled.sets[lang], labelled.corpora[lang] = pool(language_parts, scratch)
        retweets, texts = np.sum([(part.retweets, part.texts) for part in language_parts], axis=0)
        if options.keep_retweets or retweets >= _LEAST_RETWEET_SHARE * texts:
            labelled.with_retweets.add(lang)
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
                f"{file.path}, line {file.lines[first]}: {first!r} has no texts in "
                f"{corpus.path}. Such ids: {some(absent)}."
            )
    return messages


def _open(
    paths: Sequence[Path],
    truth_paths: Sequence[Path],
    options: ReadOptions,
    scratch: Path,
    traits: Collection[str],
) -> Iterator[tuple[Corpus, Truth]]:
    """Each corpus with its truth. One truth file among several corpora serves those with none."""
    if not paths or len({path.resolve() for path in paths}) < len(paths):
        raise UsageError("Give each corpus once, and one at least.")
    if len(truth_paths) not in (0, 1, len(paths)):
        raise UsageError(
            f"There are {len(truth_paths)} truth files for {len(paths)} corpora. Give one for "
            "each, in the same order, or one for all that have no labels of their own."
        )
    is_paired = len(truth_paths) == len(paths)
    is_used = is_paired or not truth_paths
    for number, path in enumerate(paths):
        offered = truth_paths[number if is_paired else 0] if truth_paths else None
        source = Source(
            path, options, scratch, offered, traits=trait_columns(traits), needs_labels=True
        )
        corpus = open_corpus(source)
        if corpus.summary:
            inform(corpus.summary)
        named = offered if is_paired else None
        try:
            truth = truth_of(corpus, options, named, traits)
        except NoTruthError:
            if named or not offered:
                raise
            truth, named, is_used = truth_of(corpus, options, offered, traits), offered, True
        for message in without_text(corpus, truth):
            if corpus.from_shared_task and not named and (corpus.nested or not options.lang):
                raise InputError(f"{message} Restore them, or remove the line.")
            warn(message)
        yield corpus, truth
    if not is_used:
        raise UsageError(
            f"Every corpus has labels of its own, so {truth_paths[0]} would be ignored. Give a "
            "--truth for each -i, in the same order."
        )


def _join(path: Path, authors: Authors, file: TruthFile, failures: list[str]) -> LabelledAuthors:
    """Unlabelled authors are left out even of the embeddings: they may be the ones to predict."""
    rows, ids, amounts, empty, cut, unlabelled = [], [], [], [], [], 0
    texts, retweets, fingerprints, words = 0, 0, [], []
    for row, id_ in enumerate(progress.track(authors.ids(), "Reading authors", len(authors))):
        if not any(trait.name in file.labels.get(id_, ()) for trait in file.traits):
            unlabelled += 1
            continue
        try:
            author = authors.read(row)
        except InputError as error:
            failures.append(str(error))
            warn(str(error))
            continue
        if author.texts:
            rows.append(row)
            ids.append(id_)
            amounts.append(characters_of(author.texts))
            fingerprints.append(fingerprint(author.texts))
            if len(file.labels) <= MOST_SEARCHED_AUTHORS:
                words.append(words_of(author.texts))
        else:
            empty.append(id_)
        texts += len(author.texts)
        retweets += sum(text.startswith(RETWEET_PREFIX) for text in author.texts)
        if author.was_cut:
            cut.append(id_)
    if unlabelled:
        inform(
            in_language(
                authors.lang, f"{unlabelled} authors have no label, and are not trained on."
            )
        )
    if empty:
        warn(in_language(authors.lang, f"authors with no text are left out: {some(empty)}."))
    if cut:
        warn(
            in_language(
                authors.lang, f"only the latest text is read of these authors: {some(cut)}."
            )
        )
    typical = median(amounts or [0])
    return LabelledAuthors(
        path, authors.select(rows), ids, file, typical, texts, retweets, fingerprints, words
    )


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
    clusters = find_clusters(
        [author for part in parts for author in part.fingerprints], ids, timelines
    )
    data = replace(data, corpus=corpus, ids=np.array(ids, dtype=object), clusters=clusters)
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
