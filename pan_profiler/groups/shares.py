"""`shares`: each group's class shares and means, corrected for the model's errors."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import warn
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.labels import Truth, read_truth
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.traits import specs_of
from pan_profiler.data import Trait
from pan_profiler.errors import InputError, UsageError
from pan_profiler.evaluation.groups import TEXT_COUNT, rows_by_group, rows_by_text_count
from pan_profiler.groups import share_labels, share_notes
from pan_profiler.groups.group_shares import GroupShares, Share
from pan_profiler.groups.label_shift import (
    Estimate,
    TooFewLabelsError,
    TraitScores,
    estimate_trait,
    pooled,
)
from pan_profiler.groups.share_authors import ScoredLanguage, input_columns, score_authors
from pan_profiler.groups.traits import chosen_traits
from pan_profiler.model.calibration import RawScores
from pan_profiler.model.folder import ModelFolder
from pan_profiler.predict.plan import Hardware, make_plan

_SEED = 0
"""Fixed, so that the same input gives the same intervals."""


@dataclass(frozen=True)
class _Labels:
    """The truth, and those of its authors who are in no group because they are not in the input."""

    truth: Truth
    outsiders: Mapping[str, ScoredLanguage]


@dataclass(frozen=True)
class _LanguageEstimates:
    trait: Trait
    predicted: Array
    rows: Mapping[str, Array]
    """By group, for the groups that have an author in this language."""
    estimates: Iterator[Estimate]
    """One for each of those groups, in the groups' order."""
    labelled: int


def estimate_groups(
    source: Path,
    model: ModelFolder,
    options: ReadOptions,
    *,
    method: str | None = None,
    by: str | None = None,
    traits: Sequence[str] = (),
    truth: Path | None = None,
    min_texts: int = 1,
    hardware: Hardware = Hardware(),  # noqa: B008 (it is frozen)
) -> GroupShares:
    """Predict `source`, and estimate the shares within each value of the column `by`.

    Warnings are logged as well as returned. The assumptions are the caller's to show.
    """
    with scratch_folder() as scratch:
        apart = truth if truth and truth.resolve() != source.resolve() else None
        opened = Source(source, options, scratch, apart, input_columns(by))
        plan = make_plan(opened, model, method, min_texts)
        names = chosen_traits(plan, traits)
        report = plan.start_report()
        result = GroupShares(by, report.methods, failures=report.failures)
        labels = None
        if truth:
            wanted = [t for part in plan.parts for t in part.entry.traits if t.name in names]
            known = read_truth(truth, options, plan.corpus.edition_hints(), specs_of(wanted))
            labels = _Labels(known, {})
            if share_labels.holds_its_own_texts(known, truth, plan, result.warnings):
                try:
                    outside = make_plan(Source(truth, options, scratch), model, method, min_texts)
                except InputError as error:
                    raise share_labels.no_labelled_texts(truth, plan) from error
                scored = score_authors(outside, None, hardware, report)
                labels = _Labels(known, {language.lang: language for language in scored})
        languages = list(score_authors(plan, by, hardware, report))
    report.finish()
    _estimate(result, languages, names, labels)
    for warning in result.warnings:
        warn(warning)
    return result


def _estimate(
    result: GroupShares,
    languages: Sequence[ScoredLanguage],
    names: Sequence[str],
    labels: _Labels | None,
) -> None:
    group_of = _group_names(languages, result.by)
    result.left_out = {group: Counter() for group in group_of.values()}
    for language in languages:
        for (value, flag), authors in language.authors.flagged.items():
            result.left_out[group_of[value]][flag] += authors
    share_notes.require_authors(result, languages)

    rows = {one.lang: _rows_in_order(one, group_of) for one in languages}
    labelled: dict[str, dict[str, int]] = {}
    for name in names:
        parts = {
            language.lang: _estimates(language, number, rows[language.lang], labels, result)
            for language in languages
            for number, trait in enumerate(language.predictor.traits)
            if trait.name == name and language.authors.ids
        }
        if parts:
            labelled[name] = {lang: part.labelled for lang, part in parts.items()}
            result.shares += _shares_of_trait(list(parts.values()), result)
    if labels and not any(count for counts in labelled.values() for count in counts.values()):
        raise InputError(" ".join(["--truth can recalibrate nothing.", *result.warnings]))
    places = {group: place for place, group in enumerate(result.left_out)}
    result.shares.sort(key=lambda share: places[share.group])
    share_notes.add_notes(result, languages, labelled)


def _group_names(languages: Sequence[ScoredLanguage], by: str | None) -> dict[str, str]:
    """Each value's group, in the groups' order. Numbers of texts fall into bands."""
    present = {value for language in languages for value in language.authors.groups}
    values = sorted(present.union(v for language in languages for v, _ in language.authors.flagged))
    groups = (
        rows_by_text_count(map(int, values))
        if by == TEXT_COUNT
        else rows_by_group(values, by or "")
    )
    return {values[row]: group for group, rows in groups.items() for row in rows}


def _rows_in_order(language: ScoredLanguage, group_of: Mapping[str, str]) -> dict[str, Array]:
    rows = rows_by_group([group_of[value] for value in language.authors.groups], "")
    return {group: rows[group] for group in group_of.values() if group in rows}


def _estimates(
    language: ScoredLanguage,
    number: int,
    rows: Mapping[str, Array],
    labels: _Labels | None,
    result: GroupShares,
) -> _LanguageEstimates:
    scores = TraitScores(language.predictor, language.authors.raw, number)
    trait, predicted = scores.trait, language.authors.labels[:, number]
    groups, rng = list(rows.values()), np.random.default_rng(_SEED)
    if labels:
        ids, with_outsiders = language.authors.ids, scores
        if outsiders := labels.outsiders.get(language.lang):
            ids = ids + outsiders.authors.ids
            joined = RawScores.joined([scores.raw, outsiders.authors.raw])
            with_outsiders = replace(scores, raw=joined)
        true = share_labels.true_values(labels.truth, language.lang, trait, ids, result.warnings)
        try:
            estimates = estimate_trait(with_outsiders, groups, rng, true)
        except TooFewLabelsError as error:
            result.warnings.append(f"{language.lang}: {trait.name} is not recalibrated: {error}.")
        else:
            if trait.range:
                values = [*trait.range, float(np.nanmin(true)), float(np.nanmax(true))]
                trait = replace(trait, range=(min(values), max(values)))
            return _LanguageEstimates(
                trait, predicted, rows, estimates, int(np.isfinite(true).sum())
            )
    return _LanguageEstimates(trait, predicted, rows, estimate_trait(scores, groups, rng), 0)


def _shares_of_trait(parts: Sequence[_LanguageEstimates], result: GroupShares) -> Iterator[Share]:
    """Each language is estimated alone, and weighs in a group by its authors."""
    name = parts[0].trait.name
    if len({part.trait.numeric for part in parts}) > 1:
        raise UsageError(f"{name} is a number in only some of the languages. Give --lang.")
    classes = list(dict.fromkeys(label for part in parts for label in part.trait.classes))
    ends = [end for part in parts for end in part.trait.range or ()]
    width, rng = len(classes) or 1, np.random.default_rng(_SEED)
    for group in progress.track(result.left_out, f"Estimating {name}", len(result.left_out)):
        estimates, counts = [], np.zeros(width)
        present = [part for part in parts if group in part.rows]
        for part in present:
            columns = [classes.index(label) for label in part.trait.classes] or [0]
            estimates.append(next(part.estimates).placed(columns, width))
            predicted = part.predicted[part.rows[group]]
            counts[columns] += (
                predicted.sum()
                if ends
                else np.bincount(predicted.astype(np.intp), minlength=len(columns))
            )
        labels: Sequence[str | None] = classes or [None]
        if not estimates:
            yield from (Share(group, name, label, None, None, None, None, 0) for label in labels)
            continue
        estimate = pooled(estimates, rng)
        if ends:
            estimate = estimate.clipped(min(ends), max(ends))
        possible = {label for part in present for label in part.trait.classes or [None]}
        intervals = estimate.intervals() if ends else estimate.share_intervals()
        for label, share, (low, high), counted in zip(
            labels, estimate.value.tolist(), intervals, counts.tolist(), strict=True
        ):
            if label in possible:  # another language's class would be a false zero
                authors = estimate.authors
                yield Share(group, name, label, share, low, high, counted / authors, authors)
