"""Pair a run with the truth as the official evaluators do, and say where that may surprise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pan_profiler.corpus import folders
from pan_profiler.corpus.editions import Edition
from pan_profiler.corpus.truth.finding import Truth
from pan_profiler.corpus.truth.truth_file import TruthFile, to_number
from pan_profiler.data import UNDETERMINED, Label, Trait
from pan_profiler.errors import InputError
from pan_profiler.output.runs import Attributes, Run
from pan_profiler.scoring.measures import Outcomes
from pan_profiler.wording import some


@dataclass
class Match:
    outcomes: dict[str, Outcomes] = field(default_factory=dict)
    predicted: dict[str, int] = field(default_factory=dict)
    files: dict[str, TruthFile] = field(default_factory=dict)
    attributes: dict[str, Mapping[str, Attributes]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    rejections: list[str] = field(default_factory=list)
    """Why the official evaluator would crash on this run, or give it no score."""


def match(run: Run, truth: Truth, rivals: Sequence[Run] = ()) -> Match:
    """`rivals` are runs that will be compared with this one, and so need the same traits."""
    found, edition = Match(), truth.edition
    used = set()
    for lang, whole in truth.files.items():
        file = whole if edition else _attempted(whole, [run, *rivals])
        found.warnings += [
            f"{whole.path.name}: nothing predicts {trait.name}, so it is not scored."
            for trait in whole.traits
            if trait not in file.traits
        ]
        for name, sources in _languages(lang, file, run, alone=len(truth.files) == 1).items():
            predictions = {id_: own for s in sources for id_, own in run.predictions[s].items()}
            used |= set(sources)
            found.files[name] = file
            found.attributes[name] = predictions
            found.predicted[name] = len(predictions.keys() & file.labels.keys())
            found.outcomes[name] = _outcomes(file, predictions, edition, run.is_table)
            found.warnings += [f"{name}: {text}" for text in _surprises(file, predictions)]
            found.warnings += [
                f"{name}: {t}" for t in _faults(found.outcomes[name], file, predictions, edition)
            ]
    if not found.outcomes:
        raise InputError(
            f"{run.path} has predictions for {', '.join(run.predictions)}, but the truth is for "
            f"{', '.join(truth.files)}. Check both paths."
        )
    for lang in truth.files.keys() - found.outcomes.keys() - {UNDETERMINED}:
        found.warnings.append(f"{lang}: the run has no predictions in this language.")
    for lang in sorted(run.predictions.keys() - used):
        found.warnings.append(
            f"{lang}: no truth was read for it, so its predictions are not scored."
        )

    found.rejections = layout_faults(run, edition, UNDETERMINED not in truth.files)
    return found


def layout_faults(run: Run, edition: Edition | None, by_language: bool) -> list[str]:
    """What the official evaluator cannot read. `by_language`: the dataset has `<lang>/` folders."""
    faults = []
    if run.strays:
        faults.append(
            f"{run.strays[0]} Such entries ({len(run.strays)}) are skipped; the official evaluator "
            "would crash on them."
        )
    if edition and not run.is_table:
        in_folders = edition.folders in ("languages", "always")
        if in_folders and by_language and not run.nested:
            faults.append(
                f"The run is flat. The official evaluator of {edition.year} looks only in <lang>/ "
                "folders, and would give no score."
            )
        if run.nested and not in_folders and not by_language:
            faults.append(
                f"The run has <lang>/ folders. The official evaluator of {edition.year} needs a "
                "flat one."
            )
    return faults


def _attempted(file: TruthFile, runs: Sequence[Run]) -> TruthFile:
    """A user's own table may have columns, such as remarks, that no model was trained on."""
    names = {
        name
        for run in runs
        for predictions in run.predictions.values()
        for attributes in predictions.values()
        for name in attributes
    }
    if not (traits := tuple(trait for trait in file.traits if trait.name in names)):
        return file
    labels = {id_: own for id_, own in file.labels.items() if not names.isdisjoint(own)}
    return replace(file, traits=traits, labels=labels)


def _languages(lang: str, file: TruthFile, run: Run, alone: bool) -> dict[str, list[str]]:
    """The name to score a truth file under, and which of the run's languages count for it."""
    if lang != UNDETERMINED and (run.nested or not alone):
        sources = [name for name in (lang, UNDETERMINED) if name in run.predictions]
        return {lang: sources} if sources else {}
    shared = {name: len(own.keys() & file.labels.keys()) for name, own in run.predictions.items()}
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
    file: TruthFile, predictions: Mapping[str, Attributes], edition: Edition | None, is_table: bool
) -> Outcomes:
    judged = _judged(file, edition)
    # A table has a column for each trait, where the XML may repeat it under other names.
    columns = edition.sources if edition and edition.judged and is_table else {}
    classes = {name: {c.lower(): c for c in trait.classes} for name, trait in judged.items()}

    def read(attributes: Attributes) -> dict[str, Label]:
        labels: dict[str, Label] = {}
        for name, trait in judged.items():
            if (text := attributes.get(columns.get(name, name))) is None:
                continue
            label = to_number(text) if trait.numeric else classes[name].get(text.lower(), text)
            if label is not None:
                labels[name] = label
        return labels

    return Outcomes(
        [replace(trait, name=name) for name, trait in judged.items()],
        [
            {name: own[trait.name] for name, trait in judged.items() if trait.name in own}
            for own in file.labels.values()
        ],
        [read(predictions.get(id_, {})) for id_ in file.labels],
    )


def _surprises(file: TruthFile, predictions: Mapping[str, Attributes]) -> list[str]:
    missing, unknown = (
        file.labels.keys() - predictions.keys(),
        predictions.keys() - file.labels.keys(),
    )
    texts = []
    if missing:
        texts.append(f"authors with no prediction count as wrong: {some(missing)}.")
        if any(trait.numeric for trait in file.traits):
            texts.append("an author with no prediction adds no squared error, so RMSE is too low.")
    if unknown:
        texts.append(f"predictions for unknown ids are ignored: {some(unknown)}.")
    loose = {id_.lower() for id_ in missing}
    if near := [id_ for id_ in unknown if id_.strip().lower() in loose]:
        texts.append(
            f"ids that differ from the truth's in case or spaces do not match: {some(near)}."
        )
    return texts


def _faults(
    outcomes: Outcomes,
    file: TruthFile,
    predictions: Mapping[str, Attributes],
    edition: Edition | None,
) -> list[str]:
    texts = []
    present = [
        (i, own) for i, own in zip(file.labels, outcomes.predicted, strict=True) if i in predictions
    ]
    valid = {trait.name: set(trait.classes) for trait in edition.traits} if edition else {}
    for trait in outcomes.traits:
        optional = edition is not None and trait.name not in edition.attributes and edition.judged
        if (absent := [id_ for id_, own in present if trait.name not in own]) and not optional:
            effect = "add no squared error" if trait.numeric else "count as wrong"
            texts.append(f"predictions without a usable {trait.name} {effect}: {some(absent)}.")
        labels = {str(own[trait.name]) for _, own in present if trait.name in own}
        strange = labels - set(trait.classes) - valid.get(trait.name, set())
        if strange and not trait.numeric:
            why = "spaces round them" if any(s != s.strip() for s in strange) else "no such class"
            texts.append(f"labels of {trait.name} count as wrong, with {why}: {some(strange)}.")
    return texts
