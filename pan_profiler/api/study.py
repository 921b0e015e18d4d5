"""Open what `shares` and `regress` are given, and make the tables of `groups/tables.py`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pan_profiler._util.late_pandas import pd
from pan_profiler._util.messages import count, inform, some, warn
from pan_profiler.api.arguments import Input, as_file
from pan_profiler.api.population import Population
from pan_profiler.api.truth import Truths
from pan_profiler.corpus.base import Corpus, Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.labels import respellings
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import FIXED_SIZE, FLAG, ID, LANG, NON_PERSON, Trait
from pan_profiler.errors import InputError, ModelError, NoColumnError, UsageError
from pan_profiler.groups.basis import ExternalSet
from pan_profiler.groups.design import HOW_TO_DRAW
from pan_profiler.groups.population import in_population
from pan_profiler.groups.tables import Predictions, labels_by_row
from pan_profiler.groups.unlabelled import ModelScores
from pan_profiler.predict.plan import ChosenModel, Hardware, Plan, open_plan
from pan_profiler.predict.population import score_population
from pan_profiler.predict.prediction_table import HOW_TO_NAME_PROBABILITIES, PredictionTable
from pan_profiler.traits import AGE, AGE_GROUP, TraitSpec, chosen_traits, parse_traits, trait_name

if TYPE_CHECKING:
    from pan_profiler.api.model import Model


@dataclass
class Study:
    """An input, its labels, and where its predictions come from: a model, a table or neither.

    Attributes:
        model_errors: Once `scores` has run a model, what it knows of its errors, by trait.
        assumptions: Sentences on how the tables were made.
        failures: Why each author or language that is in no table is not.
    """

    population: Population
    truths: Truths | None
    plan: Plan | None
    predictions: PredictionTable | None
    model: ChosenModel
    hardware: Hardware
    options: ReadOptions
    scratch: Path
    model_errors: dict[str, list[ModelScores]] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @classmethod
    def open(
        cls,
        corpus: Input | None,
        predictions: PredictionTable | None,
        truths: Truths | None,
        model: ChosenModel,
        hardware: Hardware,
        options: ReadOptions,
        scratch: Path,
        columns: Sequence[str],
        optional: Collection[str] = (),
    ) -> Self:
        """Read the input with its `columns`, or without those of them that are only `optional`."""
        if corpus is None:
            if predictions is None:
                raise UsageError("Give the posts with -i, or a table with --predictions.")
            population = Population(predictions.posts, listed=predictions.authors)
            return cls(population, truths, None, predictions, model, hardware, options, scratch)

        def open_input(source: Source) -> tuple[Corpus, Plan | None]:
            if predictions is None:
                try:
                    plan = open_plan(source, model.folder, model.method, jobs=hardware.jobs)
                    return plan.corpus, plan
                except ModelError:
                    if truths is None or model.method:  # labels serve in any language
                        raise
            opened = open_corpus(replace(source, languages=model.folder.languages))
            if opened.summary:
                inform(opened.summary)
            return opened, None

        path = as_file(corpus, scratch)
        sheets = [one for one in truths.paths if one.resolve() != path.resolve()] if truths else []
        of_the_draw = (
            [name for name in truths.input_columns if name not in columns] if truths else []
        )
        wanted = [*columns, *of_the_draw]
        source = Source(path, options, scratch, next(iter(sheets), None), wanted, per_post=True)
        opened, plan = _without_absent(open_input, source, {*optional, *of_the_draw})
        population = Population.read(opened)
        return cls(population, truths, plan, predictions, model, hardware, options, scratch)

    @property
    def known_traits(self) -> list[Trait]:
        """What the model predicts for these authors, or what the table surely does."""
        if self.predictions:
            return self.predictions.traits
        return chosen_traits(self.plan.traits, asked=()) if self.plan else []

    @property
    def signature(self) -> str:
        """What made the predictions, for a page or a figure to name."""
        return self.model.describe() if self.model_errors else ""

    def has_column(self, name: str) -> bool:
        """Whether the input has a column that `open` was asked for."""
        if corpus := self.population.corpus:
            return name in corpus.columns
        try:
            return bool(self.population.posts.count([name]))
        except NoColumnError:
            return False

    def traits(self, asked: Sequence[str]) -> list[TraitSpec]:
        """The traits that `--trait` names, or else all that are predicted and can be estimated."""
        known, table = {trait.name: trait for trait in self.known_traits}, self.predictions
        specs = parse_traits(asked)
        if not specs and table and self.truths:
            specs = [TraitSpec(name) for name in filter(self.truths.has, table.names)]
            if not specs:
                raise InputError(
                    f"{table.path} has the columns {', '.join(table.names)}, and {self.truths} has "
                    f"{', '.join(self.truths.columns) or 'none of them'}. Rename the column of "
                    "predictions, so that it has the name of the column of labels. "
                    + HOW_TO_NAME_PROBABILITIES
                )
        elif not specs and not known:
            raise UsageError(
                "The model has no trait for the language of these texts. Name a column of the "
                "truth with --trait, and it will be learnt from the labels."
            )
        chosen = []
        for spec in specs or map(TraitSpec, known):
            # An age in years can be put in groups, but a group cannot be turned into years.
            if spec == TraitSpec(AGE) and AGE not in known and AGE_GROUP in known:
                spec = TraitSpec(AGE_GROUP)
            if trait := known.get(spec.name):
                spec = replace(spec, kind=spec.kind or ("number" if trait.numeric else "class"))
            elif not self.truths and spec.name == AGE_GROUP and AGE in known:
                raise UsageError(
                    "The model gives age in years, and its shares in groups need labels for a "
                    f"random sample. {HOW_TO_DRAW} For the mean, give --trait age."
                )
            elif not self.truths or (known and not table and not self.truths.has(spec.name)):
                raise UsageError(
                    f"The model has no trait {spec.name}. It has {', '.join(known)}. To estimate "
                    "one of your own, give a --truth that has it as a column."
                )
            chosen.append(spec)
        return list(dict.fromkeys(chosen))

    def labels(self, specs: Sequence[TraitSpec]) -> pd.DataFrame:
        """The label table. It needs a truth."""
        assert self.truths
        labels = self.truths.table(self.population, specs, self.known_traits)
        labels = labels.rename(index=respellings(labels.index, self.population.authors[ID]))
        self.assumptions += self.truths.assumptions
        is_whole = self.truths.is_sheet and labels.index.isin(self.population.authors[ID]).all()
        return labels.assign(**{FIXED_SIZE: is_whole})

    def is_in_the_input(self, labels: pd.DataFrame) -> bool:
        """Whether any labelled author is. If so, it warns of those who are not."""
        absent = set(labels.index).difference(self.population.authors[ID])
        if len(absent) == labels.index.nunique():
            return False
        if absent:
            warn(f"Ids of {self.truths} that the input lacks are not used: {some(absent)}.")
        return True

    def nobody_labelled(self, remedy: str = "") -> InputError:
        """The error for labels of which the input has no author."""
        path = self.population.posts.path
        return InputError(f"No author of {self.truths} is in {path}. Check the ids.{remedy}")

    def external_set(self) -> ExternalSet:
        """The labelled authors, scored as a corpus of their own since the input has none."""
        truths, model = self.truths, self.model
        if not (truths and truths.may_hold_texts and self.plan and len(truths.paths) == 1):
            raise self.nobody_labelled()
        try:
            source = Source(truths.paths[0], self.options, self.scratch)
            plan = open_plan(source, model.folder, model.method)
        except InputError as error:
            remedy = " Or give --truth a corpus that has the labelled authors' texts too."
            raise self.nobody_labelled(remedy) from error
        scores, errors, report = score_population(plan, self.hardware)
        self.failures += report.failures
        return scores, errors

    def scores(self, names: Sequence[str], sample: pd.DataFrame | None) -> pd.DataFrame:
        """The score table for some traits.

        With the label table of a random `sample`, it has a row for every author, predicted or not,
        and a trait that nothing predicts is learnt from the labels.
        """
        known = [trait.name for trait in self.known_traits]
        if self.predictions:
            scores = self._saved_scores(self.predictions, names)
        elif self.plan and any(TraitSpec(a).is_met_by(b) for a in names for b in known):
            scores, self.model_errors, report = score_population(self.plan, self.hardware)
            refusals = self.plan.refusals if sample is not None else ()
            self.failures += [reason for reason in report.failures if reason not in refusals]
            if sample is not None:
                authors = self.population.authors
                others = authors[~authors[ID].isin(scores[ID])].assign(**{FLAG: ""})
                scores = pd.concat([scores, others], ignore_index=True) if len(others) else scores
        else:
            scores = self.population.authors.assign(**{FLAG: ""})
        if sample is None:
            return scores
        self.failures += [
            reason for reason in self.population.failures if reason not in self.failures
        ]
        labels = labels_by_row(sample, scores)
        for name in names:
            if name in labels and not Predictions.of(scores, name):
                learnt = self._learnt(scores, labels, name)
                scores = scores.drop(columns=scores.filter(regex=f"^{name}(:|$)")).join(learnt)
        return scores

    def _saved_scores(self, table: PredictionTable, names: Sequence[str]) -> pd.DataFrame:
        """The input's authors, if there is an input, with whatever predictions they have."""
        specs = list(map(TraitSpec, names))
        used = [name for name in table.names if any(spec.is_met_by(name) for spec in specs)]
        if names and not used:
            raise InputError(
                f"{table.path} predicts no {' or '.join(names)}. It has {', '.join(table.names)}. "
                "Rename the column that holds the predictions."
            )
        scores = table.scores(used)
        if self.population.corpus:
            authors = self.population.authors
            spellings = respellings(scores[ID], authors[ID])
            scores[ID] = [spellings.get(id_, id_) for id_ in scores[ID]]
            strange = set(scores[ID]).difference(authors[ID])
            if len(strange) == scores[ID].nunique():
                raise InputError(
                    f"No author of {table.path} is in {self.population.posts.path}. Its ids are "
                    f"{some(strange)}."
                )
            if strange:
                warn(f"Ids of {table.path} that the input lacks are not used: {some(strange)}.")
            keys = [ID] if scores[ID].is_unique else [ID, LANG]
            scores = authors.merge(scores, on=keys, how="left", suffixes=("", " saved"))
            if table.is_ours and LANG not in keys:  # the model may have told the languages apart
                scores[LANG] = scores[f"{LANG} saved"].fillna(scores[LANG])
            scores[FLAG] = scores[FLAG].fillna("")
        for name in used:
            if lacking := int((scores[name].isna() & in_population(scores)).sum()):
                self.assumptions.append(
                    f"There is no prediction of {name} for {count(lacking, 'author')}. They still "
                    "count, through the sample."
                )
        return scores

    def _learnt(self, scores: pd.DataFrame, labels: pd.DataFrame, name: str) -> pd.DataFrame:
        """A trait's columns of the score table, by cross-fitting. It has none where that fails."""
        from pan_profiler.training.cross_fitting import FEWEST_LABELS, cross_fitted_scores

        has_text = in_population(scores)
        ids, given = scores[ID][has_text].tolist(), labels[name][has_text]
        if not self.population.corpus or (given.notna() | labels[NON_PERSON][has_text]).all():
            return scores[[]]
        texts, threads = self.population.texts, self.hardware.jobs
        learnt = cross_fitted_scores(ids, given, texts, self.scratch, threads)
        self.assumptions.append(
            f"There are too few labels to learn {name} from the texts. That takes {FEWEST_LABELS}."
            if learnt is None
            else f"The predictions of {name} were learnt from the labels by cross-fitting, so no "
            "author was scored by a fit that saw their label."
        )
        return scores[[]] if learnt is None else learnt


def open_predictions(
    predictions: Input | None,
    model: Model | Input | None,
    method: str | None,
    truths: Truths | None,
    options: ReadOptions,
    scratch: Path,
) -> PredictionTable | None:
    """`--predictions`, if it is given, and if the other options allow it."""
    if predictions is None:
        return None
    if model is not None or method is not None:
        raise UsageError("--predictions takes the place of a model, so give no -m or --method.")
    if truths is None:
        raise UsageError(
            "Only labels can show how --predictions errs, so it needs --truth. " + HOW_TO_DRAW
        )
    table = PredictionTable.read(as_file(predictions, scratch), options)
    if any(map(truths.has, table.names)):
        return table
    return table.named_for(map(trait_name, filter(truths.has, truths.columns)))


def open_truths(truth: Input | None, options: ReadOptions, scratch: Path) -> Truths | None:
    """`--truth`, which is given once for each coder, or not at all."""
    is_absent = truth is None or (isinstance(truth, list | tuple) and not truth)
    return None if is_absent else Truths(truth, scratch, options)


def _without_absent(
    open_input: Callable[[Source], tuple[Corpus, Plan | None]],
    source: Source,
    optional: Collection[str],
) -> tuple[Corpus, Plan | None]:
    """Only the reader can tell whether an input has a column. It says so from the header."""
    while True:
        try:
            return open_input(source)
        except NoColumnError as error:
            if error.column not in optional or error.column not in source.columns:
                raise
            source = replace(source, columns=[c for c in source.columns if c != error.column])
