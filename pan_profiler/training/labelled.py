"""Join corpora with their truth, into a training set for each language."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.messages import in_language, inform, some, warn
from pan_profiler.corpus.base import Authors, Corpus, Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.labels import NoTruthError, Truth, TruthFile, join_truths, truth_of
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import RETWEET_PREFIX, UNDETERMINED, Genre
from pan_profiler.errors import InputError, UsageError
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import characters_of
from pan_profiler.model.manifest import TrainedCorpus
from pan_profiler.pan.editions import EditionKey
from pan_profiler.training.pooling import LabelledAuthors, pool
from pan_profiler.training.timelines import MOST_AUTHORS, words_of
from pan_profiler.training.twins import fingerprint
from pan_profiler.traits import trait_columns

Paths = Path | Sequence[Path]

_LEAST_RETWEET_SHARE = 0.01
"""A corpus that was cleared of retweets may still have a few."""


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
            if len(file.labels) <= MOST_AUTHORS:
                words.append(words_of(author.texts))
        else:
            empty.append(id_)
        texts += len(author.texts)
        retweets += sum(text.startswith(RETWEET_PREFIX) for text in author.texts)
        cut += [id_] * author.was_cut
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
