"""List the words that mark each class."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Literal, Unpack

from pan_profiler._util.messages import warn
from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_file, as_names, as_source
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.results import Result, command
from pan_profiler.corpus.labels import NoTruthError
from pan_profiler.errors import InputError, UsageError
from pan_profiler.evaluation.markers import (
    Marker,
    MarkerLists,
    markers_by_labels,
    markers_by_predictions,
)
from pan_profiler.predict.plan import Hardware, open_plan
from pan_profiler.reports.markers import summary
from pan_profiler.training.labelled import open_labelled

if TYPE_CHECKING:
    pass

ClassesFrom = Literal["labels", "predictions"]


class Markers(Result):
    """The words that mark each class.

    Its frame has a row for each marker, the strongest of each class first. The columns are `lang`,
    `trait`, `class`, `word`, the class's `authors` who use the word, their `share` of the class,
    the `share_of_others` who use it, `z`, `p` and `q`.

    Attributes:
        classes_from: `labels`, or `predictions` if the classes are a model's.
        failures: Why any authors were left out.
    """

    def __init__(self, classes_from: ClassesFrom, findings: MarkerLists, top: int) -> None:
        from pandas import DataFrame

        rows = [
            (one.lang, one.trait, one.label, *vars(marker).values())
            for one in findings.classes
            for marker in one.markers[:top]
        ]
        classes = [
            {
                "lang": one.lang,
                "trait": one.trait,
                "class": one.label,
                "authors": one.authors,
                "significant": len(one.markers),
                "markers": list(map(asdict, one.markers[:top])),
            }
            for one in findings.classes
        ]
        super().__init__(
            DataFrame(rows, columns=["lang", "trait", "class", *(f.name for f in fields(Marker))]),
            {"classes_from": classes_from, "classes": classes},
            summary(findings.classes, top, classes_from == "predictions"),
            title="Markers",
        )
        self.classes_from, self.failures = classes_from, findings.failures


@command
def markers(
    corpus: Input,
    model: Model | Place | None = None,
    *,
    method: str | None = None,
    truth: Input | None = None,
    traits: Sequence[str] = (),
    top: int = 20,
    min_texts: int = 1,
    jobs: int = 1,
    device: str | None = None,
    **reading: Unpack[Reading],
) -> Markers:
    """List the words that more of a class's authors use than the others do.

    A word must pass Fisher's exact test, and the test of Mantel and Haenszel (1959) among authors
    of like length. False discoveries are held to 5% (Benjamini and Hochberg, 1995). A number is
    cut into two halves.

    Args:
        corpus: A file, folder or data frame of posts.
        model: Use this model's predicted classes: an opened model, or what `load` takes. Without
            it, the classes are the labels, or the bundled model's if there are none.
        method: The method or blend that predicts the classes.
        truth: Labels kept outside the corpus, as a file or a data frame.
        traits: Only these, each as `NAME`, `NAME:class` or `NAME:number`. They may be columns of
            the corpus itself.
        top: The most words for each class.
        min_texts: Authors with fewer texts are left out.
        jobs: The cores to predict on, or -1 for all.
        device: Where networks run: `auto`, `cpu`, `cuda` or `cuda:N`.
        reading: The options for reading, such as `lang="en"`.

    Returns:
        The markers of each class.

    Raises:
        ProfilerError: An input cannot be read, or no author is left.
    """
    if model is not None and truth is not None:
        raise UsageError("Give -m for predicted classes or --truth for true ones, not both.")
    if top < 1:
        raise UsageError(f"--top must be at least 1, and is {top}.")
    names = as_names(traits)
    with scratch_folder() as scratch:
        source = as_source(corpus, scratch, (), reading)
        if truth is not None or (model is None and method is None):
            labels = None if truth is None else as_file(truth, scratch)
            try:
                labelled = open_labelled(source.path, source.options, scratch, labels, names)
            except NoTruthError:
                if labels:
                    raise
            else:
                return _result("labels", markers_by_labels(labelled, min_texts, scratch), top)
        chosen = chosen_model(model, method, device)
        hardware = Hardware(cores_for(jobs), chosen.device)
        plan = open_plan(source, chosen.folder, chosen.method, min_texts, hardware.jobs)
        findings = markers_by_predictions(plan, names, hardware)
    warn(
        "The classes are a model's predictions, which it chose by these very words. So the lists "
        "describe the model. For the words that mark people, give labels."
    )
    return _result("predictions", findings, top)


def _result(classes_from: ClassesFrom, findings: MarkerLists, top: int) -> Markers:
    if not findings.classes:
        raise InputError(
            "Every author is flagged or has too few texts. Check --min-texts and --lang."
        )
    return Markers(classes_from, findings, top)
