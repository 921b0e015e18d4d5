"""Several systems on the same splits: from held-out predictions to means, deviations and tests."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, combinations, groupby, product
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd

from pan_profiler._util.arrays import Array, load_arrays
from pan_profiler._util.cache import open_cache
from pan_profiler._util.messages import count, in_language, title_in
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import FLAG, TEXT_COUNT, Trait
from pan_profiler.evaluation.folds import FLAGS, FoldCache, Split, SplitDesign
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.evaluation.quality import (
    CategoricalQuality,
    NumberQuality,
    Quality,
    qualities,
    warn_if_poor,
)
from pan_profiler.evaluation.significance import corrected_t_test, holm
from pan_profiler.model.decision import Decisions, with_exclusions
from pan_profiler.model.manifest import TrainedCorpus
from pan_profiler.pan.editions import RMSE, EditionKey
from pan_profiler.pan.evaluator import Evaluator
from pan_profiler.predict.score_table import INTERVAL_ENDS
from pan_profiler.training.labelled import Labelled, Paths, open_labelled
from pan_profiler.training.near_duplicates import count_near_duplicates
from pan_profiler.training.recipe import Recipe, Resources, require_usable

_TEST = (
    "p is from a paired t-test, corrected for the training authors that folds share (Nadeau and "
    "Bengio, 2003). There is none where the gap to the best is the same in every fold."
)
_NO_TEST = (
    "One split gives no p, since its repeats score the same authors. Use --folds, or write the "
    "predictions with --scores and `compare` them."
)


@dataclass
class Summary:
    """One measure over all folds and repeats."""

    mean: float
    deviation: float | None
    runs: list[float | None]
    p: float | None = None
    """Of the corrected t-test against the best system. None for that one, and where undefined."""
    best: bool = False
    p_holm: float | None = None
    """`p`, corrected for all pairs of systems, since any of them might have come out best."""


@dataclass
class SystemScores:
    """One system's scores in one language, with one share of the training authors."""

    lang: str
    system: str
    train_ratio: float
    measures: dict[str, Summary]
    errors: list[str] = field(default_factory=list)
    """The measures in which lower is better."""
    calibration_error: dict[str, float] = field(default_factory=dict)
    confusion: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    """Summed over all runs."""
    traits: dict[str, Quality] = field(default_factory=dict)
    """Of the first repeat's predictions. More would count each author again, in the intervals."""
    corpora: dict[str, dict[str, Quality]] = field(default_factory=dict)
    """The same within each corpus, where there are several."""
    training_authors: float = 0
    test_authors: float = 0
    """How many a run trained on and scored, on average."""


@dataclass
class Experiment:
    """All results, and the predictions that they are of."""

    design: SplitDesign
    seed: int
    results: list[SystemScores] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """How the figures were made."""
    failures: list[str] = field(default_factory=list)
    edition: EditionKey | None = None
    twins: dict[str, int] = field(default_factory=dict)
    """By language, how many authors were kept in one fold with a near-duplicate."""
    outcomes: dict[str, dict[str, Outcomes]] = field(default_factory=dict, repr=False)
    """By language and system: the first repeat, with the largest share of training authors."""


@contextmanager
def opened(
    corpus: Paths,
    options: ReadOptions,
    cache: Path | None,
    truth: Paths | None = None,
    traits: Collection[str] = (),
) -> Iterator[Labelled]:
    """The labelled authors. Scratch files lie in the cache, which a cluster's workers share."""
    with open_cache(cache) as scratch:
        yield open_labelled(corpus, options, scratch, truth, traits)


def cross_validate(
    labelled: Labelled,
    systems: Mapping[str, Recipe],
    design: SplitDesign,
    resources: Resources,
    scheduler: str | None = None,
) -> Experiment:
    """Fit and score every system on every split of every language."""
    require_usable(list(systems.values()), resources)
    notes = list(_notes(systems, design, resources))
    experiment = Experiment(design, resources.seed, [], notes, labelled.failures, labelled.edition)
    for lang, data in labelled.sets.items():
        evaluator = Evaluator.of(labelled.edition, data.traits)
        experiment.twins[lang] = twins = count_near_duplicates(data.clusters)
        if twins:
            groups = len(np.unique(data.clusters)) - (len(data) - twins)
            notes.append(
                in_language(
                    lang,
                    f"{twins:,} authors are near-duplicates, in {count(groups, 'cluster')}: they "
                    "share most of their texts, a timeline or an id. Each cluster is in one fold.",
                )
            )
        splits = {r: list(design.splits(data, r, resources.seed)) for r in design.ratios}
        folds = FoldCache(lang, data, design, resources, labelled.edition)
        folds.run(systems.values(), list(chain.from_iterable(splits.values())), scheduler)
        for ratio, (name, recipe) in product(splits, systems.items()):
            rows = np.concatenate([split.test for split in splits[ratio]])
            parts = [_read_scores(folds.path(recipe, one), data.traits) for one in splits[ratio]]
            ids = pd.Series(map(str, data.ids[rows]), dtype=object)
            scores = pd.concat(parts, ignore_index=True).assign(id=ids, lang=lang)
            truth = label_table(data.traits, data.targets[rows])
            outcomes = Outcomes(data.traits, truth, scores, evaluator, data.clusters[rows].tolist())
            result = SystemScores(lang, name, ratio, {})
            summarise(result, outcomes, splits[ratio], design.repeats)
            first_repeat = np.arange(len(rows) // design.repeats)
            origins = data.corpus[rows[first_repeat]]
            result.corpora = _by_corpus(outcomes, origins, labelled.corpora[lang])
            experiment.results.append(result)
            if ratio == max(splits):
                experiment.outcomes.setdefault(lang, {})[name] = outcomes.take(first_repeat)
                for trait, quality in result.traits.items():
                    warn_if_poor(title_in(lang, name, trait), quality)
    compare_with_best(experiment.results, design)
    return experiment


def fold_decisions(labelled: Labelled, design: SplitDesign, seed: int) -> Iterator[Decisions]:
    """What each fold's model will decide by, as far as that is known before it is fitted."""
    for data in labelled.sets.values():
        names = Evaluator.of(labelled.edition, data.traits).f1_traits
        weighted: Decisions = {name: {"weights": None} for name in names}
        for split in design.splits(data, max(design.ratios), seed):
            yield with_exclusions(weighted, data.subset(split.training))


def _read_scores(path: Path, traits: Sequence[Trait]) -> pd.DataFrame:
    """The score table of the authors whom a fold held out."""
    arrays = load_arrays(path)
    scores = label_table(traits, arrays["labels"])
    columns = {TEXT_COUNT: arrays["n_texts"], FLAG: np.array(FLAGS)[arrays["flags"]]}
    for number, trait in enumerate(traits):
        names = [f"{trait.name}:{name}" for name in trait.classes or INTERVAL_ENDS]
        columns |= dict(zip(names, arrays[f"scores{number}"].T, strict=True))
    return pd.concat([scores, pd.DataFrame(columns)], axis=1)


def label_table(traits: Sequence[Trait], targets: Array) -> pd.DataFrame:
    """Labels as a frame, from (authors, traits) with a class's place, a number, or NaN for none."""
    columns = {}
    for trait, values in zip(traits, targets.T, strict=True):
        if trait.numeric:
            columns[trait.name] = pd.Series(values, dtype=float)
        else:
            labels = [None if np.isnan(place) else trait.classes[int(place)] for place in values]
            columns[trait.name] = pd.Series(labels, dtype=object)
    return pd.DataFrame(columns)


def summarise(
    result: SystemScores, outcomes: Outcomes, splits: Sequence[Split], repeats: int
) -> None:
    """Fill in a result. `outcomes` holds each split's held-out authors, repeat after repeat."""
    result.training_authors = float(np.mean([len(split.training) for split in splits]))
    result.test_authors = float(np.mean([len(split.test) for split in splits]))
    everyone = np.arange(len(outcomes))
    ends = np.cumsum([len(split.test) for split in splits])
    runs = map(outcomes.take, np.split(everyone, ends[:-1]))
    by_run = [run.measures() | dict(_further_measures(run)) for run in runs]
    for name in dict.fromkeys(name for scores in by_run for name in scores):
        values = [scores[name] for scores in by_run if name in scores]
        deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
        result.measures[name] = Summary(
            float(np.mean(values)), deviation, [scores.get(name) for scores in by_run]
        )
    errors = [*(trait.name for trait in outcomes.traits if trait.numeric), RMSE]
    errors += [f"{t.name} {'MAE' if t.numeric else 'log-loss'}" for t in outcomes.traits]
    result.errors = [name for name in errors if name in result.measures]

    # Repeats score the same authors again, so each is measured alone.
    by_repeat = [qualities(outcomes.take(rows)) for rows in np.split(everyone, repeats)]
    result.traits = by_repeat[0]
    for trait in outcomes.categorical:
        result.confusion[trait.name] = outcomes.confusion(trait)
        if gaps := [
            quality.calibration_error
            for by_trait in by_repeat
            if isinstance(quality := by_trait.get(trait.name), CategoricalQuality)
            and quality.calibration_error is not None
        ]:
            result.calibration_error[trait.name] = float(np.mean(gaps))


def compare_with_best(results: Sequence[SystemScores], design: SplitDesign) -> None:
    """Fill in `best`, `p` and `p_holm`, among the systems of each language and training ratio.

    A fixed split gets no `p`. Its repeats score the same authors, so their spread says nothing of
    how the systems would differ on others.
    """
    for _, group in groupby(sorted(results, key=_setting), _setting):
        rivals = list(group)
        for name in rivals[0].measures:
            summaries = [result.measures[name] for result in rivals if name in result.measures]
            best = (min if name in rivals[0].errors else max)(summaries, key=lambda s: s.mean)
            for summary in summaries:
                summary.best = summary is best
            if not design.test_share:
                _test(summaries, rivals[0].test_authors / rivals[0].training_authors)


def _test(summaries: Sequence[Summary], test_to_training: float) -> None:
    tested = []
    for first, second in combinations(summaries, 2):
        runs = zip(first.runs, second.runs, strict=True)
        gaps = [a - b for a, b in runs if a is not None and b is not None]
        if (p := corrected_t_test(gaps, test_to_training)) is not None:
            tested.append((first, second, p))
    for (first, second, p), corrected in zip(tested, holm([p for *_, p in tested]), strict=True):
        if first.best or second.best:
            other = second if first.best else first
            other.p, other.p_holm = p, corrected


def _setting(result: SystemScores) -> tuple[str, float]:
    return result.lang, result.train_ratio


def _further_measures(run: Outcomes) -> Iterator[tuple[str, float]]:
    for trait, quality in qualities(run).items():
        values = (
            {"MAE": quality.mae, "r": quality.r}
            if isinstance(quality, NumberQuality)
            else {"AUC": quality.auc, "log-loss": quality.log_loss}
        )
        yield from ((f"{trait} {name}", x) for name, x in values.items() if x is not None)


def _by_corpus(
    outcomes: Outcomes, origins: Array, corpora: Sequence[TrainedCorpus]
) -> dict[str, dict[str, Quality]]:
    """Pooled figures flatter a model that only tells the corpora apart, so each is scored too."""
    if len(corpora) < 2:
        return {}
    names = [corpus.name for corpus in corpora]
    titles = [f"{name} ({n})" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
    return {
        title: qualities(outcomes.take(np.flatnonzero(origins == number)))
        for number, title in enumerate(titles)
    }


def _notes(
    systems: Mapping[str, Recipe], design: SplitDesign, resources: Resources
) -> Iterator[str]:
    if len(systems) > 1:
        yield _NO_TEST if design.test_share else _TEST
    if len(systems) > 2 and not design.test_share:
        yield f"The p shown is Holm's, for the {comb(len(systems), 2)} pairs of methods."
    if any(recipe.uses_embeddings for recipe in systems.values()):
        yield (
            f"The embeddings come from {resources.embeddings.name}."
            if resources.embeddings
            else "The embeddings were trained once, without labels, on the training part's text."
            if design.test_share
            else "The embeddings were trained once, without labels, on all the text, that of the "
            "held-out authors included."
        )
