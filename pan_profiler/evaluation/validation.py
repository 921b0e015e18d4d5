"""What is in a corpus and what is wrong with it, and whether a run on it would be accepted."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median

from pan_profiler._util import progress
from pan_profiler._util.messages import some
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.account import Account
from pan_profiler.corpus.authors import Authors
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.labels.finding import NoTruthError, truth_of
from pan_profiler.corpus.labels.truth_file import TruthFile
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.pan.editions import EditionKey
from pan_profiler.errors import InputError
from pan_profiler.evaluation.run_check import check_run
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
class Validation:
    """All that `validate` says."""

    kind: str
    """`posts` or `queries`."""
    edition: EditionKey | None = None
    languages: dict[str, LanguageSummary] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    """What would stop training, or leave an author without a prediction."""
    warnings: list[str] = field(default_factory=list)
    accepted: bool | None = None
    """Whether the official evaluator would score the run."""
    layout: str = ""
    """What the input was read as, such as `PAN corpus`."""
    summary: str = ""
    """The line that `predict` prints about it."""
    account: Account | None = None
    """For a table, the columns used and what became of each row."""


def validate(
    path: Path, options: ReadOptions, truth_path: Path | None = None, run: Path | None = None
) -> Validation:
    """Read every author and label. Only an input that cannot be opened is an `InputError`."""
    with scratch_folder() as scratch:
        corpus = open_corpus(Source(path, options, scratch, truth_path))
        report = Validation(
            corpus.genre, options.edition or corpus.edition, warnings=list(corpus.notes),
            layout=corpus.layout, summary=corpus.summary, account=corpus.account,
        )  # fmt: skip
        truth = None
        try:
            truth = truth_of(corpus, options, truth_path)
        except NoTruthError:
            remedy = "" if corpus.account is None else " unless --trait names its own columns"
            report.warnings.append(
                f"There is no truth: the corpus can be predicted, not trained on{remedy}."
            )
        except InputError as error:
            report.errors.append(str(error))
        if truth:
            report.edition = truth.edition.key if truth.edition else None
            (report.errors if corpus.from_shared_task else report.warnings).extend(
                without_text(corpus, truth)
            )
        for lang, authors in corpus.languages.items():
            report.languages[lang] = _summarise(authors, truth.of(lang) if truth else None, report)
        if run:
            try:
                rejections, warnings = check_run(run, corpus, truth, report.edition)
            except InputError as error:
                rejections, warnings = [str(error)], []
            report.accepted = not rejections
            report.errors += rejections
            report.warnings += warnings
    return report


def _summarise(authors: Authors, file: TruthFile | None, report: Validation) -> LanguageSummary:
    summary, counts, labels = LanguageSummary(len(authors)), [], []
    first_with: dict[bytes, str] = {}
    doubts: dict[str, list[str]] = {}
    for index, id_ in enumerate(progress.track(authors.ids(), "Reading authors", len(authors))):
        if file and file.labels.get(id_):
            labels.append(file.labels[id_])
        elif file:
            doubts.setdefault("authors with no label", []).append(id_)
        try:
            author = authors.read(index)
        except InputError as error:
            report.errors.append(str(error))
            continue
        counts.append(len(author.texts))
        digest = hashlib.sha256(repr(sorted(author.texts)).encode()).digest()
        if not author.texts:
            doubts.setdefault("empty authors, with no text", []).append(id_)
        elif (twin := first_with.setdefault(digest, id_)) != id_:
            differ = file and file.labels.get(twin) != file.labels.get(id_)
            what = f"duplicate authors, with the same texts{' and other labels' if differ else ''}"
            doubts.setdefault(what, []).append(f"{twin} = {id_}")
        if author.was_cut:
            doubts.setdefault("authors past the limit, of whom the latest is read", []).append(id_)

    summary.labelled = len(labels)
    if counts:
        summary.texts = {"least": min(counts), "median": median(counts), "most": max(counts)}
    for trait in file.traits if file else ():
        values = [author[trait.name] for author in labels if trait.name in author]
        if trait.numeric and (numbers := [float(value) for value in values]):
            summary.traits[trait.name] = {
                "least": min(numbers),
                "mean": fmean(numbers),
                "most": max(numbers),
            }
        else:
            classes = summary.traits[trait.name] = dict(sorted(Counter(map(str, values)).items()))
            if len(classes) < 2:
                doubts.setdefault("traits with fewer than two classes", []).append(trait.name)
            elif rare := [name for name, count in classes.items() if count < _FEW_AUTHORS]:
                doubts[f"classes of {trait.name} with under {_FEW_AUTHORS} authors"] = rare
    report.warnings += [f"{authors.lang}: {what}: {some(ids, 5)}." for what, ids in doubts.items()]
    return summary
