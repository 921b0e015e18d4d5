"""Whether the official evaluator would accept a run, with or without the truth."""

from pathlib import Path

from pan_profiler._util.messages import some
from pan_profiler.corpus.base import Corpus
from pan_profiler.corpus.labels.finding import Truth
from pan_profiler.corpus.pan.editions import Edition, EditionKey, shared_classes, subtasks_of
from pan_profiler.evaluation import surprises
from pan_profiler.evaluation.matching import match
from pan_profiler.evaluation.runs import Run, read_run


def check_run(
    path: Path, corpus: Corpus, truth: Truth | None, key: EditionKey | None
) -> tuple[list[str], list[str]]:
    """Why the evaluator would reject the run at `path`, and what else is odd in it.

    A run that cannot be read at all is an `InputError`.
    """
    if truth:
        run, edition = read_run(path, truth.edition), truth.edition
        matched = match(run, truth)
        rejections, warnings = matched.rejections, matched.warnings
    else:
        subtasks = [] if key is None else subtasks_of(key)
        run = read_run(path, subtasks[0] if len(subtasks) == 1 else None)
        labels = {text for attributes in run.all_attributes() for text in attributes.values()}
        edition = max(subtasks, key=lambda row: shared_classes(row, labels), default=None)
        rejections, warnings = _without_truth(run, corpus, edition)
    if run.is_table:
        due = edition.run_file if edition and edition.run_file else "XML files"
        rejections.append(f"The official evaluators read {due}, not a table. Use predict -o.")
    return rejections, warnings


def _without_truth(
    run: Run, corpus: Corpus, edition: Edition | None
) -> tuple[list[str], list[str]]:
    predictions = {attributes["id"]: attributes for attributes in run.all_attributes()}
    ids = {id_ for authors in corpus.languages.values() for id_ in authors.ids()}
    warnings, rejections = (
        [text[0].upper() + text[1:] for text in texts]
        for texts in surprises.of_ids(ids, predictions, edition)
    )
    for name in edition.attributes if edition else ():
        if lacking := [id_ for id_, attributes in predictions.items() if name not in attributes]:
            (rejections if run.file else warnings).append(
                f"Predictions lack {name}: {some(lacking)}."
            )
    if edition is None:
        warnings.append("Give --edition to have the run's folders and attributes checked too.")
    faults = surprises.layout_faults(run, edition, corpus.nested)
    return [*faults, *rejections], [*run.warnings, *warnings]
