"""The page of `explain`: an index of the authors, and each one's weightiest texts."""

import base64
import hashlib
from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby
from pathlib import Path

from pan_profiler.data import Evidence, Prediction, WeightedText
from pan_profiler.reports.pages import write_page

_MOST_TEXTS, _FEWEST_TEXTS, _TEXTS_A_PAGE = 30, 5, 2_000
"""For each trait. Authors share the page's texts, which keeps it small enough to send by mail."""
_MOST_PIECES = 80
"""Of a longer text, the stretch with most weight is shown."""
_LEVELS = 4
# Attention sums to one in each text, so a word is judged against an even share of it.
_TIMES_AN_EVEN_SHARE = (0.75, 1.1, 1.3, 1.6)


@dataclass(frozen=True)
class Explanation:
    """An author's prediction, and what drove it."""

    prediction: Prediction
    evidence: Sequence[Evidence]


@dataclass(frozen=True)
class _ShownText:
    place: int
    """In the author's order, from 1."""
    weight: float
    stretches: Sequence[tuple[str, float, int]]
    """Words, their weight, and its level. Neighbours of no level are one stretch."""


@dataclass(frozen=True)
class _ShownEvidence:
    traits: Sequence[str]
    signed: bool
    text_count: int
    texts: Sequence[_ShownText]


def write_explanations(
    explanations: Iterable[Explanation], author_count: int, method: str, path: Path
) -> None:
    """Write the page. `explanations` is read once, and only what is shown of it is kept."""
    most = min(max(_TEXTS_A_PAGE // max(author_count, 1), _FEWEST_TEXTS), _MOST_TEXTS)
    authors = [
        (one.prediction, [_shown(evidence, most) for evidence in one.evidence if evidence.texts])
        for one in explanations
    ]
    script = (files(__package__) / "templates" / "search.js").read_text(encoding="utf-8")
    write_page(
        "explanation.html",
        path,
        authors=authors,
        traits=list(dict.fromkeys(name for prediction, _ in authors for name in prediction.labels)),
        method=method,
        is_signed=any(evidence.signed for _, shown in authors for evidence in shown),
        is_shortened=most < _MOST_TEXTS,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _shown(evidence: Evidence, most: int) -> _ShownEvidence:
    ranked = sorted(enumerate(evidence.texts, 1), key=lambda item: -abs(item[1].weight))[:most]
    strongest = max((abs(weight) for _, text in ranked for _, weight in text.pieces), default=0)
    texts = []
    for place, text in ranked:
        pieces = [
            (piece, weight, round(_LEVELS * weight / (strongest or 1)))
            if evidence.signed
            else (piece, weight, bisect(_TIMES_AN_EVEN_SHARE, weight * len(text.pieces)))
            for piece, weight in _weightiest_stretch(text)
        ]
        stretches: list[tuple[str, float, int]] = []
        for is_marked, group in groupby(pieces, key=lambda piece: piece[2] != 0):
            run = list(group)
            stretches += run if is_marked else [(" ".join(piece for piece, _, _ in run), 0, 0)]
        texts.append(_ShownText(place, text.weight, stretches))
    return _ShownEvidence(evidence.traits, evidence.signed, len(evidence.texts), texts)


def _weightiest_stretch(text: WeightedText) -> Sequence[tuple[str, float]]:
    pieces, gap = text.pieces, [("…", 0.0)]
    if len(pieces) <= _MOST_PIECES:
        return pieces
    starts = [*range(0, len(pieces) - _MOST_PIECES, _MOST_PIECES // 4), len(pieces) - _MOST_PIECES]
    start = max(starts, key=lambda at: sum(abs(w) for _, w in pieces[at : at + _MOST_PIECES]))
    end = start + _MOST_PIECES
    return [*gap * (start > 0), *pieces[start:end], *gap * (end < len(pieces))]
