"""An edition's ranking, and its evaluator's measures under their official keys."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pan_profiler.corpus.options import LANGUAGE_NAMES
from pan_profiler.evaluation.matching import Match
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.pan.editions import GLOBAL, JOINT, MEAN, Edition
from pan_profiler.pan.runs import four_decimals

_MEASURE_OF_KEY = {"age": "age_group", "both": JOINT}
_GENRES_IN_PATHS = ("blogs", "reviews", "socialmedia", "twitter")
_LANGUAGE_KEYS = ("lang", "language")
_SHORT_WORDS = {"measure": "meas", "value": "val"}
"""TIRA splits the file at these words, so no key may hold one."""


def ranked_measures(outcomes: Outcomes, edition: Edition | None) -> list[str]:
    """The measures whose mean is one language's score. None, if the traits are all numbers."""
    names = [trait.name for trait in outcomes.categorical]
    rule = edition.ranking if edition else JOINT
    if (
        edition
        and edition.f1
        and any(t.name in edition.f1.traits.values() for t in outcomes.traits)
    ):
        return [rule]
    if rule == MEAN:
        return names
    if rule in names or (rule == GLOBAL and 0 < len(names) < len(outcomes.traits)):
        return [rule]
    return [JOINT] if len(names) > 1 else names


def ranking(
    outcomes: Mapping[str, Outcomes],
    measures: Mapping[str, Mapping[str, Any]],
    edition: Edition | None,
) -> tuple[Any, Any]:
    """The official ranking score, and the mean over only the languages entered."""
    scores = []
    for lang, language in outcomes.items():
        names = ranked_measures(language, edition)
        if not names or not set(names) <= measures[lang].keys():
            return None, None
        scores.append(sum(measures[lang][name] for name in names) / len(names))
    due = set(edition.languages) if edition and edition.ranks_all_languages else set()
    return sum(scores) / max(len(due), len(scores)), sum(scores) / len(scores)


def ranking_rule(outcomes: Mapping[str, Outcomes], edition: Edition | None) -> str:
    """How `ranking` is computed, in words."""
    names = {name: None for lang in outcomes for name in ranked_measures(outcomes[lang], edition)}
    rule = f"mean of {' and '.join(names)}"
    if edition and edition.ranks_all_languages:
        return (
            f"{rule} over {', '.join(sorted(edition.languages))}; a language not entered counts 0"
        )
    return f"{rule} over {', '.join(outcomes)}"


def official_measures(matched: Match) -> list[tuple[str, str]]:
    """The keys and values of `evaluation.prototext`, language after language."""
    return [(key, value) for _, key, value in _by_language(matched, matched.edition)]


def unique_measures(matched: Match) -> list[tuple[str, str]]:
    """`ranking`, then the official measures with their language in the key: `en_gender`.

    TIRA shows only the last of a repeated key. An evaluator that names no language keeps its keys.
    """
    edition = matched.edition
    measures = {lang: outcomes.measures() for lang, outcomes in matched.outcomes.items()}
    score, _ = ranking(matched.outcomes, measures, edition)
    unique = {} if score is None else {"ranking": _written(score, edition)}
    names_languages = edition is None or not set(edition.keys).isdisjoint(_LANGUAGE_KEYS)
    for lang, key, value in _by_language(matched, edition):
        if key not in _LANGUAGE_KEYS:
            name = re.sub(r"\W+", "_", f"{lang}_{key}" if names_languages else key)
            name = re.sub("|".join(_SHORT_WORDS), lambda word: _SHORT_WORDS[word[0]], name)
            while name in unique:
                name += "_"
            unique[name] = value
    return list(unique.items())


def _by_language(matched: Match, edition: Edition | None) -> Iterator[tuple[str, str, str]]:
    order = [*(edition.languages if edition else ()), *matched.outcomes]
    for lang in sorted(matched.outcomes, key=order.index):
        outcomes, path = matched.outcomes[lang], matched.files[lang].path
        scores = {name: _written(value, edition) for name, value in outcomes.measures().items()}
        facts = {
            "lang": lang,
            "genre": _word_in(path, _GENRES_IN_PATHS, "unknown"),
            "language": _word_in(path, tuple(LANGUAGE_NAMES), lang),
            "instances": str(len(outcomes.truth)),
            "instancesDone": str(matched.predicted[lang]),
        }
        if edition is None:
            yield lang, "lang", lang
            yield from ((lang, key, value) for key, value in scores.items())
            continue
        for key in edition.keys:
            if value := facts.get(key) or scores.get(_MEASURE_OF_KEY.get(key, key)):
                yield lang, key, value


def _written(value: float, edition: Edition | None) -> str:
    """The evaluators of JSON Lines runs do not round."""
    return repr(float(value)) if edition and edition.json_lines else four_decimals(value)


def _word_in(path: Path, words: tuple[str, ...], default: str) -> str:
    """The word that stands nearest to the end of the path."""
    text = str(path.resolve()).lower()
    return max((word for word in words if word in text), key=text.rfind, default=default)
