"""Compare runs on the same authors, each with each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.pan.editions import Edition
from pan_profiler.data import Trait
from pan_profiler.errors import InputError
from pan_profiler.evaluation import significance
from pan_profiler.evaluation.corrections import holm
from pan_profiler.evaluation.evaluate import log_warnings
from pan_profiler.evaluation.matching import match
from pan_profiler.evaluation.runs import read_runs_and_truth
from pan_profiler.evaluation.significance import Difference


@dataclass(frozen=True)
class Pair:
    """Two runs, by their places among those given."""

    a: int
    b: int
    differences: dict[str, dict[str, Difference]]
    """By language and measure."""
    p_holm: dict[str, dict[str, float]]
    """Each `p`, corrected for the number of pairs."""


@dataclass(frozen=True)
class Comparison:
    """Every pair of some runs."""

    pairs: list[Pair]
    edition: Edition | None
    traits: list[Trait]


def compare(paths: Sequence[Path], truth_path: Path, options: ReadOptions) -> Comparison:
    """Test each pair of two or more runs, in the languages that all of them have."""
    runs, truth = read_runs_and_truth(paths, truth_path, options)
    matches = [match(run, truth, runs) for run in runs]
    for path, matched in zip(paths, matches, strict=True):
        log_warnings(matched, f"{path}: ")
    shared = [lang for lang in matches[0].outcomes if all(lang in m.outcomes for m in matches)]
    if not shared:
        raise InputError(f"{' and '.join(map(str, paths))} have no language in common.")
    outcomes = [{lang: matched.outcomes[lang] for lang in shared} for matched in matches]
    pairs = [
        Pair(a, b, significance.compare(outcomes[a], outcomes[b], truth.edition), {})
        for a, b in combinations(range(len(runs)), 2)
    ]
    _correct(pairs)
    traits = [trait for lang in shared for trait in outcomes[0][lang].traits]
    return Comparison(pairs, truth.edition, traits)


def _correct(pairs: Sequence[Pair]) -> None:
    families = defaultdict(list)
    for pair in pairs:
        for lang, by_measure in pair.differences.items():
            for name in by_measure:
                families[lang, name].append(pair)
    for (lang, name), family in families.items():
        corrected = holm([pair.differences[lang][name].p for pair in family])
        for pair, p in zip(family, corrected.tolist(), strict=True):
            pair.p_holm.setdefault(lang, {})[name] = p
