"""What is in a corpus and what is wrong with it, and whether a run on it would be accepted."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from pan_profiler import progress
from pan_profiler.corpus.authors import Authors
from pan_profiler.corpus.base import Corpus, Source
from pan_profiler.corpus.editions import Edition, edition_of
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.truth.finding import NoTruthError, Truth, truth_of
from pan_profiler.corpus.truth.truth_file import TruthFile
from pan_profiler.errors import InputError
from pan_profiler.output.runs import Run, read_run
from pan_profiler.scoring.matching import match
from pan_profiler.scoring.surprises import layout_faults
from pan_profiler.training.labelled import without_text
from pan_profiler.wording import some

_FEW_AUTHORS = 5


@dataclass
class LanguageSummary:
    authors: int
    labelled: int = 0
    texts: dict[str, float] = field(default_factory=dict)
    """The least, median and most texts of an author."""
    traits: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each class's count, or a number's least, mean and most."""


@dataclass
class Validation:
    kind: str
    edition: int | None = None
    languages: dict[str, LanguageSummary] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    """What would stop training, or leave an author without a prediction."""
    warnings: list[str] = field(default_factory=list)
    accepted: bool | None = None
    """Whether the official evaluator would score the run."""


def validate(
    path: Path, options: ReadOptions, truth_path: Path | None = None, run: Path | None = None
) -> Validation:
    with TemporaryDirectory(prefix="pan-profiler-") as scratch:
        corpus = open_corpus(Source(path, options, Path(scratch), truth_path))
        found = Validation(corpus.genre, options.edition, warnings=list(corpus.notes))
        truth = None
        try:
            truth = truth_of(corpus, options, truth_path)
        except NoTruthError:
            found.warnings.append("There is no truth: the corpus can be predicted, not trained on.")
        except InputError as error:
            found.errors.append(str(error))
        if truth:
            found.edition = truth.edition.year if truth.edition else None
            (found.errors if corpus.from_shared_task else found.warnings).extend(
                without_text(corpus, truth)
            )
        for lang, authors in corpus.languages.items():
            found.languages[lang] = _summarise(authors, truth.of(lang) if truth else None, found)
        if run:
            _check_run(run, corpus, truth, found)
    return found


def _summarise(authors: Authors, file: TruthFile | None, found: Validation) -> LanguageSummary:
    summary, counts, labels = LanguageSummary(len(authors)), [], []
    first_with: dict[bytes, str] = {}
    amiss: dict[str, list[str]] = {}
    for index, id_ in enumerate(progress.track(authors.ids(), "Reading authors", len(authors))):
        if file and file.labels.get(id_):
            labels.append(file.labels[id_])
        elif file:
            amiss.setdefault("authors with no label", []).append(id_)
        try:
            author = authors.read(index)
        except InputError as error:
            found.errors.append(str(error))
            continue
        counts.append(len(author.texts))
        digest = hashlib.sha256(repr(sorted(author.texts)).encode()).digest()
        if not author.texts:
            amiss.setdefault("empty authors, with no text", []).append(id_)
        elif (twin := first_with.setdefault(digest, id_)) != id_:
            differ = file and file.labels.get(twin) != file.labels.get(id_)
            what = f"duplicate authors, with the same texts{' and other labels' if differ else ''}"
            amiss.setdefault(what, []).append(f"{twin} = {id_}")
        if author.was_cut:
            amiss.setdefault("authors past the limit, of whom the latest is read", []).append(id_)

    summary.labelled = len(labels)
    if counts:
        summary.texts = {"least": min(counts), "median": median(counts), "most": max(counts)}
    for trait in file.traits if file else ():
        values = [own[trait.name] for own in labels if trait.name in own]
        if trait.numeric and (numbers := [float(value) for value in values]):
            summary.traits[trait.name] = {
                "least": min(numbers),
                "mean": fmean(numbers),
                "most": max(numbers),
            }
        else:
            classes = summary.traits[trait.name] = dict(sorted(Counter(map(str, values)).items()))
            if len(classes) < 2:
                amiss.setdefault("traits with fewer than two classes", []).append(trait.name)
            elif rare := [name for name, count in classes.items() if count < _FEW_AUTHORS]:
                amiss[f"classes of {trait.name} with under {_FEW_AUTHORS} authors"] = rare
    found.warnings += [f"{authors.lang}: {what}: {some(ids, 5)}." for what, ids in amiss.items()]
    return summary


def _check_run(path: Path, corpus: Corpus, truth: Truth | None, found: Validation) -> None:
    try:
        run = read_run(path)
        if truth:
            matched = match(run, truth)
            rejections, warnings = matched.rejections, matched.warnings
        else:
            edition = edition_of(found.edition)
            rejections = layout_faults(run, edition, corpus.nested)
            warnings = _coverage(run, corpus, edition)
        if run.is_table:
            rejections.append(
                "The official evaluators read XML files, not a table. Use predict -o."
            )
    except InputError as error:
        rejections, warnings = [str(error)], []
    found.accepted = not rejections
    found.errors += rejections
    found.warnings += warnings


def _coverage(run: Run, corpus: Corpus, edition: Edition | None) -> list[str]:
    """What can be said of a run without the truth."""
    predictions = {id_: own for group in run.predictions.values() for id_, own in group.items()}
    ids = {id_ for authors in corpus.languages.values() for id_ in authors.ids()}
    amiss = {
        "Authors with no prediction count as wrong": ids - predictions.keys(),
        "Predictions for unknown ids are ignored": predictions.keys() - ids,
    }
    for name in edition.attributes if edition else ():
        amiss[f"Predictions lack {name}"] = {i for i, own in predictions.items() if name not in own}
    warnings = [f"{what}: {some(which)}." for what, which in amiss.items() if which]
    if edition is None:
        warnings.append("Give --edition to have the run's folders and attributes checked too.")
    return warnings
