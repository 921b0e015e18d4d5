"""From a recipe to a predictor: fit, score held-out authors, calibrate, and blend."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.methods import method_class
from pan_profiler.methods.base import Context, HeldOut, Method
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import RawScores, TruncatedSamples, fit_calibration
from pan_profiler.model.decision import with_exclusions
from pan_profiler.model.out_of_distribution import (
    OutOfDistribution,
    fit_out_of_distribution,
    with_offsets,
)
from pan_profiler.model.predictor import Predictor
from pan_profiler.model.vocabulary import Vocabulary
from pan_profiler.pan.editions import EditionKey, edition_of
from pan_profiler.pan.f1 import fit_decisions
from pan_profiler.text.word_profiles import WordProfiles
from pan_profiler.training.anchors import anchored
from pan_profiler.training.held_out import sampled_rows, score_samples
from pan_profiler.training.recipe import EmbeddingKey, Recipe, Resources, embeddings_for

if TYPE_CHECKING:
    from pan_profiler.embeddings.vectors import Embeddings

_VOCABULARY_AUTHORS = 1_500
"""Enough to tell which words one author in a hundred uses."""


@dataclass
class Fitter:
    """Fits recipes on one training set. A method is fitted once, whatever blends it is in."""

    data: TrainingSet
    resources: Resources
    edition: EditionKey | None = None
    """The task whose measure the labels are decided for."""
    embeddings: "Mapping[EmbeddingKey, Embeddings | None]" = field(default_factory=dict)
    """Those that are at hand. Others are trained when a method needs them."""
    _fitted: dict[Recipe, tuple[Predictor, TruncatedSamples]] = field(default_factory=dict)

    def fit(self, recipe: Recipe) -> Predictor:
        """The recipe's method or blend, fitted on all the authors, and calibrated."""
        if recipe in self._fitted:
            return self._fitted[recipe][0]
        return self._blend(recipe) if recipe.members else self._single(recipe)

    def embeddings_of(self, recipe: Recipe) -> "Embeddings | None":
        """The embeddings that a single method uses, if any."""
        if (key := recipe.embedding_key) not in self.embeddings:
            trained = embeddings_for(recipe, self.data, self.resources)
            self.embeddings = {**self.embeddings, key: trained}
        return self.embeddings[key]

    def context(self, recipe: Recipe) -> Context:
        """What a single method is fitted with."""
        resources = self.resources
        return Context(
            embeddings=self.embeddings_of(recipe),
            device=resources.device,
            threads=resources.jobs,
            seed=resources.seed,
            cache=resources.cache,
        )

    def calibrate(self, recipe: Recipe, method: Method[Any], folds: Iterable[HeldOut]) -> Predictor:
        """Take `method` as the recipe's fit, and calibrate it by its fits without each fold."""
        samples = score_samples(method, folds, self.data, self.resources.seed)
        predictor = self._calibrated(recipe, [method], samples, self._priors(balanced=False))
        self._fitted[recipe] = predictor, samples
        return predictor

    def _single(self, recipe: Recipe) -> Predictor:
        kind, context = method_class(recipe.method), self.context(recipe)
        if recipe.calibrated and kind.calibrates:
            return self.calibrate(recipe, *kind.fit_with_folds(recipe.config, self.data, context))
        return self.calibrate(recipe, kind.fit(recipe.config, self.data, context), ())

    def _blend(self, recipe: Recipe) -> Predictor:
        members = [self.fit(member) for member in recipe.members]
        scored = [self._fitted[member][1] for member in recipe.members]
        common = reduce(np.intersect1d, (samples.rows for samples in scored))
        scored = [samples.among(common) for samples in scored]
        scores = [m.calibrated(samples.raw) for m, samples in zip(members, scored, strict=True)]
        samples = TruncatedSamples(scored[0].rows, RawScores(scores, scored[0].raw.characters))
        predictor = self._calibrated(recipe, members, samples, self._priors(recipe.balanced))
        self._fitted[recipe] = predictor, samples
        return predictor

    def _calibrated(
        self,
        recipe: Recipe,
        members: Sequence[Method[Any] | Predictor],
        samples: TruncatedSamples,
        centres: Sequence[Array],
    ) -> Predictor:
        priors = self._priors(recipe.balanced)
        calibration = fit_calibration(samples, self.data, centres, priors)
        predictor = Predictor(members, [p.tolist() for p in priors], calibration, self._vocabulary)
        whole = np.flatnonzero(samples.is_whole)
        rows, raw = samples.rows[whole], samples.raw.take(whole)
        scores, data = predictor.calibrated(raw), self.data
        edition = edition_of(self.edition, data.traits)
        decisions = fit_decisions(edition, data.traits, scores, data.targets[rows])
        predictor = replace(predictor, decisions=with_exclusions(decisions, data))
        if not recipe.calibrated:
            return predictor
        fitted = self._out_of_distribution if len(rows) else None
        return replace(
            predictor,
            word_profiles=anchored(self._word_profiles, predictor, rows, raw, data),
            out_of_distribution=fitted and with_offsets(fitted, scores, rows, data),
        )

    def _priors(self, balanced: bool) -> list[Array]:
        return [
            np.full(trait.width, 1 / trait.width)
            if balanced and not trait.numeric
            else self.data.prior(number)
            for number, trait in enumerate(self.data.traits)
        ]

    @cached_property
    def _word_profiles(self) -> WordProfiles:
        return WordProfiles.of(self.data, self.data.corpus, self.data.targets)

    @cached_property
    def _out_of_distribution(self) -> OutOfDistribution | None:
        return fit_out_of_distribution(self.data, self._word_profiles, self.resources.seed)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        rows = sampled_rows(self.data, self.resources.seed)
        rows = np.random.default_rng(self.resources.seed).permutation(rows)[:_VOCABULARY_AUTHORS]
        return Vocabulary.of(self.data.subset(np.sort(rows)))


def fit(
    recipe: Recipe, data: TrainingSet, embeddings: "Embeddings | None", resources: Resources
) -> Predictor:
    """Fit one recipe, with these embeddings if it is a single method that uses some."""
    at_hand = {recipe.embedding_key: embeddings} if embeddings else {}
    return Fitter(data, resources, embeddings=at_hand).fit(recipe)
