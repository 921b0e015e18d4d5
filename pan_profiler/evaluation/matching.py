"""Pair a run with the truth as the official evaluators do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pan_profiler._util.messages import some
from pan_profiler.corpus import folders
from pan_profiler.corpus.labels import ages
from pan_profiler.corpus.labels.cells import to_number
from pan_profiler.corpus.labels.finding import Truth
from pan_profiler.corpus.labels.trait_specs import AGE, AGE_GROUP
from pan_profiler.corpus.labels.truth_file import TruthFile
from pan_profiler.corpus.pan import f1
from pan_profiler.corpus.pan.editions import Edition
from pan_profiler.data import UNDETERMINED, Label, Labels, Trait
from pan_profiler.errors import InputError
from pan_profiler.evaluation import surprises
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.evaluation.runs import Attributes, Run

_FEW_COLUMNS = 3
"""A table with more unscored columns than this gets one warning for them all."""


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
    matched = Match(edition, warnings=list(run.warnings))
    matched.rejections = surprises.layout_faults(run, edition, UNDETERMINED not in truth.files)
    used = set()
    for lang, whole in truth.files.items():
        file = whole if edition else _attempted(whole, [run, *rivals])
        matched.warnings += _unscored(whole, file)
        for name, sources in _languages(lang, file, run, alone=len(truth.files) == 1).items():
            used |= set(sources)
            predictions = {i: given for s in sources for i, given in run.predictions[s].items()}
            outcomes = _outcomes(file, predictions, edition, run, rivals)
            matched.outcomes[name], matched.files[name] = outcomes, file
            matched.ids[name] = list(file.labels)
            matched.attributes[name] = [predictions.get(id_, {}) for id_ in file.labels]
            matched.predicted[name] = len(predictions.keys() & file.labels.keys())
            warnings, rejections = surprises.of_predictions(
                outcomes, list(file.labels), predictions
            )
            matched.warnings += [f"{name}: {text}" for text in warnings]
            matched.rejections += [f"{name}: {text}" for text in rejections]
    if not matched.outcomes:
        raise InputError(
            f"{run.path} has predictions for {', '.join(run.predictions)}, but the truth is for "
            f"{', '.join(truth.files)}. Check both paths."
        )
    for lang in truth.files.keys() - matched.outcomes.keys() - {UNDETERMINED}:
        matched.warnings.append(f"{lang}: the run has no predictions in this language.")
    for lang in sorted(run.predictions.keys() - used):
        matched.warnings.append(
            f"{lang}: no truth was read for it, so its predictions are not scored."
        )
    return matched


def _attempted(file: TruthFile, runs: Sequence[Run]) -> TruthFile:
    """A user's own table may have columns, such as remarks, that no model was trained on."""
    names = {name for run in runs for attributes in run.all_attributes() for name in attributes}
    if not (traits := tuple(trait for trait in file.traits if trait.name in names)):
        return file
    labels = {id_: author for id_, author in file.labels.items() if not names.isdisjoint(author)}
    return replace(file, traits=traits, labels=labels)


def _unscored(whole: TruthFile, file: TruthFile) -> list[str]:
    names = [*(trait.name for trait in whole.traits if trait not in file.traits), *whole.unread]
    if len(names) > _FEW_COLUMNS:
        return [f"{whole.path.name}: columns that nothing predicts are not scored: {some(names)}."]
    return [f"{whole.path.name}: nothing predicts {name}, so it is not scored." for name in names]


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
    return Outcomes(
        [replace(trait, name=name) for name, trait in judged.items()],
        truth,
        [read(predictions.get(id_, {})) for id_ in file.labels],
        edition,
        f1_classes,
    )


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
        ages.GROUPS if set(true_groups) <= set(ages.GROUPS) else true_groups
    )

    def read(attributes: Attributes) -> dict[str, Label]:
        labels: dict[str, Label] = {}
        for name, trait in judged.items():
            text = attributes.get(columns.get(name, name))
            if text is None and name == AGE_GROUP:
                years = to_number(attributes.get(AGE, ""))
                text = None if years is None else ages.group_of(years, groups)
            if text is None:
                continue
            if not trait.numeric:
                labels[name] = spellings[name].get(text.lower(), text)
            elif (number := to_number(text)) is not None:
                # A table's numbers are scored as they would be written for the evaluator.
                labels[name] = float(round(number)) if is_json and not run.file else number
        return labels

    return read
