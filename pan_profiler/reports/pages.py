"""Self-contained HTML pages. Jinja escapes every value, and the pages allow no script."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pan_profiler.data import Evidence, Prediction
from pan_profiler.output.prototext import four_decimals
from pan_profiler.system import replacing

TEXTS_SHOWN = 30
_LEVELS = 4
# Attention sums to one in each text, so a word is judged against an even share of it.
_TIMES_AN_EVEN_SHARE = (0.75, 1.1, 1.3, 1.6)


@dataclass(frozen=True)
class Explanation:
    prediction: Prediction
    evidence: Sequence[Evidence]


def write_page(template: str, path: Path, **values: object) -> None:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"four": four_decimals, "shown": _shown}
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(environment.get_template(template).generate(**values))


def write_explanations(explanations: Iterable[Explanation], method: str, path: Path) -> None:
    write_page("explanation.html", path, explanations=explanations, method=method)


def _shown(evidence: Evidence) -> list[dict[str, object]]:
    """The weightiest texts, each with its place in the author's order and its pieces' levels."""
    ranked = sorted(enumerate(evidence.texts, 1), key=lambda item: -abs(item[1].weight))
    ranked = ranked[:TEXTS_SHOWN]
    strongest = max((abs(w) for _, text in ranked for _, w in text.pieces), default=0)
    shown: list[dict[str, object]] = []
    for place, text in ranked:
        levels = [
            round(_LEVELS * weight / (strongest or 1))
            if evidence.signed
            else bisect(_TIMES_AN_EVEN_SHARE, weight * len(text.pieces))
            for _, weight in text.pieces
        ]
        shown.append(
            {
                "place": place,
                "weight": text.weight,
                "share": abs(text.weight) / (abs(ranked[0][1].weight) or 1),
                "pieces": [
                    (*piece, level) for piece, level in zip(text.pieces, levels, strict=True)
                ],
            }
        )
    return shown
