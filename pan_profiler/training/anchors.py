"""How a model of several corpora scores the held-out authors of each.

Its calibration holds over all the corpora together. Within one it is off, because a genre gives its
authors' usual class or age away: whoever writes hotel reviews is taken for old. An estimate for a
group starts from the anchor of the nearest corpus, which undoes that.
"""

from dataclasses import astuple, replace

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.calibration import RawScores
from pan_profiler.model.predictor import Predictor
from pan_profiler.text.word_profiles import NumberAnchor, WordProfiles, reliability_of

_PSEUDO_COUNT = 10
"""Authors for whom the calibration holds as it is. They steady a small corpus's anchor."""
_ROUNDS = 200


def anchored(
    profiles: WordProfiles, predictor: Predictor, rows: Array, raw: RawScores, data: TrainingSet
) -> WordProfiles:
    """The profiles with their anchors, from the held-out scores `raw` of the authors `rows`."""
    if len(corpora := np.unique(data.corpus)) == 1:
        return profiles
    anchors = []
    for number, scores in enumerate(predictor.calibrated(raw)):
        labels, prior = data.targets[rows, number], np.array(predictor.priors[number])
        members = [(data.corpus[rows] == corpus) & np.isfinite(labels) for corpus in corpora]
        if data.traits[number].numeric:
            spreads = predictor.spread(number, np.append(raw.characters, 0))
            whole = NumberAnchor(prior[0], spreads[-1])
            reliability = whole.reliability(spreads[:-1])
            lines = [_line(scores[m, 0], labels[m], reliability[m], whole) for m in members]
            anchors.append(np.array(list(map(astuple, lines))))
        else:
            anchors.append(
                np.array([_assumed_shares(scores[m], labels[m], prior) for m in members])
            )
    return replace(profiles, anchors=anchors)


def _line(predicted: Array, true: Array, reliability: Array, whole: NumberAnchor) -> NumberAnchor:
    """Regress the predictions on the truth. Each varies about the line as its reliability does."""
    if not len(true):
        return whole
    mean = true.mean()
    variance = (np.sum((true - mean) ** 2) + _PSEUDO_COUNT * whole.deviation**2) / (
        len(true) + _PSEUDO_COUNT
    )
    centred = true - np.average(true, weights=reliability)
    pseudo = _PSEUDO_COUNT * reliability.mean() * variance
    slope = (centred @ (predicted - whole.mean) + pseudo) / (reliability @ centred**2 + pseudo)
    rest = predicted - whole.mean - reliability * slope * (true - mean)
    offset = rest.sum() / reliability.sum()
    noise = np.mean((rest - reliability * offset) ** 2 / reliability)
    return NumberAnchor(mean, np.sqrt(variance), offset, slope, np.sqrt(noise))


def _assumed_shares(probabilities: Array, labels: Array, prior: Array) -> Array:
    """What to divide probabilities by, for the likeliest shares of a corpus to be its true ones.

    The probabilities' mean reliability follows.
    """
    pseudo = _PSEUDO_COUNT * prior
    counts = np.bincount(labels.astype(np.intp), minlength=len(prior)) + pseudo
    factors = np.ones(len(prior))
    for _ in range(_ROUNDS):
        adjusted = np.vstack([probabilities, prior]) * factors
        adjusted /= adjusted.sum(axis=1, keepdims=True)
        factors *= counts / (adjusted[:-1].sum(axis=0) + _PSEUDO_COUNT * adjusted[-1])
    reliability = reliability_of(probabilities, prior).mean() if len(labels) else 1
    return np.append(counts / factors / (counts / factors).sum(), reliability)
