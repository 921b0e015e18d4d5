"""All of significance: 95% intervals, tests between systems, and the correction for their number.

One measure of one run gets an interval with a closed form, which holds in small groups, and
is wider where some authors are near-duplicates: see `Outcomes.design_effect`. PAN's measures
and the differences between runs get the bootstrap and approximate randomisation over authors (Yeh,
2000). Systems that were cross-validated get Nadeau and Bengio's (2003) t-test.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import stats

from pan_profiler._util.arrays import Array
from pan_profiler.evaluation.measures import Outcomes
from pan_profiler.pan.evaluator import Evaluator

RESAMPLES = 10_000
ALL = "all"

_CELLS_AT_ONCE = 2**22
_TIE = 1e-12

Interval = tuple[float, float]
Measures = dict[str, dict[str, Array]]


@dataclass(frozen=True)
class Difference:
    """One measure of two runs, with the 95% interval and the p of their difference."""

    a: float
    b: float
    difference: float
    """B minus A."""
    interval: Interval
    p: float


@lru_cache(maxsize=2**14)  # small groups have the same counts again and again
def share_interval(hits: int, authors: int, design_effect: float = 1) -> Interval:
    """Wilson's interval. Unlike a bootstrap's, it has a width when the share is 0 or 1."""
    share, effective = hits / authors, max(round(authors / design_effect), 1)
    test = stats.binomtest(round(share * effective), effective)
    low, high = test.proportion_ci(method="wilson")
    return min(float(low), share), max(float(high), share)


def mean_interval(values: Array, design_effect: float = 1) -> Interval | None:
    """Student's interval, or None for a single author."""
    if (authors := len(values) / design_effect) < 2:
        return None
    half = stats.t.ppf(0.975, authors - 1) * values.std(ddof=1) / np.sqrt(authors)
    return float(values.mean() - half), float(values.mean() + half)


def correlation(
    x: Array, y: Array, design_effect: float = 1
) -> tuple[float | None, Interval | None]:
    """Pearson's r, if both vary, and Fisher's interval, if there are authors enough."""
    if not (np.ptp(x) and np.ptp(y)):
        return None, None
    r, authors = float(stats.pearsonr(x, y).statistic), len(x) / design_effect
    if authors <= 3 or abs(r) >= 1:
        return r, None
    low, high = np.tanh(stats.norm.interval(0.95, np.arctanh(r), (authors - 3) ** -0.5)).tolist()
    return r, (low, high)


def bootstrap_intervals(outcomes: Outcomes, seed: int = 0) -> dict[str, Interval]:
    """The 95% percentile interval of each measure."""
    sums = _bootstrap(outcomes.matrix(), np.random.default_rng(seed))
    return {name: _interval(values) for name, values in outcomes.from_sums(sums).items()}


def paired_differences(
    a: Mapping[str, Outcomes], b: Mapping[str, Outcomes], evaluator: Evaluator, seed: int = 0
) -> dict[str, dict[str, Difference]]:
    """Each language's measures, and under `all` the ranking. Both runs are on the same authors.

    The test swaps each author's two predictions at random. `p` is the share of such shuffles, the
    real one included, whose difference is at least as large in either direction.
    """
    rng = np.random.default_rng(seed)
    actual, resampled, shuffled = {}, {}, {}
    for lang in a:
        first, second = a[lang].matrix(), b[lang].matrix()
        actual[lang] = np.stack([first.sum(axis=0), second.sum(axis=0)])
        resampled[lang] = np.stack(np.hsplit(_bootstrap(np.hstack([first, second]), rng), 2))
        moved = _swapped(second - first, rng)
        shuffled[lang] = actual[lang][:, None] + np.stack([moved, -moved])

    def measures(sums: Mapping[str, Array]) -> Measures:
        by_language = {lang: a[lang].from_sums(flat) for lang, flat in sums.items()}
        score, _ = evaluator.ranking({lang: a[lang].traits for lang in a}, by_language)
        return by_language if score is None else by_language | {ALL: {"ranking": score}}

    boot, null = measures(resampled), measures(shuffled)
    return {
        lang: {
            name: _difference(pair, boot[lang][name], null[lang][name])
            for name, pair in pairs.items()
            if not np.isnan(pair).any()
        }
        for lang, pairs in measures(actual).items()
    }


def corrected_t_test(gaps: Sequence[float], test_to_training: float) -> float | None:
    """The two-sided p that two systems are equally good, from their gap in each fold.

    Folds share training authors, so the gaps vary less than independent ones would. Nadeau and
    Bengio (2003) add the ratio of test to training authors to the usual `1 / len(gaps)`. Gaps
    that do not vary give no estimate of the variance, and so no p.
    """
    if len(gaps) < 2 or np.ptp(gaps) < _TIE:
        return None
    variance = np.var(gaps, ddof=1) * (1 / len(gaps) + test_to_training)
    return float(2 * stats.t.sf(abs(np.mean(gaps)) / np.sqrt(variance), len(gaps) - 1))


def holm(p: Sequence[float]) -> list[float]:
    """Holm's (1979) p-values, which bound the chance of even one false finding."""
    order = np.argsort(p, kind="stable")
    scaled = np.asarray(p)[order] * np.arange(len(order), 0, -1)
    return list(map(float, np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]))


def _difference(pair: Array, resampled: Array, shuffled: Array) -> Difference:
    a, b = pair.tolist()
    extreme = np.count_nonzero(np.abs(shuffled[1] - shuffled[0]) >= abs(b - a) - _TIE)
    interval = _interval(resampled[1] - resampled[0])
    return Difference(a, b, b - a, interval, (int(extreme) + 1) / (RESAMPLES + 1))


def _interval(values: Array) -> Interval:
    finite = values[~np.isnan(values)]
    low, high = np.quantile(finite, [0.025, 0.975]).tolist() if len(finite) else (np.nan, np.nan)
    return low, high


def _bootstrap(matrix: Array, rng: np.random.Generator) -> Array:
    """Authors with the same outcome are drawn together, so a large run costs little."""
    kinds, counts = np.unique(matrix, axis=0, return_counts=True)
    shares = counts / len(matrix)
    return _weighted_sums(kinds, lambda shape: rng.multinomial(len(matrix), shares, shape[0]))


def _swapped(differences: Array, rng: np.random.Generator) -> Array:
    kinds, counts = np.unique(differences, axis=0, return_counts=True)
    return _weighted_sums(kinds, lambda shape: rng.binomial(counts, 0.5, shape))


def _weighted_sums(matrix: Array, draw: Callable[[tuple[int, int]], Array]) -> Array:
    step = max(_CELLS_AT_ONCE // len(matrix), 1)
    sizes = (min(step, RESAMPLES - start) for start in range(0, RESAMPLES, step))
    return np.vstack([draw((size, len(matrix))) @ matrix for size in sizes])
