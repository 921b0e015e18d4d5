"""What is in a corpus and what is wrong with it, and with a run on it."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median

from pan_profiler._util import progress
from pan_profiler._util.messages import in_language, inform, some, warn
from pan_profiler.corpus.base import Authors, Corpus, ReadReport, Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.labels import NoTruthError, Truth, TruthFile, truth_of
from pan_profiler.data import Label, Trait
from pan_profiler.errors import InputError
from pan_profiler.evaluation.matching import match, read_run
from pan_profiler.pan.editions import EditionKey
from pan_profiler.pan.evaluator import Evaluator
from pan_profiler.training.labelled import without_text

_FEW_AUTHORS = 5
"""A class with fewer cannot be in every fold of the usual cross-validation."""


@dataclass
class LanguageSummary:
    """One language's authors, and their labels."""

    authors: int
    labelled: int = 0
    texts: dict[str, float] = field(default_factory=dict)
    """The least, median and most texts of an author."""
    traits: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each class's count, or a number's least, mean and most."""


@dataclass
class CorpusCheck:
    """What was found in a corpus, apart from the warnings."""

    kind: str
    """`posts` or `queries`."""
    edition: EditionKey | None = None
    languages: dict[str, LanguageSummary] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    """What would stop training, or leave an author without a prediction."""
    accepted: bool | None = None
    """Whether the run passed the checks."""
    layout: str = ""
    """What the input was read as, such as `PAN corpus`."""
    summary: str = ""
    """The line that `predict` prints about it."""
    account: ReadReport | None = None
    """For a table, the columns used and what became of each row."""
    checked: list[str] = field(default_factory=list)
    """What was checked of the run."""
    official: bool = False
    """The checks are those of the edition's public evaluator."""


def examine(source: Source, run: Path | None = None) -> CorpusCheck:
    """Read every author and label. Only an input that cannot be opened is an `InputError`."""
    corpus = open_corpus(source)
    found = CorpusCheck(
        corpus.genre,
        source.options.edition or corpus.edition,
        layout=corpus.layout,
        summary=corpus.summary,
        account=corpus.report,
    )
    truth = None
    try:
        truth = truth_of(corpus, source.options, source.truth)
    except NoTruthError:
        remedy = "--truth FILE" if corpus.report is None else "--truth FILE or --trait COLUMN"
        say = warn if corpus.from_shared_task else inform
        say(f"No labels were found. To check labels too, give {remedy}.")
    except InputError as error:
        found.errors.append(str(error))
    if truth:
        found.edition = Evaluator(truth.edition).key
        for message in without_text(corpus, truth):
            (found.errors.append if corpus.from_shared_task else warn)(message)
    for lang, authors in corpus.languages.items():
        found.languages[lang] = _summarise(authors, truth.of(lang) if truth else None, found.errors)
    if run:
        evaluator = _check_run(run, corpus, truth, found)
        is_given = source.options.edition or not truth
        found.official = evaluator.is_public and bool(
            is_given or evaluator.is_certain(corpus.edition_hints)
        )
    return found


def _summarise(authors: Authors, file: TruthFile | None, errors: list[str]) -> LanguageSummary:
    counts, labels = [], []
    first_with: dict[bytes, str] = {}
    doubts: dict[str, list[str]] = {}
    for index, id_ in enumerate(progress.track(authors.ids(), "Reading authors", len(authors))):
        if file and file.labels.get(id_):
            labels.append(file.labels[id_])
        elif file:
            doubts.setdefault("these authors have no label", []).append(id_)
        try:
            author = authors.read(index)
        except InputError as error:
            errors.append(str(error))
            continue
        counts.append(len(author.texts))
        digest = hashlib.sha256(repr(sorted(author.texts)).encode()).digest()
        if not author.texts:
            doubts.setdefault("these authors have no text", []).append(id_)
        elif (twin := first_with.setdefault(digest, id_)) != id_:
            differ = file and file.labels.get(twin) != file.labels.get(id_)
            what = f"these authors have the same texts{' and other labels' if differ else ''}"
            doubts.setdefault(what, []).append(f"{twin} = {id_}")
        if author.was_cut:
            doubts.setdefault("only the latest text is read of these authors", []).append(id_)

    summary = LanguageSummary(len(authors), len(labels))
    if counts:
        summary.texts = {"least": min(counts), "median": median(counts), "most": max(counts)}
    for trait in file.traits if file else ():
        values = [author[trait.name] for author in labels if trait.name in author]
        summary.traits[trait.name] = _distribution(trait, values, doubts)
    for what, names in doubts.items():
        warn(in_language(authors.lang, f"{what}: {some(names, 5)}."))
    return summary


def _distribution(
    trait: Trait, labels: list[Label], doubts: dict[str, list[str]]
) -> dict[str, float]:
    if trait.numeric and (numbers := list(map(float, labels))):
        return {"least": min(numbers), "mean": fmean(numbers), "most": max(numbers)}
    classes = dict[str, float](sorted(Counter(map(str, labels)).items()))
    if len(classes) < 2:
        doubts.setdefault("these traits have fewer than two classes", []).append(trait.name)
    elif rare := [name for name, count in classes.items() if count < _FEW_AUTHORS]:
        doubts[f"these classes of {trait.name} have under {_FEW_AUTHORS} authors"] = rare
    return classes


def _check_run(path: Path, corpus: Corpus, truth: Truth | None, found: CorpusCheck) -> Evaluator:
    """Add to `found` what a run was checked for, and its faults. Return whose rules applied."""
    evaluator = Evaluator(truth.edition) if truth else Evaluator.for_run(found.edition, None)
    found.checked, rejections = ["files"], list[str]()
    try:
        run = read_run(path, evaluator)
        if truth:
            match(run, truth, reject=rejections.append)
        else:
            evaluator = Evaluator.for_run(found.edition, run)
            rejections += evaluator.layout_faults(run, corpus.nested)
            ids = [id_ for authors in corpus.languages.values() for id_ in authors.ids()]
            faults = [*evaluator.id_faults(ids, run.table["id"]), *evaluator.attribute_faults(run)]
            for text, is_fatal in faults:
                (rejections.append if is_fatal else warn)(text[0].upper() + text[1:])
    except InputError as error:
        rejections = [str(error)]
    else:
        found.checked += ["ids", "folders", "attributes"] if evaluator.key else ["ids"]
        found.checked += ["labels"] if truth else []
        if run.is_table:
            rejections.append(
                f"A run for PAN is {evaluator.run_form}, not a table. Use predict -o."
            )
    found.accepted = not rejections
    found.errors += rejections
    return evaluator
