"""How far bots move a group's share of women, when it is estimated without labels.

The bots are those of PAN 2019's development split, whose families the detector has not seen. The
people are those of that split, and the countries of PAN 2017 out of fold.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import report
from benchmarks.groups import estimate_people, flags_of, held_out_authors, holds, thinned
from benchmarks.lengths import cut
from pan_profiler._util.arrays import Array
from pan_profiler.groups.unlabelled import ModelScores
from pan_profiler.predict.population import AuthorArrays, model_scores
from recipes.detector import development_ids, read

_TWEETS = (10, 50)
_BOT_SHARES = (0.25, 0.5)
_WOMEN = (0.2, 0.35, 0.5, 0.65, 0.8)
_PEOPLE, _DRAWS = 300, 3
_HEADER = [
    "Recipe", "Tweets a bot", "Bots", "Moved, with no flag", "Moved, by the flag alone", "Moved",
    "Moved at most", "Coverage", "Width",
]  # fmt: skip


def run(data: Path, cache: Path) -> None:
    """Print the table of added bots in `docs/groups.md`."""
    rows = (row for recipe in ("default", "general") for row in _rows(recipe, data, cache))
    report.table(f"The share of women among {_PEOPLE} people, with bots added", _HEADER, rows)


def _rows(recipe: str, data: Path, cache: Path) -> Iterator[list[object]]:
    rng, chosen = np.random.default_rng(0), development_ids(data)
    lines = (data / "pan19/en/truth.txt").read_text(encoding="utf-8").splitlines()
    gender_of = {line.split(":::")[0]: line.split(":::")[2] for line in lines}
    accounts = [account for account in read(data / "pan19/en") if account.id in chosen]
    tweeters = held_out_authors(recipe, "pan17", data, cache, False)
    predictor = tweeters.predictor
    genders = np.append(tweeters.labels["gender"], [gender_of[account.id] for account in accounts])
    places = np.append(tweeters.labels["variety"], ["pan19"] * len(accounts))
    bots = np.flatnonzero(genders == "bot")
    groups = [np.flatnonzero((places == place) & (genders != "bot")) for place in np.unique(places)]
    for tweets in _TWEETS:
        texts = cut([account.texts for account in accounts], tweets, 0)
        added = AuthorArrays.of(predictor, texts, predictor.raw_scores(texts))
        scores = model_scores(predictor, 0, AuthorArrays.joined([tweeters.scored, added]))
        is_flagged = np.append(tweeters.is_flagged, flags_of(texts))
        for share in _BOT_SHARES:
            trials = []
            for group, women, _ in product(groups, _WOMEN, range(_DRAWS)):
                people = thinned(group, genders == "female", women, rng, _PEOPLE)
                some_bots = rng.permutation(bots)[: round(len(people) * share / (1 - share))]
                true = float((genders[people] == "female").mean())
                trials.append(_trial(scores, is_flagged, people, some_bots, true))
            means, most = np.mean(trials, axis=0), np.max(trials, axis=0)[2]
            cells = (f"{figure:.3f}" for figure in (*means[:3], most, *means[3:]))
            yield [f"`{recipe}`", tweets, f"{share:.0%}", *cells]


def _trial(
    scores: ModelScores, is_flagged: Array, people: Array, bots: Array, true: float
) -> list[float]:
    """How far three estimates move, whether the last one's interval holds, and its width."""
    results = [
        [
            estimate_people(scores, rows, None),
            estimate_people(scores, rows[~is_flagged[rows]], None),
            estimate_people(scores, rows, is_flagged),
        ]
        for rows in (people, np.sort(np.append(people, bots)))
    ]
    moves = [abs(after.value[0] - before.value[0]) for before, after in zip(*results, strict=True)]
    last = results[1][-1]
    return [*moves, holds(last, true), last.high[0] - last.low[0]]
