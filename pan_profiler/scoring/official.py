"""An edition's ranking, and its evaluator's measures under their official keys."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pan_profiler.corpus.editions import GLOBAL, JOINT, LANGUAGE_NAMES, MEAN, Edition
from pan_profiler.output.prototext import four_decimals
from pan_profiler.scoring.matching import Match
from pan_profiler.scoring.measures import Outcomes

_MEASURE_OF_KEY = {"age": "age_group", "both": JOINT}
_GENRES_IN_PATHS = ("blogs", "reviews", "socialmedia", "twitter")


def ranked_measures(outcomes: Outcomes, edition: Edition | None) -> list[str]:
    """The measures whose mean is one language's score. None, if the traits are all numbers."""
    names = [trait.name for trait in outcomes.categorical]
    rule = edition.ranking if edition else JOINT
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
    for lang, own in outcomes.items():
        names = ranked_measures(own, edition)
        if not names or not set(names) <= measures[lang].keys():
            return None, None
        scores.append(sum(measures[lang][name] for name in names) / len(names))
    due = set(edition.languages) if edition and edition.ranks_all_languages else set()
    return sum(scores) / max(len(due), len(scores)), sum(scores) / len(scores)


def ranking_rule(outcomes: Mapping[str, Outcomes], edition: Edition | None) -> str:
    names = {name: None for own in outcomes.values() for name in ranked_measures(own, edition)}
    rule = f"mean of {' and '.join(names)}"
    if edition and edition.ranks_all_languages:
        return (
            f"{rule} over {', '.join(sorted(edition.languages))}; a language not entered counts 0"
        )
    return f"{rule} over {', '.join(outcomes)}"


def official_measures(found: Match, edition: Edition | None) -> Iterator[tuple[str, str]]:
    order = [*(edition.languages if edition else ()), *found.outcomes]
    for lang in sorted(found.outcomes, key=order.index):
        outcomes, path = found.outcomes[lang], found.files[lang].path
        scores = {name: four_decimals(value) for name, value in outcomes.measures().items()}
        facts = {
            "lang": lang,
            "genre": _word_in(path, _GENRES_IN_PATHS, "unknown"),
            "language": _word_in(path, tuple(LANGUAGE_NAMES), lang),
            "instances": str(len(outcomes.truth)),
            "instancesDone": str(found.predicted[lang]),
        }
        if edition is None:
            yield "lang", lang
            yield from scores.items()
            continue
        for key in edition.keys:
            if value := facts.get(key) or scores.get(_MEASURE_OF_KEY.get(key, key)):
                yield key, value


def _word_in(path: Path, words: tuple[str, ...], default: str) -> str:
    """The word that stands nearest to the end of the path."""
    text = str(path.resolve()).lower()
    return max((word for word in words if word in text), key=text.rfind, default=default)
