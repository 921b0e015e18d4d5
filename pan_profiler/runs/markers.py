"""`markers`: the words that most mark each class, by true labels or by a model's predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from pan_profiler import progress
from pan_profiler.arrays import Array
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.truth.finding import NoTruthError
from pan_profiler.data import Trait
from pan_profiler.errors import InputError
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import bundled_folder
from pan_profiler.runs.loop import PredictedBatch, predict_batches
from pan_profiler.runs.plan import Hardware, make_plan
from pan_profiler.runs.report import Tally
from pan_profiler.runs.traits import chosen_traits, label_numbers
from pan_profiler.runs.word_counts import AuthorWords, WordFile, words_of
from pan_profiler.scoring.markers import Marker, find_markers
from pan_profiler.scratch import scratch_folder
from pan_profiler.training.labelled import open_labelled


@dataclass(frozen=True)
class ClassMarkers:
    """One class's markers, the strongest first."""

    lang: str
    trait: str
    label: str
    authors: int
    significant: int
    """How many words passed the test, of which `markers` has the first."""
    markers: list[Marker]


@dataclass
class Markers:
    """What `markers` finds."""

    classes_from: Literal["labels", "predictions"]
    classes: list[ClassMarkers] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    """The options of `markers`."""

    source: Path
    options: ReadOptions
    model: Path | None
    method: str | None
    truth: Path | None
    traits: Sequence[str]
    top: int
    min_texts: int
    hardware: Hardware


def list_markers(request: Request) -> Markers:
    """Use the corpus's labels, unless a model is named. With neither, use the bundled model."""
    if request.model is None:
        try:
            return _by_labels(request)
        except NoTruthError:
            if request.truth:
                raise
    return _by_predictions(request, ModelFolder.open(request.model or bundled_folder()))


def _by_labels(request: Request) -> Markers:
    with scratch_folder() as scratch:
        labelled = open_labelled(
            request.source, request.options, scratch, request.truth, request.traits
        )
        result = Markers("labels", failures=labelled.failures)
        for lang, data in labelled.sets.items():
            file, rows = WordFile(scratch / f"words-{lang}.txt"), []
            for row, texts in enumerate(progress.track(data, "Counting words", len(data))):
                if len(texts) >= request.min_texts:
                    rows.append(row)
                    file.extend([words_of(texts)])
            result.classes += _markers(lang, file, data.traits, data.targets[rows], request.top)
    return _checked(result)


def _by_predictions(request: Request, model: ModelFolder) -> Markers:
    with scratch_folder() as scratch:
        source = Source(request.source, request.options, scratch)
        plan = make_plan(source, model, request.method, request.min_texts)
        names, report = chosen_traits(plan, request.traits), plan.start_report()
        traits = {part.lang: part.entry.traits for part in plan.parts}
        files = {lang: WordFile(scratch / f"words-{lang}.txt") for lang in traits}
        labels: dict[str, list[Array]] = {}
        batches = predict_batches(*plan.schedule(request.hardware, lambda part: _deliver))
        with progress.task("Predicting authors", plan.author_count) as advance:
            for tally, words, predicted in batches:
                report.add(tally)
                files[tally.lang].extend(words)
                labels.setdefault(tally.lang, []).append(predicted)
                advance(tally.predicted)
        report.finish()
        result = Markers("predictions", failures=report.failures)
        for lang in filter(labels.__contains__, traits):
            columns = [number for number, trait in enumerate(traits[lang]) if trait.name in names]
            asked = [traits[lang][number] for number in columns]
            targets = np.vstack(labels[lang])[:, columns]
            result.classes += _markers(lang, files[lang], asked, targets, request.top)
    return _checked(result)


def _deliver(batch: PredictedBatch) -> tuple[Tally, list[AuthorWords], Array]:
    rows = [row for row, prediction in enumerate(batch.predictions) if not prediction.flag]
    labels = label_numbers([batch.predictions[row] for row in rows], batch.predictor.traits)
    return batch.tally, [words_of(batch.authors[row].texts) for row in rows], labels


def _markers(
    lang: str, file: WordFile, traits: Sequence[Trait], targets: Array, top: int
) -> Iterator[ClassMarkers]:
    for trait, values in zip(traits, targets.T, strict=True):
        if np.isnan(values).all():
            continue
        classes, labels = _halves(values) if trait.numeric else (trait.classes, values)
        words, counts = file.counted(labels, len(classes))
        sizes = counts.authors.sum(axis=0).tolist()
        for label, size, markers in zip(classes, sizes, find_markers(words, counts), strict=True):
            yield ClassMarkers(lang, trait.name, label, size, len(markers), markers[:top])


def _halves(values: Array) -> tuple[Sequence[str], Array]:
    """A number as two classes, cut where they are most nearly of one size."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    cut = distinct[np.abs(2 * counts.cumsum() - counts.sum()).argmin()]
    names = f"up to {cut:g}", f"above {cut:g}"
    return names, np.where(np.isnan(values), np.nan, values > cut)


def _checked(result: Markers) -> Markers:
    if not result.classes:
        raise InputError(
            "Every author is flagged or has too few texts. Check --min-texts and --lang."
        )
    return result
