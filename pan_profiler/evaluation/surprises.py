"""Where the official way of counting may surprise, and what an official evaluator cannot read."""

from collections.abc import Collection, Mapping, Sequence

from pan_profiler._util.messages import some
from pan_profiler.corpus.pan.editions import Edition
from pan_profiler.data import Labels, Trait
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.evaluation.runs import Attributes, Run

Findings = tuple[list[str], list[str]]
"""Warnings, and reasons why the official evaluator would give no score."""

_CRASH = "The official evaluator would crash on this."


def layout_faults(run: Run, edition: Edition | None, by_language: bool) -> list[str]:
    """What the official evaluator cannot read. `by_language`: the dataset has `<lang>/` folders."""
    faults = list(run.rejections)
    if run.strays:
        faults.append(
            f"{run.strays[0]} Such entries ({len(run.strays)}) are skipped; the official evaluator "
            "would crash on them."
        )
    if edition is None or run.is_table:
        return faults
    if (run.file and run.file.name) != edition.run_file:
        due = edition.run_file or "an XML file for each author"
        faults.append(f"The official evaluator of {edition.key} reads only {due}.")
    elif not run.file:
        in_folders = edition.folders in ("languages", "always")
        if in_folders and by_language and not run.nested:
            faults.append(
                f"The run is flat. The official evaluator of {edition.key} looks only in <lang>/ "
                "folders, and would give no score."
            )
        if run.nested and not in_folders and not by_language:
            faults.append(
                f"The run has <lang>/ folders. The official evaluator of {edition.key} needs a "
                "flat one."
            )
    return faults


def of_ids(due: Collection[str], given: Collection[str], edition: Edition | None) -> Findings:
    """What becomes of authors with no prediction, and of predictions for no author."""
    missing, unknown = set(due).difference(given), set(given).difference(due)
    skipped = edition and edition.f1 and edition.f1.skips_unpredicted
    fate = "are left out of the score" if skipped else "count as wrong"
    crashes_on = edition.json_lines.crashes_on if edition and edition.json_lines else None
    warnings, rejections = [], []
    for case, ids, text in (
        ("missing id", missing, f"authors with no prediction {fate}"),
        ("unknown id", unknown, "predictions for unknown ids are ignored"),
    ):
        if ids and case == crashes_on:
            rejections.append(f"{text}: {some(ids)}. {_CRASH}")
        elif ids:
            warnings.append(f"{text}: {some(ids)}.")
    loose = {id_.lower() for id_ in missing}
    if near := [id_ for id_ in unknown if id_.strip().lower() in loose]:
        warnings.append(
            f"ids that differ from the truth's in case or spaces do not match: {some(near)}."
        )
    return warnings, rejections


def of_predictions(
    outcomes: Outcomes, ids: Sequence[str], predictions: Mapping[str, Attributes]
) -> Findings:
    """All that is odd in one language's predictions. `ids` are the authors of `outcomes`."""
    edition = outcomes.edition
    is_json = bool(edition and edition.json_lines)
    warnings, rejections = of_ids(ids, predictions, edition)
    present = {
        i: labels for i, labels in zip(ids, outcomes.predicted, strict=True) if i in predictions
    }
    if len(present) < len(ids) and any(t.numeric for t in outcomes.traits) and not is_json:
        warnings.append("an author with no prediction adds no squared error, so RMSE is too low.")
    for trait in outcomes.traits:
        optional = edition and edition.judged and trait.name not in edition.attributes
        if not optional and (absent := [i for i, got in present.items() if trait.name not in got]):
            effect = "add no squared error" if trait.numeric and not is_json else "count as wrong"
            text = f"predictions without a usable {trait.name} {effect}: {some(absent)}."
            (rejections if is_json else warnings).append(f"{text} {_CRASH}" if is_json else text)
        warnings += _odd_labels(trait, present, edition)
    if edition and edition.f1 and edition.f1.overall:
        rejections += _without_hits(outcomes, edition.f1.traits, edition.f1.overall)
        scored = {trait.name for trait in outcomes.traits}
        if lacking := [trait.name for trait in edition.traits if trait.name not in scored]:
            warnings.append(
                f"the truth has no {' or '.join(lacking)}, so {edition.f1.overall} is over the "
                "other traits."
            )
    return warnings, rejections


def _odd_labels(trait: Trait, present: Mapping[str, Labels], edition: Edition | None) -> list[str]:
    labels = {id_: given[trait.name] for id_, given in present.items() if trait.name in given}
    if trait.numeric:
        wants_integers = edition and edition.f1 and edition.f1.window
        fractional = [id_ for id_, label in labels.items() if wants_integers and float(label) % 1]
        text = f"the task asks for a whole {trait.name}, and some are not: {some(fractional)}."
        return [text] if fractional else []
    listed = (t.classes for t in (edition.traits if edition else ()) if t.name == trait.name)
    valid = set(trait.classes).union(*listed)
    if not (strange := set(map(str, labels.values())) - valid):
        return []
    if any(label != label.strip() for label in strange):
        why = "spaces round them"
    elif {label.lower() for label in strange} & {name.lower() for name in valid}:
        why = "another letter case"
    else:
        why = "no such class"
    return [f"labels of {trait.name} count as wrong, with {why}: {some(strange)}."]


def _without_hits(outcomes: Outcomes, traits: Mapping[str, str], overall: str) -> list[str]:
    measures = outcomes.measures()
    return [
        f"no prediction of {name} is a hit, so {key} and {overall} are 0. {_CRASH}"
        for key, name in traits.items()
        if measures.get(key) == 0
    ]
