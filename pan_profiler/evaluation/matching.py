"""Pair a run with the truth as the official evaluators do, and say where that may surprise."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import some
from pan_profiler.cells import to_number
from pan_profiler.corpus import folders
from pan_profiler.corpus.labels import Truth, TruthFile
from pan_profiler.data import UNDETERMINED, Label, Labels, Trait
from pan_profiler.errors import InputError
from pan_profiler.evaluation.measures import INTERVAL_ENDS, Outcomes
from pan_profiler.pan import f1
from pan_profiler.pan.editions import Edition
from pan_profiler.pan.runs import Attributes, Run
from pan_profiler.predict.score_table import KEPT, TEXT_COUNT
from pan_profiler.traits import (
    AGE,
    AGE_GROUP,
    AGE_GROUPS,
    age_group_of,
    trait_name,
)

_ROUNDING = 0.03
"""Cells that sum further from one than a spreadsheet's rounding explains are no probabilities."""
_FEW_COLUMNS = 3
"""A table with more unscored columns than this gets one warning for them all."""
_ONLY_PANS = "That holds where a table is scored as PAN does. The others leave them out."

Findings = tuple[list[str], list[str]]
"""Warnings, and reasons why the official evaluator would give no score."""


@dataclass
class Match:
    """A run beside its truth. Each mapping is by the language that it is scored under."""

    edition: Edition | None = None
    outcomes: dict[str, Outcomes] = field(default_factory=dict)
    predicted: dict[str, int] = field(default_factory=dict)
    files: dict[str, TruthFile] = field(default_factory=dict)
    ids: dict[str, list[str]] = field(default_factory=dict)
    """The truth's authors, in the order of `Outcomes.truth`."""
    attributes: dict[str, list[Attributes]] = field(default_factory=dict)
    """What the run says of each of `ids`. It is empty for an author with no prediction."""
    warnings: list[str] = field(default_factory=list)
    rejections: list[str] = field(default_factory=list)
    """Why the official evaluator would crash on this run, or give it no score."""


def match(run: Run, truth: Truth, rivals: Sequence[Run] = ()) -> Match:
    """`rivals` are runs that will be compared with this one, and so need the same traits."""
    edition = truth.edition
    matched = Match(edition)
    matched.rejections = layout_faults(run, edition, UNDETERMINED not in truth.files)
    used = set()
    for lang, whole in truth.files.items():
        file = whole if edition else _attempted(whole, [run, *rivals], matched.warnings)
        matched.warnings += _unscored(whole, whole.unread) if edition else ()
        for name, sources in _languages(lang, file, run, alone=len(truth.files) == 1).items():
            used |= set(sources)
            predictions = {i: given for s in sources for i, given in run.predictions[s].items()}
            outcomes = _outcomes(file, predictions, edition, run, rivals)
            matched.outcomes[name], matched.files[name] = outcomes, file
            matched.ids[name] = list(file.labels)
            matched.attributes[name] = [predictions.get(id_, {}) for id_ in file.labels]
            matched.predicted[name] = len(predictions.keys() & file.labels.keys())
            warnings, rejections = _of_predictions(outcomes, list(file.labels), predictions)
            matched.warnings += [f"{name}: {text}" for text in warnings]
            matched.rejections += [f"{name}: {text}" for text in rejections]
    if not matched.outcomes:
        raise InputError(
            f"{run.path} has predictions for {', '.join(run.predictions)}, but the truth is for "
            f"{', '.join(truth.files)}. Check both paths."
        )
    for lang in sorted(truth.files.keys() - matched.outcomes.keys() - {UNDETERMINED}):
        matched.warnings.append(f"{lang}: the run has no predictions in this language.")
    for lang in sorted(run.predictions.keys() - used):
        matched.warnings.append(
            f"{lang}: no truth was read for it, so its predictions are not scored."
        )
    return matched


def _attempted(file: TruthFile, runs: Sequence[Run], warnings: list[str]) -> TruthFile:
    """A user's own table may have columns, such as remarks, that no model was trained on."""
    names = {name for run in runs for attributes in run.all_attributes() for name in attributes}
    traits = [trait for trait in file.traits if trait.name in names]
    others = [trait.name for trait in file.traits if trait not in traits] if traits else []
    warnings += _unscored(file, [*others, *file.unread])
    if not traits:
        return file
    mismatches = {t.name: text for t in traits for run in runs if (text := _other_coding(t, run))}
    if len(mismatches) == len(traits):
        raise InputError(f"{file.path}: {' '.join(mismatches.values())} Spell the classes alike.")
    warnings += [f"{file.path.name}: {text} It is not scored." for text in mismatches.values()]
    traits = [trait for trait in traits if trait.name not in mismatches]
    kept = {trait.name for trait in traits}
    labels = {id_: author for id_, author in file.labels.items() if not kept.isdisjoint(author)}
    return replace(file, traits=tuple(traits), labels=labels)


def _other_coding(trait: Trait, run: Run) -> str:
    """Says so if a run knows none of the truth's classes, as with 0 and 1 against no and yes."""
    rows, prefix = list(run.all_attributes()), f"{trait.name}:"
    labels = {row[trait.name].strip().lower() for row in rows if trait.name in row}
    scored = {key.removeprefix(prefix) for row in rows for key in row if key.startswith(prefix)}
    classes = {name.lower() for name in trait.classes}
    if len(classes) < 2 or not labels or classes & (labels | scored):
        return ""
    return (
        f"{trait.name} has the classes {some(trait.classes)}, and {run.path.name} has only "
        f"others: {some(labels)}."
    )


def _unscored(file: TruthFile, names: Sequence[str]) -> list[str]:
    grouped_by = set(map(trait_name, file.columns))
    names = [name for name in names if name not in grouped_by]
    if len(names) > _FEW_COLUMNS:
        return [f"{file.path.name}: columns that nothing predicts are not scored: {some(names)}."]
    return [f"{file.path.name}: nothing predicts {name}, so it is not scored." for name in names]


def _languages(lang: str, file: TruthFile, run: Run, alone: bool) -> dict[str, list[str]]:
    """The name to score a truth file under, and which of the run's languages count for it."""
    if lang != UNDETERMINED and (run.nested or not alone):
        sources = [name for name in (lang, UNDETERMINED) if name in run.predictions]
        return {lang: sources} if sources else {}
    shared = {name: len(ids.keys() & file.labels.keys()) for name, ids in run.predictions.items()}
    sources = [name for name, count in shared.items() if count]
    if not sources and len(shared) > 1:
        return {}
    if lang == UNDETERMINED and len(sources) <= 1:
        lang = (sources or list(shared))[0]
        if lang == UNDETERMINED:
            lang = folders.language_in_name(file.path.parent) or lang
    elif lang != UNDETERMINED and not sources and lang not in shared:
        return {}
    return {lang: sources or list(shared)}


def _judged(file: TruthFile, edition: Edition | None) -> dict[str, Trait]:
    """Each scored attribute, and the trait whose truth it is held against."""
    traits = {trait.name: trait for trait in file.traits}
    if edition and edition.judged and set(edition.judged.values()) <= traits.keys():
        return {attribute: traits[name] for attribute, name in edition.judged.items()}
    return traits


def _outcomes(
    file: TruthFile,
    predictions: Mapping[str, Attributes],
    edition: Edition | None,
    run: Run,
    rivals: Sequence[Run],
) -> Outcomes:
    judged = _judged(file, edition)
    read = _label_reader(judged, edition, run)
    truth: list[Labels] = [
        {name: author[trait.name] for name, trait in judged.items() if trait.name in author}
        for author in file.labels.values()
    ]
    f1_classes = {}
    if rule := edition and edition.f1:
        guesses = [read(given) for r in (run, *rivals) for given in r.all_attributes()]
        f1_classes = {
            name: f1.classes(rule, (a.get(name) for a in truth), (a.get(name) for a in guesses))
            for name in judged
        }
        if rule.skips_unpredicted:
            if predictions.keys().isdisjoint(file.labels):
                raise InputError(
                    f"{run.path} predicts no author of {file.path}: all its ids are unknown. "
                    "Check both paths."
                )
            truth = [
                a if id_ in predictions else {} for id_, a in zip(file.labels, truth, strict=True)
            ]
    traits = [replace(trait, name=name) for name, trait in judged.items()]
    rows = [predictions.get(id_, {}) for id_ in file.labels]
    return Outcomes(
        traits,
        truth,
        [read(row) for row in rows],
        edition,
        f1_classes,
        {trait.name: scores for trait in traits if (scores := _scores(trait, rows))},
        [to_number(row.get(TEXT_COUNT, "")) for row in rows],
    )


def _scores(trait: Trait, rows: Sequence[Attributes]) -> dict[str, Array]:
    """A score table's `TRAIT:CLASS` columns, or a number's `TRAIT:low` and `TRAIT:high`."""
    prefix = f"{trait.name}:"
    given = {key.removeprefix(prefix) for row in rows for key in row if key.startswith(prefix)}
    if not given:
        return {}
    names = INTERVAL_ENDS if trait.numeric else trait.classes
    if not trait.numeric and prefix != KEPT:
        # The model may know classes that no author of this truth has.
        spellings = {label.lower(): label for row in rows if (label := row.get(trait.name))}
        others = sorted(given.difference(name.lower() for name in names))
        names += tuple(spellings.get(name, name) for name in others)
    keys = [prefix + name.lower() for name in names]
    cells = np.array([[to_number(row.get(key, "")) for key in keys] for row in rows], np.float64)
    if not trait.numeric:
        cells = np.nan_to_num(cells)  # a class that the model does not know has no column
        cells[np.abs(cells.sum(axis=1) - 1) > _ROUNDING] = np.nan
    return dict(zip(names, cells.T, strict=True))


def _label_reader(
    judged: Mapping[str, Trait], edition: Edition | None, run: Run
) -> Callable[[Attributes], dict[str, Label]]:
    """Turns a prediction's text into labels, as leniently as the edition's evaluator does."""
    # A table has a column for each trait, where the XML may repeat it under other names.
    columns = edition.sources if edition and edition.judged and run.is_table else {}
    is_json = bool(edition and edition.json_lines)
    listed = {trait.name: trait.classes for trait in edition.traits} if edition else {}
    spellings = {
        name: {} if is_json else {c.lower(): c for c in (*listed.get(name, ()), *trait.classes)}
        for name, trait in judged.items()
    }
    true_groups = judged[AGE_GROUP].classes if AGE_GROUP in judged else ()
    groups = listed.get(AGE_GROUP) or (
        AGE_GROUPS if set(true_groups) <= set(AGE_GROUPS) else true_groups
    )

    def read(attributes: Attributes) -> dict[str, Label]:
        labels: dict[str, Label] = {}
        for name, trait in judged.items():
            text = attributes.get(columns.get(name, name))
            if text is None and name == AGE_GROUP:
                years = to_number(attributes.get(AGE, ""))
                text = None if years is None else age_group_of(years, groups)
            if text is None or not (edition or text.strip()):
                continue
            if not trait.numeric:
                text = text if edition else text.strip()
                labels[name] = spellings[name].get(text.lower(), text)
            elif (number := to_number(text)) is not None:
                # A table's numbers are scored as they would be written for the evaluator.
                labels[name] = float(round(number)) if is_json and not run.file else number
        return labels

    return read


def layout_faults(run: Run, edition: Edition | None, by_language: bool) -> list[str]:
    """What the official evaluator cannot read. `by_language`: the dataset has `<lang>/` folders."""
    faults = list(run.rejections)
    if run.strays:
        faults.append(
            f"{run.strays[0]} Such entries ({len(run.strays)}) are skipped.{_crash(edition)}"
        )
    if edition is None or run.is_table:
        return faults
    reader = f"The official evaluator of {edition.key}" if edition.official else edition.name
    if (run.file and run.file.name) != edition.run_file:
        due = edition.run_file or "an XML file for each author"
        faults.append(f"{reader} reads only {due}.")
    elif not run.file:
        in_folders = edition.folders in ("languages", "always")
        if in_folders and by_language and not run.nested:
            fate = "looks only in <lang>/ folders, and would give no score"
            fate = fate if edition.official else "asks for <lang>/ folders"
            faults.append(f"The run is flat. {reader} {fate}.")
        if run.nested and not in_folders and not by_language:
            faults.append(f"The run has <lang>/ folders. {reader} needs a flat one.")
    return faults


def _crash(edition: Edition | None) -> str:
    """Said only where the evaluator is public, and so known."""
    return " The official evaluator would crash on this." if edition and edition.official else ""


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
            rejections.append(f"{text}: {some(ids)}.{_crash(edition)}")
        elif ids and ids is missing and not skipped:
            warnings.append(f"{text}: {some(ids)}. {_ONLY_PANS}")
        elif ids:
            warnings.append(f"{text}: {some(ids)}.")
    loose = {id_.lower() for id_ in missing}
    if near := [id_ for id_ in unknown if id_.strip().lower() in loose]:
        warnings.append(
            f"ids that differ from the truth's in case or spaces do not match: {some(near)}."
        )
    return warnings, rejections


def _of_predictions(
    outcomes: Outcomes, ids: Sequence[str], predictions: Mapping[str, Attributes]
) -> Findings:
    """All that is odd in one language's predictions. `ids` are the authors of `outcomes`."""
    edition = outcomes.edition
    is_json = bool(edition and edition.json_lines)
    warnings, rejections = of_ids(ids, predictions, edition)
    present = {
        i: labels for i, labels in zip(ids, outcomes.predicted, strict=True) if i in predictions
    }
    if len(present) < len(ids) and outcomes.has_official_rmse:
        warnings.append("an author with no prediction adds no squared error, so RMSE is too low.")
    for trait in outcomes.traits:
        optional = edition and edition.judged and trait.name not in edition.attributes
        if not optional and (absent := [i for i, got in present.items() if trait.name not in got]):
            effect = "count as wrong"
            if trait.numeric and not is_json:
                effect = "add no squared error" if outcomes.has_official_rmse else "are left out"
            text = f"predictions without a usable {trait.name} {effect}: {some(absent)}."
            if is_json:
                rejections.append(text + _crash(edition))
            else:
                warnings.append(text if trait.numeric else f"{text} {_ONLY_PANS}")
        warnings += _odd_labels(trait, present, edition)
        if trait.name in outcomes.scores and outcomes.scored_on(trait).score_table(trait) is None:
            lack = "an interval" if trait.numeric else "probabilities that sum to one"
            warnings.append(
                f"some predictions of {trait.name} lack {lack}, so no measure that needs that is "
                "given."
            )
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
        f"no prediction of {name} is a hit, so {key} and {overall} are 0.{_crash(outcomes.edition)}"
        for key, name in traits.items()
        if measures.get(key) == 0
    ]
