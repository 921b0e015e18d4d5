"""An author as they would be, had they written less."""

import random
from collections.abc import Iterator
from itertools import chain, count

from pan_profiler.data import Texts

_SHORT_BUDGETS = (1, 1, 1, 80, 250, 250)
"""Characters, where 1 gives a single text. Short versions are noisy and cheap, so are repeated."""
_FIRST_LONG_BUDGET, _BUDGET_STEP = 900, 3.3
_NEARLY_WHOLE = 0.6
"""A version with more than this share of an author's text adds nothing to the whole author."""
_SHORT_POST, _PASSAGE = 280, (40, 200)
"""A text that overruns its budget by more than a short post is cut, to a passage at least."""


def versions_of(texts: Texts, rng: random.Random) -> Iterator[Texts]:
    """The whole author, then random parts of rising size."""
    yield texts
    longer = (int(_FIRST_LONG_BUDGET * _BUDGET_STEP**power) for power in count())
    limit = _NEARLY_WHOLE * sum(map(len, texts))
    for step in chain(_SHORT_BUDGETS, longer):
        # Scattered around its step, so that no length lies between the versions.
        budget = step if step == 1 else round(step * _BUDGET_STEP ** rng.uniform(-0.5, 0.5))
        if budget > limit:
            return
        if (version := _shortened(texts, budget, rng)) != list(texts):
            yield version


def _shortened(texts: Texts, budget: int, rng: random.Random) -> list[str]:
    taken: dict[int, str] = {}
    while budget > 0:
        if (place := rng.randrange(len(texts))) not in taken:
            text = texts[place]
            if len(text) > budget + _SHORT_POST:
                taken[place] = _passage(text, max(budget, rng.randint(*_PASSAGE)), rng)
                break
            taken[place] = text
            budget -= len(text)
    return [taken[place] for place in sorted(taken)]


def _passage(text: str, length: int, rng: random.Random) -> str:
    """A random stretch of a text, less the broken words at its ends."""
    start = rng.randrange(len(text) - length + 1)
    stretch = text[start : start + length]
    return " ".join(stretch.split(" ")[1:-1]).strip() or stretch
